//! The equivalence checker, which works from the description's semantics and the stated facts alone.
//!
//! It must not know the IR, its analyses or any pass, so that no mistake of theirs is its own too.

mod compare;
mod files;
mod frames;
mod guards;
mod protections;
mod prove;
mod trial;
mod verdict;

pub use compare::compare;
pub use verdict::{Difference, Effort, Finding, Options, Verdict};

/// Scrambles two numbers into one, the same way on every machine.
fn mix(first: u64, second: u64) -> u64 {
    let scramble = |mut bits: u64| {
        bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        bits ^ bits >> 31
    };
    scramble(scramble(first.wrapping_add(0x9e37_79b9_7f4a_7c15)) ^ second)
}

/// The value that a load of these bytes gives.
fn number_from(isa: &tdopt_asm::machine::Isa, bytes: &[u8]) -> u64 {
    let append = |number: u64, byte: &u8| number << 8 | u64::from(*byte);
    match isa.is_big_endian {
        true => bytes.iter().fold(0, append),
        false => bytes.iter().rfold(0, append),
    }
}
