//! Runs one instruction on terms.

use crate::bitvec::{Term, Terms};
use crate::model::*;
use std::collections::BTreeMap;

/// A register as a rule's variable holds it: all of it, as far as a value can.
pub(super) fn whole_width(isa: &Isa, reg: Reg) -> u8 {
    isa[reg].width.min(64) as u8
}

/// The state in which an instruction runs, invented as it is read. An inner instruction of a pattern
/// has its own, since anything may happen between it and the root.
#[derive(Default)]
pub(super) struct Moment {
    pub registers: BTreeMap<Reg, Term>,
    /// What an instruction's nth access would load.
    pub loaded: BTreeMap<usize, Term>,
    pc: Option<Term>,
    next_pc: Option<Term>,
}

/// What an instruction did. Values written to registers are extended to 64 bits.
#[derive(Default)]
pub(super) struct Effects {
    pub result: Option<Term>,
    pub registers: BTreeMap<Reg, Term>,
    pub scratch: RegSet,
    /// Each access with its address.
    pub accesses: Vec<(&'static Access, Term)>,
    pub stored: Vec<Term>,
    /// Whether it leaves, and where to.
    pub leaves: Option<(Term, Term)>,
    pub calls: bool,
}

impl Moment {
    pub fn register(&mut self, isa: &Isa, terms: &mut Terms, reg: Reg) -> Term {
        let width = whole_width(isa, reg);
        let value = match isa[reg].constant {
            Some(value) => terms.constant(width, value),
            None => *self
                .registers
                .entry(reg)
                .or_insert_with(|| terms.variable(width)),
        };
        terms.resize(value, 64)
    }

    /// `operands` has a term of 64 bits for each operand.
    pub fn run(
        &mut self,
        isa: &Isa,
        terms: &mut Terms,
        opcode: Opcode,
        operands: &[Term],
    ) -> Effects {
        let instruction = &isa[opcode];
        let mut leaf = |terms: &mut Terms, leaf: &Expr, _| match leaf.kind {
            ExprKind::Operand(at) => operands[usize::from(at)],
            ExprKind::Register(reg) => self.register(isa, terms, reg),
            ExprKind::Pc => *self.pc.get_or_insert_with(|| terms.variable(64)),
            ExprKind::NextPc => *self.next_pc.get_or_insert_with(|| terms.variable(64)),
            _ => {
                let is_this = |access: &Access| {
                    !access.is_store
                        && leaf.children() == [access.address]
                        && access.bytes * 8 == u16::from(leaf.width)
                };
                let at = instruction
                    .accesses
                    .iter()
                    .position(is_this)
                    .expect("accesses list every load");
                *self
                    .loaded
                    .entry(at)
                    .or_insert_with(|| terms.variable(leaf.width))
            }
        };
        let always = terms.bit(true);
        let mut value_of = |expr: &Expr| {
            let value = terms.expression(expr, &mut leaf);
            terms.resize(value, 64)
        };
        let accesses = instruction.accesses.iter();
        let mut effects = Effects {
            scratch: instruction.scratch_registers,
            accesses: accesses
                .map(|access| (access, value_of(&access.address)))
                .collect(),
            ..Effects::default()
        };
        for statement in instruction.statements {
            match statement {
                Statement::Set {
                    place: Place::Operand(_),
                    value,
                } => effects.result = Some(value_of(value)),
                Statement::Set {
                    place: Place::Register(reg),
                    value,
                } => {
                    effects.registers.insert(*reg, value_of(value));
                }
                Statement::Store { value, .. } => effects.stored.push(value_of(value)),
                Statement::Branch { condition, target } => {
                    effects.leaves = Some((value_of(condition), value_of(target)));
                }
                Statement::Jump { target } | Statement::Call { target } => {
                    effects.leaves = Some((always, value_of(target)));
                    effects.calls = matches!(statement, Statement::Call { .. });
                }
                Statement::Reads { .. } | Statement::Writes { .. } => {}
            }
        }
        effects.leaves = effects
            .leaves
            .map(|(taken, target)| (terms.resize(taken, 1), target));
        effects
    }
}
