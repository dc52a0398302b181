//! Marks the variables of changed functions as optimized out, in entries that cannot be written anew.
//!
//! Entries refer to each other by numeric offsets, so each keeps its size.

use super::entries::{self, CompilationUnit, Location, Pointer};
use super::stream::Stream;
use crate::machine::Target;
use crate::{Edits, Kind, Source, Symbol};
use rustc_hash::FxHashSet;

const OP_NOP: u8 = 0x96;
/// Readers need not take a longer LEB128 number.
const LONGEST_NUMBER: usize = 10;

/// Debug entries that are not laid out as compilers do.
#[derive(Debug)]
pub struct NotUnderstood;

/// The text without the locations in each function whose first label `is_stale`, if it had any.
pub fn forget_locations(
    target: &Target,
    source: &Source,
    is_stale: &dyn Fn(Symbol) -> bool,
) -> Result<Option<Vec<u8>>, NotUnderstood> {
    let mut eraser = Eraser {
        target,
        source,
        is_stale,
        edits: Edits::default(),
        emptied: FxHashSet::default(),
    };
    for (number, section) in (0..).zip(&source.sections) {
        if let Some(suffix) = section.name.strip_prefix(b".debug_info") {
            eraser.section(number, suffix).ok_or(NotUnderstood)?;
        }
    }
    Ok(eraser.edits.apply(source))
}

struct Eraser<'a> {
    target: &'a Target,
    source: &'a Source<'a>,
    is_stale: &'a dyn Fn(Symbol) -> bool,
    edits: Edits,
    emptied: FxHashSet<Symbol>,
}

impl<'a> Eraser<'a> {
    fn stream(&self, name: &str, suffix: &[u8]) -> Option<Stream<'a>> {
        let mut sections = self.source.sections.iter();
        let number =
            sections.position(|each| each.name.strip_prefix(name.as_bytes()) == Some(suffix))?;
        Stream::of(self.target, self.source, number as u32)
    }

    /// `suffix` is `.dwo` for the part that goes to a file of its own.
    fn section(&mut self, number: u32, suffix: &[u8]) -> Option<()> {
        let mut stream = Stream::of(self.target, self.source, number)?;
        if stream.is_at_end() {
            return Some(());
        }
        let table = entries::abbreviations(self.stream(".debug_abbrev", suffix)?)?;
        // A table's first value is its length, which counts from labels of its own section.
        let listed = |name, suffix| {
            self.stream(name, suffix)
                .map_or(Vec::new(), |stream| stream.symbols())
        };
        let (mut addresses, mut lists) = (
            listed(".debug_addr", b""),
            listed(".debug_loclists", suffix),
        );
        let is_length = |first: &Option<Symbol>| {
            let label = first.and_then(|symbol| self.source.definition(symbol));
            label.is_some_and(|label| {
                self.source.sections[label.section as usize]
                    .name
                    .starts_with(b".debug")
            })
        };
        addresses.drain(..usize::from(addresses.first().is_some_and(is_length)));
        lists.drain(..lists.len().min(1));
        let resolve = |pointer: Pointer, table: &[Option<Symbol>]| match pointer {
            Pointer::Direct(field) => field.symbol(),
            Pointer::Indexed(index) => *table.get(index as usize)?,
        };
        while !stream.is_at_end() {
            let unit = CompilationUnit::read(&mut stream, &table)?;
            let end = stream.at;
            for subprogram in &unit.subprograms {
                let start = subprogram
                    .start
                    .and_then(|start| resolve(start, &addresses));
                if !start.is_none_or(self.is_stale) {
                    continue;
                }
                for location in &subprogram.locations {
                    match *location {
                        Location::List(pointer) => {
                            let has_kinds = unit.version >= 5 || !suffix.is_empty();
                            self.empty_list(
                                resolve(pointer, &lists)?,
                                if has_kinds { 1 } else { 2 * unit.address_size },
                            )?
                        }
                        Location::Expression {
                            ref whole,
                            start,
                            has_fixed_length,
                        } => {
                            if !entries::is_static(
                                &mut stream,
                                start..whole.end,
                                unit.address_size,
                            )? {
                                self.blank(&stream, whole.clone(), start, has_fixed_length)?
                            }
                        }
                    }
                }
            }
            stream.at = end;
        }
        Some(())
    }

    /// An empty expression means that there is no value. Its length is padded to fill the room, or
    /// else operations that do nothing are.
    fn blank(
        &mut self,
        stream: &Stream,
        whole: std::ops::Range<usize>,
        start: usize,
        has_fixed_length: bool,
    ) -> Option<()> {
        let (range, bytes) = match has_fixed_length || whole.len() > LONGEST_NUMBER {
            true => (start..whole.end, vec![OP_NOP; whole.end - start]),
            false => (
                whole.clone(),
                [vec![0x80; whole.len() - 1], vec![0]].concat(),
            ),
        };
        self.replace(&stream.statements(range)?, &bytes)
    }

    /// The list runs up to the next label of its section.
    fn empty_list(&mut self, label: Symbol, end_bytes: usize) -> Option<()> {
        if !self.emptied.insert(label) {
            return Some(());
        }
        let first = self.source.symbols[label].defined_at? + 1;
        let rest = (first..).zip(&self.source.statements[first as usize..]);
        let entries = rest
            .skip_while(|each| matches!(each.1.kind, Kind::Label(_) | Kind::Blank))
            .take_while(|each| matches!(each.1.kind, Kind::Data(_) | Kind::Blank));
        self.replace(
            &Vec::from_iter(entries.map(|each| each.0)),
            &vec![0; end_bytes],
        )
    }

    fn replace(&mut self, statements: &[u32], bytes: &[u8]) -> Option<()> {
        let values = Vec::from_iter(bytes.iter().map(|byte| format!("{byte:#x}")));
        let line = format!("\t.byte\t{}\n", values.join(", "));
        self.edits.insert(*statements.first()?, line.as_bytes());
        statements
            .iter()
            .for_each(|&index| self.edits.remove(index));
        Some(())
    }
}
