//! Writes two instructions as one compound, where the description has that and it is shorter.
//!
//! Invariant: the same instructions run, and only independent ones change places.
//! Legal when: nothing between the two is a boundary, or depends on the one that moves.

use crate::passes::Context;
use tdopt_asm::machine::{Compound, Target};
use tdopt_asm::template;
use tdopt_ir::{Function, Inst, compound};

/// How far apart the two may stand.
const WINDOW: usize = 6;

pub(in crate::passes) fn combine(cx: &mut Context, function: &mut Function) -> bool {
    let target = cx.target;
    let is_pair = |each: &&Compound| {
        each.steps.len() == 2
            && each
                .steps
                .iter()
                .all(|step| target.info(step.opcode).is_pure)
    };
    let pairs = Vec::from_iter(compound::available(target, function).filter(is_pair));
    if pairs.is_empty() || function.is_exact {
        return false;
    }
    let mut has_changed = false;
    for id in function.order.clone() {
        for first in 0..function[id].insts.len() {
            let insts = &function[id].insts;
            let found = (first + 1..insts.len().min(first + WINDOW)).find_map(|second| {
                let (a, b, between) = (&insts[first], &insts[second], &insts[first + 1..second]);
                (!a.is_fixed() && !b.is_fixed() && a.is_independent_of(target, b)).then_some(())?;
                let whole = pairs.iter().find_map(|pair| {
                    joined(target, pair, [a, b]).or_else(|| joined(target, pair, [b, a]))
                })?;
                (whole.size(target, function.features) < function.bytes_of(target, [a, b]))
                    .then_some(())?;
                let can_pass = |inst: &Inst| {
                    between
                        .iter()
                        .all(|other| !other.is_boundary() && inst.is_independent_of(target, other))
                };
                let place = if can_pass(b) {
                    first
                } else {
                    can_pass(a).then_some(second - 1)?
                };
                Some((second, place, compound::expand(target, whole.at(a.origin))?))
            });
            if let Some((second, place, new)) = found {
                cx.note("pairs combined", new[0].origin);
                let insts = &mut function[id].insts;
                insts.remove(second);
                insts.remove(first);
                insts.splice(place..place, new);
                has_changed = true;
            }
        }
    }
    has_changed
}

/// The compound whose steps these are.
fn joined(target: &Target, pair: &Compound, insts: [&Inst; 2]) -> Option<Inst> {
    let [first, second] = [0, 1]
        .map(|at| template::recognize(&pair.steps[at], insts[at].opcode, &insts[at].operands));
    let record = &target.isa[pair.whole];
    let found = first?.into_iter().zip(second?).zip(record.operands);
    let operands = found.map(|((a, b), slot)| {
        template::fit(
            target,
            slot.kind,
            a.or(b).filter(|&own| b.is_none_or(|b| b == own))?,
        )
    });
    record
        .implicit_defs
        .is_empty()
        .then_some(Inst::new(pair.whole, operands.collect::<Option<_>>()?))
}
