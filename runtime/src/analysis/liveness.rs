//! Which physical registers hold a value that may still be read.

use super::cfg::Cfg;
use crate::ir::{BlockId, Flags, Function, Inst};
use crate::machine::{RegSet, Target};

const ROUNDS_BY_LAYOUT: u32 = 5;

pub struct Liveness {
    entering: Vec<RegSet>,
    leaving: Vec<RegSet>,
}

impl Liveness {
    pub fn new(target: &Target, function: &Function) -> Liveness {
        Liveness::by(target, function, |inst, live| {
            inst.live_before(target, live)
        })
    }

    /// Takes saves and restores not to be there, so that only true inputs are live at the entry.
    pub fn through_saves(target: &Target, function: &Function) -> Liveness {
        Liveness::by(target, function, |inst, live| {
            if inst.flags.has(Flags::SAVE | Flags::RESTORE) {
                live
            } else {
                inst.live_before(target, live)
            }
        })
    }

    /// `step` gives what is live before an instruction. Sets only grow, so the iteration ends.
    pub fn by(
        target: &Target,
        function: &Function,
        step: impl Fn(&Inst, RegSet) -> RegSet,
    ) -> Liveness {
        let count = function.blocks.len();
        let (mut entering, mut leaving, mut passes) = (
            vec![RegSet::EMPTY; count],
            vec![function.reserved; count],
            vec![RegSet::EMPTY; count],
        );
        for (id, block) in function.laid_out() {
            let ends = (function.reserved, target.variable_registers);
            (entering[id.index()], passes[id.index()]) =
                block.insts.iter().rev().fold(ends, |(least, most), inst| {
                    (step(inst, least), step(inst, most))
                });
            entering[id.index()] |= function.reserved;
            if block.falls_out {
                leaving[id.index()] = target.variable_registers;
            }
        }
        let (mut has_grown, mut rounds, mut by_flow) = (true, 0, Vec::new());
        while std::mem::take(&mut has_grown) {
            // In the layout's order, each block that was put out of line may cost a round.
            rounds += 1;
            if rounds == ROUNDS_BY_LAYOUT {
                by_flow = Cfg::new(function).order;
            }
            for &id in function.order.iter().chain(&by_flow).rev() {
                let live = function[id]
                    .successors()
                    .fold(leaving[id.index()], |live, successor| {
                        live | entering[successor.index()]
                    });
                let before = entering[id.index()] | (live & passes[id.index()]);
                has_grown |= before != entering[id.index()];
                (entering[id.index()], leaving[id.index()]) = (before, live);
            }
        }
        Liveness { entering, leaving }
    }

    #[inline]
    pub fn entering(&self, block: BlockId) -> RegSet {
        self.entering[block.index()]
    }

    #[inline]
    pub fn leaving(&self, block: BlockId) -> RegSet {
        self.leaving[block.index()]
    }

    /// Fills `after` with what is live after each instruction of a block.
    pub fn after_each(
        &self,
        target: &Target,
        function: &Function,
        block: BlockId,
        after: &mut Vec<RegSet>,
    ) {
        let insts = &function[block].insts;
        after.clear();
        after.resize(insts.len(), RegSet::EMPTY);
        let mut live = self.leaving(block);
        for (inst, after) in insts.iter().zip(after).rev() {
            *after = live;
            live = inst.live_before(target, live) | function.reserved;
        }
    }
}
