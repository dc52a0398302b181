//! The examples in `--help`, and the shell completions and manual pages made from the same definition.

use super::{Failure, input, output};
use clap::builder::PossibleValuesParser;
use clap::{Command, CommandFactory};
use std::path::PathBuf;
use std::process::ExitCode;
use tdopt_asm::machine::{Chip, Machine};
use tdopt_opt::Pass;

const OVERVIEW: &[&str] = &[
    "tdopt opt in.s -o out.s --report",
    "tdopt analyze in.s -o report.html",
    "tdopt verify in.s out.s",
    "tdopt help opt",
];

const EXIT_STATUS: &str = "Exit status:
  0  done
  1  bad input, or `verify` found a difference
  2  a mistake in the command line
  3  `verify` could not decide";

/// For the commands that do not bring their own.
const EXAMPLES: &[(&str, &[&str])] = &[
    (
        "opt",
        &[
            "tdopt opt in.s -o out.s --report",
            "tdopt opt in.s -o out.s -O3 --assume no-volatile --verify",
            "tdopt opt in.s -o out.s --report-file report.html",
        ],
    ),
    (
        "analyze",
        &[
            "tdopt analyze in.s --functions main",
            "tdopt analyze in.s -o report.html",
            "tdopt analyze in.s --graph dependence | dot -Tsvg -o graph.svg",
        ],
    ),
    (
        "verify",
        &[
            "tdopt verify in.s out.s",
            "tdopt verify in.s out.s --function main --require-proof",
        ],
    ),
    (
        "place",
        &[
            "tdopt place program -o placement.csv",
            "tdopt place program --share-paths --report report.html",
        ],
    ),
    ("new", &["tdopt new my-core"]),
    ("check", &["tdopt check my-core.td -I targets"]),
    ("records", &["tdopt records my-core.td -I targets"]),
    ("targets", &["tdopt targets"]),
    ("passes", &["tdopt passes"]),
    (
        "completions",
        &[
            "source <(tdopt completions bash)",
            "tdopt completions fish > ~/.config/fish/completions/tdopt.fish",
        ],
    ),
    (
        "manual",
        &[
            "tdopt manual opt | man -l -",
            "tdopt manual --dir ~/.local/share/man/man1",
        ],
    ),
];

fn examples(lines: &[&str]) -> String {
    format!("Examples:\n  {}", lines.join("\n  "))
}

/// The command line's definition, with its examples.
pub(super) fn command() -> Command {
    let top = super::Command::command();
    let top = top.after_help(format!("{}\n\n{EXIT_STATUS}", examples(OVERVIEW)));
    top.mut_subcommands(
        |each| match EXAMPLES.iter().find(|entry| entry.0 == each.get_name()) {
            Some((_, lines)) => each.after_help(examples(lines)),
            None => each,
        },
    )
}

#[derive(clap::Args)]
pub(super) struct CompletionsArgs {
    /// The shell
    shell: clap_complete::Shell,
}

pub(super) fn completions(
    args: &CompletionsArgs,
    machines: &[&'static Machine],
    chips: &[&'static Chip],
) -> Result<ExitCode, Failure> {
    let mut command = command().mut_subcommands(|each| {
        let targets = match each.get_name() {
            "place" => Vec::from_iter(chips.iter().map(|chip| chip.name)),
            _ => Vec::from_iter(machines.iter().map(|machine| machine.name())),
        };
        each.mut_args(|arg| match arg.get_id().as_str() {
            "target" => arg.value_parser(PossibleValuesParser::new(&targets)),
            "passes" => {
                arg.value_parser(PossibleValuesParser::new(Pass::optional().map(Pass::name)))
            }
            "print_after" => {
                arg.value_parser(PossibleValuesParser::new(Pass::all().map(Pass::name)))
            }
            _ => arg,
        })
    });
    let (name, mut script) = (command.get_name().to_owned(), Vec::new());
    clap_complete::generate(args.shell, &mut command, name, &mut script);
    output::write(None, &script)?;
    Ok(ExitCode::SUCCESS)
}

#[derive(clap::Args)]
pub(super) struct ManualArgs {
    /// Print this command's page, in place of the overview
    command: Option<String>,
    /// Write every page into this folder
    #[arg(long, value_name = "DIR", conflicts_with = "command")]
    dir: Option<PathBuf>,
}

pub(super) fn manual(args: &ManualArgs) -> Result<ExitCode, Failure> {
    let mut top = command().disable_help_subcommand(true);
    if let Some(dir) = &args.dir {
        std::fs::create_dir_all(dir)
            .and_then(|()| clap_mangen::generate_to(top, dir))
            .map_err(|error| Failure::input(format!("cannot write {}: {error}", dir.display())))?;
        return Ok(ExitCode::SUCCESS);
    }
    top.build();
    let chosen = match &args.command {
        None => &top,
        Some(name) => top.find_subcommand(name).ok_or_else(|| {
            let advice = input::suggestion(name, top.get_subcommands().map(Command::get_name));
            Failure::usage(format!("no command is called `{name}`; {advice}"))
        })?,
    };
    let mut page = Vec::new();
    let rendered = clap_mangen::Man::new(chosen.clone()).render(&mut page);
    rendered.expect("memory takes any write");
    output::write(None, &page)?;
    Ok(ExitCode::SUCCESS)
}
