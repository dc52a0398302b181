//! Links assembly files and runs them.
//!
//! `layout` gives every statement an address, `symbols` gives names their values, `data` fills the
//! memory, and `decode` makes the steps.

mod data;
mod decode;
mod layout;
mod symbols;

use crate::execute::{Start, execute};
use crate::host::Host;
use crate::memory::STACK_END;
use crate::{Board, Exit, Streams};
use tdopt_asm as asm;
use tdopt_asm::expand::{self, Expansion, Include, Located};
use tdopt_asm::machine::Target;
use tdopt_asm::{Message, Source};

/// The program's entry.
const ENTRY: &str = "_start";

const IMAGE_START: u64 = 0x1_0000;
const MAX_IMAGE_BYTES: u64 = 256 << 20;

/// The zeros above it read as an empty list of arguments.
const INITIAL_STACK_POINTER: u64 = STACK_END - 256;

/// A file's name for messages, and its text.
pub type File<'a> = (&'a str, &'a [u8]);

/// Runs a program that includes no files and has no input, and gives what it wrote to both streams.
pub fn run(target: &Target, files: &[File], max_steps: u64) -> Result<(Exit, Vec<u8>), Located> {
    let mut output = Vec::new();
    let streams = Streams {
        input: &mut std::io::empty(),
        write: &mut |_, bytes: &[u8]| {
            output.extend(bytes);
            Ok(())
        },
    };
    let exit = run_with(target, files, max_steps, &mut expand::no_includes, streams)?;
    Ok((exit, output))
}

/// Runs the program in `files`, of which there is at least one, for at most `max_steps` instructions.
pub fn run_with(
    target: &Target,
    files: &[File],
    max_steps: u64,
    include: &mut Include,
    streams: Streams,
) -> Result<Exit, Located> {
    let expansions = files
        .iter()
        .map(|(name, text)| expand::expand(target, name, text, include));
    let expansions: Vec<Expansion> = expansions.collect::<Result<_, _>>()?;
    let sources = expansions.iter().map(|each| {
        asm::read_to_run(target, &each.text)
            .and_then(refuse_lowered)
            .map_err(|message| each.lines.locate(&message))
    });
    let sources: Vec<Source> = sources.collect::<Result<_, _>>()?;
    link_and_run(target, &sources, max_steps, streams).map_err(|Fault { site, text }| {
        let statement = sources[site.file as usize]
            .statements
            .get(site.statement as usize);
        let message = Message::new(statement.map_or(1, |statement| statement.line), text);
        expansions[site.file as usize].lines.locate(&message)
    })
}

/// Instructions run one after another, at the addresses that their own sizes give.
fn refuse_lowered(source: Source) -> Result<Source, Message> {
    let marks = asm::Marks::IN_SLOT.with(asm::Marks::UNCLEAR);
    let first = source
        .statements
        .iter()
        .position(|each| each.marks.has(marks));
    match first.or(source.tables.keys().next().map(|&jump| jump as usize)) {
        Some(index) => Err(Message::new(
            source.statements[index].line,
            "the simulator does not run delay slots, or data among the code",
        )),
        None => Ok(source),
    }
}

fn link_and_run(
    target: &Target,
    sources: &[Source],
    max_steps: u64,
    streams: Streams,
) -> Result<Exit, Fault> {
    let layout = layout::lay_out(target, sources)?;
    let memory = data::fill(target, &layout)?;
    let (mut program, sites, entry) = decode::decode(target, &layout)?;
    let board = Board::default();
    let start = Start {
        entry,
        stack_pointer: INITIAL_STACK_POINTER,
        memory,
        host: Host::new(target.isa, &board, layout.end, streams),
        fetcher: None,
    };
    let outcome = execute(&mut program, start, max_steps);
    outcome
        .map(|outcome| outcome.exit)
        .map_err(|stop| sites[stop.step as usize].fault(stop.text))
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
