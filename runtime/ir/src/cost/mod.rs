//! The price of a function: its blocks' cycles and its edges' penalties, by their weights.

mod fetch;
mod instruction;

pub use fetch::{Alignment, fetch_cost, grain, jumped_to, shortest, straddle};
pub use instruction::{cycles, cycles_of, exposed_delay, stall, transfer_cycles};

use crate::{BlockId, BlockMap, Flags, Function, Inst};
use tdopt_asm::machine::{BARRIER, Flow, Target};
use tdopt_asm::pipeline::{Carry, Cycle, Issue, Pipeline, Tag};

/// How many cycles' worth of a block's first instructions can feel what came before it.
const HEAD_CYCLES: usize = 4;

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
        pipeline.restart();
        let mut cycles = run(target, &mut pipeline, &block.insts) as f64;
        let end = Ending::of(target, &pipeline);
        for successor in block.successors() {
            let penalty = penalty(target, function, &places, id, successor);
            let carried = end.carried(&mut pipeline, function, id, successor, penalty);
            cycles += f64::from(block.probability(successor)) * (f64::from(penalty) + carried);
        }
        if let Some(exit) = block
            .terminator(target)
            .filter(|_| block.successors().next().is_none())
        {
            cycles += f64::from(target.timing_of(exit.opcode).forward.taken);
        } else if let Some(exit) = block
            .insts
            .last()
            .filter(|last| last.guard.is_some() && last.is_exit())
        {
            cycles +=
                f64::from(block.taken) * f64::from(target.timing_of(exit.opcode).forward.taken);
        }
        cost.cycles += f64::from(block.weight) * cycles;
        for inst in &block.insts {
            if !inst.flags.has(Flags::IMPLIED) {
                cost.instructions += u64::from(target.info(inst.opcode).record.count);
            }
            cost.bytes += u64::from(inst.size(target, function.features));
        }
    }
    cost.bytes += function
        .trailers
        .iter()
        .map(|each| u64::from(each.1.bytes()))
        .sum::<u64>();
    let (cycles, bytes) = fetch_cost(target, function);
    cost.cycles += f64::from(cycles);
    cost.bytes += bytes as u64;
    cost
}

/// For each block, the cycles that fetching one of its bytes is expected to lose to the cache. Code
/// is taken to miss, unless it is in a loop that fits the cache and calls nothing.
pub fn fetch_prices(target: &Target, function: &Function) -> BlockMap<f32> {
    let core = target.core;
    let missed = f32::from(core.instruction_cache_miss_penalty)
        / f32::from(core.instruction_cache_line_bytes);
    let mut prices = function.per_block(missed);
    if missed > 0.0 {
        for (_, each) in function.cfg().loops().iter() {
            let insts = || function.insts_in(&each.blocks);
            if function.bytes_of(target, insts()) <= core.instruction_cache_bytes
                && !insts().any(Inst::is_call)
            {
                each.blocks.iter().for_each(|&id| prices[id] = 0.0);
            }
        }
    }
    prices
}

/// What a block leaves to its successors.
pub struct Ending<'t> {
    target: &'t Target,
    pub carry: Option<Carry>,
    /// The part of its last cycle that later instructions may share.
    open: f32,
}

impl<'t> Ending<'t> {
    /// That of the block which `pipeline` has just issued.
    pub fn of(target: &'t Target, pipeline: &Pipeline) -> Ending<'t> {
        Ending {
            target,
            carry: pipeline.carry(),
            open: pipeline.elapsed() as f32 - pipeline.time(),
        }
    }

    /// What the edge adds to its penalty and to the cycles that the two blocks take by themselves.
    /// It is negative where they share a cycle.
    pub fn carried(
        &self,
        scratch: &mut Pipeline,
        function: &Function,
        from: BlockId,
        to: BlockId,
        penalty: u32,
    ) -> f64 {
        let (target, following) = (self.target, &function[to].insts);
        let Some(carry) = &self.carry else {
            return 0.0;
        };
        let felt = if from == to {
            following
        } else {
            head(target, following)
        };
        (delay(target, scratch, Some(carry), penalty, felt.iter()) - self.open).into()
    }
}

pub fn head<'a>(target: &Target, insts: &'a [Inst]) -> &'a [Inst] {
    let length = HEAD_CYCLES * usize::from(target.core.issue_width);
    &insts[..insts.len().min(length)]
}

/// The time that `insts` take after an edge, without its penalty. It leaves them issued.
pub fn time_after<'a>(
    target: &Target,
    pipeline: &mut Pipeline,
    carry: Option<&Carry>,
    penalty: u32,
    insts: impl IntoIterator<Item = &'a Inst>,
) -> f32 {
    pipeline.resume(carry);
    let start = pipeline.time() + penalty as f32;
    pipeline.lose(penalty.into());
    let cycles = run(target, pipeline, insts);
    if target.core.has_interlocks {
        pipeline.time() - start
    } else {
        cycles as f32 - start
    }
}

/// The time that a loop of one block takes to go round once it has settled, without its penalty.
pub fn steady_time<'a>(
    target: &Target,
    insts: impl Iterator<Item = &'a Inst> + Clone,
    penalty: u32,
) -> f32 {
    let mut pipeline = Pipeline::new(target);
    let times: [f32; 6] = std::array::from_fn(|_| {
        let carry = pipeline.carry();
        time_after(
            target,
            &mut pipeline,
            carry.as_ref(),
            penalty,
            insts.clone(),
        )
    });
    times[2..].iter().sum::<f32>() / 4.0
}

/// How much longer `insts` take after an edge than on an empty pipeline.
pub fn delay<'a>(
    target: &Target,
    scratch: &mut Pipeline,
    carry: Option<&Carry>,
    penalty: u32,
    insts: impl Iterator<Item = &'a Inst> + Clone,
) -> f32 {
    if carry.is_none_or(|carry| carry.is_over_after(penalty)) {
        return 0.0;
    }
    time_after(target, scratch, carry, penalty, insts.clone())
        - time_after(target, scratch, None, 0, insts)
}

/// Each block's place in the layout.
pub fn places(function: &Function) -> BlockMap<u32> {
    let mut places = function.per_block(u32::MAX);
    for (place, &id) in (0..).zip(&function.order) {
        places[id] = place;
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
    if target.info(inst.opcode).compound.is_some() {
        pipeline.lose(cycles_of(target, inst) as Cycle);
        return None;
    }
    if inst.is_call() && !target.core.has_interlocks {
        pipeline.wait_until(pipeline.drained().saturating_sub(1));
    }
    let issue = pipeline.issue(inst.opcode, &inst.operands, tag);
    if inst.is_call() {
        pipeline.lose(target.timing_of(inst.opcode).forward.taken.into());
        pipeline.forget_results();
    }
    Some(issue)
}

/// The cycles that an edge loses to its branch or jump.
pub fn penalty(
    target: &Target,
    function: &Function,
    places: &BlockMap<u32>,
    id: BlockId,
    successor: BlockId,
) -> u32 {
    let Some(last) = function[id].terminator(target) else {
        return 0;
    };
    let timing = target.timing_of(last.opcode);
    let is_taken = (target.info(last.opcode).flow == Flow::Jump && last.guard.is_none())
        || last.destination() == Some(successor);
    let is_backward = last
        .destination()
        .is_some_and(|destination| places[destination] <= places[id]);
    timing.penalty(is_backward, is_taken).into()
}
