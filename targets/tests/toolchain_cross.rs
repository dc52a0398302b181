//! Real programs as Thumb and as MIPS, through `tdopt cc` and under qemu.

use std::path::Path;
use std::process::Command;

fn printed(command: &mut Command) -> String {
    let done = command.output().unwrap();
    let text = String::from_utf8_lossy(&[done.stdout, done.stderr].concat()).into_owned();
    assert!(done.status.success(), "{command:?}: {text}");
    text
}

#[test]
#[ignore = "needs gcc and clang for Arm and MIPS, and qemu-user"]
fn corpus_programs_keep_their_checksums() {
    let tool = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/bench/cross-score");
    for (isa, compiler, options, program) in [
        ("cortex-m0plus", "gcc", "-O2 --target cortex-m0plus", "dsp"),
        ("cortex-m4", "gcc", "-Os --target cortex-m4", "control"),
        // clang numbers the blocks of Thumb code anew, which once sent facts to the wrong calls.
        ("thumb2", "clang", "-O2 --target cortex-m7", "littlefs"),
        ("cortex-m4", "clang", "-O2 --target cortex-m4", "dsp"),
        ("mipsel", "gcc", "-O2 --target mips32", "control"),
        ("mipsel", "clang", "-O2 --target mips32", "dsp"),
    ] {
        let launcher = format!("{} cc {options}", crate::tdopt().get_program().display());
        let said = printed(
            Command::new(&tool).args([isa, program, "--cc", compiler, "--tdopt", &launcher]),
        );
        assert!(
            said.contains("% whole") && said.contains("1 passed, 0 failed"),
            "{said}"
        );
    }
}

#[test]
#[ignore = "needs arm-linux-gnueabihf-g++ and qemu-user"]
fn exceptions_pass_through_new_thumb_frames() {
    let folder = tempfile::tempdir().unwrap();
    let (source, program) = (
        Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cc/throws.cc"),
        folder.path().join("throws"),
    );
    let build = |command: &mut Command| {
        let flags = [
            "-mthumb",
            "-march=armv7+fp",
            "-fno-pie",
            "-O2",
            "-static",
            "-o",
        ];
        let said = printed(command.args(flags).arg(&program).arg(&source));
        (said, printed(Command::new("qemu-arm").arg(&program)))
    };
    let compiler = "arm-linux-gnueabihf-g++";
    let expected = build(&mut Command::new(compiler)).1;
    for level in ["-O2", "-Os"] {
        let (report, output) = build(crate::tdopt().args([
            "cc",
            level,
            "--target",
            "cortex-m7",
            "--report",
            "--",
            compiler,
        ]));
        assert!(report.contains("allocated anew"), "{report}");
        assert_eq!(output, expected);
    }
}

#[test]
#[ignore = "needs arm-linux-gnueabihf-gcc and qemu-user"]
fn literals_islands_and_tables_are_read_as_they_run() {
    let (folder, sources) = (
        tempfile::tempdir().unwrap(),
        Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cc"),
    );
    let (program, rewritten) = (folder.path().join("nearby"), folder.path().join("nearby.s"));
    let run = |assembly: &Path| {
        let mut link = Command::new("arm-linux-gnueabihf-gcc");
        printed(
            link.args(["-static", "-o"])
                .arg(&program)
                .arg(sources.join("nearby.c"))
                .arg(assembly),
        );
        printed(Command::new("qemu-arm").arg(&program))
    };
    for (target, file, count) in [
        ("cortex-m7", "nearby-v7m.s", 7),
        ("cortex-m0plus", "nearby-v6m.s", 12),
    ] {
        let expected = run(&sources.join(file));
        for level in ["-O1", "-O2", "-Os"] {
            let mut command = crate::tdopt();
            command.args(["opt", level, "--reprint", "--report", "--target", target]);
            let report = printed(command.arg(sources.join(file)).arg("-o").arg(&rewritten));
            assert!(
                report.contains(&format!("{count} whole")) && !report.contains("warning"),
                "{report}"
            );
            assert_eq!(run(&rewritten), expected, "{file} {level}");
        }
    }
}
