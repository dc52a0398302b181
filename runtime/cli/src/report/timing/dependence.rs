//! A block's dependences, and the longest chain of them.

use super::{Chain, Link, StepId, Subject};
use tdopt_asm::machine::BARRIER;
use tdopt_asm::pipeline::Cycle;
use tdopt_ir::BlockId;
use tdopt_ir::dependence::{Dependence, Graph};

/// Longer runs are cut, as accesses that may alias have quadratically many dependences.
const LONGEST_RUN: usize = 2000;

/// Sorted by their later instruction. None crosses a call, or text that is not understood.
pub(super) fn links(subject: &Subject, graph: &mut Graph, block: BlockId) -> Vec<Link> {
    let (mut links, mut first) = (Vec::new(), subject.firsts[block]);
    let regions = subject.function[block]
        .insts
        .split_inclusive(|inst| inst.transfer.is_some());
    for run in regions.flat_map(|region| region.chunks(LONGEST_RUN)) {
        let known = run.len() - usize::from(run[run.len() - 1].opcode == BARRIER);
        graph.build(subject.target, &run[..known], false);
        links.extend(graph.edges.iter().map(|edge| Link {
            from: first + edge.from,
            to: first + edge.to,
            latency: edge.latency,
            kind: edge.kind,
        }));
        first += run.len() as StepId;
    }
    // Of the dependences between two instructions, the strongest says all.
    links.sort_by_key(|link| (link.to, link.from, !link.latency, link.kind as u8));
    links.dedup_by_key(|link| (link.to, link.from));
    links
}

/// Its length runs from the first issue to the last, as a block's does.
pub(super) fn critical_path(subject: &Subject, block: BlockId, links: &[Link]) -> Chain {
    let first = subject.firsts[block];
    // For each instruction: the earliest cycle, the values passed on the way, and the link before.
    let mut longest = vec![((0, 0), None); subject.function[block].insts.len()];
    for link in links {
        let (from, to) = ((link.from - first) as usize, (link.to - first) as usize);
        let (cycle, values): (Cycle, u32) = longest[from].0;
        let length = (
            cycle + Cycle::from(link.latency),
            values + u32::from(link.kind == Dependence::Flow),
        );
        if length > longest[to].0 {
            longest[to] = (length, Some(from));
        }
    }
    let ends = (0..longest.len()).filter(|&index| longest[index].1.is_some());
    let Some(end) = ends.rev().max_by_key(|&index| longest[index].0) else {
        return Chain::default();
    };
    let backward = std::iter::successors(Some(end), |&index| longest[index].1);
    let mut instructions =
        Vec::from_iter(backward.map(|index| subject.place(first + index as StepId)));
    instructions.reverse();
    Chain {
        cycles: longest[end].0.0 + 1,
        instructions,
    }
}
