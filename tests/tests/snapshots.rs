//! Optimizes each `tests/targets/TARGET/CASE.s`, and compares the output and the report with
//! `CASE.snap` beside it. The checker must accept the output, there and at every level.
//!
//! A comment such as `test: O3, verbose, json, no-volatile, passes schedule` sets a case's options.
//! The level is -O1 and the calling convention is assumed, unless it says otherwise, as by `no abi`.
//! `runs f 1 9 1` adds the counts of the blocks of `f` to a profile, in which no other function ran.

use std::path::Path;
use tdopt::{Level, Machine, Options, optimize};
use tdopt_asm as asm;
use tdopt_asm::machine::Target;
use tdopt_tests::{LEVELS, folder, machine, profiles};
use tdopt_verify as check;

struct Case {
    machine: &'static Machine,
    text: String,
    options: Options,
    is_json: bool,
}

fn read_case(path: &Path) -> Case {
    let text = std::fs::read_to_string(path).unwrap();
    let (mut options, mut is_json) = (Options::default(), false);
    (options.level, options.assume_abi) = (Level::O1, true);
    let settings = text.lines().filter_map(|line| line.split_once(" test: "));
    let (runs, settings): (Vec<_>, Vec<_>) = settings
        .flat_map(|(_, list)| list.split(", "))
        .partition(|each| each.starts_with("runs "));
    for setting in settings {
        match (setting, setting.strip_prefix("passes ")) {
            (_, Some(names)) => options.passes = Some(names.split(' ').map(Into::into).collect()),
            ("O2", _) => options.level = Level::O2,
            ("O3", _) => options.level = Level::O3,
            ("Os", _) => options.level = Level::Os,
            ("verbose", _) => options.is_verbose = true,
            ("no-volatile", _) => options.assume_no_volatile = true,
            ("hardware-loops", _) => options.hardware_loops = true,
            ("no abi", _) => options.assume_abi = false,
            ("json", _) => is_json = true,
            _ => panic!("{}: what is `{setting}`?", path.display()),
        }
    }
    let machine = machine(
        path.parent()
            .unwrap()
            .file_name()
            .unwrap()
            .to_str()
            .unwrap(),
    );
    if !runs.is_empty() {
        options.profile = Some(profiles::stated(machine, &text, &options, |name, _| {
            let counts = runs
                .iter()
                .find_map(|each| each.strip_prefix(&format!("runs {name} ")));
            Vec::from_iter(
                counts
                    .unwrap_or("0")
                    .split(' ')
                    .map(|count| count.parse().unwrap()),
            )
        }));
    }
    Case {
        machine,
        text,
        options,
        is_json,
    }
}

fn outcome(case: &Case) -> String {
    let done = match optimize(case.machine, case.text.as_bytes(), &case.options) {
        Ok(done) => done,
        Err(error) => return format!("error: {error}"),
    };
    let warnings = done
        .warnings
        .iter()
        .map(|each| format!("warning: {each}\n"));
    let report = if case.is_json {
        serde_json::to_string_pretty(&done.report).unwrap()
    } else {
        done.report.to_string()
    };
    let text = String::from_utf8(done.text).unwrap();
    format!("{text}\n{}{report}", warnings.collect::<String>())
}

#[test]
fn cases() {
    insta::glob!("../targets", "*/*.s", |path| {
        insta::with_settings!({
            snapshot_path => path.parent().unwrap(),
            prepend_module_to_snapshot => false,
            snapshot_suffix => "",
            omit_expression => true,
        }, {
            let name = path.file_stem().unwrap().to_str().unwrap();
            insta::assert_snapshot!(name, outcome(&read_case(path)));
        });
    });
}

#[test]
fn every_target_has_cases_and_no_level_changes_what_they_do() {
    let mut differences = Vec::new();
    for machine in tdopt::MACHINES {
        let target = Target::new(machine);
        let entries = folder("targets").join(machine.name()).read_dir();
        let paths = entries
            .unwrap_or_else(|_| panic!("{} has no cases", machine.name()))
            .map(|entry| entry.unwrap().path());
        for path in paths.filter(|path| path.extension().is_some_and(|each| each == "s")) {
            let Case { text, options, .. } = read_case(&path);
            // A case that shows an error has nothing to compare.
            if optimize(machine, text.as_bytes(), &options).is_err() {
                continue;
            }
            let before = asm::read(&target, text.as_bytes()).unwrap();
            let terms = tdopt_tests::terms(&options);
            let levels = LEVELS.map(|level| {
                let mut whole = options.clone();
                (whole.level, whole.passes) = (level, None);
                whole
            });
            for options in levels.into_iter().chain([options]) {
                let level = options.level;
                let mut unchecked = options;
                unchecked.verify = false;
                let done = optimize(machine, text.as_bytes(), &unchecked).unwrap();
                let after = asm::read_output(&target, &done.text).unwrap();
                for finding in check::compare(&target, &before, &after, &terms) {
                    let verdict = finding.verdict;
                    if matches!(
                        verdict,
                        check::Verdict::Differs(_) | check::Verdict::Undecided(_)
                    ) {
                        differences.push(format!("{} at {level:?} {verdict}", path.display()));
                    }
                }
            }
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}
