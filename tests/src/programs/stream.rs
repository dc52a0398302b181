//! Loops of loads, products and stores over an array, which are worth pipelining.

use crate::operands::Dice;
use std::fmt::Write;

const DATA: [&str; 6] = ["t0", "t1", "t2", "t3", "a4", "a5"];

/// Calls `iterations(array, count, array + 8 * count, start)` with each count and each start, and writes
/// the results and the array. The counter that begins at the start may wrap, signed or unsigned.
pub const DRIVER: &str = "
	.globl	_start
_start:	la	s0, results
	la	s2, starts
1:	li	s1, 1
2:	la	a0, array + 64
	mv	a1, s1
	slli	a2, s1, 3
	add	a2, a2, a0
	lw	a3, 0(s2)
	call	iterations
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

pub fn random_loop(dice: &mut Dice) -> String {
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
    // Most values are new in each iteration. The others come from the iteration before.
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
    let mut text = format!("\t.globl iterations\niterations:\n{setup}\n");
    for (number, reg) in DATA.iter().enumerate() {
        writeln!(text, "li {reg}, {}", 3 + 2 * number).unwrap();
    }
    let sum = format!("add a6, a6, {}", fresh[fresh.len() - 1]);
    writeln!(
        text,
        "li a6, 0\n.Lloop:\n{}\n{sum}\n{test}, .Lloop",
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
