//! A finished form of a function, and how forms compare for a level's aim.

use crate::options::Level;
use crate::passes::Log;
use tdopt_backend::regalloc::NewFrame;
use tdopt_ir::cost::Cost;
use tdopt_ir::{Function, Memory, tuning};

pub(super) struct Candidate {
    pub function: Function,
    /// What is to be written, if the instruction set makes that differ.
    pub lowered: Option<Function>,
    pub cost: Cost,
    pub log: Log,
    pub frame: Option<NewFrame>,
}

pub(super) struct Judge {
    /// The cost of the input.
    pub before: Cost,
    pub level: Level,
    pub weight_of_size: f64,
    /// If callees have conventions of their own: the cycles that those save in each call of this function.
    pub credit: Option<f64>,
}

impl Judge {
    /// Lower is better.
    pub fn rank(&self, candidate: &Candidate) -> (bool, f64) {
        (!self.accepts(candidate), self.score(candidate))
    }

    /// Whether a candidate is new, and no worse than the input.
    pub fn accepts(
        &self,
        Candidate {
            cost, log, frame, ..
        }: &Candidate,
    ) -> bool {
        let mut limit = self.before;
        limit += log.absorbed;
        limit.cycles += self.credit.unwrap_or(0.0) + log.unseen_saving;
        let is_no_worse = match self.level {
            Level::Os => cost.bytes <= limit.bytes,
            _ => cost.cycles <= limit.cycles,
        };
        is_no_worse && log.has_changes() && (frame.is_some() || self.credit.is_none())
    }

    /// Bytes break ties at least, and at the default level they must earn their place.
    fn score(
        &self,
        Candidate {
            function,
            cost,
            log,
            ..
        }: &Candidate,
    ) -> f64 {
        let (before, absorbed) = (self.before, log.absorbed);
        let whole = (before.cycles + absorbed.cycles).max(1.0);
        let cycles = (cost.cycles - absorbed.cycles - log.unseen_saving - before.cycles) / whole;
        let bytes = (cost.bytes as f64 - absorbed.bytes as f64) / before.bytes.max(1) as f64;
        if self.level == Level::Os {
            return bytes + 1e-6 * cycles.min(100.0);
        }
        let spills = function
            .insts()
            .filter(|inst| !function.is_measured && matches!(inst.memory, Memory::Private(_)));
        let spilled = spills.count().saturating_sub(2 * log.nest_saves) as f64
            / before.instructions.max(1) as f64;
        cycles + self.weight_of_size * bytes + tuning::WEIGHT_OF_SPILLS * spilled
    }
}
