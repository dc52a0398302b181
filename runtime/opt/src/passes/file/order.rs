//! Orders the sections that a compiler named after their functions, by declaring them early: a linker
//! places them as the file first names them. No code moves.
//!
//! Hot functions go together, as Pettis and Hansen chain them, so that they share the cache. The rest
//! go where most calls come within reach of a short form.
//! Legal when: nothing counts on the order. The first ordinary one stays, with all before it, since a
//! linker script may take it for the entry. Neighbours whose addresses the code takes stay together.
//! Ends because: the rounds are counted.

use super::File;
use rustc_hash::FxHashMap;
use tdopt_asm::machine::Opcode;
use tdopt_asm::template;
use tdopt_ir::{Extent, Uses, cost, tuning};

const MOST_ROUNDS: usize = 3;
/// How many of a group's partners are tried as its neighbours.
const MOST_PARTNERS: usize = 12;

/// Sections that stay together.
#[derive(Default)]
struct Group {
    sections: Vec<u32>,
    bytes: i64,
    /// How many of its instructions ran.
    work: f64,
    /// The calls that would be shorter if they were near, out of it and into it.
    calls: Vec<usize>,
}

/// Its two ends, each as a group and an offset in that.
struct Call {
    ends: [(usize, i64); 2],
    reach: i64,
}

struct Graph {
    groups: Vec<Group>,
    calls: Vec<Call>,
    /// How often control went between two groups.
    traffic: FxHashMap<(usize, usize), f64>,
}

pub(crate) fn order_functions(file: &mut File) -> bool {
    let Some((graph, first_statement)) = Graph::new(file) else {
        return false;
    };
    let mut order = graph.chained();
    let hot = order
        .iter()
        .take_while(|&&group| graph.is_hot(group))
        .count();
    let mut layout = Layout::new(&graph, &mut order);
    for _ in 0..MOST_ROUNDS {
        let cold = (0..graph.groups.len()).filter(|&group| !graph.is_hot(group));
        if cold.filter(|&group| layout.improve(group, hot)).count() == 0 {
            break;
        }
    }
    if order.is_sorted() {
        return false;
    }
    for &section in order
        .iter()
        .flat_map(|&group| &graph.groups[group].sections)
    {
        let name = file.source.sections[section as usize].name;
        file.edits.insert(
            first_statement,
            &[b"\t.pushsection\t", name, b",\"ax\"\n\t.popsection\n"].concat(),
        );
    }
    true
}

impl Graph {
    /// Also gives the statement that first names one of its sections. `None` if there is nothing to order.
    fn new(file: &File) -> Option<(Graph, u32)> {
        let (target, source, unit) = (file.target, file.source, file.unit);
        let is_ordinary = |extent: &&Extent| {
            let kind = |&name| source.section_kind(extent.section, name);
            extent.names.iter().find_map(kind) == Some(b".text.")
        };
        let sections = unit.extents.iter().map(|extent| extent.section);
        let ordinary = unit.extents.iter().filter(is_ordinary);
        let first_section = (ordinary.map(|extent| extent.section).min()).or(sections.min())?;
        let (mut groups, mut group_of) = (Vec::<Group>::new(), FxHashMap::default());
        // Whether the function before is free to move, if its address is taken.
        let mut leader = None;
        for (extent, &may_move) in unit.extents.iter().zip(&file.may_move) {
            let is_taken = extent.names.iter().any(|&name| {
                unit.uses(name)
                    .has(Uses::ADDRESS | Uses::OFFSET | Uses::BASE)
            });
            let follows = leader.filter(|_| is_taken);
            let is_free = may_move
                && extent.has_own_section(source)
                && extent.section > first_section
                && follows != Some(false);
            (is_free || follows != Some(true)).then_some(())?;
            leader = is_taken.then_some(is_free);
            if is_free && !group_of.contains_key(&extent.section) {
                groups.extend(follows.is_none().then(Group::default));
                groups.last_mut()?.sections.push(extent.section);
                group_of.insert(extent.section, groups.len() - 1);
            }
        }
        (groups.len() > 1).then_some(())?;
        let mut starts = vec![None; unit.extents.len()];
        let mut transfers = Vec::new();
        for (id, extent) in unit.ids().zip(&unit.extents) {
            let Some(&group) = group_of.get(&extent.section) else {
                continue;
            };
            starts[id.index()] = Some((group, groups[group].bytes));
            for index in extent.statements.clone() {
                let Some((opcode, operands)) = source.instruction(target, index) else {
                    continue;
                };
                let runs = file
                    .runs_of(id, index)
                    .filter(|&runs| runs >= tuning::COLD_RUNS)
                    .unwrap_or(0.0);
                let named = target
                    .info(opcode)
                    .destination_slot()
                    .and_then(|slot| operands[slot].symbol());
                let callee = named.and_then(|each| unit.function_named(each.symbol));
                transfers.extend(
                    callee
                        .map(|callee| (opcode, index, (group, groups[group].bytes), callee, runs)),
                );
                let bytes = template::size(target, source.features_at(index), opcode, operands);
                groups[group].bytes += i64::from(bytes.min(target.isa[opcode].linked_size.into()));
                groups[group].work += runs;
            }
        }
        let mut graph = Graph {
            groups,
            calls: Vec::new(),
            traffic: FxHashMap::default(),
        };
        for (opcode, index, from, callee, runs) in transfers {
            if let Some(to) = starts[callee.index()].filter(|to| to.0 != from.0) {
                graph.add([from, to], runs, near_reach(file, opcode, index));
            }
        }
        let first = source
            .statements
            .iter()
            .position(|each| group_of.contains_key(&each.section))?;
        // The directive that enters a section still lies in the one before.
        Some((graph, first.checked_sub(1)? as u32))
    }

    fn add(&mut self, ends: [(usize, i64); 2], runs: f64, reach: Option<i64>) {
        let [from, to] = ends.map(|end| end.0);
        *self
            .traffic
            .entry((from.min(to), from.max(to)))
            .or_default() += runs;
        if let Some(reach) = reach {
            [from, to]
                .into_iter()
                .for_each(|group| self.groups[group].calls.push(self.calls.len()));
            self.calls.push(Call { ends, reach });
        }
    }

    fn is_hot(&self, group: usize) -> bool {
        self.groups[group].work > 0.0
    }

    /// The hot groups in chains, the densest first, and then the others as they were.
    fn chained(&self) -> Vec<usize> {
        let mut chains = Vec::from_iter((0..self.groups.len()).map(|group| vec![group]));
        let mut chain_of = Vec::from_iter(0..self.groups.len());
        let mut edges = Vec::from_iter(
            self.traffic
                .iter()
                .filter(|(pair, runs)| **runs > 0.0 && self.is_hot(pair.0) && self.is_hot(pair.1)),
        );
        edges.sort_by(|a, b| b.1.total_cmp(a.1).then(a.0.cmp(b.0)));
        for (&(a, b), _) in edges {
            let (first, second) = (chain_of[a], chain_of[b]);
            if first != second {
                let mut rest = std::mem::take(&mut chains[second]);
                if self.is_in_front(&chains[first], a) {
                    chains[first].reverse();
                }
                if !self.is_in_front(&rest, b) {
                    rest.reverse();
                }
                rest.iter().for_each(|&group| chain_of[group] = first);
                chains[first].extend(rest);
            }
        }
        let density = |chain: &Vec<usize>| {
            let groups = || chain.iter().map(|&group| &self.groups[group]);
            groups().map(|each| each.work).sum::<f64>()
                / groups().map(|each| each.bytes).sum::<i64>().max(1) as f64
        };
        chains.sort_by(|a, b| density(b).total_cmp(&density(a)));
        chains.concat()
    }

    /// Whether a group lies nearer to the start of its chain than to the end.
    fn is_in_front(&self, chain: &[usize], group: usize) -> bool {
        let mut sides = chain.split(|&each| each == group).map(|side| {
            side.iter()
                .map(|&each| self.groups[each].bytes)
                .sum::<i64>()
        });
        sides.next() < sides.next()
    }
}

/// How far a transfer may go for a linker to shorten it.
fn near_reach(file: &File, opcode: Opcode, statement: u32) -> Option<i64> {
    let (bytes, reach) = file.target.isa[opcode]
        .near_size
        .filter(|_| file.is_relaxed)?;
    let shortest = cost::shortest(file.target, file.source.features_at(statement));
    (shortest <= bytes.into()).then_some(reach.into())
}

struct Layout<'a> {
    graph: &'a Graph,
    order: &'a mut Vec<usize>,
    /// Each group's place in the order, and its address.
    places: Vec<(usize, i64)>,
}

impl<'a> Layout<'a> {
    fn new(graph: &'a Graph, order: &'a mut Vec<usize>) -> Layout<'a> {
        let mut layout = Layout {
            graph,
            places: vec![(0, 0); order.len()],
            order,
        };
        layout.renumber();
        layout
    }

    fn renumber(&mut self) {
        let mut address = 0;
        for (place, &group) in self.order.iter().enumerate() {
            self.places[group] = (place, address);
            address += self.graph.groups[group].bytes;
        }
    }

    /// The calls out of the groups that lie so near a place that a change there may bear on them.
    fn calls_around(&self, place: usize, reach: i64) -> impl Iterator<Item = usize> {
        let address = self.places[self.order[place.min(self.order.len() - 1)]].1;
        let start = self.order.partition_point(|&each| {
            self.places[each].1 + self.graph.groups[each].bytes < address - reach
        });
        let near = self.order[start..]
            .iter()
            .take_while(move |&&each| self.places[each].1 < address + reach);
        near.flat_map(move |&group| {
            self.graph.groups[group]
                .calls
                .iter()
                .copied()
                .filter(move |&call| self.graph.calls[call].ends[0].0 == group)
        })
    }

    /// How many more calls are near if `group` goes before the one at `place`.
    fn gain(&self, group: usize, place: usize, reach: i64) -> i64 {
        let ((own, _), bytes) = (self.places[group], self.graph.groups[group].bytes);
        let moved = |each: usize| match self.places[each] {
            _ if each == group => {
                let before = place.checked_sub(1).map(|before| self.order[before]);
                let end = before.map_or(0, |before| {
                    self.places[before].1 + self.graph.groups[before].bytes
                });
                end - if own < place { bytes } else { 0 }
            }
            (at, address) => address + bytes * (i64::from(at >= place) - i64::from(at > own)),
        };
        let mut calls = self.graph.groups[group].calls.clone();
        calls.extend(
            self.calls_around(own, reach + bytes)
                .chain(self.calls_around(place, reach)),
        );
        calls.sort_unstable();
        calls.dedup();
        let change = |call: usize| {
            let Call {
                ends: [from, to],
                reach,
            } = self.graph.calls[call];
            let is_near = |address: &dyn Fn(usize) -> i64| {
                (address(from.0) + from.1 - address(to.0) - to.1).abs() < reach
            };
            i64::from(is_near(&moved)) - i64::from(is_near(&|each| self.places[each].1))
        };
        calls.into_iter().map(change).sum()
    }

    /// Moves a group beside one of its partners, though not among the `hot` first ones. Says whether that gained.
    fn improve(&mut self, group: usize, hot: usize) -> bool {
        let calls = || {
            self.graph.groups[group]
                .calls
                .iter()
                .map(|&call| &self.graph.calls[call])
        };
        let Some(reach) = calls().map(|call| call.reach).max() else {
            return false;
        };
        let mut partners = Vec::from_iter(
            calls()
                .flat_map(|call| call.ends)
                .map(|end| self.places[end.0].0),
        );
        partners.sort_unstable();
        partners.dedup();
        let own = self.places[group].0;
        let places = partners
            .iter()
            .step_by(partners.len().div_ceil(MOST_PARTNERS))
            .flat_map(|&place| [place, place + 1]);
        let places = places.filter(|&place| place >= hot && place != own && place != own + 1);
        let best = places
            .map(|place| (self.gain(group, place, reach), place))
            .max();
        let Some((_, place)) = best.filter(|best| best.0 > 0) else {
            return false;
        };
        self.order.remove(own);
        self.order.insert(place - usize::from(own < place), group);
        self.renumber();
        true
    }
}
