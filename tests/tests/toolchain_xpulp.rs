//! Runs each instruction of `cv32e40p-xpulp`, as tdopt prints it, on that core's Verilog, and
//! compares registers, memory and the branch taken with what its `Semantics` give.

use std::fmt::Write;
use std::process::Command;
use tdopt_asm as asm;
use tdopt_asm::machine::{Flow, Opcode, OperandKind, Place, Reg, State, Statement, Target, mask};
use tdopt_asm::{BlockId, Operand};
use tdopt_tests::operands::{Dice, print};

const TRIALS: usize = 200;
/// The word of RAM that loads and stores use.
const WORD: u64 = 0x80f0_0000;
const REGISTERS: [&str; 4] = ["a0", "a1", "a2", "a3"];

#[derive(Clone)]
struct Trial {
    operands: Vec<Operand>,
    registers: [u64; 32],
    word: u64,
    is_taken: bool,
}

impl State for Trial {
    fn operand(&mut self, index: u8) -> Option<u64> {
        let operand = self.operands[usize::from(index)];
        let number = operand.imm().map(|number| number as u64);
        number.or_else(|| Some(self.registers[operand.reg()?.index()]))
    }

    fn load(&mut self, address: u64, _bytes: u8) -> Option<u64> {
        Some(self.word >> (8 * (address - WORD)))
    }
}

impl Trial {
    fn register(&mut self, slot: u8) -> &mut u64 {
        &mut self.registers[self.operands[usize::from(slot)].reg().unwrap().index()]
    }

    /// Random operands and state, if they make an aligned access to `WORD` or none.
    fn draw(target: &Target, opcode: Opcode, pool: &[Reg], dice: &mut Dice) -> Option<Trial> {
        let record = &target.isa[opcode];
        let operands = record.operands.iter().map(|slot| match slot.kind {
            OperandKind::Register(_) => dice.pick(pool).into(),
            OperandKind::Immediate(id) => Operand::Imm(dice.immediate(&target.isa[id])),
            _ => Operand::Block(BlockId(0)),
        });
        let mut trial = Trial {
            operands: operands.collect(),
            registers: std::array::from_fn(|_| dice.number() as u32 as u64),
            word: dice.number() as u32 as u64,
            is_taken: false,
        };
        // Equality would otherwise be rare.
        if let Some(number) = trial.operands.iter().find_map(|operand| operand.imm()) {
            trial.registers[dice.pick(pool).index()] = number as u32 as u64;
        }
        let Some(access) = record.accesses.first() else {
            return Some(trial);
        };
        let bytes = usize::from(access.bytes);
        let wanted = WORD + (dice.below(4 / bytes) * bytes) as u64;
        let base = record.operands.iter().position(|slot| slot.name == "rs1")? as u8;
        *trial.register(base) = 0;
        let offset = access.address.eval(&mut trial)?;
        *trial.register(base) = wanted.wrapping_sub(offset) & mask(32);
        (access.address.eval(&mut trial)? == wanted).then_some(trial)
    }

    fn after(&mut self, statements: &[Statement]) -> Trial {
        let mut after = self.clone();
        for statement in statements {
            match *statement {
                Statement::Set {
                    place: Place::Operand(slot),
                    value,
                } => {
                    *after.register(slot) = value.eval(self).unwrap();
                }
                Statement::Store { address, value } => {
                    let shift = 8 * (address.eval(self).unwrap() - WORD);
                    after.word &= !(mask(value.width) << shift);
                    after.word |= value.eval(self).unwrap() << shift;
                }
                Statement::Branch { condition, .. } => {
                    after.is_taken = condition.eval(self) == Some(1)
                }
                other => panic!("{other:?} is not expected here"),
            }
        }
        after
    }
}

/// Code that prints `0` if the core does what the semantics say, and `1` if not.
fn code(instruction: &str, pool: &[Reg], before: &Trial, after: &Trial) -> String {
    let mut text = format!("li t0, {}; sw t0, 0(s1); li t2, 1\n", before.word);
    for (name, reg) in REGISTERS.iter().zip(pool) {
        writeln!(text, "li {name}, {}", before.registers[reg.index()]).unwrap();
    }
    writeln!(text, "{instruction}\nli t2, 0\n1: lw t3, 0(s1); li t1, 0").unwrap();
    let values = pool.iter().map(|reg| after.registers[reg.index()]);
    let others = [("t2", u64::from(after.is_taken)), ("t3", after.word)];
    for (name, value) in REGISTERS.into_iter().zip(values).chain(others) {
        writeln!(text, "li t0, {value}; xor t0, t0, {name}; or t1, t1, t0").unwrap();
    }
    text + "snez t1, t1; addi t1, t1, '0'; sb t1, 0(s0)\n"
}

fn run(program: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("in.s"), program).unwrap();
    let rtl_run = concat!(env!("CARGO_MANIFEST_DIR"), "/bench/rtl/rtl-run");
    let steps = [
        (
            "riscv64-unknown-elf-as",
            "-march=rv32im -mno-relax in.s -o in.o",
        ),
        (
            "riscv64-unknown-elf-ld",
            "-melf32lriscv -Ttext=0x80000000 in.o -o in.elf",
        ),
        (rtl_run, "cv32e40p-xpulp in.elf"),
    ];
    let outputs = steps.map(|(tool, arguments)| {
        let mut command = Command::new(tool);
        let done = command
            .args(arguments.split(' '))
            .current_dir(&folder)
            .output()
            .unwrap();
        assert!(
            done.status.success(),
            "{tool}: {}",
            String::from_utf8_lossy(&done.stderr)
        );
        done.stdout
    });
    String::from_utf8_lossy(&outputs[2]).into_owned()
}

#[test]
#[ignore = "needs binutils for RISC-V, and Verilator"]
fn the_verilog_does_what_the_semantics_say() {
    let target = &Target::new(&tdopt::cv32e40p_xpulp::MACHINE);
    let pool = REGISTERS.map(|name| target.register(name.as_bytes()).unwrap());
    let (no_symbols, mut dice) = (asm::read(target, b"").unwrap(), Dice::default());
    let mut program = format!(".globl _start\n_start: li s0, 0x10000000; li s1, {WORD}\n");
    let mut trials = Vec::new();
    for opcode in target
        .opcodes()
        .filter(|&opcode| target.isa[opcode].is_encoded())
        .filter(|&opcode| target.core.features.includes(target.isa[opcode].requires))
    {
        let info = target.info(opcode);
        assert!(matches!(info.flow, Flow::Next | Flow::Branch));
        let drawn = std::iter::repeat_with(|| Trial::draw(target, opcode, &pool, &mut dice));
        for mut before in drawn.flatten().take(TRIALS) {
            let instruction = print(target, &no_symbols, opcode, &before.operands);
            let after = before.after(info.record.statements);
            program += &code(&instruction, &pool, &before, &after);
            let inputs = pool.map(|reg| before.registers[reg.index()]);
            trials.push(format!("{instruction}, with {REGISTERS:?} = {inputs:x?}"));
        }
    }
    let verdicts = run(&(program + "sw zero, 4(s0)\n1: j 1b\n"));
    assert_eq!(verdicts.len(), trials.len());
    println!("{} instructions", trials.len() / TRIALS);
    let wrong = verdicts
        .chars()
        .zip(trials)
        .filter(|(verdict, _)| *verdict != '0');
    let wrong = Vec::from_iter(wrong.map(|(_, trial)| trial));
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
