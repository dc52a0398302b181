//! Symbolic values, numbered so that two which are equal always hold the same bits.
//!
//! Every value is as wide as an address, and narrower ones are extended with zeros. Masks and sign
//! extensions are spelt as sums where they can be, so that the usual ways to compute one agree.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use std::sync::Arc;
use tdopt_asm::machine::{Op, Reg, mask, sign_extend};

/// A longer sum counts as a value of its own, which keeps the work linear.
const MOST_PARTS: usize = 24;
const DEEPEST_SELECTION: u8 = 4;
const SAMPLES: u32 = 256;
const DEEPEST_SAMPLE: u8 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term(u32);

impl Term {
    pub const ZERO: Term = Term(0);
}

/// A term plus a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value {
    pub term: Term,
    pub offset: i64,
}

impl Value {
    pub fn number(self) -> Option<i64> {
        (self.term == Term::ZERO).then_some(self.offset)
    }
}

impl From<Term> for Value {
    fn from(term: Term) -> Value {
        Value { term, offset: 0 }
    }
}

/// Terms and their factors, in order.
pub type Parts = SmallVec<[(Term, i64); 4]>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Unknown,
    /// What a register held when the function was entered.
    Entry(Reg),
    Symbol(Arc<str>),
    Sum(Parts),
    /// A sum that is too long to take apart.
    Whole(Value),
    Apply(Op, [Value; 2]),
    /// `version` tells which stores came before it.
    Load {
        address: Value,
        bytes: u8,
        version: u64,
    },
    /// Some function of the values, told apart from others by the number.
    Opaque(u64, Vec<Value>),
}

pub struct Values {
    pub width: u8,
    /// Each with the greatest number that it may be.
    nodes: Vec<(Node, u64)>,
    terms: FxHashMap<Node, Term>,
}

impl Values {
    pub fn new(width: u8) -> Values {
        Values {
            width,
            nodes: vec![(Node::Sum(Parts::new()), 0)],
            terms: FxHashMap::default(),
        }
    }

    pub fn node(&self, term: Term) -> &Node {
        &self.nodes[term.0 as usize].0
    }

    pub fn unknown(&mut self) -> Value {
        self.nodes.push((Node::Unknown, mask(self.width)));
        Term(self.nodes.len() as u32 - 1).into()
    }

    /// A number that no other call gives.
    pub fn new_version(&mut self) -> u64 {
        self.unknown().term.0.into()
    }

    pub fn of(&mut self, node: Node) -> Value {
        if let Some(&term) = self.terms.get(&node) {
            return term.into();
        }
        let term = Term(self.nodes.len() as u32);
        self.nodes.push((node.clone(), self.limit(&node)));
        self.terms.insert(node, term);
        term.into()
    }

    fn limit(&self, node: &Node) -> u64 {
        let filled = |most: u64| u64::MAX.checked_shr(most.leading_zeros()).unwrap_or(0);
        match *node {
            Node::Load { bytes, .. } => mask((8 * bytes).min(self.width)),
            Node::Apply(op, _) if op.is_comparison() => 1,
            Node::Apply(Op::And, [a, b]) => self.most(a).min(self.most(b)),
            Node::Apply(Op::Or | Op::Xor, [a, b]) => filled(self.most(a) | self.most(b)),
            Node::Apply(Op::ShiftRight, [a, b]) => self.most(a) >> b.number().unwrap_or(0),
            _ => mask(self.width),
        }
    }

    /// The least and the greatest that a value may be, before it wraps round.
    fn bounds(&self, value: Value) -> [i128; 2] {
        let mut bounds = [i128::from(value.offset); 2];
        for (term, factor) in self.parts(value.term) {
            let reach = i128::from(factor) * i128::from(self.nodes[term.0 as usize].1);
            let bound = &mut bounds[usize::from(factor > 0)];
            *bound = bound.saturating_add(reach);
        }
        bounds
    }

    /// The greatest that a value may be, taken as unsigned.
    pub fn most(&self, value: Value) -> u64 {
        let all = mask(self.width);
        match (value.number(), self.bounds(value)) {
            (Some(number), _) => number as u64 & all,
            (None, [least, most]) if least >= 0 => most.min(all.into()) as u64,
            _ => all,
        }
    }

    fn low_zeros(&self, value: Value) -> u32 {
        let factors = self.parts(value.term).into_iter().map(|part| part.1);
        factors
            .fold(value.offset, |all, each| all | each)
            .trailing_zeros()
    }

    pub fn wrapped(&self, number: i64) -> i64 {
        sign_extend(number as u64, self.width)
    }

    pub fn number(&self, number: i64) -> Value {
        self.offset(Term::ZERO.into(), number)
    }

    pub fn offset(&self, value: Value, amount: i64) -> Value {
        let offset = self.wrapped(value.offset.wrapping_add(amount));
        Value { offset, ..value }
    }

    pub fn parts(&self, term: Term) -> Parts {
        match self.node(term) {
            Node::Sum(parts) => parts.clone(),
            _ => smallvec![(term, 1)],
        }
    }

    fn sum(&mut self, mut parts: Parts, offset: i64) -> Value {
        parts.retain(|part| {
            part.1 = self.wrapped(part.1);
            part.1 != 0
        });
        let term = match parts[..] {
            [] => Term::ZERO,
            [(only, 1)] => only,
            _ => self.of(Node::Sum(parts)).term,
        };
        self.offset(term.into(), offset)
    }

    /// One value plus a multiple of another.
    pub fn plus(&mut self, value: Value, factor: i64, other: Value) -> Value {
        let offset = (value.offset).wrapping_add(other.offset.wrapping_mul(factor));
        if other.term == Term::ZERO {
            return self.offset(value.term.into(), offset);
        }
        let mut parts = self.parts(value.term);
        for (term, times) in self.parts(other.term) {
            let added = times.wrapping_mul(factor);
            match parts.binary_search_by_key(&term, |part| part.0) {
                Ok(place) => parts[place].1 = parts[place].1.wrapping_add(added),
                Err(place) => parts.insert(place, (term, added)),
            }
        }
        self.sum(parts, offset)
    }

    pub fn times(&mut self, value: Value, factor: i64) -> Value {
        self.plus(Term::ZERO.into(), factor, value)
    }

    /// A value over a number that divides each of its factors.
    pub fn divided(&mut self, value: Value, divisor: i64) -> Option<Value> {
        let exactly = |number: i64| (number.checked_rem(divisor)? == 0).then(|| number / divisor);
        let parts = self.parts(value.term).into_iter();
        let parts = parts.map(|(term, factor)| Some((term, exactly(factor)?)));
        Some(self.sum(parts.collect::<Option<_>>()?, exactly(value.offset)?))
    }

    /// The same value, with what `replacement` gives for some of the terms of its sum.
    pub fn substituted(
        &mut self,
        value: Value,
        replacement: impl Fn(Term) -> Option<Value>,
    ) -> Value {
        let mut result = value;
        for (term, factor) in self.parts(value.term) {
            if let Some(other) = replacement(term) {
                result = self.plus(result, factor.wrapping_neg(), term.into());
                result = self.plus(result, factor, other);
            }
        }
        result
    }

    /// So many of its lowest bits.
    pub fn low(&mut self, value: Value, bits: u8) -> Value {
        if bits >= self.width || self.most(value) <= mask(bits) {
            return value;
        }
        let mut bare = value;
        for (term, factor) in self.parts(value.term) {
            let needed = u32::from(bits).saturating_sub(factor.trailing_zeros());
            if let Node::Apply(Op::And, [inner, kept]) = *self.node(term)
                && kept
                    .number()
                    .is_some_and(|kept| kept.trailing_ones() >= needed)
            {
                bare = self.plus(bare, factor.wrapping_neg(), term.into());
                bare = self.plus(bare, factor, inner);
            }
        }
        let zeros = self.low_zeros(bare).min(bits.into()) as u8;
        if let Some(part) = self
            .divided(bare, 1 << zeros)
            .filter(|_| (1..bits).contains(&zeros))
        {
            let part = self.low(part, bits - zeros);
            return self.times(part, 1 << zeros);
        }
        let mut parts = self.parts(bare.term);
        parts
            .iter_mut()
            .for_each(|part| part.1 = sign_extend(part.1 as u64, bits));
        let bare = self.sum(parts, (bare.offset as u64 & mask(bits)) as i64);
        match self.most(bare) <= mask(bits) {
            true => bare,
            false => self.of(Node::Apply(Op::And, [bare, self.number(mask(bits) as i64)])),
        }
    }

    /// Its lowest bits as a signed number.
    pub fn signed(&mut self, value: Value, bits: u8) -> Value {
        if bits >= self.width {
            return value;
        }
        let half = 1 << (bits - 1);
        let biased = self.low(self.offset(value, half), bits);
        self.offset(biased, -half)
    }

    /// An operator on two whole values.
    pub fn apply(&mut self, op: Op, a: Value, b: Value) -> Value {
        let (width, all) = (self.width, mask(self.width));
        if let (Some(a), Some(b)) = (a.number(), b.number()) {
            let bits = op.eval(width, width, [a as u64 & all, b as u64 & all, 0]);
            return self.number(bits as i64);
        }
        if op.is_commutative() && a < b {
            return self.apply(op, b, a);
        }
        let is_shift = matches!(op, Op::ShiftLeft | Op::ShiftRight | Op::ShiftRightSigned);
        match (op, b.number()) {
            (Op::Add | Op::Sub, _) => {
                let sum = self.plus(a, if op == Op::Add { 1 } else { -1 }, b);
                match self.parts(sum.term).len() > MOST_PARTS {
                    true => self.of(Node::Whole(sum)),
                    false => sum,
                }
            }
            (Op::Mul, Some(factor)) => self.times(a, factor),
            (_, Some(amount)) if is_shift => self.shift(op, a, amount as u64 & all),
            (Op::And, Some(0)) => b,
            (Op::And, Some(kept))
                if kept.leading_zeros() + kept.count_ones() + kept.trailing_zeros() == 64 =>
            {
                let field = self.low(a, (64 - kept.leading_zeros()) as u8);
                let dropped = match kept.trailing_zeros() {
                    0 => self.number(0),
                    zeros => self.low(a, zeros as u8),
                };
                self.plus(field, -1, dropped)
            }
            (Op::Xor, Some(-1)) => self.plus(b, -1, a),
            (Op::Xor, Some(1)) if self.most(a) <= 1 => self.plus(b, -1, a),
            (Op::Or | Op::Xor, _) if self.are_disjoint(a, b) => self.plus(a, 1, b),
            (Op::And | Op::Or, _) if a == b => a,
            (Op::Or, Some(-1)) => b,
            (Op::Xor, _) => match [(a, b), (b, a)]
                .into_iter()
                .find_map(|(whole, part)| self.without(whole, part))
            {
                Some(rest) => rest,
                None if a == b => self.number(0),
                None => self.of(Node::Apply(op, [a, b])),
            },
            _ if op.is_comparison() => self.compare(op, a, b),
            _ => self.of(Node::Apply(op, [a, b])),
        }
    }

    /// The other operand, if `whole` is an exclusive or with `part`.
    fn without(&self, whole: Value, part: Value) -> Option<Value> {
        match *self.node(whole.term) {
            Node::Apply(Op::Xor, [a, b]) if whole.offset == 0 && (a == part || b == part) => {
                Some(if a == part { b } else { a })
            }
            _ => None,
        }
    }

    fn are_disjoint(&self, a: Value, b: Value) -> bool {
        let is_below = |a, b| 64 - self.most(a).leading_zeros() <= self.low_zeros(b);
        is_below(a, b) || is_below(b, a)
    }

    fn shift(&mut self, op: Op, value: Value, amount: u64) -> Value {
        let amount = match amount {
            0 => return value,
            _ if amount < self.width.into() => amount as u8,
            _ if op == Op::ShiftRightSigned => self.width - 1,
            _ => return self.number(0),
        };
        let (scale, count) = (1i64 << amount, self.number(amount.into()));
        if op == Op::ShiftLeft {
            return match *self.node(value.term) {
                Node::Apply(Op::ShiftRight | Op::ShiftRightSigned, [inner, by])
                    if by == count && value.offset == 0 =>
                {
                    self.apply(Op::And, inner, self.number(scale.wrapping_neg()))
                }
                _ => self.times(value, scale),
            };
        }
        if amount == self.width - 1 && self.low_zeros(value) < amount.into() {
            let is_negative = self.apply(Op::LessSigned, value, self.number(0));
            return self.times(is_negative, if op == Op::ShiftRight { 1 } else { -1 });
        }
        let is_signed = op == Op::ShiftRightSigned && self.most(value) > mask(self.width - 1);
        match self.divided(value, scale).filter(|_| scale > 0) {
            Some(part) if is_signed => self.signed(part, self.width - amount),
            Some(part) => self.low(part, self.width - amount),
            None if is_signed => self.of(Node::Apply(op, [value, count])),
            None => self.of(Node::Apply(Op::ShiftRight, [value, count])),
        }
    }

    /// Each comparison is an `Equal` to zero or a `Less`, or 1 minus that.
    fn compare(&mut self, op: Op, a: Value, b: Value) -> Value {
        let greatest = |op| match op {
            Op::LessSigned => mask(self.width - 1) as i64,
            _ => -1,
        };
        let opposite = match op {
            Op::Equal => {
                let difference = self.plus(a, -1, b);
                return self.is_zero(difference);
            }
            Op::NotEqual => self.apply(Op::Equal, a, b),
            Op::LessOrEqualSigned => self.apply(Op::LessSigned, b, a),
            Op::LessOrEqualUnsigned => self.apply(Op::LessUnsigned, b, a),
            Op::LessUnsigned if b.number() == Some(1) => return self.is_zero(a),
            _ if a.number().is_some_and(|least| least != greatest(op)) => {
                self.apply(op, b, self.offset(a, 1))
            }
            Op::LessSigned if self.most(a).max(self.most(b)) <= mask(self.width - 1) => {
                return self.compare(Op::LessUnsigned, a, b);
            }
            Op::LessUnsigned if b.number().is_some() && self.most(a) < self.most(b) => {
                return self.number(1);
            }
            _ if a == b || (op, b.number()) == (Op::LessUnsigned, Some(0)) => {
                return self.number(0);
            }
            _ => return self.of(Node::Apply(op, [a, b])),
        };
        self.plus(self.number(1), -1, opposite)
    }

    fn is_zero(&mut self, mut value: Value) -> Value {
        if let Some(number) = value.number() {
            return self.number((number == 0).into());
        }
        if let (&Node::Apply(Op::Xor, [a, b]), 0) = (self.node(value.term), value.offset) {
            return self.apply(Op::Equal, a, b);
        }
        if self.parts(value.term)[0].1 < 0 {
            value = self.times(value, -1);
        }
        match (self.most(value.term.into()), value.offset) {
            (0..=1, 0) => self.plus(self.number(1), -1, value),
            (0..=1, -1) => value.term.into(),
            _ => self.of(Node::Apply(Op::Equal, [value, self.number(0)])),
        }
    }

    /// The term that a condition depends on, and whether the condition holds when that is set.
    pub fn test(&self, condition: Value) -> (Value, bool) {
        match (&self.parts(condition.term)[..], condition.offset) {
            (&[(term, -1)], 1) => (term.into(), false),
            _ => (condition, true),
        }
    }

    /// What each term must be, where that follows from a test that holds.
    pub fn solutions(&mut self, test: Value) -> Vec<(Term, Value)> {
        let Node::Apply(Op::Equal, [zero, _]) = *self.node(test.term) else {
            return Vec::new();
        };
        let parts = self
            .parts(zero.term)
            .into_iter()
            .filter(|part| matches!(part.1, 1 | -1));
        parts
            .map(|(term, sign)| (term, self.plus(term.into(), -sign, zero)))
            .collect()
    }

    /// Whether `other` gives the same as a division by a constant, on samples of the dividend. A wrong
    /// step of the product that stands for one differs on most.
    pub fn is_same_quotient(&self, division: Value, other: Value) -> bool {
        use Op::*;
        let Node::Apply(DivSigned | DivUnsigned | RemSigned | RemUnsigned, [dividend, divisor]) =
            *self.node(division.term)
        else {
            return false;
        };
        let inputs = self.parts(dividend.term);
        let mut results = (0..SAMPLES).map(|seed| {
            [division, other].map(|each| self.sample(each, (&inputs, seed), DEEPEST_SAMPLE))
        });
        let first = self.sample(division, (&inputs, 0), DEEPEST_SAMPLE);
        let varies = results.clone().any(|pair| pair[0] != first);
        divisor.number().is_some() && varies && results.all(|[a, b]| a.is_some() && a == b)
    }

    fn sample(&self, value: Value, (inputs, seed): (&Parts, u32), depth: u8) -> Option<u64> {
        let mut sum = value.offset as u64;
        for (term, factor) in self.parts(value.term) {
            let bits = match *self.node(term) {
                _ if inputs.iter().any(|input| input.0 == term) => {
                    let bits = fingerprint((term, seed));
                    bits.checked_rem(self.most(term.into()).wrapping_add(1))
                        .unwrap_or(bits)
                }
                Node::Apply(op, operands) => {
                    let [a, b] = operands
                        .map(|each| self.sample(each, (inputs, seed), depth.checked_sub(1)?));
                    op.eval(self.width, self.width, [a?, b?, 0])
                }
                _ => return None,
            };
            sum = sum.wrapping_add(bits.wrapping_mul(factor as u64));
        }
        Some(sum & mask(self.width))
    }

    /// The first value if a condition holds and else the second, as one of `candidates` if any is that.
    pub fn selection(
        &mut self,
        condition: Value,
        [first, second]: [Value; 2],
        candidates: &[Value],
    ) -> Value {
        if first.term == second.term {
            return self.plus(second, first.offset.wrapping_sub(second.offset), condition);
        }
        let (test, holds_if_set) = self.test(condition);
        let is_bit = test.offset == 0 && self.most(test) == 1;
        let mut is_selection = |candidate: &Value| {
            [(holds_if_set, first), (!holds_if_set, second)]
                .into_iter()
                .all(|(is_set, wanted)| {
                    let known = (test.term, self.number(is_set.into()));
                    self.given(*candidate, known, DEEPEST_SELECTION)
                        == self.given(wanted, known, DEEPEST_SELECTION)
                })
        };
        let found = candidates
            .iter()
            .copied()
            .find(|each| is_bit && is_selection(each));
        found.unwrap_or_else(|| self.unknown())
    }

    /// A value, where one term is known to have another.
    fn given(&mut self, value: Value, known: (Term, Value), depth: u8) -> Value {
        let mut result = value;
        // A term is newer than those that it is made of.
        for (term, factor) in self
            .parts(value.term)
            .into_iter()
            .filter(|part| part.0 >= known.0)
        {
            let new = match *self.node(term) {
                _ if term == known.0 => known.1,
                Node::Apply(op, operands) if depth > 0 => {
                    let [a, b] = operands.map(|each| self.given(each, known, depth - 1));
                    self.apply(op, a, b)
                }
                _ => continue,
            };
            result = self.plus(result, factor.wrapping_neg(), term.into());
            result = self.plus(result, factor, new);
        }
        result
    }

    /// Whether one test compares a multiple of what the other does with zero.
    pub fn is_scaled(&mut self, test: Value, other: Value) -> bool {
        let nodes = [test, other].map(|each| self.node(each.term));
        let [
            &Node::Apply(Op::Equal, [a, _]),
            &Node::Apply(Op::Equal, [b, _]),
        ] = nodes
        else {
            return false;
        };
        let [first, second] = [a, b].map(|each| self.parts(each.term)[0].1);
        let is_multiple = |values: &mut Values, large, small, factor: Option<i64>| {
            factor.is_some_and(|factor| values.times(small, factor) == large)
        };
        is_multiple(self, a, b, first.checked_div(second))
            || is_multiple(self, b, a, second.checked_div(first))
    }
}

/// Tells things apart, alike on every machine.
pub fn fingerprint(of: impl std::hash::Hash) -> u64 {
    use std::hash::Hasher;
    let mut hasher = std::hash::DefaultHasher::new();
    of.hash(&mut hasher);
    hasher.finish()
}
