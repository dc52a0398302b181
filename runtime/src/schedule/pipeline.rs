//! The one model of an in-order pipeline. The schedulers, the reports and the simulator all price
//! code by issuing it here.

use super::turns::Turns;
use crate::asm::{Operand, Var};
use crate::machine::{
    Instruction, OpInfo, Opcode, OverwritePolicy, ReadId, Target, WriteId, WriteTiming,
};
use smallvec::SmallVec;

pub type Cycle = u64;

/// The caller's name for an instruction, which a stall's cause gives back.
pub type Tag = u32;

/// The tag of whatever ran before the last restart.
pub const EARLIER: Tag = Tag::MAX;

/// Longer than any latency, so that skipping this many cycles empties the pipeline.
const DRAIN: Cycle = 1 << 18;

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
    /// A load follows a store to the same bytes too closely.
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
    fn wait(&mut self, cycle: Cycle, cause: Cause) {
        if cycle > self.cycle {
            *self = Issue { cycle, cause };
        }
    }
}

/// The results that are still on their way, each with the cycles since its issue.
pub type Residue = SmallVec<[(Var, u16, WriteId); 4]>;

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

#[derive(Clone, Copy, Default)]
struct Stored {
    cycle: Cycle,
    bytes: (u64, u64),
    by: Tag,
}

#[derive(Clone)]
pub struct Pipeline<'t> {
    target: &'t Target,
    /// Cycles are given out relative to this.
    origin: Cycle,
    /// The cycle that is being filled, and how many of its slots are taken.
    cycle: Cycle,
    slots: u8,
    blocked: (Cycle, Tag),
    completion: (Cycle, Tag),
    units: SmallVec<[(Cycle, Tag); 8]>,
    turns: SmallVec<[Turns; 1]>,
    results: Vec<Written>,
    /// Holds every register whose result is on its way, and perhaps others.
    slow_results: Vec<Var>,
    stores: [Stored; 4],
}

impl<'t> Pipeline<'t> {
    pub fn new(target: &'t Target) -> Pipeline<'t> {
        Pipeline {
            target,
            origin: DRAIN,
            cycle: DRAIN,
            slots: 0,
            blocked: (0, EARLIER),
            completion: (0, EARLIER),
            units: SmallVec::from_elem((0, EARLIER), target.core.units.len()),
            turns: Turns::of(target.core),
            results: vec![LONG_AGO; target.isa.registers.len()],
            slow_results: Vec::new(),
            stores: Default::default(),
        }
    }

    /// Starts again at cycle 0, with only `residue` on its way.
    pub fn restart(&mut self, residue: &[(Var, u16, WriteId)]) {
        self.origin = self.cycle + DRAIN;
        (self.cycle, self.slots) = (self.origin, 0);
        self.slow_results.clear();
        for group in &mut self.turns {
            *group = Turns::new(group.members);
        }
        for &(var, age, write) in residue {
            let issued = self.origin - Cycle::from(age);
            *self.result_mut(var) = Written {
                issued,
                write,
                ..LONG_AGO
            };
            self.slow_results.push(var);
        }
    }

    /// The last issue cycle plus one, and any cycles for which the pipeline is held after it.
    pub fn elapsed(&self) -> Cycle {
        (self.cycle + Cycle::from(self.slots > 0)).max(self.blocked.0) - self.origin
    }

    /// The first cycle in which an instruction with no hazard would issue.
    #[inline]
    pub fn now(&self) -> Cycle {
        self.cycle.max(self.blocked.0) - self.origin
    }

    /// The cycle by which every result has arrived and every unit is free.
    pub fn drained(&self) -> Cycle {
        let results = self.slow_results.iter().map(|&var| self.arrival(var));
        let latest = results.chain(self.units.iter().map(|unit| unit.0)).max();
        latest
            .unwrap_or(0)
            .saturating_sub(self.origin)
            .max(self.elapsed())
    }

    /// What is still on its way in the next cycle.
    pub fn residue(&self) -> Residue {
        let next = self.origin + self.elapsed();
        let mut residue = Residue::new();
        for &var in &self.slow_results {
            if self.arrival(var) > next && residue.iter().all(|entry| entry.0 != var) {
                let result = self.results[var.index()];
                residue.push((var, (next - result.issued) as u16, result.write));
            }
        }
        residue
    }

    /// Loses a branch's penalty, or waits for any other reason.
    #[inline]
    pub fn lose(&mut self, cycles: Cycle) {
        if cycles > 0 {
            self.wait_until(self.elapsed() + cycles);
        }
    }

    pub fn wait_until(&mut self, cycle: Cycle) {
        if self.origin + cycle > self.cycle {
            (self.cycle, self.slots) = (self.origin + cycle, 0);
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
        self.find_slot(&mut issue, self.target.timing(info.record.write));
        self.await_completion(&mut issue, info.record);
        issue.cycle -= self.origin;
        issue
    }

    /// Issues an instruction. Accesses are taken to overlap if their base register and offsets say so.
    #[inline]
    pub fn issue(&mut self, opcode: Opcode, operands: &[Operand], tag: Tag) -> Issue {
        let address = self.apparent_address(self.target.info(opcode), operands);
        self.issue_accessing(opcode, operands, tag, address)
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
        for &part in record.parts {
            self.find_slot(&mut issue, self.target.timing(part));
            self.occupy(issue.cycle, self.target.timing(part), tag);
            issue.cycle += Cycle::from(self.target.latency(part, ReadId(0)));
            issue.cycle = issue.cycle.max(self.cycle);
        }
        let timing = self.target.timing(record.write);
        self.find_slot(&mut issue, timing);
        self.await_completion(&mut issue, record);
        self.occupy(issue.cycle, timing, tag);
        if self.keeps_order(record) {
            let last = self.latencies(record).fold(0, Cycle::max);
            self.completion = (issue.cycle + last, tag);
        }
        for (slot, operand) in record.operands.iter().zip(operands) {
            if let (Some(write), Some(var)) = (slot.write, operand.defined()) {
                self.produce(var, write, issue.cycle, tag);
            }
        }
        for &(reg, write) in record.implicit_defs {
            self.produce(reg.into(), write, issue.cycle, tag);
        }
        if let Some(address) = address.filter(|_| info.stores) {
            self.stores.rotate_right(1);
            self.stores[0] = Stored {
                cycle: issue.cycle,
                bytes: byte_range(info, address),
                by: tag,
            };
        }
        issue.cycle -= self.origin;
        issue
    }

    #[inline]
    fn apparent_address(&self, info: &OpInfo, operands: &[Operand]) -> Option<u64> {
        if self.target.core.store_to_load_penalty == 0 {
            return None;
        }
        let (base, offset) = (*info.addresses.first()?)?.of_operands(operands)?;
        Some((u64::from(base.0 + 1) << 32).wrapping_add(offset as u64))
    }

    /// The cycle from which its operands allow it.
    #[inline]
    fn ready(&self, info: &OpInfo, operands: &[Operand], address: Option<u64>) -> Issue {
        let (core, record) = (self.target.core, info.record);
        let mut issue = Issue {
            cycle: self.cycle,
            cause: Cause::None,
        };
        issue.wait(self.blocked.0, Cause::Blocked { by: self.blocked.1 });
        for (slot, operand) in record.operands.iter().zip(operands) {
            if let (Some(read), Some(var)) = (slot.read, operand.used()) {
                self.await_operand(&mut issue, var, read);
            }
            if let (Some(_), Some(var)) = (slot.write, operand.defined()) {
                self.await_overwrite(&mut issue, var);
            }
        }
        for &(reg, read) in record.implicit_uses {
            self.await_operand(&mut issue, reg.into(), read);
        }
        for &(reg, _) in record.implicit_defs {
            self.await_overwrite(&mut issue, reg.into());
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
        issue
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

    /// Delays `issue` until there are slots and units for it.
    #[inline]
    fn find_slot(&self, issue: &mut Issue, timing: &WriteTiming) {
        let core = self.target.core;
        // What no cycle could hold starts in any free slot, and runs over.
        let must_wait = timing.micro_ops <= core.issue_width
            && self.slots.saturating_add(timing.micro_ops) > core.issue_width;
        if self.slots > 0 && (timing.begins_group || must_wait) {
            issue.wait(self.cycle + 1, Cause::None);
        }
        for resource in timing.resources {
            let units = resource
                .units
                .iter()
                .map(|&unit| self.units[usize::from(unit)]);
            if let Some((free, holder)) = units.min_by_key(|unit| unit.0) {
                issue.wait(
                    free,
                    Cause::Unit {
                        name: resource.name,
                        holder,
                    },
                );
            }
        }
    }

    #[inline]
    fn keeps_order(&self, record: &Instruction) -> bool {
        self.target.core.completes_in_order
            && !self.target.timing(record.write).retires_out_of_order
    }

    /// Its own latency, and that of each result.
    fn latencies(&self, record: &Instruction) -> impl Iterator<Item = Cycle> {
        let named = record.operands.iter().filter_map(|slot| slot.write);
        let hidden = record.implicit_defs.iter().map(|&(_, write)| write);
        let writes = named.chain(hidden).chain([record.write]);
        writes.map(|write| self.target.timing(write).latency.into())
    }

    /// Delays `issue` until its first result would not overtake an older instruction's last.
    #[inline]
    fn await_completion(&self, issue: &mut Issue, record: &Instruction) {
        if self.keeps_order(record) {
            let (cycle, after) = self.completion;
            let first = self.latencies(record).fold(Cycle::MAX, Cycle::min);
            issue.wait(cycle.saturating_sub(first), Cause::Completion { after });
        }
    }

    #[inline]
    fn occupy(&mut self, cycle: Cycle, timing: &WriteTiming, tag: Tag) {
        let width = self.target.core.issue_width;
        for resource in timing.resources {
            let is_free = |unit: u8| self.units[usize::from(unit)].0 <= cycle;
            let mut groups = self.turns.iter_mut();
            let chosen = match groups.find(|group| group.members == resource.units) {
                Some(group) => group.choose(is_free),
                None => resource.units.iter().copied().find(|&unit| is_free(unit)),
            };
            if let Some(unit) = chosen {
                self.units[usize::from(unit)] = (cycle + Cycle::from(resource.cycles), tag);
                self.turns
                    .iter_mut()
                    .for_each(|group| group.note_work(unit));
            }
        }
        let taken = if cycle == self.cycle { self.slots } else { 0 };
        (self.cycle, self.slots) = (cycle, taken.saturating_add(timing.micro_ops));
        while self.slots >= width {
            (self.cycle, self.slots) = (self.cycle + 1, self.slots - width);
        }
        if timing.ends_group && self.slots > 0 {
            (self.cycle, self.slots) = (self.cycle + 1, 0);
        }
        if timing.stall > 0 {
            self.blocked = (cycle + 1 + Cycle::from(timing.stall), tag);
        }
    }

    #[inline]
    fn produce(&mut self, var: Var, write: WriteId, issued: Cycle, by: Tag) {
        if var
            .physical()
            .is_some_and(|reg| !self.target.variable_registers.contains(reg))
        {
            return;
        }
        let waits_for_both = self.target.core.overwrite == OverwritePolicy::ReaderWaitsForBoth;
        let floor = if waits_for_both { self.arrival(var) } else { 0 };
        *self.result_mut(var) = Written {
            issued,
            floor,
            write,
            by,
        };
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

    #[inline]
    fn result_mut(&mut self, var: Var) -> &mut Written {
        if var.index() >= self.results.len() {
            self.results.resize(var.index() + 1, LONG_AGO);
        }
        &mut self.results[var.index()]
    }
}

fn byte_range(info: &OpInfo, address: u64) -> (u64, u64) {
    (address, address.wrapping_add(info.access_bytes.into()))
}
