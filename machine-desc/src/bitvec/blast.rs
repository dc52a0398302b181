//! Each operator as a circuit. A word is its wires, the lowest bit first.

use super::circuit::{Circuit, FALSE, TRUE, Wire};
use crate::semantics::Op;

pub(super) type Word = Vec<Wire>;

pub(super) fn constant(width: usize, value: u64) -> Word {
    (0..width)
        .map(|at| FALSE.negated_if(value >> at & 1 == 1))
        .collect()
}

fn resized(word: &[Wire], width: usize, fill: Wire) -> Word {
    (0..width)
        .map(|at| *word.get(at).unwrap_or(&fill))
        .collect()
}

fn inverted(word: &[Wire]) -> Word {
    word.iter().map(|&wire| !wire).collect()
}

fn reversed(word: &[Wire]) -> Word {
    word.iter().rev().copied().collect()
}

fn sign(word: &[Wire]) -> Wire {
    word[word.len() - 1]
}

impl Circuit {
    pub fn apply(&mut self, op: Op, width: usize, [a, b, c]: [&[Wire]; 3]) -> Word {
        match op {
            Op::Add => self.add(a, b, FALSE),
            Op::Sub => self.add(a, &inverted(b), TRUE),
            Op::Mul => self.multiply(a, b),
            Op::MulHighSigned => self.multiply_high([(a, sign(a)), (b, sign(b))]),
            Op::MulHighUnsigned => self.multiply_high([(a, FALSE), (b, FALSE)]),
            Op::DivSigned => self.divide_signed(a, b).0,
            Op::DivUnsigned => self.divide(a, b).0,
            Op::RemSigned => self.divide_signed(a, b).1,
            Op::RemUnsigned => self.divide(a, b).1,
            Op::And => self.bitwise(a, b, Self::and),
            Op::Or => self.bitwise(a, b, Self::or),
            Op::Xor => self.bitwise(a, b, Self::xor),
            Op::ShiftLeft => reversed(&self.shift_right(&reversed(a), b, FALSE)),
            Op::ShiftRight => self.shift_right(a, b, FALSE),
            Op::ShiftRightSigned => self.shift_right(a, b, sign(a)),
            Op::RotateRight => self.rotate_right(a, b),
            Op::MinSigned => self.pick_by(Self::less_signed, [a, b], [a, b]),
            Op::MaxSigned => self.pick_by(Self::less_signed, [a, b], [b, a]),
            Op::MinUnsigned => self.pick_by(Self::less, [a, b], [a, b]),
            Op::MaxUnsigned => self.pick_by(Self::less, [a, b], [b, a]),
            Op::LeadingZeros => self.trailing_zeros(&reversed(a)),
            Op::TrailingZeros => self.trailing_zeros(a),
            Op::CountOnes => {
                let zero = constant(width, 0);
                a.iter()
                    .fold(zero.clone(), |sum, &bit| self.add(&sum, &zero, bit))
            }
            Op::SwapBytes => a.chunks(8).rev().flatten().copied().collect(),
            Op::ReverseBits => reversed(a),
            Op::Equal => vec![!self.differ(a, b)],
            Op::NotEqual => vec![self.differ(a, b)],
            Op::LessUnsigned => vec![self.less(a, b)],
            Op::LessOrEqualUnsigned => vec![!self.less(b, a)],
            Op::LessSigned => vec![self.less_signed(a, b)],
            Op::LessOrEqualSigned => vec![!self.less_signed(b, a)],
            Op::Select => self.pick(a[0], b, c),
            Op::ZeroExtend | Op::Truncate => resized(a, width, FALSE),
            Op::SignExtend => resized(a, width, sign(a)),
        }
    }

    fn bitwise(
        &mut self,
        a: &[Wire],
        b: &[Wire],
        mut gate: impl FnMut(&mut Self, Wire, Wire) -> Wire,
    ) -> Word {
        a.iter().zip(b).map(|(&a, &b)| gate(self, a, b)).collect()
    }

    fn pick(&mut self, bit: Wire, if_set: &[Wire], if_clear: &[Wire]) -> Word {
        self.bitwise(if_set, if_clear, |circuit, a, b| circuit.select(bit, a, b))
    }

    fn pick_by(
        &mut self,
        compare: fn(&mut Self, &[Wire], &[Wire]) -> Wire,
        [a, b]: [&[Wire]; 2],
        [if_set, if_clear]: [&[Wire]; 2],
    ) -> Word {
        let bit = compare(self, a, b);
        self.pick(bit, if_set, if_clear)
    }

    fn any(&mut self, word: &[Wire]) -> Wire {
        word.iter().fold(FALSE, |any, &bit| self.or(any, bit))
    }

    fn differ(&mut self, a: &[Wire], b: &[Wire]) -> Wire {
        let differences = self.bitwise(a, b, Self::xor);
        self.any(&differences)
    }

    fn less(&mut self, a: &[Wire], b: &[Wire]) -> Wire {
        a.iter()
            .zip(b)
            .fold(FALSE, |borrow, (&a, &b)| self.majority([!a, b, borrow]))
    }

    fn less_signed(&mut self, a: &[Wire], b: &[Wire]) -> Wire {
        let top = a.len() - 1;
        let borrow = self.less(&a[..top], &b[..top]);
        self.majority([a[top], !b[top], borrow])
    }

    fn add(&mut self, a: &[Wire], b: &[Wire], mut carry: Wire) -> Word {
        self.bitwise(a, b, |circuit, a, b| {
            let half = circuit.xor(a, b);
            let sum = circuit.xor(half, carry);
            carry = circuit.majority([a, b, carry]);
            sum
        })
    }

    fn negate_if(&mut self, condition: Wire, word: &[Wire]) -> Word {
        let flipped: Word = word.iter().map(|&bit| self.xor(bit, condition)).collect();
        self.add(&flipped, &constant(word.len(), 0), condition)
    }

    fn multiply(&mut self, a: &[Wire], b: &[Wire]) -> Word {
        let mut product = vec![FALSE; a.len()];
        for (shift, &bit) in b.iter().enumerate().filter(|&(_, &bit)| bit != FALSE) {
            let row: Word = a[..a.len() - shift]
                .iter()
                .map(|&a| self.and(a, bit))
                .collect();
            let sum = self.add(&product[shift..], &row, FALSE);
            product[shift..].copy_from_slice(&sum);
        }
        product
    }

    /// Each factor comes with the bit that extends it.
    fn multiply_high(&mut self, factors: [(&[Wire], Wire); 2]) -> Word {
        let [a, b] = factors.map(|(word, fill)| resized(word, 2 * word.len(), fill));
        self.multiply(&a, &b).split_off(a.len() / 2)
    }

    /// Long division. By zero it gives all ones and the dividend, as the operators do.
    fn divide(&mut self, a: &[Wire], b: &[Wire]) -> (Word, Word) {
        let (mut quotient, mut remainder) = (Word::new(), Word::new());
        for &bit in a.iter().rev() {
            remainder.insert(0, bit);
            let fits = !self.less(&resized(&remainder, b.len(), FALSE), b);
            let reduced = self.add(&remainder, &inverted(b), TRUE);
            remainder = self.pick(fits, &reduced, &remainder);
            quotient.push(fits);
        }
        (reversed(&quotient), remainder)
    }

    fn divide_signed(&mut self, a: &[Wire], b: &[Wire]) -> (Word, Word) {
        let [dividend, divisor] = [a, b].map(|word| self.negate_if(sign(word), word));
        let (quotient, remainder) = self.divide(&dividend, &divisor);
        let (signs_differ, has_divisor) = (self.xor(sign(a), sign(b)), self.any(b));
        let is_negative = self.and(signs_differ, has_divisor);
        (
            self.negate_if(is_negative, &quotient),
            self.negate_if(sign(a), &remainder),
        )
    }

    fn shift_right(&mut self, word: &[Wire], amount: &[Wire], fill: Wire) -> Word {
        let width = word.len();
        let (small, large) = amount.split_at(width.next_power_of_two().ilog2() as usize);
        let shifted = small
            .iter()
            .zip(0..)
            .fold(word.to_vec(), |word, (&bit, stage)| {
                self.pick(bit, &resized(&word[1 << stage..], width, fill), &word)
            });
        let is_large = self.any(large);
        self.pick(is_large, &vec![fill; width], &shifted)
    }

    fn rotate_right(&mut self, word: &[Wire], amount: &[Wire]) -> Word {
        amount
            .iter()
            .zip(0..)
            .fold(word.to_vec(), |word, (&bit, stage)| {
                let (low, high) = word.split_at(((1u64 << stage) % word.len() as u64) as usize);
                self.pick(bit, &[high, low].concat(), &word)
            })
    }

    fn trailing_zeros(&mut self, word: &[Wire]) -> Word {
        let number = |value: usize| constant(word.len(), value as u64);
        let bits = word.iter().enumerate().rev();
        bits.fold(number(word.len()), |above, (at, &bit)| {
            self.pick(bit, &number(at), &above)
        })
    }
}
