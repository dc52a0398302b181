//! `tdopt opt`: optimizes one file.

use super::input::{IncludeArg, Input, TargetArg, suggestion};
use super::{Failure, analyze, output, profile, progress};
use std::path::PathBuf;
use std::process::ExitCode;
use tdopt_asm::Message;
use tdopt_asm::machine::{Machine, Target};
use tdopt_opt::{Error, Level, Optimized, Options, Pass, optimize_watched};

/// More warnings than this are counted, unless `--verbose` is given.
const MOST_WARNINGS: usize = 20;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Assumption {
    /// Hand-written code and its callers keep to the calling convention
    Abi,
    /// There are no volatile accesses and no compiler barriers
    NoVolatile,
    /// There are no compiler barriers, and the comments of gcc's -dP mark the volatile accesses
    NoBarriers,
}

impl Assumption {
    pub fn apply(assumed: &[Assumption], options: &mut Options) {
        options.assume_abi = assumed.contains(&Assumption::Abi);
        options.assume_no_volatile = assumed.contains(&Assumption::NoVolatile);
        options.assume_no_barriers = assumed.contains(&Assumption::NoBarriers);
    }
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Format {
    Text,
    Json,
    Html,
}

fn level(text: &str) -> Result<Level, String> {
    match text {
        "0" => Ok(Level::O0),
        "1" => Ok(Level::O1),
        "2" => Ok(Level::O2),
        "3" => Ok(Level::O3),
        "s" => Ok(Level::Os),
        _ => Err("the levels are -O0, -O1, -O2, -O3 and -Os".to_owned()),
    }
}

/// The options that say what to do to the code.
#[derive(clap::Args, Clone)]
pub(super) struct Settings {
    #[command(flatten)]
    pub target: TargetArg,
    /// 0 changes nothing, 1 keeps control flow and frames, 2 works on whole functions, 3 spends size on speed, s saves bytes
    #[arg(short = 'O', value_name = "LEVEL", value_parser = level, default_value = "2", overrides_with = "level")]
    level: Level,
    /// What you vouch for; may be repeated
    #[arg(long, value_enum, value_delimiter = ',')]
    pub assume: Vec<Assumption>,
    /// Run the pass `schedule`
    #[arg(long)]
    schedule: bool,
    /// Run the pass `merge-constants`
    #[arg(long)]
    merge_constants: bool,
    /// Run the pass `peephole`
    #[arg(long)]
    peephole: bool,
    /// Run only these passes, in their usual order; `tdopt passes` lists them
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    passes: Vec<String>,
    /// Show each function after these passes, on standard error
    #[arg(long, value_name = "PASS", value_delimiter = ',')]
    print_after: Vec<String>,
    /// Change only these functions
    #[arg(long, value_name = "F,G", value_delimiter = ',')]
    functions: Vec<String>,
    /// Leave this register alone
    #[arg(long, value_name = "REG", value_delimiter = ',')]
    reserve: Vec<String>,
    /// Let no stack frame grow by more than this; 0 allows no new spill slots
    #[arg(long, value_name = "BYTES")]
    max_frame_growth: Option<u32>,
    /// Let unrolling add at most this much to a function [default: 2048, or a quarter of its size]
    #[arg(long, value_name = "BYTES")]
    max_loop_growth: Option<u32>,
    /// Use the core's hardware loops; interrupt handlers must then save the loop registers
    #[arg(long)]
    hardware_loops: bool,
    /// Use instructions with hidden state, such as an accumulator; interrupt handlers must then save it
    #[arg(long)]
    hidden_state: bool,
    /// Add a map of the code for `tdopt profile`; the code itself stays the same
    #[arg(long)]
    profile_generate: bool,
    #[command(flatten)]
    profile: profile::ProfileArg,
    /// Check each changed function, which is the default
    #[arg(long, overrides_with = "no_verify")]
    verify: bool,
    /// Do not check the changed functions
    #[arg(long)]
    no_verify: bool,
    /// Write a report to standard error
    #[arg(long)]
    report: bool,
    /// The report's format; implies --report
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// Write the report to this file, in the format that its name suggests; implies --report
    #[arg(long, value_name = "FILE")]
    report_file: Option<PathBuf>,
    /// Report each change and the scheduler's choices too
    #[arg(short, long)]
    verbose: bool,
    /// Print every instruction afresh, to test a description's syntax
    #[arg(long, hide_short_help = true)]
    reprint: bool,
}

#[derive(clap::Args)]
pub(super) struct OptArgs {
    /// The assembly file, or - for standard input
    input: PathBuf,
    /// Where to write, in place of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Expand macros, repetitions, conditionals, includes and register names first
    #[arg(long)]
    expand_macros: bool,
    #[command(flatten)]
    includes: IncludeArg,
    #[command(flatten)]
    settings: Settings,
}

pub(super) fn run(args: &OptArgs, machines: &[&'static Machine]) -> Result<ExitCode, Failure> {
    let machine = args.settings.target.select(machines)?;
    for other in args.output.iter().chain([&args.input]) {
        output::refuse_overwrite(args.settings.report_file.as_deref(), other)?;
    }
    let mut input = Input::read(&args.input)?;
    if args.expand_macros {
        input = input.expand(machine, &args.includes)?;
    }
    let optimized =
        args.settings
            .optimize(machine, machines, &input, &args.settings.options(machines)?)?;
    let tell = || args.settings.tell(machine, &input, &optimized);
    let write = || output::write(args.output.as_deref(), &optimized.text);
    // A report that cannot be written must leave the output file as it was.
    match args.settings.report_file {
        Some(_) => tell().and_then(|()| write()),
        None => write().and_then(|()| tell()),
    }?;
    Ok(ExitCode::SUCCESS)
}

impl Settings {
    pub fn options(&self, machines: &[&'static Machine]) -> Result<Options, Failure> {
        let flags = [
            ("schedule", self.schedule),
            ("merge-constants", self.merge_constants),
            ("peephole", self.peephole),
        ];
        let passes: Vec<String> = flags
            .iter()
            .filter(|flag| flag.1)
            .map(|flag| flag.0.to_owned())
            .chain(self.passes.iter().cloned())
            .collect();
        let mut options = Options::default();
        options.level = self.level;
        options.passes = (!passes.is_empty()).then_some(passes);
        options.functions = (!self.functions.is_empty()).then(|| self.functions.clone());
        Assumption::apply(&self.assume, &mut options);
        options.print_after = self.print_after.clone();
        options.reserved = self.reserve.clone();
        options.keeps_extensions = !self.target.is_chosen(machines);
        options.most_frame_growth = self.max_frame_growth;
        options.most_loop_growth = self.max_loop_growth;
        options.hardware_loops = self.hardware_loops;
        options.hidden_state = self.hidden_state;
        options.lists_near_misses =
            self.report || self.verbose || self.format.is_some() || self.report_file.is_some();
        options.verify = !self.no_verify;
        options.is_verbose = self.verbose;
        options.reprint = self.reprint;
        options.writes_map = self.profile_generate;
        options.profile = self.profile.read()?;
        Ok(options)
    }

    pub fn optimize(
        &self,
        machine: &'static Machine,
        machines: &[&'static Machine],
        input: &Input,
        options: &Options,
    ) -> Result<Optimized, Failure> {
        let is_data = matches!(self.format, Some(Format::Json | Format::Html));
        if is_data && self.report_file.is_none() && !self.print_after.is_empty() {
            return Err(Failure::usage(
                "--print-after writes to standard error, so this report needs --report-file",
            ));
        }
        let outcome =
            progress::watch(|progress| optimize_watched(machine, &input.bytes, options, progress));
        checked(machine, machines, input, outcome, |optimized| {
            (optimized.report.unknown_instructions, &optimized.warnings)
        })
    }

    /// Writes the warnings and the report. On standard error, warnings go inside a report that is
    /// JSON or HTML, so that it stays so.
    pub fn tell(
        &self,
        machine: &'static Machine,
        input: &Input,
        optimized: &Optimized,
    ) -> Result<(), Failure> {
        let warnings = Vec::from_iter(optimized.warnings.iter().map(|each| input.locate(each)));
        output::note(&optimized.printed);
        let file = self.report_file.as_deref();
        let is_wanted = self.report || self.verbose || file.is_some();
        let format = self.format.or(output::format_of(file));
        let format = format.or(is_wanted.then_some(Format::Text));
        if file.is_some() || matches!(format, None | Some(Format::Text)) {
            warn(&warnings, self.verbose);
        }
        let report = match format {
            None => return Ok(()),
            Some(Format::Text) => optimized.report.to_string(),
            Some(Format::Json) => {
                let mut json = serde_json::json!(optimized.report);
                json["warnings"] = warnings.into();
                format!("{json:#}\n")
            }
            Some(Format::Html) => analyze::comparison(
                machine,
                &self.options(&[machine])?,
                input,
                optimized,
                &warnings,
            )?,
        };
        match file {
            Some(_) => output::write(file, report.as_bytes())?,
            None => output::note(&report),
        }
        Ok(())
    }
}

pub(super) fn warn(warnings: &[String], shows_all: bool) {
    let shown = if shows_all { usize::MAX } else { MOST_WARNINGS };
    for warning in warnings.iter().take(shown) {
        output::note(&format!("warning: {warning}\n"));
    }
    if warnings.len() > shown {
        let more = warnings.len() - shown;
        output::note(&format!("warning: {more} more; --format json lists them\n"));
    }
}

/// Explains a failure, and refuses a file for another architecture. `doubts` gives the number of
/// unknown instructions, and the warnings.
pub(super) fn checked<T>(
    machine: &'static Machine,
    machines: &[&'static Machine],
    input: &Input,
    outcome: Result<T, Error>,
    doubts: impl Fn(&T) -> (u64, &[Message]),
) -> Result<T, Failure> {
    let is_doubtful = outcome.as_ref().map_or(true, |done| doubts(done).0 > 0);
    let rival = is_doubtful
        .then(|| better_reader(machine, machines, input))
        .flatten();
    let advice = rival.map_or(String::new(), |rival| {
        format!("; try `--target {}`", rival.name())
    });
    match (outcome, rival) {
        (Ok(done), Some(rival)) => {
            let line = doubts(&done).1.first().map_or(1, |warning| warning.line);
            Err(Failure::input(format!(
                "{}:{line}: this looks like assembly for another architecture, {}{advice}",
                input.name, rival.isa.name
            )))
        }
        (Ok(done), None) => Ok(done),
        (Err(Error::Input(message)), _) => Err(Failure::input(input.locate(&message) + &advice)),
        (Err(ref error @ Error::UnknownPass(ref name)), _) => Err(Failure::usage(format!(
            "{error}; {}",
            suggestion(name, Pass::optional().map(Pass::name))
        ))),
        (Err(error), _) => Err(Failure::usage(error.to_string())),
    }
}

/// A machine with addresses of another width that knows instructions which this one does not.
/// The two may share most mnemonics, and mean different things by them.
fn better_reader(
    machine: &'static Machine,
    machines: &[&'static Machine],
    input: &Input,
) -> Option<&'static Machine> {
    let unknown = |machine| {
        tdopt_asm::read(&Target::new(machine), &input.bytes)
            .map_or(usize::MAX, |source| source.unknown_instructions().count())
    };
    let target = Target::new(machine);
    if tdopt_asm::read(&target, &input.bytes).is_ok_and(|source| source.architecture.is_some()) {
        return None;
    }
    let here = unknown(machine);
    let is_rival = |rival: &&'static Machine| {
        rival.isa.address_width != machine.isa.address_width
            || (here == usize::MAX && rival.isa.name != machine.isa.name)
    };
    machines
        .iter()
        .copied()
        .filter(is_rival)
        .find(|&rival| unknown(rival) < here)
}

pub(super) fn list_passes() -> Result<ExitCode, Failure> {
    let rows = || Pass::optional().map(Pass::row);
    let width = rows().map(|row| row.name.len()).max().unwrap_or(0);
    let lines = rows().map(|row| {
        let levels = Vec::from_iter(row.levels.iter().map(|level| format!("{level:?}")));
        format!(
            "{:width$}  {:11}  {}\n",
            row.name,
            levels.join(" "),
            row.summary
        )
    });
    output::write(None, lines.collect::<String>().as_bytes())?;
    Ok(ExitCode::SUCCESS)
}
