//! Transformations of loops in SSA form.

mod budget;
mod copy;
mod exit_values;
mod fold;
mod hardware;
mod hot_path;
mod peel;
mod pipeline;
mod set_up;
mod strength_reduction;
mod unroll;
mod unswitch;

pub(super) use budget::Budget;
pub(super) use hardware::{count_down, emit_countdown};
pub(super) use hot_path::separate;
pub(super) use peel::peel;
pub(super) use pipeline::pipeline;
pub(super) use set_up::{seal, set_up};
pub(super) use strength_reduction::{emit as emit_sum, reduce};
pub(super) use unroll::unroll;
pub(super) use unswitch::unswitch;
