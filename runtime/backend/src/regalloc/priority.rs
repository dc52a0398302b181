//! What priority-based colouring (Chow and Hennessy) adds to the colourer: the splitting of the
//! values that found no register, and the pairs of values that should not share one.

use super::added_copy;
use tdopt_asm::machine::Target;
use tdopt_ir::dependence::Graph;
use tdopt_ir::ssa::VarLiveness;
use tdopt_ir::{Function, Inst, Var, tuning};

/// A scheduler seldom moves an instruction further.
const WINDOW: usize = 8;

/// Gives each of `vars` a live range of its own in each innermost loop that reads it. They are sorted.
pub(super) fn split_at_loops(target: &Target, function: &mut Function, vars: &[Var]) {
    let (cfg, live) = (function.cfg(), VarLiveness::new(target, function));
    let (loops, mut edges) = (cfg.loops(), Vec::new());
    for (number, each) in loops.iter().filter(|each| each.1.is_innermost) {
        let read = function
            .insts_in(&each.blocks)
            .flat_map(|inst| inst.uses(target));
        let mut read = Vec::from_iter(read.filter(|var| vars.binary_search(var).is_ok()));
        read.sort_unstable();
        read.dedup();
        let entries = cfg
            .forward_predecessors(each.header)
            .map(|from| (from, each.header));
        let boundary = Vec::from_iter(entries.chain(loops.exits(function, number)));
        if boundary.iter().all(|edge| function[edge.0].table.is_none()) {
            edges.extend(
                boundary
                    .into_iter()
                    .flat_map(|edge| read.iter().map(move |&var| (edge, var))),
            );
        }
    }
    edges.retain(|&((_, to), var)| live.is_entering(to, var));
    edges.sort_unstable();
    edges.dedup();
    for group in edges.chunk_by(|a, b| a.0 == b.0) {
        let (from, to) = group[0].0;
        let home = if function[from].destination().is_some() {
            function.split_edge(from, to)
        } else {
            from
        };
        let copies = Vec::from_iter(
            group
                .iter()
                .map(|&(_, var)| added_copy(target, function, var, var)),
        );
        function[home].append(target, copies);
    }
}

/// The pairs of a value that is read and one that is defined soon after, with what it would cost to give
/// them one register: the cycles by which that false dependence lengthens the longest path.
pub(super) fn false_dependences(target: &Target, function: &Function) -> Vec<(Var, Var, f32)> {
    let (mut graph, mut pairs) = (Graph::default(), Vec::new());
    for (_, block) in function.laid_out().filter(|each| each.1.weight >= 1.0) {
        for insts in block.insts.split(Inst::is_boundary) {
            graph.build(target, insts, false);
            let (depths, mut heights) = (graph.depths(), vec![0; insts.len()]);
            for node in (0..insts.len()).rev() {
                let each = graph.outgoing(node as u32).iter();
                heights[node] = each
                    .map(|edge| heights[edge.to as usize] + u32::from(edge.latency))
                    .max()
                    .unwrap_or(0);
            }
            let longest = heights.iter().copied().max().unwrap_or(0);
            for (late, writer) in insts.iter().enumerate() {
                for early in late.saturating_sub(WINDOW)..late {
                    let delay = (depths[early] + heights[late])
                        .saturating_sub(longest)
                        .min(2);
                    let price = tuning::FALSE_DEPENDENCE * block.weight * delay as f32;
                    for read in insts[early]
                        .uses(target)
                        .filter(|var| delay > 0 && var.is_virtual())
                    {
                        pairs.extend(
                            writer
                                .defs(target)
                                .filter(|var| var.is_virtual())
                                .map(|written| (read, written, price)),
                        );
                    }
                }
            }
        }
    }
    pairs
}
