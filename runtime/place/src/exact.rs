//! Decides with a SAT solver whether a placement fits given windows.
//!
//! The variable `by(b, s)` says that block `b` is in stage `s` or earlier, which makes a dependence
//! a set of two-literal clauses. Resources join the model one at a time, scarcest first: a proof
//! often needs only those, and is far shorter without the rest.

use super::problem::Problem;
use super::windows::Windows;
use super::{Block, Stage, symmetry};
use batsat::{Callbacks, ClauseKind, Lit, Solver, SolverInterface, lbool};
use std::collections::BTreeMap;

#[derive(Clone, Copy)]
pub(super) struct Budget {
    /// Over all calls.
    pub conflicts: u64,
    /// In one model.
    pub clauses: usize,
}

pub(super) enum Answer {
    Placed(Vec<Stage>),
    Impossible,
    OutOfBudget,
    TooLarge,
}

/// Spends conflicts from `budget`, and tells `progress` from time to time how many are left.
pub(super) fn decide(
    problem: &Problem,
    windows: &Windows,
    budget: &mut Budget,
    progress: &dyn Fn(u64),
) -> Answer {
    let order = problem.scarcest_first();
    for count in order.len().min(1)..=order.len() {
        let Some(mut model) = Model::new(
            problem,
            windows,
            &order[..count],
            Meter {
                left: budget.conflicts,
                progress,
            },
            budget.clauses,
        ) else {
            return Answer::TooLarge;
        };
        let result = model.solver.solve_limited(&[]);
        budget.conflicts = model.solver.cb().left;
        if result == lbool::FALSE {
            return Answer::Impossible;
        } else if result != lbool::TRUE {
            break;
        } else if count == order.len() {
            return Answer::Placed(model.placement());
        }
    }
    Answer::OutOfBudget
}

struct Meter<'a> {
    left: u64,
    progress: &'a dyn Fn(u64),
}

impl Callbacks for Meter<'_> {
    fn on_new_clause(&mut self, _: &[Lit], kind: ClauseKind) {
        if matches!(kind, ClauseKind::Learnt) {
            self.left = self.left.saturating_sub(1);
        }
    }

    fn on_restart(&mut self) {
        (self.progress)(self.left);
    }

    fn stop(&self) -> bool {
        self.left == 0
    }
}

/// For each amount that a use can be, a literal that is true if the use reaches it.
type Levels = BTreeMap<usize, Lit>;

struct Model<'a> {
    problem: &'a Problem<'a>,
    windows: &'a Windows,
    solver: Solver<Meter<'a>>,
    truth: Lit,
    /// For each block, a literal for each stage of its window but the last.
    by: Vec<Vec<Lit>>,
    at: BTreeMap<(Block, Stage), Lit>,
    clauses_left: usize,
}

impl<'a> Model<'a> {
    /// `None` if it would be too large.
    fn new(
        problem: &'a Problem<'a>,
        windows: &'a Windows,
        resources: &[usize],
        meter: Meter<'a>,
        clauses_left: usize,
    ) -> Option<Self> {
        let mut solver = Solver::new(Default::default(), meter);
        let truth = Lit::new(solver.new_var_default(), true);
        solver.add_clause_reuse(&mut vec![truth]);
        let mut model = Self {
            problem,
            windows,
            solver,
            truth,
            by: Vec::new(),
            at: BTreeMap::new(),
            clauses_left,
        };
        for block in 0..problem.block_count() {
            let by: Vec<_> = windows.of(block).skip(1).map(|_| model.fresh()).collect();
            for pair in by.windows(2) {
                model.clause(&[!pair[0], pair[1]])?;
            }
            model.by.push(by);
            for edge in &problem.graph.before[block] {
                model.order(edge.block, block, edge.distance)?;
            }
        }
        for (first, second) in symmetry::orderings(problem, windows, resources) {
            model.order(first, second, 0)?;
        }
        for &resource in resources {
            model.limit(resource)?;
        }
        Some(model)
    }

    fn fresh(&mut self) -> Lit {
        Lit::new(self.solver.new_var_default(), true)
    }

    fn clause(&mut self, literals: &[Lit]) -> Option<()> {
        if !literals.contains(&self.truth) {
            self.solver.add_clause_reuse(&mut literals.to_vec());
            self.clauses_left = self.clauses_left.checked_sub(1)?;
        }
        Some(())
    }

    /// True if `block` is at least `margin` stages before `stage`, or with no margin, in it.
    fn by(&self, block: Block, stage: Stage, margin: usize) -> Lit {
        match stage.checked_sub(self.windows.earliest[block] + margin) {
            Some(offset) => self.by[block].get(offset).copied().unwrap_or(self.truth),
            None => !self.truth,
        }
    }

    /// True if `block` is in `stage`.
    fn at(&mut self, block: Block, stage: Stage) -> Option<Lit> {
        if let Some(&known) = self.at.get(&(block, stage)) {
            return Some(known);
        }
        let (at, by, before) = (
            self.fresh(),
            self.by(block, stage, 0),
            self.by(block, stage, 1),
        );
        self.clause(&[at, !by, before])?;
        self.clause(&[!at, by])?;
        self.clause(&[!at, !before])?;
        self.at.insert((block, stage), at);
        Some(at)
    }

    fn order(&mut self, first: Block, second: Block, distance: usize) -> Option<()> {
        let mut stages = self.windows.of(second);
        stages.try_for_each(|stage| {
            self.clause(&[!self.by(second, stage, 0), self.by(first, stage, distance)])
        })
    }

    fn limit(&mut self, resource: usize) -> Option<()> {
        let (problem, windows) = (self.problem, self.windows);
        let limits = &problem.resources[resource];
        let mut uses = Vec::new();
        for stage in 0..windows.horizon {
            let blocks = windows.candidates(&limits.users, stage);
            let items = blocks
                .iter()
                .map(|&block| Some((self.at(block, stage)?, problem.need(block, resource))));
            let items = items.collect::<Option<Vec<_>>>()?;
            let is_folded = limits.per_fold.is_some() && problem.partner(stage).is_some();
            let is_capped = problem.caps_at(resource, stage).next().is_some();
            let can_overflow =
                items.iter().map(|&(_, need)| need).sum::<usize>() > limits.per_stage;
            uses.push(match is_folded || is_capped || can_overflow {
                true => self.count(&items, &problem.links(resource, &blocks), limits.per_stage)?,
                false => Levels::new(),
            });
        }
        for (low, high) in problem.folds(windows.horizon) {
            let Some(joint) = limits.per_fold else { break };
            let with_zero = |stage: Stage| {
                uses.get(stage)
                    .cloned()
                    .into_iter()
                    .flatten()
                    .chain([(0, self.truth)])
                    .collect::<Levels>()
            };
            let (lower, upper) = (with_zero(low), with_zero(high));
            for (&amount, &reached) in &lower {
                if let Some((_, &too_much)) =
                    upper.range((joint + 1).saturating_sub(amount)..).next()
                {
                    self.clause(&[!reached, !too_much])?;
                }
            }
        }
        for cap in problem.caps.iter().filter(|cap| cap.resource == resource) {
            let covered = (0..windows.horizon).filter(|&stage| cap.covers(stage));
            let items: Vec<_> = covered
                .filter_map(|stage| Some((*uses[stage].values().next()?, 1)))
                .collect();
            let links: Vec<_> = (0..items.len())
                .map(|at| Vec::from_iter(at.checked_sub(1)))
                .collect();
            self.count(&items, &links, cap.stages)?;
        }
        Some(())
    }

    /// Keeps the weight of the true `items` on every chain of `links` within `most`, and returns the
    /// levels of the heaviest chain. With a single chain, this is the sequential weight counter.
    fn count(
        &mut self,
        items: &[(Lit, usize)],
        links: &[Vec<usize>],
        most: usize,
    ) -> Option<Levels> {
        let mut sums: Vec<Levels> = Vec::new();
        let mut is_last = vec![true; items.len()];
        for (&(present, weight), links) in items.iter().zip(links) {
            let mut own = Levels::new();
            self.reach(&mut own, weight, most, [present, self.truth])?;
            for &earlier in links {
                is_last[earlier] = false;
                for (&amount, &reached) in &sums[earlier] {
                    self.reach(&mut own, amount, most, [reached, self.truth])?;
                    self.reach(&mut own, amount + weight, most, [reached, present])?;
                }
            }
            sums.push(own);
        }
        let mut total = Levels::new();
        for (levels, _) in sums.iter().zip(is_last).filter(|&(_, is_last)| is_last) {
            for (&amount, &reached) in levels {
                self.reach(&mut total, amount, most, [reached, self.truth])?;
            }
        }
        for (&lower, &higher) in total.values().zip(total.values().skip(1)) {
            self.clause(&[!higher, lower])?;
        }
        Some(total)
    }

    /// If both `causes` hold, the use reaches `amount`, which it must not if that is over `most`.
    fn reach(
        &mut self,
        levels: &mut Levels,
        amount: usize,
        most: usize,
        causes: [Lit; 2],
    ) -> Option<()> {
        let effect = match amount > most {
            true => !self.truth,
            false => *levels.entry(amount).or_insert_with(|| self.fresh()),
        };
        self.clause(&[!causes[0], !causes[1], effect])
    }

    fn placement(&self) -> Vec<Stage> {
        let is_false = |literal: &&Lit| self.solver.value_lit(**literal) == lbool::FALSE;
        let offsets = self
            .by
            .iter()
            .map(|by| by.iter().take_while(is_false).count());
        offsets
            .zip(&self.windows.earliest)
            .map(|(offset, earliest)| earliest + offset)
            .collect()
    }
}
