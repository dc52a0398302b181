//! Register allocation, frames and instruction scheduling.
//!
//! It must not know of levels, options or the pass table.

pub mod regalloc;
pub mod schedule;
