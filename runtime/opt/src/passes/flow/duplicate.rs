//! Replaces a jump with a copy of the code that it goes to: a short tail, the test of a loop, or the
//! dispatch of an interpreter. Every path runs the instructions that it ran before, less the jump.

use super::layout::{arrange, conditional_runs, jump_cycles, merge_straight_lines};
use crate::passes::{Context, Pass, repeat};
use tdopt_asm::machine::{BARRIER, Target};
use tdopt_ir::cost::places;
use tdopt_ir::{Block, BlockId, Flags, Function, Inst, jump};

const MOST_ROUNDS: usize = 2;
const MOST_BLOCKS: usize = 4;
const MOST_INSTRUCTIONS: usize = 24;

/// Blocks that follow each other in the layout, to be copied behind `from`.
struct Tail {
    from: BlockId,
    blocks: Vec<BlockId>,
}

pub(in crate::passes) fn duplicate(cx: &mut Context, function: &mut Function) -> bool {
    let target = cx.target;
    repeat(MOST_ROUNDS, || {
        let mut tails = choose(target, function, cx.weight_of_size);
        for run in conditional_runs(cx, function) {
            let arms = &run[1..run.len() - 1];
            let parts = |tail: &Tail| {
                run[..run.len() - 1].contains(&tail.from)
                    || (tail.blocks.contains(&run[0]) && !tail.blocks.contains(&run[run.len() - 1]))
                    || arms.contains(&tail.blocks[0])
            };
            tails.retain(|tail| !parts(tail));
        }
        if tails.is_empty() {
            return false;
        }
        for &id in tails.iter().flat_map(|tail| &tail.blocks) {
            if function[id].table.is_some() {
                function.add_hub(&[id], 0..0);
            }
        }
        let (order, mut copies) = (function.order.clone(), function.per_block(Vec::new()));
        for tail in tails {
            let origin = function[tail.blocks[0]]
                .insts
                .first()
                .and_then(|first| first.origin);
            cx.note("tails duplicated", origin);
            copies[tail.from] = copy(function, &tail);
        }
        function.order = order
            .into_iter()
            .flat_map(|id| std::iter::once(id).chain(std::mem::take(&mut copies[id])))
            .collect();
        merge_straight_lines(target, function);
        if cx.chosen.contains(Pass::Layout) {
            arrange(cx, function, false);
        }
        true
    })
}

fn choose(target: &Target, function: &Function, weight_of_size: f64) -> Vec<Tail> {
    let places = places(function);
    let following = |id: BlockId| function.order.get(places[id] as usize + 1).copied();
    let falls_into = |id: BlockId| {
        following(id).filter(|&to| {
            function[id].table.is_none() && function[id].successors().any(|each| each == to)
        })
    };
    let size = |inst: &Inst| inst.size(target, function.features) as f32;
    let cycles: f32 = function
        .laid_out()
        .map(|(_, block)| block.weight * block.insts.len() as f32)
        .sum();
    let per_byte =
        weight_of_size as f32 * cycles / function.insts().map(size).sum::<f32>().max(1.0);
    let mut is_changed = function.per_block(false);
    let mut tails = Vec::new();
    for (from, block) in function
        .laid_out()
        .filter(|&(id, _)| falls_into(id).is_none())
    {
        // Of a branch's two ways, the rarer takes the jump.
        let rarer = block.destination().filter(|_| block.taken < 0.5);
        let Some(first) = rarer
            .or(block.next)
            .filter(|&first| first != from && block.next.is_some())
        else {
            continue;
        };
        let worth = block.edge_weight(first) * jump_cycles(target);
        let (mut blocks, mut best) = (Vec::new(), (0.0, 0));
        let (mut bytes, mut count, mut staying) = (0.0, 0, 1.0);
        for id in std::iter::successors(Some(first), |&each| falls_into(each)).take(MOST_BLOCKS) {
            count += function[id].insts.len();
            if id == from || is_changed[id] || count > MOST_INSTRUCTIONS || !can_copy(&function[id])
            {
                break;
            }
            blocks.push(id);
            bytes += function[id].insts.iter().map(size).sum::<f32>();
            // What has not left by a branch still needs a jump, unless the original ends in one too.
            let next = falls_into(id);
            staying *= next.map_or(0.0, |next| function[id].probability(next));
            let spared = if function[id].next.is_none() {
                size(&jump(target, id))
            } else {
                0.0
            };
            let profit = worth * (1.0 - staying) - per_byte * (bytes - spared);
            if profit > best.0 {
                best = (profit, blocks.len());
            }
        }
        blocks.truncate(best.1);
        if !blocks.is_empty() {
            is_changed[from] = true;
            tails.push(Tail { from, blocks });
        }
    }
    tails
}

fn can_copy(block: &Block) -> bool {
    // A copy would spoil a hardware loop, or be one more place that the checker's tests must reach.
    let is_single =
        |inst: &Inst| inst.is_unique() || inst.flags.has(Flags::COUNTDOWN | Flags::RESHAPED);
    let is_unique = |inst: &Inst| inst.opcode == BARRIER || is_single(inst) || inst.is_call();
    !block.falls_out && !block.insts.iter().any(is_unique)
}

fn copy(function: &mut Function, tail: &Tail) -> Vec<BlockId> {
    let mut last = tail.from;
    let copies = tail.blocks.iter().map(|&id| {
        let weight = function[last].edge_weight(id);
        function[id].weight = (function[id].weight - weight).max(0.02 * function[id].weight);
        let new = function.add_block(Block {
            weight,
            ..function[id].duplicate()
        });
        function[last].redirect(id, new);
        last = new;
        new
    });
    copies.collect()
}
