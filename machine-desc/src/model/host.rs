//! What a running program may ask of its surroundings: system calls, a debugger and counters.

use super::{Expr, Opcode, Reg, Template};
use serde::Serialize;

#[derive(Debug, Serialize)]
pub struct SystemCall {
    pub trap: Opcode,
    pub number: Reg,
    pub arguments: &'static [Reg],
    pub result: Reg,
    pub services: &'static [(u64, Service)],
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum Service {
    Exit,
    Write,
    WriteVector,
    Read,
    Break,
    Map,
    Unmap,
    Clock,
    Ignored,
    Refused,
}

#[derive(Debug, Serialize)]
pub struct Semihosting {
    pub trap: Opcode,
    /// The instructions on either side that tell it from a breakpoint.
    pub before: Option<Template>,
    pub after: Option<Template>,
    pub number: Reg,
    pub argument: Reg,
    pub result: Reg,
}

#[derive(Debug, Serialize)]
pub struct ControlAccess {
    /// Over a result, the control register's number, and a source.
    pub opcode: Opcode,
    /// 64 bits, over the variables `$old` and `$source`.
    pub value: Expr,
}

#[derive(Debug, Serialize)]
pub struct ControlCounter {
    pub number: u64,
    /// Otherwise it counts instructions.
    pub counts_cycles: bool,
    pub shift: u8,
}
