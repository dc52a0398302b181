//! Lays out the new frame, and puts its prologue and epilogues in.
//!
//! What the old frame still holds keeps its distance from the entry's stack pointer. New slots take
//! vacated room first, and then grow the frame down, unless a callee may use its bottom.

use super::Style;
use super::prologue::Plan;
use rustc_hash::FxHashSet;
use tdopt_asm::machine::{Reg, RegSet, Target};
use tdopt_ir::analysis::liveness::Liveness;
use tdopt_ir::analysis::privacy::frame_bytes;
use tdopt_ir::ssa::LiftedFunction;
use tdopt_ir::{Block, BlockId, Flags, FrameRecord, Function, Inst, Memory, TransferKind, idiom};

type Refusal = &'static str;

/// The lowest block that runs at most once, and before every instruction that `needs_frame`. The frame
/// ends where control leaves the blocks below it, so no pointer into the frame may be used after that.
pub(super) fn start(
    target: &Target,
    function: &LiftedFunction,
    needs_frame: impl Fn(&Inst) -> bool,
) -> Option<BlockId> {
    let cfg = function.cfg();
    let dominators = cfg.dominators();
    let is_addressed = is_addressed(target, function);
    let needs_frame = |inst: &Inst| needs_frame(inst) || (is_addressed && inst.is_assembly());
    let needy = cfg
        .order
        .iter()
        .copied()
        .filter(|&id| function[id].insts.iter().any(&needs_frame));
    let mut start = needy.reduce(|a, b| dominators.common(a, b))?;
    let may_reach_frame = |inst: &Inst| {
        let info = target.info(inst.opcode);
        let accesses = info.accesses_memory() || info.record.has_side_effects;
        is_addressed && accesses && inst.memory != Memory::Pool
    };
    while let Some(parent) = dominators.parent(start) {
        let (mut is_seen, mut work) = (function.per_block(false), vec![start]);
        let mut leaves_by_table = false;
        while let Some(id) = work.pop() {
            leaves_by_table |= cfg.dominates(start, id)
                && function[id]
                    .table
                    .iter()
                    .flat_map(|table| table.iter())
                    .any(|&to| !cfg.dominates(start, to));
            work.extend(
                function[id]
                    .successors()
                    .filter(|next| !std::mem::replace(&mut is_seen[*next], true)),
            );
        }
        let ends_early = cfg.order.iter().any(|&id| {
            let follows = is_seen[id] && !cfg.dominates(start, id);
            follows && function[id].insts.iter().any(may_reach_frame)
        });
        if !is_seen[start] && !leaves_by_table && !ends_early {
            break;
        }
        start = parent;
    }
    Some(start)
}

/// Returns the frame's size, and the registers that it saves.
pub(super) fn build(
    target: &Target,
    function: &mut LiftedFunction,
    slots: u32,
    style: Style,
) -> Result<(u32, RegSet), Refusal> {
    let sp = target.stack_pointer();
    let written = |inst: &Inst| {
        if inst.transfer_kind() == Some(TransferKind::TailCall) {
            inst.own_writes(target)
        } else {
            inst.writes(target)
        }
    };
    let saved = function
        .insts()
        .fold(function.lifted.always_saved, |all, inst| {
            all | written(inst)
        })
        & function.lifted.kept;
    if may_reuse_slot_before_second_return(target, function, slots) {
        return Err("it would spill across a call that may return twice");
    }
    let (bottom, mut places) = lay_out(target, function, slots as usize + saved.len())?;
    if style
        .most_growth
        .is_some_and(|most| i64::from(function.lifted.bottom - bottom) > i64::from(most))
    {
        return Err("its frame would grow too much");
    }
    let record = function
        .lifted
        .record
        .map(|old| place_record(target, old, &mut places));
    let record = record.transpose()?;
    let mut saves = Vec::new();
    if let Some(record) = record {
        let convention = &target.isa.convention;
        saves.extend(convention.frame_pointer.map(|reg| (reg, record.caller)));
        saves.extend(
            record
                .return_address
                .map(|at| (convention.return_address, at)),
        );
    }
    let others = saved - saves.iter().map(|save| save.0).collect();
    let save_places: Vec<i32> = if Plan::pushes(target, function, bottom) {
        places.drain(..others.len()).collect()
    } else {
        places.split_off(slots as usize)
    };
    rebase(target, function, bottom, &places)?;
    for transfer in function
        .insts_mut()
        .filter_map(|inst| inst.transfer.as_mut())
    {
        transfer.reads |= transfer.uses.drain(..).map(|each| each.0).collect();
        transfer.defs.clear();
    }
    let cfg = function.cfg();

    let needs_frame = |inst: &Inst| {
        let read = if inst.transfer_kind() == Some(TransferKind::Return) {
            RegSet::EMPTY
        } else {
            inst.own_reads(target)
        };
        inst.is_call() || (read | inst.own_writes(target)).intersects(saved | RegSet::of(sp))
    };
    let Some(lowest) = start(target, function, needs_frame).filter(|_| bottom != 0) else {
        return Ok((0, RegSet::EMPTY));
    };
    let start = if !style.is_for_size && function[lowest].weight < 0.99 {
        lowest
    } else {
        function.entry()
    };
    // The return address goes last, as compilers have it, so that it is the first to be loaded back.
    let return_address = target.isa.convention.return_address;
    let order = (others - RegSet::of(return_address)).iter();
    let order = order.chain(others.contains(return_address).then_some(return_address));
    saves.extend(order.zip(save_places));
    saves.sort_unstable_by_key(|save: &(Reg, i32)| save.1);
    let plan = Plan { bottom, saves };
    let liveness = Liveness::new(target, function);
    let spare = |live: RegSet| function.lifted.allocatable - function.lifted.kept - live;
    let mut prologue = plan.prologue(target, function, spare(liveness.entering(start)))?;
    if let Some((record, pointer)) = record.zip(target.isa.convention.frame_pointer) {
        let distance = (record.pointer - bottom).into();
        let setter = idiom::sum(target, pointer.into(), sp.into(), distance);
        prologue.push(Inst {
            flags: Flags::KEPT,
            ..setter.ok_or("its frame record is out of the stack pointer's reach")?
        });
    }
    let mut endings: Vec<(BlockId, Vec<Inst>)> = Vec::new();
    let mut detours: Vec<(BlockId, BlockId)> = Vec::new();
    for &id in cfg.order.iter().filter(|&&id| cfg.dominates(start, id)) {
        let exit = function[id].insts.last().filter(|last| {
            matches!(
                last.transfer_kind(),
                Some(TransferKind::Return | TransferKind::TailCall)
            )
        });
        if let Some(exit) = exit {
            endings.push((
                id,
                plan.epilogue(
                    target,
                    function,
                    spare(exit.live_before(target, RegSet::EMPTY)),
                )?,
            ));
        }
        detours.extend(
            function[id]
                .successors()
                .filter(|&to| !cfg.dominates(start, to))
                .map(|to| (to, id)),
        );
    }
    detours.sort_unstable();
    let epilogues = detours
        .chunk_by(|a, b| a.0 == b.0)
        .map(|group| plan.epilogue(target, function, spare(liveness.entering(group[0].0))))
        .collect::<Result<Vec<_>, _>>()?;
    for (group, insts) in detours.chunk_by(|a, b| a.0 == b.0).zip(epilogues) {
        let (to, weight) = (
            group[0].0,
            group
                .iter()
                .map(|&(to, from)| function[from].edge_weight(to))
                .sum(),
        );
        let block = function.add_block(Block {
            insts,
            next: Some(to),
            weight,
            ..Block::default()
        });
        group
            .iter()
            .for_each(|&(_, from)| function[from].redirect(to, block));
    }
    for (id, epilogue) in endings {
        function[id].append(target, epilogue);
    }
    function[start].insts.splice(0..0, prologue);
    Ok((bottom.unsigned_abs(), saved))
}

/// Takes the record's words out of `places`. One that the frame pointer points into may lie anywhere.
fn place_record(
    target: &Target,
    old: FrameRecord,
    places: &mut Vec<i32>,
) -> Result<FrameRecord, Refusal> {
    let moved = |&caller: &i32| FrameRecord {
        pointer: old.pointer + (caller - old.caller),
        caller,
        return_address: old.return_address.map(|at| at + (caller - old.caller)),
    };
    let may_move =
        old.pointer == old.caller && old.return_address == Some(old.caller + target.word_bytes());
    let fits = |new: &FrameRecord| {
        (may_move || *new == old) && new.return_address.is_none_or(|at| places.contains(&at))
    };
    let new = places
        .iter()
        .map(moved)
        .find(fits)
        .ok_or("its frame record has no room")?;
    places.retain(|&at| at != new.caller && Some(at) != new.return_address);
    Ok(new)
}

/// Only the compiler or the user can say that a callee is not like `setjmp`. Its second return would
/// find the latest value in a slot, where the input had the first in a register.
fn may_reuse_slot_before_second_return(target: &Target, function: &Function, slots: u32) -> bool {
    let is_doubtful = |inst: &Inst| {
        inst.is_call()
            && inst
                .transfer
                .as_ref()
                .is_some_and(|each| each.stated.is_none() && each.callee.is_none())
    };
    if slots == 0 || function.terms.abi || !function.insts().any(is_doubtful) {
        return false;
    }
    let cfg = function.cfg();
    // For each slot: how often it may be stored, and whether it is loaded past a call or a label.
    let mut uses = vec![(0, false); slots as usize];
    for (id, block) in function.laid_out() {
        let mut fresh = Vec::new();
        for inst in &block.insts {
            match inst.memory {
                Memory::Slot(slot) if target.info(inst.opcode).stores => {
                    uses[slot as usize].0 += 1 + cfg.loops().around(id).count();
                    fresh.push(slot);
                }
                Memory::Slot(slot) => uses[slot as usize].1 |= !fresh.contains(&slot),
                _ if inst.is_call() => fresh.clear(),
                _ => {}
            }
        }
    }
    uses.iter().any(|&(stores, lasts)| stores > 1 && lasts)
}

/// Whether the frame is accessed at places that are not known.
fn is_addressed(target: &Target, function: &LiftedFunction) -> bool {
    function.lifted.escapes
        || function.insts().any(|inst| {
            inst.memory == Memory::Shared && inst.own_reads(target).contains(target.stack_pointer())
        })
}

/// The new bottom of the frame, and `count` free words in it from the lowest up.
fn lay_out(
    target: &Target,
    function: &LiftedFunction,
    count: usize,
) -> Result<(i32, Vec<i32>), Refusal> {
    let (lifted, word) = (&function.lifted, target.word_bytes());
    let alignment = function.terms.stack_alignment as i32;
    let accessed = function
        .insts()
        .filter_map(|inst| frame_bytes(target, inst));
    let held: FxHashSet<i32> = accessed.flatten().collect();
    let vacated: FxHashSet<i32> = lifted.vacated.iter().cloned().flatten().collect();
    let is_addressed = lifted.passes_on_stack || is_addressed(target, function);
    // In a large frame, vacated room may lie too high for the stack pointer to reach.
    let is_near = |byte: i32| {
        let (sp, growth) = (
            target.stack_pointer().into(),
            count as i32 * word + alignment,
        );
        idiom::sum(target, sp, sp, (byte - lifted.bottom + growth).into()).is_some()
    };
    let is_free = |byte: i32| {
        !held.contains(&byte)
            && (!is_addressed || byte < lifted.bottom || (vacated.contains(&byte) && is_near(byte)))
    };
    let free_words = || {
        (1..)
            .map(move |index| -index * word)
            .filter(|&offset| (offset..offset + word).all(is_free))
    };
    let lowest_old = if is_addressed {
        lifted.bottom
    } else {
        held.iter().copied().min().unwrap_or(0).min(0)
    };
    let lowest = free_words().take(count).last().unwrap_or(0).min(lowest_old);
    if lifted.passes_on_stack && lowest < lifted.bottom {
        return Err("its frame cannot grow, as a callee may find arguments there");
    }
    let bottom = lowest.div_euclid(alignment) * alignment;
    let mut places: Vec<i32> = free_words()
        .take_while(|&offset| offset >= bottom)
        .collect();
    places.reverse();
    let surplus = places.len() - count;
    if Plan::pushes(target, function, bottom) {
        places.truncate(count)
    } else {
        drop(places.drain(..surplus))
    }
    Ok((bottom, places))
}

/// Adjusts every offset from the stack pointer for its new value.
fn rebase(
    target: &Target,
    function: &mut LiftedFunction,
    bottom: i32,
    slot_places: &[i32],
) -> Result<(), Refusal> {
    let (sp, shift) = (target.stack_pointer(), function.lifted.bottom - bottom);
    for id in function.order.clone() {
        let mut insts = Vec::with_capacity(function[id].insts.len());
        for mut inst in std::mem::take(&mut function[id].insts) {
            let amount = match inst.memory {
                _ if !inst.own_reads(target).contains(sp) => 0,
                Memory::Slot(slot) => {
                    inst.memory = Memory::Private(slot_places[slot as usize]);
                    slot_places[slot as usize] - bottom
                }
                _ => shift,
            };
            match (amount == 0)
                .then(|| inst.clone())
                .or_else(|| inst.displaced(target, amount.into()))
            {
                Some(moved) => insts.push(moved),
                None => {
                    let (to, ..) = inst
                        .sum(target)
                        .ok_or("a frame access is out of the stack pointer's reach")?;
                    let rest = idiom::sum(target, to, to, amount.into())
                        .ok_or("a frame address is out of reach")?
                        .at(inst.origin);
                    insts.extend([inst, rest]);
                }
            }
        }
        function[id].insts = insts;
    }
    Ok(())
}
