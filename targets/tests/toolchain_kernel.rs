//! The preemptive kernel of `tests/kernel`, whose `run.py` says what is checked.

use std::path::Path;
use std::process::Command;

#[test]
#[ignore = "needs the RISC-V gcc, clang-22, lld-22 and qemu-system-misc"]
fn a_kernel_runs_at_every_level() {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/kernel/run.py");
    let status = Command::new(script)
        .args(["--tdopt", crate::TDOPT])
        .status();
    assert!(status.unwrap().success());
}
