//! Line markers, by which the assembler's messages and line tables name a hand-written source.

use super::response::quoted;
use crate::asm::{self, Kind};
use crate::machine::{Machine, Target};

/// `text` after a marker that says which file it is.
pub(super) fn named(path: &str, text: &[u8]) -> Vec<u8> {
    let name = quoted(&path.replace(char::is_control, "?"));
    [format!("# 1 {name}\n").as_bytes(), text].concat()
}

/// The number and the quoted name in a line such as `# 12 "file" 2`.
fn marker(line: &[u8]) -> Option<(u32, &[u8])> {
    let rest = line.strip_prefix(b"# ")?;
    let (number, name) = rest.split_at(memchr::memchr(b' ', rest)?);
    let name = &name[1..=memchr::memrchr(b'"', name)?];
    name.starts_with(b"\"")
        .then_some((str::from_utf8(number).ok()?.parse().ok()?, name))
}

/// Each line, with the number and the quoted file name that the markers give it.
fn places(text: &[u8]) -> impl Iterator<Item = (&[u8], u32, &[u8])> {
    let mut next = (1_u32, &b"\"\""[..]);
    text.split_inclusive(|&byte| byte == b'\n')
        .map(move |line| {
            let (number, name) = next;
            next = marker(line).unwrap_or((number.saturating_add(1), name));
            (line, number, name)
        })
}

/// For each line of `text`, the line of the user's file that it comes from.
pub(super) fn original_lines(text: &[u8]) -> Vec<u32> {
    places(text).map(|place| place.1).collect()
}

/// `text` with a marker before each instruction. Comments move with their instruction, so the
/// line table stays true.
pub(super) fn on_each_instruction(machine: &'static Machine, text: &[u8]) -> Vec<u8> {
    let Ok(source) = asm::read(&Target::new(machine), text) else {
        return text.to_vec();
    };
    let mut starts_code = vec![false; text.len() + 1];
    for (index, statement) in source.statements.iter().enumerate() {
        let mut same_line = source.statements[index..].iter().take(4);
        starts_code[statement.start as usize] = same_line.any(|each| {
            each.line == statement.line
                && matches!(
                    each.kind,
                    Kind::Instruction { .. } | Kind::UnknownInstruction
                )
        });
    }
    let (mut marked, mut at) = (Vec::with_capacity(text.len() * 2), 0);
    for (line, number, name) in places(text) {
        if starts_code[at] {
            marked.extend([format!("# {number} ").as_bytes(), name, b"\n"].concat());
        }
        marked.extend_from_slice(line);
        at += line.len();
    }
    marked
}
