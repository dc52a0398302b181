//! Gives each block its successors, and each way out of the function its kind.

use super::Builder;
use crate::{BlockId, Flags, Inst, Operand, Transfer, TransferKind};
use tdopt_asm::facts::Returns;
use tdopt_asm::machine::{ExprKind, Flow};

impl Builder<'_> {
    pub(super) fn link(&mut self) {
        let (target, count) = (self.target, self.function.blocks.len());
        if self.extent.names.is_empty() || self.extent.is_fallen_into {
            self.restrict("code may run into it from above");
        }
        if self.extent.has_exception_table {
            self.restrict("it has an exception table");
        }
        let mut blocks = std::mem::take(&mut self.function.blocks);
        for (index, block) in blocks.iter_mut().enumerate() {
            for inst in block.insts.iter_mut().filter(|inst| {
                target.info(inst.opcode).destination.is_some() && inst.transfer.is_none()
            }) {
                self.link_transfer(inst);
            }
            let stops = block.insts.last().is_some_and(|last| {
                matches!(target.info(last.opcode).flow, Flow::Jump | Flow::Stop)
            });
            block.next = (!stops && index + 1 < count).then(|| BlockId(index as u32 + 1));
            // A compiler ends a function with code that control never leaves.
            block.falls_out = !stops
                && index + 1 == count
                && !(self.source.is_compiler_output && self.extent.is_closed);
            if block.falls_out || (!stops && index + 1 == count && block.branch(target).is_some()) {
                self.restrict("control runs past its end");
            }
        }
        for block in &self.entered_later {
            blocks[block.index()].is_entry = true;
        }
        self.function.blocks = blocks;
    }

    fn link_transfer(&mut self, inst: &mut Inst) {
        let (target, convention) = (self.target, &self.target.isa.convention);
        let info = target.info(inst.opcode);
        let named = info
            .destination_slot()
            .and_then(|slot| Some((slot, inst.operands[slot].symbol()?)));
        let through = match info.destination.map(|destination| destination.kind) {
            Some(ExprKind::Register(reg)) => Some(reg),
            Some(ExprKind::Operand(slot)) => inst.operands[usize::from(slot)].reg(),
            _ => None,
        };
        let mut transfer = Transfer::new(target, TransferKind::Unknown);
        if let Some((slot, reference)) = named {
            let symbol = &self.source.symbols[reference.symbol];
            let is_own_name = self.extent.names.contains(&reference.symbol)
                && (info.flow == Flow::Jump && self.source.is_compiler_output || symbol.is_weak);
            let is_plain_jump =
                info.flow != Flow::Call && info.def_slots == 0 && info.implicit_defs.is_empty();
            if let Some(&block) = self
                .labels
                .get(&reference.symbol)
                .filter(|_| is_plain_jump && !is_own_name && reference.addend == 0)
            {
                inst.operands[slot] = Operand::Block(block);
                return;
            }
            let callee = self.unit.function_named(reference.symbol);
            let is_elsewhere =
                symbol.defined_at.is_none() && !symbol.is_temporary() && !symbol.is_expression;
            let has_own_convention = symbol.is_outlined()
                || convention
                    .opaque_callees
                    .iter()
                    .any(|prefix| symbol.name.starts_with(prefix.as_bytes()));
            if (callee.is_some() || is_elsewhere)
                && !has_own_convention
                && reference.addend == 0
                && info.flow != Flow::Branch
            {
                transfer = Transfer::new(
                    target,
                    if info.flow == Flow::Call {
                        TransferKind::Call
                    } else {
                        TransferKind::TailCall
                    },
                );
            }
            transfer.callee = callee;
            if let Some(&block) = self
                .labels
                .get(&reference.symbol)
                .filter(|_| callee.is_none())
            {
                inst.flags.set(Flags::FROZEN, true);
                self.entered_later.push(block);
            }
        } else if info.flow == Flow::Call {
            transfer = Transfer::new(target, TransferKind::Call);
        } else if info.flow == Flow::Jump && through == Some(convention.return_address) {
            transfer = Transfer::new(target, TransferKind::Return);
        } else if info.flow == Flow::Jump {
            return;
        }
        if info.flow == Flow::Call {
            let has_usual_link = inst.own_writes(target).contains(convention.return_address);
            transfer.kind = TransferKind::Call;
            transfer.is_opaque |= !has_usual_link || self.is_call_opaque;
        }
        if transfer.is_opaque {
            self.restrict("it calls or jumps to code with a convention of its own");
        }
        transfer.stated = inst.origin.and_then(|origin| self.source.fact(origin).call);
        if transfer
            .stated
            .is_some_and(|call| call.returns == Returns::Twice)
        {
            self.restrict("it calls a function that returns twice");
        }
        inst.transfer = Some(transfer);
    }
}
