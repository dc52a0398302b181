//! Draws operands at random, and prints instructions.

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use tdopt_asm::machine::{Immediate, Opcode, Target};
use tdopt_asm::print::Printer;
use tdopt_asm::{Operand, Source};

/// The same numbers on every run.
#[derive(Clone)]
pub struct Dice(TestRng);

impl Default for Dice {
    fn default() -> Dice {
        Dice(TestRng::deterministic_rng(RngAlgorithm::XorShift))
    }
}

impl Dice {
    pub fn seeded(seed: u64) -> Dice {
        let mut bytes = [0; 32];
        bytes[..8].copy_from_slice(&seed.to_le_bytes());
        Dice(TestRng::from_seed(RngAlgorithm::ChaCha, &bytes))
    }

    pub fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == 0
    }

    pub fn shuffled<T>(&mut self, items: impl IntoIterator<Item = T>) -> Vec<T> {
        let mut items: Vec<T> = items.into_iter().collect();
        for last in (1..items.len()).rev() {
            items.swap(last, self.below(last + 1));
        }
        items
    }

    pub fn bits(&mut self) -> u64 {
        self.0.random()
    }

    pub fn below(&mut self, limit: usize) -> usize {
        self.0.random_range(0..limit)
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// A number that is often small, a run of ones, or next to a power of two.
    pub fn number(&mut self) -> i64 {
        let (any, bit) = (self.0.random::<i64>(), 1i64 << self.below(64));
        let run = bit.wrapping_sub(1) << self.below(64);
        let small = self.below(35) as i64 - 1;
        let scaled = (any & 0xffff) << (16 * self.below(4));
        let near = bit.wrapping_add(self.below(3) as i64 - 1);
        let choices = [any, any >> self.below(64), run, small, scaled, near];
        self.pick(&choices) ^ self.pick(&[0, 0, 0, -1])
    }

    /// A value of this kind, often at an end of its range.
    pub fn immediate(&mut self, kind: &Immediate) -> i64 {
        let candidates = std::iter::repeat_with(|| {
            let within = self.0.random_range(kind.min..=kind.max);
            let choices = [kind.min, kind.max, within, self.number(), self.number()];
            let value = self.pick(&choices);
            value - value % kind.step
        });
        let found = candidates.take(100_000).find_map(|value| kind.fit(value));
        found.unwrap_or_else(|| panic!("no number fits {}", kind.name))
    }
}

/// The instruction as tdopt writes it. Its symbols are those of `source`.
pub fn print(target: &Target, source: &Source, opcode: Opcode, operands: &[Operand]) -> String {
    let printer = Printer {
        target,
        symbols: &source.symbols,
        block_label: &|_| b"1f".to_vec(),
        position: 0,
    };
    let mut text = Vec::new();
    printer.instruction(&mut text, opcode, operands);
    String::from_utf8(text).unwrap()
}
