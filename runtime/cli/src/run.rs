//! `tdopt run`.

use super::input::{IncludeArg, Input, TargetArg};
use super::{Failure, output};
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use tdopt_asm::machine::{Machine, Target};
use tdopt_sim as simulate;
use tdopt_sim::{DEFAULT_MAX_STEPS, Stream};

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tdopt run start.s kernel.s --max-steps 1000000")]
pub(super) struct RunArgs {
    /// The program's assembly files; one of them defines `_start`
    #[arg(required = true, value_name = "IN.s")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    target: TargetArg,
    #[command(flatten)]
    includes: IncludeArg,
    /// Give up after this many instructions
    #[arg(long, value_name = "N", default_value_t = DEFAULT_MAX_STEPS)]
    max_steps: u64,
}

pub(super) fn run(args: &RunArgs, machines: &[&'static Machine]) -> Result<ExitCode, Failure> {
    let target = Target::new(args.target.select(machines)?);
    let inputs: Vec<Input> = args
        .inputs
        .iter()
        .map(|path| Input::read(path))
        .collect::<Result<_, _>>()?;
    let files: Vec<_> = inputs
        .iter()
        .map(|input| (&input.name[..], &input.bytes[..]))
        .collect();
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
    let mut include = |name: &str| args.includes.read(name);
    let exit = simulate::run_with(&target, &files, args.max_steps, &mut include, &mut write)
        .map_err(|located| output_failure.unwrap_or_else(|| Failure::input(located.to_string())))?;
    output::note(&format!(
        "instructions={}\ncycles={}\n",
        exit.instructions, exit.cycles
    ));
    Ok(ExitCode::from(exit.status))
}
