//! Checks on programs, by the description's semantics alone.

pub mod simulate;
