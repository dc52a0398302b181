//! Builds expressions in their simplest form: constants folded, and no cast or shift that does nothing.

use crate::semantics::{Expr, ExprKind, Op, mask};

pub(super) fn constant(width: u8, value: u64) -> Expr {
    Expr {
        width,
        kind: ExprKind::Const(value & mask(width)),
    }
}

fn known(expr: &Expr) -> Option<u64> {
    match expr.kind {
        ExprKind::Const(value) => Some(value),
        _ => None,
    }
}

pub(super) fn apply(op: Op, width: u8, args: &[Expr]) -> Expr {
    use Op::*;
    let values: [_; 3] = std::array::from_fn(|at| args.get(at).map_or(Some(0), known));
    match (op, values) {
        (_, [Some(a), Some(b), Some(c)]) => {
            constant(width, op.eval(width, args[0].width, [a, b, c]))
        }
        (Select, [Some(bit), ..]) => args[if bit != 0 { 1 } else { 2 }],
        (Add | Or | Xor, [Some(0), ..]) => args[1],
        (
            Add | Sub | Or | Xor | ShiftLeft | ShiftRight | ShiftRightSigned | RotateRight,
            [_, Some(0), _],
        ) => args[0],
        _ => Expr {
            width,
            kind: ExprKind::Apply(op, args.to_vec().leak()),
        },
    }
}

/// The low `width` bits of a value that has at least so many.
pub(super) fn truncate(value: Expr, width: u8) -> Expr {
    match value.kind {
        _ if value.width == width => value,
        kind @ (ExprKind::Operand(_) | ExprKind::Register(_)) => Expr { width, kind },
        ExprKind::Apply(op @ (Op::ZeroExtend | Op::SignExtend), &[inner])
            if inner.width < width =>
        {
            extend(op, inner, width)
        }
        ExprKind::Apply(Op::ZeroExtend | Op::SignExtend | Op::Truncate, &[inner]) => {
            truncate(inner, width)
        }
        _ => apply(Op::Truncate, width, &[value]),
    }
}

pub(super) fn extend(op: Op, value: Expr, width: u8) -> Expr {
    match value.kind {
        _ if value.width == width => value,
        ExprKind::Apply(first, inner) if first == op || first == Op::ZeroExtend => {
            apply(first, width, inner)
        }
        _ => apply(op, width, &[value]),
    }
}

pub(super) fn extract(value: Expr, high: u8, low: u8) -> Expr {
    let shifted = apply(
        Op::ShiftRight,
        value.width,
        &[value, constant(value.width, low.into())],
    );
    truncate(shifted, high - low + 1)
}

pub(super) fn concat(high: Expr, low: Expr) -> Expr {
    let width = high.width + low.width;
    let widen = |part| extend(Op::ZeroExtend, part, width);
    let shifted = apply(
        Op::ShiftLeft,
        width,
        &[widen(high), constant(width, low.width.into())],
    );
    apply(Op::Or, width, &[shifted, widen(low)])
}
