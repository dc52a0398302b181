//! A modulo schedule in the making. The pipeline model says whether its rows can issue as planned.

use smallvec::SmallVec;
use tdopt_asm::machine::{Instruction, Target};
use tdopt_asm::pipeline::slots::{self, Slots};
use tdopt_asm::pipeline::{Cause, Cycle, Issue};

/// How long before the interval's end an operation must issue, on a core that cannot wait for it later.
fn drain(target: &Target, record: &Instruction) -> i32 {
    let latency = slots::latencies(target, record)
        .max()
        .filter(|_| !target.core.has_interlocks);
    latency.unwrap_or(1).max(1) as i32
}

/// The fewest cycles in which the issue slots and the units can serve each operation so many times.
pub fn resource_bound(
    target: &Target,
    operations: &[&'static Instruction],
    times: impl Fn(usize) -> u32,
) -> i32 {
    let (width, mut bound) = (u32::from(target.core.issue_width), 1);
    let mut drains = Vec::from_iter(operations.iter().map(|each| drain(target, each)));
    drains.sort_unstable();
    drains.dedup();
    for least in drains {
        let early = operations
            .iter()
            .enumerate()
            .filter(|each| drain(target, each.1) >= least);
        let early = early.map(|(at, record)| (times(at), target.timing(record.write)));
        let slots = early.clone().map(|(times, each)| {
            times * (u32::from(each.micro_ops) + u32::from(each.stall) * width)
        });
        let jobs =
            early.flat_map(|(times, timing)| timing.resources.iter().map(move |job| (times, job)));
        let by_units = jobs.clone().map(|(_, set)| {
            let confined = jobs
                .clone()
                .filter(|each| each.1.units.iter().all(|unit| set.units.contains(unit)));
            // A unit may stay busy past the last cycle in which its operation can issue.
            let work =
                confined.map(|(times, job)| times * if least > 1 { 1 } else { job.cycles.into() });
            work.sum::<u32>().div_ceil(set.units.len() as u32)
        });
        let most = by_units.fold(slots.sum::<u32>().div_ceil(width), u32::max) as i32;
        bound = bound.max(if most > 0 { most + least - 1 } else { 0 });
    }
    bound
}

pub(super) struct Table<'a> {
    target: &'a Target,
    operations: &'a [&'static Instruction],
    pub times: Vec<Option<i32>>,
    /// The operations of each cycle of the interval, in the order in which they issue.
    rows: Vec<SmallVec<[usize; 4]>>,
    /// For how many cycles an operation can hold another up.
    reach: i32,
    /// How many of the operations must issue on time.
    timed: usize,
}

impl<'a> Table<'a> {
    pub fn new(
        target: &'a Target,
        operations: &'a [&'static Instruction],
        interval: i32,
        branch_may_stall: bool,
    ) -> Table<'a> {
        let held = operations.iter().flat_map(|record| {
            let timing = target.timing(record.write);
            let own = [timing.latency, timing.stall + 1, timing.micro_ops.into()];
            timing.resources.iter().map(|job| job.cycles).chain(own)
        });
        Table {
            target,
            operations,
            times: vec![None; operations.len()],
            timed: operations.len() - usize::from(branch_may_stall),
            rows: vec![SmallVec::new(); interval as usize],
            reach: interval.min(held.max().unwrap_or(1).into()),
        }
    }

    fn row(&self, time: i32) -> usize {
        time.rem_euclid(self.rows.len() as i32) as usize
    }

    pub fn set(&mut self, operation: usize, time: Option<i32>) {
        if let Some(row) =
            std::mem::replace(&mut self.times[operation], time).map(|old| self.row(old))
        {
            self.rows[row].retain(|each| *each != operation);
        }
        if let Some(row) = time.map(|time| self.row(time)) {
            let (target, operations) = (self.target, self.operations);
            // The branch is last, and slower results finish after quicker ones.
            let rank = |&each: &usize| {
                (
                    each + 1 == operations.len(),
                    target.timing(operations[each].write).latency,
                )
            };
            self.rows[row].push(operation);
            self.rows[row].sort_by_key(rank);
        }
    }

    /// An operation that would issue late, near a placed one, with those before it that may be why.
    pub fn conflict(&self, operation: usize) -> Option<SmallVec<[usize; 8]>> {
        let (time, mut slots) = (self.times[operation]?, Slots::new(self.target, 0));
        let mut issued = SmallVec::new();
        for (cycle, time) in (0..).zip(time - self.reach..=time + self.reach) {
            for &each in self.rows[self.row(time)]
                .iter()
                .filter(|&&each| each < self.timed)
            {
                let mut issue = Issue {
                    cycle: Cycle::max(cycle, slots.now()),
                    cause: Cause::None,
                };
                slots.take(self.target, self.operations[each], &mut issue, each as u32);
                issued.push(each);
                if issue.cycle > cycle {
                    return Some(issued);
                }
            }
        }
        None
    }

    pub fn is_drained(&self, operation: usize, time: i32) -> bool {
        self.row(time) as i32 + drain(self.target, self.operations[operation])
            <= self.rows.len() as i32
    }

    /// Places an operation at the first of some times at which it displaces nothing.
    pub fn fit(&mut self, operation: usize, mut times: impl Iterator<Item = i32>) -> bool {
        let (old, width) = (
            self.times[operation],
            usize::from(self.target.core.issue_width),
        );
        let fits = times.any(|time| {
            self.set(operation, Some(time));
            self.rows[self.row(time)].len() <= width
                && self.is_drained(operation, time)
                && self.conflict(operation).is_none()
        });
        if !fits {
            self.set(operation, old);
        }
        fits
    }
}
