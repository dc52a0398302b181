//! Helpers that the test suites share.

pub mod operands;
pub mod profiles;
pub mod programs;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use tdopt::{Level, Machine, Options};
use tdopt_asm::Assumptions;
use tdopt_asm::machine::Target;
use tdopt_machine_desc::{tablegen, validate};
use tdopt_verify as check;

/// The levels that change code.
pub const LEVELS: [Level; 4] = [Level::O1, Level::O2, Level::O3, Level::Os];

pub fn machine(name: &str) -> &'static Machine {
    let found = tdopt::MACHINES
        .iter()
        .find(|machine| machine.name() == name);
    found.unwrap_or_else(|| panic!("no processor is called {name}"))
}

/// Those whose programs `tdopt run` can run, and [`programs::generate`] can therefore write.
pub fn simulated_machines() -> Vec<&'static Machine> {
    let all = tdopt::MACHINES.iter().copied();
    all.filter(|machine| !machine.isa.lowering.is_needed())
        .collect()
}

/// The core of a description that may include the shipped ones.
pub fn described(name: &str, text: &str) -> &'static Machine {
    let records = tablegen::load_source(&format!("{name}.td"), text, &[folder("../targets")]);
    let records = records.unwrap_or_else(|error| panic!("{error}"));
    validate::machine(name, &records).unwrap_or_else(|error| panic!("{error}"))
}

/// A core with many kinds of custom instruction.
pub fn kestrel() -> &'static Machine {
    static MACHINE: OnceLock<&Machine> = OnceLock::new();
    MACHINE.get_or_init(|| described("kestrel", include_str!("../custom/kestrel.td")))
}

pub fn target(name: &str) -> Target {
    Target::new(machine(name))
}

/// The default options, for hand-written code that keeps to the calling convention.
pub fn conventional() -> Options {
    let mut options = Options::default();
    options.assume_abi = true;
    options
}

/// The checker's terms for code that was optimized with `options`.
pub fn terms(options: &Options) -> check::Options {
    check::Options {
        assumptions: Assumptions {
            abi: options.assume_abi,
            no_volatile: options.assume_no_volatile,
            ..Assumptions::default()
        },
        ..check::Options::default()
    }
}

/// A path under `tests/`.
pub fn folder(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The standard output of a command that must succeed.
pub fn output_of(command: &mut Command) -> String {
    let done = command
        .output()
        .unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(
        done.status.success(),
        "{command:?}: {}",
        String::from_utf8_lossy(&done.stderr)
    );
    String::from_utf8_lossy(&done.stdout).into_owned()
}
