//! Numbers that favour the places where instructions go wrong.

use tdopt_asm::machine::{Immediate, mask};

/// The same numbers on every run.
#[derive(Default)]
pub struct Dice(u64);

impl Dice {
    pub fn seeded(seed: u64) -> Dice {
        Dice(Dice(seed).bits())
    }

    /// SplitMix64.
    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let rounds = [
            (30, 0xbf58_476d_1ce4_e5b9),
            (27, 0x94d0_49bb_1331_11eb),
            (31, 1),
        ];
        let mix =
            |bits: u64, (shift, factor): (u32, u64)| (bits ^ bits >> shift).wrapping_mul(factor);
        rounds.into_iter().fold(self.0, mix)
    }

    pub fn below(&mut self, limit: usize) -> usize {
        (self.bits() % limit as u64) as usize
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// A value of this kind, often at an end of its range.
    pub fn immediate(&mut self, kind: &Immediate) -> Option<i64> {
        (0..2000).find_map(|_| kind.fit(candidate(self, kind)))
    }
}

pub fn register_value(dice: &mut Dice) -> u64 {
    let width = dice.pick(&[8, 16, 32, 32, 64, 64]);
    let edge = dice.pick(&[0, 0, 1 << (width - 1), mask(width)]);
    let edge = edge.wrapping_add(dice.pick(&[0, 0, 1, u64::MAX]));
    match dice.below(8) {
        0 | 1 => edge,
        2 => edge & mask(width) | dice.bits() & !mask(width),
        3 => dice.below(70) as u64,
        // A narrow float as some registers hold it.
        4 => dice.bits() | !mask(32),
        _ => dice.bits(),
    }
}

/// A number that the operand may not be able to hold.
fn candidate(dice: &mut Dice, kind: &Immediate) -> i64 {
    let count = (i128::from(kind.max) - i128::from(kind.min)) / i128::from(kind.step) + 1;
    let steps = i128::from(dice.bits()) % count;
    let spread = (i128::from(kind.min) + steps * i128::from(kind.step)) as i64;
    let near = dice.pick(&[0, 0, kind.step, -kind.step]);
    if kind.when.is_none() || dice.below(2) == 0 {
        let edge = dice.pick(&[kind.min, kind.max, 0]).wrapping_add(near);
        return dice.pick(&[edge, spread, spread, spread >> (spread & 63)]);
    }
    let element = dice.pick(&[2, 4, 8, 16, 32, 64, 64]);
    let ones = mask(1 + dice.below(element.into()) as u8);
    let repeated = ones.wrapping_mul(u64::MAX / mask(element));
    let rotated = repeated.rotate_left(dice.below(64) as u32);
    let field = (dice.bits() & mask(dice.pick(&[12, 16]))) << dice.pick(&[0, 12, 16, 32, 48]);
    let bytes = (dice.bits() & 0x0101_0101_0101_0101) * 0xff;
    dice.pick(&[rotated, field, !field, field.wrapping_neg(), bytes]) as i64
}
