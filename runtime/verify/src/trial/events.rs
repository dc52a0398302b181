//! Records the events of the first file, and holds those of the second against them.

use super::inputs::Traced;
use super::machine::{Concrete, Machine};
use super::trace::{Deed, End, Event, Meeting, Used};
use crate::files::execute::Domain;
use crate::files::{AFTER, Action, BEFORE, Name, Position};
use tdopt_asm::machine::{Reg, RegSet};

/// What must agree at a meeting, and what it renews. Only the first file's run says.
#[derive(Default)]
pub struct Agenda {
    pub registers: RegSet,
    /// Only the low half of these.
    pub kept: RegSet,
    pub passes_on_stack: bool,
    pub results: RegSet,
}

impl Machine<'_> {
    pub fn expected(&self) -> Option<&Event> {
        self.trace.events.get(self.next_event)
    }

    pub fn differ(&mut self, what: String) {
        let last = self.expected().or(self.trace.events.last());
        let positions = [
            last.map_or(self.trial.entries[BEFORE], |event| event.position),
            self.at,
        ];
        let mut callees = [BEFORE, AFTER]
            .into_iter()
            .filter_map(|which| self.own_callee(which, positions[which]));
        let callee = callees
            .find(|name| !self.trial.opened.contains(name))
            .or(self.suspect);
        self.stop(callee.map_or(End::Differs { what, positions }, End::Open));
    }

    /// The function of its own file that a step calls.
    pub fn own_callee(&self, which: usize, position: Position) -> Option<Name> {
        match self.trial.contracts.files.code[which].step(position).action {
            Action::Call(callee) | Action::TailCall(callee) => callee.certain(),
            _ => None,
        }
    }

    /// Notes an event, or checks that it is the next one.
    pub fn ordered(&mut self, deed: Deed) {
        if self.end.is_some() {
            return;
        }
        if self.which == BEFORE {
            let function = self.calls[self.calls.len() - 1].function;
            let stack_pointer = self.stack_pointer();
            return self.trace.events.push(Event {
                deed,
                position: self.at,
                function,
                stack_pointer,
                meeting: None,
            });
        }
        if self.agrees(deed) {
            self.next_event += 1;
        }
    }

    fn agrees(&mut self, deed: Deed) -> bool {
        let files = self.trial.contracts.files;
        let Some(&Event {
            deed: expected,
            position,
            ..
        }) = self.expected()
        else {
            self.stop(End::Finished);
            return false;
        };
        let agrees = match (expected, deed) {
            (Deed::Barrier, Deed::Barrier) if !files.is_same_barrier([position, self.at]) => {
                self.stop(End::Unclear(position));
                return false;
            }
            _ => expected.admits(deed),
        };
        if !agrees {
            let [old, new] = [(BEFORE, expected, position), (AFTER, deed, self.at)]
                .map(|(which, deed, at)| self.describe(which, deed, at));
            self.differ(format!("the first file {old}, where the second {new}"));
        }
        agrees
    }

    fn describe(&self, which: usize, deed: Deed, position: Position) -> String {
        let code = &self.trial.contracts.files.code[which];
        let text = tdopt_asm::excerpt(code.text(position));
        match deed {
            Deed::Load { address, bytes } => format!("loads {bytes} bytes from {address:#x}"),
            Deed::Store {
                address,
                bytes,
                value: Some(value),
            } => format!("stores {value:#x} in {bytes} bytes at {address:#x}"),
            Deed::Store { address, bytes, .. } => format!("stores {bytes} bytes at {address:#x}"),
            Deed::Call(address) => format!("calls {address:#x} by `{text}`"),
            Deed::Return(address) => format!("returns to {address:#x}"),
            Deed::Barrier if code.step(position).action == Action::EndOfSection => {
                "runs off the end of its section".into()
            }
            Deed::Effect(_) | Deed::Barrier => format!("runs `{text}`"),
        }
    }

    /// An event at which the outside world sees the state, and may change it. Returns whether it
    /// answers with an exception.
    pub fn meet(&mut self, deed: Deed, agenda: &Agenda) -> bool {
        if self.end.is_some() {
            return false;
        }
        let throws = if self.which == BEFORE {
            let meeting = self.record(deed, agenda);
            let throws = meeting.throws;
            self.ordered(deed);
            // A result that was invented may have ended the run.
            if let (None, Some(event)) = (&self.end, self.trace.events.last_mut()) {
                event.meeting = Some(Box::new(meeting));
            }
            throws
        } else if self.agrees(deed) {
            let meeting = self.trace.events[self.next_event]
                .meeting
                .take()
                .expect("a meeting");
            if let Some(what) = self.disagreement(deed, &meeting) {
                self.differ(what);
            }
            for &(cell, Traced { bits, node }) in &meeting.results {
                let node = if self.is_traced() { node } else { 0 };
                self.set(
                    cell,
                    Concrete {
                        node,
                        ..Concrete::clean(bits)
                    },
                );
            }
            self.next_event += 1;
            meeting.throws
        } else {
            false
        };
        self.shared.clear();
        self.types.clear();
        self.meetings += 1;
        throws
    }

    /// Whether a stored byte is compared at a meeting, rather than as it is stored.
    fn is_compared(&self, deed: Deed, address: u64) -> bool {
        let (contracts, offset) = (self.trial.contracts, self.stack_offset(address));
        let is_gone = self.has_left
            || matches!(deed, Deed::Return(_))
            || self.stack_offset(self.stack_pointer()) > offset;
        match offset {
            Some(..0) if is_gone => false,
            Some(_) if contracts.frames[self.trial.function].is_dynamic => true,
            _ => contracts.files.has_free_accesses(),
        }
    }

    fn record(&mut self, deed: Deed, agenda: &Agenda) -> Meeting {
        let files = self.trial.contracts.files;
        let mut meeting = Meeting::default();
        for cell in files
            .cells
            .of(agenda.registers)
            .chain(agenda.kept.iter().map(Reg::index))
        {
            if !self.may_differ(self.cells[cell]) {
                meeting
                    .registers
                    .push((cell, self.cells[cell].bits, self.writers[cell]));
            }
        }
        meeting.passes_on_stack = agenda.passes_on_stack;
        let stored = self
            .shared
            .iter()
            .filter(|(address, _)| self.is_compared(deed, **address));
        meeting.stored = stored
            .map(|(&address, &(byte, is_garbage))| (address, (!is_garbage).then_some(byte)))
            .collect();
        let mut results = agenda.results;
        if let Some(&pad) = files.code[BEFORE].landing_pads.get(&self.at) {
            let choice = self.invent(4);
            meeting.throws = choice.bits == 5;
            self.fork(pad, choice, 5);
            self.fork(self.at + 1, choice, 0);
            if meeting.throws {
                results |= files.target.isa.convention.exception_values;
            }
        }
        for cell in files.cells.of(results) {
            let value = self.invent(files.cells.widths[cell]);
            self.set(cell, value);
            meeting.results.push((cell, value.traced()));
        }
        if let (Deed::Call(_), Some(&(cell, value))) = (deed, meeting.results.first()) {
            self.note_used(Used::Result(cell, self.at), value.bits);
        }
        meeting
    }

    fn disagreement(&mut self, deed: Deed, meeting: &Meeting) -> Option<String> {
        let files = self.trial.contracts.files;
        for &(cell, expected, writer) in &meeting.registers {
            if self.cells[cell].bits != expected {
                let found = self.get(cell).bits;
                // A call's results are invented apart, though its code may tie them together.
                let callee = writer.and_then(|writer| self.own_callee(BEFORE, writer));
                let unopened = callee.filter(|name| !self.trial.opened.contains(name));
                self.suspect = self.suspect.or(unopened);
                let [old, new] =
                    [(BEFORE, writer), (AFTER, self.writers[cell])].map(|(which, writer)| {
                        match writer {
                            Some(position) => {
                                format!("set on line {}", files.code[which].line(position))
                            }
                            None => "as on entry".into(),
                        }
                    });
                let name = files.target.register_name(files.cells.owners[cell]);
                return Some(format!(
                    "{name} is {expected:#x} ({old}) in the first file, and {found:#x} ({new}) in the second"
                ));
            }
        }
        let stack = self.stack_pointer();

        let changed = meeting
            .stored
            .iter()
            .filter(|&(&address, byte)| byte.is_some_and(|byte| self.byte(address).0 != byte));
        if let Some(address) = changed.map(|(address, _)| address).min() {
            return Some(format!("the byte at {address:#x} differs"));
        }
        let is_extra = |address: &&u64| {
            self.is_compared(deed, **address)
                && !meeting.stored.contains_key(address)
                && self
                    .stack_offset(**address)
                    .is_none_or(|offset| offset >= 0)
        };
        if let Some(address) = self.shared.keys().filter(is_extra).min() {
            return Some(format!("only the second file stores at {address:#x}"));
        }
        let old = self.stack_offset(self.expected()?.stack_pointer)?;
        let (new, Deed::Call(_) | Deed::Barrier) = (self.stack_offset(stack)?, deed) else {
            return None;
        };
        if meeting.passes_on_stack && old != new && self.trial.opened.is_empty() {
            return Some("the callee finds other arguments at the stack pointer".into());
        }
        let lowest_escape = self.trial.contracts.frames[self.trial.function].lowest_escape;
        if lowest_escape.is_some_and(|lowest| new > old.max(lowest)) && self.trial.opened.is_empty()
        {
            return Some("the second file has given up a frame that the callee can see".into());
        }
        let alignment = self.trial.contracts.frames[self.trial.function].alignment;
        (deed != Deed::Barrier && (old - new) % i64::from(alignment) != 0)
            .then(|| "the stack pointer is aligned differently".into())
    }
}
