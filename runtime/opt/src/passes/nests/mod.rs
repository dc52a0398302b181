//! Transforms nests of counted loops, and packs narrow values into words.
//!
//! `plan` tries the transformations on a nest and keeps those that `price` finds to pay. `lower` puts the
//! result behind its tests, with the original for when one fails.
//!
//! Invariant: memory and the results end as before, and no byte is touched that the input does not touch.
//! Legal when: every access is free, and each pair whose order changes is independent, or a test shows so.

mod fusion;
mod lower;
mod order;
mod overlap;
pub(crate) mod pack;
mod plan;
mod price;
mod reuse;
mod strip;
mod survey;

pub(crate) use survey::describe;

use super::loops::Budget;
use super::{Context, Pass};
use plan::{Plan, Planner};
use rustc_hash::FxHashSet;
use tdopt_asm::machine::Target;
use tdopt_ir::analysis::induction::Survey;
use tdopt_ir::analysis::loops::LoopId;
use tdopt_ir::nest::{Raised, Region, Source};
use tdopt_ir::ssa::{self, SsaFunction, VarLiveness};
use tdopt_ir::{BlockId, Function, Inst, tuning};

/// How many loops in a row may become one.
const MOST_FUSED: usize = 4;

/// Runs all the chosen passes of the stage at once, since each is worth more with the others.
pub(crate) fn run(cx: &mut Context, function: &mut SsaFunction) -> bool {
    let straight = match cx.chosen.contains(Pass::Vectorize) {
        true => isolate_runs(cx.target, function),
        false => Vec::new(),
    };
    if straight.is_empty() && !function.cfg().has_cycle() {
        return false;
    }
    let plans = choose(cx, function, &straight);
    if plans.is_empty() {
        return false;
    }
    let joins = Vec::from_iter(
        plans
            .iter()
            .map(|(raised, _)| function.split_edge(raised.exit[0], raised.exit[1])),
    );
    let mut lowered = Vec::new();
    ssa::restructure(cx.target, function, |function| {
        for ((raised, plan), join) in plans.into_iter().zip(joins) {
            lowered.extend(lower::lower(cx, function, &raised, &plan.nest, join).map(|()| plan));
        }
    });
    ssa::tidy(cx.target, function);
    for plan in &lowered {
        cx.log.unseen_saving += f64::from(plan.credit);
        cx.log.nest_saves = cx.log.nest_saves.max(plan.saves);
        for &(pass, kind, origin) in &plan.changes {
            cx.note(kind, origin);
            if !cx.log.passes.contains(pass) {
                cx.after_ssa(pass, true, function);
            }
        }
    }
    if !lowered.is_empty() {
        cx.after_copying(function);
    }
    !lowered.is_empty()
}

/// A plan for each nest that gains, in the order of the code.
fn choose(
    cx: &mut Context,
    function: &mut SsaFunction,
    straight: &[[BlockId; 2]],
) -> Vec<(Raised, Plan)> {
    let survey = Survey::of_any(cx.target, function);
    let (function, loops) = (&*function, survey.loops());
    let live = VarLiveness::new(cx.target, function);
    let (mut taken, mut plans) = (FxHashSet::default(), Vec::new());
    let mut budget = Budget::new(cx, function);
    for &id in &survey.cfg.order {
        let source = Source {
            survey: &survey,
            function,
            live: &live,
            taken: &taken,
        };
        let (own, entry) = (
            loops.headed_by(id),
            straight.iter().find(|entry| entry[1] == id),
        );
        if taken.contains(&id) || (own.is_none() && entry.is_none()) {
            continue;
        }
        let planner = Planner::new(cx, function, budget.room(&survey, function, id));
        let found = match (own, entry) {
            (Some(own), _) => plan_loops(&planner, source, own),
            (_, Some(&entry)) => plan_region(&planner, source, Region::Straight(entry)),
            _ => None,
        };
        if let Some((raised, plan)) = found {
            budget.spend(cx, plan.bytes);
            taken.extend(raised.blocks.iter().copied());
            plans.push((raised, plan));
        }
    }
    plans
}

fn plan_region(planner: &Planner, source: Source, region: Region) -> Option<(Raised, Plan)> {
    let raised = source.raise(region).ok()?;
    let plan = planner.plan(&raised.nest, source.function[raised.entry[0]].weight)?;
    Some((raised, plan))
}

/// Takes the loops that follow too, if they have the same count and gain by being fused.
fn plan_loops(planner: &Planner, source: Source, first: LoopId) -> Option<(Raised, Plan)> {
    let entries = source.function[source.survey.preheader(source.function, first)?].weight;
    (entries >= tuning::COLDEST_LOOP).then_some(())?;
    let alone = source.raise(Region::Loops(first, 1)).ok()?;
    let lengths = (2..=MOST_FUSED).take_while(|_| planner.may(Pass::Fuse));
    let rows = lengths.map_while(|length| {
        let raised = source.raise(Region::Loops(first, length)).ok()?;
        let mut counts = raised
            .nest
            .body
            .iter()
            .filter_map(|each| Some(&each.as_loop()?.count));
        let own = counts.next()?;
        counts.all(|count| count == own).then_some(())?;
        Some(raised)
    });
    let fused = rows.last().and_then(|raised| {
        let plan = planner.plan(&raised.nest, entries)?;
        plan.has(Pass::Fuse).then_some((raised, plan))
    });
    fused.or_else(|| planner.plan(&alone.nest, entries).map(|plan| (alone, plan)))
}

/// Gives a block of its own to each run of instructions, outside loops of one block, that touches all the
/// narrow parts of some word. Returns the edges that enter those.
fn isolate_runs(target: &Target, function: &mut SsaFunction) -> Vec<[BlockId; 2]> {
    let is_plain = |inst: &Inst| {
        let info = target.info(inst.opcode);
        !inst.is_fixed() && (info.is_pure || (!info.moves.is_empty() && inst.is_free_access()))
    };
    let mut entries = Vec::new();
    for mut id in function.order.clone() {
        while !function[id].successors().any(|to| to == id)
            && function[id].weight >= tuning::COLDEST_LOOP
        {
            let mut start = 0;
            let mut runs = function[id].insts.split(|inst| !is_plain(inst)).map(|run| {
                start += run.len() + 1;
                (start - run.len() - 1..start - 1, run)
            });
            let Some((places, _)) = runs.find(|run| covers_a_word(target, run.1)) else {
                break;
            };
            let rest = function.split_block(id, places.end);
            entries.push([id, function.split_block(id, places.start)]);
            id = rest;
        }
    }
    entries
}

fn covers_a_word(target: &Target, insts: &[Inst]) -> bool {
    let word = i64::from(target.word_bytes());
    let narrow = insts.iter().filter_map(|inst| {
        let info = target.info(inst.opcode);
        let bytes = Some(i64::from(info.access_bytes)).filter(|&bytes| bytes < word)?;
        inst.address(target)
            .map(|(base, offset)| (info.stores, base, bytes, offset))
    });
    let all = FxHashSet::from_iter(narrow);
    all.iter().any(|&(is_store, base, bytes, offset)| {
        (1..word / bytes).all(|lane| all.contains(&(is_store, base, bytes, offset + lane * bytes)))
    })
}

/// A rough count of a function's cycles in each call.
fn cycles(function: &Function) -> f32 {
    let blocks = function.laid_out();
    blocks
        .map(|(_, block)| block.weight * (block.insts.len() + 1) as f32)
        .sum()
}
