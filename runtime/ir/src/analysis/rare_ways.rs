//! Two kinds of branch that compilers give even odds, though one way is rare: the test by which a value
//! saturates, and the test for equality that follows one for order.

use super::branch::{Branch, Relation};
use crate::ssa::Index;
use crate::{BlockId, Function, Var, tuning};
use tdopt_asm::machine::{Target, sign_extend};

/// The statement of a block's branch and the probability that it is taken, if it is of either kind.
pub(super) fn taken(
    target: &Target,
    function: &Function,
    index: &Index,
    id: BlockId,
) -> Option<(u32, f32)> {
    let branch = Branch::of(target, &function[id])?;
    let is_rare = |to: BlockId| {
        saturates(target, function, index, id, to) || breaks_tie(target, function, id, to)
    };
    let is_guess = (tuning::RARE_EDGE..=1.0 - tuning::RARE_EDGE).contains(&function[id].taken);
    let taken = match [branch.taken, branch.next].map(is_rare) {
        [true, false] if is_guess => tuning::RARE_WAY,
        [false, true] if is_guess => 1.0 - tuning::RARE_WAY,
        _ => return None,
    };
    Some((branch.inst.origin?, taken))
}

/// The two registers that a block's branch compares, and how they stand when it goes to `to`.
fn compared(
    target: &Target,
    function: &Function,
    id: BlockId,
    to: BlockId,
) -> Option<([Var; 2], Relation)> {
    let comparison = Branch::of(target, &function[id])?.comparison(target, to)?;
    let [left, right] = [comparison.left, comparison.right].map(|side| comparison.register(&side));
    Some(([left?, right?], comparison.relation))
}

/// Whether a value is compared with the limit of a type, and this way goes on with that limit.
fn saturates(
    target: &Target,
    function: &Function,
    index: &Index,
    id: BlockId,
    to: BlockId,
) -> bool {
    let number = |var: Var| {
        let constant = index.constant(
            target,
            function,
            Some(var).filter(|&var| var != Var::UNDEFINED)?,
        )?;
        Some(sign_extend(constant, target.isa.address_width))
    };
    let Some(bound) = compared(target, function, id, to)
        .and_then(|(sides, _)| sides.into_iter().find_map(number))
    else {
        return false;
    };
    let (from, join) = match function[to]
        .next
        .filter(|_| function[to].phis.is_empty() && function[to].insts.len() <= 2)
    {
        Some(next) => (to, next),
        None => (id, to),
    };
    let is_limit = |limit: i64| {
        let size = if limit < 0 {
            limit.unsigned_abs()
        } else {
            limit as u64 + 1
        };
        size.is_power_of_two() && size >= 128 && limit.abs_diff(bound) <= 1
    };
    function[join]
        .phis
        .iter()
        .filter_map(|phi| number(phi.input(from)))
        .any(is_limit)
}

/// Whether this way is for two equal values, which the only block before has tested for order.
fn breaks_tie(target: &Target, function: &Function, id: BlockId, to: BlockId) -> bool {
    let own =
        compared(target, function, id, to).filter(|own| own.1 == Relation::DIFFERENT.negated());
    let earlier =
        own.and_then(|_| compared(target, function, function.cfg().only_predecessor(id)?, id));
    own.zip(earlier).is_some_and(|(([a, b], _), (sides, _))| {
        a.is_virtual() && b.is_virtual() && (sides == [a, b] || sides == [b, a])
    })
}
