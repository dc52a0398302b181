//! Moves a computation down to the colder block that needs it.

use super::is_movable;
use crate::passes::Context;
use tdopt_ir::ssa::{SsaFunction, VarLiveness};
use tdopt_ir::{BlockId, BlockMap, Inst, Var, VarMap, tuning};

pub(in crate::passes) fn sink(cx: &mut Context, function: &mut SsaFunction) -> bool {
    let target = cx.target;
    let cfg = function.cfg();
    // Inline assembly may open a critical section, or read a clock.
    if cfg.order.len() < 3 || function.insts().any(Inst::is_assembly) {
        return false;
    }
    let (dominators, loops) = (cfg.dominators(), cfg.loops());
    let live = VarLiveness::new(target, function);
    // For each value, the lowest block above all the readers seen so far. Readers come first.
    let mut needed_in: VarMap<Option<BlockId>> = function.per_var(None);
    let need = |needed_in: &mut VarMap<Option<BlockId>>, var: Var, block: BlockId| {
        if var.is_virtual() && var != Var::UNDEFINED {
            needed_in[var] =
                Some(needed_in[var].map_or(block, |other| dominators.common(other, block)));
        }
    };
    for &(from, var) in cfg
        .order
        .iter()
        .flat_map(|&id| &function[id].phis)
        .flat_map(|phi| &phi.inputs)
    {
        need(&mut needed_in, var, from);
    }
    let mut arrivals: BlockMap<Vec<Inst>> = function.per_block(Vec::new());
    for &id in cfg.order.iter().rev() {
        let mut staying = Vec::with_capacity(function[id].insts.len());
        for inst in std::mem::take(&mut function[id].insts).into_iter().rev() {
            let lowest = inst
                .result(target)
                .filter(|_| is_movable(target, &inst))
                .and_then(|to| needed_in[to]);
            let suits = |&to: &BlockId| {
                let is_outside = loops.of(to).is_none_or(|index| loops.contains(index, id));
                let prolonged = inst
                    .uses(target)
                    .filter(|&var| var.is_virtual() && !live.is_entering(to, var))
                    .count();
                // In a loop, an input that lives longer may meet its own next value.
                is_outside
                    && prolonged <= usize::from(loops.of(id).is_none())
                    && function[to].weight < tuning::SINK_COLDER * function[id].weight
                    && !function[to].is_pinned
            };
            let between = lowest
                .into_iter()
                .flat_map(|lowest| dominators.chain(lowest))
                .take_while(|&each| each != id)
                .take(16);
            let home = between
                .filter(suits)
                .min_by(|&a, &b| function[a].weight.total_cmp(&function[b].weight));
            inst.uses(target)
                .for_each(|var| need(&mut needed_in, var, home.unwrap_or(id)));
            match home {
                Some(home) => {
                    cx.note("computations sunk", inst.origin);
                    arrivals[home].push(inst);
                }
                None => staying.push(inst),
            }
        }
        staying.reverse();
        function[id].insts = staying;
    }
    let has_changed = arrivals.values().any(|arrived| !arrived.is_empty());
    for (id, arrived) in arrivals.iter_mut() {
        function[id].insts.splice(0..0, arrived.drain(..).rev());
    }
    has_changed
}
