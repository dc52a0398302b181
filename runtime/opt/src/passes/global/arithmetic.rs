//! Multiplies and divides by constants in whichever way the core does fastest.

use super::is_movable;
use super::sccp::Facts;
use crate::passes::Context;
use tdopt_asm::machine::{ExprKind, Move, Op, Target, mask, sign_extend};
use tdopt_ir::idiom::Emitter;
use tdopt_ir::ssa::{Index, SsaFunction};
use tdopt_ir::{BlockId, Function, Inst, Var, VarMap, cost};

/// A value that is `factor` times `root`.
#[derive(Clone, Copy)]
struct Multiple {
    root: Var,
    factor: i64,
    /// Of the instructions that would go with it.
    cost: f32,
}

pub(in crate::passes) fn reduce(cx: &mut Context, function: &mut SsaFunction) -> bool {
    let mut has_changed = false;
    let (target, is_for_size) = (cx.target, cx.is_for_size());
    let (cfg, index) = (function.cfg(), Index::new(target, function));
    let features = function.features;
    let cost = |inst: &Inst| match is_for_size {
        true => inst.size(target, features) as f32,
        false => cost::cycles(target, inst.opcode) as f32,
    };
    let mut multiples: VarMap<Option<Multiple>> = function.per_var(None);
    let mut is_inner = function.per_var(false);
    let mut jobs: Vec<(BlockId, usize, Var)> = Vec::new();
    for &id in &cfg.order {
        for (place, inst) in function[id].insts.iter().enumerate() {
            let Some(to) = inst
                .result(target)
                .filter(|&to| function.is_integer(target, to))
            else {
                continue;
            };
            multiples[to] = multiple(target, function, &index, &multiples, id, inst, cost(inst));
            if multiples[to].is_some() {
                inst.uses(target)
                    .for_each(|var| is_inner[var] |= index.readers(var) == 1);
            }
            jobs.extend(
                (multiples[to].is_some() || division(target, inst).is_some())
                    .then_some((id, place, to)),
            );
        }
    }
    let divides = jobs.iter().any(|job| multiples[job.2].is_none());
    let facts = divides.then(|| Facts::new(target, function));
    for (id, place, to) in jobs.into_iter().rev() {
        let inst = function[id].insts[place].clone();
        // In a loop, a number can wait in a register.
        let share = if function[id].weight > 2.0 && !is_for_size {
            0.3
        } else {
            1.0
        };
        let mut best: Option<(f32, Vec<Inst>)> = None;
        let mut offer = |limit: f32, build: &dyn Fn(&mut Emitter) -> Option<Var>| {
            let mut out = Emitter::new(target, function, inst.origin);
            let first_new = out.function.var_count();
            if let Some(result) = build(&mut out) {
                let mut varies = vec![false; out.function.var_count() - first_new];
                let mut total = 0.0;
                for step in &out.insts {
                    let is_variable = step.uses(target).any(|var| {
                        var.is_virtual()
                            && var
                                .index()
                                .checked_sub(first_new)
                                .is_none_or(|new| varies[new])
                    });
                    step.defs(target)
                        .for_each(|var| varies[var.index() - first_new] = is_variable);
                    total += cost(step) * if is_variable { 1.0 } else { share };
                }
                let is_steady = out
                    .insts
                    .iter()
                    .all(|step| !target.timing_of(step.opcode).depends_on_data);
                if is_steady
                    && total < best.as_ref().map_or(limit, |best| best.0)
                    && out.copy(to, result).is_some()
                {
                    best = Some((total, out.insts));
                }
            }
        };
        match (multiples[to], &facts) {
            (Some(_), _) if is_inner[to] => {}
            (Some(Multiple { root, factor, cost }), _) if cost > 1.0 => {
                offer(cost, &|out| out.with_number(Op::Mul, root, factor));
                offer(cost, &|out| shift_and_add(out, root, factor));
            }
            (None, Some(facts)) => offer(cost(&inst), &|out| divide(out, &inst, facts)),
            _ => {}
        }
        if let Some((_, insts)) = best {
            cx.note(
                "multiplications and divisions by constants rewritten",
                inst.origin,
            );
            function[id].insts.splice(place..=place, insts);
            has_changed = true;
        }
    }
    has_changed
}

fn multiple(
    target: &Target,
    function: &Function,
    index: &Index,
    multiples: &VarMap<Option<Multiple>>,
    block: BlockId,
    inst: &Inst,
    cost: f32,
) -> Option<Multiple> {
    let terms = super::affine(target, function, index, inst).filter(|terms| terms.constant == 0)?;
    let part = |(var, by): (Var, i64)| {
        let inner = multiples[var].filter(|_| index.block(var) == Some(block));
        let found = inner.unwrap_or(Multiple {
            root: var,
            factor: 1,
            cost: 0.0,
        });
        // A value with two readers is counted in halves, as both are often in the same chain.
        let share = match index.readers(var) {
            1 => 1.0,
            2 => 0.4,
            _ => 0.0,
        };
        Some(Multiple {
            factor: found.factor.wrapping_mul(by),
            cost: found.cost * share,
            ..found
        })
        .filter(|each| each.root.is_virtual())
    };
    let mut parts = terms.multiples().map(part);
    let first = parts.next()??;
    let whole = parts.try_fold(first, |sum, part| {
        let part = part.filter(|part| part.root == sum.root)?;
        Some(Multiple {
            factor: sum.factor.wrapping_add(part.factor),
            cost: sum.cost + part.cost,
            ..sum
        })
    })?;
    Some(Multiple {
        factor: sign_extend(whole.factor as u64, target.isa.address_width),
        cost: whole.cost + cost,
        ..whole
    })
}

/// Horner's rule over the factor's signed binary digits.
fn shift_and_add(out: &mut Emitter, value: Var, factor: i64) -> Option<Var> {
    match factor {
        ..=0 | i64::MAX => None,
        1 => Some(value),
        _ if factor % 2 == 0 => {
            let odd = shift_and_add(out, value, factor >> factor.trailing_zeros())?;
            out.with_number(Op::ShiftLeft, odd, factor.trailing_zeros().into())
        }
        _ if factor.count_ones().min((factor + 1).count_ones()) > 6 => None,
        _ => {
            let (op, even) = if factor % 4 == 3 {
                (Op::Sub, factor + 1)
            } else {
                (Op::Add, factor - 1)
            };
            let even = shift_and_add(out, value, even)?;
            out.binary(op, even, value)
        }
    }
}

/// The operator, its width, its two inputs, and whether a narrow result has its sign extended.
fn division(target: &Target, inst: &Inst) -> Option<(Op, u8, [Var; 2], bool)> {
    let (_, value) = target.info(inst.opcode).result?;
    let (value, is_extended) = match value.kind {
        ExprKind::Apply(Op::SignExtend, &[inner]) if value.width == target.isa.address_width => {
            (inner, true)
        }
        _ => (value, false),
    };
    let ExprKind::Apply(
        op @ (Op::DivSigned | Op::DivUnsigned | Op::RemSigned | Op::RemUnsigned),
        [left, right],
    ) = value.kind
    else {
        return None;
    };

    (is_movable(target, inst) && value.width % 8 == 0).then_some((
        op,
        value.width,
        [inst.value_of(left)?, inst.value_of(right)?],
        is_extended,
    ))
}

fn divide(out: &mut Emitter, inst: &Inst, facts: &Facts) -> Option<Var> {
    let (op, width, [dividend, divisor], is_extended) = division(out.target, inst)?;
    let (whole, range) = (
        out.target.isa.address_width,
        facts.of(dividend)?.resized(width),
    );
    let is_signed = matches!(op, Op::DivSigned | Op::RemSigned);
    let number = facts
        .value(divisor)
        .map(|value| value & mask(width))
        .filter(|&value| value > 1 && value <= mask(width) >> 1)?;
    let shape = |is_signed: bool| Move {
        data: 0,
        bytes: width / 8,
        signed_width: is_signed.then_some(whole),
    };
    let value = out.extend(dividend, shape(is_signed))?;
    let quotient = if is_signed && range.min < 0 {
        signed_quotient(out, value, number)?
    } else {
        unsigned_quotient(out, value, number, range.unsigned().1)?
    };
    if matches!(op, Op::DivSigned | Op::DivUnsigned) {
        // With such a divisor, an unsigned result's sign is clear.
        return out.extend(quotient, shape(is_signed && is_extended));
    }
    let product = if number.is_power_of_two() {
        out.with_number(Op::ShiftLeft, quotient, number.ilog2().into())
    } else {
        out.with_number(Op::Mul, quotient, number as i64)
    };
    let remainder = out.binary(Op::Sub, value, product?)?;
    out.extend(remainder, shape(is_signed && is_extended))
}

/// The least shift from `lowest` on, with its multiplier, that divides exactly up to `most`: the
/// multiplier's excess over `2^shift / divisor`, times `most`, must stay under one step.
fn reciprocal(divisor: u64, most: u64, lowest: u32) -> Option<(u128, u32)> {
    (lowest..128).find_map(|shift| {
        let multiplier = (1u128 << shift).div_ceil(divisor.into());
        let excess = multiplier.checked_mul(divisor.into())? - (1 << shift);
        (excess * u128::from(most) < 1 << shift).then_some((multiplier, shift))
    })
}

fn shifted(out: &mut Emitter, op: Op, value: Var, by: u32) -> Option<Var> {
    if by == 0 {
        Some(value)
    } else {
        out.with_number(op, value, by.into())
    }
}

fn unsigned_quotient(out: &mut Emitter, value: Var, divisor: u64, most: u64) -> Option<Var> {
    let (bits, all) = (
        u32::from(out.target.isa.address_width),
        u128::from(mask(out.target.isa.address_width)),
    );
    if divisor.is_power_of_two() {
        return shifted(out, Op::ShiftRight, value, divisor.ilog2());
    }
    let fits_a_word = |&(multiplier, shift): &(u128, u32)| {
        shift < bits
            && multiplier
                .checked_mul(most.into())
                .is_some_and(|product| product <= all)
    };
    if let Some((multiplier, shift)) = reciprocal(divisor, most, 0).filter(fits_a_word) {
        let product = out.with_number(Op::Mul, value, multiplier as i64)?;
        return shifted(out, Op::ShiftRight, product, shift);
    }
    let (multiplier, shift) = reciprocal(divisor, most, bits)?;
    let high = out.with_number(Op::MulHighUnsigned, value, multiplier as i64)?;
    if multiplier <= all {
        return shifted(out, Op::ShiftRight, high, shift - bits);
    }
    // The multiplier has one bit more than a register, which adds the value once; halving first avoids a carry.
    let rest = out
        .binary(Op::Sub, value, high)
        .filter(|_| multiplier >> bits == 1)?;
    let half = shifted(out, Op::ShiftRight, rest, 1)?;
    let mean = out.binary(Op::Add, half, high)?;
    shifted(out, Op::ShiftRight, mean, shift - bits - 1)
}

fn signed_quotient(out: &mut Emitter, value: Var, divisor: u64) -> Option<Var> {
    let bits = u32::from(out.target.isa.address_width);
    let sign = shifted(out, Op::ShiftRightSigned, value, bits - 1)?;
    if divisor.is_power_of_two() {
        let bias = shifted(out, Op::ShiftRight, sign, bits - divisor.ilog2())?;
        let biased = out.binary(Op::Add, value, bias)?;
        return shifted(out, Op::ShiftRightSigned, biased, divisor.ilog2());
    }
    let (multiplier, shift) =
        reciprocal(divisor, 1 << (bits - 1), bits).filter(|found| found.0 >> bits == 0)?;
    let mut high = out.with_number(Op::MulHighSigned, value, multiplier as i64)?;
    if multiplier >> (bits - 1) != 0 {
        high = out.binary(Op::Add, high, value)?;
    }
    let floor = shifted(out, Op::ShiftRightSigned, high, shift - bits)?;
    out.binary(Op::Sub, floor, sign)
}
