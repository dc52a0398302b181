//! No pass and no level may change what a random program prints.
//!
//! `TDOPT_CASES` sets the number of programs for each target, and `TDOPT_SEED` the first seed. A
//! failure leaves its reduced input in Cargo's temporary folder, and prints the command for it.

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use tdopt_runtime::check::simulate::run;
use tdopt_runtime::machine::Target;
use tdopt_runtime::passes::PASSES;
use tdopt_runtime::{Level, Machine, Options, optimize};
use tdopt_tests::operands::Dice;
use tdopt_tests::programs::{MAX_STEPS, Program, case_count, generate};

const LEVELS: [Level; 4] = [Level::O1, Level::O2, Level::O3, Level::Os];

/// Reducing takes long, and later failures mostly repeat the first.
const MAX_FAILURES: usize = 3;

/// Each pass alone, and then each level.
fn settings(dice: &mut Dice) -> Vec<Options> {
    let alone = PASSES.iter().map(|pass| (Some(pass.name), pass.levels));
    let whole = LEVELS.chunks(1).map(|level| (None, level));
    let options = alone.chain(whole).map(|(pass, levels)| {
        let mut options = Options::default();
        options.level = dice.pick(if levels.is_empty() { &LEVELS } else { levels });
        options.passes = pass.map(|name| vec![name.to_owned()]);
        options.assume_no_volatile = dice.one_in(2);
        options
    });
    options.collect()
}

fn flags(options: &Options) -> String {
    let passes = options.passes.as_ref().map_or(String::new(), |names| {
        format!(" --passes {}", names.join(","))
    });
    let assumption = if options.assume_no_volatile {
        " --assume no-volatile"
    } else {
        ""
    };
    format!("-{:?}{passes}{assumption}", options.level)
}

struct Trial<'a> {
    machine: &'static Machine,
    target: &'a Target,
    support: &'a str,
}

impl Trial<'_> {
    fn behaviour(&self, text: &[u8]) -> Result<(u8, Vec<u8>), String> {
        let files = [("subject.s", text), ("support.s", self.support.as_bytes())];
        let (exit, output) =
            run(self.target, &files, MAX_STEPS).map_err(|error| error.to_string())?;
        Ok((exit.status, output))
    }

    /// Whether tdopt changed the text, or what went wrong.
    fn check(
        &self,
        text: &str,
        expected: &(u8, Vec<u8>),
        options: &Options,
    ) -> Result<bool, String> {
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            optimize(self.machine, text.as_bytes(), options)
        }));
        let optimized = outcome
            .map_err(|_| "tdopt panicked")?
            .map_err(|error| error.to_string())?;
        if let Some(warning) = optimized.warnings.first() {
            return Err(format!("tdopt warned: {warning}"));
        }
        let has_changed = optimized.text != text.as_bytes();
        if has_changed && self.behaviour(&optimized.text)? != *expected {
            return Err("the checksum differs".to_owned());
        }
        Ok(has_changed)
    }

    fn report(&self, program: &Program, seed: u64, options: &Options, problem: &str) -> String {
        let mut reduced = program.subject.clone();
        reduced.reduce(|text| {
            let expected = self.behaviour(text.as_bytes());
            expected.is_ok_and(|expected| self.check(text, &expected, options).is_err())
        });
        let core = self.machine.name();
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{core}-{seed}"));
        std::fs::create_dir_all(&folder).unwrap();
        std::fs::write(folder.join("subject.s"), reduced.text()).unwrap();
        std::fs::write(folder.join("support.s"), self.support).unwrap();
        format!(
            "seed {seed}: {problem}\n  cd {}\n  tdopt opt --target {core} {} subject.s -o after.s\n  tdopt run --target {core} after.s support.s\n",
            folder.display(),
            flags(options)
        )
    }
}

#[test]
fn passes_and_levels_keep_the_checksum() {
    let first: u64 =
        std::env::var("TDOPT_SEED").map_or(0, |seed| seed.parse().expect("TDOPT_SEED is a number"));
    let (mut failures, mut effective) = (Vec::new(), BTreeSet::new());
    let targets: Vec<_> = tdopt::MACHINES
        .iter()
        .map(|&machine| (machine, Target::new(machine)))
        .collect();
    // Each program has a seed of its own, so that targets which share instructions differ too.
    let seeds = first..first + case_count() * targets.len() as u64;
    for seed in seeds {
        let (machine, ref target) = targets[seed as usize % targets.len()];
        let program = generate(target, seed);
        let trial = Trial {
            machine,
            target,
            support: &program.support,
        };
        let text = program.subject.text();
        let expected = trial
            .behaviour(text.as_bytes())
            .unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        for options in settings(&mut Dice::seeded(seed)) {
            match trial.check(&text, &expected, &options) {
                Ok(true) if options.passes.is_none() => {
                    effective.insert(format!("{} {:?}", machine.name(), options.level));
                }
                Ok(_) => {}
                Err(problem) => {
                    failures.push(trial.report(&program, seed, &options, &problem));
                    break;
                }
            }
        }
        if failures.len() == MAX_FAILURES {
            break;
        }
    }
    assert!(failures.is_empty(), "\n{}", failures.concat());
    assert_eq!(
        effective.len(),
        targets.len() * LEVELS.len(),
        "only these changed any program: {effective:?}"
    );
}
