//! Sends a branch that is too far from its destination for a short form to a nearer jump that goes there.
//!
//! Invariant: every path runs the instructions that it did, and a jump more.
//! Ends because: each round takes at least one branch off the list.

use super::relaxation::{lengthened, short_reach, tight_spans};
use crate::passes::Context;
use tdopt_ir::{Block, BlockId, Function, jump};

/// The share of a branch's reach that is counted on, since each new jump moves the code behind it.
const MARGIN: f64 = 0.94;

pub(in crate::passes) fn chain_branches(cx: &mut Context, function: &mut Function) -> bool {
    let (target, worth) = (cx.target, cx.worth_of_byte());
    if worth == 0.0
        || function.restriction.is_some()
        || !function.is_restructured
        || !target.core.has_interlocks
    {
        return false;
    }
    let (is_far, spans) = (
        lengthened(target, cx.source, function),
        tight_spans(target, cx.source, function),
    );
    let saving = |id: BlockId| {
        let last = &function[id].insts[function[id].insts.len() - 1];
        i64::from(target.isa[last.opcode].size) - i64::from(last.size(target, function.features))
    };
    let is_rare = |id: BlockId| {
        let taken = function[id]
            .destination()
            .map_or(0.0, |to| function[id].edge_weight(to));
        taken * super::jump_cycles(target) < worth * saving(id) as f32
    };
    let mut far = Vec::from_iter(
        function
            .order
            .iter()
            .copied()
            .filter(|&id| {
                is_far[id] && function[id].branch(target).is_some() && saving(id) > 0 && is_rare(id)
            })
            .map(|id| (function[id].destination(), id)),
    );
    far.sort_by_key(|&(destination, id)| (destination, spans[id].1));
    // Control falls past none of these, so a jump may stand at the end of each.
    let is_gap = |id: &BlockId| {
        let block = &function[*id];
        block.terminator(target).is_some() && block.next.is_none() && block.table.is_none()
    };
    let gaps = Vec::from_iter(function.order.iter().copied().filter(is_gap));
    let reaches = |id: BlockId, gap: BlockId| {
        let reach = function[id]
            .insts
            .last()
            .and_then(|last| short_reach(target, last))
            .unwrap_or(0);
        (spans[id].1.abs_diff(spans[gap].1) as f64) < MARGIN * reach as f64
    };
    let mut plans: Vec<(BlockId, BlockId, Vec<BlockId>)> = Vec::new();
    for group in far.chunk_by(|a, b| a.0 == b.0) {
        let (Some(destination), mut left) =
            (group[0].0, Vec::from_iter(group.iter().map(|each| each.1)))
        else {
            continue;
        };
        let new_jump = jump(target, destination);
        let price = |gap: BlockId| match short_reach(target, &new_jump) {
            _ if function[gap].destination() == Some(destination) => 0,
            Some(reach) if spans[gap].1.abs_diff(spans[destination].0) < reach => {
                new_jump.size(target, function.features)
            }
            _ => target.isa[new_jump.opcode].size.into(),
        };
        loop {
            let gain = |gap: BlockId| {
                left.iter()
                    .filter(|&&id| reaches(id, gap))
                    .map(|&id| saving(id))
                    .sum::<i64>()
                    - i64::from(price(gap))
            };
            let Some((1.., gap)) = gaps.iter().map(|&gap| (gain(gap), gap)).max() else {
                break;
            };
            let users = Vec::from_iter(left.extract_if(.., |id| reaches(*id, gap)));

            plans.push((gap, destination, users));
        }
    }
    let (order, mut behind) = (function.order.clone(), function.per_block(Vec::new()));
    for (gap, destination, users) in plans {
        let weight = users
            .iter()
            .map(|&id| function[id].edge_weight(destination))
            .sum();
        let island = function.add_block(Block {
            insts: vec![jump(target, destination)],
            weight,
            ..Block::default()
        });
        if function[gap].destination() == Some(destination) {
            function[island].weight += function[gap].weight;
            function[gap].insts.pop();
            function[gap].next = Some(island);
            behind[gap].insert(0, island);
        } else {
            behind[gap].push(island);
        }
        cx.log.count("branches chained", users.len() as u32);
        users
            .into_iter()
            .for_each(|id| function[id].redirect(destination, island));
    }
    let has_changed = function.order.len() > order.len();
    function.order = order
        .into_iter()
        .flat_map(|id| std::iter::once(id).chain(std::mem::take(&mut behind[id])))
        .collect();
    has_changed
}
