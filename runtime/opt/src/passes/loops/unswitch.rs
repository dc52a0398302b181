//! Takes a branch that goes the same way in every iteration out of its loop, which is copied for each way.
//!
//! Invariant: the same instructions run in the same order, but for that branch.
//! Legal when: the branch reads only values from before the loop, and the input branches on them
//! whenever it goes round, so that no secret reaches a branch that did not before.
//! Ends because: each round takes a branch out of a loop, and the rounds are counted.

use super::budget::{apply_plans, plan_loops};
use super::copy::{self, Shape};
use crate::passes::{Context, repeat};
use tdopt_ir::analysis::branch::Branch;
use tdopt_ir::analysis::induction::Survey;
use tdopt_ir::ssa::{self, SsaFunction};
use tdopt_ir::{BlockId, Function, Inst};

const MOST_ROUNDS: usize = 2;
/// In a longer loop one branch counts for too little.
const MOST_INSTRUCTIONS: u32 = 40;

pub(in crate::passes) fn unswitch(cx: &mut Context, function: &mut SsaFunction) -> bool {
    repeat(MOST_ROUNDS, || {
        let plans = plan_loops(cx, function, |_, survey, function, shape, room| {
            (shape.insts <= MOST_INSTRUCTIONS && shape.bytes <= room).then_some(())?;
            Some((invariant_test(survey, function, shape)?, shape.bytes))
        });
        let has_changed = apply_plans(cx, function, plans, |cx, function, shape, (block, test)| {
            cx.note("loops unswitched", test[0].origin);
            split(function, shape, block, test);
        });
        if has_changed {
            ssa::tidy(cx.target, function);
        }
        has_changed
    })
}

/// A block whose branch never changes its way, and the instructions that decide it.
fn invariant_test(
    survey: &Survey,
    function: &Function,
    shape: &Shape,
) -> Option<(BlockId, Vec<Inst>)> {
    let target = survey.target;
    shape.original.0.iter().find_map(|&id| {
        let branch = Branch::of(target, &function[id])?;
        let decider = branch.decider;
        let is_invariant = decider
            .uses(target)
            .all(|var| survey.is_invariant(shape.each, var));
        let is_free = !decider
            .own_writes(target)
            .intersects(survey.liveness.entering(shape.header()))
            && decider.defs(target).all(|var| !var.is_virtual());

        (is_invariant && is_free && survey.always_runs(shape.each, id)).then(|| {
            (
                id,
                branch
                    .setter()
                    .into_iter()
                    .chain([branch.inst])
                    .cloned()
                    .collect(),
            )
        })
    })
}

fn split(function: &mut Function, shape: &Shape, block: BlockId, test: Vec<Inst>) {
    let (Some(taken), Some(next)) = (function[block].destination(), function[block].next) else {
        return;
    };
    let probability = function[block].taken;
    let headers = [(taken, probability), (next, 1.0 - probability)].map(|(to, share)| {
        let version = shape.copy(function);
        shape.decide(function, &version, block, to);
        let still_loops = shape.original.0.contains(&to);
        version.spread(
            function,
            share
                * if still_loops {
                    shape.iterations
                } else {
                    shape.entries
                },
        );
        version.header()
    });
    let choice = copy::fork(function, test, headers, shape.entries, probability);
    function[shape.preheader].next = Some(choice);
}
