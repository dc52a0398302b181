//! Solves again with each of the chip's limits raised and lowered, to show which is worth buying.

use super::Error;
use super::problem::{Limit, Problem};
use super::solve::{Effort, Solution, search};
use rayon::prelude::*;
use serde::Serialize;

/// A limit changes by this fraction of itself, and by at least 1.
const STEP_DIVISOR: usize = 8;

#[derive(Debug, Serialize)]
pub(super) struct Sensitivity {
    pub limit: String,
    pub value: usize,
    /// Absent if the limit is 0.
    pub lowered: Option<Outcome>,
    pub raised: Outcome,
    pub stages_saved: usize,
}

#[derive(Debug, Serialize)]
pub(super) struct Outcome {
    pub value: usize,
    /// Absent, like the bound, if a block is then larger than a stage.
    pub stages: Option<usize>,
    pub lower_bound: Option<usize>,
    /// Whether the placement found is within the chip's length.
    pub fits: bool,
}

/// A row for each limit, those that save the most stages first. Calls `done` after each row.
pub(super) fn study(
    problem: &Problem,
    base: &Solution,
    effort: Effort,
    done: &(dyn Fn(usize) + Sync),
) -> Result<Vec<Sensitivity>, Error> {
    let limits = problem.limits();
    let rows = limits.par_iter().map(|&limit| {
        let value = problem.value_of(limit);
        let step = (value / STEP_DIVISOR).max(1);
        let outcome = |value| outcome(problem, base, effort, limit, value);
        let (lowered, raised) = (
            value.checked_sub(step).map(outcome).transpose()?,
            outcome(value + step)?,
        );
        done(limits.len());
        Ok(Sensitivity {
            limit: problem.describe(limit),
            value,
            stages_saved: raised.stages.map_or(0, |stages| base.count() - stages),
            lowered,
            raised,
        })
    });
    let mut rows = rows.collect::<Result<Vec<_>, Error>>()?;
    rows.sort_by_key(|row| std::cmp::Reverse(row.stages_saved));
    Ok(rows)
}

fn outcome(
    problem: &Problem,
    base: &Solution,
    effort: Effort,
    limit: Limit,
    value: usize,
) -> Result<Outcome, Error> {
    let changed = problem.with_limit(limit, value);
    if changed.check_sizes().is_err() {
        return Ok(Outcome {
            value,
            stages: None,
            lower_bound: None,
            fits: false,
        });
    }
    // A looser chip keeps every placement, and a tighter one every lower bound.
    let is_looser = value > problem.value_of(limit);
    let solution = search(
        &changed,
        is_looser.then_some(&base.placement),
        effort,
        &|_| (),
    )?;
    let inherited = if is_looser { 0 } else { base.lower_bound };
    Ok(Outcome {
        value,
        stages: Some(solution.count()),
        lower_bound: Some(solution.lower_bound.max(inherited)),
        fits: problem
            .chip
            .stages
            .is_none_or(|length| solution.count() <= length as usize),
    })
}
