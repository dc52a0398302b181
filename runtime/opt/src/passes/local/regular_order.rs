//! Puts the instructions that set up a call in one order everywhere, so that more sequences repeat.
//!
//! Invariant: only instructions that compute registers from registers move, past independent ones.

use crate::passes::Context;
use tdopt_asm::machine::Target;
use tdopt_ir::{Function, Inst, TransferKind};

/// How far an instruction may move.
const WINDOW: usize = 16;

pub(in crate::passes) fn regular_order(cx: &mut Context, function: &mut Function) -> bool {
    let (target, mut moves) = (cx.target, 0);
    if function.restriction.is_some() {
        return false;
    }
    for id in function.order.clone() {
        for region in function[id].insts.split_inclusive_mut(Inst::is_boundary) {
            let Some((last, body)) = region.split_last_mut() else {
                continue;
            };
            if matches!(
                last.transfer_kind(),
                Some(TransferKind::Call | TransferKind::TailCall)
            ) {
                moves += sink_arguments(target, body, last);
            }
        }
    }
    cx.log.count("arguments put in order", moves);
    moves > 0
}

/// Copies go last, the first argument's last of all, since that is the most often the same.
fn sink_arguments(target: &Target, body: &mut [Inst], call: &Inst) -> u32 {
    let (mut end, mut moves) = (body.len(), 0);
    loop {
        let rank = |place: usize| {
            let inst = &body[place];
            let reg = inst
                .result(target)?
                .physical()
                .filter(|&reg| call.reads(target).contains(reg))?;
            let is_free = target.info(inst.opcode).is_pure
                && !inst.is_fixed()
                && body[place + 1..end]
                    .iter()
                    .all(|later| inst.is_independent_of(target, later));
            is_free.then_some((inst.copied(target).is_none(), reg, place))
        };
        let Some((.., place)) = (end.saturating_sub(WINDOW)..end).filter_map(rank).min() else {
            return moves;
        };
        moves += u32::from(place + 1 != end);
        body[place..end].rotate_left(1);
        end -= 1;
    }
}
