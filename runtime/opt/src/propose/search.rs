//! Picks designs one after another, each for what it saves beyond those before it.
//!
//! In each round, all designs are ranked by the code that they came from. The likeliest are then
//! matched against every piece and priced by selection's own mapping, which counts no saving twice.

use super::Limits;
use super::design::{Design, renumbered};
use super::logic::{Logic, timed_like};
use super::room::Room;
use super::sites::{Area, Group, Program};
use super::variants::Varier;
use crate::passes::select::behaviour::catalog::Fit;
use crate::passes::select::behaviour::compare::Probe;
use crate::passes::select::behaviour::flow::Nodes;
use crate::passes::select::behaviour::mapping::Mapping;
use crate::passes::select::behaviour::offers::{self, Offer};
use crate::passes::select::behaviour::pieces::Piece;
use crate::passes::select::behaviour::proof::Verdict;
use crate::passes::select::behaviour::subject::Subject;
use crate::passes::select::price::Prices;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;
use tdopt_asm::machine::Opcode;

/// How many designs each round matches in full.
const SHORTLIST: usize = 12;
/// Longer semantics are no instruction that anyone would build.
const MOST_WORDS: u32 = 96;
/// The share of the program's cycles that a design must save.
const LEAST_SAVING: f64 = 1e-4;

/// The designs that behave alike, by their smallest.
struct Class {
    design: Design,
    logic: Logic,
    like: Opcode,
    /// The places of the groups that they came from.
    groups: Vec<usize>,
    is_tried: bool,
}

/// A design that has been matched in full.
pub struct Pick {
    pub design: Design,
    pub logic: Logic,
    pub like: Opcode,
    /// The register that its first result overwrites.
    pub tied: Option<usize>,
    /// The cycles that it saved when it was last priced.
    pub saving: f64,
    /// For each area. Once the search is over, only those that are taken.
    pub offers: Vec<Vec<Offer>>,
    subject: Subject,
}

/// The best first. Ends because each round takes a design from the pool for good, or is the last.
pub fn best(prices: Prices, program: &mut Program, limits: Limits) -> Vec<Pick> {
    let (mut room, groups) = (Room::new(prices.target), program.groups(limits.outputs));
    let mut classes = classes(prices, program, &groups, limits, &mut room);
    let (mut picks, mut pool) = (Vec::<Pick>::new(), Vec::new());
    while picks.len() < limits.count {
        let likeliest = shortlist(prices, program, &picks, &groups, &mut classes);
        let likeliest = Vec::from_iter(likeliest.into_iter().map(|place| &classes[place]));
        pool.extend(matched(prices, program, &picks, &likeliest, &mut room));
        let Some(pick) = take_best(prices, program, &picks, &mut pool) else {
            break;
        };
        picks.push(pick);
        // A more general design may have left an earlier one with nothing to do.
        let mut taken = taken(program, &picks).into_iter();
        picks.retain(|_| {
            taken
                .next()
                .is_some_and(|own| own.iter().any(|offers| !offers.is_empty()))
        });
    }
    for place in 0..picks.len() {
        picks[place].saving = saving(program, &picks[..place], &picks[place]);
    }
    for (own, pick) in taken(program, &picks).into_iter().zip(&mut picks) {
        pick.offers = own;
    }
    picks
}

fn design_of(program: &Program, group: &Group) -> Option<Design> {
    let sites = &program.areas[group.area].sites;
    let inputs = &sites[group.sites[0]].0.inputs;
    let formula = |&place: &usize| {
        let (site, piece) = &sites[place];
        let formula = &program.pieces[*piece].formula;
        let number = |input| inputs.iter().position(|each| each == input);
        let numbers: Vec<usize> = site.inputs.iter().map(number).collect::<Option<_>>()?;
        formula
            .tables
            .is_empty()
            .then(|| renumbered(formula, &numbers))
    };
    Some(Design {
        registers: inputs.len(),
        immediates: Vec::new(),
        formulas: group.sites.iter().map(formula).collect::<Option<_>>()?,
    })
}

fn classes(
    prices: Prices,
    program: &Program,
    groups: &[Group],
    limits: Limits,
    room: &mut Room,
) -> Vec<Class> {
    let whole = prices.target.isa.address_width;
    let mut varier = Varier {
        room,
        limits,
        whole,
    };
    let (mut classes, mut by_behaviour) = (Vec::<Class>::new(), FxHashMap::default());
    let mut class_of = |design: Design, classes: &mut Vec<Class>| {
        let logic = Logic::of(&design, whole);
        (logic.depth <= limits.depth && logic.words <= MOST_WORDS).then_some(())?;
        let like = timed_like(prices, &design, logic)?;
        let place = *by_behaviour
            .entry(design.fingerprint())
            .or_insert(classes.len());
        match classes.get_mut(place) {
            Some(class) if logic < class.logic => {
                (class.design, class.logic, class.like) = (design, logic, like)
            }
            Some(_) => {}
            None => classes.push(Class {
                design,
                logic,
                like,
                groups: Vec::new(),
                is_tried: false,
            }),
        }
        Some(place)
    };
    let mut by_spelling = FxHashMap::<Design, Vec<usize>>::default();
    for (place, group) in groups.iter().enumerate() {
        let Some(design) = design_of(program, group) else {
            continue;
        };
        let own = by_spelling.entry(design).or_insert_with_key(|design| {
            let variants = varier.variants(design.clone()).into_iter();
            variants
                .filter_map(|each| class_of(each, &mut classes))
                .collect()
        });
        own.iter()
            .for_each(|&class| classes[class].groups.push(place));
    }
    classes
}

fn offers_in<'p>(area: usize, picks: impl IntoIterator<Item = &'p Pick>) -> Vec<&'p Offer> {
    picks
        .into_iter()
        .flat_map(|pick| &pick.offers[area])
        .collect()
}

/// The classes, of those not yet tried, whose own code still costs most.
fn shortlist(
    prices: Prices,
    program: &Program,
    picks: &[Pick],
    groups: &[Group],
    classes: &mut [Class],
) -> Vec<usize> {
    let mut freed = Vec::with_capacity(groups.len());
    for own in groups.chunk_by(|a, b| a.area == b.area) {
        let (Area { flow, sites, .. }, offers) =
            (&program.areas[own[0].area], offers_in(own[0].area, picks));
        let mut mapping = Mapping::best(flow, &offers);
        freed.extend(own.iter().map(|group| {
            let roots = Nodes::from_iter(group.sites.iter().map(|&place| sites[place].0.root));
            let site = &sites[group.sites[0]].0;
            // A value with several readers goes once all of them change.
            let is_whole = site.cone.iter().all(|&id| mapping.is_as_written(id));
            let share = if is_whole { site.share } else { 0.0 };
            mapping.freed(&roots, &site.inputs).max(share)
        }));
    }
    let promise = |class: &Class| {
        let (price, mut roots, mut sum) = (prices.of(class.like), FxHashSet::default(), 0.0);
        for &place in class.groups.iter().filter(|_| !class.is_tried) {
            let (number, area) = (groups[place].area, &program.areas[groups[place].area]);
            let sites = groups[place].sites.iter().map(|&site| &area.sites[site].0);
            let overlaps = sites
                .clone()
                .flat_map(|site| &site.cone)
                .any(|&id| roots.contains(&(number, id)));
            let gain =
                freed[place] - price * area.flow[area.sites[groups[place].sites[0]].0.root].weight;
            if gain > 0.0 && !overlaps {
                sum += gain * area.calls;
                roots.extend(sites.map(|site| (number, site.root)));
            }
        }
        sum
    };
    let mut ranked = Vec::from_iter(
        classes
            .iter()
            .map(promise)
            .enumerate()
            .filter(|each| each.1 > 0.0),
    );
    ranked.sort_by(|a, b| {
        b.1.total_cmp(&a.1)
            .then(classes[a.0].logic.cmp(&classes[b.0].logic))
    });
    ranked.truncate(SHORTLIST);
    ranked
        .iter()
        .for_each(|each| classes[each.0].is_tried = true);
    ranked.into_iter().map(|each| each.0).collect()
}

/// Each class with its offers in all the program, encoded in the way that saves most.
fn matched(
    prices: Prices,
    program: &mut Program,
    picks: &[Pick],
    classes: &[&Class],
    room: &mut Room,
) -> Vec<Pick> {
    let (target, whole) = (prices.target, prices.target.isa.address_width);
    let subject = |class: &Class, tied| class.design.subject(target, tied, prices.of(class.like));
    let subjects = Vec::from_iter(classes.iter().map(|class| subject(class, None)));
    let fits_of = |piece: &Arc<Piece>| {
        let probe = Probe::new(piece, whole);
        Vec::from_iter(
            subjects
                .iter()
                .map(|subject| Fit::all(&probe, piece, (0, subject))),
        )
    };
    let fits: Vec<_> = program.pieces.par_iter().map(fits_of).collect();
    let mut all = Vec::new();
    for (place, class) in classes.iter().enumerate() {
        let mut ways = Vec::new();
        for tied in room.ties(&class.design) {
            let subject = subject(class, tied);
            let offers_of = |Area { flow, sites, .. }: &mut Area| {
                let mut offers = Vec::new();
                for (site, piece) in sites.iter() {
                    let own = fits[*piece][place].iter();
                    offers.extend(
                        own.filter_map(|fit| Offer::new(flow, prices, &subject, site, fit)),
                    );
                }
                offers::completed(flow, prices, std::slice::from_ref(&subject), offers)
            };
            ways.push(Pick {
                design: class.design.clone(),
                logic: class.logic,
                like: class.like,
                tied,
                saving: 0.0,
                offers: program.areas.par_iter_mut().map(offers_of).collect(),
                subject,
            });
        }
        ways.iter_mut()
            .for_each(|way| way.saving = saving(program, picks, way));
        all.extend(
            ways.into_iter()
                .max_by(|a, b| a.saving.total_cmp(&b.saving)),
        );
    }
    all
}

/// The cycles that one more design saves.
fn saving(program: &Program, picks: &[Pick], new: &Pick) -> f64 {
    let own = |(number, area): (usize, &Area)| {
        if new.offers[number].is_empty() {
            return 0.0;
        }
        let cost = |offers: Vec<&Offer>| Mapping::best(&area.flow, &offers).cost;
        area.calls
            * (cost(offers_in(number, picks)) - cost(offers_in(number, picks.iter().chain([new]))))
    };
    // Added in order, so that threads do not change the rounding.
    let each: Vec<f64> = program.areas.par_iter().enumerate().map(own).collect();
    each.iter().sum()
}

/// A design seldom gains from later picks, so only the one that leads is priced again, with proofs.
fn take_best(
    prices: Prices,
    program: &Program,
    picks: &[Pick],
    pool: &mut Vec<Pick>,
) -> Option<Pick> {
    let mut is_fresh = vec![false; pool.len()];
    loop {
        let rank = |&a: &usize, &b: &usize| {
            let (a, b) = (&pool[a], &pool[b]);
            a.saving.total_cmp(&b.saving).then(b.logic.cmp(&a.logic))
        };
        let leader = (0..pool.len()).max_by(rank)?;
        (pool[leader].saving > LEAST_SAVING * program.cycles).then_some(())?;
        if std::mem::replace(&mut is_fresh[leader], true)
            && !withdraw_unproved(prices, program, picks, &mut pool[leader])
        {
            return Some(pool.swap_remove(leader));
        }
        pool[leader].saving = saving(program, picks, &pool[leader]);
    }
}

/// Says whether any offer that would be taken had no proof.
fn withdraw_unproved(prices: Prices, program: &Program, picks: &[Pick], new: &mut Pick) -> bool {
    let (subject, whole) = (&new.subject, prices.target.isa.address_width);
    let withdraw = |(number, own): (usize, &mut Vec<Offer>)| {
        let earlier = offers_in(number, picks);
        let offers = Vec::from_iter(earlier.iter().copied().chain(&*own));
        let taken = Mapping::best(&program.areas[number].flow, &offers).taken();
        let is_unproved = |&place: &usize| {
            let mut roots = own[place].roots.iter();
            !roots.all(|root| matches!(root.1.verdict(subject, whole), Verdict::Same))
        };
        let places = taken
            .iter()
            .filter_map(|place| place.checked_sub(earlier.len()));
        let unproved = Vec::from_iter(places.filter(is_unproved));
        unproved
            .iter()
            .rev()
            .for_each(|&place| drop(own.remove(place)));
        unproved.len()
    };
    new.offers
        .par_iter_mut()
        .enumerate()
        .map(withdraw)
        .sum::<usize>()
        > 0
}

/// For each pick and each area, the offers that are taken when all the picks compete.
fn taken(program: &Program, picks: &[Pick]) -> Vec<Vec<Vec<Offer>>> {
    let mut all = vec![vec![Vec::new(); program.areas.len()]; picks.len()];
    for (number, area) in program.areas.iter().enumerate() {
        let offers = offers_in(number, picks);
        let each = picks.iter().enumerate();
        let owners =
            Vec::from_iter(each.flat_map(|(owner, pick)| vec![owner; pick.offers[number].len()]));
        for place in Mapping::best(&area.flow, &offers).taken() {
            all[owners[place]][number].push(offers[place].clone());
        }
    }
    all
}
