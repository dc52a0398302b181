//! The types of a function whose registers are virtual.

use crate::analysis::canary::Canary;
use crate::{BlockId, Function, Inst};
use std::ops::{Deref, DerefMut, Range};
use tdopt_asm::Var;
use tdopt_asm::machine::{Reg, RegSet, Signing, Target};

/// Each virtual register has one definition, which dominates its uses. Jumps are open, the entry has
/// no predecessor, and only indirect jumps go to the blocks that their tables name.
#[derive(Clone)]
pub struct SsaFunction(pub(super) LiftedFunction);

/// The same with no phis, and any number of definitions of a register.
#[derive(Clone)]
pub struct LiftedFunction {
    pub body: Function,
    pub lifted: Lifted,
}

impl LiftedFunction {
    /// Whether it reads what its [`Lifted::entry_code`] gives, and so means something else anywhere but at its label.
    pub fn needs_entry_code(&self, target: &Target) -> bool {
        let is_read = |reg| {
            self.lifted.entry_values.iter().any(|each| each.0 == reg) || self.reserved.contains(reg)
        };
        self.lifted
            .entry_code
            .iter()
            .any(|inst| inst.own_writes(target).iter().any(is_read))
    }

    /// The registers of a bank that the allocator hands out.
    pub fn allocatable_in(&self, target: &Target, bank: usize) -> RegSet {
        target.isa[target.isa.banks[bank].class].set & self.lifted.allocatable
    }
}

macro_rules! extends {
    ($outer:ty, $field:tt: $inner:ty) => {
        impl Deref for $outer {
            type Target = $inner;

            #[inline]
            fn deref(&self) -> &$inner {
                &self.$field
            }
        }

        impl DerefMut for $outer {
            #[inline]
            fn deref_mut(&mut self) -> &mut $inner {
                &mut self.$field
            }
        }
    };
}

extends!(SsaFunction, 0: LiftedFunction);
extends!(LiftedFunction, body: Function);

/// What a function keeps of its registers and frame while those are virtual.
///
/// The stack pointer then stands still, and is read only as the base of an address or a sum.
#[derive(Clone)]
pub struct Lifted {
    /// The values that the entry finds in registers.
    pub entry_values: Vec<(Reg, Var)>,
    /// The registers that the allocator hands out.
    pub allocatable: RegSet,
    /// The callee-saved ones, and any others that must be saved and restored if they are written.
    pub kept: RegSet,
    /// The others that its callers may read.
    pub returned: RegSet,
    /// The value of the stack pointer, from that at entry.
    pub bottom: i32,
    /// A callee may use the bottom of the frame, so the frame keeps its size.
    pub passes_on_stack: bool,
    /// Saved even if the new code does not write them.
    pub always_saved: RegSet,
    /// It saves registers that it does not write, for a callee that scans the stack.
    pub shows_registers: bool,
    pub record: Option<crate::FrameRecord>,
    pub canary: Option<Canary>,
    pub signing: Option<&'static Signing>,
    /// What must stand first in each of these pinned blocks.
    pub landing_pads: Vec<(BlockId, Inst)>,
    /// What sets up the global pointer. Its results count among the entry's values.
    pub entry_code: Vec<Inst>,
    /// The lowest offset of a save, which a callee may count on as a probe of the stack.
    pub lowest_save: i32,
    /// The saves that nothing restores, which stay as stores: each register and its offset.
    pub unrestored: Vec<(Reg, i32)>,
    pub escapes: bool,
    /// The bytes of the old frame whose contents became virtual registers.
    pub vacated: Vec<Range<i32>>,
}
