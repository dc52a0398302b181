//! Which physical registers hold a value that may still be read.

use super::lists::Lists;
use crate::ir::{BlockId, Flags, Function};
use crate::machine::{RegSet, Target};

pub struct Liveness {
    entering: Vec<RegSet>,
    leaving: Vec<RegSet>,
}

impl Liveness {
    pub fn new(target: &Target, function: &Function) -> Liveness {
        Liveness::without(target, function, Flags::default())
    }

    /// Takes saves and restores not to be there, so that only true inputs are live at the entry.
    pub fn through_saves(target: &Target, function: &Function) -> Liveness {
        Liveness::without(target, function, Flags::SAVE | Flags::RESTORE)
    }

    /// Sets only grow, and a block is queued only when a successor's has, so the work ends.
    fn without(target: &Target, function: &Function, ignored: Flags) -> Liveness {
        let count = function.blocks.len();
        let mut entering = vec![RegSet::EMPTY; count];
        let mut leaving = vec![function.reserved; count];
        let mut killed = vec![RegSet::EMPTY; count];
        let mut edges = Vec::with_capacity(2 * count);
        for (id, block) in function.laid_out() {
            let (mut read, mut written) = (RegSet::EMPTY, RegSet::EMPTY);
            for inst in block.insts.iter().filter(|inst| !inst.flags.has(ignored)) {
                read |= inst.own_reads(target) - written;
                written |= inst.own_writes(target);
                if let Some(transfer) = &inst.transfer {
                    read |= transfer.reads - written;
                    written |= transfer.kills;
                }
            }
            if block.falls_out {
                leaving[id.index()] = target.variable_registers;
                read |= target.variable_registers - written;
            }
            (entering[id.index()], killed[id.index()]) = (read | function.reserved, written);
            block.successors().for_each(|to| edges.push((to, id)));
        }
        let predecessors = Lists::new(count, &edges);
        let (mut work, mut is_queued) = (function.order.clone(), vec![true; count]);
        while let Some(id) = work.pop() {
            is_queued[id.index()] = false;
            let live = entering[id.index()];
            for &from in predecessors.of(id) {
                leaving[from.index()] |= live;
                let new = live - killed[from.index()] - entering[from.index()];
                if !new.is_empty() {
                    entering[from.index()] |= new;
                    if !std::mem::replace(&mut is_queued[from.index()], true) {
                        work.push(from);
                    }
                }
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
