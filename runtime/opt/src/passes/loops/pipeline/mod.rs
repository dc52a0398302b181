//! Software pipelining: overlaps the iterations of one-block loops.
//!
//! Invariant: each iteration runs the same instructions on the same values, and no iteration starts unless the
//! original would have run it. Accesses keep every order that the assumptions require.
//! Legal when: the loop's own test, its constant count, or a guard on its counter shows that the
//! iterations which the prologue and the kernel start will all run. The old loop takes any others.

mod body;
mod expand;

use super::budget::{apply_plans, plan_loops};
use super::copy::{self, Shape};
use crate::passes::Context;
use crate::passes::log::Kernel;
use body::{Body, MOST_STAGES};
use expand::{Expansion, Schedule};
use rustc_hash::{FxHashMap, FxHashSet};
use tdopt_asm::machine::{RegSet, Target};
use tdopt_asm::pipeline::Pipeline;
use tdopt_backend::schedule::list;
use tdopt_backend::schedule::modulo::{self, Edge};
use tdopt_ir::analysis::induction::Survey;
use tdopt_ir::analysis::trip_count::{Counter, Lookahead};
use tdopt_ir::dependence::Graph;
use tdopt_ir::ssa::SsaFunction;
use tdopt_ir::{Block, BlockId, Function, Inst, Var, cost, idiom, tuning};

const MOST_PASSES: i32 = 4;
const MOST_INTERVALS: usize = 8;
/// Registers left for values that only pass through the loop.
const SPARE_REGISTERS: i32 = 3;

struct Plan {
    code: Expansion,
    kernel: Kernel,
    /// How many iterations the prologue starts.
    ahead: i32,
    /// Each ends in a branch to the old loop. The prologue follows them.
    guards: Vec<Vec<Inst>>,
    /// If iterations may remain after the epilogue: the branch that is taken when none do.
    leaves: Option<Vec<Inst>>,
}

pub(in crate::passes) fn pipeline(cx: &mut Context, function: &mut SsaFunction) -> bool {
    let goes_round = |(id, block): (BlockId, &Block)| block.successors().any(|to| to == id);
    if !function.laid_out().any(goes_round) {
        return false;
    }
    let plans = plan_loops(cx, function, |cx, survey, function, shape, room| {
        let plan = plan(survey, function, shape)?;
        let code = &plan.code;
        let insts = code
            .prologue
            .iter()
            .chain(&code.kernel)
            .chain(&code.epilogue);
        let real = insts.chain(plan.guards.iter().flatten());
        let real = real.filter(|inst| inst.copied(cx.target).is_none());
        let bytes: u32 = real
            .map(|inst| inst.size(cx.target, function.features))
            .sum();
        let growth = bytes.saturating_sub(if plan.guards.is_empty() {
            shape.bytes
        } else {
            0
        });
        let block = &function[shape.header()];
        let tail = block.phis.len() + block.insts.len() - 1;
        (growth <= room).then_some(((tail, plan), growth))
    });
    apply_plans(cx, function, plans, |cx, function, shape, (tail, plan)| {
        cx.note("loops pipelined", plan.kernel.origin);
        cx.log.kernels.push(install(function, shape, plan, tail));
    })
}

fn plan(survey: &Survey, function: &mut SsaFunction, shape: &Shape) -> Option<Plan> {
    let (target, header) = (survey.target, shape.header());
    let iterations = shape.iterations / shape.entries;
    (shape.original.0.len() == 1 && iterations >= 4.0).then_some(())?;
    let body = Body::new(target, function, header, shape.preheader)?;
    let records = body
        .operations
        .iter()
        .map(|each| target.info(each.inst.opcode).record);
    let records = Vec::from_iter(records);
    records
        .iter()
        .all(|each| each.parts.is_empty())
        .then_some(())?;
    let by_resources = modulo::resource_bound(target, &records, |_| 1);
    let returned = body
        .phis
        .iter()
        .filter_map(|phi| idiom::copy(target, function, phi.0, phi.2));
    let before = iteration_time(
        target,
        &[function[header].insts.clone(), returned.collect()].concat(),
    );
    let limit = (before * (1.0 - tuning::PIPELINING_GAIN)) as i32 + 1;
    (by_resources < limit).then_some(())?;

    let counter = Counter::find(survey, function, shape.each);
    let probe = counter
        .as_ref()
        .and_then(|each| each.look_ahead(survey, function, 0));
    let tests = probe.iter().flat_map(|probe| &probe.again);
    let edges = body.edges(
        target,
        function,
        tests.fold(RegSet::EMPTY, |all, inst| all | inst.own_writes(target)),
    );
    let by_recurrences = modulo::recurrence_bound(body.operations.len(), &edges, limit);
    let least = by_resources.max(by_recurrences);

    let flows = body.flows(target);
    let essential = body.essential(target, &flows);
    // A value that dies before its next iteration's is born needs no second register.
    let turned = flows
        .iter()
        .filter(|flow| flow.0.distance == 0)
        .map(|(edge, _)| Edge {
            from: edge.to,
            to: edge.from,
            latency: 0,
            distance: 1,
        });
    let compact = Vec::from_iter(edges.iter().copied().chain(turned));
    // Pointers step and the test runs once for all passes, so only other values bound a long kernel.
    let by_values = |passes: i32| {
        let is_own =
            |edge: &&Edge| passes == 1 || !(body.runs_once(edge.from) || body.runs_once(edge.to));
        let scaled = edges.iter().filter(is_own).map(|edge| Edge {
            latency: edge.latency * passes,
            ..*edge
        });
        modulo::recurrence_bound(
            body.operations.len(),
            &Vec::from_iter(scaled),
            limit * passes,
        )
    };
    let mut best: Option<(f32, Plan)> = None;
    for interval in (least..limit).take(MOST_INTERVALS) {
        let strict = [
            (&compact, 2, false),
            (&compact, MOST_STAGES, false),
            (&edges, MOST_STAGES, false),
        ];
        // The passes of a kernel share one branch, so a stall at it may pay.
        let lenient = target
            .core
            .has_interlocks
            .then_some((&edges, MOST_STAGES, true));
        for (edges, stages, may_stall) in strict.into_iter().chain(lenient) {
            let Some(times) =
                modulo::schedule(target, &records, edges, interval, stages, may_stall)
            else {
                continue;
            };
            let schedule = expanded(target, function, &body, &flows, interval, times);
            let written =
                schedule.and_then(|each| write(survey, function, &body, counter.as_ref(), &each));
            let Some(mut plan) = written
                .filter(|plan| (plan.ahead + 2 * plan.kernel.iterations) as f32 <= iterations)
            else {
                continue;
            };
            let passes = plan.kernel.iterations;
            let times =
                |at| u32::from(essential[at]) * if body.runs_once(at) { 1 } else { passes as u32 };
            plan.kernel.bound =
                modulo::resource_bound(target, &records, times).max(by_values(passes));
            let each_iteration = iteration_time(target, &plan.code.kernel) / passes as f32;
            let guards = plan
                .guards
                .iter()
                .chain(&plan.leaves)
                .map(Vec::len)
                .sum::<usize>();
            let left_over = plan
                .leaves
                .as_ref()
                .map_or(0.0, |_| (passes - 1) as f32 / 2.0);
            let slow = plan.ahead as f32 + left_over;
            let total = each_iteration * (iterations - slow) + before * slow + guards as f32;
            if total
                < best.as_ref().map_or(
                    before * iterations * (1.0 - tuning::PIPELINING_GAIN),
                    |best| best.0,
                )
            {
                best = Some((total, plan));
            }
        }
        if best.is_some() {
            break;
        }
    }
    best.map(|best| best.1)
}

/// The cycles of an iteration once the pipeline has settled, were the list scheduler to order it.
fn iteration_time(target: &Target, insts: &[Inst]) -> f32 {
    // The copies at the end of a kernel say which registers are one.
    let mut sources = FxHashMap::default();
    let mut insts = insts.to_vec();
    let copies = Vec::from_iter(insts.extract_if(.., |inst| inst.copied(target).is_some()));
    for (to, from) in copies.iter().filter_map(|inst| inst.copied(target)) {
        sources.insert(to, sources.get(&from).copied().unwrap_or(from));
    }
    let (mut graph, mut pipeline) = (Graph::default(), Pipeline::new(target));
    graph.build(target, &insts, false);
    let order = list::order(target, &insts, &graph, &mut pipeline, true, None);
    for inst in &mut insts {
        inst.map_uses(target, |var| sources.get(&var).copied().unwrap_or(var));
    }
    let ordered = order.iter().map(|&node| &insts[node as usize]);
    cost::steady_time(target, ordered, 0).min(cost::steady_time(target, insts.iter(), 0))
}

/// The schedule with as many passes as its longest value lives, if the registers are enough.
fn expanded(
    target: &Target,
    function: &SsaFunction,
    body: &Body,
    flows: &[(Edge, Var)],
    interval: i32,
    times: Vec<i32>,
) -> Option<Schedule> {
    let mut lives = FxHashMap::<Var, (i32, i32)>::default();
    for (edge, var) in flows {
        let life = lives.entry(*var).or_insert((times[edge.from], 0));
        life.1 = life.1.max(times[edge.to] + edge.distance * interval);
    }
    let (mut held, mut passes) = (vec![0; target.isa.banks.len()], 1);
    let mut births = FxHashMap::default();
    let mut steady = FxHashSet::default();
    for inst in body.operations.iter().map(|each| &each.inst) {
        steady.extend(
            inst.uses(target)
                .filter(|&var| var.is_virtual() && body.is_steady(var)),
        );
        for operand in inst.def_slots(target).map(|slot| inst.operands[slot]) {
            let Some((var, &(birth, death))) = operand
                .defined()
                .and_then(|var| Some((var, lives.get(&var)?)))
            else {
                continue;
            };
            held[usize::from(function.var(var).bank)] += death - birth;
            // A result that overwrites an input goes on in that input's register.
            let first = operand.used().and_then(|input| births.get(&input).copied());
            births.insert(var, first.unwrap_or(birth));
            passes = passes.max((death - births[&var] + interval - 1) / interval);
        }
    }
    steady
        .iter()
        .for_each(|&var| held[usize::from(function.var(var).bank)] += interval);
    let fits = held.into_iter().enumerate().all(|(bank, held)| {
        let room = function.allocatable_in(target, bank).len() as i32;
        held == 0 || held <= (room - SPARE_REGISTERS) * interval
    });
    let schedule = Schedule {
        interval,
        times,
        passes,
    };
    (fits && passes <= MOST_PASSES && schedule.stages() > 1).then_some(schedule)
}

/// Chooses how the iterations are counted, and writes the code.
fn write(
    survey: &Survey,
    function: &mut Function,
    body: &Body,
    counter: Option<&Counter>,
    schedule: &Schedule,
) -> Option<Plan> {
    let (stages, passes) = (schedule.stages(), schedule.passes);
    let branch = body.operations.last()?.inst.clone();
    let origin = branch.origin;
    let (mut ahead, mut test) = (stages - 1, vec![branch]);
    let (mut guards, mut leaves) = (Vec::new(), None);
    let count = counter.and_then(|counter| counter.constant);
    if let Some(count) = count {
        let in_kernel = count
            .checked_sub(ahead as u64)
            .filter(|&rest| rest >= passes as u64)?;
        ahead += (in_kernel % passes as u64) as i32;
    } else if (ahead, passes) != (1, 1) {
        let look = |function: &mut Function, tests: i32| {
            counter?.look_ahead(survey, function, tests as u32)
        };
        guards = look(function, ahead + passes - 1)?.guards;
        if passes > 1 {
            // These guards follow from the others, but they compute what the test compares with.
            let Lookahead {
                guards: lesser,
                again,
                leaves: done,
            } = look(function, passes - 1)?;
            let sums = lesser
                .into_iter()
                .flatten()
                .filter(|inst| inst.destination().is_none());
            guards.last_mut()?.splice(0..0, sums);
            (test, leaves) = (again, Some(done));
        }
    }
    let tests_first = count.is_none() && guards.is_empty();
    Some(Plan {
        code: expand::expand(
            survey.target,
            function,
            body,
            schedule,
            ahead,
            &test,
            tests_first,
        )?,
        kernel: Kernel {
            block: body.header,
            origin,
            iterations: passes,
            stages,
            bound: 0,
        },
        ahead,
        guards,
        leaves,
    })
}

/// Wires the plan in, outside SSA form. The old loop's copies for phis start at `tail`.
fn install(function: &mut Function, shape: &Shape, plan: Plan, tail: usize) -> Kernel {
    let (header, entries) = (shape.header(), shape.entries);
    let old = function[header].clone();
    let exit = old.successors().find(|&to| to != header).unwrap_or(header);
    let Expansion {
        prologue,
        kernel,
        mut epilogue,
    } = plan.code;
    epilogue.extend_from_slice(&old.insts[tail..old.insts.len() - 1]);
    let passes = plan.kernel.iterations as f32;
    let left_over = plan
        .leaves
        .as_ref()
        .map_or(0.0, |_| entries * (passes - 1.0) / 2.0);
    let weight = (shape.iterations - left_over - entries * plan.ahead as f32) / passes;
    let straight = |function: &mut Function, insts: Vec<Inst>, next: BlockId| {
        function.add_block(Block {
            insts,
            next: Some(next),
            weight: entries,
            ..Block::default()
        })
    };
    // The loop's own branch may be taken to stay or to leave. A new one is taken to stay.
    let stays = plan.leaves.is_some() || old.destination() == Some(header);
    let ending = match plan.leaves {
        Some(leaves) => {
            epilogue.extend(leaves);
            copy::fork(function, epilogue, [exit, header], entries, 1.0 / passes)
        }
        None => straight(function, epilogue, exit),
    };
    let round = BlockId(function.blocks.len() as u32);
    let tested = |function: &mut Function, insts: Vec<Inst>, weight: f32, leaving: f32| {
        let ways = if stays {
            [round, ending]
        } else {
            [ending, round]
        };
        copy::fork(
            function,
            insts,
            ways,
            weight,
            if stays { 1.0 - leaving } else { leaving },
        )
    };
    tested(function, kernel, weight, entries / weight);
    let start = match prologue.last().and_then(Inst::destination) {
        Some(_) => tested(function, prologue, entries, 0.05),
        None => straight(function, prologue, round),
    };
    let first = plan.guards.into_iter().rev().fold(start, |next, guard| {
        copy::fork(function, guard, [header, next], entries, 0.05)
    });
    function[shape.preheader].next = Some(first);
    function[header].weight = left_over + 0.05 * entries;
    function[header].set_probability(exit, 0.35);
    Kernel {
        block: round,
        ..plan.kernel
    }
}
