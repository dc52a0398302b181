//! The kinds of operand, and templates that fill an instruction's operands from variables.

use super::{AddressId, ClassId, Expr, ImmediateId, KeywordId, Opcode, Reg, RelocationId};
use crate::semantics::sign_extend;
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub enum OperandKind {
    Register(ClassId),
    Immediate(ImmediateId),
    Address(AddressId),
    Keyword(KeywordId),
    Text,
}

#[derive(Debug, Serialize)]
pub struct Immediate {
    pub name: &'static str,
    pub min: i64,
    pub max: i64,
    pub step: i64,
    /// Over the variable `$value`.
    pub when: Option<Expr>,
    pub wraps_at: Option<u8>,
    pub tolerates_wrap_at: Option<u8>,
    pub prints_hex: bool,
    /// If it is a list of registers: their class, and the word that ends it.
    pub list: Option<(ClassId, &'static str)>,
    pub relocations: &'static [RelocationId],
}

impl Immediate {
    /// What the operand holds for a computed `value`, if it can hold that.
    pub fn fit(&self, value: i64) -> Option<i64> {
        let value = self
            .wraps_at
            .map_or(value, |width| sign_extend(value as u64, width));
        let fits = (self.min..=self.max).contains(&value)
            && (self.step == 1 || value % self.step == 0)
            && self.when.is_none_or(|when| when.holds(&[value]));
        fits.then_some(value)
    }
}

#[derive(Debug, Serialize)]
pub struct Address {
    pub name: &'static str,
    /// The target is at least `-reach` and less than `reach` bytes away.
    pub reach: Option<u64>,
    pub is_forward_only: bool,
    pub relocations: &'static [RelocationId],
}

#[derive(Debug, Serialize)]
pub struct Keyword {
    pub name: &'static str,
    /// In lower case.
    pub words: &'static [(&'static str, i64)],
}

#[derive(Debug, Serialize)]
pub struct Relocation {
    pub name: &'static str,
    /// The text before and after the symbol.
    pub prefix: &'static str,
    pub suffix: &'static str,
    /// 64 bits, over the variable `$symbol` and `Pc`.
    pub value: Option<Expr>,
    pub names_partner: bool,
    pub is_frozen: bool,
    /// How the names of the sections start whose symbols need no such instruction once linked.
    pub vanishes_for: &'static [&'static str],
    pub names_entry: bool,
    /// Like `value`.
    pub local_entry: Option<Expr>,
    pub is_lazy: bool,
    pub is_from_global_pointer: bool,
}

/// An instruction with one argument for each of its operands.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Template {
    pub opcode: Opcode,
    pub args: &'static [Argument],
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum Argument {
    Variable(u8),
    Register(Reg),
    Number(i64),
    Text(&'static str),
    /// 64 bits, over the variables.
    Computed(Expr),
    /// The register so many places after the variable's, in the class of this operand.
    Following(u8, u8),
    /// The register after the operand before.
    HighHalf,
}
