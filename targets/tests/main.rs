//! Tests of the program, as users run it. They are one executable, since each would take seconds to link.

mod calibrate;
mod cc;
mod describe;
mod expand;
mod habits;
mod kernels;
mod opt;
mod place;
mod place_contest;
mod propose;
mod run;
mod toolchain_calibrate;
mod toolchain_cc;
mod toolchain_check;
mod toolchain_corpus;
mod toolchain_cross;
mod toolchain_debuggers;
mod toolchain_kernel;
mod toolchain_lld;
mod toolchain_lto;
mod toolchain_profile;
mod toolchain_run;
mod verify;

const TDOPT: &str = env!("CARGO_BIN_EXE_tdopt");

fn tdopt() -> std::process::Command {
    std::process::Command::new(TDOPT)
}
