//! What the blocks placed so far use in each stage, kept current as they come and go.

use super::problem::{Limit, Problem};
use super::{Block, Stage};

/// One resource in one stage.
#[derive(Clone, Default)]
struct Cell {
    sum: usize,
    /// For a shared resource: its users here, in order, and their heaviest path if it is known.
    users: Vec<Block>,
    heaviest: Option<usize>,
}

pub(super) struct Load<'a> {
    problem: &'a Problem<'a>,
    /// Stage by stage. It grows on demand.
    cells: Vec<Cell>,
    /// For each cap, how many of its stages use its resource.
    pub held: Vec<usize>,
    /// Work done, for the callers' budgets.
    pub steps: u64,
    scratch: Vec<usize>,
}

impl<'a> Load<'a> {
    pub fn empty(problem: &'a Problem<'a>) -> Self {
        Self {
            problem,
            cells: Vec::new(),
            held: vec![0; problem.caps.len()],
            steps: 0,
            scratch: Vec::new(),
        }
    }

    pub fn of(problem: &'a Problem<'a>, stages: &[Stage]) -> Self {
        let mut load = Self::empty(problem);
        for (block, &stage) in stages.iter().enumerate() {
            load.add(block, stage);
        }
        load
    }

    fn index(&mut self, resource: usize, stage: Stage) -> usize {
        let width = self.problem.resources.len();
        if self.cells.len() <= stage * width {
            self.cells.resize((stage + 1) * width, Cell::default());
        }
        stage * width + resource
    }

    pub fn add(&mut self, block: Block, stage: Stage) {
        let problem = self.problem;
        for (resource, need) in problem.needs(block) {
            let index = self.index(resource, stage);
            let cell = &mut self.cells[index];
            if cell.sum == 0 {
                problem
                    .caps_at(resource, stage)
                    .for_each(|cap| self.held[cap] += 1);
            }
            cell.sum += need;
            if problem.resources[resource].shared {
                cell.users
                    .insert(cell.users.partition_point(|&user| user < block), block);
                cell.heaviest = None;
            }
        }
    }

    pub fn remove(&mut self, block: Block, stage: Stage) {
        let problem = self.problem;
        for (resource, need) in problem.needs(block) {
            let index = self.index(resource, stage);
            let cell = &mut self.cells[index];
            cell.sum -= need;
            if cell.sum == 0 {
                problem
                    .caps_at(resource, stage)
                    .for_each(|cap| self.held[cap] -= 1);
            }
            if problem.resources[resource].shared {
                cell.users
                    .remove(cell.users.partition_point(|&user| user < block));
                cell.heaviest = None;
            }
        }
    }

    pub fn used(&mut self, resource: usize, stage: Stage) -> usize {
        let index = self.index(resource, stage);
        let cell = &self.cells[index];
        if !self.problem.resources[resource].shared {
            return cell.sum;
        }
        let heaviest = cell
            .heaviest
            .unwrap_or_else(|| self.heaviest_path(resource, index));
        self.cells[index].heaviest = Some(heaviest);
        heaviest
    }

    /// By how much the use of `resource` in `stage` is over `room`.
    pub fn excess(&mut self, resource: usize, stage: Stage, room: usize) -> usize {
        let index = self.index(resource, stage);
        if self.cells[index].sum <= room {
            return 0;
        }
        self.used(resource, stage).saturating_sub(room)
    }

    /// A limit that `block`, which is not placed, would break in `stage`.
    pub fn obstacle(&mut self, block: Block, stage: Stage) -> Option<Limit> {
        let problem = self.problem;
        self.steps += 1;
        for (resource, need) in problem.needs(block) {
            let limits = &problem.resources[resource];
            let (mut limit, mut room) = (Limit::Stage(resource), limits.per_stage);
            if let (Some(joint), Some(partner)) = (limits.per_fold, problem.partner(stage)) {
                let left = joint.saturating_sub(self.used(resource, partner));
                if left < room {
                    (limit, room) = (Limit::Fold(resource), left);
                }
            }
            let index = self.index(resource, stage);
            let sum = self.cells[index].sum;
            if sum + need > room
                && (!limits.shared || self.heaviest_with(block, resource, index) > room)
            {
                return Some(limit);
            }
            let is_full = |&cap: &usize| self.held[cap] >= problem.caps[cap].stages;
            if sum == 0
                && let Some(cap) = problem.caps_at(resource, stage).find(is_full)
            {
                return Some(Limit::Cap(cap));
            }
        }
        None
    }

    fn heaviest_with(&mut self, block: Block, resource: usize, index: usize) -> usize {
        let at = self.cells[index]
            .users
            .partition_point(|&user| user < block);
        self.cells[index].users.insert(at, block);
        let heaviest = self.heaviest_path(resource, index);
        self.cells[index].users.remove(at);
        heaviest
    }

    /// Compares the users pair by pair or, if they are too many, walks the flow graph between them.
    fn heaviest_path(&mut self, resource: usize, index: usize) -> usize {
        let (problem, users, weights) = (self.problem, &self.cells[index].users, &mut self.scratch);
        let (Some(&first), Some(&last)) = (users.first(), users.last()) else {
            return 0;
        };
        let (pairs, walk) = (users.len() * users.len() / 2, 4 * (last - first));
        self.steps += pairs.min(walk) as u64 / 4;
        weights.clear();
        if pairs <= walk {
            for &user in users {
                let earlier = users
                    .iter()
                    .zip(&*weights)
                    .filter(|&(&other, _)| problem.reaches(other, user));
                let above = earlier.map(|(_, &weight)| weight).max().unwrap_or(0);
                weights.push(above + problem.need(user, resource));
            }
        } else {
            weights.resize(last - first + 1, 0);
            users
                .iter()
                .for_each(|&user| weights[user - first] = problem.need(user, resource));
            for block in (first..=last).rev() {
                let successors = problem.program.blocks[block].successors.iter();
                let below = successors
                    .filter_map(|&next| weights.get(next - first).copied())
                    .max();
                weights[block - first] += below.unwrap_or(0);
            }
        }
        weights.iter().copied().max().unwrap_or(0)
    }
}
