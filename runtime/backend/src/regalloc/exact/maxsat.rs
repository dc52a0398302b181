//! Weighted MaxSAT by maximum resolution (Narodytska and Bacchus), heaviest wishes first.
//!
//! Ends because: each core raises the bound, and each model lets lighter wishes in or is the last.

use batsat::{Callbacks, ClauseKind, Lit, Solver, SolverInterface, SolverOpts, lbool};

/// What a conflict counts for, beside the assumption of one wish.
const WORK_OF_CONFLICT: u64 = 200;

struct WorkLeft(u64);

impl Callbacks for WorkLeft {
    fn on_new_clause(&mut self, _: &[Lit], kind: ClauseKind) {
        if matches!(kind, ClauseKind::Learnt) {
            self.0 = self.0.saturating_sub(WORK_OF_CONFLICT);
        }
    }

    fn stop(&self) -> bool {
        self.0 == 0
    }
}

pub struct Formula {
    solver: Solver<WorkLeft>,
    pub truth: Lit,
    /// Each costs its weight if it is true.
    costs: Vec<(Lit, u64)>,
}

impl Formula {
    pub fn new(work: u64) -> Formula {
        let mut solver = Solver::new(SolverOpts::default(), WorkLeft(work));
        let truth = Lit::new(solver.new_var_default(), true);
        solver.add_clause_reuse(&mut vec![truth]);
        Formula {
            solver,
            truth,
            costs: Vec::new(),
        }
    }

    pub fn fresh(&mut self) -> Lit {
        Lit::new(self.solver.new_var_default(), true)
    }

    /// A new literal that costs `weight` if it is true.
    pub fn cost(&mut self, weight: u64) -> Lit {
        let literal = self.fresh();
        self.costs.extend((weight > 0).then_some((literal, weight)));
        literal
    }

    pub fn require(&mut self, clause: impl IntoIterator<Item = Lit>) {
        self.solver.add_clause_reuse(&mut Vec::from_iter(clause));
    }

    /// Makes `at_least[k]` true wherever more than `k` of the literals are. More than it has is forbidden.
    pub fn count(&mut self, literals: &[Lit], at_least: &[Lit]) {
        let mut sums: Vec<Lit> = Vec::new();
        for &literal in literals {
            let next =
                Vec::from_iter((0..(sums.len() + 1).min(at_least.len())).map(|_| self.fresh()));
            for (&old, &new) in sums.iter().zip(&next) {
                self.require([!old, new]);
            }
            for (k, old) in [self.truth].into_iter().chain(sums).enumerate() {
                self.require([!literal, !old].into_iter().chain(next.get(k).copied()));
            }
            sums = next;
        }
        for (&sum, &total) in sums.iter().zip(at_least) {
            self.require([!sum, total]);
        }
    }

    pub fn holds(&self, literal: Lit) -> bool {
        self.solver.value_lit(literal) == lbool::TRUE
    }

    /// Shows `found` each model that is cheaper than the last, with its cost. Returns a lower bound,
    /// which is the last cost if the search ended. It stops once the bound reaches `to_beat`.
    pub fn minimize(&mut self, mut to_beat: u64, mut found: impl FnMut(&Formula, u64)) -> u64 {
        let mut open = self.costs.clone();
        let (mut bound, mut lightest) = (0, open.iter().map(|each| each.1).max().unwrap_or(0));
        while bound < to_beat {
            let wishes = Vec::from_iter(
                open.iter()
                    .filter(|each| each.1 >= lightest)
                    .map(|each| !each.0),
            );
            let work = &mut self.solver.cb_mut().0;
            *work = work.saturating_sub(wishes.len() as u64);
            let answer = self.solver.solve_limited(&wishes);
            if answer == lbool::TRUE {
                let cost = self
                    .costs
                    .iter()
                    .filter(|each| self.holds(each.0))
                    .map(|each| each.1)
                    .sum();
                if cost < to_beat {
                    found(self, cost);
                    to_beat = cost;
                }
                match open
                    .iter()
                    .map(|each| each.1)
                    .filter(|&weight| weight < lightest)
                    .max()
                {
                    Some(next) => lightest = next.min(lightest / 2).max(1),
                    None => break,
                }
            } else if answer == lbool::FALSE {
                let Some(weight) = self.relax(&mut open) else {
                    return to_beat;
                };
                bound += weight;
            } else {
                break;
            }
        }
        bound.min(to_beat)
    }

    /// One of the core must be paid for. Takes that off each, and charges again for every further one.
    fn relax(&mut self, open: &mut Vec<(Lit, u64)>) -> Option<u64> {
        let core: rustc_hash::FxHashSet<_> = self
            .solver
            .unsat_core()
            .iter()
            .map(|literal| literal.var())
            .collect();
        let members =
            Vec::from_iter((0..open.len()).filter(|&place| core.contains(&open[place].0.var())));
        let weight = members.iter().map(|&place| open[place].1).min()?;
        let literals = Vec::from_iter(members.iter().map(|&place| open[place].0));
        members.iter().for_each(|&place| open[place].1 -= weight);
        open.retain(|each| each.1 > 0);
        self.require(literals.iter().copied());
        let mut earlier = literals[0];
        for &literal in &literals[1..] {
            let (again, either) = (self.fresh(), self.fresh());
            self.require([!earlier, !literal, again]);
            self.require([!earlier, either]);
            self.require([!literal, either]);
            open.push((again, weight));
            earlier = either;
        }
        Some(weight)
    }
}
