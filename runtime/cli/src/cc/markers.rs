//! Line markers, by which messages and line tables name the lines of a hand-written source.

use super::response::quoted;
use std::rc::Rc;
use tdopt_asm as asm;
use tdopt_asm::expand::{Include, expand};
use tdopt_asm::machine::{Machine, Target};
use tdopt_asm::{Kind, Message};

/// A line's number, and its file's name in quotes.
#[derive(Clone)]
struct Place(u32, Rc<[u8]>);

/// Text, and where each of its lines was written.
pub(super) struct Placed {
    pub text: Vec<u8>,
    places: Vec<Place>,
}

fn quoted_name(path: &str) -> String {
    quoted(&path.replace(char::is_control, "?"))
}

/// `text` after a marker that says which file it is.
pub(super) fn named(path: &str, text: &[u8]) -> Vec<u8> {
    [format!("# 1 {}\n", quoted_name(path)).as_bytes(), text].concat()
}

/// Reads a line such as `# 12 "file" 2`.
fn marker(line: &[u8]) -> Option<Place> {
    let rest = line.strip_prefix(b"# ")?;
    let (number, name) = rest.split_at(memchr::memchr(b' ', rest)?);
    let name = &name[1..=memchr::memrchr(b'"', name)?];
    let number = str::from_utf8(number).ok()?.parse().ok()?;
    name.starts_with(b"\"").then(|| Place(number, name.into()))
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split_inclusive(|&byte| byte == b'\n')
}

impl Placed {
    pub fn new(path: &str, text: &[u8]) -> Placed {
        let mut next = Place(1, quoted_name(path).as_bytes().into());
        let place = |line| {
            let following = Place(next.0.saturating_add(1), next.1.clone());
            std::mem::replace(&mut next, marker(line).unwrap_or(following))
        };
        Placed {
            places: lines(text).map(place).collect(),
            text: text.to_vec(),
        }
    }

    fn place(&self, line: u32) -> Option<&Place> {
        self.places.get((line as usize).checked_sub(1)?)
    }

    pub fn original_line(&self, line: u32) -> u32 {
        self.place(line).map_or(line, |place| place.0)
    }

    /// With its macros expanded. An error is a message that names its place.
    pub fn expanded(
        self,
        machine: &'static Machine,
        path: &str,
        include: &mut Include,
    ) -> Result<Placed, String> {
        let expansion =
            expand(&Target::new(machine), path, &self.text, include).map_err(|mut error| {
                if error.file == path {
                    error.line = self.original_line(error.line);
                }
                error.to_string()
            })?;
        let place = |line: usize| {
            let found = expansion.lines.locate(&Message::new(line as u32, ""));
            let own = self
                .place(found.line)
                .filter(|_| found.file == path)
                .cloned();
            own.unwrap_or_else(|| Place(found.line, quoted_name(&found.file).as_bytes().into()))
        };
        Ok(Placed {
            places: (1..=lines(&expansion.text).count()).map(place).collect(),
            text: expansion.text,
        })
    }

    /// With a marker before each instruction. Comments move with their instruction, so the line
    /// table stays true.
    pub fn marked(self, machine: &'static Machine) -> Placed {
        let Ok(source) = asm::read(&Target::new(machine), &self.text) else {
            return self;
        };
        // Where each line of code starts. A line that starts inside a string or a comment has none.
        let mut starts = Vec::new();
        for line in source.statements.chunk_by(|a, b| a.line == b.line) {
            let mut kinds = line.iter().map(|statement| statement.kind);
            if kinds.any(|kind| matches!(kind, Kind::Instruction { .. } | Kind::UnknownInstruction))
            {
                starts.push(line[0].start as usize);
            }
        }
        let (mut text, mut places, mut at) = (Vec::new(), Vec::new(), 0);
        for (line, place) in lines(&self.text).zip(&self.places) {
            if starts.binary_search(&at).is_ok() {
                text.extend([format!("# {} ", place.0).as_bytes(), &place.1, b"\n"].concat());
                places.push(place.clone());
            }
            text.extend_from_slice(line);
            places.push(place.clone());
            at += line.len();
        }
        Placed { text, places }
    }
}
