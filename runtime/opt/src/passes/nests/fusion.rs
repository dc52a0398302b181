//! Makes one loop of two neighbours, or two of one.

use rustc_hash::FxHashSet;
use tdopt_asm::machine::Target;
use tdopt_ir::Var;
use tdopt_ir::nest::dependence::{Distance, sites};
use tdopt_ir::nest::{Loop, Renaming, Scope, Statement};

/// Joins the next loop of a list to the one at `place`. What lies between them comes after both.
pub(super) fn fuse(
    target: &Target,
    scope: &mut Scope,
    list: &mut Vec<Statement>,
    place: usize,
) -> Option<()> {
    let gap = list[place + 1..]
        .iter()
        .position(|each| each.as_loop().is_some())?;
    let mut second = list.remove(place + 1 + gap).into_loop()?;
    let first = list[place]
        .as_loop()
        .filter(|first| first.count == second.count)?;
    second.set_index(first.index);
    let (between, later) = (
        sites(target, &list[place + 1..][..gap]),
        second.sites(target),
    );
    for sink in &later {
        for source in first.sites(target) {
            scope.require_independence(target, &source, sink, &[Distance::Backward])?;
        }
        for source in &between {
            scope.require_independence(target, source, sink, &[])?;
        }
    }
    let mut joint = list.remove(place).into_loop()?;
    joint.carried.append(&mut second.carried);
    joint.body.append(&mut second.body);
    let is_linear = |each: &mut Statement| matches!(each, Statement::Linear(..));
    let ahead = Vec::from_iter(list.extract_if(place..place + gap, is_linear));
    list.splice(
        place..place,
        ahead.into_iter().chain([Statement::Loop(joint)]),
    );
    Some(())
}

/// For each statement of a body, the number of the first that shares values with it, directly or not.
pub(super) fn components(target: &Target, own: &Loop) -> Vec<usize> {
    let mut inside = FxHashSet::from_iter(own.carried.iter().map(|each| each.current));
    inside.extend(own.body.iter().flat_map(|statement| statement.defs(target)));
    // A carried value is one value under two names.
    let same = Renaming::from_iter(own.carried.iter().map(|each| (each.current, each.next)));
    let touched = Vec::from_iter(own.body.iter().map(|statement| {
        let vars = statement
            .reads(target)
            .into_iter()
            .chain(statement.defs(target));
        Vec::from_iter(
            vars.filter(|var| inside.contains(var))
                .flat_map(|var| [var, same.get(var)]),
        )
    }));
    let mut numbers = Vec::from_iter(0..touched.len());
    for later in 0..touched.len() {
        for earlier in 0..later {
            let (low, high) = (
                numbers[earlier].min(numbers[later]),
                numbers[earlier].max(numbers[later]),
            );
            if low != high
                && touched[earlier]
                    .iter()
                    .any(|var: &Var| touched[later].contains(var))
            {
                numbers
                    .iter_mut()
                    .filter(|each| **each == high)
                    .for_each(|each| *each = low);
            }
        }
    }
    numbers
}

/// A loop for the statements that `is_early`, and then one for the others.
pub(super) fn split(
    target: &Target,
    scope: &mut Scope,
    own: &Loop,
    is_early: &[bool],
) -> Option<Vec<Statement>> {
    let sites = own.sites(target);
    for source in sites.iter().filter(|site| !is_early[site.places[1]]) {
        for sink in sites.iter().filter(|site| is_early[site.places[1]]) {
            scope.require_independence(target, source, sink, &[Distance::Forward])?;
            if source.places[1] < sink.places[1] {
                scope.require_independence(target, source, sink, &[Distance::SAME])?;
            }
        }
    }
    let part = |wanted: bool| {
        let statements = own
            .body
            .iter()
            .zip(is_early)
            .filter(|each| *each.1 == wanted);
        Loop {
            body: statements.map(|each| each.0.clone()).collect(),
            ..own.clone()
        }
    };
    let (mut first, mut second) = (part(true), part(false));
    let vars = Vec::from_iter(
        first
            .body
            .iter()
            .flat_map(|each| each.reads(target).into_iter().chain(each.defs(target))),
    );
    let defs = Vec::from_iter(first.body.iter().flat_map(|each| each.defs(target)));
    (first.carried, second.carried) = own
        .carried
        .iter()
        .partition(|each| vars.contains(&each.current) || defs.contains(&each.next));
    second.set_index(scope.fresh_index());
    Some(vec![Statement::Loop(first), Statement::Loop(second)])
}
