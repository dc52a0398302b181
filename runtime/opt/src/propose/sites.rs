//! The pieces of a whole program that run often, each shape once, and where they are.

use super::{Limits, Survey};
use crate::passes::select::behaviour::Snapshot;
use crate::passes::select::behaviour::flow::{Flow, Nodes};
use crate::passes::select::behaviour::pieces::{self, Piece, Reach, Site};
use crate::passes::select::price::Prices;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};
use std::collections::BTreeMap;
use std::sync::Arc;

/// Only so many of the busiest values are the roots of pieces, and none that runs for a smaller share
/// of the program's cycles.
const MOST_ROOTS: usize = 30_000;
const LEAST_SHARE: f64 = 1e-6;
/// The most values of the same inputs that are paired with each other.
const MOST_PAIRED: usize = 5;

/// A function.
pub struct Area {
    /// Its place among the surveys.
    pub file: usize,
    pub calls: f64,
    pub flow: Flow,
    /// Each with the number of its piece, in the order of their roots.
    pub sites: Vec<(Site, usize)>,
}

/// The sites of an area that one instruction would compute: one for each result.
pub struct Group {
    pub area: usize,
    pub sites: SmallVec<[usize; 2]>,
}

pub struct Program {
    pub areas: Vec<Area>,
    pub pieces: Vec<Arc<Piece>>,
    pub cycles: f64,
}

impl Program {
    pub fn new(prices: Prices, surveys: &[Survey], limits: Limits) -> Program {
        let (mut seen, mut cycles) = (FxHashSet::default(), 0.0);
        let mut snapshots: Vec<(usize, f64, &Snapshot)> = Vec::new();
        for (file, survey) in surveys.iter().enumerate() {
            for each in &survey.functions {
                if each.key.as_ref().is_none_or(|key| seen.insert(key)) {
                    cycles += each.calls * each.cycles;
                    snapshots.extend(each.snapshot.as_deref().map(|own| (file, each.calls, own)));
                }
            }
        }
        let mut runs = Vec::from_iter(snapshots.iter().flat_map(|&(_, calls, snapshot)| {
            let nodes = snapshot.flow.nodes.iter();
            nodes.map(move |node| calls * node.weight)
        }));
        runs.sort_unstable_by(|a, b| b.total_cmp(a));
        let fewest_runs = (LEAST_SHARE * cycles).max(runs.get(MOST_ROOTS).copied().unwrap_or(0.0));
        let reach = Reach {
            inputs: limits.inputs,
            loads: limits.may_load,
            stores: limits.may_store,
            price: Some(prices.simple).filter(|_| limits.outputs == 1),
            is_early: false,
        };
        let (mut numbers, mut all) = (FxHashMap::default(), Vec::new());
        let area = |(file, calls, Snapshot { function, flow }): (usize, f64, &Snapshot)| {
            let mut sites = Vec::new();
            let visit = |site: Site, piece: Piece| {
                if calls * flow[site.root].weight >= fewest_runs {
                    let number = numbers.entry(Arc::new(piece)).or_insert_with_key(|piece| {
                        all.push(Arc::clone(piece));
                        all.len() - 1
                    });
                    sites.push((site, *number));
                }
            };
            pieces::each(
                (prices.target, function),
                flow,
                (reach, prices.simple),
                visit,
            );
            Area {
                file,
                calls,
                flow: flow.clone(),
                sites,
            }
        };
        Program {
            areas: snapshots.into_iter().map(area).collect(),
            pieces: all,
            cycles,
        }
    }

    /// Each site alone and, for two results, the pairs in one block that have the same inputs.
    pub fn groups(&self, outputs: usize) -> Vec<Group> {
        let mut groups = Vec::new();
        for (area, Area { flow, sites, .. }) in self.areas.iter().enumerate() {
            let mut by_inputs = BTreeMap::<_, Vec<usize>>::new();
            for (place, (site, piece)) in sites.iter().enumerate() {
                let mut add = |sites| groups.push(Group { area, sites });
                add(smallvec![place]);
                if outputs > 1 && self.pieces[*piece].formula.access.is_none() {
                    let mut inputs: Nodes = site.inputs.clone();
                    inputs.sort_unstable();
                    let earlier = by_inputs
                        .entry((flow[site.root].block, inputs))
                        .or_default();
                    for &other in earlier.iter().rev().take(MOST_PAIRED) {
                        add(smallvec![other, place]);
                    }
                    earlier.push(place);
                }
            }
        }
        groups
    }
}
