//! Moves a computation above a branch that would otherwise wait for a load. Registers are still virtual,
//! so this reaches the instructions that `trace` must leave because the other way needs their register.
//!
//! Legal when: it cannot trap, and its time does not depend on data.

use super::is_movable;
use crate::passes::Context;
use tdopt_asm::machine::Target;
use tdopt_ir::dependence::Graph;
use tdopt_ir::ssa::SsaFunction;
use tdopt_ir::{Inst, Var, tuning};

const MOST_MOVED: usize = 2;
/// How far into the block below it looks.
const WINDOW: usize = 6;
/// A longer block has work of its own for its idle cycles.
const LONGEST_BLOCK: usize = 16;

pub(in crate::passes) fn speculate(cx: &mut Context, function: &mut SsaFunction) -> bool {
    let (target, cfg, mut graph, mut has_changed) =
        (cx.target, function.cfg(), Graph::default(), false);
    let least = if cx.price_of_byte.is_some() {
        0.0
    } else {
        tuning::HOT_BLOCK
    };
    for &id in &cfg.order {
        let block = &function[id];
        let is_short = block.insts.len() <= LONGEST_BLOCK && block.is_plain();
        let is_likely =
            |&to: &_| block.probability(to) >= 0.5 && cfg.only_predecessor(to) == Some(id);
        let below = block.successors().find(is_likely);
        let Some(below) =
            below.filter(|_| is_short && block.weight >= least && block.branch(target).is_some())
        else {
            continue;
        };
        for _ in 0..MOST_MOVED {
            let length = path_length(target, &mut graph, &function[id].insts);
            if length as usize <= function[id].insts.len() {
                break;
            }
            let insts = &function[below].insts;
            let is_local = |var: Var| {
                let mut defined = insts
                    .iter()
                    .flat_map(|inst| inst.defs(target))
                    .chain(function[below].phis.iter().map(|phi| phi.def));
                defined.any(|def| def == var)
            };
            let fits = |inst: &Inst| {
                is_movable(target, inst)
                    && inst.own_writes(target).is_empty()
                    && !target.timing_of(inst.opcode).depends_on_data
                    && target.timing_of(inst.opcode).stall == 0
                    && !inst.uses(target).any(is_local)
                    && {
                        let mut longer = function[id].insts.clone();
                        longer.insert(longer.len() - 1, inst.clone());
                        path_length(target, &mut graph, &longer) == length
                            && is_early(&graph, longer.len() - 2, length)
                    }
            };
            let Some(place) = insts.iter().take(WINDOW).position(fits) else {
                break;
            };
            let inst = function[below].insts.remove(place);
            cx.note("computations moved into idle cycles", inst.origin);
            function[id].append(target, [inst]);
            has_changed = true;
        }
    }
    has_changed
}

/// The cycles that the dependences alone ask for.
fn path_length(target: &Target, graph: &mut Graph, insts: &[Inst]) -> u32 {
    graph.build(target, insts, false);
    graph.depths().last().map_or(0, |depth| depth + 1)
}

/// Whether a node's inputs are ready before the last cycle.
fn is_early(graph: &Graph, node: usize, length: u32) -> bool {
    graph.depths()[node] + 1 < length
}
