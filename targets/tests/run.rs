//! `tdopt run` as a user calls it.

const MAIN: &str = r#".include "calls.inc"
_start:	li a0, 1
	la a1, greeting
	li a2, 3
	system 64
	system 93
greeting: .ascii "hi\n"
"#;

/// The status, standard output and standard error.
fn run(arguments: &[&str]) -> (Option<i32>, String, String) {
    let scratch = tempfile::tempdir().unwrap();
    let write = |name, text| std::fs::write(scratch.path().join(name), text).unwrap();
    std::fs::create_dir(scratch.path().join("macros")).unwrap();
    write("main.s", MAIN);
    write(
        "macros/calls.inc",
        ".macro system n\nli a7, \\n\necall\n.endm\n",
    );
    let mut command = crate::tdopt();
    let done = command
        .current_dir(&scratch)
        .args(["run", "main.s"])
        .args(arguments)
        .output()
        .unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (done.status.code(), text(done.stdout), text(done.stderr))
}

#[test]
fn the_status_and_output_are_the_programs_and_the_counts_go_apart() {
    let counts = "instructions=8\ncycles=8\n";
    assert_eq!(
        run(&["-I", "macros"]),
        (Some(3), "hi\n".into(), counts.into())
    );
}

#[test]
fn failures_name_the_file_and_line() {
    let missing = "error: main.s:1: cannot find `calls.inc`; name its folder with -I\n";
    assert_eq!(run(&[]), (Some(1), String::new(), missing.into()));
    let endless =
        "error: calls.inc:3: the program is still running after the limit of 5 instructions\n";
    assert_eq!(
        run(&["-Imacros", "--max-steps", "5"]),
        (Some(1), String::new(), endless.into())
    );
}

#[test]
fn options_for_linked_programs_are_checked() {
    for (arguments, status, cause) in [
        (["--profile", "p"], 1, "main.s is not an ELF file"),
        (["--exit", "tohost"], 2, "write a number"),
        (["--memory", "0x100"], 2, "write an address and a size"),
        (
            ["--memory", "0xffffffffffffffff:1K"],
            2,
            "beyond the last address",
        ),
    ] {
        let (code, _, said) = run(&arguments);
        assert!(code == Some(status) && said.contains(cause), "{said}");
    }
}
