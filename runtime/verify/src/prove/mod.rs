//! Proves that a function does the same in both files.
//!
//! The two versions run side by side on terms. A node is a pair of places, one in each, with a state
//! that gives every register and private slot a term. Between nodes, both must make the same accesses
//! and calls, and take the same branches. A loop's head first guesses that the loop changes nothing,
//! and drops each guess that a back edge refutes. When no guess is left to drop, every edge brings an
//! instance of its node's state, so the checks hold for every run, by induction on its length.
//!
//! Ends because: a guess that is dropped never comes back, and steps are counted.

mod algebra;
mod calls;
mod memory;
mod merge;
mod segment;
mod solver;
mod walk;

use super::Effort;
use super::files::frame::Frame;
use super::files::{BEFORE, Contracts, Name, Position};
use algebra::{Algebra, Root, Tag, Term};
use merge::{State, Varying};
use rustc_hash::{FxHashMap, FxHashSet};
use solver::Solver;
use std::collections::{BTreeMap, BTreeSet};
use walk::{Place, Side};

/// Where paths may join, besides after each branch.
#[derive(Clone, Copy, PartialEq)]
enum Cuts {
    CommonLabels,
    AnyLabels,
    Branches,
}

/// Each way to cut, and whether it uses the solver. The cheapest comes first.
const ATTEMPTS: [(Cuts, bool); 5] = [
    (Cuts::CommonLabels, false),
    (Cuts::Branches, false),
    (Cuts::CommonLabels, true),
    (Cuts::Branches, true),
    (Cuts::AnyLabels, true),
];
/// The solver's work in a quick attempt: for any function, and for each of its instructions.
const SOLVER_WORK: (u64, u64) = (300_000, 2000);
const MOST_OPENED: usize = 8;

enum Failure {
    Stuck(String),
    /// Try again, and follow the calls to this function.
    Open(Name),
}

/// Returns why there is no proof, if there is none.
pub fn prove(
    contracts: &Contracts,
    function: usize,
    entries: [Position; 2],
    opened: &FxHashSet<Name>,
) -> Result<(), String> {
    let (effort, mut reasons) = (contracts.files.options.effort, Vec::new());
    let work =
        (SOLVER_WORK.0 * effort as u64 + SOLVER_WORK.1 * size(contracts, function)) * effort as u64;
    // The last one only helps where labels have been renamed, which the optimizer does not do.
    let count = ATTEMPTS.len() - usize::from(effort != Effort::Thorough);
    for (cuts, uses_solver) in ATTEMPTS.into_iter().take(count) {
        let mut opened = opened.clone();
        for _ in 0..MOST_OPENED {
            let with = |solver| attempt(contracts, function, entries, &opened, cuts, solver);
            let outcome = match uses_solver {
                false => with(None),
                true if effort == Effort::Thorough => with(Some(Solver::new(work))),
                true => {
                    with(Some(Solver::credulous())).and_then(|()| with(Some(Solver::new(work))))
                }
            };
            match outcome {
                Ok(()) => return Ok(()),
                Err(Failure::Open(name)) => drop(opened.insert(name)),
                Err(Failure::Stuck(reason)) => {
                    reasons.push((uses_solver, reason));
                    break;
                }
            }
        }
    }
    let best = reasons.iter().find(|reason| reason.0).or(reasons.first());
    Err(best.map_or_else(
        || "the calls do not correspond".into(),
        |reason| reason.1.clone(),
    ))
}

/// Its instructions, and a few more for each block.
fn size(contracts: &Contracts, function: usize) -> u64 {
    let blocks = &contracts.files.functions[BEFORE].list[function].blocks;
    blocks
        .iter()
        .map(|block| u64::from(block.last - block.first) + 5)
        .sum()
}

/// What all the segments of one attempt work with.
struct Shared<'a> {
    contracts: &'a Contracts<'a>,
    function: usize,
    entries: [Position; 2],
    frame: &'a Frame,
    opened: &'a FxHashSet<Name>,
    cuts: Cuts,
    algebra: Algebra,
    solver: Option<Solver>,
    entry_stack: Term,
    /// For each cell.
    garbage: Vec<Term>,
    steps_left: u64,
    /// The node being run, and how many variables it has made.
    node: usize,
    made: u64,
}

impl Shared<'_> {
    fn spend(&mut self, steps: u64) -> Result<(), Failure> {
        let left = self.steps_left.checked_sub(steps);
        self.steps_left =
            left.ok_or_else(|| Failure::Stuck("the proof takes too many steps".into()))?;
        Ok(())
    }
}

/// Orders the nodes so that forward edges ascend: how often the path that found the node went back,
/// and the block of the first file.
type Rank = (u32, u32, u32);

/// The node that an edge leaves, and its number there.
type Source = (usize, u32);

#[derive(Default)]
struct Node {
    rank: Rank,
    forward: BTreeMap<Source, State>,
    backward: BTreeMap<Source, State>,
    /// Where its last run led, and each edge's number.
    exits: Vec<(usize, u32)>,
    /// For the head of a loop: what it has learnt, and the state that it last ran from.
    varying: Option<Varying>,
    guess: Option<State>,
}

fn attempt(
    contracts: &Contracts,
    function: usize,
    entries: [Position; 2],
    opened: &FxHashSet<Name>,
    cuts: Cuts,
    solver: Option<Solver>,
) -> Result<(), Failure> {
    let files = contracts.files;
    let mut algebra = Algebra::default();
    let stack_pointer = files.target.stack_pointer().index();
    let cells: Vec<Term> = (files.cells.widths.iter().chain(&[64]).enumerate())
        .map(|(cell, &width)| {
            let root = if cell == stack_pointer {
                Root::Frame
            } else {
                Root::Argument
            };
            algebra.rooted(width, Tag::Entry, cell as u64, root, None)
        })
        .collect();
    let distinct = files.code[BEFORE]
        .owner(entries[BEFORE])
        .terms
        .distinct_pointers;
    algebra.distinct = distinct.iter().map(|reg| cells[reg.index()]).collect();
    let shared = Shared {
        contracts,
        function,
        entries,
        frame: &contracts.frames[function],
        opened,
        cuts,
        solver,
        entry_stack: cells[stack_pointer],
        garbage: files
            .cells
            .widths
            .iter()
            .map(|&width| algebra.garbage(width))
            .collect(),
        algebra,
        steps_left: 100 * size(contracts, function) + 30_000,
        node: 0,
        made: 0,
    };
    let sides = entries.map(|at| Side {
        place: Place {
            at,
            function,
            calls: Default::default(),
            has_left: false,
        },
        cells: cells.clone(),
        slots: Default::default(),
    });
    let mut graph = Graph {
        shared,
        nodes: Vec::new(),
        by_places: FxHashMap::default(),
        due: BTreeSet::new(),
        loops: BTreeSet::new(),
    };
    graph.arrive(
        None,
        State {
            sides,
            facts: Default::default(),
            touched: Vec::new(),
        },
    );
    graph.solve()
}

struct Graph<'a> {
    shared: Shared<'a>,
    nodes: Vec<Node>,
    by_places: FxHashMap<[Place; 2], usize>,
    due: BTreeSet<(Rank, usize)>,
    /// The heads whose guesses have yet to be held against their back edges.
    loops: BTreeSet<usize>,
}

impl Graph<'_> {
    fn solve(&mut self) -> Result<(), Failure> {
        let isa = self.shared.contracts.files.target.isa;
        while !self.due.is_empty() {
            while let Some((_, index)) = self.due.pop_first() {
                self.run(index)?;
            }
            for index in std::mem::take(&mut self.loops) {
                let node = &mut self.nodes[index];
                if node.forward.is_empty() {
                    continue;
                }
                let states: Vec<&State> = node.forward.values().collect();
                let algebra = &mut self.shared.algebra;
                let guess = node
                    .guess
                    .get_or_insert_with(|| merge::merge(algebra, isa, index, &states, None));
                // The first run from a head may have relied on facts, which a loop does not keep.
                let mut has_changed = !guess.facts.is_empty() || !guess.touched.is_empty();
                let varying = node.varying.get_or_insert_default();
                for back in node.backward.values() {
                    has_changed |= merge::refine(algebra, isa, guess, back, varying);
                }
                self.shared.spend(4 * node.backward.len() as u64)?;
                if has_changed {
                    self.due.insert((node.rank, index));
                }
            }
        }
        Ok(())
    }

    /// Runs a node, and withdraws the edges that only an earlier guess led to.
    fn run(&mut self, index: usize) -> Result<(), Failure> {
        let mut exits = Vec::new();
        if !self.nodes[index].forward.is_empty() {
            let state = self.merged(index)?;
            self.shared.node = index;
            for (number, state) in segment::run(&mut self.shared, state)? {
                exits.push((self.arrive(Some((index, number)), state), number));
            }
        }
        exits.sort_unstable();
        for (target, number) in std::mem::take(&mut self.nodes[index].exits) {
            let (node, source) = (&mut self.nodes[target], (index, number));
            if exits.binary_search(&(target, number)).is_ok()
                || node.backward.remove(&source).is_some()
            {
                continue;
            }
            // A state needs a forward edge to start from, even one that is out of date.
            if node.forward.len() > 1 || node.backward.is_empty() {
                if let Some(state) = node
                    .forward
                    .remove(&source)
                    .filter(|_| node.forward.is_empty())
                {
                    self.by_places.remove(&state.sides.map(|side| side.place));
                }
                self.due.insert((node.rank, target));
            }
        }
        self.nodes[index].exits = exits;
        Ok(())
    }

    fn merged(&mut self, index: usize) -> Result<State, Failure> {
        let (node, isa) = (
            &mut self.nodes[index],
            self.shared.contracts.files.target.isa,
        );
        self.shared.spend(4 * node.forward.len() as u64)?;
        let states: Vec<&State> = node.forward.values().collect();
        let state = merge::merge(
            &mut self.shared.algebra,
            isa,
            index,
            &states,
            node.varying.as_ref(),
        );
        if node.varying.is_some() {
            node.guess = Some(state.clone());
            self.loops.insert(index);
        }
        Ok(state)
    }

    fn arrive(&mut self, source: Option<Source>, state: State) -> usize {
        let places = [0, 1].map(|which| state.sides[which].place.clone());
        let from = source.map(|source| (self.nodes[source.0].rank, source.0));
        let index = *self.by_places.entry(places).or_insert(self.nodes.len());
        if index == self.nodes.len() {
            let rank = self.rank(&state.sides[BEFORE].place, from.map(|from| from.0));
            self.nodes.push(Node {
                rank,
                ..Node::default()
            });
        }
        let node = &mut self.nodes[index];
        let is_forward = from.is_none_or(|from| from < (node.rank, index));
        let edges = if is_forward {
            &mut node.forward
        } else {
            &mut node.backward
        };
        let source = source.unwrap_or((usize::MAX, 0));
        if edges.get(&source) == Some(&state) {
            return index;
        }
        edges.insert(source, state);
        if is_forward {
            self.due.insert((node.rank, index));
        } else {
            self.loops.insert(index);
        }
        index
    }

    fn rank(&self, place: &Place, from: Option<Rank>) -> Rank {
        let functions = &self.shared.contracts.files.functions[BEFORE].list;
        let block = |function: usize, at: Position| {
            let function = &functions[function];
            let mut starts = (0..=at).rev().take(10_000);
            starts
                .find_map(|first| function.block_at.get(&first).copied())
                .unwrap_or(0)
        };
        let inner = block(place.function, place.at);
        let own = place.calls.first().map_or((inner, 0), |&(site, caller)| {
            (block(caller, site), inner + 1)
        });
        let laps = from.map_or(0, |from| from.0 + u32::from(own < (from.1, from.2)));
        (laps, own.0, own.1)
    }
}
