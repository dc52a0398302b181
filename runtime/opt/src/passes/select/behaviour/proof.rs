//! Proves that an instruction gives what a piece of code gives, for all inputs that the code can have.
//!
//! A SAT solver is lost among products, and among sums in another order. So both sides are put in
//! terms of the same products, which it takes for unknowns, and parts that the samples show to be alike
//! are proved equal and merged from the inputs up. Where it gives up, a decision diagram may not.

use super::compare::{Argument, Probe};
use super::formula::{Formula, Kind, StepId, Table};
use super::pieces::Piece;
use super::polynomial;
use super::samples::{self, ROWS, Row, random};
use super::subject::MOST_INPUTS;
use rustc_hash::FxHashMap;
use tdopt_asm::machine::{Op, mask};
use tdopt_ir::analysis::known_bits::KnownBits;
use tdopt_machine_desc::bitvec::{self, Answer, Term, Terms};

/// The conflicts of the first attempt, of each merge, and at most of the last attempt.
const CONFLICTS: [u64; 3] = [400, 400, 8000];
/// A short piece saves little, and so its last attempt gets only so many for each step.
const CONFLICTS_OF_A_STEP: u64 = 150;
/// Before the last attempt, so many more samples look for a difference.
const MORE_ROWS: u64 = 1024;
/// The solver's work for all the merges, and for each attempt.
const WORK: u64 = 60_000_000;
/// How deep a change of width is taken into a sum.
const DEEPEST_SUM: u32 = 8;
/// The steps of a decision diagram for each merge, and for the last attempt.
const DIAGRAM_STEPS: [usize; 2] = [20_000, 400_000];
/// One of those takes as long as so much of the solver's work.
const WORK_OF_A_STEP: u64 = 64;

#[derive(Clone, Copy, Debug)]
pub enum Verdict {
    Same,
    Differs(Row),
    GaveUp,
}

pub fn prove(piece: &Piece, formula: &Formula, arguments: &[Argument], whole: u8) -> Verdict {
    let attempt = |merges: bool, conflicts: u64| {
        Prover::new(piece, whole, merges).decide(piece, formula, arguments, conflicts)
    };
    let multiplies = piece.formula.multiplies(false) || formula.multiplies(false);
    match (!multiplies).then(|| attempt(false, CONFLICTS[0])) {
        None | Some(Verdict::GaveUp) => {}
        Some(verdict) => return verdict,
    }
    let probe = Probe::new(piece, whole);
    let conflicts = CONFLICTS[2].min(CONFLICTS_OF_A_STEP * piece.formula.steps.len() as u64);
    (probe.counterexample(formula, arguments, MORE_ROWS))
        .map_or_else(|| attempt(true, conflicts), Verdict::Differs)
}

struct Prover {
    terms: Terms,
    whole: u8,
    inputs: Vec<Term>,
    loaded: Term,
    /// One bit, which is set for all inputs that matter.
    given: Term,
    /// Each term's value on each row, if parts are merged.
    values: Option<FxHashMap<Term, Vec<u64>>>,
    rows: usize,
    /// The terms that stand for themselves, and for each other term the one that stands for it.
    standing: FxHashMap<(u8, Vec<u64>), Vec<Term>>,
    merged: FxHashMap<Term, Term>,
    products: Vec<[Term; 3]>,
    work: u64,
}

/// A formula on its way into terms.
struct Side<'f> {
    formula: &'f Formula,
    known: Vec<KnownBits>,
    terms: Vec<Term>,
}

impl Prover {
    fn new(piece: &Piece, whole: u8, merges: bool) -> Prover {
        let mut terms = Terms::new();
        let input = |known: &KnownBits| match known.value() {
            Some(value) => terms.constant(whole, value),
            None => terms.variable(whole),
        };
        let inputs = Vec::from_iter(piece.inputs.iter().map(input));
        let (loaded, given) = (terms.variable(64), terms.bit(true));
        let rows = samples::rows(piece, &samples::numbers(piece), 0..ROWS * u64::from(merges));
        let column = |(at, &term): (usize, &Term)| {
            (term, Vec::from_iter(rows.iter().map(|row| row.inputs[at])))
        };
        let columns = inputs.iter().enumerate().map(column);
        let memory = (loaded, rows.iter().map(|row| row.loaded).collect());
        let mut prover = Prover {
            values: merges.then(|| columns.chain([memory]).collect()),
            rows: rows.len(),
            terms,
            whole,
            inputs,
            loaded,
            given,
            standing: FxHashMap::default(),
            merged: FxHashMap::default(),
            products: Vec::new(),
            work: WORK,
        };
        for (at, &known) in piece.inputs.iter().enumerate() {
            prover.assume(prover.inputs[at], known);
            prover.settle(prover.inputs[at]);
        }
        prover
    }

    fn decide(
        mut self,
        piece: &Piece,
        its: &Formula,
        with: &[Argument],
        conflicts: u64,
    ) -> Verdict {
        let own = Vec::from_iter(self.inputs.iter().copied().zip(piece.inputs.clone()));
        let operand = |argument: &Argument| match *argument {
            Argument::Input(number) => own[usize::from(number)],
            Argument::Held(value) => (
                self.terms.constant(64, value),
                KnownBits::exactly(64, value),
            ),
            Argument::Number(value) => (
                self.terms.constant(64, value as u64),
                KnownBits::exactly(64, value as u64),
            ),
            Argument::Open => (self.terms.variable(64), KnownBits::unknown(64)),
        };
        let operands = Vec::from_iter(with.iter().map(operand));
        let [old, new] = [(&piece.formula, &own), (its, &operands)].map(|(formula, inputs)| {
            let terms = self.translate(formula, inputs);
            let result = self
                .terms
                .resize(terms[formula.result as usize], self.whole);
            let address = formula.access.map(|each| terms[each.address as usize]);
            (
                self.terms.binary_with(Op::And, result, piece.wanted),
                address,
            )
        });
        let is_last = self.values.is_some();
        if is_last && let Some(simpler) = self.without_addend(piece, [old.0, new.0]) {
            return prove(&simpler, its, with, self.whole);
        }
        let mut differs = self.terms.binary(Op::NotEqual, old.0, new.0);
        if let Some((first, second)) = old.1.zip(new.1) {
            let elsewhere = self.terms.binary(Op::NotEqual, first, second);
            differs = self.terms.binary(Op::Or, differs, elsewhere);
        }
        let goal = self.terms.binary(Op::And, differs, self.given);
        match self.terms.solve_within(goal, conflicts, &mut { WORK }) {
            Answer::Never => Verdict::Same,
            Answer::GaveUp
                if is_last && self.terms.is_refuted_by_diagram(goal, DIAGRAM_STEPS[1]) =>
            {
                Verdict::Same
            }
            Answer::GaveUp => Verdict::GaveUp,
            Answer::Model(model) => {
                let mut inputs = [0; MOST_INPUTS];
                let each = inputs.iter_mut().zip(&self.inputs);
                each.for_each(|(input, &term)| {
                    *input = self.terms.eval(term, |each| model.value(each))
                });
                Verdict::Differs(piece.row(inputs, model.value(self.loaded), &mut Vec::new()))
            }
        }
    }

    /// The piece with zero for an input that cancels out of the results' difference. A compiler mixes an
    /// accumulator into the parts of a sum, which are then like none of the instruction's.
    fn without_addend(&self, piece: &Piece, results: [Term; 2]) -> Option<Piece> {
        (results[0] != results[1] && piece.formula.access.is_none()).then_some(())?;
        let left = self
            .terms
            .cone(&polynomial::difference(&self.terms, results)?);
        let any = KnownBits::unknown(self.whole);
        let is_idle =
            |&at: &usize| piece.inputs[at] == any && left.binary_search(&self.inputs[at]).is_err();
        let mut simpler = piece.clone();
        simpler.inputs[(0..piece.inputs.len()).find(is_idle)?] = KnownBits::exactly(self.whole, 0);
        Some(simpler).filter(|_| !left.is_empty())
    }

    fn require(&mut self, holds: Term) {
        self.given = self.terms.binary(Op::And, self.given, holds);
    }

    fn assume(&mut self, term: Term, known: KnownBits) {
        if known == KnownBits::unknown(known.width) {
            return;
        }
        let bits = (self.terms).binary_with(Op::And, term, known.zeros | known.ones);
        let has_bits = self.terms.binary_with(Op::Equal, bits, known.ones);
        let least = self.terms.constant(known.width, known.min as u64);
        let is_above = self.terms.binary(Op::LessOrEqualSigned, least, term);
        let is_below = (self.terms).binary_with(Op::LessOrEqualSigned, term, known.max as u64);
        for holds in [has_bits, is_above, is_below] {
            self.require(holds);
        }
    }

    /// A term for each step.
    fn translate(&mut self, formula: &Formula, inputs: &[(Term, KnownBits)]) -> Vec<Term> {
        let mut side = Side {
            formula,
            known: Vec::new(),
            terms: Vec::new(),
        };
        for step in &formula.steps {
            let (width, term) = (step.width, |id: StepId| side.terms[id as usize]);
            let new = match step.kind {
                Kind::Input(input) => self.terms.resize(inputs[input as usize].0, width),
                Kind::Number(value) => self.terms.constant(width, value),
                Kind::Loaded => self.terms.resize(self.loaded, width),
                Kind::Lookup(table, index) => {
                    self.lookup(&formula.tables[table as usize], term(index), width)
                }
                Kind::Apply(op @ (Op::ZeroExtend | Op::SignExtend | Op::Truncate), [from, ..]) => {
                    self.resized(&side, from, op, width, DEEPEST_SUM)
                }
                Kind::Apply(Op::Mul, [a, b, _]) => {
                    self.product([a, b].map(|id| (term(id), side.known[id as usize])))
                }
                Kind::Apply(Op::MulHighUnsigned, [a, b, _])
                    if [a, b].iter().all(|&id| side.known[id as usize].min >= 0) =>
                {
                    self.terms.binary(Op::MulHighSigned, term(a), term(b))
                }
                Kind::Apply(op, args) => self.terms.apply(op, width, &args.map(term)[..op.arity()]),
            };
            let new = self.settle(new);
            let known = step.known(&side.known, |input| inputs[input as usize].1);
            side.known.push(match step.kind {
                Kind::Apply(Op::Sub | Op::Select, _) => self.tightened(new, known),
                _ => known,
            });
            side.terms.push(new);
        }
        side.terms
    }

    fn lookup(&mut self, table: &Table, index: Term, width: u8) -> Term {
        let mut place = self.terms.binary_with(Op::Sub, index, table.first);
        let entries = table.entries.iter();
        let mut choices = Vec::from_iter(entries.map(|&each| self.terms.constant(width, each)));
        while choices.len() > 1 {
            let is_odd = self.terms.resize(place, 1);
            let pairs = choices.chunks(2);
            choices = Vec::from_iter(pairs.map(|two| self.terms.select(is_odd, two[1], two[0])));
            place = self.terms.binary_with(Op::ShiftRight, place, 1);
        }
        choices[0]
    }

    /// A step at another width. A sum becomes one of that width, where that is the same.
    fn resized(&mut self, side: &Side, id: StepId, op: Op, width: u8, depth: u32) -> Term {
        let cannot_wrap = |[a, b]: [KnownBits; 2]| {
            let most = mask(a.width);
            match op {
                Op::ZeroExtend => {
                    (a.unsigned().1.checked_add(b.unsigned().1)) <= Some(most) && a.width < 64
                }
                _ => a.sign_bits().min(b.sign_bits()) > 1,
            }
        };
        let term = match side.formula[id].kind {
            Kind::Apply(sum @ (Op::Add | Op::Sub), [a, b, _])
                if depth > 0
                    && self.values.is_some()
                    && (op == Op::Truncate
                        || ((op, sum) != (Op::ZeroExtend, Op::Sub)
                            && cannot_wrap([a, b].map(|each| side.known[each as usize])))) =>
            {
                let [a, b] = [a, b].map(|each| self.resized(side, each, op, width, depth - 1));
                self.terms.binary(sum, a, b)
            }
            _ => self.terms.apply(op, width, &[side.terms[id as usize]]),
        };
        self.settle(term)
    }

    /// A product of any width, in terms of those of whole registers.
    fn product(&mut self, factors: [(Term, KnownBits); 2]) -> Term {
        let (width, whole) = (factors[0].1.width, self.whole);
        if width > 2 * whole {
            return self.terms.binary(Op::Mul, factors[0].0, factors[1].0);
        }
        let lows = factors.map(|(term, known)| {
            let low = self.terms.resize_signed(term, whole);
            let known = match width < whole {
                true => KnownBits::apply(Op::SignExtend, whole, [known; 3]),
                false => known.resized(whole),
            };
            (self.settle(low), known)
        });
        let low = self.whole_product(lows);
        let [(_, a), (_, b)] = factors;
        let is_signed = |known: KnownBits| known.sign_bits() + u32::from(whole) > width.into();
        if width <= whole || is_signed(KnownBits::apply(Op::Mul, width, [a, b, a])) {
            return self.terms.resize_signed(low, width);
        }
        let (left, right) = (lows[0].0, lows[1].0);
        let mut high = self.terms.binary(Op::MulHighSigned, left, right);
        if !(is_signed(a) && is_signed(b)) {
            high = self.terms.binary(Op::MulHighUnsigned, left, right);
            // Each factor's high word adds its product with the other's low word.
            for ((term, known), own, other) in
                [(factors[0], left, lows[1]), (factors[1], right, lows[0])]
            {
                if known.unsigned().1 <= mask(whole) {
                    continue;
                } else if is_signed(known) {
                    let is_negative = self.terms.binary_with(Op::LessSigned, own, 0);
                    let zero = self.terms.constant(whole, 0);
                    let excess = self.terms.select(is_negative, other.0, zero);
                    high = self.terms.binary(Op::Sub, high, excess);
                } else {
                    let top = self.terms.binary_with(Op::ShiftRight, term, whole.into());
                    let top = self.terms.resize(top, whole);
                    let top = (self.settle(top), KnownBits::unknown(whole));
                    let cross = self.whole_product([top, other]);
                    high = self.terms.binary(Op::Add, high, cross);
                }
            }
        }
        let high = self.settle(high);
        let [high, low] = [high, low].map(|half| self.terms.resize(half, width));
        let high = self.terms.binary_with(Op::ShiftLeft, high, whole.into());
        self.terms.binary(Op::Or, high, low)
    }

    /// Also says what the solver cannot see of an unknown: its range, and which others share its low bits.
    fn whole_product(&mut self, [(left, a), (right, b)]: [(Term, KnownBits); 2]) -> Term {
        // A constant such as -4 has many ones, each of which would be an adder.
        for (constant, other) in [(left, (right, b)), (right, (left, a))] {
            let value = self.terms.as_constant(constant).unwrap_or(0);
            let opposite = value.wrapping_neg() & mask(self.whole);
            if opposite.count_ones() <= 2 && value.count_ones() > 2 {
                let factor = (
                    self.terms.constant(self.whole, opposite),
                    KnownBits::exactly(self.whole, opposite),
                );
                let (product, zero) = (
                    self.whole_product([other, factor]),
                    self.terms.constant(self.whole, 0),
                );
                return self.terms.binary(Op::Sub, zero, product);
            }
        }
        let product = self.terms.binary(Op::Mul, left, right);
        if self.products.iter().any(|each| each[0] == product) {
            return product;
        }
        self.assume(product, KnownBits::apply(Op::Mul, self.whole, [a, b, a]));
        for [other, first, second] in self.products.clone() {
            let [own, its] = [product, other].map(|each| self.sampled(each));
            let differences = own.iter().zip(&its).fold(0, |bits, (a, b)| bits | (a ^ b));
            let shared = (differences.trailing_zeros() as u8).min(self.whole);
            for (x, y) in [(first, second), (second, first)] {
                if shared >= 8 {
                    let [p, q, r] = [(left, x), (right, y), (product, other)].map(|(a, b)| {
                        let [a, b] = [a, b].map(|each| self.terms.resize(each, shared));
                        self.terms.binary(Op::Equal, a, b)
                    });
                    let (both, always) = (self.terms.binary(Op::And, p, q), self.terms.bit(true));
                    let implication = self.terms.select(both, r, always);
                    self.require(implication);
                }
            }
        }
        self.products.push([product, left, right]);
        product
    }

    fn sampled(&mut self, term: Term) -> Vec<u64> {
        let (terms, Some(values)) = (&self.terms, &mut self.values) else {
            return Vec::new();
        };
        let mut pending = vec![term];
        while let Some(&top) = pending.last() {
            let (width, rows) = (terms.width(top), 0..self.rows);
            let column = match terms.kind(top) {
                _ if values.contains_key(&top) => None,
                bitvec::Kind::Constant(value) => Some(vec![value; self.rows]),
                bitvec::Kind::Variable => {
                    let any = |row| random(row as u64, top.index() as u64) & mask(width);
                    Some(rows.map(any).collect())
                }
                bitvec::Kind::Apply(op, args) => {
                    if let Some(&arg) = args.iter().find(|arg| !values.contains_key(arg)) {
                        pending.push(arg);
                        continue;
                    }
                    let (first, args) = (terms.width(args[0]), args.map(|arg| &values[&arg]));
                    let value = |row: usize| op.eval(width, first, args.map(|arg| arg[row]));
                    Some(rows.map(value).collect())
                }
            };
            values.extend(column.map(|column| (top, column)));
            pending.pop();
        }
        values[&term].clone()
    }

    /// Whether a little work shows that a bit is clear.
    fn never_holds(&mut self, bit: Term) -> bool {
        let goal = self.terms.binary(Op::And, bit, self.given);
        match self.terms.solve_within(goal, CONFLICTS[1], &mut self.work) {
            Answer::GaveUp => {
                let steps = DIAGRAM_STEPS[0].min((self.work / WORK_OF_A_STEP) as usize);
                self.work -= steps as u64 * WORK_OF_A_STEP;
                self.terms.is_refuted_by_diagram(goal, steps)
            }
            answer => answer == Answer::Never,
        }
    }

    /// Adds the high bits that are proved clear. Ranges do not show that a difference is never negative.
    fn tightened(&mut self, term: Term, known: KnownBits) -> KnownBits {
        let seen = self.sampled(term).into_iter().max();
        let bits = seen.and_then(|most| most.checked_next_power_of_two()?.checked_mul(2));
        let Some(most) = bits
            .map(|limit| limit - 1)
            .filter(|&most| most < known.unsigned().1)
        else {
            return known;
        };
        let limit = self.terms.constant(known.width, most);
        let exceeds = self.terms.binary(Op::LessUnsigned, limit, term);
        match self.never_holds(exceeds) {
            true => {
                let low_bits = KnownBits::exactly(known.width, most);
                KnownBits::apply(Op::And, known.width, [known, low_bits, known])
            }
            false => known,
        }
    }

    /// The first term seen that is proved to be equal to this one.
    fn settle(&mut self, term: Term) -> Term {
        if self.values.is_none() || self.terms.as_constant(term).is_some() {
            return term;
        } else if let Some(&standing) = self.merged.get(&term) {
            return standing;
        }
        let key = (self.terms.width(term), self.sampled(term));
        let mut rivals = self.standing.get(&key).cloned().unwrap_or_default();
        rivals.truncate(2);
        if let Some(&first) = key
            .1
            .first()
            .filter(|_| key.1.windows(2).all(|two| two[0] == two[1]))
        {
            rivals = vec![self.terms.constant(key.0, first)];
        }
        let equal = rivals.into_iter().find(|&rival| {
            polynomial::are_equal(&self.terms, [term, rival]) || {
                let differs = self.terms.binary(Op::NotEqual, term, rival);
                self.never_holds(differs)
            }
        });
        if equal.is_none() {
            self.standing.entry(key).or_default().push(term);
        }
        *self.merged.entry(term).or_insert(equal.unwrap_or(term))
    }
}
