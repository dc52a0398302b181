//! Ways to compute within a lane what the input computes with more bits. They are only tried: a use of
//! one is proved like any other.

use tdopt_asm::machine::Op::{self, *};

/// A step of a recipe, which is in postfix order.
#[derive(Clone, Copy)]
pub(super) enum Token {
    Input(usize),
    /// From the width of a lane.
    Number(fn(u8) -> u64),
    /// The least or the greatest value that is wanted, by this operator.
    Extreme(Op),
    Apply(Op),
}

use Token::Apply as Do;
const X: Token = Token::Input(0);
const Y: Token = Token::Input(1);
const ZERO: Token = Token::Number(|_| 0);
const ONE: Token = Token::Number(|_| 1);
const ONES: Token = Token::Number(|_| u64::MAX);
const LEAST: Token = Token::Number(|bits| 1 << (bits - 1));
const MOST: Token = Token::Number(|bits| (1 << (bits - 1)) - 1);

#[rustfmt::skip]
pub(super) const RECIPES: &[&[Token]] = &[
    // The distance between two numbers.
    &[X, Y, Do(MaxUnsigned), X, Y, Do(MinUnsigned), Do(Sub)],
    &[X, Y, Do(MaxSigned), X, Y, Do(MinSigned), Do(Sub)],
    // Sums and differences that saturate.
    &[X, Y, X, ONES, Do(Xor), Do(MinUnsigned), Do(Add)],
    &[X, Y, Do(MaxUnsigned), Y, Do(Sub)],
    &[X, Y, MOST, X, ZERO, Do(MaxSigned), Do(Sub), Do(MinSigned),
      LEAST, X, ZERO, Do(MinSigned), Do(Sub), Do(MaxSigned), Do(Add)],
    &[X, Y, X, ONES, Do(MaxSigned), MOST, Do(Sub), Do(MaxSigned),
      X, ONES, Do(MinSigned), LEAST, Do(Sub), Do(MinSigned), Do(Sub)],
    // Means, rounded down and up.
    &[X, Y, Do(And), X, Y, Do(Xor), ONE, Do(ShiftRight), Do(Add)],
    &[X, Y, Do(And), X, Y, Do(Xor), ONE, Do(ShiftRightSigned), Do(Add)],
    &[X, Y, Do(Or), X, Y, Do(Xor), ONE, Do(ShiftRight), Do(Sub)],
    &[X, Y, Do(Or), X, Y, Do(Xor), ONE, Do(ShiftRightSigned), Do(Sub)],
    // Half a difference.
    &[X, Y, Do(Xor), ONE, Do(ShiftRightSigned), X, ONES, Do(Xor), Y, Do(And), Do(Sub)],
    // A value between two bounds.
    &[X, Token::Extreme(MaxSigned), Do(MinSigned), Token::Extreme(MinSigned), Do(MaxSigned)],
];
