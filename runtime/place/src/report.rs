//! What there is to say about a placement. Its fields are the JSON report.

use super::chain::{self, Link};
use super::dependence::Control;
use super::load::Load;
use super::problem::{Limit, Problem};
use super::sensitivity::{self, Sensitivity};
use super::solve::{Effort, Proof, Solution, Stop};
use super::{Error, Stage, stage_count};
use serde::Serialize;

#[derive(Debug, Serialize)]
pub struct Report<'a> {
    pub(super) chip: &'static str,
    pub(super) chip_stages: Option<u32>,
    pub(super) share_paths: bool,
    pub(super) control: Control,
    pub(super) blocks: usize,
    pub(super) dependent_pairs: usize,
    pub(super) reduced_pairs: usize,
    pub(super) stages: usize,
    pub(super) critical_path: usize,
    pub(super) lower_bound: usize,
    pub(super) bound_from: Proof,
    pub(super) optimal: bool,
    pub(super) exact_stopped: Option<Stop>,
    pub(super) resources: Vec<ResourceUse>,
    pub(super) placement: Vec<StageUse<'a>>,
    pub(super) caps: Vec<CapUse>,
    pub(super) chain: Vec<Link<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) sensitivity: Vec<Sensitivity>,
}

#[derive(Debug, Serialize)]
pub(super) struct ResourceUse {
    pub name: &'static str,
    pub per_stage: usize,
    pub per_fold: Option<usize>,
    pub shared: bool,
    /// Over all stages.
    pub used: usize,
}

#[derive(Debug, Serialize)]
pub(super) struct StageUse<'a> {
    pub stage: Stage,
    pub folded_with: Option<Stage>,
    /// In the order of the resources.
    pub used: Vec<usize>,
    pub blocks: Vec<&'a str>,
}

#[derive(Debug, Serialize)]
pub(super) struct CapUse {
    pub name: String,
    pub limit: usize,
    pub stages: Vec<Stage>,
}

impl<'a> Report<'a> {
    pub fn new(problem: &Problem<'a>, solution: &Solution) -> Self {
        let stages = &solution.placement.stages;
        let mut load = Load::of(problem, stages);
        let rows = solution.placement.rows(problem).into_iter().enumerate();
        let placement: Vec<_> = rows
            .map(|(stage, blocks)| StageUse {
                stage,
                folded_with: problem.partner(stage),
                used: (0..problem.resources.len())
                    .map(|resource| load.used(resource, stage))
                    .collect(),
                blocks,
            })
            .collect();
        let resources = problem
            .resources
            .iter()
            .enumerate()
            .map(|(index, resource)| ResourceUse {
                name: resource.name,
                per_stage: resource.per_stage,
                per_fold: resource.per_fold,
                shared: resource.shared,
                used: placement.iter().map(|row| row.used[index]).sum(),
            });
        let caps = problem.caps.iter().enumerate().map(|(index, cap)| CapUse {
            name: problem.describe(Limit::Cap(index)),
            limit: cap.stages,
            stages: (0..placement.len())
                .filter(|&stage| cap.covers(stage) && placement[stage].used[cap.resource] > 0)
                .collect(),
        });
        Self {
            chip: problem.chip.name,
            chip_stages: problem.chip.stages,
            share_paths: problem.rules.share_paths,
            control: problem.rules.control,
            blocks: problem.block_count(),
            dependent_pairs: problem.graph.pairs,
            reduced_pairs: problem.graph.reduced_pairs(),
            stages: placement.len(),
            critical_path: stage_count(&problem.graph.heads()),
            lower_bound: solution.lower_bound,
            bound_from: solution.proof,
            optimal: solution.lower_bound == placement.len(),
            exact_stopped: solution.stop,
            resources: resources.collect(),
            caps: caps.collect(),
            placement,
            chain: chain::binding(problem, stages),
            sensitivity: Vec::new(),
        }
    }

    /// Adds what a change of each limit would do. After each, `done` is told how many there are in all.
    pub fn add_sensitivity(
        &mut self,
        problem: &Problem,
        solution: &Solution,
        effort: Effort,
        done: &(dyn Fn(usize) + Sync),
    ) -> Result<(), Error> {
        self.sensitivity = sensitivity::study(problem, solution, effort, done)?;
        Ok(())
    }
}
