//! Turns matches into priced offers to compute some values of a function, and joins the offers that
//! are results of one instruction.

use super::super::price::Prices;
use super::catalog::Fit;
use super::compare::Argument;
use super::flow::{Flow, NodeId, Nodes, Sort};
use super::pieces::Site;
use super::subject::{Role, Subject};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use std::sync::Arc;
use tdopt_asm::machine::Reg;
use tdopt_ir::tuning;

/// The most matches of one result that are tried beside a match of another.
const MOST_PARTNERS: usize = 24;

/// What goes in an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Open,
    Node(NodeId),
    Zero(Reg),
    Number(i64),
}

#[derive(Clone, Debug)]
pub struct Offer {
    pub subject: usize,
    /// The nodes that it computes, each with the match that says so.
    pub roots: SmallVec<[(NodeId, Arc<Fit>); 1]>,
    /// The one of those in whose place it stands.
    pub seat: NodeId,
    pub values: SmallVec<[Value; 6]>,
    /// The nodes that it does the work of.
    pub cone: SmallVec<[NodeId; 8]>,
    pub load: Option<NodeId>,
    distant: u8,
    pub cost: f64,
}

impl Offer {
    /// `None` if a constant cannot be built.
    pub fn new(
        flow: &mut Flow,
        prices: Prices,
        subject: &Subject,
        site: &Site,
        fit: &Arc<Fit>,
    ) -> Option<Offer> {
        let value = |(role, argument): (&Role, &Argument)| match (role, *argument) {
            (_, Argument::Open) => Some(Value::Open),
            (_, Argument::Input(number)) => Some(Value::Node(site.inputs[usize::from(number)])),
            (_, Argument::Number(number)) => Some(Value::Number(number)),
            (
                &Role::Register {
                    zero: Some(reg), ..
                },
                Argument::Held(0),
            ) => Some(Value::Zero(reg)),
            (_, Argument::Held(number)) => flow
                .number(prices, site.root, &site.numbers, number)
                .map(Value::Node),
        };
        let values = subject.roles.iter().zip(&fit.arguments).map(value);
        let offer = Offer {
            subject: fit.subject,
            roots: smallvec![(site.root, Arc::clone(fit))],
            seat: site.root,
            values: values.collect::<Option<_>>()?,
            cone: site.cone.clone(),
            load: site.load,
            distant: site.distant,
            cost: 0.0,
        };
        Some(offer.priced(flow, prices, subject))
    }

    fn priced(mut self, flow: &Flow, prices: Prices, subject: &Subject) -> Offer {
        let seat = &flow[self.seat];
        let last = self.roots.iter().map(|root| flow[root.0].order).max();
        let is_copied = |&(role, value): &(&Role, &Value)| match (role, *value) {
            (Role::Register { is_tied: true, .. }, Value::Node(id)) => match flow[id].sort {
                Sort::Offset(_) => false,
                Sort::Number(_) => flow[id].block != seat.block,
                _ => flow[id].within != seat.within || Some(flow[id].read_between.1) > last,
            },
            _ => false,
        };
        let copies = subject
            .roles
            .iter()
            .zip(&self.values)
            .filter(is_copied)
            .count() as f64;
        let extra = (copies + tuning::HELD_CONSTANT * f64::from(self.distant)) * prices.simple;
        self.cost = (subject.price + extra) * seat.weight;
        self
    }

    pub fn reads(&self) -> impl Iterator<Item = NodeId> + '_ {
        self.values.iter().filter_map(|value| match *value {
            Value::Node(id) => Some(id),
            _ => None,
        })
    }

    /// Whether its time may vary only where that of the code did.
    pub fn keeps_timing(&self, flow: &Flow, subject: &Subject) -> bool {
        !subject.varies_in_time || flow[self.seat].varies_in_time
    }

    /// Whether it says all that the instruction needs: each operand, and its load.
    pub fn is_complete(&self, subject: &Subject) -> bool {
        let number = |(role, value): (&Role, &Value)| match (role, *value) {
            (_, Value::Number(number)) => Some(number),
            (Role::Register { .. } | Role::Number(_), Value::Open) => None,
            _ => Some(0),
        };
        let each = subject.roles.iter().zip(&self.values);
        let numbers: Option<SmallVec<[i64; 8]>> = each.map(number).collect();
        numbers.is_some_and(|numbers| subject.when.is_none_or(|when| when.holds(&numbers)))
            && self.load.is_some() == subject.accesses(false)
    }

    /// One instruction for the roots of both, if they agree and it has a place.
    fn with(&self, other: &Offer, flow: &Flow) -> Option<Offer> {
        let unified = |(&own, &its): (&Value, &Value)| match (own, its) {
            (Value::Open, value) | (value, Value::Open) => Some(value),
            _ => (own == its).then_some(own),
        };
        let values = self.values.iter().zip(&other.values).map(unified);
        let mut both = Offer {
            values: values.collect::<Option<_>>()?,
            load: self.load.or(other.load),
            distant: self.distant.max(other.distant),
            ..self.clone()
        };
        let is_root = |id: NodeId| self.roots.iter().any(|root| root.0 == id);
        let has_two_loads = self
            .load
            .zip(other.load)
            .is_some_and(|(own, its)| own != its);
        (!is_root(other.seat) && !has_two_loads).then_some(())?;
        both.roots.extend(other.roots.iter().cloned());
        both.cone.extend(
            other
                .cone
                .iter()
                .copied()
                .filter(|id| !self.cone.contains(id)),
        );
        let roots = Nodes::from_iter(both.roots.iter().map(|root| root.0));
        let has_room = |&seat: &NodeId| {
            let order = flow[seat].order;
            // The load was only found free to move as far as a root that reads it.
            let may_load = both.load.is_none_or(|load| {
                [self, other]
                    .iter()
                    .any(|each| each.load == Some(load) && each.seat == seat)
            });
            let is_ready = |id: NodeId| {
                !flow[id].is_in_code() && flow[id].order <= order || flow[id].order < order
            };
            let is_in_time = |&root: &NodeId| {
                let mut readers = both.cone.iter().flat_map(|&id| &flow[id].reads);
                let inside = readers.by_ref().filter(|&&read| read == root).count();
                flow[root].order >= order
                    || flow[root].read_between.0 >= order
                    || inside == flow[root].readers as usize
            };
            may_load
                && both.reads().all(|id| is_ready(id) && !roots.contains(&id))
                && roots.iter().all(is_in_time)
        };
        both.seat = roots.iter().copied().filter(has_room).min()?;
        Some(both)
    }
}

/// The offers that are complete, alone or joined with others for the other results of their instruction.
pub fn completed(
    flow: &Flow,
    prices: Prices,
    subjects: &[Subject],
    mut offers: Vec<Offer>,
) -> Vec<Offer> {
    // Results of one instruction lie in one block, and share an operand.
    let keys = |offer: &Offer| {
        let (subject, block) = (offer.subject, flow[offer.seat].block);
        let each = offer.values.clone().into_iter().enumerate();
        each.filter(|each| matches!(each.1, Value::Node(_)))
            .map(move |value| (subject, block, value))
    };
    let mut partial = FxHashMap::<_, Vec<usize>>::default();
    let has_several = |offer: &Offer| subjects[offer.subject].outputs.len() > 1;
    for (place, offer) in offers.iter().enumerate().filter(|each| has_several(each.1)) {
        keys(offer).for_each(|key| partial.entry(key).or_default().push(place));
    }
    // Each new offer has one more result than the one that it is made from, so this ends.
    let mut place = 0;
    while let Some(offer) = offers.get(place).filter(|_| !partial.is_empty()) {
        let last = offer.roots.iter().map(|root| root.1.output).max();
        let mut partners =
            Vec::from_iter(keys(offer).filter_map(|key| partial.get(&key)).flatten());
        partners.retain(|&&other| Some(offers[other].roots[0].1.output) > last);
        partners.sort_unstable_by_key(|&&other| (offers[other].seat.abs_diff(offer.seat), other));
        partners.dedup();
        let joined = partners
            .iter()
            .take(MOST_PARTNERS)
            .filter_map(|&&other| offer.with(&offers[other], flow));
        let joined =
            Vec::from_iter(joined.map(|each| each.priced(flow, prices, &subjects[offer.subject])));
        offers.extend(joined);
        place += 1;
    }
    offers.retain(|offer| {
        let subject = &subjects[offer.subject];
        offer.is_complete(subject) && offer.keeps_timing(flow, subject)
    });
    offers
}
