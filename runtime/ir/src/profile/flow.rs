//! Turns counts into the odds of branches. What the optimized code did not show follows from the rule
//! that as much leaves a block as enters it.

use super::Counts;
use crate::analysis::frequency;
use crate::{BlockId, BlockMap, Flags, Function, tuning};
use tdopt_asm::machine::Target;

/// A branch that ran less often than this share of its block had copies that unrolling dropped.
const WHOLE_BRANCH: f64 = 0.9;
/// Below this share, its copies tell nothing of its odds.
const TELLING_BRANCH: f64 = 0.3;

struct Flow {
    counts: BlockMap<Option<f64>>,
    /// The first edge stands for the calls of the function.
    edges: Vec<Option<f64>>,
    /// The blocks at the two ends of each.
    ends: Vec<[BlockId; 2]>,
    arriving: BlockMap<Vec<usize>>,
    /// In the order of the block's successors.
    leaving: BlockMap<Vec<usize>>,
}

/// Gives a function, whose odds have been guessed, the measured ones. Returns how often it was called.
pub fn apply(target: &Target, function: &mut Function, counts: &Counts) -> f64 {
    let (mut flow, cfg) = (Flow::new(function, counts), function.cfg());
    let seen = |id: BlockId| {
        counts
            .branches
            .get(&id.0)
            .filter(|seen| seen[0] > 0)
            .map(|seen| (seen[0] as f64, (seen[1] as f64 / seen[0] as f64).min(1.0)))
    };
    for &id in &cfg.order {
        if let (Some((runs, taken)), Some(count), &[first, second]) =
            (seen(id), flow.counts[id], &flow.leaving[id][..])
            && runs >= WHOLE_BRANCH * count
        {
            (flow.edges[first], flow.edges[second]) =
                (Some(count * taken), Some(count * (1.0 - taken)));
        }
    }
    flow.solve(cfg.order.clone());
    // What is still open gets the odds of the copies that were seen, and last of all the guessed ones.
    let (glimpsed, unseen): (Vec<BlockId>, Vec<BlockId>) = cfg
        .order
        .iter()
        .partition(|&&id| seen(id).is_some() && flow.counts[id].is_some());
    for id in glimpsed.into_iter().chain(unseen) {
        let block = &function[id];
        let is_telling = |&(runs, _): &(f64, f64)| {
            flow.counts[id].is_some_and(|count| runs >= TELLING_BRANCH * count)
        };
        let guess = |to: BlockId| match seen(id).filter(is_telling) {
            Some((_, taken)) => {
                if block.destination() == Some(to) {
                    taken
                } else {
                    1.0 - taken
                }
            }
            None => block.probability(to).into(),
        };
        let odds = Vec::from_iter(block.successors().map(guess));
        flow.complete(id, &odds);
        flow.solve(block.successors().collect());
    }
    for &id in &cfg.order {
        let edges = Vec::from_iter(
            flow.leaving[id]
                .iter()
                .map(|&edge| flow.edges[edge].unwrap_or(0.0)),
        );
        let (total, block) = (edges.iter().sum::<f64>(), &mut function[id]);
        // A way that was never seen is rarer than one in all these runs, but may still be taken.
        let unseen = (1.0 / (total + 2.0)).min(f64::from(tuning::RARE_WAY)) / 2.0;
        let share = |edge: &f64| (edge / total).clamp(unseen, 1.0 - unseen) as f32;
        if total == 0.0 {
            continue;
        } else if let Some(table) = &mut block.table {
            table.odds = Some(edges.iter().map(|edge| (edge / total) as f32).collect());
        } else if let (Some(_), [taken, _]) = (block.branch(target), &edges[..]) {
            block.taken = share(taken);
            block
                .insts
                .last_mut()
                .into_iter()
                .for_each(|branch| branch.flags.set(Flags::WEIGHED, true));
        }
    }
    function.is_measured = true;
    frequency::propagate(function);
    calls(function, counts)
}

/// How often a function with measured odds was called. Samples may miss the entry of one that they show
/// to be busy.
pub fn calls(function: &Function, counts: &Counts) -> f64 {
    let per_call: f32 = function
        .laid_out()
        .map(|(_, block)| block.weight * block.insts.len() as f32)
        .sum();
    counts.work as f64 / f64::from(per_call).max(1.0)
}

impl Flow {
    fn new(function: &Function, counts: &Counts) -> Flow {
        let mut flow = Flow {
            counts: function.per_block(None),
            edges: vec![None],
            ends: vec![[function.entry(); 2]],
            arriving: function.per_block(Vec::new()),
            leaving: function.per_block(Vec::new()),
        };
        flow.arriving[function.entry()].push(0);
        for &id in &function.cfg().order {
            flow.counts[id] = counts.blocks.get(&id.0).map(|&count| count as f64);
            for to in function[id].successors() {
                flow.leaving[id].push(flow.edges.len());
                flow.arriving[to].push(flow.edges.len());
                flow.edges.push(None);
                flow.ends.push([id, to]);
            }
        }
        flow
    }

    /// Ends because: a block is queued again only when a count or an edge has been found.
    fn solve(&mut self, mut queue: Vec<BlockId>) {
        while let Some(id) = queue.pop() {
            if self.balance(id, true) | self.balance(id, false) {
                let edges = self.arriving[id].iter().chain(&self.leaving[id]);
                queue.extend(
                    edges
                        .flat_map(|&edge| self.ends[edge])
                        .filter(|&other| other != id),
                );
                queue.push(id);
            }
        }
    }

    /// Says whether one side of a block has given its count, or its count one edge of that side.
    fn balance(&mut self, id: BlockId, is_arriving: bool) -> bool {
        let side = if is_arriving {
            &self.arriving[id]
        } else {
            &self.leaving[id]
        };
        let known: f64 = side.iter().filter_map(|&edge| self.edges[edge]).sum();
        let mut unknown = side
            .iter()
            .copied()
            .filter(|&edge| self.edges[edge].is_none());
        match (self.counts[id], unknown.next(), unknown.next()) {
            (None, None, _) if !side.is_empty() => self.counts[id] = Some(known),
            (Some(count), Some(edge), None) => self.edges[edge] = Some((count - known).max(0.0)),
            (Some(count), Some(edge), _) if count <= known => self.edges[edge] = Some(0.0),
            _ => return false,
        }
        true
    }

    /// Shares what is left of a block's count among its unknown ways out, by their `odds`.
    fn complete(&mut self, id: BlockId, odds: &[f64]) {
        let sum = |side: &[usize]| {
            side.iter()
                .filter_map(|&edge| self.edges[edge])
                .sum::<f64>()
        };
        let left = (self.counts[id].unwrap_or_else(|| sum(&self.arriving[id]))
            - sum(&self.leaving[id]))
        .max(0.0);
        let open = Vec::from_iter(
            self.leaving[id]
                .iter()
                .zip(odds)
                .filter(|each| self.edges[*each.0].is_none()),
        );
        let total: f64 = open.iter().map(|each| each.1).sum();
        for (&edge, odds) in open {
            self.edges[edge] = Some(left * odds / total.max(f64::MIN_POSITIVE));
        }
    }
}
