//! The pipeline model against the tables of lost cycles that were measured on the cores' Verilog.

use tdopt_asm as asm;
use tdopt_asm::machine::{Flow, Target};
use tdopt_asm::pipeline::Pipeline;

const MEASURED: &str = include_str!("../bench/rtl/README.md");

/// The instructions that run in each row. `_` stands for 0, 1, 2 and 3 nops in turn, `N * x` for N
/// of x, and a label's name says which way a branch points and whether it is taken.
#[rustfmt::skip]
const ROWS: &[(&str, &str)] = &[
    ("ALU -> ALU", "add a0, a1, a2; _; add a4, a0, a0"),
    ("ALU -> address", "mv a0, s0; _; lw a4, 0(a0)"),
    ("ALU -> branch", "add a0, a1, a2; _; beqz a0, ahead"),
    ("load -> ALU", "lw a0, 0(s0); _; add a4, a0, a0"),
    ("byte load -> ALU", "lb a0, 0(s0); _; add a4, a0, a0"),
    ("load -> address", "lw a0, 0(s0); _; lw a4, 0(a0)"),
    ("load -> store data", "lw a0, 0(s0); _; sw a0, 8(s0)"),
    ("load -> branch", "lw a0, 0(s0); _; beqz a0, ahead"),
    ("load, overwrite its rd", "lw a0, 0(s0); _; addi a0, zero, 1"),
    ("load, overwrite its rd, use", "lw a0, 0(s0); addi a0, zero, 1; _; add a4, a0, a0"),
    ("shift -> ALU", "slli a0, a1, 17; _; add a4, a0, a0"),
    ("mul -> ALU", "mul a0, a1, a2; _; add a4, a0, a0"),
    ("mulh -> ALU", "mulh a0, a1, a2; _; add a4, a0, a0"),
    ("div by 3 -> ALU", "div a0, a1, a2; _; add a4, a0, a0"),
    ("div by 2^30", "div a0, a1, a3"),
    ("div by 0", "div a0, a1, zero"),
    ("remu by 3", "remu a0, a1, a2"),
    ("8 independent shifts", "8 * sll a0, a1, a2"),
    ("8 independent muls", "8 * mul a0, a1, a2"),
    ("8 independent loads", "lw a0, 0(s0); lw a4, 0(s0); lw a5, 0(s0); lw a6, 0(s0); \
                             lw a7, 0(s0); lw t2, 0(s0); lw t3, 0(s0); lw t4, 0(s0)"),
    ("32 stores", "32 * sw a1, 8(s0)"),
    ("store, load same word", "sw a1, 8(s0); _; lw a0, 8(s0)"),
    ("store, load other word", "sw a1, 8(s0); _; lw a0, 12(s0)"),
    ("store, load other byte of word", "sb a1, 8(s0); _; lb a0, 9(s0)"),
    ("store, load 4 KiB away", "sw a1, 8(s1); _; lw a0, 8(s0)"),
    ("forward branch, not taken", "beqz a1, ahead"),
    ("forward branch, taken", "bnez a1, ahead_taken"),
    ("backward branch, not taken", "beqz a1, back"),
    ("backward branch, taken", "bnez a1, back_taken"),
    ("load -> taken backward branch", "lw a0, 0(s0); _; bnez a0, back_taken"),
    ("load, taken backward branch, use", "lw a0, 0(s0); bnez a1, back_taken; add a4, a0, a0"),
    ("jal", "jal ahead"),
    ("jalr", "jalr t1"),
    ("ALU -> jalr", "mv a0, t1; _; jalr a0"),
    ("load -> jalr", "lw a0, 0(s3); _; jalr a0"),
    ("load from a new line", "lw a0, 0(s2)"),
    ("store to a new line", "sw a0, 0(s2)"),
    // Measured as the cost beyond that of two near jumps, which are the same instructions.
    ("two jal to lines 4 KiB apart", "nop"),
    ("cv.mac -> cv.mac", "cv.mac a0, a1, a2; _; cv.mac a0, a1, a2"),
    ("cv.mac -> ALU", "cv.mac a0, a1, a2; _; add a4, a0, a0"),
    ("load -> cv.mac accumulator", "lw a0, 0(s0); _; cv.mac a0, a1, a2"),
    ("cv.lw post-increment: data -> ALU", "cv.lw a0, (s0), 4; _; add a4, a0, a0"),
    ("cv.lw post-increment: base -> ALU", "cv.lw a0, (s0), 4; _; add a4, s0, s0"),
    ("cv.sw post-increment, twice", "cv.sw a1, (s3), 4; _; cv.sw a1, (s3), 4"),
];

/// The model has no caches, and one time for every division.
const INEXPRESSIBLE: [(&str, &str); 5] = [
    ("div by 2^30", "cv32e40p"),
    ("div by 0", "cv32e40p"),
    ("div by 0", "ibex"),
    ("load from a new line", "vexriscv"),
    ("two jal to lines 4 KiB apart", "vexriscv"),
];

fn lost_cycles(target: &Target, sequence: &str) -> u64 {
    let (count, body) = sequence.split_once(" * ").unwrap_or(("1", sequence));
    let text = format!("{body}\n").repeat(count.parse().unwrap()) + &"nop\n".repeat(8);
    let source = asm::read(target, text.as_bytes()).unwrap();
    assert_eq!(source.warnings, []);
    let (mut pipeline, mut issued) = (Pipeline::new(target), 0);
    for index in 0..source.statements.len() as u32 {
        let Some((opcode, operands)) = source.instruction(target, index) else {
            continue;
        };
        pipeline.issue(opcode, operands, index);
        issued += 1;
        let (info, written) = (
            target.info(opcode),
            String::from_utf8_lossy(source.body(index)),
        );
        let timing = target.timing(info.record.write);
        let penalties = if written.contains("back") {
            timing.backward
        } else {
            timing.forward
        };
        pipeline.lose(u64::from(match info.flow {
            Flow::Next => 0,
            Flow::Branch if !written.ends_with("taken") => penalties.not_taken,
            _ => penalties.taken,
        }));
    }
    pipeline.elapsed() - issued
}

/// A cell of the table, as the model gives it.
fn modelled(core: &str, row: &str) -> String {
    let machine = tdopt::MACHINES
        .iter()
        .find(|machine| machine.name() == core);
    let target = Target::new(machine.unwrap());
    let found = ROWS.iter().find(|known| known.0 == row);
    let sequence = found.unwrap_or_else(|| panic!("`{row}` has no sequence")).1;
    let gaps = if sequence.contains("_;") { 0..4 } else { 0..1 };
    let each = gaps.map(|nops| lost_cycles(&target, &sequence.replace("_;", &"nop;".repeat(nops))));
    Vec::from_iter(each.map(|cycles| cycles.to_string())).join("/")
}

#[test]
fn the_model_loses_the_cycles_that_the_verilog_loses() {
    let (mut cores, mut rows, mut differences) = (Vec::new(), 0, Vec::new());
    for line in MEASURED.lines() {
        let cells = Vec::from_iter(line.trim_matches('|').split('|').map(str::trim));
        match cells[0] {
            "sequence" => cores = cells[1..].to_vec(),
            "" => cores.clear(),
            row if row != "---" && !cores.is_empty() => {
                rows += 1;
                let each = cores.iter().zip(&cells[1..]).filter(|each| *each.1 != "-");
                let wrong = each.filter(|(core, measured)| modelled(core, row) != **measured);
                differences.extend(wrong.map(|(&core, _)| (row, core)));
            }
            _ => {}
        }
    }
    assert_eq!(rows, ROWS.len());
    assert_eq!(differences, INEXPRESSIBLE);
}
