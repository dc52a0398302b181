//! Runs both files from one node to its successors, and checks that they do the same on the way.

use super::algebra::{Root, Term};
use super::merge::{State, widen_slots};
use super::walk::{Deed, Event, Record, Stop, Walk};
use super::{Cuts, Failure, Shared};
use crate::files::findings::Leap;
use crate::files::{AFTER, Action, BEFORE, Position};
use std::sync::Arc;
use tdopt_asm::machine::{Reg, RegSet};

/// The place in the second file of the node through which all jumps to one long list of labels go.
const HUB: Position = Position::MAX;
const LONGEST_SHORT_LIST: usize = 16;
const MOST_FACTS: usize = 4;
const MOST_TOUCHED: usize = 24;

/// Returns the states that leave the node, each with a number that tells it from the others.
pub fn run(shared: &mut Shared, state: State) -> Result<Vec<(u32, State)>, Failure> {
    shared.made = 0;
    shared.algebra.unrelated.clear();
    let mut segment = Segment {
        shared,
        state,
        records: Default::default(),
        exits: Vec::new(),
    };
    match segment.positions()[AFTER] {
        HUB => segment.fan_out()?,
        _ => segment.run()?,
    }
    Ok(segment.exits)
}

pub struct Segment<'s, 'a> {
    pub shared: &'s mut Shared<'a>,
    pub state: State,
    records: [Record; 2],
    exits: Vec<(u32, State)>,
}

/// For each file, where it has stopped, or `None` if it is to go on.
pub type Stops = [Option<Stop>; 2];

impl<'a> Segment<'_, 'a> {
    pub fn walk(&mut self, which: usize) -> Walk<'_, 'a> {
        Walk {
            shared: self.shared,
            which,
            side: &mut self.state.sides[which],
            record: &mut self.records[which],
            facts: &self.state.facts,
            lowest_access: 0,
            problem: None,
        }
    }

    pub fn positions(&self) -> [Position; 2] {
        [BEFORE, AFTER].map(|which| self.state.sides[which].place.at)
    }

    pub fn stuck(&self, what: &str, positions: [Position; 2]) -> Failure {
        let [old, new] = [BEFORE, AFTER]
            .map(|which| self.shared.contracts.files.code[which].line(positions[which]));
        Failure::Stuck(format!(
            "{what} at lines {old} and {new} could not be shown to agree"
        ))
    }

    fn run(&mut self) -> Result<(), Failure> {
        let (mut known, mut is_due): (Stops, _) = ([None; 2], false);
        loop {
            let stops_at_labels = self.shared.cuts != Cuts::Branches;
            let mut stops = [Stop::Label; 2];
            for which in [BEFORE, AFTER] {
                stops[which] = known[which]
                    .map_or_else(|| self.walk(which).advance(stops_at_labels, is_due), Ok)?;
            }
            is_due = true;
            if matches!(stops, [Stop::Label, Stop::Label]) && self.may_cut() {
                self.settle()?;
                self.exit(0, self.positions(), None);
                return Ok(());
            }
            for which in [BEFORE, AFTER] {
                if matches!(stops[which], Stop::Label) {
                    stops[which] = self.walk(which).advance(false, false)?;
                }
            }
            match self.meet(stops)? {
                Some(next) => known = next,
                None => return Ok(()),
            }
        }
    }

    fn may_cut(&self) -> bool {
        self.records[BEFORE].ordered.len() == self.records[AFTER].ordered.len()
            && (self.shared.cuts == Cuts::AnyLabels
                || self
                    .shared
                    .contracts
                    .files
                    .common_labels
                    .contains(&self.positions()))
    }

    /// Returns how to go on, or `None` if the segment ends here.
    fn meet(&mut self, stops: [Stop; 2]) -> Result<Option<Stops>, Failure> {
        use Stop::*;
        let at = self.positions();
        let decided = [BEFORE, AFTER].map(|which| match stops[which] {
            Branch { condition, to } => {
                let is_taken = self.shared.algebra.terms.as_constant(condition)?;
                Some(if is_taken != 0 { to } else { at[which] + 1 })
            }
            _ => None,
        });
        match decided {
            [Some(old), Some(new)]
                if self.records[BEFORE].ordered.len() == self.records[AFTER].ordered.len() =>
            {
                self.settle()?;
                self.exit(0, [old, new], None);
                return Ok(None);
            }
            [None, None] => {}
            _ => {
                let is_ahead =
                    self.records[BEFORE].ordered.len() > self.records[AFTER].ordered.len();
                let which = usize::from(
                    decided[BEFORE].is_none() || (is_ahead && decided[AFTER].is_some()),
                );
                self.state.sides[which].place.at = decided[which].unwrap_or(at[which]);
                let mut next = stops.map(Some);
                next[which] = None;
                return Ok(Some(next));
            }
        }
        self.refuse_other_callees(stops)?;
        if matches!(stops[BEFORE], Unreachable) {
            return Ok(None);
        }
        self.settle()?;
        match stops {
            [
                Branch { condition, to },
                Branch {
                    condition: other,
                    to: other_to,
                },
            ] => {
                let opposite = self.shared.algebra.terms.not(condition);
                let mut ways = [other_to, at[AFTER] + 1];
                if other == opposite || !self.are_equal(condition, other) {
                    self.require("the conditions", opposite, other)?;
                    ways.reverse();
                }
                self.exit(0, [to, ways[0]], Some(condition));
                self.exit(1, [at[BEFORE] + 1, ways[1]], Some(opposite));
                Ok(None)
            }
            [Return(old), Return(new) | Leap(new)] => {
                self.require("the return addresses", old, new)?;
                let (results, kept) = self.shared.contracts.at_return(self.shared.function);
                self.require_registers(results, true)?;
                self.require_registers(kept, false)?;
                Ok(None)
            }
            [Leap(old), Leap(new)] => self.leap(old, new),
            [
                Leap(old),
                Call {
                    destination,
                    is_tail,
                },
            ] if self.leap_to_labels()?.labels.is_empty() => {
                self.call([old, destination], [true, is_tail])
            }
            [
                Call {
                    destination,
                    is_tail,
                },
                Leap(new),
            ] => self.call([destination, new], [is_tail, true]),
            [
                Call {
                    destination: old,
                    is_tail: first,
                },
                Call {
                    destination: new,
                    is_tail: second,
                },
            ] => self.call([old, new], [first, second]),
            [Barrier, Barrier] => self.barrier(),
            _ => Err(self.stuck("the control flow", at)),
        }
    }

    /// Where only one file calls a function of its own, the other may have that code in line.
    fn refuse_other_callees(&self, stops: [Stop; 2]) -> Result<(), Failure> {
        let files = self.shared.contracts.files;
        let callees = [BEFORE, AFTER].map(|which| {
            match (
                stops[which],
                files.code[which].step(self.positions()[which]).action,
            ) {
                (Stop::Call { .. }, Action::Call(callee) | Action::TailCall(callee)) => {
                    callee.certain()
                }
                _ => None,
            }
        });
        match callees[BEFORE].or(callees[AFTER]) {
            Some(name) if callees[BEFORE] != callees[AFTER] => Err(Failure::Open(name)),
            _ => Ok(()),
        }
    }

    fn are_equal(&mut self, old: Term, new: Term) -> bool {
        let Shared {
            algebra, solver, ..
        } = self.shared;
        old == new
            || solver
                .as_mut()
                .is_some_and(|solver| solver.are_equal(&algebra.terms, old, new, &self.state.facts))
    }

    pub fn require(&mut self, what: &str, old: Term, new: Term) -> Result<(), Failure> {
        match self.are_equal(old, new) {
            true => Ok(()),
            false => Err(self.stuck(what, self.positions())),
        }
    }

    pub fn refines(&mut self, old: Term, new: Term) -> bool {
        self.shared.algebra.is_garbage(old) || self.are_equal(old, new)
    }

    pub fn require_registers(
        &mut self,
        regs: RegSet,
        with_high_halves: bool,
    ) -> Result<(), Failure> {
        let files = self.shared.contracts.files;
        let high = files.cells.high(if with_high_halves {
            regs
        } else {
            RegSet::EMPTY
        });
        for cell in regs.iter().map(Reg::index).chain(high) {
            if !self.refines(
                self.state.sides[BEFORE].cells[cell],
                self.state.sides[AFTER].cells[cell],
            ) {
                let name = files.target.register_name(files.cells.owners[cell]);
                return Err(self.stuck(&format!("the values of {name}"), self.positions()));
            }
        }
        Ok(())
    }

    /// Whether the frame's objects are as safe from a signal in the second file as in the first.
    pub fn keeps_frame(&self, [old, new]: [Option<i64>; 2]) -> bool {
        match (self.shared.frame.lowest_escape, old, new) {
            (Some(lowest), Some(old), Some(new)) => new <= old.max(lowest),
            _ => true,
        }
    }

    fn is_as_safe(&mut self, (address, stack_pointer): (Term, Option<i64>), new: &Event) -> bool {
        self.keeps_frame([stack_pointer, new.stack_pointer])
            || self.shared.frame_offset(address).is_some()
            || matches!(
                self.shared.algebra.origin(address).root,
                Root::Symbol(_) | Root::Linker | Root::Argument
            )
    }

    /// Compares what both have done to shared memory.
    fn settle(&mut self) -> Result<(), Failure> {
        let [old, new] =
            [BEFORE, AFTER].map(|which| std::mem::take(&mut self.records[which].ordered));
        for (old, new) in old.iter().zip(&new) {
            let has_value = !matches!(old.deed, Deed::Load(_))
                || self.shared.contracts.files.has_free_accesses();
            if old.deed != new.deed
                || !self.are_equal(old.address, new.address)
                || (has_value && !self.refines(old.value, new.value))
                || !self.is_as_safe((old.address, old.stack_pointer), new)
            {
                return Err(self.stuck("the accesses", [old.position, new.position]));
            }
        }
        if old.len() != new.len() {
            return Err(self.stuck("the accesses before the code", self.positions()));
        }
        self.shared.made += old.len() as u64;
        let [earlier, later] =
            [BEFORE, AFTER].map(|which| std::mem::take(&mut self.records[which].free));
        let mut touched = std::mem::take(&mut self.state.touched);
        touched.extend(
            earlier
                .iter()
                .chain(&old)
                .map(|event| (event.address, event.stack_pointer)),
        );
        self.state.touched = touched[touched.len().saturating_sub(MOST_TOUCHED)..].to_vec();
        touched.sort_unstable();
        for event in &later {
            let first = touched.partition_point(|other| other.0 < event.address);
            let mut same = touched[first..]
                .iter()
                .take_while(|other| other.0 == event.address);
            let cannot_fault = self.shared.frame_offset(event.address).is_some() || {
                let origin = self.shared.algebra.origin(event.address);
                origin.linked.is_some() && origin.root != Root::Unknown
            };
            if !cannot_fault && !same.any(|&other| self.is_as_safe(other, event)) {
                return Err(self.stuck("the accesses", [self.positions()[BEFORE], event.position]));
            }
        }
        let memories = [BEFORE, AFTER].map(|which| {
            let memory = self.state.sides[which]
                .cells
                .last_mut()
                .expect("a cell for memory");
            *memory = self.records[which]
                .stores
                .flush(&mut self.shared.algebra, *memory);
            *memory
        });
        match memories[BEFORE] == memories[AFTER] {
            true => Ok(()),
            false => Err(self.stuck("the contents of memory", self.positions())),
        }
    }

    pub fn exit(&mut self, number: u32, positions: [Position; 2], fact: Option<Term>) {
        // Before the copy, so that both ways out of a branch share the same list.
        for side in &mut self.state.sides {
            side.slots.share();
        }
        let mut state = self.state.clone();
        for (side, at) in state.sides.iter_mut().zip(positions) {
            side.place.at = at;
            if let Some(stack) = self
                .shared
                .stack_pointer(side)
                .filter(|_| !self.shared.frame.reaches_below_stack)
            {
                side.slots.forget_below(stack);
            }
        }
        if self.shared.solver.is_some() {
            widen_slots(&mut self.shared.algebra, &mut state);
        }
        if let Some(fact) = fact {
            state.facts.insert(0, fact);
            state.facts.truncate(MOST_FACTS);
        }
        self.exits.push((number, state));
    }

    fn known_leap(&self) -> Option<&'a Leap> {
        let place = &self.state.sides[BEFORE].place;
        self.shared.contracts.leap(place.function, place.at)
    }

    fn leap_to_labels(&self) -> Result<&'a Leap, Failure> {
        let leap = self.known_leap().filter(|leap| !leap.is_computed);
        leap.ok_or_else(|| self.stuck("the computed jumps", self.positions()))
    }

    fn fan_out(&mut self) -> Result<(), Failure> {
        let landings = &self.shared.contracts.files.data.landings;
        for &label in self.known_leap().iter().flat_map(|leap| &*leap.labels) {
            let found = landings.get(&label);
            for &landing in
                found.ok_or_else(|| Failure::Stuck("a label for a jump is missing".into()))?
            {
                self.exit(0, [label, landing], None);
            }
        }
        Ok(())
    }

    fn leap(&mut self, old: Term, new: Term) -> Result<Option<Stops>, Failure> {
        self.require("the destinations", old, new)?;
        let (leap, function) = (
            self.leap_to_labels()?,
            self.state.sides[BEFORE].place.function,
        );
        let leader = self.shared.contracts.leap(function, leap.leader);
        match leader.filter(|leader| {
            leader.labels.len() > LONGEST_SHORT_LIST && Arc::ptr_eq(&leader.labels, &leap.labels)
        }) {
            Some(_) => self.exit(0, [leap.leader, HUB], None),
            None => self.fan_out()?,
        }
        match leap.may_leave {
            true => self.call([old, new], [true; 2]),
            false => Ok(None),
        }
    }
}
