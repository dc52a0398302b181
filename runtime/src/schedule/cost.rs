//! The price of a function: its blocks' cycles and its edges' penalties, by their weights.

use super::pipeline::{Cycle, Issue, Pipeline, Residue, Tag};
use crate::ir::{BlockId, Function, Inst};
use crate::machine::{BARRIER, Flow, Target};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cost {
    pub cycles: f64,
    pub instructions: u64,
    pub bytes: u64,
}

impl std::ops::AddAssign for Cost {
    fn add_assign(&mut self, other: Cost) {
        self.cycles += other.cycles;
        self.instructions += other.instructions;
        self.bytes += other.bytes;
    }
}

/// Jumps must be closed.
pub fn price(target: &Target, function: &Function) -> Cost {
    let (mut cost, mut pipeline) = (Cost::default(), Pipeline::new(target));
    let places = places(function);
    for (id, block) in function.laid_out() {
        pipeline.restart(&[]);
        let mut cycles = run(target, &mut pipeline, &block.insts) as f64;
        let residue = pipeline.residue();
        for successor in block.successors() {
            let penalty = penalty(target, function, &places, id, successor);
            let stall = carried_stall(target, &residue, penalty, &function[successor].insts);
            cycles += f64::from(block.probability(successor)) * f64::from(penalty + stall);
        }
        if let Some(exit) = block
            .terminator(target)
            .filter(|_| block.successors().next().is_none())
        {
            cycles += f64::from(target.timing(target.isa[exit.opcode].write).forward.taken);
        }
        cost.cycles += f64::from(block.weight) * cycles;
        for inst in &block.insts {
            cost.instructions += u64::from(target.info(inst.opcode).record.count);
            cost.bytes += u64::from(inst.size(target, function.features));
        }
    }
    cost
}

/// Each block's place in the layout.
pub fn places(function: &Function) -> Vec<u32> {
    let mut places = vec![u32::MAX; function.blocks.len()];
    for (place, id) in (0..).zip(&function.order) {
        places[id.index()] = place;
    }
    places
}

/// Issues instructions in order, and returns the cycles since the restart.
pub fn run<'a>(
    target: &Target,
    pipeline: &mut Pipeline,
    insts: impl IntoIterator<Item = &'a Inst>,
) -> Cycle {
    for (tag, inst) in (0..).zip(insts) {
        issue(target, pipeline, inst, tag);
    }
    if target.core.has_interlocks {
        pipeline.elapsed()
    } else {
        pipeline.drained()
    }
}

/// Issues one instruction. A call costs its penalty, and nothing for the callee.
#[inline]
pub fn issue(target: &Target, pipeline: &mut Pipeline, inst: &Inst, tag: Tag) -> Option<Issue> {
    if inst.opcode == BARRIER {
        return None;
    }
    if inst.is_call() && !target.core.has_interlocks {
        pipeline.wait_until(pipeline.drained().saturating_sub(1));
    }
    let issue = pipeline.issue(inst.opcode, &inst.operands, tag);
    if inst.is_call() {
        pipeline.lose(
            target
                .timing(target.isa[inst.opcode].write)
                .forward
                .taken
                .into(),
        );
        pipeline.forget_results();
    }
    Some(issue)
}

/// The cycles that an edge loses to its branch or jump.
pub fn penalty(
    target: &Target,
    function: &Function,
    places: &[u32],
    id: BlockId,
    successor: BlockId,
) -> u32 {
    let Some(last) = function[id].terminator(target) else {
        return 0;
    };
    let timing = target.timing(target.isa[last.opcode].write);
    let is_taken =
        target.info(last.opcode).flow == Flow::Jump || last.destination() == Some(successor);
    let is_backward = last
        .destination()
        .is_some_and(|destination| places[destination.index()] <= places[id.index()]);
    let penalties = if is_backward {
        timing.backward
    } else {
        timing.forward
    };
    u32::from(if is_taken {
        penalties.taken
    } else {
        penalties.not_taken
    })
}

/// How long the first of `following` wait for results that an earlier block left on their way.
pub fn carried_stall<'a>(
    target: &Target,
    residue: &Residue,
    penalty: u32,
    following: impl IntoIterator<Item = &'a Inst>,
) -> u32 {
    if residue.is_empty() || !target.core.has_interlocks {
        return 0;
    }
    let width = u32::from(target.core.issue_width);
    let (mut pending, mut stall) = (residue.clone(), 0);
    for (place, inst) in (0..4 * width).zip(following) {
        let record = target.info(inst.opcode).record;
        let named = record
            .operands
            .iter()
            .zip(&inst.operands)
            .filter_map(|(slot, operand)| Some((operand.used()?, slot.read?)));
        for (var, read) in named.chain(
            record
                .implicit_uses
                .iter()
                .map(|&(reg, read)| (reg.into(), read)),
        ) {
            if let Some(&(_, age, write)) = pending.iter().find(|entry| entry.0 == var) {
                stall = stall.max(
                    target
                        .latency(write, read)
                        .saturating_sub(u32::from(age) + penalty + place / width),
                );
            }
        }
        pending.retain(|entry| inst.defs(target).all(|def| def != entry.0));
    }
    stall
}
