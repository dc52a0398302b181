//! The chain of blocks that makes a placement as long as it is.
//!
//! It ends in the last stage. Each block's predecessor in it is the one whose dependence holds it
//! back longest, and any further delay is put down to the limits that were in the way.

use super::load::Load;
use super::problem::Problem;
use super::{Block, Stage, counted};
use serde::Serialize;
use std::cmp::Reverse;

#[derive(Debug, Serialize)]
pub(super) struct Link<'a> {
    #[serde(skip)]
    pub id: Block,
    pub block: &'a str,
    pub stage: Stage,
    /// The kind of its dependence on the link before.
    pub dependence: Option<&'static str>,
    pub variable: Option<&'a str>,
    /// By how many stages it is later than its dependences demand.
    pub waited: usize,
    pub waited_for: Vec<String>,
}

impl Link<'_> {
    /// Why the block is no earlier, after `lead`; nothing if it starts the chain without delay.
    pub fn reason(&self, lead: &str) -> String {
        let dependence = self.dependence.map(|kind| match self.variable {
            Some(variable) => format!("{kind} on {variable}"),
            None => kind.to_owned(),
        });
        let wait = (self.waited > 0).then(|| match &self.waited_for[..] {
            [] => format!("is {} later than it need be", counted(self.waited, "stage")),
            limits => format!(
                "waits {} for {}",
                counted(self.waited, "stage"),
                limits.join(" and ")
            ),
        });
        match Vec::from_iter(dependence.into_iter().chain(wait)).join(", then ") {
            nothing if nothing.is_empty() => nothing,
            reason => format!("{lead}{reason}"),
        }
    }
}

pub(super) fn binding<'a>(problem: &Problem<'a>, stages: &[Stage]) -> Vec<Link<'a>> {
    let program = problem.program;
    let mut load = Load::of(problem, stages);
    let mut links = Vec::new();
    let mut next = (0..stages.len()).min_by_key(|&block| Reverse(stages[block]));
    // Ends because a dependence always comes from a lower block number.
    while let Some(block) = next {
        let stage = stages[block];
        let edges = problem.graph.before[block].iter();
        let edge = edges.max_by_key(|edge| (stages[edge.block] + edge.distance, edge.distance));
        let ready = edge.map_or(0, |edge| stages[edge.block] + edge.distance);
        load.remove(block, stage);
        let mut limits: Vec<_> = (ready..stage)
            .filter_map(|earlier| load.obstacle(block, earlier))
            .collect();
        load.add(block, stage);
        limits.sort_unstable();
        limits.dedup();
        // What lies before a block that is ready in stage 0 costs nothing.
        let edge = edge.filter(|_| ready > 0);
        links.push(Link {
            id: block,
            block: program.name(block),
            stage,
            dependence: edge.map(|edge| edge.kind.name()),
            variable: edge.and_then(|edge| edge.kind.variable(program, edge.block, block)),
            waited: stage - ready,
            waited_for: limits
                .into_iter()
                .map(|limit| problem.describe(limit))
                .collect(),
        });
        next = edge.map(|edge| edge.block);
    }
    links.reverse();
    links
}
