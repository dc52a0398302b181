//! Runs programs by the description's semantics and its pipeline model.
//!
//! `assembly` links assembly files, and `elf` loads a linked program and decodes it as it runs. Both give
//! a `program` of steps, each a few simple `operations`. `execute` runs those block by block, `timing`
//! prices the blocks, and `host` serves what the program asks of its surroundings.
//!
//! It must not know the IR or the optimizer, and it opens no files.

mod assembly;
mod block;
mod cache;
mod elf;
mod execute;
mod host;
mod memory;
mod operations;
mod program;
mod timing;

pub use assembly::{File, run, run_with};
pub use elf::{Board, Executable, FunctionCost, Run};

pub const DEFAULT_MAX_STEPS: u64 = 1_000_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Output,
    Error,
}

/// Takes what the program writes. An error ends the run with that message.
pub type Writer<'a> = dyn FnMut(Stream, &[u8]) -> Result<(), String> + 'a;

/// All that a program can reach of the machine that runs it.
pub struct Streams<'a> {
    pub input: &'a mut dyn std::io::Read,
    pub write: &'a mut Writer<'a>,
}

/// How a program exited.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Exit {
    pub status: u8,
    pub instructions: u64,
    pub cycles: u64,
}
