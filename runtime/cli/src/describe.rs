//! `tdopt check` and `tdopt records`, which read a description without building it in.

use super::against::{self, AgainstArgs};
use super::{Failure, new, output};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use tdopt_asm::machine::Machine;
use tdopt_machine_desc::prove::{self, Verdict};
use tdopt_machine_desc::tablegen::{self, Records};
use tdopt_machine_desc::{chip, diagnostic, validate};
use tdopt_opt::Prospect;

#[derive(clap::Args)]
pub(super) struct DescriptionArgs {
    /// The description
    #[arg(value_name = "FILE.td")]
    file: PathBuf,
    /// Also look for included files in this folder; may be repeated
    #[arg(short = 'I', value_name = "DIR")]
    include: Vec<PathBuf>,
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  tdopt check targets/my-core.td
  tdopt check targets/my-core.td --against 'my-gcc -mcpu=my-core' --run 'my-emulator {}'")]
pub(super) struct CheckArgs {
    #[command(flatten)]
    description: DescriptionArgs,
    #[command(flatten)]
    toolchain: AgainstArgs,
}

/// Prints the mistakes, which have their own headings.
pub(super) fn refuse(error: diagnostic::Error) -> Failure {
    output::note(&format!("{error}\n"));
    Failure::input("")
}

/// Where descriptions may be: in the user's folders, in those of a package, and in tdopt's own.
pub(super) fn folders(named: &[PathBuf]) -> Vec<PathBuf> {
    let usual = [PathBuf::from("targets"), new::built_from().join("targets")];
    named.iter().cloned().chain(usual).collect()
}

/// The name of the target that a file describes.
pub(super) fn stem(path: &Path) -> String {
    path.file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

/// A processor that is not built in. Its rules have no matchers.
pub(super) fn processor(
    path: &Path,
    folders: &[PathBuf],
) -> Result<(Records, &'static Machine), Failure> {
    let records = tablegen::load(path, folders).map_err(refuse)?;
    let machine = validate::machine(&stem(path), &records).map_err(refuse)?;
    Ok((records, machine))
}

fn load(args: &DescriptionArgs) -> Result<Records, Failure> {
    let records = tablegen::load(&args.file, &args.include).map_err(refuse)?;
    for note in records.notes() {
        output::note(&format!("{}\n", note.render(records.sources())));
    }
    Ok(records)
}

pub(super) fn records(args: &DescriptionArgs) -> Result<ExitCode, Failure> {
    let mut json = Vec::new();
    load(args)?
        .write_json(&mut json)
        .map_err(|error| Failure::input(format!("cannot write the records: {error}")))?;
    output::write(None, &json)?;
    Ok(ExitCode::SUCCESS)
}

pub(super) fn check(args: &CheckArgs) -> Result<ExitCode, Failure> {
    let (records, compiler) = (load(&args.description)?, args.toolchain.against.as_ref());
    let name = stem(&args.description.file);
    if chip::is_described_by(&records) {
        if compiler.is_some() {
            return Err(Failure::usage(format!(
                "{name} is a chip, and --against is for processors"
            )));
        }
        let chip = chip::validate(&name, &records).map_err(refuse)?;
        output::write(None, heading(&name, "chip", chip.summary).as_bytes())?;
        return Ok(ExitCode::SUCCESS);
    }
    let machine = validate::machine(&name, &records).map_err(refuse)?;
    let (rows, totals) = check_processor(machine, &records).map_err(refuse)?;
    // Hundreds of rows would bury what the toolchain shows.
    let report = if compiler.is_some() {
        totals
    } else {
        rows + &totals
    };
    output::write(None, report.as_bytes())?;
    compiler.map_or(Ok(ExitCode::SUCCESS), |compiler| {
        against::run(&args.toolchain, compiler, machine)
    })
}

fn heading(name: &str, kind: &str, summary: &str) -> String {
    let colon = if summary.is_empty() { "" } else { ": " };
    format!("{name} is a valid {kind}{colon}{summary}\n")
}

/// A row for each rule and instruction, and the totals.
fn check_processor(
    machine: &'static Machine,
    records: &Records,
) -> Result<(String, String), diagnostic::Error> {
    for warning in validate::review(machine, records)? {
        output::note(&format!("{}\n", warning.render(records.sources())));
    }
    let isa = machine.isa;
    let verdicts = prove::prove_rules(isa, records)?;
    let width = isa
        .rules
        .iter()
        .map(|rule| rule.name.len())
        .max()
        .unwrap_or(0);
    let rows = isa.rules.iter().zip(&verdicts);
    let rows: String = rows
        .map(|(rule, verdict)| format!("{:width$}  {verdict}\n", rule.name))
        .collect();
    let with_semantics = isa
        .instructions
        .iter()
        .filter(|each| each.has_semantics)
        .count();
    let proved = verdicts
        .iter()
        .filter(|&&verdict| verdict == Verdict::Proved)
        .count();
    let prospects = tdopt_opt::prospects(machine);
    let width = prospects.iter().map(|each| each.0.len()).max().unwrap_or(0);
    let selection = String::from_iter(
        prospects
            .iter()
            .map(|(name, prospect)| format!("{name:width$}  {prospect}\n")),
    );
    let selectable = (prospects.iter())
        .filter(|each| !matches!(each.1, Prospect::Never(_)))
        .count();
    let totals = format!(
        "{}\
         instructions with semantics: {with_semantics} of {}\n\
         instructions that can be selected: {selectable}\n\
         rules proved: {proved} of {}\n",
        heading(machine.name(), "processor", machine.summary()),
        isa.instructions.len(),
        verdicts.len(),
    );
    Ok((rows + &selection, totals))
}
