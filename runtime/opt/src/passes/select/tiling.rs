//! Expands a function's instructions to their semantics, and covers the result again by cost.
//!
//! Invariant: each register keeps its value, and each access its place, address and width.
//! Legal because: a tile stands where the instruction that it replaces stood, and reads only values
//! that are defined there. A load is never part of another instruction's tile, and no instruction
//! whose time depends on data is used where there was none.

use super::cover::{Group, Way};
use super::graph::{Forms, Term, is_transparent};
use super::price::{Prices, credit};
use super::selector::{Selector, Site, Survives};
use crate::passes::Context;
use rustc_hash::FxHashMap;
use std::cell::OnceCell;
use tdopt_asm::machine::{MatchTest, Statement};
use tdopt_ir::analysis::cfg::Cfg;
use tdopt_ir::analysis::loops::{LoopId, PerLoop};
use tdopt_ir::idiom::Emitter;
use tdopt_ir::ssa::{SsaFunction, VarLiveness};
use tdopt_ir::{BlockId, Function, Inst, Var, tuning};

pub(in crate::passes) fn run(cx: &mut Context, function: &mut SsaFunction) -> bool {
    let cfg = function.cfg();
    let mut selector = Selector::new(cx, function.features);
    let pools = pools(&mut selector, function, &cfg);
    let live = OnceCell::new();
    let mut last_regions = function.per_block(0);
    let mut regions = 1..;
    for &id in &cfg.order {
        let block = &function[id];
        // Looking across a call, or into or out of a loop, would keep more values alive there.
        let above = cfg.dominators().parent(id).filter(|&parent| {
            cfg.loops().headed_by(id).is_none() && cfg.loops().of(parent) == cfg.loops().of(id)
        });
        let inherited = above.map(|parent| last_regions[parent]);
        selector.graph.region = inherited.or_else(|| regions.next()).unwrap_or_default();
        let last_reads = OnceCell::new();
        for (place, inst) in (0..).zip(&block.insts) {
            selector.enter(Site {
                block: id,
                place,
                weight: selector.prices.weight(block),
                pool: cfg.loops().of(id).and_then(|each| pools[each]),
            });
            let survives = |var: Var| {
                let live = live.get_or_init(|| VarLiveness::new(cx.target, function));
                let last_reads = last_reads.get_or_init(|| {
                    let each = (0..).zip(&block.insts);
                    let reads =
                        each.flat_map(|(at, inst)| inst.uses(cx.target).zip(std::iter::repeat(at)));
                    reads.collect::<FxHashMap<Var, u32>>()
                });
                live.is_leaving(id, var) || last_reads.get(&var).is_some_and(|&last| last > place)
            };
            if !is_transparent(cx.target, function, inst)
                || offer(&mut selector, inst, &survives).is_none()
            {
                inst.uses(cx.target)
                    .for_each(|var| need(&mut selector, var));
            }
            if inst.is_boundary() {
                selector.graph.region = regions.next().unwrap_or_default();
            }
        }
        for successor in block.successors() {
            let phis = function[successor].phis.iter();
            phis.for_each(|phi| need(&mut selector, phi.input(id)));
        }
        last_regions[id] = selector.graph.region;
    }
    let groups = selector.cover.solve(false);
    apply(cx, function, &mut selector, &groups)
}

/// For a loop that calls nothing, the block before it where its new constants go, and their weight there.
pub(super) fn pool(
    function: &Function,
    cfg: &Cfg,
    prices: Prices,
    index: LoopId,
) -> Option<(BlockId, f64)> {
    let each = &cfg.loops()[index];
    let mut insts = function.insts_in(&each.blocks);
    let is_quiet = each.is_innermost && !prices.is_for_size && !insts.any(Inst::is_call);
    let block = cfg.dominators().parent(each.header).filter(|_| is_quiet)?;
    let [outside, inside] = [block, each.header].map(|id| prices.weight(&function[id]));
    Some((block, outside + tuning::HELD_CONSTANT * inside))
}

/// The site of each loop's pool.
fn pools(selector: &mut Selector, function: &Function, cfg: &Cfg) -> PerLoop<Option<u32>> {
    cfg.loops().map(|index| {
        let (block, weight) = pool(function, cfg, selector.prices, index)?;
        Some(selector.enter(Site {
            block,
            place: function[block].body_length(selector.graph.target) as u32,
            weight,
            pool: None,
        }))
    })
}

fn need(selector: &mut Selector, var: Var) {
    if let Some(term) = selector.graph.lookup(var) {
        selector.cover.need(term);
    }
}

/// `None` if the instruction is not of a kind that tiles are.
fn offer(selector: &mut Selector, inst: &Inst, survives: Survives) -> Option<()> {
    let target = selector.graph.target;
    let record = &target.isa[inst.opcode];
    selector.limits.may_vary = target.timing(record.write).depends_on_data;
    let (start, parts) = match record.statements[0] {
        Statement::Set { .. } => {
            let (term, keep) = (selector.graph.define(inst)?, selector.keep(inst, survives));
            selector.offer(term, Some(keep), MatchTest::Result, &[term], survives);
            selector.share_constant(term);
            if !record.accesses.is_empty() {
                selector.graph.seal(term);
                selector.cover.need(term);
            }
            return Some(());
        }
        Statement::Store { address, value } => (MatchTest::Store, [Some(address), Some(value)]),
        Statement::Branch { condition, .. } if inst.destination().is_some() => {
            (MatchTest::Branch, [Some(condition), None])
        }
        _ => return None,
    };
    let parts = parts
        .iter()
        .flatten()
        .map(|part| selector.graph.expand(inst, part));
    let parts: smallvec::SmallVec<[Term; 2]> = parts.collect::<Option<_>>()?;
    let (root, keep) = (
        selector.graph.term(1, Forms::new()),
        selector.keep(inst, survives),
    );
    selector.offer(root, Some(keep), start, &parts, survives);
    selector.cover.need(root);
    Some(())
}

fn apply(
    cx: &mut Context,
    function: &mut Function,
    selector: &mut Selector,
    groups: &[Group],
) -> bool {
    let mut changes: Vec<(Term, u32, Option<f64>)> = Vec::new();
    for group in groups.iter().filter(|group| group.after < group.before) {
        let way =
            |&(term, option): &(Term, u32)| &selector.cover.choices(term)[option as usize].way;
        let inherited = group.displaced.iter().map(|&term| {
            let site = selector.site(term);
            site.weight * function[site.block].insts[site.place as usize].cycles_saved()
        });
        let gain = group.before - group.after + inherited.sum::<f64>();
        let is_tile = |each: &&(Term, u32)| matches!(way(each), Way::Tile(_));
        let tiles = group.chosen.iter().filter(is_tile);
        let runs: f64 = tiles.map(|each| selector.site(each.0).weight).sum();
        let new = group
            .chosen
            .iter()
            .filter(|each| !matches!(way(each), Way::Keep));
        changes.extend(new.map(|each| (each.0, each.1, is_tile(&each).then_some(gain / runs))));
    }
    changes.sort_by_key(|change| selector.cover.rank(change.0));
    let mut edits: Vec<(BlockId, u32, bool, Vec<Inst>)> = Vec::new();
    for (term, option, saving) in changes {
        let site = selector.site(term);
        let standing = function[site.block].insts.get(site.place as usize);
        let origin = standing.and_then(|inst| inst.origin);
        let replaces = selector.cover.kept_cost(term).is_some();
        let old = standing.filter(|_| replaces).cloned();
        let mut out = Emitter::new(cx.target, function, origin);
        selector.build(&mut out, term, option, old.as_ref());
        if let (Some(saving), Some(inst)) = (saving, out.insts.last_mut()) {
            credit(inst, saving);
        }
        edits.push((site.block, site.place, replaces, out.insts));
        cx.note("instructions selected", origin);
    }
    edits.sort_by_key(|edit| (edit.0, edit.1, edit.2));
    for own in edits.chunk_by_mut(|a, b| a.0 == b.0) {
        let block = &mut function[own[0].0];
        let (mut old, mut done) = (std::mem::take(&mut block.insts).into_iter(), 0);
        for (_, place, replaces, insts) in own {
            block
                .insts
                .extend(old.by_ref().take((*place - done) as usize));
            block.insts.append(insts);
            done = *place + u32::from(*replaces);
            old.by_ref().take(usize::from(*replaces)).for_each(drop);
        }
        block.insts.extend(old);
    }
    !edits.is_empty()
}
