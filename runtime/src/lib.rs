//! The engine's public names. All that it knows about a processor comes from the generated tables.

/// The command line.
#[cfg(feature = "cli")]
pub mod cli {
    pub use tdopt_cli::main;
}

/// What the generated code is written in. It changes without notice.
#[doc(hidden)]
pub use tdopt_asm::machine;

pub use machine::Machine;
pub use tdopt_asm::Message;
pub use tdopt_opt::report::{
    Change, FunctionReport, IntervalReport, Miss, NearMiss, OrderReport, Place, Report, Treatment,
    Worth,
};
pub use tdopt_opt::{Error, Level, Optimized, Options, Profile, optimize};
