//! Tests the nests that the second file has transformed. They stand behind tests of their own, which
//! inputs that suit the first file seldom pass, so these runs are steered by the second file's branches.
//!
//! First the arrays are moved apart, and each branch that leads away from a nest is turned. Then the
//! ways that no run has gone are tried, and other sizes and data, and last the arrays are moved until two accesses whose order has
//! changed just touch.

use super::Trial;
use super::control::Patience;
use super::inputs::{AT_ENTRY, HEAP, Inputs, Key, Traced};
use super::trace::{Fork, FreeAccess, Trace};
use crate::files::{AFTER, Action, BEFORE, Files, Name, Position};
use crate::{Verdict, mix};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{BTreeMap, VecDeque};
use std::ops::ControlFlow;
use tdopt_asm::facts::Access;
use tdopt_asm::machine::Op;

/// How many runs may look for each nest. Once it is found, how many may take its other ways, give it other
/// sizes and data, lay its arrays over each other, and make two of its accesses touch.
const MOST_RUNS: u64 = 160;
const MOST_OTHER_WAYS: u64 = 8;
const RESIZED_RUNS: u64 = 10;
const OVERLAPPED_RUNS: u64 = 8;
const MOST_TOUCHES: usize = 8;
const MOST_SIZES: usize = 8;
/// A run may be so many times as long as the one that it is steered from, and so many steps more.
const LONGER: (u64, u64) = (6, 2000);
const MOST_POINTERS: usize = 12;
const MOST_MISSES: u32 = 2;
const MOST_REPAIRS: u32 = 4;
const MOST_VARIATIONS: u64 = 6;
/// Any count up to the first is as good as another, and none above the second is meant to be one.
const SMALL: u32 = 6;
const LARGEST_SIZE: u32 = 256;
/// The distance of a run from which no way leads to the mark.
const FAR: u64 = 1 << 20;
const ARRAY_BYTES: u64 = 0x1_0400;
/// How many earlier accesses are looked at for one that has been overtaken.
const WINDOW: usize = 96;

/// The accesses of the function at `entry` that the second file marks as those of a transformed nest.
pub fn reshaped(files: &Files, entry: Position) -> FxHashSet<Position> {
    let (code, functions) = (&files.code[AFTER], &files.functions[AFTER]);
    let steps = functions
        .at(entry)
        .into_iter()
        .flat_map(|own| functions.list[own].steps());
    steps
        .filter(|&at| code.source.fact(code.step(at).statement).access == Some(Access::Reshaped))
        .collect()
}

/// Inputs on which both files agreed.
pub struct Lead {
    inputs: Inputs,
    length: u64,
    /// The steps of the second file.
    steps: FxHashSet<Position>,
    tries: u64,
}

impl Lead {
    pub fn new(inputs: &Inputs, trace: &mut Trace) -> Option<Lead> {
        let steps = std::mem::take(&mut trace.nests.as_mut()?.steps);
        Some(Lead {
            inputs: inputs.clone(),
            length: trace.steps,
            steps,

            tries: 0,
        })
    }
}

/// A search ends early with a verdict, or with a callee whose code must be run too.
type Found = Result<Verdict, Name>;

struct Explorer<'t> {
    trial: &'t Trial<'t>,
    patience: Patience,
    leads: Vec<Lead>,
    reached: FxHashSet<Position>,
    /// The inputs that have turned out to be no pointers.
    sizes: FxHashSet<Key>,
    /// Of the first file, in all runs.
    steps: u64,
    runs: u64,
}

impl Trial<'_> {
    /// A verdict, unless each transformed nest has been run and no difference was seen.
    pub(super) fn explore_nests(
        &self,
        leads: Vec<Lead>,
        patience: Patience,
    ) -> Result<Option<Verdict>, Name> {
        let reached = leads.iter().flat_map(|lead| &lead.steps).copied().collect();
        let mut explorer = Explorer {
            trial: self,
            patience,
            leads,
            reached,
            sizes: FxHashSet::default(),
            steps: 0,
            runs: 0,
        };
        let mut marks = Vec::from_iter(self.reshaped.iter().copied());
        marks.sort_unstable();
        // Later passes may have copied an access to a way that is seldom taken. One copy will do.
        let (code, mut tested) = (&self.contracts.files.code[AFTER], FxHashSet::default());
        marks.sort_by_key(|mark| !explorer.reached.contains(mark));
        let mut misses = 0;
        for mark in marks {
            if tested.contains(code.text(mark)) || misses == MOST_MISSES {
                continue;
            }
            match explorer.test(mark) {
                Ok(Some(steps)) => {
                    tested.extend(steps.intersection(&self.reshaped).map(|&at| code.text(at)))
                }
                Ok(None) => misses += 1,
                Err(found) => return found.map(Some),
            }
        }
        let untested = self
            .reshaped
            .iter()
            .filter(|&&mark| !tested.contains(code.text(mark)));
        Ok(untested.min().map(|&mark| {
            Verdict::Undecided(format!(
                "no test reached line {} of the second file",
                code.line(mark)
            ))
        }))
    }
}

impl Explorer<'_> {
    /// Returns the steps of the run that reached the mark.
    fn test(&mut self, mark: Position) -> Result<Option<FxHashSet<Position>>, Found> {
        let Some(lead) = self.reach(mark)? else {
            return Ok(None);
        };
        let (inputs, length) = (self.leads[lead].inputs.clone(), self.leads[lead].length);
        if let Some(trace) = self.run(&inputs, length)? {
            self.vary(&inputs, &trace, length)?;
        }
        Ok(Some(self.leads[lead].steps.clone()))
    }

    fn is_spent(&self) -> bool {
        self.steps > 2 * self.patience.steps
    }

    /// Runs both files, for about as long as a run of `length` steps. The trace, if that showed anything.
    fn run(&mut self, inputs: &Inputs, length: u64) -> Result<Option<Trace>, Found> {
        let patience = Patience {
            steps: self.patience.steps.min(LONGER.0 * length + LONGER.1),
            ..self.patience
        };
        let mut trace = self.trial.first_run(inputs, patience);
        (self.steps, self.runs) = (self.steps + trace.steps, self.runs + 1);
        match self
            .trial
            .second_run(inputs, &mut trace, patience)
            .map_err(Err)?
        {
            ControlFlow::Break(verdict) => Err(Ok(verdict)),
            ControlFlow::Continue(shows) => {
                let steps = trace
                    .nests
                    .iter()
                    .filter(|_| shows)
                    .flat_map(|nests| &nests.steps);
                self.reached.extend(steps);
                Ok(Some(trace).filter(|trace| shows && !trace.events.is_empty()))
            }
        }
    }

    fn steer(&self, trace: &Trace, inputs: &Inputs, value: Traced, wanted: u64) -> Option<Inputs> {
        trace.tape.steer(
            self.trial.contracts.files,
            inputs,
            value,
            wanted,
            mix(self.runs, wanted),
        )
    }

    /// How many branches lie between each step of the second file and a mark.
    fn distances(&self, mark: Position) -> FxHashMap<Position, u64> {
        let files = self.trial.contracts.files;
        let (code, functions) = (&files.code[AFTER], &files.functions[AFTER]);
        let mut sources: FxHashMap<Position, Vec<(Position, u64)>> = FxHashMap::default();
        for own in functions
            .at(self.trial.entries[AFTER])
            .iter()
            .map(|&own| &functions.list[own])
        {
            for at in own.steps() {
                let (ways, cost) = match code.step(at).action {
                    Action::Branch(to) => (vec![to, at + 1], 1),
                    Action::Jump(to) => (vec![to], 0),
                    Action::IndirectJump => (own.taken_labels.clone(), 1),
                    Action::TailCall(_) => (Vec::new(), 0),
                    _ => (vec![at + 1], 0),
                };
                ways.into_iter()
                    .for_each(|to| sources.entry(to).or_default().push((at, cost)));
            }
        }
        let (mut distances, mut open) = (FxHashMap::default(), VecDeque::from([(mark, 0)]));
        while let Some((at, distance)) = open.pop_front() {
            if *distances.entry(at).or_insert(u64::MAX) == u64::MAX {
                distances.insert(at, distance);
                for &(from, cost) in sources.get(&at).into_iter().flatten() {
                    open.insert(
                        if cost == 0 { 0 } else { open.len() },
                        (from, distance + cost),
                    );
                }
            }
        }
        distances
    }

    /// A lead whose run passes the mark. Each try makes its lead less promising, so others get their turn.
    fn reach(&mut self, mark: Position) -> Result<Option<usize>, Found> {
        let (distances, last) = (self.distances(mark), self.runs + MOST_RUNS);
        let distance = |lead: &Lead| {
            lead.steps
                .iter()
                .filter_map(|at| distances.get(at))
                .min()
                .map_or(FAR, |least| *least)
        };
        let mut nearness = Vec::from_iter(self.leads.iter().map(distance));
        loop {
            let arrived =
                (0..self.leads.len()).filter(|&lead| self.leads[lead].steps.contains(&mark));
            if let Some(lead) = arrived.min_by_key(|&lead| self.leads[lead].length) {
                return Ok(Some(lead));
            }
            let promise = |&lead: &usize| {
                (
                    2 * nearness[lead] + self.leads[lead].tries,
                    self.leads[lead].length,
                )
            };
            let Some(lead) = (0..self.leads.len())
                .min_by_key(promise)
                .filter(|_| self.runs < last && !self.is_spent())
            else {
                return Ok(None);
            };
            self.leads[lead].tries += 1;
            // A greater count may be just what is needed, so later tries have more patience.
            let (tries, length) = (self.leads[lead].tries, self.leads[lead].length);
            let length = length << (tries - 1).min(4);
            let (mut inputs, mut fixed) = (self.leads[lead].inputs.clone(), Vec::new());
            let (mut trace, mut near) = (self.run(&inputs, length)?, nearness[lead]);
            // A change may spoil an earlier test. It then stays, and other inputs must make up for it.
            for _ in 0..MOST_REPAIRS {
                let Some(old) = trace else { break };
                let forks = old.nests.iter().flat_map(|nests| &nests.forks);
                let ahead = forks
                    .filter_map(|fork| Some((*distances.get(&fork.to)?, fork)))
                    .filter(|each| each.0 < near.max(1));
                let Some((_, fork)) = ahead.min_by_key(|each| each.0) else {
                    break;
                };
                let is_on_addresses = self.spread(&old, &mut inputs, fork.value);
                if !is_on_addresses {
                    let changes = self.turned(&old, fork, &fixed);
                    fixed.extend(changes.iter().map(|change| change.0));
                    inputs.chosen.extend(changes);
                }
                trace = self.run(&inputs, length)?;
                let Some(found) = trace.as_mut().and_then(|trace| Lead::new(&inputs, trace)) else {
                    break;
                };
                near = distance(&found);
                let has_arrived = found.steps.contains(&mark);
                // One that is no nearer takes over its parent's tries, so that it cannot crowd the others out.
                self.leads.push(Lead {
                    tries: if near < nearness[lead] { 0 } else { tries },
                    ..found
                });
                nearness.push(near);
                if has_arrived || near < nearness[lead] {
                    break;
                }
            }
        }
    }

    /// Changes that may send a branch the other way. Small numbers keep the runs short.
    fn turned(&self, trace: &Trace, fork: &Fork, fixed: &[Key]) -> Vec<(Key, u64)> {
        let (files, tape) = (self.trial.contracts.files, &trace.tape);
        let ways = (0..MOST_VARIATIONS).filter_map(|way| {
            tape.changes(files, fork.value, fork.wanted, mix(self.runs, way), fixed)
        });
        let greatest = |changes: &Vec<(Key, u64)>| {
            changes
                .iter()
                .map(|change| change.1 as u32)
                .max()
                .unwrap_or(0)
                .max(SMALL)
        };
        if let Some(changes) = ways
            .min_by_key(greatest)
            .filter(|changes| greatest(changes) <= LARGEST_SIZE || self.runs.is_multiple_of(3))
        {
            return changes;
        }
        let sizes = tape
            .inputs([fork.value], |_| 3)
            .into_iter()
            .filter(|input| !is_pointer(input.1) && !fixed.contains(&input.0));
        let grown = |(number, (key, bits)): (u64, (Key, u64))| {
            let (random, old) = (
                mix(self.runs, number),
                if bits > LARGEST_SIZE.into() { 0 } else { bits },
            );
            (key, old + (random >> 8) % (4 << (random % 3)))
        };
        (0..).zip(sizes).map(grown).collect()
    }

    /// If a value comes from a pointer that has no array of its own, gives an aligned one to each. A pointer
    /// is an input that addresses add up, and that can change while the first file's run stays as long.
    fn spread(&mut self, trace: &Trace, inputs: &mut Inputs, value: Traced) -> bool {
        let summed = |op: Op| match op {
            Op::Add => 2,
            Op::Sub | Op::Truncate => 1,
            _ => 0,
        };
        let mut addends = trace.tape.inputs(
            trace.free[BEFORE].iter().map(|access| access.address),
            summed,
        );
        addends.truncate(MOST_POINTERS);
        let parts = trace.tape.inputs([value], |_| 3);
        let is_open = |input: &(Key, u64)| !is_pointer(input.1) && !self.sizes.contains(&input.0);
        if !addends
            .iter()
            .any(|input| is_open(input) && parts.contains(input))
        {
            return false;
        }
        let open = Vec::from_iter(addends.into_iter().filter(is_open));
        let patience = Patience {
            steps: trace.steps + trace.steps / 2 + LONGER.1 / 8,
            ..self.patience
        };
        let mut has_moved = false;
        for (key, _) in open {
            let place = |number: u64| HEAP - number * ARRAY_BYTES;
            let mut places = (1..=MOST_POINTERS as u64).map(place);
            let free = places.find(|place| inputs.chosen.values().all(|taken| taken != place));
            let mut moved = inputs.clone();
            moved.chosen.insert(key, free.unwrap_or(HEAP));
            let new = self.trial.first_run(&moved, patience);
            self.steps += new.steps;
            if new.is_complete == trace.is_complete
                && new.steps.abs_diff(trace.steps) <= trace.steps / 3
            {
                (*inputs, has_moved) = (moved, true);
            } else {
                self.sizes.insert(key);
            }
        }
        has_moved
    }

    /// Tries the neighbours of a run that reached a nest.
    fn vary(&mut self, inputs: &Inputs, trace: &Trace, length: u64) -> Result<(), Found> {
        let forks = || trace.nests.iter().flat_map(|nests| &nests.forks);
        let (last, mut tries) = (
            self.runs + MOST_OTHER_WAYS,
            FxHashMap::<Position, u32>::default(),
        );
        for fork in forks().rev() {
            let tries = tries.entry(fork.to).or_default();
            if self.runs < last
                && !self.is_spent()
                && !self.reached.contains(&fork.to)
                && *tries < 2
            {
                *tries += 1;
                self.steer(trace, inputs, fork.value, fork.wanted)
                    .map(|new| self.run(&new, length))
                    .transpose()?;
            }
        }
        // What decides a branch or an address stays, so that another seed only gives other data.
        let addresses = trace.free[BEFORE].iter().map(|access| access.address);
        let deciding = trace
            .tape
            .inputs(forks().map(|fork| fork.value).chain(addresses), |_| 3);
        let mut pinned = inputs.clone();
        pinned.chosen.extend(deciding.iter().copied());
        let mut sizes = Vec::from_iter(
            deciding
                .iter()
                .filter(|input| input.1 <= LARGEST_SIZE.into()),
        );
        // Of what one instruction loads, the first may be a count. The others are data.
        sizes.retain(|((at, number), _)| *at == AT_ENTRY || *number == 0);
        sizes.truncate(MOST_SIZES);
        let pointers = Vec::from_iter(deciding.iter().filter(|input| is_pointer(input.1)));
        for &&(key, size) in sizes.iter().filter(|each| each.1 > 1) {
            // One of these falls just short of a strip, or of any test on the count.
            for less in [size - 1, size.next_power_of_two() / 2 - 1, 1] {
                let mut new = pinned.clone();
                new.chosen.insert(key, less);
                self.run(&new, length)?;
            }
        }
        let mut longest = None;
        for number in (0..RESIZED_RUNS + OVERLAPPED_RUNS)
            .filter(|_| !sizes.is_empty() || !pointers.is_empty())
        {
            let (mut new, random) = (
                Inputs {
                    seed: number,
                    ..pinned.clone()
                },
                |salt: u64| mix(number, salt),
            );
            for (place, &&(key, size)) in (0..).zip(&sizes) {
                // Each in turn takes several strips, while the others change little.
                let is_turn = place == number % sizes.len() as u64;
                let more = if is_turn {
                    size + 4 + random(place) % (size + 16)
                } else {
                    random(place) % 3
                };
                new.chosen.insert(key, size + more);
            }
            if number >= RESIZED_RUNS && pointers.len() > 1 {
                let moved = number as usize % pointers.len();
                let other =
                    (moved + 1 + random(1) as usize % (pointers.len() - 1)) % pointers.len();
                let distance = [4, -4, 1, 2, -1, -2]
                    [(number - RESIZED_RUNS) as usize / pointers.len().min(3) % 6];
                new.chosen.insert(
                    pointers[moved].0,
                    pointers[other].1.wrapping_add_signed(distance),
                );
            }
            if !self.is_spent()
                && let Some(found) = self.run(&new, 2 * length)?
                && number < RESIZED_RUNS
            {
                longest = longest
                    .filter(|(_, old): &(Inputs, Trace)| old.steps >= found.steps)
                    .or(Some((new, found)));
            }
        }
        let (inputs, trace) = longest
            .as_ref()
            .map_or((inputs, trace), |(inputs, trace)| (inputs, trace));
        let length = trace.steps;
        let mut pairs = overtaken(trace);
        pairs.sort_by_key(|pair| mix(pair[0].address.bits, pair[1].address.bits));
        for [early, late] in pairs.into_iter().take(MOST_TOUCHES) {
            if !self.is_spent() {
                self.steer(trace, inputs, late.address, early.address.bits)
                    .map(|new| self.run(&new, length))
                    .transpose()?;
            }
        }
        Ok(())
    }
}

fn is_pointer(bits: u64) -> bool {
    let below = u64::from((HEAP as u32).wrapping_sub(bits as u32));
    (ARRAY_BYTES / 2..=(MOST_POINTERS as u64 + 1) * ARRAY_BYTES).contains(&below)
}

/// Accesses of the first file whose order the second has changed. For each two instructions, those
/// whose addresses are the least and the furthest apart.
fn overtaken(trace: &Trace) -> Vec<[FreeAccess; 2]> {
    let [old, new] = &trace.free;
    let mut times: FxHashMap<(u64, bool), usize> = FxHashMap::default();
    for (time, access) in new.iter().enumerate() {
        for byte in (0..access.bytes).map(|at| access.address.bits.wrapping_add(at.into())) {
            let known = times.entry((byte, access.is_store)).or_insert(time);
            *known = if access.is_store { time } else { *known };
        }
    }
    let time = |access: &FreeAccess| times.get(&(access.address.bits, access.is_store));
    let apart =
        |pair: &[FreeAccess; 2]| pair[1].address.bits.wrapping_sub(pair[0].address.bits) as i64;
    let mut ends: BTreeMap<[Position; 2], [[FreeAccess; 2]; 2]> = BTreeMap::new();
    for (at, &late) in old.iter().enumerate().take(40 * WINDOW) {
        for &early in old[at.saturating_sub(WINDOW)..at]
            .iter()
            .filter(|early| (early.is_store || late.is_store) && time(&late) < time(early))
        {
            let pair = [early, late];
            let [least, most] = ends
                .entry(pair.map(|each| each.position))
                .or_insert([pair; 2]);
            *least = std::cmp::min_by_key(*least, pair, apart);
            *most = std::cmp::max_by_key(*most, pair, apart);
        }
    }
    let is_free =
        |pair: &[FreeAccess; 2]| !super::machine::are_separate(pair.map(|each| each.address.bits));
    ends.into_values().flatten().filter(is_free).collect()
}
