//! Runs one block of the new code, in stretches that end where both versions meet.

use super::execute::{Access, Execution};
use super::follow::{Aim, Goal, Halt, Moment, Walk};
use super::original::{Work, is_silent};
use super::state::{Memory, Place, State};
use super::{Joint, Leaving, Relation};
use crate::values::{Node, Term, Value};
use tdopt_asm::machine::RegSet;
use tdopt_ir::{BlockId, Flags, Inst, TransferKind};

#[derive(Default)]
pub struct Stretch {
    /// Each statement, with the state before it.
    pub statements: Vec<(u32, State)>,
    /// Those that store to a variable with a name of its own, or make an access that may be volatile.
    pub plain_to_see: Vec<u32>,
    /// The terms that branches have shown to equal some value.
    pub equalities: Vec<(Term, Value)>,
    /// Where the old code is at the start, if that is known.
    pub start: Option<Moment>,
    /// The old statements that are passed, in order.
    pub moments: Vec<Moment>,
    /// If the last statement is a call, both states while the callee runs.
    pub during_call: Option<(Option<Moment>, State)>,
    pub is_tail_call: bool,
    /// The last statement and the last moment are the same call, or the like.
    pub ends_together: bool,
}

impl Relation<'_> {
    pub(super) fn access(&self, inst: &Inst) -> Access {
        let (target, own) = (self.world.target, Access::of(inst));
        let origin = self.origin(inst);
        let step = origin.and_then(|origin| self.old.copies_of(origin).first());
        let is_alike = |old: &Inst| {
            let [own, its] = [inst, old].map(|each| target.info(each.opcode));
            (own.loads, own.stores) == (its.loads, its.stores)
        };
        let step = step
            .map(|&step| &self.old.steps[step])
            .filter(|step| step.inst.is_some_and(is_alike));
        match step.filter(|_| !inst.flags.has(Flags::SAVE | Flags::RESTORE | Flags::SPILL)) {
            // The slot of a save or a spill is private, whatever the new code is taken for.
            Some(step) => step.access,
            None => Access {
                origin,
                is_private: own.is_private || origin.is_none(),
                is_volatile: own.is_volatile && origin.is_some(),
                class: Default::default(),
                ..own
            },
        }
    }

    pub(super) fn run(
        &mut self,
        id: BlockId,
        mut joint: Joint,
        mut stretches: Option<&mut Vec<Stretch>>,
    ) -> Leaving {
        let (target, block) = (self.world.target, &self.new[id]);
        let work = |inst: &Inst| Work::of(target, block, inst);
        let (mut tests, mut is_taken, mut previous) = (Vec::new(), None, None);
        let mut ways = None;
        self.spend(block.insts.len());
        let code = Vec::from_iter(
            block
                .insts
                .iter()
                .filter(|inst| !is_silent(self.file.after.source, inst)),
        );
        for insts in code.split_inclusive(|inst| work(inst) == Work::Meets) {
            let mut stretch = Stretch::default();
            let mut walk = Walk::default();
            if stretches.is_some() {
                (stretch.start, walk.moments) = (joint.moment(), Some(Vec::new()));
                let held = joint.facts.iter().filter(|fact| fact.1);
                stretch.equalities = held
                    .flat_map(|fact| self.world.values.solutions(fact.0))
                    .collect();
            }
            let (mut aim, last) = (Aim::default(), insts[insts.len() - 1]);
            for &inst in insts {
                let starts_statement = std::mem::replace(&mut previous, inst.origin) != inst.origin;
                if let Some(statement) = inst
                    .origin
                    .filter(|_| starts_statement && stretches.is_some())
                {
                    stretch.statements.push((statement, joint.new.clone()));
                }
                if matches!(work(inst), Work::Computes | Work::Loads | Work::Stores) {
                    let is_plain_to_see =
                        self.execute_new(&mut joint, inst, starts_statement, &mut aim);
                    stretch
                        .plain_to_see
                        .extend(inst.origin.filter(|_| is_plain_to_see));
                }
            }
            let only_successor = block
                .successors()
                .next()
                .filter(|_| work(last) != Work::Branches);
            aim.is_preheader = block.successors().any(|to| {
                self.order.last_latches[to].is_some() && self.order.sources[to].contains(&id)
            });
            match work(last) {
                Work::Meets | Work::Returns => {
                    aim.goal = match work(last) {
                        Work::Returns => Goal::Exit,
                        _ => self.origin(last).map_or(Goal::None, Goal::Meeting),
                    };
                    self.arrive(&mut joint, &aim, &mut walk);
                    self.note(&joint, &mut walk);
                    stretch.ends_together = joint.at.is_some() && work(last) == Work::Meets;
                    if work(last) == Work::Meets {
                        let during = self.meet(&mut joint, last, stretches.is_some());
                        stretch.is_tail_call = last.transfer_kind() == Some(TransferKind::TailCall);
                        stretch.during_call =
                            during.filter(|_| last.is_call() || stretch.is_tail_call);
                    }
                }
                Work::Branches => {
                    let (source, access) = (self.file.after.source, Access::default());
                    let mut execution = Execution {
                        world: &mut self.world,
                        source,
                        inst: last,
                        access,
                    };
                    let condition = execution.condition(&joint.new);
                    is_taken = condition.and_then(Value::number).map(|bit| bit != 0);
                    let test = condition
                        .filter(|_| is_taken.is_none())
                        .map(|each| self.world.values.test(each));
                    let known = test.and_then(|(test, if_set)| {
                        joint
                            .facts
                            .iter()
                            .find(|fact| fact.0 == test)
                            .map(|fact| fact.1 == if_set)
                    });
                    is_taken = is_taken.or(known);
                    aim.branch = Some((self.origin(last), test.map(|each| each.0)));
                    if let Halt::Branch(old) =
                        self.advance(&mut joint, &aim, |walk| walk.probably, &mut walk)
                    {
                        joint.is_seen = true;
                        ways = joint
                            .at
                            .filter(|_| old.is_none())
                            .and_then(|at| self.corresponding_ways(id, at));
                        tests.extend(
                            old.zip(test)
                                .filter(|(old, new)| *old != new.0)
                                .map(|(old, new)| (old, new.1)),
                        );
                    }
                    tests.extend(test);
                    let (source, access) = (self.file.after.source, Access::default());
                    Execution {
                        world: &mut self.world,
                        source,
                        inst: last,
                        access,
                    }
                    .run(&mut joint.new);
                }
                _ => match only_successor.filter(|&to| self.order.is_join(to)) {
                    Some(to) => {
                        self.advance(&mut joint, &aim, |walk| walk.surely, &mut walk);
                        if let Some(anchor) =
                            self.entering[to].as_ref().filter(|_| stretches.is_some())
                        {
                            self.reach(&mut joint, anchor.at, &mut walk);
                        }
                    }
                    None => drop(self.advance(&mut joint, &aim, |walk| walk.probably, &mut walk)),
                },
            }
            if let Some(stretches) = &mut stretches {
                stretch.moments = walk.moments.unwrap_or_default();
                stretches.push(stretch);
            }
        }
        Leaving {
            joint,
            tests,
            is_taken,
            ways,
        }
    }

    /// Says whether it stores to a static variable, or makes an access that may be volatile.
    fn execute_new(
        &mut self,
        joint: &mut Joint,
        inst: &Inst,
        starts_statement: bool,
        aim: &mut Aim,
    ) -> bool {
        let info = self.world.target.info(inst.opcode);
        let access = match info.accesses_memory() {
            true => self.access(inst),
            false => Access::default(),
        };
        let origin = self.origin(inst);
        let mut execution = Execution {
            world: &mut self.world,
            source: self.file.after.source,
            inst,
            access,
        };
        let address = execution.address(&joint.new).filter(|_| !access.is_private);
        execution.run(&mut joint.new);
        if access.is_event(info) {
            joint.owe(origin, 1);
        }
        if let Some(origin) = origin.filter(|_| starts_statement) {
            let may_fault = |address: Value| {
                let is_fixed = matches!(self.world.values.node(address.term), Node::Symbol(_));
                !is_fixed && address.term != self.world.frame && !access.is_constant
            };
            let done = aim.done.entry(origin).or_default();
            done.times += 1;
            let result = inst
                .result(self.world.target)
                .and_then(|var| var.physical());
            done.results
                .extend(result.map(|reg| joint.new.registers[reg.index()]));
            done.accesses |= info.accesses_memory();
            done.addresses.extend(
                address.filter(|&address| info.loads && may_fault(address) && !access.is_volatile),
            );
        }
        let values = &self.world.values;
        let is_static = |address: Value| {
            let parts = values.parts(address.term);
            parts
                .iter()
                .any(|part| matches!(values.node(part.0), Node::Symbol(_) | Node::Opaque(..)))
        };
        access.is_event(info) && (access.is_volatile || address.is_none_or(is_static))
    }

    /// The registers that a call or a barrier may leave with other values.
    fn disturbed(&self, inst: &Inst) -> RegSet {
        let target = self.world.target;
        let kept = inst.transfer.as_ref().filter(|each| !each.is_opaque);
        let kept = kept.map_or(RegSet::EMPTY, |each| {
            (target.isa.convention.preserved | each.spared) - target.reserved
        });
        let unsaved = inst
            .transfer
            .as_ref()
            .map_or(RegSet::EMPTY, |each| each.unsaved);
        (inst.writes(target) - kept - RegSet::of(target.stack_pointer()))
            | inst.own_writes(target)
            | unsaved
    }

    /// The registers that hold the same in both versions after a call or a barrier.
    fn results(&self, old: &Inst) -> RegSet {
        let target = self.world.target;
        let Some(transfer) = &old.transfer else {
            return RegSet::EMPTY;
        };
        let is_local = old
            .symbols()
            .all(|each| !self.file.before.source.symbols[each.symbol].is_replaceable());
        let results = match transfer.callee.filter(|_| is_local) {
            _ if transfer.is_opaque => target.variable_registers,
            _ if old.is_assembly() => transfer.results,
            // It may have stopped computing what no caller reads.
            Some(callee) => {
                target.isa.convention.results
                    & self.file.before.summaries[callee.index()].live_out
                    & (transfer.kills | transfer.reads)
            }
            None => target.isa.convention.results,
        };
        results | target.reserved
    }

    /// Takes both versions past an instruction that they run together.
    fn meet(
        &mut self,
        joint: &mut Joint,
        inst: &Inst,
        is_recorded: bool,
    ) -> Option<(Option<Moment>, State)> {
        let (target, steps) = (self.world.target, &self.old.steps);
        let is_routine = inst
            .callee()
            .is_some_and(|callee| self.file.is_routine[callee.index()]);
        // It is part of the function's own code, and keeps to no convention.
        if is_routine {
            self.forget_both(joint);
        }
        let old = joint.at.and_then(|at| steps[at].inst);
        if let Some(old) = old {
            self.learn_arguments(joint, old, inst);
        }
        let written = [
            old.map_or(RegSet::EMPTY, |old| self.disturbed(old)),
            self.disturbed(inst),
        ];
        for (state, written) in [&mut joint.old, &mut joint.new].into_iter().zip(written) {
            for reg in written.iter() {
                state.registers[reg.index()] = self.world.values.unknown();
            }
        }
        if inst.transfer.is_some() && old.is_some() {
            (joint.is_adrift, joint.is_stale) = (false, false);
            joint.owed.clear();
        }
        joint.rebase_memory(&mut self.world.values);
        let during = is_recorded.then(|| (joint.moment(), joint.new.clone()));
        let (Some(old), Some(at)) = (old, joint.at) else {
            joint.new.memory = Memory::new(&mut self.world.values);
            return during;
        };
        let named =
            |inst: &Inst| Vec::from_iter(inst.defs(target).filter_map(|var| var.physical()));
        let named = named(old)
            .into_iter()
            .zip(named(inst))
            .filter(|_| old.transfer.is_none());
        let results = self.results(old) & (written[0] | written[1]);
        for (own, its) in results.iter().map(|reg| (reg, reg)).chain(named) {
            if target.variable_registers.contains(own) && target.variable_registers.contains(its) {
                let value = self.world.values.unknown();
                joint.old.set(Place::Register(own), value);
                joint.new.set(Place::Register(its), value);
            }
        }
        match steps[at].ways[..] {
            [next] => (joint.at, joint.is_seen) = (Some(next), false),
            _ => self.lose(joint, None),
        }
        during
    }

    /// A callee gets the same arguments from both versions, however they were computed.
    fn learn_arguments(&mut self, joint: &mut Joint, old: &Inst, new: &Inst) {
        let (Some(own), Some(its)) = (&old.transfer, &new.transfer) else {
            return;
        };
        let target = self.world.target;
        let passed = match own.stated {
            _ if own.is_opaque => target.integers,
            Some(call) => call.arguments & own.reads & its.reads & target.integers,
            None => RegSet::EMPTY,
        };
        let unpassed = own
            .callee
            .map(|callee| self.file.history.fates[callee.index()].unpassed);
        for reg in (passed - unpassed.unwrap_or_default()).iter() {
            let [old, new] = [&joint.old, &joint.new].map(|state| state.registers[reg.index()]);
            self.identify(joint, old, new);
        }
    }

    /// Writes the old state in terms of a new value that is known to equal one of its own.
    fn identify(&mut self, joint: &mut Joint, old: Value, new: Value) {
        let is_held = |state: &State| state.places().any(|each| each.1.term == old.term);
        if old.term == new.term || old.number().is_some() || is_held(&joint.new) {
            return;
        }
        let cells = joint.old.cells.iter_mut().map(|cell| &mut cell.1);
        for value in joint
            .old
            .registers
            .iter_mut()
            .chain(cells)
            .filter(|each| each.term == old.term)
        {
            *value = self
                .world
                .values
                .offset(new, value.offset.wrapping_sub(old.offset));
        }
    }
}
