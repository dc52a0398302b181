//! The operands of an instruction.

use super::Symbol;
use crate::machine::{Linear, Move, OpInfo, ReadId, Reg, RelocationId, WriteId};
use smallvec::SmallVec;

pub type Operands = SmallVec<[Operand; 4]>;

/// A physical register or, from `FIRST_VIRTUAL` on, a virtual one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Var(pub u32);

impl Var {
    pub const FIRST_VIRTUAL: u32 = 128;
    /// Stands for no value at all.
    pub const UNDEFINED: Var = Var(u32::MAX);

    #[inline]
    pub fn physical(self) -> Option<Reg> {
        (self.0 < Var::FIRST_VIRTUAL).then_some(Reg(self.0 as u8))
    }

    #[inline]
    pub fn is_virtual(self) -> bool {
        self.0 >= Var::FIRST_VIRTUAL
    }

    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl From<Reg> for Var {
    #[inline]
    fn from(reg: Reg) -> Var {
        Var(u32::from(reg.0))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BlockId(pub u32);

impl BlockId {
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

cranelift_entity::entity_impl!(Var);
cranelift_entity::entity_impl!(BlockId);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SymbolRef {
    pub symbol: Symbol,
    pub addend: i32,
    pub relocation: Option<RelocationId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    /// The operand's class says which view of it is meant.
    Reg(Var),
    /// An operand that is read and written, while its two values have names of their own.
    Tied {
        def: Var,
        from: Var,
    },
    /// A number, or the value of a keyword.
    Imm(i64),
    Symbol(SymbolRef),
    /// A branch's destination in its own function.
    Block(BlockId),
    Text(Symbol),
    /// Text that comes from the description.
    Fixed(&'static &'static str),
}

impl Operand {
    /// The register that it names when it is read.
    #[inline]
    pub fn used(self) -> Option<Var> {
        match self {
            Operand::Reg(var) | Operand::Tied { from: var, .. } => Some(var),
            _ => None,
        }
    }

    /// The register that it names when it is written.
    #[inline]
    pub fn defined(self) -> Option<Var> {
        match self {
            Operand::Reg(var) | Operand::Tied { def: var, .. } => Some(var),
            _ => None,
        }
    }

    /// The physical register that it names.
    #[inline]
    pub fn reg(self) -> Option<Reg> {
        self.used()?.physical()
    }

    #[inline]
    pub fn imm(self) -> Option<i64> {
        match self {
            Operand::Imm(value) => Some(value),
            _ => None,
        }
    }

    #[inline]
    pub fn symbol(self) -> Option<SymbolRef> {
        match self {
            Operand::Symbol(reference) => Some(reference),
            _ => None,
        }
    }
}

impl From<Reg> for Operand {
    #[inline]
    fn from(reg: Reg) -> Operand {
        Operand::Reg(reg.into())
    }
}

impl From<Var> for Operand {
    #[inline]
    fn from(var: Var) -> Operand {
        Operand::Reg(var)
    }
}

impl Linear {
    /// The register and the number that it adds up, for these operands.
    #[inline]
    pub fn of_operands(&self, operands: &[Operand]) -> Option<(Var, i64)> {
        let offset = self
            .offset
            .map_or(Some(0), |slot| operands[usize::from(slot)].imm())?;
        let base = operands[usize::from(self.base?)].used()?;
        Some((
            base,
            offset.wrapping_mul(self.scale).wrapping_add(self.constant),
        ))
    }
}

impl OpInfo {
    /// The physical registers that an instruction reads, named or hidden.
    pub fn reads(&self, operands: &[Operand]) -> crate::machine::RegSet {
        self.timed_reads(operands)
            .filter_map(|each| each.0.physical())
            .collect()
    }

    pub fn writes(&self, operands: &[Operand]) -> crate::machine::RegSet {
        self.timed_writes(operands)
            .filter_map(|each| each.0.physical())
            .collect()
    }

    /// The registers that an instruction reads, named or hidden, with the class of each read.
    #[inline]
    pub fn timed_reads(&self, operands: &[Operand]) -> impl Iterator<Item = (Var, ReadId)> {
        let named = self.record.operands.iter().zip(operands);
        let hidden = self
            .record
            .implicit_uses
            .iter()
            .map(|&(reg, read)| (reg.into(), read));
        named
            .filter_map(|(slot, operand)| Some((operand.used()?, slot.read?)))
            .chain(hidden)
    }

    #[inline]
    pub fn timed_writes(&self, operands: &[Operand]) -> impl Iterator<Item = (Var, WriteId)> {
        let named = self.record.operands.iter().zip(operands);
        let hidden = self
            .record
            .implicit_defs
            .iter()
            .map(|&(reg, write)| (reg.into(), write));
        named
            .filter_map(|(slot, operand)| Some((operand.defined()?, slot.write?)))
            .chain(hidden)
    }
    /// Each register that it moves to or from memory, with its place if the first is at `offset`.
    pub fn moved<'a>(
        &'a self,
        operands: &'a [Operand],
        offset: i32,
    ) -> impl Iterator<Item = (Move, Var, i32)> + 'a {
        let constant =
            |index: usize| self.addresses[index].map_or(0, |address| address.constant as i32);
        self.moves
            .iter()
            .enumerate()
            .filter_map(move |(index, &each)| {
                Some((
                    each,
                    operands[usize::from(each.data)].used()?,
                    offset + constant(index) - constant(0),
                ))
            })
    }
}
