//! Starts loads early: all of a body's at once, or an iteration's during the one before.

use super::strip::{self, Stripped};
use tdopt_asm::machine::Target;
use tdopt_ir::Flags;
use tdopt_ir::nest::dependence::{Distance, Site, sites};
use tdopt_ir::nest::{Access, Carried, Loop, Polynomial, Renaming, Scope, Statement};

/// Moves a body's loads to its start, array by array. Each line is then fetched once, even where the
/// arrays compete for one place in the cache, and no load waits behind a store or a branch.
pub(super) fn group_loads(
    target: &Target,
    scope: &mut Scope,
    body: &mut Vec<Statement>,
) -> Option<()> {
    let sites = sites(target, body);
    for (number, load) in sites.iter().enumerate() {
        for store in sites[..number]
            .iter()
            .filter(|_| body[load.places[0]].as_load().is_some())
        {
            scope.require_independence(target, store, load, &[])?;
        }
    }
    let mut loads = Vec::from_iter(body.extract_if(.., |each| each.as_load().is_some()));
    (loads.len() > 1).then_some(())?;
    loads.sort_by_cached_key(|load| load.polynomial().cloned());
    let cache = target.core.data_cache;
    for load in &mut loads {
        if let Statement::Access(Access { like, .. }) = load {
            like.flags
                .set(Flags::GROUPED, cache.bytes > 0 && cache.ways == 1);
        }
    }
    body.splice(0..0, loads);
    Some(())
}

/// Software pipelining in two stages, for a body with branches. Each branch and its arms are one
/// operation of the second stage. The first has the loads that no store precedes. They start ahead of the
/// second stage of the iteration before, or after it if they may depend on it.
pub(super) fn pipeline(target: &Target, scope: &mut Scope, own: &Loop) -> Option<Stripped> {
    let first_store = sites(target, &own.body)
        .into_iter()
        .find(|site| site.is_store);
    let mut late = own.clone();
    let limit = first_store.map_or(own.body.len(), |site| site.places[0]);
    let early = Vec::from_iter(
        late.body
            .extract_if(..limit, |each| each.as_load().is_some()),
    );
    (own.has_choice() && !early.is_empty()).then_some(())?;
    scope.require_count(&own.count, 2)?;
    let all = own.sites(target);
    let is_early =
        |site: &&Site| site.places[1] < limit && own.body[site.places[1]].as_load().is_some();
    let pairs = all
        .iter()
        .filter(is_early)
        .flat_map(|load| all.iter().map(move |store| (store, load)));
    let tests: Option<Vec<_>> = pairs
        .map(|(store, load)| scope.independence(target, store, load, &[Distance::Within(1, 1)]))
        .collect();
    let overtakes = tests
        .and_then(|tests| scope.require_all(tests.concat()))
        .is_some();
    let mut stage = |number: &Polynomial| {
        let mut names = Renaming::default();
        let mut copy = names.copy(target, scope, &early);
        Statement::substitute(&mut copy, own.index, number);
        (copy, names)
    };
    let ((mut new, starts), (again, nexts)) = (
        stage(&0.into()),
        stage(&Polynomial::from(own.index).offset(1)),
    );
    for current in early.iter().flat_map(|load| load.defs(target)) {
        late.carried.push(Carried {
            start: starts.get(current),
            current,
            next: nexts.get(current),
            last: scope.fresh(),
        });
    }
    let mut kernel = Loop {
        count: own.count.offset(-1),
        trips: own.trips.map(|trips| trips - 1.0),
        ..late.clone()
    };
    let place = if overtakes { 0 } else { kernel.body.len() };
    kernel.body.splice(place..place, again);
    let mut held = Vec::from_iter(late.carried.iter().map(|each| each.start));
    let kernel = strip::section(
        target,
        scope,
        &kernel,
        (&0.into(), 1),
        (&kernel.count, kernel.trips),
        &mut held,
    );
    let last = late.iteration(target, scope, &kernel.count, &mut held);
    let main = kernel.index;
    new.push(Statement::Loop(kernel));
    new.extend(last);
    Some(Stripped {
        statements: strip::conclude(target, own, new, &held[..own.carried.len()])?,
        main,
    })
}
