//! The identities of sums, products and comparisons. They are facts about the operators, and know
//! no instruction.

use super::graph::{Form, Forms, Graph, Term};
use tdopt_asm::machine::{Op, mask, sign_extend};

impl Graph<'_> {
    pub(super) fn add_arithmetic_forms(
        &mut self,
        op: Op,
        [left, right, _]: [Term; 3],
        forms: &mut Forms,
    ) {
        match (op, self[right].constant) {
            (Op::Add, Some(number)) => forms.extend(self.sum_of_sum(left, number)),
            (Op::Sub, Some(number)) => {
                forms.push(self.form_with_number(Op::Add, left, number.wrapping_neg()));
            }
            (Op::Sub, None) => forms.extend(self.magnitude(Op::Xor, left, right)),
            (Op::Mul, _) => self.add_narrow_products(left, right, forms),
            (Op::Xor, Some(1)) => forms.extend(self.opposite_truth(left)),
            (Op::MinSigned | Op::MaxSigned, Some(_)) => forms.extend(self.clamp(op, left, right)),
            (Op::Add | Op::Xor | Op::And | Op::Or, None) => {
                for (a, b) in [(left, right), (right, left)] {
                    forms.extend(match op {
                        Op::Add => self.products_outermost(a, b, 2),
                        Op::Xor => self.magnitude(Op::Add, a, b),
                        Op::And => self.one_sign(a, b),
                        _ => self.rotation(a, b),
                    });
                }
            }
            _ => {}
        }
    }

    fn sum_of_sum(&mut self, sum: Term, number: u64) -> Option<Form> {
        let (base, first) = self.find_with_number(sum, Op::Add)?;
        Some(match first.wrapping_add(number) & mask(self[sum].width) {
            0 => Form::Same(base),
            total => self.form_with_number(Op::Add, base, total),
        })
    }

    /// `(a * b + c) + d` is `(c + d) + a * b`, in which one more product can be accumulated.
    fn products_outermost(&mut self, sum: Term, addend: Term, depth: u32) -> Option<Form> {
        let is_product = |term| matches!(self.forms(term), [Form::Apply(Op::Mul, _), ..]);
        let &Form::Apply(Op::Add, [a, b, _]) = self.forms(sum).first()? else {
            return None;
        };
        let (product, rest) = if is_product(b) { (b, a) } else { (a, b) };
        // Where each sum already ends in a product, there is nothing to gain.
        (is_product(product) && !is_product(addend)).then_some(())?;
        let deeper = depth.checked_sub(1);
        let deeper = deeper.and_then(|depth| self.products_outermost(rest, addend, depth));
        let is_rest_product = matches!(self.forms(rest), [Form::Apply(Op::Mul, _), ..]);
        let form = deeper.or(is_rest_product.then(|| Form::of(Op::Add, &[addend, rest])))?;
        let inner = self.term(self[sum].width, Forms::from_slice(&[form]));
        Some(Form::of(Op::Add, &[inner, product]))
    }

    /// Factors that fit half the width are extensions of their low halves.
    fn add_narrow_products(&mut self, left: Term, right: Term, forms: &mut Forms) {
        let (width, half) = (self[left].width, self[left].width / 2);
        let both = self[left].known.join(self[right].known);
        let is_unsigned = half > 0 && both.zeros | mask(half) == mask(width);
        for (op, fits) in [
            (
                Op::SignExtend,
                half > 0 && both.sign_bits() > u32::from(width - half),
            ),
            (Op::ZeroExtend, is_unsigned),
        ] {
            if fits {
                let factors = [left, right].map(|factor| {
                    let low = self.low(factor, half);
                    self.extend(op, low, width)
                });
                forms.push(Form::of(Op::Mul, &factors));
            }
        }
    }

    /// The condition that holds exactly when this one does not.
    pub(super) fn opposite(&mut self, condition: Term) -> Term {
        use Op::*;
        let form = match self.forms(condition).first() {
            Some(&Form::Flags(table)) => Form::Flags(!table),
            Some(&Form::Apply(op, [a, b, _])) if op.is_comparison() => match op {
                Equal => Form::of(NotEqual, &[a, b]),
                NotEqual => Form::of(Equal, &[a, b]),
                LessSigned => Form::of(LessOrEqualSigned, &[b, a]),
                LessUnsigned => Form::of(LessOrEqualUnsigned, &[b, a]),
                LessOrEqualSigned => Form::of(LessSigned, &[b, a]),
                _ => Form::of(LessUnsigned, &[b, a]),
            },
            _ => self.form_with_number(Xor, condition, 1),
        };
        self.term(1, Forms::from_slice(&[form]))
    }

    fn opposite_truth(&mut self, truth: Term) -> Option<Form> {
        let [condition, ..] = self.find(truth, Op::ZeroExtend)?;
        (self[condition].width == 1).then(|| Form::of(Op::ZeroExtend, &[self.opposite(condition)]))
    }

    /// Two bounds may be applied in either order.
    fn clamp(&mut self, op: Op, bounded: Term, bound: Term) -> Option<Form> {
        let is_upper = op == Op::MinSigned;
        let other = if is_upper {
            Op::MaxSigned
        } else {
            Op::MinSigned
        };
        let [value, first, _] = self.find(bounded, other)?;
        let number = |term: Term| Some(sign_extend(self[term].constant?, self[term].width));
        let is_ordered = (number(first)? <= number(bound)?) == is_upper;
        is_ordered.then(|| Form::of(other, &[self.plain(op, &[value, bound]), first]))
    }

    /// The term whose sign fills all of `spread`.
    fn sign_source(&self, spread: Term) -> Option<Term> {
        let top = u64::from(self[spread].width) - 1;
        let (source, by) = self.find_with_number(spread, Op::ShiftRightSigned)?;
        (by == top).then_some(source)
    }

    /// With `s` the sign of `x`, both `(x ^ s) - s` and `(x + s) ^ s` are its magnitude.
    fn magnitude(&mut self, inner: Op, combined: Term, spread: Term) -> Option<Form> {
        let (value, [a, b, _]) = (self.sign_source(spread)?, self.find(combined, inner)?);
        let is_magnitude = [(a, b), (b, a)].contains(&(value, spread));
        is_magnitude.then(|| Form::of(Op::MaxSigned, &[value, self.negate(value)]))
    }

    /// A value masked by its own sign, or by the opposite, is bounded by zero.
    fn one_sign(&mut self, value: Term, spread: Term) -> Option<Form> {
        let inverted = |term: Term| {
            let (source, bits) = self.find_with_number(term, Op::Xor)?;
            (bits == mask(self[term].width)).then_some(source)
        };
        let source = self.sign_source(spread);
        let is_opposite = source.and_then(inverted) == Some(value)
            || inverted(spread).and_then(|inner| self.sign_source(inner)) == Some(value);
        let op = match source {
            _ if is_opposite => Op::MaxSigned,
            Some(source) if source == value => Op::MinSigned,
            _ => return None,
        };
        Some(self.form_with_number(op, value, 0))
    }

    /// Opposite shifts by amounts that add up to the width are a rotation.
    fn rotation(&self, raised: Term, lowered: Term) -> Option<Form> {
        let [value, up, _] = self.find(raised, Op::ShiftLeft)?;
        let [same, down, _] = self.find(lowered, Op::ShiftRight)?;
        let last = u64::from(self[value].width) - 1;
        let unmasked = |amount: Term| {
            let (mut inner, bits) = self.find_with_number(amount, Op::And)?;
            while let Some((next, _)) =
                (self.find_with_number(inner, Op::And)).filter(|each| each.1 & last == last)
            {
                inner = next;
            }
            (bits == last && (last + 1).is_power_of_two()).then_some(inner)
        };
        let is_negation = |a: Term, b: Term| {
            self.find(a, Op::Sub).is_some_and(|[total, taken, _]| {
                taken == b && self[total].constant.is_some_and(|total| total & last == 0)
            })
        };
        let (a, b) = (unmasked(up)?, unmasked(down)?);
        (value == same && (is_negation(a, b) || is_negation(b, a)))
            .then(|| Form::of(Op::RotateRight, &[value, down]))
    }
}
