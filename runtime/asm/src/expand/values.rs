//! The symbols defined so far, and the numbers that they stand for.

use crate::expression::{self, Evaluated, Name};
use crate::{Cursor, excerpt};
use rustc_hash::FxHashMap;

/// How many bytes of `.eqv` definitions one expression may read, and how deep they may nest.
const MAX_DEFERRED_BYTES: usize = 1 << 12;
const MAX_DEFERRED_DEPTH: u32 = 8;

enum Binding {
    Number(i64),
    /// From `.eqv`, which is worked out anew at each use.
    Deferred(Vec<u8>),
    /// A label, or a value that depends on one.
    Address,
}

#[derive(Default)]
pub(super) struct Values(FxHashMap<Vec<u8>, Binding>);

impl Values {
    pub fn is_defined(&self, name: &[u8]) -> bool {
        self.0.contains_key(name)
    }

    pub fn define_address(&mut self, name: &[u8]) {
        self.0.insert(name.to_vec(), Binding::Address);
    }

    pub fn assign(&mut self, name: &[u8], text: &[u8]) {
        let binding = self.known(text).map_or(Binding::Address, Binding::Number);
        self.0.insert(name.to_vec(), binding);
    }

    pub fn defer(&mut self, name: &[u8], text: &[u8]) {
        self.0
            .insert(name.to_vec(), Binding::Deferred(text.to_vec()));
    }

    pub fn known(&self, text: &[u8]) -> Option<i64> {
        self.evaluate(text, 0, &mut { MAX_DEFERRED_BYTES })
    }

    pub fn number(&self, text: &[u8]) -> Result<i64, String> {
        self.known(text).ok_or_else(|| {
            format!(
                "cannot work out `{}`: it must be made of numbers and of symbols set to numbers above",
                excerpt(text)
            )
        })
    }

    fn evaluate(&self, text: &[u8], depth: u32, budget: &mut usize) -> Option<i64> {
        let mut cursor = Cursor::new(text);
        let value = expression::parse(&mut cursor, &mut |name| {
            let Name::Plain(name) = name else {
                return None;
            };
            match self.0.get(name)? {
                Binding::Number(number) => Some(Evaluated::Number(*number)),
                Binding::Deferred(text) if depth < MAX_DEFERRED_DEPTH => {
                    *budget = budget.checked_sub(text.len())?;
                    self.evaluate(text, depth + 1, budget)
                        .map(Evaluated::Number)
                }
                _ => None,
            }
        });
        match value {
            Some(Evaluated::Number(number)) if cursor.is_at_end() => Some(number),
            _ => None,
        }
    }
}
