//! The commands, the launcher for compilers, and the reports on timing.
//!
//! Only this crate may open files, print or start programs.

mod against;
mod analyze;
mod calibrate;
mod cc;
mod command;
mod describe;
mod help;
mod input;
mod new;
mod opt;
mod output;
mod place;
mod profile;
mod progress;
mod propose;
pub mod report;
mod run;
mod tools;
mod verify;

use clap::{FromArgMatches, Parser};
use std::process::ExitCode;
use tdopt_asm::machine::{Chip, Machine};

/// A retargetable assembly optimizer
#[derive(Parser)]
#[command(name = "tdopt", version)]
enum Command {
    /// Optimize a file of assembly
    Opt(opt::OptArgs),
    /// Show where the cycles go: stalls, pressure, critical paths and bounds
    Analyze(analyze::AnalyzeArgs),
    /// Check that two assembly files do the same, function by function
    Verify(verify::VerifyArgs),
    /// Run a compiler, and optimize the code that it makes
    Cc(cc::CcArgs),
    /// Make a profile from traces of a program's addresses
    Profile(profile::ProfileArgs),
    /// Run a linked program or assembly, and count its instructions and cycles
    Run(run::RunArgs),
    /// Find the new instructions that would save a program most
    Propose(propose::ProposeArgs),
    /// Place a switch program in the stages of a pipeline
    Place(place::PlaceArgs),
    /// Start a package that builds an optimizer for your own processor
    New(new::NewArgs),
    /// Find the mistakes in a description, prove its rules, and test it with a toolchain
    Check(describe::CheckArgs),
    /// Measure a core's timing on its Verilog or a board, and write its description
    Calibrate(calibrate::CalibrateArgs),
    /// Print the records of a TableGen file as JSON
    Records(describe::DescriptionArgs),
    /// List the processors and chips that this build knows
    Targets,
    /// List the passes, in the order in which they run
    Passes,
    /// Print a script that completes commands in a shell
    Completions(help::CompletionsArgs),
    /// Print a manual page, for `man`
    Manual(help::ManualArgs),
}

/// Why a command stopped.
struct Failure {
    status: u8,
    /// Empty if there is nothing to say.
    message: String,
}

impl Failure {
    fn input(message: impl Into<String>) -> Failure {
        Failure {
            status: 1,
            message: message.into(),
        }
    }

    fn usage(message: impl Into<String>) -> Failure {
        Failure {
            status: 2,
            message: message.into(),
        }
    }
}

/// Runs the command line for these processors and chips.
pub fn main(machines: &[&'static Machine], chips: &[&'static Chip]) -> ExitCode {
    let arguments =
        cc::Hook::current().map_or_else(|| std::env::args_os().collect(), |hook| hook.command());
    let command = Command::from_arg_matches(&help::command().get_matches_from(arguments));
    let outcome = match command.unwrap_or_else(|error| error.exit()) {
        Command::Analyze(args) => analyze::run(&args, machines),
        Command::Completions(args) => help::completions(&args, machines, chips),
        Command::Manual(args) => help::manual(&args),
        Command::Verify(args) => verify::run(&args, machines),
        Command::Profile(args) => profile::run(&args),
        Command::Run(args) => run::run(&args, machines),
        Command::Propose(args) => propose::run(&args, machines),
        Command::Place(args) => place::run(&args, chips),
        Command::New(args) => new::run(&args, machines),
        Command::Check(args) => describe::check(&args),
        Command::Calibrate(args) => calibrate::run(&args, machines),
        Command::Records(args) => describe::records(&args),
        Command::Opt(args) => opt::run(&args, machines),
        Command::Cc(args) => cc::run(&args, machines),
        Command::Passes => opt::list_passes(),
        Command::Targets => list_targets(machines, chips),
    };
    outcome.unwrap_or_else(|failure| {
        if !failure.message.is_empty() {
            output::note(&format!("error: {}\n", failure.message));
        }
        ExitCode::from(failure.status)
    })
}

fn list_targets(
    machines: &[&'static Machine],
    chips: &[&'static Chip],
) -> Result<ExitCode, Failure> {
    let processors = machines
        .iter()
        .map(|machine| (machine.name(), machine.summary()));
    let rows: Vec<_> = processors
        .chain(chips.iter().map(|chip| (chip.name, chip.summary)))
        .collect();
    let width = rows.iter().map(|row| row.0.len()).max().unwrap_or(0);
    let text: String = rows
        .iter()
        .map(|(name, summary)| format!("{name:width$}  {summary}\n"))
        .collect();
    output::write(None, text.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}
