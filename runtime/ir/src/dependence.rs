//! The dependences among a run of instructions with no boundary inside it.

use crate::alias::{Base, Location};
use crate::{Flags, Inst, Memory, Var, VarMap, constant};
use tdopt_asm::machine::{ReadId, Target, WriteId};

const NONE: u32 = u32::MAX;
const MOST_CROSSINGS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dependence {
    /// Read after write.
    Flow,
    /// Write after read.
    Anti,
    /// Write after write.
    Output,
    Memory,
}

#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub from: u32,
    pub to: u32,
    pub latency: u16,
    pub kind: Dependence,
}

/// An access and an increment of its base that may change places, if the offset makes up for it.
#[derive(Clone, Copy, Debug)]
struct Crossing {
    access: u32,
    increment: u32,
    amount: i64,
}

#[derive(Clone, Copy, Default)]
struct RegisterState {
    /// The rest holds only if this is the graph's generation.
    generation: u32,
    def: u32,
    write: Option<WriteId>,
    /// The def before, if this one only increments the register.
    incremented: Option<(u32, Option<WriteId>, i64)>,
    /// The head of a list in `readers`.
    readers: u32,
    /// What it holds, as some unknown value plus a number.
    value: (u32, i64),
}

#[derive(Clone, Copy)]
struct Access {
    node: u32,
    is_store: bool,
    is_ordered: bool,
    location: Location,
}

/// Built again and again in the same buffers.
#[derive(Default)]
pub struct Graph {
    /// Sorted by `to`; an edge always goes forward.
    pub edges: Vec<Edge>,
    /// The cycles from each node's issue to the end of its longest chain.
    pub heights: Vec<u32>,
    edge_starts: Vec<u32>,
    outgoing: Vec<Edge>,
    outgoing_starts: Vec<u32>,
    crossings: Vec<Crossing>,
    generation: u32,
    /// How many unknown values have been named.
    values: u32,
    registers: VarMap<RegisterState>,
    readers: Vec<(u32, u32)>,
    private: Vec<Access>,
    shared: Vec<Access>,
    last_ordered: u32,
    last_effect: u32,
    last_stack_change: u32,
    since_stack_change: Vec<u32>,
}

impl Graph {
    /// With `may_cross`, an order must go through [`Graph::arrange`].
    pub fn build(&mut self, target: &Target, insts: &[Inst], may_cross: bool) {
        (self.generation, self.values) = (self.generation + 1, 0);
        self.edges.clear();
        self.edge_starts.clear();
        self.crossings.clear();
        self.readers.clear();
        self.private.clear();
        self.shared.clear();
        self.since_stack_change.clear();
        (self.last_ordered, self.last_effect, self.last_stack_change) = (NONE, NONE, NONE);
        for node in 0..insts.len() as u32 {
            self.edge_starts.push(self.edges.len() as u32);
            self.order_memory(target, &insts[node as usize], node);
            self.order_registers(target, insts, node, may_cross);
        }
        self.edge_starts.push(self.edges.len() as u32);
        self.finish(target, insts);
    }

    /// The first cycle in which each node's inputs can be ready.
    pub fn depths(&self) -> Vec<u32> {
        let mut depths = vec![0; self.edge_starts.len() - 1];
        for node in 0..depths.len() {
            let each = self.incoming(node as u32).iter();
            depths[node] = each
                .map(|edge| depths[edge.from as usize] + u32::from(edge.latency))
                .max()
                .unwrap_or(0);
        }
        depths
    }

    #[inline]
    pub fn incoming(&self, node: u32) -> &[Edge] {
        &self.edges
            [self.edge_starts[node as usize] as usize..self.edge_starts[node as usize + 1] as usize]
    }

    #[inline]
    pub fn outgoing(&self, node: u32) -> &[Edge] {
        &self.outgoing[self.outgoing_starts[node as usize] as usize
            ..self.outgoing_starts[node as usize + 1] as usize]
    }

    /// In a graph of a loop's unrolled iterations, each `length` long: the dependences of the last, with
    /// both ends numbered within their own, and how many iterations apart they are.
    pub fn carried(&self, length: u32) -> impl Iterator<Item = (Edge, u32)> {
        let last = self.heights.len() as u32 / length - 1;
        let into_last = self
            .edges
            .iter()
            .filter(move |edge| edge.to / length == last);
        into_last.map(move |edge| {
            let (from, to) = (edge.from % length, edge.to % length);
            (Edge { from, to, ..*edge }, last - edge.from / length)
        })
    }

    /// Each access that may pass an increment of its base, with that increment.
    pub fn crossings(&self) -> impl Iterator<Item = (u32, u32)> {
        self.crossings
            .iter()
            .map(|each| (each.access, each.increment))
    }

    /// The instructions in a new order, with the offsets adjusted of those that crossed an increment.
    pub fn arrange(&self, target: &Target, insts: &[Inst], order: &[u32]) -> Vec<Inst> {
        let mut arranged: Vec<Inst> = order
            .iter()
            .map(|&node| insts[node as usize].clone())
            .collect();
        let mut places = vec![0; order.len()];
        for (place, &node) in order.iter().enumerate() {
            places[node as usize] = place;
        }
        for &Crossing {
            access,
            increment,
            amount,
        } in &self.crossings
        {
            let place = places[access as usize];
            if (access < increment) != (place < places[increment as usize]) {
                let amount = if access < increment { -amount } else { amount };
                arranged[place] = arranged[place]
                    .displaced(target, amount)
                    .expect("it was found to fit");
            }
        }
        arranged
    }

    #[inline]
    fn edge(&mut self, from: u32, to: u32, latency: u32, kind: Dependence) {
        if from != NONE && from != to {
            self.edges.push(Edge {
                from,
                to,
                latency: latency as u16,
                kind,
            });
        }
    }

    #[inline]
    fn register(&mut self, var: Var) -> &mut RegisterState {
        let fresh = RegisterState {
            generation: self.generation,
            def: NONE,
            write: None,
            incremented: None,
            readers: NONE,
            value: (!var.0, 0),
        };
        let state = &mut self.registers[var];
        if state.generation != fresh.generation {
            *state = fresh;
        }
        state
    }

    fn order_registers(&mut self, target: &Target, insts: &[Inst], node: u32, may_cross: bool) {
        let inst = &insts[node as usize];
        let info = target.info(inst.opcode);
        let sum = inst.increment(target);
        let value = sum.map(|(to, from, amount)| {
            let (root, offset) = self.register(from).value;
            (to, (root, offset.wrapping_add(amount)))
        });
        for (var, read) in info.timed_reads(&inst.operands) {
            self.read(target, inst, node, var, read, may_cross);
        }
        for (var, write) in info.timed_writes(&inst.operands) {
            if constant::hardwired(target, var).is_some() {
                continue;
            }
            let is_increment = |&(to, from, _): &(Var, Var, i64)| {
                may_cross
                    && info.step.is_none()
                    && to == var
                    && from == var
                    && var != target.stack_pointer().into()
            };
            let amount = sum.filter(is_increment).map(|sum| sum.2);
            let old = *self.register(var);
            self.edge(old.def, node, 0, Dependence::Output);
            let (mut link, mut kept) = (old.readers, NONE);
            while let Some(&(reader, next)) = self.readers.get(link as usize) {
                let is_free = |amount: &i64| {
                    self.crossings.len() < MOST_CROSSINGS
                        && self.crossings.iter().all(|each| each.access != reader)
                        && can_cross(target, &insts[reader as usize], var, -amount)
                };
                match amount.filter(is_free) {
                    Some(amount) => {
                        self.crossings.push(Crossing {
                            access: reader,
                            increment: node,
                            amount,
                        });
                        self.readers.push((reader, kept));
                        kept = self.readers.len() as u32 - 1;
                    }
                    None => self.edge(reader, node, 0, Dependence::Anti),
                }
                link = next;
            }
            self.values += 1;
            let value = value
                .filter(|each| each.0 == var)
                .map_or((self.values, 0), |each| each.1);
            let incremented = amount.map(|amount| (old.def, old.write, amount));
            *self.register(var) = RegisterState {
                def: node,
                write: Some(write),
                incremented,
                readers: kept,
                value,
                ..old
            };
        }
    }

    #[inline]
    fn read(
        &mut self,
        target: &Target,
        inst: &Inst,
        node: u32,
        var: Var,
        read: ReadId,
        may_cross: bool,
    ) {
        let next = self.readers.len() as u32;
        let state = self.register(var);
        let link = std::mem::replace(&mut state.readers, next);
        let (mut def, mut write, incremented) = (state.def, state.write, state.incremented);
        self.readers.push((node, link));
        if let Some((earlier, earlier_write, amount)) = incremented.filter(|each| {
            may_cross
                && self.crossings.len() < MOST_CROSSINGS
                && can_cross(target, inst, var, each.2)
        }) {
            self.crossings.push(Crossing {
                access: node,
                increment: def,
                amount,
            });
            (def, write) = (earlier, earlier_write);
        }
        if let Some(write) = write {
            self.edge(def, node, target.latency(write, read), Dependence::Flow);
        }
    }

    fn order_memory(&mut self, target: &Target, inst: &Inst, node: u32) {
        let info = target.info(inst.opcode);
        let changes_stack = inst.flags.has(Flags::KEPT)
            || inst
                .def_slots(target)
                .any(|slot| inst.operands[slot].reg() == Some(target.stack_pointer()));
        if !(info.accesses_memory() || info.record.has_side_effects || changes_stack) {
            return;
        }
        // Nothing may be accessed below the stack pointer, through whichever register.
        self.edge(self.last_stack_change, node, 0, Dependence::Memory);
        if changes_stack {
            while let Some(earlier) = self.since_stack_change.pop() {
                self.edge(earlier, node, 0, Dependence::Memory);
            }
            self.last_stack_change = node;
            self.private.clear();
            self.shared.clear();
            return;
        }
        self.since_stack_change.push(node);
        if info.record.has_side_effects {
            self.edge(self.last_effect, node, 0, Dependence::Memory);
            while let Some(earlier) = self.shared.pop() {
                self.edge(earlier.node, node, 0, Dependence::Memory);
            }
            self.last_effect = node;
            return;
        }
        if inst.memory == Memory::Pool {
            return;
        }
        let access = self.access(target, inst, node);
        let is_private = matches!(inst.memory, Memory::Private(_));
        if !is_private {
            self.edge(self.last_effect, node, 0, Dependence::Memory);
        }
        if access.is_ordered {
            let previous = std::mem::replace(&mut self.last_ordered, node);
            self.edge(previous, node, 0, Dependence::Memory);
        }
        let earlier = if is_private {
            &mut self.private
        } else {
            &mut self.shared
        };
        for other in earlier.iter().rev().filter(|other| {
            (other.is_store || access.is_store) && !(other.is_ordered && access.is_ordered)
        }) {
            if other.location.may_overlap(&access.location) {
                self.edges.push(Edge {
                    from: other.node,
                    to: node,
                    latency: 0,
                    kind: Dependence::Memory,
                });
                // That store comes after all that this access could meet further up.
                if other.is_store && !other.is_ordered && other.location.is_alike(&access.location)
                {
                    break;
                }
            }
        }
        earlier.push(access);
    }

    fn access(&mut self, target: &Target, inst: &Inst, node: u32) -> Access {
        let start = inst.address(target).map(|(base, amount)| {
            let (root, offset) = self.register(base).value;
            (Base::Value(root.into()), offset.wrapping_add(amount))
        });
        Access {
            node,
            is_store: target.info(inst.opcode).stores,
            is_ordered: !inst.is_free_access() || inst.flags.has(Flags::GROUPED),
            location: Location::of(target, inst, start),
        }
    }

    fn finish(&mut self, target: &Target, insts: &[Inst]) {
        self.heights.clear();
        self.heights.extend(insts.iter().map(|inst| {
            let timing = target.timing_of(inst.opcode);
            u32::from(timing.latency.max(1))
        }));
        self.outgoing_starts.clear();
        self.outgoing_starts.resize(insts.len() + 2, 0);
        for edge in self.edges.iter().rev() {
            self.heights[edge.from as usize] = self.heights[edge.from as usize]
                .max(self.heights[edge.to as usize] + u32::from(edge.latency));
            self.outgoing_starts[edge.from as usize + 2] += 1;
        }
        for node in 2..self.outgoing_starts.len() {
            self.outgoing_starts[node] += self.outgoing_starts[node - 1];
        }
        self.outgoing.clone_from(&self.edges);
        for &edge in &self.edges {
            let next = &mut self.outgoing_starts[edge.from as usize + 1];
            self.outgoing[*next as usize] = edge;
            *next += 1;
        }
    }
}

/// Whether `inst` reads `base` only for its address, and has room for `amount` in its offset.
fn can_cross(target: &Target, inst: &Inst, base: Var, amount: i64) -> bool {
    inst.address(target)
        .is_some_and(|address| address.0 == base)
        && !inst.is_fixed()
        && inst
            .uses(target)
            .chain(inst.defs(target))
            .filter(|&var| var == base)
            .count()
            == 1
        && inst.displaced(target, amount).is_some()
}
