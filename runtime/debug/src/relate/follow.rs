//! Moves the old code along behind the new.
//!
//! Values are compared by what they are, so the old code may lag or lead: it only has to stay on the
//! path that it would really take. A branch is decided by its condition if that is known, or else by
//! the only way that leads to what the new code has done. Where neither tells, all that the ways might
//! write is forgotten.

use super::execute::Execution;
use super::original::{Kind, Paths, StepId};
use super::state::{Memory, Place, State};
use super::{Joint, Relation};
use crate::values::Value;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tdopt_ir::analysis::privacy::frame_bytes;

/// How many blocks are tried as the place where the ways of a branch meet again.
const MOST_REUNIONS: usize = 12;
const MOST_IDLE_ROUNDS: usize = 64;

/// The old state before a statement.
#[derive(Clone)]
pub struct Moment {
    pub step: StepId,
    pub state: State,
    /// The old memory may hold what the new does not.
    pub is_stale: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Goal {
    #[default]
    None,
    Meeting(u32),
    Exit,
    Step(StepId),
}

/// What a stretch of new code has done, and how it ends.
#[derive(Clone, Default)]
pub struct Aim {
    pub goal: Goal,
    /// The origin of its branch, and what that tests.
    pub branch: Option<(Option<u32>, Option<Value>)>,
    /// By origin.
    pub done: FxHashMap<u32, Done>,
    /// It leads into a loop, and may hold work that was moved out of that.
    pub is_preheader: bool,
}

#[derive(Clone, Default)]
pub struct Done {
    pub times: u32,
    pub accesses: bool,
    /// Those of its loads that could fault.
    pub addresses: SmallVec<[Value; 1]>,
    pub results: SmallVec<[Value; 1]>,
    is_repeated: bool,
}

impl Done {
    /// Whether the old code must do it too.
    fn is_evidence(&self) -> bool {
        !self.addresses.is_empty()
    }
}

/// How a walk compares with the work of the new code.
struct Tally {
    /// What is left of that work.
    done: FxHashMap<u32, Done>,
    matched: usize,
    /// Some of it was found in the loop that the walk has entered.
    is_settled: bool,
    /// An access was matched there, though perhaps one that has been moved out of the loop.
    has_accessed: bool,
    /// The walk has passed an access in a loop that the new code has yet to make.
    is_ahead: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Halt {
    Arrived,
    /// At the branch that the new one stands for, with what the old one tests if that is the same.
    Branch(Option<Value>),
    Stuck,
}

#[derive(Default)]
pub struct Walk {
    pub steps: Vec<StepId>,
    /// How many steps it took to the last that the new code surely has done, and probably has.
    pub surely: usize,
    pub probably: usize,
    /// `None` unless they are wanted.
    pub moments: Option<Vec<Moment>>,
}

/// How freely a path may be chosen.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Latitude {
    /// It does nothing that the new code would have done too, and enters no loop a second time.
    Narrow,
    /// It may store.
    Stores,
    Wide,
}

impl Relation<'_> {
    fn is_goal(&self, goal: Goal, id: StepId) -> bool {
        let step = &self.old.steps[id];
        match goal {
            Goal::None => false,
            Goal::Meeting(origin) => {
                step.origin() == Some(origin)
                    && (step.kind == Kind::Meeting
                        || step.inst.is_some_and(|inst| inst.transfer.is_some()))
            }
            Goal::Exit => step.kind == Kind::Exit,
            Goal::Step(wanted) => id == wanted,
        }
    }

    pub(super) fn is_event(&self, id: StepId) -> bool {
        let step = &self.old.steps[id];
        let info = step.inst.map(|inst| self.world.target.info(inst.opcode));
        info.is_some_and(|info| step.access.is_event(info))
    }

    fn is_owed(&self, joint: &Joint, id: StepId) -> bool {
        self.is_event(id) && joint.owed(self.old.steps[id].origin()) > 0
    }

    /// Takes at most `limit` steps.
    pub(super) fn walk(
        &mut self,
        joint: &mut Joint,
        aim: &Aim,
        limit: usize,
        walk: &mut Walk,
    ) -> Halt {
        let (old, start) = (self.old, joint.at);
        let mut tally = Tally {
            done: aim.done.clone(),
            matched: 0,
            is_settled: true,
            has_accessed: false,
            is_ahead: false,
        };
        // For each block, how many instructions had been matched when it was last passed.
        let (mut passed, mut idle_rounds) = (FxHashMap::default(), 0);
        while let Some(id) = joint
            .at
            .filter(|_| walk.steps.len() < limit && self.spend(1))
        {
            if self.is_goal(aim.goal, id) {
                return Halt::Arrived;
            }
            let step = &old.steps[id];
            let mut is_idle =
                step.leader == id && passed.insert(id, tally.matched) == Some(tally.matched);
            // Of a loop that was unrolled in full, some rounds may have left nothing.
            if is_idle && idle_rounds < MOST_IDLE_ROUNDS && joint.owed.iter().any(|each| each.1 > 0)
            {
                (is_idle, idle_rounds) = (false, idle_rounds + 1);
            }
            if is_idle || step.ways.is_empty() || step.kind == Kind::Meeting {
                break;
            }
            if !joint.is_seen {
                self.note(joint, walk);
            }
            let next = if step.ways.len() > 1 {
                // The test before an unrolled loop has the origin of the loop's own.
                let has_done_work = walk.steps.is_empty() || tally.matched > 0 && !tally.is_ahead;
                match self.choose(joint, aim, &tally, has_done_work) {
                    Ok(next) => next,
                    Err(halt) => return halt,
                }
            } else {
                self.count(joint, aim, &mut tally, walk);
                self.execute(joint, id);
                self.adopt_quotient(joint, id, aim);
                step.ways[0]
            };
            walk.steps.push(id);
            joint.is_out_of_step &= old.is_in_loop_of(next, id);
            if !old.is_in_loop_of(id, next) {
                (tally.is_settled, tally.has_accessed) = (false, false);
            } else if start.is_some_and(|start| old.is_in_loop_of(start, next)) {
                tally.is_settled = true;
            }
            (joint.at, joint.is_seen) = (Some(next), false);
        }
        Halt::Stuck
    }

    /// Sets the step that the old code is about to take against the work of the new.
    fn count(&mut self, joint: &mut Joint, aim: &Aim, tally: &mut Tally, walk: &mut Walk) {
        let Some(id) = joint.at.filter(|&id| self.old.starts_statement(id)) else {
            return;
        };
        let step = &self.old.steps[id];
        let (Some(inst), source, access) = (step.inst, self.file.before.source, step.access) else {
            return;
        };
        let mut is_sure = self.is_owed(joint, id);
        let accesses = self.world.target.info(inst.opcode).accesses_memory()
            && step.is_kept
            && !access.is_private;
        let own = inst.origin.and_then(|origin| tally.done.get_mut(&origin));
        match own.filter(|own| own.times > 0 && (own.accesses || !accesses)) {
            Some(own) => {
                if own.is_evidence() && step.innermost_loop.is_some() {
                    let address = Execution {
                        world: &mut self.world,
                        source,
                        inst,
                        access,
                    }
                    .address(&joint.old);
                    joint.is_out_of_step |=
                        address.is_none_or(|address| !own.addresses.contains(&address));
                }
                is_sure |=
                    own.is_repeated || own.is_evidence() && (tally.is_settled || !aim.is_preheader);
                (own.times, own.is_repeated) = (own.times - 1, true);
                tally.matched += 1;
                tally.has_accessed |= accesses;
                if tally.is_settled && !tally.is_ahead {
                    walk.probably = walk.steps.len() + 1;
                }
            }
            None => tally.is_ahead |= accesses && step.innermost_loop.is_some(),
        }
        if is_sure {
            (walk.surely, walk.probably) = (walk.steps.len() + 1, walk.steps.len() + 1);
            (tally.is_settled, tally.is_ahead) = (true, false);
        }
    }

    pub(super) fn note(&self, joint: &Joint, walk: &mut Walk) {
        if let Some(moments) = &mut walk.moments {
            moments.extend(
                joint
                    .moment()
                    .filter(|each| self.old.starts_statement(each.step)),
            );
        }
    }

    pub(super) fn execute(&mut self, joint: &mut Joint, id: StepId) {
        let step = &self.old.steps[id];
        if let Kind::Enters(context) = step.kind {
            let (integers, convention) = (
                self.world.target.integers,
                &self.world.target.isa.convention,
            );
            for reg in ((convention.arguments | convention.preserved) & integers).iter() {
                let value = joint.old.registers[reg.index()];
                joint.old.set(Place::Argument(context, reg), value);
            }
        } else if self.old.steps[step.ways[0]].context < step.context {
            let outer = self.old.steps[step.ways[0]].context;
            let is_gone = |place| matches!(place, Place::Argument(context, _) if context > outer);
            joint.old.cells.retain(|cell| !is_gone(cell.0));
        }
        let Some(inst) = step.inst else {
            return;
        };
        let (source, access) = (self.file.before.source, step.access);
        Execution {
            world: &mut self.world,
            source,
            inst,
            access,
        }
        .run(&mut joint.old);
        match (self.is_event(id), step.is_kept) {
            (true, true) => joint.owe(step.origin(), -1),
            (true, false) => joint.is_stale = true,
            _ => {}
        }
    }

    /// A division by a constant may have become a product, and its result is then known by that.
    fn adopt_quotient(&self, joint: &mut Joint, id: StepId, aim: &Aim) -> Option<()> {
        let inst = self.old.steps[id].inst?;
        let held = &mut joint.old.registers[inst.result(self.world.target)?.physical()?.index()];
        let mut results = aim.done.get(&inst.origin?)?.results.iter().rev();
        *held = *results.find(|&&new| self.world.values.is_same_quotient(*held, new))?;
        Some(())
    }

    /// Where the old code goes from a branch, or why the walk ends there.
    fn choose(
        &mut self,
        joint: &mut Joint,
        aim: &Aim,
        tally: &Tally,
        has_done_work: bool,
    ) -> Result<StepId, Halt> {
        let (old, done, is_settled) = (self.old, &tally.done, tally.is_settled);
        let id = joint.at.ok_or(Halt::Stuck)?;
        let step = &old.steps[id];
        let (source, access) = (self.file.before.source, step.access);
        let condition = step.inst.and_then(|inst| {
            Execution {
                world: &mut self.world,
                source,
                inst,
                access,
            }
            .condition(&joint.old)
        });
        let own = aim
            .branch
            .filter(|_| is_settled || tally.has_accessed && !tally.is_ahead);
        let is_own = own.is_some_and(|own| own.0.is_some() && own.0 == step.origin());
        let may_leave = old.may_leave_loop(id);
        let has_evidence = joint.owed.iter().any(|each| each.1 > 0)
            || may_leave && done.values().any(|own| own.is_evidence() && own.times > 0);
        if let Some(condition) = condition {
            if let Some(number) = condition.number() {
                if is_own && !joint.is_seen && (!may_leave || has_done_work && !has_evidence) {
                    return Err(Halt::Branch(None));
                }
                return Ok(step.ways[usize::from(number == 0)]);
            }
            let (test, is_taken) = self.world.values.test(condition);
            if let Some(new) = own.and_then(|own| own.1)
                && (new == test || is_own && self.world.values.is_scaled(new, test))
            {
                return Err(Halt::Branch(Some(test)));
            }
            if let Some(fact) = joint.facts.iter().find(|fact| fact.0 == test) {
                return Ok(step.ways[usize::from(fact.1 != is_taken)]);
            }
        }
        if let Some(next) = condition
            .filter(|_| !is_own)
            .and_then(|each| self.take_both_ways(joint, each, aim))
        {
            return Ok(next);
        }
        // Only in a loop do loads count, since one from past a branch may have been safe to move up.
        let is_evidence = |other: StepId| {
            let own = old.steps[other]
                .origin()
                .and_then(|origin| done.get(&origin));
            let is_loaded = own.is_some_and(|own| own.is_evidence() && own.times > 0);
            self.is_owed(joint, other) || is_loaded && may_leave && old.is_in_loop_of(other, id)
        };
        let is_branch = |other: StepId| {
            let origin = aim.branch.and_then(|own| own.0);
            origin.is_some()
                && old.steps[other].origin() == origin
                && old.steps[other].ways.len() > 1
        };
        let goals: [&dyn Fn(StepId) -> bool; 3] = [
            &is_evidence,
            &|other| self.is_goal(aim.goal, other),
            &is_branch,
        ];
        let is_wanted = [
            has_evidence && (may_leave || !is_own),
            aim.goal != Goal::None,
            aim.branch.is_some() && !is_own && is_settled,
        ];
        let goals = goals.into_iter().zip(is_wanted).filter(|each| each.1);
        let found = goals
            .into_iter()
            .find_map(|(is_end, _)| self.way_to(joint, id, is_end));
        let Some((next, mut between)) = found else {
            return Err(if is_own && (has_done_work || !may_leave) {
                Halt::Branch(None)
            } else {
                Halt::Stuck
            });
        };
        if may_leave && joint.is_out_of_step {
            between.extend(old.loop_of(id));
        }
        self.forget(joint, &between, next);
        Ok(next)
    }

    fn paths(
        &self,
        joint: &Joint,
        from: (StepId, &[StepId]),
        is_end: &dyn Fn(StepId) -> bool,
        latitude: Latitude,
    ) -> Paths {
        let old = self.old;
        let is_open = |source: StepId, to: StepId| {
            let step = &old.steps[to];
            let is_unseen = step.is_kept && self.is_event(to) && !self.is_owed(joint, to);
            let enters_again = !old.is_in_loop_of(source, to) && old.is_in_loop_of(from.0, to);
            let is_barred = step.kind == Kind::Meeting
                || latitude == Latitude::Narrow && (is_unseen || to == from.0);
            (latitude == Latitude::Wide || !enters_again) && (is_end(to) || !is_barred)
        };
        let paths = old.paths(from, is_end, &is_open);
        self.spend(paths.effort / 4);
        paths
    }

    /// The first step after a branch that surely comes before a goal, and those that may come between.
    fn way_to(
        &self,
        joint: &Joint,
        id: StepId,
        is_end: &dyn Fn(StepId) -> bool,
    ) -> Option<(StepId, Vec<StepId>)> {
        let from = (id, &self.old.steps[id].ways[..]);
        let all = self.paths(joint, from, is_end, Latitude::Narrow);
        let is_leader = |step: &&StepId| self.old.steps[**step].leader == **step;
        let is_unavoidable = |&&step: &&StepId| {
            let others = self.paths(
                joint,
                from,
                &|other| other == step || is_end(other),
                Latitude::Narrow,
            );
            others.ends == [step]
        };
        let next = *all
            .shortest
            .iter()
            .filter(is_leader)
            .take(MOST_REUNIONS)
            .find(is_unavoidable)?;
        let mut between = self
            .paths(
                joint,
                from,
                &|other| other == next || is_end(other),
                Latitude::Narrow,
            )
            .between;
        if !self.old.is_in_loop_of(next, id) {
            between.extend(self.unseen_rounds(id));
        }
        Some((next, between))
    }

    /// The steps by which a loop could go round without a trace in the new code.
    fn unseen_rounds(&self, id: StepId) -> Vec<StepId> {
        let (old, target) = (self.old, self.world.target);
        let is_open = |_, to: StepId| {
            let step = &old.steps[to];
            let accesses = step
                .inst
                .is_some_and(|inst| target.info(inst.opcode).accesses_memory());
            let shows = accesses && !step.access.is_private || step.ways.len() > 1;
            to == id
                || old.is_in_loop_of(to, id)
                    && step.kind != Kind::Meeting
                    && !(step.is_kept && shows)
        };
        old.paths((id, &old.steps[id].ways), &|other| other == id, &is_open)
            .between
    }

    /// Takes the old code to a goal that it will surely reach, by whatever way.
    pub(super) fn skip(&mut self, joint: &mut Joint, goal: Goal) {
        let (old, is_end) = (self.old, |id| self.is_goal(goal, id));
        let way = |from: StepId, latitude| {
            let paths = self.paths(joint, (from, &[from]), &is_end, latitude);
            let [end] = paths.ends[..] else {
                return None;
            };
            let mut between = paths.between;
            // If it may have gone round to get there, it may have done so too often.
            if between
                .iter()
                .any(|&step| step > end && old.is_in_loop_of(step, end))
                || latitude == Latitude::Wide
            {
                between.extend(
                    self.paths(joint, (end, &old.steps[end].ways), &is_end, latitude)
                        .between,
                );
                between.extend(old.steps[end].innermost_loop.map(|_| end));
            }
            Some((end, between))
        };
        let from = joint.at.filter(|_| !self.has_merged_tails);
        let found =
            from.and_then(|from| way(from, Latitude::Stores).or_else(|| way(from, Latitude::Wide)));
        if let Some((end, between)) = found {
            self.forget(joint, &between, end);
            (joint.at, joint.is_seen) = (Some(end), false);
            return;
        }
        let copies = match goal {
            Goal::Meeting(origin) => old.copies_of(origin),
            Goal::Step(ref step) if !self.has_merged_tails => std::slice::from_ref(step),
            _ => &[],
        };
        let only = copies
            .first()
            .copied()
            .filter(|&only| copies.len() == 1 && self.is_goal(goal, only));
        self.lose(joint, only);
    }

    /// Forgets all that the old code holds, and takes it to be at `at`.
    pub(super) fn lose(&mut self, joint: &mut Joint, at: Option<StepId>) {
        for reg in self.world.target.variable_registers.iter() {
            joint.old.registers[reg.index()] = self.world.values.unknown();
        }
        let is_lasting = |place| matches!(place, Place::Argument(0, _)) && !self.has_tail_recursion;
        joint.old.cells.retain(|cell| is_lasting(cell.0));
        joint.old.memory = Memory::new(&mut self.world.values);
        (joint.at, joint.is_seen, joint.is_adrift) = (at, false, true);
        joint.owed.clear();
        at.inspect(|&at| self.restore_stack_pointer(joint, at));
    }

    fn restore_stack_pointer(&self, joint: &mut Joint, at: StepId) {
        if let Some(depth) = self.old.steps[at].depth {
            let place = Place::Register(self.world.target.stack_pointer());
            joint.old.set(place, self.world.in_frame(depth));
        }
    }

    /// Forgets what some steps may write, on the way to `end`.
    pub(super) fn forget(&mut self, joint: &mut Joint, steps: &[StepId], end: StepId) {
        let target = self.world.target;
        for &id in steps {
            let step = &self.old.steps[id];
            let Some(inst) = step.inst else {
                continue;
            };
            for reg in inst.own_writes(target).iter() {
                joint.old.registers[reg.index()] = self.world.values.unknown();
            }
            if let Kind::Enters(entered) = step.kind {
                let is_gone =
                    |place| matches!(place, Place::Argument(context, _) if context == entered);
                joint.old.cells.retain(|cell| !is_gone(cell.0));
            }
            if self.is_event(id) {
                joint.old.memory = Memory::new(&mut self.world.values);
                joint.is_stale |= !step.is_kept;
                joint.owed.retain(|each| each.0 != step.origin());
            }
            if target.info(inst.opcode).stores && step.access.is_private {
                let depth = self.old.contexts[step.context as usize].depth;
                match frame_bytes(target, inst) {
                    Some(bytes) => joint
                        .old
                        .forget_slots(bytes.start + depth, bytes.len() as i32),
                    None => joint.old.forget_slots(i32::MIN / 2, i32::MAX),
                }
            }
        }
        if !steps.is_empty() {
            self.restore_stack_pointer(joint, end);
        }
    }
}
