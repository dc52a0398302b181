//! Puts a loop's first iteration before it, where a branch goes one way then and the other ever after.
//!
//! Invariant: the same instructions run in the same order, but for that branch.
//! Legal when: the branch compares two values whose order is known in the first iteration and in all the
//! later ones: a flag that the loop sets to a number, or a counter that moves away from its start.

use super::budget::{apply_plans, plan_loops};
use super::copy::Shape;
use crate::passes::Context;
use tdopt_asm::machine::{mask, sign_extend};
use tdopt_ir::analysis::branch::Branch;
use tdopt_ir::analysis::induction::Survey;
use tdopt_ir::analysis::trip_count::Counter;
use tdopt_ir::ssa::SsaFunction;
use tdopt_ir::{BlockId, Function, Var};

const MOST_INSTRUCTIONS: u32 = 40;

/// Where the branch in `block` goes in the first iteration, and in the others.
struct Plan {
    block: BlockId,
    first: BlockId,
    later: BlockId,
}

pub(in crate::passes) fn peel(cx: &mut Context, function: &mut SsaFunction) -> bool {
    let plans = plan_loops(cx, function, |_, survey, function, shape, room| {
        (shape.insts <= MOST_INSTRUCTIONS && shape.bytes <= room).then_some(())?;
        let mut blocks = shape.original.0.iter();
        let found = blocks.find_map(|&id| plan(survey, function, shape, id))?;
        Some((found, shape.bytes))
    });
    apply_plans(cx, function, plans, |cx, function, shape, plan: Plan| {
        let Plan {
            block,
            first,
            later,
        } = plan;
        cx.note("loops peeled", function[block].last_origin());
        let iteration = shape.copy(function);
        shape.decide(function, &iteration, block, first);
        iteration.spread(function, shape.entries);
        iteration.go_on_to(function, shape.header());
        function[shape.preheader].next = Some(iteration.header());
        shape.decide(function, &shape.original, block, later);
        shape.original.spread(
            function,
            (shape.iterations - shape.entries).max(shape.iterations / 2.0),
        );
    })
}

fn plan(survey: &Survey, function: &Function, shape: &Shape, block: BlockId) -> Option<Plan> {
    let branch = Branch::of(survey.target, &function[block])?;
    let is_inside = |to: BlockId| survey.loops().contains(shape.each, to);
    (is_inside(branch.taken) && is_inside(branch.next)).then_some(())?;
    let tests = branch.comparison(survey.target, branch.taken)?.both_ways();
    tests.into_iter().find_map(|test| {
        let (moving, fixed, relation) = (test.left, test.right, test.relation);
        let (number, width) = (survey.forms.evaluate(test.inst, &fixed)?, moving.width);
        let (first, [second, last]) = values(survey, function, shape, test.register(&moving)?)?;
        let holds = |value: i64| relation.holds(value as u64, number, width);
        // The later values are all on one side of the number, both as signed and as unsigned numbers.
        let side = |value: i64| {
            let signed = sign_extend(value as u64, width);
            (
                signed == value,
                signed < 0,
                signed.cmp(&sign_extend(number, width)),
                (value as u64 & mask(width)).cmp(&number),
            )
        };
        let is_settled = second == last || (side(second) == side(last) && side(last).0);
        let way = |value: i64| branch.way(holds(value));
        (is_settled && holds(first) != holds(second)).then(|| Plan {
            block,
            first: way(first),
            later: way(second),
        })
    })
}

/// What a phi of the header is in the first iteration, and the ends of the range of its later values.
fn values(
    survey: &Survey,
    function: &Function,
    shape: &Shape,
    var: Var,
) -> Option<(i64, [i64; 2])> {
    let phi = survey
        .index
        .phi(function, var)
        .filter(|_| survey.index.block(var) == Some(shape.header()))?;
    let first = survey.forms.number(phi.input(shape.preheader))?;
    let mut later = survey.loops()[shape.each]
        .latches
        .iter()
        .map(|&latch| survey.forms.number(phi.input(latch)));
    if let Some(number) = later.next()? {
        return later
            .all(|other| other == Some(number))
            .then_some((first, [number; 2]));
    }
    let step = survey.variable(function, shape.each, var)?.step;
    let iterations = Counter::find(survey, function, shape.each)?.constant?;
    let after = |iterations: u64| {
        let value = step
            .as_number()?
            .checked_mul(iterations.try_into().ok()?)?
            .checked_add(first)?;
        let is_whole = step.width == survey.target.isa.address_width || value >= 0;
        (is_whole && sign_extend(value as u64, step.width) == value).then_some(value)
    };
    Some((first, [after(1)?, after(iterations.max(2) - 1)?]))
}
