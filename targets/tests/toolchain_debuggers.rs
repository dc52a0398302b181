//! Samples of `tests/bench/debuggers.py`, which steps through a program under gdb, built with and without
//! tdopt. No value may be wrong, and most must still be shown.

use std::path::Path;
use std::process::Command;

fn check(arguments: &str) {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/bench/debuggers.py");
    let status = Command::new(script)
        .args(["--tdopt", crate::TDOPT, "--least", "0.85"])
        .args(arguments.split_whitespace())
        .status();
    assert!(status.unwrap().success());
}

#[test]
#[ignore = "needs the RISC-V gcc, clang-22, llvm-22, qemu and gdb-multiarch"]
fn variables_keep_their_values() {
    check("--programs dsp control --compilers gcc-4 clang-5 --levels O3 --calls 5 --steps 40");
    check("--programs cnn --compilers gcc-5 clang-4 --levels O2 --calls 4 --steps 40");
}
