//! The costs of instructions, for the level's aim.

use crate::passes::Context;
use tdopt_asm::machine::{Opcode, Target};
use tdopt_ir::{Block, Inst, cost, tuning};

#[derive(Clone, Copy)]
pub struct Prices<'t> {
    pub target: &'t Target,
    pub is_for_size: bool,
    /// The cost of a copy or an addition.
    pub simple: f64,
}

impl<'t> Prices<'t> {
    pub fn new(cx: &Context<'t>) -> Prices<'t> {
        Prices::for_aim(cx.target, cx.is_for_size())
    }

    pub fn for_aim(target: &'t Target, is_for_size: bool) -> Prices<'t> {
        let mut prices = Prices {
            target,
            is_for_size,
            simple: 1.0,
        };
        if let Some(sum) = target.address_bank().and_then(|bank| bank.add_immediate) {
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
        let (isa, cycles) = (self.target.isa, cost::cycles(self.target, opcode));
        if self.is_for_size {
            f64::from(isa[opcode].size) / f64::from(isa.instruction_size)
                + tuning::CYCLE_FOR_SIZE * cycles
        } else {
            cycles
        }
    }

    /// What `joined` saves over two instructions that do not wait for each other.
    pub fn of_joining(&self, apart: [Opcode; 2], joined: Opcode) -> f64 {
        let saved = self.of(apart[0]) + self.of(apart[1]) - self.of(joined);
        // Their delays overlap already.
        let overlap = cost::exposed_delay(self.target, apart[0])
            .min(cost::exposed_delay(self.target, apart[1]));
        saved - if self.is_for_size { 0.0 } else { overlap }
    }

    /// What it saves that `fused` gives the sum in `slot`, for an address, sooner than `sum` does.
    pub fn of_sooner_address(&self, sum: Opcode, fused: Opcode, slot: usize) -> f64 {
        let (target, base) = (self.target, self.target.isa[fused].operands[slot]);
        let timed = base.write.zip(base.read).filter(|_| !self.is_for_size);
        timed.map_or(0.0, |(write, read)| {
            let [old, new] = [target.isa[sum].write, write].map(|each| target.latency(each, read));
            tuning::EXPOSED_LATENCY * (f64::from(old.max(1)) - f64::from(new.max(1)))
        })
    }
}

/// Records on a selected instruction what each run of it saves.
pub fn credit(inst: &mut Inst, cycles: f64) {
    inst.saving = (cycles * f64::from(Inst::SAVING_PER_CYCLE))
        .round()
        .max(1.0) as u8;
}
