//! Relates the new form of a function to the old, by running both on symbolic values.
//!
//! The new code leads. At each of its points the result gives what its registers and slots hold, where
//! the old code would be in the same run, and what that would hold there.
//!
//! Ends because: a loop is run again only after a relation at its head was given up, and all the work
//! has a budget.

mod anchor;
mod execute;
mod follow;
mod join;
mod order;
mod original;
mod polarity;
mod selection;
mod state;
mod stretch;

pub use follow::Moment;
pub use original::{Original, StepId, Work};
pub use state::{Bytes, Place, State, World};
pub use stretch::Stretch;

use crate::File;
use crate::values::{Node, Value};
use follow::Walk;
use join::Changes;
use order::Order;
use rustc_hash::FxHashMap;
use state::Memory;
use std::cell::Cell;
use tdopt_asm::machine::{Reg, RegSet};
use tdopt_ir::{BlockId, BlockMap, Function, Inst};

/// Steps of work for each instruction of either version, and for any function, since a small one may
/// have a deep nest of loops.
const EFFORT: usize = 300;
const LEAST_EFFORT: usize = 1_500_000;

/// The state of both versions.
#[derive(Clone)]
struct Joint {
    /// Where the old code is, unless that is not known.
    at: Option<StepId>,
    old: State,
    new: State,
    /// The tests whose outcome is known.
    facts: Vec<(Value, bool)>,
    /// For each origin, how many more events the new code has made than the old. In order.
    owed: Vec<(Option<u32>, i32)>,
    /// That count was lost.
    is_adrift: bool,
    /// The old code has made a store that the new does not.
    is_stale: bool,
    /// The two may be in different rounds of a loop, since a load had another address in each.
    is_out_of_step: bool,
    /// The step that it is at belongs to an earlier block.
    is_seen: bool,
}

impl Joint {
    fn owed(&self, origin: Option<u32>) -> i32 {
        let found = self.owed.binary_search_by_key(&origin, |each| each.0);
        found.map_or(0, |place| self.owed[place].1)
    }

    fn owe(&mut self, origin: Option<u32>, count: i32) {
        match self.owed.binary_search_by_key(&origin, |each| each.0) {
            Ok(place) if self.owed[place].1 == -count => drop(self.owed.remove(place)),
            Ok(place) => self.owed[place].1 += count,
            Err(place) => self.owed.insert(place, (origin, count)),
        }
    }

    fn moment(&self) -> Option<Moment> {
        Some(Moment {
            step: self.at?,
            state: self.old.clone(),
            is_stale: self.is_stale,
        })
    }
}

/// The state at the end of a block, and the tests that hold if its branch is taken or do not.
#[derive(Clone)]
struct Leaving {
    joint: Joint,
    tests: Vec<(Value, bool)>,
    /// Whether the branch is taken, if that is known.
    is_taken: Option<bool>,
    /// Where the old code goes if it is taken and if it is not, where the tests could not be compared.
    ways: Option<[StepId; 2]>,
}

pub struct Relation<'a> {
    pub world: World<'a>,
    pub old: &'a Original<'a>,
    new: &'a Function,
    file: &'a File<'a>,
    /// One piece of new code may stand for several of the old.
    has_merged_tails: bool,
    has_copied_loops: bool,
    /// The function no longer calls itself, so its arguments change.
    has_tail_recursion: bool,
    order: Order,
    entering: BlockMap<Option<Joint>>,
    /// Anchors that an edge back has shown to be better than the first choice.
    hints: BlockMap<Option<StepId>>,
    polarities: FxHashMap<(BlockId, StepId), Option<[StepId; 2]>>,
    budget: Cell<usize>,
}

impl<'a> Relation<'a> {
    pub fn new(
        file: &'a File<'a>,
        world: World<'a>,
        old: &'a Original<'a>,
        new: &'a Function,
    ) -> Relation<'a> {
        let id = old.contexts[0].function;
        let is_recursion = |inst: &Inst| inst.callee() == Some(id);
        Relation {
            world,
            old,
            new,
            file,
            has_merged_tails: file.history.fates[id.index()].has_merged_tails,
            has_copied_loops: file.history.fates[id.index()].has_copied_loops,
            polarities: FxHashMap::default(),
            has_tail_recursion: old
                .steps
                .iter()
                .any(|step| !step.is_kept && step.inst.is_some_and(is_recursion)),
            order: Order::new(new),
            entering: new.per_block(None),
            hints: new.per_block(None),
            budget: Cell::new(LEAST_EFFORT + EFFORT * (old.steps.len() + new.insts().count())),
        }
    }

    /// Says whether any budget is left.
    fn spend(&self, effort: usize) -> bool {
        self.budget.set(self.budget.get().saturating_sub(effort));
        self.budget.get() > 0
    }

    fn origin(&self, inst: &Inst) -> Option<u32> {
        self.file.origin(inst.origin?)
    }

    /// The registers that mean something at the entry, and the same in both versions.
    fn given(&self) -> RegSet {
        let (file, id) = (self.file, self.old.contexts[0].function);
        let (target, subprogram) = (file.target, file.subprograms.of(id));
        let named = subprogram.iter().flat_map(|each| &each.parameter_registers);
        let named: RegSet = named
            .filter_map(|&number| crate::register(target, number))
            .collect();
        let named = named & target.isa.convention.arguments;
        let read = match file.before.summaries[id.index()] {
            summary if summary.is_vague => target.isa.convention.arguments,
            summary => summary.reads - target.isa.convention.preserved,
        };
        let lasting = target.reserved | self.new.reserved | RegSet::of(target.stack_pointer());
        match subprogram.is_some_and(|each| each.parts[0] != id) {
            true => target.variable_registers,
            false => (named | read | lasting) - file.history.fates[id.index()].unpassed,
        }
    }

    fn at_entry(&mut self) -> Joint {
        let (target, values) = (self.world.target, &mut self.world.values);
        let registers = (0..=u8::MAX).map(Reg).zip(target.isa.registers);
        let first_value =
            |(reg, register): (Reg, &tdopt_asm::machine::Register)| match register.constant {
                Some(number) => values.number(number as i64),
                None => values.of(Node::Entry(reg)),
            };
        let mut new = State {
            registers: registers.map(first_value).collect(),
            cells: Vec::new(),
            memory: Memory::new(values),
        };
        for inst in self
            .old
            .steps
            .iter()
            .filter(|step| step.context == 0)
            .filter_map(|step| step.inst)
        {
            if let tdopt_ir::Memory::Private(offset @ 0..) = inst.memory {
                for (each, _, offset) in target.info(inst.opcode).moved(&inst.operands, offset) {
                    let address = self.world.in_frame(offset);
                    let value = self.world.values.of(Node::Load {
                        address,
                        bytes: each.bytes,
                        version: 0,
                    });
                    new.set(Place::Slot(offset, each.bytes), value);
                }
            }
        }
        let mut old = new.clone();
        // A compiler may place a variable in a register before it has a value.
        for reg in (target.variable_registers - self.given()).iter() {
            old.registers[reg.index()] = self.world.values.unknown();
        }
        for reg in target.isa.convention.arguments.iter() {
            old.set(Place::Argument(0, reg), old.registers[reg.index()]);
        }
        Joint {
            at: Some(0),
            old,
            new,
            facts: Vec::new(),
            owed: Vec::new(),
            is_adrift: false,
            is_stale: false,
            is_out_of_step: false,
            is_seen: false,
        }
    }

    /// After code that is not followed, nothing is known of either version.
    fn forget_both(&mut self, joint: &mut Joint) {
        for reg in self.world.target.variable_registers.iter() {
            joint.new.registers[reg.index()] = self.world.values.unknown();
        }
        joint.new.cells.clear();
        joint.new.memory = Memory::new(&mut self.world.values);
        self.lose(joint, None);
    }

    /// Finds the state at the start of each block. Says whether the budget sufficed.
    pub fn solve(&mut self) -> bool {
        while let Some((late, after)) = self.sweep() {
            let is_unreached = |block| self.entering[block].is_none();
            self.order.postpone(self.new, late, after, is_unreached);
        }
        self.budget.replace(usize::MAX) > 0
    }

    /// Runs the blocks in their order. It gives up at an edge back to a block that no earlier one has
    /// reached, as their branches were decided, and returns that block and the edge's own.
    fn sweep(&mut self) -> Option<(BlockId, BlockId)> {
        let (new, start) = (self.new, self.at_entry());
        let (order, ranks) = (self.order.blocks.clone(), self.order.ranks.clone());
        let mut leaving: BlockMap<Option<Leaving>> = new.per_block(None);
        let mut changes = Vec::from_iter(
            new.block_ids()
                .map(|id| Changes::new(self.order.last_latches[id].is_some())),
        );
        // The heads of the loops that must be run again.
        let (mut rank, mut unsettled): (usize, Vec<BlockId>) = (0, Vec::new());
        while let Some(&block) = order.get(rank) {
            let mut paths = Vec::from_iter((rank == 0).then(|| start.clone()));
            if new[block].is_entry {
                let mut from_anywhere = start.clone();
                self.forget_both(&mut from_anywhere);
                paths.push(from_anywhere);
            }
            for from in self.order.sources[block].clone() {
                paths.extend(
                    leaving[from]
                        .as_ref()
                        .and_then(|state| self.along(state, from, block)),
                );
            }
            self.entering[block] = self.merge(block, paths, &mut changes[block.index()]);
            leaving[block] = self.entering[block]
                .clone()
                .map(|joint| self.run(block, joint, None));
            for to in new[block]
                .successors()
                .filter(|&to| ranks[to] as usize <= rank)
            {
                let Some(path) = leaving[block]
                    .as_ref()
                    .and_then(|state| self.along(state, block, to))
                else {
                    continue;
                };
                if self.entering[to].is_none() {
                    return Some((to, block));
                }
                if !self.admit(to, path, &leaving, &mut changes[to.index()]) {
                    unsettled.push(to);
                }
            }
            self.spend(1).then_some(())?;
            let is_due = |head: &&BlockId| self.order.last_latches[**head] <= Some(rank as u32);
            let again = unsettled
                .iter()
                .filter(is_due)
                .map(|&head| ranks[head])
                .min();
            unsettled.retain(|&head| again.is_none_or(|again| ranks[head] < again));
            rank = again.map_or(rank + 1, |again| again as usize);
        }
        None
    }

    fn merge(
        &mut self,
        block: BlockId,
        mut paths: Vec<Joint>,
        changes: &mut Changes,
    ) -> Option<Joint> {
        let is_header = self.order.last_latches[block].is_some();
        if paths.len() < 2 && !self.order.is_join(block) || paths.is_empty() {
            return paths.pop();
        }
        let anchor = self.choose_anchor(block, &mut paths, is_header);
        for path in &mut paths {
            self.reach(path, anchor, &mut Walk::default());
        }
        if paths.iter().any(|path| path.at.is_none()) {
            paths.iter_mut().for_each(|path| self.lose(path, None));
        }
        self.spend(8 * paths.len());
        Some(changes.merge(&mut self.world.values, &paths))
    }

    /// Says whether the state at the head of a loop covers a path that leads back to it.
    fn admit(
        &mut self,
        head: BlockId,
        mut path: Joint,
        leaving: &BlockMap<Option<Leaving>>,
        changes: &mut Changes,
    ) -> bool {
        let Some(merged) = self.entering[head].clone() else {
            return false;
        };
        let ahead = self.outlook(&path).0;
        if self.hints[head].is_none() && merged.at.is_some_and(|anchor| !ahead.contains(&anchor)) {
            // The loop may have been rotated, so that it now starts later.
            let first = self.order.sources[head].first().copied();
            let first = first.and_then(|from| self.along(leaving[from].as_ref()?, from, head));
            let passed = first.map_or(Vec::new(), |first| self.outlook(&first).0);
            let later = passed.iter().skip_while(|&&step| Some(step) != merged.at);
            let is_past = |step: &&StepId| {
                ahead.get(1..).is_some_and(|rest| rest.contains(step))
                    || path.at == Some(**step) && !path.is_seen && !self.old.may_leave_loop(**step)
            };
            self.hints[head] = later
                .into_iter()
                .find(is_past)
                .copied()
                .filter(|_| !self.comes_round(&path, merged.at));
            if self.hints[head].is_some() {
                return false;
            }
        }
        self.reach(&mut path, merged.at, &mut Walk::default());
        if let Some(anchor) = path
            .at
            .filter(|_| path.old.places().eq(merged.old.places()))
        {
            // The new code has gone round, and the old could not be followed.
            self.forget(&mut path, &self.old.loop_of(anchor), anchor);
        }
        self.spend(8);
        changes.admit(&mut self.world.values, &merged, &path)
    }

    fn comes_round(&mut self, path: &Joint, anchor: Option<StepId>) -> bool {
        let mut trial = path.clone();
        self.reach(&mut trial, anchor, &mut Walk::default()) && trial.owed == path.owed
    }

    /// The state on an edge, unless control never takes that.
    fn along(&mut self, leaving: &Leaving, from: BlockId, to: BlockId) -> Option<Joint> {
        let (block, mut joint) = (&self.new[from], leaving.joint.clone());
        if block.table.is_some() {
            self.follow_table(&mut joint, to);
        } else if block.destination() != block.next {
            let is_taken = block.destination() == Some(to);
            leaving
                .is_taken
                .is_none_or(|always| always == is_taken)
                .then_some(())?;
            let facts = leaving
                .tests
                .iter()
                .map(|&(test, if_taken)| (test, if_taken == is_taken));
            joint.facts.extend(facts);
            if let Some(ways) = leaving.ways {
                (joint.at, joint.is_seen) = (Some(ways[usize::from(!is_taken)]), false);
            }
        }
        Some(joint)
    }

    /// A jump through a table goes to the same label in both versions.
    fn follow_table(&mut self, joint: &mut Joint, to: BlockId) {
        let (steps, source) = (&self.old.steps, self.file.after.source);
        let Some(mut jump) = joint.at.filter(|&at| steps[at].block.table.is_some()) else {
            return;
        };
        if let [hub] = steps[jump].ways[..]
            && steps[hub].block.is_hub()
        {
            jump = hub;
        }
        let labels = self.new[to].head.clone().filter_map(|index| {
            match source.statements[index as usize].kind {
                tdopt_asm::Kind::Label(label) => self
                    .file
                    .before
                    .source
                    .symbols
                    .find(source.symbols[label].name),
                _ => None,
            }
        });
        let places = Vec::from_iter(
            labels.filter_map(|label| self.file.before.source.symbols[label].defined_at),
        );
        let is_named = |way: &&StepId| {
            places
                .iter()
                .any(|place| steps[**way].block.head.contains(place))
        };
        let mut named = steps[jump].ways.iter().filter(is_named);
        if let Some(&way) = named
            .next()
            .filter(|&first| named.all(|other| other == first))
        {
            (joint.at, joint.is_seen) = (Some(way), false);
        }
    }

    /// The parts of a block, each with the old statements that it passes.
    pub fn stretches(&mut self, block: BlockId) -> Vec<Stretch> {
        let mut stretches = Vec::new();
        if let Some(joint) = self.entering[block].clone() {
            self.run(block, joint, Some(&mut stretches));
        }
        stretches
    }
}
