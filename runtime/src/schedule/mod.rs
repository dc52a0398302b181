//! Timing: the pipeline model, the price of code under it, and the schedulers.

pub mod blocks;
pub mod bundle;
pub mod cost;
pub mod graph;
pub mod list;
pub mod pipeline;
pub mod pressure;
pub mod rename;
mod turns;
