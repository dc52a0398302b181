//! Copies a short block for a predecessor that decides its branch, and rotates loops that test at the top.

use super::sccp::{self, Facts};
use crate::options::Level;
use crate::passes::{Context, repeat};
use smallvec::SmallVec;
use tdopt_asm::machine::Target;
use tdopt_ir::analysis::branch::Branch;
use tdopt_ir::analysis::cfg::Cfg;
use tdopt_ir::analysis::frequency;
use tdopt_ir::analysis::known_bits::KnownBits;
use tdopt_ir::analysis::loops::{LoopId, Loops};
use tdopt_ir::ssa::{self, SsaFunction};
use tdopt_ir::{Block, BlockId, Function, Var, tuning};

const MOST_ROUNDS: usize = 2;
const LONGEST_HEADER: usize = 12;

/// A block to copy for some of its predecessors, and the way that the copy goes if that is known.
struct Copy {
    block: BlockId,
    way: Option<BlockId>,
    from: BlockId,
}

pub(in crate::passes) fn thread(cx: &mut Context, function: &mut SsaFunction) -> bool {
    repeat(MOST_ROUNDS, || {
        let mut copies = choose(cx, function);
        if let Some(price) = cx.price_of_byte {
            let saving = |copy: &Copy| {
                f64::from(tuning::THREADING_SAVING * function[copy.from].edge_weight(copy.block))
            };
            let growth = |copy: &Copy| {
                f64::from(
                    function.bytes_of(cx.target, function[copy.block].insts.iter().rev().skip(1)),
                )
            };
            copies.retain(|copy| saving(copy) >= price * growth(copy));
        }
        if copies.is_empty() {
            return false;
        }
        copies.sort_by_key(|copy| (copy.block, copy.way));
        ssa::restructure(cx.target, function, |function| {
            for group in copies.chunk_by(|a, b| (a.block, a.way) == (b.block, b.way)) {
                let Copy { block, way, .. } = group[0];
                let weight: f32 = group
                    .iter()
                    .map(|copy| function[copy.from].edge_weight(block))
                    .sum();
                let mut new = Block {
                    weight,
                    ..function[block].duplicate()
                };
                let origin = new.last_origin();
                cx.note(
                    if way.is_some() {
                        "jumps threaded"
                    } else {
                        "loops rotated"
                    },
                    origin,
                );
                if let Some(way) = way {
                    let old = &mut function[block];
                    let taken =
                        old.weight * old.taken - if old.next == Some(way) { 0.0 } else { weight };
                    old.weight = (old.weight - weight).max(0.05 * old.weight);
                    old.taken = (taken / old.weight).clamp(0.05, 0.95);
                    new.insts.pop();
                    new.next = Some(way);
                }
                let new = function.add_block(new);
                group
                    .iter()
                    .for_each(|copy| function[copy.from].redirect(block, new));
            }
        });
        ssa::tidy(cx.target, function);
        frequency::propagate(function);
        true
    })
}

fn choose(cx: &Context, function: &SsaFunction) -> Vec<Copy> {
    let (target, cfg) = (cx.target, function.cfg());
    let longest = match cx.options.level {
        Level::Os => 0,
        Level::O3 => 6,
        _ => 2,
    };
    let can_copy = |block: &Block, longest: usize| {
        let is_unique = |inst: &tdopt_ir::Inst| inst.is_unique() || inst.transfer.is_some();
        block.branch(target).is_some()
            && block.insts.len() <= longest + 1
            && !block.is_pinned
            && !block.insts.iter().any(is_unique)
    };
    let joins: Vec<BlockId> = cfg
        .order
        .iter()
        .copied()
        .filter(|&id| cfg.predecessors(id).len() > 1 && can_copy(&function[id], LONGEST_HEADER))
        .collect();
    if joins.is_empty() {
        return Vec::new();
    }
    let (loops, facts) = (cfg.loops(), Facts::new(target, function));
    let (mut copies, mut is_copied) = (Vec::new(), function.per_block(false));
    for block in joins {
        let predecessors = cfg.predecessors(block);
        // What is known on an edge would not hold of a copy of its source.
        if predecessors
            .iter()
            .any(|&from| is_copied[from] || function[from].table.is_some())
        {
            continue;
        }
        let before = copies.len();
        if let Some(index) = loops.headed_by(block) {
            let leaves = |id: BlockId| {
                function[id]
                    .successors()
                    .any(|to| !loops.contains(index, to))
            };
            let stays_whole = function[block]
                .successors()
                .all(|to| !loops.contains(index, to) || cfg.only_predecessor(to).is_some());
            let is_bottom =
                |&latch: &BlockId| function[latch].destination().is_none() && !leaves(latch);
            if leaves(block)
                && stays_whole
                && !cx.is_for_size()
                && loops[index].latches.iter().all(is_bottom)
                && !tests_at_bottom(function, &cfg, loops, index)
            {
                copies.extend(
                    predecessors
                        .iter()
                        .filter(|&&from| !loops.contains(index, from))
                        .map(|&from| Copy {
                            block,
                            way: None,
                            from,
                        }),
                );
            }
        } else if let Some(test) =
            sccp::decidable(target, &function[block]).filter(|_| !cfg.is_header(block))
        {
            // The instructions that only work out the condition will go from the copy.
            let spare = function[block]
                .insts
                .iter()
                .filter(|inst| {
                    inst.defs(target)
                        .any(|var| test.decider.uses(target).any(|input| input == var))
                        || !inst.own_writes(target).is_empty()
                })
                .count();
            for &from in predecessors
                .iter()
                .filter(|_| can_copy(&function[block], longest + spare.min(2)))
            {
                let edges = [vec![(from, block)], sccp::tests_above(&cfg, from)].concat();
                let way = outcome(target, function, &facts, &test, &edges);
                copies.extend(way.map(|_| Copy { block, way, from }));
            }
        }
        is_copied[block] = copies.len() > before;
    }
    copies
}

/// Whether the loop already decides, just before it goes round, whether to leave.
fn tests_at_bottom(function: &Function, cfg: &Cfg, loops: &Loops, index: LoopId) -> bool {
    let header = loops[index].header;
    let mut before_latches = loops[index]
        .latches
        .iter()
        .filter_map(|&latch| cfg.only_predecessor(latch));
    before_latches.any(|id| {
        id != header
            && function[id]
                .successors()
                .any(|to| !loops.contains(index, to))
    })
}

/// Where the block at the end of the first of `edges` goes, when it is entered by that edge.
fn outcome(
    target: &Target,
    function: &Function,
    facts: &Facts,
    test: &Branch,
    edges: &[(BlockId, BlockId)],
) -> Option<BlockId> {
    let (from, block) = (edges[0].0, &function[edges[0].1]);
    let is_computed_here = |var: Var| {
        block
            .insts
            .iter()
            .any(|inst| inst.defs(target).any(|def| def == var))
    };
    // A value that is computed here has no name on the edge.
    let rename = |var: Var| match block.phis.iter().find(|phi| phi.def == var) {
        Some(phi) => phi.input(from),
        None if is_computed_here(var) => Var::UNDEFINED,
        None => var,
    };
    let mut local: SmallVec<[(Var, KnownBits); 8]> = SmallVec::new();
    let known = |local: &[(Var, KnownBits)], var: Var| {
        local
            .iter()
            .find(|each| each.0 == var)
            .map(|each| each.1)
            .or_else(|| facts.of(rename(var)))
    };
    for inst in &block.insts {
        for var in inst.defs(target).filter(|&var| facts.of(var).is_some()) {
            local.push((
                var,
                KnownBits::of_result(target, inst, var, &|var| known(&local, var)),
            ));
        }
    }
    sccp::outcome_below(target, function, test, edges, facts, &rename, &|var| {
        known(&local, var)
    })
}
