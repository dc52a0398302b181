//! Checks the invariants that every function has, and those of one with physical registers.

use crate::{Block, Flags, Function, Inst, compound};
use tdopt_asm::machine::{BARRIER, Target};
use tdopt_asm::template;

/// The first broken invariant of a function with physical registers.
pub fn validate(target: &Target, function: &Function) -> Result<(), String> {
    for (id, block) in function.laid_out() {
        let is_virtual = |inst: &Inst| {
            inst.uses(target)
                .chain(inst.defs(target))
                .any(|var| var.is_virtual())
        };
        if !block.phis.is_empty() || block.insts.iter().any(is_virtual) {
            return Err(format!("block{} has a virtual register", id.0));
        }
    }
    validate_blocks(target, function)
}

pub(crate) fn validate_blocks(target: &Target, function: &Function) -> Result<(), String> {
    let places = crate::cost::places(function);
    for (place, (id, block)) in (0..).zip(function.laid_out()) {
        let is_laid_out =
            places[id] == place && block.successors().all(|to| places[to] != u32::MAX);
        let problem = match is_laid_out {
            true => misplaced(target, block),
            false => Some("it is laid out twice, or a successor not at all".to_owned()),
        };
        problem.map_or(Ok(()), |problem| Err(format!("block{}: {problem}", id.0)))?;
    }
    Ok(())
}

fn misplaced(target: &Target, block: &Block) -> Option<String> {
    if block.table.is_some() && !block.is_hub() && block.terminator(target).is_none() {
        return Some("it has a table and no jump".to_owned());
    }
    let mut known = (1..)
        .zip(&block.insts)
        .filter(|each| each.1.opcode != BARRIER);
    known.find_map(|(count, inst)| {
        let record = &target.isa[inst.opcode];
        let mut pairs = record.operands.iter().zip(&inst.operands);
        let fits = record.operands.len() == inst.operands.len()
            && pairs.all(|(slot, &operand)| template::fit(target, slot.kind, operand).is_some());
        let is_early = target.info(inst.opcode).is_terminator() && count != block.insts.len();
        let steps = target
            .info(inst.opcode)
            .compound
            .map(|each| match each.list {
                Some(_) => compound::implied(&block.insts[count - 1..]).max(1),
                None => each.steps.len(),
            });
        if !inst.flags.has(Flags::IMPLIED)
            && compound::implied(&block.insts[count - 1..]) != steps.unwrap_or(0)
        {
            return Some(format!("{} has not its own steps after it", record.name));
        }
        (!fits || is_early)
            .then(|| format!("{} is not last, or an operand does not fit", record.name))
    })
}
