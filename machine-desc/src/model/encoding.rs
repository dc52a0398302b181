//! The bits of instructions, and the tables that tell them apart.

use super::{EncodingId, Form, OperandKind, Syntax};
use serde::Serialize;

/// Where the fixed bits and the operands lie in a word of `size` bytes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct BitLayout {
    pub size: u8,
    pub mask: u64,
    pub fixed: u64,
    /// One for each operand, or for each variable of an alias.
    pub fields: &'static [BitField],
}

/// It holds a register's number, a label's distance from the instruction, or a number less `bias`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct BitField {
    pub kind: OperandKind,
    /// In the order of their places in the word.
    pub runs: &'static [BitRun],
    pub bias: i64,
    /// It holds `bias` less the number.
    pub is_negated: bool,
}

/// `width` bits of a value from bit `from` up, which lie in the word from bit `to` up.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct BitRun {
    pub from: u8,
    pub to: u8,
    pub width: u8,
}

#[derive(Debug, Serialize)]
pub struct Encoding {
    /// An instruction or an alias.
    pub form: Form,
    pub layout: BitLayout,
    pub is_special_case: bool,
}

/// A way to write any instruction by the fields of its word.
#[derive(Debug, Serialize)]
pub struct EncodingFormat {
    pub syntax: Syntax,
    pub layout: BitLayout,
    /// The values of its first field that are left to custom instructions.
    pub custom_opcodes: &'static [i64],
}

/// Narrows down which encodings a word can have.
#[derive(Debug, Serialize)]
pub enum Decoder {
    /// Goes on by the word's bits under `mask`. The cases are sorted.
    Switch {
        mask: u64,
        cases: &'static [(u64, Decoder)],
    },
    /// Those with the most fixed bits come first.
    Among(&'static [EncodingId]),
}
