//! DWARF as compilers spell it in assembly: its entries as a tree, which can be read, changed and
//! written back, and the rows of its line table.
//!
//! It must not know what has happened to the code.

pub mod codes;
mod entries;
mod forget;
mod operations;
mod read;
mod rows;
mod stream;
mod tree;
mod write;

pub use forget::{NotUnderstood, forget_locations};
pub use operations::{Expression, Operation};
pub use read::read;
pub use rows::{Row, Rows};
pub use tree::{Address, Datum, Entry, EntryId, Span, Tree, Value};
pub use write::write;

use crate::Source;

pub fn has_variables(source: &Source) -> bool {
    let has = |name: &str| {
        let mut sections = source.sections.iter();
        sections.any(|each| each.name.starts_with(name.as_bytes()))
    };
    has(".debug_info") && has(".debug_abbrev")
}
