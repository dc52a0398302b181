//! The stages that each block can have in a placement of at most `horizon` stages.
//!
//! Dependences give the first windows. Shaving narrows them: if pinning a block to one end of its
//! window squeezes its ancestors or descendants so that a resource's relaxation fails, that end
//! goes. A window that vanishes proves that `horizon` stages are too few.

use super::problem::Problem;
use super::relaxation::{self, Relaxation};
use super::{Block, Stage};
use std::ops::RangeInclusive;

/// No window is empty, and both ends respect every dependence.
#[derive(Clone, Debug)]
pub(super) struct Windows {
    pub horizon: usize,
    pub earliest: Vec<Stage>,
    pub latest: Vec<Stage>,
}

#[derive(Clone, Copy, PartialEq)]
enum End {
    Earliest,
    Latest,
}

impl Windows {
    /// `None` is a proof that no placement fits in `horizon` stages. Shaving stops after `budget` steps.
    pub fn new(problem: &Problem, horizon: usize, budget: u64) -> Option<Self> {
        let latest = problem
            .graph
            .tails()
            .into_iter()
            .map(|tail| horizon.checked_sub(tail + 1));
        let mut shaver = Shaver {
            problem,
            windows: Windows {
                horizon,
                earliest: problem.graph.heads(),
                latest: latest.collect::<Option<_>>()?,
            },
            relaxations: Vec::new(),
            changed: vec![false; problem.block_count()],
            trail: Vec::new(),
            steps: 0,
            budget,
        };
        let order = problem.scarcest_first();
        let mut tiers: Vec<_> = order
            .iter()
            .map(|&resource| relaxation::of_resource(problem, resource, horizon))
            .collect();
        let mut all = tiers.iter_mut().flatten();
        if !all.all(|relaxation| relaxation.fits(&shaver.windows, &mut 0)) {
            return None;
        }
        // Resources with few users are cheap to ask about, and are often the ones that bind.
        let mut users = Vec::new();
        for (&resource, relaxations) in order.iter().zip(tiers) {
            shaver.relaxations.extend(relaxations);
            users.extend(&problem.resources[resource].users);
            users.sort_unstable();
            users.dedup();
            shaver.shave_all(&users)?;
        }
        Some(shaver.windows)
    }

    pub fn of(&self, block: Block) -> RangeInclusive<Stage> {
        self.earliest[block]..=self.latest[block]
    }

    /// Those of `blocks` that can be in `stage`.
    pub fn candidates(&self, blocks: &[Block], stage: Stage) -> Vec<Block> {
        blocks
            .iter()
            .copied()
            .filter(|&block| self.of(block).contains(&stage))
            .collect()
    }

    fn end(&mut self, end: End) -> &mut [Stage] {
        match end {
            End::Earliest => &mut self.earliest,
            End::Latest => &mut self.latest,
        }
    }
}

struct Shaver<'a> {
    problem: &'a Problem<'a>,
    windows: Windows,
    relaxations: Vec<Relaxation>,
    /// All false between calls of `narrow`.
    changed: Vec<bool>,
    /// The ends that the last `narrow` replaced.
    trail: Vec<(Block, Stage)>,
    steps: u64,
    budget: u64,
}

impl Shaver<'_> {
    /// Ends because each round but the last narrows a window.
    fn shave_all(&mut self, blocks: &[Block]) -> Option<()> {
        loop {
            let forwards = blocks.iter().map(|&block| (block, End::Earliest));
            let backwards = blocks.iter().rev().map(|&block| (block, End::Latest));
            let mut narrowed = false;
            for (block, end) in forwards.chain(backwards) {
                if self.steps >= self.budget {
                    return Some(());
                }
                narrowed |= self.shave(block, end)?;
            }
            if !narrowed {
                return Some(());
            }
        }
    }

    /// Cuts what it can from one end of a window, and returns whether it cut anything.
    fn shave(&mut self, block: Block, end: End) -> Option<bool> {
        let (first, last) = self.windows.of(block).into_inner();
        let (inward, opposite): (&dyn Fn(usize) -> Stage, _) = match end {
            End::Earliest => (&|depth| first + depth, End::Latest),
            End::Latest => (&|depth| last - depth, End::Earliest),
        };
        // The outermost `cut` stages are impossible. Strides double while that holds, then start again.
        let (mut cut, mut stride) = (0, 1);
        while cut < last - first {
            let depth = (cut + stride).min(last - first) - 1;
            self.narrow(block, opposite, inward(depth));
            let fits = self.fits();
            for (block, stage) in self.trail.drain(..).rev() {
                self.windows.end(opposite)[block] = stage;
            }
            match (fits, stride) {
                (true, 1) => break,
                (true, _) => stride = 1,
                (false, _) => (cut, stride) = (depth + 1, 2 * stride),
            }
        }
        if cut == 0 {
            return Some(false);
        }
        self.narrow(block, end, inward(cut));
        self.fits().then_some(true)
    }

    fn fits(&mut self) -> bool {
        let mut relaxations = self.relaxations.iter_mut();
        relaxations.all(|relaxation| relaxation.fits(&self.windows, &mut self.steps))
    }

    /// Moves one end of a window to `stage`, which is inside it, and the dependent ends with it.
    fn narrow(&mut self, block: Block, end: End, stage: Stage) {
        let graph = &self.problem.graph;
        let ends = self.windows.end(end);
        self.trail.clear();
        self.trail
            .push((block, std::mem::replace(&mut ends[block], stage)));
        self.changed[block] = true;
        let (mut pending, mut at) = (1, block);
        while pending > 0 {
            if std::mem::take(&mut self.changed[at]) {
                pending -= 1;
                let edges = if end == End::Earliest {
                    &graph.after[at]
                } else {
                    &graph.before[at]
                };
                self.steps += 1 + edges.len() as u64;
                for edge in edges {
                    let old = ends[edge.block];
                    let new = match end {
                        End::Earliest => old.max(ends[at] + edge.distance),
                        End::Latest => old.min(ends[at] - edge.distance),
                    };
                    if new != old {
                        ends[edge.block] = new;
                        if !std::mem::replace(&mut self.changed[edge.block], true) {
                            self.trail.push((edge.block, old));
                            pending += 1;
                        }
                    }
                }
            }
            at = if end == End::Earliest {
                at + 1
            } else {
                at.saturating_sub(1)
            };
        }
    }
}
