//! `tdopt place` on the 607-block program of the 2022 Huawei Cup, judged by a checker in Python.
//!
//! The data has no stated licence, so `TDOPT_PISA_DATA` names a folder with `data/` and `check.py`.

use serde_json::Value;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use tempfile::TempDir;

const BLOCKS: usize = 607;

/// tdopt's options, the checker's, and the least number of stages.
const CASES: [(&str, &str, u64); 4] = [
    ("", "--problem 1", 54),
    ("--share-paths", "--problem 2", 40),
    ("--control branches", "--problem 1 --lax", 51),
    ("--control branches --share-paths", "--problem 2 --lax", 38),
];

fn contest() -> PathBuf {
    std::env::var_os("TDOPT_PISA_DATA")
        .expect("TDOPT_PISA_DATA is not set")
        .into()
}

fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// The report on a placement that the checker has accepted.
fn place(data: &Path, options: &str, problem: &str) -> Value {
    let scratch = TempDir::new().unwrap();
    let rows = scratch.path().join("rows.csv");
    let mut tdopt = crate::tdopt();
    tdopt
        .args(["place", "--format=json", "-o"])
        .arg(&rows)
        .arg(data);
    let report: Value =
        serde_json::from_str(&output_of(tdopt.args(options.split_whitespace()))).unwrap();
    let mut checker = Command::new("python3");
    checker.arg(contest().join("check.py")).arg(data).arg(&rows);
    let verdict = output_of(checker.args(problem.split_whitespace()));
    assert_eq!(verdict, format!("valid: {} stages\n", report["stages"]));
    report
}

/// The program with other block numbers, and its rows and successors in the order of those.
fn renumbered(seed: u64) -> TempDir {
    let mut numbers = Vec::from_iter(0..BLOCKS);
    numbers.sort_by_cached_key(|block| {
        let mut hasher = DefaultHasher::new();
        (seed, block).hash(&mut hasher);
        hasher.finish()
    });
    let folder = TempDir::new().unwrap();
    for (table, headers, block_columns) in [(1, 1, 1), (2, 0, 1), (3, 0, usize::MAX)] {
        let name = format!("attachment{table}.csv");
        let text = std::fs::read_to_string(contest().join("data").join(&name)).unwrap();
        let mut lines: Vec<_> = text.lines().map(str::to_owned).collect();
        for line in &mut lines[headers..] {
            let cells =
                line.split(',')
                    .enumerate()
                    .map(|(column, cell)| match column < block_columns {
                        true => numbers[cell.parse::<usize>().unwrap()].to_string(),
                        false => cell.to_owned(),
                    });
            *line = Vec::from_iter(cells).join(",");
        }
        lines[headers..].sort();
        std::fs::write(folder.path().join(name), lines.join("\n")).unwrap();
    }
    folder
}

#[test]
#[ignore = "needs the contest data in TDOPT_PISA_DATA"]
fn the_optimum_is_found_and_proved() {
    let data = contest().join("data");
    for (options, problem, optimum) in CASES {
        let quick = place(&data, options, problem);
        assert_eq!(quick["stages"], optimum, "{options}");
        let pairs = if problem.contains("lax") {
            43_677
        } else {
            120_593
        };
        assert_eq!(quick["dependent_pairs"], pairs, "{options}");
        let exact = place(&data, &format!("{options} --exact"), problem);
        assert_eq!(exact["lower_bound"], optimum, "{options}");
    }
}

#[test]
#[ignore = "needs the contest data in TDOPT_PISA_DATA"]
fn renumbering_costs_at_most_a_stage() {
    for seed in 0..8 {
        let data = renumbered(seed);
        for (options, problem, optimum) in CASES {
            let report = place(data.path(), options, problem);
            let [bound, stages] =
                ["lower_bound", "stages"].map(|key| report[key].as_u64().unwrap());
            println!("seed {seed}, {problem}: {stages} stages");
            assert!(
                bound <= optimum && stages <= optimum + 1,
                "seed {seed}, {problem}"
            );
        }
    }
}
