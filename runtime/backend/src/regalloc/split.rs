//! Splits live ranges so that no more values are in registers than there are registers.
//!
//! Where room is short, the value whose next use is furthest goes, as in Belady's rule and in Braun
//! and Hack's spiller. It comes back by a reload or, if it is a constant, by rematerialization. Its
//! stores go after its definitions or where it leaves its register, whichever runs less often.

use super::Failure;
use super::distance::{Distances, LOOP_EXIT, NEVER};
use super::spill::{constants, rematerialized, slot_access};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use tdopt_asm::machine::{RegSet, Target};
use tdopt_ir::analysis::cfg::Cfg;
use tdopt_ir::ssa::{LiftedFunction, VarLiveness};
use tdopt_ir::{BlockId, BlockMap, Flags, Function, Inst, Var, VarMap};

/// How often loop headers may learn which values do not survive the way round.
const MOST_PASSES: usize = 4;

#[derive(Clone, Copy)]
struct Resident {
    var: Var,
    next_use: u32,
    /// Its slot does not hold its value.
    is_dirty: bool,
}

/// A store or a reload, before an instruction.
#[derive(Clone, Copy)]
struct Event {
    block: BlockId,
    place: u32,
    var: Var,
    is_store: bool,
}

struct Splitter<'a> {
    target: &'a Target,
    function: &'a Function,
    cfg: &'a Cfg,
    live: &'a VarLiveness,
    distances: &'a Distances,
    constants: &'a VarMap<Option<Inst>>,
    bank: u8,
    registers: RegSet,
    /// Values that a loop's header should leave in memory.
    barred: FxHashSet<(BlockId, Var)>,
    entries: BlockMap<Vec<Resident>>,
    exits: BlockMap<Vec<Resident>>,
    events: Vec<Event>,
    next: VarMap<u32>,
}

/// Returns how many slots it used.
pub(super) fn split(target: &Target, function: &mut LiftedFunction) -> Result<u32, Failure> {
    let cfg = function.cfg();
    let live = VarLiveness::new(target, function);
    let (distances, constants) = (
        Distances::new(target, function, &live),
        constants(target, function),
    );
    let (mut events, mut edges) = (Vec::new(), Vec::new());
    for bank in 0..target.isa.banks.len() as u8 {
        let registers = function.allocatable_in(target, bank.into());
        if registers.is_empty() {
            continue;
        }
        let blank = function.per_block(Vec::new());
        let next = function.per_var(NEVER);
        let mut splitter = Splitter {
            target,
            function,
            cfg: &cfg,
            live: &live,
            distances: &distances,
            constants: &constants,
            bank,
            registers,
            barred: FxHashSet::default(),
            entries: blank.clone(),
            exits: blank,
            events: Vec::new(),
            next,
        };
        for _ in 0..MOST_PASSES {
            splitter.events.clear();
            cfg.order.iter().for_each(|&id| splitter.walk(id));
            if !splitter.bar_casualties() {
                break;
            }
        }
        edges.extend(splitter.edge_events());
        events.append(&mut splitter.events);
    }
    let slots = assign_slots(
        target,
        function,
        &cfg,
        &live,
        &constants,
        events
            .iter()
            .chain(edges.iter().flat_map(|edge: &(_, _, Vec<Event>)| &edge.2)),
    );
    let reloaded: FxHashSet<Var> = events
        .iter()
        .chain(edges.iter().flat_map(|edge| &edge.2))
        .filter(|event| !event.is_store)
        .map(|event| event.var)
        .collect();
    let stores_early = stores_early(target, function, &events, &edges);
    let is_needed = |event: &Event| {
        !event.is_store || (reloaded.contains(&event.var) && !stores_early[event.var])
    };
    events.retain(is_needed);
    for (from, to, mut on_edge) in edges {
        on_edge.retain(is_needed);
        if function[from].table.is_some() && on_edge.iter().any(|event| !event.is_store) {
            return Err(Failure::NoRoom(
                "a reload would have to go on an edge of a jump table",
            ));
        }
        let is_alone = function[from].table.is_some() || function[from].destination().is_none();
        if !on_edge.is_empty() {
            let block = if is_alone {
                from
            } else {
                function.split_edge(from, to)
            };
            events.extend(on_edge.into_iter().map(|event| Event {
                block,
                place: function[block].body_length(target) as u32,
                ..event
            }));
        }
    }
    for (id, block) in function.laid_out() {
        for (place, inst) in (1..)
            .zip(&block.insts)
            .filter(|(_, inst)| !inst.flags.has(Flags::PLACEHOLDER))
        {
            let stored = inst.defs(target).filter(|var| {
                reloaded.contains(var) && stores_early[*var] && constants[*var].is_none()
            });
            events.extend(stored.map(|var| Event {
                block: id,
                place,
                var,
                is_store: true,
            }));
        }
    }
    insert(target, function, events, &constants, &slots, &stores_early)?;
    Ok(slots.values().flatten().max().map_or(0, |last| last + 1))
}

/// Whether each value is cheaper to store after its definitions than where it is evicted.
fn stores_early(
    target: &Target,
    function: &Function,
    events: &[Event],
    edges: &[(BlockId, BlockId, Vec<Event>)],
) -> VarMap<bool> {
    let mut balance = function.per_var(0.0f32);
    events
        .iter()
        .filter(|event| event.is_store)
        .for_each(|event| balance[event.var] += function[event.block].weight);
    for (from, to, events) in edges {
        events
            .iter()
            .filter(|event| event.is_store)
            .for_each(|event| balance[event.var] += function[*from].edge_weight(*to) * 1.5);
    }
    for (_, block) in function.laid_out() {
        block
            .insts
            .iter()
            .flat_map(|inst| inst.defs(target))
            .for_each(|var| balance[var] -= block.weight);
    }
    let mut is_early = VarMap::new();
    balance
        .iter()
        .for_each(|(var, &balance)| is_early[var] = balance > 0.0);
    is_early
}

/// Values share a slot if one is dead before the other is born, in reverse postorder.
fn assign_slots<'e>(
    target: &Target,
    function: &Function,
    cfg: &Cfg,
    live: &VarLiveness,
    constants: &VarMap<Option<Inst>>,
    events: impl Iterator<Item = &'e Event>,
) -> VarMap<Option<u32>> {
    let mut spilled: Vec<Var> = events
        .filter(|event| !event.is_store && constants[event.var].is_none())
        .map(|event| event.var)
        .collect();
    let mut slots = function.per_var(None);
    if spilled.is_empty() {
        return slots;
    }
    let (mut spans, mut position) = (function.per_var((u32::MAX, 0)), 0);
    for &id in &cfg.order {
        let mut touch = |vars: &mut dyn Iterator<Item = Var>| {
            vars.for_each(|var| spans[var] = (spans[var].0.min(position), position));
            position += 1;
        };
        touch(&mut live.entering(id).iter().copied());
        function[id]
            .insts
            .iter()
            .for_each(|inst| touch(&mut inst.uses(target).chain(inst.defs(target))));
        touch(&mut live.leaving(id).iter().copied());
    }
    spilled.sort_unstable_by_key(|var| (spans[*var], var.0));
    spilled.dedup();
    let mut free_from: Vec<u32> = Vec::new();
    for var in spilled {
        let (start, end) = spans[var];
        let slot = free_from
            .iter()
            .position(|&free| free < start)
            .unwrap_or(free_from.len());
        free_from.resize(free_from.len().max(slot + 1), 0);
        (free_from[slot], slots[var]) = (end, Some(slot as u32));
    }
    slots
}

fn insert(
    target: &Target,
    function: &mut Function,
    mut events: Vec<Event>,
    constants: &VarMap<Option<Inst>>,
    slots: &VarMap<Option<u32>>,
    stores_early: &VarMap<bool>,
) -> Result<(), Failure> {
    // A store after a definition comes before whatever the next instruction needs.
    events.sort_by_key(|event| {
        (
            event.block,
            event.place,
            !(event.is_store && stores_early[event.var]),
        )
    });
    for group in events.chunk_by(|a, b| a.block == b.block) {
        let mut rest = std::mem::take(&mut function[group[0].block].insts).into_iter();
        let (mut insts, mut done) = (Vec::new(), 0);
        for event in group {
            insts.extend(rest.by_ref().take((event.place - done) as usize));
            done = event.place;
            match (&constants[event.var], slots[event.var]) {
                (Some(constant), _) if !event.is_store => insts.push(rematerialized(constant)),
                (None, Some(slot)) => insts.push(slot_access(
                    target,
                    function,
                    event.var,
                    slot,
                    event.is_store,
                )?),
                _ => {}
            }
        }
        insts.extend(rest);
        function[group[0].block].insts = insts;
    }
    Ok(())
}

impl Splitter<'_> {
    fn is_ours(&self, var: Var) -> bool {
        var.is_virtual() && self.function.var(var).bank == self.bank
    }

    /// The values that a block starts with in registers.
    fn entry(&self, id: BlockId) -> Vec<Resident> {
        let forward = || self.cfg.forward_predecessors(id);
        let is_header = self.cfg.is_header(id);
        let by_table = forward().any(|from| self.function[from].table.is_some());
        let total: f32 = forward()
            .map(|from| self.function[from].edge_weight(id))
            .sum();
        let entering = self.live.entering(id);
        // Elsewhere only a value that some predecessor holds can be wanted, and those are few.
        let mut places = Vec::from_iter(0..entering.len());
        if !is_header && forward().next().is_some() {
            let held = forward().flat_map(|from| &self.exits[from]);
            places.clear();
            places.extend(held.filter_map(|each| entering.binary_search(&each.var).ok()));
            places.sort_unstable();
            places.dedup();
        }
        let mut residents = Vec::new();
        for place in places.into_iter().filter(|&at| self.is_ours(entering[at])) {
            let (var, next_use) = (entering[place], self.distances.entering[id][place]);
            let (mut held, mut missing, mut is_dirty) = (0.0, 0, is_header);
            for from in forward() {
                match self.exits[from].iter().find(|each| each.var == var) {
                    Some(resident) => {
                        (held, is_dirty) = (
                            held + self.function[from].edge_weight(id),
                            is_dirty | resident.is_dirty,
                        )
                    }
                    None => missing += 1,
                }
            }
            let is_wanted = missing == 0
                || (!by_table && (held > 0.5 * total || (is_header && next_use < LOOP_EXIT)));
            if is_wanted && !self.barred.contains(&(id, var)) {
                residents.push(Resident {
                    var,
                    next_use,
                    is_dirty: is_dirty && self.constants[var].is_none(),
                });
            }
        }
        residents.sort_by_key(|resident| resident.next_use);
        residents.truncate(self.registers.len());
        residents
    }

    fn walk(&mut self, id: BlockId) {
        let (target, block) = (self.target, &self.function[id]);
        let mut residents = self.entry(id);
        self.entries[id].clone_from(&residents);
        let following = self.next_uses(id);
        for ((place, inst), following) in (0..).zip(&block.insts).zip(&following) {
            let (uses, defs) =
                following.split_at(inst.uses(target).filter(|&var| self.is_ours(var)).count());
            for &(var, _) in uses {
                if residents.iter().all(|each| each.var != var) {
                    self.evict(&mut residents, self.registers.len() - 1, uses, id, place);
                    self.events.push(Event {
                        block: id,
                        place,
                        var,
                        is_store: false,
                    });
                    residents.push(Resident {
                        var,
                        next_use: place,
                        is_dirty: false,
                    });
                }
            }
            for resident in &mut residents {
                uses.iter()
                    .filter(|each| each.0 == resident.var)
                    .for_each(|each| resident.next_use = each.1);
            }
            residents.retain(|resident| {
                resident.next_use != NEVER && defs.iter().all(|def| def.0 != resident.var)
            });
            let room = match inst
                .transfer
                .as_ref()
                .filter(|_| inst.is_call() || inst.is_assembly())
            {
                Some(transfer) => {
                    let taken: RegSet = transfer.uses.iter().map(|each| each.0).collect();
                    (self.registers - inst.writes(target) - taken).len()
                }
                None => self.registers.len().saturating_sub(defs.len()),
            };
            self.evict(&mut residents, room, &[], id, place);
            let born = defs.iter().filter(|def| def.1 != NEVER);
            residents.extend(born.map(|&(var, next_use)| Resident {
                var,
                next_use,
                is_dirty: self.constants[var].is_none(),
            }));
        }
        self.exits[id] = residents;
    }

    /// For each instruction's uses and then its definitions: the place of the next use.
    fn next_uses(&mut self, id: BlockId) -> Vec<SmallVec<[(Var, u32); 4]>> {
        let (target, insts) = (self.target, &self.function[id].insts);
        for (var, distance) in self
            .live
            .leaving(id)
            .iter()
            .zip(&self.distances.leaving[id])
        {
            self.next[*var] = distance.saturating_add(insts.len() as u32).min(NEVER - 1);
        }
        let mut following = vec![SmallVec::new(); insts.len()];
        for (place, inst) in insts.iter().enumerate().rev() {
            let defs: SmallVec<[(Var, u32); 4]> = inst
                .defs(target)
                .filter(|&var| self.is_ours(var))
                .map(|var| (var, self.next[var]))
                .collect();
            defs.iter().for_each(|def| self.next[def.0] = NEVER);
            following[place].extend(
                inst.uses(target)
                    .filter(|&var| self.is_ours(var))
                    .map(|var| (var, self.next[var])),
            );
            following[place].extend(defs);
            inst.uses(target)
                .for_each(|var| self.next[var] = place as u32);
        }
        self.live
            .entering(id)
            .iter()
            .for_each(|var| self.next[*var] = NEVER);
        following
    }

    fn evict(
        &mut self,
        residents: &mut Vec<Resident>,
        room: usize,
        spared: &[(Var, u32)],
        block: BlockId,
        place: u32,
    ) {
        while residents.len() > room {
            // Of two that are about as far, the one that needs no store goes.
            let appeal = |resident: &Resident| {
                let ease = if self.constants[resident.var].is_some() {
                    4
                } else {
                    3 - u64::from(resident.is_dirty)
                };
                u64::from(resident.next_use.saturating_sub(place)) * ease
            };
            let candidates = residents
                .iter()
                .enumerate()
                .filter(|(_, resident)| spared.iter().all(|each| each.0 != resident.var));
            let Some((index, _)) = candidates.max_by_key(|(_, resident)| appeal(resident)) else {
                return;
            };
            let Resident { var, is_dirty, .. } = residents.swap_remove(index);
            self.events.extend(is_dirty.then_some(Event {
                block,
                place,
                var,
                is_store: true,
            }));
        }
    }

    /// Bars from each loop's header the values whose reloads there cost more than they save. Says if there were any.
    fn bar_casualties(&mut self) -> bool {
        let before = self.barred.len();
        for &id in &self.cfg.order {
            let latches = || self.cfg.latches(id);
            for resident in self.entries[id]
                .iter()
                .filter(|_| latches().next().is_some())
            {
                let is_held =
                    |from: BlockId| self.exits[from].iter().any(|each| each.var == resident.var);
                let weight = |from: BlockId| self.function[from].edge_weight(id);
                let lacking: f32 = latches().filter(|&from| !is_held(from)).map(weight).sum();
                let rounds: f32 = latches().map(weight).sum();
                let is_kept = lacking == 0.0 || 2.0 * lacking < rounds;
                let is_forced =
                    latches().any(|from| self.function[from].table.is_some() && !is_held(from));
                self.barred
                    .extend((!is_kept || is_forced).then_some((id, resident.var)));
            }
        }
        self.barred.len() > before
    }

    /// What each edge must do for its end to find what it expects.
    fn edge_events(&self) -> Vec<(BlockId, BlockId, Vec<Event>)> {
        let mut edges = Vec::new();
        for &to in &self.cfg.order {
            for &from in self.cfg.predecessors(to) {
                let (exit, entry) = (&self.exits[from], &self.entries[to]);
                let is_stored = |each: &&Resident| {
                    each.is_dirty
                        && self.live.is_entering(to, each.var)
                        && entry
                            .iter()
                            .all(|other| other.var != each.var || !other.is_dirty)
                };
                let event = |is_store: bool| {
                    move |each: &Resident| Event {
                        block: from,
                        place: 0,
                        var: each.var,
                        is_store,
                    }
                };
                let reloads = entry
                    .iter()
                    .filter(|each| exit.iter().all(|other| other.var != each.var))
                    .map(event(false));
                let events: Vec<Event> = exit
                    .iter()
                    .filter(is_stored)
                    .map(event(true))
                    .chain(reloads)
                    .collect();
                edges.extend((!events.is_empty()).then_some((from, to, events)));
            }
        }
        edges
    }
}
