//! Which physical registers hold a value that may still be read.

use super::lists::Lists;
use crate::{BlockId, BlockMap, Flags, Function, Inst};
use tdopt_asm::machine::{RegSet, Target};

pub struct Liveness {
    pub entering: BlockMap<RegSet>,
    leaving: BlockMap<RegSet>,
}

/// The registers that an instruction reads, and those that surely lose their value.
pub type Effect = (RegSet, RegSet);

#[inline]
pub fn effect(target: &Target, inst: &Inst) -> Effect {
    let (reads, writes) = (inst.own_reads(target), inst.own_writes(target));
    match &inst.transfer {
        Some(transfer) => (reads | (transfer.reads - writes), writes | transfer.kills),
        None => (reads, writes),
    }
}

impl Liveness {
    pub fn new(target: &Target, function: &Function) -> Liveness {
        Liveness::given(target, function, |inst| effect(target, inst))
    }

    /// Takes saves and restores not to be there, so that only true inputs are live at the entry.
    pub fn through_saves(target: &Target, function: &Function) -> Liveness {
        Liveness::given(target, function, |inst| {
            match inst.flags.has(Flags::SAVE | Flags::RESTORE) {
                true => Effect::default(),
                false => effect(target, inst),
            }
        })
    }

    /// Sets only grow, and a block is queued only when a successor's has, so the work ends.
    pub fn given(
        target: &Target,
        function: &Function,
        effect: impl Fn(&Inst) -> Effect,
    ) -> Liveness {
        let count = function.blocks.len();
        let mut entering = function.per_block(RegSet::EMPTY);
        let mut leaving = function.per_block(function.reserved);
        let mut killed = function.per_block(RegSet::EMPTY);
        let mut edges = Vec::with_capacity(2 * count);
        for (id, block) in function.laid_out() {
            let (mut read, mut written) = (RegSet::EMPTY, RegSet::EMPTY);
            for (reads, kills) in block.insts.iter().map(&effect) {
                read |= reads - written;
                written |= kills;
            }
            if block.falls_out || block.halts {
                leaving[id] = target.variable_registers;
                read |= target.variable_registers - written;
            }
            (entering[id], killed[id]) = (read | function.reserved, written);
            block.successors().for_each(|to| edges.push((to, id)));
        }
        let predecessors = Lists::new(count, &edges);
        let (mut work, mut is_queued) = (function.order.clone(), function.per_block(true));
        while let Some(id) = work.pop() {
            is_queued[id] = false;
            let live = entering[id];
            for &from in predecessors.of(id) {
                leaving[from] |= live;
                let new = live - killed[from] - entering[from];
                if !new.is_empty() {
                    entering[from] |= new;
                    if !std::mem::replace(&mut is_queued[from], true) {
                        work.push(from);
                    }
                }
            }
        }
        Liveness { entering, leaving }
    }

    #[inline]
    pub fn entering(&self, block: BlockId) -> RegSet {
        self.entering[block]
    }

    #[inline]
    pub fn leaving(&self, block: BlockId) -> RegSet {
        self.leaving[block]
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
