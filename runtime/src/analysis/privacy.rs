//! Decides which frame accesses no other code can see, and finds the loops that only pass time.

use super::cfg::Cfg;
use super::frame::Frame;
use super::liveness::Liveness;
use super::loops::Loops;
use crate::ir::{Flags, Function, Inst, Memory, constant};
use crate::machine::{RegSet, Target};
use rustc_hash::FxHashSet;
use std::ops::Range;

/// How many words above the stack pointer are followed one by one as possible arguments.
const ARGUMENT_WORDS: i32 = 128;

pub fn frame_bytes(target: &Target, inst: &Inst) -> Option<Range<i32>> {
    match inst.memory {
        Memory::Frame(offset) | Memory::Private(offset) => {
            Some(offset..offset + i32::from(target.info(inst.opcode).access_bytes))
        }
        _ => None,
    }
}

/// Turns accesses from `Frame` to `Private`. Returns the end of the outgoing arguments.
pub fn mark_private(target: &Target, function: &mut Function, cfg: &Cfg, frame: &Frame) -> i32 {
    let arguments_end = outgoing_arguments(target, function, cfg, frame);
    let is_restored = |offset: i32| frame.saves.iter().any(|save| save.1 == offset && save.2);
    let is_private = |inst: &Inst, bytes: &Range<i32>| {
        let is_save = inst.flags.has(Flags::SAVE | Flags::RESTORE) && is_restored(bytes.start);
        let is_local = bytes.start >= arguments_end
            && !frame.escapes
            && !inst.flags.has(Flags::VOLATILE)
            && !target.isa[inst.opcode].has_side_effects;
        bytes.end <= 0
            && bytes.start >= frame.bottom
            && (is_save || is_local || inst.flags.has(Flags::SPILL))
    };
    let mut seen = FxHashSet::default();
    for inst in function.insts() {
        seen.extend(
            frame_bytes(target, inst)
                .filter(|bytes| !is_private(inst, bytes))
                .into_iter()
                .flatten(),
        );
    }
    // A pair of which one half is seen makes the other half seen too.
    let mut count = 0;
    while count != seen.len() {
        count = seen.len();
        for bytes in function
            .insts()
            .filter_map(|inst| frame_bytes(target, inst))
            .filter(|bytes| bytes.len() > 1)
        {
            if bytes.clone().any(|byte| seen.contains(&byte)) {
                seen.extend(bytes);
            }
        }
    }
    for inst in function.insts_mut() {
        if let Some(bytes) = frame_bytes(target, inst).filter(|bytes| !seen.contains(&bytes.start))
        {
            inst.memory = Memory::Private(bytes.start);
        }
    }
    arguments_end
}

/// Arguments are a run of words from the stack pointer up that are written before a call and not
/// read after it. Alignment may leave gaps in the run.
fn outgoing_arguments(target: &Target, function: &Function, cfg: &Cfg, frame: &Frame) -> i32 {
    let (word, sp) = (target.word_bytes(), target.stack_pointer());
    let passes_stack = |inst: &Inst| {
        inst.is_call()
            && inst
                .transfer
                .as_ref()
                .is_some_and(|transfer| transfer.may_read_stack)
    };
    let mut depths = Vec::new();
    for &id in &cfg.order {
        let mut depth = frame.states[id.index()]
            .as_ref()
            .and_then(|state| state.address(sp))
            .unwrap_or(0);
        for inst in &function[id].insts {
            depth += inst.stack_change;
            depths.extend((passes_stack(inst) && !depths.contains(&depth)).then_some(depth));
        }
    }
    let is_plain_store = |inst: &&Inst| {
        target.info(inst.opcode).stores && !inst.flags.has(Flags::SAVE | Flags::SPILL)
    };
    let is_written = |depth: &i32| {
        function
            .insts()
            .filter(is_plain_store)
            .filter_map(|inst| frame_bytes(target, inst))
            .any(|bytes| bytes.start < depth + word && bytes.end > *depth)
    };
    depths.retain(is_written);
    depths
        .into_iter()
        .map(|depth| arguments_above(target, function, cfg, depth, passes_stack))
        .max()
        .unwrap_or(frame.bottom)
}

fn arguments_above(
    target: &Target,
    function: &Function,
    cfg: &Cfg,
    depth: i32,
    passes_stack: impl Fn(&Inst) -> bool,
) -> i32 {
    let word = target.word_bytes();
    let words = |inst: &Inst| {
        let Some(bytes) =
            frame_bytes(target, inst).filter(|_| !inst.flags.has(Flags::SAVE | Flags::SPILL))
        else {
            return 0;
        };
        let touched = (bytes.start - depth).div_euclid(word).max(0)
            ..=(bytes.end - 1 - depth)
                .div_euclid(word)
                .min(ARGUMENT_WORDS - 1);
        touched.fold(0u128, |bits, index| bits | 1 << index)
    };
    let live_before = |inst: &Inst, live: u128| {
        if target.info(inst.opcode).loads {
            live | words(inst)
        } else {
            live & !words(inst)
        }
    };
    // Written since the last call, and written but not read since.
    let written_after =
        |inst: &Inst, (recent, unread): (u128, u128)| match target.info(inst.opcode).stores {
            _ if inst.is_call() => (0, unread),
            true => (recent | words(inst), unread | words(inst)),
            false => (recent, unread & !words(inst)),
        };
    let (mut live, mut written) = (
        vec![0u128; function.blocks.len()],
        vec![(0u128, 0u128); function.blocks.len()],
    );
    let live_out = |live: &[u128], id| {
        function[id]
            .successors()
            .fold(0, |all, successor: crate::ir::BlockId| {
                all | live[successor.index()]
            })
    };
    let written_in = |written: &[(u128, u128)], id| {
        cfg.predecessors(id).iter().fold((0, 0), |all, from| {
            (
                all.0 | written[from.index()].0,
                all.1 | written[from.index()].1,
            )
        })
    };
    let mut has_grown = true;
    while std::mem::take(&mut has_grown) {
        for (&early, &late) in cfg.order.iter().zip(cfg.order.iter().rev()) {
            let after = function[early]
                .insts
                .iter()
                .fold(written_in(&written, early), |state, inst| {
                    written_after(inst, state)
                });
            let before = function[late]
                .insts
                .iter()
                .rev()
                .fold(live_out(&live, late), |live, inst| live_before(inst, live));
            has_grown |= (std::mem::replace(&mut written[early.index()], after) != after)
                | (std::mem::replace(&mut live[late.index()], before) != before);
        }
    }
    let mut longest = 0;
    for &id in &cfg.order {
        let insts = &function[id].insts;
        let mut live_after = live_out(&live, id);
        let lives: Vec<u128> = insts
            .iter()
            .rev()
            .map(|inst| {
                let before = live_before(inst, live_after);
                std::mem::replace(&mut live_after, before)
            })
            .collect();
        let mut state = written_in(&written, id);
        for (inst, live) in insts.iter().zip(lives.into_iter().rev()) {
            let candidates = (state.0 | state.1) & !live;
            if passes_stack(inst) && candidates & 1 != 0 {
                let run = (candidates | candidates >> 1).trailing_ones();
                longest = longest.max(run as i32);
            }
            state = written_after(inst, state);
        }
    }
    if longest >= ARGUMENT_WORDS - 1 {
        0
    } else {
        depth + longest * word
    }
}

/// Freezes each loop that computes nothing but its own count.
pub fn freeze_delay_loops(target: &Target, function: &mut Function, loops: &Loops) {
    let mut liveness = None;
    for (index, each) in loops
        .loops
        .iter()
        .enumerate()
        .filter(|(_, each)| each.is_innermost)
    {
        let insts = || each.blocks.iter().flat_map(|&id| &function[id].insts);
        let is_quiet = |inst: &Inst| {
            let info = target.info(inst.opcode);
            let is_own =
                matches!(inst.memory, Memory::Private(_) | Memory::Pool) || !info.accesses_memory();
            is_own && inst.transfer.is_none() && !info.record.has_side_effects
        };
        if !insts().all(is_quiet) || loops.exits(function, index).next().is_none() {
            continue;
        }
        let liveness: &Liveness = liveness.get_or_insert_with(|| Liveness::new(target, function));
        let live = loops
            .exits(function, index)
            .fold(RegSet::EMPTY, |live, (_, to)| live | liveness.entering(to));
        // A counter that is left in an argument or result register only looks as if it were read.
        let only_counts = |inst: &&Inst| {
            !target.info(inst.opcode).is_pure
                || inst
                    .uses(target)
                    .filter(|&var| constant::hardwired(target, var).is_none())
                    .count()
                    == 0
                || is_count(target, inst)
        };
        let stored: FxHashSet<i32> = insts()
            .filter(|inst| target.info(inst.opcode).stores)
            .filter_map(|inst| Some(frame_bytes(target, inst)?.start))
            .collect();
        let is_read_later = |inst: &Inst| {
            target.info(inst.opcode).loads
                && frame_bytes(target, inst).is_some_and(|bytes| stored.contains(&bytes.start))
        };
        let outside = || {
            function
                .laid_out()
                .filter(|(id, _)| !loops.contains(index, *id))
                .flat_map(|(_, block)| &block.insts)
        };
        let has_result = insts()
            .any(|inst| inst.own_writes(target).intersects(live - function.reserved))
            || outside().any(is_read_later);
        let counters: RegSet = insts()
            .filter(|inst| is_count(target, inst))
            .fold(RegSet::EMPTY, |all, inst| all | inst.own_writes(target));
        let is_counting = insts().all(|inst| only_counts(&inst) || inst.result(target).is_none())
            && stored.len() <= 1
            && (counters.len() <= 2 || stored.len() == 1);
        if !has_result || is_counting {
            each.blocks.iter().for_each(|&id| {
                function[id]
                    .insts
                    .iter_mut()
                    .for_each(|inst| inst.flags.set(Flags::FROZEN, true))
            });
            function.restriction.get_or_insert("it holds a delay loop");
        }
    }
}

/// Whether it only adds a number to one register, or copies or extends it.
fn is_count(target: &Target, inst: &Inst) -> bool {
    let small_step = |start: u64| {
        constant::result(target, inst, |_| Some(start)).map(|value| value.wrapping_sub(start) as u8)
    };
    let variable = inst
        .uses(target)
        .filter(|&var| constant::hardwired(target, var).is_none());
    variable.count() == 1 && small_step(100).is_some() && small_step(100) == small_step(77)
}
