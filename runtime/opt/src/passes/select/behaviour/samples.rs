//! Inputs on which a piece of code is evaluated: random ones, and those at which things tend to change.

use super::formula::{Kind, Outcome};
use super::pieces::Piece;
use super::subject::MOST_INPUTS;
use tdopt_asm::machine::{mask, sign_extend};
use tdopt_ir::analysis::known_bits::KnownBits;

pub const ROWS: u64 = 64;

#[derive(Clone, Copy, Debug, Default)]
pub struct Row {
    pub inputs: [u64; MOST_INPUTS],
    pub loaded: u64,
    /// Its result has only the bits that are wanted.
    pub outcome: Outcome,
}

/// The same number for the same arguments.
pub fn random(seed: u64, index: u64) -> u64 {
    let start =
        seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ index.wrapping_mul(0xd134_2543_de82_ef95);
    [0xff51_afd7_ed55_8ccd, 0xc4ce_b9fe_1a85_ec53, 1]
        .into_iter()
        .fold(!start, |bits, factor| {
            (bits ^ bits >> 32).wrapping_mul(factor)
        })
}

pub fn any_of(range: &std::ops::RangeInclusive<i64>, seed: u64) -> u64 {
    let span = range.end().abs_diff(*range.start()).saturating_add(1);
    (*range.start() as u64).wrapping_add(seed % span)
}

/// The distinct constants of a piece, as signed numbers, those far from zero first.
pub fn numbers(piece: &Piece) -> Vec<i64> {
    let steps = piece.formula.steps.iter();
    let mut numbers = Vec::from_iter(steps.filter_map(|step| match step.kind {
        Kind::Number(value) => Some(sign_extend(value, step.width)),
        _ => None,
    }));
    numbers.sort_unstable_by_key(|&number| (std::cmp::Reverse(number.unsigned_abs()), number));
    numbers.dedup();
    numbers
}

/// The rows with these numbers, but for any in which an input would not be what it is known to be.
pub fn rows(piece: &Piece, numbers: &[i64], wanted: std::ops::Range<u64>) -> Vec<Row> {
    let mut values = Vec::new();
    let row = |row: u64| {
        let mut inputs = [0; MOST_INPUTS];
        for ((at, &known), input) in (0..).zip(&piece.inputs).zip(&mut inputs) {
            *input = confined(pattern(row, at, known.width, numbers), known)?;
        }
        let bits = piece.formula.access.map_or(8, |access| 8 * access.bytes);
        let loaded = pattern(row, MOST_INPUTS as u64, bits, numbers) & mask(bits);
        Some(piece.row(inputs, loaded, &mut values))
    };
    wanted.filter_map(row).collect()
}

fn pattern(row: u64, input: u64, width: u8, numbers: &[i64]) -> u64 {
    let (bits, choice) = (random(row, input), random(row, input + 16) as usize);
    let signed = |length: u64| (bits as i64 >> (64 - length)) as u64;
    let beside = |number: u64| number.wrapping_add((choice / 8 % 3) as u64).wrapping_sub(1);
    let top = 1 << (width - 1);
    match row % 16 {
        1 | 9 => signed(13),
        2 | 10 => bits & 0x7f,
        3 => signed(17),
        4 | 12 => beside([0, 0, top, top, top / 2, 0x80, 0x8000, 0x100][choice % 8]),
        5 | 13 if choice & 64 != 0 && !numbers.is_empty() => {
            beside(numbers[choice / 128 % numbers.len()] as u64)
        }
        5 | 13 => signed(2),
        6 => random(row, 0),
        7 | 15 => signed(1 + choice as u64 % u64::from(width)),
        11 => bits & 0x3f3f_3f3f_3f3f_3f3f,
        14 => bits & random(row, input + 32) & 0x8181_8181_8181_8181,
        _ => bits,
    }
}

/// A value that agrees with what is known, and is this one if that does.
fn confined(value: u64, known: KnownBits) -> Option<u64> {
    let with_bits = |value: u64| (value & !known.zeros | known.ones) & mask(known.width);
    let is_within =
        |value: &u64| (known.min..=known.max).contains(&sign_extend(*value, known.width));
    let folded = || any_of(&(known.min..=known.max), value);
    Some(with_bits(value))
        .filter(is_within)
        .or_else(|| Some(with_bits(folded())).filter(is_within))
}
