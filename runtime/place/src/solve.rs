//! Closes in on the least number of stages from above and from below.
//!
//! Budgets count steps, so the answer is the same on every machine. A step takes about 20 ns.

use super::exact::{self, Answer, Budget};
use super::placement::Placement;
use super::problem::Problem;
use super::windows::Windows;
use super::{Error, Stage, chain, counted, list, repair, stage_count};
use serde::Serialize;

const LIST_STEPS: u64 = 20_000_000;
/// For one set of windows, and for all those of the repairs together.
const SHAVING_STEPS: u64 = 10_000_000;
const ALL_SHAVING_STEPS: u64 = 50_000_000;
/// For one stage fewer, by the size of the program, and for all repairs together.
const REPAIR_STEPS_PER_BLOCK: u64 = 25_000;
const ALL_REPAIR_STEPS: u64 = 400_000_000;
/// Enough for a proof that needs only the scarcest resources, and too little to notice.
const SHORT_PROOF: Budget = Budget {
    conflicts: 3_000,
    clauses: 100_000,
};
/// Past this many clauses, a model would take about a gigabyte.
const MOST_CLAUSES: usize = 8_000_000;

#[derive(Clone, Copy, Debug)]
pub enum Effort {
    Quick,
    /// Goes on with the SAT solver, for at most this many conflicts.
    Exact {
        conflicts: u64,
    },
}

/// Where an exact search stands.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    pub stages: usize,
    pub lower_bound: usize,
    pub conflicts: u64,
}

/// What shows that a stage fewer than the lower bound is too few.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Proof {
    Dependences,
    Resources,
    Sat,
}

/// Why an exact search left a gap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Stop {
    OutOfBudget,
    TooLarge,
}

#[derive(Clone, Debug)]
pub struct Solution {
    pub placement: Placement,
    /// No placement has fewer stages.
    pub lower_bound: usize,
    pub(super) proof: Proof,
    pub(super) stop: Option<Stop>,
}

/// The shortest placement that `effort` finds, checked against every rule but the chip's length,
/// which is left to [`require_fit`].
pub fn solve(
    problem: &Problem,
    effort: Effort,
    progress: &dyn Fn(Progress),
) -> Result<Solution, Error> {
    search(problem, None, effort, progress)
}

/// Fails, with the chain of blocks to blame, if `solution` is too long for the chip.
pub fn require_fit(problem: &Problem, solution: &Solution, effort: Effort) -> Result<(), Error> {
    let Some(length) = problem
        .chip
        .stages
        .map(|length| length as usize)
        .filter(|&length| solution.count() > length)
    else {
        return Ok(());
    };
    let (chip, least) = (problem.chip.name, solution.lower_bound);
    let has = counted(length, "stage");
    let verdict = match (least > length, effort) {
        (true, _) => format!(
            "the program does not fit: it needs at least {least} stages, and {chip} has {has}"
        ),
        (false, Effort::Quick) => format!(
            "found no placement in the {has} of {chip}; `--exact` may find one or rule it out"
        ),
        (false, Effort::Exact { .. }) => {
            format!("found no placement in the {has} of {chip}, and no proof that there is none")
        }
    };
    let stages = &solution.placement.stages;
    let links = chain::binding(problem, stages).into_iter().map(|link| {
        let place = problem.program.place_of(link.id);
        format!(
            "\n{place}: block {} in stage {}{}",
            link.block,
            link.stage,
            link.reason(": ")
        )
    });
    Err(Error(format!(
        "{verdict}\nthe shortest placement found has {} stages, because of this chain:{}",
        solution.count(),
        links.collect::<String>()
    )))
}

/// Puts a lower bound beside a placement that was found elsewhere.
pub fn assess(
    problem: &Problem,
    placement: Placement,
    effort: Effort,
    progress: &dyn Fn(Progress),
) -> Result<Solution, Error> {
    let solution = search(problem, Some(&placement), effort, progress)?;
    Ok(Solution {
        placement,
        ..solution
    })
}

/// Solves for an endless pipeline. `known` is a valid placement that the answer will be no worse than.
pub(super) fn search(
    problem: &Problem,
    known: Option<&Placement>,
    effort: Effort,
    progress: &dyn Fn(Progress),
) -> Result<Solution, Error> {
    let critical_path = stage_count(&problem.graph.heads());
    let mut solution = Solution {
        placement: Placement {
            stages: list::place(problem, critical_path, LIST_STEPS),
        },
        lower_bound: critical_path,
        proof: Proof::Dependences,
        stop: None,
    };
    if let Some(known) = known.filter(|known| known.stage_count() < solution.count()) {
        solution.placement = known.clone();
    }
    solution.raise_bound(problem);
    solution.shorten(problem);
    match effort {
        Effort::Quick => drop(solution.close_gap(problem, SHORT_PROOF, &|_| ())),
        Effort::Exact { conflicts } => {
            let budget = Budget {
                conflicts,
                clauses: MOST_CLAUSES,
            };
            solution.stop = solution.close_gap(problem, budget, progress).err();
        }
    }
    solution.placement.stages = list::settle(problem, solution.placement.stages);

    let verdict = super::check::check(problem, &solution.placement.stages, None);
    let bound_holds = (solution.lower_bound > solution.count())
        .then(|| "it is shorter than its lower bound".to_owned());
    match verdict.and(Error::from_all(bound_holds)) {
        Ok(()) => Ok(solution),
        Err(error) => Err(Error(format!(
            "this is a bug in tdopt: its own placement is wrong\n{error}"
        ))),
    }
}

impl Solution {
    pub(super) fn count(&self) -> usize {
        self.placement.stage_count()
    }

    fn rule_out(&mut self, horizon: usize, proof: Proof) {
        (self.lower_bound, self.proof) = (horizon + 1, proof);
    }

    fn adopt(&mut self, problem: &Problem, stages: Vec<Stage>) {
        self.placement.stages = list::settle(problem, stages);
    }

    /// Bisects for the longest pipeline that windows rule out: first unshaved, as that is cheap.
    fn raise_bound(&mut self, problem: &Problem) {
        for budget in [0, SHAVING_STEPS] {
            let mut open = self.count();
            while self.lower_bound < open {
                let horizon = (self.lower_bound + open) / 2;
                match Windows::new(problem, horizon, budget) {
                    Some(_) => open = horizon,
                    None => self.rule_out(horizon, Proof::Resources),
                }
            }
        }
    }

    /// Repairs the placement into one stage fewer, again and again, until that fails.
    fn shorten(&mut self, problem: &Problem) {
        let (mut shaving, mut repairs) = (ALL_SHAVING_STEPS, ALL_REPAIR_STEPS);
        while self.count() > self.lower_bound {
            let horizon = self.count() - 1;
            let Some(windows) = Windows::new(problem, horizon, shaving.min(SHAVING_STEPS)) else {
                return self.rule_out(horizon, Proof::Resources);
            };
            shaving = shaving.saturating_sub(SHAVING_STEPS);
            let allowed = repairs.min(REPAIR_STEPS_PER_BLOCK * problem.block_count() as u64);
            let mut left = allowed;
            let Some(stages) = repair::repair(problem, &windows, &self.placement.stages, &mut left)
            else {
                return;
            };
            repairs -= allowed - left;
            self.adopt(problem, stages);
        }
    }

    /// Asks the SAT solver for one stage fewer, again and again, until there is none.
    fn close_gap(
        &mut self,
        problem: &Problem,
        mut budget: Budget,
        progress: &dyn Fn(Progress),
    ) -> Result<(), Stop> {
        let all_conflicts = budget.conflicts;
        while self.count() > self.lower_bound {
            let (stages, lower_bound) = (self.count(), self.lower_bound);
            let report = |left| {
                progress(Progress {
                    stages,
                    lower_bound,
                    conflicts: all_conflicts - left,
                })
            };
            report(budget.conflicts);
            let windows = Windows::new(problem, stages - 1, SHAVING_STEPS);
            match windows.map(|windows| exact::decide(problem, &windows, &mut budget, &report)) {
                None => self.rule_out(stages - 1, Proof::Resources),
                Some(Answer::Impossible) => self.rule_out(stages - 1, Proof::Sat),
                Some(Answer::Placed(stages)) => self.adopt(problem, stages),
                Some(Answer::OutOfBudget) => return Err(Stop::OutOfBudget),
                Some(Answer::TooLarge) => return Err(Stop::TooLarge),
            }
        }
        Ok(())
    }
}
