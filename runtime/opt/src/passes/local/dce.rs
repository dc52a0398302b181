//! Dead code elimination: removes instructions whose results nothing reads.

use crate::passes::Context;
use tdopt_ir::analysis::liveness::Liveness;
use tdopt_ir::{Function, Inst};

/// Each round but the last removes an instruction.
pub(super) fn remove_dead(
    cx: &mut Context,
    function: &mut Function,
    mut liveness: Liveness,
    is_candidate: impl Fn(&Inst) -> bool,
) -> bool {
    let (target, mut has_changed) = (cx.target, false);
    loop {
        let mut has_shrunk = false;
        for index in 0..function.order.len() {
            let (id, reserved) = (function.order[index], function.reserved);
            let mut live = liveness.leaving(id);
            let mut dead = Vec::new();
            for (place, inst) in function[id].insts.iter().enumerate().rev() {
                let written = inst.own_writes(target);
                if !written.is_empty()
                    && !written.intersects(live)
                    && inst.is_removable(target)
                    && is_candidate(inst)
                {
                    cx.note("dead results removed", inst.origin);
                    dead.push(place);
                } else {
                    live = inst.live_before(target, live) | reserved;
                }
            }
            if !dead.is_empty() {
                has_changed = true;
                has_shrunk |= live != liveness.entering(id);
                let mut places = 0..;
                function[id]
                    .insts
                    .retain(|_| dead.pop_if(|place| Some(*place) == places.next()).is_none());
            }
        }
        if !has_shrunk {
            return has_changed;
        }
        liveness = Liveness::new(target, function);
    }
}
