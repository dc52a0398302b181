//! How far it is to each value's next use. Unlikely edges, and above all loop exits, count as long.

use tdopt_asm::machine::Target;
use tdopt_ir::ssa::VarLiveness;
use tdopt_ir::{BlockMap, Function};

pub(super) const NEVER: u32 = u32::MAX;
pub(super) const LOOP_EXIT: u32 = 100_000;
/// Enough to settle the distances around nested loops; more would only refine far ones.
const ROUNDS: usize = 4;

#[derive(Default)]
pub(super) struct Distances {
    /// Beside the lists of [`VarLiveness`].
    pub entering: BlockMap<Vec<u32>>,
    pub leaving: BlockMap<Vec<u32>>,
}

impl Distances {
    pub fn new(target: &Target, function: &Function, live: &VarLiveness) -> Distances {
        let cfg = function.cfg();
        let loops = cfg.loops();
        let mut distances = Distances::default();
        for &id in &cfg.order {
            distances.entering[id] = vec![NEVER - 1; live.entering(id).len()];
            distances.leaving[id] = vec![NEVER - 1; live.leaving(id).len()];
        }
        let mut next = function.per_var(NEVER);
        for _ in 0..if loops.is_empty() { 1 } else { ROUNDS } {
            for &id in cfg.order.iter().rev() {
                let block = &function[id];
                live.leaving(id)
                    .iter()
                    .for_each(|var| next[*var] = NEVER - 1);
                for successor in block.successors() {
                    let exits = loops
                        .of(id)
                        .is_some_and(|index| !loops.contains(index, successor));
                    let length = if exits {
                        LOOP_EXIT
                    } else {
                        (12.0 / block.probability(successor).max(0.002)) as u32 - 12
                    };
                    for (var, &distance) in live
                        .entering(successor)
                        .iter()
                        .zip(&distances.entering[successor])
                    {
                        next[*var] = next[*var].min(distance.saturating_add(length));
                    }
                }
                for (var, distance) in live.leaving(id).iter().zip(&mut distances.leaving[id]) {
                    *distance = next[*var];
                    next[*var] = distance
                        .saturating_add(block.insts.len() as u32)
                        .min(NEVER - 1);
                }
                for (place, inst) in block.insts.iter().enumerate().rev() {
                    inst.uses(target).for_each(|var| next[var] = place as u32);
                }
                for (var, distance) in live.entering(id).iter().zip(&mut distances.entering[id]) {
                    *distance = next[*var];
                }
            }
        }
        distances
    }
}
