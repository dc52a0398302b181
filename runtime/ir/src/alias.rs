//! Alias analysis: whether two accesses may touch the same byte. Every pass asks here.
//!
//! A pass that can follow addresses says what each counts from. The rest comes from the instruction.

use super::{Flags, Inst, Memory};
use tdopt_asm::SymbolRef;
use tdopt_asm::machine::Target;

/// What is declared about the object that an access goes to. Both parts count from 1, and mean
/// nothing in another function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct AliasClass {
    /// Which of the function's `no-alias` pointers its address counts from.
    pub pointer: u8,
    /// The compiler's class of its type.
    pub of_type: u8,
}

impl AliasClass {
    /// That of one access which stands for two.
    #[must_use]
    pub fn shared_with(self, other: AliasClass) -> AliasClass {
        let same = |own: u8, its: u8| if own == its { own } else { 0 };
        AliasClass {
            pointer: same(self.pointer, other.pointer),
            of_type: same(self.of_type, other.of_type),
        }
    }
}

/// A value that addresses are a known distance from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    /// The stack pointer at entry.
    Frame,
    /// One that the pass has numbered.
    Value(u64),
    /// Such a value plus a relocated symbol.
    Symbol(u64, SymbolRef),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Region {
    PrivateSlot,
    Frame,
    Global,
    Constant,
    Any,
}

/// The bytes that an instruction accesses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location {
    start: Option<(Base, i64)>,
    bytes: u16,
    region: Region,
    class: AliasClass,
    is_store: bool,
}

impl Location {
    /// `start` is where its first access goes, if the pass knows.
    pub fn of(target: &Target, inst: &Inst, start: Option<(Base, i64)>) -> Location {
        let info = target.info(inst.opcode);
        let (region, start) = match (inst.memory, start) {
            (Memory::Private(offset), _) => {
                (Region::PrivateSlot, Some((Base::Frame, offset.into())))
            }
            (Memory::Slot(_), _) => (Region::PrivateSlot, None),
            (Memory::Frame(offset), _) => (Region::Frame, Some((Base::Frame, offset.into()))),
            (Memory::Pool, _) => (Region::Constant, start),
            (_, Some((Base::Frame, _))) => (Region::Frame, start),
            _ if inst.symbols().next().is_some() => (Region::Global, start),
            _ => (Region::Any, start),
        };
        // Larger distances might wrap round.
        let is_usable =
            |start: &(Base, i64)| info.accesses_are_adjacent && start.1.unsigned_abs() < 1 << 30;
        Location {
            start: start.filter(is_usable),
            bytes: info.access_bytes,
            region,
            class: inst.alias_class,
            is_store: info.stores,
        }
    }

    pub fn is_known(&self) -> bool {
        self.start.is_some()
    }

    /// The same bytes, stored or loaded.
    #[must_use]
    pub fn accessed(self, is_store: bool) -> Location {
        Location { is_store, ..self }
    }

    /// The same bytes, as a later load of them would see them.
    #[must_use]
    pub fn reloaded(self) -> Location {
        self.accessed(false)
    }

    /// Whether both are the same bytes, and what cannot overlap one cannot overlap the other.
    pub fn is_same_as(&self, other: &Location) -> bool {
        self.is_known() && self.is_alike(other)
    }

    /// Whether nothing that is known tells them apart.
    pub fn is_alike(&self, other: &Location) -> bool {
        self.reloaded() == other.reloaded()
    }

    /// Whether their addresses alone say if they share a byte.
    pub fn overlap_by_address(&self, other: &Location) -> Option<bool> {
        let ((base, own), (other_base, its)) = self.start.zip(other.start)?;
        (base == other_base)
            .then(|| own < its + i64::from(other.bytes) && its < own + i64::from(self.bytes))
    }

    /// Whether it may share a byte with an access that runs after it.
    pub fn may_overlap(&self, later: &Location) -> bool {
        if let Some(overlaps) = self.overlap_by_address(later) {
            return overlaps;
        }
        let differ = |own: u8, its: u8| own != its && own.min(its) != 0;
        // A store may give memory another type, so types only say what a load reads.
        let is_other_type =
            self.is_store && !later.is_store && differ(self.class.of_type, later.class.of_type);
        let are_apart = match (self.region, later.region) {
            (own, its) if own == its => false,
            (Region::PrivateSlot | Region::Constant, _)
            | (_, Region::PrivateSlot | Region::Constant) => true,
            (own, its) => own != Region::Any && its != Region::Any,
        };
        !(are_apart || is_other_type || differ(self.class.pointer, later.class.pointer))
    }
}

/// Whether an access must stay before a later one.
pub fn must_precede(earlier: (&Inst, Location), later: (&Inst, Location)) -> bool {
    let is_grouped = earlier.0.flags.has(Flags::GROUPED) && later.0.flags.has(Flags::GROUPED);
    let is_ordered = is_grouped || !(earlier.0.is_free_access() || later.0.is_free_access());
    is_ordered || ((earlier.1.is_store || later.1.is_store) && earlier.1.may_overlap(&later.1))
}
