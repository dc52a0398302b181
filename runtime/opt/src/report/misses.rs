//! The code that an instruction nearly stood for, and where in the sources some code is.

use serde::Serialize;
use std::collections::BTreeMap;
use std::fmt;
use tdopt_asm::{Cursor, Kind, Source, data, excerpt};
use tdopt_ir::Unit;

/// The text shows so many for each instruction, and so many instructions, the closest first.
const MOST_SHOWN: usize = 3;
const MOST_INSTRUCTIONS: usize = 10;
/// How many statements back the line table is followed.
const FURTHEST_LINE_NUMBER: usize = 400;

/// Why an instruction was not selected.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Miss {
    Dearer,
    Differs,
    Unproved,
    Timing,
    HiddenState,
}

/// Where some instructions of the input are.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Place {
    pub function: String,
    pub first_line: u32,
    pub last_line: u32,
    /// `FILE:LINE` of the source that the last was compiled from, if the input has a line table.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct NearMiss {
    /// The name of its record.
    pub instruction: &'static str,
    pub kind: Miss,
    pub detail: String,
    #[serde(flatten)]
    pub place: Place,
    #[serde(skip)]
    pub(crate) closeness: f64,
}

impl Place {
    /// That of the statement `last` and the others that lead to it.
    pub(crate) fn of(
        source: &Source,
        unit: &Unit,
        last: Option<u32>,
        others: impl Iterator<Item = u32>,
    ) -> Option<Place> {
        let (last, function) = (last?, unit.function_at(last?)?);
        let own = others.filter(|each| unit.extents[function.index()].statements.contains(each));
        let lines = Vec::from_iter(
            own.chain([last])
                .map(|each| source.statements[each as usize].line),
        );
        Some(Place {
            function: unit.name(source, function),
            first_line: *lines.iter().min()?,
            last_line: *lines.iter().max()?,
            source: source_line(
                source,
                unit,
                unit.extents[function.index()].statements.start..last,
            ),
        })
    }
}

/// What the last line number among these statements says.
fn source_line(source: &Source, unit: &Unit, statements: std::ops::Range<u32>) -> Option<String> {
    let mut earlier = statements.rev().take(FURTHEST_LINE_NUMBER);
    let index = earlier.find(|&each| source.statements[each as usize].kind == Kind::LineNumber)?;
    let mut text = Cursor::new(source.body(index));
    let [_, file, line] = [(); 3].map(|()| text.name());
    let mut text = Cursor::new(source.body(*unit.source_files.get(file)?));
    // A folder may stand before the name, and a checksum after it.
    let words = std::iter::from_fn(|| Some(text.name()).filter(|word| !word.is_empty()));
    let name = words.filter(|word| word.starts_with(b"\"")).last()?;
    let name = data::strings(Cursor::new(name), b"")?;
    let base = name.rsplit(|&byte| byte == b'/').next()?;
    Some(format!("{}:{}", excerpt(base), excerpt(line)))
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} (", self.function.escape_debug())?;
        if let Some(source) = &self.source {
            write!(out, "{source}, ")?;
        }
        match self.first_line == self.last_line {
            true => write!(out, "line {})", self.last_line),
            false => write!(out, "lines {} to {})", self.first_line, self.last_line),
        }
    }
}

pub(super) fn write(out: &mut fmt::Formatter, misses: &[NearMiss]) -> fmt::Result {
    let mut by_instruction = BTreeMap::<_, Vec<_>>::new();
    for miss in misses {
        by_instruction
            .entry(miss.instruction)
            .or_default()
            .push(miss);
    }
    let mut all = Vec::from_iter(by_instruction);
    for (_, own) in &mut all {
        own.sort_by(|a, b| b.closeness.total_cmp(&a.closeness));
    }
    all.sort_by(|a, b| b.1[0].closeness.total_cmp(&a.1[0].closeness));
    for (name, own) in all.iter().take(MOST_INSTRUCTIONS) {
        writeln!(out, "near misses of {name}:")?;
        for miss in own.iter().take(MOST_SHOWN) {
            let verb = if miss.kind == Miss::Differs {
                "differs:"
            } else {
                "matches, but"
            };
            writeln!(out, "  {} {verb} {}", miss.place, miss.detail)?;
        }
        if own.len() > MOST_SHOWN {
            writeln!(
                out,
                "  {} more; --format json lists them",
                own.len() - MOST_SHOWN
            )?;
        }
    }
    if all.len() > MOST_INSTRUCTIONS {
        let more = super::counted((all.len() - MOST_INSTRUCTIONS) as u64, "more instruction");
        writeln!(out, "near misses of {more}; --format json lists them")?;
    }
    Ok(())
}
