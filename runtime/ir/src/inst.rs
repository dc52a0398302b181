//! An instruction, and what it reads and writes.

use super::alias::AliasClass;
use super::{BlockId, FunctionId, Operand, Operands, Var};
use tdopt_asm::machine::{
    Expr, ExprKind, Features, Flow, Opcode, Place, Reg, RegSet, Statement, Target, Template,
};
use tdopt_asm::{SymbolRef, facts, template};

#[derive(Debug)]
pub struct Inst {
    pub opcode: Opcode,
    pub flags: Flags,
    /// The statement that it comes from, or stands in for.
    pub origin: Option<u32>,
    pub memory: Memory,
    pub alias_class: AliasClass,
    /// If it was selected in place of others, what each run of it is estimated to save.
    pub saving: u8,
    /// The condition on which it runs, once the function is lowered.
    pub guard: Option<u8>,
    /// What it adds to the stack pointer, in a function whose frame is understood.
    pub stack_change: i32,
    pub operands: Operands,
    /// Present if control may go to code that is not in the function.
    pub transfer: Option<Box<Transfer>>,
}

impl Clone for Inst {
    /// A derived one would push the operands one by one.
    #[inline]
    fn clone(&self) -> Inst {
        Inst {
            operands: Operands::from_slice(&self.operands),
            transfer: self.transfer.clone(),
            ..*self
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Flags(u32);

impl Flags {
    /// Stays as it is, and nothing moves across it.
    pub const FROZEN: Flags = Flags(1);
    /// May move, but is neither removed nor rewritten.
    pub const KEPT: Flags = Flags(2);
    /// Another instruction names its label, so there must be just one of it.
    pub const LABELLED: Flags = Flags(4);
    /// Its access is known not to be volatile.
    pub const PLAIN: Flags = Flags(8);
    /// The compiler marked it as a spill or a reload.
    pub const SPILL: Flags = Flags(16);
    /// Stores, or loads back, the values that the caller had in its registers.
    pub const SAVE: Flags = Flags(32);
    pub const RESTORE: Flags = Flags(64);
    pub const ENDS_BUNDLE: Flags = Flags(128);
    /// The allocator put it in: a copy, a spill, a reload, or a rematerialized constant.
    pub const ADDED: Flags = Flags(256);
    /// Starts the life of a register whose value does not matter, and is dropped after allocation.
    pub const PLACEHOLDER: Flags = Flags(512);
    /// The compiler says that it accesses a variable of the function.
    pub const LOCAL: Flags = Flags(1 << 10);
    /// A branch that may repeat a check behind a barrier that left no trace, and so is never decided.
    pub const CHECK: Flags = Flags(1 << 11);
    /// A branch whose odds the compiler gave.
    pub const WEIGHED: Flags = Flags(1 << 12);
    /// A load that keeps its order among its like, since they would evict each other's lines.
    pub const GROUPED: Flags = Flags(1 << 13);
    /// A branch that may go round any number of times from none up to what its counter says.
    pub const COUNTDOWN: Flags = Flags(1 << 14);
    /// The compiler marked its access as volatile.
    pub const VOLATILE: Flags = Flags(1 << 15);
    /// A step of the compound before it, with no text and no size of its own.
    pub const IMPLIED: Flags = Flags(1 << 16);
    /// Signs or authenticates the return address, which is the same once both are done.
    pub const SIGNS: Flags = Flags(1 << 17);
    /// Copies or compares the stack protector's canary.
    pub const CANARY: Flags = Flags(1 << 18);
    /// Clears a register that held the canary.
    pub const CLEARS_CANARY: Flags = Flags(1 << 19);
    /// The branch of a loop that already has the number of copies that suits it.
    pub const SETTLED: Flags = Flags(1 << 31);
    /// An access of a transformed nest, which the checker's tests must reach.
    pub const RESHAPED: Flags = Flags(1 << 30);
    /// Takes no short form, so that later code is aligned.
    pub const LONG: Flags = Flags(1 << 20);
    /// A linker is expected to delete it.
    pub const VANISHES: Flags = Flags(1 << 21);

    /// It stood in the delay slot of a branch, where a compiler may put what only one way needs.
    pub const SPECULATED: Flags = Flags(1 << 23);
    /// It is written in the delay slot of the next instruction, and runs once that has read its registers.
    pub const IN_SLOT: Flags = Flags(1 << 24);

    #[inline]
    pub fn has(self, any_of: Flags) -> bool {
        self.0 & any_of.0 != 0
    }

    pub fn set(&mut self, flags: Flags, on: bool) {
        self.0 = if on {
            self.0 | flags.0
        } else {
            self.0 & !flags.0
        };
    }
}

impl std::ops::BitOr for Flags {
    type Output = Flags;

    #[inline]
    fn bitor(self, other: Flags) -> Flags {
        Flags(self.0 | other.0)
    }
}

/// Where an instruction's first access goes. Offsets count from the stack pointer at entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Memory {
    Shared,
    /// In the frame, where other code may see it.
    Frame(i32),
    Private(i32),
    /// One of the allocator's slots, which has no place in the frame yet.
    Slot(u32),
    /// A local constant.
    Pool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TransferKind {
    Call,
    Return,
    TailCall,
    /// Inline assembly whose roles the compiler has stated. Control comes out at its end.
    Assembly,
    /// A jump to somewhere, or text that may do anything.
    Unknown,
}

#[derive(Clone, Debug)]
pub struct Transfer {
    pub kind: TransferKind,
    /// The function in this file that it names.
    pub callee: Option<FunctionId>,
    /// It follows a convention of its own.
    pub is_opaque: bool,
    /// What the compiler says about the call.
    pub stated: Option<facts::Call>,
    /// Those of inline assembly, which count as the instruction's own.
    pub roles: facts::Roles,
    /// The code after it counts on these, though the convention lets a callee overwrite them.
    pub spared: RegSet,
    /// The preserved registers that the callee no longer saves. Only a caller with a new frame can allow for them.
    pub unsaved: RegSet,
    pub may_read_stack: bool,
    pub reads: RegSet,
    pub clobbers: RegSet,
    /// The clobbers that surely lose their value. The others may keep it.
    pub kills: RegSet,
    /// The kills that get a value with a meaning.
    pub results: RegSet,
    /// While registers are virtual: the values that go in, and those that come out.
    pub uses: Vec<(Reg, Var)>,
    pub defs: Vec<(Reg, Var)>,
}

impl Transfer {
    /// One that may read and write every register, until a summary says less.
    pub fn new(target: &Target, kind: TransferKind) -> Box<Transfer> {
        let comes_back = matches!(kind, TransferKind::Call | TransferKind::Unknown);
        Box::new(Transfer {
            kind,
            callee: None,
            is_opaque: kind == TransferKind::Unknown,
            stated: None,
            roles: facts::Roles::default(),
            spared: RegSet::EMPTY,
            unsaved: RegSet::EMPTY,
            may_read_stack: kind != TransferKind::Return,
            reads: target.variable_registers,
            clobbers: if comes_back {
                target.variable_registers
            } else {
                RegSet::EMPTY
            },
            kills: RegSet::EMPTY,
            results: RegSet::EMPTY,
            uses: Vec::new(),
            defs: Vec::new(),
        })
    }

    /// Counts what the callee no longer saves among what it overwrites.
    pub fn take_over_saves(&mut self) {
        (self.clobbers, self.kills) = (self.clobbers | self.unsaved, self.kills | self.unsaved);
    }

    /// `reserved` leaves out the stack pointer.
    pub fn of_assembly(target: &Target, roles: facts::Roles, reserved: RegSet) -> Box<Transfer> {
        Box::new(Transfer {
            roles,
            may_read_stack: false,
            reads: roles.may_read(target),
            clobbers: roles.may_write(target) | reserved,
            kills: roles.writes,
            results: roles.writes,
            ..*Transfer::new(target, TransferKind::Assembly)
        })
    }
}

#[inline]
fn each_bit(mut bits: u8) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize)?;
        bits &= bits - 1;
        Some(lowest)
    })
}

impl Inst {
    pub const SAVING_PER_CYCLE: u8 = 8;

    pub fn new(opcode: Opcode, operands: Operands) -> Inst {
        Inst {
            opcode,
            flags: Flags::default(),
            origin: None,
            memory: Memory::Shared,
            alias_class: AliasClass::default(),
            saving: 0,
            guard: None,
            stack_change: 0,
            operands,
            transfer: None,
        }
    }

    /// The instance of a template, if the variables fit its operands.
    pub fn of(target: &Target, template: &Template, variables: &[Operand]) -> Option<Inst> {
        Some(Inst::new(
            template.opcode,
            template::instantiate(target, template, variables)?,
        ))
    }

    #[must_use]
    pub fn at(self, origin: Option<u32>) -> Inst {
        Inst { origin, ..self }
    }

    /// The operands that are registers read.
    #[inline]
    pub fn use_slots(&self, target: &Target) -> impl Iterator<Item = usize> + Clone + use<> {
        each_bit(target.info(self.opcode).use_slots)
    }

    #[inline]
    pub fn def_slots(&self, target: &Target) -> impl Iterator<Item = usize> + Clone + use<> {
        each_bit(target.info(self.opcode).def_slots)
    }

    /// The registers that its operands and bindings read, physical or virtual.
    #[inline]
    pub fn uses(&self, target: &Target) -> impl Iterator<Item = Var> + use<'_> {
        let bound = self
            .transfer
            .as_ref()
            .map_or(&[][..], |transfer| &transfer.uses);
        self.use_slots(target)
            .filter_map(|slot| self.operands[slot].used())
            .chain(bound.iter().map(|each| each.1))
    }

    #[inline]
    pub fn defs(&self, target: &Target) -> impl Iterator<Item = Var> + use<'_> {
        let bound = self
            .transfer
            .as_ref()
            .map_or(&[][..], |transfer| &transfer.defs);
        self.def_slots(target)
            .filter_map(|slot| self.operands[slot].defined())
            .chain(bound.iter().map(|each| each.1))
    }

    /// The physical registers that the instruction itself reads, leaving out where it transfers to.
    #[inline]
    pub fn own_reads(&self, target: &Target) -> RegSet {
        let named: RegSet = self
            .use_slots(target)
            .filter_map(|slot| self.operands[slot].reg())
            .collect();
        (named | target.info(self.opcode).implicit_uses | self.roles().reads)
            & target.variable_registers
    }

    #[inline]
    pub fn own_writes(&self, target: &Target) -> RegSet {
        let named: RegSet = self
            .def_slots(target)
            .filter_map(|slot| self.operands[slot].defined()?.physical())
            .collect();
        (named | target.info(self.opcode).implicit_defs | self.roles().writes)
            & target.variable_registers
    }

    /// The physical registers that may change.
    #[inline]
    pub fn writes(&self, target: &Target) -> RegSet {
        self.own_writes(target)
            | self
                .transfer
                .as_ref()
                .map_or(RegSet::EMPTY, |transfer| transfer.clobbers)
    }

    /// The physical registers that it reads, or that are read where it transfers to.
    #[inline]
    pub fn reads(&self, target: &Target) -> RegSet {
        let passed = self.transfer.as_ref().map(|transfer| transfer.reads);
        self.own_reads(target) | passed.unwrap_or_default()
    }

    /// The registers whose values cannot be counted on after it. A callee may itself be optimized,
    /// and then uses any register that its callers leave free.
    #[inline]
    pub fn disturbed(&self, target: &Target) -> RegSet {
        match &self.transfer {
            Some(_) => self.writes(target) | target.call_clobbers,
            None if self.flags.has(Flags::FROZEN) => target.variable_registers,
            None => self.own_writes(target),
        }
    }

    pub fn symbols(&self) -> impl Iterator<Item = SymbolRef> + Clone {
        self.operands.iter().filter_map(|operand| operand.symbol())
    }

    /// The function of this file that it transfers to.
    pub fn callee(&self) -> Option<FunctionId> {
        self.transfer.as_ref()?.callee
    }

    /// Whether a copy of it would be wrong, or cannot be told to be right.
    pub fn is_unique(&self) -> bool {
        self.flags.has(Flags::FROZEN | Flags::LABELLED)
    }

    /// The physical registers that are live before it, given those that are live after it.
    #[inline]
    pub fn live_before(&self, target: &Target, mut live: RegSet) -> RegSet {
        if let Some(transfer) = &self.transfer {
            live = (live - transfer.kills) | transfer.reads;
        }
        (live - self.own_writes(target)) | self.own_reads(target)
    }

    pub fn map_uses(&mut self, target: &Target, mut change: impl FnMut(Var) -> Var) {
        for slot in self.use_slots(target) {
            if let Some(var) = self.operands[slot].used() {
                self.set_use(target, slot, change(var));
            }
        }
        for (_, var) in self
            .transfer
            .iter_mut()
            .flat_map(|transfer| &mut transfer.uses)
        {
            *var = change(*var);
        }
    }

    pub fn map_defs(&mut self, target: &Target, mut change: impl FnMut(Var) -> Var) {
        for slot in self.def_slots(target) {
            if let Some(var) = self.operands[slot].defined() {
                self.set_def(target, slot, change(var));
            }
        }
        for (_, var) in self
            .transfer
            .iter_mut()
            .flat_map(|transfer| &mut transfer.defs)
        {
            *var = change(*var);
        }
    }

    #[inline]
    pub fn is_tied(&self, target: &Target, slot: usize) -> bool {
        let info = target.info(self.opcode);
        (info.use_slots & info.def_slots) >> slot & 1 != 0
    }

    /// Changes what an operand reads, and not what it writes.
    #[inline]
    pub fn set_use(&mut self, target: &Target, slot: usize, from: Var) {
        let def = self.operands[slot]
            .defined()
            .filter(|_| self.is_tied(target, slot));
        self.operands[slot] = tie(def.unwrap_or(from), from);
    }

    #[inline]
    pub fn set_def(&mut self, target: &Target, slot: usize, def: Var) {
        let from = self.operands[slot]
            .used()
            .filter(|_| self.is_tied(target, slot));
        self.operands[slot] = tie(def, from.unwrap_or(def));
    }

    #[inline]
    pub fn transfer_kind(&self) -> Option<TransferKind> {
        self.transfer.as_ref().map(|transfer| transfer.kind)
    }

    #[inline]
    pub fn is_call(&self) -> bool {
        self.transfer_kind() == Some(TransferKind::Call)
    }

    #[inline]
    pub fn is_assembly(&self) -> bool {
        self.transfer_kind() == Some(TransferKind::Assembly)
    }

    /// Whether control may leave the function here for good.
    #[inline]
    pub fn is_exit(&self) -> bool {
        self.transfer.is_some() && !self.is_call() && !self.is_assembly()
    }

    /// Empty unless it is inline assembly.
    #[inline]
    pub fn roles(&self) -> facts::Roles {
        let transfer = self.transfer.as_ref();
        transfer.map_or_else(Default::default, |transfer| transfer.roles)
    }

    /// Whether nothing may be scheduled across it.
    #[inline]
    pub fn is_boundary(&self) -> bool {
        self.transfer.is_some() || self.flags.has(Flags::FROZEN)
    }

    /// Whether passes must leave its opcode and operands alone, renaming aside.
    #[inline]
    pub fn is_fixed(&self) -> bool {
        self.transfer.is_some()
            || self
                .flags
                .has(Flags::FROZEN | Flags::KEPT | Flags::LABELLED | Flags::SAVE | Flags::RESTORE)
    }

    /// Whether only aliasing orders its access, so that it may also be merged or removed.
    #[inline]
    pub fn is_free_access(&self) -> bool {
        self.flags.has(Flags::PLAIN) || matches!(self.memory, Memory::Private(_) | Memory::Pool)
    }

    /// Whether it can go when nothing reads its results.
    pub fn is_removable(&self, target: &Target) -> bool {
        let info = target.info(self.opcode);
        let is_free_load = info.loads
            && info.flow == Flow::Next
            && !info.stores
            && info.record.has_semantics
            && !info.record.has_side_effects
            && self.is_free_access();
        (info.is_pure || is_free_load)
            && !self.flags.has(Flags::FROZEN | Flags::KEPT | Flags::RESTORE)
            && self.transfer.is_none()
    }

    /// The register that is its only result, if it has semantics and does nothing else but load.
    #[inline]
    pub fn result(&self, target: &Target) -> Option<Var> {
        self.operands[usize::from(target.info(self.opcode).result?.0)].defined()
    }

    /// The virtual registers that it sets, with their values.
    pub fn results(&self, target: &Target) -> impl Iterator<Item = (Var, &'static Expr)> + use<'_> {
        let info = target.info(self.opcode);
        let is_known = info.record.has_semantics
            && self.transfer.is_none()
            && info.record.scratch_operands == 0;
        // The step of an access is known even where what it moves is not.
        let step = info.step.map(|step| step.0);
        info.record
            .statements
            .iter()
            .filter_map(move |statement| match statement {
                Statement::Set {
                    place: Place::Operand(slot),
                    value,
                } if is_known || step == Some(*slot) => {
                    let var = self.operands[usize::from(*slot)].defined();
                    Some((var.filter(|var| var.is_virtual())?, value))
                }
                _ => None,
            })
    }

    /// The operand or register that a leaf of its semantics stands for.
    #[inline]
    pub fn operand_of(&self, leaf: &Expr) -> Option<Operand> {
        match leaf.kind {
            ExprKind::Operand(slot) => Some(self.operands[usize::from(slot)]),
            ExprKind::Register(reg) => Some(reg.into()),
            _ => None,
        }
    }

    /// The register that such a leaf reads, if it is virtual.
    pub fn value_of(&self, leaf: &Expr) -> Option<Var> {
        self.operand_of(leaf)?.used().filter(|var| var.is_virtual())
    }

    /// The result, the register and the number of an instruction that adds the last two.
    #[inline]
    pub fn sum(&self, target: &Target) -> Option<(Var, Var, i64)> {
        let (base, amount) = target.info(self.opcode).sum?.of_operands(&self.operands)?;
        Some((self.result(target)?, base, amount))
    }

    /// The same for a sum, or for an access that steps its base.
    #[inline]
    pub fn increment(&self, target: &Target) -> Option<(Var, Var, i64)> {
        let Some((slot, step)) = target.info(self.opcode).step else {
            return self.sum(target);
        };
        let (from, amount) = step.of_operands(&self.operands)?;
        Some((self.operands[usize::from(slot)].defined()?, from, amount))
    }

    /// The destination and source of a copy between virtual registers.
    pub fn virtual_copy(&self, target: &Target) -> Option<(Var, Var)> {
        self.copied(target)
            .filter(|(to, from)| to.is_virtual() && from.is_virtual())
    }

    /// The base register and offset of its first access.
    #[inline]
    pub fn address(&self, target: &Target) -> Option<(Var, i64)> {
        (*target.info(self.opcode).addresses.first()?)?.of_operands(&self.operands)
    }

    /// The destination and source of a copy of a whole register.
    #[inline]
    pub fn copied(&self, target: &Target) -> Option<(Var, Var)> {
        target.isa.banks.iter().find_map(|bank| {
            let [Some(to), Some(from), ..] =
                template::recognize(&bank.copy, self.opcode, &self.operands)?
            else {
                return None;
            };
            Some((to.defined()?, from.used()?))
        })
    }

    /// The same instruction with `amount` added to the number in its address or sum, if that fits.
    pub fn displaced(&self, target: &Target, amount: i64) -> Option<Inst> {
        let info = target.info(self.opcode);
        let linear = info
            .addresses
            .first()
            .copied()
            .unwrap_or(info.sum)
            .filter(|linear| linear.scale != 0 && info.step.is_none())?;
        let slot = usize::from(linear.offset?);
        let value = self.operands[slot]
            .imm()?
            .checked_add((amount % linear.scale == 0).then(|| amount / linear.scale)?)?;
        let fitted = template::fit(target, info.record.operands[slot].kind, Operand::Imm(value))?;
        let mut moved = self.clone();
        moved.operands[slot] = fitted;
        template::go_together(info.record, &moved.operands).then_some(moved)
    }

    /// The block of this function that it names as its destination.
    #[inline]
    pub fn destination(&self) -> Option<BlockId> {
        self.operands.iter().find_map(|operand| match *operand {
            Operand::Block(block) => Some(block),
            _ => None,
        })
    }

    pub fn set_destination(&mut self, block: BlockId) {
        for operand in self
            .operands
            .iter_mut()
            .filter(|operand| matches!(operand, Operand::Block(_)))
        {
            *operand = Operand::Block(block);
        }
    }

    /// Its bytes, as a linker usually leaves them.
    #[inline]
    pub fn size(&self, target: &Target, features: Features) -> u32 {
        let linked = target.info(self.opcode).record.linked_size;
        if self.flags.has(Flags::VANISHES) {
            0
        } else {
            self.assembled_size(target, features).min(linked.into())
        }
    }

    #[inline]
    pub fn assembled_size(&self, target: &Target, features: Features) -> u32 {
        match () {
            () if self.flags.has(Flags::IMPLIED) => 0,
            () if self.flags.has(Flags::LONG) => target.info(self.opcode).record.size.into(),
            () if self.guard.is_some() => {
                let features = Features(features.0 | target.isa.lowering.spare_flags.0);
                template::size(target, features, self.opcode, &self.operands)
            }
            () => template::size(target, features, self.opcode, &self.operands),
        }
    }

    /// What is known of it, as a compiler would state it.
    pub fn fact(&self) -> facts::Fact {
        let access = match () {
            () if self.flags.has(Flags::VOLATILE) => Some(facts::Access::Volatile),
            () if self.flags.has(Flags::SPILL) => Some(facts::Access::Spill),
            () if !self.flags.has(Flags::PLAIN) => None,
            () if self.flags.has(Flags::RESHAPED) => Some(facts::Access::Reshaped),
            () if self.flags.has(Flags::LOCAL) => Some(facts::Access::Local),
            () => Some(facts::Access::Plain),
        };
        facts::Fact {
            access,
            type_class: self.alias_class.of_type,
            call: self.transfer.as_ref().and_then(|transfer| transfer.stated),
            taken: None,
        }
    }

    pub fn cycles_saved(&self) -> f64 {
        f64::from(self.saving) / f64::from(Inst::SAVING_PER_CYCLE)
    }

    /// Whether neither writes a physical register that the other names.
    pub fn is_independent_of(&self, target: &Target, other: &Inst) -> bool {
        let touched = |inst: &Inst| inst.own_reads(target) | inst.own_writes(target);
        !self.own_writes(target).intersects(touched(other))
            && !other.own_writes(target).intersects(touched(self))
    }

    pub fn is_same_as(&self, other: &Inst) -> bool {
        self.opcode == other.opcode && self.operands == other.operands
    }
}

#[inline]
fn tie(def: Var, from: Var) -> Operand {
    if def == from {
        Operand::Reg(def)
    } else {
        Operand::Tied { def, from }
    }
}
