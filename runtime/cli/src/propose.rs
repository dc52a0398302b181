//! `tdopt propose`: finds the new instructions that would save a program most.

use super::input::{Input, TargetArg};
use super::opt::{self, Assumption, Format};
use super::{Failure, output, profile, progress, report};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use tdopt_asm::machine::Machine;
use tdopt_opt::propose::{Limits, propose, survey};
use tdopt_opt::{Level, Options};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Memory {
    None,
    Load,
    Store,
    Any,
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  tdopt propose saved --profile-use firmware.profile -o new.td
  tdopt propose a.s b.s --max-inputs 2 --memory none --report-file proposals.html")]
pub(super) struct ProposeArgs {
    /// The compiler's assembly, or a folder of it such as `tdopt cc --save-assembly` fills
    #[arg(required = true, value_name = "IN.s")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    target: TargetArg,
    #[command(flatten)]
    profile: profile::ProfileArg,
    /// Write the records here, ready to include
    #[arg(short, long, value_name = "NEW.td")]
    output: Option<PathBuf>,
    /// How many instructions to propose
    #[arg(long, value_name = "N", default_value_t = Limits::default().count as u8, value_parser = clap::value_parser!(u8).range(1..=32))]
    count: u8,
    /// The most registers that one may read
    #[arg(long, value_name = "N", default_value_t = Limits::default().inputs as u8, value_parser = clap::value_parser!(u8).range(1..=Limits::MOST_INPUTS as i64))]
    max_inputs: u8,
    /// The most registers that one may write
    #[arg(long, value_name = "N", default_value_t = Limits::default().outputs as u8, value_parser = clap::value_parser!(u8).range(1..=2))]
    max_outputs: u8,
    /// The most bits that its immediates may have together
    #[arg(long, value_name = "BITS", default_value_t = Limits::default().immediate_bits, value_parser = clap::value_parser!(u8).range(0..=24))]
    max_immediate_bits: u8,
    /// The most levels of gates; an addition of 32 bits has 10, and a product 24
    #[arg(long, value_name = "LEVELS", default_value_t = Limits::default().depth)]
    max_depth: u32,
    /// The one access that it may make
    #[arg(long, value_enum, default_value = "load")]
    memory: Memory,
    /// The level that the program is built at: 2 or 3
    #[arg(short = 'O', value_name = "LEVEL", default_value = "3", value_parser = clap::value_parser!(u8).range(2..=3))]
    level: u8,
    /// What you vouch for; may be repeated
    #[arg(long, value_enum, value_delimiter = ',')]
    assume: Vec<Assumption>,
    /// The report's format
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// Write the report to this file, in the format that its name suggests, and not to standard output
    #[arg(long, value_name = "FILE")]
    report_file: Option<PathBuf>,
}

impl ProposeArgs {
    fn limits(&self) -> Limits {
        let mut limits = Limits::default();
        limits.count = self.count.into();
        limits.inputs = self.max_inputs.into();
        limits.outputs = self.max_outputs.into();
        limits.immediate_bits = self.max_immediate_bits;
        limits.depth = self.max_depth;
        limits.may_load = matches!(self.memory, Memory::Load | Memory::Any);
        limits.may_store = matches!(self.memory, Memory::Store | Memory::Any);
        limits
    }

    fn options(&self, machines: &[&'static Machine]) -> Result<Options, Failure> {
        let mut options = Options::default();
        options.level = if self.level == 2 {
            Level::O2
        } else {
            Level::O3
        };
        options.keeps_extensions = !self.target.is_chosen(machines);
        Assumption::apply(&self.assume, &mut options);
        options.profile = self.profile.read()?;
        Ok(options)
    }
}

/// The path itself or, for a folder, the assembly files in it.
fn files(path: &Path) -> Result<Vec<PathBuf>, Failure> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let cannot = |error| Failure::input(format!("cannot read {}: {error}", path.display()));
    let entries = path.read_dir().map_err(cannot)?;
    let entries = entries.map(|entry| entry.map(|entry| entry.path()));
    let mut files: Vec<PathBuf> = entries.collect::<Result<_, _>>().map_err(cannot)?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "s"));
    files.sort();
    match files.is_empty() {
        true => Err(Failure::input(format!(
            "{} holds no .s file",
            path.display()
        ))),
        false => Ok(files),
    }
}

pub(super) fn run(args: &ProposeArgs, machines: &[&'static Machine]) -> Result<ExitCode, Failure> {
    let (machine, options) = (args.target.select(machines)?, args.options(machines)?);
    let paths: Vec<_> = args
        .inputs
        .iter()
        .map(|path| files(path))
        .collect::<Result<_, _>>()?;
    let (paths, report_file) = (paths.concat(), args.report_file.as_deref());
    for path in paths.iter().chain(&args.profile.profile_use) {
        output::refuse_overwrite(args.output.as_deref(), path)?;
        output::refuse_overwrite(report_file, path)?;
    }
    args.output
        .iter()
        .try_for_each(|path| output::refuse_overwrite(report_file, path))?;
    let inputs: Vec<Input> = paths
        .iter()
        .map(|path| Input::read(path))
        .collect::<Result<_, _>>()?;

    let (mut surveys, mut warnings) = (Vec::new(), Vec::new());
    for input in &inputs {
        let file = (&*input.name, &*input.bytes);
        let outcome = progress::watch(|progress| survey(machine, file, &options, progress));
        let done = opt::checked(machine, machines, input, outcome, |done| {
            (done.unknown_instructions, &done.warnings)
        })?;
        warnings.extend(done.warnings.iter().map(|each| input.locate(each)));
        warnings.extend(done.changed.iter().map(|name| {
            format!(
                "{}: `{}` is left out, since it is not the code that was profiled",
                input.name,
                name.escape_debug()
            )
        }));
        surveys.push(done);
    }
    let format = args.format.or(output::format_of(report_file));
    if format != Some(Format::Json) || surveys.iter().all(|each| each.is_idle()) {
        opt::warn(&warnings, false);
    }
    if let Some(path) = args
        .profile
        .profile_use
        .as_ref()
        .filter(|_| surveys.iter().all(|each| each.is_idle()))
    {
        return Err(Failure::input(format!(
            "{} shows no function of these files to be busy; give the assembly that the profiled build \
             started from, which `tdopt cc --save-assembly DIR` keeps",
            path.display()
        )));
    }

    let found = propose(machine, &surveys, args.limits());
    let report = match format.unwrap_or(Format::Text) {
        Format::Text => found.to_string(),
        Format::Json => {
            let mut json = serde_json::json!(found);
            json["warnings"] = warnings.into();
            format!("{json:#}\n")
        }
        Format::Html => report::proposals::page(&found),
    };
    if let Some(path) = &args.output {
        output::write(Some(path), found.description().as_bytes())?;
    }
    output::write(report_file, report.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}
