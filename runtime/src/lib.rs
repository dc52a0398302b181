//! The engine. All that it knows about a processor comes from the generated tables.
//!
//! Modules hidden from these docs serve the generated code and this project's tests. They change
//! without notice.

#[doc(hidden)]
pub mod analysis;
#[doc(hidden)]
pub mod asm;
#[doc(hidden)]
pub mod check;
#[cfg(feature = "cli")]
pub mod cli;
mod debug;
#[doc(hidden)]
pub mod driver;
#[doc(hidden)]
pub mod ir;
#[doc(hidden)]
pub mod machine;
mod options;
#[doc(hidden)]
pub mod passes;
#[doc(hidden)]
pub mod place;
#[doc(hidden)]
pub mod regalloc;
#[doc(hidden)]
pub mod report;
#[doc(hidden)]
pub mod schedule;
#[doc(hidden)]
pub mod ssa;

pub use asm::Message;
pub use driver::{Error, Optimized, optimize};
pub use machine::Machine;
pub use options::{Level, Options};
pub use report::{Change, FunctionReport, IntervalReport, OrderReport, Report, Treatment, Worth};
