//! Loops in SSA form: what steps in them, how often they run, and their transformations.

pub mod affine;
mod budget;
pub mod compare;
mod copy;
pub mod counts;
mod fold;
mod hardware;
pub mod induction;
mod peel;
mod pipeline;
mod reduce;
mod unroll;
mod unswitch;
mod weigh;

pub(super) use hardware::count_down;
pub(crate) use hardware::{seal, set_up};
pub(super) use peel::peel;
pub(super) use pipeline::pipeline;
pub(super) use reduce::reduce;
pub(super) use unroll::unroll;
pub(super) use unswitch::unswitch;
pub(crate) use weigh::weigh;
