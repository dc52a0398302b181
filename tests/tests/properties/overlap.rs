//! Random loops must do the same once pipelined, at every short count and where counters wrap.

use super::{bundles, options};
use std::fmt::Write;
use tdopt::{Level, optimize};
use tdopt_asm::machine::Target;
use tdopt_sim::run;
use tdopt_tests::machine;
use tdopt_tests::operands::Dice;

const DATA: [&str; 6] = ["t0", "t1", "t2", "t3", "a4", "a5"];
const CASES: u64 = 120;

/// Calls `turns(array, count, array + 8 * count, start)` with each count and each start, and writes
/// the results and the array. The counter that begins at the start may wrap, signed or unsigned.
const DRIVER: &str = "
	.globl	_start
_start:	la	s0, results
	la	s2, starts
1:	li	s1, 1
2:	la	a0, array + 64
	mv	a1, s1
	slli	a2, s1, 3
	add	a2, a2, a0
	lw	a3, 0(s2)
	call	turns
	sw	a0, 0(s0)
	addi	s0, s0, 4
	addi	s1, s1, 1
	li	t0, 15
	bne	s1, t0, 2b
	addi	s2, s2, 4
	la	t0, array
	bne	s2, t0, 1b
	li	a0, 1
	la	a1, array
	sub	a2, s0, a1
	li	a7, 64
	ecall
	li	a0, 0
	li	a7, 93
	ecall
	.data
starts:	.word	0, -7, 0x7ffffff9, 0x80000000
array:	.rept	20
	.word	0x9e3779b9, 77, -12345, 0x7f4a7c15, 3
	.endr
results: .zero	256
";

fn random_loop(dice: &mut Dice) -> String {
    let (setup, step, test) = dice.pick(&[
        ("", "addi a1, a1, -1", "bnez a1"),
        ("", "addi a1, a1, -1", "bgtz a1"),
        ("", "", "bne a0, a2"),
        ("", "", "bltu a0, a2"),
        ("add a1, a1, a3", "addi a3, a3, 1", "bne a3, a1"),
        ("add a1, a1, a3", "addi a3, a3, 1", "blt a3, a1"),
        ("sub a1, a3, a1", "addi a3, a3, -1", "bltu a1, a3"),
        ("li a1, 23", "addi a1, a1, -1", "bnez a1"),
        ("li t4, 1; sll a1, t4, a1", "srli a1, a1, 1", "bnez a1"),
    ]);
    // Most values are new in each turn. The others come from the turn before.
    let mut fresh = vec!["t0"];
    let mut lines = vec!["lw t0, 0(a0)".to_owned()];
    for _ in 0..3 + dice.below(9) {
        let mut input = || {
            if dice.one_in(8) {
                dice.pick(&DATA)
            } else {
                dice.pick(&fresh)
            }
        };
        let (left, right, to) = (input(), input(), dice.pick(&DATA));
        let offset = dice.pick(&[0, 0, 4, 4, 8, 16, -8]);
        let kind = dice.below(7);
        lines.push(match kind {
            0 => format!("sw {left}, {offset}(a0)"),
            1 => format!("lw {to}, {offset}(a0)"),
            2..=4 => format!("mul {to}, {left}, {right}"),
            _ => format!(
                "{} {to}, {left}, {right}",
                dice.pick(&["add", "sub", "xor"])
            ),
        });
        fresh.extend((kind > 0).then_some(to));
    }
    for line in [step, "addi a0, a0, 8"] {
        lines.insert(dice.below(lines.len() + 1), line.to_owned());
    }
    let mut text = format!("\t.globl turns\nturns:\n{setup}\n");
    for (number, reg) in DATA.iter().enumerate() {
        writeln!(text, "li {reg}, {}", 3 + 2 * number).unwrap();
    }
    let sum = format!("add a6, a6, {}", fresh[fresh.len() - 1]);
    writeln!(
        text,
        "li a6, 0\n.Lturn:\n{}\n{sum}\n{test}, .Lturn",
        lines.join("\n")
    )
    .unwrap();
    writeln!(
        text,
        "sub a0, a0, a2\nadd a0, a0, a6\nxor a0, a0, {}\nret",
        dice.pick(&DATA)
    )
    .unwrap();
    text
}

#[test]
fn pipelined_loops_do_the_same_at_every_count() {
    let mut shapes = Vec::new();
    for seed in 0..CASES {
        let mut dice = Dice::seeded(seed);
        let core = dice.pick(&["vliw4", "vliw4", "vexriscv", "sifive-e76"]);
        let (before, target) = (random_loop(&mut dice), Target::new(machine(core)));
        let mut options = options(Level::O3, !dice.one_in(4));
        options.passes = Some(["pipeline", "schedule", "exact"].map(Into::into).into());
        let done = optimize(machine(core), before.as_bytes(), &options).unwrap();
        let after = String::from_utf8(done.text).unwrap();
        let written = |text: &str| {
            let files = [("driver.s", DRIVER.as_bytes()), ("loop.s", text.as_bytes())];
            run(&target, &files, 1 << 20).unwrap().1
        };
        assert!(done.warnings.is_empty(), "seed {seed}: {:?}", done.warnings);
        assert!(
            written(&before) == written(&after),
            "seed {seed}:\n{before}\n{after}"
        );
        if core == "vliw4" {
            assert_eq!(bundles::check(&after), Ok(()), "seed {seed}:\n{after}");
        }
        for each in &done.report.functions[0].pipelined {
            assert!(
                each.bound <= each.interval,
                "seed {seed}: {each:?}\n{after}"
            );
            shapes.push((each.stages > 2, each.turns > 1));
        }
    }
    for shape in [(false, false), (true, true)] {
        assert!(shapes.contains(&shape), "no loop had the shape {shape:?}");
    }
}
