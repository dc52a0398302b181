//! The simulator on linked programs, which are put together here from the description's encodings.

use crate::encodings::describe;
use tdopt_asm as asm;
use tdopt_asm::Operand;
use tdopt_asm::machine::{Form, Target};
use tdopt_sim::{Board, Executable, Run, Streams};
use tdopt_tests::operands::Dice;
use tdopt_tests::target;

const START: u32 = 0x8000_0000;
const HEADER_BYTES: u32 = 84;
const MEMORY_BYTES: u32 = 0x4000;
const STACK: std::ops::Range<u64> = 0x80f0_0000..0x8100_0000;
const READ_AND_RUN: u32 = 5;
const ALL_ACCESS: u32 = 7;

/// Exits with `a0`.
const EXIT: &str = "lui t6, 0x10000; sw a0, 4(t6)";

/// Runs a program on the board of `tests/bench/rtl`, and gives what it printed too.
pub fn run(target: &Target, file: &[u8]) -> Result<(Run, String), String> {
    let board = Board {
        console: Some(0x1000_0000),
        exit: Some(0x1000_0004),
        memory: Vec::from([STACK]),
        ..Board::default()
    };
    let mut output = String::new();
    let streams = Streams {
        input: &mut &b"input"[..],
        write: &mut |_, bytes| {
            output += &String::from_utf8_lossy(bytes);
            Ok(())
        },
    };
    let run = Executable::read(file)?.run(target, &board, 3_000_000, streams)?;
    Ok((run, output))
}

/// A line is an instruction whose label is `here` and a distance, or its bits in hexadecimal.
fn assemble(target: &Target, line: &str) -> Vec<u8> {
    if let Some(digits) = line.strip_prefix("0x") {
        return u32::from_str_radix(digits, 16).unwrap().to_le_bytes()[..digits.len() / 2].to_vec();
    }
    // A hardware loop cannot be read without a body.
    let text = line.to_owned() + &"; nop".repeat(8);
    let source = asm::read(target, text.as_bytes()).unwrap();
    let (opcode, operands) = source
        .instruction(target, 0)
        .unwrap_or_else(|| panic!("{line}"));
    let values = Vec::from_iter(operands.iter().map(|operand| match *operand {
        Operand::Imm(value) => value,
        Operand::Symbol(label) => label.addend.into(),
        other => other.reg().unwrap().0.into(),
    }));
    let layout = target.isa.layout_of(Form::Instruction(opcode)).unwrap();
    layout.encode(target.isa, &values).to_le_bytes()[..layout.size.into()].to_vec()
}

/// A 32-bit ELF file with one segment.
fn link(target: &Target, flags: u32, text: &str) -> Vec<u8> {
    let lines = text
        .split([';', '\n'])
        .map(str::trim)
        .filter(|line| !line.is_empty());
    let code = Vec::from_iter(lines.flat_map(|line| assemble(target, line)));
    let machine = u32::from(target.isa.elf_machine.unwrap());
    let header = [
        2 | machine << 16,
        1,
        START,
        52,
        0,
        0,
        52 | 32 << 16,
        1 | 40 << 16,
        0,
    ];
    let segment = [
        1,
        HEADER_BYTES,
        START,
        START,
        code.len() as u32,
        MEMORY_BYTES,
        flags,
        4,
    ];
    let words = header
        .iter()
        .chain(&segment)
        .flat_map(|word| word.to_le_bytes());
    b"\x7fELF\x01\x01\x01\0\0\0\0\0\0\0\0\0"
        .iter()
        .copied()
        .chain(words)
        .chain(code)
        .collect()
}

fn outcome(target: &Target, text: &str) -> Run {
    run(
        target,
        &link(target, ALL_ACCESS, &format!("{text}; {EXIT}")),
    )
    .unwrap()
    .0
}

#[test]
fn the_console_and_system_calls_reach_the_streams() {
    let text = "li a0, 62; lui t0, 0x10000; sb a0, 0(t0)
        li a0, 0; addi a1, sp, -16; li a2, 9; li a7, 63; ecall
        mv a2, a0; li a0, 1; li a7, 64; ecall; li a7, 93; ecall";
    let target = target("rv32im");
    let (done, output) = run(&target, &link(&target, READ_AND_RUN, text)).unwrap();
    assert_eq!(
        (done.exit.status, &*output, done.exit.instructions),
        (5, ">input", 14)
    );
}

#[test]
fn hardware_loops_nest_and_cost_nothing() {
    let text = "li a1, 3; li a2, 5; cv.setup 1, a1, 7; cv.setup 0, a2, 4
        addi a0, a0, 1; nop; nop; addi a0, a0, 10; nop";
    let done = outcome(&target("cv32e40p-xpulp"), text);
    let instructions = 3 + 3 * (1 + 5 * 3 + 2) + 2;
    assert_eq!(
        (done.exit.status, done.exit.instructions, done.exit.cycles),
        (3 * (5 + 10), instructions, instructions)
    );
    assert_eq!(done.counts[4], (u64::from(START) + 16, 15));
}

#[test]
fn packed_lanes_run_at_one_instruction_a_cycle() {
    // The bytes are 1, 2, 3, -1, then 2, 3, 4, 0, and then 4, 3, 2, 2.
    let text = "lui a1, 0xff030; addi a1, a1, 0x201
        cv.add.sci.b a2, a1, 1; cv.shufflei0.sci.b a2, a2, 6
        li a0, 100; cv.sdotsp.b a0, a1, a2; cv.sdotup.sci.h a0, a0, 1";
    let exit = outcome(&target("cv32e40p-xpulp"), text).exit;
    let sum = 100 + 4 + 2 * 3 + 3 * 2 - 2;
    assert_eq!((exit.status, exit.cycles), (2 * sum, exit.instructions));
}

#[test]
fn lists_of_registers_and_atomics_run() {
    let text = "li s1, 7; cm.push {ra, s0-s1}, -32; li s1, 5; addi a1, sp, 28
        amoadd.w a0, s1, (a1); lr.w a2, (a1); slli a2, a2, 1; sc.w a3, a2, (a1); fence
        cm.pop {ra, s0-s1}, 32; add a0, a0, s1; add a0, a0, a3";
    assert_eq!(
        outcome(&target("hazard3"), text).exit.status,
        7 + 2 * (7 + 5)
    );
}

#[test]
fn code_that_is_rewritten_is_decoded_again() {
    // The second round adds 3, since the first changes the number in its `addi`.
    let text = "auipc t0, 0; li t1, 2; j here+4; addi a0, a0, 1
        li t2, 0x35; sb t2, 14(t0); fence.i; addi t1, t1, -1; bnez t1, here-20";
    assert_eq!(outcome(&target("rv32im"), text).exit.status, 1 + 3);
}

#[test]
fn a_cache_misses_by_its_sets_and_ways() {
    let text = "lui a1, 0x80001; lui a2, 0x80002; lui a3, 0x80003; li t1, 10
        lw t0, 0(a1); lw t0, 28(a1); lw t0, 0(a2); sw t1, 64(a3); addi t1, t1, -1; bnez t1, here-20";
    let with = |fields: &str| {
        let core =
            include_str!("../../targets/vexriscv.td").replace("// It writes through.", fields);
        outcome(&Target::new(describe("Target", &core).unwrap().0), text)
    };
    let direct = outcome(&target("vexriscv"), text);
    let wider = with("let DataCacheWays = 2; let DataCacheAllocatesOnStore = true;");
    assert_eq!([direct.data_misses, wider.data_misses], [Some(20), Some(3)]);
    assert_eq!(direct.instruction_misses, Some(2));
    assert_eq!(direct.exit.cycles - wider.exit.cycles, 17 * 12);
    assert_eq!(outcome(&target("ibex"), text).data_misses, None);
}

#[test]
fn divisors_fetches_and_replays_change_the_cycles() {
    let cycles = |core, text: &str| outcome(&target(core), text).exit.cycles;
    let divide = |by| cycles("cv32e40p", &format!("lui a1, {by}; divu a0, a0, a1"));
    assert_eq!(divide(1) - divide(0x100), 8);
    // The same jump, over one short instruction or two.
    assert_eq!(
        cycles("ibex", "j here+6; 0x0001") - cycles("ibex", "j here+8; 0x0001; 0x0001"),
        1
    );
    // Every other round loads what it has just stored, or none does.
    let replay = |offset| {
        let body = format!(
            "andi a1, t1, 1; slli a1, a1, 2; add a1, a1, sp; sw t1, 0(a1); lw t0, {offset}(sp)"
        );
        cycles(
            "vexriscv",
            &format!("andi sp, sp, -32; li t1, 10; {body}; addi t1, t1, -1; bnez t1, here-24"),
        )
    };
    assert_eq!(replay(0) - replay(8), 5 * 5);
}

#[test]
fn failures_name_their_address() {
    let target = target("rv32im");
    let programs = [
        "nop; lw a0, 4(zero)",
        "auipc a0, 0; sw a0, 0(a0)",
        "li a0, 64; jr a0",
        "jr sp",
        "nop; 0x0000707b",
        "nop; 0x6101",
        "nop; ebreak",
        "li a7, 220; ecall",
        "li a0, 99; slli zero, zero, 31; ebreak; srai zero, zero, 7",
        "nop; j here-4",
    ];
    let report = programs.map(|text| {
        format!(
            "{text}\n  {}\n",
            run(&target, &link(&target, READ_AND_RUN, text)).unwrap_err()
        )
    });
    insta::assert_snapshot!(report.concat());
}

#[test]
fn bad_files_are_explained() {
    let target = target("rv32im");
    let good = link(&target, READ_AND_RUN, EXIT);
    let changed = |at: usize, byte| [&good[..at], &[byte], &good[at + 1..]].concat();
    let files = [
        ("cut in the header", good[..40].to_vec()),
        ("cut in the code", good[..88].to_vec()),
        ("an object", changed(16, 1)),
        ("a library", changed(16, 3)),
        ("another machine", changed(18, 40)),
        ("a wild entry", changed(27, 1)),
        ("a huge segment", changed(75, 0x7f)),
        ("a segment that wraps", changed(75, 0xff)),
    ];
    let report =
        files.map(|(name, file)| format!("{name}: {}\n", run(&target, &file).unwrap_err()));
    insta::assert_snapshot!(report.concat());
}

#[test]
fn a_damaged_program_exits_or_is_refused() {
    let (target, mut dice) = (target("cv32e40p-xpulp"), Dice::default());
    let text = format!(
        "li a7, 222; li a1, 99; ecall; sw a1, 0(a0); li a7, 214; ecall; cv.setup 0, a1, 2; nop; {EXIT}"
    );
    let good = link(&target, ALL_ACCESS, &text);
    let outcomes = Vec::from_iter((0..600).map(|_| {
        let mut file = good.clone();
        for _ in 0..2 {
            file[dice.below(good.len())] = dice.number() as u8;
        }
        run(&target, &file).is_ok()
    }));
    assert!(outcomes.contains(&true) && outcomes.contains(&false));
}
