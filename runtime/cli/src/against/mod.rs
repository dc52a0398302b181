//! `tdopt check --against`: holds a description against the user's own compiler and emulator.

mod programs;

use crate::command::{UserCommand, quote};
use crate::tools::Tools;
use crate::{Failure, cc, output, progress};
use std::collections::{BTreeMap, BTreeSet};
use std::process::ExitCode;
use tdopt_asm::machine::{Features, Machine, Opcode, RegSet, Target};
use tdopt_probe::assembler::{Assembler, Frame};
use tdopt_probe::forms::{self, instances, words};
use tdopt_probe::semantics::{self, Harness};
use tdopt_probe::{Toolchain, convention};

const MOST_SHOWN: usize = 40;
const NAMES_SHOWN: usize = 8;

const GREETING: &str = "#include <stdio.h>\nint main(void) { return puts(\"@ tdopt ;\") < 0; }\n";

#[derive(clap::Args)]
#[command(next_help_heading = "To test it with your toolchain")]
pub(super) struct AgainstArgs {
    /// A C compiler with its options: test every form and the calling convention against it
    #[arg(long, value_name = "'COMPILER ARGS'", value_parser = UserCommand::parse)]
    pub against: Option<UserCommand>,
    /// How to run the program {}: test the semantics, and programs before and after optimizing
    #[arg(long, value_name = "'EMULATOR {}'", requires = "against", value_parser = UserCommand::parse_runner)]
    run: Option<UserCommand>,
    /// How many random programs to optimize
    #[arg(long, value_name = "N", requires = "run", default_value_t = 10)]
    programs: u32,
    /// Give up on a command after so long
    #[arg(
        long,
        value_name = "SECONDS",
        requires = "against",
        default_value_t = 60
    )]
    timeout: u32,
}

/// What one of the tests found.
#[derive(Default)]
struct Verdict {
    summary: String,
    errors: Vec<String>,
    warnings: Vec<String>,
}

struct Examination {
    /// With the extensions that the compiler has, and those that need no assembler.
    machine: &'static Machine,
    target: Target,
    features: Features,
    unpreserved: RegSet,
    frame: Frame,
    tools: Tools,
}

pub(super) fn run(
    args: &AgainstArgs,
    compiler: &UserCommand,
    machine: &'static Machine,
) -> Result<ExitCode, Failure> {
    let mut examination = Examination::new(args, compiler, machine)?;
    let mut errors = stage("forms", || examination.forms())?;
    errors += stage("convention", || examination.convention())?;
    if args.run.is_none() {
        output::note(
            "warning: without --run, the semantics and the optimized code are not tested\n",
        );
    } else {
        examination.find_link_options()?;
        errors += stage("semantics", || examination.semantics())?;
        // With a wrong description, programs would only fail in ways that are harder to read.
        if errors == 0 {
            errors += stage("programs", || programs::check(&examination, args.programs))?;
        }
    }
    if errors > 0 {
        return Err(Failure::input(format!(
            "{} does not agree with {}",
            machine.name(),
            compiler.words[0]
        )));
    }
    let agreement = format!("{} agrees with {}\n", machine.name(), compiler.words[0]);
    output::write(None, agreement.as_bytes()).map(|()| ExitCode::SUCCESS)
}

/// Prints what a test finds, and gives the number of its errors.
fn stage(name: &str, test: impl FnOnce() -> Result<Verdict, String>) -> Result<usize, Failure> {
    let verdict = progress::spin(&format!("testing the {name}"), test)
        .map_err(|why| Failure::input(format!("cannot test the {name}:{}", quote(&why))))?;
    for (heading, messages) in [("warning", &verdict.warnings), ("error", &verdict.errors)] {
        for message in messages.iter().take(MOST_SHOWN) {
            output::note(&format!("{heading}: {message}\n"));
        }
        if messages.len() > MOST_SHOWN {
            output::note(&format!(
                "{heading}: and {} more\n",
                messages.len() - MOST_SHOWN
            ));
        }
    }
    let outcome = match verdict.errors.len() {
        0 => String::new(),
        1 => "; 1 error".to_owned(),
        count => format!("; {count} errors"),
    };
    output::write(
        None,
        format!("{name}: {}{outcome}\n", verdict.summary).as_bytes(),
    )?;
    Ok(verdict.errors.len())
}

/// The first few, and how many more there are.
fn some_of<'n>(names: impl IntoIterator<Item = &'n str>) -> String {
    let names = Vec::from_iter(names);
    let shown = names[..names.len().min(NAMES_SHOWN)].join(", ");
    match names.len().saturating_sub(NAMES_SHOWN) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

impl Examination {
    fn new(
        args: &AgainstArgs,
        compiler: &UserCommand,
        machine: &'static Machine,
    ) -> Result<Examination, Failure> {
        let tools = Tools::new(compiler, args.run.clone(), args.timeout)?;
        let frame = Frame::of_compiler(&Target::new(machine), &tools).map_err(|why| {
            Failure::input(format!(
                "{} cannot compile a small function:{}",
                compiler.words[0],
                quote(&why)
            ))
        })?;
        let (machine, unpreserved) = cc::fitted(machine, &compiler.words)?;
        let target = Target::new(machine);
        let named = tdopt_asm::read(&target, frame.before.as_bytes())
            .map(|source| source.features_at(u32::MAX));
        let features = named.unwrap_or(machine.core.features);
        Ok(Examination {
            machine,
            target,
            features,
            unpreserved,
            frame,
            tools,
        })
    }

    /// A static program has fixed addresses, and needs no libraries in the emulator.
    fn find_link_options(&mut self) -> Result<(), Failure> {
        let mut why = String::new();
        for options in [&["-static"][..], &[]] {
            self.tools.link_options = options;
            let object = (self.tools.compile(GREETING, &["-O2"]))
                .and_then(|text| self.tools.assemble(&text));
            why = match object.and_then(|object| self.tools.run(&[&object])) {
                Ok(ran) if ran.failure.is_none() && ran.output.contains("@ tdopt ;") => {
                    return Ok(());
                }
                Ok(ran) => {
                    ran.output + "\n" + ran.failure.as_deref().unwrap_or("its line was not printed")
                }
                Err(messages) => messages,
            };
        }
        Err(Failure::input(format!(
            "the commands of --against and --run cannot build and run a C program that prints a line:{}",
            quote(&why)
        )))
    }

    fn forms(&self) -> Result<Verdict, String> {
        let (target, run) = (&self.target, &|text: &str| self.tools.assemble(text));
        let assembler = Assembler {
            name: String::new(),
            frame: self.frame.clone(),
            run,
        };
        let prefixes = forms::unstated_prefixes(target, self.features, &assembler);
        if !prefixes.is_empty() {
            let names = some_of(prefixes.iter().map(|&opcode| target.isa[opcode].name));
            return Err(format!(
                "{names}: the assembler takes no ordinary instruction after these,\n\
                 so they are prefixes that make the next ones conditional, which the description does not state"
            ));
        }
        let (instances, _) = instances::all(target, self.features, instances::Hints::default());
        let mut findings = forms::Findings::default();
        findings.check_instances(target, &instances, &assembler)?;
        findings.check_words(target, &words::all(target), &assembler)?;
        findings.check_reach(target, self.features, &assembler)?;

        let all = BTreeSet::from_iter(instances.iter().map(|instance| &instance.name));
        let accepted = BTreeSet::from_iter(findings.accepted.iter().map(|&at| &instances[at].name));
        let errors = findings.failures.iter();
        let errors =
            errors.map(|((form, complaint), example)| format!("{form} {complaint}: {example}"));
        let mut summary = format!("the assembler takes {} of {}", accepted.len(), all.len());
        if !findings.compared.is_empty() {
            summary += &format!(
                ", and gives the bits of {} encodings",
                findings.compared.len()
            );
        }
        Ok(Verdict {
            summary,
            errors: errors.collect(),
            warnings: Vec::new(),
        })
    }

    fn convention(&self) -> Result<Verdict, String> {
        let findings =
            convention::check(&self.target, self.features, self.unpreserved, &self.tools)?;
        Ok(Verdict {
            summary: format!(
                "{} registers, the stack, local labels and unwind directives",
                findings.compared.len()
            ),
            errors: findings.failures,
            warnings: Vec::new(),
        })
    }

    fn semantics(&mut self) -> Result<Verdict, String> {
        let (target, isa) = (&self.target, self.target.isa);
        let mut harness = Harness::new(target, self.features, &self.tools, &self.frame)?;
        let findings = semantics::check(target, &mut harness)?;
        let mut verdict = Verdict::default();

        let mut by_cause = BTreeMap::<_, Vec<_>>::new();
        let follows_base = |opcode: Opcode| {
            isa[opcode]
                .varies
                .is_some_and(|each| findings.failures.contains_key(&each.1))
        };
        for (&opcode, failure) in findings
            .failures
            .iter()
            .filter(|each| !follows_base(*each.0))
        {
            by_cause
                .entry(failure.cause)
                .or_default()
                .push((isa[opcode].name, &failure.example));
        }
        for (cause, failures) in by_cause.into_iter().rev() {
            let names = some_of(failures.iter().map(|each| each.0));
            match cause {
                Some(cause) => verdict
                    .errors
                    .push(format!("{names}: {cause}\n    {}", failures[0].1)),
                None => verdict.errors.extend(
                    failures
                        .iter()
                        .map(|(name, example)| format!("{name}: {example}")),
                ),
            }
        }
        let mut lacking = 0;
        for (&opcode, example) in &findings.crashes {
            let record = &isa[opcode];
            if record.is_encoded() {
                lacking |= record.requires.0;
            } else if record.has_semantics {
                verdict
                    .errors
                    .push(format!("{} does not run: {example}", record.name));
            }
        }
        let is_untested = |opcode: &Opcode| {
            let record = &isa[*opcode];
            let is_own_code = !(record.is_frozen
                || record.is_virtual
                || record.varies.is_some()
                || target.info(*opcode).is_routine());
            record.has_semantics
                && is_own_code
                && self.features.includes(record.requires)
                && !findings.trials.contains_key(opcode)
        };
        let untested = Vec::from_iter(
            target
                .opcodes()
                .filter(is_untested)
                .map(|opcode| isa[opcode].name),
        );
        if !untested.is_empty() {
            verdict.warnings.push(format!(
                "these have semantics, but could not be run: {}",
                some_of(untested)
            ));
        }
        let trials: usize = findings.trials.values().sum();
        verdict.summary = format!("{trials} trials of {} instructions", findings.trials.len());
        if lacking != 0 {
            let each = isa
                .features
                .iter()
                .enumerate()
                .filter(|(bit, _)| lacking >> bit & 1 != 0);
            let names = some_of(each.map(|each| each.1.name));
            verdict.warnings.push(format!(
                "the emulator lacks {names}, so programs are optimized without"
            ));
            self.machine = cc::without(self.machine, Features(lacking));
        }
        Ok(verdict)
    }
}
