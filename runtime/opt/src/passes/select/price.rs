//! What an instruction costs before it has a place in a schedule.

use crate::passes::Context;
use tdopt_asm::machine::{Opcode, Target};
use tdopt_ir::{Block, Inst};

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

    /// What `joined` saves over two instructions that do not wait for each other.
    pub fn of_joining(&self, apart: [Opcode; 2], joined: Opcode) -> f64 {
        let saved = self.of(apart[0]) + self.of(apart[1]) - self.of(joined);
        // Their delays overlap already.
        let overlap = self
            .exposed_delay(apart[0])
            .min(self.exposed_delay(apart[1]));
        saved - if self.is_for_size { 0.0 } else { overlap }
    }

    /// What it saves that `fused` gives the sum in `slot`, for an address, sooner than `sum` does.
    pub fn of_sooner_address(&self, sum: Opcode, fused: Opcode, slot: usize) -> f64 {
        let (target, base) = (self.target, self.target.isa[fused].operands[slot]);
        let timed = base.write.zip(base.read).filter(|_| !self.is_for_size);
        timed.map_or(0.0, |(write, read)| {
            let [old, new] = [target.isa[sum].write, write].map(|each| target.latency(each, read));
            EXPOSED_LATENCY * (f64::from(old.max(1)) - f64::from(new.max(1)))
        })
    }

    fn cycles(&self, opcode: Opcode) -> f64 {
        let (target, record) = (self.target, &self.target.isa[opcode]);
        let (timing, width) = (target.timing(record.write), target.core.issue_width);
        // Micro-ops that issue together leave slots empty while they wait for room.
        let wasted = f64::from(timing.micro_ops.min(width).saturating_sub(1)) / 2.0;
        let slots = (f64::from(timing.micro_ops) + wasted) / f64::from(width);
        let held = timing.resources.iter();
        let held = held.map(|each| f64::from(each.cycles) / each.units.len() as f64);
        // A scarce unit is the limit in some blocks, and the width of issue in the others.
        let issue = (slots + held.fold(slots, f64::max)) / 2.0;
        issue * (1 + record.parts.len()) as f64
            + f64::from(timing.stall)
            + self.exposed_delay(opcode)
    }

    fn exposed_delay(&self, opcode: Opcode) -> f64 {
        let stall = self.target.timing_of(opcode).stall;
        EXPOSED_LATENCY * f64::from(self.delay(opcode).saturating_sub(1 + u32::from(stall)))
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
