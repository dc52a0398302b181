//! The passes that schedule beyond one block's list order, and those that put no-ops in.

use super::{Context, IntervalReport, Log, OrderReport, local};
use crate::options::Level;
use crate::passes::Pass;
use tdopt_asm::Source;
use tdopt_asm::machine::Target;
use tdopt_backend::schedule::exact;
use tdopt_backend::schedule::trace::{self, Kind};
use tdopt_ir::{Function, cost, tuning};

/// For each instruction of a region, up to the length of the search's window.
const SEARCH_STEPS: u32 = 4000;
/// Smaller blocks are left out of the report, unless they have a gap.
const SMALLEST_REPORTED: usize = 4;

pub(super) fn trace(cx: &mut Context, function: &mut Function) -> bool {
    if function.restriction.is_some() || function.order.len() < 2 {
        return false;
    }
    let price = (cx.options.level == Level::O3).then_some(tuning::PRICE_OF_A_COPY);
    let mut has_changed = false;
    trace::trace(cx.target, function, price, |kind, origin| {
        let kind = match kind {
            Kind::Hoisted => "instructions moved up across blocks",
            Kind::Sunk => "instructions moved down across a branch",
            Kind::Copied => "instructions moved onto two paths",
        };
        cx.note(kind, origin);
        has_changed = true;
    });
    if has_changed && cx.chosen.contains(Pass::Schedule) {
        local::schedule(cx, function);
    }
    has_changed
}

pub(super) fn pad(cx: &mut Context, function: &mut Function) -> bool {
    tdopt_backend::schedule::bundle::pad(cx.target, function);
    true
}

pub(super) fn errata(cx: &mut Context, function: &mut Function) -> bool {
    tdopt_backend::schedule::errata::separate(cx.target, function)
}

pub(super) fn exact(cx: &mut Context, function: &mut Function) -> bool {
    // Below -O3 a narrow search serves the cores on which list scheduling falls furthest short.
    let is_thorough = cx.options.level == Level::O3;
    if !is_thorough && cx.target.core.issue_width == 1 {
        return false;
    }
    let effort = exact::Effort {
        steps: if is_thorough { SEARCH_STEPS } else { 0 },
        may_grow: is_thorough && function.restriction.is_none(),
    };
    let (changes, verdicts) = exact::schedule(cx.target, function, effort);
    cx.log.count("regions reordered by search", changes);
    for verdict in verdicts.into_iter().filter(|_| is_thorough) {
        let insts = &function[verdict.block].insts;
        if insts.len() >= SMALLEST_REPORTED || verdict.gap > 0 {
            cx.log.orders.push(OrderReport {
                line: line(cx.source, insts.iter().filter_map(|inst| inst.origin).min()),
                instructions: insts.len() as u32,
                gap: verdict.gap,
            });
        }
    }
    cx.log.orders.sort_by_key(|order| order.line);
    changes > 0
}

/// What the pipelined loops of a finished function reach.
pub(crate) fn intervals(
    target: &Target,
    source: &Source,
    function: &Function,
    log: &Log,
) -> Vec<IntervalReport> {
    let places = cost::places(function);
    let each = log.kernels.iter().filter_map(|kernel| {
        let (id, block) = (kernel.block, &function[kernel.block]);
        (places[id] != u32::MAX && block.destination() == Some(id)).then_some(())?;
        let penalty = cost::penalty(target, function, &places, id, id);
        let each_iteration = |cycles: f32| {
            (100.0 * f64::from(cycles) / f64::from(kernel.iterations)).round() / 100.0
        };
        Some(IntervalReport {
            line: line(source, kernel.origin),
            interval: each_iteration(cost::steady_time(target, block.insts.iter(), penalty)),
            bound: each_iteration(kernel.bound as f32),
            stages: kernel.stages as u32,
            turns: kernel.iterations as u32,
        })
    });
    each.collect()
}

fn line(source: &Source, origin: Option<u32>) -> u32 {
    origin.map_or(0, |origin| source.statements[origin as usize].line)
}
