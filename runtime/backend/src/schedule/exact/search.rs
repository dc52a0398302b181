//! Branch and bound over the orders of a region, breadth first.
//!
//! Each layer holds the partial orders of one length. Two that have issued the same instructions and
//! leave the pipeline in the same state are one, and an order whose bound reaches the ceiling is
//! dropped. If a layer is still too wide it keeps its most promising orders, and the least bound among
//! the others is all that the search can then prove.

use super::problem::{Node, Problem, RESOURCES, WINDOW};
use super::values::BANKS;
use rustc_hash::{FxHashMap, FxHasher};
use smallvec::SmallVec;
use std::collections::hash_map::Entry;
use std::hash::{Hash, Hasher};
use tdopt_asm::pipeline::slots::Slots;
use tdopt_asm::pipeline::{Cause, Issue};

pub(super) struct Found {
    /// Whole orders below the ceiling, the shortest first.
    pub orders: Vec<Vec<u32>>,
    /// No order takes fewer slots. It is at most the ceiling.
    pub least: u32,
    /// A wider search would have looked at more.
    pub was_cut: bool,
    /// Some orders were passed over lest the registers run out.
    pub was_cautious: bool,
    pub steps: u64,
}

/// How the search keeps within the registers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Caution {
    /// A node may come early only if so many registers would stay free were the others to follow in
    /// their old order. There is then always a way on.
    Margin(i32),
    /// Any node may come next for which a register is free, which can lead into a dead end.
    None,
}

/// The nodes that have issued: all before `oldest`, and those from there on that have a bit.
#[derive(Clone, Copy, Default, Hash)]
struct Issued {
    oldest: u32,
    bits: u64,
}

impl Issued {
    #[inline]
    fn has(self, node: u32) -> bool {
        node.checked_sub(self.oldest)
            .is_none_or(|at| at < WINDOW && self.bits >> at & 1 != 0)
    }

    #[inline]
    fn with(self, node: u32) -> Issued {
        let bits = self.bits | 1 << (node - self.oldest);
        Issued {
            oldest: self.oldest + bits.trailing_ones(),
            bits: bits.checked_shr(bits.trailing_ones()).unwrap_or(0),
        }
    }
}

/// What the instructions that have not issued still need.
#[derive(Clone, Copy, Default)]
struct Rest {
    slots: u32,
    openers: u32,
    heights: u32,
    work: [u32; RESOURCES],
    /// The place in `by_tail` of the first of them.
    longest: u32,
}

struct State {
    issued: Issued,
    slots: Slots,
    /// The nodes that wait for a result, with the cycle in which it arrives. Sorted.
    waits: SmallVec<[(u16, u16); 8]>,
    drained: u32,
    rest: Rest,
    live: [i32; BANKS],
    bound: u32,
    /// The bound that the issue slots alone give.
    by_slots: u32,
    /// Its parent's entry in the trail, and the node that it added.
    step: (u32, u32),
}

/// The bound before anything has issued.
pub(super) fn first_bound(problem: &Problem) -> u32 {
    State::first(problem).bound
}

/// Keeps `breadth` orders in a layer.
pub(super) fn search(problem: &Problem, ceiling: u32, breadth: usize, caution: Caution) -> Found {
    let mut found = Found {
        orders: Vec::new(),
        least: ceiling,
        was_cut: false,
        was_cautious: false,
        steps: 0,
    };
    let (mut layer, mut children) = (vec![State::first(problem)], Vec::<Option<State>>::new());
    let (mut trail, mut ranks) = (Vec::new(), Vec::new());
    let mut known = FxHashMap::default();
    for _ in &problem.nodes {
        for state in layer.drain(..) {
            trail.push(state.step);
            let is_whole = state.choices(problem, caution, |node, live| {
                found.steps += 1;
                let Some(child) =
                    state.child(problem, (trail.len() as u32 - 1, node), live, ceiling)
                else {
                    return;
                };
                let rank = (
                    child.bound + child.by_slots,
                    child.rest.heights,
                    children.len(),
                );
                match known.entry(child.future()) {
                    Entry::Vacant(entry) => {
                        entry.insert(children.len());
                        ranks.push(rank);
                        children.push(Some(child));
                    }
                    Entry::Occupied(entry) => {
                        let at = *entry.get();
                        if children[at]
                            .as_ref()
                            .is_some_and(|old| child.slots.cycle < old.slots.cycle)
                        {
                            (ranks[at], children[at]) = ((rank.0, rank.1, at), Some(child));
                        }
                    }
                }
            });
            if !is_whole {
                (found.least, found.was_cautious) = (found.least.min(state.bound), true);
            }
        }
        ranks.sort_unstable();
        for (place, (.., at)) in ranks.drain(..).enumerate() {
            if place < breadth {
                layer.extend(children[at].take());
            } else if let Some(child) = &children[at] {
                (found.least, found.was_cut) = (found.least.min(child.bound), true);
            }
        }
        children.clear();
        known.clear();
    }
    for state in &layer {
        found.least = found.least.min(state.bound);
        let steps = std::iter::successors(Some(state.step), |step| Some(trail[step.0 as usize]));
        let mut order: Vec<u32> = steps.take(problem.nodes.len()).map(|step| step.1).collect();
        order.reverse();
        found.orders.push(order);
    }
    found
}

impl State {
    fn first(problem: &Problem) -> State {
        let mut state = State {
            issued: Issued::default(),
            slots: problem.entry.clone(),
            waits: problem.entry_waits.clone(),
            drained: 0,
            rest: Rest::default(),
            live: [0; BANKS],
            bound: 0,
            by_slots: 0,
            step: (0, 0),
        };
        for node in &problem.nodes {
            let rest = &mut state.rest;
            rest.slots += node.slots;
            rest.openers += u32::from(node.opens_cycle);
            rest.heights += node.height;
            (rest.work.iter_mut().zip(node.work)).for_each(|(all, own)| *all += u32::from(own));
        }
        let entering = problem
            .values
            .each
            .iter()
            .filter(|value| value.def.is_none());
        entering
            .filter_map(|value| value.bank)
            .for_each(|bank| state.live[bank] += 1);
        state.set_bound(problem);
        state
    }

    /// Gives `visit` each node that may come next, with the values that are then live. Returns false
    /// if caution, or the window, ruled any out.
    fn choices(
        &self,
        problem: &Problem,
        caution: Caution,
        mut visit: impl FnMut(u32, [i32; BANKS]),
    ) -> bool {
        let (issued, count) = (self.issued, problem.nodes.len() as u32);
        let free = count - u32::from(problem.keeps_last && issued.oldest + 1 < count);
        let mut is_whole = free <= issued.oldest + WINDOW;
        let (mut in_order, mut peak) = (self.live, self.live);
        for at in 0..(free - issued.oldest).min(WINDOW) {
            if issued.bits >> at & 1 != 0 {
                continue;
            }
            let (number, node) = (
                issued.oldest + at,
                &problem.nodes[(issued.oldest + at) as usize],
            );
            if node.after.checked_shr(WINDOW - at).unwrap_or(0) & !issued.bits == 0 {
                let is_read_later = |user: u32| user != number && !issued.has(user);
                let (during, after) = pressure(problem, node, self.live, is_read_later);
                let room = problem.values.room;
                let fits = (0..BANKS).all(|bank| during[bank] <= room[bank]);
                let is_safe = |margin: i32| {
                    (0..BANKS).all(|bank| {
                        let growth = after[bank] - self.live[bank];
                        growth <= 0 || peak[bank] + growth + margin <= room[bank]
                    })
                };
                match caution {
                    Caution::Margin(_) if at == 0 => visit(number, after),
                    _ if !fits => {}
                    Caution::Margin(margin) if !is_safe(margin) => is_whole = false,
                    _ => visit(number, after),
                }
            }
            if caution == Caution::None {
                continue;
            }
            let is_read_later = |user: u32| user > number && !issued.has(user);
            let (during, after) = pressure(problem, node, in_order, is_read_later);
            in_order = after;
            peak = std::array::from_fn(|bank| peak[bank].max(during[bank]));
        }
        is_whole
    }

    fn child(
        &self,
        problem: &Problem,
        step: (u32, u32),
        live: [i32; BANKS],
        ceiling: u32,
    ) -> Option<State> {
        let (target, number, width) = (problem.target, step.1, problem.width());
        let node = &problem.nodes[number as usize];
        let wait = self.waits.iter().find(|wait| u32::from(wait.0) == number);
        let mut issue = Issue {
            cycle: self.slots.now().max(wait.map_or(0, |wait| wait.1.into())),
            cause: Cause::None,
        };
        if node.record.parts.is_empty() {
            self.slots.await_start(target, node.record, &mut issue);
        }
        (issue.cycle as u32 * width + node.tail.max(self.rest.slots) < ceiling).then_some(())?;
        let mut slots = self.slots.clone();
        slots.take(target, node.record, &mut issue, number);
        let (issued, mut rest) = (self.issued.with(number), self.rest);
        rest.slots -= node.slots;
        rest.openers -= u32::from(node.opens_cycle);
        rest.heights -= node.height;
        (rest.work.iter_mut().zip(node.work)).for_each(|(all, own)| *all -= u32::from(own));
        while (problem.by_tail.get(rest.longest as usize)).is_some_and(|&each| issued.has(each)) {
            rest.longest += 1;
        }
        let mut waits = SmallVec::<[(u16, u16); 8]>::new();
        waits.extend(
            self.waits
                .iter()
                .copied()
                .filter(|wait| u64::from(wait.1) > slots.now()),
        );
        for &(reader, latency) in node.delays.iter().filter(|each| !issued.has(each.0.into())) {
            let arrival = u16::try_from(issue.cycle + u64::from(latency)).ok()?;
            match waits.binary_search_by_key(&reader, |wait| wait.0) {
                Ok(at) => waits[at].1 = waits[at].1.max(arrival),
                Err(at) if u64::from(arrival) > slots.now() => waits.insert(at, (reader, arrival)),
                Err(_) => {}
            }
        }
        let mut child = State {
            issued,
            slots,
            waits,
            drained: self.drained.max(if node.drain > 0 {
                issue.cycle as u32 + node.drain
            } else {
                0
            }),
            rest,
            live,
            bound: self.bound.max(
                issue.cycle as u32 * width + u32::from(node.record.parts.is_empty()) * node.tail,
            ),
            by_slots: 0,
            step,
        };
        child.set_bound(problem);
        (child.bound < ceiling).then_some(child)
    }

    fn set_bound(&mut self, problem: &Problem) {
        let (width, rest) = (problem.width(), &self.rest);
        let (now, position) = (
            self.slots.now() as u32,
            self.slots.position(problem.target) as u32,
        );
        self.by_slots = position + rest.slots;
        if let Some(later) = rest.openers.checked_sub(1) {
            self.by_slots = match problem.lonely_latency {
                // After each opener but the last, the rest of its cycle or all the next is lost.
                Some(latency) => {
                    let first = (self.slots.completion() as u32).saturating_sub(latency) * width;
                    self.by_slots + later * (width - 1) + first.saturating_sub(position).min(width)
                }
                None => self.by_slots.max((now + later) * width + 1),
            };
        }
        let tail = |node: u32| problem.nodes[node as usize].tail;
        let longest = problem.by_tail.get(rest.longest as usize);
        let mut bound = self
            .by_slots
            .max(longest.map_or(0, |&node| now * width + tail(node)));
        for &(node, arrival) in &self.waits {
            bound = bound.max(u32::from(arrival) * width + tail(node.into()));
        }
        for (resource, &work) in problem
            .resources
            .iter()
            .zip(&rest.work)
            .filter(|each| *each.1 > 0)
        {
            let free = resource
                .units
                .iter()
                .map(|&unit| self.slots.free_from(unit) as u32);
            let start = free.min().unwrap_or(0).max(now);
            let busy = work.div_ceil(resource.units.len() as u32);
            bound = bound
                .max((start + busy.saturating_sub(resource.longest_job)) * width + resource.tail);
        }
        if !problem.target.core.has_interlocks {
            bound = bound.next_multiple_of(width).max(self.drained * width);
        }
        self.bound = self.bound.max(bound);
    }

    /// The same for states whose futures differ only by a number of cycles.
    fn future(&self) -> u64 {
        let (mut hasher, now) = (FxHasher::default(), self.slots.cycle as u32);
        self.issued.hash(&mut hasher);
        self.slots.hash_future(&mut hasher);
        hasher.write_u32(self.drained.saturating_sub(now));
        for &(node, arrival) in &self.waits {
            hasher.write_u32(u32::from(node) << 16 | (u32::from(arrival) - now));
        }
        hasher.finish()
    }
}

/// How many registers of each bank are taken while a node issues, and after it.
#[inline]
fn pressure(
    problem: &Problem,
    node: &Node,
    before: [i32; BANKS],
    is_read_later: impl Fn(u32) -> bool,
) -> ([i32; BANKS], [i32; BANKS]) {
    let (mut during, mut after) = (before, before);
    let value = |number: &u16| &problem.values.each[usize::from(*number)];
    for value in node.uses.iter().map(value) {
        if !value.outlives && !value.users.iter().rev().any(|&user| is_read_later(user)) {
            let bank = value.bank.unwrap_or(0);
            after[bank] -= 1;
            during[bank] -= i32::from(!node.record.has_distinct_outputs);
        }
    }
    for value in node.defs.iter().map(value) {
        let bank = value.bank.unwrap_or(0);
        during[bank] += 1;
        after[bank] += i32::from(value.outlives || !value.users.is_empty());
    }
    (during, after)
}
