//! Loops in SSA form: what steps in them, how often they run, and their transformations.

pub mod affine;
mod budget;
pub mod compare;
mod copy;
pub mod counts;
mod fold;
pub mod induction;
mod peel;
mod reduce;
mod unroll;
mod unswitch;
mod weigh;

pub(super) use peel::peel;
pub(super) use reduce::reduce;
pub(super) use unroll::unroll;
pub(super) use unswitch::unswitch;
pub(crate) use weigh::weigh;
