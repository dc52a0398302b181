//! Finds the stack protector's copy of its canary and its comparison, so that a new frame keeps both,
//! and the canary gets to no new place.

use super::audit;
use super::frame::Frame;
use super::liveness::Liveness;
use super::privacy::frame_bytes;
use crate::{Block, BlockId, Flags, Function, Inst, Memory, constant};
use tdopt_asm::Source;
use tdopt_asm::machine::{RegSet, Target};

#[derive(Clone, Copy, Debug)]
pub struct Canary {
    pub slot: i32,
    /// The compiler clears the registers that held it.
    pub is_cleared: bool,
}

/// Marks what handles the canary. A function in which that cannot be told keeps all its registers.
pub fn audit(target: &Target, source: &Source, function: &mut Function, frame: Option<&mut Frame>) {
    let names = |inst: &Inst| {
        inst.symbols()
            .any(|each| source.symbols[each.symbol].is_of_canary())
    };
    if !function.insts().any(names) {
        return;
    }
    let found = frame.and_then(|frame| {
        frame.canary = Some(mark(target, function, names).filter(|_| source.is_compiler_output)?);
        Some(())
    });
    if found.is_none() {
        function
            .restriction
            .get_or_insert("it handles a stack canary in a way that is not understood");
        function.is_exact = true;
        freeze_clears(target, function);
    }
    // An address that lived longer could be spilled, where an overflow would replace it.
    let is_constant = |inst: &Inst| {
        let info = target.info(inst.opcode);
        info.is_pure && !info.reads_pc && inst.own_reads(target).is_empty()
    };
    for inst in function
        .insts_mut()
        .filter(|inst| names(inst) && inst.transfer.is_none())
    {
        inst.flags.set(
            Flags::FROZEN,
            found.is_none() || inst.flags.has(Flags::FROZEN) || !is_constant(inst),
        );
    }
}

/// Keeps each write of zero to a register that the instruction before it has read, as it may clear the canary.
fn freeze_clears(target: &Target, function: &mut Function) {
    for block in &mut function.blocks {
        let mut read = RegSet::EMPTY;
        for inst in &mut block.insts {
            if inst.own_writes(target).intersects(read) && audit::clears(target, inst) {
                inst.flags.set(Flags::FROZEN, true);
            } else {
                read = inst.own_reads(target);
            }
        }
    }
}

fn mark(target: &Target, function: &mut Function, names: impl Fn(&Inst) -> bool) -> Option<Canary> {
    let calls_failure = |id: BlockId| {
        function[id]
            .insts
            .iter()
            .find(|inst| inst.is_call())
            .is_some_and(&names)
    };
    let fails = |id: BlockId| {
        let only_jumps = function[id].insts.len() == 1 && function[id].next.is_none();
        calls_failure(id) || (only_jumps && function[id].destination().is_some_and(calls_failure))
    };
    let (mut marked, mut slot) = (Vec::new(), None);
    for (id, block) in function.laid_out() {
        if block.branch(target).is_some() && block.successors().any(fails) {
            let last = block.insts.len() - 1;
            let feeders = feeders(target, block, last, block.insts[last].own_reads(target))?;
            let loads = feeders
                .iter()
                .map(|&place| &block.insts[place])
                .filter(|inst| target.info(inst.opcode).loads);
            let own = match Vec::from_iter(loads.map(|load| frame_bytes(target, load)))[..] {
                [Some(ref bytes), None] | [None, Some(ref bytes)] => bytes.start,
                _ => return None,
            };
            (*slot.get_or_insert(own) == own).then_some(())?;
            marked.extend(feeders.into_iter().map(|place| (id, place)));
        }
    }
    let (slot, tests) = (slot?, marked.len());
    for (id, block) in function.laid_out() {
        for (place, inst) in block.insts.iter().enumerate() {
            let info = target.info(inst.opcode);
            if info.stores && inst.memory == Memory::Frame(slot) {
                let data = info
                    .moved(&inst.operands, 0)
                    .filter_map(|each| each.1.physical());
                let [load] = feeders(target, block, place, data.collect())?[..] else {
                    return None;
                };
                marked.extend([(id, load), (id, place)]);
            }
        }
    }
    (marked.len() > tests).then_some(())?;
    let mut is_cleared = false;
    for &(id, place) in &marked {
        let insts = &mut function[id].insts;
        insts[place].flags.set(Flags::FROZEN | Flags::CANARY, true);
        let held = insts[place].own_reads(target);
        let is_reader = !target.info(insts[place].opcode).loads;
        let clears = |next: &&mut Inst| {
            next.own_writes(target).intersects(held) && audit::clears(target, next)
        };
        for next in insts[place + 1..]
            .iter_mut()
            .take_while(clears)
            .filter(|_| is_reader)
        {
            next.flags.set(Flags::FROZEN | Flags::CLEARS_CANARY, true);
            is_cleared = true;
        }
    }
    Some(Canary { slot, is_cleared })
}

/// The places of the loads that `wanted` comes from before `end`, and of the arithmetic in between.
fn feeders(target: &Target, block: &Block, end: usize, mut wanted: RegSet) -> Option<Vec<usize>> {
    let mut places = Vec::new();
    for (place, inst) in block.insts[..end].iter().enumerate().rev() {
        let info = target.info(inst.opcode);
        if inst.writes(target).intersects(wanted) {
            (info.is_pure || (info.loads && !info.stores && info.record.accesses.len() == 1))
                .then_some(())?;
            wanted -= inst.own_writes(target);
            wanted |= if info.loads {
                RegSet::EMPTY
            } else {
                inst.own_reads(target)
            };
            places.push(place);
        }
    }
    wanted.is_empty().then_some(places)
}

/// Freezes the canary's instructions in newly allocated code, and clears its registers behind them.
/// Fails if it was copied or spilled.
pub fn seal(target: &Target, function: &mut Function, canary: Canary) -> Option<()> {
    let liveness = Liveness::new(target, function);
    for id in function.order.clone() {
        let (insts, mut clears) = (&function[id].insts, Vec::new());
        for (place, load) in insts.iter().enumerate() {
            if !(load.flags.has(Flags::CANARY) && target.info(load.opcode).loads) {
                continue;
            }
            let held = load.result(target)?.physical()?;
            let at = (place + 1..insts.len()).find(|&at| insts[at].reads(target).contains(held))?;
            let (reader, is_last) = (&insts[at], at == function[id].body_length(target));
            let after = insts[at + 1..].iter().rev();
            let live = after.fold(liveness.leaving(id), |live, inst| {
                inst.live_before(target, live)
            });
            let is_overwritten = reader.own_writes(target).contains(held);
            ((reader.flags.has(Flags::CANARY) || is_last)
                && (is_overwritten || !live.contains(held)))
            .then_some(())?;
            // A callee would save such a register in its own frame.
            let is_preserved = target.isa.convention.preserved.contains(held);
            if !is_last && !is_overwritten && (canary.is_cleared || is_preserved) {
                clears.push((
                    at + 1,
                    constant::build(target, function.features, held.into(), 0)?,
                ));
            }
        }
        let insts = &mut function[id].insts;
        for inst in insts
            .iter_mut()
            .filter(|inst| inst.flags.has(Flags::CANARY))
        {
            inst.flags.set(Flags::FROZEN, true);
        }
        clears.sort_by_key(|each| std::cmp::Reverse(each.0));
        for (at, steps) in clears {
            let flags = Flags::FROZEN | Flags::CLEARS_CANARY;
            insts.splice(at..at, steps.into_iter().map(|step| Inst { flags, ..step }));
        }
    }
    Some(())
}
