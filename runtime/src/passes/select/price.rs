//! What an instruction costs before it has a place in a schedule.

use crate::ir::{Block, Inst};
use crate::machine::{Opcode, Target};
use crate::passes::Context;

/// The share of a result's delay that scheduling is expected not to hide.
const EXPOSED_LATENCY: f64 = 0.25;
/// What a cycle counts for beside an instruction's worth of bytes, when size is the aim.
const CYCLE_FOR_SIZE: f64 = 0.01;

#[derive(Clone, Copy)]
pub struct Prices<'t> {
    target: &'t Target,
    pub is_for_size: bool,
    /// The cost of a copy or an addition.
    pub simple: f64,
}

impl<'t> Prices<'t> {
    pub fn new(cx: &Context<'t>) -> Prices<'t> {
        let mut prices = Prices {
            target: cx.target,
            is_for_size: cx.is_for_size(),
            simple: 1.0,
        };
        if let Some(sum) = cx.target.address_bank().and_then(|bank| bank.add_immediate) {
            prices.simple = prices.of(sum.opcode);
        }
        prices
    }

    /// How much a block's instructions count.
    pub fn weight(&self, block: &Block) -> f64 {
        if self.is_for_size {
            1.0
        } else {
            f64::from(block.weight).max(1e-6)
        }
    }

    /// In cycles or, when size is the aim, in instructions of the usual size.
    pub fn of(&self, opcode: Opcode) -> f64 {
        let (isa, cycles) = (self.target.isa, self.cycles(opcode));
        if self.is_for_size {
            f64::from(isa[opcode].size) / f64::from(isa.instruction_size) + CYCLE_FOR_SIZE * cycles
        } else {
            cycles
        }
    }

    fn cycles(&self, opcode: Opcode) -> f64 {
        let (target, record) = (self.target, &self.target.isa[opcode]);
        let timing = target.timing(record.write);
        let slots = f64::from(timing.micro_ops) / f64::from(target.core.issue_width);
        let held = timing.resources.iter();
        let held = held.map(|each| f64::from(each.cycles) / each.units.len() as f64);
        // A scarce unit is the limit in some blocks, and the width of issue in the others.
        let issue = (slots + held.fold(slots, f64::max)) / 2.0;
        let delay = self
            .delay(opcode)
            .saturating_sub(1 + u32::from(timing.stall));
        issue * (1 + record.parts.len()) as f64
            + f64::from(timing.stall)
            + EXPOSED_LATENCY * f64::from(delay)
    }

    /// The cycles that it adds to a chain of additions, which counts an input that is needed early.
    fn delay(&self, opcode: Opcode) -> u32 {
        let (target, record) = (self.target, &self.target.isa[opcode]);
        let usual = target.address_bank().and_then(|bank| {
            let sum = &target.isa[bank.add_immediate?.opcode];
            Some((sum.write, sum.operands.iter().find_map(|slot| slot.read)?))
        });
        let Some((write, read)) = usual else { return 1 };
        let inputs = record.operands.iter().filter_map(|slot| slot.read);
        let waited = inputs.map(|own| target.latency(write, own)).max();
        target.latency(record.write, read)
            + waited.map_or(0, |most| most.saturating_sub(target.latency(write, read)))
    }
}

/// Records on a selected instruction what each run of it saves.
pub fn credit(inst: &mut Inst, cycles: f64) {
    inst.saving = (cycles * f64::from(Inst::SAVING_PER_CYCLE))
        .round()
        .max(1.0) as u8;
}
