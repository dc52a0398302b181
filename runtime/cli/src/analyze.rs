//! `tdopt analyze`: shows where a file's cycles go.

use super::input::{IncludeArg, Input, TargetArg};
use super::opt::{Assumption, checked, warn};
use super::profile::ProfileArg;
use super::{Failure, output};
use crate::report::dot::{Dot, GraphKind};
use crate::report::page::{After, page};
use crate::report::text::Text;
use crate::report::timing::{Analysis, analyze, analyze_with};
use std::path::PathBuf;
use std::process::ExitCode;
use tdopt_asm::machine::Machine;
use tdopt_opt::{Optimized, Options};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Html,
    Dot,
}

#[derive(clap::Args)]
pub(super) struct AnalyzeArgs {
    /// The assembly file, or - for standard input
    #[arg(value_name = "IN.s")]
    input: PathBuf,
    #[command(flatten)]
    target: TargetArg,
    /// The form of the result [default: from the name of the output file, else text]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// Which graph to draw; implies --format dot
    #[arg(long, value_enum)]
    graph: Option<GraphKind>,
    /// Where to write, in place of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// What you vouch for; it frees accesses, and so may lower the bounds
    #[arg(long, value_enum, value_delimiter = ',')]
    assume: Vec<Assumption>,
    /// Show only these functions
    #[arg(long, value_name = "F,G", value_delimiter = ',')]
    functions: Vec<String>,
    #[command(flatten)]
    profile: ProfileArg,
    /// Expand macros first; lines are then those of `opt -O0 --expand-macros`
    #[arg(long)]
    expand_macros: bool,
    #[command(flatten)]
    includes: IncludeArg,
}

pub(super) fn run(args: &AnalyzeArgs, machines: &[&'static Machine]) -> Result<ExitCode, Failure> {
    let (machine, path) = (args.target.select(machines)?, args.output.as_deref());
    let format = match (args.format, args.graph) {
        (None | Some(Format::Dot), Some(_)) => Format::Dot,
        (Some(_), Some(_)) => return Err(Failure::usage("--graph needs --format dot")),
        (format, None) => format.or(output::format_of(path)).unwrap_or(Format::Text),
    };
    output::refuse_overwrite(path, &args.input)?;
    let mut input = Input::read(&args.input)?;
    if args.expand_macros {
        input = input.expand(machine, &args.includes)?;
    }
    let mut options = Options::default();
    options.functions = (!args.functions.is_empty()).then(|| args.functions.clone());
    Assumption::apply(&args.assume, &mut options);
    options.profile = args.profile.read()?;
    let outcome = analyze(machine, &input.bytes, &options);
    let analysis = &checked(machine, machines, &input, outcome, |analysis| {
        (analysis.unknown_instructions, &analysis.warnings)
    })?;
    let warnings = Vec::from_iter(analysis.warnings.iter().map(|each| input.locate(each)));
    let text = match format {
        Format::Text => {
            let has_colour = output::has_colour(path);
            Text {
                analysis,
                has_colour,
            }
            .to_string()
        }
        Format::Json => json(analysis, &warnings),
        Format::Html => page(&input.name, &warnings, analysis, None),
        Format::Dot => {
            let kind = args.graph.unwrap_or_default();
            Dot { analysis, kind }.to_string()
        }
    };
    warn(&warnings, false);
    output::write(path, text.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}

fn json(analysis: &Analysis, warnings: &[String]) -> String {
    #[derive(serde::Serialize)]
    struct Whole<'a> {
        #[serde(flatten)]
        analysis: &'a Analysis,
        warnings: &'a [String],
    }
    serde_json::to_string(&Whole { analysis, warnings }).expect("every key is a string") + "\n"
}

/// The page of `opt --format html`.
pub(super) fn comparison(
    machine: &'static Machine,
    options: &Options,
    input: &Input,
    optimized: &Optimized,
    warnings: &[String],
) -> Result<String, Failure> {
    let read = |text, profile| {
        let mut options = options.clone();
        (options.functions, options.profile) = (None, profile);
        analyze_with(tdopt_asm::read_output, machine, text, &options)
            .map_err(|error| Failure::input(format!("cannot write the report: {error}")))
    };
    // A profile counts the blocks of the input alone, so only guessed weights compare the two sides.
    let after = After {
        report: &optimized.report,
        analysis: &read(&optimized.text, None)?,
    };
    let mut before = read(&input.bytes, None)?;
    if options.profile.is_some() {
        before.take_heat(read(&input.bytes, options.profile.clone())?);
    }
    Ok(page(&input.name, warnings, &before, Some(after)))
}
