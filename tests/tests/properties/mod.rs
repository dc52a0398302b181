//! Seeded property tests of the reader, the scheduler, the bundler and the exact allocator. They judge
//! tdopt with a parser, an interpreter and a cycle counter of their own.

mod allocation;
mod bundles;
use crate::instances;
use proptest::test_runner::{Config, RngSeed};
use tdopt::{Level, Options};
mod optimal;
mod overlap;
mod reader;
mod scheduler;
mod textbook;

fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

fn options(level: Level, assume_no_volatile: bool) -> Options {
    let mut options = tdopt_tests::conventional();
    (options.level, options.assume_no_volatile) = (level, assume_no_volatile);
    options
}
