//! Turns a function's registers and private slots into SSA values, and takes its prologue away.

use super::form::enter;
use super::{Lifted, LiftedFunction, SsaFunction, Substitution, remove_unreachable, slots, tidy};
use crate::analysis::audit;
use crate::analysis::frame::{Frame, State};
use crate::analysis::liveness::Liveness;
use crate::analysis::summary::Summary;
use crate::idiom::{self, Access, Emitter};
use crate::{
    Block, BlockId, BlockMap, Flags, Function, Inst, Memory, TransferKind, Var, VarInfo, compound,
};
use rustc_hash::FxHashMap;
use tdopt_asm::machine::{Flow, Op, Reg, RegSet, Target};

type Refusal = &'static str;

const OUT_OF_REACH: Refusal = "a frame access is out of the stack pointer's reach";
const ODD_SIGNING: Refusal = "it signs its return address in a way that is not understood";

/// `summary` is what the function as it stands does to its callers.
pub fn lift(
    target: &Target,
    original: &Function,
    frame: &Frame,
    summary: &Summary,
) -> Result<SsaFunction, Refusal> {
    let convention = &target.isa.convention;
    let main = target
        .integer_bank
        .ok_or("the description has no bank of integer registers")?;
    let integers = target.isa[target.isa.banks[main].class].set - original.reserved;
    let others = (0..target.isa.banks.len())
        .filter(|&bank| bank != main)
        .map(|bank| renamable_bank(target, original, bank));
    let (renamed, allocatable) =
        others.fold((integers, integers), |(renamed, allocatable), bank| {
            (renamed | bank, allocatable | (bank - convention.preserved))
        });
    let kept =
        ((summary.live_out - summary.clobbers) | RegSet::of(convention.return_address)) & renamed;
    let frame_pointer =
        RegSet::from_iter(convention.frame_pointer.filter(|_| frame.record.is_some()));
    let link = RegSet::of(convention.return_address);
    // A return address that the input keeps off the stack may be one that nothing signs or shadows.
    let barred = RegSet::from_iter(convention.frame_pointer.filter(|_| !frame.is_pointer_free))
        | (link - frame.saved());
    let assembly = || original.insts().map(Inst::roles);
    if assembly().any(|roles| (roles.reads | roles.writes).intersects(barred)) {
        return Err("its inline assembly uses the frame pointer or the return address");
    }
    // Its text has the offsets from the stack pointer.
    let fixes_bottom = assembly().any(|roles| roles.reads.contains(target.stack_pointer()));
    let shows_registers = audit::saves_needlessly(target, original, frame);
    let always_saved = match frame.record {
        _ if shows_registers => frame.saved() & integers,
        Some(record) if record.return_address.is_some() => frame_pointer | link,
        _ => frame_pointer,
    };
    let gap = frame
        .bottom
        .rem_euclid(original.terms.stack_alignment as i32);
    // A function that calls nothing may do without the gap, where that is below all that it uses.
    let may_widen = convention.padding_of_lists.is_some()
        && !fixes_bottom
        && !frame.passes_on_stack
        && frame.record.is_none()
        && !original.insts().any(Inst::is_call);
    let bottom = frame.bottom - gap;
    if gap != 0 && !may_widen {
        return Err("its frame does not keep the stack's alignment");
    }
    let signs = original.insts().filter(|inst| inst.flags.has(Flags::SIGNS));
    let mut signings = signs.filter_map(|inst| target.signing(inst.opcode));
    let signing = signings.next();
    if signings.any(|other| Some(other) != signing) {
        return Err(ODD_SIGNING);
    }
    let mut function = original.clone();
    function.is_lifted = true;
    let cfg = original.cfg();
    let slots = slots::choose(target, original, integers);
    function.vars = (0..target.isa.registers.len() as u8)
        .map(|reg| VarInfo {
            bank: idiom::bank(target, original, Reg(reg).into()).unwrap_or(main) as u8,
            hint: Some(Reg(reg)),
        })
        .collect();
    let has_area = convention.callee_area > 0
        && !frame.passes_on_stack
        && !fixes_bottom
        && original.insts().any(Inst::is_call);
    let callee_area =
        has_area.then(|| frame.bottom..frame.bottom + i32::from(convention.callee_area));
    let lifted = Lifted {
        entry_values: renamed.iter().map(|reg| (reg, named(reg))).collect(),
        allocatable: allocatable - barred - (kept - integers) - target.isa.banks[main].unallocated,
        entry_code: original
            .insts()
            .take_while(|inst| target.info(inst.opcode).record.sets_up_global_pointer)
            .cloned()
            .collect(),
        kept,
        returned: (summary.live_out & renamed) - kept,
        bottom,
        passes_on_stack: frame.passes_on_stack || fixes_bottom,
        always_saved,
        shows_registers,
        record: frame.record,
        canary: frame.canary,
        signing,
        landing_pads: landing_pads(target, original)?,
        unrestored: frame
            .saves
            .iter()
            .filter(|save| !save.2)
            .map(|save| (save.0, save.1))
            .collect(),
        lowest_save: frame.saves.iter().map(|save| save.1).min().unwrap_or(0),
        escapes: frame.escapes,
        vacated: slots
            .iter()
            .map(|(&offset, &size)| offset..offset + i32::from(size))
            .chain(callee_area)
            .chain((gap != 0).then_some(bottom..frame.bottom))
            .collect(),
    };
    let slot_vars = slots
        .keys()
        .map(|&offset| (offset, idiom::new_integer(target, &mut function)))
        .collect();
    let lifter = Lifter {
        target,
        renamed,
        kept,
        bottom,
        slot_vars,
        frame_pointer,
    };
    let (liveness, mut after) = (Liveness::through_saves(target, original), Vec::new());
    for &id in &cfg.order {
        let mut state = frame.states[id]
            .clone()
            .ok_or("its frame is not understood")?;
        liveness.after_each(target, original, id, &mut after);
        let mut out = Emitter::new(target, &mut function, None);
        for (inst, &live) in original[id].insts.iter().zip(&after) {
            out.origin = inst.origin;
            lifter.instruction(&mut out, inst, &state, live)?;
            state.step(target, inst);
        }
        function[id].insts = out.insts;
    }
    function.open_jumps(target);
    remove_unreachable(&mut function);
    isolate_pinned_blocks(target, &mut function);
    let mut function = SsaFunction(LiftedFunction {
        body: function,
        lifted,
    });
    enter(target, &mut function);
    forget_garbage(target, &mut function);
    tidy(target, &mut function);
    let reads_link = |each: &(Reg, Var)| link.contains(each.0);
    if signing.is_some() && function.lifted.entry_values.iter().any(reads_link) {
        return Err(ODD_SIGNING);
    }
    Ok(function)
}

/// The pad that each block starts with, if a jump through a register may come there.
fn landing_pads(target: &Target, function: &Function) -> Result<Vec<(BlockId, Inst)>, Refusal> {
    let is_pad = |inst: &Inst| target.isa.landing_pads.contains(&inst.opcode);
    if function
        .laid_out()
        .any(|(_, block)| block.insts.iter().skip(block.is_pinned.into()).any(is_pad))
    {
        return Err("it has a landing pad at a place that no label shows");
    }
    let pinned = function.laid_out().filter(|each| each.1.is_pinned);
    let pad = |(id, block): (BlockId, &Block)| {
        let first = block.insts.first()?;
        if is_pad(first) {
            return Some((id, first.clone()));
        }
        let implied = target
            .signing(first.opcode)
            .filter(|each| each.sign == first.opcode)?
            .landing_pad?;
        Some((
            id,
            Inst {
                flags: Flags::FROZEN,
                ..Inst::new(implied, Default::default())
            },
        ))
    };
    Ok(pinned.filter_map(pad).collect())
}

/// The virtual register that stands for a physical one until SSA form is entered.
fn named(reg: Reg) -> Var {
    Var(Var::FIRST_VIRTUAL + u32::from(reg.0))
}

/// A bank beside the main one is allocated only where no value of it needs a save or a spill.
fn renamable_bank(target: &Target, function: &Function, index: usize) -> RegSet {
    let bank = &target.isa.banks[index];
    let members = target.isa[bank.class].set - function.reserved;
    let touched = |inst: &Inst| (inst.own_reads(target) | inst.own_writes(target)) & members;
    let is_obstacle = |inst: &Inst| {
        let info = target.info(inst.opcode);
        let is_rigid = info.record.has_fixed_registers
            || (info.implicit_uses | info.implicit_defs).intersects(members);
        inst.transfer_kind()
            .is_some_and(|kind| kind != TransferKind::Return)
            || touched(inst).intersects(target.isa.convention.preserved)
            || (is_rigid && !touched(inst).is_empty())
    };
    let is_used = function.insts().any(|inst| !touched(inst).is_empty());
    if is_used
        && bank.unallocated.is_empty()
        && function.has(target, bank.copy.opcode)
        && !function.insts().any(is_obstacle)
    {
        members
    } else {
        RegSet::EMPTY
    }
}

struct Lifter<'t> {
    target: &'t Target,
    renamed: RegSet,
    kept: RegSet,
    frame_pointer: RegSet,
    bottom: i32,
    slot_vars: FxHashMap<i32, Var>,
}

impl Lifter<'_> {
    fn rename(&self, var: Var) -> Var {
        var.physical()
            .filter(|&reg| self.renamed.contains(reg))
            .map_or(var, named)
    }

    fn instruction(
        &self,
        out: &mut Emitter,
        inst: &Inst,
        state: &State,
        live: RegSet,
    ) -> Result<(), Refusal> {
        let (target, sp) = (self.target, self.target.stack_pointer());
        if inst.is_assembly() {
            if inst.own_reads(target).contains(sp) && state.address(sp) != Some(self.bottom) {
                return Err("its inline assembly reads a stack pointer that moves");
            }
            out.push(self.assembly(inst, live));
            return Ok(());
        }
        let info = target.info(inst.opcode);
        let convention = &target.isa.convention;
        // The allocator writes all of these anew.
        if inst.flags.has(Flags::SIGNS) {
            return (state.address(sp) == Some(0))
                .then_some(())
                .ok_or(ODD_SIGNING);
        } else if info.compound.is_some()
            || target.isa.landing_pads.contains(&inst.opcode)
            || info.record.sets_up_global_pointer
            || convention
                .padding_of_lists
                .is_some_and(|each| each.opcode == inst.opcode)
        {
            return Ok(());
        } else if inst.flags.has(Flags::IMPLIED | Flags::CLEARS_CANARY) {
            let mut free = compound::detach(inst);
            free.flags.set(Flags::CLEARS_CANARY, false);
            if info.record.is_virtual && info.accesses_memory() {
                // A list may move registers that no single access can. Those are allocated anew.
                let mut forms = target.isa.lowering.flag_forms.iter();
                let real = forms.find(|form| form.plain.opcode == inst.opcode);
                free.opcode = real.map_or(inst.opcode, |form| form.setting.opcode);
            }
            return self.instruction(out, &free, state, live);
        }
        // A compiler's no-op and the canary's instructions stay, but need not hold others back.
        if inst.flags.has(Flags::FROZEN) {
            let mut kept = compound::detach(inst);
            kept.flags.set(Flags::KEPT, true);
            return self.instruction(out, &kept, state, live);
        }
        let reads_frame_pointer = inst.own_reads(target).intersects(self.frame_pointer)
            && self
                .frame_pointer
                .iter()
                .any(|reg| state.address(reg).is_some());
        if reads_frame_pointer && inst.copied(target).is_some_and(|(to, _)| to != sp.into()) {
            return Err("it hands out its frame pointer");
        }
        let derived = state.derived(target, inst);
        if let Memory::Frame(offset) | Memory::Private(offset) = inst.memory
            && self.frame_access(out, inst, offset, derived.is_some_and(|each| each.0 != sp))?
        {
            return Ok(());
        }
        match derived.filter(|_| !info.accesses_memory() && info.implicit_defs.is_empty()) {
            Some((to, ..)) if to == sp => return Ok(()),
            Some((to, _, offset)) => {
                if let Some(sum) = idiom::sum(
                    target,
                    self.rename(to.into()),
                    sp.into(),
                    (offset - self.bottom).into(),
                )
                .filter(|_| offset >= self.bottom)
                {
                    out.push(sum);
                    return Ok(());
                }
            }
            None => {}
        }
        let touched = inst.own_reads(target) | inst.own_writes(target);
        // What is fixed is then a list of the other bank's registers, which keep their names.
        let has_other_bank = (touched - self.renamed).iter().any(|reg| {
            idiom::bank(target, out.function, reg.into())
                .is_some_and(|bank| Some(bank) != target.integer_bank)
        });
        let is_rigid = info.record.has_fixed_registers
            && info.destination.is_none()
            && touched.intersects(self.renamed)
            && !has_other_bank;
        let has_hidden = inst.transfer.is_none()
            && (info.implicit_uses | info.implicit_defs).intersects(self.renamed);
        if is_rigid || has_hidden || inst.own_writes(target).contains(sp) {
            return Err("one of its instructions needs particular registers");
        }
        let mut new = Inst {
            stack_change: 0,
            ..inst.clone()
        };

        if inst.own_reads(target).contains(sp) {
            let distance = state.address(sp).unwrap_or(self.bottom) - self.bottom;
            let copy = frame_address(out, distance.into()).ok_or(OUT_OF_REACH)?;
            new.map_uses(target, |var| if var == sp.into() { copy } else { var });
        }
        let guarded = match info.destination {
            Some(_) => inst.own_reads(target) & target.isa.convention.guarded_jumps,
            None => RegSet::EMPTY,
        };
        if !guarded.is_empty() && inst.transfer.is_none() && info.flow == Flow::Jump {
            return Err("it jumps through a register that decides where it may land");
        }
        let keeps_operand = inst.transfer_kind() == Some(TransferKind::Return)
            || (inst.transfer.is_some() && !guarded.is_empty());
        if !keeps_operand {
            new.map_uses(target, |var| self.rename(var));
        }
        match &mut new.transfer {
            Some(transfer) => {
                let is_call = transfer.kind == TransferKind::Call;
                let passing = if is_call {
                    (transfer.clobbers - transfer.kills) & live
                } else {
                    RegSet::EMPTY
                };
                let unchanged = match transfer.kind {
                    TransferKind::Call => RegSet::EMPTY,
                    TransferKind::TailCall => self.kept - target.isa.convention.arguments,
                    _ => self.kept,
                };
                transfer.uses = self.bound(
                    ((transfer.reads | passing) - unchanged - inst.own_writes(target)) | guarded,
                );
                transfer.defs = self.bound(if is_call {
                    (transfer.clobbers | inst.own_writes(target)) & live
                } else {
                    RegSet::EMPTY
                });
                transfer.reads -= self.renamed;
                transfer.take_over_saves();
            }
            None => new.map_defs(target, |var| self.rename(var)),
        }
        out.push(new);
        Ok(())
    }

    fn bound(&self, regs: RegSet) -> Vec<(Reg, Var)> {
        Vec::from_iter((regs & self.renamed).iter().map(|reg| (reg, named(reg))))
    }

    /// Its text never changes, so its values are bound to their registers as those of a call are.
    fn assembly(&self, inst: &Inst, live: RegSet) -> Inst {
        let mut new = inst.clone();
        if let Some(transfer) = &mut new.transfer {
            let passing = (transfer.clobbers - transfer.kills) & live;
            transfer.uses = self.bound(transfer.reads | passing);
            transfer.defs = self.bound(transfer.clobbers & live);
            transfer.reads -= self.renamed;
        }
        new
    }

    /// Says whether it has dealt with the access.
    fn frame_access(
        &self,
        out: &mut Emitter,
        inst: &Inst,
        offset: i32,
        steps_pointer: bool,
    ) -> Result<bool, Refusal> {
        let (target, sp) = (self.target, Var::from(self.target.stack_pointer()));
        let info = target.info(inst.opcode);
        let is_promoted =
            matches!(inst.memory, Memory::Private(_)) && self.slot_vars.contains_key(&offset);
        if steps_pointer {
            return if is_promoted {
                Err("it steps a pointer through its own slots")
            } else {
                Ok(false)
            };
        }
        for (shape, var, offset) in info.moved(&inst.operands, offset).filter(|_| is_promoted) {
            let (slot, var) = (self.slot_vars[&offset], self.rename(var));
            let moved = if info.stores {
                out.copy(slot, var)
            } else {
                out.extend(slot, shape)
                    .and_then(|value| out.copy(var, value))
            };
            moved.ok_or("a slot's value cannot be extended in a register")?;
        }
        if is_promoted {
            return Ok(true);
        }
        let distance = i64::from(offset - self.bottom);
        let data: Vec<Var> = info.moved(&inst.operands, 0).map(|each| each.1).collect();
        let rebased = inst
            .address(target)
            .zip(info.addresses[0].and_then(|address| address.base))
            .and_then(|((_, old), base)| {
                let mut moved = inst.displaced(target, distance - old)?;
                moved.operands[usize::from(base)] = sp.into();
                target
                    .allowed(inst.opcode, base.into())
                    .contains(target.stack_pointer())
                    .then_some(moved)
            });
        let other_form = || {
            idiom::access(
                target,
                out.function,
                &Access {
                    is_store: info.stores,
                    data: &data,
                    shape: *info.moves.first()?,
                    base: sp,
                    offset: distance,
                    step: None,
                },
            )
        };
        let Some(mut new) = rebased.or_else(other_form).filter(|_| distance >= 0) else {
            return if info.step.is_some() || inst.flags.has(Flags::SAVE | Flags::RESTORE) {
                Err(OUT_OF_REACH)
            } else {
                Ok(false)
            };
        };
        (new.flags, new.memory, new.stack_change) = (inst.flags, inst.memory, 0);
        new.map_uses(target, |var| self.rename(var));
        new.map_defs(target, |var| self.rename(var));
        out.push(new);
        Ok(true)
    }
}

/// A new register that holds the stack pointer plus `distance`.
fn frame_address(out: &mut Emitter, distance: i64) -> Option<Var> {
    let (target, near) = (out.target, out.fresh());
    let sp = target.stack_pointer().into();
    if let Some(sum) = idiom::sum(target, near, sp, distance) {
        out.push(sum);
        return Some(near);
    }
    out.push(idiom::sum(target, near, sp, 0)?);
    out.with_number(Op::Add, near, distance)
}

/// Leaves the entry's label, and each label in a table, on an empty block that no branch goes to.
/// Jumps through one table become one jump, so that each such block has few predecessors.
fn isolate_pinned_blocks(target: &Target, function: &mut Function) {
    let hubs = Vec::from_iter(function.block_ids().filter(|&id| function[id].is_hub()));
    let mut counts = FxHashMap::<*const BlockId, u32>::default();
    let mut jumps = Vec::new();
    for id in function
        .order
        .clone()
        .into_iter()
        .filter(|id| !hubs.contains(id))
    {
        if let Some(mut table) = function[id].table.clone() {
            if let Some(hub) = table.first().filter(|hub| hubs.contains(hub)) {
                table = function[*hub].table.clone().unwrap_or_default();
            }
            *counts.entry(table.as_ptr()).or_default() += 1;
            function[id].table = Some(table);
            jumps.push(id);
        }
    }
    hubs.iter().for_each(|&id| function[id] = Block::default());
    function.order.retain(|id| !hubs.contains(id));
    let mut dispatchers = FxHashMap::<*const BlockId, (BlockId, Var)>::default();
    for id in jumps {
        let (table, jump) = (
            function[id].table.clone().unwrap_or_default(),
            function[id].insts.last().cloned(),
        );
        let is_shared = counts[&table.as_ptr()] > 1;
        let Some(mut jump) = jump.filter(|jump| is_shared && jump.operands.len() == 1) else {
            continue;
        };
        let Some(address) = jump.operands[0].used().filter(|var| var.is_virtual()) else {
            continue;
        };
        let (dispatcher, shared) = *dispatchers.entry(table.as_ptr()).or_insert_with(|| {
            let shared = function.new_var_like(address);
            jump.operands[0] = shared.into();
            let block = function.add_block(Block {
                insts: vec![jump],
                table: Some(table.clone()),
                ..Block::default()
            });
            (block, shared)
        });
        let copy = idiom::copy(target, function, shared, address);
        function[dispatcher].weight += function[id].weight;
        let block = &mut function[id];
        block.insts.pop();
        block.insts.extend(copy);
        (block.table, block.next) = (None, Some(dispatcher));
    }
    let cfg = function.cfg();
    let landing_weight = |id: BlockId| {
        let by_table = cfg
            .predecessors(id)
            .iter()
            .filter(|&&from| function[from].table.is_some());
        if id == function.entry() {
            Some(1.0)
        } else {
            by_table
                .map(|&from| function[from].edge_weight(id))
                .reduce(|a, b| a + b)
        }
    };
    let landings: Vec<(BlockId, f32)> = cfg
        .order
        .iter()
        .filter_map(|&id| Some((id, landing_weight(id)?)))
        .collect();
    let mut bodies: BlockMap<Option<BlockId>> = function.per_block(None);
    for (id, weight) in landings {
        bodies[id] = Some(function.add_block(function[id].duplicate()));
        function[id] = Block {
            head: function[id].head.clone(),
            is_pinned: true,
            weight,
            ..Block::default()
        };
    }
    for block in &mut function.blocks {
        for old in [block.destination(), block.next].into_iter().flatten() {
            bodies[old]
                .into_iter()
                .for_each(|body| block.redirect(old, body));
        }
    }
    for (id, &body) in bodies.iter().filter(|(_, body)| body.is_some()) {
        function[id].next = body;
    }
}

/// What a call leaves in a register that is not a result need not be passed on.
fn forget_garbage(target: &Target, function: &mut Function) {
    let mut garbage = Substitution::default();
    for inst in function.insts() {
        let Some(transfer) = inst.transfer.as_ref().filter(|_| !inst.is_assembly()) else {
            continue;
        };
        let meaningless = (transfer.kills - transfer.results) | inst.own_writes(target);
        transfer
            .defs
            .iter()
            .filter(|each| meaningless.contains(each.0))
            .for_each(|each| garbage.set(each.1, Var::UNDEFINED));
    }
    for block in &mut function.blocks {
        block
            .phis
            .iter_mut()
            .flat_map(|phi| &mut phi.inputs)
            .for_each(|input| input.1 = garbage.get(input.1));
        for transfer in block
            .insts
            .iter_mut()
            .filter_map(|inst| inst.transfer.as_mut())
        {
            transfer
                .uses
                .retain(|each| garbage.get(each.1) != Var::UNDEFINED);
        }
    }
}
