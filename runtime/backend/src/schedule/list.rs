//! List scheduling: cycle by cycle, the ready instruction with the longest chain behind it.
//! Ties go by source order.

use tdopt_asm::machine::Target;
use tdopt_asm::pipeline::{Cycle, Pipeline};
use tdopt_ir::Inst;
use tdopt_ir::dependence::Graph;

/// How many ready instructions are tried at each step, which keeps the time linear.
const WINDOW: usize = 24;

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
    keeps_last: bool,
    mut trace: Option<&mut Vec<Step>>,
) -> Vec<u32> {
    let free = insts.len() as u32 - u32::from(keeps_last);
    let key = |node: u32| (graph.heights[node as usize], !node);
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
        let issue = tdopt_ir::cost::issue(target, pipeline, &insts[free as usize], free);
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
