//! Numbers the defs of one class, and gathers the mistakes of a stage.

use super::item::{Checked, Def, Item, defs, fail};
use crate::diagnostic::{Diagnostic, Error};
use crate::tablegen::{RecordId, Records};
use rustc_hash::FxHashMap;

const MOST_ERRORS: usize = 20;

/// The defs of a class, in the order of definition.
pub(super) struct Table<'a> {
    class: &'static str,
    pub defs: Vec<Def<'a>>,
    places: FxHashMap<RecordId, usize>,
}

impl<'a> Table<'a> {
    pub fn new(records: &'a Records, class: &'static str, limit: usize) -> Checked<Self> {
        let defs: Vec<_> = defs(records, class).collect();
        if let Some(extra) = defs.get(limit) {
            let error = extra.error(format!("a description may have only {limit} `{class}`"));
            return fail(
                error
                    .label("one too many")
                    .related(defs[0].span(), "the first is here"),
            );
        }
        let places = defs.iter().map(|def| def.record.id).zip(0..).collect();
        Ok(Table {
            class,
            defs,
            places,
        })
    }

    pub fn place(&self, def: Def) -> Option<usize> {
        self.places.get(&def.record.id).copied()
    }

    /// The place of the def that `item` names.
    pub fn find(&self, item: Item) -> Checked<usize> {
        let def = item.def()?;
        let wrong = || {
            item.error(format!("`{}` is not a `{}`", def.name(), self.class))
                .into()
        };
        self.place(def).ok_or_else(wrong)
    }
}

/// The def of a class that must have exactly one.
pub(super) fn only<'a>(records: &'a Records, class: &'static str) -> Checked<Def<'a>> {
    Table::new(records, class, 1)?.defs.pop().ok_or_else(|| {
        let error = Diagnostic::without_span(format!("no def derives from `{class}`"));
        error
            .help(format!("include \"Target.td\" and define one `{class}`"))
            .into()
    })
}

/// Each def is read by itself, so that one run reports the mistakes of all.
pub(crate) struct Mistakes<'a> {
    records: &'a Records,
    found: Vec<Diagnostic>,
}

impl<'a> Mistakes<'a> {
    pub fn new(records: &'a Records) -> Self {
        Mistakes {
            records,
            found: Vec::new(),
        }
    }

    pub fn note<T>(&mut self, result: Checked<T>) -> Option<T> {
        let error = match result {
            Ok(value) => return Some(value),
            Err(error) => *error,
        };
        // A mistake in a class shows in every def of it.
        let is_new = self.found.iter().all(|known| known.span != error.span);
        if is_new && self.found.len() < MOST_ERRORS {
            self.found.push(error);
        }
        None
    }

    /// The results of the defs that have no mistake.
    pub fn each<T>(
        &mut self,
        defs: impl IntoIterator<Item = Def<'a>>,
        mut read: impl FnMut(Def<'a>) -> Checked<T>,
    ) -> Vec<T> {
        defs.into_iter()
            .filter_map(|def| self.note(read(def)))
            .collect()
    }

    /// Ends a stage. What comes after it may rely on all that was read so far.
    pub fn finish(&self) -> Result<(), Error> {
        if self.found.is_empty() {
            Ok(())
        } else {
            Err(self.error())
        }
    }

    /// For a value that nothing further can do without.
    pub fn require<T>(&mut self, result: Checked<T>) -> Result<T, Error> {
        self.note(result).ok_or_else(|| self.error())
    }

    fn error(&self) -> Error {
        Error::new(self.found.clone(), self.records.sources())
    }
}
