//! Reads an instruction as a sum of multiples of its inputs.

use smallvec::SmallVec;
use tdopt_asm::machine::{Expr, ExprKind, Op, Target, sign_extend};
use tdopt_ir::{Inst, Var, constant};

/// At the width of an address.
#[derive(Default)]
pub(super) struct Terms {
    /// A register may come twice.
    pub multiples: SmallVec<[(Var, i64); 2]>,
    pub constant: i64,
}

/// `known` gives the registers that count as numbers.
pub(super) fn terms(
    target: &Target,
    inst: &Inst,
    known: &impl Fn(Var) -> Option<u64>,
) -> Option<Terms> {
    let (mut terms, (_, value)) = (Terms::default(), target.info(inst.opcode).result?);
    (value.width == target.isa.address_width && super::is_movable(target, inst)).then_some(())?;
    gather(target, inst, &value, 1, known, &mut terms)?;
    Some(terms)
}

fn gather(
    target: &Target,
    inst: &Inst,
    expr: &Expr,
    factor: i64,
    known: &impl Fn(Var) -> Option<u64>,
    terms: &mut Terms,
) -> Option<()> {
    let number = |expr: &Expr| {
        constant::evaluate(target, inst, expr, known).map(|value| sign_extend(value, expr.width))
    };
    let mut add =
        |expr: &Expr, by: i64| gather(target, inst, expr, factor.wrapping_mul(by), known, terms);
    match expr.kind {
        ExprKind::Apply(Op::Add, [left, right]) => add(left, 1).and_then(|()| add(right, 1)),
        ExprKind::Apply(Op::Sub, [left, right]) => add(left, 1).and_then(|()| add(right, -1)),
        ExprKind::Apply(Op::ShiftLeft, [left, right]) => add(
            left,
            1 << number(right).filter(|by| (0..expr.width.into()).contains(by))?,
        ),
        ExprKind::Apply(Op::Mul, [left, right]) => match number(right) {
            Some(by) => add(left, by),
            None => add(right, number(left)?),
        },
        ExprKind::Apply(..) => None,
        kind => {
            match (number(expr), kind) {
                (Some(value), _) => {
                    terms.constant = terms.constant.wrapping_add(value.wrapping_mul(factor))
                }
                (None, ExprKind::Operand(slot)) => terms
                    .multiples
                    .push((inst.operands[usize::from(slot)].used()?, factor)),
                _ => return None,
            }
            Some(())
        }
    }
}
