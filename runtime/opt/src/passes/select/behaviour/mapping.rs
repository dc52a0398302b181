//! Chooses among offers, so that what the function then computes costs little.
//!
//! Each value counts its readers, and so a change shows at once all that it saves and all that it
//! brings back. Values are visited from the inputs on, which finds the best cover of a tree. A value
//! with several readers goes only if all of them change, so ties are first broken toward change.

use super::flow::{Flow, NodeId, Sort};
use super::offers::Offer;
use tdopt_ir::tuning;

/// An offer's place, or `None` for the code as it stands.
type Way = Option<u32>;

pub struct Mapping<'a> {
    flow: &'a Flow,
    offers: &'a [&'a Offer],
    ways: Vec<Way>,
    readers: Vec<u32>,
    /// For each offer, how many live values it computes.
    takers: Vec<u8>,
    /// For each load, how often it is done, and how many such runs are one too many.
    runs: Vec<u8>,
    repeated_loads: i32,
    /// What it costs beyond the code as it stands.
    pub cost: f64,
}

impl<'a> Mapping<'a> {
    /// The code as it stands.
    pub fn new(flow: &'a Flow, offers: &'a [&'a Offer]) -> Mapping<'a> {
        Mapping {
            flow,
            offers,
            ways: vec![None; flow.nodes.len()],
            readers: flow.nodes.iter().map(|node| node.readers).collect(),
            takers: vec![0; offers.len()],
            runs: vec![1; flow.nodes.len()],
            repeated_loads: 0,
            cost: 0.0,
        }
    }

    pub fn best(flow: &'a Flow, offers: &'a [&'a Offer]) -> Mapping<'a> {
        let last = |offer: &Offer| offer.roots.iter().map(|root| root.0).max();
        let mut order = Vec::from_iter(0..offers.len() as u32);
        order.sort_by_key(|&place| last(offers[place as usize]));
        let mut mapping = Mapping::new(flow, offers);
        for reluctance in [-tuning::RELUCTANCE, tuning::RELUCTANCE, tuning::RELUCTANCE] {
            for &place in &order {
                mapping.improve(place, reluctance);
            }
        }
        // Readers that changed together may each be needed, and gain nothing together.
        match mapping.cost < 0.0 {
            true => mapping,
            false => Mapping::new(flow, offers),
        }
    }

    /// Takes an offer, or goes back on it, if that is better.
    fn improve(&mut self, place: u32, reluctance: f64) {
        let offer = self.offers[place as usize];
        let is_taken = offer
            .roots
            .iter()
            .all(|root| self.ways[root.0 as usize] == Some(place));
        let is_rival = offer
            .roots
            .iter()
            .any(|root| self.ways[root.0 as usize].is_some());
        let margin = match (is_taken, is_rival) {
            (true, _) => -reluctance,
            (false, true) => reluctance.abs(),
            (false, false) => reluctance,
        };
        let way = Some(place).filter(|_| !is_taken);
        if offer.roots.iter().all(|root| self.is_live(root.0)) {
            self.change(offer, way, |rise| rise + margin * offer.cost < 0.0);
        }
    }

    /// Gives an offer's roots another way, and keeps it if `is_kept` says so of the rise in cost.
    /// Returns that rise, which is infinite if a load would be done twice.
    fn change(&mut self, offer: &Offer, way: Way, is_kept: impl FnOnce(f64) -> bool) -> f64 {
        let before = self.cost;
        let old = smallvec::SmallVec::<[Way; 3]>::from_iter(
            offer.roots.iter().map(|root| self.switch(root.0, way)),
        );
        let rise = match self.repeated_loads {
            0 => self.cost - before,
            _ => f64::INFINITY,
        };
        if !is_kept(rise) {
            for (root, way) in offer.roots.iter().zip(old).rev() {
                self.switch(root.0, way);
            }
            self.cost = before;
        }
        rise
    }

    /// What it would add to the cost to take an offer, or to go back on one that is taken.
    pub fn rise(&mut self, place: usize) -> f64 {
        let way = Some(place as u32).filter(|_| self.takers[place] == 0);
        self.change(self.offers[place], way, |_| false)
    }

    fn switch(&mut self, id: NodeId, way: Way) -> Way {
        let old = std::mem::replace(&mut self.ways[id as usize], way);
        if self.is_live(id) {
            self.count(id, way, true);
            self.count(id, old, false);
        }
        old
    }

    /// Adds one way to compute a node to what is done, or takes it away.
    fn count(&mut self, id: NodeId, way: Way, is_added: bool) {
        let (flow, offers) = (self.flow, self.offers);
        let Some(place) = way.map(|place| place as usize) else {
            self.pay(
                flow[id].cost,
                Some(id).filter(|_| flow[id].sort == Sort::Load),
                is_added,
            );
            return (flow[id].reads.iter()).for_each(|&read| self.read(read, is_added));
        };
        let takers = &mut self.takers[place];
        *takers = if is_added { *takers + 1 } else { *takers - 1 };
        if *takers == u8::from(is_added) {
            self.pay(offers[place].cost, offers[place].load, is_added);
            offers[place]
                .reads()
                .for_each(|read| self.read(read, is_added));
        }
    }

    fn pay(&mut self, cost: f64, load: Option<NodeId>, is_added: bool) {
        self.cost += if is_added { cost } else { -cost };
        if let Some(runs) = load.map(|load| &mut self.runs[load as usize]) {
            let before = runs.saturating_sub(1);
            *runs = if is_added { *runs + 1 } else { *runs - 1 };
            self.repeated_loads += i32::from(runs.saturating_sub(1)) - i32::from(before);
        }
    }

    fn read(&mut self, id: NodeId, is_added: bool) {
        let readers = &mut self.readers[id as usize];
        *readers = if is_added { *readers + 1 } else { *readers - 1 };
        if *readers == u32::from(is_added) {
            self.count(id, self.ways[id as usize], is_added);
        }
    }

    /// What would be saved if these values were had for nothing, from these others.
    pub fn freed(&mut self, roots: &[NodeId], inputs: &[NodeId]) -> f64 {
        if !roots.iter().all(|&id| self.is_live(id)) {
            return 0.0;
        }
        let before = self.cost;
        // A root stays, even if only another one reads it.
        let held = || roots.iter().chain(inputs);
        held().for_each(|&id| self.read(id, true));
        (roots.iter()).for_each(|&id| self.count(id, self.ways[id as usize], false));
        let saved = before - self.cost;
        (roots.iter()).for_each(|&id| self.count(id, self.ways[id as usize], true));
        held().for_each(|&id| self.read(id, false));
        self.cost = before;
        saved
    }

    /// Whether the code's own instruction still computes a value.
    pub fn is_as_written(&self, id: NodeId) -> bool {
        self.ways[id as usize].is_none() && (self.is_live(id) || !self.flow[id].is_in_code())
    }

    pub fn is_live(&self, id: NodeId) -> bool {
        self.readers[id as usize] > 0
    }

    /// Whether an offer computes this one of its roots.
    pub fn is_computed_by(&self, id: NodeId, place: usize) -> bool {
        self.is_live(id) && self.ways[id as usize] == Some(place as u32)
    }

    /// The places of the offers that are taken.
    pub fn taken(&self) -> Vec<usize> {
        (0..self.offers.len())
            .filter(|&place| self.takers[place] > 0)
            .collect()
    }
}
