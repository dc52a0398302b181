//! Unrolls innermost loops.
//!
//! Invariant: the same instructions run in the same order, but for exit tests and induction steps.
//! Legal when: a test is dropped only where the trip count, or a comparison made in its place, shows
//! that it would stay in the loop. New branches read only the counter and its limit.
//! Ends because: a round is repeated only after a loop has gone altogether.

use super::budget::{apply_plans, plan_loops};
use super::copy::{self, Iteration, Shape};
use super::fold::fold;
use super::hardware;
use crate::options::Level;
use crate::passes::Context;
use rustc_hash::FxHashSet;
use tdopt_asm::machine::Target;
use tdopt_asm::pipeline::Pipeline;
use tdopt_ir::analysis::branch::Branch;
use tdopt_ir::analysis::induction::Survey;
use tdopt_ir::analysis::trip_count::{Counter, Lookahead};
use tdopt_ir::ssa::{self, SsaFunction};
use tdopt_ir::{BlockId, Function, Inst, Var, cost, tuning};

/// How deep a nest of loops with constant counts may vanish.
const MOST_ROUNDS: usize = 3;
const MOST_COPIES: u32 = 8;
/// A hardware loop goes round for nothing, so copies only hide latency and save steps.
const MOST_COPIES_IN_HARDWARE: u32 = 4;
const MOST_COPIES_WITH_TESTS: u32 = 4;
const MOST_COPIES_IN_FULL: u32 = 32;
const LARGEST_LOOP: u32 = 200;
/// How often a loop is thought to have another count than the one that was measured.
const UNEXPECTED: f32 = 0.01;

enum Plan {
    /// As many iterations as the loop takes, and no loop.
    Whole(Counter, u32),
    /// Some iterations ahead, and then a loop of `factor` iterations in which only the last can leave by the counter.
    Exact {
        counter: Counter,
        ahead: u32,
        factor: u32,
    },
    /// A loop of `factor` iterations while that many remain, and the original loop for the rest.
    Remainder {
        counter: Counter,
        tests: Lookahead,
        factor: u32,
    },
    /// The iterations that a profile has seen each time, behind guards that send other counts to the original loop.
    Expected {
        counter: Counter,
        guards: Vec<Vec<Inst>>,
        count: u32,
        /// The guards also show that there are no more.
        is_exact: bool,
    },
    /// A loop of iterations that keep all their tests.
    Tested(u32),
}

pub(in crate::passes) fn unroll(cx: &mut Context, function: &mut SsaFunction) -> bool {
    let mut done = FxHashSet::default();
    if let Some(survey) = Survey::new(cx.target, function) {
        super::exit_values::replace(&survey, function);
    }
    for round in 0..MOST_ROUNDS {
        let plans = plan_loops(cx, function, |cx, survey, function, shape, room| {
            done.insert(shape.header()).then_some(())?;
            choose(cx, survey, function, shape, room)
        });

        let has_vanished = plans.iter().any(|each| matches!(each.1, Plan::Whole(..)));
        let (known, mut regions) = (function.blocks.len() as u32, Vec::new());
        if !apply_plans(cx, function, plans, |cx, function, shape, plan| {
            regions.extend(apply(cx, function, shape, plan))
        }) {
            return round > 0;
        }
        ssa::remove_dead(cx.target, function);
        fold(cx.target, function, regions);
        if !has_vanished {
            break;
        }
        done.extend((known..function.blocks.len() as u32).map(BlockId));
        ssa::tidy(cx.target, function);
    }
    true
}

/// How many instructions of an iteration do nothing but step a variable that only addresses read, or that
/// only they and the branch in `dropped` read.
fn foldable_steps(
    survey: &Survey,
    function: &Function,
    shape: &Shape,
    dropped: Option<BlockId>,
) -> u32 {
    let target = survey.target;
    let test = dropped.and_then(|block| Some(Branch::of(target, &function[block])?.decider));
    let insts = || function.insts_in(&shape.original.0);
    let computes_with = |inst: &Inst, var: Var| {
        let info = target.info(inst.opcode);
        let is_linear = inst.result(target).is_some_and(|result| {
            let form = survey.forms.get(result);
            form.is_some_and(|form| survey.step(function, shape.each, &form.low).is_some())
        });
        if !info.moves.is_empty() {
            info.moved(&inst.operands, 0).any(|each| each.1 == var)
        } else {
            !is_linear
                && test.is_none_or(|test| !std::ptr::eq(test, inst))
                && inst.uses(target).any(|each| each == var)
        }
    };
    let variables = survey.variables(function, shape.each).into_iter();
    let foldable = variables.filter(|variable| {
        variable.step.as_number().is_some()
            && survey
                .index
                .inst(function, variable.next)
                .is_some_and(|step| target.info(step.opcode).is_pure)
            && !insts().any(|inst| {
                computes_with(inst, variable.current) || computes_with(inst, variable.next)
            })
    });
    foldable.count() as u32
}

/// The issue slots that a loop of one block leaves empty while it waits for results.
fn idle_slots(target: &Target, function: &Function, shape: &Shape) -> f32 {
    let [only] = shape.original.0[..] else {
        return 0.0;
    };
    let mut pipeline = Pipeline::new(target);
    pipeline.restart();
    let insts = &function[only].insts;
    let blocked: u32 = insts
        .iter()
        .map(|inst| u32::from(target.timing_of(inst.opcode).stall))
        .sum();
    let cycles = cost::run(target, &mut pipeline, insts) as f32 - blocked as f32;
    (cycles * f32::from(target.core.issue_width) - insts.len() as f32).max(0.0)
}

/// Whether bytes may be spent on any loop that gains, and not only on the hottest.
fn is_generous(cx: &Context) -> bool {
    cx.options.level == Level::O3
        || cx.price_of_byte.is_some()
        || cx.options.passes.is_some()
        || cx.options.most_loop_growth.is_some()
}

/// The plan for a loop, and the bytes that it adds.
fn choose(
    cx: &Context,
    survey: &Survey,
    function: &mut Function,
    shape: &Shape,
    room: u32,
) -> Option<(Plan, u32)> {
    if shape.insts > LARGEST_LOOP {
        return None;
    }
    let counted = Counter::find(survey, function, shape.each)
        .and_then(|counter| choose_counted(cx, survey, function, shape, counter, room));
    counted.or_else(|| choose_tested(survey, function, shape, room).filter(|_| is_generous(cx)))
}

fn choose_counted(
    cx: &Context,
    survey: &Survey,
    function: &mut Function,
    shape: &Shape,
    counter: Counter,
    room: u32,
) -> Option<(Plan, u32)> {
    let target = survey.target;
    let test = &function[counter.block];
    let has_setter = !target
        .info(test.branch(target)?.opcode)
        .implicit_uses
        .is_empty();
    let overhead =
        1 + u32::from(has_setter) + foldable_steps(survey, function, shape, Some(counter.block));
    let work = shape.insts.saturating_sub(overhead).max(1);
    let saved = overhead as f32
        + copy::iteration_penalty(target, function, shape)
        + tuning::UNROLL_IDLE_SHARE
            * idle_slots(target, function, shape).min(tuning::UNROLL_MOST_IDLE);
    let bytes = |iterations: u32| (iterations * work * shape.bytes).div_ceil(shape.insts);
    let largest = (saved * tuning::UNROLL_INSTRUCTIONS_PER_CYCLE) as u32;
    let earned = saved * shape.iterations * tuning::UNROLL_BYTES_PER_CYCLE_AT_O2;
    let room = if is_generous(cx) {
        room
    } else {
        room.min(earned as u32).min(tuning::MOST_UNROLL_BYTES_AT_O2)
    };
    let most = (largest / work).min(room / bytes(1));
    let whole = counter.constant.and_then(|count| u32::try_from(count).ok());
    if let Some(count) = whole.filter(|&count| {
        count <= MOST_COPIES_IN_FULL
            && (count == 1 || count * work <= 2 * largest)
            && bytes(count - 1) <= room
    }) {
        return Some((Plan::Whole(counter, count), bytes(count - 1)));
    }
    let guards = 6 * u32::from(target.isa.instruction_size);
    let mean = function
        .is_measured
        .then_some(shape.iterations / shape.entries);
    let steady = mean.filter(|mean| (mean - mean.round()).abs() <= tuning::STEADY_COUNT * mean);
    if let Some(count) = steady.map(|mean| mean.round() as u32).filter(|&count| {
        counter.constant.is_none()
            && (2..=MOST_COPIES_IN_FULL).contains(&count)
            && bytes(count) + guards <= room
    }) && let Some(plan) = expect(survey, function, &counter, count)
    {
        return Some((plan, bytes(count) + guards));
    }
    let is_for_hardware = cx.options.hardware_loops && hardware::suits(target, function, shape);
    let most = most.min(if is_for_hardware {
        MOST_COPIES_IN_HARDWARE
    } else {
        MOST_COPIES
    });
    if most < 2 {
        return None;
    }
    if let Some(count) = counter.constant {
        let fits = |factor: u32| {
            u64::from(2 * factor) <= count
                && bytes(factor + (count % u64::from(factor)) as u32 - 1) <= room
        };
        // An iteration ahead costs its bytes and saves next to nothing.
        let merit = |factor: u32| {
            (
                i64::from(factor) - 2 * (count % u64::from(factor)) as i64,
                factor,
            )
        };
        let factor = (2..=most)
            .filter(|&factor| fits(factor))
            .max_by_key(|&factor| merit(factor))?;
        let ahead = (count % u64::from(factor)) as u32;
        return Some((
            Plan::Exact {
                counter,
                ahead,
                factor,
            },
            bytes(factor + ahead - 1),
        ));
    }
    let factors = (1..=most.ilog2()).map(|power| 1 << power);
    let mut factors = factors.filter(|&factor| bytes(factor) + guards <= room);
    // The longer runs take most of the time, so a mean only rules out what would not pay.
    let pays = |factor: &u32| {
        let factor = *factor as f32;
        mean.is_none_or(|mean| {
            mean >= factor && mean * saved * (1.0 - 1.0 / factor) > tuning::UNROLL_GUARDS
        })
    };
    let factor = factors.rfind(pays)?;
    let tests = counter.look_ahead(survey, function, factor - 1)?;
    Some((
        Plan::Remainder {
            counter,
            tests,
            factor,
        },
        bytes(factor) + guards,
    ))
}

fn expect(survey: &Survey, function: &mut Function, counter: &Counter, count: u32) -> Option<Plan> {
    let (guards, is_exact) = match counter.unless_count_is(survey, function, count) {
        Some(guard) => (vec![guard], true),
        None => (
            counter.look_ahead(survey, function, count - 1)?.guards,
            false,
        ),
    };
    Some(Plan::Expected {
        counter: counter.clone(),
        guards,
        count,
        is_exact,
    })
}

fn choose_tested(
    survey: &Survey,
    function: &Function,
    shape: &Shape,
    room: u32,
) -> Option<(Plan, u32)> {
    let saved = copy::iteration_penalty(survey.target, function, shape)
        + foldable_steps(survey, function, shape, None) as f32;
    let most = ((saved * tuning::UNCOUNTED_INSTRUCTIONS_PER_CYCLE) as u32 / shape.insts.max(1))
        .min(1 + room / shape.bytes.max(1));
    let seen = function
        .is_measured
        .then_some(shape.iterations / shape.entries);
    let factor = most
        .min(MOST_COPIES_WITH_TESTS)
        .min(seen.map_or(u32::MAX, |mean| mean as u32));
    let only_waits = function[shape.header()].phis.is_empty()
        && function
            .insts_in(&shape.original.0)
            .all(|inst| !survey.target.info(inst.opcode).stores);
    let has_exit = survey.loops().exits(function, shape.each).next().is_some();
    (factor >= 2 && has_exit && !only_waits)
        .then(|| (Plan::Tested(factor), (factor - 1) * shape.bytes))
}

/// Returns the regions in which steps can be folded.
fn apply(
    cx: &mut Context,
    function: &mut Function,
    shape: &Shape,
    plan: Plan,
) -> Vec<Vec<BlockId>> {
    let origin = function[shape.header()]
        .insts
        .iter()
        .find_map(|inst| inst.origin);
    let blocks = |iterations: &[Iteration]| {
        Vec::from_iter(
            iterations
                .iter()
                .flat_map(|iteration| iteration.0.iter().copied()),
        )
    };
    let copies = |function: &mut Function, count: u32| {
        Vec::from_iter((0..count).map(|_| shape.copy(function)))
    };
    match plan {
        Plan::Whole(counter, count) => {
            cx.note("loops unrolled in full", origin);
            let iterations = copies(function, count);
            let (mut weight, mut total) = (shape.entries, 0.0);
            for (number, iteration) in (1..).zip(&iterations) {
                let to = if number == count {
                    counter.exit
                } else {
                    counter.stay
                };
                shape.decide(function, iteration, counter.block, to);
                total += weight;
                weight = iteration.spread(function, weight);
            }
            // A count that only the passes found may be more than the input was priced with.
            cx.log.absorbed.cycles +=
                f64::from((total - 1.01 * shape.iterations).max(0.0) * shape.path);
            function[shape.preheader].next = Some(chain(function, &iterations, counter.exit));
            vec![blocks(&iterations)]
        }
        Plan::Exact {
            counter,
            ahead,
            factor,
        } => {
            cx.note("loops unrolled evenly", origin);
            let iterations = copies(function, ahead + factor);
            let (ahead, round) = iterations.split_at(ahead as usize);
            for iteration in &iterations[..iterations.len() - 1] {
                shape.decide(function, iteration, counter.block, counter.stay);
            }
            ahead
                .iter()
                .for_each(|iteration| iteration.scale(function, shape.entries / shape.iterations));
            let weight = (shape.iterations - shape.entries * ahead.len() as f32)
                .max(shape.iterations / 2.0)
                / factor as f32;
            round
                .iter()
                .for_each(|iteration| iteration.scale(function, weight / shape.iterations));
            let last = shape.within(&round[round.len() - 1], counter.block);
            function[last].set_probability(counter.exit, (shape.entries / weight).min(0.5));
            chain(function, round, round[0].header());
            function[shape.preheader].next = Some(chain(function, ahead, round[0].header()));
            vec![blocks(ahead), blocks(round)]
        }
        Plan::Remainder {
            counter,
            tests,
            factor,
        } => {
            cx.note("loops unrolled with a remainder", origin);
            let round = copies(function, factor);
            with_remainder(function, shape, &counter, tests, &round);
            vec![blocks(&round)]
        }
        Plan::Expected {
            counter,
            guards,
            count,
            is_exact,
        } => {
            cx.note("loops unrolled for their measured count", origin);
            let iterations = copies(function, count);
            let (last, others) = iterations.split_last().expect("the count is at least 2");
            others
                .iter()
                .for_each(|each| shape.decide(function, each, counter.block, counter.stay));
            if is_exact {
                shape.decide(function, last, counter.block, counter.exit);
            } else {
                function[shape.within(last, counter.block)]
                    .set_probability(counter.exit, 1.0 - UNEXPECTED);
            }
            iterations
                .iter()
                .fold(shape.entries, |weight, each| each.spread(function, weight));
            let first = chain(function, &iterations, shape.header());
            let guarded = guards.into_iter().rev().fold(first, |next, guard| {
                copy::fork(
                    function,
                    guard,
                    [shape.header(), next],
                    shape.entries,
                    UNEXPECTED,
                )
            });
            function[shape.preheader].next = Some(guarded);
            shape.original.scale(function, UNEXPECTED);
            vec![blocks(&iterations)]
        }
        Plan::Tested(factor) => {
            cx.note("loops unrolled with their tests", origin);
            let round = copies(function, factor);
            round
                .iter()
                .for_each(|iteration| iteration.scale(function, 1.0 / factor as f32));
            function[shape.preheader].next = Some(chain(function, &round, round[0].header()));
            vec![blocks(&round)]
        }
    }
}

/// Makes each iteration go on to the next, and the last to `end`. Returns where the chain starts.
fn chain(function: &mut Function, iterations: &[Iteration], end: BlockId) -> BlockId {
    iterations.iter().rev().fold(end, |next, iteration| {
        iteration.go_on_to(function, next);
        iteration.header()
    })
}

fn with_remainder(
    function: &mut Function,
    shape: &Shape,
    counter: &Counter,
    tests: Lookahead,
    round: &[Iteration],
) {
    let Some((last, others)) = round.split_last() else {
        return;
    };
    let factor = round.len() as f32;
    let left_over = (shape.entries * (factor - 1.0) / 2.0).min(shape.iterations / 8.0);
    let weight = (shape.iterations - left_over) / factor;
    others
        .iter()
        .for_each(|iteration| shape.decide(function, iteration, counter.block, counter.stay));
    round
        .iter()
        .for_each(|iteration| iteration.scale(function, weight / shape.iterations));

    // What follows the test in the last iteration is copied again, so that the old loop keeps one entry.
    let rest = shape.copy(function);
    rest.scale(function, shape.entries / shape.iterations / 2.0);
    rest.go_on_to(function, shape.header());
    let resumed = if counter.stay == shape.header() {
        counter.stay
    } else {
        shape.within(&rest, counter.stay)
    };
    let test = shape.within(last, counter.block);
    // Measured iterations must add up as before, or the candidate's price would be wrong.
    let (ending, to_rest, rest_ends) = match function.is_measured {
        true => {
            let to_rest = (left_over / shape.entries).min(0.55);
            (
                (shape.entries / weight).min(0.9),
                to_rest,
                (to_rest * shape.entries / left_over).min(0.9),
            )
        }
        false => ((shape.entries / weight).min(0.4), 0.55, 0.35),
    };
    let leaves = copy::fork(
        function,
        tests.leaves,
        [counter.exit, resumed],
        function[test].weight * ending,
        1.0 - to_rest,
    );
    let block = &mut function[test];
    block.insts.pop();
    block.insts.extend(tests.again);
    block
        .insts
        .last_mut()
        .into_iter()
        .for_each(|branch| branch.set_destination(shape.within(last, counter.stay)));
    (block.next, block.taken) = (Some(leaves), 1.0 - ending);

    let first = chain(function, round, round[0].header());
    let guarded = tests.guards.into_iter().rev().fold(first, |next, guard| {
        copy::fork(function, guard, [shape.header(), next], shape.entries, 0.05)
    });
    function[shape.preheader].next = Some(guarded);
    shape.original.scale(function, left_over / shape.iterations);
    function[counter.block].set_probability(counter.exit, rest_ends);
}
