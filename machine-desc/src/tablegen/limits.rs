//! Bounds that keep a mistaken description from exhausting the stack, the memory or the user.

use crate::diagnostic::{Diagnostic, Span};

pub(super) struct Limit {
    pub most: usize,
    what: &'static str,
    help: &'static str,
}

impl Limit {
    const fn new(most: usize, what: &'static str, help: &'static str) -> Self {
        Self { most, what, help }
    }

    #[inline]
    pub fn check(&self, amount: usize, span: Span) -> super::Result<()> {
        if amount <= self.most {
            return Ok(());
        }
        Err(self.exceeded(span))
    }

    #[cold]
    fn exceeded(&self, span: Span) -> Box<Diagnostic> {
        Diagnostic::error(format!("more than {} {}", self.most, self.what), span)
            .label("the limit is reached here")
            .help(self.help)
            .into()
    }
}

const RUNAWAY: &str = "look for a loop or a recursion that runs much further than was meant";

pub(super) const SOURCE_BYTES: Limit = Limit::new(
    16 << 20,
    "bytes of source",
    "check that these are the files that were meant",
);
pub(super) const TOKENS: Limit = Limit::new(1_000_000, "tokens in one file", "split the file");
pub(super) const INCLUDE_DEPTH: Limit =
    Limit::new(64, "nested includes", "include these files side by side");
pub(super) const INCLUDES: Limit = Limit::new(10_000, "includes", "include each file only once");
pub(super) const NESTING: Limit = Limit::new(
    256,
    "nested brackets and statements",
    "name the inner parts with `defvar`",
);
pub(super) const RECURSION: Limit = Limit::new(
    5_000,
    "nested evaluations",
    "a class that uses itself needs an `!if` that ends the recursion",
);
pub(super) const VALUE_DEPTH: Limit = Limit::new(2_000, "levels in one value", RUNAWAY);
pub(super) const VALUE_SIZE: Limit = Limit::new(1 << 20, "elements in one value", RUNAWAY);
pub(super) const STRING_BYTES: Limit = Limit::new(1 << 20, "bytes in one string", RUNAWAY);
pub(super) const BITS: Limit = Limit::new(1 << 16, "bits in one value", "use a narrower `bits`");
pub(super) const MEMBERS: Limit = Limit::new(
    2_000,
    "fields, arguments or superclasses in one record",
    "split the record",
);
pub(super) const RECORDS: Limit = Limit::new(500_000, "records", RUNAWAY);
pub(super) const STEPS: Limit = Limit::new(30_000_000, "steps of evaluation", RUNAWAY);

/// Enough for `NESTING`, `RECURSION` and `VALUE_DEPTH` together without optimization. Only the
/// pages that are used take memory.
pub(super) const STACK_BYTES: usize = 256 << 20;
