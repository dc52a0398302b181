//! Squeezes a placement into fewer stages by weighted min-conflicts search.
//!
//! Dependences and windows always hold; limits may be broken. A move takes a block out of a broken
//! limit and pushes along the blocks that depend on it, or that it depends on. When no move lowers
//! the weighted excess, the limit gains weight, until breaking others instead is cheaper.
//! Ends because every round spends steps from a budget.

use super::load::Load;
use super::problem::{Limit, Problem};
use super::random::Random;
use super::windows::Windows;
use super::{Block, Stage};

/// A move goes no further once it has pushed this many blocks along.
const MOST_PUSHED: usize = 40;
/// How far a move can take a block.
const FURTHEST: usize = 20;
/// All weights shrink once in about this many raises, so that old trouble is forgotten.
const RAISES_PER_DECAY: usize = 15;
/// The least weight of a whole stage's worth of excess, and the most of a single unit.
const BASE_WEIGHT: usize = 64;
const MOST_WEIGHT: i64 = 1 << 24;

/// A limit at one place: in a stage, in the fold whose lower stage that is, or a cap.
struct Constraint {
    limit: Limit,
    stage: Stage,
    excess: usize,
    weight: i64,
    /// The least weight. A unit of a plentiful resource counts for less.
    floor: i64,
    touched: bool,
}

struct Search<'a> {
    problem: &'a Problem<'a>,
    windows: &'a Windows,
    stages: Vec<Stage>,
    load: Load<'a>,
    /// For each stage and resource, its own limit and its fold's; then the caps.
    constraints: Vec<Constraint>,
    broken: Vec<usize>,
    /// The constraints that the move being tried may have changed, and the stages that it replaced.
    touched: Vec<usize>,
    trail: Vec<(Block, Stage)>,
    random: Random,
}

/// A valid placement within `windows`, found from `start` in at most `budget` steps, which it spends.
pub(super) fn repair(
    problem: &Problem,
    windows: &Windows,
    start: &[Stage],
    budget: &mut u64,
) -> Option<Vec<Stage>> {
    let mut search = Search::new(problem, windows, start);
    while !search.broken.is_empty() && search.load.steps < *budget {
        search.round();
    }
    *budget = budget.saturating_sub(search.load.steps);
    search.broken.is_empty().then_some(search.stages)
}

impl<'a> Search<'a> {
    fn new(problem: &'a Problem<'a>, windows: &'a Windows, start: &[Stage]) -> Self {
        let clamp =
            |block: Block| start[block].clamp(windows.earliest[block], windows.latest[block]);
        let stages: Vec<_> = (0..start.len()).map(clamp).collect();
        let constraint = |limit, stage, units: usize| {
            let floor = (BASE_WEIGHT / units.max(1)).max(2) as i64;
            Constraint {
                limit,
                stage,
                excess: 0,
                weight: floor,
                floor,
                touched: true,
            }
        };
        let mut constraints = Vec::new();
        for stage in 0..windows.horizon {
            for (index, resource) in problem.resources.iter().enumerate() {
                let limits = [Limit::Stage(index), Limit::Fold(index)];
                constraints
                    .extend(limits.map(|limit| constraint(limit, stage, resource.per_stage)));
            }
        }
        constraints.extend((0..problem.caps.len()).map(|cap| constraint(Limit::Cap(cap), 0, 1)));
        let mut search = Self {
            problem,
            windows,
            load: Load::of(problem, &stages),
            stages,
            touched: (0..constraints.len()).collect(),
            constraints,
            broken: Vec::new(),
            trail: Vec::new(),
            random: Random::default(),
        };
        search.commit();
        search
    }

    fn round(&mut self) {
        let target = self.broken[self.random.below(self.broken.len())];
        let culprits = self.culprits(target);
        let block = culprits[self.random.below(culprits.len())];
        let (from, (first, last)) = (self.stages[block], self.windows.of(block).into_inner());
        // The change of cost, a random number to break ties, and the stage.
        let mut best: Option<(i64, usize, Stage)> = None;
        let ways: [&mut dyn Iterator<Item = Stage>; 2] =
            [&mut (from + 1..=last), &mut (first..from).rev()];
        for way in ways {
            for stage in way.take(FURTHEST) {
                self.shift(block, stage);
                let tried = (self.change_of_cost(), self.random.below(1 << 16), stage);
                best = Some(best.map_or(tried, |best| best.min(tried)));
                if self.trail.len() > MOST_PUSHED {
                    break;
                }
            }
            self.undo();
        }
        if best.is_none_or(|(change, ..)| change >= 0) {
            self.raise(target);
        }
        if let Some((..=0, _, stage)) = best {
            self.shift(block, stage);
            self.commit();
        }
    }

    fn raise(&mut self, constraint: usize) {
        let Constraint { weight, floor, .. } = &mut self.constraints[constraint];
        *weight = (*weight * 3 / 2 + *floor).min(MOST_WEIGHT);
        if self.random.below(RAISES_PER_DECAY) == 0 {
            self.load.steps += self.constraints.len() as u64 / 16;
            for Constraint { weight, floor, .. } in &mut self.constraints {
                *weight = *floor + (*weight - *floor) * 3 / 4;
            }
        }
    }

    /// The blocks that count towards a constraint.
    fn culprits(&mut self, constraint: usize) -> Vec<Block> {
        let Constraint { limit, stage, .. } = self.constraints[constraint];
        let problem = self.problem;
        let resource = match limit {
            Limit::Stage(resource) | Limit::Fold(resource) => resource,
            Limit::Cap(cap) => problem.caps[cap].resource,
        };
        let counts = |at: Stage| match limit {
            Limit::Stage(_) => at == stage,
            Limit::Fold(_) => at == stage || Some(at) == problem.partner(stage),
            Limit::Cap(cap) => problem.caps[cap].covers(at),
        };
        let users = &problem.resources[resource].users;
        self.load.steps += 1 + users.len() as u64 / 8;
        users
            .iter()
            .copied()
            .filter(|&block| counts(self.stages[block]))
            .collect()
    }

    /// Moves `block` to `stage`, and others as far as their dependences then demand.
    fn shift(&mut self, block: Block, stage: Stage) {
        let graph = &self.problem.graph;
        let later = stage > self.stages[block];
        let mut next = self.trail.len();
        self.set(block, stage);
        // Ends because blocks move only one way, and stay in their windows.
        while let Some(&(moved, _)) = self.trail.get(next) {
            next += 1;
            let edges = if later {
                &graph.after[moved]
            } else {
                &graph.before[moved]
            };
            self.load.steps += edges.len() as u64 / 4;
            for edge in edges {
                let (here, there) = (self.stages[moved], self.stages[edge.block]);
                if later && there < here + edge.distance {
                    self.set(edge.block, here + edge.distance);
                } else if !later && there + edge.distance > here {
                    self.set(edge.block, here - edge.distance);
                }
            }
        }
    }

    fn set(&mut self, block: Block, stage: Stage) {
        let problem = self.problem;
        let old = self.relocate(block, stage);
        self.trail.push((block, old));
        let index =
            |resource: usize, stage: Stage| 2 * (stage * problem.resources.len() + resource);
        for (resource, _) in problem.needs(block) {
            for stage in [old, stage] {
                self.touch(index(resource, stage));
                if let (Some(_), Some(partner)) =
                    (problem.resources[resource].per_fold, problem.partner(stage))
                {
                    self.touch(index(resource, stage.min(partner)) + 1);
                }
                for cap in problem.caps_at(resource, stage) {
                    self.touch(index(0, self.windows.horizon) + cap);
                }
            }
        }
    }

    /// Returns the stage that `block` left.
    fn relocate(&mut self, block: Block, stage: Stage) -> Stage {
        let old = std::mem::replace(&mut self.stages[block], stage);
        self.load.remove(block, old);
        self.load.add(block, stage);
        self.load.steps += 3;
        old
    }

    fn touch(&mut self, constraint: usize) {
        if !std::mem::replace(&mut self.constraints[constraint].touched, true) {
            self.touched.push(constraint);
        }
    }

    fn excess(&mut self, constraint: usize) -> usize {
        let Constraint { limit, stage, .. } = self.constraints[constraint];
        let most = self.problem.value_of(limit);
        self.load.steps += 1;
        match (limit, self.problem.partner(stage)) {
            (Limit::Stage(resource), _) => self.load.excess(resource, stage, most),
            (Limit::Fold(resource), Some(partner)) if stage < partner => {
                (self.load.used(resource, stage) + self.load.used(resource, partner))
                    .saturating_sub(most)
            }
            (Limit::Fold(_), _) => 0,
            (Limit::Cap(cap), _) => self.load.held[cap].saturating_sub(most),
        }
    }

    fn change_of_cost(&mut self) -> i64 {
        let changes = (0..self.touched.len()).map(|at| {
            let now = self.excess(self.touched[at]);
            let Constraint { excess, weight, .. } = self.constraints[self.touched[at]];
            weight * (now as i64 - excess as i64)
        });
        changes.sum()
    }

    fn undo(&mut self) {
        while let Some((block, stage)) = self.trail.pop() {
            self.relocate(block, stage);
        }
        for constraint in self.touched.drain(..) {
            self.constraints[constraint].touched = false;
        }
    }

    fn commit(&mut self) {
        self.trail.clear();
        while let Some(index) = self.touched.pop() {
            let now = self.excess(index);
            let constraint = &mut self.constraints[index];
            if constraint.excess == 0 && now > 0 {
                self.broken.push(index);
            }
            (constraint.excess, constraint.touched) = (now, false);
        }
        self.broken
            .retain(|&index| self.constraints[index].excess > 0);
    }
}
