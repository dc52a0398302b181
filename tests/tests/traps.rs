//! The programs of `tests/cases` still pass in the simulator, at each level and on each RV32 core.

use tdopt::{Options, optimize};
use tdopt_sim::run;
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
        if status(&text) != Ok(0) {
            continue;
        }
        for core in ["rv32im", "cv32e40p-xpulp", "vexriscv", "sifive-e76"] {
            for (level, assumed) in LEVELS
                .iter()
                .flat_map(|&each| [(each, 0), (each, 1), (each, 2)])
            {
                let mut options = Options::default();
                (
                    options.level,
                    options.assume_abi,
                    options.assume_no_volatile,
                ) = (level, assumed > 0, assumed > 1);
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
