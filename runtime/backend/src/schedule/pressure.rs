//! Scheduling before allocation, where registers are the scarce resource.
//!
//! One aim is the order that spills least: several greedy orders are tried, and each is judged by
//! Belady's rule. The other hides latency while registers last, and falls back on the order that it
//! was given when they run out, as Goodman and Hsu's integrated prepass scheduling does.

use crate::regalloc::is_rematerializable;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use tdopt_asm::machine::Target;
use tdopt_asm::pipeline::{Cycle, Pipeline};
use tdopt_ir::dependence::Graph;
use tdopt_ir::ssa::{SsaFunction, VarLiveness};
use tdopt_ir::{Inst, Var, cost};

const LONGEST_REGION: usize = 6000;
/// How far ahead of the given order an instruction may be taken to hide latency.
const LOOKAHEAD: usize = 64;
/// How many ready instructions a greedy order looks at.
const WINDOW: usize = 96;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aim {
    FewRegisters,
    /// Leaves so many registers unused.
    FewStalls {
        margin: u32,
    },
    /// In loops of one block, takes the first instruction that need not wait, even if values that
    /// only pass through the loop must then be spilled around it.
    BusyLoops,
}

/// The aims worth trying in turn, each on the result of the one before.
pub fn aims(target: &Target, is_for_size: bool, is_thorough: bool) -> Vec<Aim> {
    let has_long_latency = target.core.issue_width > 1
        || target
            .core
            .writes
            .iter()
            .any(|write| write.latency > 2 && write.stall == 0 && !write.depends_on_data);
    let margins: &[u32] = if has_long_latency && !is_for_size {
        &[12, 2]
    } else {
        &[]
    };
    std::iter::once(Aim::FewRegisters)
        .chain(margins.iter().map(|&margin| Aim::FewStalls { margin }))
        .chain(is_thorough.then_some(Aim::BusyLoops))
        .collect()
}

/// A region's values, numbered from 0.
struct Values {
    uses: Vec<SmallVec<[u32; 4]>>,
    defs: Vec<SmallVec<[u32; 2]>>,
    each: Vec<Occupant>,
    /// By bank: the registers there are, and how many values only pass through.
    room: Vec<(u32, u32)>,
}

#[derive(Clone, Copy, Default)]
struct Occupant {
    bank: usize,
    readers: u32,
    is_born: bool,
    outlives: bool,
    is_constant: bool,
}

/// Returns how many regions changed.
pub fn reorder(target: &Target, function: &mut SsaFunction, aim: Aim) -> u32 {
    let cfg = function.cfg();
    let liveness = VarLiveness::new(target, function);
    let (mut graph, mut pipeline, mut changes) = (Graph::default(), Pipeline::new(target), 0);
    for &id in &cfg.order {
        if aim == Aim::BusyLoops && function[id].successors().all(|to| to != id) {
            continue;
        }
        let mut live: FxHashSet<Var> = liveness.leaving(id).iter().copied().collect();
        let mut end = function[id].insts.len();
        while end > 0 {
            let insts = &function[id].insts[..end];
            let keeps_last =
                insts[end - 1].is_boundary() || target.info(insts[end - 1].opcode).is_terminator();
            let start = insts[..end - 1]
                .iter()
                .rposition(Inst::is_boundary)
                .map_or(0, |place| place + 1)
                .max(end.saturating_sub(LONGEST_REGION));
            let insts = &insts[start..];
            let order = (insts.len() > 3)
                .then(|| Values::new(target, function, insts, &live))
                .and_then(|values| match aim {
                    Aim::FewRegisters => {
                        for_registers(target, insts, &values, &mut graph, keeps_last)
                    }
                    _ => for_stalls(
                        target,
                        insts,
                        &values,
                        &mut graph,
                        &mut pipeline,
                        keeps_last,
                        aim,
                    ),
                });
            for inst in insts.iter().rev() {
                inst.defs(target).for_each(|var| _ = live.remove(&var));
                live.extend(inst.uses(target).filter(|var| var.is_virtual()));
            }
            if let Some(order) = order {
                let arranged = graph.arrange(target, insts, &order);
                function[id].insts.splice(start..end, arranged);
                changes += 1;
            }
            end = start;
        }
    }
    changes
}

impl Values {
    fn new(
        target: &Target,
        function: &SsaFunction,
        insts: &[Inst],
        live_after: &FxHashSet<Var>,
    ) -> Values {
        let banks = 0..target.isa.banks.len();
        let room = banks
            .map(|bank| (function.allocatable_in(target, bank).len() as u32, 0))
            .collect();
        let mut values = Values {
            uses: Vec::new(),
            defs: Vec::new(),
            each: Vec::new(),
            room,
        };
        let mut numbers: FxHashMap<Var, u32> = FxHashMap::default();
        for inst in insts {
            let mut number = |var: Var| {
                *numbers.entry(var).or_insert_with(|| {
                    values.each.push(Occupant {
                        bank: function.var(var).bank.into(),
                        outlives: live_after.contains(&var),
                        ..Occupant::default()
                    });
                    values.each.len() as u32 - 1
                })
            };
            let mut uses: SmallVec<[u32; 4]> = inst
                .uses(target)
                .filter(|var| var.is_virtual())
                .map(&mut number)
                .collect();
            let defs: SmallVec<[u32; 2]> = inst
                .defs(target)
                .filter(|var| var.is_virtual())
                .map(&mut number)
                .collect();
            uses.sort_unstable();
            uses.dedup();
            uses.iter()
                .for_each(|&value| values.each[value as usize].readers += 1);
            for &value in &defs {
                (
                    values.each[value as usize].is_born,
                    values.each[value as usize].is_constant,
                ) = (true, is_rematerializable(target, inst));
            }
            values.uses.push(uses);
            values.defs.push(defs);
        }
        live_after
            .iter()
            .filter(|var| !numbers.contains_key(var))
            .for_each(|&var| values.room[usize::from(function.var(var).bank)].1 += 1);
        values
    }

    /// The stores and reloads that an order needs, by Belady's rule.
    fn spills(&self, order: &[u32]) -> u32 {
        let mut next = vec![u32::MAX; self.each.len()];
        let mut following: Vec<SmallVec<[u32; 4]>> = vec![SmallVec::new(); order.len()];
        for (place, &node) in order.iter().enumerate().rev() {
            following[place] = self.uses[node as usize]
                .iter()
                .chain(&self.defs[node as usize])
                .map(|&value| next[value as usize])
                .collect();
            self.uses[node as usize]
                .iter()
                .for_each(|&value| next[value as usize] = place as u32);
        }
        let mut spills = 0;
        for (bank, &(registers, passing)) in
            self.room.iter().enumerate().filter(|(_, room)| room.0 > 0)
        {
            let room = registers.saturating_sub(passing.min(4)).max(4) as usize;
            let mut is_stored: Vec<bool> =
                self.each.iter().map(|value| value.is_constant).collect();
            let mut held: Vec<(u32, u32)> = (0..)
                .zip(&self.each)
                .filter(|(_, value)| !value.is_born && value.bank == bank)
                .map(|(value, _)| (next[value as usize], value))
                .collect();
            held.sort_unstable();
            held.drain(room.min(held.len())..)
                .for_each(|(_, value)| is_stored[value as usize] = true);
            for (&node, following) in order.iter().zip(&following) {
                let (uses, defs) = (&self.uses[node as usize], &self.defs[node as usize]);
                for ((place, &value), &next) in uses
                    .iter()
                    .chain(defs)
                    .enumerate()
                    .zip(following)
                    .filter(|((_, value), _)| self.each[**value as usize].bank == bank)
                {
                    match held.iter().position(|each| each.1 == value) {
                        Some(found) => _ = held.swap_remove(found),
                        None => {
                            spills += u32::from(place < uses.len());
                            if let Some(furthest) = (0..held.len())
                                .max_by_key(|&each| held[each].0)
                                .filter(|_| held.len() >= room)
                            {
                                spills += u32::from(!std::mem::replace(
                                    &mut is_stored[held.swap_remove(furthest).1 as usize],
                                    true,
                                ));
                            }
                        }
                    }
                    held.extend(
                        (next != u32::MAX || self.each[value as usize].outlives)
                            .then_some((next, value)),
                    );
                }
            }
        }
        spills
    }
}

/// An order in the making.
struct Walk<'a> {
    values: &'a Values,
    graph: &'a Graph,
    order: Vec<u32>,
    /// In the order in which they became ready.
    ready: Vec<u32>,
    waiting: Vec<u32>,
    unread: Vec<u32>,
    is_placed: Vec<bool>,
    live: Vec<u32>,
    free: u32,
}

impl<'a> Walk<'a> {
    fn new(values: &'a Values, graph: &'a Graph, keeps_last: bool) -> Walk<'a> {
        let count = values.uses.len() as u32;
        let free = count - u32::from(keeps_last);
        let waiting: Vec<u32> = (0..count)
            .map(|node| graph.incoming(node).len() as u32)
            .collect();
        let mut live: Vec<u32> = values.room.iter().map(|room| room.1).collect();
        values
            .each
            .iter()
            .filter(|value| !value.is_born)
            .for_each(|value| live[value.bank] += 1);
        let unread = values
            .each
            .iter()
            .map(|value| value.readers + u32::from(value.outlives))
            .collect();
        let ready = (0..free)
            .rev()
            .filter(|&node| waiting[node as usize] == 0)
            .collect();
        Walk {
            values,
            graph,
            order: Vec::new(),
            ready,
            waiting,
            unread,
            is_placed: vec![false; count as usize],
            live,
            free,
        }
    }

    /// How many more values are live after it than before.
    fn growth(&self, node: u32) -> i32 {
        let dying = self.values.uses[node as usize]
            .iter()
            .filter(|&&value| self.unread[value as usize] == 1)
            .count();
        self.values.defs[node as usize].len() as i32 - dying as i32
    }

    fn place(&mut self, node: u32) {
        self.ready
            .iter()
            .rposition(|&each| each == node)
            .into_iter()
            .for_each(|place| _ = self.ready.remove(place));
        self.order.push(node);
        self.is_placed[node as usize] = true;
        for &value in &self.values.uses[node as usize] {
            self.unread[value as usize] -= 1;
            self.live[self.values.each[value as usize].bank] -=
                u32::from(self.unread[value as usize] == 0);
        }
        self.values.defs[node as usize]
            .iter()
            .filter(|&&value| self.unread[value as usize] > 0)
            .for_each(|&value| self.live[self.values.each[value as usize].bank] += 1);
        for edge in self
            .graph
            .outgoing(node)
            .iter()
            .filter(|edge| edge.to < self.free)
        {
            self.waiting[edge.to as usize] -= 1;
            self.ready
                .extend((self.waiting[edge.to as usize] == 0).then_some(edge.to));
        }
    }

    /// Places each ready instruction whose growth is at most `limit`, until none is left.
    fn take_harmless(&mut self, limit: i32) {
        while let Some(&node) = self
            .ready
            .iter()
            .rev()
            .take(WINDOW)
            .find(|&&node| self.growth(node) <= limit)
        {
            self.place(node);
        }
    }

    /// Places a node and, first, all that it waits for, the deepest input first.
    fn demand(&mut self, root: u32, depths: &[u32], limit: i32) {
        let mut stack = vec![root];
        while let Some(&node) = stack.last() {
            let inputs = self
                .graph
                .incoming(node)
                .iter()
                .map(|edge| edge.from)
                .filter(|&from| !self.is_placed[from as usize]);
            match inputs.max_by_key(|&from| (depths[from as usize], !from)) {
                Some(input) if !self.is_placed[node as usize] => stack.push(input),
                _ => {
                    stack.pop();
                    if !self.is_placed[node as usize] && node < self.free {
                        self.place(node);
                        self.take_harmless(limit);
                    }
                }
            }
        }
    }

    fn finish(mut self) -> Vec<u32> {
        self.order.extend(self.free..self.values.uses.len() as u32);
        self.order
    }
}

fn for_registers(
    target: &Target,
    insts: &[Inst],
    values: &Values,
    graph: &mut Graph,
    keeps_last: bool,
) -> Option<Vec<u32>> {
    let count = insts.len() as u32;
    let given: Vec<u32> = (0..count).collect();
    let spills = Some(values.spills(&given)).filter(|&spills| spills > 0)?;
    graph.build(target, insts, false);
    let mut depths = vec![0; insts.len()];
    graph.edges.iter().for_each(|edge| {
        depths[edge.to as usize] = depths[edge.to as usize].max(depths[edge.from as usize] + 1)
    });
    let is_sink =
        |&node: &u32| values.defs[node as usize].is_empty() || graph.outgoing(node).is_empty();
    let sinks: Vec<u32> = (0..count).filter(is_sink).collect();
    let mut by_depth = sinks.clone();
    by_depth.sort_by_key(|&node| depths[node as usize]);
    // An instruction that only starts a value is worth placing only when another asks for it.
    let consumers: Vec<u32> = (0..count)
        .filter(|&node| {
            is_sink(&node)
                || values.uses[node as usize]
                    .iter()
                    .filter(|&&value| values.each[value as usize].is_born)
                    .count()
                    > 1
        })
        .collect();
    let mut orders = Vec::new();
    for (roots, limit) in [&sinks, &by_depth, &consumers]
        .into_iter()
        .flat_map(|roots| [(roots, -1), (roots, 0)])
    {
        let mut walk = Walk::new(values, graph, keeps_last);
        roots
            .iter()
            .for_each(|&root| walk.demand(root, &depths, limit));
        orders.push(walk.finish());
    }
    let mut walk = Walk::new(values, graph, keeps_last);
    while let Some(&node) = walk
        .ready
        .iter()
        .rev()
        .take(WINDOW)
        .min_by_key(|&&node| (walk.growth(node), node))
    {
        walk.place(node);
    }
    orders.push(walk.finish());
    orders
        .into_iter()
        .map(|order| (values.spills(&order), order))
        .min_by_key(|each| each.0)
        .filter(|best| best.0 < spills)
        .map(|best| best.1)
}

fn for_stalls(
    target: &Target,
    insts: &[Inst],
    values: &Values,
    graph: &mut Graph,
    pipeline: &mut Pipeline,
    keeps_last: bool,
    aim: Aim,
) -> Option<Vec<u32>> {
    let margin = |bank: usize| match aim {
        Aim::FewStalls { margin } => margin as i32,
        _ => 4 - values.room[bank].1 as i32,
    };
    pipeline.restart();
    let given = cost::run(target, pipeline, insts);
    if given <= insts.len().div_ceil(target.core.issue_width.into()) as Cycle {
        return None;
    }
    graph.build(target, insts, false);
    pipeline.restart();
    let mut walk = Walk::new(values, graph, keeps_last);
    while let Some(&oldest) = walk.ready.iter().min() {
        let fits = |&node: &u32| {
            let is_short = |&value: &u32| {
                let bank = values.each[value as usize].bank;
                walk.live[bank] as i32 + margin(bank) >= values.room[bank].0 as i32
            };
            node == oldest
                || (node as usize <= oldest as usize + LOOKAHEAD
                    && (walk.growth(node) <= 0 || !values.defs[node as usize].iter().any(is_short)))
        };
        let key = |&node: &u32| {
            (
                pipeline
                    .earliest(insts[node as usize].opcode, &insts[node as usize].operands)
                    .cycle,
                (aim != Aim::BusyLoops).then_some(!graph.heights[node as usize]),
                node,
            )
        };
        let node = walk
            .ready
            .iter()
            .copied()
            .filter(fits)
            .min_by_key(key)
            .unwrap_or(oldest);
        pipeline.issue(
            insts[node as usize].opcode,
            &insts[node as usize].operands,
            node,
        );
        walk.place(node);
    }
    (cost::run(target, pipeline, &insts[walk.free as usize..]) < given).then(|| walk.finish())
}
