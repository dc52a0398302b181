//! Selection must not change what short random functions compute.
//!
//! `TDOPT_CASES` sets the number of programs for each target.

use std::collections::BTreeSet;
use tdopt_asm::machine::{Machine, Target};
use tdopt_opt::{Level, optimize};
use tdopt_sim::run;
use tdopt_tests::programs::case_count;
use tdopt_tests::programs::idioms::{self, FUNCTIONS, INPUTS};
use tdopt_tests::{kestrel, machine};

/// Checks a target, and that the instructions in `expected` were among those selected.
fn check(core: &str, extensions: &str, expected: &str) {
    check_on(machine(core), core, extensions, expected);
}

/// The same for a machine that runs the code of `core`.
fn check_on(machine: &'static Machine, core: &str, extensions: &str, expected: &str) {
    let (target, mut selected) = (Target::new(machine), BTreeSet::new());
    for seed in 0..case_count() {
        let (before, driver) = idioms::generate(core, extensions, seed);
        let mut options = tdopt_tests::conventional();
        options.level = [Level::O2, Level::O2, Level::O2, Level::Os][seed as usize % 4];
        let passes = ["recognize-early", "if-convert", "select", "recognize"];
        options.passes = Some(passes.map(str::to_owned).into());
        options.assume_no_volatile = true;
        let after = optimize(machine, before.as_bytes(), &options).unwrap();
        assert!(after.warnings.is_empty(), "{:?}", after.warnings);
        let [old, new] = [before.as_bytes(), &after.text].map(|text| {
            let files = [("subject.s", text), ("driver.s", driver.as_bytes())];
            run(&target, &files, 10_000_000).unwrap().1
        });
        assert_eq!(old.len(), FUNCTIONS * INPUTS * 160);
        if let Some(place) = (0..old.len()).find(|&place| old.get(place) != new.get(place)) {
            let name = format!("\nf{}:", place / (INPUTS * 160));
            let [before, after] = [before.as_bytes(), &after.text].map(|text| {
                let text = String::from_utf8_lossy(text);
                let rest = text.split_once(&name).unwrap().1;
                rest.split(".globl").next().unwrap().to_owned()
            });
            panic!("seed {seed} on {core}:{before}became{after}");
        }
        selected.extend(after.report.selected.into_keys());
    }
    let missing = expected.split(' ').filter(|name| !selected.contains(name));
    assert_eq!(Vec::from_iter(missing), [""; 0], "of {selected:?}");
}

#[test]
fn custom_instructions() {
    let expected =
        "CV_MAC CV_MIN CV_INSERT CV_EXTRACT CV_ADDRN CV_ABS CV_LW_POST CV_SW_POST_REGISTER";
    check("cv32e40p-xpulp", "", expected);
}

#[test]
fn instructions_from_a_data_sheet() {
    check_on(kestrel(), "cv32e40p", "", "FUNNEL CLAMP DISTANCE CARRY");
}

#[test]
fn standard_extensions() {
    check(
        "cv32e40p",
        "rv32im_zba_zbb_zbs_zicond",
        "SH2ADD RORI MAXU ANDN CZERO_EQZ",
    );
}

#[test]
fn narrow_arithmetic() {
    check(
        "sifive-u74",
        "rv64gc_zba_zbb_zbs_zicond",
        "SH2ADD RORIW ZEXT_H",
    );
}

#[test]
fn flags_and_pairs() {
    check("cortex-a55", "", "CSELX MADDW UBFXW ADDXlsl LDRWpost STPW");
}
