//! The registers of an `asm` statement.

use super::{list, not_understood, opening, registers, words};
use crate::machine::{RegSet, Target};
use std::fmt::Write;

/// Besides these registers, it may read and write memory and the reserved ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Roles {
    pub reads: RegSet,
    /// Its outputs and its clobbers.
    pub writes: RegSet,
    /// It may take arguments and give results that nothing names, as a system call does.
    pub is_opaque: bool,
}

/// The registers that hold a mode, such as that of rounding. No compiler lists them.
pub(super) fn modes(target: &Target) -> RegSet {
    target.isa.convention.arguments - target.banked
}

/// Those that the clobber `cc` stands for.
pub(super) fn flags(target: &Target) -> RegSet {
    target.temporaries
}

impl Roles {
    pub fn may_read(&self, target: &Target) -> RegSet {
        let unnamed = self.if_opaque(target.isa.convention.arguments & target.integers);
        self.reads | modes(target) | (unnamed - self.writes)
    }

    pub fn may_write(&self, target: &Target) -> RegSet {
        let unnamed = self.if_opaque(target.isa.convention.results & target.integers);
        self.writes | modes(target) | unnamed
    }

    fn if_opaque(&self, registers: RegSet) -> RegSet {
        match self.is_opaque {
            true => registers,
            false => RegSet::EMPTY,
        }
    }

    /// `text` follows the word `assembly`.
    pub(crate) fn read(target: &Target, text: &[u8]) -> Result<Roles, String> {
        let mut roles = Roles::default();
        let mut take = |(word, value): (&[u8], &[u8])| {
            let named = || Some(registers(target, value)? & target.variable_registers);
            match word {
                b"reads" => roles.reads = named()?,
                b"writes" => roles.writes = named()?,
                b"opaque" => roles.is_opaque = true,
                _ => return None,
            }
            Some(())
        };
        let outcome = words(text).try_for_each(&mut take);
        outcome.map(|()| roles).ok_or_else(|| not_understood(text))
    }

    pub(super) fn comment(&self, target: &Target) -> String {
        let mut text = opening(target) + " assembly";
        for (word, registers) in [("reads", self.reads), ("writes", self.writes)] {
            if !registers.is_empty() {
                _ = write!(text, " {word}={}", list(target, registers));
            }
        }
        text + if self.is_opaque { " opaque" } else { "" }
    }
}
