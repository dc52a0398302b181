//! Iterative modulo scheduling, as Rau describes it: one schedule for a turn of a loop, such that a
//! new turn can start after every interval.
//!
//! The last operation is the loop's branch. It stands in the last cycle of the first interval, so no
//! turn starts before the test that allows it.
//! Ends because: each interval has a budget of placements.

use smallvec::SmallVec;
use tdopt_asm::machine::{Instruction, Target};
use tdopt_asm::pipeline::slots;

/// How many times over each operation may be placed, on average.
const PLACEMENTS: usize = 8;
const SLOTS: usize = 0;
const FIRST_SLOT: usize = 1;

/// `to`, so many turns later, issues at least `latency` cycles after `from`.
#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub from: usize,
    pub to: usize,
    pub latency: i32,
    pub distance: i32,
}

impl Edge {
    fn gap(&self, interval: i32) -> i32 {
        self.latency - self.distance * interval
    }
}

struct Demand {
    resource: usize,
    /// Counted from the issue.
    cycles: std::ops::Range<i32>,
    amount: i32,
}

/// What the operations of a turn need of the core.
pub struct Demands {
    capacities: Vec<i32>,
    each: Vec<SmallVec<[Demand; 3]>>,
    /// How long before the interval's end each must issue, on a core that cannot wait for it later.
    drains: Vec<i32>,
}

impl Demands {
    /// `None` if an operation issues in several parts.
    pub fn new(target: &Target, operations: &[&'static Instruction]) -> Option<Demands> {
        let width = i32::from(target.core.issue_width);
        let jobs = operations
            .iter()
            .flat_map(|record| target.timing(record.write).resources);
        let mut sets: Vec<&[u8]> = jobs.map(|job| job.units).collect();
        sets.sort_unstable();
        sets.dedup();
        let demand = |resource, cycles, amount| Demand {
            resource,
            cycles,
            amount,
        };
        let demands = |record: &&Instruction| {
            let timing = target.timing(record.write);
            let (slots, stall) = (i32::from(timing.micro_ops), i32::from(timing.stall));
            let mut demands = SmallVec::new();
            demands.push(demand(SLOTS, 0..slots / width, width));
            demands.push(demand(
                SLOTS,
                slots / width..slots / width + 1,
                slots % width,
            ));
            demands.push(demand(SLOTS, 1..1 + stall, width));
            demands.push(demand(FIRST_SLOT, 0..1, timing.begins_group.into()));
            for job in timing.resources {
                for (resource, set) in (FIRST_SLOT + 1..).zip(&sets) {
                    let is_confined = job.units.iter().all(|unit| set.contains(unit));
                    demands.push(demand(resource, 0..job.cycles.into(), is_confined.into()));
                }
            }
            demands.retain(|each: &mut Demand| each.amount > 0 && !each.cycles.is_empty());
            record.parts.is_empty().then_some(demands)
        };
        let drain = |record: &&Instruction| match slots::latencies(target, record).max() {
            Some(latency) if !target.core.has_interlocks => latency.max(1) as i32,
            _ => 1,
        };
        let units = sets.iter().map(|set| set.len() as i32);
        Some(Demands {
            capacities: [width, 1].into_iter().chain(units).collect(),
            each: operations.iter().map(demands).collect::<Option<_>>()?,
            drains: operations.iter().map(drain).collect(),
        })
    }

    /// The fewest cycles in which the resources can serve each operation so many times.
    pub fn bound(&self, times: impl Fn(usize) -> i32) -> i32 {
        let mut drains = self.drains.clone();
        drains.sort_unstable();
        drains.dedup();
        let mut bound = 1;
        for drain in drains {
            let mut work = vec![0; self.capacities.len()];
            for operation in (0..self.each.len()).filter(|&each| self.drains[each] >= drain) {
                for demand in &self.each[operation] {
                    // A unit may stay busy past the last cycle in which its operation can issue.
                    let cycles = if drain > 1 {
                        1
                    } else {
                        demand.cycles.len() as i32
                    };
                    work[demand.resource] += times(operation) * demand.amount * cycles;
                }
            }
            let cycles = work
                .iter()
                .zip(&self.capacities)
                .map(|(work, room)| (work + room - 1) / room);
            let most = cycles.max().filter(|&most| most > 0);
            bound = bound.max(most.map_or(0, |most| most + drain - 1));
        }
        bound
    }
}

/// The longest way on from each operation; `None` if a cycle of dependences outlasts the interval.
fn heights(count: usize, edges: &[Edge], interval: i32) -> Option<Vec<i32>> {
    let mut heights = vec![0; count];
    for _ in 0..=count {
        let mut has_grown = false;
        for edge in edges.iter().rev() {
            let height = heights[edge.to] + edge.gap(interval);
            has_grown |= height > heights[edge.from];
            heights[edge.from] = heights[edge.from].max(height);
        }
        if !has_grown {
            return Some(heights);
        }
    }
    None
}

/// The least interval below `limit` that the cycles of dependences allow, or else `limit`.
pub fn recurrence_bound(count: usize, edges: &[Edge], limit: i32) -> i32 {
    let intervals = Vec::from_iter(1..limit);
    1 + intervals.partition_point(|&interval| heights(count, edges, interval).is_none()) as i32
}

/// A schedule in the making, with its reservation table.
struct Table<'a> {
    demands: &'a Demands,
    interval: i32,
    times: Vec<Option<i32>>,
    /// By row, and then by resource.
    used: Vec<i32>,
}

impl Table<'_> {
    /// The cells that an operation takes at some time, with how much of each.
    fn cells(&self, operation: usize, time: i32) -> SmallVec<[(usize, i32); 8]> {
        let count = self.demands.capacities.len();
        let each = self.demands.each[operation].iter().flat_map(|demand| {
            let rows = demand
                .cycles
                .clone()
                .map(|cycle| (time + cycle) % self.interval);
            rows.map(|row| (row as usize * count + demand.resource, demand.amount))
        });
        each.collect()
    }

    fn set(&mut self, operation: usize, time: Option<i32>) {
        let old = std::mem::replace(&mut self.times[operation], time);
        for (time, sign) in [(old, -1), (time, 1)] {
            for (cell, amount) in time
                .map(|time| self.cells(operation, time))
                .unwrap_or_default()
            {
                self.used[cell] += sign * amount;
            }
        }
    }

    /// A cell of a placed operation that holds too much.
    fn overflow(&self, operation: usize) -> Option<usize> {
        let capacities = &self.demands.capacities;
        let cells = self.cells(operation, self.times[operation]?).into_iter();
        cells
            .map(|cell| cell.0)
            .find(|&cell| self.used[cell] > capacities[cell % capacities.len()])
    }

    fn is_drained(&self, operation: usize, time: i32) -> bool {
        time % self.interval + self.demands.drains[operation] <= self.interval
    }

    /// Places an operation at the first of some times at which it displaces nothing.
    fn fit(&mut self, operation: usize, mut times: impl Iterator<Item = i32>) -> bool {
        let old = self.times[operation];
        let fits = times.any(|time| {
            self.set(operation, Some(time));
            self.is_drained(operation, time) && self.overflow(operation).is_none()
        });
        if !fits {
            self.set(operation, old);
        }
        fits
    }
}

/// The time of each operation, within so many intervals.
pub fn schedule(demands: &Demands, edges: &[Edge], interval: i32, stages: i32) -> Option<Vec<i32>> {
    let (count, branch) = (demands.each.len(), demands.each.len() - 1);
    let heights = heights(count, edges, interval)?;
    let (mut incoming, mut outgoing) = (vec![Vec::new(); count], vec![Vec::new(); count]);
    for edge in edges.iter().filter(|edge| edge.from != edge.to) {
        incoming[edge.to].push(edge);
        outgoing[edge.from].push(edge);
    }
    let mut table = Table {
        demands,
        interval,
        times: vec![None; count],
        used: vec![0; interval as usize * demands.capacities.len()],
    };
    table.fit(branch, interval - 1..interval).then_some(())?;
    let mut by_priority = Vec::from_iter(0..branch);
    by_priority.sort_by_key(|&operation| -heights[operation]);
    let (mut tried, mut budget) = (vec![-1; count], PLACEMENTS * count);
    while let Some(&operation) = by_priority
        .iter()
        .find(|&&each| table.times[each].is_none())
    {
        budget = budget.checked_sub(1)?;
        let ready = |edge: &&Edge| Some(table.times[edge.from]? + edge.gap(interval));
        let earliest = incoming[operation]
            .iter()
            .filter_map(ready)
            .fold(0, i32::max);
        if !table.fit(operation, earliest..earliest + interval) {
            let first = earliest.max(tried[operation] + 1);
            let time = (first..first + interval).find(|&time| table.is_drained(operation, time))?;
            table.set(operation, Some(time));
            while let Some(cell) = table.overflow(operation) {
                let holds = |&&other: &&usize| {
                    let cells = table.times[other].map(|time| table.cells(other, time));
                    other != operation
                        && cells.is_some_and(|cells| cells.iter().any(|each| each.0 == cell))
                };
                table.set(*by_priority.iter().rfind(holds)?, None);
            }
        }
        let time = table.times[operation].filter(|&time| time < stages * interval)?;
        tried[operation] = time;
        for edge in &outgoing[operation] {
            if table.times[edge.to].is_some_and(|later| later < time + edge.gap(interval)) {
                (edge.to != branch).then_some(())?;
                table.set(edge.to, None);
            }
        }
    }
    // What waits for nothing in its turn came as early as it could, and so holds a register longest.
    for &operation in by_priority.iter().rev() {
        let is_start = incoming[operation].iter().all(|edge| edge.distance > 0);
        let feeds = outgoing[operation].iter().any(|edge| edge.distance == 0);
        let due = |edge: &&Edge| Some(table.times[edge.to]? - edge.gap(interval));
        let latest = outgoing[operation].iter().filter_map(due).min();
        if let Some(latest) = latest.filter(|_| is_start && feeds) {
            table.fit(operation, (table.times[operation]?..=latest).rev());
        }
    }
    table.times.into_iter().collect()
}
