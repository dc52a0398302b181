//! Scheduling across blocks. Instructions move one at a time, up into the idle slots of a block that
//! dominates theirs, or down into the successors that need them.
//!
//! Branch probabilities are guesses, so each move is priced on all the paths that it touches, with
//! the pipeline's state carried over their edges. [`super::motion`] says which moves are legal.
//! Ends because: each block takes part in a limited number of rounds.

use super::blocks::main_predecessor;
use super::motion::{self, Map, Route};
use smallvec::SmallVec;
use tdopt_asm::machine::Target;
use tdopt_asm::pipeline::{Carry, Pipeline};
use tdopt_ir::{BlockId, BlockMap, Function, Inst, cost, tuning};

/// Longer blocks have work enough of their own, and take long to price.
const LONGEST_BLOCK: usize = 160;
const MOST_ROUNDS: usize = 8;
/// How far from an edge an instruction may be taken or put.
const DEPTH: usize = 8;
/// How many later blocks are looked at for work to take up.
const MOST_SOURCES: usize = 6;
const MOST_PLACES: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Hoisted,
    Sunk,
    /// Moved, with a copy on each other path to make up for it.
    Copied,
}

struct Move {
    kind: Kind,
    origin: Option<u32>,
    /// The new contents of blocks.
    blocks: SmallVec<[(BlockId, Vec<Inst>); 3]>,
    /// The way along which a hoisted result now lives, and its place in the first block.
    route: Option<(usize, usize)>,
}

struct Tracer<'a> {
    target: &'a Target,
    function: &'a mut Function,
    map: Map<'a>,
    places: BlockMap<u32>,
    fetch_prices: BlockMap<f32>,
    pipeline: Pipeline<'a>,
    /// The state after each block, when it is entered from its main predecessor.
    exits: BlockMap<Option<Carry>>,
    /// The blocks whose exit may have changed since all were first timed.
    has_new_exit: BlockMap<bool>,
    /// The places in each block before which issue slots go unused.
    gaps: BlockMap<SmallVec<[usize; 4]>>,
    /// The cycles in a call of the function that pay for one more instruction; `None` if none do.
    price_of_growth: Option<f32>,
    best: Option<(f32, Move)>,
}

/// Jumps must be closed, and the function understood as a whole. Tells `note` of each move.
pub fn trace(
    target: &Target,
    function: &mut Function,
    price_of_growth: Option<f32>,
    mut note: impl FnMut(Kind, Option<u32>),
) {
    let map = Map::new(target, function);
    let mut tracer = Tracer {
        target,
        fetch_prices: cost::fetch_prices(target, function),
        map,
        places: cost::places(function),
        function,
        pipeline: Pipeline::new(target),
        exits: BlockMap::new(),
        has_new_exit: BlockMap::new(),
        gaps: BlockMap::new(),
        price_of_growth,
        best: None,
    };
    let order = tracer.map.cfg.order.clone();
    order.iter().for_each(|&id| tracer.retime(id));
    tracer.has_new_exit.clear();
    for id in order {
        let from = main_predecessor(tracer.function, &tracer.map.cfg, id);
        if from.is_some_and(|from| tracer.has_new_exit[from]) {
            tracer.retime(id);
        }
        for _ in 0..MOST_ROUNDS {
            let Some((kind, origin)) = tracer.improve(id) else {
                break;
            };
            note(kind, origin);
        }
    }
}

impl Tracer<'_> {
    fn takes_part(&self, id: BlockId) -> bool {
        self.function[id].insts.len() <= LONGEST_BLOCK && !self.function[id].is_hub()
    }

    /// Makes the best move that starts or ends in a block, if any gains.
    fn improve(&mut self, id: BlockId) -> Option<(Kind, Option<u32>)> {
        self.takes_part(id).then_some(())?;
        let routes = self.routes(id);
        for (number, route) in routes.iter().enumerate() {
            self.try_hoists(route, number);
        }
        self.try_sinks(id);
        self.try_copies(id);
        let (_, mut chosen) = self.best.take()?;
        self.exchange(&mut chosen);
        if let Some((number, place)) = chosen.route {
            let written = self.function[id].insts[place].own_writes(self.target);
            self.map.occupy(&routes[number], written);
        }
        // The lowest block comes last in each kind of move.
        for (changed, _) in chosen.blocks.iter().rev() {
            self.map.refresh(self.function, *changed);
        }
        chosen.blocks.iter().for_each(|each| self.retime(each.0));
        Some((chosen.kind, chosen.origin))
    }

    /// To the nearest blocks that a block dominates.
    fn routes(&self, id: BlockId) -> Vec<Route> {
        let (function, cfg) = (&*self.function, &self.map.cfg);
        let mut seen = SmallVec::<[BlockId; 8]>::from_slice(&[id]);
        let mut next = 0;
        while let Some(&from) = seen
            .get(next)
            .filter(|_| next == 0 || !self.gaps[id].is_empty())
        {
            for to in function[from].successors() {
                if seen.len() <= MOST_SOURCES && !seen.contains(&to) && !cfg.is_retreating(from, to)
                {
                    seen.push(to);
                }
            }
            next += 1;
        }
        let short = seen[1..].iter().filter(|&&to| self.takes_part(to));
        short
            .filter_map(|&to| self.map.route(function, id, to))
            .collect()
    }

    /// Where a block could take an instruction from below: in its last gaps, and at its end.
    fn last_places(&self, id: BlockId, with_end: bool) -> SmallVec<[usize; 4]> {
        let end = self.function[id].body_length(self.target);
        let gaps = self.gaps[id].iter().rev().copied();
        let near = gaps.filter(|&place| place <= end && place + 2 * DEPTH > end);
        let mut places: SmallVec<[usize; 4]> = near.take(MOST_PLACES).collect();
        if with_end && !places.contains(&end) {
            places.push(end);
        }
        places
    }

    fn starts_slowly(&self, id: BlockId) -> bool {
        self.gaps[id].first().is_some_and(|&gap| gap < DEPTH)
    }

    fn try_hoists(&mut self, route: &Route, number: usize) {
        let target = self.target;
        let places = self.last_places(route.from, self.starts_slowly(route.to));
        let mut before = None;
        for index in 0..self.function[route.to].body_length(target).min(2 * DEPTH) {
            for &place in &places {
                let Some([upper, lower]) = self.map.hoist(self.function, route, index, place)
                else {
                    continue;
                };
                let hoist = Move {
                    kind: Kind::Hoisted,
                    origin: upper[place].origin,
                    blocks: [(route.from, upper), (route.to, lower)]
                        .into_iter()
                        .collect(),
                    route: Some((number, place)),
                };
                self.offer(hoist, &mut before);
            }
        }
    }

    fn try_sinks(&mut self, id: BlockId) {
        let (target, end) = (self.target, self.function[id].body_length(self.target));
        for index in end.saturating_sub(2 * DEPTH)..end {
            let insts = &self.function[id].insts;
            let Some(takers) = self.map.takers(self.function, id, &insts[index]) else {
                continue;
            };
            let inst = insts[index].clone();
            let is_copied = takers.len() > 1;
            let is_long = |&to: &BlockId| !self.takes_part(to);
            let (before, after) = (&insts[..index], &insts[index + 1..]);
            if (is_copied && !self.may_copy(id))
                || takers.iter().any(is_long)
                || !motion::can_sink(target, &inst, after)
            {
                continue;
            }
            let lower = takers.iter().map(|&to| {
                (
                    to,
                    [std::slice::from_ref(&inst), &self.function[to].insts].concat(),
                )
            });
            let sink = Move {
                kind: if is_copied { Kind::Copied } else { Kind::Sunk },
                origin: inst.origin,
                blocks: [(id, [before, after].concat())]
                    .into_iter()
                    .chain(lower)
                    .collect(),
                route: None,
            };
            self.offer(sink, &mut None);
        }
    }

    fn may_copy(&self, id: BlockId) -> bool {
        self.price_of_growth
            .is_some_and(|price| self.function[id].weight > price)
    }

    /// Up from a block where two paths meet, into both.
    fn try_copies(&mut self, id: BlockId) {
        let (function, mut before) = (&*self.function, None);
        let &[first, second] = self.map.cfg.predecessors(id) else {
            return;
        };
        let is_fit = |from: BlockId| from != id && self.takes_part(from);
        let is_closed = !function[id].is_entry && id != function.entry();
        if !(self.may_copy(id) && is_closed && is_fit(first) && is_fit(second)) {
            return;
        }
        let routes = [first, second].map(|from| self.map.edge(function, from, id));
        let places = [first, second].map(|from| self.last_places(from, true));
        for index in 0..function[id].body_length(self.target).min(DEPTH) {
            let hoisted = |side: usize| {
                let mut each = places[side].iter();
                each.find_map(|&place| self.map.hoist(self.function, &routes[side], index, place))
            };
            let Some(([one, lower], [other, _])) =
                hoisted(0).and_then(|one| Some((one, hoisted(1)?)))
            else {
                continue;
            };
            let copy = Move {
                kind: Kind::Copied,
                origin: self.function[id].insts[index].origin,
                blocks: [(first, one), (second, other), (id, lower)]
                    .into_iter()
                    .collect(),
                route: None,
            };
            self.offer(copy, &mut before);
        }
    }

    /// `before` keeps the price of the blocks as they stand, for other moves among the same blocks.
    fn offer(&mut self, mut offered: Move, before: &mut Option<SmallVec<[f32; 3]>>) {
        let ids: SmallVec<[BlockId; 3]> = offered.blocks.iter().map(|each| each.0).collect();
        let before = before.get_or_insert_with(|| self.price(&ids));
        let old_bytes = self.bytes(&ids);
        self.exchange(&mut offered);
        let (after, has_grown) = (self.price(&ids), self.bytes(&ids) > old_bytes);
        self.exchange(&mut offered);
        let caution = if offered.kind == Kind::Hoisted {
            tuning::TRACE_CAUTION
        } else {
            1.0
        };
        let gains = before
            .iter()
            .zip(after)
            .map(|(before, after)| before - after);
        let mut gain: f32 = gains.map(|gain| gain.min(gain * caution)).sum();
        if has_grown {
            gain -= self.price_of_growth.unwrap_or(f32::INFINITY);
        }
        // Sums of weighted cycles differ in their last digits when nothing is gained.
        let noise = 1e-3
            * ids
                .iter()
                .map(|&id| self.function[id].weight)
                .fold(0.0, f32::max);
        if gain > self.best.as_ref().map_or(0.0, |best| best.0) + noise {
            self.best = Some((gain, offered));
        }
    }

    fn exchange(&mut self, each: &mut Move) {
        for (id, insts) in &mut each.blocks {
            std::mem::swap(&mut self.function[*id].insts, insts);
        }
    }

    fn bytes(&self, ids: &[BlockId]) -> u32 {
        let insts = ids.iter().flat_map(|&id| &self.function[id].insts);
        insts
            .map(|inst| inst.size(self.target, self.function.features))
            .sum()
    }

    fn penalty(&self, from: BlockId, to: BlockId) -> u32 {
        cost::penalty(self.target, self.function, &self.places, from, to)
    }

    /// The weighted cycles of each block, with what it makes its successors wait for.
    fn price(&mut self, ids: &[BlockId]) -> SmallVec<[f32; 3]> {
        let (target, function) = (self.target, &*self.function);
        let mut exits = SmallVec::<[Option<Carry>; 3]>::new();
        let mut prices = SmallVec::new();
        for (number, &id) in ids.iter().enumerate() {
            let block = &function[id];
            let main = |id| main_predecessor(function, &self.map.cfg, id);
            let penalty = main(id).map_or(0, |from| self.penalty(from, id));
            let carry = main(id).and_then(|from| {
                let changed = ids[..number].iter().position(|&each| each == from);
                changed.map_or(&self.exits[from], |at| &exits[at]).as_ref()
            });
            let mut time =
                cost::time_after(target, &mut self.pipeline, carry, penalty, &block.insts);
            let exit = self.pipeline.carry();
            for to in block.successors().take(2) {
                if !(ids[number + 1..].contains(&to) && main(to) == Some(id)) {
                    let (penalty, head) = (
                        self.penalty(id, to),
                        cost::head(target, &function[to].insts),
                    );
                    let delay = cost::delay(
                        target,
                        &mut self.pipeline,
                        exit.as_ref(),
                        penalty,
                        head.iter(),
                    );
                    time += block.probability(to) * delay;
                }
            }
            if self.fetch_prices[id] > 0.0 {
                time += self.fetch_prices[id] * self.bytes(&[id]) as f32;
            }
            exits.push(exit);
            prices.push(block.weight * time);
        }
        prices
    }

    /// Finds a block's gaps and the state that it leaves.
    fn retime(&mut self, id: BlockId) {
        let (target, from) = (
            self.target,
            main_predecessor(self.function, &self.map.cfg, id),
        );
        let penalty = from.map_or(0, |from| self.penalty(from, id));
        let (pipeline, gaps) = (&mut self.pipeline, &mut self.gaps[id]);
        pipeline.resume(from.and_then(|from| self.exits[from].as_ref()));
        pipeline.lose(penalty.into());
        gaps.clear();
        for (place, inst) in self.function[id].insts.iter().enumerate() {
            let now = pipeline.now();
            let issue = cost::issue(target, pipeline, inst, 0);
            // Without interlocks, a branch waits for all results.
            let is_last_slot = !target.core.has_interlocks && inst.destination().is_some();
            if is_last_slot || issue.is_some_and(|each| each.cycle > now) {
                gaps.push(place);
            }
        }
        let (exit, is_new) = (&mut self.exits[id], &mut self.has_new_exit[id]);
        *is_new |= exit.is_some();
        *exit = pipeline.carry();
        *is_new |= exit.is_some();
    }
}
