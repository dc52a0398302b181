//! Known bits. What is known of a value: some of its bits, and a signed range. Each sharpens the other.

use crate::analysis::branch::Relation;
use crate::{Inst, Var, constant};
use tdopt_asm::machine::{Expr, ExprKind, Op, Target, mask, sign_extend};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct KnownBits {
    pub width: u8,
    pub zeros: u64,
    pub ones: u64,
    pub min: i64,
    pub max: i64,
}

/// Every bit up to the highest of `bits`.
pub fn smear(bits: u64) -> u64 {
    u64::MAX.checked_shr(bits.leading_zeros()).unwrap_or(0)
}

impl KnownBits {
    pub fn unknown(width: u8) -> KnownBits {
        let max = (mask(width) >> 1) as i64;
        KnownBits {
            width,
            zeros: 0,
            ones: 0,
            min: !max,
            max,
        }
    }

    pub fn exactly(width: u8, value: u64) -> KnownBits {
        let signed = sign_extend(value, width);
        KnownBits {
            width,
            zeros: !value & mask(width),
            ones: value & mask(width),
            min: signed,
            max: signed,
        }
    }

    pub fn value(self) -> Option<u64> {
        (self.zeros | self.ones == mask(self.width)).then_some(self.ones)
    }

    /// How many high bits surely equal the sign, itself included.
    pub fn sign_bits(self) -> u32 {
        let spare = |bound: i64| (bound ^ (bound >> 63)).leading_zeros();
        spare(self.min).min(spare(self.max)) - (64 - u32::from(self.width))
    }

    /// The lowest and highest that it may be, read as unsigned.
    pub fn unsigned(self) -> (u64, u64) {
        let all = mask(self.width);
        if (self.min < 0) == (self.max < 0) {
            (self.min as u64 & all, self.max as u64 & all)
        } else {
            (self.ones, !self.zeros & all)
        }
    }

    fn with_bits(self, zeros: u64, ones: u64) -> KnownBits {
        let all = mask(self.width);
        KnownBits {
            zeros: self.zeros | (zeros & all),
            ones: self.ones | (ones & all),
            ..self
        }
    }

    /// For a result whose exact bounds are these, unless it wraps.
    fn unless_wrapped(self, min: i128, max: i128) -> KnownBits {
        let limits = KnownBits::unknown(self.width);
        if min < limits.min.into() || max > limits.max.into() {
            return self;
        }
        KnownBits {
            min: self.min.max(min as i64),
            max: self.max.min(max as i64),
            ..self
        }
    }

    /// Facts that contradict each other describe code that never runs, and are dropped.
    fn sharpened(self) -> KnownBits {
        let (all, sign) = (mask(self.width), 1 << (self.width - 1));
        let min = self
            .min
            .max(sign_extend(self.ones | (sign & !self.zeros), self.width));
        let max = self
            .max
            .min(sign_extend(!self.zeros & !(sign & !self.ones), self.width));
        let shared = all & !smear((min ^ max) as u64);
        let (zeros, ones) = (
            self.zeros | (shared & !min as u64),
            self.ones | (shared & min as u64),
        );
        if min > max || zeros & ones != 0 {
            return KnownBits::unknown(self.width);
        }
        KnownBits {
            width: self.width,
            zeros,
            ones,
            min,
            max,
        }
    }

    pub fn join(self, other: KnownBits) -> KnownBits {
        KnownBits {
            width: self.width,
            zeros: self.zeros & other.zeros,
            ones: self.ones & other.ones,
            min: self.min.min(other.min),
            max: self.max.max(other.max),
        }
    }

    /// Gives up each bound that has moved since `old`, and every bit above the lowest that has.
    pub fn widened(self, old: KnownBits) -> KnownBits {
        let limits = KnownBits::unknown(self.width);
        let lost = (old.zeros & !self.zeros) | (old.ones & !self.ones);
        let kept = if self.min < old.min || self.max > old.max {
            let unknown = lost | !(old.zeros | old.ones);
            (unknown & unknown.wrapping_neg()).wrapping_sub(1)
        } else {
            u64::MAX
        };
        KnownBits {
            width: self.width,
            zeros: self.zeros & kept,
            ones: self.ones & kept,
            min: if self.min < old.min {
                limits.min
            } else {
                self.min
            },
            max: if self.max > old.max {
                limits.max
            } else {
                self.max
            },
        }
        .sharpened()
    }

    /// Its low bits, or itself extended with zeros.
    pub fn resized(self, width: u8) -> KnownBits {
        let bits = KnownBits::unknown(width).with_bits(self.zeros | !mask(self.width), self.ones);
        match width.cmp(&self.width) {
            std::cmp::Ordering::Equal => self,
            std::cmp::Ordering::Less => bits
                .unless_wrapped(self.min.into(), self.max.into())
                .sharpened(),
            std::cmp::Ordering::Greater => {
                let (low, high) = self.unsigned();
                bits.unless_wrapped(low.into(), high.into()).sharpened()
            }
        }
    }

    /// Given that it stands so to `other`.
    pub fn given(self, relation: Relation, other: KnownBits) -> KnownBits {
        let within = |min: i128, max: i128| {
            let (min, max) = (min.max(self.min.into()), max.min(self.max.into()));
            if min > max {
                self
            } else {
                self.unless_wrapped(min, max)
            }
        };
        let (min, max, gap) = (
            i128::from(other.min),
            i128::from(other.max),
            i128::from(!relation.allows_equal()),
        );
        let differs = relation == Relation::DIFFERENT && min == max;
        match (relation.as_less(), relation.mirrored().as_less()) {
            _ if relation == Relation::DIFFERENT.negated() => {
                within(min, max).with_bits(other.zeros, other.ones)
            }
            _ if differs && other.min == self.min => within(min + 1, i128::MAX),
            _ if differs && other.max == self.max => within(i128::MIN, max - 1),
            (Some(true), _) => within(i128::MIN, max - gap),
            (_, Some(true)) => within(min + gap, i128::MAX),
            (Some(false), _) if min >= 0 => within(0, max - gap),
            (_, Some(false)) if min >= 0 && self.min >= 0 => within(min + gap, i128::MAX),
            _ => self,
        }
        .sharpened()
    }

    /// An operator's result. Arguments that it does not take must be known.
    pub fn apply(op: Op, width: u8, args: [KnownBits; 3]) -> KnownBits {
        match args.map(KnownBits::value) {
            [Some(a), Some(b), Some(c)] => {
                KnownBits::exactly(width, op.eval(width, args[0].width, [a, b, c]))
            }
            _ => transfer(op, width, args).sharpened(),
        }
    }

    /// `leaf` knows the operands and registers, at the leaf's width.
    pub fn of(expr: &Expr, leaf: &impl Fn(&Expr) -> KnownBits) -> KnownBits {
        match expr.kind {
            ExprKind::Const(value) => KnownBits::exactly(expr.width, value),
            ExprKind::Operand(_) | ExprKind::Register(_) => leaf(expr),
            ExprKind::Apply(op, args) => {
                let arg = |at: usize| {
                    args.get(at)
                        .map_or(KnownBits::exactly(1, 0), |arg| KnownBits::of(arg, leaf))
                };
                KnownBits::apply(op, expr.width, std::array::from_fn(arg))
            }
            _ => KnownBits::unknown(expr.width),
        }
    }

    /// An expression of `inst`. `known` is asked about virtual and physical registers alike.
    pub fn evaluate(
        target: &Target,
        inst: &Inst,
        expr: &Expr,
        known: &impl Fn(Var) -> Option<KnownBits>,
    ) -> KnownBits {
        KnownBits::of(expr, &|leaf| {
            let operand = inst.operand_of(leaf).expect("it is a leaf");
            let number = operand.imm().map(|value| value as u64);
            let number = number.or_else(|| constant::hardwired(target, operand.used()?));
            let held = || {
                operand
                    .used()
                    .and_then(known)
                    .filter(|held| held.width >= leaf.width)
            };
            let found = number
                .map(|value| KnownBits::exactly(leaf.width, value))
                .or_else(held);
            found.map_or(KnownBits::unknown(leaf.width), |found| {
                found.resized(leaf.width)
            })
        })
    }

    /// What `inst` leaves in the whole of `var`.
    pub fn of_result(
        target: &Target,
        inst: &Inst,
        var: Var,
        known: &impl Fn(Var) -> Option<KnownBits>,
    ) -> KnownBits {
        let (width, found) = (
            target.isa.address_width,
            inst.results(target).find(|each| each.0 == var),
        );
        found.map_or(KnownBits::unknown(width), |(_, value)| {
            KnownBits::evaluate(target, inst, value, known).resized(width)
        })
    }
}

fn transfer(op: Op, width: u8, [a, b, c]: [KnownBits; 3]) -> KnownBits {
    let any = KnownBits::unknown(width);
    let (a_min, a_max, b_min, b_max) = (
        i128::from(a.min),
        i128::from(a.max),
        i128::from(b.min),
        i128::from(b.max),
    );
    let amount = b.value().filter(|&amount| amount < width.into());
    let signed = |bits: u64| sign_extend(bits, a.width);
    // A bitwise result has as many copies of its sign as both inputs do.
    let alike = || {
        let bound = 1i128 << (u32::from(width) - a.sign_bits().min(b.sign_bits()));
        any.unless_wrapped(-bound, bound - 1)
    };
    match (op, amount) {
        (Op::Add, _) => sum(a, b.zeros, b.ones, 0).unless_wrapped(a_min + b_min, a_max + b_max),
        (Op::Sub, _) => sum(a, b.ones, b.zeros, 1).unless_wrapped(a_min - b_max, a_max - b_min),
        (Op::Mul, _) => {
            let corners = [a_min * b_min, a_min * b_max, a_max * b_min, a_max * b_max];
            let (low, high) = corners
                .iter()
                .fold((i128::MAX, i128::MIN), |(low, high), &each| {
                    (low.min(each), high.max(each))
                });
            let evenness = a.zeros.trailing_ones() + b.zeros.trailing_ones();
            any.with_bits(!u64::MAX.checked_shl(evenness).unwrap_or(0), 0)
                .unless_wrapped(low, high)
        }
        (Op::And, _) => alike().with_bits(a.zeros | b.zeros, a.ones & b.ones),
        (Op::Or, _) => alike().with_bits(a.zeros & b.zeros, a.ones | b.ones),
        (Op::Xor, _) => alike().with_bits(
            (a.zeros & b.zeros) | (a.ones & b.ones),
            (a.zeros & b.ones) | (a.ones & b.zeros),
        ),
        (Op::ShiftLeft, Some(by)) => any
            .with_bits(!(!a.zeros << by), a.ones << by)
            .unless_wrapped(a_min << by, a_max << by),
        (Op::ShiftRight, Some(by)) => {
            let (low, high) = a.unsigned();
            any.with_bits(!((!a.zeros & mask(width)) >> by), a.ones >> by)
                .unless_wrapped((low >> by).into(), (high >> by).into())
        }
        (Op::ShiftRightSigned, Some(by)) => any
            .with_bits(
                (signed(a.zeros) >> by) as u64,
                (signed(a.ones) >> by) as u64,
            )
            .unless_wrapped(a_min >> by, a_max >> by),
        (Op::ShiftRight, None) => any.unless_wrapped(0, a.unsigned().1.into()),
        (Op::ShiftRightSigned, None) => any.unless_wrapped(a_min.min(0), a_max.max(0)),
        (Op::DivUnsigned, _) if b.unsigned().0 > 0 => {
            any.unless_wrapped(0, (a.unsigned().1 / b.unsigned().0).into())
        }
        (Op::RemUnsigned, _) if b.unsigned().0 > 0 => {
            any.unless_wrapped(0, (b.unsigned().1 - 1).into())
        }
        (Op::RemSigned, _) if b_min > 0 => {
            any.unless_wrapped(if a_min < 0 { 1 - b_max } else { 0 }, b_max - 1)
        }
        (Op::MinSigned, _) => a.join(b).unless_wrapped(a_min.min(b_min), a_max.min(b_max)),
        (Op::MaxSigned, _) => a.join(b).unless_wrapped(a_min.max(b_min), a_max.max(b_max)),
        (Op::MinUnsigned | Op::MaxUnsigned, _) => a.join(b),
        (Op::LeadingZeros | Op::TrailingZeros | Op::CountOnes, _) => {
            any.unless_wrapped(0, width.into())
        }
        (Op::Select, _) => a
            .value()
            .map_or(b.join(c), |chosen| if chosen == 0 { c } else { b }),
        (Op::ZeroExtend | Op::Truncate, _) => a.resized(width),
        (Op::SignExtend, _) => any
            .with_bits(signed(a.zeros) as u64, signed(a.ones) as u64)
            .unless_wrapped(a_min, a_max),
        _ if op.is_comparison() => {
            compare(op, a, b).map_or(any, |holds| KnownBits::exactly(width, holds.into()))
        }
        _ => any,
    }
}

/// A bit of a sum is known where both inputs' are, and the carry is the same at both extremes.
fn sum(a: KnownBits, zeros: u64, ones: u64, carry: u64) -> KnownBits {
    let lowest = a.ones.wrapping_add(ones).wrapping_add(carry);
    let highest = (!a.zeros).wrapping_add(!zeros).wrapping_add(carry);
    let known = (a.zeros | a.ones) & (zeros | ones) & !(lowest ^ highest);
    KnownBits::unknown(a.width).with_bits(known & !lowest, known & lowest)
}

fn compare(op: Op, a: KnownBits, b: KnownBits) -> Option<bool> {
    let bounds = |fact: KnownBits| match op {
        Op::LessUnsigned | Op::LessOrEqualUnsigned => {
            (i128::from(fact.unsigned().0), i128::from(fact.unsigned().1))
        }
        _ => (fact.min.into(), fact.max.into()),
    };
    let ((a_min, a_max), (b_min, b_max)) = (bounds(a), bounds(b));
    let decide = |always: bool, never: bool| (always || never).then_some(always);
    match op {
        Op::Equal | Op::NotEqual => {
            let differ =
                a_max < b_min || b_max < a_min || (a.zeros & b.ones) | (a.ones & b.zeros) != 0;
            differ.then_some(op == Op::NotEqual)
        }
        Op::LessSigned | Op::LessUnsigned => decide(a_max < b_min, a_min >= b_max),
        _ => decide(a_max <= b_min, a_min > b_max),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn holds(fact: KnownBits, value: u64) -> bool {
        let signed = sign_extend(value, fact.width);
        value & fact.zeros == 0
            && !value & fact.ones == 0
            && (fact.min..=fact.max).contains(&signed)
    }

    /// Facts about small sets of values, with those values.
    fn samples(width: u8) -> Vec<(KnownBits, [u64; 3])> {
        let mut seed = 1u64;
        let mut draw = || {
            seed = seed
                .wrapping_mul(6364136223846793005)
                .wrapping_add(1442695040888963407);
            ((seed as i64) >> (seed >> 20 & 63)) as u64 & mask(width)
        };
        let sample = |index: usize| {
            let first = if index.is_multiple_of(5) {
                index as u64 / 5 % u64::from(width)
            } else {
                draw()
            };
            let values = [first, if index % 5 < 2 { first } else { draw() }, first];
            (
                values
                    .map(|value| KnownBits::exactly(width, value))
                    .into_iter()
                    .reduce(KnownBits::join)
                    .unwrap(),
                values,
            )
        };
        (0..120).map(sample).collect()
    }

    #[test]
    fn every_operator_covers_its_results() {
        use Op::*;
        let ops = [
            Add,
            Sub,
            Mul,
            DivUnsigned,
            RemSigned,
            RemUnsigned,
            And,
            Or,
            Xor,
            ShiftLeft,
            ShiftRight,
            ShiftRightSigned,
            MinSigned,
            MaxSigned,
            MinUnsigned,
            CountOnes,
            Equal,
            NotEqual,
            LessUnsigned,
            LessOrEqualUnsigned,
            LessSigned,
            LessOrEqualSigned,
        ];
        for width in [1, 4, 32, 64] {
            let samples = samples(width);
            for ((a, xs), (b, ys)) in samples
                .iter()
                .flat_map(|a| samples.iter().map(move |b| (a, b)))
            {
                for op in ops {
                    let out = if op.is_comparison() { 1 } else { width };
                    let fact = KnownBits::apply(op, out, [*a, *b, *b]);
                    for (x, y) in [
                        (xs[0], ys[0]),
                        (xs[1], ys[0]),
                        (xs[0], ys[1]),
                        (xs[1], ys[1]),
                    ] {
                        let result = op.eval(out, width, [x, y, 0]);
                        assert!(holds(fact, result), "{op:?} {x} {y} {fact:?}");
                        if op.is_comparison() {
                            let relation =
                                [Relation::of(op).negated(), Relation::of(op)][result as usize];
                            assert!(holds(a.given(relation, *b), x), "{op:?} {x} {y}");
                            assert!(holds(b.given(relation.mirrored(), *a), y), "{op:?} {x} {y}");
                        }
                    }
                }
                assert!(xs.iter().all(|&x| holds(a.widened(*b), x)));
            }
        }
    }

    #[test]
    fn changes_of_width_cover_their_results() {
        for (fact, values) in samples(32) {
            for value in values {
                assert!(holds(fact.resized(8), value & 0xff) && holds(fact.resized(64), value));
                let extended = KnownBits::apply(Op::SignExtend, 64, [fact; 3]);
                assert!(holds(extended, sign_extend(value, 32) as u64));
            }
        }
        assert_eq!(KnownBits::unknown(8).resized(32).sign_bits(), 24);
    }
}
