//! Tests a function: runs both versions on the same invented inputs, and compares their events.
//!
//! The first file runs first. It invents memory and the results of calls as it needs them, and
//! records how its values came from those. The second must then do the same things in the same
//! world. Each way that a branch has not yet gone suggests new inputs.
//!
//! Ends because: each such way is tried only a few times, and steps are counted.

mod control;
mod events;
mod inputs;
mod machine;
mod memory;
mod nests;
mod trace;

use super::files::{AFTER, BEFORE, Contracts, Interface, Name, Position};
use super::{Difference, Verdict, mix};
use control::Patience;
use inputs::Inputs;
use machine::Machine;
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::RefCell;
use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::rc::Rc;
use trace::{End, Trace, Used};

/// A quick search has so many seeds, and so many steps: for any function, and for each instruction.
const SEEDS: u64 = 8;
const STEPS: (u64, u64) = (4000, 240);
/// What starting a run costs, in steps.
const STEPS_PER_RUN: u64 = 80;
const USUAL_ITERATIONS: u32 = 24;
/// A loop with a fixed count shows nothing until it ends, so a few runs get this long.
const LONG_RUN: u64 = 50_000;
/// How many entries a trace may hold: for any function, and for each instruction. A call invents a
/// value for each register, so steps alone do not bound the memory.
const ENTRIES: (u64, u64) = (500_000, 64);
const TRIES: u32 = 6;
const MOST_OPENED: usize = 64;

struct Trial<'t> {
    contracts: &'t Contracts<'t>,
    function: usize,
    entries: [Position; 2],
    opened: FxHashSet<Name>,
    /// The accesses of the second file's transformed nests.
    reshaped: FxHashSet<Position>,
    interfaces: RefCell<FxHashMap<(usize, Position), Rc<Interface>>>,
}

/// What new inputs are meant to bring about.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Aim {
    Edge(Position, Position),
    /// Two accesses, whose order the second file changes, have the same address.
    Overlap(Position, Position),
}

#[derive(Default)]
struct Search {
    queue: VecDeque<(Aim, Inputs)>,
    tries: FxHashMap<Aim, u32>,
    met: FxHashSet<Aim>,
    /// The places that a run reached before something that was compared.
    reached: FxHashSet<Position>,
    complete_runs: u32,
    /// Those that were cut short in code that none had compared.
    fruitless_runs: u64,
}

/// `unproved` says why there is no proof.
pub fn test(
    contracts: &Contracts,
    function: usize,
    entries: [Position; 2],
    opened: FxHashSet<Name>,
    unproved: String,
) -> Verdict {
    let mut trial = Trial {
        contracts,
        function,
        entries,
        opened,
        reshaped: nests::reshaped(contracts.files, entries[AFTER]),
        interfaces: RefCell::default(),
    };
    for _ in 0..MOST_OPENED {
        match trial.search(&unproved) {
            Ok(verdict) => return verdict,
            Err(callee) => drop(trial.opened.insert(callee)),
        }
    }
    Verdict::Undecided("the calls do not correspond".into())
}

impl Trial<'_> {
    fn interface(&self, (function, position): (usize, Position)) -> Rc<Interface> {
        let mut known = self.interfaces.borrow_mut();
        known
            .entry((function, position))
            .or_insert_with(|| Rc::new(self.contracts.interface(function, position)))
            .clone()
    }

    fn first_run(&self, inputs: &Inputs, patience: Patience) -> Trace {
        let mut trace = Trace {
            nests: (!self.reshaped.is_empty()).then(Default::default),
            ..Trace::default()
        };
        Machine::new(self, inputs, &mut trace, BEFORE).run(patience);
        trace
    }

    /// Goes on with whether the run showed anything.
    fn second_run(
        &self,
        inputs: &Inputs,
        trace: &mut Trace,
        patience: Patience,
    ) -> Result<ControlFlow<Verdict, bool>, Name> {
        Ok(
            match Machine::new(self, inputs, trace, AFTER).run(patience) {
                End::Differs { what, positions } => {
                    ControlFlow::Break(self.difference(trace, what, positions))
                }
                End::Unclear(position) => {
                    let line = self.contracts.files.code[BEFORE].line(position);
                    ControlFlow::Break(Verdict::Undecided(format!(
                        "the text at line {line} is not understood, and has changed"
                    )))
                }
                End::Open(callee) => return Err(callee),
                End::Abandoned => ControlFlow::Continue(false),
                End::Finished => ControlFlow::Continue(true),
            },
        )
    }

    /// Fails with a callee whose code must be run too.
    fn search(&self, unproved: &str) -> Result<Verdict, Name> {
        let files = self.contracts.files;
        let blocks = &files.functions[BEFORE].list[self.function].blocks;
        let (mut search, mut leads) = (Search::default(), Vec::new());
        let effort = files.options.effort as u64;
        let size = files.functions[BEFORE].list[self.function].steps().count() as u64;
        let mut seeds = 0..SEEDS * effort.min(4) + blocks.len() as u64 / 4;
        let mut steps_left = (STEPS.0 * effort + STEPS.1 * size) * effort.min(8);
        let usual = Patience {
            steps: steps_left / 6,
            entries: ENTRIES.0 + ENTRIES.1 * size,
            iterations: USUAL_ITERATIONS,
        };
        let long = Patience {
            steps: LONG_RUN * (effort * effort).min(16),
            iterations: u32::MAX,
            ..usual
        };
        let (mut runs, mut long_runs) = (0, 1 + effort.isqrt());
        while steps_left > 0 {
            let steered = if runs % 8 == 0 && !seeds.is_empty() {
                None
            } else {
                search.queue.pop_front()
            };
            let mut inputs = match steered {
                Some((aim, _)) if search.met.contains(&aim) => continue,
                Some((_, inputs)) => inputs,
                None => match seeds.next() {
                    Some(seed) => Inputs {
                        seed,
                        chosen: FxHashMap::default(),
                        iterations: None,
                    },
                    None => break,
                },
            };
            runs += 1;
            // What lies behind a long loop is out of reach for a run that gives up in it.
            let patience = inputs
                .iterations
                .map_or(usual, |iterations| Patience { iterations, ..long });
            let mut trace = self.first_run(&inputs, patience);
            steps_left = steps_left.saturating_sub(trace.steps + STEPS_PER_RUN);
            if long_runs > 0 && search.would_learn_from_rest(&trace, runs) {
                long_runs -= 1;
                let whole = self.first_run(&inputs, long);
                if !whole.is_cut_short {
                    inputs.iterations = Some(whole.iterations.max(USUAL_ITERATIONS));
                    trace = whole;
                }
            }

            match self.second_run(&inputs, &mut trace, usual)? {
                ControlFlow::Break(verdict) => return Ok(verdict),
                ControlFlow::Continue(false) => {}
                ControlFlow::Continue(true) => {
                    search.count(&trace, self.entries[BEFORE]);
                    leads.extend(nests::Lead::new(&inputs, &mut trace));
                }
            }
            self.steer(&mut search, &trace, &inputs, runs);
        }
        if let Some(verdict) = self.explore_nests(leads, long)? {
            return Ok(verdict);
        }
        let live: Vec<Position> = blocks
            .iter()
            .zip(self.contracts.live_blocks(self.function))
            .filter(|block| block.1)
            .map(|block| block.0.first)
            .collect();
        let reached = live
            .iter()
            .filter(|first| search.reached.contains(first))
            .count();
        Ok(if search.complete_runs == 0 && 2 * reached <= live.len() {
            Verdict::Undecided(format!("{unproved}, and no test ran to the end"))
        } else {
            Verdict::Tested {
                reached,
                blocks: live.len(),
                unproved: unproved.into(),
            }
        })
    }

    fn steer(&self, search: &mut Search, trace: &Trace, inputs: &Inputs, run: u64) {
        search
            .met
            .extend(trace.edges.iter().map(|edge| Aim::Edge(edge.0, edge.1)));
        let mut goals: Vec<_> = (trace.forks.iter())
            .map(|fork| (Aim::Edge(fork.position, fork.to), fork.value, fork.wanted))
            .collect();
        let [old, new] = &trace.free;
        let order: FxHashMap<_, _> = new
            .iter()
            .enumerate()
            .rev()
            .map(|(rank, each)| ((each.address.bits, each.is_store), rank))
            .collect();
        let rank = |access: &trace::FreeAccess| order.get(&(access.address.bits, access.is_store));
        for (at, late) in old.iter().enumerate().take(1000) {
            for early in old[at.saturating_sub(16)..at]
                .iter()
                .filter(|early| early.is_store || late.is_store)
            {
                if rank(late) < rank(early)
                    && !machine::are_separate([early.address.bits, late.address.bits])
                {
                    let aim = Aim::Overlap(early.position, late.position);
                    goals.extend([
                        (aim, late.address, early.address.bits),
                        (aim, early.address, late.address.bits),
                    ]);
                }
            }
        }
        goals.retain(|goal| !search.met.contains(&goal.0));
        // A loop offers the same aim many times. Which is best varies.
        match run % 3 {
            0 => {}
            1 => goals.reverse(),
            _ => goals.sort_by_key(|goal| mix(run, goal.1.node.into())),
        }
        let mut served = FxHashSet::default();
        for (aim, value, wanted) in goals {
            let tries = search.tries.entry(aim).or_default();
            if *tries >= 4 * TRIES || served.contains(&aim) {
                continue;
            }
            *tries += 1;
            if let Some(steered) = trace.tape.steer(
                self.contracts.files,
                inputs,
                value,
                wanted,
                mix(run, (*tries).into()),
            ) {
                *tries += 3;
                served.insert(aim);
                search.queue.push_back((aim, steered));
            }
        }
    }

    fn difference(&self, trace: &Trace, what: String, positions: [Position; 2]) -> Verdict {
        let files = self.contracts.files;
        let name = |cell: usize| files.target.register_name(files.cells.owners[cell]);
        let line = |position| files.code[BEFORE].line(position);
        let inputs = trace.used.iter().map(|&(ref used, value)| match *used {
            Used::Register(cell) => (name(cell).to_owned(), value),
            Used::Memory(address, at) => {
                (format!("memory at {address:#x} (line {})", line(at)), value)
            }
            Used::Result(cell, at) => (
                format!("{} after the call on line {}", name(cell), line(at)),
                value,
            ),
        });
        Verdict::Differs(Difference {
            what,
            before_line: line(positions[BEFORE]),
            after_line: Some(files.code[AFTER].line(positions[AFTER])),
            inputs: inputs.collect(),
        })
    }
}

impl Search {
    /// Whether a run was cut short in code that no run has compared, though many had their chance.
    fn would_learn_from_rest(&mut self, trace: &Trace, run: u64) -> bool {
        let last = trace.edges.last().filter(|_| trace.is_cut_short);
        let is_new = last.is_some_and(|edge| !self.reached.contains(&edge.1));
        self.fruitless_runs += u64::from(is_new);
        is_new && (self.fruitless_runs >= 3 || run >= 8)
    }
    fn count(&mut self, trace: &Trace, entry: Position) {
        self.complete_runs += u32::from(trace.is_complete);
        self.reached
            .extend((!trace.events.is_empty()).then_some(entry));
        let compared = trace
            .edges
            .iter()
            .filter(|edge| edge.2 < trace.events.len());
        self.reached.extend(compared.map(|edge| edge.1));
    }
}
