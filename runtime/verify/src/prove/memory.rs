//! Symbolic memory: the private slots of a frame, and stores whose order is free.

use super::algebra::{Algebra, Term};
use crate::files::code::TypeClass;
use crate::files::execute::FIRST_FREE_KEY;
use crate::files::{BEFORE, Files, Name};
use smallvec::SmallVec;
use std::rc::Rc;
use tdopt_asm::machine::{Isa, Op};

pub const LOAD_KEY: u64 = FIRST_FREE_KEY;
const STORE_KEY: u64 = FIRST_FREE_KEY + 16;
const MEMORY_KEY: u64 = FIRST_FREE_KEY + 32;
const MOST_RECENT: usize = 96;
const DEEPEST_HISTORY: u8 = 32;

/// Its value is at least as wide as an address, so that it can equal a register's. Only the low
/// bytes count.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Slot {
    pub offset: i64,
    pub bytes: u8,
    pub value: Term,
}

impl Slot {
    pub fn end(&self) -> i64 {
        self.offset + i64::from(self.bytes)
    }

    fn part(&self, algebra: &mut Algebra, isa: &Isa, offset: i64, bytes: u8) -> Term {
        let skipped = if isa.is_big_endian {
            self.end() - offset - i64::from(bytes)
        } else {
            offset - self.offset
        };
        let mut value = self.value;
        if skipped != 0 && !algebra.is_garbage(value) {
            value = algebra
                .terms
                .binary_with(Op::ShiftRight, value, 8 * skipped as u64);
        }
        algebra.resize(value, 8 * bytes)
    }
}

/// Each list is sorted, and its slots are apart. Bytes in no slot are garbage.
#[derive(Clone, Default, PartialEq)]
pub struct Slots {
    pub recent: Vec<Slot>,
    /// The offset below which `older` is forgotten.
    floor: Option<i64>,
    /// Shared among states, so that a copy of a large frame is cheap. A slot that overlaps one of `recent` is void.
    older: Rc<Vec<Slot>>,
}

fn range_in(slots: &[Slot], offset: i64, bytes: u8) -> std::ops::Range<usize> {
    let first = slots.partition_point(|slot| slot.end() <= offset);
    let inside = slots[first..]
        .iter()
        .take_while(|slot| slot.offset < offset + i64::from(bytes));
    first..first + inside.count()
}

impl Slots {
    /// Those of a part of `older` that still count.
    fn valid<'s>(&'s self, older: &'s [Slot]) -> impl Iterator<Item = Slot> + 's {
        let counts = |slot: &Slot| {
            Some(slot.offset) >= self.floor
                && range_in(&self.recent, slot.offset, slot.bytes).is_empty()
        };
        older.iter().copied().filter(counts)
    }

    fn overlapping(&self, offset: i64, bytes: u8) -> SmallVec<[Slot; 2]> {
        let recent = self.recent[range_in(&self.recent, offset, bytes)]
            .iter()
            .copied();
        recent
            .chain(self.valid(&self.older[range_in(&self.older, offset, bytes)]))
            .collect()
    }

    pub fn all(&self) -> impl Iterator<Item = Slot> {
        self.recent.iter().copied().chain(self.valid(&self.older))
    }

    /// Whether the two differ in `recent` at most.
    pub fn is_kin_of(&self, other: &Slots) -> bool {
        self.older.is_empty() && other.older.is_empty()
            || (Rc::ptr_eq(&self.older, &other.older) && self.floor == other.floor)
    }

    /// Moves a long list of recent slots to the shared part.
    pub fn share(&mut self) {
        if self.recent.len() > MOST_RECENT {
            let mut all = Vec::from_iter(self.all());
            all.sort_by_key(|slot| slot.offset);
            *self = Slots {
                older: all.into(),
                ..Slots::default()
            };
        }
    }

    pub fn load(&self, algebra: &mut Algebra, isa: &Isa, offset: i64, bytes: u8) -> Term {
        match &self.overlapping(offset, bytes)[..] {
            [] => algebra.garbage(8 * bytes),
            [slot] if slot.offset <= offset && offset + i64::from(bytes) <= slot.end() => {
                slot.part(algebra, isa, offset, bytes)
            }
            _ => (0..bytes).fold(algebra.constant(8 * bytes, 0), |whole, at| {
                let byte = self.load(algebra, isa, offset + i64::from(at), 1);
                let byte = algebra.terms.resize(byte, 8 * bytes);
                let place = if isa.is_big_endian {
                    bytes - 1 - at
                } else {
                    at
                };
                let placed = algebra
                    .terms
                    .binary_with(Op::ShiftLeft, byte, 8 * u64::from(place));
                algebra.apply(Op::Or, 8 * bytes, &[whole, placed])
            }),
        }
    }

    /// The value that a slot of just these bytes has, or would have.
    pub fn value(&self, algebra: &mut Algebra, isa: &Isa, offset: i64, bytes: u8) -> Term {
        match &self.overlapping(offset, bytes)[..] {
            [slot] if (slot.offset, slot.bytes) == (offset, bytes) => slot.value,
            _ => {
                let value = self.load(algebra, isa, offset, bytes);
                algebra.resize(value, isa.address_width.max(8 * bytes))
            }
        }
    }

    pub fn store(&mut self, algebra: &mut Algebra, isa: &Isa, offset: i64, bytes: u8, value: Term) {
        for slot in Vec::from_iter(self.valid(&self.older[range_in(&self.older, offset, bytes)])) {
            self.recent
                .insert(range_in(&self.recent, slot.offset, slot.bytes).start, slot);
        }
        let (replaced, end) = (
            range_in(&self.recent, offset, bytes),
            offset + i64::from(bytes),
        );
        let mut rest = |from: i64, to: i64| {
            let bytes = u8::try_from(to - from).ok().filter(|&bytes| bytes > 0)?;
            Some(Slot {
                offset: from,
                bytes,
                value: self.value(algebra, isa, from, bytes),
            })
        };
        let below = self.recent[replaced.clone()]
            .first()
            .and_then(|slot| rest(slot.offset, offset));
        let above = self.recent[replaced.clone()]
            .last()
            .and_then(|slot| rest(end, slot.end()));
        let value = algebra.resize(value, isa.address_width.max(8 * bytes));
        let stored = Some(Slot {
            offset,
            bytes,
            value,
        });
        self.recent
            .splice(replaced, [below, stored, above].into_iter().flatten());
    }

    pub fn forget_below(&mut self, offset: i64) {
        self.recent
            .drain(..self.recent.partition_point(|slot| slot.offset < offset));
        if self
            .older
            .first()
            .is_some_and(|lowest| lowest.offset < offset)
        {
            self.floor = self.floor.max(Some(offset));
        }
    }
}

#[derive(Clone, Copy)]
struct Store {
    address: Term,
    bytes: u8,
    value: Term,
    /// Made from the store and the earlier ones that it may overlap, so that it is the same for
    /// every order that keeps those before it.
    identity: Term,
    is_followed: bool,
    class: Option<TypeClass>,
}

/// The stores since memory was last known to be the same in both files.
#[derive(Default)]
pub struct Stores(Vec<Store>);

impl Stores {
    /// Each access looks at every earlier store.
    pub fn is_full(&self) -> bool {
        self.0.len() > 1000
    }

    fn overlapping(
        &self,
        algebra: &mut Algebra,
        files: &Files,
        address: Term,
        bytes: u8,
    ) -> Vec<usize> {
        let is_object = |name: Name| {
            let info = files.symbols[BEFORE][name.0 as usize]
                .map(|symbol| &files.code[BEFORE].source.symbols[symbol]);
            info.is_some_and(|info| !info.may_be_alias() && !info.is_expression)
        };
        let all = 0..self.0.len();
        all.filter(|&at| {
            !algebra.are_apart(
                (self.0[at].address, self.0[at].bytes),
                (address, bytes),
                is_object,
            )
        })
        .collect()
    }

    fn summary(
        &self,
        algebra: &mut Algebra,
        key: u64,
        first: &[Term],
        chosen: impl IntoIterator<Item = usize>,
    ) -> Term {
        let mut inputs: Vec<Term> = chosen.into_iter().map(|at| self.0[at].identity).collect();
        inputs.sort_unstable();
        inputs.extend(first);
        algebra.unknown(64, key, &inputs)
    }

    pub fn load(
        &self,
        algebra: &mut Algebra,
        files: &Files,
        memory: Term,
        access: (Term, u8),
        class: Option<TypeClass>,
    ) -> Term {
        self.load_through(algebra, files, memory, access, class, DEEPEST_HISTORY)
    }

    /// If none of these stores matters, it looks at so many of the batches before them.
    fn load_through(
        &self,
        algebra: &mut Algebra,
        files: &Files,
        memory: Term,
        (address, bytes): (Term, u8),
        class: Option<TypeClass>,
        depth: u8,
    ) -> Term {
        let mut earlier = self.overlapping(algebra, files, address, bytes);
        earlier.retain(|&at| {
            let pair = (self.0[at].identity, address, bytes);
            if TypeClass::are_unrelated(self.0[at].class, class) {
                algebra.unrelated.insert(pair);
            }
            !algebra.unrelated.contains(&pair)
        });
        if let Some(last) = earlier.last().map(|&at| self.0[at])
            && (last.address, last.bytes) == (address, bytes)
        {
            return last.value;
        }
        if earlier.is_empty()
            && depth > 0
            && let Some((older, stores)) = algebra.history.get(&memory).cloned()
        {
            return stores.load_through(algebra, files, older, (address, bytes), class, depth - 1);
        }
        let value = self.summary(
            algebra,
            LOAD_KEY + u64::from(bytes),
            &[memory, address],
            earlier,
        );
        algebra.resize(value, 8 * bytes)
    }

    pub fn store(
        &mut self,
        algebra: &mut Algebra,
        files: &Files,
        (address, bytes): (Term, u8),
        value: Term,
        class: Option<TypeClass>,
    ) {
        let mut earlier = self.overlapping(algebra, files, address, bytes);
        if let Some(&last) = earlier.last()
            && (
                self.0[last].address,
                self.0[last].bytes,
                self.0[last].is_followed,
            ) == (address, bytes, false)
        {
            self.0.remove(last);
            earlier.pop();
        }
        earlier.iter().for_each(|&at| self.0[at].is_followed = true);
        let identity = self.summary(
            algebra,
            STORE_KEY + u64::from(bytes),
            &[address, value],
            earlier,
        );
        self.0.push(Store {
            address,
            bytes,
            value,
            identity,
            is_followed: false,
            class,
        });
    }

    /// Forgets the stores, and returns what they make of `memory`.
    pub fn flush(&mut self, algebra: &mut Algebra, memory: Term) -> Term {
        if self.0.is_empty() {
            return memory;
        }
        let new = self.summary(algebra, MEMORY_KEY, &[memory], 0..self.0.len());
        let stores = Rc::new(std::mem::take(self));
        algebra.history.entry(new).or_insert((memory, stores));
        new
    }
}
