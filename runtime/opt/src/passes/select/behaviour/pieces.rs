//! Enumerates the small convex pieces of a function's data flow: a value, and all that lies between
//! it and a few others.

use super::flow::{Flow, NodeId, Nodes, Sort};
use super::formula::{Formula, Kind, Outcome, StepId};
use super::samples::Row;
use super::subject::MOST_INPUTS;
use smallvec::SmallVec;
use tdopt_asm::machine::Target;
use tdopt_ir::Function;
use tdopt_ir::alias::{Base, Location, must_precede};
use tdopt_ir::analysis::cfg::Cfg;
use tdopt_ir::analysis::known_bits::KnownBits;

/// Of the ways to cut a value off from the rest, so many of the nearest and of the furthest are kept.
const KEPT_CUTS: usize = 10;
const DEEPEST: u8 = 48;
const MOST_NODES: usize = 96;
/// The most instructions that a load moves past.
const FURTHEST_LOAD: u32 = 64;
/// A piece must cost this much more than an instruction, in instructions, if each value with several
/// readers is shared out among them.
const LEAST_GAIN: f64 = 0.45;

/// What some code computes, with all that a match may rely on. Equal pieces have the same matches.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Piece {
    pub formula: Formula,
    pub inputs: SmallVec<[KnownBits; 3]>,
    /// The bits of the result that matter.
    pub wanted: u64,
    /// It is dear enough to pay for a register with a number in it.
    pub may_hold_numbers: bool,
}

/// Where a piece is.
#[derive(Clone, Debug)]
pub struct Site {
    pub root: NodeId,
    /// In the order of the piece's.
    pub inputs: Nodes,
    /// The nodes that it computes, the root last.
    pub cone: SmallVec<[NodeId; 8]>,
    /// The registers with numbers in them that it reads, and that are there at the root.
    pub numbers: Nodes,
    pub load: Option<NodeId>,
    /// How many inputs would have to live across a call, or into a loop, for its sake.
    pub distant: u8,
    /// Its cost, with each value shared out among its readers.
    pub share: f64,
}

/// Which pieces are wanted.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reach {
    pub inputs: usize,
    pub loads: bool,
    pub stores: bool,
    /// The price of the cheapest instruction that might stand for one. With `None`, any piece will do.
    pub price: Option<f64>,
    /// Only those with a branch or a table in them.
    pub is_early: bool,
}

impl Piece {
    pub fn row(&self, inputs: [u64; MOST_INPUTS], loaded: u64, room: &mut Vec<u64>) -> Row {
        let Outcome { result, address } = self.formula.eval(&inputs, loaded, room);
        let result = result & self.wanted;
        Row {
            inputs,
            loaded,
            outcome: Outcome { result, address },
        }
    }
}

const NO_LOAD: NodeId = NodeId::MAX;

#[derive(Clone, Copy, PartialEq)]
struct Cut {
    /// Sorted, and as many as `count`.
    leaves: [NodeId; MOST_INPUTS],
    count: u8,
    depth: u8,
    /// The nodes above the leaves, each as often as there are paths to it.
    size: u16,
    load: NodeId,
    is_special: bool,
}

impl Cut {
    const EMPTY: Cut = Cut {
        leaves: [0; MOST_INPUTS],
        count: 0,
        depth: 0,
        size: 0,
        load: NO_LOAD,
        is_special: false,
    };

    fn at(node: NodeId) -> Cut {
        let mut cut = Cut::EMPTY;
        (cut.leaves[0], cut.count) = (node, 1);
        cut
    }

    fn leaves(&self) -> &[NodeId] {
        &self.leaves[..usize::from(self.count)]
    }

    fn with(mut self, other: &Cut, most: usize) -> Option<Cut> {
        (self.load == other.load || self.load.max(other.load) == NO_LOAD).then_some(())?;
        for &leaf in other.leaves() {
            let (count, at) = (
                usize::from(self.count),
                self.leaves().partition_point(|&own| own < leaf),
            );
            if at == count || self.leaves[at] != leaf {
                (count < most).then_some(())?;
                self.leaves.copy_within(at..count, at + 1);
                (self.leaves[at], self.count) = (leaf, self.count + 1);
            }
        }
        Some(Cut {
            depth: self.depth.max(other.depth),
            size: self.size.saturating_add(other.size),
            load: self.load.min(other.load),
            is_special: self.is_special | other.is_special,
            ..self
        })
    }
}

/// Leaves each set of leaves once. Of too many, the smallest stay, and the largest with few leaves.
fn thin(cuts: &mut Vec<Cut>) {
    cuts.sort_unstable_by_key(|cut| {
        (
            cut.count,
            cut.leaves,
            cut.load,
            !cut.size,
            cut.depth,
            cut.is_special,
        )
    });
    cuts.dedup_by_key(|cut| (cut.count, cut.leaves, cut.load));
    if cuts.len() > 2 * KEPT_CUTS {
        cuts.sort_by_key(|cut| (cut.count, !cut.size));
        cuts[KEPT_CUTS..].sort_by_key(|cut| cut.size);
        cuts.truncate(2 * KEPT_CUTS);
    }
}

struct Cutter<'a> {
    target: &'a Target,
    function: &'a Function,
    cfg: &'a Cfg,
    flow: &'a Flow,
    reach: Reach,
    simple: f64,
    /// For each node, the last piece that had it, and its step there.
    steps: Vec<(u32, StepId)>,
    pieces: u32,
}

/// Visits the pieces of a function, those with earlier roots first. `simple` is the price of a copy.
pub fn each(
    (target, function): (&Target, &Function),
    flow: &Flow,
    (reach, simple): (Reach, f64),
    mut visit: impl FnMut(Site, Piece),
) {
    let cfg = function.cfg();
    let mut cutter = Cutter {
        target,
        function,
        cfg: &cfg,
        flow,
        reach,
        simple,
        steps: vec![(0, 0); flow.nodes.len()],
        pieces: 0,
    };
    let (mut all, mut starts) = (Vec::<Cut>::new(), vec![0]);
    let (mut cuts, mut wider) = (Vec::new(), Vec::new());
    for (id, is_wanted) in (0..).zip(cutter.wanted()) {
        let node = &flow[id];
        cuts.clear();
        cuts.extend(is_wanted.then_some(Cut {
            load: if node.sort == Sort::Load { id } else { NO_LOAD },
            is_special: matches!(node.sort, Sort::Choice | Sort::Lookup),
            ..Cut::EMPTY
        }));
        for &input in node.inputs.iter().filter(|_| is_wanted) {
            let below = &all[starts[input as usize]..starts[input as usize + 1]];
            let is_usable = |cut: &&Cut| cutter.may_extend(id, cut);
            for other in below.iter().chain([&Cut::at(input)]).filter(is_usable) {
                wider.extend(
                    cuts.iter()
                        .filter_map(|cut: &Cut| cut.with(other, reach.inputs)),
                );
            }
            thin(&mut wider);
            std::mem::swap(&mut cuts, &mut wider);
            wider.clear();
        }
        for cut in &mut cuts {
            (cut.depth, cut.size) = (cut.depth + 1, cut.size.saturating_add(1));
            if let Some((site, piece)) = cutter.piece(id, cut) {
                visit(site, piece);
            }
        }
        all.extend_from_slice(&cuts);
        starts.push(all.len());
    }
}

impl Cutter<'_> {
    /// Whether each node may lie in a piece.
    fn wanted(&self) -> Vec<bool> {
        let nodes = &self.flow.nodes;
        let is_open = |node: &super::flow::Node| {
            node.formula.is_some()
                && match node.sort {
                    Sort::Load => self.reach.loads,
                    Sort::Store => self.reach.stores,
                    Sort::Offset(_) => self.reach.loads || self.reach.stores,
                    _ => true,
                }
        };
        if !self.reach.is_early {
            return nodes.iter().map(is_open).collect();
        }
        let mut is_wanted = Vec::with_capacity(nodes.len());
        for node in nodes {
            let follows = node.inputs.iter().any(|&input| is_wanted[input as usize]);
            is_wanted.push(
                is_open(node) && (follows || matches!(node.sort, Sort::Choice | Sort::Lookup)),
            );
        }
        for (id, node) in nodes.iter().enumerate().rev() {
            if is_wanted[id] {
                (node.inputs.iter())
                    .for_each(|&input| is_wanted[input as usize] = is_open(&self.flow[input]));
            }
        }
        is_wanted
    }

    fn is_at_hand(&self, node: NodeId, root: NodeId) -> bool {
        self.cfg
            .dominates(self.flow[node].block, self.flow[root].block)
    }

    /// Whether a cut of one of its inputs may be part of one of `root`.
    fn may_extend(&self, root: NodeId, cut: &Cut) -> bool {
        let node = &self.flow[root];
        let may_load = || {
            self.flow[cut.load].block == node.block
                && !matches!(node.sort, Sort::Store | Sort::Choice)
        };
        cut.depth < DEEPEST
            && (cut.load == NO_LOAD || may_load())
            && (node.sort != Sort::Choice
                || cut.leaves().iter().all(|&leaf| self.is_at_hand(leaf, root)))
    }

    fn piece(&mut self, root: NodeId, cut: &Cut) -> Option<(Site, Piece)> {
        let node = &self.flow[root];
        let is_wanted =
            node.is_in_code() && cut.count > 0 && (cut.is_special || !self.reach.is_early);
        let least = self
            .reach
            .price
            .map(|price| (price + LEAST_GAIN * self.simple) * node.weight);
        let alone = || node.cost + self.share_of_reads(root);
        (is_wanted && (cut.size > 1 || cut.is_special || least <= Some(alone()))).then_some(())?;
        self.pieces += 1;
        let mut site = Site {
            root,
            inputs: Nodes::new(),
            cone: SmallVec::new(),
            numbers: Nodes::new(),
            load: Some(cut.load).filter(|&load| load != NO_LOAD),
            distant: 0,
            share: node.cost,
        };
        let mut formula = Formula::default();
        formula.result = self.write(&mut formula, &mut site, cut, root)?;
        // A leaf may hide the load, or another leaf.
        let is_whole = site.inputs.len() == cut.leaves().len()
            && site
                .load
                .is_none_or(|load| site.cone.contains(&load) && self.may_fold(&site, load));
        (is_whole && (cut.is_special || least <= Some(site.share))).then_some(())?;
        site.inputs
            .iter()
            .all(|&input| self.is_at_hand(input, root))
            .then_some(())?;
        let is_near = |input: &NodeId| {
            let mut near = site.cone.iter().map(|&id| &self.flow[id]);
            near.any(|each| each.stretch == node.stretch && each.inputs.contains(input))
        };
        site.distant = site.inputs.iter().filter(|input| !is_near(input)).count() as u8;
        let spare = least.map_or(f64::INFINITY, |least| site.share - least);
        let piece = Piece {
            formula,
            inputs: site
                .inputs
                .iter()
                .map(|&input| self.flow[input].known)
                .collect(),
            wanted: node.wanted,
            may_hold_numbers: cut.is_special
                || node.within.is_some()
                || !site.numbers.is_empty()
                || spare >= self.simple * node.weight,
        };
        Some((site, piece))
    }

    /// A node's share of the constants and branches that it needs.
    fn share_of_reads(&self, id: NodeId) -> f64 {
        let reads = self.flow[id].reads.iter().map(|&read| &self.flow[read]);
        let own = reads.filter(|read| read.constant.is_some() || read.sort == Sort::Branch);
        own.map(|read| read.cost / f64::from(read.readers)).sum()
    }

    fn write(
        &mut self,
        formula: &mut Formula,
        site: &mut Site,
        cut: &Cut,
        id: NodeId,
    ) -> Option<StepId> {
        let (flow, (piece, step)) = (self.flow, self.steps[id as usize]);
        let (node, is_leaf) = (&flow[id], cut.leaves().contains(&id));
        if !is_leaf && id != site.root && node.is_in_code() {
            site.share += node.cost / f64::from(node.readers);
        }
        if piece == self.pieces {
            return Some(step);
        }
        let step = if is_leaf {
            site.inputs.push(id);
            formula.push(node.known.width, Kind::Input(site.inputs.len() as u32 - 1))
        } else {
            let inputs = node
                .inputs
                .iter()
                .map(|&input| self.write(formula, site, cut, input));
            let inputs: SmallVec<[StepId; 4]> = inputs.collect::<Option<_>>()?;
            (site.cone.len() < MOST_NODES).then_some(())?;
            site.cone.push(id);
            site.share += self.share_of_reads(id);
            let is_number = |&&read: &&NodeId| {
                flow[read].constant.is_some() && self.is_at_hand(read, site.root)
            };
            let numbers = Nodes::from_iter(node.reads.iter().filter(is_number).copied());
            site.numbers.extend(numbers);
            formula.splice(node.formula.as_ref()?, &inputs)
        };
        self.steps[id as usize] = (self.pieces, step);
        Some(step)
    }

    /// Whether a load may be done where the root is, and nowhere else.
    fn may_fold(&self, site: &Site, load: NodeId) -> bool {
        let (target, flow) = (self.target, self.flow);
        let (from, to) = (flow[load].place, flow[site.root].place);
        let insts = &self.function[flow[load].block].insts;
        let located = |place: u32| {
            let inst = &insts[place as usize];
            let start = inst.address(target).filter(|start| start.0.is_virtual());
            let start = start.map(|(base, offset)| (Base::Value(base.0.into()), offset));
            (inst, Location::of(target, inst, start))
        };
        let is_obstacle = |place: u32| {
            let (inst, info) = (
                &insts[place as usize],
                target.info(insts[place as usize].opcode),
            );
            inst.is_boundary()
                || info.record.has_side_effects
                || info.record.is_opaque
                || (info.accesses_memory() && must_precede(located(from), located(place)))
        };
        // An access that may be volatile must go for sure, so nothing else may read what follows from it.
        let is_private = || {
            let mut tainted = Nodes::from_slice(&[load]);
            for &id in site.cone.iter().filter(|&&id| id != load) {
                if flow[id].inputs.iter().any(|input| tainted.contains(input)) {
                    tainted.push(id);
                }
            }
            let mut each = tainted.iter().filter(|&&id| id != site.root);
            each.all(|&id| {
                let reads = site.cone.iter().flat_map(|&reader| &flow[reader].reads);
                reads.filter(|&&read| read == id).count() == flow[id].readers as usize
            })
        };
        to - from <= FURTHEST_LOAD
            && !(from + 1..to).any(is_obstacle)
            && (insts[from as usize].is_free_access() || is_private())
    }
}
