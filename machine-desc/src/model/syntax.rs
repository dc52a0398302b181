//! How instructions and directives are written.

use super::{AliasId, Expr, Opcode, OperandKind, Template};
use serde::Serialize;

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Syntax {
    pub mnemonic: &'static str,
    /// What follows the mnemonic and the space after it.
    pub pieces: &'static [Piece],
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum Piece {
    /// As the description wrote it, spaces included.
    Literal(&'static str),
    /// An operand of the instruction, or a variable of the alias.
    Operand(u8),
}

#[derive(Debug, Serialize)]
pub struct Alias {
    pub syntax: Syntax,
    pub variables: &'static [OperandKind],
    pub when: Option<Expr>,
    pub result: Template,
}

#[derive(Debug, Serialize)]
pub struct Mnemonic {
    pub name: &'static str,
    /// In the description's order; the reader takes the first that fits.
    pub forms: &'static [Form],
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum Form {
    Instruction(Opcode),
    Encoding(Opcode),
    Alias(AliasId),
}

#[derive(Debug, Serialize)]
pub struct AssemblerSyntax {
    pub comments: &'static [&'static str],
    pub immediate_prefix: &'static str,
    pub register_prefix: &'static str,
    /// New labels start with the first.
    pub local_prefixes: &'static [&'static str],
    pub optional_suffixes: &'static [&'static str],
    pub program_counter: &'static str,
    pub cpu_is_architecture: bool,
    /// Empty unless clang numbers blocks anew after its usual dump.
    pub last_compiler_pass: &'static str,
    pub compiler_outlines: bool,
    pub hides_assembly: bool,
    /// A bit for each aspect of the language that a directive must set before it is as described.
    pub foreign_aspects: u8,
    pub architecture_prefixes: &'static [&'static str],
    pub linker_symbols: &'static [&'static str],
    pub own_mnemonics: &'static [&'static str],
    pub loop_mnemonics: &'static [&'static str],
    /// In the description's order; the reader takes the first that fits.
    pub directives: &'static [(&'static str, DirectiveKind)],
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum DirectiveKind {
    Harmless,
    Mode,
    Architecture,
    StackAlignment,
    OwnConvention,
    PushOptions,
    PopOptions,
    OpaqueCall,
    Instruction,
    NameRegister,
    UnnameRegister,
    Data {
        size: u8,
    },
    /// Data that counts from the global pointer.
    Offset {
        size: u8,
    },
    Section(&'static str),
    Dialect {
        aspect: u8,
        is_described: bool,
    },
    Lending {
        reg: super::Reg,
        lends: bool,
    },
    /// Shows delay slots, hides them, or does neither.
    Slots(Option<bool>),
    CallHint,
    OfFunction,
    EndOfFunction,
    Handler,
    HandlerData,
    HasFrameNotes,
    FrameNote(FrameNote),
    /// `feature` is an index into the instruction set's features.
    Feature {
        feature: u8,
        enables: bool,
    },
}

/// What a directive says of its function's frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub enum FrameNote {
    /// Something that cannot be written anew.
    Fixed,
    Padding,
    Saves(super::ImmediateId),
    Size,
    Mask(super::ClassId),
}
