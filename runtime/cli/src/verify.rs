//! `tdopt verify`: says, for each function, whether two files do the same.

use super::input::{Input, TargetArg, suggestion};
use super::opt::Assumption;
use super::{Failure, output};
use std::fmt::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use tdopt_asm as asm;
use tdopt_asm::machine::{Machine, Target};
use tdopt_verify as check;
use tdopt_verify::{Finding, Verdict};

#[derive(clap::Args)]
pub(super) struct VerifyArgs {
    /// The original assembly, or - for standard input
    #[arg(value_name = "A.s")]
    before: PathBuf,
    /// The assembly that should do the same
    #[arg(value_name = "B.s")]
    after: PathBuf,
    #[command(flatten)]
    target: TargetArg,
    /// What you vouch for; may be repeated
    #[arg(long, value_name = "FACT", value_delimiter = ',')]
    assume: Vec<Assumption>,
    /// Compare only this function; may be repeated
    #[arg(long = "function", value_name = "NAME")]
    functions: Vec<String>,
    /// Exit with status 3 if a function is only tested
    #[arg(long)]
    require_proof: bool,
    /// Also list the functions that did not change
    #[arg(short, long)]
    verbose: bool,
}

pub(super) fn run(args: &VerifyArgs, machines: &[&'static Machine]) -> Result<ExitCode, Failure> {
    let target = Target::new(args.target.select(machines)?);
    if args.before.as_os_str() == "-" && args.after.as_os_str() == "-" {
        return Err(Failure::usage(
            "only one of the two files can be standard input",
        ));
    }
    let inputs = [Input::read(&args.before)?, Input::read(&args.after)?];
    let read = |at: usize| {
        asm::read(&target, &inputs[at].bytes).map_err(|message| inputs[at].failure(&message))
    };
    let (before, after) = rayon::join(|| read(0), || read(1));
    let (before, after) = (before?, after?);

    let options = check::Options {
        assumptions: asm::Assumptions {
            abi: args.assume.contains(&Assumption::Abi),
            no_volatile: args.assume.contains(&Assumption::NoVolatile),
            no_barriers: args.assume.contains(&Assumption::NoBarriers),
            ..Default::default()
        },
        keeps_extensions: !args.target.is_chosen(machines),
        effort: check::Effort::Thorough,
        functions: (!args.functions.is_empty()).then(|| args.functions.iter().cloned().collect()),
        ..check::Options::default()
    };
    let findings = check::compare(&target, &before, &after, &options);
    if let Some(name) = args
        .functions
        .iter()
        .find(|&name| findings.iter().all(|finding| finding.name != *name))
    {
        let functions = before.symbols.iter().filter(|(_, info)| info.is_function);
        let known: Vec<String> = functions
            .map(|(symbol, _)| before.symbols.display(symbol))
            .filter(|other| other != name)
            .collect();
        let advice = suggestion(name, known.iter().map(String::as_str));
        let advice = if advice.ends_with('?') {
            format!("; {advice}")
        } else {
            String::new()
        };
        return Err(Failure::usage(format!(
            "the files have no function `{name}` to compare{advice}"
        )));
    }
    output::write(None, report(&findings, args.verbose).as_bytes())?;
    let status = |finding: &Finding| match finding.verdict {
        Verdict::Differs(_) => Some(1),
        Verdict::Undecided(_) => Some(3),
        Verdict::Tested { .. } if args.require_proof => Some(3),
        _ => None,
    };
    Ok(ExitCode::from(
        findings.iter().filter_map(status).min().unwrap_or(0),
    ))
}

fn report(findings: &[Finding], lists_all: bool) -> String {
    let (mut text, mut counts) = (String::new(), [0; 5]);
    for finding in findings {
        let kind = match finding.verdict {
            Verdict::Proved => usize::from(finding.is_changed),
            Verdict::Tested { .. } => 2,
            Verdict::Differs(_) => 3,
            Verdict::Undecided(_) => 4,
        };
        counts[kind] += 1;
        let name = finding.name.replace(char::is_control, " ");
        match kind {
            0 if lists_all => writeln!(text, "{name}: unchanged"),
            0 => Ok(()),
            _ => writeln!(text, "{name}: {}", finding.verdict),
        }
        .expect("a string takes any text");
    }
    let [unchanged, proved, tested, different, undecided] = counts;
    text + &format!(
        "{unchanged} unchanged, {proved} proved, {tested} tested, {different} different, {undecided} undecided\n"
    )
}
