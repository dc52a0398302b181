//! Forms superblocks: where a hot path has a side entrance, the colder ways get a copy of the join.
//!
//! Invariant: every path runs the instructions that it ran before.
//! Ends because: each block is looked at once, and copies are not.

use crate::passes::{Context, flow};
use tdopt_ir::ssa::{self, SsaFunction};
use tdopt_ir::{BlockId, Function, tuning};

const LONGEST_JOIN: usize = 16;

pub(in crate::passes) fn superblocks(cx: &mut Context, function: &mut SsaFunction) -> bool {
    let Some(price) = cx.price_of_byte else {
        return false;
    };
    let (cfg, jump) = (function.cfg(), flow::jump_cycles(cx.target));
    let mut predecessors = function.per_block(Vec::new());
    cfg.order
        .iter()
        .for_each(|&id| predecessors[id] = cfg.predecessors(id).to_vec());
    // The copies that stand for phis would count as the blocks' own.
    let joins = cfg.order.iter().filter(|&&id| {
        !cfg.is_header(id) && function[id].is_plain() && function[id].insts.len() <= LONGEST_JOIN
    });
    let joins =
        Vec::from_iter(joins.map(|&id| (id, function.bytes_of(cx.target, &function[id].insts))));
    let side_entrances = |function: &Function,
                          sources: &[BlockId],
                          (join, bytes): (BlockId, u32)| {
        let weight = |from: &BlockId| function[*from].edge_weight(join);
        let main = *sources
            .iter()
            .max_by(|a, b| weight(a).total_cmp(&weight(b)))?;
        let others = Vec::from_iter(sources.iter().copied().filter(|&from| from != main));
        let (hot, cold) = (weight(&main), others.iter().map(weight).sum::<f32>());
        // Those that jumped to the join fall into the copy, though that may have to jump in its turn.
        let jumping = others
            .iter()
            .filter(|&&from| function[from].destination().is_none());
        let saving = tuning::SUPERBLOCK_SAVING * (hot + jump * jumping.map(weight).sum::<f32>());
        let is_direct = sources.iter().all(|&from| function[from].table.is_none());
        let pays = hot >= tuning::SUPERBLOCK_SHARE * (hot + cold)
            && f64::from(saving) > price * f64::from(bytes);
        (!others.is_empty() && is_direct && pays).then_some((others, cold))
    };
    joins
        .iter()
        .any(|&join| side_entrances(function, &predecessors[join.0], join).is_some())
        && ssa::restructure(cx.target, function, |function| {
            for &(join, bytes) in &joins {
                let Some((others, weight)) =
                    side_entrances(function, &predecessors[join], (join, bytes))
                else {
                    continue;
                };
                cx.note("side entrances removed", function[join].last_origin());
                let copy = function.copy_block(join);
                function[copy].weight = weight;
                function[join].weight =
                    (function[join].weight - weight).max(0.5 * function[join].weight);
                others
                    .iter()
                    .for_each(|&from| function[from].redirect(join, copy));
                function[copy]
                    .successors()
                    .for_each(|to| predecessors[to].push(copy));
            }
            true
        })
}
