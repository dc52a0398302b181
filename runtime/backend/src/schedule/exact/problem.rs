//! A region as the search sees it, with what is needed to bound the time that is left.
//!
//! Times count issue slots from the start of the region's first cycle. Each bound only drops
//! constraints of the pipeline model, so no order can beat it.

use super::values::Values;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tdopt_asm::machine::{Instruction, ResourceUse, Target};
use tdopt_asm::pipeline::Pipeline;
use tdopt_asm::pipeline::slots::{self, Slots};
use tdopt_ir::dependence::Graph;

/// How far ahead of the oldest instruction that has not issued another may be taken.
pub(super) const WINDOW: u32 = 64;
/// How many resources have their remaining work counted.
pub(super) const RESOURCES: usize = 6;

pub(super) struct Node {
    pub record: &'static Instruction,
    /// Which of the nodes before it must issue first. The highest bit is the nearest.
    pub after: u64,
    /// The nodes that must wait some cycles after its issue, unless they came before it.
    pub delays: SmallVec<[(u16, u16); 4]>,
    /// The least time from the start of the cycle in which it issues to the end.
    pub tail: u32,
    pub height: u32,
    /// The issue slots that it takes, or leaves empty by holding the pipeline.
    pub slots: u32,
    /// The cycles after its issue by which it is over, if the region must wait for that.
    pub drain: u32,
    /// Nothing in the region can precede it within a cycle.
    pub opens_cycle: bool,
    pub work: [u16; RESOURCES],
    /// The counted values that it reads, and those that it starts.
    pub uses: SmallVec<[u16; 4]>,
    pub defs: SmallVec<[u16; 2]>,
}

pub(super) struct Resource {
    pub units: &'static [u8],
    pub longest_job: u32,
    /// The least tail of its users.
    pub tail: u32,
}

pub(super) struct Problem<'a> {
    pub target: &'a Target,
    pub values: &'a Values,
    pub nodes: Vec<Node>,
    pub keeps_last: bool,
    /// The nodes, those with the longest tails first.
    pub by_tail: Vec<u32>,
    pub resources: Vec<Resource>,
    /// Set if an idle cycle must come between any other instruction and one that opens a cycle,
    /// which must not finish first. It is the longest latency of such an opener.
    pub lonely_latency: Option<u32>,
    pub entry: Slots,
    /// The nodes that wait for results from before the region, with the cycles in which those arrive.
    pub entry_waits: SmallVec<[(u16, u16); 8]>,
}

impl<'a> Problem<'a> {
    /// `graph` is that of the values' instructions, and `pipeline` stands at their start.
    pub fn new(
        target: &'a Target,
        values: &'a Values,
        graph: &Graph,
        pipeline: &Pipeline,
        keeps_last: bool,
    ) -> Problem<'a> {
        let count = values.insts.len() as u32;
        let mut problem = Problem {
            target,
            values,
            nodes: (0..count)
                .map(|at| Node::new(target, values, graph, at))
                .collect(),
            keeps_last,
            by_tail: (0..count).collect(),
            resources: Vec::new(),
            lonely_latency: None,
            entry: pipeline.slots(),
            entry_waits: SmallVec::new(),
        };
        for (number, value) in (0..).zip(&values.each).filter(|each| each.1.bank.is_some()) {
            let users = value.users.iter();
            users.for_each(|&user| problem.nodes[user as usize].uses.push(number));
            value
                .def
                .inspect(|&def| problem.nodes[def as usize].defs.push(number));
        }
        let mut written = tdopt_asm::machine::RegSet::EMPTY;
        for (node, inst) in (0..).zip(&values.insts) {
            let is_old =
                |var: tdopt_ir::Var| var.physical().is_some_and(|reg| !written.contains(reg));
            let wait = pipeline.operand_wait(inst.opcode, &inst.operands, is_old);
            problem
                .entry_waits
                .extend((wait > 0).then_some((node, wait as u16)));
            // An access that passes an increment waits for the register's old value.
            if inst.sum(target).is_none_or(|sum| sum.0 != sum.1) {
                written |= inst.own_writes(target);
            }
        }
        problem.add_hazards(graph);
        problem.measure_tails(graph);
        problem.count_work();
        problem.find_openers();
        problem.order_twins(graph);
        problem
    }

    pub fn width(&self) -> u32 {
        self.target.core.issue_width.into()
    }

    /// The waits between nodes that may come in either order.
    fn add_hazards(&mut self, graph: &Graph) {
        let (target, insts) = (self.target, &self.values.insts);
        for (access, increment) in graph.crossings() {
            let (info, sum) = (
                target.info(insts[access as usize].opcode),
                &mut self.nodes[increment as usize],
            );
            let base = info.addresses[0].and_then(|address| address.base);
            let read = base.and_then(|base| info.record.operands[usize::from(base)].read);
            let write = sum.record.operands.iter().find_map(|slot| slot.write);
            let latency = write
                .zip(read)
                .map(|(write, read)| target.latency(write, read));
            sum.delays
                .extend(latency.map(|latency| (access as u16, latency as u16)));
        }
        if target.core.has_interlocks {
            return;
        }
        let bytes = |node: usize| {
            let (base, offset) = insts[node].address(target)?;
            Some((
                base,
                offset,
                offset + i64::from(target.info(insts[node].opcode).access_bytes),
            ))
        };
        let accesses = Vec::from_iter(
            (0..insts.len()).filter(|&at| target.info(insts[at].opcode).accesses_memory()),
        );
        for &store in accesses
            .iter()
            .filter(|&&at| target.info(insts[at].opcode).stores)
        {
            let is_apart = |other: usize| {
                (bytes(store).zip(bytes(other)))
                    .is_some_and(|(a, b)| a.0 == b.0 && (a.2 <= b.1 || b.2 <= a.1))
            };
            let near = accesses
                .iter()
                .filter(|other| (1..WINDOW as usize).contains(&other.abs_diff(store)));
            let parted = near.filter(|&&other| !is_apart(other));
            self.nodes[store]
                .delays
                .extend(parted.map(|&other| (other as u16, 1)));
        }
    }

    /// The fewest cycles from the issue of one instruction to that of any later one, by the order
    /// of completion.
    fn distance(&self, first: &Instruction, second: &Instruction) -> u32 {
        let target = self.target;
        if !(slots::keeps_order(target, first) && slots::keeps_order(target, second)) {
            return 0;
        }
        let (last, soonest) = (
            slots::latencies(target, first).max(),
            slots::latencies(target, second).min(),
        );
        last.unwrap_or(0).saturating_sub(soonest.unwrap_or(0)) as u32
    }

    /// What cannot start until some cycle after a node must find its slots from that cycle on.
    fn measure_tails(&mut self, graph: &Graph) {
        let (count, width) = (self.nodes.len(), self.width());
        let mut later: Vec<SmallVec<[(usize, u32); 4]>> = vec![SmallVec::new(); count];
        for (from, later) in later.iter_mut().enumerate() {
            let edges = graph.outgoing(from as u32).iter();
            let last = (self.keeps_last && from + 1 < count).then_some((count - 1, 0));
            for (to, latency) in edges
                .map(|edge| (edge.to as usize, edge.latency))
                .chain(last)
            {
                let (first, second) = (self.nodes[from].record, self.nodes[to].record);
                let latency = self.distance(first, second).max(latency.into());
                // The parts of an instruction start before the cycle that its tail counts from.
                later.push((to, if first.parts.is_empty() { latency } else { 0 }));
            }
        }
        let (mut distances, mut starts) = (Vec::new(), Vec::new());
        for from in (0..count).rev() {
            let horizon = (count - from).min(WINDOW as usize);
            distances.clear();
            distances.resize(horizon, None);
            distances[0] = Some(0);
            starts.clear();
            let mut tail = self.nodes[from].drain * width;
            for offset in 0..horizon {
                let Some(distance) = distances[offset] else {
                    continue;
                };
                starts.push((distance, self.nodes[from + offset].slots));
                for &(to, latency) in &later[from + offset] {
                    tail = tail.max((distance + latency) * width + self.nodes[to].tail);
                    if let Some(known) = distances.get_mut(to - from) {
                        *known = (*known).max(Some(distance + latency));
                    }
                }
            }
            starts.sort_unstable();
            let mut slots = 0;
            for &(distance, own) in starts.iter().rev() {
                slots += own;
                tail = tail.max(distance * width + slots);
            }
            self.nodes[from].tail = tail;
        }
        let nodes = &self.nodes;
        self.by_tail.sort_by_key(|&node| !nodes[node as usize].tail);
    }

    fn count_work(&mut self) {
        let target = self.target;
        let jobs = |node: &Node| {
            let timing = target.timing(node.record.write);
            if timing.micro_ops > 0 {
                timing.resources
            } else {
                &[]
            }
        };
        let mut sets: Vec<&'static [u8]> = self
            .nodes
            .iter()
            .flat_map(jobs)
            .map(|job| job.units)
            .collect();
        sets.sort_unstable_by_key(|units| (units.len(), *units));
        sets.dedup();
        for (index, units) in sets.into_iter().take(RESOURCES).enumerate() {
            let is_confined =
                |job: &&ResourceUse| job.units.iter().all(|unit| units.contains(unit));
            let (mut longest_job, mut tail) = (0, u32::MAX);
            for node in &mut self.nodes {
                node.work[index] = jobs(node)
                    .iter()
                    .find(is_confined)
                    .map_or(0, |job| job.cycles);
                longest_job = longest_job.max(node.work[index].into());
                tail = if node.work[index] > 0 {
                    tail.min(node.tail)
                } else {
                    tail
                };
            }
            self.resources.push(Resource {
                units,
                longest_job,
                tail,
            });
        }
    }

    fn may_share_cycle(&self, first: &Instruction, second: &Instruction) -> bool {
        let (a, b) = (
            self.target.timing(first.write),
            self.target.timing(second.write),
        );
        let width = self.target.core.issue_width;
        if a.micro_ops.max(b.micro_ops) > width || a.micro_ops == 0 || !second.parts.is_empty() {
            return true;
        }
        let is_contended = |job: &ResourceUse| {
            let mut held = a.resources.iter().filter(|held| held.cycles > 0);
            job.units.len() == 1 && held.any(|held| held.units == job.units)
        };
        let is_closed = a.ends_group || a.stall > 0 || a.micro_ops + b.micro_ops > width;
        !(is_closed || b.begins_group || b.resources.iter().any(is_contended))
            && self.distance(first, second) == 0
    }

    fn find_openers(&mut self) {
        let (target, free) = (self.target, self.nodes.len() - usize::from(self.keeps_last));
        if self.width() == 1 {
            return;
        }
        let mut kinds: Vec<&'static Instruction> =
            self.nodes[..free].iter().map(|node| node.record).collect();
        kinds.sort_unstable_by_key(|record| record.name);
        kinds.dedup_by_key(|record| record.name);
        let opens = |record: &Instruction| {
            target.timing(record.write).micro_ops > 0
                && kinds
                    .iter()
                    .all(|first| !self.may_share_cycle(first, record))
        };
        let flags: Vec<bool> = self.nodes.iter().map(|node| opens(node.record)).collect();
        let others: Vec<&Instruction> = kinds.iter().copied().filter(|each| !opens(each)).collect();
        let openers = || {
            self.nodes
                .iter()
                .zip(&flags)
                .filter(|each| *each.1)
                .map(|each| each.0)
        };
        let is_lonely = |node: &Node| {
            node.slots == 1
                && slots::keeps_order(target, node.record)
                && others
                    .iter()
                    .all(|other| self.distance(other, node.record) > 1)
        };
        let latencies = openers().flat_map(|node| slots::latencies(target, node.record));
        self.lonely_latency = latencies
            .max()
            .filter(|_| openers().all(is_lonely))
            .map(|each| each as u32);
        for (node, opens) in self.nodes.iter_mut().zip(flags) {
            node.opens_cycle = opens;
        }
    }

    /// Nodes that differ in nothing may as well keep their order.
    fn order_twins(&mut self, graph: &Graph) {
        let mut latest = FxHashMap::default();
        let mut delayers = vec![SmallVec::<[(u32, u16); 4]>::new(); self.nodes.len()];
        for (from, node) in (0..).zip(&self.nodes) {
            let delays = node.delays.iter();
            delays.for_each(|&(to, latency)| delayers[usize::from(to)].push((from, latency)));
        }
        for node in 0..self.nodes.len() as u32 - u32::from(self.keeps_last) {
            let inputs = graph.incoming(node).iter().map(|edge| (edge.from, 0));
            let outputs = graph.outgoing(node).iter().map(|edge| (edge.to, 0));
            let delays = self.nodes[node as usize]
                .delays
                .iter()
                .map(|&(to, latency)| (u32::from(to) | 1 << 16, latency));
            let mut neighbours: SmallVec<[(u32, u16); 8]> =
                inputs.chain(outputs).chain(delays).collect();
            neighbours.extend_from_slice(&delayers[node as usize]);
            neighbours.sort_unstable();
            let wait = self
                .entry_waits
                .iter()
                .find(|wait| u32::from(wait.0) == node);
            let record = self.nodes[node as usize].record;
            let latencies: SmallVec<[u64; 4]> = slots::latencies(self.target, record).collect();
            let own = &self.nodes[node as usize];
            let counts = (record.parts.len(), own.uses.len(), own.defs.len());
            let timing = (record.write.index(), counts, latencies);
            if let Some(twin) = latest.insert((timing, wait.map(|wait| wait.1), neighbours), node) {
                self.nodes[node as usize].after |= bit_for(node, twin);
            }
        }
    }
}

fn bit_for(node: u32, earlier: u32) -> u64 {
    (1u64 << 63).checked_shr(node - earlier - 1).unwrap_or(0)
}

impl Node {
    fn new(target: &Target, values: &Values, graph: &Graph, node: u32) -> Node {
        let record = target.info(values.insts[node as usize].opcode).record;
        let (timing, width) = (
            target.timing(record.write),
            u32::from(target.core.issue_width),
        );
        let parts = record
            .parts
            .iter()
            .map(|&part| target.timing(part).micro_ops);
        let held = timing.resources.iter().map(|job| u64::from(job.cycles));
        let over = slots::latencies(target, record).chain(held).max();
        let edges = graph.outgoing(node).iter().filter(|edge| edge.latency > 0);
        let own = u32::from(timing.micro_ops).max(u32::from(timing.stall) * width + 1);
        Node {
            record,
            after: (graph.incoming(node).iter())
                .fold(0, |bits, edge| bits | bit_for(node, edge.from)),
            delays: edges.map(|edge| (edge.to as u16, edge.latency)).collect(),
            tail: 0,
            height: graph.heights[node as usize],
            slots: parts.map(u32::from).sum::<u32>()
                + if timing.stall > 0 {
                    own
                } else {
                    timing.micro_ops.into()
                },
            drain: over.filter(|_| !target.core.has_interlocks).unwrap_or(0) as u32,
            opens_cycle: false,
            work: [0; RESOURCES],
            uses: SmallVec::new(),
            defs: SmallVec::new(),
        }
    }
}
