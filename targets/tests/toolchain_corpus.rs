//! Samples of `tests/bench/correctness.py`, which says what is checked. Each runs -O1, -O2, -O3
//! and -Os.

use std::path::Path;
use std::process::Command;

fn check(arguments: &str) {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/bench/correctness.py");
    let cache = tempfile::tempdir().unwrap();
    let status = Command::new(script)
        .args(["--tdopt", crate::TDOPT, "--cache"])
        .arg(cache.path())
        .args(arguments.split_whitespace())
        .status();
    assert!(status.unwrap().success());
}

fn check_corpus(builds: &str, programs: &str) {
    check(&format!(
        "--checks corpus --csmith 0 --rv32im-targets cv32e40p --builds {builds} --programs {programs}"
    ));
}

#[test]
#[ignore = "needs the RISC-V gcc and qemu"]
fn trap_cases() {
    check("--checks cases --rv32im-targets rv32im");
}

#[test]
#[ignore = "needs the RISC-V gcc, clang-22 and qemu"]
fn rv32() {
    check_corpus("rv32im-gcc-O2 rv32im-gcc-O2-g", "cnn");
    check_corpus("rv32im-gcc-Os", "zlib");
    check_corpus("rv32im-gcc-O0 rv32imc-clang-O2", "dsp");
}

#[test]
#[ignore = "needs the cross gcc, clang-22 and qemu"]
fn rv64_and_aarch64() {
    check_corpus("rv64gc-gcc-O2-picg aarch64-gcc-O2", "mlkem --once");
    check_corpus("rv64gc-clang-O2 aarch64-clang-O2-picg", "dsp");
}

#[test]
#[ignore = "needs the RISC-V gcc and qemu"]
fn bundles_run_in_sequence() {
    check(
        "--checks corpus --csmith 0 --rv32im-targets vliw4 --builds rv32im-gcc-O2 --programs dsp",
    );
}

#[test]
#[ignore = "needs csmith, the cross gcc, clang-22 and qemu"]
fn random_programs() {
    check(
        "--checks corpus --programs --csmith 1 --rv32im-targets rv32im
         --builds rv32im-gcc-O2 rv64gc-clang-O2 aarch64-gcc-O0",
    );
}

#[test]
#[ignore = "needs the cross g++, clang-22 and qemu"]
fn exceptions() {
    check(
        "--checks exceptions --builds rv64gc-gcc-O2 rv64gc-clang-O2-picg aarch64-gcc-O0 aarch64-clang-O2",
    );
}
