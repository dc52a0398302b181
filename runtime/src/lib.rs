//! The engine. All that it knows about a processor comes from the generated tables.
//!
//! Modules hidden from these docs serve the generated code and this project's tests. They change
//! without notice.

#[doc(hidden)]
pub mod asm;
#[doc(hidden)]
pub mod check;
#[cfg(feature = "cli")]
pub mod cli;
#[doc(hidden)]
pub mod machine;
#[doc(hidden)]
pub mod place;
#[doc(hidden)]
pub mod schedule;
