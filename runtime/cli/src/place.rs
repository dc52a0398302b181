//! `tdopt place`: finds a program's files, solves or checks, and writes what was asked for.

use super::{Failure, input, output};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use tdopt_machine_desc::chip::Chip;
use tdopt_place as place;
use tdopt_place::{
    Control, Effort, Placement, Problem, Program, Progress, Report, Rules, Solution, Source,
};

/// Twenty thousand blocks with a hundred variables each take a third of this.
const LARGEST_FILE: u64 = 64 << 20;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Html,
}

#[derive(clap::Args)]
pub(super) struct PlaceArgs {
    /// The folder with resources.csv, variables.csv and flow.csv, or attachment1.csv to attachment3.csv
    #[arg(required_unless_present_all = ["resources", "variables", "flow"])]
    dir: Option<PathBuf>,
    /// The chip
    #[arg(long, default_value = "pisa")]
    target: String,
    /// The table of what each block needs, in place of the folder's
    #[arg(long, value_name = "FILE")]
    resources: Option<PathBuf>,
    /// The table of the variables that each block reads and writes
    #[arg(long, value_name = "FILE")]
    variables: Option<PathBuf>,
    /// The table of each block's successors
    #[arg(long, value_name = "FILE")]
    flow: Option<PathBuf>,
    /// Count a stage's use of a shared resource along its heaviest execution path
    #[arg(long)]
    share_paths: bool,
    /// The rule for control dependences
    #[arg(long, value_enum, default_value_t)]
    control: Control,
    /// Search with the SAT solver until the answer is proved optimal
    #[arg(long)]
    exact: bool,
    /// How many conflicts the SAT solver may spend
    #[arg(
        long,
        value_name = "CONFLICTS",
        default_value_t = 200_000,
        requires = "exact"
    )]
    budget: u64,
    /// Solve again with each limit raised and lowered
    #[arg(long)]
    sensitivity: bool,
    /// Validate this placement and report on it
    #[arg(long, value_name = "FILE", conflicts_with_all = ["output", "sensitivity"])]
    check: Option<PathBuf>,
    /// Write the placement here, as stage,block,block,... rows
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The form of the report [default: from the name of the report's file, else text]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// Write the report here
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Write every dependent pair of blocks here, as CSV
    #[arg(long, value_name = "FILE")]
    dependences: Option<PathBuf>,
    /// Leave out the dependences that others imply
    #[arg(long, requires = "dependences")]
    reduced: bool,
    /// Write the 0-1 model here, in the CPLEX LP format
    #[arg(long, value_name = "FILE")]
    export_lp: Option<PathBuf>,
}

impl From<place::Error> for Failure {
    fn from(error: place::Error) -> Self {
        Failure::input(error.to_string())
    }
}

pub(super) fn run(args: &PlaceArgs, chips: &[&'static Chip]) -> Result<ExitCode, Failure> {
    let Some(chip) = chips.iter().find(|chip| chip.name == args.target) else {
        let advice = input::suggestion(&args.target, chips.iter().map(|chip| chip.name));
        let name = &args.target;
        return Err(Failure::usage(format!(
            "no chip is called `{name}`; {advice}"
        )));
    };
    let inputs = [
        args.find(&args.resources, "resources", 1)?,
        args.find(&args.variables, "variables", 2)?,
        args.find(&args.flow, "flow", 3)?,
    ];
    args.refuse_overwrites(&inputs)?;
    let program = Program::read(
        chip,
        &read(&inputs[0])?,
        &read(&inputs[1])?,
        &read(&inputs[2])?,
    )?;
    for warning in program.warnings() {
        output::note(&format!("warning: {warning}\n"));
    }
    let problem = Problem::new(
        &program,
        chip,
        Rules {
            share_paths: args.share_paths,
            control: args.control,
        },
    )?;
    // Written first, as they help to explain a program that does not fit.
    if let Some(path) = &args.dependences {
        output::write(Some(path), &problem.dependences_csv(args.reduced)?)?;
    }

    let effort = match args.exact {
        true => Effort::Exact {
            conflicts: args.budget,
        },
        false => Effort::Quick,
    };
    let solution = match &args.check {
        Some(path) => {
            let given = Placement::read(&problem, &read(path)?)?;
            with_progress(args.budget, |progress| {
                place::assess(&problem, given, effort, progress)
            })?
        }
        None => with_progress(args.budget, |progress| {
            place::solve(&problem, effort, progress)
        })?,
    };
    let mut report = Report::new(&problem, &solution);
    if args.sensitivity {
        let bar = bar(0, "{bar:30} {pos}/{len} limits");
        report.add_sensitivity(&problem, &solution, effort, &|limits| {
            bar.set_length(limits as u64);
            bar.inc(1);
        })?;
    }
    if let Some(path) = &args.export_lp {
        output::write(
            Some(path),
            place::export_lp(&problem, &solution.placement)?.as_bytes(),
        )?;
    }
    // Last, as the limit worth buying and the model matter most when the program does not fit.
    place::require_fit(&problem, &solution, effort).map_err(|misfit| {
        Failure::input(format!("{misfit}\n{}", report.sensitivity_text()).trim_end())
    })?;
    args.write_results(&problem, &solution, &report)?;
    Ok(ExitCode::SUCCESS)
}

impl PlaceArgs {
    /// The file given by an option, or else the one in the folder that has a usual name.
    fn find(&self, given: &Option<PathBuf>, table: &str, number: u8) -> Result<PathBuf, Failure> {
        if let Some(path) = given {
            return Ok(path.clone());
        }
        let dir = self.dir.clone().unwrap_or_default();
        let (plain, numbered) = (format!("{table}.csv"), format!("attachment{number}.csv"));
        let problem = match (dir.join(&plain).exists(), dir.join(&numbered).exists()) {
            (true, false) => return Ok(dir.join(plain)),
            (false, true) => return Ok(dir.join(numbered)),
            _ if !dir.is_dir() => {
                return Err(Failure::input(format!("{} is not a folder", dir.display())));
            }
            (true, true) => format!("both {plain} and {numbered}"),
            (false, false) => format!("neither {plain} nor {numbered}"),
        };
        Err(Failure::input(format!(
            "{} has {problem}; name the file with --{table}",
            dir.display()
        )))
    }

    /// Fails if an output is an input or another output.
    fn refuse_overwrites(&self, inputs: &[PathBuf]) -> Result<(), Failure> {
        let identity = |path: &PathBuf| {
            path.canonicalize()
                .or_else(|_| std::path::absolute(path))
                .ok()
        };
        let inputs = inputs.iter().chain(&self.check);
        let outputs = [
            &self.output,
            &self.report,
            &self.dependences,
            &self.export_lp,
        ];
        let outputs = outputs.into_iter().flatten();
        let streams = [
            (
                "input",
                inputs.clone().filter(|path| is_standard(path)).count(),
            ),
            (
                "output",
                outputs.clone().filter(|path| is_standard(path)).count(),
            ),
        ];
        if let Some((stream, _)) = streams.into_iter().find(|&(_, uses)| uses > 1) {
            return Err(Failure::usage(format!(
                "only one file can be `-`, the standard {stream}"
            )));
        }
        let mut taken: Vec<_> = inputs.map(identity).collect();
        for path in outputs.filter(|path| !is_standard(path)) {
            let is_device = path.exists() && !path.is_file();
            if taken.contains(&identity(path)) && !is_device {
                return Err(Failure::usage(format!(
                    "will not write {}: it is also an input, or another output",
                    path.display()
                )));
            }
            taken.push(identity(path));
        }
        Ok(())
    }

    fn write_results(
        &self,
        problem: &Problem,
        solution: &Solution,
        report: &Report,
    ) -> Result<(), Failure> {
        let named_format = |path: &Path| match path.extension()?.to_str()? {
            "json" => Some(Format::Json),
            "html" | "htm" => Some(Format::Html),
            _ => None,
        };
        // `-o page.html` can only mean the report.
        let (rows_path, report_path) = match (self.output.as_deref(), self.report.as_deref()) {
            (Some(path), None) if named_format(path).is_some() => (None, Some(path)),
            paths => paths,
        };
        let format = self
            .format
            .or(report_path.and_then(named_format))
            .unwrap_or(Format::Text);
        let text = match format {
            Format::Text if self.check.is_some() => {
                format!("{}the placement is valid\n", report.to_text())
            }
            Format::Text => report.to_text(),
            Format::Json => report.to_json(),
            Format::Html => report.to_html(),
        };
        let mut paths = [
            self.dependences.as_deref(),
            self.export_lp.as_deref(),
            rows_path,
            report_path,
        ]
        .into_iter()
        .flatten();
        let stdout_is_taken = paths.any(is_standard);
        // JSON and HTML hold the placement themselves.
        let prints_rows = rows_path.is_none()
            && !stdout_is_taken
            && format == Format::Text
            && self.check.is_none();
        if prints_rows || rows_path.is_some() {
            output::write(rows_path, &solution.placement.to_csv(problem))?;
        }
        if report_path.is_none() && (prints_rows || stdout_is_taken) {
            output::note(&text);
            return Ok(());
        }
        output::write(report_path, text.as_bytes())
    }
}

fn is_standard(path: &Path) -> bool {
    path == Path::new("-")
}

fn read(path: &Path) -> Result<Source, Failure> {
    use std::io::Read;
    let name = match is_standard(path) {
        true => "<stdin>".to_owned(),
        false => path.display().to_string(),
    };
    let fail =
        |reason: &dyn std::fmt::Display| Failure::input(format!("cannot read {name}: {reason}"));
    let file: Box<dyn Read> = match is_standard(path) {
        true => Box::new(std::io::stdin()),
        false => Box::new(std::fs::File::open(path).map_err(|error| fail(&error))?),
    };
    let mut bytes = Vec::new();
    file.take(LARGEST_FILE + 1)
        .read_to_end(&mut bytes)
        .map_err(|error| fail(&error))?;
    if bytes.len() as u64 > LARGEST_FILE {
        return Err(fail(&format!(
            "it is larger than {} MiB",
            LARGEST_FILE >> 20
        )));
    }
    let text = String::from_utf8(bytes)
        .map_err(|_| fail(&"it is not UTF-8 text; save it as \"CSV UTF-8\""))?;
    Ok(Source { name, text })
}

/// Drawn only on a terminal, and gone when dropped.
fn bar(length: u64, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    ProgressBar::new(length)
        .with_style(style)
        .with_finish(ProgressFinish::AndClear)
}

/// Shows a line for each stage count that an exact search tries, and a bar of its budget.
fn with_progress<T>(budget: u64, search: impl FnOnce(&dyn Fn(Progress)) -> T) -> T {
    let bar = bar(budget, "{bar:30} {pos}/{len} conflicts, {elapsed}");
    let announced = Cell::new(0);
    search(&|Progress {
                 stages,
                 lower_bound,
                 conflicts,
             }| {
        if announced.replace(stages) != stages {
            bar.suspend(|| {
                output::note(&format!(
                    "exact: placed in {stages}, lower bound {lower_bound}; trying {}\n",
                    stages - 1
                ))
            });
        }
        bar.set_position(conflicts);
    })
}
