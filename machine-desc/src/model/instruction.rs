//! Instructions: their operands, meaning, size and timing classes.

use super::{
    AliasId, ClassId, Expr, Features, ListSteps, Opcode, OperandKind, ReadId, Reg, RegSet, RuleId,
    Statement, Syntax, Template, Variation, WriteId,
};
use serde::Serialize;

/// The most operands that an instruction, and the most variables that an alias or a rule, may have.
pub const MAX_OPERANDS: usize = 8;

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Instruction {
    /// The record's name.
    pub name: &'static str,
    pub syntax: Syntax,
    pub encoding: Option<Syntax>,
    /// It has no `encoding`, and assemblers lack its mnemonic, so it is written from its `Inst`.
    pub is_written_as_bits: bool,
    /// `Outs`, then the rest of `Ins`.
    pub operands: &'static [OperandSlot],
    /// Over the operands that are numbers. Without it, the assembler refuses the instruction.
    pub when: Option<Expr>,
    pub implicit_defs: &'static [(Reg, WriteId)],
    pub implicit_uses: &'static [(Reg, ReadId)],
    /// `Semantics` if `has_semantics`, else `Effects`.
    pub statements: &'static [Statement],
    pub has_semantics: bool,
    /// What the simulator runs in place of the semantics that it lacks.
    pub simulated: Option<&'static [Statement]>,
    /// Every load and store of `statements`, in order.
    pub accesses: &'static [Access],
    /// Outputs that get a value which no program may rely on: a bit per operand, and registers.
    pub scratch_operands: u8,
    pub scratch_registers: RegSet,
    /// Two register inputs that can change places without changing the meaning.
    pub commutes: Option<(u8, u8)>,
    /// The branch that is taken exactly when this one is not.
    pub opposite: Option<Opcode>,
    /// The first `SchedWrite`, which gives the resources.
    pub write: WriteId,
    pub parts: &'static [WriteId],
    pub requires: Features,
    pub size: u8,
    pub count: u8,
    /// What a linker usually leaves of `size`.
    pub linked_size: u8,
    /// The same where there are short forms, and how near the destination must be for that.
    pub near_size: Option<(u8, u32)>,
    pub has_exact_size: bool,
    pub short_forms: &'static [ShortForm],
    /// The aliases that print it, in the description's order.
    pub preferred_aliases: &'static [AliasId],
    /// The rules with this instruction at the root, in the description's order.
    pub rules: &'static [RuleId],
    pub has_side_effects: bool,
    pub is_opaque: bool,
    pub is_breakpoint: bool,
    pub is_frozen: bool,
    pub stops: bool,
    pub has_fixed_registers: bool,
    pub has_distinct_outputs: bool,
    pub needs_aligned_base: bool,
    pub is_predicable: bool,
    /// It has no text.
    pub is_virtual: bool,
    pub sets_up_global_pointer: bool,
    /// The bits of the flags that it surely leaves as they are, and those that it may.
    pub kept_flags: u8,
    pub passed_flags: u8,
    pub varies: Option<(Variation, Opcode)>,
}

impl Instruction {
    /// Whether tdopt writes it in a way that needs no assembler to know it.
    pub fn is_encoded(&self) -> bool {
        self.encoding.is_some() || self.is_written_as_bits
    }
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct OperandSlot {
    pub name: &'static str,
    pub kind: OperandKind,
    /// Present for a register in `Outs`.
    pub write: Option<WriteId>,
    /// Present for a register in `Ins`.
    pub read: Option<ReadId>,
    /// It is the register after that of the operand before, and is not written out.
    pub is_high_half: bool,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Access {
    pub address: Expr,
    pub bytes: u16,
    pub is_store: bool,
}

impl Access {
    /// The `bytes` of one that may reach any distance from its address, in either direction.
    pub const UNBOUNDED: u16 = 0;
}

#[derive(Debug, Serialize)]
pub struct ShortForm {
    /// One for each operand.
    pub constraints: &'static [Constraint],
    pub size: u8,
    pub requires: Features,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum Constraint {
    Any,
    /// Of this kind. For an immediate that means a number, unless the kind lists the relocation.
    Kind(OperandKind),
    Register(Reg),
    Number(i64),
    /// Equal to an earlier operand.
    SameAs(u8),
}

#[derive(Debug, Serialize)]
pub struct ConstantRecipe {
    pub destination: ClassId,
    /// Over the variables `$rd` and `$value`; the value is sign-extended from the class's width.
    pub steps: &'static [Template],
    pub pseudo: Option<Opcode>,
}

#[derive(Debug, Serialize)]
pub struct Compound {
    pub whole: Opcode,
    /// Over the operands of `whole`.
    pub steps: &'static [Template],
    /// More than 0 for a library's routine.
    pub routine_jumps: u8,
    /// These come before `steps`.
    pub list: Option<ListSteps>,
}

#[derive(Debug, Serialize)]
pub struct HardwareLoop {
    /// Over a register and an immediate.
    pub setup: Opcode,
    /// A branch of no size, over its destination.
    pub end: Opcode,
    pub fewest_instructions: u8,
    pub before: &'static [&'static str],
    pub after: &'static [&'static str],
}

#[derive(Debug, Serialize)]
pub struct FrozenSequence {
    pub first: &'static [Opcode],
    pub last: &'static [Opcode],
}

#[derive(Debug, Serialize)]
pub struct Erratum {
    pub switches: &'static [&'static str],
    /// May not directly follow a load or a store.
    pub second: &'static [Opcode],
}

/// Stands for text that is not understood: an unknown instruction, data, or inline assembly.
pub const BARRIER: Opcode = Opcode(u16::MAX);

pub static BARRIER_RECORD: Instruction = Instruction {
    name: "barrier",
    syntax: Syntax {
        mnemonic: "",
        pieces: &[],
    },
    encoding: None,
    is_written_as_bits: false,
    operands: &[],
    when: None,
    implicit_defs: &[],
    implicit_uses: &[],
    statements: &[],
    has_semantics: false,
    simulated: None,
    accesses: &[],
    scratch_operands: 0,
    scratch_registers: RegSet::EMPTY,
    commutes: None,
    opposite: None,
    write: WriteId(0),
    parts: &[],
    requires: Features(0),
    size: 0,
    count: 0,
    linked_size: 0,
    near_size: None,
    has_exact_size: false,
    short_forms: &[],
    preferred_aliases: &[],
    rules: &[],
    has_side_effects: true,
    is_opaque: true,
    is_breakpoint: false,
    is_frozen: true,
    stops: false,
    has_fixed_registers: true,
    has_distinct_outputs: false,
    needs_aligned_base: false,
    is_predicable: false,
    is_virtual: false,
    sets_up_global_pointer: false,
    kept_flags: 0,
    passed_flags: 0,
    varies: None,
};

/// Stands for an instruction whose effect is judged apart from its function's values.
pub const NOTHING: Opcode = Opcode(u16::MAX - 1);

pub static NOTHING_RECORD: Instruction = Instruction {
    name: "nothing",
    has_semantics: true,
    has_side_effects: false,
    is_opaque: false,
    is_frozen: false,
    ..BARRIER_RECORD
};
