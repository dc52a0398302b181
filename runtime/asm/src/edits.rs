//! Changes to single statements of a file.

use super::Source;
use std::collections::BTreeMap;

#[derive(Default)]
pub struct Edits(BTreeMap<u32, Edit>);

#[derive(Default)]
struct Edit {
    /// Whole lines, which go before the statement.
    lines: Vec<u8>,
    is_removed: bool,
}

impl Edits {
    pub fn insert(&mut self, before: u32, lines: &[u8]) {
        let edit = self.0.entry(before).or_default();
        edit.lines.extend_from_slice(lines);
    }

    pub fn remove(&mut self, statement: u32) {
        self.0.entry(statement).or_default().is_removed = true;
    }

    /// The new text, if anything changed.
    pub fn apply(&self, source: &Source) -> Option<Vec<u8>> {
        self.apply_moving(source, &mut Vec::new())
    }

    /// The same, and moves `marks` along, which are rising offsets of statements. Those of a run of
    /// code that new lines have replaced go to the last of the lines, and others that are removed go.
    pub fn apply_moving(&self, source: &Source, marks: &mut Vec<(u32, u32)>) -> Option<Vec<u8>> {
        self.0.first_key_value()?;
        let text = source.text;
        let start = |index: u32| {
            let statement = source.statements.get(index as usize);
            statement.map_or(text.len(), |each| each.start as usize)
        };
        let first_line = &text[..memchr::memchr(b'\n', text).unwrap_or(0)];
        let newline: &[u8] = match first_line.ends_with(b"\r") {
            true => b"\r\n",
            false => b"\n",
        };
        let (mut out, mut done) = (Vec::with_capacity(text.len()), 0);
        let mut old_marks = std::mem::take(marks).into_iter().peekable();
        let mut replacement = None;
        for (&index, edit) in &self.0 {
            while let Some((offset, mark)) =
                old_marks.next_if(|each| (each.0 as usize) < start(index))
            {
                marks.push(((offset as usize - done + out.len()) as u32, mark));
                replacement = None;
            }
            out.extend_from_slice(&text[done..start(index)]);
            if out.last().is_some_and(|&last| last != b'\n') {
                out.extend_from_slice(newline);
            }
            for line in edit.lines.split_inclusive(|&byte| byte == b'\n') {
                replacement = Some(out.len() as u32).filter(|_| edit.is_removed);
                out.extend_from_slice(line.trim_ascii_end());
                out.extend_from_slice(newline);
            }
            done = start(index + u32::from(edit.is_removed));
            while let Some((_, mark)) = old_marks.next_if(|each| (each.0 as usize) < done) {
                marks.extend(replacement.map(|offset| (offset, mark)));
            }
        }
        marks.extend(
            old_marks.map(|(offset, mark)| ((offset as usize - done + out.len()) as u32, mark)),
        );
        out.extend_from_slice(&text[done..]);
        Some(out)
    }
}
