//! What an instruction asks of its virtual registers in order to get a short encoding.

use tdopt_asm::machine::{Constraint, OperandKind, RegSet, Target};
use tdopt_asm::template;
use tdopt_ir::{Function, Inst, Operand, Var};

pub(super) enum Wish {
    Among(Var, RegSet),
    Same(Var, Var),
}

/// The wishes of the first short form that some choice of registers can meet.
pub(super) fn wishes(target: &Target, function: &Function, inst: &Inst) -> Vec<Wish> {
    let virtual_in = |operand: Operand| operand.used().filter(|var| var.is_virtual());
    let of_form = |constraints: &[Constraint]| {
        let mut wishes = Vec::new();
        for (slot, (&constraint, &operand)) in constraints.iter().zip(&inst.operands).enumerate() {
            match (constraint, virtual_in(operand)) {
                (Constraint::Any, _) => {}
                (Constraint::Kind(OperandKind::Register(class)), Some(var)) => {
                    // A class that only leaves a register or two out is no reason to choose.
                    let set = target.isa[class].set;
                    let is_narrow = 2 * set.len() <= target.allowed(inst.opcode, slot).len();
                    wishes.extend(is_narrow.then_some(Wish::Among(var, set)));
                }
                (Constraint::Kind(OperandKind::Address(_)), _) => inst.destination().map(drop)?,
                (Constraint::Kind(kind), _) => template::fit(target, kind, operand).map(drop)?,
                (Constraint::Register(reg), _) => (operand == reg.into()).then_some(())?,
                (Constraint::Number(value), _) => (operand == Operand::Imm(value)).then_some(())?,
                (Constraint::SameAs(other), var) => {
                    let other = inst.operands[usize::from(other)];
                    if other != operand {
                        wishes.push(Wish::Same(var?, virtual_in(other)?));
                    }
                }
            }
        }
        Some(wishes)
    };
    let forms = target.isa[inst.opcode].short_forms.iter();
    let mut available = forms.filter(|form| function.features.includes(form.requires));
    let found = available.find_map(|form| of_form(form.constraints));
    found.unwrap_or_default()
}
