//! What the registers and the memory of one version of a function hold.

use crate::values::{Node, Term, Value, Values, fingerprint};
use rustc_hash::FxHashMap;
use std::rc::Rc;
use tdopt_asm::machine::{Reg, Target};
use tdopt_ir::alias::AliasClass;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Place {
    Register(Reg),
    /// Private bytes of the frame: their offset from the stack pointer at entry, and their number.
    Slot(i32, u8),
    /// What a register held at the entry of a context: the old function, or a call that is now inlined.
    Argument(u32, Reg),
}

#[derive(Clone)]
pub struct State {
    pub registers: Vec<Value>,
    /// The other places whose value is known, in order.
    pub cells: Vec<(Place, Value)>,
    pub memory: Memory,
}

impl State {
    pub fn get(&self, place: Place) -> Option<Value> {
        if let Place::Register(reg) = place {
            return Some(self.registers[reg.index()]);
        }
        let found = self.cells.binary_search_by_key(&place, |cell| cell.0);
        found.ok().map(|index| self.cells[index].1)
    }

    pub fn set(&mut self, place: Place, value: Value) {
        if let Place::Register(reg) = place {
            self.registers[reg.index()] = value;
            return;
        }
        match self.cells.binary_search_by_key(&place, |cell| cell.0) {
            Ok(index) => self.cells[index].1 = value,
            Err(index) => self.cells.insert(index, (place, value)),
        }
    }

    pub fn places(&self) -> impl Iterator<Item = (Place, Value)> {
        let registers = (0..=u8::MAX).map(|number| Place::Register(Reg(number)));
        let registers = registers.zip(self.registers.iter().copied());
        registers.chain(self.cells.iter().copied())
    }

    pub fn forget_slots(&mut self, start: i32, bytes: i32) {
        self.cells.retain(|cell| match cell.0 {
            Place::Slot(own, size) => {
                own + i32::from(size) <= start || start.saturating_add(bytes) <= own
            }
            _ => true,
        });
    }
}

/// Bytes of the program's memory.
#[derive(Clone, Copy)]
pub struct Bytes {
    pub address: Value,
    pub count: u32,
    pub class: AliasClass,
}

/// A store, or a load that may be volatile.
pub struct Event {
    /// The old statement that makes it.
    pub origin: Option<u32>,
    /// `None` for a load.
    pub stored: Option<(Bytes, Value)>,
}

struct Link {
    event: Event,
    /// Of its origin, and of how many events came from that before.
    name: u64,
    earlier: Option<Rc<Link>>,
}

/// Memory as it was at some moment, and the events since. Where both versions of a function have the
/// same `base`, their memory was the same then.
#[derive(Clone)]
pub struct Memory {
    pub base: u64,
    latest: Option<Rc<Link>>,
}

impl Drop for Memory {
    /// A long chain would overflow the stack if each link dropped the next.
    fn drop(&mut self) {
        while let Some(link) = self.latest.take().and_then(Rc::into_inner) {
            self.latest = link.earlier;
        }
    }
}

impl Memory {
    pub fn new(values: &mut Values) -> Memory {
        Memory {
            base: values.new_version(),
            latest: None,
        }
    }

    fn links(&self) -> impl Iterator<Item = &Link> {
        std::iter::successors(self.latest.as_deref(), |link| link.earlier.as_deref())
    }

    pub fn record(&mut self, event: Event) {
        let previous = self.links().find(|link| link.event.origin == event.origin);
        let name = fingerprint((event.origin, previous.map(|link| link.name)));
        let earlier = self.latest.take();
        self.latest = Some(Rc::new(Link {
            event,
            name,
            earlier,
        }));
    }

    pub fn is_same_as(&self, other: &Memory) -> bool {
        let latest = |memory: &Memory| memory.latest.as_ref().map(Rc::as_ptr);
        self.base == other.base && latest(self) == latest(other)
    }
}

/// The values of one function, and what is known about those that were loaded.
pub struct World<'a> {
    pub target: &'a Target,
    pub values: Values,
    /// The stack pointer at entry.
    pub frame: Term,
    /// For each load that a debugger may repeat, the version of its bytes.
    pub repeatable: FxHashMap<Term, u64>,
}

impl<'a> World<'a> {
    pub fn new(target: &'a Target) -> World<'a> {
        let mut values = Values::new(target.isa.address_width);
        World {
            target,
            frame: values.of(Node::Entry(target.stack_pointer())).term,
            values,
            repeatable: FxHashMap::default(),
        }
    }

    pub fn frame_offset(&self, address: Value) -> Option<i32> {
        let is_near = address.term == self.frame && address.offset.unsigned_abs() < 1 << 30;
        is_near.then_some(address.offset as i32)
    }

    pub fn in_frame(&self, offset: i32) -> Value {
        self.values.offset(self.frame.into(), offset.into())
    }

    fn may_overlap(&self, stored: &Bytes, read: &Bytes) -> bool {
        if stored.address.term == read.address.term {
            let distance =
                (self.values).wrapped(read.address.offset.wrapping_sub(stored.address.offset));
            return distance < stored.count.into() && distance > -i64::from(read.count);
        }
        let counts_from = |bytes: &Bytes, is_base: &dyn Fn(Term) -> bool| {
            let parts = self.values.parts(bytes.address.term);
            parts
                .iter()
                .any(|&(term, factor)| factor == 1 && is_base(term))
        };
        let are_apart = |local: &Bytes, other: &Bytes| {
            let is_symbol = |term| matches!(self.values.node(term), Node::Symbol(_));
            // Nothing could point into the frame before there was one.
            let is_older = matches!(self.values.node(other.address.term), Node::Entry(_));
            counts_from(local, &|term| term == self.frame)
                && !counts_from(other, &|term| term == self.frame)
                && (counts_from(other, &is_symbol) || is_older && local.address.offset < 0)
        };
        let differ = |own: u8, its: u8| own != its && own.min(its) != 0;
        !(differ(stored.class.of_type, read.class.of_type)
            || are_apart(stored, read)
            || are_apart(read, stored))
    }

    /// The stores that may have changed some bytes, in any order.
    pub fn version(&self, memory: &Memory, read: &Bytes, is_volatile: bool) -> u64 {
        let matters = |link: &&Link| match &link.event.stored {
            Some((stored, _)) => self.may_overlap(stored, read),
            None => is_volatile,
        };
        let names = memory.links().filter(matters).map(|link| link.name);
        names.fold(fingerprint(memory.base), u64::wrapping_add)
    }

    pub fn load(&mut self, memory: &Memory, read: Bytes, is_volatile: bool) -> Value {
        let mut stores = memory.links().filter_map(|link| link.event.stored.as_ref());
        if let Some((stored, value)) = stores.find(|each| self.may_overlap(&each.0, &read))
            && (stored.address, stored.count) == (read.address, read.count)
            && !is_volatile
        {
            return *value;
        }
        let loaded = self.values.of(Node::Load {
            address: read.address,
            bytes: read.count as u8,
            version: self.version(memory, &read, is_volatile),
        });
        if !is_volatile && !self.repeatable.contains_key(&loaded.term) {
            // A store of another type may reuse the bytes once they have been read.
            let class = AliasClass::default();
            let version = self.version(memory, &Bytes { class, ..read }, false);
            self.repeatable.insert(loaded.term, version);
        }
        loaded
    }
}
