//! Links assembly files and runs them, by the description's semantics and its pipeline model.
//!
//! `layout` gives every statement an address, `symbols` gives names their values, `data` fills the
//! memory, `decode` turns each instruction into a few simple operations, and `execute` runs those.
//!
//! It must not know the IR or the optimizer.

mod data;
mod decode;
mod execute;
mod layout;
mod memory;
mod operations;
mod symbols;

use tdopt_asm as asm;
use tdopt_asm::expand::{self, Expansion, Include, Located};
use tdopt_asm::machine::Target;
use tdopt_asm::{Message, Source};

pub const DEFAULT_MAX_STEPS: u64 = 1_000_000_000;

/// The program's entry.
const ENTRY: &str = "_start";

/// A file's name for messages, and its text.
pub type File<'a> = (&'a str, &'a [u8]);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Output,
    Error,
}

/// Takes what the program writes. An error ends the run with that message.
pub type Writer<'a> = dyn FnMut(Stream, &[u8]) -> Result<(), String> + 'a;

/// How a program exited.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Exit {
    pub status: u8,
    pub instructions: u64,
    pub cycles: u64,
}

/// Runs a program that includes no files, and gives what it wrote to both streams.
pub fn run(target: &Target, files: &[File], max_steps: u64) -> Result<(Exit, Vec<u8>), Located> {
    let mut output = Vec::new();
    let mut collect = |_, bytes: &[u8]| {
        output.extend(bytes);
        Ok(())
    };
    let exit = run_with(
        target,
        files,
        max_steps,
        &mut expand::no_includes,
        &mut collect,
    )?;
    Ok((exit, output))
}

/// Runs the program in `files`, of which there is at least one, for at most `max_steps` instructions.
pub fn run_with(
    target: &Target,
    files: &[File],
    max_steps: u64,
    include: &mut Include,
    write: &mut Writer,
) -> Result<Exit, Located> {
    let expansions = files
        .iter()
        .map(|(name, text)| expand::expand(target, name, text, include));
    let expansions: Vec<Expansion> = expansions.collect::<Result<_, _>>()?;
    let sources = expansions.iter().map(|each| {
        asm::read_to_run(target, &each.text).map_err(|message| each.lines.locate(&message))
    });
    let sources: Vec<Source> = sources.collect::<Result<_, _>>()?;
    let mut link_and_run = || {
        let layout = layout::lay_out(target, &sources)?;
        let memory = data::fill(target, &layout)?;
        let program = decode::decode(target, &layout)?;
        execute::execute(target, program, memory, max_steps, write)
    };
    link_and_run().map_err(|Fault { site, text }| {
        let statement = sources[site.file as usize]
            .statements
            .get(site.statement as usize);
        let message = Message::new(statement.map_or(1, |statement| statement.line), text);
        expansions[site.file as usize].lines.locate(&message)
    })
}

/// A statement of one of the files.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Site {
    file: u32,
    statement: u32,
}

impl Site {
    fn fault(self, text: impl Into<String>) -> Fault {
        Fault {
            site: self,
            text: text.into(),
        }
    }
}

/// Why a program cannot be linked, or cannot go on.
#[derive(Clone, Debug)]
struct Fault {
    site: Site,
    text: String,
}
