//! The one model of an in-order pipeline. The schedulers, the reports and the simulator all price
//! code by issuing it here.

mod round_robin;
pub mod slots;

use crate::machine::{Instruction, OpInfo, Opcode, OverwritePolicy, ReadId, Target, WriteId};
use crate::{Operand, Var};
use slots::Slots;
use smallvec::SmallVec;
use std::hash::{Hash, Hasher};

pub type Cycle = u64;

/// The caller's name for an instruction, which a stall's cause gives back.
pub type Tag = u32;

/// The tag of whatever ran before the last restart.
pub const EARLIER: Tag = Tag::MAX;

/// Longer than any latency, so that skipping this many cycles empties the pipeline.
const DRAIN: Cycle = 1 << 18;

/// The bytes of an access whose address is not known.
const ANYWHERE: (u64, u64) = (0, u64::MAX);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// It issues as soon as the issue width allows.
    None,
    Operand {
        var: Var,
        producer: Tag,
    },
    Overwrite {
        var: Var,
        producer: Tag,
    },
    Unit {
        name: &'static str,
        holder: Tag,
    },
    /// An earlier instruction holds the whole pipeline.
    Blocked {
        by: Tag,
    },
    /// It may not finish before an older instruction.
    Completion {
        after: Tag,
    },
    /// An access follows a store to the same bytes too closely.
    Replay {
        store: Tag,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct Issue {
    pub cycle: Cycle,
    pub cause: Cause,
}

impl Issue {
    #[inline]
    pub fn wait(&mut self, cycle: Cycle, cause: Cause) {
        if cycle > self.cycle {
            *self = Issue { cycle, cause };
        }
    }
}

#[derive(Clone, Copy)]
struct Written {
    issued: Cycle,
    /// When the result that this one overwrote arrives, if readers wait for that too.
    floor: Cycle,
    write: WriteId,
    by: Tag,
}

const LONG_AGO: Written = Written {
    issued: 0,
    floor: 0,
    write: WriteId(0),
    by: EARLIER,
};

impl Written {
    fn shifted(self, shift: impl Fn(Cycle) -> Cycle) -> Written {
        Written {
            issued: shift(self.issued),
            floor: shift(self.floor),
            by: EARLIER,
            ..self
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Stored {
    cycle: Cycle,
    bytes: (u64, u64),
    by: Tag,
}

impl Stored {
    fn shifted(self, shift: impl Fn(Cycle) -> Cycle) -> Stored {
        Stored {
            cycle: shift(self.cycle),
            by: EARLIER,
            ..self
        }
    }
}

/// All that a pipeline carries from one block into the next. Its times count from long before.
#[derive(Clone)]
pub struct Carry {
    slots: Slots,
    results: SmallVec<[(Var, Written); 4]>,
    stores: [Stored; 4],
    /// For how many cycles it can make a difference.
    lasts: Cycle,
}

impl Carry {
    pub fn is_over_after(&self, cycles: u32) -> bool {
        self.lasts <= cycles.into()
    }
}

#[derive(Clone)]
pub struct Pipeline<'t> {
    target: &'t Target,
    /// Cycles are given out relative to this.
    origin: Cycle,
    slots: Slots,
    results: Vec<Written>,
    /// Holds every register whose result is on its way, and perhaps others.
    slow_results: Vec<Var>,
    /// From this cycle on, no result keeps anything waiting.
    quiet: Cycle,
    stores: [Stored; 4],
}

impl<'t> Pipeline<'t> {
    pub fn new(target: &'t Target) -> Pipeline<'t> {
        Pipeline {
            target,
            origin: DRAIN,
            slots: Slots::new(target, DRAIN),
            results: vec![LONG_AGO; target.isa.registers.len()],
            slow_results: Vec::new(),
            quiet: 0,
            stores: Default::default(),
        }
    }

    /// Starts again at cycle 0, empty.
    pub fn restart(&mut self) {
        self.origin = self.slots.cycle + DRAIN;
        self.slots.restart(self.origin);
        self.slow_results.clear();
    }

    /// The state as it stands. A core without interlocks drains first, and so carries nothing.
    pub fn carry(&self) -> Option<Carry> {
        let (core, now) = (self.target.core, self.slots.cycle);
        core.has_interlocks.then_some(())?;
        let shift = |cycle: Cycle| (cycle + DRAIN).saturating_sub(now);
        let mut end = self.slots.settled().max(self.origin + self.elapsed());
        if core.store_to_load_penalty > 0 {
            end = end.max(self.stores[0].cycle + 1 + Cycle::from(core.store_to_load_window));
        }
        let mut results = SmallVec::<[(Var, Written); 4]>::new();
        for &var in &self.slow_results {
            if self.arrival(var) > now && results.iter().all(|entry| entry.0 != var) {
                end = end.max(self.arrival(var));
                results.push((var, self.results[var.index()].shifted(shift)));
            }
        }
        (end > now).then(|| Carry {
            slots: self.slots.shifted(shift),
            results,
            stores: self.stores.map(|store| store.shifted(shift)),
            lasts: end - now,
        })
    }

    /// Starts again in cycle 0 where `carry` left off, or with an empty pipeline.
    pub fn resume(&mut self, carry: Option<&Carry>) {
        let before = self.slots.cycle;
        self.restart();
        let Some(carry) = carry else { return };
        let shift = |cycle: Cycle| cycle + before;
        self.slots = carry.slots.shifted(shift);
        self.stores = carry.stores.map(|store| store.shifted(shift));
        for &(var, result) in &carry.results {
            self.record(var, result.shifted(shift));
            self.slow_results.push(var);
        }
    }

    /// States that hash alike treat all later instructions alike, if their accesses overlap the last
    /// stores alike.
    pub fn hash_future(&self, hasher: &mut impl Hasher) {
        let (core, now) = (self.target.core, self.slots.cycle);
        self.slots.hash_future(hasher);
        if core.store_to_load_penalty > 0 || !core.has_interlocks {
            let forgotten = Cycle::from(core.store_to_load_window) + 1;
            let age = |store: Stored| now.saturating_sub(store.cycle).min(forgotten);
            self.stores.map(age).hash(hasher);
        }
        for (index, result) in self.results.iter().enumerate() {
            let over = result.issued + Cycle::from(self.target.hazards(result.write).longest_wait);
            if over.max(result.floor) > now {
                let ahead = [over, result.floor].map(|cycle| cycle.saturating_sub(now));
                (index, result.write, ahead).hash(hasher);
            }
        }
    }

    /// Gives the last stores other bytes, the youngest first.
    pub fn move_stores(&mut self, bytes: [(u64, u64); 4]) {
        for (store, bytes) in self.stores.iter_mut().zip(bytes) {
            store.bytes = bytes;
        }
    }

    /// The last issue cycle plus one, and any cycles for which the pipeline is held after it.
    pub fn elapsed(&self) -> Cycle {
        let slots = &self.slots;
        (slots.cycle + Cycle::from(slots.taken > 0)).max(slots.blocked.0) - self.origin
    }

    /// The same, less the part of the last cycle that is still open to the next instructions.
    #[inline]
    pub fn time(&self) -> f32 {
        let width = self.target.core.issue_width;
        let gone = self.slots.position(self.target) - self.origin * Cycle::from(width);
        gone as f32 / f32::from(width)
    }

    /// The first cycle in which an instruction with no hazard would issue.
    #[inline]
    pub fn now(&self) -> Cycle {
        self.slots.now() - self.origin
    }

    /// The cycle by which every result has arrived and every unit is free.
    pub fn drained(&self) -> Cycle {
        let results = self.slow_results.iter().map(|&var| self.arrival(var));
        let latest = results.fold(self.slots.idle(), Cycle::max);
        latest.saturating_sub(self.origin).max(self.elapsed())
    }

    /// Loses a branch's penalty, or waits for any other reason.
    #[inline]
    pub fn lose(&mut self, cycles: Cycle) {
        if cycles > 0 {
            self.wait_until(self.elapsed() + cycles);
        }
    }

    pub fn wait_until(&mut self, cycle: Cycle) {
        if self.origin + cycle > self.slots.cycle {
            (self.slots.cycle, self.slots.taken) = (self.origin + cycle, 0);
        }
    }

    /// Stands for a callee's body: the results on their way have arrived when it returns.
    pub fn forget_results(&mut self) {
        for var in self.slow_results.drain(..) {
            self.results[var.index()] = LONG_AGO;
        }
    }

    /// When an instruction would issue if it came next.
    #[inline]
    pub fn earliest(&self, opcode: Opcode, operands: &[Operand]) -> Issue {
        let info = self.target.info(opcode);
        let mut issue = self.ready(info, operands, self.apparent_address(info, operands));
        self.slots.await_start(self.target, info.record, &mut issue);
        issue.cycle -= self.origin;
        issue
    }

    /// Issues an instruction. Accesses are taken to overlap if their base register and offsets say so.
    #[inline]
    pub fn issue(&mut self, opcode: Opcode, operands: &[Operand], tag: Tag) -> Issue {
        let address = self.apparent_address(self.target.info(opcode), operands);
        let issue = self.issue_accessing(opcode, operands, tag, address);
        if let Some(stall) = self.target.known_stall(opcode, operands) {
            self.slots.blocked = (
                self.origin + issue.cycle + Cycle::from(stall > 0) + stall,
                tag,
            );
        }
        issue
    }

    /// Issues an instruction whose first access, if it has one, is at `address`.
    pub fn issue_accessing(
        &mut self,
        opcode: Opcode,
        operands: &[Operand],
        tag: Tag,
        address: Option<u64>,
    ) -> Issue {
        let info = self.target.info(opcode);
        let record = info.record;
        let mut issue = self.ready(info, operands, address);
        self.slots.take(self.target, record, &mut issue, tag);
        info.timed_writes(operands)
            .for_each(|(var, write)| self.produce(var, write, issue.cycle, tag));
        if info.stores && (address.is_some() || !self.target.core.has_interlocks) {
            self.stores.rotate_right(1);
            self.stores[0] = Stored {
                cycle: issue.cycle,
                bytes: address.map_or(ANYWHERE, |address| byte_range(info, address)),
                by: tag,
            };
        }
        issue.cycle -= self.origin;
        issue
    }

    #[inline]
    fn apparent_address(&self, info: &OpInfo, operands: &[Operand]) -> Option<u64> {
        if self.target.core.store_to_load_penalty == 0 && self.target.core.has_interlocks {
            return None;
        }
        let (base, offset) = (*info.addresses.first()?)?.of_operands(operands)?;
        Some((u64::from(base.0 + 1) << 32).wrapping_add(offset as u64))
    }

    /// The cycle from which its operands allow it.
    #[inline]
    fn ready(&self, info: &OpInfo, operands: &[Operand], address: Option<u64>) -> Issue {
        let core = self.target.core;
        let mut issue = Issue {
            cycle: self.slots.cycle,
            cause: Cause::None,
        };
        let (unblocked, by) = self.slots.blocked;
        issue.wait(unblocked, Cause::Blocked { by });
        if issue.cycle < self.quiet {
            self.await_results(&mut issue, info.record, operands);
        }
        if let Some(address) = address.filter(|_| info.loads && core.store_to_load_penalty > 0) {
            let (start, end) = byte_range(info, address);
            let is_close =
                |store: &&Stored| issue.cycle - store.cycle <= core.store_to_load_window.into();
            let mut recent = self.stores.iter().filter(is_close);
            if let Some(store) = recent.find(|store| store.bytes.0 < end && start < store.bytes.1) {
                issue.wait(
                    issue.cycle + Cycle::from(core.store_to_load_penalty),
                    Cause::Replay { store: store.by },
                );
            }
        }
        if !core.has_interlocks && info.accesses_memory() {
            // The accesses of a bundle happen at once, so none may depend on a store beside it.
            let bytes = address.map_or(ANYWHERE, |address| byte_range(info, address));
            let mut beside = self.stores.iter().filter(|each| each.cycle == issue.cycle);
            if let Some(store) = beside.find(|store| !are_apart(store.bytes, bytes)) {
                issue.wait(issue.cycle + 1, Cause::Replay { store: store.by });
            }
        }
        issue
    }

    /// The cycles from now until an instruction's operands are ready, counting only those that
    /// `counts` accepts.
    pub fn operand_wait(
        &self,
        opcode: Opcode,
        operands: &[Operand],
        counts: impl Fn(Var) -> bool,
    ) -> Cycle {
        let mut issue = Issue {
            cycle: self.slots.cycle,
            cause: Cause::None,
        };
        for (var, read) in self.target.info(opcode).timed_reads(operands) {
            if counts(var) {
                self.await_operand(&mut issue, var, read);
            }
        }
        issue.cycle - self.slots.cycle
    }

    /// The slots and units, with the cycle that is being filled as cycle 0.
    pub fn slots(&self) -> Slots {
        let now = self.slots.cycle;
        self.slots.shifted(|cycle| cycle.saturating_sub(now))
    }

    fn await_results(&self, issue: &mut Issue, record: &Instruction, operands: &[Operand]) {
        for (slot, operand) in record.operands.iter().zip(operands) {
            if let (Some(read), Some(var)) = (slot.read, operand.used()) {
                self.await_operand(issue, var, read);
            }
            if let (Some(_), Some(var)) = (slot.write, operand.defined()) {
                self.await_overwrite(issue, var);
            }
        }
        for &(reg, read) in record.implicit_uses {
            self.await_operand(issue, reg.into(), read);
        }
        for &(reg, _) in record.implicit_defs {
            self.await_overwrite(issue, reg.into());
        }
    }

    #[inline]
    fn await_operand(&self, issue: &mut Issue, var: Var, read: ReadId) {
        if let Some(result) = self.results.get(var.index()) {
            let ready = result.issued + Cycle::from(self.target.latency(result.write, read));
            issue.wait(
                ready.max(result.floor),
                Cause::Operand {
                    var,
                    producer: result.by,
                },
            );
        }
    }

    #[inline]
    fn await_overwrite(&self, issue: &mut Issue, var: Var) {
        if self.target.core.overwrite == OverwritePolicy::WriterWaits
            && let Some(result) = self.results.get(var.index())
        {
            issue.wait(
                self.arrival(var),
                Cause::Overwrite {
                    var,
                    producer: result.by,
                },
            );
        }
    }

    #[inline(always)]
    fn produce(&mut self, var: Var, write: WriteId, issued: Cycle, by: Tag) {
        if var
            .physical()
            .is_some_and(|reg| !self.target.variable_registers.contains(reg))
        {
            return;
        }
        let waits_for_both = self.target.core.overwrite == OverwritePolicy::ReaderWaitsForBoth;
        let floor = if waits_for_both { self.arrival(var) } else { 0 };
        let result = Written {
            issued,
            floor,
            write,
            by,
        };
        self.record(var, result);
        if self.target.timing(write).latency > 1 {
            if self.slow_results.len() == self.slow_results.capacity() {
                let mut slow = std::mem::take(&mut self.slow_results);
                slow.retain(|&var| self.arrival(var) > issued);
                self.slow_results = slow;
            }
            self.slow_results.push(var);
        }
    }

    #[inline]
    fn arrival(&self, var: Var) -> Cycle {
        let arrival = |result: &Written| {
            (result.issued + Cycle::from(self.target.timing(result.write).latency))
                .max(result.floor)
        };
        self.results.get(var.index()).map_or(0, arrival)
    }

    #[inline(always)]
    fn record(&mut self, var: Var, result: Written) {
        if var.index() >= self.results.len() {
            self.results.resize(var.index() + 1, LONG_AGO);
        }
        self.results[var.index()] = result;
        let wait = self.target.hazards(result.write).longest_wait;
        self.quiet = (self.quiet.max(result.floor)).max(result.issued + Cycle::from(wait));
    }
}

fn byte_range(info: &OpInfo, address: u64) -> (u64, u64) {
    (address, address.wrapping_add(info.access_bytes.into()))
}

/// Apparent addresses that are far from each other have different bases, and so could be anything.
fn are_apart(a: (u64, u64), b: (u64, u64)) -> bool {
    a.0.abs_diff(b.0) < 1 << 31 && (a.1 <= b.0 || b.1 <= a.0)
}
