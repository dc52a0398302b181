//! Runs one file's code on concrete values, from a function's entry to its end.

use super::events::Agenda;
use super::machine::{Activation, Concrete, Machine, Taint};
use super::trace::{Deed, End, Fork};
use crate::files::data::CODE_START;
use crate::files::execute::execute;
use crate::files::functions::{is_return, renewed, shown};
use crate::files::{AFTER, Action, BEFORE, Callee, Code, Position};
use rustc_hash::FxHashMap;
use tdopt_asm::Marks;
use tdopt_asm::machine::{Reg, RegSet};

/// When the first file's run is cut short.
#[derive(Clone, Copy)]
pub struct Patience {
    pub steps: u64,
    /// How many its trace may hold.
    pub entries: u64,
    /// How often a branch that depends on the inputs may run.
    pub iterations: u32,
}
const DEEPEST_CALLS: usize = 64;

impl Machine<'_> {
    pub fn run(mut self, patience: Patience) -> End {
        let limit = if self.which == BEFORE {
            patience.steps
        } else {
            20 * self.trace.steps + 10_000
        };
        let mut iterations = FxHashMap::default();
        for _ in 0..limit {
            if self.which == AFTER && self.expected().is_none() {
                return End::Finished;
            }
            if self.which == BEFORE && self.trace.entries() > patience.entries {
                break;
            }
            self.trace.steps += u64::from(self.which == BEFORE);
            if let (AFTER, Some(nests)) = (self.which, &mut self.trace.nests) {
                nests.steps.insert(self.at);
            }
            self.step(&mut iterations, patience);
            if let Some(end) = self.end.take() {
                return end;
            }
        }
        if self.which == AFTER {
            self.differ("the second file runs on and on, where the first does not".into());
        }
        self.trace.is_cut_short = true;
        self.end.unwrap_or(End::Abandoned)
    }

    fn step(&mut self, iterations: &mut FxHashMap<Position, u32>, patience: Patience) {
        let (files, at) = (self.trial.contracts.files, self.at);
        let code = &files.code[self.which];
        let action = code.step(at).action;
        match action {
            Action::Barrier { .. } | Action::EndOfSection => return self.barrier(action),
            Action::Unreachable if self.which == AFTER => {
                return self.differ("the second file runs off the end of its function".into());
            }
            Action::Unreachable => return self.stop(End::Abandoned),
            Action::Unclear => return self.stop(End::Abandoned),
            _ => {}
        }
        let old_stack = self.stack_pointer();
        let control = execute(self, code, &files.cells, at);
        if let Some(lowest) = self.lowest_access.take() {
            self.check_stack(lowest, old_stack);
        }
        if self.which == BEFORE && control.is_some_and(Concrete::is_garbage) {
            self.stop(End::Abandoned);
        }
        match (action, control) {
            _ if self.end.is_some() => {}
            (Action::Jump(to), _) => self.go(to),
            (Action::Branch(to), Some(condition)) => {
                let (taken, other) = if condition.bits != 0 {
                    (to, at + 1)
                } else {
                    (at + 1, to)
                };
                self.fork(other, condition, condition.bits ^ 1);
                let count = iterations.entry(at).or_default();
                *count += u32::from(condition.node != 0 && self.which == BEFORE);
                if self.which == BEFORE {
                    self.trace.iterations = self.trace.iterations.max(*count);
                }
                if *count > patience.iterations {
                    self.trace.is_cut_short = true;
                    return self.stop(End::Abandoned);
                }
                self.go(taken);
            }
            (Action::Call(callee), _) => self.call(callee, control, false),
            (Action::TailCall(callee), _) => self.call(callee, control, true),
            (Action::IndirectJump, Some(destination)) => self.leap(destination),
            _ if code.is_destination[at as usize + 1] => self.go(at + 1),
            _ => self.at += 1,
        }
    }

    fn check_stack(&mut self, lowest: i64, old_stack: u64) {
        let stacks = [old_stack, self.stack_pointer()].map(|stack| self.stack_offset(stack));
        if !stacks
            .iter()
            .all(|stack| stack.is_some_and(|stack| lowest < stack))
        {
            return;
        }
        if self.which == BEFORE {
            self.trace.reaches_below_stack = true;
        } else if !self.trace.reaches_below_stack && self.trace.is_complete {
            self.differ("the second file accesses memory below the stack pointer".into());
        }
    }

    fn go(&mut self, to: Position) {
        if self.which == BEFORE {
            self.trace
                .edges
                .push((self.at, to, self.trace.events.len()));
        }
        self.at = to;
    }

    /// Notes that control would go to `to` if `value` were `wanted`.
    pub fn fork(&mut self, to: Position, value: Concrete, wanted: u64) {
        if value.node != 0 && value.bits != wanted {
            let later = self.trace.nests.as_mut().filter(|_| self.which == AFTER);
            later
                .map_or(&mut self.trace.forks, |nests| &mut nests.forks)
                .push(Fork {
                    position: self.at,
                    to,
                    value: value.traced(),
                    wanted,
                });
        }
    }

    fn current(&mut self) -> &mut Activation {
        self.calls.last_mut().expect("a running function")
    }

    fn call(&mut self, callee: Callee, through: Option<Concrete>, is_tail: bool) {
        let (contracts, at) = (self.trial.contracts, self.at);
        let files = contracts.files;
        if let Some(entry) = callee.entry.filter(|_| {
            callee
                .certain()
                .is_some_and(|name| self.trial.opened.contains(&name))
        }) {
            return self.enter(entry, is_tail, files.is_new(callee));
        }
        let destination = callee
            .name
            .map(|name| files.data.varied_address(name, self.inputs.seed))
            .or(through.map(|value| value.bits));
        let own = (self.current().function, at);
        let site = match self.expected() {
            Some(event) if self.which == AFTER => (event.function, event.position),
            _ => own,
        };
        let terms = self.trial.interface(site);
        let link = RegSet::of(files.target.isa.convention.return_address);
        let agenda = Agenda {
            registers: terms.reads,
            passes_on_stack: terms.passes_on_stack,
            results: terms.results,
            ..Agenda::default()
        };
        let throws = self.meet(
            Deed::Call(destination.expect("a call has a destination")),
            &agenda,
        );
        if self.which == AFTER && self.end.is_none() {
            let was_tail = !matches!(files.code[BEFORE].step(site.1).action, Action::Call(_));
            let problem = contracts.misplaced_call(
                self.trial.function,
                [site.1, at],
                [was_tail, is_tail],
                self.calls.len() > 1,
            );
            if let Some(what) = problem {
                self.stop(End::Differs {
                    what: what.into(),
                    positions: [site.1, at],
                });
            }
        }
        if self.end.is_some() {
            return;
        }
        let exceptional = if throws {
            files.target.isa.convention.exception_values
        } else {
            RegSet::EMPTY
        };
        let kept = terms.results | exceptional | if is_tail { link } else { RegSet::EMPTY };
        let [old, new] = terms.spoiled.map(|regs| regs - kept);
        let halved = terms.halved[self.which] - terms.results;
        if self.which == BEFORE {
            self.spoil(old, halved, Taint::Garbage);
        } else {
            let suspect = self
                .own_callee(AFTER, at)
                .map_or(Taint::Garbage, Taint::SpoiledBy);
            self.spoil(new & old, halved & terms.halved[BEFORE], Taint::Garbage);
            self.spoil(new - old, halved - terms.halved[BEFORE], suspect);
        }
        let stack = self.stack_pointer();
        if self.stack_offset(stack).is_some() {
            self.private.retain(|&address, _| address >= stack);
        }
        match files.code[self.which].landing_pads.get(&at) {
            Some(&pad) if throws => self.go(pad),
            None if throws => {
                self.differ_at_last_event("the second file has no landing pad for this call")
            }
            _ if !terms.returns => self.finish(),
            _ if is_tail => {
                self.leave(self.cells[files.target.isa.convention.return_address.index()])
            }
            _ => self.go(at + 1),
        }
    }

    fn differ_at_last_event(&mut self, what: &str) {
        self.next_event -= 1;
        self.differ(what.into());
    }

    fn finish(&mut self) {
        self.trace.is_complete |= self.which == BEFORE && self.end.is_none();
        self.stop(End::Finished);
    }

    fn enter(&mut self, entry: Position, is_tail: bool, is_new: bool) {
        let function = self.trial.contracts.files.functions[self.which]
            .at(entry)
            .filter(|_| self.which == BEFORE);
        let saved = function.map_or(RegSet::EMPTY, |each| self.trial.contracts.saved(each));
        let function = function.unwrap_or(self.trial.function);
        // What earlier callees left there is no value of this one's variables.
        let stack = self.stack_pointer();
        if self.which == BEFORE && self.stack_offset(stack).is_some() {
            self.private.retain(|&address, _| address >= stack);
        }
        if is_tail {
            let is_dynamic = self.trial.contracts.frames[self.trial.function].is_dynamic;
            let is_released = self.stack_offset(self.stack_pointer()) == Some(0);
            self.has_left |= self.calls.len() == 1
                && entry != self.trial.entries[self.which]
                && !is_dynamic
                && !is_new
                && is_released;
            self.current().function = function;
        } else if self.calls.len() < DEEPEST_CALLS {
            let hidden = self.hide(saved);
            self.calls.push(Activation {
                function,
                site: Some(self.at),
                entry_stack: self.stack_pointer(),
                hidden,
            });
        } else {
            self.stop(End::Abandoned);
        }
        self.go(entry);
    }

    /// A callee that computes with these has run on past a call that never returns.
    fn hide(&mut self, saved: RegSet) -> Vec<(usize, Concrete)> {
        let cells = self.trial.contracts.files.cells.of(saved);
        let hide = |cell: usize| {
            let value = self.cells[cell];
            self.cells[cell].taint = Taint::Garbage;
            (cell, value)
        };
        cells.map(hide).collect()
    }

    fn leave(&mut self, destination: Concrete) {
        let contracts = self.trial.contracts;
        let Some(site) = self.current().site else {
            let (registers, kept) = contracts.at_return(self.trial.function);
            self.meet(
                Deed::Return(destination.bits),
                &Agenda {
                    registers,
                    kept,
                    ..Agenda::default()
                },
            );
            return self.finish();
        };
        for (cell, value) in self.calls.pop().into_iter().flat_map(|call| call.hidden) {
            if self.cells[cell].bits == value.bits {
                self.cells[cell] = value;
            }
        }
        if destination.bits != Machine::return_address(site) {
            return self.stop(End::Abandoned);
        }
        if self.which == BEFORE {
            let caller = self.current().function;
            self.spoil(
                contracts.left_behind(caller, site),
                RegSet::EMPTY,
                Taint::Garbage,
            );
        }
        self.at = site;
        self.go(site + 1);
    }

    fn leap(&mut self, destination: Concrete) {
        let (contracts, at) = (self.trial.contracts, self.at);
        let before = &contracts.files.code[BEFORE];
        let expected = self
            .expected()
            .filter(|_| self.which == AFTER)
            .map(|event| event.deed);
        let tag = destination.bits & u64::from(before.target.isa.lowering.code_address_tag);
        let known = contracts
            .leap(self.current().function, at)
            .filter(|_| self.which == BEFORE);
        if is_return(&contracts.files.code[self.which], at)
            || known.is_some_and(|leap| leap.is_return)
            || self.current().site.map(Machine::return_address) == Some(destination.bits)
            || (expected == Some(Deed::Return(destination.bits)) && self.calls.len() == 1)
        {
            return self.leave(destination);
        }

        let Some(leap) = known else {
            return match self
                .landing(destination.bits & !tag)
                .filter(|_| expected != Some(Deed::Call(destination.bits)))
            {
                _ if self.which == BEFORE => self.stop(End::Abandoned),
                Some(Some(to)) => self.go(to),
                Some(None) => self.stop(End::Abandoned),
                None => self.call(Callee::UNNAMED, Some(destination), true),
            };
        };
        let address = |position: Position| CODE_START + u64::from(before.step(position).offset);
        let nearby = (at + 1..).take(64).take_while(|&to| {
            leap.is_computed && before.step(to - 1).action != Action::EndOfSection
        });
        let function = self.current().function;
        let can_land = |to: &Position| contracts.can_land(function, leap, *to);
        for to in leap
            .labels
            .iter()
            .copied()
            .filter(can_land)
            .chain(nearby.take_while(|to| leap.labels.last() > Some(to)))
        {
            self.fork(to, destination, address(to) | tag);
        }
        let is_inside = |to: &Position| match is_inline(before, at) && leap.is_computed {
            true => is_inline_throughout(before, [at, *to]),
            false => {
                leap.labels.contains(to)
                    || (leap.is_computed && *to > at && leap.labels.last() > Some(to))
            }
        };
        match steps_at(before, destination.bits & !tag).find(is_inside) {
            Some(to) if can_land(&to) => self.go(to),
            None if leap.may_leave => self.call(Callee::UNNAMED, Some(destination), true),
            _ => self.stop(End::Abandoned),
        }
    }

    /// If an address lies within a function of the first file: where it leads in the second, if
    /// that is known.
    fn landing(&self, address: u64) -> Option<Option<Position>> {
        let files = self.trial.contracts.files;
        let [before, after] = &files.code;
        let mut places = steps_at(before, address);
        let last = places
            .clone()
            .last()
            .filter(|&last| files.functions[BEFORE].at(last).is_none())?;
        if let Some(landings) = places.find_map(|place| files.data.landings.get(&place)) {
            return Some((landings.len() == 1).then(|| landings[0]));
        }
        // Between labels, it keeps its distance from one in the same inline assembly, or else from the next.
        let labels = &files.functions[BEFORE].list[self.trial.function].taken_labels;
        let own = labels
            .iter()
            .find(|&&label| is_inline_throughout(before, [label, last]));
        let label = own.or_else(|| labels.iter().find(|&&label| label > last));
        let landing = label.and_then(|label| Some((*label, files.data.landings.get(label)?[0])));
        Some(landing.and_then(|(old, new)| {
            let shift =
                u64::from(after.step(new).offset).wrapping_sub(before.step(old).offset.into());
            // The steps of a compound share its address.
            let mut there = steps_at(after, address.wrapping_add(shift));
            let statement = after.step(there.clone().last()?).statement;
            there.find(|&at| after.step(at).statement == statement)
        }))
    }

    fn barrier(&mut self, action: Action) {
        let (files, at) = (self.trial.contracts.files, self.at);
        let (code, convention) = (&files.code[self.which], &files.target.isa.convention);
        let is_in_frame = |reg: &Reg| {
            self.stack_offset(self.cells[reg.index()].bits).is_some() && code.roles(at).is_none()
        };
        let kept = convention
            .frame_pointer
            .filter(is_in_frame)
            .into_iter()
            .chain([convention.stack_pointer]);
        let agenda = Agenda {
            registers: shown(code, at),
            results: renewed(code, at) - kept.collect(),
            ..Agenda::default()
        };
        self.meet(Deed::Barrier, &agenda);
        if !matches!(action, Action::Barrier { stops: false, .. }) {
            return self.finish();
        }
        let exits = files.code[self.which]
            .barrier_exits
            .get(&at)
            .map_or(&[][..], Vec::as_slice);
        let choice =
            crate::mix(self.inputs.seed, self.meetings.into()) as usize % (exits.len() + 1);
        self.go(exits.get(choice).copied().unwrap_or(at + 1));
    }
}

fn is_inline(code: &Code, at: Position) -> bool {
    let statement = &code.source.statements[code.step(at).statement as usize];
    statement.marks.has(Marks::INLINE_ASSEMBLY)
}

fn is_inline_throughout(code: &Code, [a, b]: [Position; 2]) -> bool {
    (a.min(b)..=a.max(b)).all(|at| is_inline(code, at))
}

/// The steps at an address in a file's own layout. There are several where some take no room.
fn steps_at(code: &Code, address: u64) -> std::ops::Range<Position> {
    let offset = address.wrapping_sub(CODE_START);
    let first = code
        .steps
        .partition_point(|step| u64::from(step.offset) < offset);
    let end = code
        .steps
        .partition_point(|step| u64::from(step.offset) <= offset);
    first as Position..end as Position
}
