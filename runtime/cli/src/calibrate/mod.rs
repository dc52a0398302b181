//! `tdopt calibrate`: measures a core's timing, and writes its description.

mod meter;

use crate::command::{UserCommand, quote};
use crate::describe::{self, refuse, stem};
use crate::input::{TargetArg, suggestion};
use crate::tools::Tools;
use crate::{Failure, output, run};
use meter::Runs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use tdopt_asm::machine::{Machine, Target, mask};
use tdopt_machine_desc::tablegen::{self, Records};
use tdopt_machine_desc::validate;
use tdopt_probe::Toolchain;
use tdopt_probe::assembler::{Assembler, Frame};
use tdopt_probe::calibrate::{self, Calibration, Comparison, LEAST_MEMORY, Like, Packaging};

const MOST_SHOWN: usize = 20;
/// A random program that is further off than this is listed.
const NOTABLE_ERROR: f64 = 0.02;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  tdopt calibrate --run 'simulate {}' -o targets/my-core.td
  tdopt calibrate --run 'flash-and-time {}' --cc 'my-gcc start.o -T memory-map' --like my-other-core -o my-core.td")]
pub(super) struct CalibrateArgs {
    /// How to run the program {} on the core; it must print cycles=N
    #[arg(long, value_name = "'COMMAND {}'", value_parser = UserCommand::parse_runner)]
    run: UserCommand,
    /// The description to write
    #[arg(short, long, value_name = "CORE.td")]
    output: PathBuf,
    /// Take the instructions from this processor, or this .td file
    #[arg(long, value_name = "NAME|FILE.td")]
    like: Option<String>,
    /// Extensions that the core has besides those
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    extensions: Vec<String>,
    /// Also look for descriptions in this folder; may be repeated
    #[arg(short = 'I', value_name = "DIR")]
    include: Vec<PathBuf>,
    /// Have this compiler link each program, as a call from `main`, with your own start-up code
    #[arg(long, value_name = "'COMPILER ARGS'", value_parser = UserCommand::parse)]
    cc: Option<UserCommand>,
    /// Without --cc: where a program lies and starts, in 4 KiB of RAM
    #[arg(long, value_name = "ADDRESS", value_parser = run::number, default_value = "0x80000000", conflicts_with = "cc")]
    base: u64,
    /// Without --cc: a program ends by storing a word of zero here
    #[arg(long, value_name = "ADDRESS", value_parser = run::number, default_value = "0x10000004", conflicts_with = "cc")]
    exit: u64,
    /// Without --cc: the RAM at the base, such as 256K; caches are then measured, with ways of up to a 16th of it
    #[arg(long, value_name = "SIZE", value_parser = run::bytes, conflicts_with = "cc")]
    memory: Option<u64>,
    /// How many random programs judge the result
    #[arg(long, value_name = "N", default_value_t = 30)]
    programs: u32,
    /// Give up on a run after so long
    #[arg(long, value_name = "SECONDS", default_value_t = 300)]
    timeout: u32,
}

impl CalibrateArgs {
    fn folders(&self) -> Vec<PathBuf> {
        describe::folders(&self.include)
    }

    fn like_path(&self, machines: &[&'static Machine]) -> Result<PathBuf, Failure> {
        if let Some(path) = self.like.as_ref().filter(|like| like.ends_with(".td")) {
            return Ok(path.into());
        }
        let find = |name: &str| {
            let mut paths = self
                .folders()
                .into_iter()
                .map(|folder| folder.join(format!("{name}.td")));
            paths.find(|path| path.is_file())
        };
        if let Some(path) = self.like.as_deref().and_then(find) {
            return Ok(path);
        }
        let name = TargetArg {
            target: self.like.clone(),
        }
        .select(machines)?
        .name();
        find(name).ok_or_else(|| {
            Failure::input(format!("cannot find {name}.td; name its folder with -I"))
        })
    }

    /// The records of the features of the other core, and of `--extensions`.
    fn features(&self, records: &Records) -> Result<Vec<String>, Failure> {
        let own = records
            .derived_from("Core")
            .filter_map(|core| core.value("Features")?.as_list());
        let mut names = Vec::from_iter(own.flatten().map(|feature| records.print(feature)));
        let known = || {
            records
                .derived_from("Feature")
                .filter_map(|each| Some((each.value("Name")?.as_str()?, &each.name)))
        };
        for extension in &self.extensions {
            let (_, name) = known()
                .find(|each| each.0.eq_ignore_ascii_case(extension))
                .ok_or_else(|| {
                    let advice = suggestion(extension, known().map(|each| each.0));
                    Failure::usage(format!("no extension is called `{extension}`; {advice}"))
                })?;
            if !names.iter().any(|other| **other == **name) {
                names.push(name.to_string());
            }
        }
        Ok(names)
    }

    fn bare(&self, machine: &Machine) -> Result<Packaging<'static>, Failure> {
        let last = mask(machine.isa.address_width);
        if self.memory.is_some_and(|bytes| bytes < LEAST_MEMORY) {
            return Err(Failure::usage(format!(
                "--memory must be at least {}K",
                LEAST_MEMORY >> 10
            )));
        } else if !self.base.is_multiple_of(256)
            || self.base > last.saturating_sub(self.memory.unwrap_or(4096) - 1)
        {
            return Err(Failure::usage(
                "--base must be a multiple of 256, with room for the memory after it",
            ));
        } else if !self.exit.is_multiple_of(4) || self.exit > last {
            return Err(Failure::usage(format!(
                "--exit must be a multiple of 4, and at most {last:#x}"
            )));
        }
        Ok(Packaging::Bare {
            base: self.base,
            exit: self.exit,
            memory: self.memory,
        })
    }
}

pub(super) fn run(
    args: &CalibrateArgs,
    machines: &[&'static Machine],
) -> Result<ExitCode, Failure> {
    let (path, name) = (args.like_path(machines)?, stem(&args.output));
    output::refuse_overwrite(Some(&args.output), &path)?;
    if args
        .output
        .extension()
        .is_none_or(|extension| extension != "td")
    {
        return Err(Failure::usage(
            "-o must name a .td file; the core is called after it",
        ));
    }
    let mut folders = args.folders();
    let (records, machine) = describe::processor(&path, &folders)?;
    if !machine.core.has_interlocks {
        return Err(Failure::usage(format!(
            "{} has no interlocks, so its latencies do not show in cycles",
            machine.name()
        )));
    }
    let excerpt =
        tablegen::excerpt(&path, &folders, &records, calibrate::UNWANTED).map_err(refuse)?;
    folders.splice(..0, path.parent().map(Path::to_owned));
    let load =
        |text: &str| tablegen::load_source(&format!("{name}.td"), text, &folders).map_err(refuse);
    let validated = |text: &str| validate::machine(&name, &load(text)?).map_err(refuse);
    let like = Like {
        machine,
        excerpt: &excerpt,
        records: &load(&excerpt)?,
        name: &name,
        features: &args.features(&records)?,
    };
    let blank = validated(&like.blank())?;

    let tools = args
        .cc
        .as_ref()
        .map(|compiler| Tools::new(compiler, None, args.timeout))
        .transpose()?;
    let assemble = tools
        .as_ref()
        .map(|tools| (tools, |text: &str| tools.assemble(text)));
    let packaging = match &assemble {
        Some((tools, run)) => {
            let frame = Frame::of_compiler(&Target::new(blank), *tools).map_err(|why| {
                Failure::input(format!(
                    "--cc cannot compile a small function:{}",
                    quote(&why)
                ))
            })?;
            Packaging::Function(Assembler {
                name: String::new(),
                frame,
                run,
            })
        }
        None => args.bare(blank)?,
    };
    let mut runs = Runs::new(&args.run, tools.as_ref(), args.timeout, &args.output)?;
    let calibration = calibrate::calibrate(&like, blank, &packaging, args.programs, &mut runs);
    runs.stop_showing();
    let calibration = calibration.map_err(Failure::input)?;

    let summary = summary(&calibration, args.memory.is_some());
    let heading = format!(
        "// Written by `tdopt calibrate`, with the instructions of {}.\n",
        machine.name()
    );
    let comments = String::from_iter(summary.lines().map(|line| format!("// {line}\n")));
    let text = format!("{heading}{comments}\n{}", calibration.description);
    validated(&text)?;
    output::write(Some(&args.output), text.as_bytes())?;
    runs.forget();
    let report = format!(
        "{}{summary}Wrote {}.\n",
        details(&calibration),
        args.output.display()
    );
    output::write(None, report.as_bytes()).map(|()| ExitCode::SUCCESS)
}

fn summary(calibration: &Calibration, has_caches: bool) -> String {
    let Calibration {
        probes,
        unexplained,
        random,
        ..
    } = calibration;
    let mut text = format!(
        "The timing explains {} of {probes} probes.\n",
        probes - unexplained.len()
    );
    let errors = random.iter().map(|each| 100.0 * each.error().abs());
    if let Some(worst) = errors.clone().reduce(f64::max) {
        let (count, mean) = (random.len(), errors.sum::<f64>() / random.len() as f64);
        text += &format!(
            "On {count} random programs it is off by {mean:.2}% in the mean, and {worst:.2}% at most.\n"
        );
    }
    let caches = if has_caches {
        ""
    } else {
        "caches (see --memory), "
    };
    text + &format!("Not measured: {caches}mispredicted branches and misaligned accesses.\n")
}

/// What the description does not explain.
fn details(calibration: &Calibration) -> String {
    let notable = calibration
        .random
        .iter()
        .filter(|each| each.error().abs() > NOTABLE_ERROR);
    let wrong: Vec<&Comparison> = calibration.unexplained.iter().chain(notable).collect();
    let mut text = String::new();
    if !wrong.is_empty() {
        text += "Not explained, in cycles for a round of the loop:\n  measured  described\n";
        let rows = wrong.iter().take(MOST_SHOWN);
        text.extend(rows.map(|each| {
            format!(
                "  {:8.1}  {:9.1}  {}\n",
                each.measured, each.predicted, each.name
            )
        }));
        text.extend(
            wrong
                .len()
                .checked_sub(MOST_SHOWN + 1)
                .map(|more| format!("  and {} more\n", more + 1)),
        );
    }
    if !calibration.unmeasured.is_empty() {
        text += &format!(
            "Not measured, since no instruction of theirs can run: {}.\n",
            calibration.unmeasured.join(", ")
        );
    }
    text
}
