//! List scheduling: cycle by cycle, the ready instruction with the longest chain behind it.

use super::graph::Graph;
use super::pipeline::{Cycle, Pipeline};
use crate::ir::Inst;
use crate::machine::Target;

/// How many ready instructions are tried at each step, which keeps the time linear.
const WINDOW: usize = 24;

/// What decides between instructions that could issue in the same cycle. Ties go by source order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Priority {
    CriticalPath,
    /// The same, after counting how long the busiest unit takes over the work that is left for it.
    ScarceUnits,
    SourceOrder,
}

/// One choice of the scheduler.
pub struct Step {
    pub cycle: Cycle,
    pub ready: Vec<u32>,
    pub chosen: u32,
}

/// A new order for `insts`, which it also issues. If `keeps_last`, the last one stays last.
pub fn order(
    target: &Target,
    insts: &[Inst],
    graph: &Graph,
    pipeline: &mut Pipeline,
    priority: Priority,
    keeps_last: bool,
    mut trace: Option<&mut Vec<Step>>,
) -> Vec<u32> {
    let free = insts.len() as u32 - u32::from(keeps_last);
    let ranks = ranks(target, insts, graph, priority);
    let key = |node: u32| (ranks[node as usize], !node);
    let mut waiting: Vec<u32> = (0..free)
        .map(|node| graph.incoming(node).len() as u32)
        .collect();
    // The best is last.
    let mut ready: Vec<u32> = (0..free)
        .filter(|&node| waiting[node as usize] == 0)
        .collect();
    ready.sort_unstable_by_key(|&node| key(node));
    let mut order = Vec::with_capacity(insts.len());
    while !ready.is_empty() {
        let (now, mut best) = (pipeline.now(), (Cycle::MAX, ready.len() - 1));
        for (place, &node) in
            ready
                .iter()
                .enumerate()
                .rev()
                .take(if ready.len() > 1 { WINDOW } else { 0 })
        {
            let cycle = pipeline
                .earliest(insts[node as usize].opcode, &insts[node as usize].operands)
                .cycle;
            if cycle < best.0 {
                best = (cycle, place);
            }
            if cycle <= now {
                break;
            }
        }
        let queue = trace
            .is_some()
            .then(|| ready.iter().rev().copied().collect());
        let chosen = ready.remove(best.1);
        let cycle = pipeline
            .issue(
                insts[chosen as usize].opcode,
                &insts[chosen as usize].operands,
                chosen,
            )
            .cycle;
        if let (Some(trace), Some(ready)) = (&mut trace, queue) {
            trace.push(Step {
                cycle,
                ready,
                chosen,
            });
        }
        order.push(chosen);
        for edge in graph.outgoing(chosen).iter().filter(|edge| edge.to < free) {
            waiting[edge.to as usize] -= 1;
            if waiting[edge.to as usize] == 0 {
                ready.insert(
                    ready.partition_point(|&other| key(other) < key(edge.to)),
                    edge.to,
                );
            }
        }
    }
    if keeps_last {
        let issue = super::cost::issue(target, pipeline, &insts[free as usize], free);
        if let (Some(trace), Some(issue)) = (trace, issue) {
            trace.push(Step {
                cycle: issue.cycle,
                ready: vec![free],
                chosen: free,
            });
        }
        order.push(free);
    }
    order
}

fn ranks(target: &Target, insts: &[Inst], graph: &Graph, priority: Priority) -> Vec<u32> {
    match priority {
        Priority::CriticalPath => graph.heights.clone(),
        Priority::SourceOrder => vec![0; insts.len()],
        Priority::ScarceUnits => {
            // From the end up: a node cannot start later than its units' remaining work allows.
            let mut work = vec![0u32; target.core.units.len()];
            let mut by_height: Vec<u32> = (0..insts.len() as u32).collect();
            by_height.sort_unstable_by_key(|&node| (graph.heights[node as usize], !node));
            let mut ranks = graph.heights.clone();
            for node in by_height {
                let chain = graph
                    .outgoing(node)
                    .iter()
                    .map(|edge| ranks[edge.to as usize] + u32::from(edge.latency))
                    .max();
                let mut rank = ranks[node as usize].max(chain.unwrap_or(0));
                for resource in target
                    .timing(target.info(insts[node as usize].opcode).record.write)
                    .resources
                {
                    if let Some(&unit) = resource
                        .units
                        .iter()
                        .min_by_key(|&&unit| work[usize::from(unit)])
                    {
                        let done = &mut work[usize::from(unit)];
                        if resource.units.len() == 1 {
                            rank = rank.max(*done + u32::from(resource.cycles));
                            *done = rank;
                        }
                    }
                }
                ranks[node as usize] = rank;
            }
            ranks
        }
    }
}
