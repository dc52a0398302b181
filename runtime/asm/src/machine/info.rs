//! Facts about an opcode that follow from its record.

use super::{
    Access, Compound, Expr, ExprKind, Instruction, Isa, Op, OperandKind, Place, RegSet, Statement,
    sign_extend,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    Next,
    Branch,
    Jump,
    Call,
    Stop,
}

/// A value as wide as an address: a register operand, plus a multiple of an immediate operand, plus
/// a constant.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Linear {
    pub base: Option<u8>,
    pub offset: Option<u8>,
    pub scale: i64,
    pub constant: i64,
}

#[derive(Debug)]
pub struct OpInfo {
    pub record: &'static Instruction,
    /// A bit for each operand that is a register read, and for each that is one written.
    pub use_slots: u8,
    pub def_slots: u8,
    pub implicit_uses: RegSet,
    pub implicit_defs: RegSet,
    pub flow: Flow,
    /// Where a branch, jump or call goes.
    pub destination: Option<Expr>,
    pub loads: bool,
    pub stores: bool,
    pub reads_pc: bool,
    /// It has semantics, and does nothing but compute registers from registers.
    pub is_pure: bool,
    /// The operand and value of its only result, if it has semantics and just one.
    pub result: Option<(u8, Expr)>,
    /// That result, if it is a register plus a number.
    pub sum: Option<Linear>,
    /// The address of each access, where it is a register plus a number.
    pub addresses: Vec<Option<Linear>>,
    pub access_bytes: u16,
    /// Some access has no stated size. None of `addresses` is then known.
    pub is_unbounded: bool,
    /// Each access starts where the one before it ends.
    pub accesses_are_adjacent: bool,
    /// One for each access, if it does nothing but move registers to or from memory and step a base.
    pub moves: Vec<Move>,
    /// The operand that it steps beside its accesses, and that operand's new value.
    pub step: Option<(u8, Linear)>,
    /// What it stands for, if that is several instructions.
    pub compound: Option<&'static Compound>,
    /// The records that vary it, if there are any.
    pub conditional: Option<super::Opcode>,
    pub testing: Option<super::Opcode>,
    pub hinted: Option<super::Opcode>,
    /// The bits of the flags that it reads, other than to pass them on or to test a condition that it takes.
    pub flags_read: u8,
}

/// A load into, or a store of, the low bytes of a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Move {
    pub data: u8,
    pub bytes: u8,
    /// The width to which a load extends its sign. Higher bits are cleared.
    pub signed_width: Option<u8>,
}

impl Move {
    pub(super) fn of(statement: &Statement) -> Option<Move> {
        let (data, moved, signed_width) = match *statement {
            Statement::Store { value, .. } => match value.kind {
                ExprKind::Operand(data)
                | ExprKind::Apply(
                    Op::Truncate,
                    &[
                        Expr {
                            kind: ExprKind::Operand(data),
                            ..
                        },
                    ],
                ) => (data, value, None),
                _ => return None,
            },
            Statement::Set {
                place: Place::Operand(data),
                value,
            } => match value.kind {
                ExprKind::Load(_) => (data, value, None),
                ExprKind::Apply(
                    op @ (Op::ZeroExtend | Op::SignExtend),
                    &[
                        loaded @ Expr {
                            kind: ExprKind::Load(_),
                            ..
                        },
                    ],
                ) => (data, loaded, (op == Op::SignExtend).then_some(value.width)),
                _ => return None,
            },
            _ => return None,
        };
        Some(Move {
            data,
            bytes: moved.width / 8,
            signed_width,
        })
    }
}

impl OpInfo {
    /// What it writes to the first of `registers` that it sets without naming it.
    pub fn value_of(&self, registers: RegSet) -> Option<&'static Expr> {
        let mut statements = self.record.statements.iter();
        statements.find_map(|statement| match statement {
            Statement::Set {
                place: Place::Register(reg),
                value,
            } if registers.contains(*reg) => Some(value),
            _ => None,
        })
    }

    pub(super) fn new(isa: &Isa, record: &'static Instruction) -> OpInfo {
        let slots = |has: fn(&super::OperandSlot) -> bool| {
            let each = record.operands.iter().enumerate();
            each.fold(0, |bits, (index, slot)| bits | u8::from(has(slot)) << index)
        };
        let control = record
            .statements
            .iter()
            .find_map(|statement| match *statement {
                Statement::Branch { target, .. } => Some((Flow::Branch, Some(target))),
                Statement::Jump { target } => Some((Flow::Jump, Some(target))),
                Statement::Call { target } => Some((Flow::Call, Some(target))),
                _ => None,
            });
        let (flow, destination) =
            control.unwrap_or((if record.stops { Flow::Stop } else { Flow::Next }, None));
        let def_slots: u8 = slots(|slot| slot.write.is_some());
        let result = match *record.statements {
            [
                Statement::Set {
                    place: Place::Operand(index),
                    value,
                },
            ] if record.has_semantics
                && def_slots.count_ones() == 1
                && record.implicit_defs.is_empty() =>
            {
                Some((index, value))
            }
            _ => None,
        };
        let mut expressions = record.statements.iter().flat_map(Statement::expressions);
        let based =
            |value: &Expr| Linear::of(isa, record, value).filter(|linear| linear.base.is_some());
        let step = record
            .statements
            .iter()
            .find_map(|statement| match *statement {
                Statement::Set {
                    place: Place::Operand(index),
                    value,
                } if !record.accesses.is_empty() => based(&value)
                    .filter(|sum| sum.base == Some(index))
                    .map(|sum| (index, sum)),
                _ => None,
            });
        let mut moves: Vec<Move> = record.statements.iter().filter_map(Move::of).collect();
        let only_moves = moves.len() + usize::from(step.is_some()) == record.statements.len()
            && moves.len() == record.accesses.len();
        if !only_moves
            || !record.has_semantics
            || record.has_side_effects
            || record.scratch_operands != 0
        {
            moves.clear();
        }
        let is_adjacent = |pair: &[Access]| {
            let end = based(&pair[0].address).map(|start| Linear {
                constant: start.constant + i64::from(pair[0].bytes),
                ..start
            });
            end.is_some() && end == based(&pair[1].address)
        };
        let is_bounded = |access: &Access| access.bytes != Access::UNBOUNDED;
        let is_unbounded = !record.accesses.iter().all(is_bounded);
        OpInfo {
            record,
            compound: None,
            conditional: None,
            testing: None,
            hinted: None,
            flags_read: flags_read(isa, record),
            is_unbounded,
            accesses_are_adjacent: !is_unbounded && record.accesses.windows(2).all(is_adjacent),
            moves,
            step,
            access_bytes: record.accesses.iter().map(|access| access.bytes).sum(),
            use_slots: slots(|slot| slot.read.is_some()),
            def_slots,
            implicit_uses: record.implicit_uses.iter().map(|&(reg, _)| reg).collect(),
            implicit_defs: record.implicit_defs.iter().map(|&(reg, _)| reg).collect(),
            flow,
            destination,
            loads: record.accesses.iter().any(|access| !access.is_store),
            stores: record.accesses.iter().any(|access| access.is_store),
            reads_pc: expressions.any(|value| value.any(&mut |part| part.kind == ExprKind::Pc)),
            is_pure: record.has_semantics
                && flow == Flow::Next
                && record.accesses.is_empty()
                && !(record.has_side_effects || record.is_opaque || record.is_frozen),
            result,
            sum: result.and_then(|(_, value)| based(&value)),
            addresses: record
                .accesses
                .iter()
                .map(|access| based(&access.address).filter(|_| !is_unbounded))
                .collect(),
        }
    }

    pub(super) fn binary(&self, isa: &Isa) -> Option<(Op, [u8; 2])> {
        let (_, value) = self
            .result
            .filter(|result| self.is_pure && result.1.width == isa.address_width)?;
        let is_plain = self.record.operands.len() == 3
            && self.record.count == 1
            && !self.record.has_fixed_registers;
        match value.kind {
            ExprKind::Apply(
                op,
                &[
                    Expr {
                        kind: ExprKind::Operand(left),
                        ..
                    },
                    Expr {
                        kind: ExprKind::Operand(right),
                        ..
                    },
                ],
            ) if is_plain => Some((op, [left, right])),
            _ => None,
        }
    }

    /// Whether it is the call of a library's routine, for which the description has the steps.
    pub fn is_routine(&self) -> bool {
        self.compound
            .is_some_and(|compound| compound.routine_jumps > 0)
    }

    pub fn accesses_memory(&self) -> bool {
        self.loads || self.stores
    }

    /// Whether a block ends with it.
    pub fn is_terminator(&self) -> bool {
        matches!(self.flow, Flow::Branch | Flow::Jump | Flow::Stop)
    }

    /// The operand that is the destination of a branch, jump or call.
    pub fn destination_slot(&self) -> Option<usize> {
        match self.destination?.kind {
            ExprKind::Operand(index) => Some(usize::from(index)),
            _ => None,
        }
    }
}

fn flags_read(isa: &Isa, record: &Instruction) -> u8 {
    fn demanded(flags: super::Reg, value: &Expr, wanted: u64) -> u64 {
        match value.kind {
            ExprKind::Register(reg) if reg == flags => wanted & super::mask(value.width),
            ExprKind::Apply(Op::Truncate, [inner]) => {
                demanded(flags, inner, wanted & super::mask(value.width))
            }
            ExprKind::Apply(
                Op::ShiftRight,
                [
                    inner,
                    Expr {
                        kind: ExprKind::Const(shift @ 0..8),
                        ..
                    },
                ],
            ) => demanded(flags, inner, wanted << shift),
            _ => value
                .children()
                .iter()
                .fold(0, |all, part| all | demanded(flags, part, u64::MAX)),
        }
    }
    let uses_flags = |flags: &super::Reg| record.implicit_uses.iter().any(|each| each.0 == *flags);
    match (isa.lowering.flags.filter(uses_flags), record.varies) {
        (None, _) => 0,
        (_, Some((super::Variation::Conditional, base))) => flags_read(isa, &isa[base]),
        _ if record.passed_flags != 0 => 0,
        _ if !record.has_semantics => u8::MAX,
        (Some(flags), _) => {
            let values = record.statements.iter().flat_map(Statement::expressions);
            values.fold(0, |all, value| all | demanded(flags, value, u64::MAX) as u8)
        }
    }
}

impl Linear {
    pub fn of(isa: &Isa, record: &Instruction, value: &Expr) -> Option<Linear> {
        if value.width != isa.address_width {
            return None;
        }
        let none = Linear::default();
        let part = |value| Linear::of(isa, record, value);
        match value.kind {
            ExprKind::Const(bits) => Some(Linear {
                constant: sign_extend(bits, value.width),
                ..none
            }),
            ExprKind::Operand(index) => match record.operands[usize::from(index)].kind {
                OperandKind::Register(_) => Some(Linear {
                    base: Some(index),
                    ..none
                }),
                _ => Some(Linear {
                    offset: Some(index),
                    scale: 1,
                    ..none
                }),
            },
            ExprKind::Apply(Op::Add, [left, right]) => part(left)?.plus(part(right)?),
            ExprKind::Apply(Op::Sub, [left, right]) => part(left)?.plus(part(right)?.times(-1)?),
            ExprKind::Apply(
                Op::ShiftLeft,
                [
                    left,
                    Expr {
                        kind: ExprKind::Const(shift @ 0..32),
                        ..
                    },
                ],
            ) => part(left)?.times(1 << shift),
            _ => None,
        }
    }

    fn plus(self, other: Linear) -> Option<Linear> {
        let clashes = self
            .base
            .and(other.base)
            .or(self.offset.and(other.offset))
            .is_some();
        (!clashes).then(|| Linear {
            base: self.base.or(other.base),
            offset: self.offset.or(other.offset),
            scale: self.scale + other.scale,
            constant: self.constant.wrapping_add(other.constant),
        })
    }

    fn times(self, factor: i64) -> Option<Linear> {
        self.base.is_none().then(|| Linear {
            scale: self.scale.wrapping_mul(factor),
            constant: self.constant.wrapping_mul(factor),
            ..self
        })
    }
}
