//! Loops in SSA form: what steps in them, how often they run, and their transformations.

pub mod affine;
pub mod compare;
pub mod counts;
pub mod induction;
