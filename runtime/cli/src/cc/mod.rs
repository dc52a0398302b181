//! `tdopt cc`: stands before a compiler in a build, and optimizes the code that it makes.
//!
//! A command that makes no code, or whose code tdopt must leave alone, runs exactly as it was given.

mod build;
mod choose;
mod compiler;
mod harmless;
mod hook;
mod job;
mod line;
mod lld;
mod lto;
mod markers;
mod policy;
mod recorded;
mod response;
mod save;
mod stack_usage;
mod within;

pub(super) use hook::Hook;
pub(super) use response::split as split_words;
pub(super) use within::{fitted, run_line, without};

use super::opt::Settings;
use super::{Failure, output};
use build::Build;
use compiler::Compiler;
use job::Job;
use line::{File, Goal, Item, Line};
use std::ffi::OsString;
use std::process::ExitCode;
use tdopt_asm::machine::Machine;
use tdopt_opt::Level;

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
    /// Keep the compiler's assembly in this folder, with its facts, for `tdopt propose`
    #[arg(long, value_name = "DIR")]
    save_assembly: Option<std::path::PathBuf>,
    /// Give no warnings, and do not say when a file gets a lower level or is left as compiled
    #[arg(short, long)]
    quiet: bool,
    /// The compiler and its arguments
    #[arg(value_name = "COMPILER", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

impl CcArgs {
    fn note(&self, text: &str) {
        if !self.quiet && Hook::current().is_none_or(|hook| hook.is_first_to_say(text)) {
            output::note(&format!("tdopt: {text}\n"));
        }
    }

    /// The machine that `--target` names.
    fn named(&self, machines: &[&'static Machine]) -> Result<Option<&'static Machine>, Failure> {
        let target = &self.settings.target;
        let named = target.target.as_ref().map(|_| target.select(machines));
        named.transpose()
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
    match Hook::current() {
        Some(hook) => match hook.linker() {
            Some(linker) => lld::run(&hook, linker, args, machines)?,
            None => lto::run(&hook, args, machines)?,
        },
        None => launch(args, machines)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn launch(args: &CcArgs, machines: &[&'static Machine]) -> Result<(), Failure> {
    let (named, options) = (args.named(machines)?, args.settings.options(machines)?);
    let (compiler, arguments) = Compiler::of(&args.command);
    if options.level == Level::O0 && options.passes.is_none() {
        return compiler.pass(arguments);
    }
    let mut line = match parse(arguments) {
        Ok(line) => line,
        Err(reason) => {
            args.decline(named, "this command", &reason)?;
            return compiler.pass(arguments);
        }
    };
    let needs_padding = named.is_some_and(|machine| !machine.core.has_interlocks);
    let lto = line.last("-flto -flto=* -fno-lto");
    let is_gcc = compiler.is_named("gcc g++");
    let can_hook =
        cfg!(unix) && lto != Some("-fno-lto") && (is_gcc || compiler.is_named("clang clang++"));
    let has_inputs = line.files().next().is_some() || line.last("-l* -Wl,* -Xlinker").is_some();
    let links = can_hook && line.goal == Goal::Program && has_inputs;
    // gcc finds bytecode whether or not the link has `-flto`. lld does too, but has to run to tell.
    let has_bitcode = links && !is_gcc && (lto.is_some() || line.files().any(File::is_bitcode));
    let lld = match has_bitcode {
        true => lld::find(args, machines, &compiler, &line)?,
        false => None,
    };
    let installed = (links && (is_gcc || lld.is_some())).then(|| hook::install(lld.as_deref()));
    let (_folder, hook) = match installed.transpose() {
        Ok(installed) => installed.unzip(),
        Err(_) if lto.is_none() && !needs_padding => (None, None),
        Err(error) => {
            let reason = format!("cannot prepare a temporary folder: {error}");
            args.decline(named, "this link", &reason)?;
            (None, None)
        }
    };
    // A later link without tdopt would leave the bytecode's code unpadded.
    line.defers_code = can_hook && lto.is_some() && !needs_padding;
    line.takes_all_assembly = needs_padding;
    // The hook runs the linker that the user named.
    let is_replaced =
        |word: &str| lld.is_some() && hook.is_some() && word.starts_with("--ld-path=");
    line.items
        .retain(|item| !matches!(item, Item::Option(words) if is_replaced(&words[0])));
    let kept = arguments
        .iter()
        .filter(|word| !is_replaced(&word.to_string_lossy()));
    let passed = Vec::from_iter(hook.iter().map(OsString::from).chain(kept.cloned()));
    match prepare(args, machines, line)? {
        Some(build) => build.run(hook),
        None => compiler.pass(&passed),
    }
}

fn parse(arguments: &[OsString]) -> Result<Line, String> {
    expand(arguments).map(Line::parse)
}

/// The arguments as text, with those of their response files.
fn expand(arguments: &[OsString]) -> Result<Vec<String>, String> {
    let text = |word: &OsString| word.to_str().map(str::to_owned);
    let arguments: Option<Vec<String>> = arguments.iter().map(text).collect();
    let arguments = arguments.ok_or("an argument is not UTF-8")?;
    response::expand(&arguments)
}

/// Whether the output is thrown away, or is one that the compiler will refuse.
fn has_no_product(line: &Line) -> bool {
    let Some(output) = &line.output else {
        return false;
    };
    let real = std::fs::canonicalize(output).ok();
    let is_output = |file: &File| real.is_some() && std::fs::canonicalize(&file.path).ok() == real;
    let is_shared = line.goal != Goal::Program && line.files().count() > 1;
    output == "/dev/null" || is_shared || line.files().any(is_output)
}

/// The work to do, or `None` if the command is to run as it is.
fn prepare<'a>(
    args: &'a CcArgs,
    machines: &'a [&'static Machine],
    line: Line,
) -> Result<Option<Build<'a>>, Failure> {
    let (named, compiler) = (args.named(machines)?, Compiler::of(&args.command).0);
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
        return decline(&compiler.names_no_target());
    };
    let job = Job {
        name: sources,
        compiler,
        line,
        tuning: None,
        plan,
        objects: Vec::new(),
    };
    job.configure(args, machines)
}
