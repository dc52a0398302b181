//! Conventions: who may use which register, and how to move, save and restore one.

use super::{ClassId, Opcode, Reg, RegSet, Template};
use serde::Serialize;

#[derive(Debug, Serialize)]
pub struct RegisterBank {
    pub class: ClassId,
    /// Over `$to` and `$from`, which are variables 0 and 1.
    pub copy: Template,
    /// Over `$to`, `$from` and `$amount`.
    pub add_immediate: Option<Template>,
    pub subtract_immediate: Option<Template>,
    /// Over `$value`, `$base` and `$offset`.
    pub spill: Template,
    pub reload: Template,
    pub unallocated: RegSet,
}

#[derive(Debug, Serialize)]
pub struct CallingConvention {
    pub arguments: RegSet,
    pub results: RegSet,
    /// Includes `partly_preserved`.
    pub preserved: RegSet,
    /// Registers of which only so many low bits are preserved.
    pub partly_preserved: &'static [(Reg, u16)],
    pub reserved: RegSet,
    pub veneer_clobbers: RegSet,
    pub exception_values: RegSet,
    pub guarded_jumps: RegSet,
    pub stack_pointer: Reg,
    pub frame_pointer: Option<Reg>,
    pub return_address: Reg,
    pub stack_alignment: u32,
    pub callee_area: u16,
    pub global_pointer: Option<Reg>,
    pub callee_address: Option<Reg>,
    pub calls_known_by_register: bool,
    /// Over `$value`.
    pub padding_of_lists: Option<Template>,
    pub opaque_callees: &'static [&'static str],
    pub variants: &'static [ConventionVariant],
}

#[derive(Debug, Serialize)]
pub struct ConventionVariant {
    /// What `-mabi` calls it.
    pub names: &'static [&'static str],
    pub unpreserved: RegSet,
    pub stack_alignment: Option<u32>,
}

#[derive(Debug, Serialize)]
pub struct Linkage {
    pub link: Reg,
    /// Over the variable `$target`.
    pub call: Template,
    pub back: Template,
    pub far_call: Option<Template>,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Signing {
    pub sign: Opcode,
    pub authenticate: Opcode,
    pub directives: &'static [&'static str],
    pub landing_pad: Option<Opcode>,
}
