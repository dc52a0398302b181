//! Schedules each block of a function whose registers are physical. A new order is kept only if it
//! is faster, counting what it makes the next blocks wait for.

use super::cost::{self, carried_stall};
use super::graph::Graph;
use super::list::{self, Priority, Step};
use super::pipeline::{Pipeline, Residue};
use super::rename;
use crate::analysis::cfg::Cfg;
use crate::analysis::liveness::Liveness;
use crate::ir::{BlockId, Function, Inst};
use crate::machine::{RegSet, Target};
use std::ops::Range;

/// Longer runs are cut, which keeps the time linear.
const LONGEST_REGION: usize = 400;

#[derive(Clone, Copy)]
pub struct Effort {
    pub renames: bool,
    /// A register may be exchanged for one that has no short encoding.
    pub may_grow: bool,
    pub priorities: &'static [Priority],
}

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
    /// What is on its way when it starts.
    pub entry: Residue,
    /// Its last instruction is a terminator or a boundary.
    pub keeps_last: bool,
    places: &'a [u32],
}

impl Region<'_> {
    pub fn insts(&self) -> &[Inst] {
        &self.function[self.block].insts[self.range.clone()]
    }

    /// The cost of `insts` in its place.
    pub fn price<'i>(
        &self,
        pipeline: &mut Pipeline,
        insts: impl Iterator<Item = &'i Inst> + Clone,
    ) -> f32 {
        pipeline.restart(&self.entry);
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
        let (cycles, residue) = (cost::run(target, pipeline, []) as f32, pipeline.residue());
        if residue.is_empty() {
            return cycles;
        }
        if self.range.end < block.insts.len() {
            return cycles
                + carried_stall(target, &residue, 0, &block.insts[self.range.end..]) as f32;
        }
        let stall = |successor: BlockId| {
            let penalty = cost::penalty(target, self.function, self.places, self.block, successor);
            let stall = if successor == self.block && self.range.start == 0 {
                carried_stall(target, &residue, penalty, insts.clone())
            } else {
                carried_stall(target, &residue, penalty, &self.function[successor].insts)
            };
            block.probability(successor) * stall as f32
        };
        cycles + block.successors().take(2).map(stall).sum::<f32>()
    }

    /// No order can be faster than this.
    pub fn least_cycles(&self) -> f32 {
        let timings = self.insts().iter().map(|inst| {
            self.target
                .timing(self.target.info(inst.opcode).record.write)
        });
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
            .map_or(0, |last| {
                self.target
                    .timing(self.target.isa[last.opcode].write)
                    .forward
                    .taken
            });
        (slots.div_ceil(self.target.core.issue_width.into()) + stalls + u32::from(call)) as f32
    }
}

/// Gives `improve` each region in turn, with what is live after each of its instructions, and puts
/// what it returns in the region's place. Returns how often that was. If `improve` returns nothing, it
/// must leave the pipeline as pricing the region leaves it.
pub fn for_each_region(
    target: &Target,
    function: &mut Function,
    mut improve: impl FnMut(
        &Region,
        &mut Pipeline,
        &mut dyn FnMut() -> Vec<RegSet>,
    ) -> Option<Vec<Inst>>,
) -> u32 {
    let (cfg, places) = (Cfg::new(function), cost::places(function));
    let mut pipeline = Pipeline::new(target);
    let mut residues = vec![Residue::new(); function.blocks.len()];
    let (mut liveness, mut changes) = (None, 0);
    for &id in &cfg.order {
        let earlier = cfg.predecessors(id).iter().max_by(|&&a, &&b| {
            function[a]
                .edge_weight(id)
                .total_cmp(&function[b].edge_weight(id))
        });
        let mut entry =
            earlier
                .filter(|_| target.core.has_interlocks)
                .map_or(Residue::new(), |&from| {
                    let penalty = cost::penalty(target, function, &places, from, id) as u16;
                    residues[from.index()]
                        .iter()
                        .map(|&(var, age, write)| (var, age + penalty, write))
                        .collect()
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
            let region = Region {
                target,
                function,
                block: id,
                range: range.clone(),
                entry,
                keeps_last: is_last(&rest[length - 1]),
                places: &places,
            };
            let mut live_after = || {
                if live.is_empty() {
                    liveness
                        .get_or_insert_with(|| Liveness::new(target, function))
                        .after_each(target, function, id, &mut live);
                }
                live[range.clone()].to_vec()
            };
            let better = improve(&region, &mut pipeline, &mut live_after);
            if let Some(better) = &better {
                region.price(&mut pipeline, better.iter());
            }
            entry = pipeline.residue();
            if let Some(better) = better {
                function[id].insts.splice(range, better);
                changes += 1;
            }
            start += length;
        }
        residues[id.index()] = entry;
    }
    changes
}

/// Returns how many regions changed.
pub fn schedule(
    target: &Target,
    function: &mut Function,
    effort: Effort,
    mut observer: Option<&mut dyn FnMut(Trace)>,
) -> u32 {
    let mut graph = Graph::default();
    let mut trial = Pipeline::new(target);
    for_each_region(target, function, |region, pipeline, live_after| {
        let insts = region.insts();
        let (mut lowest, least) = (region.price(pipeline, insts.iter()), region.least_cycles());
        if insts.len() - usize::from(region.keeps_last) < 2
            || (lowest <= least && observer.is_none())
        {
            return None;
        }
        let bytes = |insts: &[Inst]| {
            insts
                .iter()
                .map(|inst| inst.size(target, region.function.features))
                .sum::<u32>()
        };
        let mut best = None;
        for is_renamed in [false, true] {
            let renamed = if is_renamed && effort.renames && lowest > least {
                rename::spread(
                    target,
                    region.function,
                    insts,
                    &live_after(),
                    effort.may_grow,
                )
            } else {
                None
            };
            let Some(candidates) = (if is_renamed {
                renamed.as_deref()
            } else {
                Some(insts)
            }) else {
                break;
            };
            graph.build(target, candidates, true);
            for &priority in effort.priorities {
                let mut steps = observer.is_some().then(Vec::new);
                trial.restart(&region.entry);
                let order = list::order(
                    target,
                    candidates,
                    &graph,
                    &mut trial,
                    priority,
                    region.keeps_last,
                    steps.as_mut(),
                );
                let price = region.price_issued(
                    &mut trial,
                    order.iter().map(|&node| &candidates[node as usize]),
                );
                let arranged = (price < lowest)
                    .then(|| graph.arrange(target, candidates, &order))
                    .filter(|arranged| effort.may_grow || bytes(arranged) <= bytes(insts));
                if let (Some(observer), Some(steps)) = (&mut observer, &steps) {
                    observer(Trace {
                        insts: candidates,
                        heights: &graph.heights,
                        steps,
                        is_kept: arranged.is_some(),
                    });
                }
                if arranged.is_some() {
                    (lowest, best) = (price, arranged);
                }
                if lowest <= least {
                    break;
                }
            }
        }
        best
    })
}
