//! Builds applications in a normal form: constants are folded, stand on the right and rise to the
//! top of a sum; the only comparisons are `Equal` and the strict ones.
//!
//! Ends because: each step goes on to a smaller term, or to an operator that never leads back.

use super::{Kind, Term, Terms};
use crate::semantics::{Op, mask};

impl Terms {
    /// `op` on `args`, giving `width` bits. The widths must be as in an expression.
    pub fn apply(&mut self, op: Op, width: u8, args: &[Term]) -> Term {
        let mut args = [0, 1, 2].map(|at| *args.get(at).unwrap_or(&args[0]));
        if let [Some(a), Some(b), Some(c)] = args.map(|arg| self.as_constant(arg)) {
            return self.constant(width, op.eval(width, self.width(args[0]), [a, b, c]));
        }
        let rank = |term| (self.as_constant(term).is_some(), term);
        if op.is_commutative() && rank(args[0]) > rank(args[1]) {
            args = [args[1], args[0], args[1]];
        }
        let [a, b, c] = args;
        let simpler = match op {
            Op::ZeroExtend | Op::SignExtend | Op::Truncate => self.simplify_resize(op, width, a),
            Op::Select => self.simplify_select(a, b, c),
            Op::NotEqual => Some(self.negated(Op::Equal, a, b)),
            Op::LessOrEqualUnsigned => Some(self.negated(Op::LessUnsigned, b, a)),
            Op::LessOrEqualSigned => Some(self.negated(Op::LessSigned, b, a)),
            _ => match self.as_constant(b) {
                Some(constant) => self.simplify_with_constant(op, a, constant),
                None => self.simplify_pair(op, a, b),
            },
        };
        simpler.unwrap_or_else(|| self.intern(width, Kind::Apply(op, args)))
    }

    fn negated(&mut self, comparison: Op, left: Term, right: Term) -> Term {
        let bit = self.binary(comparison, left, right);
        self.not(bit)
    }

    /// The kind of an extension, and what it extends.
    fn as_extension(&self, term: Term) -> Option<(Op, Term)> {
        match self.kind(term) {
            Kind::Apply(op @ (Op::ZeroExtend | Op::SignExtend), [inner, ..]) => Some((op, inner)),
            _ => None,
        }
    }

    fn simplify_resize(&mut self, op: Op, width: u8, term: Term) -> Option<Term> {
        use Op::*;
        if self.width(term) == width {
            return Some(term);
        }
        let Kind::Apply(inner, [a, b, _]) = self.kind(term) else {
            return None;
        };
        let narrows = |arg| self.as_constant(arg).is_some() || self.as_extension(arg).is_some();
        Some(match (op, inner) {
            (Truncate, Truncate) => self.resize(a, width),
            (_, ZeroExtend) | (Truncate | SignExtend, SignExtend) => {
                self.resize_by(inner, a, width)
            }
            (Truncate, Add | Sub | Mul | And | Or | Xor) if narrows(a) && narrows(b) => {
                let [a, b] = [a, b].map(|arg| self.resize(arg, width));
                self.binary(inner, a, b)
            }
            _ => return None,
        })
    }

    fn simplify_select(&mut self, bit: Term, if_set: Term, if_clear: Term) -> Option<Term> {
        if let Some(value) = self.as_constant(bit) {
            return Some(if value == 1 { if_set } else { if_clear });
        } else if let Some((plain, _)) = self.with_constant(Op::Xor, bit) {
            return Some(self.select(plain, if_clear, if_set));
        }
        let width = self.width(if_set);
        match [if_set, if_clear].map(|arm| self.as_constant(arm)) {
            [Some(1), Some(0)] => Some(self.resize(bit, width)),
            [Some(0), Some(1)] => {
                let clear = self.not(bit);
                Some(self.resize(clear, width))
            }
            _ => (if_set == if_clear).then_some(if_set),
        }
    }

    fn simplify_with_constant(&mut self, op: Op, term: Term, constant: u64) -> Option<Term> {
        use Op::*;
        let width = self.width(term);
        let (bits, ones) = (u64::from(width), mask(width));
        let log = u64::from(constant.trailing_zeros());
        Some(match (op, constant) {
            (Add | Or | Xor | ShiftLeft | ShiftRight | ShiftRightSigned | RotateRight, 0) => term,
            (Mul | And, 0) => self.constant(width, 0),
            (LessUnsigned, 0) => self.bit(false),
            (LessUnsigned, 1) => self.binary_with(Equal, term, 0),
            (And, _) if constant == ones => term,
            (Or, _) if constant == ones => self.constant(width, ones),
            (Mul, _) if constant == ones => {
                let zero = self.constant(width, 0);
                self.binary(Sub, zero, term)
            }
            (Sub, _) => self.binary_with(Add, term, constant.wrapping_neg()),
            (Mul, _) if constant.is_power_of_two() => self.binary_with(ShiftLeft, term, log),
            (DivUnsigned, _) if constant.is_power_of_two() => {
                self.binary_with(ShiftRight, term, log)
            }
            (RemUnsigned, _) if constant.is_power_of_two() => {
                self.binary_with(And, term, constant - 1)
            }
            (ShiftLeft | ShiftRight, _) if constant >= bits => self.constant(width, 0),
            (ShiftRightSigned, _) if constant >= bits => self.binary_with(op, term, bits - 1),
            (ShiftLeft | ShiftRight | ShiftRightSigned, _) => {
                let (inner, first) = self.with_constant(op, term)?;
                self.binary_with(op, inner, (first + constant).min(bits))
            }
            (Add | Mul | And | Or | Xor, _) => {
                let (inner, first) = self.with_constant(op, term)?;
                self.binary_with(op, inner, op.eval(width, width, [first, constant, 0]))
            }
            (Equal, 1) if width == 1 => term,
            (Equal, 0) if width == 1 => self.not(term),
            (Equal, _) => return self.simplify_equal_to(term, constant),
            _ => return None,
        })
    }

    fn simplify_equal_to(&mut self, term: Term, constant: u64) -> Option<Term> {
        let Kind::Apply(op, [a, b, _]) = self.kind(term) else {
            return None;
        };
        Some(match (op, self.as_constant(b)) {
            (Op::Add, Some(offset)) => {
                self.binary_with(Op::Equal, a, constant.wrapping_sub(offset))
            }
            (Op::Xor, Some(flips)) => self.binary_with(Op::Equal, a, constant ^ flips),
            (Op::Sub | Op::Xor, _) if constant == 0 => self.binary(Op::Equal, a, b),
            (Op::ZeroExtend, _) if constant > mask(self.width(a)) => self.bit(false),
            (Op::ZeroExtend, _) => self.binary_with(Op::Equal, a, constant),
            _ => return None,
        })
    }

    /// For a `right` that is not a constant.
    fn simplify_pair(&mut self, op: Op, left: Term, right: Term) -> Option<Term> {
        use Op::*;
        let width = self.width(left);
        let ((left_base, left_offset), (right_base, right_offset)) =
            (self.split_offset(left), self.split_offset(right));
        Some(match op {
            And | Or | MinSigned | MaxSigned | MinUnsigned | MaxUnsigned if left == right => left,
            Sub | Xor if left == right => self.constant(width, 0),
            LessUnsigned | LessSigned if left == right => self.bit(false),
            LessUnsigned if self.as_constant(left) == Some(0) => self.negated(Equal, right, left),
            Equal if left_base == right_base => self.bit(left_offset == right_offset),
            Equal => match (self.as_extension(left)?, self.as_extension(right)?) {
                ((first, a), (second, b)) if first == second && self.width(a) == self.width(b) => {
                    self.binary(Equal, a, b)
                }
                _ => return None,
            },
            Add | Sub if left_offset != 0 || right_offset != 0 => {
                let left_base = left_base.unwrap_or_else(|| self.constant(width, 0));
                let bases = self.binary(op, left_base, right_base?);
                self.binary_with(
                    Add,
                    bases,
                    op.eval(width, width, [left_offset, right_offset, 0]),
                )
            }
            Add if left == right => self.binary_with(ShiftLeft, left, 1),
            Sub => match self.args_of(Add, left)? {
                [a, b, _] if b == right => a,
                [a, b, _] if a == right => b,
                _ => return None,
            },
            _ => return None,
        })
    }
}
