//! Iterative modulo scheduling, as Rau describes it: one schedule for an iteration of a loop, such that a
//! new iteration can start after every interval.
//!
//! The last operation is the loop's branch. It stands in the last cycle of the first interval, so no
//! iteration starts before the test that allows it.
//! Ends because: each interval has a budget of placements.

use super::modulo_table::Table;
pub use super::modulo_table::resource_bound;
use tdopt_asm::machine::{Instruction, Target};

/// How many times over each operation may be placed, on average.
const PLACEMENTS: usize = 8;

/// `to`, so many iterations later, issues at least `latency` cycles after `from`.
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

/// The time of each operation, within so many intervals.
pub fn schedule(
    target: &Target,
    operations: &[&'static Instruction],
    edges: &[Edge],
    interval: i32,
    stages: i32,
    branch_may_stall: bool,
) -> Option<Vec<i32>> {
    let (count, branch) = (operations.len(), operations.len() - 1);
    let heights = heights(count, edges, interval)?;
    let (mut incoming, mut outgoing) = (vec![Vec::new(); count], vec![Vec::new(); count]);
    for edge in edges.iter().filter(|edge| edge.from != edge.to) {
        incoming[edge.to].push(edge);
        outgoing[edge.from].push(edge);
    }
    let mut table = Table::new(target, operations, interval, branch_may_stall);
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
            while let Some(suspects) = table.conflict(operation) {
                let nearest = suspects
                    .into_iter()
                    .rfind(|&other| other != operation && other != branch);
                table.set(nearest?, None);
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
    // What waits for nothing in its iteration came as early as it could, and so holds a register longest.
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
