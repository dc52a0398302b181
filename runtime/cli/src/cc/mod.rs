//! `tdopt cc`: stands before a compiler in a build, and optimizes the code that it makes.
//!
//! A command that makes no code, or whose code tdopt must leave alone, runs exactly as it was given.

mod build;
mod choose;
mod compiler;
mod harmless;
mod line;
mod markers;
mod policy;
mod response;
mod stack_usage;

use super::opt::Settings;
use super::{Failure, output};
use build::Build;
use compiler::Compiler;
use line::{Goal, Language, Line};
use policy::{Limit, Policy};
use std::ffi::OsString;
use std::process::ExitCode;
use tdopt_asm::machine::{Machine, Target};
use tdopt_opt::{Level, Pass};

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
    let mut options = args.settings.options(machines);
    if options.level == Level::O0 && options.passes.is_none() {
        return Ok(None);
    }
    let (compiler, arguments) = Compiler::of(&args.command);
    let mut line = match parse(arguments) {
        Ok(line) => line,
        Err(reason) => return args.decline(named, "this command", &reason).map(|()| None),
    };
    line.takes_all_assembly = named.is_some_and(|machine| !machine.core.has_interlocks);
    let sources = line.files().filter(|file| line.is_source(file));
    let sources = sources
        .map(|file| file.path.as_str())
        .collect::<Vec<_>>()
        .join(", ");
    if sources.is_empty() || has_no_product(&line) {
        return Ok(None);
    }
    let decline = |reason: &str| args.decline(named, &sources, reason).map(|()| None);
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
    let target = Target::new(machine);
    let mut policy = Policy::new(&target, &plan);
    let is_compiled = |file: &line::File| file.language() == Language::Compiled;
    if !line.files().any(is_compiled) {
        (policy.limit, policy.debug_level) = (None, None);
    }
    if let Some((Limit::LeaveAlone, reason)) = &policy.limit {
        return decline(reason);
    }
    if let Some(level) = &policy.debug_level {
        let reason = format!("{level} asks for code that is easy to debug");
        if machine.core.has_interlocks {
            return decline(&reason);
        }
        (policy.limit, policy.facts) = (Some((Limit::KeepFrames, reason)), None);
    }
    let reserved = policy
        .reserved
        .iter()
        .map(|reg| target.register_name(reg).to_owned());
    options.reserved.extend(reserved);
    // The machine has just the extensions that new code may use.
    options.keeps_extensions = false;
    if policy.fixes_frames {
        options.most_frame_growth = Some(0);
    }
    options.is_capped = policy.limit.is_some();
    if let Some((_, reason)) = policy
        .limit
        .filter(|_| options.level != Level::O1 || options.passes.is_some())
    {
        options.level = Level::O1;
        if let Some(names) = &mut options.passes {
            let is_higher = |name: &String| {
                Pass::optional()
                    .any(|pass| pass.name() == name && !pass.row().levels.contains(&Level::O1))
            };
            names.retain(|name| !is_higher(name));
        }
        args.note(&format!("{sources} gets no more than -O1: {reason}"));
    }
    Ok(Some(Build {
        args,
        machines,
        machine: choose::restricted(
            machine,
            extensions,
            args.settings.target.is_chosen(machines),
        ),
        facts: policy.facts,
        options,
        compiler,
        is_clang: plan.is_clang,
        line,
    }))
}
