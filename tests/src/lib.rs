//! Helpers that the test suites share.

pub mod operands;
