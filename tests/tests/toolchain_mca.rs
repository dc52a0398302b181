//! Descriptions against llvm-mca, which judges gains on their cores, on random blocks.

use std::process::Command;
use tdopt_asm as asm;
use tdopt_asm::machine::{Flow, Machine, Opcode, OperandKind, Target};
use tdopt_asm::pattern::is_among;
use tdopt_asm::pipeline::Pipeline;
use tdopt_asm::{BlockId, Operand, template};
use tdopt_tests::operands::{Dice, print};

const BLOCKS: usize = 3000;
/// llvm-mca has no timing for these, or for vectors one that depends on their type.
const UNTIMED_EXTENSIONS: &str = "zbc zbk* zk* zve*";

/// Those that are one instruction, take any registers, and are neither calls nor system instructions.
fn ordinary_opcodes(target: &Target) -> Vec<Opcode> {
    let features = target.isa.features.iter().enumerate();
    let untimed = features.filter(|(_, feature)| is_among(feature.name, UNTIMED_EXTENSIONS));
    let untimed = untimed.fold(0, |all, (bit, _)| all | 1 << bit);
    let is_ordinary = |opcode: &Opcode| {
        let (record, flow) = (&target.isa[*opcode], target.info(*opcode).flow);
        let has_text = record
            .operands
            .iter()
            .any(|slot| slot.kind == OperandKind::Text);
        let is_special = record.has_side_effects || record.is_frozen || record.is_opaque;
        // llvm-mca has no timing for an instruction that is written by its encoding.
        record.count == 1
            && !record.is_encoded()
            && record.requires.0 & untimed == 0
            && flow != Flow::Call
            && target.info(*opcode).compound.is_none()
            && !(is_special || has_text || record.has_fixed_registers)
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
    let operands: Vec<Operand> = each.collect();
    let repeats = |(at, operand): (usize, &Operand)| {
        operand.reg().is_some() && operands[..at].contains(operand)
    };
    let overlaps = isa[opcode].has_distinct_outputs && operands.iter().enumerate().any(repeats);
    if overlaps || !template::go_together(&isa[opcode], &operands) {
        return draw(target, opcode, dice);
    }
    operands
}

fn mca_cycles(machine: &Machine, features: &str, regions: &[String]) -> Vec<u64> {
    let file = tempfile::NamedTempFile::new().unwrap();
    let marked = regions
        .iter()
        .map(|region| format!("# LLVM-MCA-BEGIN\n{region}# LLVM-MCA-END\n"));
    std::fs::write(&file, String::from_iter(marked) + "1:\n").unwrap();
    let done = Command::new("llvm-mca-22")
        .arg(format!("-mtriple={}", machine.isa.triples[0]))
        .arg(format!("-mcpu={}", machine.name()))
        .arg(format!("-mattr={features}"))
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

/// Fails if more than `tolerated` blocks take other cycles in the model than in llvm-mca.
fn compare(machine: &'static Machine, features: &str, tolerated: usize) {
    let target = &Target::new(machine);
    let (opcodes, no_symbols) = (ordinary_opcodes(target), asm::read(target, b"").unwrap());
    let (mut dice, mut regions, mut modelled) = (Dice::default(), Vec::new(), Vec::new());
    for length in (2..12).cycle().take(BLOCKS) {
        let (mut pipeline, mut text, mut last) = (Pipeline::new(target), String::new(), 0);
        for _ in 0..length {
            let opcode = dice.pick(&opcodes);
            let operands = draw(target, opcode, &mut dice);
            let record = &target.isa[opcode];
            let writes = record.operands.iter().filter_map(|slot| slot.write);
            let latencies = writes
                .chain([record.write])
                .map(|write| target.timing(write).latency);
            let issued = pipeline.issue(opcode, &operands, 0).cycle;
            last = last.max(issued + u64::from(latencies.fold(0, u16::max)));
            text += &(print(target, &no_symbols, opcode, &operands) + "\n");
        }
        regions.push(text);
        // llvm-mca counts up to and including the cycle of the last result.
        modelled.push(last + 1);
    }
    let judged = mca_cycles(machine, features, &regions);
    assert_eq!(judged.len(), BLOCKS);
    let wrong = (0..BLOCKS).filter(|&at| modelled[at] != judged[at]);
    let mut wrong = Vec::from_iter(
        wrong.map(|at| format!("{}{} cycles, not {}", regions[at], judged[at], modelled[at])),
    );
    wrong.sort_by_key(String::len);
    let shortest = wrong[..wrong.len().min(12)].join("\n\n");
    println!("{}: {} of {BLOCKS} differ", machine.name(), wrong.len());
    assert!(wrong.len() <= tolerated, "{shortest}");
}

#[test]
#[ignore = "needs llvm-22"]
fn sifive_blocks_take_the_cycles_that_llvm_mca_counts() {
    for machine in [
        &tdopt::sifive_e76::MACHINE,
        &tdopt::sifive_u74::MACHINE,
        &tdopt::sifive_x280::MACHINE,
    ] {
        compare(machine, "+d,+zfh,+zba,+zbb,+zbs", 0);
    }
}

#[test]
#[ignore = "needs llvm-22"]
fn cortex_a55_blocks_take_the_cycles_that_llvm_mca_counts() {
    // The description has one time for a record, where llvm-mca also looks at a shift's amount.
    compare(&tdopt::cortex_a55::MACHINE, "+aes,+sha2", BLOCKS / 200);
}
