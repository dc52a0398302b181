//! Custom instructions with lanes need no hint, and the checker finds the mistakes that a vectorizer can make.

use std::fs::read_to_string;
use tdopt_asm as asm;
use tdopt_asm::machine::{Machine, Target};
use tdopt_cli::report::timing::analyze;
use tdopt_opt::{Level, Options, optimize};
use tdopt_sim::run;
use tdopt_tests::{conventional, described, folder, kestrel, machine, terms};
use tdopt_verify::{Verdict, compare};

fn options() -> Options {
    let mut options = conventional();
    (options.level, options.assume_no_volatile) = (Level::O3, true);
    options
}

fn optimized(machine: &'static Machine, text: &str) -> String {
    let done = optimize(machine, text.as_bytes(), &options()).unwrap();
    assert!(done.warnings.is_empty(), "{:?}", done.warnings);
    String::from_utf8(done.text).unwrap()
}

fn verdict(target: &str, old: &str, new: &str) -> Verdict {
    let target = tdopt_tests::target(target);
    let [before, after] = [old, new].map(|text| asm::read(&target, text.as_bytes()).unwrap());
    compare(&target, &before, &after, &terms(&options()))
        .remove(0)
        .verdict
}

/// `f(a, b, count)` sums what `term` makes in t0 of the elements in t0 and t1.
fn sum_over_bytes(load: &str, term: &str) -> String {
    format!(
        ".globl f\nf: add a2, a0, a2; li a3, 0
        1: {load} t0, 0(a0); {load} t1, 0(a1); {term}; add a3, a3, t0
        addi a0, a0, 1; addi a1, a1, 1; bne a0, a2, 1b
        mv a0, a3; li a1, 0; ret\n"
    )
}

/// Prints the results for each count up to 40, at each alignment of both arrays.
const DRIVER: &str = "
    .globl _start
_start: la s0, results; li s1, 0
1:  la a0, bytes; andi t0, s1, 3; add a0, a0, t0
    la a1, bytes + 48; srli t0, s1, 2; andi t0, t0, 3; add a1, a1, t0
    srli a2, s1, 4; addi a2, a2, 1; call f
    sw a0, 0(s0); addi s0, s0, 4; addi s1, s1, 1; li t0, 640; bne s1, t0, 1b
    li a0, 1; la a1, results; li a2, 2560; li a7, 64; ecall
    li a0, 0; li a7, 93; ecall
    .data
bytes: .rept 5
    .word 0x9e3779b9, 0x80ff7f00, 0x7f4a7c15, 0x01fe8081, 0x2545f491
    .endr
results: .zero 2560
";

fn check_use(machine: &'static Machine, text: &str, mnemonic: &str) {
    let (new, target) = (optimized(machine, text), Target::new(machine));
    assert!(new.contains(mnemonic), "{new}");
    let [old, new] = [text, &new].map(|text| {
        run(
            &target,
            &[("f.s", text.as_bytes()), ("driver.s", DRIVER.as_bytes())],
            1_000_000,
        )
        .unwrap()
    });
    assert!(old.1 == new.1 && new.0.cycles < old.0.cycles);
}

/// A core whose `dot` adds the products of four signed bytes to its destination. `first` is the lowest product.
fn with_dot(first: &str) -> &'static Machine {
    let byte =
        |register: &str, lane: u32| format!("(ashr (shl ${register}, {}), 24)", 24 - 8 * lane);
    let product = |lane| format!("(mul {}, {})", byte("rs1", lane), byte("rs2", lane));
    let sum = (1..4).fold(first.replace("PRODUCT", &product(0)), |sum, lane| {
        format!("(add {sum}, {})", product(lane))
    });
    let text = format!(
        r#"include "riscv/isa.td"
        include "riscv/cv32e40p-pipeline.td"
        def ExtXdot : Feature<"xdot">;
        def Dotted : CV32E40PCore<"With a dot product"> {{ let Features = [ExtM, ExtXdot]; let MisalignedPenalty = ?; }}
        def DOT : Instruction {{
          let Syntax = "my.dot $rd, $rs1, $rs2";
          let Encoding = ".insn r 0x0b, 0, 0, $rd, $rs1, $rs2";
          let Outs = (outs GPR:$rd);
          let Ins = (ins GPR:$rd, GPR:$rs1, GPR:$rs2);
          let Semantics = [(set $rd, (add $rd, {sum}))];
          let Sched = [WriteMul];
          let Requires = [ExtXdot];
        }}"#
    );
    described("dotted", &text)
}

#[test]
fn a_custom_dot_product_serves_a_loop_over_bytes() {
    let text = sum_over_bytes("lb", "mul t0, t0, t1");
    check_use(with_dot("PRODUCT"), &text, "my.dot");
    // No sample finds this word, so only the proof keeps the instruction out.
    let flawed = with_dot("(select (eq $rs1, 0x12345678), 0, PRODUCT)");
    assert!(!optimized(flawed, &text).contains("my.dot"));
}

#[test]
fn a_custom_sum_of_distances_serves_one_too() {
    let text = sum_over_bytes(
        "lbu",
        "sub t0, t0, t1; srai t1, t0, 31; xor t0, t0, t1; sub t0, t0, t1",
    );
    check_use(kestrel(), &text, "sad");
}

#[test]
fn no_new_branch_reads_a_mask() {
    let text = ".globl f\nf: add a2, a0, a2
        1: lbu t0, 0(a0); lbu t1, 0(a1); xor t1, t1, t0; mul t1, t1, a7; add t0, t0, t1; sb t0, 0(a0)
        addi a0, a0, 1; addi a1, a1, 1; bne a0, a2, 1b
        li a0, 0; li a1, 0; ret\n";
    let new = optimized(machine("cv32e40p-xpulp"), text);
    let mut branches = new
        .lines()
        .filter(|line| line.trim_start().starts_with('b'));
    assert!(!branches.any(|line| line.contains("a7")), "{new}");
}

#[test]
fn a_peeled_loop_tests_a_second_stream_only_once_its_start_is_known() {
    let text = ".globl f\nf: slli a1, a1, 1; add a2, a0, a1
        1: add t0, a0, a1; lhu t0, 0(t0); not t0, t0; sh t0, 0(a0); addi a0, a0, 2; bne a0, a2, 1b
        li a0, 0; li a1, 0; ret\n";
    assert!(optimized(machine("vexriscv"), text).contains("reshaped"));
}

#[test]
fn a_word_may_straddle_the_end_of_what_is_known_of_a_constant() {
    let with = |copy: &str| {
        format!(
            ".globl f\nf: lui a1, %hi(table); addi a1, a1, %lo(table)\n{copy}li t0, 0; ret
            .section .rodata\n.balign 4\ntable: .byte 1, 2, 3\n"
        )
    };
    let bytes = String::from_iter((0..4).map(|at| format!("lbu t0, {at}(a1); sb t0, {at}(a0)\n")));
    let word = "lw t0, 0(a1) # tdopt-fact: reshaped\nsw t0, 0(a0) # tdopt-fact: reshaped\n";
    assert!(verdict("cv32e40p", &with(&bytes), &with(word)).is_accepted());
}

#[test]
fn the_checker_finds_each_mistake_in_a_packed_loop() {
    let read = |name: &str| read_to_string(folder("nests").join(name)).unwrap();
    let (scalar, packed) = (read("scalar.s"), read("packed.s"));
    let verdict = |new: &str| verdict("vexriscv", &scalar, new);
    assert!(matches!(verdict(&packed), Verdict::Tested { .. }));
    let mistakes = [
        ("bgeu t1, t0, .Lrest", "nop"),
        ("bnez t2, .Lrest", "nop"),
        ("beqz t3, .Lrest", "nop"),
        ("addi a1, a1, 8", "addi a1, a1, 4"),
        ("beq a0, a2, .Ldone", "j .Ldone"),
        (
            "lw t0, 0(a1)",
            "lw t0, 8(a1) # tdopt-fact: reshaped\nlw t0, 0(a1)",
        ),
    ];
    for (right, wrong) in mistakes {
        assert!(packed.contains(right));
        let found = verdict(&packed.replace(right, wrong));
        assert!(matches!(found, Verdict::Differs(_)), "{wrong}: {found}");
    }
    let unreachable = packed.replace("beqz t3, .Lrest", "ori t4, t3, 1\nbnez t4, .Lrest");
    assert!(matches!(verdict(&unreachable), Verdict::Undecided(_)));
}

#[test]
fn dependences_reach_the_json_of_analyze() {
    let text = read_to_string(folder("targets/cv32e40p/analyze/nests.s")).unwrap();
    let analysis = analyze(machine("cv32e40p"), text.as_bytes(), &Options::default()).unwrap();
    let nest = &serde_json::to_value(&analysis).unwrap()["functions"][0]["nests"][0];
    assert_eq!(
        nest["dependences"][0]["distances"],
        serde_json::json!([1, -2])
    );
    assert_eq!(
        [0, 1].map(|depth| &nest["loops"][depth]["parallel"]),
        ["no", "yes"]
    );
}
