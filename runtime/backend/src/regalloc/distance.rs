//! How far it is to each value's next use. Unlikely edges, and above all loop exits, count as long.

use tdopt_asm::machine::Target;
use tdopt_ir::analysis::cfg::Cfg;
use tdopt_ir::analysis::loops::Loops;
use tdopt_ir::ssa::VarLiveness;
use tdopt_ir::{BlockId, Function, Var};

pub(super) const NEVER: u32 = u32::MAX;
pub(super) const LOOP_EXIT: u32 = 100_000;
/// Enough to settle the distances around nested loops; more would only refine far ones.
const ROUNDS: usize = 4;

pub(super) struct Distances {
    /// Beside the lists of [`VarLiveness`].
    pub entering: Vec<Vec<u32>>,
    pub leaving: Vec<Vec<u32>>,
}

impl Distances {
    pub fn new(
        target: &Target,
        function: &Function,
        cfg: &Cfg,
        loops: &Loops,
        live: &VarLiveness,
    ) -> Distances {
        let far = |list: &[Var]| vec![NEVER - 1; list.len()];
        let ids = || (0..function.blocks.len() as u32).map(BlockId);
        let mut distances = Distances {
            entering: ids().map(|id| far(live.entering(id))).collect(),
            leaving: ids().map(|id| far(live.leaving(id))).collect(),
        };
        let mut next = vec![NEVER; function.var_count()];
        for _ in 0..if loops.loops.is_empty() { 1 } else { ROUNDS } {
            for &id in cfg.order.iter().rev() {
                let block = &function[id];
                live.leaving(id)
                    .iter()
                    .for_each(|var| next[var.index()] = NEVER - 1);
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
                        .zip(&distances.entering[successor.index()])
                    {
                        next[var.index()] = next[var.index()].min(distance.saturating_add(length));
                    }
                }
                for (var, distance) in live
                    .leaving(id)
                    .iter()
                    .zip(&mut distances.leaving[id.index()])
                {
                    *distance = next[var.index()];
                    next[var.index()] = distance
                        .saturating_add(block.insts.len() as u32)
                        .min(NEVER - 1);
                }
                for (place, inst) in block.insts.iter().enumerate().rev() {
                    inst.uses(target)
                        .for_each(|var| next[var.index()] = place as u32);
                }
                for (var, distance) in live
                    .entering(id)
                    .iter()
                    .zip(&mut distances.entering[id.index()])
                {
                    *distance = next[var.index()];
                }
            }
        }
        distances
    }
}
