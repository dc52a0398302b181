//! Chooses the new frame, and puts its prologue and epilogues in.

use super::Style;
use super::layout::{Layout, Room, is_addressed};
use super::prologue::Plan;
use tdopt_asm::machine::{Reg, RegSet, Target};
use tdopt_ir::analysis::liveness::Liveness;
use tdopt_ir::compound::StackList;
use tdopt_ir::ssa::LiftedFunction;
use tdopt_ir::{Block, BlockId, Flags, Function, Inst, Memory, TransferKind, cost, idiom};

/// How many pushes of a list are tried, from the one that fits best on.
const MOST_LISTS: usize = 8;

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

/// Where the frame is made and taken down.
struct Region {
    start: BlockId,
    /// The blocks that end in a return or a tail call.
    exits: Vec<BlockId>,
    /// The edges to code that needs no frame, each as its end and its start. Sorted.
    detours: Vec<(BlockId, BlockId)>,
}

impl Region {
    fn new(function: &Function, start: BlockId) -> Region {
        let cfg = function.cfg();
        let (mut exits, mut detours) = (Vec::new(), Vec::new());
        for &id in cfg.order.iter().filter(|&&id| cfg.dominates(start, id)) {
            let last = function[id].insts.last().and_then(Inst::transfer_kind);
            exits.extend(
                matches!(last, Some(TransferKind::Return | TransferKind::TailCall)).then_some(id),
            );
            let outside = function[id]
                .successors()
                .filter(|&to| !cfg.dominates(start, to));
            detours.extend(outside.map(|to| (to, id)));
        }
        detours.sort_unstable();
        Region {
            start,
            exits,
            detours,
        }
    }

    /// The edges that share an epilogue, and how often they are taken.
    fn joins<'a>(
        &'a self,
        function: &'a Function,
    ) -> impl Iterator<Item = (&'a [(BlockId, BlockId)], f32)> {
        self.detours.chunk_by(|a, b| a.0 == b.0).map(|group| {
            let weights = group
                .iter()
                .map(|&(to, from)| function[from].edge_weight(to));
            (group, weights.sum())
        })
    }
}

/// One way to write the frame.
struct Code {
    layout: Layout,
    prologue: Vec<Inst>,
    /// For each exit, how many of its last instructions go, and what takes their place.
    endings: Vec<(usize, Vec<Inst>)>,
    /// For each join of detours.
    epilogues: Vec<Vec<Inst>>,
}

impl Code {
    fn new(
        target: &Target,
        function: &LiftedFunction,
        liveness: &Liveness,
        region: &Region,
        plan: Plan,
    ) -> Result<Code, Refusal> {
        let spare = |live: RegSet| function.lifted.allocatable - function.lifted.kept - live;
        let prologue = plan.prologue(target, function, spare(liveness.entering(region.start)))?;
        let ending = |&id: &BlockId| {
            let insts = &function[id].insts;
            let live = insts[insts.len() - 1].live_before(target, RegSet::EMPTY);
            plan.ending(target, function, spare(live), insts)
        };
        let epilogue = |(group, _): (&[(BlockId, BlockId)], f32)| {
            plan.epilogue(target, function, spare(liveness.entering(group[0].0)))
        };
        Ok(Code {
            prologue,
            endings: region.exits.iter().map(ending).collect::<Result<_, _>>()?,
            epilogues: region
                .joins(function)
                .map(epilogue)
                .collect::<Result<_, _>>()?,
            layout: plan.layout,
        })
    }

    /// Lower is better.
    fn score(&self, target: &Target, function: &Function, region: &Region, style: Style) -> f64 {
        let price = |insts: &[Inst], weight: f32| {
            let cycles: f64 = insts.iter().map(|inst| cost::cycles_of(target, inst)).sum();
            let (cycles, bytes) = (
                f64::from(weight) * cycles,
                f64::from(function.bytes_of(target, insts)),
            );
            if style.is_for_size {
                bytes + 1e-3 * cycles
            } else {
                cycles + 1e-3 * bytes
            }
        };
        let endings = region
            .exits
            .iter()
            .zip(&self.endings)
            .map(|(&id, (gone, insts))| {
                let block = &function[id];
                price(insts, block.weight)
                    - price(&block.insts[block.insts.len() - gone..], block.weight)
            });
        let epilogues = region
            .joins(function)
            .zip(&self.epilogues)
            .map(|(join, insts)| price(insts, join.1));
        price(&self.prologue, function[region.start].weight) + endings.chain(epilogues).sum::<f64>()
    }

    fn insert(self, function: &mut Function, region: &Region) {
        let joins = Vec::from_iter(
            region
                .joins(function)
                .map(|(group, weight)| (group.to_vec(), weight)),
        );
        for ((group, weight), insts) in joins.into_iter().zip(self.epilogues) {
            let block = function.add_block(Block {
                insts,
                next: Some(group[0].0),
                weight,
                ..Block::default()
            });
            group
                .iter()
                .for_each(|&(to, from)| function[from].redirect(to, block));
        }
        for (&id, (gone, insts)) in region.exits.iter().zip(self.endings) {
            let kept = function[id].insts.len() - gone;
            function[id].insts.splice(kept.., insts);
        }
        function[region.start].insts.splice(0..0, self.prologue);
    }
}

/// Returns the frame's size, and the registers that it saves. `lists` are those that may be used.
pub(super) fn build(
    target: &Target,
    function: &mut LiftedFunction,
    slots: u32,
    lists: &[StackList],
    style: Style,
) -> Result<(u32, RegSet), Refusal> {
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
    for transfer in function
        .insts_mut()
        .filter_map(|inst| inst.transfer.as_mut())
    {
        transfer.reads |= transfer.uses.drain(..).map(|each| each.0).collect();
        transfer.defs.clear();
    }
    let needs_frame = |inst: &Inst| {
        let read = if inst.transfer_kind() == Some(TransferKind::Return) {
            RegSet::EMPTY
        } else {
            inst.own_reads(target)
        };
        inst.is_call()
            || (read | inst.own_writes(target))
                .intersects(saved | RegSet::of(target.stack_pointer()))
    };
    let lowest = start(target, function, needs_frame);
    let lower = lowest.filter(|&lowest| !style.is_for_size && function[lowest].weight < 0.99);
    let region = Region::new(function, lower.unwrap_or(function.entry()));
    let (room, liveness) = (
        Room::new(target, function, slots, style),
        Liveness::new(target, function),
    );
    // A return address that the input keeps off the stack stays off it.
    let savable = (function.lifted.kept & function.lifted.allocatable) | saved;
    let chosen = free_lists(target, function, &room, saved, savable);
    let lists = if chosen.is_empty() { lists } else { &chosen };
    let code_with = |push: Option<&StackList>| {
        let layout = match lowest {
            Some(_) => room.lay_out(saved, push)?,
            None => Layout::default(),
        };
        Code::new(
            target,
            function,
            &liveness,
            &region,
            Plan {
                layout,
                push,
                lists,
            },
        )
    };
    let is_useful = |list: &&StackList| {
        list.is_push
            && list.registers().intersects(saved)
            && (list.registers() - savable).is_empty()
    };
    // Of equal routines the last is taken, as it is for pops, since its name says all that it saves.
    let mut pushes = Vec::from_iter(lists.iter().rev().filter(is_useful));
    pushes.sort_by_key(|list| {
        (
            (saved - list.registers()).len(),
            list.saves.len(),
            -list.depth,
        )
    });
    pushes.dedup_by_key(|list| (list.depth, list.registers()));
    let pushed = pushes
        .into_iter()
        .filter_map(|push| code_with(Some(push)).ok());
    let plain = code_with(None);
    let refusal = plain.as_ref().err().copied().unwrap_or_default();
    let each = plain.into_iter().chain(pushed.take(MOST_LISTS));
    let scored = each.map(|code| (code.score(target, function, &region, style), code));
    let (_, code) = scored.min_by(|a, b| a.0.total_cmp(&b.0)).ok_or(refusal)?;

    let Layout {
        bottom,
        ref slots,
        ref saves,
        ..
    } = code.layout;
    let saved = saves.iter().map(|save| save.0).collect();
    disown_copied_saves(target, function);
    rebase(target, function, bottom, slots)?;
    code.insert(function, &region);
    add_landing_pads(function, region.start);
    add_entry_code(target, function);
    Ok((bottom.unsigned_abs(), saved))
}

/// Where an instruction takes any list: those of the saves that fit, perhaps with the return address,
/// which then returns, or with another register, which keeps the stack aligned.
fn free_lists(
    target: &Target,
    function: &Function,
    room: &Room,
    saved: RegSet,
    savable: RegSet,
) -> Vec<StackList> {
    if !tdopt_ir::compound::has_free_lists(target) {
        return Vec::new();
    }
    let link = RegSet::of(target.isa.convention.return_address) & savable;
    // Any other register in such a list would be read as padding.
    let listable = match target.isa.convention.padding_of_lists {
        Some(_) => target.integers & (target.isa.convention.preserved | link),
        None => target.integers,
    };
    let spare = RegSet::from_iter(((savable & listable) - saved - link).iter().next());
    let fitted = |all: RegSet| {
        let first = (all & link).iter().chain((all - link).iter());
        first.take(room.free_top(all.len())).collect::<RegSet>()
    };
    let mut sets = [RegSet::EMPTY, link, spare, link | spare]
        .map(|more| fitted((saved & listable) | more))
        .to_vec();
    sets.sort_unstable_by_key(|set| set.0);
    sets.dedup();
    sets.into_iter()
        .flat_map(|set| StackList::of_registers(target, function, set))
        .collect()
}

/// A save that has stayed as a store tells unwinders nothing if it now takes its value from a copy.
fn disown_copied_saves(target: &Target, function: &mut LiftedFunction) {
    let unrestored = function.lifted.unrestored.clone();
    for inst in function
        .insts_mut()
        .filter(|inst| inst.flags.has(Flags::SAVE))
    {
        if let Memory::Frame(offset) = inst.memory {
            let is_copy = |&(reg, at): &(Reg, i32)| {
                let mut moved = target.info(inst.opcode).moved(&inst.operands, offset);
                moved.any(|(_, var, offset)| offset == at && var != reg.into())
            };
            let is_own = !unrestored.iter().any(is_copy);
            inst.flags.set(Flags::SAVE, is_own);
        }
    }
}

/// Puts back what sets up the global pointer, if its result is still read.
fn add_entry_code(target: &Target, function: &mut LiftedFunction) {
    let (code, entry) = (
        std::mem::take(&mut function.lifted.entry_code),
        function.entry(),
    );
    if code.last().is_some_and(|last| {
        last.own_writes(target)
            .intersects(Liveness::new(target, function).entering(entry))
    }) {
        function[entry].insts.splice(0..0, code);
    }
}

fn add_landing_pads(function: &mut LiftedFunction, start: BlockId) {
    let implied = function
        .lifted
        .signing
        .and_then(|signing| signing.landing_pad);
    for (id, pad) in std::mem::take(&mut function.lifted.landing_pads) {
        if id != start || Some(pad.opcode) != implied {
            function[id].insts.insert(0, pad);
        }
    }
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
