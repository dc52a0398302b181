//! Schedules each block of a function whose registers are physical. A new order is kept only if it
//! is faster, counting what it makes the next blocks wait for.

use super::list::{self, Step};
use super::rename::{self, Spare};
use std::ops::Range;
use tdopt_asm::machine::{RegSet, Target};
use tdopt_asm::pipeline::{Carry, Pipeline};
use tdopt_ir::analysis::cfg::Cfg;
use tdopt_ir::analysis::liveness::Liveness;
use tdopt_ir::dependence::Graph;
use tdopt_ir::{BlockId, BlockMap, Function, Inst, cost};

/// Longer runs are cut, which keeps the time linear.
const LONGEST_REGION: usize = 400;

/// What the scheduler did with a region, for those who ask.
pub struct Trace<'a> {
    pub insts: &'a [Inst],
    pub heights: &'a [u32],
    pub steps: &'a [Step],
    pub is_kept: bool,
}

/// A run of instructions to be ordered, with what surrounds it.
pub struct Region<'a> {
    pub target: &'a Target,
    pub function: &'a Function,
    pub block: BlockId,
    pub range: Range<usize>,
    /// The state of the pipeline when it starts.
    pub entry: Option<Carry>,
    /// Its last instruction is a terminator or a boundary.
    pub keeps_last: bool,
    /// The part of its first cycle that is gone when it starts.
    pub start: f32,
    /// Its cost as it stands.
    pub first_price: f32,
    places: &'a BlockMap<u32>,
}

impl Region<'_> {
    pub fn insts(&self) -> &[Inst] {
        &self.function[self.block].insts[self.range.clone()]
    }

    /// The cost of `insts` in its place. The pipeline ends up in no particular state.
    pub fn price<'i>(
        &self,
        pipeline: &mut Pipeline,
        insts: impl Iterator<Item = &'i Inst> + Clone,
    ) -> f32 {
        pipeline.resume(self.entry.as_ref());
        cost::run(self.target, pipeline, insts.clone());
        self.price_issued(pipeline, insts)
    }

    /// The same, for a pipeline that has just issued them.
    pub fn price_issued<'i>(
        &self,
        pipeline: &mut Pipeline,
        insts: impl Iterator<Item = &'i Inst> + Clone,
    ) -> f32 {
        let (target, block) = (self.target, &self.function[self.block]);
        let is_last = self.range.end == block.insts.len();
        let Some(carry) = pipeline.carry() else {
            return cost::run(target, pipeline, []) as f32;
        };
        if is_last && block.successors().next().is_none() {
            return pipeline.elapsed() as f32;
        }
        let time = pipeline.time();
        let delay = |pipeline: &mut Pipeline, penalty: u32, following: &[Inst]| {
            let head = cost::head(target, following).iter();
            cost::delay(target, pipeline, Some(&carry), penalty, head).max(0.0)
        };
        if !is_last {
            return time + delay(pipeline, 0, &block.insts[self.range.end..]);
        }
        let penalty = |to| cost::penalty(target, self.function, self.places, self.block, to);
        if self.is_loop() {
            // One more iteration shows what each order does to itself.
            let again = penalty(self.block);
            return self.start + cost::time_after(target, pipeline, Some(&carry), again, insts);
        }
        let delays = block.successors().take(2).map(|to| {
            block.probability(to) * delay(pipeline, penalty(to), &self.function[to].insts)
        });
        time + delays.sum::<f32>()
    }

    /// Whether it is a whole block that mostly goes back to its own start.
    pub fn is_loop(&self) -> bool {
        let block = &self.function[self.block];
        self.range.len() == block.insts.len()
            && block.destination() == Some(self.block)
            && block.probability(self.block) > 0.5
    }

    /// No order can be faster than this.
    pub fn least_cycles(&self) -> f32 {
        let timings = self
            .insts()
            .iter()
            .map(|inst| self.target.timing_of(inst.opcode));
        let (slots, stalls) = timings.fold((0, 0), |(slots, stalls), timing| {
            (
                slots + u32::from(timing.micro_ops),
                stalls + u32::from(timing.stall),
            )
        });
        let call = self
            .insts()
            .last()
            .filter(|last| last.is_call())
            .map_or(0, |last| self.target.timing_of(last.opcode).forward.taken);
        let width = f32::from(self.target.core.issue_width);
        let least = self.start + slots as f32 / width + (stalls + u32::from(call)) as f32;
        if self.target.core.has_interlocks {
            least
        } else {
            least.ceil()
        }
    }
}

/// The registers around a region.
pub struct Registers {
    /// What is live after each of its instructions.
    pub live: Vec<RegSet>,
    /// What it may use while they are dead.
    pub spare: RegSet,
}

/// The predecessor that most often leads to a block, among those that come before it.
pub fn main_predecessor(function: &Function, cfg: &Cfg, id: BlockId) -> Option<BlockId> {
    let weight = |from: &BlockId| function[*from].edge_weight(id);
    cfg.forward_predecessors(id)
        .max_by(|a, b| weight(a).total_cmp(&weight(b)))
}

/// Gives `improve` each region in turn, with a pipeline to work in, and puts what it returns in the
/// region's place. Returns how often that was.
pub fn for_each_region(
    target: &Target,
    function: &mut Function,
    mut improve: impl FnMut(&Region, &mut Pipeline, &mut dyn FnMut() -> Registers) -> Option<Vec<Inst>>,
) -> u32 {
    let (cfg, places) = (function.cfg(), cost::places(function));
    let mut pipeline = Pipeline::new(target);
    let mut exits: BlockMap<Option<Carry>> = function.per_block(None);
    let (mut analyses, mut changes) = (None, 0);
    for &id in &cfg.order {
        let mut entry = main_predecessor(function, &cfg, id).and_then(|from| {
            pipeline.resume(Some(exits[from].as_ref()?));
            pipeline.lose(cost::penalty(target, function, &places, from, id).into());
            pipeline.carry()
        });
        // Changes within a region leave alone what is live around it.
        let mut live = Vec::new();
        let mut start = 0;
        while start < function[id].insts.len() {
            let rest = &function[id].insts[start..];
            let is_last =
                |inst: &Inst| inst.is_boundary() || target.info(inst.opcode).is_terminator();
            let length = rest
                .iter()
                .take(LONGEST_REGION)
                .position(is_last)
                .map_or(rest.len().min(LONGEST_REGION), |last| last + 1);
            let range = start..start + length;
            let mut region = Region {
                target,
                function,
                block: id,
                range: range.clone(),
                entry,
                keeps_last: is_last(&rest[length - 1]),
                start: 0.0,
                first_price: 0.0,
                places: &places,
            };
            if region.is_loop() {
                pipeline.resume(region.entry.as_ref());
                cost::run(target, &mut pipeline, rest);
                pipeline.lose(cost::penalty(target, function, &places, id, id).into());
                region.entry = pipeline.carry();
            }
            pipeline.resume(region.entry.as_ref());
            region.start = pipeline.time();
            cost::run(target, &mut pipeline, region.insts());
            entry = pipeline.carry();
            start += length;
            if length - usize::from(region.keeps_last) < 2 {
                continue;
            }
            region.first_price = region.price_issued(&mut pipeline, region.insts().iter());
            let mut registers = || {
                let (liveness, spare) = analyses.get_or_insert_with(|| {
                    let spare = Spare::new(target, function);
                    (Liveness::new(target, function), spare)
                });
                if live.is_empty() {
                    liveness.after_each(target, function, id, &mut live);
                }
                Registers {
                    live: live[range.clone()].to_vec(),
                    spare: spare.throughout(id),
                }
            };
            if let Some(better) = improve(&region, &mut pipeline, &mut registers) {
                pipeline.resume(region.entry.as_ref());
                cost::run(target, &mut pipeline, &better);
                entry = pipeline.carry();
                function[id].insts.splice(range, better);
                changes += 1;
            }
        }
        exits[id] = entry;
    }
    changes
}

/// Returns how many regions changed. If `may_grow`, a register may be exchanged for one that has no
/// short encoding.
pub fn schedule(
    target: &Target,
    function: &mut Function,
    may_grow: bool,
    mut observer: Option<&mut dyn FnMut(Trace)>,
) -> u32 {
    let mut graph = Graph::default();
    let mut trial = Pipeline::new(target);
    for_each_region(target, function, |region, _, registers| {
        let insts = region.insts();
        let (price, least) = (region.first_price, region.least_cycles());
        if price <= least && observer.is_none() {
            return None;
        }
        let bytes = |insts: &[Inst]| region.function.bytes_of(target, insts);
        // Returns the instructions in a new order and its price, if that is below `lowest`.
        let mut reorder = |candidates: &[Inst], lowest: f32| {
            graph.build(target, candidates, true);
            let mut steps = observer.is_some().then(Vec::new);
            trial.resume(region.entry.as_ref());
            let order = list::order(
                target,
                candidates,
                &graph,
                &mut trial,
                region.keeps_last,
                steps.as_mut(),
            );
            let ordered = order.iter().map(|&node| &candidates[node as usize]);
            let price = region.price_issued(&mut trial, ordered);
            let arranged = (price < lowest)
                .then(|| graph.arrange(target, candidates, &order))
                .filter(|arranged| may_grow || bytes(arranged) <= bytes(insts));
            if let (Some(observer), Some(steps)) = (&mut observer, &steps) {
                observer(Trace {
                    insts: candidates,
                    heights: &graph.heights,
                    steps,
                    is_kept: arranged.is_some(),
                });
            }
            Some((arranged?, price))
        };
        let plain = reorder(insts, price);
        let lowest = plain.as_ref().map_or(price, |plain| plain.1);
        let renamed = (lowest > least)
            .then(|| rename::spread(target, region.function, insts, &registers(), may_grow))
            .flatten()
            .and_then(|renamed| reorder(&renamed, lowest));
        renamed.or(plain).map(|best| best.0)
    })
}
