//! Loops of random instructions, which depend on each other and branch on their results.

use super::body::Body;
use super::kit::{Class, Kit, Loop, WINDOW_BYTES};
use crate::dice::{Dice, register_value};
use tdopt_asm::Operand;
use tdopt_asm::constant::Step;
use tdopt_asm::machine::{Flow, OperandKind, Reg, mask};

const INSTRUCTIONS: usize = 40;
const ATTEMPTS: usize = 200;

/// `None` if no safe one was found.
pub(super) fn draw(kit: &Kit, dice: &mut Dice, name: String) -> Option<Loop> {
    let registers = [&[kit.first], &kit.results[..], &kit.spare].concat();
    (0..ATTEMPTS).find_map(|_| {
        let mut body = kit.body();
        for _ in 0..INSTRUCTIONS {
            add(&mut body, dice, &registers);
        }
        let mut number = |reg: Reg| {
            let value = register_value(dice) & mask(kit.target.isa.address_width);
            (
                reg,
                if kit.constant(reg, value).is_some() {
                    value
                } else {
                    value & 0x7f
                },
            )
        };
        let mut values = Vec::from_iter(registers.iter().map(|&reg| number(reg)));
        let length = 1 + dice.below(kit.usual_first.count_ones() as usize);
        values.push((kit.second, dice.bits() & mask(length as u8) | 1));
        body.finish_with(name.clone(), &[], &values)
    })
}

fn add(body: &mut Body, dice: &mut Dice, registers: &[Reg]) {
    let kit = body.kit;
    let is_common = |class: &&Class| {
        let info = kit.target.info(class.opcodes[0]);
        info.accesses_memory() || info.flow == Flow::Branch
    };
    let common = Vec::from_iter(kit.classes.iter().filter(is_common));
    // About the mix of compiled code.
    let class = match dice.below(10) {
        0..=3 => &kit.classes[0],
        4..=7 if !common.is_empty() => dice.pick(&common),
        _ => &kit.classes[dice.below(kit.classes.len())],
    };
    if let Some(step) = instruction(kit, dice, class, registers) {
        body.perform(Some(step), |_| {});
    }
}

fn instruction(kit: &Kit, dice: &mut Dice, class: &Class, registers: &[Reg]) -> Option<Step> {
    let opcode = dice.pick(&class.opcodes);
    let (target, info) = (kit.target, kit.target.info(opcode));
    let usual = kit.usual(opcode, dice.pick(registers))?;
    let is_integer = |operand: &Operand| {
        operand
            .reg()
            .is_none_or(|reg| target.bank_of(reg).is_none() || target.integers.contains(reg))
    };
    let is_plain = info.addresses.iter().all(Option::is_some)
        && info.step.is_none()
        && info.implicit_uses.is_empty();
    (info.record.has_semantics && is_plain && !info.reads_pc && usual.1.iter().all(is_integer))
        .then_some(())?;
    if matches!(info.flow, Flow::Jump | Flow::Call) {
        return Some(usual);
    }
    // Compiled code seldom divides by a negative number.
    let keeps_second = target.timing_of(opcode).depends_on_data;
    let mut given = Vec::new();
    for (at, (slot, operand)) in info.record.operands.iter().zip(&usual.1).enumerate() {
        let is_free =
            operand.reg() == Some(kit.first) || operand.reg() == Some(kit.second) && !keeps_second;
        match slot.kind {
            OperandKind::Register(_) if is_free => given.push((at, dice.pick(registers).into())),
            OperandKind::Immediate(id) if !info.accesses_memory() => {
                given.push((at, Operand::Imm(dice.immediate(&target.isa[id])?)))
            }
            _ => {}
        }
    }
    let offset = dice.below(WINDOW_BYTES) / 16 * 16;
    kit.instance(opcode, dice.pick(registers), offset as i64, &given)
}
