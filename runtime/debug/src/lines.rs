//! Looks up the old line table, and writes the new one.

use crate::show::Shown;
use crate::{File, Version};
use tdopt_asm::debug::{Row, Rows};
use tdopt_asm::{Edits, Source};

pub struct Lines<'a> {
    version: &'a Version<'a>,
    rows: Rows,
}

/// Whether a statement takes room in its section.
pub fn is_code(source: &Source, statement: u32, section: u32) -> bool {
    let statement = &source.statements[statement as usize];
    statement.section == section && statement.kind.takes_room()
}

impl<'a> Lines<'a> {
    pub fn new(version: &'a Version<'a>) -> Option<Lines<'a>> {
        Rows::read(version.source).map(|rows| Lines { version, rows })
    }

    /// The rows of a statement's function that come before it.
    fn before(&self, statement: u32) -> &[Row] {
        let unit = self.version.unit;
        let home = unit
            .function_at(statement)
            .map(|id| &unit.extents[id.index()]);
        self.rows
            .among(home.map_or(statement, |home| home.statements.start)..statement)
    }

    /// The rows that have the address of a statement.
    pub fn at(&self, statement: u32) -> &[Row] {
        let (rows, source) = (self.before(statement), self.version.source);
        let section = source.statements[statement as usize].section;
        let first = rows.first().map_or(statement, |row| row.statement);
        let previous = (first..statement).rfind(|&index| is_code(source, index, section));
        &rows[rows.partition_point(|row| Some(row.statement) < previous)..]
    }

    /// Debuggers take a row with no line for part of the one before it, which new code may not follow.
    pub fn in_force(&self, statement: u32) -> Option<Row> {
        let mut rows = self.before(statement).iter().copied();
        rows.rfind(|row| row.line != 0)
    }

    /// The row that a debugger shows when it stops at a statement, if it does.
    pub fn stop(&self, statement: u32) -> Option<Row> {
        let mut rows = self.at(statement).iter().copied();
        rows.rfind(|row| row.is_stop && row.line != 0)
    }
}

/// `shown` has an item for each old function.
pub fn write(file: &File, shown: &[Option<Shown>], edits: &mut Edits) -> Option<()> {
    let (source, extents) = (file.after.source, &file.after.unit.extents);
    let rows = Rows::read(source)?;
    // The line of an inlined instruction may name a file that its callee was the first to.
    let mut files = Vec::from_iter(file.after.unit.source_files.iter());
    files.retain(|each| each.0.iter().all(u8::is_ascii_digit));
    files.sort_by_key(|each| each.1);
    for (_, statement) in files.iter().skip(1) {
        edits.remove(**statement);
        edits.insert(files[0].1 + 1, source.span(**statement));
    }
    for ((fate, shown), old) in file
        .history
        .fates
        .iter()
        .zip(shown)
        .zip(&file.before.unit.extents)
    {
        let Some(id) = fate.new else {
            continue;
        };
        let next = extents.get(id.index() + 1);
        let end = next.map_or(source.statements.len() as u32, |next| next.statements.start);
        let own = rows.among(extents[id.index()].statements.start..end);
        if let Some(shown) = shown {
            own.iter().for_each(|row| edits.remove(row.statement));
            for (statement, text) in &shown.insertions {
                edits.insert(*statement, text.as_bytes());
            }
        } else if let (Some(new), Some(old)) = (
            own.first(),
            file.lines.rows.among(old.statements.clone()).first(),
        ) {
            // It may count on the last row of the function before it.
            let body = source.body(new.statement);
            let option: &[u8] = if old.is_stop {
                b" is_stmt 1\n"
            } else {
                b" is_stmt 0\n"
            };
            if !body.windows(7).any(|word| word == b"is_stmt") {
                edits.insert(new.statement, &[b"\t", body, option].concat());
                edits.remove(new.statement);
            }
        }
    }
    Some(())
}
