//! The rows of the line table, as `.loc` directives give them.

use crate::{Kind, Source};
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Row {
    pub statement: u32,
    pub file: u32,
    pub line: u32,
    pub column: u32,
    /// Debuggers stop here. A directive that does not say is like the one before it.
    pub is_stop: bool,
    pub ends_prologue: bool,
}

impl Row {
    pub fn is_on_line_of(&self, other: &Row) -> bool {
        (self.file, self.line) == (other.file, other.line)
    }

    /// The same place in the source, where debuggers do not stop.
    #[must_use]
    pub fn passed(self) -> Row {
        Row {
            is_stop: false,
            ends_prologue: false,
            ..self
        }
    }

    /// A directive that means the same after any other.
    pub fn directive(&self) -> String {
        let mut text = format!("\t.loc {} {} {}", self.file, self.line, self.column);
        if self.ends_prologue {
            text += " prologue_end";
        }
        text += [" is_stmt 0", " is_stmt 1"][usize::from(self.is_stop)];
        text + "\n"
    }
}

/// All the rows of a file, in its order.
pub struct Rows(Vec<Row>);

impl Rows {
    /// `None` if a directive holds more than plain numbers.
    pub fn read(source: &Source) -> Option<Rows> {
        let (mut rows, mut is_stop) = (Vec::new(), true);
        for (statement, each) in (0..).zip(&source.statements) {
            if each.kind != Kind::LineNumber {
                continue;
            }
            let text = std::str::from_utf8(source.body(statement)).ok()?;
            let words = Vec::from_iter(text.split_ascii_whitespace());
            let number = |place: usize| words.get(place)?.parse::<u32>().ok();
            let find = |option: &str| words.iter().position(|word| *word == option);
            if let Some(place) = find("is_stmt") {
                is_stop = number(place + 1)? != 0;
            }
            rows.push(Row {
                statement,
                file: number(1)?,
                line: number(2)?,
                column: number(3).unwrap_or(0),
                is_stop,
                ends_prologue: find("prologue_end").is_some(),
            });
        }
        Some(Rows(rows))
    }

    pub fn among(&self, statements: Range<u32>) -> &[Row] {
        let before = |limit| self.0.partition_point(|row| row.statement < limit);
        &self.0[before(statements.start)..before(statements.end)]
    }
}
