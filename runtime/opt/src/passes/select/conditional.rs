//! The identities of a choice between two values: as a bound, as a masked sum, or as it is.

use super::graph::{Form, Forms, Graph, Term};
use smallvec::smallvec;
use tdopt_asm::machine::{Op, mask, sign_extend};

/// A condition, with the other ways to put it in a register.
#[derive(Clone, Copy)]
struct Side {
    /// One bit.
    holds: Term,
    /// One or zero.
    truth: Term,
    /// All ones or zero.
    spread: Term,
}

/// A condition and its opposite.
#[derive(Clone, Copy)]
pub struct Condition([Side; 2]);

/// Says that `left` is less than `right`, or perhaps equal.
#[derive(Clone, Copy)]
struct Order {
    left: Term,
    right: Term,
    is_signed: bool,
    is_strict: bool,
}

impl Graph<'_> {
    pub fn condition(&mut self, holds: Term) -> Condition {
        let both = [holds, self.opposite(holds)];
        let truths = both.map(|each| self.truth(each));
        Condition([0, 1].map(|side| {
            let (truth, untruth) = (truths[side], truths[1 - side]);
            let mut tests: Forms = smallvec![Form::Same(both[side])];
            tests.push(self.form_with_number(Op::Equal, untruth, 0));
            tests.push(self.form_with_number(Op::NotEqual, truth, 0));
            for op in [Op::Equal, Op::NotEqual] {
                if let Some(difference) = self.difference(both[side], op) {
                    tests.push(self.form_with_number(op, difference, 0));
                }
            }
            let mut spreads: Forms = smallvec![Form::of(Op::SignExtend, &[both[side]])];
            spreads.push(Form::of(Op::Sub, &[self.number(self.whole, 0), truth]));
            spreads.push(self.form_with_number(Op::Add, untruth, u64::MAX));
            if let Some((value, 0)) = self.find_with_number(both[side], Op::LessSigned)
                && self[value].width == self.whole
            {
                let top = u64::from(self.whole) - 1;
                spreads.push(self.form_with_number(Op::ShiftRightSigned, value, top));
            }
            Side {
                holds: self.term(1, tests),
                truth,
                spread: self.term(self.whole, spreads),
            }
        }))
    }

    /// A term that is zero exactly when the two sides of a test for equality are equal.
    fn difference(&mut self, condition: Term, op: Op) -> Option<Term> {
        let [a, b, _] = self.find(condition, op)?;
        let mut forms: Forms = smallvec![Form::of(Op::Xor, &[a, b])];
        match self[b].constant {
            Some(0) => return Some(a),
            Some(number) => forms.push(self.form_with_number(Op::Add, a, number.wrapping_neg())),
            None => {}
        }
        Some(self.term(self[a].width, forms))
    }

    fn order(&self, condition: Term) -> Option<Order> {
        let kinds = [
            (Op::LessSigned, true, true),
            (Op::LessOrEqualSigned, true, false),
            (Op::LessUnsigned, false, true),
            (Op::LessOrEqualUnsigned, false, false),
        ];
        kinds.into_iter().find_map(|(op, is_signed, is_strict)| {
            let [left, right, _] = self.find(condition, op)?;
            Some(Order {
                left,
                right,
                is_signed,
                is_strict,
            })
        })
    }

    fn value(&self, term: Term, is_signed: bool) -> Option<i128> {
        let (bits, width) = (self[term].constant?, self[term].width);
        Some(if is_signed {
            sign_extend(bits, width).into()
        } else {
            bits.into()
        })
    }

    /// The constant next to this one, unless that wraps around.
    fn beside(&mut self, term: Term, step: i128, is_signed: bool) -> Option<Term> {
        let value = self.value(term, is_signed)? + step;
        let next = self.number(self[term].width, value as u64);
        (self.value(next, is_signed) == Some(value)).then_some(next)
    }

    /// A condition as one or zero, in terms of strict comparisons too.
    fn truth(&mut self, condition: Term) -> Term {
        let mut tests = vec![condition];
        let mut forms = Forms::new();
        if let Some(difference) = self.difference(condition, Op::Equal) {
            tests.push(self.with_number(Op::LessUnsigned, difference, 1));
        } else if let Some(difference) = self.difference(condition, Op::NotEqual) {
            let zero = self.number(self[difference].width, 0);
            tests.push(self.plain(Op::LessUnsigned, &[zero, difference]));
        } else if let Some(order) = self.order(condition) {
            let (left, right, is_signed) = (order.left, order.right, order.is_signed);
            let less = [Op::LessUnsigned, Op::LessSigned][usize::from(is_signed)];
            let mut opposites = Vec::new();
            if order.is_strict {
                opposites.extend(self.beside(left, 1, is_signed).map(|next| [right, next]));
            } else {
                opposites.push([right, left]);
                let above = self.beside(right, 1, is_signed).map(|next| [left, next]);
                let below = self.beside(left, -1, is_signed).map(|next| [next, right]);
                tests.extend(above.or(below).map(|pair| self.plain(less, &pair)));
            }
            for pair in opposites {
                let opposite = self.plain(less, &pair);
                let untruth = self.extend(Op::ZeroExtend, opposite, self.whole);
                forms.push(self.form_with_number(Op::Xor, untruth, 1));
            }
        }
        let direct = tests.iter().map(|&test| Form::of(Op::ZeroExtend, &[test]));
        self.term(self.whole, direct.chain(forms).collect())
    }

    /// `yes` if the condition holds, and else `no`. Both are whole registers.
    pub fn choose(&mut self, Condition([on, off]): Condition, yes: Term, no: Term) -> Term {
        if self.is_same(yes, no) {
            return yes;
        }
        let mut forms = Forms::new();
        for (sides, a, b) in [([on, off], yes, no), ([off, on], no, yes)] {
            forms.push(Form::of(Op::Select, &[sides[0].holds, a, b]));
            forms.extend(self.bound(sides[0].holds, a, b).map(Form::Same));
            if let Some((op, change)) = self.change(b, a) {
                let masked = self.masked(sides, change);
                forms.push(Form::Same(self.plain(op, &[b, masked])));
            }
        }
        if ![yes, no].iter().any(|&each| self[each].constant == Some(0)) {
            let halves = [self.masked([on, off], yes), self.masked([off, on], no)];
            forms.push(Form::of(Op::Or, &halves));
            let difference = self.plain(Op::Xor, &[yes, no]);
            let masked = self.masked([on, off], difference);
            forms.push(Form::of(Op::Xor, &[masked, no]));
        }
        self.term(self.whole, forms)
    }

    /// An operator for which zero does nothing, and the second argument that takes `from` to `to`.
    fn change(&mut self, from: Term, to: Term) -> Option<(Op, Term)> {
        match (self[from].constant, self[to].constant) {
            (Some(0), _) => return Some((Op::Or, to)),
            (Some(from), Some(to)) => {
                return Some((Op::Add, self.number(self.whole, to.wrapping_sub(from))));
            }
            _ => {}
        }
        if let Some((base, amount)) = self.find_with_number(to, Op::Add)
            && (base, amount) == (from, mask(self.whole))
        {
            return Some((Op::Sub, self.number(self.whole, 1)));
        }
        let mut ops = [Op::Add, Op::Sub, Op::Or, Op::Xor].into_iter();
        ops.find_map(|op| match self.find(to, op)? {
            [a, b, _] if a == from => Some((op, b)),
            [a, b, _] if b == from && op.is_commutative() => Some((op, a)),
            _ => None,
        })
    }

    /// `value` if the first side holds, and else zero.
    fn masked(&mut self, [on, off]: [Side; 2], value: Term) -> Term {
        let zero = self.number(self.whole, 0);
        let mut forms: Forms = smallvec![
            Form::of(Op::Select, &[on.holds, value, zero]),
            Form::of(Op::Select, &[off.holds, zero, value]),
            Form::of(Op::And, &[on.spread, value]),
        ];
        match self[value].constant {
            Some(1) => return on.truth,
            Some(bits) if bits == mask(self.whole) => return on.spread,
            Some(bit) if bit.is_power_of_two() => {
                let place = bit.trailing_zeros().into();
                forms.push(self.form_with_number(Op::ShiftLeft, on.truth, place));
            }
            _ => {}
        }
        self.term(self.whole, forms)
    }

    /// The choice as a minimum or a maximum, if it is one.
    fn bound(&mut self, condition: Term, yes: Term, no: Term) -> Option<Term> {
        let order = self.order(condition)?;
        let (value, limit, is_signed) = (order.left, order.right, order.is_signed);
        (self[value].width == self.whole).then_some(())?;
        let [least, most] = match is_signed {
            true => [Op::MinSigned, Op::MaxSigned],
            false => [Op::MinUnsigned, Op::MaxUnsigned],
        };
        // Where the two ways meet, it does not matter which is taken.
        let end = (self.value(limit, is_signed)).map(|last| last + i128::from(!order.is_strict));
        let is_edge = |number: i128| end.is_some_and(|end| number == end || number == end - 1);
        let is_limit = |term| term == limit || self.value(term, is_signed).is_some_and(is_edge);
        let is_negation = |term| {
            let parts = self.find(term, Op::Sub);
            parts.is_some_and(|[zero, taken, _]| self[zero].constant == Some(0) && taken == value)
        };
        // The value may already be bounded on its other side.
        let is_value = |term, other: Op, bound| {
            let inner = self.find(term, other).filter(|parts| parts[0] == value);
            let first = inner.and_then(|parts| self.value(parts[1], is_signed));
            let both = first.zip(self.value(bound, is_signed));
            term == value
                || both.is_some_and(|(first, bound)| match other == most {
                    true => first < bound,
                    false => first > bound,
                })
        };
        let is_negated = |kept: Term, other: Term| {
            is_edge(0) && is_signed && kept == value && is_negation(other)
        };
        let (op, args) = if (is_limit(no) && is_value(yes, most, no)) || is_negated(yes, no) {
            (least, [yes, no])
        } else if (is_limit(yes) && is_value(no, least, yes)) || is_negated(no, yes) {
            (most, [no, yes])
        } else {
            return None;
        };
        Some(self.apply(op, self.whole, &args))
    }
}
