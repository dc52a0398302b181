//! Programs that are made from a description, and hold it against a real toolchain or processor.
//!
//! [`forms`] asks an assembler, [`semantics`] an emulator, and [`convention`] a compiler. [`programs`]
//! has C to run before and after optimizing, and [`calibrate`] measures a core's timing.
//!
//! It must not know the optimizer. It opens no files and starts no programs: a [`Toolchain`] does.

pub mod assembler;
pub mod calibrate;
pub mod convention;
mod dice;
pub mod forms;
mod idioms;
pub mod programs;
pub mod semantics;
mod spelling;

/// The user's compiler and emulator. An error is what the tool said.
pub trait Toolchain {
    /// The assembly of a file of C.
    fn compile(&self, source: &str, options: &[&str]) -> Result<String, String>;

    /// The object file of some assembly.
    fn assemble(&self, text: &str) -> Result<Vec<u8>, String>;

    /// Links objects, and runs the program. Only a failure to link is an error.
    fn run(&self, objects: &[&[u8]]) -> Result<Ran, String>;
}

pub struct Ran {
    /// Both streams.
    pub output: String,
    /// How it ended, unless that was well.
    pub failure: Option<String>,
}
