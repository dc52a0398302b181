//! Where an access goes, as far as is needed to tell two apart.

use crate::asm::SymbolRef;
use crate::ir::{Function, Inst, Memory, Var};
use crate::machine::Target;
use crate::ssa::Index;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Base {
    Frame,
    Value(Var),
    /// A register plus a relocated symbol.
    Global(Var, SymbolRef),
    Unknown,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Place {
    base: Base,
    start: i64,
    end: i64,
    is_private: bool,
    alias_class: u8,
}

impl Place {
    pub fn of(target: &Target, function: &Function, index: &Index, inst: &Inst) -> Place {
        let info = target.info(inst.opcode);
        let by_register = || {
            let (var, offset) = inst.address(target)?;
            let (root, amount) = index.offset_from(target, function, var);
            let start = offset
                .checked_add(amount)
                .filter(|start| start.unsigned_abs() < 1 << 30)?;
            match root.physical() {
                None => Some((Base::Value(root), start)),
                Some(reg) => (reg == target.stack_pointer())
                    .then_some((Base::Frame, start + i64::from(function.lifted.bottom))),
            }
        };
        let by_symbol = || {
            let address = (*info.addresses.first()?)?;
            let var = inst.operands[usize::from(address.base?)]
                .used()
                .filter(|var| var.is_virtual())?;
            Some((
                Base::Global(var, inst.operands[usize::from(address.offset?)].symbol()?),
                address.constant,
            ))
        };
        let found = match inst.memory {
            Memory::Frame(offset) | Memory::Private(offset) => Some((Base::Frame, offset.into())),
            _ => by_register().or_else(by_symbol),
        };
        let (base, start) = found
            .filter(|_| info.accesses_are_adjacent)
            .unwrap_or((Base::Unknown, 0));
        Place {
            base,
            start,
            end: start + i64::from(info.access_bytes),
            is_private: matches!(inst.memory, Memory::Private(_)),
            alias_class: inst.alias_class,
        }
    }

    pub fn is_known(&self) -> bool {
        self.base != Base::Unknown
    }

    pub fn is_same_as(&self, other: &Place) -> bool {
        self.is_known() && (self.base, self.start, self.end) == (other.base, other.start, other.end)
    }

    pub fn may_overlap(&self, other: &Place) -> bool {
        match (self.base, other.base) {
            (a, b) if a == b && self.is_known() => self.start < other.end && other.start < self.end,
            (Base::Frame, Base::Global(..)) | (Base::Global(..), Base::Frame) => false,
            _ if self.alias_class != other.alias_class
                && self.alias_class.min(other.alias_class) != 0 =>
            {
                false
            }
            _ => self.is_private == other.is_private,
        }
    }
}

/// Whether an instruction may read or change any memory, or order what other code sees.
pub(super) fn is_fence(target: &Target, inst: &Inst) -> bool {
    let record = target.info(inst.opcode).record;
    inst.is_boundary() || record.has_side_effects || record.is_opaque
}
