//! The programs of `tests/cases` still pass in the simulator, at each level and on each RV32 core.

use tdopt::{Options, optimize};
use tdopt_runtime::check::simulate::run;
use tdopt_tests::{LEVELS, folder, machine, target};

#[test]
fn the_trap_cases_pass_once_optimized() {
    let status = |text: &[u8]| {
        run(&target("cv32e40p-xpulp"), &[("case.s", text)], 100_000).map(|(exit, _)| exit.status)
    };
    let mut passed = 0;
    for entry in folder("cases/wrong").read_dir().unwrap() {
        let name = entry.unwrap().file_name();
        let text = std::fs::read(folder("cases").join(&name)).unwrap();
        // The few that need a real system run under qemu, among the toolchain tests.
        if status(&text).is_err() {
            continue;
        }
        for core in ["rv32im", "cv32e40p-xpulp", "vexriscv", "sifive-e76"] {
            for (level, no_volatile) in LEVELS
                .iter()
                .flat_map(|&each| [(each, false), (each, true)])
            {
                let mut options = Options::default();
                (options.level, options.assume_no_volatile) = (level, no_volatile);
                let done = optimize(machine(core), &text, &options).unwrap();
                assert_eq!(
                    status(&done.text),
                    Ok(0),
                    "{name:?} for {core} with {options:?}"
                );
            }
        }
        passed += 1;
    }
    assert!(passed >= 30, "only {passed} cases ran");
}
