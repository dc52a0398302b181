//! Asks a SAT solver whether a term of one bit can be true.

use super::blast::{self, Word};
use super::circuit::{Circuit, FALSE, Gate, Wire};
use super::{Kind, Term, Terms};
use crate::semantics::Op;
use batsat::{Callbacks, ClauseKind, Lit, Solver, SolverInterface, SolverOpts, lbool};
use rustc_hash::FxHashMap;

/// Bounds the memory of one query.
const MOST_GATES: u64 = 1_000_000;
/// Building a gate and its clauses takes as long as its share in so many conflicts.
const WORK_TO_BUILD: u64 = 64;

#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    /// False for all values of the variables.
    Never,
    /// True for these.
    Model(Model),
    GaveUp,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Model(FxHashMap<Term, u64>);

impl Model {
    /// Zero for a variable that does not matter. [`Terms::eval`] gives the values of other terms.
    pub fn value(&self, variable: Term) -> u64 {
        self.0.get(&variable).copied().unwrap_or(0)
    }
}

impl Terms {
    /// Whether `bit` can be true. The search gives up after about so many conflicts.
    pub fn solve(&self, bit: Term, conflicts: u64) -> Answer {
        self.solve_within(bit, conflicts, &mut { u64::MAX })
    }

    /// The same, but it also gives up once it has spent all of `work`. A conflict costs a unit for
    /// each gate, since that is what it may take to propagate.
    pub fn solve_within(&self, bit: Term, conflicts: u64, work: &mut u64) -> Answer {
        assert_eq!(self.width(bit), 1, "a query has one bit");
        let cone = self.cone(&[bit]);
        // Products and quotients make large circuits, and seldom matter: first let them be anything.
        if cone.iter().any(|&term| self.is_costly(term)) {
            match self.search(&cone, conflicts / 2, work, true) {
                Answer::Model(model) if self.eval(bit, |variable| model.value(variable)) == 0 => {}
                Answer::GaveUp => {}
                answer => return answer,
            }
        }
        self.search(&cone, conflicts, work, false)
    }

    pub(crate) fn is_costly(&self, term: Term) -> bool {
        use Op::*;
        matches!(
            self.kind(term),
            Kind::Apply(
                Mul | MulHighSigned
                    | MulHighUnsigned
                    | DivSigned
                    | DivUnsigned
                    | RemSigned
                    | RemUnsigned,
                _
            )
        )
    }

    /// The wires of each term, of which those that are `is_free` may be anything. Fails with the
    /// number of gates if that passes the limit.
    pub(super) fn blast(
        &self,
        cone: &[Term],
        is_free: impl Fn(Term) -> bool,
        most_gates: u64,
    ) -> Result<(Circuit, FxHashMap<Term, Word>), u64> {
        let mut circuit = Circuit::new();
        let mut words = FxHashMap::<Term, Word>::default();
        for &term in cone {
            let width = usize::from(self.width(term));
            let word = match self.kind(term) {
                Kind::Constant(value) => blast::constant(width, value),
                Kind::Apply(op, args) if !is_free(term) => {
                    circuit.apply(op, width, args.map(|arg| &words[&arg][..]))
                }
                _ => (0..width).map(|_| circuit.input()).collect(),
            };
            if circuit.gates.len() as u64 > MOST_GATES.min(most_gates) {
                return Err(circuit.gates.len() as u64);
            }
            words.insert(term, word);
        }
        Ok((circuit, words))
    }

    /// The query is the last term of the cone.
    fn search(&self, cone: &[Term], conflicts: u64, work: &mut u64, frees_costly: bool) -> Answer {
        let is_free = |term| frees_costly && self.is_costly(term);
        let (circuit, words) = match self.blast(cone, is_free, *work / WORK_TO_BUILD) {
            Ok(built) => built,
            Err(gates) => {
                *work = work.saturating_sub(gates * WORK_TO_BUILD / 4);
                return Answer::GaveUp;
            }
        };
        let goal = words[&cone[cone.len() - 1]][0];
        let gates = circuit.gates.len().max(1) as u64;
        *work = work.saturating_sub(gates * WORK_TO_BUILD);
        if goal == FALSE {
            return Answer::Never;
        }
        let conflicts = conflicts.min(*work / gates);
        let mut formula = Formula::new(&circuit, goal, conflicts);
        let outcome = formula.solver.solve_limited(&[]);
        *work -= gates * (conflicts - formula.solver.cb().0);
        match outcome {
            outcome if outcome == lbool::FALSE => Answer::Never,
            outcome if outcome == lbool::TRUE => {
                let variables = cone
                    .iter()
                    .filter(|&&term| self.kind(term) == Kind::Variable);
                Answer::Model(Model(
                    variables
                        .map(|term| (*term, formula.value(&words[term])))
                        .collect(),
                ))
            }
            _ => Answer::GaveUp,
        }
    }
}

struct ConflictsLeft(u64);

impl Callbacks for ConflictsLeft {
    fn on_new_clause(&mut self, _: &[Lit], kind: ClauseKind) {
        if matches!(kind, ClauseKind::Learnt) {
            self.0 = self.0.saturating_sub(1);
        }
    }

    fn stop(&self) -> bool {
        self.0 == 0
    }
}

/// The clauses of the gates that a goal depends on.
struct Formula {
    solver: Solver<ConflictsLeft>,
    outputs: Vec<Option<Lit>>,
}

impl Formula {
    fn new(circuit: &Circuit, goal: Wire, conflicts: u64) -> Self {
        let mut formula = Formula {
            solver: Solver::new(SolverOpts::default(), ConflictsLeft(conflicts)),
            outputs: vec![None; circuit.gates.len()],
        };
        let [never, goal] = [FALSE, goal].map(|wire| formula.literal(wire));
        formula.require(&[&[!never], &[goal]]);
        for (at, gate) in circuit.gates.iter().enumerate().rev() {
            if let Some(output) = formula.outputs[at] {
                formula.define(output, gate);
            }
        }
        formula
    }

    fn literal(&mut self, wire: Wire) -> Lit {
        let output = self.outputs[wire.gate()]
            .get_or_insert_with(|| Lit::new(self.solver.new_var_default(), true));
        *output ^ wire.is_negated()
    }

    fn require(&mut self, clauses: &[&[Lit]]) {
        for clause in clauses {
            self.solver.add_clause_reuse(&mut clause.to_vec());
        }
    }

    fn define(&mut self, out: Lit, gate: &Gate) {
        let mut inputs = [out; 3];
        for (input, &wire) in inputs.iter_mut().zip(gate.inputs()) {
            *input = self.literal(wire);
        }
        let [a, b, c] = inputs;
        match gate {
            Gate::Input => {}
            Gate::And(_) => self.require(&[&[!out, a], &[!out, b], &[out, !a, !b]]),
            Gate::Xor(_) => {
                self.require(&[&[!out, a, b], &[!out, !a, !b], &[out, !a, b], &[out, a, !b]])
            }
            Gate::Select(_) => {
                for [out, b, c] in [[out, b, c], [!out, !b, !c]] {
                    self.require(&[&[!out, !a, b], &[!out, a, c], &[!out, b, c]]);
                }
            }
            Gate::Majority(_) => {
                for [out, a, b, c] in [[out, a, b, c], [!out, !a, !b, !c]] {
                    self.require(&[&[!out, a, b], &[!out, a, c], &[!out, b, c]]);
                }
            }
        }
    }

    /// Of a word of inputs, in the model that was found.
    fn value(&self, word: &[Wire]) -> u64 {
        word.iter().rev().fold(0, |value, wire| {
            let is_set = self.outputs[wire.gate()]
                .is_some_and(|bit| self.solver.value_lit(bit) == lbool::TRUE);
            value << 1 | u64::from(is_set)
        })
    }
}
