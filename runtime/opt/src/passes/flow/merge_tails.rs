//! Makes blocks that end alike share their end.
//!
//! Invariant: every path runs the same instructions in the same order.
//! Legal when: the ends are the same instructions on the same frame, and lead to the same blocks.
//! Ends because: each merge removes an instruction.

use crate::passes::{Context, repeat};
use std::collections::BTreeMap;
use tdopt_asm::machine::Target;
use tdopt_ir::unwind::{self, State};
use tdopt_ir::{Block, BlockId, Flags, Function, Inst, compound, tuning};

/// How many of the blocks with one last instruction are compared with each other.
const WIDEST: usize = 64;

/// Merging exposes more ends to merge, but seldom for long.
const MOST_ROUNDS: usize = 8;

pub(in crate::passes) fn merge_tails(cx: &mut Context, function: &mut Function) -> bool {
    let worth = cx.worth_of_byte();
    worth > 0.0
        && repeat(MOST_ROUNDS, || {
            let merged = merge_round(cx.target, function, worth);
            cx.log.count("tails merged", merged);
            if merged > 0 {
                super::layout::reclaim_labels(cx.target, function);
            }
            merged > 0
        })
}

fn merge_round(target: &Target, function: &mut Function, worth_of_byte: f32) -> u32 {
    let mut frames = unwind::entry_states(target, function);
    let mut groups: BTreeMap<_, Vec<BlockId>> = BTreeMap::new();
    for (id, block) in function.laid_out() {
        let (Some(frame), Some(last)) = (&mut frames[id], block.insts.last()) else {
            continue;
        };
        block.insts.iter().for_each(|inst| frame.step(target, inst));
        if block.table.is_none() {
            let key = (block.next, block.destination(), last.opcode.0);
            groups.entry(key).or_default().push(id);
        }
    }
    let mut merged = 0;
    for group in groups.values().flat_map(|group| group.chunks(WIDEST)) {
        let same_frame = |a: BlockId, b: BlockId| {
            let both = frames[a].as_ref().zip(frames[b].as_ref());
            both.is_some_and(|(a, b): (&State, &State)| a.agrees_with(b))
        };
        let mut pairs = Vec::new();
        for (place, &a) in group.iter().enumerate() {
            for &b in group[place + 1..].iter().filter(|&&b| same_frame(a, b)) {
                pairs.push((shared_length(target, &function[a], &function[b]), a, b));
            }
        }
        pairs.sort_by_key(|pair| std::cmp::Reverse(pair.0));
        // The block that now holds each one's end, until it has given that up.
        let mut holders: BTreeMap<BlockId, BlockId> = group.iter().map(|&id| (id, id)).collect();
        for (_, a, b) in pairs {
            let (Some(&first), Some(&second)) = (holders.get(&a), holders.get(&b)) else {
                continue;
            };
            let length = shared_length(target, &function[first], &function[second]);
            let (saved, weights) = (
                saved_bytes(target, function, [first, second], length),
                [first, second].map(|id| function[id].weight),
            );
            // The colder one jumps, and the hotter can no longer be scheduled as one block.
            let cycles = super::jump_cycles(target) * weights[0].min(weights[1])
                + tuning::SUPERBLOCK_SAVING * weights[0].max(weights[1]);
            if saved > 0 && cycles < worth_of_byte * saved as f32 {
                holders.insert(a, share(function, [first, second], length));
                holders.remove(&b);
                merged += 1;
            }
        }
    }
    merged
}

fn shared_length(target: &Target, first: &Block, second: &Block) -> usize {
    // Two calls of one function with a variable list of arguments may pass different registers.
    let transfer = |inst: &Inst| {
        inst.transfer
            .as_ref()
            .map(|each| (each.kind, each.stated, each.reads, each.spared))
    };
    let is_same = |(a, b): &(&Inst, &Inst)| {
        a.is_same_as(b)
            && (a.flags, a.memory, a.alias_class) == (b.flags, b.memory, b.alias_class)
            && (a.stack_change, transfer(a)) == (b.stack_change, transfer(b))
            && (!a.is_unique() || compound::is_part(target, a))
    };
    let pairs = first.insts.iter().rev().zip(second.insts.iter().rev());
    let shared = &first.insts[first.insts.len() - pairs.take_while(is_same).count()..];
    // A compound goes whole or not at all.
    shared
        .iter()
        .skip_while(|inst| inst.flags.has(Flags::IMPLIED))
        .count()
}

/// What sharing so many instructions saves beyond the jump that it may need.
fn saved_bytes(target: &Target, function: &Function, pair: [BlockId; 2], length: usize) -> u32 {
    let block = &function[pair[0]];
    let shared = block.insts.iter().rev().take(length);
    let bytes: u32 = shared
        .map(|inst| inst.size(target, function.features))
        .sum();
    let is_whole = pair.iter().any(|&id| function[id].insts.len() == length);
    // Of two blocks with one successor, one jumped already.
    let needs_jump = block.next.is_none() && !is_whole;
    let jump = tdopt_ir::jump(target, pair[0]).size(target, function.features);
    bytes.saturating_sub(if needs_jump { jump } else { 0 })
}

/// Moves the last instructions of two blocks into one, and returns that.
fn share(function: &mut Function, pair: [BlockId; 2], length: usize) -> BlockId {
    let mut end = Block {
        next: function[pair[0]].next,
        taken: function[pair[0]].taken,
        ..Block::default()
    };
    let id = BlockId(function.blocks.len() as u32);
    for from in pair {
        let block = &mut function[from];
        end.insts = block.insts.split_off(block.insts.len() - length);
        end.weight += block.weight;
        block.next = Some(id);
    }
    function.add_block(end);
    let place = function.order.iter().position(|&each| each == pair[1]);
    function.order[place.map_or(0, |place| place + 1)..].rotate_right(1);
    id
}
