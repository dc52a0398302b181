//! Strip mining: a loop becomes one over strips of iterations, and another for those that are left.
//! Unroll-and-jam also makes one loop of the copies of each inner loop.

use tdopt_asm::machine::Target;
use tdopt_ir::Var;
use tdopt_ir::analysis::branch::Relation;
use tdopt_ir::nest::dependence::Distance;
use tdopt_ir::nest::{
    Carried, Choice, Condition, Loop, Polynomial, Renaming, Scope, Statement, Trips, each,
};

/// The odds that an inner loop has a whole strip.
pub(super) const USUAL_STRIPS: f32 = 0.99;

/// How a loop's iterations are shared out.
pub(super) struct Strips {
    pub count: Polynomial,
    pub trips: Trips,
    /// The number of the first iteration that is left over, and how many are.
    pub end: Polynomial,
    pub left: Polynomial,
    pub left_trips: Trips,
    /// The odds that any is.
    pub odds: f32,
}

impl Strips {
    pub fn new(scope: &mut Scope, own: &Loop, length: i64) -> Option<Strips> {
        let exact = own
            .count
            .divided(length)
            .filter(|count| scope.require_count(count, 0).is_some());
        let is_exact = exact.is_some();
        let count = exact
            .or_else(|| scope.quotient(&own.count, length))
            .filter(|count| !count.is_zero())?;
        let (end, size) = (count.scaled(length), length as f32);
        // Both numbers are the same only where a profile or a constant gave them.
        let steady = Some(own.trips[0])
            .filter(|mean| *mean == own.trips[1] && (mean - mean.round()).abs() < 0.01);
        let known = own
            .count
            .as_number()
            .map(|count| count as f32)
            .or(steady.map(f32::round));
        let left_trips = own.trips.map(|trips| match known {
            Some(count) => trips * (count % size) / count.max(1.0),
            None if is_exact => 0.0,
            None => ((size - 1.0) / 2.0).min(trips / 2.0),
        });
        (known.unwrap_or(own.trips[0]) >= size).then_some(())?;
        Some(Strips {
            trips: [0, 1].map(|case| (own.trips[case] - left_trips[case]) / size),
            left: own.count.minus(&end),
            odds: known.map_or(1.0 - 1.0 / size, |count| {
                if count % size == 0.0 { 0.02 } else { 0.98 }
            }),
            count,
            end,
            left_trips,
        })
    }
}

/// A loop each of whose iterations is `length` of those of `own`, from the one with number `first` on.
/// It takes the carried values from `held`, and leaves them there.
pub(super) fn section(
    target: &Target,
    scope: &mut Scope,
    own: &Loop,
    (first, length): (&Polynomial, i64),
    (count, trips): (&Polynomial, Trips),
    held: &mut [Var],
) -> Loop {
    let (index, starts) = (scope.fresh_index(), held.to_vec());
    held.iter_mut().for_each(|value| *value = scope.fresh());
    let (currents, first) = (held.to_vec(), first.plus(length, &index.into()));
    let copies = Vec::from_iter(
        (0..length).map(|lane| own.iteration(target, scope, &first.offset(lane), held)),
    );
    let carry = |((value, start), current): ((&mut Var, Var), Var)| {
        let last = scope.fresh();
        Carried {
            start,
            current,
            next: std::mem::replace(value, last),
            last,
        }
    };
    let carried = held
        .iter_mut()
        .zip(starts)
        .zip(currents)
        .map(carry)
        .collect();
    Loop {
        index,
        count: count.clone(),
        carried,
        body: interleave(copies),
        trips,
        origin: own.origin,
    }
}

/// The copies' statements one copy after another, but with one loop in the place of the copies of each.
fn interleave(copies: Vec<Vec<Statement>>) -> Vec<Statement> {
    let (mut copies, mut body) = (
        Vec::from_iter(copies.into_iter().map(Vec::into_iter)),
        Vec::new(),
    );
    loop {
        let mut loops = Vec::new();
        for copy in &mut copies {
            loops.extend(copy.find_map(|statement| match statement {
                Statement::Loop(inner) => Some(inner),
                other => (body.push(other), None).1,
            }));
        }
        let Some(mut joint) = loops.first().cloned() else {
            return body;
        };
        loops
            .iter_mut()
            .for_each(|inner| inner.set_index(joint.index));
        joint.carried = loops
            .iter()
            .flat_map(|inner| inner.carried.clone())
            .collect();
        joint.body = interleave(loops.into_iter().map(|inner| inner.body).collect());
        body.push(Statement::Loop(joint));
    }
}

/// The loop, or its one iteration, or nothing. Unless `odds` is absent, its count may be 0. `held` has
/// the last values of the loop, and gets those of the result.
pub(super) fn if_any(
    target: &Target,
    scope: &mut Scope,
    mut own: Loop,
    odds: Option<f32>,
    held: &mut [Var],
) -> Vec<Statement> {
    let starts = Vec::from_iter(own.carried.iter().map(|each| each.start));
    let odds = match (own.count.as_number(), odds) {
        (Some(count @ 0..=1), _) => {
            held.copy_from_slice(&starts);
            return (0..count)
                .flat_map(|_| own.iteration(target, scope, &0.into(), held))
                .collect();
        }
        (None, Some(odds)) => odds,
        _ => return vec![Statement::Loop(own)],
    };
    own.trips = own.trips.map(|trips| (trips / odds).max(1.0));
    let (count, origin) = (own.count.clone(), own.origin);
    guarded(
        scope,
        (&count, odds, origin),
        vec![Statement::Loop(own)],
        &starts,
        held,
    )
}

/// Runs statements unless a count is 0, in which case the values in `held` are those of `starts`.
pub(super) fn guarded(
    scope: &mut Scope,
    (count, odds, origin): (&Polynomial, f32, Option<u32>),
    body: Vec<Statement>,
    starts: &[Var],
    held: &mut [Var],
) -> Vec<Statement> {
    let sides = [scope.fresh(), scope.fresh()];
    let join = |(value, &start): (&mut Var, &Var)| {
        let def = scope.fresh();
        (def, [std::mem::replace(value, def), start])
    };
    let joins = held.iter_mut().zip(starts).map(join).collect();
    let choice = Choice {
        relation: Relation::DIFFERENT,
        sides,
        odds,
        arms: [body, Vec::new()],
        joins,
        origin,
    };
    vec![
        Statement::Linear(sides[0], count.clone()),
        Statement::Linear(sides[1], 0.into()),
        Statement::Choice(choice),
    ]
}

/// Puts `new` in the place of the loop in a list, and lets what follows read `held` for its last values.
pub(super) fn conclude(
    target: &Target,
    own: &Loop,
    mut new: Vec<Statement>,
    held: &[Var],
) -> Option<Vec<Statement>> {
    let names = Renaming::from_iter(
        held.iter()
            .copied()
            .zip(own.carried.iter().map(|each| each.last)),
    );
    let is_own = |var: &Var| {
        new.iter()
            .any(|statement| statement.defs(target).contains(var))
    };
    let is_named = |(place, var)| is_own(var) && !held[..place].contains(var);
    held.iter().enumerate().all(is_named).then_some(())?;
    names.apply(target, &mut new);
    Some(new)
}

/// What takes the place of a loop, and the index of the new loop that does most of the work.
pub(super) struct Stripped {
    pub statements: Vec<Statement>,
    pub main: Var,
}

/// Unrolls by `length`. If `is_required`, the original nest runs unless there is a whole strip.
pub(super) fn unroll(
    target: &Target,
    scope: &mut Scope,
    own: &Loop,
    length: i64,
    is_required: bool,
) -> Option<Stripped> {
    let strips = Strips::new(scope, own, length)?;
    if is_required {
        scope.require_count(&own.count, length)?;
    }
    let mut held = Vec::from_iter(own.carried.iter().map(|each| each.start));
    let main = section(
        target,
        scope,
        own,
        (&0.into(), length),
        (&strips.count, strips.trips),
        &mut held,
    );
    let index = main.index;
    let mut new = if_any(
        target,
        scope,
        main,
        (!is_required).then_some(USUAL_STRIPS),
        &mut held,
    );
    let rest = section(
        target,
        scope,
        own,
        (&strips.end, 1),
        (&strips.left, strips.left_trips),
        &mut held,
    );
    if length == 2 && strips.left.as_number().is_none() {
        let starts = Vec::from_iter(rest.carried.iter().map(|each| each.start));
        held.copy_from_slice(&starts);
        let last = own.iteration(target, scope, &own.count.offset(-1), &mut held);
        new.extend(guarded(
            scope,
            (&strips.left, strips.odds, own.origin),
            last,
            &starts,
            &mut held,
        ));
    } else {
        new.extend(if_any(target, scope, rest, Some(strips.odds), &mut held));
    }
    Some(Stripped {
        statements: conclude(target, own, new, &held)?,
        main: index,
    })
}

/// Unrolls a loop that has others inside, and runs the copies of each of those as one.
pub(super) fn jam(target: &Target, scope: &mut Scope, own: &Loop, length: i64) -> Option<Stripped> {
    let mut is_guarded = false;
    each(&own.body, &mut |statement| {
        let arms = statement
            .parts()
            .iter()
            .filter(|_| statement.as_loop().is_none());
        is_guarded |= arms.flatten().any(|inner| inner.as_loop().is_some());
    });
    (!is_guarded).then_some(())?;
    let sites = own.sites(target);
    for (source, sink) in sites
        .iter()
        .flat_map(|source| sites.iter().map(move |sink| (source, sink)))
    {
        let mut distances = vec![Distance::Within(1, length - 1)];
        for level in 1.. {
            let (list, places) = (
                &source.loops[level - 1].body,
                [source, sink].map(|site| site.places[level]),
            );
            if places[0] == places[1] && list[places[0]].as_loop().is_some() {
                distances.push(Distance::Backward);
                scope.require_independence(target, source, sink, &distances)?;
                distances[level] = Distance::SAME;
                continue;
            }
            // A later copy's statement moves ahead of an earlier one's only if a loop parts them.
            let between = list.get(places[1]..=places[0]).unwrap_or_default();
            if between
                .iter()
                .any(|statement| statement.as_loop().is_some())
            {
                scope.require_independence(target, source, sink, &distances)?;
            }
            break;
        }
    }
    unroll(target, scope, own, length, true)
}

/// Runs a few iterations apart, so that the others start with `address`, which rises by `bytes`, at a word.
/// Returns the statements, and the index of the loop over the others, of which there are at least `least`.
pub(super) fn peel(
    target: &Target,
    scope: &mut Scope,
    own: &Loop,
    (address, bytes): (&Polynomial, i64),
    least: i64,
) -> Option<Stripped> {
    let (word, short) = (
        i64::from(target.word_bytes()),
        scope.start(address).scaled(-1),
    );
    let lanes = word / bytes;
    scope.require(Condition::Aligned(short.clone(), bytes))?;
    scope.require_count(&own.count, least + lanes - 1)?;
    let ahead = scope
        .quotient(&short, bytes)?
        .plus(-lanes, &scope.quotient(&short, word)?);
    scope.aligned.push(Condition::Aligned(
        scope.start(address).plus(bytes, &ahead),
        word,
    ));
    let mut held = Vec::from_iter(own.carried.iter().map(|each| each.start));
    let odds = 1.0 - tdopt_ir::tuning::ALIGNED_ARRAYS;
    let few = odds * lanes as f32 / 2.0;
    let first = section(
        target,
        scope,
        own,
        (&0.into(), 1),
        (&ahead, [few; 2]),
        &mut held,
    );
    let mut new = if_any(target, scope, first, Some(odds), &mut held);
    let trips = own.trips.map(|trips| trips - few);
    let main = section(
        target,
        scope,
        own,
        (&ahead, 1),
        (&own.count.minus(&ahead), trips),
        &mut held,
    );
    let index = main.index;
    new.push(Statement::Loop(main));
    Some(Stripped {
        statements: conclude(target, own, new, &held)?,
        main: index,
    })
}
