//! Other orders for the iterations of a perfect nest: a loop whose body is another loop.

use super::strip::{self, Strips};
use rustc_hash::FxHashSet;
use tdopt_asm::machine::Target;
use tdopt_ir::nest::dependence::Distance;
use tdopt_ir::nest::{Carried, Condition, Loop, Polynomial, Scope, Statement, each};
use tdopt_ir::{Var, tuning};

/// The inner loop, with the values that the outer one carries, if that only hands them on.
fn inner(target: &Target, outer: &Loop) -> Option<Loop> {
    let [Statement::Loop(inner)] = &outer.body[..] else {
        return None;
    };
    let reads = outer.body[0].reads(target);
    let whole = |own: &Carried| {
        let around = outer
            .carried
            .iter()
            .find(|each| (each.current, each.next) == (own.start, own.last))?;
        let readers = reads.iter().filter(|&&var| var == around.current).count();
        (readers == 1).then_some(Carried {
            start: around.start,
            last: around.last,
            ..*own
        })
    };
    let carried: Vec<Carried> = inner.carried.iter().map(whole).collect::<Option<_>>()?;
    (carried.len() == outer.carried.len()).then(|| Loop {
        carried,
        ..inner.clone()
    })
}

/// A loop like `shape` round one that has all the carried values.
fn around(scope: &mut Scope, shape: (Var, &Loop), mut inner: Loop) -> Loop {
    let hand_on = |own: &mut Carried| {
        let (current, next) = (scope.fresh(), scope.fresh());
        let (start, last) = (
            std::mem::replace(&mut own.start, current),
            std::mem::replace(&mut own.last, next),
        );
        Carried {
            start,
            current,
            next,
            last,
        }
    };
    let carried = inner.carried.iter_mut().map(hand_on).collect();
    let (
        index,
        Loop {
            count,
            trips,
            origin,
            ..
        },
    ) = shape;
    Loop {
        index,
        count: count.clone(),
        carried,
        body: vec![Statement::Loop(inner)],
        trips: *trips,
        origin: *origin,
    }
}

/// Whether a carried value only gathers others, by an operator that takes them in any order.
pub(super) fn is_reduction(target: &Target, own: &Loop, carried: &Carried) -> bool {
    let once_each = |statement: &Statement| FxHashSet::from_iter(statement.reads(target));
    let reads = Vec::from_iter(own.body.iter().flat_map(once_each));
    let handed = own.carried.iter().map(|each| each.next);
    let readers = |var: Var| {
        reads
            .iter()
            .copied()
            .chain(handed.clone())
            .filter(|&each| each == var)
            .count()
    };
    let gathers = |statement: &Statement| {
        super::pack::link(target, statement).is_some_and(|(_, def, inputs)| {
            def == carried.next && inputs.contains(&carried.current) && inputs[0] != inputs[1]
        })
    };
    readers(carried.current) == 1 && readers(carried.next) == 1 && own.body.iter().any(gathers)
}

/// The inner loop of a nest whose two loops may change places.
fn permutable(target: &Target, scope: &mut Scope, outer: &Loop) -> Option<Loop> {
    let inner = inner(target, outer)?;
    inner
        .carried
        .iter()
        .all(|each| is_reduction(target, &inner, each))
        .then_some(())?;
    let sites = outer.sites(target);
    for (source, sink) in sites
        .iter()
        .flat_map(|source| sites.iter().map(move |sink| (source, sink)))
    {
        scope.require_independence(
            target,
            source,
            sink,
            &[Distance::Forward, Distance::Backward],
        )?;
    }
    Some(inner)
}

pub(super) fn interchange(
    target: &Target,
    scope: &mut Scope,
    outer: &Loop,
) -> Option<Vec<Statement>> {
    let inner = permutable(target, scope, outer)?;
    // Guessed trips stay where they were, since they come from each loop's place.
    let is_guessed = |own: &Loop| own.count.as_number().is_none();
    let stays = is_guessed(outer) && is_guessed(&inner) && inner.trips[0] != inner.trips[1];
    let (near, far) = if stays {
        (inner.trips, outer.trips)
    } else {
        (outer.trips, inner.trips)
    };
    let new = Loop {
        index: outer.index,
        count: outer.count.clone(),
        trips: near,
        origin: outer.origin,
        ..inner.clone()
    };
    Some(vec![Statement::Loop(Loop {
        trips: far,
        ..around(scope, (inner.index, &inner), new)
    })])
}

/// Takes the inner loop a few iterations at a time, for all those of the outer one.
pub(super) fn tile(target: &Target, scope: &mut Scope, outer: &Loop) -> Option<Vec<Statement>> {
    let inner = permutable(target, scope, outer)?;
    let strips = Strips::new(scope, &inner, tuning::TILE)?;
    scope.require_count(&inner.count, tuning::TILE)?;
    let mut held = Vec::from_iter(inner.carried.iter().map(|each| each.start));
    let (index, size) = (scope.fresh_index(), tuning::TILE.into());
    let first = Polynomial::from(index).times(&size);
    let tile = strip::section(
        target,
        scope,
        &inner,
        (&first, 1),
        (&size, [tuning::TILE as f32; 2]),
        &mut held,
    );
    let rows = around(scope, (outer.index, outer), tile);
    let tiles = Loop {
        count: strips.count,
        trips: strips.trips,
        ..around(scope, (index, &inner), rows)
    };
    let mut new = vec![Statement::Loop(tiles)];
    if !strips.left.is_zero() {
        let (starts, trips) = (
            held.clone(),
            strips
                .left_trips
                .map(|trips| (trips / strips.odds).max(1.0)),
        );
        let rest = strip::section(
            target,
            scope,
            &inner,
            (&strips.end, 1),
            (&strips.left, trips),
            &mut held,
        );
        let mut rows = around(scope, (outer.index, outer), rest);
        rows.set_index(scope.fresh_index());
        let test = (&strips.left, strips.odds, inner.origin);
        new.extend(strip::guarded(
            scope,
            test,
            vec![Statement::Loop(rows)],
            &starts,
            &mut held,
        ));
    }
    strip::conclude(target, outer, new, &held)
}

/// One loop for both, where each row starts at the end of the one before. The order stays.
pub(super) fn collapse(target: &Target, scope: &mut Scope, outer: &Loop) -> Option<Vec<Statement>> {
    let (mut inner, mut is_flat) = (inner(target, outer)?, true);
    each(&inner.body, &mut |statement| {
        let follows =
            |sum: &Polynomial| sum.step(outer.index) == sum.step(inner.index).times(&inner.count);
        is_flat &= statement.polynomial().is_none_or(follows);
    });
    is_flat.then_some(())?;
    for count in [&outer.count, &inner.count] {
        scope.require(Condition::Small {
            value: count.offset(-1),
            bits: scope.width / 2 - 1,
        })?;
    }
    Statement::substitute(&mut inner.body, outer.index, &0.into());
    inner.count = inner.count.times(&outer.count);
    inner.trips = [0, 1].map(|case| inner.trips[case] * outer.trips[case]);
    scope.require_count(&inner.count, 1)?;
    Some(vec![Statement::Loop(inner)])
}
