//! An assembly optimizer, with the processors that it ships as tables generated from their
//! descriptions.
//!
//! [`optimize`] takes a processor, the bytes of an assembly file and [`Options`]. It opens no file
//! and prints nothing. Each processor is the `MACHINE` of a module here, and [`MACHINES`] lists them.
//!
//! ```
//! let input = "lw t0, 0(a0)\nadd t1, t0, t2\nlw t3, 4(a0)\n";
//! let mut options = tdopt::Options::default();
//! options.level = tdopt::Level::O1;
//!
//! let done = tdopt::optimize(&tdopt::rv32im::MACHINE, input.as_bytes(), &options)?;
//!
//! assert_eq!(done.text, b"lw t0, 0(a0)\nlw t3, 4(a0)\nadd t1, t0, t2\n");
//! assert_eq!((done.report.cycles.before, done.report.cycles.after), (4, 3));
//! # Ok::<(), tdopt::Error>(())
//! ```

pub use tdopt_runtime::{
    Change, Error, FunctionReport, Level, Machine, Message, Optimized, Options, Report, Treatment,
    optimize,
};

include!(concat!(env!("OUT_DIR"), "/tdopt/mod.rs"));
