//! Follows the stack pointer and the addresses derived from it, and finds the register saves.
//!
//! Offsets count from the stack pointer at entry. Calls are taken to follow the convention; the
//! summaries withdraw the frame of a function that calls one which does not.

use crate::{
    BlockId, BlockMap, Flags, FrameRecord, Function, Inst, Memory, TransferKind, Var, constant,
};
use smallvec::SmallVec;
use std::ops::Range;
use tdopt_asm::machine::{Expr, ExprKind, Op, Reg, RegSet, Target, sign_extend};

/// Larger frames are not followed, so that offsets cannot overflow.
const LARGEST_OFFSET: i64 = 1 << 28;

#[derive(Clone, Debug, Default)]
pub struct Frame {
    /// The lowest value of the stack pointer.
    pub bottom: i32,
    /// A callee may use the bottom of the frame. Privacy analysis sets it.
    pub passes_on_stack: bool,
    /// A frame address is stored, passed on or indexed.
    pub escapes: bool,
    /// If only calls may get at one: the statement of each, and the registers that hold one there.
    pub offered: Option<Vec<(Option<u32>, RegSet)>>,
    /// Present if it sets up a frame pointer.
    pub record: Option<FrameRecord>,
    /// The search for it sets it.
    pub canary: Option<super::canary::Canary>,
    /// The frame pointer may hold other values. The audit of the whole file sets it.
    pub is_pointer_free: bool,
    /// The registers that hold a frame address at some time.
    pub addresses: RegSet,
    /// It stores to its caller's frame.
    pub writes_arguments: bool,
    /// It reads or writes its caller's frame, or takes an address there.
    pub uses_caller_frame: bool,
    /// The registers that hold their first value at every exit.
    pub restored: RegSet,
    /// Each save's register and offset, and whether it is ever loaded back.
    pub saves: Vec<(Reg, i32, bool)>,
    /// The bytes that it accesses at the sum of a frame address and a register whose number is known.
    pub indexed: Vec<Range<i32>>,
    /// The state at the start of each block that can be reached.
    pub states: BlockMap<Option<State>>,
}

impl Frame {
    pub fn saved(&self) -> RegSet {
        self.saves.iter().map(|save| save.0).collect()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct State {
    /// The registers that hold a known frame address.
    addresses: SmallVec<[(Reg, i32); 4]>,
    numbers: SmallVec<[(Reg, i64); 4]>,
    /// Those that hold a frame address on some paths, or different ones.
    vague: RegSet,
    /// Those that a call may change.
    clobbered: RegSet,
    pristine: RegSet,
    saved: RegSet,
    /// Those that were restored in a delay slot, perhaps for the other way, and so may be restored again.
    restored_early: RegSet,
}

impl State {
    #[inline]
    pub fn address(&self, reg: Reg) -> Option<i32> {
        self.addresses
            .iter()
            .find(|each| each.0 == reg)
            .map(|each| each.1)
    }

    pub(super) fn number(&self, var: Var) -> Option<i64> {
        self.numbers
            .iter()
            .find(|each| Some(each.0) == var.physical())
            .map(|each| each.1)
    }

    fn holders(&self) -> RegSet {
        self.addresses.iter().map(|each| each.0).collect()
    }

    fn offset(&self, (base, amount): (Var, i64)) -> Option<i32> {
        let sum = i64::from(self.address(base.physical()?)?).checked_add(amount)?;
        (sum.unsigned_abs() < LARGEST_OFFSET as u64).then_some(sum as i32)
    }

    /// The register in which `inst` leaves a known frame address, the one that it comes from, and its offset.
    pub fn derived(&self, target: &Target, inst: &Inst) -> Option<(Reg, Reg, i32)> {
        let info = target.info(inst.opcode);
        let copied = || inst.copied(target).map(|(to, from)| (to, from, 0));
        let (to, sum) = if let Some((to, from, amount)) = inst.increment(target).or_else(copied) {
            (to, (from, amount))
        } else {
            let value = info
                .result
                .filter(|result| result.1.width == target.isa.address_width)?
                .1;
            let ExprKind::Apply(op @ (Op::Add | Op::Sub), &[left, right]) = value.kind else {
                return None;
            };
            let term = |base: Expr, amount: Expr, sign: i64| {
                let ExprKind::Operand(slot) = base.kind else {
                    return None;
                };
                let amount = constant::evaluate(target, inst, &amount, |var| {
                    self.number(var).map(|number| number as u64)
                })?;
                Some((
                    inst.operands[usize::from(slot)].used()?,
                    sign_extend(amount, value.width).wrapping_mul(sign),
                ))
            };
            (
                inst.result(target)?,
                if op == Op::Add {
                    term(left, right, 1).or_else(|| term(right, left, 1))
                } else {
                    term(left, right, -1)
                }?,
            )
        };
        Some((to.physical()?, sum.0.physical()?, self.offset(sum)?))
    }

    /// The bytes of the frame that `inst` accesses, if every register of its address is known.
    fn indexed(&self, target: &Target, inst: &Inst) -> Option<Range<i32>> {
        // Far from any number that a compiler adds to the stack pointer.
        const ENTRY: i64 = 1 << 30;
        let info = target.info(inst.opcode);
        let value = |var: Var| {
            let address = || Some(ENTRY + i64::from(self.address(var.physical()?)?));
            address()
                .or_else(|| self.number(var))
                .map(|value| value as u64)
        };
        let address =
            constant::evaluate(target, inst, &info.record.accesses.first()?.address, value)?;
        let offset = sign_extend(address, target.isa.address_width) - ENTRY;
        (offset.unsigned_abs() < LARGEST_OFFSET as u64)
            .then(|| offset as i32..offset as i32 + i32::from(info.access_bytes))
    }

    /// Moves past an instruction, as far as addresses and numbers go.
    pub fn step(&mut self, target: &Target, inst: &Inst) {
        if inst.flags.has(Flags::SIGNS) {
            return;
        }
        let mut written = inst.own_writes(target);
        let reads_address = inst.own_reads(target).intersects(self.holders());
        let derived = if reads_address {
            self.derived(target, inst)
        } else {
            None
        };
        let is_pure = target.info(inst.opcode).is_pure && !reads_address;
        let number = if is_pure {
            constant::result(target, inst, |var| {
                self.number(var).map(|number| number as u64)
            })
        } else {
            None
        };
        if inst.is_call() {
            // A callee in this file may spare a register that the convention does not.
            self.vague |= (self.holders() & self.clobbered) - written;
            written |= self.clobbered;
        } else {
            self.vague -= written;
        }
        self.addresses.retain(|each| !written.contains(each.0));
        self.numbers.retain(|each| !written.contains(each.0));
        self.pristine -= written;
        if let Some((to, _, offset)) = derived.filter(|each| written.contains(each.0)) {
            self.addresses.push((to, offset));
        }
        if let (Some(number), Some(reg)) = (number, written.iter().next()) {
            self.numbers
                .push((reg, sign_extend(number, target.isa.address_width)));
        }
    }

    /// Whether that changed it.
    fn merge(&mut self, other: &State) -> bool {
        let known = |state: &State| {
            (
                state.addresses.len() + state.numbers.len(),
                state.vague,
                state.pristine,
                state.saved,
            )
        };
        let before = known(self);
        self.numbers.retain(|each| other.numbers.contains(each));
        let all = self.holders() | other.holders();
        self.addresses.retain(|each| other.addresses.contains(each));
        self.vague |= other.vague | (all - self.holders());
        self.pristine &= other.pristine;
        self.saved |= other.saved;
        let is_news = !(other.restored_early - self.restored_early).is_empty();
        self.restored_early |= other.restored_early;
        is_news || before != known(self)
    }
}

/// Marks frame accesses, saves and stack changes, and cuts the edges after calls that cannot
/// return because the frame would not match. On failure, nothing is marked.
pub fn analyze(
    target: &Target,
    function: &mut Function,
    is_compiler_output: bool,
) -> Result<Frame, &'static str> {
    let is_understood = |inst: &Inst| {
        inst.transfer
            .as_ref()
            .is_none_or(|transfer| !transfer.is_opaque)
            || target.info(inst.opcode).is_terminator()
    };
    if function
        .laid_out()
        .any(|(_, block)| block.is_entry || block.falls_out)
        || !function.insts().all(is_understood)
    {
        return Err("its frame is not understood");
    }
    let mut walker = Walker {
        target,
        is_compiler_output,
        reserved: function.reserved - RegSet::of(target.stack_pointer()),
        frame: Frame {
            restored: target.variable_registers,
            offered: is_compiler_output.then(Vec::new),
            ..Frame::default()
        },
    };
    let outcome = walker.solve(function).and_then(|()| walker.mark(function));
    if outcome.is_err() {
        forget(function);
    }
    outcome.map(|()| walker.frame)
}

/// Takes the frame not to escape after all, if its addresses only lie about in registers that
/// callees do not read. Transfers must be filled in.
pub fn withdraw_escape(function: &Function, frame: &mut Frame) {
    let Some(mut offered) = frame.offered.take() else {
        return;
    };
    offered.sort_unstable_by_key(|each| each.0);
    frame.escapes &= function.insts().filter(|inst| inst.is_call()).any(|call| {
        let found = offered.binary_search_by_key(&call.origin, |each| each.0);
        let both = found.ok().zip(call.transfer.as_ref());
        both.is_some_and(|(place, transfer)| transfer.reads.intersects(offered[place].1))
    });
}

/// Takes back what [`analyze`] marked.
pub fn forget(function: &mut Function) {
    for inst in function.insts_mut() {
        inst.flags.set(Flags::SAVE | Flags::RESTORE, false);
        inst.stack_change = 0;
        if inst.memory != Memory::Pool {
            inst.memory = Memory::Shared;
        }
    }
}

struct Walker<'t> {
    target: &'t Target,
    is_compiler_output: bool,
    reserved: RegSet,
    frame: Frame,
}

impl Walker<'_> {
    /// States only lose knowledge, so the rounds end.
    fn solve(&mut self, function: &mut Function) -> Result<(), &'static str> {
        let (target, sp) = (self.target, self.target.stack_pointer());
        let cfg = function.cfg();
        let mut states: BlockMap<Option<State>> = function.per_block(None);
        let mut is_due = function.per_block(false);
        let entry = State {
            addresses: SmallVec::from_slice(&[(sp, 0)]),
            numbers: SmallVec::new(),
            vague: RegSet::EMPTY,
            clobbered: target.call_clobbers | self.reserved,
            pristine: target.variable_registers,
            saved: RegSet::EMPTY,
            restored_early: RegSet::EMPTY,
        };
        let mut after_calls: Vec<(BlockId, State)> = Vec::new();
        (states[function.entry()], is_due[function.entry()]) = (Some(entry), true);
        let arrive = |states: &mut BlockMap<Option<State>>,
                      is_due: &mut BlockMap<bool>,
                      to: BlockId,
                      state: &State| {
            is_due[to] |= match &mut states[to] {
                Some(known) if known.address(sp) != state.address(sp) => return false,
                Some(known) => known.merge(state),
                unknown => unknown.replace(state.clone()).is_none(),
            };
            true
        };
        loop {
            let mut has_worked = false;
            for &id in &cfg.order {
                let Some(mut state) = states[id]
                    .as_ref()
                    .filter(|_| std::mem::take(&mut is_due[id]))
                    .cloned()
                else {
                    continue;
                };
                has_worked = true;
                for inst in &function[id].insts {
                    self.step(&mut state, inst);
                }
                state
                    .address(sp)
                    .ok_or("it moves the stack pointer by an amount that varies")?;
                let is_doubtful = |next: &BlockId| {
                    self.is_compiler_output
                        && cfg.predecessors(*next).len() > 1
                        && function[id].insts.last().is_some_and(Inst::is_call)
                };
                if function[id].next.filter(is_doubtful).is_some() {
                    after_calls.push((id, state));
                } else if !function[id]
                    .successors()
                    .all(|to| arrive(&mut states, &mut is_due, to, &state))
                {
                    return Err("its stack depth differs between paths");
                }
            }
            if has_worked {
                continue;
            }
            // Edges after calls wait until the others have settled what the frame should be.
            let (known, unknown): (Vec<_>, Vec<_>) = after_calls
                .drain(..)
                .partition(|(id, _)| function[*id].next.is_none_or(|next| states[next].is_some()));
            let (now, later) = if known.is_empty() {
                (unknown, known)
            } else {
                (known, unknown)
            };
            if now.is_empty() {
                self.frame.states = states;
                return Ok(());
            }
            after_calls = later;
            for (id, state) in now {
                function[id].next = function[id]
                    .next
                    .filter(|&next| arrive(&mut states, &mut is_due, next, &state));
            }
        }
    }

    /// Returns the instruction's place in the frame and its flags.
    fn step(&mut self, state: &mut State, inst: &Inst) -> Option<(i32, Flags)> {
        let (target, convention) = (self.target, &self.target.isa.convention);
        let info = target.info(inst.opcode);
        let offset = inst
            .address(target)
            .filter(|_| info.accesses_are_adjacent)
            .and_then(|address| state.offset(address));
        let Some(offset) = offset else {
            state.step(target, inst);
            return None;
        };
        let moved = || {
            info.moved(&inst.operands, offset)
                .map(|(each, var, offset)| {
                    (
                        var.physical().unwrap_or(Reg(0)),
                        offset,
                        u16::from(each.bytes) * 8,
                    )
                })
        };
        let regs: RegSet = moved().map(|each| each.0).collect();
        let is_whole = |(reg, _, bits): (Reg, i32, u16)| {
            let part = convention
                .partly_preserved
                .iter()
                .find(|each| each.0 == reg);
            // A convention may preserve less of a register than the widest extension gives it.
            bits >= part.map_or(target.isa[reg].width, |each| each.1)
                || (self.is_compiler_output
                    && target
                        .bank_of(reg)
                        .is_none_or(|bank| bank.add_immediate.is_none()))
        };
        let is_candidate = !regs.is_empty() && offset < 0 && moved().all(is_whole);
        let keepable = (convention.preserved | RegSet::of(convention.return_address))
            - RegSet::of(convention.stack_pointer);
        let is_save = is_candidate
            && info.stores
            && (regs - ((keepable & state.pristine) - state.saved)).is_empty();
        let find = |saves: &[(Reg, i32, bool)], (reg, offset, _): (Reg, i32, u16)| {
            saves
                .iter()
                .position(|save| (save.0, save.1) == (reg, offset))
        };
        let is_restore = is_candidate
            && info.loads
            && (regs - state.saved - state.restored_early).is_empty()
            && moved().all(|each| find(&self.frame.saves, each).is_some());
        state.step(target, inst);
        let mut flags = Flags::default();
        for each in moved().filter(|_| is_save || is_restore) {
            match find(&self.frame.saves, each) {
                Some(index) => self.frame.saves[index].2 |= is_restore,
                None => self.frame.saves.push((each.0, each.1, false)),
            }
            flags = if is_save { Flags::SAVE } else { Flags::RESTORE };
        }
        if is_save {
            state.saved |= regs;
        } else if is_restore {
            if inst.flags.has(Flags::SPECULATED) {
                state.restored_early |= regs;
            }
            (state.pristine, state.saved) = (state.pristine | regs, state.saved - regs);
        }
        Some((offset, flags))
    }

    fn mark(&mut self, function: &mut Function) -> Result<(), &'static str> {
        let (target, sp) = (self.target, self.target.stack_pointer());
        self.frame.saves.iter_mut().for_each(|save| save.2 = false);
        let mut internal_jumps = Vec::new();
        for index in function.block_ids() {
            let Some(mut state) = self.frame.states[index].clone() else {
                continue;
            };
            let block = &mut function[index];
            for inst in &mut block.insts {
                let depth = state
                    .address(sp)
                    .ok_or("it moves the stack pointer by an amount that varies")?;
                self.note_uses(&state, inst);
                match inst.transfer_kind() {
                    Some(TransferKind::Unknown)
                        if self.is_compiler_output && depth != 0 && block.table.is_some() =>
                    {
                        internal_jumps.push(index)
                    }
                    Some(TransferKind::Unknown)
                        if target.info(inst.opcode).destination.is_none()
                            && !target.isa[inst.opcode].is_opaque => {}
                    Some(TransferKind::Unknown) => {
                        return Err("it may jump to code that is not known");
                    }
                    Some(TransferKind::Return | TransferKind::TailCall) => {
                        if depth != 0
                            || !state
                                .pristine
                                .contains(target.isa.convention.return_address)
                        {
                            return Err(
                                "it leaves with another stack pointer or return address than it came with",
                            );
                        }
                        self.frame.restored &= state.pristine - inst.own_writes(target);
                    }
                    _ => {}
                }
                if inst.address(target).is_none()
                    && inst.own_reads(target).intersects(state.holders())
                {
                    self.frame.indexed.extend(state.indexed(target, inst));
                }
                if let Some((offset, flags)) = self.step(&mut state, inst) {
                    (inst.memory, inst.flags) = (Memory::Frame(offset), inst.flags | flags);
                    let info = target.info(inst.opcode);
                    let is_above = offset + i32::from(info.access_bytes) > 0;
                    self.frame.uses_caller_frame |= is_above;
                    self.frame.writes_arguments |= is_above && info.stores;
                }
                inst.stack_change = state.address(sp).unwrap_or(depth) - depth;
                self.frame.bottom = self.frame.bottom.min(depth + inst.stack_change);
                if depth + inst.stack_change > 0 {
                    return Err("it releases its caller's stack");
                }
            }
        }
        for index in internal_jumps {
            function[index]
                .insts
                .last_mut()
                .expect("it ends in a jump")
                .transfer = None;
        }
        self.frame.restored.insert(sp);
        self.frame.uses_caller_frame |= self.frame.escapes;
        self.check_saves(function)
    }

    /// Notes whether a frame address gets to where it cannot be followed.
    fn note_uses(&mut self, state: &State, inst: &Inst) {
        let (target, convention) = (self.target, &self.target.isa.convention);
        let holders = state.holders();
        let mut lost = inst.own_reads(target) & (holders | state.vague);
        if inst.flags.has(Flags::SIGNS) {
            return;
        }
        if !lost.is_empty() {
            let info = target.info(inst.opcode);
            let derived = state.derived(target, inst);
            let base = inst
                .address(target)
                .filter(|&address| state.offset(address).is_some() && info.accesses_are_adjacent);
            let followed = derived.map(|each| each.1).or_else(|| base?.0.physical());
            let is_named_once = |reg: &Reg| {
                inst.uses(target)
                    .filter(|var| var.physical() == Some(*reg))
                    .count()
                    == 1
            };
            followed
                .filter(is_named_once)
                .into_iter()
                .for_each(|reg| lost.remove(reg));
            if let Some((to, from, offset)) = derived {
                if Some(to) == convention.frame_pointer && from == convention.stack_pointer {
                    self.frame.record = self.frame.record.or_else(|| self.record(to, offset));
                }
                lost |= self.reserved & RegSet::of(to);
                self.frame.addresses.insert(to);
            }
        }
        if let Some(transfer) = &inst.transfer {
            let seen = match transfer.kind {
                TransferKind::Return if self.is_compiler_output => convention.results,
                TransferKind::Call | TransferKind::TailCall if self.is_compiler_output => {
                    transfer.callee.map_or(convention.arguments, |_| {
                        convention.arguments | target.call_clobbers
                    })
                }
                TransferKind::Assembly => transfer.reads,
                TransferKind::Unknown if self.is_compiler_output => RegSet::EMPTY,
                _ => target.variable_registers - RegSet::of(convention.stack_pointer),
            };
            let held = seen & (holders | state.vague);
            match &mut self.frame.offered {
                Some(offered) if inst.is_call() && !held.is_empty() => {
                    offered.push((inst.origin, held));
                    self.frame.escapes = true;
                }
                _ => lost |= held,
            }
        }
        if !lost.is_empty() {
            (self.frame.escapes, self.frame.offered) = (true, None);
        }
    }

    /// A frame pointer points at its own save, or just above it and that of the return address.
    fn record(&self, frame_pointer: Reg, pointer: i32) -> Option<FrameRecord> {
        let place = |reg: Reg| Some(self.frame.saves.iter().find(|save| save.0 == reg)?.1);
        let (caller, word) = (place(frame_pointer)?, self.target.word_bytes());
        let return_address = place(self.target.isa.convention.return_address)
            .filter(|at| at.abs_diff(caller) == word as u32);
        let above = caller.max(return_address.unwrap_or(caller)) + word;
        (pointer == caller || pointer == above || pointer == 0).then_some(FrameRecord {
            pointer,
            caller,
            return_address,
        })
    }

    /// A slot that holds a save must hold nothing else.
    fn check_saves(&self, function: &Function) -> Result<(), &'static str> {
        let word = self.target.word_bytes();
        let overwrites = |inst: &Inst| match inst.memory {
            Memory::Frame(offset)
                if !inst.flags.has(Flags::SAVE) && self.target.info(inst.opcode).stores =>
            {
                let end = offset + i32::from(self.target.info(inst.opcode).access_bytes);
                self.frame
                    .saves
                    .iter()
                    .any(|save| save.2 && save.1 < end && offset < save.1 + word)
            }
            _ => false,
        };
        let is_shared = |save: &(Reg, i32, bool)| {
            self.frame
                .saves
                .iter()
                .any(|other| other.1 == save.1 && other.0 != save.0)
        };
        if function.insts().any(overwrites)
            || (!self.is_compiler_output && self.frame.saves.iter().any(is_shared))
        {
            return Err("it overwrites a saved register's slot");
        }
        Ok(())
    }
}
