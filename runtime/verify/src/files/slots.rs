//! Orders the steps of a transfer and its delay slot: the transfer reads its registers, the slot runs, and control moves.

use super::code::{Action, Code, Position, Step, blank_step};
use tdopt_asm::machine::{Flow, Target};
use tdopt_asm::{Marks, Source, Terms};

/// The step of a transfer's slot, if it may as well run first. Only a branch can do with one that may not.
pub fn early<'a>(
    target: &Target,
    source: &'a Source<'a>,
    transfer: &mut Step<'a>,
    terms: Terms,
) -> Option<Step<'a>> {
    let outer = target.info(transfer.opcode);
    let statement = outer
        .destination
        .and_then(|_| source.slot_of(transfer.statement))?;
    let (opcode, operands) = source.instruction(target, statement)?;
    let (inner, linked) = (target.info(opcode), outer.writes(transfer.operands));
    let clashes = (inner.writes(operands) & (outer.reads(transfer.operands) | linked))
        | (inner.reads(operands) & linked);
    if clashes.intersects(target.variable_registers) {
        if outer.flow != Flow::Branch || !linked.is_empty() {
            transfer.action = Action::Unclear;
        }
        return None;
    }
    let mut marks = source.statements[statement as usize].marks;
    marks.set(Marks::PLAIN, terms.is_plain(marks));
    Some(Step {
        statement,
        opcode,
        operands,
        marks,
        action: Action::Next,
        ..*transfer
    })
}

/// Sends each branch that its slot still follows through a copy of that.
pub fn copy_late(code: &mut Code) {
    for at in 1..code.steps.len() {
        let (branch, slot) = (code.steps[at - 1], code.steps[at]);
        if let Action::Branch(to) = branch.action
            && code.source.slot_of(branch.statement) == Some(slot.statement)
        {
            let (copy, offset) = (
                code.steps.len() as Position,
                code.steps[code.steps.len() - 1].offset,
            );
            code.steps.extend([
                Step { offset, ..slot },
                blank_step(branch.statement, offset, Action::Jump(to)),
            ]);
            code.steps[at - 1].action = Action::Branch(copy);
        }
    }
}
