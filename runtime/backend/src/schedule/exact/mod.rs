//! Searches for the shortest order of each region, with new registers for its short-lived values.
//!
//! Invariant: every dependence of the values holds, and no two live values share a register.
//! The search proposes orders, and the pipeline model prices them as they would be written.
//! Ends because: each round searches more widely, until its steps would exceed the budget.

mod problem;
mod search;
mod values;

use super::blocks::{self, Region, Registers};
use problem::{Problem, WINDOW};
use search::Caution;
use tdopt_asm::machine::{BARRIER, Target};
use tdopt_asm::pipeline::Pipeline;
use tdopt_ir::dependence::Graph;
use tdopt_ir::{BlockId, Function, Inst, cost, tuning};
use values::Values;

/// How much less or more of the budget a cold or a hot block gets.
const SHARES: (f32, f32) = (0.7, 4.0);
const FIRST_BREADTH: usize = 4;
const WIDENING: u64 = 6;
/// How many of a round's orders are given registers and priced.
const MOST_PRICED: usize = 12;

#[derive(Clone, Copy)]
pub struct Effort {
    /// The steps that each instruction brings to its region's budget, in a block that runs once a
    /// call. The first, narrow search is made even with none.
    pub steps: u32,
    /// A register may be exchanged for one that has no short encoding.
    pub may_grow: bool,
}

/// What is known of a block's order.
#[derive(Clone, Copy, Debug)]
pub struct Verdict {
    pub block: BlockId,
    /// How many cycles a better order might still save. With 0 it is proved optimal.
    pub gap: u32,
}

/// Returns how many regions changed, and a verdict for each block that has a choice of orders.
pub fn schedule(target: &Target, function: &mut Function, effort: Effort) -> (u32, Vec<Verdict>) {
    let (mut graph, mut verdicts) = (Graph::default(), Vec::<Verdict>::new());
    let changes = blocks::for_each_region(target, function, |region, pipeline, registers| {
        let (better, gap) = improve(region, pipeline, &mut graph, registers, effort);
        match verdicts
            .last_mut()
            .filter(|last| last.block == region.block)
        {
            Some(last) => last.gap += gap,
            None => verdicts.push(Verdict {
                block: region.block,
                gap,
            }),
        }
        better
    });
    (changes, verdicts)
}

/// The best order so far.
struct Best<'a, 't> {
    region: &'a Region<'a>,
    pipeline: &'a mut Pipeline<'t>,
    may_grow: bool,
    insts: Option<Vec<Inst>>,
    price: f32,
    /// The slots of the shortest order that was priced. Another may be better for its neighbours.
    shortest: u32,
    /// An order must take fewer slots than this to have a chance.
    ceiling: u32,
}

impl Best<'_, '_> {
    /// The slots that `insts` take by themselves, and their price.
    fn measure(&mut self, insts: &[Inst]) -> (u32, f32) {
        let (region, pipeline) = (self.region, &mut *self.pipeline);
        let (target, (last, body)) = (region.target, insts.split_last().expect("it is not empty"));
        pipeline.resume(region.entry.as_ref());
        cost::run(target, pipeline, body);
        if last.opcode != BARRIER {
            pipeline.issue(last.opcode, &last.operands, 0);
        }
        let time = if target.core.has_interlocks {
            pipeline.time()
        } else {
            pipeline.drained() as f32
        };
        let slots = (time * f32::from(target.core.issue_width)).round() as u32;
        (slots, region.price(pipeline, insts.iter()))
    }

    fn start(&mut self) {
        (self.shortest, self.price) = self.measure(self.region.insts());
        self.lower_ceiling(self.shortest);
    }

    /// An order that makes the next blocks wait can be beaten by one that is no shorter.
    fn lower_ceiling(&mut self, slots: u32) {
        let width = f32::from(self.region.target.core.issue_width);
        let is_whole = self
            .region
            .insts()
            .last()
            .is_some_and(|last| !last.is_boundary());
        let waited = (self.price * width - slots as f32 - 0.01)
            .ceil()
            .clamp(0.0, width);
        self.ceiling = slots + if is_whole { waited as u32 } else { 0 };
    }

    /// Says whether its size is acceptable.
    fn offer(&mut self, mut insts: Vec<Inst>) -> bool {
        insts.extend_from_slice(&self.region.insts()[insts.len()..]);
        let (target, features) = (self.region.target, self.region.function.features);
        let bytes = |insts: &[Inst]| {
            insts
                .iter()
                .map(|inst| inst.size(target, features))
                .sum::<u32>()
        };
        if !self.may_grow && bytes(&insts) > bytes(self.region.insts()) {
            return false;
        }
        let (slots, price) = self.measure(&insts);
        self.shortest = self.shortest.min(slots);
        if price < self.price - 1e-3 {
            (self.insts, self.price) = (Some(insts), price);
            self.lower_ceiling(slots);
        }
        true
    }

    /// Searches ever more widely. Returns a lower bound, and whether the registers lasted.
    fn pursue(&mut self, values: &Values, graph: &mut Graph, mut budget: u64) -> (u32, bool) {
        let (region, target) = (self.region, self.region.target);
        graph.build(target, &values.insts, true);
        self.pipeline.resume(region.entry.as_ref());
        let keeps_last = region.keeps_last && values.insts.len() == region.insts().len();
        let problem = Problem::new(target, values, graph, self.pipeline, keeps_last);
        let (mut least, mut breadth) = (search::first_bound(&problem), FIRST_BREADTH);
        let (mut caution, is_short) = (Caution::Margin(0), values.insts.len() <= WINDOW as usize);
        let mut has_registers = true;
        let (mut ceiling, width) = (self.ceiling, problem.width());
        while least < ceiling {
            let found = search::search(&problem, ceiling, breadth, caution);
            least = least.max(found.least);
            has_registers = found.orders.is_empty();
            for order in found.orders.iter().take(MOST_PRICED) {
                let arranged = graph.arrange(target, &values.insts, order);
                let assigned = values.assign(target, &arranged, order);
                has_registers |= assigned.is_some_and(|insts| self.offer(insts));
            }
            budget = budget.saturating_sub(found.steps + 1);
            if !has_registers && caution == Caution::Margin(0) && !is_short && budget > 0 {
                caution = Caution::Margin(3);
            } else if found.was_cautious && is_short && budget > 0 {
                caution = Caution::None;
            } else if found.was_cut && found.steps * 2 <= budget {
                breadth *= (budget / found.steps).min(WIDENING) as usize;
            } else {
                break;
            }
            // Looking only for orders that end in an earlier cycle is much quicker. In a loop, half
            // a cycle is worth the search too.
            let earlier = (self.shortest.next_multiple_of(width) + 1).saturating_sub(width);
            let is_hot = region.function[region.block].weight > tuning::HOT_BLOCK;
            ceiling = if least >= earlier && is_hot {
                self.shortest
            } else {
                earlier
            };
        }
        (least, has_registers)
    }
}

/// Returns a better order if it finds one, and the cycles by which the best may miss the optimum.
fn improve(
    region: &Region,
    pipeline: &mut Pipeline,
    graph: &mut Graph,
    registers: &mut dyn FnMut() -> Registers,
    effort: Effort,
) -> (Option<Vec<Inst>>, u32) {
    let (target, insts) = (region.target, region.insts());
    if region.first_price <= region.least_cycles() {
        return (None, 0);
    }
    let mut best = Best {
        region,
        pipeline,
        may_grow: effort.may_grow,
        insts: None,
        price: 0.0,
        shortest: 0,
        ceiling: 0,
    };
    best.start();
    let share = region.function[region.block]
        .weight
        .sqrt()
        .clamp(SHARES.0, SHARES.1);
    let budget = (effort.steps as f32 * share * insts.len().min(WINDOW as usize) as f32) as u64;
    let values = Values::new(target, region.function, insts, &registers());
    let (least, has_registers) = best.pursue(&values, graph, budget);
    if !has_registers {
        best.pursue(&Values::fixed(insts), graph, budget / 2);
    }
    let cycles = |slots: u32| slots.div_ceil(target.core.issue_width.into());
    (
        best.insts,
        cycles(best.shortest).saturating_sub(cycles(least)),
    )
}
