//! Facts about functions. An analysis returns a map, which a change of the function makes stale.

pub mod audit;
pub mod cfg;
pub mod delay;
pub mod frame;
pub mod frequency;
pub mod lists;
pub mod liveness;
pub mod loops;
pub mod privacy;
pub mod summary;
mod wipe;
