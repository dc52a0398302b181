//! List placement: each block, in order of priority, takes the earliest stage that has room.
//!
//! Every placement here is valid. Sliding all blocks as late as they go and then as early closes
//! gaps and never adds a stage, and its result gives the priorities of the next try.

use super::load::Load;
use super::problem::Problem;
use super::random::Random;
use super::{Block, Stage, stage_count};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// The shortest of several list placements. It stops at `enough` stages, or after `budget` steps.
pub(super) fn place(problem: &Problem, enough: usize, budget: u64) -> Vec<Stage> {
    const TRIES: usize = 40;
    const SCALE: usize = 8;
    let mut random = Random::default();
    let mut steps = 0;
    let mut best = Vec::new();
    // The stages that follow each block's: first by dependences alone, then as last measured.
    let mut tails = problem.graph.tails();
    for attempt in 0..TRIES {
        let noise = 1 + attempt % 4 * SCALE / 2;
        let priorities: Vec<_> = tails
            .iter()
            .map(|tail| tail * SCALE + random.below(noise))
            .collect();
        let mut placement = Placement::by_priority(problem, &priorities);
        placement.slide_late();
        let late = placement.stages.clone();
        placement.slide_early();
        steps += placement.load.steps;
        if best.is_empty() || stage_count(&placement.stages) <= stage_count(&best) {
            best = placement.stages;
            let count = stage_count(&late);
            tails = late.iter().map(|stage| count - stage).collect();
        }
        if stage_count(&best) <= enough || steps > budget {
            break;
        }
    }
    best
}

/// Moves blocks to earlier stages until none can move alone.
pub(super) fn settle(problem: &Problem, stages: Vec<Stage>) -> Vec<Stage> {
    let load = Load::of(problem, &stages);
    let mut placement = Placement {
        problem,
        stages,
        load,
    };
    // Ends because each round but the last lowers the sum of the stages.
    while placement.slide_early() {}
    placement.stages
}

struct Placement<'a> {
    problem: &'a Problem<'a>,
    stages: Vec<Stage>,
    load: Load<'a>,
}

impl<'a> Placement<'a> {
    fn by_priority(problem: &'a Problem<'a>, priorities: &[usize]) -> Self {
        let stages = vec![0; problem.block_count()];
        let mut placement = Self {
            problem,
            stages,
            load: Load::empty(problem),
        };
        let mut waiting: Vec<_> = problem.graph.before.iter().map(Vec::len).collect();
        let entry = |block: Block| (priorities[block], Reverse(block));
        let free = (0..waiting.len()).filter(|&block| waiting[block] == 0);
        let mut ready: BinaryHeap<_> = free.map(entry).collect();
        while let Some((_, Reverse(block))) = ready.pop() {
            // Past the folds there is always an empty stage that no cap covers.
            placement.put(block, placement.earliest(block)..);
            for edge in &problem.graph.after[block] {
                waiting[edge.block] -= 1;
                if waiting[edge.block] == 0 {
                    ready.push(entry(edge.block));
                }
            }
        }
        placement
    }

    fn earliest(&self, block: Block) -> Stage {
        let edges = self.problem.graph.before[block].iter();
        edges
            .map(|edge| self.stages[edge.block] + edge.distance)
            .max()
            .unwrap_or(0)
    }

    /// Puts `block` in the first of `choices` that has room, or else back where it was.
    fn put(&mut self, block: Block, mut choices: impl Iterator<Item = Stage>) {
        self.load.steps += 1 + self.problem.graph.before[block].len() as u64;
        if let Some(stage) = choices.find(|&stage| self.load.obstacle(block, stage).is_none()) {
            self.stages[block] = stage;
        }
        self.load.add(block, self.stages[block]);
    }

    fn in_stage_order(&self) -> Vec<Block> {
        let mut blocks: Vec<_> = (0..self.stages.len()).collect();
        blocks.sort_by_key(|&block| self.stages[block]);
        blocks
    }

    /// Returns whether any block moved.
    fn slide_early(&mut self) -> bool {
        let before = self.stages.clone();
        for block in self.in_stage_order() {
            self.load.remove(block, self.stages[block]);
            self.put(block, self.earliest(block)..self.stages[block]);
        }
        self.stages != before
    }

    fn slide_late(&mut self) {
        let last = stage_count(&self.stages) - 1;
        for block in self.in_stage_order().into_iter().rev() {
            let edges = self.problem.graph.after[block].iter();
            let latest = edges
                .map(|edge| self.stages[edge.block] - edge.distance)
                .min();
            self.load.remove(block, self.stages[block]);
            self.put(
                block,
                (self.stages[block] + 1..=latest.unwrap_or(last)).rev(),
            );
        }
    }
}
