//! Orders blocks so that the heaviest edges fall through, by chaining them as Pettis and Hansen do.

use crate::passes::Context;
use tdopt_asm::machine::{Opcode, OperandKind, Target};
use tdopt_ir::analysis::cfg::Cfg;
use tdopt_ir::{Block, BlockId, BlockMap, Function, Inst, cost, ssa, tuning};

const RARE: f32 = 0.01;

/// Skips empty blocks, and hands the labels of pinned ones on. Jumps must be open.
pub(crate) fn reclaim_labels(target: &Target, function: &mut Function) {
    let is_empty = |block: &Block| block.insts.is_empty() && block.next.is_some();
    let end_of = |function: &Function, id: BlockId| {
        std::iter::successors(Some(id), |&each| {
            function[each].next.filter(|_| is_empty(&function[each]))
        })
        .take(16)
        .last()
        .unwrap_or(id)
    };
    for id in function.order.clone() {
        for old in [function[id].destination(), function[id].next]
            .into_iter()
            .flatten()
        {
            let new = end_of(function, old);
            function[id].redirect(old, new);
        }
        let block = &mut function[id];
        if block
            .branch(target)
            .is_some_and(|branch| branch.own_writes(target).is_empty())
            && block.destination() == block.next
        {
            block.insts.pop();
        }
    }
    let (cfg, mut heirs) = (function.cfg(), BlockMap::new());
    for &id in &cfg.order {
        let can_take = |next: &BlockId| *next != id && !function[*next].is_pinned;
        // The entry's label must not become a loop's, since a call of it may be sent elsewhere.
        let is_landing =
            is_empty(&function[id]) && function[id].is_pinned && id != function.entry();
        if let Some(next) = function[id].next.filter(can_take).filter(|_| is_landing) {
            (function[next].head, function[next].is_pinned) =
                (std::mem::take(&mut function[id].head), true);
            function[id].is_pinned = false;
            heirs[id] = Some(next);
        }
    }
    for table in function
        .blocks
        .iter_mut()
        .filter_map(|block| block.table.as_mut())
    {
        let heir = |&id: &BlockId| {
            std::iter::successors(Some(id), |&each| heirs[each])
                .last()
                .unwrap_or(id)
        };
        *table = table.map(heir);
    }
    merge_straight_lines(target, function);
}

pub(super) fn merge_straight_lines(target: &Target, function: &mut Function) {
    ssa::merge_blocks(target, function);
    ssa::remove_unreachable(function);
}

/// Puts new blocks beside the ones that they belong to, and leaves the rest in the input's order.
pub(crate) fn keep_order(function: &mut Function) {
    let cfg = function.cfg();
    let mut places: BlockMap<u32> = function.per_block(u32::MAX);
    for &id in &cfg.order {
        let inherited = cfg
            .predecessors(id)
            .iter()
            .map(|from| places[*from])
            .min()
            .unwrap_or(0);
        let own = function[id]
            .insts
            .last()
            .and_then(|last| last.origin)
            .filter(|_| function[id].head.is_empty());
        places[id] = if function[id].head.is_empty() {
            own.filter(|&own| own > inherited).unwrap_or(inherited)
        } else {
            function[id].head.start
        };
    }
    let entry = function.entry();
    function
        .order
        .sort_by_key(|&id| (id != entry, places[id], cfg.rank(id)));
}

/// How far a branch or jump can go, either way.
pub(crate) fn reach_of(target: &Target, inst: &Inst) -> Option<i64> {
    let mut slots = target.isa[inst.opcode].operands.iter();
    slots.find_map(|slot| match slot.kind {
        OperandKind::Address(kind) => target.isa[kind].reach.map(|reach| reach as i64),
        _ => None,
    })
}

/// Whether its instructions are too few for any branch to be out of reach.
pub(crate) fn fits_reach(target: &Target, function: &Function) -> bool {
    let bytes: i64 = function
        .insts()
        .map(|inst| i64::from(target.isa[inst.opcode].size))
        .sum();
    let mut ends = function
        .laid_out()
        .filter_map(|(_, block)| block.terminator(target));
    ends.all(|last| reach_of(target, last).is_none_or(|reach| bytes < reach))
}

pub(crate) fn jump_cycles(target: &Target) -> f32 {
    cost::transfer_cycles(target, target.isa.jump.opcode)
}

/// Each branch that only stands for the conditions of instructions, then its arms, and then their join.
/// They become one block again if they stay together.
pub(super) fn conditional_runs(cx: &Context, function: &Function) -> Vec<Vec<BlockId>> {
    if cx.target.isa.lowering.predication.is_none() {
        return Vec::new();
    }
    let cfg = function.cfg();
    let is_arm = |id: BlockId| {
        cfg.predecessors(id).len() == 1
            && function[id].successors().count() <= 1
            && function[id].table.is_none()
    };
    let run = |(id, block): (BlockId, &Block)| {
        let origin = block.branch(cx.target)?.origin?;
        let (taken, next) = block.destination().zip(block.next).filter(|_| {
            cx.source.statements[origin as usize]
                .marks
                .has(tdopt_asm::Marks::IMPLIED)
        })?;
        let leads = |arm: BlockId, to: BlockId| {
            is_arm(arm) && function[arm].successors().all(|each| each == to)
        };
        let run = match function[next].next {
            Some(join)
                if leads(next, join) && leads(taken, join) && function[taken].next.is_some() =>
            {
                vec![id, next, taken, join]
            }
            _ if leads(next, taken) => vec![id, next, taken],
            _ if leads(taken, next) => vec![id, taken, next],
            _ => return None,
        };
        (!run[1..].contains(&function.entry())).then_some(run)
    };
    function.laid_out().filter_map(run).collect()
}

/// Jumps must be open.
pub(crate) fn arrange(cx: &Context, function: &mut Function, is_for_size: bool) {
    let (target, price_of_byte) = (cx.target, cx.price_of_byte.unwrap_or(0.0) as f32);
    let cfg = function.cfg();
    let timing = |opcode: Opcode| target.timing_of(opcode);
    let jump = jump_cycles(target);
    let places = tdopt_ir::cost::places(function);
    let mut edges: Vec<(f32, BlockId, BlockId)> = Vec::new();
    for &from in cfg
        .order
        .iter()
        .filter(|&&from| function[from].table.is_none())
    {
        let block = &function[from];
        for to in block
            .successors()
            .filter(|&to| to != from && to != function.entry())
        {
            let saved = match block.branch(target).map(|branch| timing(branch.opcode)) {
                Some(branch) if cfg.is_retreating(from, to) => {
                    f32::from(branch.backward.taken).max(0.3)
                }
                Some(branch) => f32::from(branch.forward.taken).max(0.3),
                None => jump * 1.05,
            };
            let can_fall = block.next == Some(to)
                || block
                    .branch(target)
                    .is_some_and(|branch| target.isa[branch.opcode].opposite.is_some());
            let habit = if places[to] == places[from] + 1 {
                tuning::FALL_THROUGH_BONUS
            } else {
                1.0
            };
            let gain: f32 = if is_for_size {
                if block.destination().is_none() {
                    2.0
                } else {
                    1.0
                }
            } else {
                let bytes = if block.destination().is_none() {
                    target.isa.instruction_size
                } else {
                    0
                };
                saved * block.edge_weight(to) + price_of_byte * f32::from(bytes)
            };
            edges.extend(can_fall.then_some((gain * habit, from, to)));
        }
    }
    for run in conditional_runs(cx, function) {
        edges.extend(run.windows(2).map(|pair| (f32::INFINITY, pair[0], pair[1])));
    }
    edges.sort_by(|a, b| b.0.total_cmp(&a.0));

    let (mut after, mut before) = (function.per_block(None), function.per_block(None));
    // For a block at an end of its chain, the other end.
    let mut other_end = function.per_block(function.entry());
    function.block_ids().for_each(|id| other_end[id] = id);
    for (_, from, to) in edges {
        if after[from].is_none() && before[to].is_none() && other_end[from] != to {
            (after[from], before[to]) = (Some(to), Some(from));
            let (first, last) = (other_end[from], other_end[to]);
            (other_end[first], other_end[last]) = (last, first);
        }
    }
    let chain = |first: BlockId| std::iter::successors(Some(first), |&each| after[each]);
    let mut firsts: Vec<BlockId> = function
        .order
        .iter()
        .copied()
        .filter(|&id| before[id].is_none())
        .collect();
    let entry = function.entry();
    firsts.sort_by_key(|&first| (first != entry, places[first]));
    let mut chains: Vec<Vec<BlockId>> = firsts
        .into_iter()
        .map(|first| chain(first).collect())
        .collect();
    if !fits_reach(target, function) {
        chains = gather(function, &cfg, chains);
    }
    function.order = chains.concat();
}

/// Puts each chain soon after the one that branches to it most, so that the branch reaches.
fn gather(function: &Function, cfg: &Cfg, mut chains: Vec<Vec<BlockId>>) -> Vec<Vec<BlockId>> {
    let mut chain_of = function.per_block(0);
    for (number, chain) in chains.iter().enumerate() {
        chain.iter().for_each(|id| chain_of[*id] = number);
    }
    let mut followers: Vec<Vec<(f32, usize)>> = vec![Vec::new(); chains.len()];
    let mut roots = Vec::new();
    for (number, chain) in chains.iter().enumerate() {
        let arriving = chain
            .iter()
            .flat_map(|&to| cfg.predecessors(to).iter().map(move |&from| (from, to)));
        let branches = arriving.filter(|&(from, to)| {
            function[from].destination().is_some()
                && chain_of[from] != number
                && !cfg.is_retreating(from, to)
        });
        // A rare branch loses little by going through a jump, and its code would push others out of reach.
        let likely = branches.filter(|&(from, to)| function[from].probability(to) > RARE);
        let heaviest = likely
            .map(|(from, to)| (function[from].edge_weight(to), chain_of[from]))
            .max_by(|a, b| a.0.total_cmp(&b.0));
        match heaviest.filter(|_| number > 0) {
            Some((weight, leader)) => followers[leader].push((weight / chain.len() as f32, number)),
            None => roots.push(number),
        }
    }
    let mut gathered = Vec::with_capacity(chains.len());
    // Chains that lead each other in a circle have no root.
    for root in roots.into_iter().chain(0..chains.len()) {
        let mut stack = vec![root];
        while let Some(number) = stack.pop() {
            gathered.push(std::mem::take(&mut chains[number]));
            followers[number].sort_by(|a, b| a.0.total_cmp(&b.0));
            stack.extend(followers[number].drain(..).map(|follower| follower.1));
        }
    }
    gathered
}
