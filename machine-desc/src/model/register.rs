//! Registers and sets of them. A view is not a register here: it is a class's width and names.

use super::Reg;
use serde::Serialize;
use std::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, Sub, SubAssign};

#[derive(Debug, Serialize)]
pub struct Register {
    /// The printed name first, then its other names and those of its views. All in lower case.
    pub names: &'static [&'static str],
    pub width: u16,
    pub constant: Option<u64>,
    /// What an instruction's word holds for it.
    pub number: Option<u16>,
    pub dwarf_number: Option<u16>,
    pub is_temporary: bool,
}

#[derive(Debug, Serialize)]
pub struct RegisterClass {
    pub name: &'static str,
    /// How many low bits of each register the class names.
    pub width: u16,
    pub set: RegSet,
    /// If its members are pairs, which it lists by their low halves: the class of the high ones.
    pub high_halves: Option<super::ClassId>,
    /// In the description's order, each with its names in this class, the printed one first.
    pub members: &'static [(Reg, &'static [&'static str])],
}

#[derive(Debug, Serialize)]
pub struct Feature {
    pub name: &'static str,
    /// Itself and all that it implies, directly or not.
    pub implies: Features,
    pub removes: RegSet,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Features(pub u64);

impl Features {
    pub fn includes(self, other: Features) -> bool {
        other.0 & !self.0 == 0
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct RegSet(pub u128);

impl RegSet {
    pub const EMPTY: RegSet = RegSet(0);

    #[inline]
    pub fn of(reg: Reg) -> RegSet {
        RegSet(1 << reg.0)
    }

    #[inline]
    pub fn contains(self, reg: Reg) -> bool {
        self.0 >> reg.0 & 1 != 0
    }

    #[inline]
    pub fn insert(&mut self, reg: Reg) {
        *self |= RegSet::of(reg);
    }

    #[inline]
    pub fn remove(&mut self, reg: Reg) {
        *self -= RegSet::of(reg);
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[inline]
    pub fn intersects(self, other: RegSet) -> bool {
        self.0 & other.0 != 0
    }

    #[inline]
    pub fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    #[inline]
    pub fn iter(mut self) -> impl Iterator<Item = Reg> + Clone {
        std::iter::from_fn(move || {
            let lowest = (self.0 != 0).then(|| Reg(self.0.trailing_zeros() as u8))?;
            self.0 &= self.0 - 1;
            Some(lowest)
        })
    }
}

impl FromIterator<Reg> for RegSet {
    fn from_iter<I: IntoIterator<Item = Reg>>(regs: I) -> RegSet {
        regs.into_iter()
            .fold(RegSet::EMPTY, |set, reg| set | RegSet::of(reg))
    }
}

macro_rules! set_operator {
    ($($trait:ident $method:ident, $assign_trait:ident $assign:ident, $combine:expr;)*) => {$(
        impl $trait for RegSet {
            type Output = RegSet;

            #[inline]
            fn $method(self, other: RegSet) -> RegSet {
                RegSet($combine(self.0, other.0))
            }
        }

        impl $assign_trait for RegSet {
            #[inline]
            fn $assign(&mut self, other: RegSet) {
                *self = self.$method(other);
            }
        }
    )*};
}

#[inline]
fn without(set: u128, removed: u128) -> u128 {
    set & !removed
}

set_operator! {
    BitOr bitor, BitOrAssign bitor_assign, u128::bitor;
    BitAnd bitand, BitAndAssign bitand_assign, u128::bitand;
    Sub sub, SubAssign sub_assign, without;
}
