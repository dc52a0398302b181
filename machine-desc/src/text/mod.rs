//! The assembler's words and expressions, which both a record's `Encoding` and a program are written in.

pub mod cursor;
pub mod expression;

/// A name, by its number in its file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Symbol(pub u32);
