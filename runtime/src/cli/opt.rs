//! `tdopt opt`: optimizes one file.

use super::input::{IncludeArg, Input, TargetArg, suggestion};
use super::{Failure, output};
use crate::machine::{Machine, Target};
use crate::passes::PASSES;
use crate::{Error, Level, Optimized, Options};
use std::path::PathBuf;
use std::process::ExitCode;

/// More warnings than this are counted, unless `--verbose` is given.
const MOST_WARNINGS: usize = 20;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Assumption {
    /// There are no volatile accesses and no compiler barriers
    NoVolatile,
    /// There are no compiler barriers, and the comments of gcc's -dP mark the volatile accesses
    NoBarriers,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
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
    /// What you vouch for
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
    /// Change only these functions
    #[arg(long, value_name = "F,G", value_delimiter = ',')]
    functions: Vec<String>,
    /// Leave this register alone
    #[arg(long, value_name = "REG", value_delimiter = ',')]
    reserve: Vec<String>,
    /// Let no stack frame grow by more than this; 0 allows no new spill slots
    #[arg(long, value_name = "BYTES")]
    max_frame_growth: Option<u32>,
    /// Check each changed function, and leave as it was any that differs
    #[arg(long)]
    verify: bool,
    /// Write a report to standard error
    #[arg(long)]
    report: bool,
    /// The report's format; implies --report
    #[arg(long, value_enum)]
    format: Option<Format>,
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
    let mut input = Input::read(&args.input)?;
    if args.expand_macros {
        input = input.expand(machine, &args.includes)?;
    }
    let optimized = args
        .settings
        .optimize(machine, machines, &input, &args.settings.options())?;
    output::write(args.output.as_deref(), &optimized.text)?;
    args.settings.tell(&input, &optimized);
    Ok(ExitCode::SUCCESS)
}

impl Settings {
    pub fn options(&self) -> Options {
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
        Options {
            level: self.level,
            passes: (!passes.is_empty()).then_some(passes),
            functions: (!self.functions.is_empty()).then(|| self.functions.clone()),
            assume_no_volatile: self.assume.contains(&Assumption::NoVolatile),
            assume_no_barriers: self.assume.contains(&Assumption::NoBarriers),
            reserved: self.reserve.clone(),
            most_frame_growth: self.max_frame_growth,
            verify: self.verify,
            is_verbose: self.verbose,
            reprint: self.reprint,
        }
    }

    pub fn optimize(
        &self,
        machine: &'static Machine,
        machines: &[&'static Machine],
        input: &Input,
        options: &Options,
    ) -> Result<Optimized, Failure> {
        let outcome = crate::optimize(machine, &input.bytes, options);
        let is_doubtful = outcome
            .as_ref()
            .map_or(true, |optimized| optimized.report.unknown_instructions > 0);
        let rival = is_doubtful
            .then(|| better_reader(machine, machines, input))
            .flatten();
        let advice = rival.map_or(String::new(), |rival| {
            format!("; try `--target {}`", rival.name())
        });
        match (outcome, rival) {
            (Ok(optimized), Some(rival)) => {
                let line = optimized.warnings.first().map_or(1, |warning| warning.line);
                Err(Failure::input(format!(
                    "{}:{line}: this looks like assembly for another architecture, {}{advice}",
                    input.name, rival.isa.name
                )))
            }
            (Ok(optimized), None) => Ok(optimized),
            (Err(Error::Input(message)), _) => {
                Err(Failure::input(input.locate(&message) + &advice))
            }
            (Err(ref error @ Error::UnknownPass(ref name)), _) => Err(Failure::usage(format!(
                "{error}; {}",
                suggestion(name, PASSES.iter().map(|pass| pass.name))
            ))),
            (Err(error), _) => Err(Failure::usage(error.to_string())),
        }
    }

    /// Writes the warnings and the report. Warnings go inside a JSON report, so that it stays JSON.
    pub fn tell(&self, input: &Input, optimized: &Optimized) {
        let warnings = optimized
            .warnings
            .iter()
            .map(|warning| input.locate(warning));
        if self.format == Some(Format::Json) {
            let mut json = serde_json::json!(optimized.report);
            json["warnings"] = warnings.collect();
            return output::note(&format!("{json:#}\n"));
        }
        let shown = if self.verbose {
            usize::MAX
        } else {
            MOST_WARNINGS
        };
        warnings
            .take(shown)
            .for_each(|warning| output::note(&format!("warning: {warning}\n")));
        if optimized.warnings.len() > shown {
            output::note(&format!(
                "warning: {} more; -v shows them\n",
                optimized.warnings.len() - shown
            ));
        }
        if self.report || self.verbose || self.format.is_some() {
            output::note(&optimized.report.to_string());
        }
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
        crate::asm::read(&Target::new(machine), &input.bytes)
            .map_or(usize::MAX, |source| source.unknown_instructions().count())
    };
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
    let width = PASSES.iter().map(|pass| pass.name.len()).max().unwrap_or(0);
    let row = |pass: &crate::passes::Pass| {
        let levels: Vec<String> = pass
            .levels
            .iter()
            .map(|level| format!("{level:?}"))
            .collect();
        format!(
            "{:width$}  {:11}  {}\n",
            pass.name,
            levels.join(" "),
            pass.summary
        )
    };
    output::write(None, PASSES.iter().map(row).collect::<String>().as_bytes())?;
    Ok(ExitCode::SUCCESS)
}
