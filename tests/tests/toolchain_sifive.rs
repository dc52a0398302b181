//! The SiFive descriptions against llvm-mca, which judges gains on those cores, on random blocks.

use std::process::Command;
use tdopt_runtime::asm::{self, BlockId, Operand};
use tdopt_runtime::machine::{Flow, Machine, Opcode, OperandKind, Target};
use tdopt_runtime::schedule::pipeline::Pipeline;
use tdopt_tests::operands::{Dice, print};

const BLOCKS: usize = 3000;

/// Those that are one instruction, and neither a call nor a system instruction.
fn ordinary_opcodes(target: &Target) -> Vec<Opcode> {
    let is_ordinary = |opcode: &Opcode| {
        let (record, flow) = (&target.isa[*opcode], target.info(*opcode).flow);
        record.count == 1 && flow != Flow::Call && !(record.has_side_effects || record.is_frozen)
    };
    target.opcodes().filter(is_ordinary).collect()
}

/// Operands from few registers, so that many instructions depend on each other.
fn draw(target: &Target, opcode: Opcode, dice: &mut Dice) -> Vec<Operand> {
    let isa = target.isa;
    let each = isa[opcode].operands.iter().map(|slot| match slot.kind {
        OperandKind::Register(class) => dice.pick(&isa[class].members[10..14]).0.into(),
        OperandKind::Immediate(id) => Operand::Imm(dice.immediate(&isa[id])),
        OperandKind::Keyword(id) => Operand::Imm(dice.pick(isa[id].words).1),
        _ => Operand::Block(BlockId(0)),
    });
    each.collect()
}

fn mca_cycles(machine: &Machine, regions: &[String]) -> Vec<u64> {
    let file = tempfile::NamedTempFile::new().unwrap();
    let marked = regions
        .iter()
        .map(|region| format!("# LLVM-MCA-BEGIN\n{region}# LLVM-MCA-END\n"));
    std::fs::write(&file, String::from_iter(marked) + "1:\n").unwrap();
    let done = Command::new("llvm-mca-22")
        .arg(format!("-mtriple={}", machine.isa.triples[0]))
        .arg(format!("-mcpu={}", machine.name()))
        .arg("-mattr=+d,+zba,+zbb,+zbs,+zicond")
        .args(["-iterations=1", "--all-views=false", "--summary-view"])
        .arg(file.path())
        .output()
        .unwrap();
    assert!(
        done.status.success(),
        "{}",
        String::from_utf8_lossy(&done.stderr)
    );
    let report = String::from_utf8(done.stdout).unwrap();
    let totals = report
        .lines()
        .filter_map(|line| line.strip_prefix("Total Cycles:"));
    totals.map(|total| total.trim().parse().unwrap()).collect()
}

#[test]
#[ignore = "needs llvm-22"]
fn blocks_take_the_cycles_that_llvm_mca_counts() {
    for machine in [&tdopt::sifive_e76::MACHINE, &tdopt::sifive_u74::MACHINE] {
        let target = &Target::new(machine);
        let (opcodes, no_symbols) = (ordinary_opcodes(target), asm::read(target, b"").unwrap());
        let (mut dice, mut regions, mut modelled) = (Dice::default(), Vec::new(), Vec::new());
        for length in (2..12).cycle().take(BLOCKS) {
            let (mut pipeline, mut text, mut last) = (Pipeline::new(target), String::new(), 0);
            for _ in 0..length {
                let opcode = dice.pick(&opcodes);
                let operands = draw(target, opcode, &mut dice);
                let latency = target.timing(target.isa[opcode].write).latency;
                last = last.max(pipeline.issue(opcode, &operands, 0).cycle + u64::from(latency));
                text += &(print(target, &no_symbols, opcode, &operands) + "\n");
            }
            regions.push(text);
            // llvm-mca counts up to and including the cycle of the last result.
            modelled.push(last + 1);
        }
        let judged = mca_cycles(machine, &regions);
        assert_eq!(judged.len(), BLOCKS);
        let wrong = (0..BLOCKS).filter(|&at| modelled[at] != judged[at]);
        let mut wrong = Vec::from_iter(
            wrong.map(|at| format!("{}{} cycles, not {}", regions[at], judged[at], modelled[at])),
        );
        wrong.sort_by_key(String::len);
        let shortest = wrong[..wrong.len().min(12)].join("\n\n");
        assert!(
            wrong.is_empty(),
            "{}: {} differ\n{shortest}",
            machine.name(),
            wrong.len()
        );
    }
}
