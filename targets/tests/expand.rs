//! `tdopt opt --expand-macros` as a user calls it.

const KERNEL: &str = ".include \"sum.inc\"
f:
.irp offset, 0, 4
	accumulate \\offset
.endr
	mv a0, a1
	ret
";

const MACROS: &str = ".macro accumulate offset
	lw t\\offset, \\offset(a0)
	add a1, a1, t\\offset
.endm
";

/// Standard output and standard error.
fn optimize(macros: &str, arguments: &[&str]) -> (String, String) {
    let scratch = tempfile::tempdir().unwrap();
    std::fs::create_dir(scratch.path().join("macros")).unwrap();
    std::fs::write(scratch.path().join("kernel.s"), KERNEL).unwrap();
    std::fs::write(scratch.path().join("macros/sum.inc"), macros).unwrap();
    let mut command = crate::tdopt();
    command
        .current_dir(&scratch)
        .args(["opt", "kernel.s", "--schedule"]);
    let done = command.args(arguments).output().unwrap();
    assert!(done.status.success());
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (text(done.stdout), text(done.stderr))
}

#[test]
fn expanded_code_is_optimized_and_other_code_is_left() {
    assert_eq!(optimize(MACROS, &[]).0, KERNEL);
    let (text, _) = optimize(MACROS, &["--expand-macros", "-I", "macros"]);
    let mnemonics: Vec<_> = text
        .lines()
        .filter_map(|line| line.split_whitespace().next())
        .collect();
    assert_eq!(mnemonics, ["f:", "lw", "lw", "add", "add", "mv", "ret"]);
}

#[test]
fn warnings_name_the_line_as_written() {
    let macros = MACROS.replace("add ", "odd ");
    let (_, warnings) = optimize(&macros, &["--expand-macros", "-Imacros"]);
    assert!(
        warnings.starts_with("warning: sum.inc:3: unknown instruction `odd a1, a1, t0`"),
        "{warnings}"
    );
}
