//! A program, a chip and the rules of placement, in the form that the solvers read.

use super::dependence::{Control, Dependences};
use super::program::Program;
use super::{Block, Error, Stage};
use std::sync::Arc;
use tdopt_machine_desc::chip::Chip;

#[derive(Clone, Copy, Debug, Default)]
pub struct Rules {
    /// Whether a stage's use of a shared resource is that of its heaviest path, not the sum.
    pub share_paths: bool,
    pub control: Control,
}

#[derive(Clone, Debug)]
pub(super) struct Resource {
    pub name: &'static str,
    pub per_stage: usize,
    pub per_fold: Option<usize>,
    /// Whether exclusive paths share it under these rules.
    pub shared: bool,
    /// The blocks that need it, in order.
    pub users: Vec<Block>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Cap {
    pub resource: usize,
    pub period: usize,
    pub phase: usize,
    pub stages: usize,
}

impl Cap {
    pub fn covers(&self, stage: Stage) -> bool {
        stage % self.period == self.phase
    }
}

/// One of the chip's limits: on a resource per stage or per fold, or a cap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Limit {
    Stage(usize),
    Fold(usize),
    Cap(usize),
}

/// The solvers treat every pipeline as endless, with plain stages past the chip's last. A program
/// fits a chip of fixed length if the answer is short enough.
#[derive(Clone, Debug)]
pub struct Problem<'a> {
    pub(super) program: &'a Program,
    pub(super) chip: &'a Chip,
    pub(super) rules: Rules,
    pub(super) graph: Arc<Dependences>,
    pub(super) resources: Vec<Resource>,
    pub(super) caps: Vec<Cap>,
    partners: Vec<Option<Stage>>,
}

impl<'a> Problem<'a> {
    /// Derives the dependences. `program` must have been read for `chip`.
    pub fn new(program: &'a Program, chip: &'a Chip, rules: Rules) -> Result<Self, Error> {
        let resources = chip
            .resources
            .iter()
            .enumerate()
            .map(|(index, resource)| Resource {
                name: resource.name,
                per_stage: resource.per_stage as usize,
                per_fold: resource.per_fold.map(|limit| limit as usize),
                shared: rules.share_paths && resource.shared_between_paths,
                users: (0..program.blocks.len())
                    .filter(|&block| program.blocks[block].needs[index] > 0)
                    .collect(),
            });
        let caps = chip.caps.iter().map(|cap| Cap {
            resource: cap.resource as usize,
            period: cap.period as usize,
            phase: cap.phase as usize,
            stages: cap.stages as usize,
        });
        let folded = chip.folds.iter().map(|&(_, high)| high as usize + 1).max();
        let mut partners = vec![None; folded.unwrap_or(0)];
        for &(low, high) in chip.folds {
            partners[low as usize] = Some(high as usize);
            partners[high as usize] = Some(low as usize);
        }
        let problem = Self {
            program,
            chip,
            rules,
            graph: Arc::new(Dependences::new(program, chip.distances, rules.control)),
            resources: resources.collect(),
            caps: caps.collect(),
            partners,
        };
        problem.check_sizes().map(|()| problem)
    }

    /// The dependent pairs as CSV: all of them, or only those that no chain of others implies.
    pub fn dependences_csv(&self, reduced: bool) -> Result<Vec<u8>, Error> {
        self.graph.to_csv(self.program, reduced)
    }

    /// Fails if a block is larger than a stage.
    pub(super) fn check_sizes(&self) -> Result<(), Error> {
        let mut oversized = Vec::new();
        for (index, resource) in self.resources.iter().enumerate() {
            let users = resource.users.iter().copied();
            oversized.extend(
                users
                    .filter(|&block| self.need(block, index) > resource.per_stage)
                    .map(|block| (block, index)),
            );
        }
        oversized.sort_by_key(|&(block, _)| self.program.blocks[block].line);
        let messages = oversized.iter().map(|&(block, index)| {
            let Resource {
                name, per_stage, ..
            } = self.resources[index];
            format!(
                "{}: block {} needs {} {name}, and a stage of {} has {per_stage}",
                self.program.place_of(block),
                self.program.name(block),
                self.need(block, index),
                self.chip.name
            )
        });
        Error::from_all(messages)
    }

    pub(super) fn block_count(&self) -> usize {
        self.program.blocks.len()
    }

    pub(super) fn need(&self, block: Block, resource: usize) -> usize {
        self.program.blocks[block].needs[resource]
    }

    /// Each resource that `block` needs, with the amount.
    pub(super) fn needs(&self, block: Block) -> impl Iterator<Item = (usize, usize)> + use<'a> {
        let needs = self.program.blocks[block].needs.iter().copied();
        needs.enumerate().filter(|&(_, need)| need > 0)
    }

    /// The stage that `stage` is folded with.
    pub(super) fn partner(&self, stage: Stage) -> Option<Stage> {
        self.partners.get(stage).copied().flatten()
    }

    /// The folds that have a stage below `horizon`, lower stage first.
    pub(super) fn folds(&self, horizon: usize) -> impl Iterator<Item = (Stage, Stage)> {
        let pairs = (0..horizon).filter_map(|low| Some((low, self.partner(low)?)));
        pairs.filter(|(low, high)| low < high)
    }

    /// The caps on `resource` that cover `stage`.
    pub(super) fn caps_at(&self, resource: usize, stage: Stage) -> impl Iterator<Item = usize> {
        (0..self.caps.len())
            .filter(move |&cap| self.caps[cap].resource == resource && self.caps[cap].covers(stage))
    }

    /// Whether one execution can run `first` and then `second`.
    pub(super) fn reaches(&self, first: Block, second: Block) -> bool {
        self.graph.relation.reaches[first].contains(second)
    }

    /// The resources that some block needs, those with the fewest users first.
    pub(super) fn scarcest_first(&self) -> Vec<usize> {
        let mut order: Vec<_> = (0..self.resources.len()).collect();
        order.retain(|&resource| !self.resources[resource].users.is_empty());
        order.sort_by_key(|&resource| self.resources[resource].users.len());
        order
    }

    /// For each of `blocks`, which are in order, the positions of the nearest earlier ones whose
    /// needs of `resource` add to its own. A stage's use is the heaviest chain of these links.
    pub(super) fn links(&self, resource: usize, blocks: &[Block]) -> Vec<Vec<usize>> {
        let links_of = |at: usize| {
            if !self.resources[resource].shared {
                return at.checked_sub(1).into_iter().collect();
            }
            let mut nearest: Vec<usize> = Vec::new();
            for earlier in (0..at).rev() {
                let reaches = |later: &usize| self.reaches(blocks[earlier], blocks[*later]);
                if reaches(&at) && !nearest.iter().any(reaches) {
                    nearest.push(earlier);
                }
            }
            nearest
        };
        (0..blocks.len()).map(links_of).collect()
    }

    pub(super) fn limits(&self) -> Vec<Limit> {
        let mut limits = Vec::new();
        for (index, resource) in self.resources.iter().enumerate() {
            limits.push(Limit::Stage(index));
            limits.extend(resource.per_fold.map(|_| Limit::Fold(index)));
        }
        limits.extend((0..self.caps.len()).map(Limit::Cap));
        limits
    }

    pub(super) fn value_of(&self, limit: Limit) -> usize {
        match limit {
            Limit::Stage(resource) => self.resources[resource].per_stage,
            Limit::Fold(resource) => self.resources[resource].per_fold.unwrap_or(usize::MAX),
            Limit::Cap(cap) => self.caps[cap].stages,
        }
    }

    /// The same problem on a chip that differs in one limit.
    pub(super) fn with_limit(&self, limit: Limit, value: usize) -> Self {
        let mut problem = self.clone();
        match limit {
            Limit::Stage(resource) => problem.resources[resource].per_stage = value,
            Limit::Fold(resource) => problem.resources[resource].per_fold = Some(value),
            Limit::Cap(cap) => problem.caps[cap].stages = value,
        }
        problem
    }

    pub(super) fn describe(&self, limit: Limit) -> String {
        match limit {
            Limit::Stage(resource) => format!("{} per stage", self.resources[resource].name),
            Limit::Fold(resource) => format!("{} per fold", self.resources[resource].name),
            Limit::Cap(cap) => {
                let Cap {
                    resource,
                    period,
                    phase,
                    ..
                } = self.caps[cap];
                let name = self.resources[resource].name;
                match (period, phase) {
                    (2, 0) => format!("even stages with {name}"),
                    (2, _) => format!("odd stages with {name}"),
                    _ => format!("stages {period}n+{phase} with {name}"),
                }
            }
        }
    }
}
