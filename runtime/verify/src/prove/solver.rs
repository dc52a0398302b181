//! Shows terms equal that hash-consing left apart: samples suggest which, and SAT decides.

use super::algebra::Term;
use crate::mix;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::collections::BTreeMap;
use tdopt_asm::machine::{Op, mask};
use tdopt_machine_desc::bitvec::{Answer, Kind, Terms};

const SAMPLES: usize = 8;
const CONFLICTS: u64 = 2000;
/// What gathering a query's terms costs, in the units of the search.
const WORK_PER_QUERY: u64 = 2000;
/// Of the operators in one query.
const MOST_OPERATORS: usize = 120;

type Samples = [u64; SAMPLES];

#[derive(Default)]
pub struct Solver {
    samples: FxHashMap<Term, Samples>,
    /// Terms that are not known to be equal, by their width and samples.
    seen: FxHashMap<(u8, Samples), SmallVec<[Term; 3]>>,
    representatives: FxHashMap<Term, Term>,
    answers: FxHashMap<(Term, Term), bool>,
    /// With none, it believes the samples.
    work_left: Option<u64>,
}

impl Solver {
    pub fn new(work: u64) -> Solver {
        Solver {
            work_left: Some(work),
            ..Solver::default()
        }
    }

    /// One that takes terms with equal samples as equal. It proves nothing, but shows cheaply where SAT would not help.
    pub fn credulous() -> Solver {
        Solver::default()
    }

    /// The first term seen that is equal to this one.
    pub fn representative(&mut self, terms: &mut Terms, term: Term) -> Term {
        if let Some(&known) = self.representatives.get(&term) {
            return known;
        }
        let (width, samples) = (terms.width(term), self.sampled(terms, term));
        let mut candidates = self
            .seen
            .get(&(width, samples))
            .cloned()
            .unwrap_or_default();
        candidates.reverse();
        candidates.truncate(2);
        if samples.iter().all(|&sample| sample == samples[0]) {
            candidates.insert(0, terms.constant(width, samples[0]));
        }
        let is_leaf = !matches!(terms.kind(term), Kind::Apply(..));
        let found = candidates
            .into_iter()
            .find(|&other| !is_leaf && self.are_equal(terms, term, other, &[]));
        if found.is_none() {
            self.seen.entry((width, samples)).or_default().push(term);
        }
        *self
            .representatives
            .entry(term)
            .or_insert(found.unwrap_or(term))
    }

    /// Whether two terms of one width are equal wherever all the facts are true.
    pub fn are_equal(&mut self, terms: &Terms, a: Term, b: Term, facts: &[Term]) -> bool {
        if a == b {
            return true;
        }
        let is_always = match self.answers.get(&(a, b)) {
            Some(&answer) => answer,
            None => {
                let answer = self.sampled(terms, a) == self.sampled(terms, b)
                    && (cancel_out(terms, a, b)
                        || [0, 4]
                            .into_iter()
                            .any(|depth| self.decide(terms, [a, b], &[], depth)));
                *self.answers.entry((a, b)).or_insert(answer)
            }
        };
        is_always
            || (!facts.is_empty()
                && !self.is_refuted(terms, [a, b], facts)
                && self.decide(terms, [a, b], facts, 4))
    }

    fn is_refuted(&mut self, terms: &Terms, pair: [Term; 2], facts: &[Term]) -> bool {
        let [a, b] = pair.map(|term| self.sampled(terms, term));
        let facts: Vec<Samples> = facts
            .iter()
            .map(|&fact| self.sampled(terms, fact))
            .collect();
        (0..SAMPLES).any(|at| a[at] != b[at] && facts.iter().all(|fact| fact[at] != 0))
    }

    /// What both terms contain is taken as unknown, from `depth` operators below its top.
    fn decide(&mut self, terms: &Terms, [a, b]: [Term; 2], facts: &[Term], depth: u8) -> bool {
        let Some(work) = self.work_left else {
            return true;
        };
        let Some(left) = work.checked_sub(WORK_PER_QUERY) else {
            return false;
        };
        // Arguments are smaller than their users, so each term is met after all of those.
        let mut frontier = BTreeMap::<Term, (u8, u8)>::from([(a, (1, depth)), (b, (2, depth))]);
        frontier.extend(facts.iter().map(|&fact| (fact, (3, depth))));
        let (mut order, mut operators) = (Vec::new(), 0);
        while let Some((term, (sides, left))) = frontier.pop_last() {
            let left = if sides == 3 {
                left.checked_sub(1)
            } else {
                Some(left)
            };
            let expansion = match (terms.kind(term), left) {
                (Kind::Apply(op, args), Some(left)) if operators < MOST_OPERATORS => {
                    operators += 1;
                    for arg in args {
                        let entry = frontier.entry(arg).or_default();
                        *entry = (entry.0 | sides, entry.1.max(left));
                    }
                    Some((op, args))
                }
                _ => None,
            };
            order.push((term, expansion));
        }
        let (mut small, mut copies) = (Terms::new(), FxHashMap::default());
        for &(term, expansion) in order.iter().rev() {
            let width = terms.width(term);
            let copy = match (expansion, terms.as_constant(term)) {
                (Some((op, args)), _) => small.apply(op, width, &args.map(|arg| copies[&arg])),
                (None, Some(bits)) => small.constant(width, bits),
                (None, None) => small.variable(width),
            };
            copies.insert(term, copy);
        }
        let differs = small.binary(Op::NotEqual, copies[&a], copies[&b]);
        let goal = facts.iter().fold(differs, |goal, fact| {
            small.binary(Op::And, goal, copies[fact])
        });
        // One hard query must leave something for the rest.
        let mut share = left / 2;
        let answer = small.solve_within(goal, CONFLICTS, &mut share);
        self.work_left = Some(left - left / 2 + share);
        answer == Answer::Never
    }

    fn sampled(&mut self, terms: &Terms, term: Term) -> Samples {
        let mut pending = vec![term];
        while let Some(&top) = pending.last() {
            let width = terms.width(top);
            let samples = match terms.kind(top) {
                _ if self.samples.contains_key(&top) => None,
                Kind::Constant(bits) => Some([bits; SAMPLES]),
                Kind::Variable => Some(std::array::from_fn(|at| sample(top, at) & mask(width))),
                Kind::Apply(op, args) => {
                    if let Some(&missing) = args.iter().find(|arg| !self.samples.contains_key(arg))
                    {
                        pending.push(missing);
                        continue;
                    }
                    let values = args.map(|arg| self.samples[&arg]);
                    Some(std::array::from_fn(|at| {
                        op.eval(width, terms.width(args[0]), values.map(|each| each[at]))
                    }))
                }
            };
            self.samples.extend(samples.map(|samples| (top, samples)));
            pending.pop();
        }
        self.samples[&term]
    }
}

/// Whether two terms are the same sum of multiples, which a SAT solver is slow to see.
fn cancel_out(terms: &Terms, a: Term, b: Term) -> bool {
    let ones = mask(terms.width(a));
    let (mut factors, mut constant) = (BTreeMap::from([(a, 1), (b, ones)]), 0u64);
    for _ in 0..MOST_OPERATORS {
        let Some((term, factor)) = factors.pop_last() else {
            return constant & ones == 0;
        };
        let mut add = |part: Term, times: u64| {
            let total = factors.entry(part).or_default();
            *total = total.wrapping_add(factor.wrapping_mul(times)) & ones;
        };
        match terms.kind(term) {
            _ if factor == 0 => {}
            Kind::Constant(bits) => constant = constant.wrapping_add(factor.wrapping_mul(bits)),
            Kind::Apply(op, [x, y, _]) => match (op, terms.as_constant(y)) {
                (Op::Add | Op::Sub, _) => {
                    add(x, 1);
                    add(y, if op == Op::Add { 1 } else { ones });
                }
                (Op::Mul, Some(times)) => add(x, times),
                (Op::ShiftLeft, Some(places @ ..64)) => add(x, 1 << places),
                (Op::Xor, Some(flips)) if flips == ones => {
                    add(x, ones);
                    add(y, 1);
                }
                _ => return false,
            },
            Kind::Variable => return false,
        }
    }
    false
}

/// Some samples are small, so that comparisons come out both ways.
fn sample(variable: Term, at: usize) -> u64 {
    let random = mix(variable.index() as u64, at as u64);
    match at {
        0 => 0,
        1 => random % 2,
        2 => (random % 4).wrapping_sub(2),
        3 => random % 64,
        _ => random,
    }
}
