//! The passes, their table, and the driver that searches among candidates and has the result checked.
//!
//! It must not open files or print.

pub mod driver;
mod error;
pub mod options;
pub mod passes;
pub mod report;

pub use driver::{Optimized, optimize};
pub use error::Error;
pub use options::{Level, Options};
pub use report::Report;
