//! Facts about functions. An analysis returns a map, which a change of the function makes stale.

pub mod affine;
pub mod audit;
pub mod branch;
pub mod canary;
pub mod cfg;
pub mod delay;
pub mod dominators;
pub mod flags;
pub mod frame;
pub mod frequency;
pub mod induction;
pub mod known_bits;
pub(crate) mod lists;
pub mod liveness;
pub mod loops;
pub mod privacy;
mod rare_ways;
pub mod summary;
pub mod trip_count;
mod wipe;
