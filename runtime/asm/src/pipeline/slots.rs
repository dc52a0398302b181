//! The part of the pipeline model that knows nothing of registers: issue slots, units, and the order
//! in which instructions finish. It is small, so that a search can keep many copies.

use super::round_robin::Turns;
use super::{Cause, Cycle, EARLIER, Issue, Tag};
use crate::machine::{Hazards, Instruction, ReadId, Target};
use smallvec::SmallVec;
use std::hash::{Hash, Hasher};

pub struct Slots {
    /// The cycle that is being filled, and how many of its slots are taken.
    pub cycle: Cycle,
    pub taken: u8,
    pub blocked: (Cycle, Tag),
    completion: (Cycle, Tag),
    units: SmallVec<[(Cycle, Tag); 12]>,
    turns: SmallVec<[Turns; 1]>,
}

impl Clone for Slots {
    #[inline]
    fn clone(&self) -> Slots {
        Slots {
            units: SmallVec::from_slice(&self.units),
            turns: SmallVec::from_slice(&self.turns),
            ..*self
        }
    }
}

impl Slots {
    pub fn new(target: &Target, cycle: Cycle) -> Slots {
        Slots {
            cycle,
            taken: 0,
            blocked: (0, EARLIER),
            completion: (0, EARLIER),
            units: SmallVec::from_elem((0, EARLIER), target.core.units.len()),
            turns: Turns::of(target.core),
        }
    }

    /// Skips to a cycle by which all is over.
    pub fn restart(&mut self, cycle: Cycle) {
        (self.cycle, self.taken) = (cycle, 0);
        for group in &mut self.turns {
            *group = Turns::new(group.members);
        }
    }

    /// The same state at other times, with the instructions' names forgotten.
    pub fn shifted(&self, shift: impl Fn(Cycle) -> Cycle) -> Slots {
        let mut slots = self.clone();
        slots.cycle = shift(self.cycle);
        let others = [&mut slots.blocked, &mut slots.completion];
        for each in slots.units.iter_mut().chain(others) {
            *each = (shift(each.0), EARLIER);
        }
        slots
    }

    /// The first cycle in which an instruction with no hazard would issue.
    #[inline]
    pub fn now(&self) -> Cycle {
        self.cycle.max(self.blocked.0)
    }

    /// How many issue slots have gone by, used or not.
    #[inline]
    pub fn position(&self, target: &Target) -> Cycle {
        let width = Cycle::from(target.core.issue_width);
        (self.cycle * width + Cycle::from(self.taken)).max(self.blocked.0 * width)
    }

    /// The cycle from which every unit is free.
    pub fn idle(&self) -> Cycle {
        self.units.iter().map(|unit| unit.0).fold(0, Cycle::max)
    }

    /// The cycle from which nothing that has issued holds anything up.
    pub fn settled(&self) -> Cycle {
        self.idle().max(self.completion.0).max(self.blocked.0)
    }

    /// When the last instruction that finishes in order does so.
    #[inline]
    pub fn completion(&self) -> Cycle {
        self.completion.0
    }

    #[inline]
    pub fn free_from(&self, unit: u8) -> Cycle {
        self.units[usize::from(unit)].0
    }

    /// States that hash alike treat all later instructions alike, counting from their own cycles.
    #[inline]
    pub fn hash_future(&self, hasher: &mut impl Hasher) {
        let ahead = |each: &(Cycle, Tag)| each.0.saturating_sub(self.cycle);
        let others = [&self.blocked, &self.completion];
        let times = self.units.iter().chain(others).map(ahead);
        times.for_each(|time| hasher.write_u64(time));
        self.taken.hash(hasher);
        self.turns
            .iter()
            .for_each(|group| group.state().hash(hasher));
    }

    /// Delays `issue`, by which the operands are ready, until the instruction can start.
    #[inline(always)]
    pub fn await_start(&self, target: &Target, record: &Instruction, issue: &mut Issue) {
        self.find_slot(target, issue, target.hazards(record.write));
        if keeps_order(target, record) {
            // Its first result may not overtake an older instruction's last.
            let (cycle, after) = self.completion;
            let first = latencies(target, record).fold(Cycle::MAX, Cycle::min);
            issue.wait(cycle.saturating_sub(first), Cause::Completion { after });
        }
    }

    /// Issues an instruction no sooner than `issue`, which it moves to the cycle of its last part.
    #[inline(always)]
    pub fn take(&mut self, target: &Target, record: &Instruction, issue: &mut Issue, tag: Tag) {
        for &part in record.parts {
            self.find_slot(target, issue, target.hazards(part));
            self.occupy(target, issue.cycle, target.hazards(part), tag);
            issue.cycle += Cycle::from(target.latency(part, ReadId(0)));
            issue.cycle = issue.cycle.max(self.cycle);
        }
        self.await_start(target, record, issue);
        self.occupy(target, issue.cycle, target.hazards(record.write), tag);
        if keeps_order(target, record) {
            let last = latencies(target, record).fold(0, Cycle::max);
            self.completion = (issue.cycle + last, tag);
        }
    }

    /// Delays `issue` until there are slots and units for it.
    #[inline(always)]
    fn find_slot(&self, target: &Target, issue: &mut Issue, hazards: &Hazards) {
        let (width, timing) = (target.core.issue_width, hazards.timing);
        // What no cycle could hold starts in any free slot, and runs over.
        let must_wait =
            timing.micro_ops <= width && self.taken.saturating_add(timing.micro_ops) > width;
        if self.taken > 0 && (timing.begins_group || must_wait) {
            issue.wait(self.cycle + 1, Cause::None);
        }
        for resource in hazards.resources {
            let units = resource.units.iter();
            let units = units.map(|&unit| self.units[usize::from(unit)]);
            if let Some((free, holder)) = units.min_by_key(|unit| unit.0) {
                let name = resource.name;
                issue.wait(free, Cause::Unit { name, holder });
            }
        }
    }

    #[inline(always)]
    fn occupy(&mut self, target: &Target, cycle: Cycle, hazards: &Hazards, tag: Tag) {
        let (width, timing) = (target.core.issue_width, hazards.timing);
        for resource in hazards.resources {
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
        let taken = if cycle == self.cycle { self.taken } else { 0 };
        (self.cycle, self.taken) = (cycle, taken.saturating_add(timing.micro_ops));
        while self.taken >= width {
            (self.cycle, self.taken) = (self.cycle + 1, self.taken - width);
        }
        if timing.ends_group && self.taken > 0 {
            (self.cycle, self.taken) = (self.cycle + 1, 0);
        }
        if timing.stall > 0 {
            self.blocked = (cycle + 1 + Cycle::from(timing.stall), tag);
        }
    }
}

#[inline]
pub fn keeps_order(target: &Target, record: &Instruction) -> bool {
    target.core.completes_in_order && !target.timing(record.write).retires_out_of_order
}

/// An instruction's own latency, and that of each result.
#[inline]
pub fn latencies(target: &Target, record: &Instruction) -> impl Iterator<Item = Cycle> {
    let named = record.operands.iter().filter_map(|slot| slot.write);
    let hidden = record.implicit_defs.iter().map(|&(_, write)| write);
    let writes = named.chain(hidden).chain([record.write]);
    writes.map(|write| target.timing(write).latency.into())
}
