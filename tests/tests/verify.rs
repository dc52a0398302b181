//! The equivalence checker, on pairs whose answer is known.

use std::fs::{read_dir, read_to_string};
use tdopt_asm as asm;
use tdopt_asm::machine::Target;
use tdopt_tests::{folder, target};
use tdopt_verify::{Finding, Options, Verdict, compare};

const VERDICTS: [&str; 4] = ["proved", "tested", "undecided", "differs"];

fn findings(target: &Target, texts: [&str; 2], assumption: &str) -> Vec<Finding> {
    let [before, after] = texts.map(|text| asm::read(target, text.as_bytes()).unwrap());
    let options = Options {
        assumptions: asm::Assumptions {
            abi: assumption != "exact",
            no_volatile: assumption == "no-volatile",
            no_barriers: assumption == "no-barriers",
            ..Default::default()
        },
        ..Options::default()
    };
    compare(target, &before, &after, &options)
}

fn worst(findings: &[Finding]) -> &'static str {
    let rank = |finding: &Finding| match finding.verdict {
        Verdict::Proved => 0,
        Verdict::Tested { .. } => 1,
        Verdict::Undecided(_) => 2,
        Verdict::Differs(_) => 3,
    };
    VERDICTS[findings.iter().map(rank).max().unwrap()]
}

/// One file of a pair: the common lines, and those that start with `own`.
fn version(pair: &str, own: char, other: char) -> String {
    let lines = pair.lines().filter(|line| !line.starts_with(other));
    let lines = lines.map(|line| line.strip_prefix(own).unwrap_or(line));
    lines.fold(".globl f\nf:\n".to_owned(), |text, line| text + line + "\n")
}

#[test]
fn each_pair_gets_its_verdict() {
    let (mut count, mut wrong) = (0, Vec::new());
    for entry in read_dir(folder("verify")).unwrap() {
        let path = entry.unwrap().path();
        let target = target(path.file_stem().unwrap().to_str().unwrap());
        for pair in read_to_string(&path).unwrap().split("\n=== ").skip(1) {
            let (title, lines) = pair.split_once('\n').unwrap();
            let wanted = title.split_once(':').unwrap().0;
            let (verdict, assumption) = wanted.split_once(' ').unwrap_or((wanted, ""));
            let found = findings(
                &target,
                [&version(lines, '-', '+'), &version(lines, '+', '-')],
                assumption,
            );
            if worst(&found) != verdict {
                wrong.push(format!("{title}\n{found:?}"));
            }
            count += 1;
        }
    }
    assert!(count > 0 && wrong.is_empty(), "{}", wrong.join("\n\n"));
}

#[test]
fn every_trap_case_differs_from_its_wrong_version_and_equals_itself() {
    let target = target("rv32im");
    for entry in read_dir(folder("cases/wrong")).unwrap() {
        let path = entry.unwrap().path();
        let right = read_to_string(folder("cases").join(path.file_name().unwrap())).unwrap();
        let wrong = read_to_string(&path).unwrap();
        for assumption in ["exact", "", "no-volatile"] {
            assert_eq!(
                worst(&findings(&target, [&right, &wrong], assumption)),
                "differs",
                "{path:?} {assumption}"
            );
        }
        assert!(
            findings(&target, [&right, &right], "")
                .iter()
                .all(|each| !each.is_changed && each.verdict == Verdict::Proved),
            "{path:?}"
        );
    }
}
