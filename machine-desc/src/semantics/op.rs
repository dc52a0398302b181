//! The primitive operators. The prelude's others (`not`, `neg`, `extract`, `concat`, the
//! greater-than comparisons) are written in terms of these when a description is read.

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub enum Op {
    Add,
    Sub,
    Mul,
    MulHighSigned,
    MulHighUnsigned,
    DivSigned,
    DivUnsigned,
    RemSigned,
    RemUnsigned,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    ShiftRightSigned,
    RotateRight,
    MinSigned,
    MaxSigned,
    MinUnsigned,
    MaxUnsigned,
    LeadingZeros,
    TrailingZeros,
    CountOnes,
    SwapBytes,
    ReverseBits,
    Equal,
    NotEqual,
    LessUnsigned,
    LessOrEqualUnsigned,
    LessSigned,
    LessOrEqualSigned,
    /// The second argument if the first, of one bit, is set; else the third.
    Select,
    ZeroExtend,
    SignExtend,
    Truncate,
}

/// The lowest `width` bits, for a width of 1 to 64.
#[inline]
pub const fn mask(width: u8) -> u64 {
    u64::MAX >> (64 - width)
}

/// The lowest `width` bits of `value` as a signed number, for a width of 1 to 64.
#[inline]
pub const fn sign_extend(value: u64, width: u8) -> i64 {
    ((value << (64 - width)) as i64) >> (64 - width)
}

impl Op {
    /// The result, of `width` bits. The first argument has `first_width` bits; every argument's
    /// higher bits are clear, and those that the operator does not take are ignored.
    #[inline]
    pub fn eval(self, width: u8, first_width: u8, [a, b, c]: [u64; 3]) -> u64 {
        let signed = |value| sign_extend(value, first_width);
        let bits = u64::from(width);
        let result = match self {
            Op::Add => a.wrapping_add(b),
            Op::Sub => a.wrapping_sub(b),
            Op::Mul => a.wrapping_mul(b),
            Op::MulHighSigned => ((i128::from(signed(a)) * i128::from(signed(b))) >> width) as u64,
            Op::MulHighUnsigned => ((u128::from(a) * u128::from(b)) >> width) as u64,
            Op::DivSigned if b == 0 => u64::MAX,
            Op::DivSigned => signed(a).wrapping_div(signed(b)) as u64,
            Op::DivUnsigned => a.checked_div(b).unwrap_or(u64::MAX),
            Op::RemSigned if b == 0 => a,
            Op::RemSigned => signed(a).wrapping_rem(signed(b)) as u64,
            Op::RemUnsigned => a.checked_rem(b).unwrap_or(a),
            Op::And => a & b,
            Op::Or => a | b,
            Op::Xor => a ^ b,
            Op::ShiftLeft | Op::ShiftRight if b >= bits => 0,
            Op::ShiftLeft => a << b,
            Op::ShiftRight => a >> b,
            Op::ShiftRightSigned => (signed(a) >> b.min(bits - 1)) as u64,
            Op::RotateRight => (a >> (b % bits)) | (a << ((bits - b % bits) % bits)),
            Op::MinSigned => signed(a).min(signed(b)) as u64,
            Op::MaxSigned => signed(a).max(signed(b)) as u64,
            Op::MinUnsigned => a.min(b),
            Op::MaxUnsigned => a.max(b),
            Op::LeadingZeros => u64::from(a.leading_zeros()) - (64 - bits),
            Op::TrailingZeros => u64::from(a.trailing_zeros()).min(bits),
            Op::CountOnes => u64::from(a.count_ones()),
            Op::SwapBytes => a.swap_bytes() >> (64 - bits),
            Op::ReverseBits => a.reverse_bits() >> (64 - bits),
            Op::Equal => u64::from(a == b),
            Op::NotEqual => u64::from(a != b),
            Op::LessUnsigned => u64::from(a < b),
            Op::LessOrEqualUnsigned => u64::from(a <= b),
            Op::LessSigned => u64::from(signed(a) < signed(b)),
            Op::LessOrEqualSigned => u64::from(signed(a) <= signed(b)),
            Op::Select if a != 0 => b,
            Op::Select => c,
            Op::ZeroExtend | Op::Truncate => a,
            Op::SignExtend => signed(a) as u64,
        };
        result & mask(width)
    }

    pub fn arity(self) -> usize {
        use Op::*;
        match self {
            LeadingZeros | TrailingZeros | CountOnes | SwapBytes | ReverseBits => 1,
            ZeroExtend | SignExtend | Truncate => 1,
            Select => 3,
            _ => 2,
        }
    }

    pub fn is_commutative(self) -> bool {
        use Op::*;
        matches!(
            self,
            Add | Mul | MulHighSigned | MulHighUnsigned | And | Or | Xor
        ) || matches!(
            self,
            MinSigned | MaxSigned | MinUnsigned | MaxUnsigned | Equal | NotEqual
        )
    }

    pub fn is_comparison(self) -> bool {
        (Op::Equal..=Op::LessOrEqualSigned).contains(&self)
    }
}
