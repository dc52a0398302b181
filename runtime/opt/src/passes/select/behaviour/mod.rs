//! Selects instructions by what they compute, however they and the code are spelt.
//!
//! `flow` is a function's data flow, which sees through `joins` and `tables`, and `pieces` cuts it up.
//! `compare` evaluates each piece beside each `subject` on `samples`, and the `catalog` remembers the
//! result by shape. `offers` prices the matches, `mapping` chooses among them, `proof` vouches for the
//! chosen ones, and `rewrite` puts them in. `state` does so for hidden registers.
//!
//! Invariant: each value keeps the bits that are read, and each access its address and width. A load
//! moves down only past what it may pass, and is done once.
//! Legal because: each match is proved, for all inputs that agree with what is known of them.

pub(crate) mod catalog;
pub(crate) mod compare;
pub(crate) mod flow;
pub(crate) mod formula;
mod joins;
pub(crate) mod mapping;
mod misses;
pub(crate) mod offers;
pub(crate) mod pieces;
mod polynomial;
pub(crate) mod proof;
mod rewrite;
pub(crate) mod samples;
pub(super) mod state;
pub(crate) mod subject;
mod tables;

use super::price::Prices;
use crate::passes::{Context, repeat};
use catalog::Catalog;
use flow::Flow;
use mapping::Mapping;
use offers::Offer;
use pieces::Reach;
use rewrite::Taken;
use subject::Subject;
use tdopt_ir::Var;
use tdopt_ir::ssa::{self, Index, SsaFunction};

/// A piece may only become small enough to find, or to prove, once its parts are replaced.
const MOST_ROUNDS: usize = 2;
/// The most loops of one function that get hidden state.
const MOST_ACCUMULATIONS: usize = 32;

/// Takes branches, tables and sums, before other passes copy them or take them apart.
pub(in crate::passes) fn early(cx: &mut Context, function: &mut SsaFunction) -> bool {
    let catalog = cx.catalogs.of(Prices::new(cx), function);
    let reach = catalog.reach(|subject| !subject.has_state());
    let has_chosen = reach.is_some_and(|reach| {
        let reach = Reach {
            loads: false,
            stores: false,
            is_early: true,
            ..reach
        };
        through_joins(cx, function, &catalog, reach)
    });
    has_chosen | (cx.options.hidden_state && accumulate(cx, function, &catalog))
}

/// Takes all that the patterns have left.
pub(in crate::passes) fn late(cx: &mut Context, function: &mut SsaFunction) -> bool {
    let catalog = cx.catalogs.of(Prices::new(cx), function);
    let reach = catalog.reach(|subject| !subject.has_state());
    let mut has_changed = repeat(MOST_ROUNDS, || {
        let selected = reach.and_then(|reach| select(cx, function, &catalog, reach));
        selected
            .map(|selected| adopt(cx, function, selected))
            .is_some()
    });
    // A store that a compiler has copied into each way of a branch is one again only in a join.
    let stores = catalog.reach(|subject| !subject.has_state() && subject.stores_result());
    if let Some(reach) = stores {
        let reach = Reach {
            is_early: true,
            ..reach
        };
        has_changed |= through_joins(cx, function, &catalog, reach);
    }
    if cx.options.lists_near_misses {
        cx.log
            .set_near_misses(misses::near_misses(cx, function, &catalog));
    }
    if cx.options.takes_snapshots {
        let function = joins::gathered(cx.target, function).into_owned();
        let flow = Flow::new(cx, &function, true);
        cx.log.set_snapshot(Snapshot { function, flow });
    }
    has_changed
}

/// A function as selection left it, in which `propose` looks for more.
pub(crate) struct Snapshot {
    pub function: SsaFunction,
    pub flow: Flow,
}

impl std::fmt::Debug for Snapshot {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.debug_struct("Snapshot").finish_non_exhaustive()
    }
}

/// A function with new instructions in it, and the statements that those stand for.
type Selected = (SsaFunction, Vec<Option<u32>>);

fn adopt(cx: &mut Context, function: &mut SsaFunction, (mut new, origins): Selected) {
    rewrite::clear_up(cx.target, &mut new);
    *function = new;
    for origin in origins {
        cx.note("instructions selected by behaviour", origin);
    }
}

/// Gives branches the joins that they need to be seen as choices, but only those that then go.
fn through_joins(
    cx: &mut Context,
    function: &mut SsaFunction,
    catalog: &Catalog,
    reach: Reach,
) -> bool {
    let (target, gathered) = (cx.target, joins::gather(cx.target, function, |_| true));
    let (subject, joins) = gathered
        .as_ref()
        .map_or((&*function, &[][..]), |each| (&each.0, &each.1));
    let Some(mut selected) = select(cx, subject, catalog, reach) else {
        return false;
    };
    let index = Index::new(target, &selected.0);
    let is_gone = |&var: &Var| index.phi(&selected.0, var).is_none();
    let used = joins
        .iter()
        .filter(|each| !each.1.is_empty() && each.1.iter().all(is_gone));
    let used = Vec::from_iter(used.map(|each| each.0));
    if used.len() < joins.len() {
        let fewer = joins::gather(target, function, |head| used.contains(&head));
        match select(
            cx,
            fewer.as_ref().map_or(&*function, |each| &each.0),
            catalog,
            reach,
        ) {
            Some(again) => selected = again,
            None => return false,
        }
    }
    adopt(cx, function, selected);
    true
}

/// A function's data flow, with the offers of the subjects that have hidden state, or of the others.
fn offers(
    cx: &Context,
    function: &SsaFunction,
    catalog: &Catalog,
    reach: Reach,
    has_state: bool,
) -> (Flow, Vec<Offer>) {
    let (prices, mut flow) = (Prices::new(cx), Flow::new(cx, function, reach.stores));
    let (mut matched, mut all) = (Vec::new(), Vec::new());
    pieces::each(
        (cx.target, function),
        &flow,
        (reach, prices.simple),
        |site, piece| {
            let fits = catalog.fits(piece);
            matched.extend((!fits.is_empty()).then_some((site, fits)));
        },
    );
    for (site, fits) in &matched {
        let each = fits.iter().map(|fit| (fit, &catalog.subjects[fit.subject]));
        let own = each.filter(|(_, subject)| subject.has_state() == has_state);
        all.extend(
            own.filter_map(|(fit, subject)| Offer::new(&mut flow, prices, subject, site, fit)),
        );
    }
    let all = offers::completed(&flow, prices, &catalog.subjects, all);
    (flow, all)
}

/// `None` if nothing pays. Ends because each round but the last withdraws an offer.
fn select(
    cx: &Context,
    function: &SsaFunction,
    catalog: &Catalog,
    reach: Reach,
) -> Option<Selected> {
    let (flow, all) = offers(cx, function, catalog, reach, false);
    let mut offers = Vec::from_iter(&all);
    while !offers.is_empty() {
        let mut mapping = Mapping::best(&flow, &offers);
        let places = mapping.taken();
        let is_unproved = |&place: &usize| {
            !offers[place]
                .roots
                .iter()
                .all(|root| catalog.is_proved(&root.1))
        };
        let mut withdrawn = Vec::from_iter(places.iter().copied().filter(is_unproved));
        if places.is_empty() {
            return None;
        } else if withdrawn.is_empty() {
            let taken = Vec::from_iter(
                places
                    .iter()
                    .map(|&place| taken(&flow, &mut mapping, offers[place], place)),
            );
            let mut new = function.clone();
            rewrite::insert(cx.target, &mut new, &flow, catalog, &taken);
            ssa::remove_dead(cx.target, &mut new);
            // Instructions with several results each have a place, but may not all have one together.
            withdrawn.extend(
                places
                    .iter()
                    .filter(|&&place| offers[place].roots.len() > 1),
            );
            if withdrawn.is_empty() || ssa::validate(cx.target, &new).is_ok() {
                return Some((
                    new,
                    taken
                        .iter()
                        .map(|each| flow[each.offer.seat].origin)
                        .collect(),
                ));
            }
        }
        let mut places = 0..;
        offers.retain(|_| {
            places
                .next()
                .is_some_and(|place| withdrawn.binary_search(&place).is_err())
        });
    }
    None
}

fn taken<'o>(flow: &Flow, mapping: &mut Mapping, offer: &'o Offer, place: usize) -> Taken<'o> {
    let roots = offer.roots.iter().map(|root| root.0);
    let displaced = offer
        .cone
        .iter()
        .filter(|&&id| id == offer.seat || !mapping.is_live(id));
    let inherited: f64 = displaced.map(|&id| flow[id].saved).sum();
    let roots = roots
        .filter(|&id| mapping.is_computed_by(id, place))
        .collect();
    let gain = Some(mapping.rise(place)).filter(|gain| gain.is_finite());
    Taken {
        offer,
        roots,
        saving: (gain.unwrap_or(0.0) + inherited) / flow[offer.seat].weight,
    }
}

fn accumulate(cx: &mut Context, function: &mut SsaFunction, catalog: &Catalog) -> bool {
    let Some(reach) = catalog
        .reach(Subject::has_state)
        .filter(|_| function.cfg().has_cycle())
    else {
        return false;
    };
    let movers = state::Movers::new(cx.target, catalog);
    repeat(MOST_ACCUMULATIONS, || {
        let (flow, all) = offers(cx, function, catalog, reach, true);
        let new = state::accumulate(
            Prices::new(cx),
            function,
            &flow,
            &movers,
            &Vec::from_iter(&all),
        );
        new.map(|(new, origin)| adopt(cx, function, (new, vec![origin])))
            .is_some()
    })
}
