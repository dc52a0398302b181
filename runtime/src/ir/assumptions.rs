//! What the user vouches for, by options and by comments.

use crate::asm::{Declaration, Kind, Marks, Source};
use crate::machine::RegSet;
use std::ops::Range;

#[derive(Clone, Copy, Debug, Default)]
pub struct Assumptions {
    pub no_volatile: bool,
    pub no_barriers: bool,
    pub reserved: RegSet,
}

impl Assumptions {
    /// Adds what the comments of a function declare. Returns its pointers that do not alias.
    pub(super) fn add_declared(
        &mut self,
        source: &Source,
        statements: Range<u32>,
    ) -> Result<Option<RegSet>, &'static str> {
        let mut pointers = None;
        for (index, declaration) in source.declared(statements.clone()) {
            let mut before = source.statements[statements.start as usize..*index as usize].iter();
            if before.any(|each| {
                matches!(
                    each.kind,
                    Kind::Instruction { .. } | Kind::UnknownInstruction
                )
            }) {
                return Err(
                    "a `tdopt:` comment for the whole function comes after its first instruction",
                );
            }
            match *declaration {
                Declaration::NoVolatile => self.no_volatile = true,
                Declaration::Reserve(registers) => self.reserved |= registers,
                Declaration::NoAlias(registers) => pointers = Some(registers),
            }
        }
        Ok(pointers)
    }

    /// Whether an access with these marks is known not to be volatile.
    pub(super) fn is_plain(&self, marks: Marks) -> bool {
        let is_described = self.no_barriers && marks.has(Marks::DESCRIBED);
        (self.no_volatile || is_described || marks.has(Marks::PLAIN)) && !marks.has(Marks::VOLATILE)
    }
}
