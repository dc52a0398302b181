//! Finds the loops that are there to pass time, and freezes them.

use super::liveness::Liveness;
use super::privacy::frame_bytes;
use crate::{Flags, Function, Inst, Memory, constant};
use rustc_hash::FxHashSet;
use tdopt_asm::machine::{RegSet, Target};

/// Freezes each loop that only counts, or that counts while it polls.
pub fn freeze_delay_loops(target: &Target, function: &mut Function) {
    let (cfg, mut liveness) = (function.cfg(), None);
    let loops = cfg.loops();
    for (index, each) in loops.iter() {
        let insts = || function.insts_in(&each.blocks);
        let written = insts().fold(RegSet::EMPTY, |all, inst| all | inst.own_writes(target));
        // Without marks, only the lack of other arithmetic tells a counter from a sum in memory.
        let is_simple = || {
            insts().all(|inst| {
                !target.info(inst.opcode).is_pure
                    || (inst.own_reads(target) & target.variable_registers).len() <= 1
            })
        };
        let counts_in_memory = |store: &Inst| {
            let is_reload = |load: &Inst| {
                target.info(load.opcode).loads && load.operands[1..] == store.operands[1..]
            };
            !store.is_free_access()
                && insts().any(is_reload)
                && (store.flags.has(Flags::VOLATILE) || is_simple())
        };
        let stays_put = |inst: &Inst| {
            let base = inst.address(target).and_then(|each| each.0.physical());
            base.is_some_and(|base| !written.contains(base))
        };
        let is_poll = |inst: &Inst| {
            target.info(inst.opcode).loads && inst.flags.has(Flags::VOLATILE) && stays_put(inst)
        };
        // A time-out may also feed a watchdog, or count through a pointer.
        let has_poll = insts().any(is_poll);
        let is_beside_poll = |inst: &Inst| has_poll && stays_put(inst);
        let acts = |inst: &Inst| {
            let info = target.info(inst.opcode);
            ((inst.transfer.is_some() || info.record.has_side_effects) && !inst.is_assembly())
                || (info.stores
                    && inst.memory == Memory::Shared
                    && !counts_in_memory(inst)
                    && !is_beside_poll(inst))
        };
        if !each.is_innermost || insts().any(acts) || loops.exits(function, index).next().is_none()
        {
            continue;
        }
        // A loop that carries nothing from one round to the next only waits, and cannot count.
        let carried = written
            & liveness
                .get_or_insert_with(|| Liveness::new(target, function))
                .entering(each.header);
        if carried.is_empty()
            && !insts().any(|inst| target.info(inst.opcode).stores || inst.is_assembly())
        {
            continue;
        }
        let loads =
            || insts().filter(|inst| target.info(inst.opcode).loads && inst.memory != Memory::Pool);
        // Inline assembly keeps a loop and its loads as `volatile` does.
        let has_assembly = insts().any(Inst::is_assembly);
        let polls = |inst: &Inst| {
            (has_assembly || !inst.is_free_access()) && !inst.own_reads(target).intersects(written)
        };
        if loads()
            .any(|inst| inst.memory == Memory::Shared && !polls(inst) && !is_beside_poll(inst))
        {
            continue;
        }
        let stored: FxHashSet<i32> = insts()
            .filter(|inst| target.info(inst.opcode).stores)
            .filter_map(|inst| Some(frame_bytes(target, inst)?.start))
            .collect();
        let is_timed =
            loads().any(|inst| inst.flags.has(Flags::VOLATILE) || inst.memory == Memory::Shared);
        // A compiler that gives facts marks what is volatile, and removes a loop that only counts.
        let may_count = function
            .terms
            .facts
            .is_none_or(|facts| facts.hides_barriers);
        let mut has_result = || {
            let liveness: &Liveness =
                liveness.get_or_insert_with(|| Liveness::new(target, function));
            let exits = loops.exits(function, index);
            let live = exits.fold(RegSet::EMPTY, |live, (_, to)| live | liveness.entering(to));
            let outside = function
                .laid_out()
                .filter(|(id, _)| !loops.contains(index, *id));
            let mut reads = outside
                .flat_map(|(_, block)| &block.insts)
                .filter(|inst| target.info(inst.opcode).loads);
            written.intersects(live - function.reserved)
                || (!stored.is_empty()
                    && insts().any(|inst| {
                        matches!(inst.memory, Memory::Frame(_)) && inst.flags.has(Flags::PLAIN)
                    }))
                || reads.any(|inst| {
                    frame_bytes(target, inst).is_some_and(|bytes| stored.contains(&bytes.start))
                })
        };
        let passes_time = if has_assembly {
            let waits = |inst: &Inst| !inst.roles().writes.is_empty() && polls(inst);
            insts().any(|inst| may_step_counter(target, inst, written))
                && (is_timed || insts().any(waits) || only_counts(target, insts(), stored.len()))
        } else {
            is_timed || (may_count && only_counts(target, insts(), stored.len())) || !has_result()
        };
        if passes_time {
            for &id in &each.blocks {
                let insts = function[id].insts.iter_mut();
                insts.for_each(|inst| inst.flags.set(Flags::FROZEN, true));
            }
            function
                .restriction
                .get_or_insert("it holds a delay loop or a time-out");
        }
    }
}

/// `written` are the registers that change in its loop.
fn may_step_counter(target: &Target, inst: &Inst, written: RegSet) -> bool {
    let reads = inst.own_reads(target);
    match inst.result(target) {
        Some(_) => reads.intersects(written) && is_count(target, inst),
        None => reads.intersects(inst.own_writes(target)),
    }
}

/// A counter that is left in an argument or result register only looks as if it were read.
fn only_counts<'i>(target: &Target, insts: impl Iterator<Item = &'i Inst>, slots: usize) -> bool {
    let mut counters = RegSet::EMPTY;
    for inst in
        insts.filter(|inst| target.info(inst.opcode).is_pure && inst.result(target).is_some())
    {
        let variables = inst
            .uses(target)
            .filter(|&var| constant::hardwired(target, var).is_none());
        match variables.count() {
            0 => {}
            1 if is_count(target, inst) => counters |= inst.own_writes(target),
            _ => return false,
        }
    }
    slots == 1 || (slots == 0 && counters.len() <= 2)
}

/// Whether it only adds a number to its one input, or copies or extends it.
fn is_count(target: &Target, inst: &Inst) -> bool {
    let small_step = |start: u64| {
        constant::result(target, inst, |_| Some(start)).map(|value| value.wrapping_sub(start) as u8)
    };
    small_step(100).is_some() && small_step(100) == small_step(77)
}
