//! Timing: the pipeline model, the price of code under it, and the schedulers.

pub mod blocks;
pub mod bundle;
pub mod cost;
pub mod errata;
pub(crate) mod exact;
pub mod graph;
pub mod list;
pub(crate) mod modulo;
mod motion;
pub mod pipeline;
pub mod pressure;
pub mod rename;
mod slots;
pub(crate) mod trace;
mod turns;
