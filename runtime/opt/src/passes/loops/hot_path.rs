//! Gives the hot path round a loop a loop of its own, inside the old one. That has no side entrance,
//! and none of the calls and inner loops that kept the other passes away.
//!
//! Invariant: every path runs the instructions that it ran before.

use crate::passes::Context;
use tdopt_ir::analysis::cfg::Cfg;
use tdopt_ir::analysis::loops::LoopId;
use tdopt_ir::ssa::{self, SsaFunction};
use tdopt_ir::{Block, BlockId, Function, tuning};

const MOST_INSTRUCTIONS: usize = 40;

struct Path {
    /// In reverse postorder, each with its runs for one of the header on the path alone.
    blocks: Vec<(BlockId, f32)>,
    /// The share of the header's runs that come straight round again.
    stays: f32,
}

pub(in crate::passes) fn separate(cx: &mut Context, function: &mut SsaFunction) -> bool {
    let (Some(price), cfg) = (cx.price_of_byte, function.cfg()) else {
        return false;
    };
    let pays = |path: &Path| {
        let blocks = Vec::from_iter(path.blocks.iter().map(|each| each.0));
        let bytes = super::budget::bytes(cx.target, function, &blocks);
        f64::from(tuning::HOPED_SAVING * path.stays * function[blocks[0]].weight)
            > price * f64::from(2 * bytes)
    };
    let paths = cfg
        .loops()
        .ids()
        .filter_map(|each| find(function, &cfg, each));
    let paths = Vec::from_iter(paths.filter(pays));
    !paths.is_empty()
        && ssa::restructure(cx.target, function, |function| {
            for path in &paths {
                cx.note(
                    "hot paths made loops",
                    function[path.blocks[0].0].last_origin(),
                );
                nest(function, path);
            }
            true
        })
}

fn find(function: &Function, cfg: &Cfg, each: LoopId) -> Option<Path> {
    let (loops, header) = (cfg.loops(), cfg.loops()[each].header);
    let least = tuning::HOT_PATH_SHARE * function[header].weight;
    let is_hot = |&id: &BlockId| function[id].weight >= least && function[id].is_plain();
    let mut blocks = Vec::from_iter(loops.own_blocks(each).filter(is_hot));
    // Keeps those that lead round again. Their edges all go forward, but for those to the header.
    for place in (0..blocks.len()).rev() {
        let mut successors = function[blocks[place]].successors();
        if !successors.any(|to| to == header || blocks[place + 1..].contains(&to)) {
            blocks.remove(place);
        }
    }
    (blocks.first() == Some(&header)).then_some(())?;
    let mut path = Path {
        blocks: vec![(header, 1.0)],
        stays: 0.0,
    };
    let arriving = |path: &Path, to: BlockId| {
        let sources = path
            .blocks
            .iter()
            .filter(|from| cfg.predecessors(to).contains(&from.0));
        sources
            .map(|&(from, runs)| runs * function[from].probability(to))
            .sum::<f32>()
    };
    for &id in &blocks[1..] {
        let runs = arriving(&path, id);
        path.blocks.extend((runs > 0.0).then_some((id, runs)));
    }
    path.stays = arriving(&path, header);
    let size = |ids: &[BlockId]| function.insts_in(ids).count();
    let whole = &loops[each].blocks;
    let is_obstructed = !loops[each].is_innermost
        || !whole.iter().all(|&id| function[id].is_plain())
        || size(whole) > 2 * size(&blocks);
    (is_obstructed && path.stays >= tuning::HOT_PATH_STAYS && size(&blocks) <= MOST_INSTRUCTIONS)
        .then_some(path)
}

fn nest(function: &mut Function, path: &Path) {
    let header = path.blocks[0].0;
    let weight = function[header].weight;
    let copies = Vec::from_iter(path.blocks.iter().map(|&(id, runs)| {
        let copy = function.copy_block(id);
        function[copy].weight = runs * weight;
        function[id].weight = (function[id].weight - runs * weight).max(0.01 * function[id].weight);
        copy
    }));
    for &copy in &copies {
        for (&(old, _), &new) in path.blocks.iter().zip(&copies) {
            function[copy].redirect(old, new);
        }
    }
    function[header] = Block {
        head: function[header].head.clone(),
        next: Some(copies[0]),
        weight: weight * (1.0 - path.stays).max(0.001),
        ..Block::default()
    };
}
