//! Estimates how likely each branch is and how often each block runs, from the compiler's odds or
//! else the code's shape.

use super::cfg::Cfg;
use super::induction::Survey;
use super::loops::Loops;
use super::rare_ways;
use super::trip_count::Counter;
use crate::analysis::branch::Branch;
use crate::analysis::known_bits::KnownBits;
use crate::analysis::loops::{LoopId, PerLoop};
use crate::ssa::SsaFunction;
use crate::{Block, BlockId, BlockMap, Flags, Function, Inst, TransferKind, Var, tuning};
use rustc_hash::FxHashMap;
use tdopt_asm::machine::Target;

/// Keeps the weights of deep nests finite.
const HEAVIEST: f32 = 1e9;
/// Keeps cold code from being free.
const LIGHTEST: f32 = 1e-4;

/// Sets each block's `taken` and `weight`.
pub fn estimate(target: &Target, function: &mut Function) {
    let cfg = function.cfg();
    let (loops, doomed) = (cfg.loops(), doomed_blocks(function, &cfg));
    let exits = loops.map(|index| exits(function, loops, &doomed, index));
    for &id in &cfg.order {
        let block = &function[id];
        if let (Some(branch), Some(taken), Some(next)) =
            (block.branch(target), block.destination(), block.next)
        {
            if branch.flags.has(Flags::WEIGHED) {
                function[id].taken = block
                    .taken
                    .clamp(tuning::RAREST_BRANCH, 1.0 - tuning::RAREST_BRANCH);
                continue;
            }
            let appeal = |to: BlockId| appeal(function, loops, &doomed, &exits, id, to);
            let odds = appeal(taken) / appeal(next)
                * condition_odds(target, block)
                * if taken > id { 0.75 } else { 1.0 };
            function[id].taken = odds / (1.0 + odds);
        }
    }
    propagate(function);
}

/// Blocks from which every path stops without returning.
fn doomed_blocks(function: &Function, cfg: &Cfg) -> BlockMap<bool> {
    let mut doomed = function.per_block(false);
    for &id in cfg.order.iter().rev() {
        let block = &function[id];
        let leaves = block.falls_out || block.insts.last().is_some_and(Inst::is_exit);
        doomed[id] = !leaves && block.successors().all(|successor| doomed[successor]);
    }
    doomed
}

/// By how much each way out of a loop is rarer for there being others, not all of them on one path.
fn exits(function: &Function, loops: &Loops, doomed: &BlockMap<bool>, index: LoopId) -> f32 {
    let leaves = |&id: &BlockId| {
        function[id]
            .successors()
            .any(|to| !loops.contains(index, to) && !doomed[to])
    };
    (loops.own_blocks(index).filter(leaves).count() as f32)
        .sqrt()
        .max(1.0)
}

/// The odds that a branch in `from` chooses `to`, against a successor with nothing remarkable.
fn appeal(
    function: &Function,
    loops: &Loops,
    doomed: &BlockMap<bool>,
    exits: &PerLoop<f32>,
    from: BlockId,
    to: BlockId,
) -> f32 {
    if doomed[to] {
        return 0.001;
    }
    if let Some(around) = loops.of(from).filter(|&around| !loops.contains(around, to)) {
        return 1.0 / ((tuning::ITERATIONS - 1.0) * exits[around]);
    }
    let block = &function[to];
    let enters_loop = |id: BlockId| {
        loops
            .headed_by(id)
            .is_some_and(|index| !loops.contains(index, from))
    };
    let mut only = block.successors();
    if enters_loop(to)
        || only
            .next()
            .is_some_and(|first| only.next().is_none() && enters_loop(first))
    {
        return tuning::ODDS_OF_A_LOOP;
    }
    let is_rejoined = function[from]
        .successors()
        .any(|other| other != to && function[other].successors().any(|each| each == to));
    match () {
        () if is_rejoined || loops.headed_by(to).is_some() => 1.0,
        () if block.insts.iter().any(Inst::is_call) => tuning::ODDS_OF_CALL_OR_RETURN,
        () if block.insts.last().and_then(Inst::transfer_kind) == Some(TransferKind::Return) => {
            tuning::ODDS_OF_CALL_OR_RETURN
        }
        () => 1.0,
    }
}

/// Tries the condition on typical values: unequal, and positive.
fn condition_odds(target: &Target, block: &Block) -> f32 {
    let outcome = |is_rising: bool| {
        let typical = |var: Var| {
            let rank = if is_rising {
                var.0
            } else {
                200 - var.0.min(200)
            };
            Some(KnownBits::exactly(
                target.isa.address_width,
                0x1235 + 0x111 * u64::from(rank),
            ))
        };
        Branch::of(target, block)?.is_taken(target, &typical)
    };
    match (outcome(true), outcome(false)) {
        (Some(true), Some(true)) => tuning::ODDS_OF_TYPICAL_VALUES,
        (Some(false), Some(false)) => 1.0 / tuning::ODDS_OF_TYPICAL_VALUES,
        _ => 1.0,
    }
}

/// Brings the odds of each loop's test into line with its trip count, which a loop that is unrolled in
/// full needs to be priced fairly, and those of branches with a rare way. `lifted` is the same function.
pub fn apply_trip_counts(target: &Target, function: &mut Function, mut lifted: SsaFunction) {
    let Some(survey) = Survey::new(target, &mut lifted) else {
        return;
    };
    let taken = |each: LoopId| {
        let counter = Counter::find(&survey, &lifted, each)?;
        let is_plain = survey.loops()[each].is_innermost
            && lifted
                .insts_in(survey.blocks(each))
                .all(|inst| inst.transfer.is_none());
        let count = counter.constant.map(|count| count.clamp(2, 1000) as f32);
        let (leaves, block) = (
            1.0 / count.or(is_plain.then_some(tuning::ARRAY_ITERATIONS))?,
            &lifted[counter.block],
        );
        let is_taken_to_leave = block.destination() == Some(counter.exit);
        Some((
            block.last_origin()?,
            if is_taken_to_leave {
                leaves
            } else {
                1.0 - leaves
            },
        ))
    };
    let rare = lifted
        .order
        .iter()
        .filter_map(|&id| rare_ways::taken(target, &lifted, &survey.index, id));
    let known: FxHashMap<u32, f32> = rare.chain(survey.loops().ids().filter_map(taken)).collect();
    for block in &mut function.blocks {
        block.taken = *block
            .branch(target)
            .and_then(|branch| known.get(&branch.origin?))
            .unwrap_or(&block.taken);
    }
    propagate(function);
}

/// Sets each block's `weight` from the probabilities, as Wu and Larus do: inner loops first.
pub fn propagate(function: &mut Function) {
    let cfg = function.cfg();
    let (mut repeats, mut mass) = (function.per_block(1.0f32), function.per_block(0.0f32));
    let most = if function.is_measured {
        tuning::MOST_MEASURED_ITERATIONS
    } else {
        tuning::MOST_ITERATIONS
    };
    // A cycle with several entries has no loop, so its head gets the usual count.
    for &id in cfg.order.iter().filter(|&&id| cfg.is_header(id)) {
        repeats[id] = 2.0;
    }
    let loops = cfg.loops().iter().map(|(_, each)| (&each.blocks, true));
    for (blocks, is_loop) in loops.chain([(&cfg.order, false)]) {
        let first = blocks[0];
        mass[first] = if is_loop { 1.0 } else { repeats[first] };
        for &id in &blocks[1..] {
            let flows = cfg
                .forward_predecessors(id)
                .map(|from| mass[from] * function[from].probability(id));
            mass[id] = (flows.sum::<f32>() * repeats[id]).min(HEAVIEST);
        }
        if is_loop {
            let back = cfg
                .latches(first)
                .map(|from| mass[from] * function[from].probability(first));
            let leaving = 1.0f32 - back.sum::<f32>();
            repeats[first] = 1.0 / leaving.max(1.0 / most);
            if leaving > 0.0 && leaving < 1.0 / most {
                widen_exits(function, cfg.loops(), first, 1.0 / (most * leaving));
            }
        }
    }
    for (block, mass) in function.blocks.iter_mut().zip(mass.values()) {
        block.weight = mass.max(LIGHTEST);
    }
}

/// A loop that is counted short must still be left as often as it is entered, or the code after it looks cold.
fn widen_exits(function: &mut Function, loops: &Loops, header: BlockId, factor: f32) {
    let Some(each) = loops.headed_by(header) else {
        return;
    };
    for (from, to) in Vec::from_iter(loops.exits(function, each)) {
        let block = &mut function[from];
        if loops.of(from) == Some(each) && block.destination().is_some() {
            block.set_probability(to, (block.probability(to) * factor).min(0.5));
        }
    }
}
