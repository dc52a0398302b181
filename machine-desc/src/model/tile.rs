//! The tables that match expressions against the semantics of instructions.

use super::{Expr, Features, Op, Opcode};
use serde::Serialize;

/// A node of a tree of decisions, which reads an expression in prefix order. Patterns that begin
/// alike share their first states, and state 0 is the start.
#[derive(Debug, Serialize)]
pub struct MatchState {
    /// Each test, and the state that follows if it passes.
    pub edges: &'static [(MatchTest, u32)],
    /// The tiles whose patterns end here.
    pub tiles: &'static [u32],
    /// What every tile from here on requires.
    pub requires: Features,
}

/// A test of the next subexpression. The `u8` is its width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum MatchTest {
    /// These three start a pattern. The whole of a register follows; an address and a value; a condition.
    Result,
    Store,
    Branch,
    Apply(Op, u8),
    Load(u8),
    Constant(u64, u8),
    /// The rest are leaves. This one is any value, which a register must then hold.
    Register(u8),
    /// A constant, which the immediates or a masked register must then give.
    Number(u8),
    /// A condition on a register of flags.
    Flags,
}

/// One way in which an instruction covers an expression.
#[derive(Debug, Serialize)]
pub struct Tile {
    pub opcode: Opcode,
    /// The part of the semantics at each leaf of the pattern, in order.
    pub leaves: &'static [Expr],
    /// Shifts and addends that the pattern leaves out, so that the operands must make them zero.
    pub zeros: &'static [Expr],
}

/// The most bits that a register of flags may have, so that a condition's truth table fits a word.
pub const MAX_FLAGS: u16 = 6;
