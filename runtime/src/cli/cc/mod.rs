//! `tdopt cc`: stands before a compiler in a build, and optimizes the code that it makes.
//!
//! A command that makes no code, or whose code tdopt must leave alone, runs exactly as it was given.

mod build;
mod choose;
mod compiler;
mod limits;
mod line;
mod markers;
mod response;

use super::opt::Settings;
use super::{Failure, output};
use crate::Level;
use crate::machine::{Machine, Target};
use build::Build;
use compiler::Compiler;
use limits::Limit;
use line::{Goal, Line};
use std::ffi::OsString;
use std::process::ExitCode;

/// Options that write or read files named after the output, in a way of their own when linking.
const NAME_FILES: &str = "--coverage -coverage -ftest-coverage -fprofile-arcs -fprofile-generate* \
    -fprofile-use* -fbranch-probabilities -fstack-usage -fcallgraph-info* -gsplit-dwarf* \
    -save-temps* -fdump-* -ftime-trace* -fsave-optimization-record*";

#[derive(clap::Args)]
#[command(after_help = "Examples:
  tdopt cc -O3 -- gcc -O2 -c main.c
  make CC='tdopt cc -- gcc'
  cmake -B build '-DCMAKE_C_COMPILER_LAUNCHER=tdopt;cc;--'")]
pub(super) struct CcArgs {
    #[command(flatten)]
    settings: Settings,
    /// Expand the macros of .s and .S files first; includes are found by the compiler's -I
    #[arg(long)]
    expand_macros: bool,
    /// Give no warnings, and do not say when a file gets a lower level or is left as compiled
    #[arg(short, long)]
    quiet: bool,
    /// The compiler and its arguments
    #[arg(value_name = "COMPILER", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

impl CcArgs {
    fn note(&self, text: &str) {
        if !self.quiet {
            output::note(&format!("tdopt: {text}\n"));
        }
    }

    /// Says why code stays as it is. That is an error where the code needs tdopt's padding.
    fn decline(&self, machine: Option<&Machine>, what: &str, reason: &str) -> Result<(), Failure> {
        if let Some(machine) = machine.filter(|machine| !machine.core.has_interlocks) {
            return Err(Failure::input(format!(
                "{what} cannot be padded for {}, which has no interlocks: {reason}",
                machine.name()
            )));
        }
        self.note(&format!("{what} is not optimized: {reason}"));
        Ok(())
    }
}

pub(super) fn run(args: &CcArgs, machines: &[&'static Machine]) -> Result<ExitCode, Failure> {
    match prepare(args, machines)? {
        Some(build) => build.run()?,
        None => {
            let (compiler, arguments) = Compiler::of(&args.command);
            compiler.pass(arguments)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn parse(arguments: &[OsString]) -> Result<Line, String> {
    let text = |word: &OsString| word.to_str().map(str::to_owned);
    let arguments: Option<Vec<String>> = arguments.iter().map(text).collect();
    let arguments = arguments.ok_or("an argument is not UTF-8")?;
    Ok(Line::parse(response::expand(&arguments)?))
}

/// Whether the output is thrown away, or is one that the compiler will refuse.
fn has_no_product(line: &Line) -> bool {
    let Some(output) = &line.output else {
        return false;
    };
    let real = std::fs::canonicalize(output).ok();
    let is_output =
        |file: &line::File| real.is_some() && std::fs::canonicalize(&file.path).ok() == real;
    let is_shared = line.goal != Goal::Program && line.files().count() > 1;
    output == "/dev/null" || is_shared || line.files().any(is_output)
}

/// The work to do, or `None` if the command is to run as it is.
fn prepare<'a>(
    args: &'a CcArgs,
    machines: &'a [&'static Machine],
) -> Result<Option<Build<'a>>, Failure> {
    let target = &args.settings.target;
    let named = target
        .target
        .as_ref()
        .map(|_| target.select(machines))
        .transpose()?;
    let mut options = args.settings.options();
    if options.level == Level::O0 && options.passes.is_none() {
        return Ok(None);
    }
    let (compiler, arguments) = Compiler::of(&args.command);
    let line = match parse(arguments) {
        Ok(line) => line,
        Err(reason) => return args.decline(named, "this command", &reason).map(|()| None),
    };
    let sources = line.files().filter(|file| line.is_source(file));
    let sources = sources
        .map(|file| file.path.as_str())
        .collect::<Vec<_>>()
        .join(", ");
    if sources.is_empty() || has_no_product(&line) {
        return Ok(None);
    }
    let decline = |reason: &str| args.decline(named, &sources, reason).map(|()| None);
    let limit = limits::strictest(&line);
    if let Some((Limit::LeaveAlone, reason)) = &limit {
        return decline(reason);
    }
    if let Some(option) = line.last(NAME_FILES).filter(|_| line.goal == Goal::Program) {
        return decline(&format!(
            "with {option}, compile with -c and link in a second command"
        ));
    }
    let Some(plan) = compiler.plan(&line)? else {
        return decline(&format!(
            "`{} -###` names no target for these options",
            compiler.name()
        ));
    };
    let machine = match named.map_or_else(|| choose::core(machines, &line, &plan), Ok) {
        Ok(machine) => machine,
        Err(reason) => return decline(&reason),
    };
    let Some(extensions) = choose::extensions(machine.isa, &plan) else {
        return Err(Failure::usage(format!(
            "{} runs {}, but {} compiles for {}",
            machine.name(),
            machine.isa.name,
            compiler.name(),
            choose::describe(&plan)
        )));
    };
    for name in limits::reserved(&line) {
        if Target::new(machine).register(name.as_bytes()).is_none() {
            return decline(&format!(
                "an option reserves `{name}`, and no register is called so"
            ));
        }
        options.reserved.push(name.to_owned());
    }
    options
        .reserved
        .extend(choose::unpreserved(machine.isa, &plan));
    if let Some((_, reason)) =
        limit.filter(|_| options.level != Level::O1 || options.passes.is_some())
    {
        options.level = Level::O1;
        if let Some(names) = &mut options.passes {
            let is_higher = |name: &String| {
                let mut passes = crate::passes::PASSES.iter();
                passes.any(|pass| pass.name == name && !pass.levels.contains(&Level::O1))
            };
            names.retain(|name| !is_higher(name));
        }
        args.note(&format!("{sources} gets no more than -O1: {reason}"));
    }
    Ok(Some(Build {
        args,
        machines,
        machine: choose::restricted(machine, extensions),
        options,
        compiler,
        is_clang: plan.is_clang,
        line,
    }))
}
