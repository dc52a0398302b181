//! Timing: the pipeline model, the price of code under it, and the schedulers.

pub mod pipeline;
mod turns;
