//! Runs one file's code on terms, up to the next point where the other file must agree.

use super::algebra::{Root, Tag, Term};
use super::memory::{LOAD_KEY, Slots, Stores};
use super::{Failure, Shared};
use crate::files::code::TypeClass;
use crate::files::execute::{Domain, execute};
use crate::files::functions::is_return;
use crate::files::{AFTER, Action, BEFORE, Callee, Name, Position};
use smallvec::SmallVec;
use tdopt_asm::Marks;
use tdopt_asm::machine::{Op, RegSet, sign_extend};

const DEEPEST_CALLS: usize = 6;

/// Where one file's control is.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Place {
    pub at: Position,
    /// Kept for the first file only, as are the callers below.
    pub function: usize,
    /// Each call that was followed into its callee, and the caller.
    pub calls: SmallVec<[(Position, usize); 1]>,
    /// A tail call has given up the frame.
    pub has_left: bool,
}

#[derive(Clone, PartialEq)]
pub struct Side {
    pub place: Place,
    /// The registers, and last of all the shared memory.
    pub cells: Vec<Term>,
    pub slots: Slots,
}

#[derive(Clone, Copy)]
pub enum Stop {
    Label,
    Branch {
        condition: Term,
        to: Position,
    },
    Call {
        destination: Term,
        is_tail: bool,
    },
    /// A jump through a register that is not known to be a return.
    Leap(Term),
    Return(Term),
    Barrier,
    Unreachable,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Deed {
    Load(u8),
    Store(u8),
    Effect,
}

#[derive(Clone, Copy)]
pub struct Event {
    pub deed: Deed,
    pub address: Term,
    pub value: Term,
    pub stack_pointer: Option<i64>,
    pub position: Position,
}

/// What one file has done since the two last agreed.
#[derive(Default)]
pub struct Record {
    pub ordered: Vec<Event>,
    /// Accesses whose order is free.
    pub free: Vec<Event>,
    pub stores: Stores,
    /// The branches that were known to go one way.
    pub decided: Vec<Position>,
}

pub struct Walk<'w, 'a> {
    pub shared: &'w mut Shared<'a>,
    pub which: usize,
    pub side: &'w mut Side,
    pub record: &'w mut Record,
    pub facts: &'w [Term],
    /// The lowest offset in the frame that the current instruction accesses.
    pub lowest_access: i64,
    pub problem: Option<&'static str>,
}

impl Walk<'_, '_> {
    /// Stops at a label only if `stops_at_labels`, and at the one where it starts only if `is_due`.
    pub fn advance(&mut self, stops_at_labels: bool, mut is_due: bool) -> Result<Stop, Failure> {
        let files = self.shared.contracts.files;
        let code = &files.code[self.which];
        loop {
            let at = self.side.place.at;
            if std::mem::replace(&mut is_due, true)
                && stops_at_labels
                && code.is_destination[at as usize]
            {
                return Ok(Stop::Label);
            }
            self.shared.spend(1)?;
            let action = code.step(at).action;
            let control = match action {
                Action::Barrier { .. } | Action::EndOfSection => return Ok(Stop::Barrier),
                Action::Unreachable => return Ok(Stop::Unreachable),
                Action::Unclear => {
                    return Err(self.failure("the code depends on its own addresses"));
                }
                _ => self.step(at)?,
            };
            let stop = match (action, control) {
                (Action::Jump(to), _) => self.go(to),
                (Action::Branch(to), Some(condition)) if to != at + 1 => self.branch(condition, to),
                (Action::Call(callee), _) => self.call(callee, control, false)?,
                (Action::TailCall(callee), _) => self.call(callee, control, true)?,
                (Action::IndirectJump, Some(destination)) => self.leap(destination)?,
                _ => self.go(at + 1),
            };
            if let Some(stop) = stop {
                return Ok(stop);
            }
        }
    }

    fn step(&mut self, at: Position) -> Result<Option<Term>, Failure> {
        let files = self.shared.contracts.files;
        let old_stack = self.side.cells[files.target.stack_pointer().index()];
        self.lowest_access = i64::MAX;
        let control = execute(self, &files.code[self.which], &files.cells, at);
        if self.lowest_access != i64::MAX
            && self.which == AFTER
            && !self.shared.frame.reaches_below_stack
        {
            let stacks = [
                self.shared.frame_offset(old_stack),
                self.shared.stack_pointer(self.side),
            ];
            if stacks
                .iter()
                .all(|stack| stack.is_some_and(|stack| self.lowest_access < stack))
            {
                self.problem = Some("an access lies below the stack pointer");
            }
        }
        self.problem
            .map_or(Ok(control), |problem| Err(self.failure(problem)))
    }

    fn failure(&self, reason: &'static str) -> Failure {
        let line = self.shared.contracts.files.code[self.which].line(self.side.place.at);
        Failure::Stuck(format!(
            "{reason}, at line {line} of the {} file",
            ["first", "second"][self.which]
        ))
    }

    fn go(&mut self, to: Position) -> Option<Stop> {
        self.side.place.at = to;
        None
    }

    /// A branch whose way is known is passed, but only once, so that a counted loop is not unrolled.
    fn branch(&mut self, mut condition: Term, to: Position) -> Option<Stop> {
        let terms = &mut self.shared.algebra.terms;
        if !self.facts.is_empty() {
            let opposite = terms.not(condition);
            if let Some(&fact) = self
                .facts
                .iter()
                .find(|&&fact| fact == condition || fact == opposite)
            {
                condition = terms.bit(fact == condition);
            }
        }
        let at = self.side.place.at;
        match terms.as_constant(condition) {
            Some(is_taken) if !self.record.decided.contains(&at) => {
                self.record.decided.push(at);
                self.go(if is_taken != 0 { to } else { at + 1 })
            }
            _ => Some(Stop::Branch { condition, to }),
        }
    }

    fn call(
        &mut self,
        callee: Callee,
        through: Option<Term>,
        is_tail: bool,
    ) -> Result<Option<Stop>, Failure> {
        // A jump to a shared epilogue leaves the frame standing.
        let is_released = self
            .shared
            .stack_pointer(self.side)
            .is_none_or(|at| at == 0);
        let (contracts, place) = (self.shared.contracts, &mut self.side.place);
        let (Some(entry), true) = (
            callee.entry,
            callee
                .certain()
                .is_some_and(|name| self.shared.opened.contains(&name)),
        ) else {
            let named = callee.name.map(|name| self.address(name));
            let destination = named.or(through).expect("a call has a destination");
            let destination = self
                .shared
                .algebra
                .resize(destination, contracts.files.target.isa.address_width);
            return Ok(Some(Stop::Call {
                destination,
                is_tail,
            }));
        };
        let has_landing_pad = contracts.files.code[self.which]
            .landing_pads
            .contains_key(&place.at);
        if !is_tail {
            place.calls.push((place.at, place.function));
        }
        place.has_left |= is_released
            && place.calls.is_empty()
            && entry != self.shared.entries[self.which]
            && !contracts.files.is_new(callee);
        let mut is_understood = place.calls.len() <= DEEPEST_CALLS && !has_landing_pad;
        if self.which == BEFORE {
            let function = contracts.files.functions[BEFORE].at(entry);
            is_understood &= function.is_some_and(|index| {
                !contracts.frames[index].escapes() && !contracts.writes_arguments(index)
            });
            place.function = function.unwrap_or(place.function);
        }
        if !is_understood {
            return Err(self.failure("a call cannot be followed into its callee"));
        }
        Ok(self.go(entry))
    }

    fn leap(&mut self, destination: Term) -> Result<Option<Stop>, Failure> {
        let (contracts, place) = (self.shared.contracts, &self.side.place);
        let (at, function, site) = (
            place.at,
            place.function,
            place.calls.last().map(|call| call.0),
        );
        let known = contracts
            .leap(function, at)
            .filter(|_| self.which == BEFORE);
        if known.is_some_and(|leap| leap.is_return)
            || is_return(&contracts.files.code[self.which], at)
            || site.is_some_and(|site| self.return_address(site) == destination)
        {
            return self.leave(destination);
        }
        Ok(Some(Stop::Leap(destination)))
    }

    /// Returns to a caller that was followed, or else stops.
    pub fn leave(&mut self, destination: Term) -> Result<Option<Stop>, Failure> {
        let Some((site, caller)) = self.side.place.calls.pop() else {
            return Ok(Some(Stop::Return(destination)));
        };
        if self.return_address(site) != destination {
            return Err(self.failure("a callee returns to another place"));
        }
        if self.which == BEFORE {
            self.spoil(
                self.shared.contracts.left_behind(caller, site),
                RegSet::EMPTY,
            );
        }
        self.side.place.function = caller;
        Ok(self.go(site + 1))
    }

    pub fn spoil(&mut self, whole: RegSet, halved: RegSet) {
        let cells = &self.shared.contracts.files.cells;
        for cell in cells.of(whole).chain(cells.high(halved)) {
            self.side.cells[cell] = self.shared.garbage[cell];
        }
    }

    fn return_address(&mut self, site: Position) -> Term {
        let width = self.shared.contracts.files.target.isa.address_width;
        (self.shared.algebra).variable(
            width,
            Tag::ReturnAddress as u64,
            u64::from(site) << 1 | self.which as u64,
        )
    }

    /// The offset of an access, if it is to the function's own part of the frame.
    fn private_offset(&mut self, address: Term, bytes: u8) -> Option<i64> {
        let offset = self.shared.frame_offset(address)?;
        self.lowest_access = self.lowest_access.min(offset);
        let is_shared = |offset| {
            self.shared.frame.is_shared(offset) && (offset >= 0 || !self.side.place.has_left)
        };
        let first = is_shared(offset);
        if first != is_shared(offset + i64::from(bytes) - 1) {
            self.problem = Some("an access lies partly in a private slot");
        }
        (!first).then_some(offset)
    }

    fn event(&self, deed: Deed, address: Term, value: Term) -> Event {
        let stack_pointer = self.shared.stack_pointer(self.side);
        Event {
            deed,
            address,
            value,
            stack_pointer,
            position: self.side.place.at,
        }
    }

    fn is_free(&self) -> bool {
        let code = &self.shared.contracts.files.code[self.which];
        code.step(self.side.place.at).marks.has(Marks::PLAIN)
    }

    /// Only the first file's word counts.
    fn type_class(&self) -> Option<TypeClass> {
        let code = &self.shared.contracts.files.code[BEFORE];
        (self.which == BEFORE).then(|| code.type_class(self.side.place.at))?
    }

    /// What a load from read-only data gives.
    fn constant_data(&mut self, address: Term, bytes: u8) -> Option<Term> {
        let (files, algebra) = (self.shared.contracts.files, &mut self.shared.algebra);
        let origin = algebra.origin(address);
        let Root::Symbol(name) = origin.root else {
            return None;
        };
        let constant = files.data.constant_at(files.data.address(name))?;
        let known = origin
            .linked
            .filter(|_| !constant.has_symbols)
            .and_then(|address| {
                let first = usize::try_from(address.checked_sub(constant.start)?).ok()?;
                files
                    .data
                    .bytes(&files.code[BEFORE], constant)
                    .get(first..)?
                    .get(..bytes.into())
            });
        Some(match known {
            Some(data) => algebra.constant(8 * bytes, crate::number_from(files.target.isa, data)),
            None => algebra.unknown(8 * bytes, LOAD_KEY, &[address]),
        })
    }

    fn memory(&mut self) -> &mut Term {
        self.side.cells.last_mut().expect("a cell for memory")
    }
}

impl Shared<'_> {
    pub fn frame_offset(&self, address: Term) -> Option<i64> {
        let (base, offset) = self.algebra.terms.split_offset(address);
        let offset = sign_extend(offset, self.algebra.terms.width(address));
        (base == Some(self.entry_stack) && i32::try_from(offset).is_ok()).then_some(offset)
    }

    pub fn stack_pointer(&self, side: &Side) -> Option<i64> {
        self.frame_offset(side.cells[self.contracts.files.target.stack_pointer().index()])
    }

    /// The variable for the value that comes `index`th from the point where the files last agreed.
    pub fn made(&mut self, width: u8, index: usize) -> Term {
        (self.algebra).variable(
            width,
            Tag::Made as u64 + self.node as u64,
            self.made + index as u64,
        )
    }

    fn canonical(&mut self, term: Term) -> Term {
        match &mut self.solver {
            Some(solver) if !self.algebra.is_garbage(term) => {
                solver.representative(&mut self.algebra.terms, term)
            }
            _ => term,
        }
    }
}

impl Domain for Walk<'_, '_> {
    type Value = Term;

    fn constant(&mut self, width: u8, bits: u64) -> Term {
        self.shared.algebra.constant(width, bits)
    }

    fn apply(&mut self, op: Op, width: u8, _: u8, args: &[Term]) -> Term {
        self.shared.algebra.apply(op, width, args)
    }

    fn address(&mut self, name: Name) -> Term {
        let linked = self.shared.contracts.files.data.address(name);
        (self.shared.algebra).rooted(
            64,
            Tag::Symbol,
            name.0.into(),
            Root::Symbol(name),
            Some(linked),
        )
    }

    fn own_address(&mut self, is_next: bool, width: u8) -> Term {
        let code = &self.shared.contracts.files.code[self.which];
        if !is_next || !matches!(code.step(self.side.place.at).action, Action::Call(_)) {
            self.problem = Some("the code depends on its own addresses");
        }
        let address = self.return_address(self.side.place.at);
        self.shared.algebra.resize(address, width)
    }

    fn unknown(&mut self, width: u8, key: u64, inputs: &[Term]) -> Term {
        self.shared.algebra.unknown(width, key, inputs)
    }

    fn effect(&mut self, key: u64, inputs: &[Term]) -> Term {
        let (what, memory) = (self.unknown(64, key, inputs), *self.memory());
        let memory = self.record.stores.flush(&mut self.shared.algebra, memory);
        let result = self.shared.made(64, self.record.ordered.len());
        self.record
            .ordered
            .push(self.event(Deed::Effect, what, memory));
        *self.memory() = result;
        result
    }

    fn garbage(&mut self, width: u8) -> Term {
        self.shared.algebra.garbage(width)
    }

    fn get(&mut self, cell: usize) -> Term {
        self.side.cells[cell]
    }

    fn set(&mut self, cell: usize, value: Term) {
        self.side.cells[cell] = self.shared.canonical(value);
    }

    fn load(&mut self, address: Term, bytes: u8) -> Term {
        let (files, address) = (self.shared.contracts.files, self.shared.canonical(address));
        if let Some(offset) = self.private_offset(address, bytes) {
            return self
                .side
                .slots
                .load(&mut self.shared.algebra, files.target.isa, offset, bytes);
        }
        let mut event = self.event(Deed::Load(bytes), address, address);
        if let Some(value) = self.constant_data(address, bytes) {
            self.record.free.push(event);
            return value;
        }
        if files.has_free_accesses() {
            let (memory, class) = (*self.memory(), self.type_class());
            event.value = self.record.stores.load(
                &mut self.shared.algebra,
                files,
                memory,
                (address, bytes),
                class,
            );
            if self.is_free() {
                self.record.free.push(event);
                return event.value;
            }
        }
        self.record.ordered.push(event);
        self.shared.made(8 * bytes, self.record.ordered.len() - 1)
    }

    fn store(&mut self, address: Term, bytes: u8, value: Term) {
        let (files, address) = (self.shared.contracts.files, self.shared.canonical(address));
        let value = self.shared.canonical(value);
        if let Some(offset) = self.private_offset(address, bytes) {
            return self.side.slots.store(
                &mut self.shared.algebra,
                files.target.isa,
                offset,
                bytes,
                value,
            );
        }
        if files.has_free_accesses() {
            let class = self.type_class();
            self.record.stores.store(
                &mut self.shared.algebra,
                files,
                (address, bytes),
                value,
                class,
            );
            if self.record.stores.is_full() {
                self.problem = Some("a block has too many stores");
            }
        }
        let event = self.event(Deed::Store(bytes), address, value);
        if self.is_free() {
            &mut self.record.free
        } else {
            &mut self.record.ordered
        }
        .push(event);
    }
}
