//! One more record in the example's description is all that a new instruction needs.

use tdopt_asm as asm;
use tdopt_asm::machine::Target;
use tdopt_opt::optimize;
use tdopt_sim as simulate;
use tdopt_tests::{described, folder};
use tdopt_verify as check;
use tdopt_verify::Verdict;

fn example(file: &str) -> String {
    std::fs::read_to_string(folder("../examples/own-core").join(file)).unwrap()
}

#[test]
fn a_record_is_selected_simulated_and_verified() {
    let program = example("distance.s");
    let [without, with] = [String::new(), example("absolute-difference.td")].map(|record| {
        let text = example("targets/wren.td") + &record;
        let machine = described("wren", &text);
        let done = optimize(machine, program.as_bytes(), &tdopt_tests::conventional()).unwrap();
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
    let findings = check::compare(
        &target,
        &before,
        &after,
        &tdopt_tests::terms(&tdopt_tests::conventional()),
    );
    assert!(!findings.is_empty());
    for finding in findings {
        assert!(
            matches!(finding.verdict, Verdict::Proved),
            "{}",
            finding.verdict
        );
    }
}

#[test]
fn a_core_with_standard_extensions_says_so_to_the_assembler() {
    let text = example("targets/wren.td").replace("[ExtM,", "[ExtM, ExtZba, ExtZbb, ExtZicond,");
    let machine = described("wren", &text);
    let program = "\t.attribute arch, \"rv32im\"
\t.globl\tscale
scale:
\tslli\ta2, a2, 2
\tadd\ta0, a0, a2
\tbeqz\ta3, .Lskip
\tadd\ta0, a0, a1
.Lskip:
\tslli\ta0, a0, 1
\tret
";
    let mut options = tdopt_tests::conventional();
    options.verify = true;
    let done = optimize(machine, program.as_bytes(), &options).unwrap();
    let text = String::from_utf8(done.text).unwrap();
    assert!(done.warnings.is_empty(), "{:?}", done.warnings);
    let place = |part: &str| {
        text.find(part)
            .unwrap_or_else(|| panic!("no {part} in\n{text}"))
    };
    assert!(place("\t.option arch, +zba\n") < place("\tsh2add\t"));
    assert!(place("\t.insn\t") < place("# czero.eqz"));
    assert_eq!(text.matches(".option").count(), 1, "{text}");
}

#[test]
fn a_register_that_the_convention_does_not_mention_is_live_at_a_return() {
    let accumulator = r#"
        def ACC : Register<"acc", 32>;
        def MAC : Instruction {
          let Syntax = "wren.mac $rs1, $rs2";
          let Ins = (ins GPR:$rs1, GPR:$rs2);
          let Uses = [ACC];
          let Defs = [ACC];
          let Semantics = [(set ACC, (add ACC, (mul $rs1, $rs2)))];
          let Sched = [WriteALU];
        }"#;
    let text = example("targets/wren.td") + accumulator;
    let machine = described("wren", &text);
    let program = ".globl f\nf:\nwren.mac a0, a1\nwren.mac a2, a3\nret\n";
    let mut options = tdopt_tests::conventional();
    options.verify = false;
    let done = optimize(machine, program.as_bytes(), &options).unwrap();
    assert_eq!(
        String::from_utf8(done.text)
            .unwrap()
            .matches("wren.mac")
            .count(),
        2
    );
    let target = Target::new(machine);
    let [before, after] =
        [program, ".globl f\nf:\nret\n"].map(|text| asm::read(&target, text.as_bytes()).unwrap());
    let findings = check::compare(&target, &before, &after, &tdopt_tests::terms(&options));
    assert!(matches!(findings[0].verdict, Verdict::Differs(_)));
}
