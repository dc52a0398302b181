//! How often a loop goes round, as a polynomial, under conditions that rule out any wrapping.

use super::{Condition, Polynomial, Scope};
use crate::Var;
use crate::analysis::branch::Relation;

/// The count of a loop that goes on while `moving` stands in `relation` to `limit` after an iteration.
/// If those have other indices in them, it may too, and nothing is required of it.
pub(super) fn count(
    scope: &mut Scope,
    index: Var,
    relation: Relation,
    [moving, limit]: [&Polynomial; 2],
) -> Option<Polynomial> {
    let step = moving
        .step(index)
        .as_number()
        .filter(|_| !limit.has(index))?;
    let size = step
        .checked_abs()
        .filter(|size| (1..1 << (scope.width / 2)).contains(size))?;
    let start = moving.at(index, &(-1).into());
    let mut distance = limit.minus(&start).scaled(step.signum());
    let bits = (scope.width - 8).min(scope.width - 3 - size.ilog2() as u8);
    if relation != Relation::DIFFERENT {
        let rising = if step > 0 {
            relation
        } else {
            relation.mirrored()
        };
        let is_signed = rising.as_less()?;
        (scope.is_invariant(&start) && scope.is_invariant(limit)).then_some(())?;
        distance = distance.offset(i64::from(relation.allows_equal()) + size - 1);
        // A short way up from a small number cannot wrap. From any other, the end must lie beyond the start.
        let is_safe = |first: i64| {
            first.unsigned_abs() < 1 << (scope.width - 3) && (is_signed || (first >= 0 && step > 0))
        };
        if !start.as_number().is_some_and(is_safe) {
            let less = Relation::less(is_signed);
            let order = if step > 0 { less } else { less.mirrored() };
            scope.require(Condition::Holds(order, [start, limit.offset(step)]))?;
        }
    }
    let exact = distance
        .divided(size)
        .filter(|_| relation == Relation::DIFFERENT);
    let count = match exact {
        Some(count) if !scope.is_invariant(&count) => return Some(count),
        Some(count) => count,
        None => {
            scope.is_invariant(&distance).then_some(())?;
            let count = scope.quotient(&distance, size)?;
            if relation == Relation::DIFFERENT {
                (size.count_ones() == 1).then_some(())?;
                scope.require(Condition::Aligned(distance, size))?;
            }
            count
        }
    };
    scope.require(Condition::Small {
        value: count.offset(-1),
        bits,
    })?;
    Some(count)
}
