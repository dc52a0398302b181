//! Which bits of the flags may still be read. Many instructions set some and pass the others on, so
//! the liveness of the whole register says too little.

use crate::{BlockId, BlockMap, Function, Inst, TransferKind};
use tdopt_asm::machine::{Target, Variation};

const ALL: u8 = u8::MAX;

pub struct FlagLiveness<'t> {
    target: &'t Target,
    /// Its callers and callees may read the flags.
    is_open: bool,
    entering: BlockMap<u8>,
}

/// The condition that an instruction takes, as an operand or as its guard.
pub fn condition(target: &Target, inst: &Inst) -> Option<u8> {
    match target.info(inst.opcode).record.varies {
        Some((Variation::Conditional, _)) => Some(inst.operands.last()?.imm()? as u8),
        _ => inst.guard,
    }
}

/// Whether any bit may change.
pub fn are_written(target: &Target, inst: &Inst) -> bool {
    let written = target.info(inst.opcode).implicit_defs;
    inst.transfer.is_some()
        || target
            .isa
            .lowering
            .flags
            .is_some_and(|flags| written.contains(flags))
}

impl<'t> FlagLiveness<'t> {
    /// Sets only grow, so the rounds end.
    pub fn new(target: &'t Target, function: &Function) -> FlagLiveness<'t> {
        let mut liveness = FlagLiveness {
            target,
            is_open: function.shares_flags,
            entering: function.per_block(0),
        };
        let mut has_grown = true;
        while std::mem::take(&mut has_grown) {
            for (id, block) in function.laid_out().rev() {
                let insts = block.insts.iter().rev();
                let live = insts.fold(liveness.leaving(function, id), |live, inst| {
                    liveness.before(inst, live)
                });
                has_grown |= std::mem::replace(&mut liveness.entering[id], live) != live;
            }
        }
        liveness
    }

    pub fn leaving(&self, function: &Function, id: BlockId) -> u8 {
        let block = &function[id];
        let beyond = if block.falls_out || block.halts {
            ALL
        } else {
            0
        };
        block
            .successors()
            .fold(beyond, |live, to| live | self.entering[to])
    }

    /// The bits that are live before an instruction, given those that are live after it.
    pub fn before(&self, inst: &Inst, live: u8) -> u8 {
        let (target, condition) = (self.target, condition(self.target, inst));
        let info = target.info(inst.opcode);
        let passed = match inst.transfer.as_deref() {
            Some(transfer) if self.is_open || transfer.is_opaque => ALL,
            Some(transfer)
                if matches!(
                    transfer.kind,
                    TransferKind::Assembly | TransferKind::Unknown
                ) =>
            {
                ALL
            }
            None if condition.is_none() && are_written(target, inst) => {
                live & info.record.passed_flags
            }
            _ => live,
        };
        passed | info.flags_read | condition.map_or(0, |condition| target.flags_of(condition))
    }
}
