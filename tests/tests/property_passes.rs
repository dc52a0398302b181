//! No pass and no level may change what a random program prints, or what the verifier sees of it.
//!
//! `TDOPT_CASES` sets the number of programs for each target, and `TDOPT_SEED` the first seed. A
//! failure leaves its reduced input in Cargo's temporary folder, and prints the command for it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use tdopt_asm::machine::{Machine, Target};
use tdopt_opt::{Options, Pass, optimize};
use tdopt_sim::run;
use tdopt_tests::operands::Dice;
use tdopt_tests::programs::{MAX_STEPS, Program, case_count, generate};
use tdopt_tests::{LEVELS, profiles};

/// Reducing takes long, and later failures mostly repeat the first.
const MAX_FAILURES: usize = 3;

/// How many passes are tried alone on each program. They take turns.
const ALONE: usize = 4;

/// Some passes alone, half of them together, and each level. Half of the last five have a profile,
/// and one is also verified.
fn settings(machine: &'static Machine, target: &Target, text: &str, seed: u64) -> Vec<Options> {
    let dice = &mut Dice::seeded(seed);
    let half = Pass::optional().filter(|_| dice.one_in(2));
    let half = (Some(half.map(Pass::name).collect()), &LEVELS[..]);
    let iteration = Pass::optional()
        .cycle()
        .skip(seed as usize * ALONE % Pass::optional().count());
    let alone = iteration
        .take(ALONE)
        .map(|pass| (Some(vec![pass.name()]), pass.row().levels));
    let whole = LEVELS.chunks(1).map(|level| (None, level));
    let verified = ALONE + dice.below(1 + LEVELS.len());
    let all = alone.chain([half]).chain(whole).enumerate();
    let options = all.map(|(index, (passes, levels))| {
        let mut options = Options::default();
        options.level = dice.pick(if levels.is_empty() { &LEVELS } else { levels });
        options.passes = passes.map(|names| names.into_iter().map(str::to_owned).collect());
        options.assume_no_volatile = dice.one_in(2);
        options.assume_abi = !dice.one_in(4);
        options.hardware_loops = !dice.one_in(4) && !target.isa.hardware_loops.is_empty();
        options.verify = index == verified;
        let profile = (index >= ALONE && dice.one_in(2))
            .then(|| profiles::invented(machine, text, &options, dice));
        options.profile = profile;
        options
    });
    options.collect()
}

fn flags(options: &Options) -> String {
    let mut flags = format!("-{:?}", options.level);
    if let Some(names) = &options.passes {
        flags += &format!(" --passes {}", names.join(","));
    }
    let switches = [
        (options.assume_no_volatile, " --assume no-volatile"),
        (options.hardware_loops, " --hardware-loops"),
        (options.assume_abi, " --assume abi"),
        (!options.verify, " --no-verify"),
        (options.profile.is_some(), " --profile-use profile"),
    ];
    flags.extend(switches.iter().filter(|each| each.0).map(|each| each.1));
    flags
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

    /// The new text, or what went wrong.
    fn check(
        &self,
        text: &str,
        expected: &(u8, Vec<u8>),
        options: &Options,
    ) -> Result<Vec<u8>, String> {
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            optimize(self.machine, text.as_bytes(), options)
        }));
        let optimized = outcome
            .map_err(|_| "tdopt panicked")?
            .map_err(|error| error.to_string())?;
        if let Some(warning) = optimized.warnings.first() {
            return Err(format!("tdopt warned: {warning}"));
        }
        if optimized.text != text.as_bytes() && self.behaviour(&optimized.text)? != *expected {
            return Err("the checksum differs".to_owned());
        }
        Ok(optimized.text)
    }

    /// Whether a level, which gave `result`, gives another text without this pass.
    fn depends_on(&self, pass: &Pass, text: &str, options: &Options, result: &[u8]) -> bool {
        let is_chosen = |pass: &Pass| pass.row().levels.contains(&options.level);
        let others = Pass::all().filter(|other| is_chosen(other) && other != pass);
        let mut without = options.clone();
        without.passes = Some(others.map(|other| other.name().to_owned()).collect());
        without.verify = false;
        is_chosen(pass)
            && optimize(self.machine, text.as_bytes(), &without)
                .is_ok_and(|done| done.text != result)
    }

    fn report(&self, program: &Program, seed: u64, options: &Options) -> String {
        let problem = |text: &str| {
            let expected = self.behaviour(text.as_bytes()).ok()?;
            self.check(text, &expected, options).err()
        };
        let mut reduced = program.subject.clone();
        reduced.reduce(|text| problem(text).is_some());
        let core = self.machine.name();
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{core}-{seed}"));
        std::fs::create_dir_all(&folder).unwrap();
        std::fs::write(folder.join("subject.s"), reduced.text()).unwrap();
        std::fs::write(folder.join("support.s"), self.support).unwrap();
        if let Some(profile) = &options.profile {
            std::fs::write(folder.join("profile"), profile.to_string()).unwrap();
        }
        format!(
            "seed {seed}: {}\n  cd {}\n  tdopt opt --target {core} {} subject.s -o after.s\n  tdopt run --target {core} after.s support.s\n",
            problem(&reduced.text()).unwrap_or_default(),
            folder.display(),
            flags(options)
        )
    }
}

#[test]
fn passes_and_levels_keep_the_checksum() {
    let first: Option<u64> = std::env::var("TDOPT_SEED")
        .ok()
        .map(|seed| seed.parse().expect("TDOPT_SEED is a number"));
    let targets: Vec<_> = tdopt_tests::simulated_machines()
        .iter()
        .map(|&machine| (machine, Target::new(machine)))
        .collect();
    let mut failures = Vec::new();
    // A search from another seed need not show that every pass has something to do.
    // These programs have no nests of arrays: `tests/bench/nests.py` makes those.
    let for_nests = Pass::Version as usize..=Pass::PipelineBranches as usize;
    let may_idle = |pass: Pass| first.is_some() || for_nests.contains(&(pass as usize));
    let mut idle_passes = Vec::from_iter(Pass::optional().filter(|&pass| !may_idle(pass)));
    let mut idle_levels: Vec<_> = (targets.iter())
        .flat_map(|(machine, _)| LEVELS.map(|level| (machine.name(), level)))
        .collect();
    // Each program has a seed of its own, so that targets which share instructions differ too.
    for seed in (first.unwrap_or(0)..).take(case_count() as usize * targets.len()) {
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
        for options in settings(machine, target, &text, seed) {
            let Ok(result) = trial.check(&text, &expected, &options) else {
                failures.push(trial.report(&program, seed, &options));
                break;
            };
            // Other passes bring the allocator with them, so it shows only when it runs alone.
            let is_allocator = options
                .passes
                .as_ref()
                .is_some_and(|all| all == &["allocate"]);
            if is_allocator && machine.core.has_interlocks && result != text.as_bytes() {
                idle_passes.retain(|&pass| pass != Pass::Allocate);
            }
            if options.passes.is_none() && result != text.as_bytes() {
                idle_levels.retain(|&idle| idle != (machine.name(), options.level));
                idle_passes.retain(|pass| !trial.depends_on(pass, &text, &options, &result));
            }
        }
        if failures.len() == MAX_FAILURES {
            break;
        }
    }
    assert!(failures.is_empty(), "\n{}", failures.concat());
    assert!(
        idle_passes.is_empty() && idle_levels.is_empty(),
        "these changed no program, and so were not tested: {idle_passes:?} {idle_levels:?}"
    );
}
