//! The passes, their table, and the driver that searches among candidates and has the result checked.
//!
//! It must not open files or print.

mod driver;
mod error;
mod options;
mod passes;
pub mod propose;
pub mod report;

pub use driver::{
    Optimized, Program, Progress, barriers, names, optimize, optimize_watched, unpriced,
};
pub use error::Error;
pub use options::{Level, Options};
pub use passes::Pass;
pub use passes::select::{Prospect, prospects};
pub use report::Report;
pub use tdopt_ir::profile::Profile;
