//! `tdopt verify` as a user calls it.

const FIRST: &str = "\t.globl f, g\nf:\tlw a2, 4(a0)\n\tadd a0, a2, a2\n\tret\ng:\tret\n";

/// The status, and all that is printed.
fn verify(second: &str, options: &[&str]) -> (Option<i32>, String) {
    let scratch = tempfile::tempdir().unwrap();
    std::fs::write(scratch.path().join("a.s"), FIRST).unwrap();
    std::fs::write(
        scratch.path().join("b.s"),
        FIRST.replace("add a0, a2, a2", second),
    )
    .unwrap();
    let mut command = crate::tdopt();
    let done = command
        .current_dir(&scratch)
        .args(["verify", "a.s", "b.s"])
        .args(options)
        .output()
        .unwrap();
    (
        done.status.code(),
        String::from_utf8([done.stdout, done.stderr].concat()).unwrap(),
    )
}

#[test]
fn a_proof_succeeds() {
    let summary = "1 unchanged, 1 proved, 0 tested, 0 different, 0 undecided\n";
    assert_eq!(
        verify("slli a0, a2, 1", &["--require-proof"]),
        (Some(0), format!("f: proved\n{summary}"))
    );
    assert_eq!(
        verify("slli a0, a2, 1", &["-v"]).1,
        format!("f: proved\ng: unchanged\n{summary}")
    );
}

#[test]
fn a_difference_comes_with_its_lines_and_inputs() {
    let (status, text) = verify("slli a0, a2, 2", &[]);
    assert_eq!(status, Some(1));
    insta::assert_snapshot!(text);
}

#[test]
fn a_test_is_not_a_proof() {
    let looping = "li t0, 0; andi t1, a2, 3; 1: addi t0, t0, 1; bgeu t1, t0, 1b; slli a0, a2, 1";
    let (status, text) = verify(looping, &["--assume=abi"]);
    assert_eq!(status, Some(0));
    assert!(
        text.starts_with("f: tested, reaching 1 of 1 blocks"),
        "{text}"
    );
    assert_eq!(
        verify(looping, &["--assume=abi", "--require-proof"]).0,
        Some(3)
    );
}

#[test]
fn only_the_named_functions_are_compared() {
    assert_eq!(verify("slli a0, a2, 2", &["--function", "g"]).0, Some(0));
    let (status, text) = verify("slli a0, a2, 2", &["--function", "h"]);
    assert_eq!(status, Some(2));
    assert!(text.contains("no function `h`"), "{text}");
}

#[test]
fn bad_input_names_its_file_and_line() {
    assert_eq!(
        verify("f:", &[]),
        (
            Some(1),
            "error: b.s:3: `f` is already defined on line 2\n".into()
        )
    );
}
