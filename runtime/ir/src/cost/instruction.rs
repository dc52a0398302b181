//! What an instruction costs before it has a place in a schedule.

use crate::{Inst, tuning};
use tdopt_asm::machine::{Opcode, Target};

/// Its issue slots and units, its stalls, and part of its latency.
pub fn cycles(target: &Target, opcode: Opcode) -> f64 {
    let (timing, width) = (target.timing_of(opcode), target.core.issue_width);
    // Micro-ops that issue together leave slots empty while they wait for room.
    let wasted = f64::from(timing.micro_ops.min(width).saturating_sub(1)) / 2.0;
    let slots = (f64::from(timing.micro_ops) + wasted) / f64::from(width);
    let held = timing
        .resources
        .iter()
        .map(|each| f64::from(each.cycles) / each.units.len() as f64);
    // A scarce unit is the limit in some blocks, and the width of issue in the others.
    let issue = (slots + held.fold(slots, f64::max)) / 2.0;
    issue * (1 + target.isa[opcode].parts.len()) as f64
        + f64::from(timing.stall)
        + exposed_delay(target, opcode)
}

/// The same for an instruction in its block, where a compound's steps count for themselves.
pub fn cycles_of(target: &Target, inst: &Inst) -> f64 {
    match target.info(inst.opcode).compound {
        Some(compound) => {
            f64::from(compound.routine_jumps)
                * f64::from(transfer_cycles(target, target.isa.jump.opcode))
        }
        None => cycles(target, inst.opcode),
    }
}

/// The cycles of a jump, a call or a return, with what it loses by being taken.
pub fn transfer_cycles(target: &Target, opcode: Opcode) -> f32 {
    1.0 + f32::from(target.timing_of(opcode).forward.taken)
}

pub fn exposed_delay(target: &Target, opcode: Opcode) -> f64 {
    let hidden = 1 + u32::from(target.timing_of(opcode).stall);
    tuning::EXPOSED_LATENCY * f64::from(delay(target, opcode).saturating_sub(hidden))
}

/// The cycles that it adds to a chain of additions, which counts an input that is needed early.
fn delay(target: &Target, opcode: Opcode) -> u32 {
    let usual = target.address_bank().and_then(|bank| {
        let sum = &target.isa[bank.add_immediate?.opcode];
        Some((sum.write, sum.operands.iter().find_map(|slot| slot.read)?))
    });
    let (Some((write, read)), record) = (usual, &target.isa[opcode]) else {
        return 1;
    };
    let inputs = record.operands.iter().filter_map(|slot| slot.read);
    let waited = inputs.map(|own| target.latency(write, own)).max();
    target.latency(record.write, read)
        + waited.map_or(0, |most| most.saturating_sub(target.latency(write, read)))
}

/// The cycles after its own in which nothing issues.
pub fn stall(target: &Target, inst: &Inst) -> u64 {
    let usual = target.timing_of(inst.opcode).stall.into();
    target
        .known_stall(inst.opcode, &inst.operands)
        .unwrap_or(usual)
}
