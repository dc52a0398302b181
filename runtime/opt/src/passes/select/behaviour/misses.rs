//! Finds the code that an instruction nearly stood for, and says what was wrong.

use super::super::price::Prices;
use super::catalog::{Catalog, Fit};
use super::compare::{Argument, Likeness, Probe};
use super::flow::Flow;
use super::mapping::Mapping;
use super::offers::{self, Offer};
use super::pieces::{self, Piece, Reach, Site};
use super::proof::Verdict;
use super::subject::Role;
use crate::passes::Context;
use crate::report::{Miss, NearMiss, Place};
use std::collections::BTreeMap;
use tdopt_asm::machine::sign_extend;
use tdopt_ir::ssa::SsaFunction;

/// A piece that differs must cost so many more instructions than its match, to be worth telling of.
const LEAST_GAIN: f64 = 0.9;
const UNPAID_STATE: &str = "its hidden register only pays round a loop of one block, \
    and needs instructions that set and read it";

struct Found<'a> {
    cx: &'a Context<'a>,
    catalog: &'a Catalog,
    /// The best for each subject and root, with the nodes that it covers.
    each: BTreeMap<(usize, u32), (NearMiss, Vec<u32>)>,
}

/// The near misses in a function that selection has finished with.
pub fn near_misses(cx: &Context, function: &SsaFunction, catalog: &Catalog) -> Vec<NearMiss> {
    let Some(reach) = catalog.reach(|_| true) else {
        return Vec::new();
    };
    let (prices, reach) = (
        Prices::new(cx),
        Reach {
            price: None,
            ..reach
        },
    );
    let function = &*super::joins::gathered(cx.target, function);
    let mut flow = Flow::new(cx, function, reach.stores);
    let mut sites = Vec::new();
    pieces::each(
        (cx.target, function),
        &flow,
        (reach, prices.simple),
        |site, piece| sites.push((site, piece)),
    );
    let mut found = Found {
        cx,
        catalog,
        each: BTreeMap::new(),
    };
    let mut all = Vec::new();
    for (site, piece) in sites {
        let is_used = |subject: usize| {
            let nodes = site
                .cone
                .iter()
                .map(|&id| &flow[id])
                .filter(|node| node.saved > 0.0);
            let mut insts = nodes.map(|node| &function[node.block].insts[node.place as usize]);
            insts.any(|inst| inst.opcode == catalog.opcodes[subject] || site.cone.len() == 1)
        };
        let mut fits = catalog.fits(piece.clone());
        let is_exact = !fits.is_empty();
        fits.retain(|fit| !is_used(fit.subject));
        if !is_exact && site.cone.len() > 1 {
            for (subject, likeness) in catalog
                .likenesses(piece.clone())
                .iter()
                .filter(|each| !is_used(each.0))
            {
                found.differs(&flow, &site, &piece, *subject, likeness, prices);
            }
        }
        for fit in fits {
            if let Some(offer) = found.vet(&mut flow, &site, &fit, prices) {
                all.push(offer);
            }
        }
    }
    let all = offers::completed(&flow, prices, &catalog.subjects, all);
    let all = Vec::from_iter(&all);
    let mut mapping = Mapping::new(&flow, &all);
    for (place, offer) in all.iter().enumerate() {
        let in_code = offer
            .cone
            .iter()
            .filter(|&&id| flow[id].is_in_code())
            .count();
        let rise = mapping.rise(place) / flow[offer.seat].weight;
        let (kind, detail) = match () {
            () if in_code < 2 => continue,
            () if catalog.subjects[offer.subject].has_state() => match cx.options.hidden_state {
                true => (Miss::HiddenState, UNPAID_STATE.to_owned()),
                false => (
                    Miss::HiddenState,
                    "it has hidden state, and needs --hidden-state".to_owned(),
                ),
            },
            () if rise.is_infinite() => (
                Miss::Dearer,
                "other code needs what it would load".to_owned(),
            ),
            () if rise < -0.05 => (
                Miss::Dearer,
                "it only fits what other choices have left".to_owned(),
            ),
            () if rise < 0.05 => (Miss::Dearer, "it would save nothing".to_owned()),
            () => {
                let unit = if prices.is_for_size {
                    "instructions"
                } else {
                    "cycles"
                };
                (Miss::Dearer, format!("it would cost {rise:.1} {unit} more"))
            }
        };
        let closeness = 1.0 + in_code as f64 - rise.min(1.0);
        found.add(
            &flow,
            offer.subject,
            offer.seat,
            &offer.cone,
            (kind, detail, closeness),
        );
    }
    found.largest()
}

impl Found<'_> {
    /// Tells of a match that cannot be used at any price. Returns the offer of any other.
    fn vet(
        &mut self,
        flow: &mut Flow,
        site: &Site,
        fit: &std::sync::Arc<Fit>,
        prices: Prices,
    ) -> Option<Offer> {
        let subject = &self.catalog.subjects[fit.subject];
        let offer = Offer::new(flow, prices, subject, site, fit)?;
        if site.cone.len() == 1 {
            return Some(offer).filter(|_| subject.outputs.len() > 1);
        }
        let (kind, detail) = match fit.verdict(subject, self.catalog.whole) {
            Verdict::Same if offer.keeps_timing(flow, subject) => return Some(offer),
            Verdict::Same => (
                Miss::Timing,
                "its time depends on its inputs, and that of the code does not",
            ),
            Verdict::GaveUp => (Miss::Unproved, "no proof was found for all inputs"),
            Verdict::Differs(row) => {
                let probe = Probe::new(&fit.piece, self.catalog.whole);
                let likeness = probe.likeness(&subject.outputs[fit.output], &fit.arguments, row);
                self.differs(flow, site, &fit.piece, fit.subject, &likeness, prices);
                return None;
            }
        };
        self.add(
            flow,
            fit.subject,
            site.root,
            &site.cone,
            (kind, detail.to_owned(), 1.0 + site.cone.len() as f64),
        );
        None
    }

    fn differs(
        &mut self,
        flow: &Flow,
        site: &Site,
        piece: &Piece,
        number: usize,
        likeness: &Likeness,
        prices: Prices,
    ) {
        let (subject, whole) = (&self.catalog.subjects[number], self.catalog.whole);
        if site.share < (subject.price + LEAST_GAIN * prices.simple) * flow[site.root].weight {
            return;
        }
        let shown = |value: u64| match sign_extend(value, whole) {
            small @ -0x1_0000..=0x1_0000 => small.to_string(),
            _ => format!("{value:#x}"),
        };
        let Likeness { row, outcome, .. } = likeness;
        let operands = self.cx.target.isa[self.catalog.opcodes[number]]
            .operands
            .iter();
        let each = operands.zip(&subject.roles).zip(&likeness.arguments);
        let mut inputs = Vec::from_iter(each.filter_map(|((slot, role), argument)| {
            let value = match (role, *argument) {
                (Role::Result, _) | (_, Argument::Open) => return None,
                (_, Argument::Input(input)) => shown(row.inputs[usize::from(input)]),
                (_, Argument::Held(value)) => shown(value),
                (_, Argument::Number(value)) => value.to_string(),
            };
            Some(format!("${} = {value}", slot.name))
        }));
        if let Some((bytes, false)) = piece.formula.access_kind() {
            inputs.push(format!(
                "memory = {}",
                shown(row.loaded & tdopt_asm::machine::mask(8 * bytes))
            ));
        }
        let (verb, its, own) = match outcome.address == row.outcome.address {
            true => ("gives", outcome.result, row.outcome.result),
            false => ("accesses", outcome.address, row.outcome.address),
        };
        let detail = format!(
            "for {} it {verb} {}, and the code {}",
            inputs.join(", "),
            shown(its),
            shown(own)
        );
        let closeness = likeness.share * site.cone.len() as f64;
        self.add(
            flow,
            number,
            site.root,
            &site.cone,
            (Miss::Differs, detail, closeness),
        );
    }

    fn add(
        &mut self,
        flow: &Flow,
        subject: usize,
        root: u32,
        cone: &[u32],
        (kind, detail, closeness): (Miss, String, f64),
    ) {
        let origins = cone.iter().filter_map(|&id| flow[id].origin);
        let Some(place) = Place::of(self.cx.source, self.cx.unit, flow[root].origin, origins)
        else {
            return;
        };
        let miss = NearMiss {
            instruction: self.cx.target.isa[self.catalog.opcodes[subject]].name,
            kind,
            detail,
            place,
            closeness,
        };
        if self
            .each
            .get(&(subject, root))
            .is_none_or(|old| old.0.closeness < closeness)
        {
            self.each.insert((subject, root), (miss, cone.to_vec()));
        }
    }

    /// Of the misses of one instruction that lie one within another, the closest.
    fn largest(self) -> Vec<NearMiss> {
        let mut hidden = std::collections::BTreeSet::new();
        for (&(subject, root), (outer, cone)) in &self.each {
            for &id in cone.iter().filter(|&&id| id != root) {
                if let Some((inner, _)) = self.each.get(&(subject, id)) {
                    hidden.insert((
                        subject,
                        if inner.closeness <= outer.closeness {
                            id
                        } else {
                            root
                        },
                    ));
                }
            }
        }
        let shown = self
            .each
            .into_iter()
            .filter(|each| !hidden.contains(&each.0));
        shown.map(|each| each.1.0).collect()
    }
}
