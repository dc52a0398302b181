//! Checks a placement against the program's tables and the chip's limits.
//!
//! It shares no logic with the solvers: it reads no derived dependence and no running load. From
//! each block it sweeps the flow graph in order. A block that it meets is on every path to an exit
//! exactly if no edge met so far jumps past it, and no exit came before it.

use super::dependence::{Control, Kind};
use super::problem::{Limit, Problem};
use super::{Block, Error, Stage, counted, list_names, stage_count};

/// `length` is the number of stages that the pipeline has, if that is fixed.
pub(super) fn check(problem: &Problem, stages: &[Stage], length: Option<u32>) -> Result<(), Error> {
    let beyond = length.and_then(|length| {
        let blocks = names_where(problem, |block| stages[block] >= length as usize);
        let (chip, has) = (problem.chip.name, counted(length as usize, "stage"));
        (!blocks.is_empty())
            .then(|| format!("length: {chip} has {has}, and these blocks come later: {blocks}"))
    });
    let misordered = (0..stages.len()).flat_map(|block| misordered_after(problem, stages, block));
    Error::from_all(
        beyond
            .into_iter()
            .chain(broken_limits(problem, stages))
            .chain(misordered),
    )
}

fn names_where(problem: &Problem, holds: impl Fn(Block) -> bool) -> String {
    let blocks = (0..problem.block_count()).filter(|&block| holds(block));
    list_names(blocks.map(|block| problem.program.name(block)))
}

fn misordered_after(problem: &Problem, stages: &[Stage], from: Block) -> Vec<String> {
    let (program, blocks) = (problem.program, &problem.program.blocks);
    let distances = Kind::ALL.map(|kind| kind.distance(&problem.chip.distances));
    let controls = problem.rules.control == Control::Strict || blocks[from].successors.len() > 1;
    let mut reached = vec![false; blocks.len()];
    reached[from] = true;
    let mut furthest = from;
    let mut violations = Vec::new();
    for to in from..blocks.len() {
        if !reached[to] {
            continue;
        }
        for (kind, distance) in Kind::ALL.into_iter().zip(distances) {
            if to == from || stages[to] >= stages[from] + distance {
                continue;
            }
            let cause = match kind {
                Kind::Control => (controls && furthest > to).then(|| kind.name().to_owned()),
                _ => kind
                    .variable(program, from, to)
                    .map(|variable| format!("{} on {variable}", kind.name())),
            };
            violations.extend(cause.map(|cause| {
                format!(
                    "{cause}: block {} is in stage {}, so block {} must be in stage {} or later, not {}",
                    program.name(from),
                    stages[from],
                    program.name(to),
                    stages[from] + distance,
                    stages[to]
                )
            }));
        }
        let successors = &blocks[to].successors;
        successors.iter().for_each(|&next| reached[next] = true);
        furthest = furthest.max(successors.iter().copied().max().unwrap_or(Block::MAX));
    }
    violations
}

/// How much of `resource` each stage uses.
fn uses(problem: &Problem, stages: &[Stage], resource: usize) -> Vec<usize> {
    let blocks = &problem.program.blocks;
    let mut uses = vec![0; stage_count(stages)];
    for (data, &stage) in blocks.iter().zip(stages) {
        uses[stage] += data.needs[resource];
    }
    if problem.resources[resource].shared {
        for (stage, used) in uses.iter_mut().enumerate().filter(|(_, used)| **used > 0) {
            let mut onward = vec![0; blocks.len()];
            for (block, data) in blocks.iter().enumerate().rev() {
                let own = if stages[block] == stage {
                    data.needs[resource]
                } else {
                    0
                };
                onward[block] = own
                    + data
                        .successors
                        .iter()
                        .map(|&next| onward[next])
                        .max()
                        .unwrap_or(0);
            }
            *used = onward.into_iter().max().unwrap_or(0);
        }
    }
    uses
}

/// Each limit that is broken, with the stages that break it.
fn broken_limits<'a>(
    problem: &'a Problem,
    stages: &'a [Stage],
) -> impl Iterator<Item = String> + 'a {
    let mut broken: Vec<(Limit, usize, usize, Vec<Stage>)> = Vec::new();
    for resource in 0..problem.resources.len() {
        let uses = uses(problem, stages, resource);
        let mut test = |limit, used, places: &[Stage]| {
            if used > problem.value_of(limit) {
                broken.push((limit, resource, used, places.to_vec()));
            }
        };
        for (stage, &used) in uses.iter().enumerate() {
            test(Limit::Stage(resource), used, &[stage]);
        }
        for &(low, high) in problem.chip.folds {
            let pair = [low as Stage, high as Stage];
            test(
                Limit::Fold(resource),
                pair.iter().filter_map(|&stage| uses.get(stage)).sum(),
                &pair,
            );
        }
        for (index, cap) in problem
            .caps
            .iter()
            .enumerate()
            .filter(|(_, cap)| cap.resource == resource)
        {
            let covered = (cap.phase..uses.len()).step_by(cap.period);
            let holding: Vec<_> = covered.filter(|&stage| uses[stage] > 0).collect();
            test(Limit::Cap(index), holding.len(), &holding);
        }
    }
    broken
        .into_iter()
        .map(move |(limit, resource, used, places)| {
            let blocks = names_where(problem, |block| {
                problem.need(block, resource) > 0 && places.binary_search(&stages[block]).is_ok()
            });
            let numbers: Vec<_> = places.iter().map(Stage::to_string).collect();
            format!(
                "{}: the limit is {}, and there are {used} in stage{} {}, from blocks {blocks}",
                problem.describe(limit),
                problem.value_of(limit),
                if places.len() == 1 { "" } else { "s" },
                list_names(numbers.iter().map(String::as_str))
            )
        })
}
