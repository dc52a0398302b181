//! Samples of `tests/bench/debuggers.py`, which steps through a program under gdb, built with and without
//! tdopt. No value may be wrong, and most must still be shown.

use std::path::Path;
use std::process::Command;

const NEST_PASSES: &str = "version scalar-replacement collapse interchange tile fuse fission jam vectorize group-loads pipeline-branches";

fn check(arguments: &str) {
    check_share("0.85", arguments);
}

fn check_share(least: &str, arguments: &str) {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/bench/debuggers.py");
    let status = Command::new(script)
        .args(["--tdopt", crate::TDOPT, "--least", least])
        .args(arguments.split_whitespace())
        .status();
    assert!(status.unwrap().success());
}

#[test]
#[ignore = "needs the RISC-V gcc, clang-22, llvm-22, qemu and gdb-multiarch"]
fn variables_keep_their_values() {
    check(&format!(
        "--programs dsp control --compilers gcc-4 clang-5 --levels O3 --calls 5 --steps 40 --without {NEST_PASSES}"
    ));
    check("--programs cnn --compilers gcc-5 clang-4 --levels O2 --calls 4 --steps 40");
}

/// A packed or jammed loop never holds the counters and partial sums of single iterations.
#[test]
#[ignore = "needs the RISC-V gcc, clang-22, llvm-22, qemu and gdb-multiarch"]
fn transformed_nests_show_no_wrong_value() {
    check_share(
        "0.6",
        "--programs dsp --compilers gcc-4 clang-5 --levels O3 --calls 5 --steps 40",
    );
}
