//! `tdopt run`.

use super::input::{IncludeArg, Input, TargetArg};
use super::{Failure, describe, output, profile};
use std::ffi::OsString;
use std::io::Write;
use std::ops::Range;
use std::path::PathBuf;
use std::process::ExitCode;
use tdopt_asm::machine::{Machine, Target, mask};
use tdopt_sim::{Board, DEFAULT_MAX_STEPS, Executable, Exit, Run, Stream, Streams};

const FUNCTIONS_SHOWN: usize = 10;
const BEYOND: &str = "it ends beyond the last address";

#[derive(clap::Args)]
#[command(after_help = "Examples:
  tdopt run program.elf --profile program.profile
  tdopt run firmware.elf --console 0x10000000 --exit 0x10000004
  tdopt run program.elf --target my-core.td
  tdopt run start.s kernel.s --max-steps 1000000")]
pub(super) struct RunArgs {
    /// A statically linked program, or assembly files of which one defines `_start`
    #[arg(required = true, value_name = "PROGRAM.elf|IN.s")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    target: TargetArg,
    #[command(flatten)]
    includes: IncludeArg,
    /// Give up after this many instructions
    #[arg(long, value_name = "N", default_value_t = DEFAULT_MAX_STEPS)]
    max_steps: u64,
    #[command(flatten)]
    linked: LinkedArgs,
}

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "For a linked program")]
struct LinkedArgs {
    /// Write a profile; the program must be built with --profile-generate
    #[arg(long, value_name = "FILE")]
    profile: Option<PathBuf>,
    /// Show the cycles of this many functions [default: 10]
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    /// A store to this address prints a character
    #[arg(long, value_name = "ADDRESS", value_parser = number)]
    console: Option<u64>,
    /// A store to this address exits with that status
    #[arg(long, value_name = "ADDRESS", value_parser = number)]
    exit: Option<u64>,
    /// Memory beside the program's own, such as 0x20000000:64K
    #[arg(long, value_name = "ADDRESS:SIZE", value_parser = region)]
    memory: Vec<Range<u64>>,
    /// The program's arguments
    #[arg(last = true, value_name = "ARGUMENT")]
    arguments: Vec<OsString>,
}

impl LinkedArgs {
    /// Fails if one names an address that no program can reach.
    fn check_addresses(&self, width: u8) -> Result<(), Failure> {
        let last = self.memory.iter().map(|bytes| bytes.end.saturating_sub(1));
        let each = [
            ("--console", self.console),
            ("--exit", self.exit),
            ("--memory", last.max()),
        ];
        match each.iter().find(|each| each.1 > Some(mask(width))) {
            Some((option, _)) => Err(Failure::usage(format!(
                "{option} goes beyond the last address, {:#x}",
                mask(width)
            ))),
            None => Ok(()),
        }
    }
}

pub(super) fn number(text: &str) -> Result<u64, String> {
    let text = text.to_lowercase().replace('_', "");
    let (digits, radix) = text
        .strip_prefix("0x")
        .map_or((&text[..], 10), |digits| (digits, 16));
    u64::from_str_radix(digits, radix)
        .map_err(|_| "write a number, such as 0x10000000 or 4096".to_owned())
}

fn region(text: &str) -> Result<Range<u64>, String> {
    let (start, size) = text
        .split_once(':')
        .ok_or("write an address and a size, such as 0x20000000:64K")?;
    let start = number(start)?;
    Ok(start..start.checked_add(bytes(size)?).ok_or(BEYOND)?)
}

pub(super) fn bytes(size: &str) -> Result<u64, String> {
    let mut units =
        [['K', 'k'], ['M', 'm'], ['G', 'g']]
            .into_iter()
            .zip([1 << 10, 1 << 20, 1 << 30]);
    let scaled = units.find_map(|(letters, unit)| Some((size.strip_suffix(letters)?, unit)));
    let (size, unit) = scaled.unwrap_or((size, 1));
    Ok(number(size)?.checked_mul(unit).ok_or(BEYOND)?)
}

pub(super) fn run(args: &RunArgs, machines: &[&'static Machine]) -> Result<ExitCode, Failure> {
    let machine = match args
        .target
        .target
        .as_ref()
        .filter(|name| name.ends_with(".td"))
    {
        Some(path) => {
            describe::processor(path.as_ref(), &describe::folders(&args.includes.folders))?.1
        }
        None => args.target.select(machines)?,
    };
    let inputs: Vec<Input> = args
        .inputs
        .iter()
        .map(|path| Input::read(path))
        .collect::<Result<_, _>>()?;
    let exit = match inputs.iter().find(|input| Executable::is_elf(&input.bytes)) {
        Some(input) if inputs.len() > 1 => {
            return Err(Failure::usage(format!(
                "{} is a linked program, so give it alone; its arguments go after `--`",
                input.name
            )));
        }
        Some(input) => run_linked(args, input, machine, machines)?,
        None if args.linked != LinkedArgs::default() => {
            return Err(Failure::input(format!(
                "{} is not an ELF file; assembly takes only --target, -I and --max-steps",
                inputs[0].name
            )));
        }
        None => run_assembly(args, &inputs, machine)?,
    };
    output::note(&format!(
        "instructions={}\ncycles={}\n",
        exit.instructions, exit.cycles
    ));
    Ok(ExitCode::from(exit.status))
}

/// Gives a program tdopt's own streams. If its output cannot be written, that is the failure.
fn with_streams<T>(run: impl FnOnce(Streams) -> Result<T, String>) -> Result<T, Failure> {
    let mut output_failure = None;
    let mut write = |stream, bytes: &[u8]| {
        match stream {
            Stream::Output => output_failure = output::write(None, bytes).err(),
            Stream::Error => drop(std::io::stderr().write_all(bytes)),
        }
        output_failure
            .as_ref()
            .map_or(Ok(()), |failure| Err(failure.message.clone()))
    };
    let outcome = run(Streams {
        input: &mut std::io::stdin(),
        write: &mut write,
    });
    outcome.map_err(|message| output_failure.unwrap_or_else(|| Failure::input(message)))
}

fn run_assembly(
    args: &RunArgs,
    inputs: &[Input],
    machine: &'static Machine,
) -> Result<Exit, Failure> {
    let files = Vec::from_iter(
        inputs
            .iter()
            .map(|input| (&input.name[..], &input.bytes[..])),
    );
    let (target, mut include) = (Target::new(machine), |name: &str| args.includes.read(name));
    with_streams(|streams| {
        tdopt_sim::run_with(&target, &files, args.max_steps, &mut include, streams)
            .map_err(|located| located.to_string())
    })
}

fn run_linked(
    args: &RunArgs,
    input: &Input,
    selected: &'static Machine,
    machines: &[&'static Machine],
) -> Result<Exit, Failure> {
    let (linked, in_file) = (&args.linked, |why: String| format!("{}: {why}", input.name));
    let program = Executable::read(&input.bytes).map_err(|why| Failure::input(in_file(why)))?;
    // Unless the user has chosen, the program's own instruction set decides.
    let others = machines
        .iter()
        .copied()
        .filter(|_| args.target.target.is_none());
    let mut candidates = [selected].into_iter().chain(others);
    let machine = candidates.find(|machine| program.check_fit(machine.isa).is_ok());
    let target = Target::new(machine.unwrap_or(selected));
    linked.check_addresses(target.isa.address_width)?;

    output::refuse_overwrite(linked.profile.as_deref(), &args.inputs[0])?;
    let map = linked
        .profile
        .as_ref()
        .map(|_| profile::Program::of(input))
        .transpose()?;
    let name = args.inputs[0].file_name().unwrap_or_default();
    let arguments = [name]
        .into_iter()
        .chain(linked.arguments.iter().map(OsString::as_os_str));
    let board = Board {
        console: linked.console,
        exit: linked.exit,
        memory: linked.memory.clone(),
        arguments: arguments
            .map(|each| each.as_encoded_bytes().to_vec())
            .collect(),
    };
    let run = with_streams(|streams| {
        program
            .run(&target, &board, args.max_steps, streams)
            .map_err(in_file)
    })?;
    output::note(&costs(&run, linked.top.unwrap_or(FUNCTIONS_SHOWN)));
    if let Some((map, path)) = map.zip(linked.profile.as_ref()) {
        map.write_profile(&[profile::Hits(run.counts)], path)?;
    }
    Ok(run.exit)
}

/// A table of the dearest functions, and the misses of each cache.
fn costs(run: &Run, shown: usize) -> String {
    let mut text = String::new();
    if shown > 0 {
        text += "      cycles   share  instructions  function\n";
    }
    for function in run.functions.iter().take(shown) {
        let share = 100.0 * function.cycles as f64 / run.exit.cycles.max(1) as f64;
        text += &format!(
            "{:12}  {share:5.1}%  {:12}  {}\n",
            function.cycles, function.instructions, function.name
        );
    }
    for (cache, misses) in [
        ("instruction", run.instruction_misses),
        ("data", run.data_misses),
    ] {
        text.extend(misses.map(|misses| format!("{cache}-misses={misses}\n")));
    }
    text
}
