//! Rewrite rules, and the interface between their generated matchers and the engine.

use super::{Expr, Opcode, Reg, Template};
use serde::Serialize;

/// Variable 0 is the root's destination, if it has one; it is never otherwise used.
#[derive(Debug, Serialize)]
pub struct Rule {
    pub name: &'static str,
    /// The description's file name and line.
    pub source: &'static str,
    pub variables: &'static [&'static str],
    /// The pattern as written, then with commutative operands exchanged.
    pub variants: &'static [RuleVariant],
    pub when: Option<Expr>,
    pub result: Replacement,
}

#[derive(Debug, Serialize)]
pub struct RuleVariant {
    pub pattern: Pattern,
    pub matcher: Matcher,
}

/// An instruction with at most one explicit output. Below the root it has exactly one, and no
/// other effect than a load.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Pattern {
    pub opcode: Opcode,
    /// Each input, by its index among the instruction's operands.
    pub inputs: &'static [(u8, PatternInput)],
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum PatternInput {
    Variable(u8),
    Number(i64),
    Register(Reg),
    /// A register that holds a known number. The variable gets it sign-extended from the width of
    /// the operand's class.
    Constant(u8),
    /// A register that this instruction wrote, with the variable that names it.
    Produced(Pattern, Option<u8>),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum Replacement {
    Instruction(Template),
    /// The whole of the register that the variable names.
    Copy(u8),
    /// 64 bits over the variables, cut to the width of the destination's class.
    Constant(Expr),
    Nothing,
}

/// One of the instructions that a match has reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Node(pub u32);

/// The code around an instruction, as a matcher asks about it. `None` means no match.
pub trait RuleSite {
    fn root(&self) -> Node;

    /// The instruction that wrote the register which `node` reads as `operand`, if it is an `opcode`.
    fn producer(&mut self, node: Node, operand: u8, opcode: Opcode) -> Option<Node>;

    /// Gives `variable` the operand's value, or checks that it already has it.
    fn bind(&mut self, variable: u8, node: Node, operand: u8) -> Option<()>;

    /// The same for the number that the operand's register is known to hold.
    fn bind_constant(&mut self, variable: u8, node: Node, operand: u8) -> Option<()>;

    fn expect_number(&mut self, node: Node, operand: u8, number: i64) -> Option<()>;

    fn expect_register(&mut self, node: Node, operand: u8, reg: Reg) -> Option<()>;
}

/// The generated code for a pattern; the root's opcode is already known to match. A description
/// that was only validated has none.
#[derive(Clone, Copy, Debug)]
pub struct Matcher(pub Option<MatchFn>);

/// A mark that the generator replaces with the function's name.
impl Serialize for Matcher {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_unit_struct("Matcher")
    }
}

pub type MatchFn = fn(&mut dyn RuleSite) -> Option<()>;
