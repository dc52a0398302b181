//! What other commands need of `tdopt cc`.

use super::compiler::Compiler;
use super::policy::Policy;
use super::{CcArgs, choose, launch, parse};
use crate::Failure;
use clap::{Args, FromArgMatches};
use std::ffi::OsString;
use tdopt_asm::machine::{Features, Machine, RegSet, Target};

/// Runs `tdopt cc` with these arguments, for a processor that need not be built in.
pub(crate) fn run_line(arguments: &[&str], machine: &'static Machine) -> Result<(), Failure> {
    let command = CcArgs::augment_args(clap::Command::new("cc").no_binary_name(true));
    let args = command
        .try_get_matches_from(arguments)
        .and_then(|matches| CcArgs::from_arg_matches(&matches));
    launch(
        &args.map_err(|error| Failure::usage(error.to_string()))?,
        &[machine],
    )
}

/// The processor with the extensions that code from this compiler may use, and the registers that its
/// options take out of the convention.
pub(crate) fn fitted(
    machine: &'static Machine,
    command: &[String],
) -> Result<(&'static Machine, RegSet), Failure> {
    let command = Vec::from_iter(command.iter().map(OsString::from));
    let (compiler, arguments) = Compiler::of(&command);
    let plan = compiler.plan(&parse(arguments).map_err(Failure::usage)?)?;
    let plan = plan.ok_or_else(|| Failure::input(compiler.names_no_target()))?;
    let extensions = choose::extensions(machine.isa, &plan).ok_or_else(|| {
        Failure::input(format!(
            "{} compiles for {}, which is not among the `Triples` and `ArchitecturePrefixes` of {}",
            compiler.name(),
            choose::describe(&plan),
            machine.isa.name
        ))
    })?;
    let reserved = Policy::new(&Target::new(machine), &plan).reserved;
    Ok((choose::restricted(machine, extensions, true), reserved))
}

pub(crate) fn without(machine: &'static Machine, lacking: Features) -> &'static Machine {
    choose::restricted(
        machine,
        Features(machine.core.features.0 & !lacking.0),
        false,
    )
}
