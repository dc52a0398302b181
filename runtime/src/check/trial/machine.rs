//! One file's registers and memory, with concrete values.

use super::Trial;
use super::inputs::{AT_ENTRY, Inputs, Key, Node, Traced};
use super::trace::{Deed, End, FreeAccess, Trace, Used};
use crate::asm::Marks;
use crate::check::files::execute::Domain;
use crate::check::files::{AFTER, BEFORE, Name, Position};
use crate::check::mix;
use crate::machine::{Op, RegSet, mask, sign_extend};
use rustc_hash::FxHashMap;

const STACK: u64 = 0x3f00_7e00_0000;
const STACK_REACH: i64 = 1 << 24;
const CALLER: u64 = 0x7400_0000;
/// Return addresses within the file are made from their positions, from here on.
const RETURNS: u64 = 0x0800_0000;
const MOST_USED: usize = 12;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Taint {
    #[default]
    Clean,
    Garbage,
    /// Garbage in the second file, because a function there writes more than it did.
    SpoiledBy(Name),
}

#[derive(Clone, Copy, Default)]
pub struct Value {
    pub bits: u64,
    pub node: u32,
    pub taint: Taint,
}

impl Value {
    pub fn clean(bits: u64) -> Value {
        Value {
            bits,
            ..Value::default()
        }
    }

    pub fn traced(self) -> Traced {
        Traced {
            bits: self.bits,
            node: self.node,
        }
    }

    pub fn is_garbage(self) -> bool {
        self.taint != Taint::Clean
    }
}

/// A function that is running.
pub struct Activation {
    /// Known for the first file only.
    pub function: usize,
    /// The call that started it.
    pub site: Option<Position>,
    pub entry_stack: u64,
}

pub struct Machine<'m> {
    pub trial: &'m Trial<'m>,
    pub inputs: &'m Inputs,
    pub trace: &'m mut Trace,
    pub which: usize,
    pub at: Position,
    pub calls: Vec<Activation>,
    /// A tail call has given up the frame.
    pub has_left: bool,
    pub cells: Vec<Value>,
    pub writers: Vec<Option<Position>>,
    /// Bytes, each with whether it is garbage: of private slots, and stored since the last meeting.
    pub private: FxHashMap<u64, (u8, bool)>,
    pub shared: FxHashMap<u64, (u8, bool)>,
    /// What made the value last seen at each address, and its size.
    origins: FxHashMap<u64, (Traced, u8)>,
    pub meetings: u32,
    pub next_event: usize,
    uses: FxHashMap<Position, u32>,
    pub lowest_access: Option<i64>,
    /// The last callee whose extra garbage was read.
    pub suspect: Option<Name>,
    pub end: Option<End>,
}

impl<'m> Machine<'m> {
    pub fn new(
        trial: &'m Trial<'m>,
        inputs: &'m Inputs,
        trace: &'m mut Trace,
        which: usize,
    ) -> Machine<'m> {
        let files = trial.contracts.files;
        let convention = &files.target.isa.convention;
        let entry_stack = STACK & mask(files.target.isa.address_width);
        let mut cells = Vec::new();
        for (cell, &width) in files.cells.widths.iter().enumerate() {
            let (key, reg) = ((AT_ENTRY, cell as u32), files.cells.owners[cell]);
            cells.push(match () {
                () if reg == convention.stack_pointer => Value::clean(entry_stack),
                () if reg == convention.return_address => Value::clean(CALLER),
                // These are told apart best if no two are alike.
                () if convention.preserved.contains(reg) && !inputs.chosen.contains_key(&key) => {
                    Value {
                        node: if which == BEFORE {
                            trace.tape.push(Node::Input(key))
                        } else {
                            0
                        },
                        ..Value::clean(mix(inputs.seed, cell as u64) & mask(width))
                    }
                }
                () => Value {
                    node: if which == BEFORE {
                        trace.tape.push(Node::Input(key))
                    } else {
                        0
                    },
                    ..Value::clean(inputs.value(key, width))
                },
            });
        }
        Machine {
            trial,
            inputs,
            trace,
            which,
            at: trial.entries[which],
            calls: vec![Activation {
                function: trial.function,
                site: None,
                entry_stack,
            }],
            has_left: false,
            writers: vec![None; cells.len()],
            cells,
            private: FxHashMap::default(),
            shared: FxHashMap::default(),
            origins: FxHashMap::default(),
            meetings: 0,
            next_event: 0,
            uses: FxHashMap::default(),
            lowest_access: None,
            suspect: None,
            end: None,
        }
    }

    pub fn stop(&mut self, end: End) {
        self.end.get_or_insert(end);
    }

    pub fn stack_pointer(&self) -> u64 {
        self.cells[self.trial.contracts.files.target.stack_pointer().index()].bits
    }

    /// The distance from the stack pointer at entry, of an address on the stack.
    pub fn stack_offset(&self, address: u64) -> Option<i64> {
        let width = self.trial.contracts.files.target.isa.address_width;
        Some(sign_extend(address.wrapping_sub(STACK), width))
            .filter(|offset| offset.unsigned_abs() < STACK_REACH as u64)
    }

    pub fn return_address(site: Position) -> u64 {
        RETURNS + 4 * u64::from(site)
    }

    /// Whether a value of the first file may be another in the second: garbage, or an address that
    /// comes from a call that was followed.
    pub fn may_differ(&self, value: Value) -> bool {
        let frame = &self.trial.contracts.frames[self.trial.function];
        let is_inner = |offset: i64| offset < 0 && (self.has_left || frame.is_beneath(offset));
        value.is_garbage()
            || (!self.trial.opened.is_empty()
                && (self.stack_offset(value.bits).is_some_and(is_inner)
                    || (RETURNS..RETURNS + (1 << 24)).contains(&value.bits)))
    }

    /// A new input, for the first file.
    pub fn invent(&mut self, width: u8) -> Value {
        let count = self.uses.entry(self.at).or_default();
        let key: Key = (self.at, std::mem::replace(count, *count + 1));
        Value {
            node: self.trace.tape.push(Node::Input(key)),
            ..Value::clean(self.inputs.value(key, width))
        }
    }

    pub fn note_used(&mut self, used: Used, bits: u64) {
        if self.which == BEFORE && self.trace.used.len() < MOST_USED {
            self.trace.used.push((used, bits));
        }
    }

    pub fn spoil(&mut self, whole: RegSet, halved: RegSet, taint: Taint) {
        let cells = &self.trial.contracts.files.cells;
        for cell in cells.of(whole).chain(cells.high(halved)) {
            let bits = self.garbage(cells.widths[cell]).bits;
            self.set(
                cell,
                Value {
                    bits,
                    node: 0,
                    taint,
                },
            );
        }
    }

    pub fn is_private(&self, address: u64) -> bool {
        let frame = &self.trial.contracts.frames[self.trial.function];
        self.stack_offset(address)
            .is_some_and(|offset| !frame.is_shared(offset) || (self.has_left && offset < 0))
    }

    /// A byte, and whether it is garbage.
    pub fn byte(&self, address: u64) -> (u8, bool) {
        if self.is_private(address) {
            return self
                .private
                .get(&address)
                .copied()
                .unwrap_or((mix(self.inputs.seed, 0) as u8, true));
        }
        let invented = || {
            let known = self.trace.world.get(&(self.meetings, address));
            (
                known.copied().unwrap_or_else(|| {
                    mix(self.inputs.seed ^ u64::from(self.meetings), address) as u8
                }),
                false,
            )
        };
        self.shared.get(&address).copied().unwrap_or_else(invented)
    }

    /// Each byte's address, and how far it is shifted in the value.
    fn spread(&self, address: u64, bytes: u8) -> impl Iterator<Item = (u64, u8)> + use<> {
        let isa = self.trial.contracts.files.target.isa;
        (0..bytes).map(move |at| {
            let place = if isa.is_big_endian {
                bytes - 1 - at
            } else {
                at
            };
            (
                address.wrapping_add(at.into()) & mask(isa.address_width),
                8 * place,
            )
        })
    }

    /// Whether a valid program could make this access: a pointer reaches no private slot.
    fn is_valid(&self, address: Value, bytes: u8) -> bool {
        let (frames, current) = (
            &self.trial.contracts.frames,
            &self.calls[self.calls.len() - 1],
        );
        let is_reachable = |address: u64| {
            let owner = self
                .calls
                .iter()
                .rev()
                .find(|call| call.entry_stack > address);
            let is_visible = |owner: &Activation| {
                frames[owner.function].is_shared(address.wrapping_sub(owner.entry_stack) as i64)
            };
            !self.is_private(address) || owner.is_some_and(is_visible)
        };
        !address.is_garbage()
            && (self.stack_offset(address.bits).is_none()
                || frames[current.function].is_fixed_access(self.at)
                || self
                    .spread(address.bits, bytes)
                    .all(|byte| is_reachable(byte.0)))
    }

    /// Records an access of the first file, or checks one of the second.
    fn access(&mut self, address: Value, bytes: u8, deed: Deed) {
        let (files, offset) = (self.trial.contracts.files, self.stack_offset(address.bits));
        if self.which == BEFORE && !self.is_valid(address, bytes) {
            return self.stop(End::Abandoned);
        }
        if let Some(offset) = offset {
            self.lowest_access = Some(
                self.lowest_access
                    .map_or(offset, |lowest| lowest.min(offset)),
            );
        }
        if self.is_private(address.bits)
            || (offset.is_some() && self.trial.contracts.frames[self.trial.function].is_dynamic)
        {
            return;
        }
        let (marks, page) = (
            files.code[self.which].step(self.at).marks,
            address.bits >> 12,
        );
        let is_store = matches!(deed, Deed::Store { .. });
        // A rewritten instruction may have lost the comment that described it.
        let was_free = || {
            !marks.has(Marks::VOLATILE)
                && self
                    .trace
                    .events
                    .get(self.next_event)
                    .is_none_or(|event| event.deed != deed)
                && self.trace.free[BEFORE]
                    .iter()
                    .any(|other| (other.address.bits, other.is_store) == (address.bits, is_store))
        };
        let is_free = files.is_free(marks)
            || (self.which == AFTER && files.has_free_accesses() && was_free());
        if self.which == BEFORE && files.has_free_accesses() {
            self.trace.pages.insert(page);
        }
        if !is_free {
            return self.ordered(deed);
        }
        self.trace.free[self.which].push(FreeAccess {
            address: address.traced(),
            is_store,
            position: self.at,
        });
        let cannot_fault = offset.is_some() || files.data.is_near_symbol(address.bits);
        if self.trace.is_complete && !cannot_fault && !self.trace.pages.contains(&page) {
            self.differ(format!(
                "the second file accesses {:#x}, far from all that the first does",
                address.bits
            ));
        }
    }

    fn constant_data(&mut self, address: Value, bytes: u8) -> Option<Value> {
        let files = self.trial.contracts.files;
        let constant = files
            .data
            .constant_at(address.bits)
            .filter(|_| !address.is_garbage())?;
        let known = files.data.bytes(&files.code[BEFORE], constant);
        let byte = |at: u64| known.get(at.wrapping_sub(constant.start) as usize).copied();
        if byte(address.bits).is_none() {
            return Some(self.unknown(8 * bytes, u64::MAX, &[address]));
        }
        let bits = self
            .spread(address.bits, bytes)
            .fold(0, |bits, (at, shift)| {
                bits | u64::from(byte(at).unwrap_or(0)) << shift
            });
        let node = if address.node == 0 {
            0
        } else {
            self.trace.tape.push(Node::Lookup {
                address: address.traced(),
                bytes,
            })
        };
        Some(Value {
            node,
            ..Value::clean(bits)
        })
    }
}

fn taint_of(values: &[Value]) -> Taint {
    values
        .iter()
        .find(|value| value.is_garbage())
        .map_or(Taint::Clean, |value| value.taint)
}

fn hash_of(key: u64, values: &[Value]) -> u64 {
    values.iter().fold(key, |hash, value| mix(hash, value.bits))
}

impl Domain for Machine<'_> {
    type Value = Value;

    fn constant(&mut self, _: u8, bits: u64) -> Value {
        Value::clean(bits)
    }

    fn apply(&mut self, op: Op, width: u8, first_width: u8, values: &[Value]) -> Value {
        let mut args = [Traced::default(); 3];
        args.iter_mut()
            .zip(values)
            .for_each(|(arg, value)| *arg = value.traced());
        let is_traced = args.iter().any(|arg| arg.node != 0);
        Value {
            bits: op.eval(width, first_width, args.map(|arg| arg.bits)),
            node: if is_traced {
                self.trace.tape.push(Node::Apply {
                    op,
                    width,
                    first_width,
                    args,
                })
            } else {
                0
            },
            taint: match (op, values) {
                (Op::Select, &[bit, if_set, if_clear]) => {
                    taint_of(&[bit, if bit.bits != 0 { if_set } else { if_clear }])
                }
                _ => taint_of(values),
            },
        }
    }

    fn address(&mut self, name: Name) -> Value {
        Value::clean(
            self.trial
                .contracts
                .files
                .data
                .varied_address(name, self.inputs.seed),
        )
    }

    fn own_address(&mut self, is_next: bool, _: u8) -> Value {
        if !is_next {
            self.stop(End::Abandoned);
        }
        Value::clean(Machine::return_address(self.at))
    }

    fn unknown(&mut self, width: u8, key: u64, inputs: &[Value]) -> Value {
        let hash = hash_of(key, inputs);
        // What stands for an instruction's inputs must not collide, as invented numbers often do.
        let value = match self.trace.answers.get(&hash) {
            _ if crate::check::files::execute::is_identity(key) => Value::clean(hash),
            Some(&bits) => Value::clean(bits),
            None if self.which == AFTER => Value::clean(hash),
            None => {
                let value = self.invent(width);
                self.trace.answers.insert(hash, value.bits);
                value
            }
        };
        Value {
            bits: value.bits & mask(width),
            taint: taint_of(inputs),
            ..value
        }
    }

    fn effect(&mut self, key: u64, inputs: &[Value]) -> Value {
        if self.which == BEFORE && inputs.iter().any(|&input| self.may_differ(input)) {
            self.stop(End::Abandoned);
        }
        self.meet(Deed::Effect(hash_of(key, inputs)), &Default::default());
        Value::clean(mix(key, self.meetings.into()))
    }

    fn garbage(&mut self, width: u8) -> Value {
        Value {
            bits: mix(self.inputs.seed, u64::MAX) & mask(width),
            node: 0,
            taint: Taint::Garbage,
        }
    }

    fn get(&mut self, cell: usize) -> Value {
        let value = self.cells[cell];
        if let Taint::SpoiledBy(callee) = value.taint {
            self.suspect = Some(callee);
        }
        if self.writers[cell].is_none() && value.node != 0 && self.trace.used.len() < MOST_USED {
            let files = self.trial.contracts.files;
            let is_new = !self
                .trace
                .used
                .iter()
                .any(|used| matches!(used.0, Used::Register(other) if other == cell));
            if is_new
                && !files
                    .target
                    .isa
                    .convention
                    .preserved
                    .contains(files.cells.owners[cell])
            {
                self.note_used(Used::Register(cell), value.bits);
            }
        }
        value
    }

    fn set(&mut self, cell: usize, value: Value) {
        (self.cells[cell], self.writers[cell]) = (value, Some(self.at));
    }

    fn load(&mut self, address: Value, bytes: u8) -> Value {
        if let Some(value) = self.constant_data(address, bytes) {
            return value;
        }
        self.access(
            address,
            bytes,
            Deed::Load {
                address: address.bits,
                bytes,
            },
        );
        let is_unseen = |(at, _)| {
            !self.shared.contains_key(&at) && !self.trace.world.contains_key(&(self.meetings, at))
        };
        if self.which == BEFORE
            && !self.is_private(address.bits)
            && self.spread(address.bits, bytes).all(is_unseen)
        {
            let value = self.invent(8 * bytes);
            for (at, shift) in self.spread(address.bits, bytes) {
                self.trace
                    .world
                    .insert((self.meetings, at), (value.bits >> shift) as u8);
            }
            self.origins.insert(address.bits, (value.traced(), bytes));
            self.note_used(Used::Memory(address.bits, self.at), value.bits);
            return value;
        }
        let mut value = Value::default();
        for (at, shift) in self.spread(address.bits, bytes) {
            let (byte, is_garbage) = self.byte(at);
            value.bits |= u64::from(byte) << shift;
            if is_garbage {
                value.taint = Taint::Garbage;
            }
            if self.which == BEFORE && !self.is_private(at) && !self.shared.contains_key(&at) {
                self.trace.world.insert((self.meetings, at), byte);
            }
        }
        if let Some(&(origin, size)) = self
            .origins
            .get(&address.bits)
            .filter(|origin| origin.1 >= bytes)
        {
            let whole = Value {
                bits: origin.bits,
                node: origin.node,
                taint: value.taint,
            };
            let part = self.apply(Op::Truncate, 8 * bytes, 8 * size, &[whole]);
            if part.bits == value.bits {
                return part;
            }
        }
        value
    }

    fn store(&mut self, address: Value, bytes: u8, mut value: Value) {
        if self.which == BEFORE
            && self
                .trial
                .contracts
                .files
                .data
                .constant_at(address.bits)
                .is_some()
        {
            return self.stop(End::Abandoned);
        }
        let is_private = self.is_private(address.bits);
        if !is_private && self.which == BEFORE && self.may_differ(value) {
            value.taint = Taint::Garbage;
        }
        let stored = Some(value.bits).filter(|_| self.which == AFTER || !value.is_garbage());
        self.access(
            address,
            bytes,
            Deed::Store {
                address: address.bits,
                bytes,
                value: stored,
            },
        );
        for (at, shift) in self.spread(address.bits, bytes) {
            let memory = if self.is_private(at) {
                &mut self.private
            } else {
                &mut self.shared
            };
            memory.insert(at, ((value.bits >> shift) as u8, value.is_garbage()));
        }
        if self.which == BEFORE {
            self.origins.insert(address.bits, (value.traced(), bytes));
        }
    }
}
