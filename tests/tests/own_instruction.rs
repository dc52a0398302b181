//! One more record in the example's description is all that a new instruction needs.

use tdopt_machine_desc::{tablegen, validate};
use tdopt_runtime::check::{self, Verdict, simulate};
use tdopt_runtime::machine::Target;
use tdopt_runtime::{Options, asm, optimize};
use tdopt_tests::folder;

fn example(file: &str) -> String {
    std::fs::read_to_string(folder("../examples/own-core").join(file)).unwrap()
}

#[test]
fn a_record_is_selected_simulated_and_verified() {
    let program = example("distance.s");
    let [without, with] = [String::new(), example("absolute-difference.td")].map(|record| {
        let text = example("targets/wren.td") + &record;
        let records = tablegen::load_source("wren.td", &text, &[folder("../targets")]).unwrap();
        let machine = validate::machine("wren", &records).unwrap();
        let done = optimize(machine, program.as_bytes(), &Options::default()).unwrap();
        let target = Target::new(machine);
        let (exit, _) = simulate::run(&target, &[("out.s", &done.text[..])], 10_000).unwrap();
        assert_eq!(exit.status, 0);
        (target, done, exit.cycles)
    });
    let (target, done, cycles) = with;
    assert!(!without.1.report.selected.contains_key("ABSDIFF"));
    assert_eq!(done.report.selected["ABSDIFF"].uses, 1);
    assert!(done.report.selected["ABSDIFF"].cycles_saved > 0.0);
    assert!(cycles < without.2, "{cycles} cycles, from {}", without.2);

    let text = String::from_utf8(done.text).unwrap();
    let is_encoded = |line: &str| line.contains(".insn") && line.contains("# wren.absdiff");
    assert!(text.lines().any(is_encoded), "{text}");
    let [before, after] =
        [&program, &text].map(|text| asm::read(&target, text.as_bytes()).unwrap());
    let findings = check::compare(&target, &before, &after, &check::Options::default());
    assert!(!findings.is_empty());
    for finding in findings {
        assert!(
            matches!(finding.verdict, Verdict::Proved),
            "{}",
            finding.verdict
        );
    }
}
