//! `tdopt calibrate`, with `tdopt run` of a known description as the core.

use crate::{TDOPT, tdopt};
use std::path::Path;

/// The status, and both streams.
pub fn calibrate(folder: &Path, command: &str, arguments: &[&str]) -> (Option<i32>, String) {
    let mut calibrate = tdopt();
    calibrate
        .current_dir(folder)
        .args(["calibrate", "--run", command, "-o", "core.td"]);
    let done = calibrate.args(arguments).output().unwrap();
    (
        done.status.code(),
        String::from_utf8([done.stderr, done.stdout].concat()).unwrap(),
    )
}

fn simulating(core: &str) -> String {
    format!("'{TDOPT}' run {{}} --exit 0x10000004 --target {core}")
}

fn written(folder: &Path) -> String {
    std::fs::read_to_string(folder.join("core.td")).unwrap()
}

#[test]
fn times_that_depend_on_inputs_and_on_fetching_are_found() {
    for (core, extensions) in [("picorv32", "m"), ("cv32e40p", "c")] {
        let folder = &tempfile::tempdir().unwrap();
        let arguments = ["--extensions", extensions, "--programs", "5"];
        let (status, said) = calibrate(folder.path(), &simulating(core), &arguments);
        assert_eq!(status, Some(0), "{said}");
        insta::assert_snapshot!(core, written(folder.path()));
    }
}

#[test]
#[cfg(unix)]
fn a_failed_run_is_named_and_the_next_calibration_resumes() {
    let folder = &tempfile::tempdir().unwrap();
    let script = format!(
        "echo >>runs; [ $(wc -l <runs) != 9 ] || {{ echo 'cable fell out'; exit 3; }}\n{}\n",
        simulating("ibex").replace("{}", "\"$1\"")
    );
    std::fs::write(folder.path().join("board"), script).unwrap();
    let (status, said) = calibrate(folder.path(), "sh board {}", &["--programs", "0"]);
    let problem = "\"`mul`, and a use of its result\" failed: sh ended with exit status: 3\n    cable fell out";
    assert!(status == Some(1) && said.contains(problem), "{said}");
    let kept = Path::new(
        said.split_once("It is ")
            .unwrap()
            .1
            .split_once(", from")
            .unwrap()
            .0,
    );
    assert!(
        std::fs::read_to_string(kept.with_extension("s"))
            .unwrap()
            .contains("\tmul\t")
    );
    std::fs::remove_dir_all(kept.parent().unwrap()).unwrap();
    assert!(!folder.path().join("core.td").exists());

    let (status, said) = calibrate(folder.path(), "sh board {}", &["--programs", "0"]);
    assert!(
        status == Some(0) && said.starts_with("Resuming after the 8 runs"),
        "{said}"
    );
    let probes: usize = said
        .split_once("explains ")
        .unwrap()
        .1
        .split(' ')
        .nth(2)
        .unwrap()
        .parse()
        .unwrap();
    let runs = std::fs::read(folder.path().join("runs")).unwrap().len();
    assert_eq!(runs, 2 * probes + 1, "only the failed run is repeated");
    assert!(!folder.path().join("core.td.runs").exists());
}

#[test]
#[cfg(unix)]
fn mistakes_are_explained() {
    for (command, arguments, expected, cause) in [
        ("board", &[][..], 2, "write {} where"),
        ("board {} | tail", &[], 2, "no shell reads this"),
        ("echo {}", &["--like", "ibx"], 2, "did you mean `ibex`?"),
        (
            "echo {}",
            &["--extensions", "zbbb"],
            2,
            "did you mean `zbb`?",
        ),
        ("echo {}", &["--like", "vliw4"], 2, "has no interlocks"),
        ("echo {}", &["--base", "2"], 2, "a multiple of 256"),
        (
            "echo {}",
            &["--like", "cortex-a55"],
            1,
            "name a compiler with --cc",
        ),
        ("echo {} stall_cycles=3", &[], 1, "printed no cycles=N"),
        (
            "echo {} cycles=7",
            &[],
            1,
            "does not count the program's cycles",
        ),
        ("./missing {}", &[], 1, "cannot run ./missing"),
    ] {
        let folder = &tempfile::tempdir().unwrap();
        let mut calibrate = tdopt();
        calibrate.current_dir(folder).env("TMPDIR", folder.path());
        let done = calibrate
            .args(["calibrate", "-o", "core.td", "--run", command])
            .args(arguments)
            .output()
            .unwrap();
        let said = String::from_utf8_lossy(&done.stderr);
        assert!(
            done.status.code() == Some(expected) && said.contains(cause),
            "{command}: {said}"
        );
        assert!(!folder.path().join("core.td").exists());
    }
}
