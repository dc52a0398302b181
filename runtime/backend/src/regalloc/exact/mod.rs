//! Exact allocation: spills, splits, copies, rematerializations and saves as one 0-1 model.
//!
//! Registers that the function cannot tell apart form one *place*, which takes the symmetry out of the
//! search. A solution says which place holds each value at each step, and colouring then picks the registers.

mod maxsat;
mod model;
mod problem;

pub use model::solve;
pub use problem::{Block, Choice, Holding, Move, Outcome, Place, Places, Problem, Solution, Step};

use super::spill::{constants, rematerialized, slot_access};
use super::{Failure, added_copy};
use rustc_hash::FxHashMap;
use tdopt_asm::machine::{RegSet, Target};
use tdopt_ir::ssa::{LiftedFunction, VarLiveness};
use tdopt_ir::{BlockId, Flags, Function, Inst, Var, VarInfo, VarMap};

/// What an instruction costs that runs once in each call.
pub const UNIT: f32 = 16.0;
/// The most that the values at all steps may add up to.
const LARGEST_MODEL: usize = 900;
const WORK: u64 = 400_000;
const TOO_LARGE: Failure = Failure::NoRoom("the exact model would be too large");

pub(super) struct Placed {
    pub places: Vec<RegSet>,
    pub slots: u32,
    /// Present if the search ended.
    pub optimum: Option<u64>,
}

fn units(weight: f32) -> u64 {
    (weight * UNIT).round().max(1.0) as u64
}

/// The preserved registers whose saves an allocation can avoid.
fn avoidable(target: &Target, function: &LiftedFunction) -> RegSet {
    let calls = function
        .insts()
        .filter(|inst| inst.is_call() || inst.is_assembly());
    calls.fold(
        function.lifted.kept - function.lifted.always_saved,
        |rest, call| rest - call.writes(target),
    )
}

/// What the copies, spills, rematerializations and saves of a coloured function cost.
pub(super) fn overhead(target: &Target, function: &LiftedFunction) -> u64 {
    let is_overhead = |inst: &Inst| {
        let copies = inst.copied(target).map(|(to, from)| {
            to != from && (inst.flags.has(Flags::ADDED) || !is_given(function, from))
        });
        !inst.flags.has(Flags::PLACEHOLDER) && copies.unwrap_or(inst.flags.has(Flags::ADDED))
    };
    let written = function
        .insts()
        .fold(RegSet::EMPTY, |all, inst| all | inst.own_writes(target));
    weigh(function, is_overhead)
        + 2 * units(1.0) * (written & avoidable(target, function)).len() as u64
}

fn weigh(function: &Function, counts: impl Fn(&Inst) -> bool) -> u64 {
    let each = function.laid_out().map(|(_, block)| {
        units(block.weight) * block.insts.iter().filter(|inst| counts(inst)).count() as u64
    });
    each.sum()
}

/// Whether it is a register that the allocator does not hand out.
fn is_given(function: &LiftedFunction, var: Var) -> bool {
    var.physical()
        .is_some_and(|reg| !function.lifted.allocatable.contains(reg))
}

/// Gives each value a virtual register in each of its places, whose hint lies in that place.
pub(super) fn place(
    target: &Target,
    function: &mut LiftedFunction,
    to_beat: u64,
) -> Result<Placed, Failure> {
    let is_usual = |inst: &Inst| {
        !target.isa[inst.opcode].has_distinct_outputs
            && inst
                .uses(target)
                .chain(inst.defs(target))
                .all(|var| !var.is_virtual() || function.is_integer(target, var))
    };
    let receives_kept = function
        .lifted
        .entry_values
        .iter()
        .any(|each| function.lifted.kept.contains(each.0));
    if receives_kept || !function.insts().all(is_usual) {
        return Err(Failure::NoRoom(
            "the exact model covers only ordinary integer values",
        ));
    }
    (function.insts().count() < LARGEST_MODEL)
        .then_some(())
        .ok_or(TOO_LARGE)?;
    split_critical_edges(function);
    let (places, constants) = (partition(target, function), constants(target, function));
    let problem = pose(target, function, &places, &constants);
    let steps = problem.blocks.iter().flat_map(|block| &block.steps);
    let size: usize = steps.map(|step| step.survivors.len() + 1).sum();
    (size <= LARGEST_MODEL && places.len() <= Places::BITS as usize)
        .then_some(())
        .ok_or(TOO_LARGE)?;
    let fixed = weigh(function, |inst| {
        inst.flags.has(Flags::ADDED)
            && !inst.flags.has(Flags::PLACEHOLDER)
            && inst
                .copied(target)
                .is_some_and(|copy| is_given(function, copy.1))
    });
    let to_beat = to_beat.saturating_sub(fixed);
    let Outcome { solution, bound } = solve(&problem, to_beat, WORK);
    let solution = solution.ok_or(match bound >= to_beat {
        true => Failure::NoBetter,
        false => Failure::NoRoom("the exact search ran out of steps"),
    })?;
    let mut writer = Writer {
        target,
        places: &places,
        constants,
        names: FxHashMap::default(),
        slots: FxHashMap::default(),
    };
    for (place, id) in function.order.clone().into_iter().enumerate() {
        writer.block(
            function,
            id,
            &problem.blocks[place].steps,
            &solution.choices[place],
        )?;
    }
    let slots = writer.slots.len() as u32;
    Ok(Placed {
        slots,
        optimum: (bound == solution.cost).then_some(bound + fixed),
        places,
    })
}

fn split_critical_edges(function: &mut Function) {
    let cfg = function.cfg();
    for &id in &cfg.order {
        if let (Some(taken), Some(next)) = (function[id].destination(), function[id].next) {
            let joins = [taken, next]
                .into_iter()
                .filter(|&to| taken != next && cfg.predecessors(to).len() > 1);
            joins.for_each(|to| _ = function.split_edge(id, to));
        }
    }
}

/// The virtual registers that an instruction reads and writes, in that order, with those that each may have.
fn operands(target: &Target, inst: &Inst) -> [Vec<(Var, RegSet)>; 2] {
    let (uses, defs) = inst
        .transfer
        .as_ref()
        .map_or((&[][..], &[][..]), |each| (&each.uses[..], &each.defs[..]));
    let list = |slots: &mut dyn Iterator<Item = usize>, bound: &[(_, Var)]| {
        let named = slots.filter_map(|slot| {
            Some((
                inst.operands[slot].used()?,
                target.allowed(inst.opcode, slot),
            ))
        });
        let all = named.chain(bound.iter().map(|&(reg, var)| (var, RegSet::of(reg))));
        all.filter(|each| each.0.is_virtual()).collect()
    };
    [
        list(&mut inst.use_slots(target), uses),
        list(&mut inst.def_slots(target), defs),
    ]
}

fn partition(target: &Target, function: &LiftedFunction) -> Vec<RegSet> {
    let received = function
        .lifted
        .entry_values
        .iter()
        .map(|each| RegSet::of(each.0));
    let demands = function.insts().flat_map(|inst| {
        let allowed = operands(target, inst)
            .into_iter()
            .flatten()
            .map(|each| each.1);
        allowed.chain([inst.writes(target)])
    });
    let mut places = vec![function.lifted.allocatable & target.integers];
    for set in received.chain(demands).chain([avoidable(target, function)]) {
        let parts = places.iter().flat_map(|&place| [place & set, place - set]);
        places = parts.filter(|part| !part.is_empty()).collect();
    }
    places
}

/// How many of a block's first instructions take the values that the entry finds. They are one step.
fn received(function: &LiftedFunction, id: BlockId) -> usize {
    if id == function.entry() {
        function.lifted.entry_values.len()
    } else {
        0
    }
}

/// Each block has a step for its start, one for each instruction, and one for its end unless it has a terminator.
fn pose(
    target: &Target,
    function: &LiftedFunction,
    places: &[RegSet],
    constants: &VarMap<Option<Inst>>,
) -> Problem {
    let (live, numbers) = (
        VarLiveness::new(target, function),
        tdopt_ir::cost::places(function),
    );
    let within = |set: RegSet| {
        places.iter().rev().fold(0, |bits: Places, place| {
            bits << 1 | Places::from(place.intersects(set))
        })
    };
    let values = |vars: &[Var]| {
        Vec::from_iter(
            vars.iter()
                .filter(|var| var.is_virtual())
                .map(|var| var.index()),
        )
    };
    let block = |(id, block): (BlockId, &tdopt_ir::Block)| {
        let (receipts, insts) = block.insts.split_at(received(function, id));
        let receipt = |inst: &Inst| {
            let (to, from) = inst.copied(target)?;
            Some((to.index(), within(RegSet::of(from.physical()?))))
        };
        let start = Step {
            defs: receipts.iter().filter_map(receipt).collect(),
            ..Step::default()
        };
        let step = |(place, inst): (usize, &Inst)| {
            let [uses, defs] = operands(target, inst).map(|list| {
                list.iter()
                    .map(|&(var, set)| (var.index(), within(set)))
                    .collect()
            });
            Step {
                uses,
                defs,
                is_call: inst.transfer.is_some(),
                clobbers: within(inst.writes(target)),
                is_copy: inst.virtual_copy(target).is_some() && !inst.is_fixed(),
                is_open: place == 0
                    || inst.transfer.is_some()
                    || target.info(inst.opcode).is_terminator(),
                survivors: Vec::new(),
            }
        };
        let end = block.terminator(target).is_none().then(|| Step {
            is_open: true,
            ..Step::default()
        });
        let mut steps = Vec::from_iter(
            [start]
                .into_iter()
                .chain(insts.iter().enumerate().map(step))
                .chain(end),
        );
        let mut alive = values(live.leaving(id));
        for step in steps.iter_mut().rev() {
            alive.retain(|value| step.defs.iter().all(|def| def.0 != *value));
            step.survivors.clone_from(&alive);
            alive.extend(step.uses.iter().map(|each| each.0));
            alive.sort_unstable();
            alive.dedup();
        }
        Block {
            weight: units(block.weight),
            entering: alive,
            steps,
            successors: block.successors().map(|to| numbers[to] as usize).collect(),
        }
    };
    let dear = avoidable(target, function);
    let place = |set: &RegSet| Place {
        capacity: set.len(),
        price: if set.intersects(dear) {
            2 * units(1.0)
        } else {
            0
        },
    };
    Problem {
        places: places.iter().map(place).collect(),
        constants: constants.values().map(Option::is_some).collect(),
        blocks: function.laid_out().map(block).collect(),
    }
}

/// Turns a solution into code.
struct Writer<'a> {
    target: &'a Target,
    places: &'a [RegSet],
    constants: VarMap<Option<Inst>>,
    names: FxHashMap<(usize, usize), Var>,
    slots: FxHashMap<usize, u32>,
}

impl Writer<'_> {
    /// The register that stands for a value in the first of some places.
    fn name(&mut self, function: &mut Function, value: usize, places: Places) -> Var {
        let place = places.trailing_zeros() as usize;
        let info = VarInfo {
            hint: self.places[place].iter().next(),
            ..function.var(Var(value as u32))
        };
        *self
            .names
            .entry((value, place))
            .or_insert_with(|| function.new_var(info))
    }

    fn block(
        &mut self,
        function: &mut LiftedFunction,
        id: BlockId,
        steps: &[Step],
        choices: &[Choice],
    ) -> Result<(), Failure> {
        let (target, count) = (self.target, received(function, id));
        let (mut old, mut insts) = (
            std::mem::take(&mut function[id].insts).into_iter(),
            Vec::new(),
        );
        for (place, (step, choice)) in steps.iter().zip(choices).enumerate() {
            self.moves(function, &choice.moves, &mut insts)?;
            let result = choice
                .defs
                .first()
                .copied()
                .filter(|_| !step.is_call)
                .unwrap_or(0);
            let mut uses = step
                .uses
                .iter()
                .zip(&choice.uses)
                .map(|(&(value, allowed), &held)| {
                    // A copy vanishes, and a tied operand is right, only where the result goes.
                    (
                        value,
                        Some(held & allowed & result)
                            .filter(|&shared| shared != 0)
                            .unwrap_or(held & allowed),
                    )
                });
            let mut defs = step
                .defs
                .iter()
                .zip(&choice.defs)
                .map(|(def, &places)| (def.0, places));
            for mut inst in old.by_ref().take(if place == 0 { count } else { 1 }) {
                let mut rename = |var: Var, next: &mut dyn Iterator<Item = (usize, Places)>| {
                    let chosen = var.is_virtual().then(|| next.next()).flatten();
                    chosen.map_or(var, |(value, places)| self.name(function, value, places))
                };
                inst.map_uses(target, |var| rename(var, &mut uses));
                inst.map_defs(target, |var| rename(var, &mut defs));
                insts.push(inst);
            }
        }
        function[id].insts = insts;
        Ok(())
    }

    /// Stores come first and reloads last. A copy waits until those out of its place are done.
    fn moves(
        &mut self,
        function: &mut Function,
        moves: &[Move],
        insts: &mut Vec<Inst>,
    ) -> Result<(), Failure> {
        let (target, mut copies, mut reloads) = (self.target, Vec::new(), Vec::new());
        for &Move { value, from, to } in moves {
            let next = self.slots.len() as u32;
            if to.is_stored && !from.is_stored {
                let (var, slot) = (
                    self.name(function, value, from.places),
                    *self.slots.entry(value).or_insert(next),
                );
                insts.push(slot_access(target, function, var, slot, true)?);
            }
            for place in (0..self.places.len())
                .map(|place| 1 << place)
                .filter(|place| to.places & !from.places & place != 0)
            {
                let var = self.name(function, value, place);
                if let Some(constant) = &self.constants[Var(value as u32)] {
                    let mut inst = rematerialized(constant);
                    inst.map_defs(target, |_| var);
                    reloads.push(inst);
                } else if from.places != 0 {
                    let source = self.name(function, value, from.places);
                    copies.push((
                        place,
                        1 << from.places.trailing_zeros(),
                        added_copy(target, function, var, source),
                    ));
                } else {
                    reloads.push(slot_access(
                        target,
                        function,
                        var,
                        *self.slots.entry(value).or_insert(next),
                        false,
                    )?);
                }
            }
        }
        while !copies.is_empty() {
            let is_free =
                |copy: &(Places, Places, Inst)| copies.iter().all(|other| other.1 != copy.0);
            insts.push(
                copies
                    .remove(copies.iter().position(is_free).unwrap_or(0))
                    .2,
            );
        }
        insts.append(&mut reloads);
        Ok(())
    }
}
