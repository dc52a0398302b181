//! The accesses that also add to their base register.

use super::{Expr, ExprKind, Isa, Move, Op, OpInfo, Opcode, Place, Statement};

#[derive(Debug)]
pub struct Stepper {
    pub opcode: Opcode,
    /// The operand that is stepped, and the immediate or register that is added to it.
    pub base: u8,
    pub amount: u8,
    /// The accesses start at the sum, and not at the base.
    pub is_early: bool,
    /// Side by side in memory, the lowest first.
    pub moves: Vec<Move>,
}

impl Stepper {
    pub(super) fn of(isa: &Isa, opcode: Opcode, info: &OpInfo) -> Option<Stepper> {
        let record = info.record;
        let operand = |expr: &Expr| match expr.kind {
            ExprKind::Operand(slot) if expr.width == isa.address_width => Some(slot),
            _ => None,
        };
        let (base, amount, sum) = record.statements.iter().find_map(|statement| {
            let Statement::Set {
                place: Place::Operand(base),
                value:
                    sum @ Expr {
                        kind: ExprKind::Apply(Op::Add, [left, right]),
                        ..
                    },
            } = *statement
            else {
                return None;
            };
            (operand(left)? == base).then_some((base, operand(right)?, sum))
        })?;
        let moves: Vec<Move> = record.statements.iter().filter_map(Move::of).collect();
        let first = record.accesses.first()?.address;
        let is_plain = record.has_semantics
            && !(record.has_side_effects || record.is_frozen || record.has_fixed_registers)
            && record.scratch_operands == 0
            && (info.implicit_uses | info.implicit_defs).is_empty()
            && info.loads != info.stores
            && info.accesses_are_adjacent
            && moves.len() == record.accesses.len()
            && moves.len() + 1 == record.statements.len();
        (is_plain && (first == sum || operand(&first) == Some(base))).then_some(Stepper {
            opcode,
            base,
            amount,
            is_early: first == sum,
            moves,
        })
    }
}
