//! Joins the states that meet at a node into one that describes them all.
//!
//! A register or slot keeps its term if every edge brings the same one. Otherwise it gets a variable
//! of the node, which it shares with all that are equal to it on every edge. Where the first file
//! has garbage, it may be taken to hold whatever the second holds.

use super::algebra::{Algebra, Tag, Term};
use super::memory::{Slot, Slots};
use super::walk::Side;
use crate::files::{AFTER, BEFORE};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tdopt_asm::machine::{Isa, Op};
use tdopt_machine_desc::bitvec::Kind;

#[derive(Clone, PartialEq)]
pub struct State {
    pub sides: [Side; 2],
    /// Conditions that are known to be true, the latest first.
    pub facts: SmallVec<[Term; 5]>,
    /// Addresses that the first file has accessed since its last call, which therefore cannot fault;
    /// each with the stack pointer at the time.
    pub touched: Vec<(Term, Option<i64>)>,
}

/// A slot's offset and size.
type Extent = (i64, u8);

/// What a loop is known to change. Places with the same number, other than 0, change alike.
#[derive(Default)]
pub struct Varying {
    cells: [Vec<u32>; 2],
    slots: [Vec<(Extent, u32)>; 2],
}

/// An order for all the places of a state: the second file's cells and slots, then the first's.
struct Shape {
    cells: usize,
    slots: [Vec<Extent>; 2],
    /// It leaves out the slots that all the states share.
    is_partial: [bool; 2],
}

impl Shape {
    fn of(states: &[&State], varying: Option<&Varying>) -> Shape {
        let each = |which: usize| states.iter().map(move |state| &state.sides[which].slots);
        let is_partial = [BEFORE, AFTER].map(|which| {
            varying.is_none()
                && each(which).all(|slots| slots.is_kin_of(&states[0].sides[which].slots))
        });
        let slots = [BEFORE, AFTER].map(|which| {
            let slots = each(which).flat_map(|slots| {
                slots.all().take(if is_partial[which] {
                    slots.recent.len()
                } else {
                    usize::MAX
                })
            });
            let changing = varying
                .into_iter()
                .flat_map(|varying| &varying.slots[which])
                .map(|slot| slot.0);
            disjoint(
                slots
                    .map(|slot| (slot.offset, slot.bytes))
                    .chain(changing)
                    .collect(),
            )
        });
        Shape {
            cells: states[0].sides[BEFORE].cells.len(),
            slots,
            is_partial,
        }
    }

    /// Where the first file's places start.
    fn split(&self) -> usize {
        self.cells + self.slots[AFTER].len()
    }

    fn flatten(&self, algebra: &mut Algebra, isa: &Isa, state: &State) -> Vec<Term> {
        let mut terms = Vec::with_capacity(self.split() + self.cells + self.slots[BEFORE].len());
        for which in [AFTER, BEFORE] {
            let side = &state.sides[which];
            terms.extend(&side.cells);
            terms.extend(
                self.slots[which]
                    .iter()
                    .map(|&(offset, bytes)| side.slots.value(algebra, isa, offset, bytes)),
            );
        }
        terms
    }

    fn groups(&self, varying: Option<&Varying>) -> Vec<u32> {
        let mut groups = Vec::new();
        for which in [AFTER, BEFORE] {
            let end = groups.len() + self.cells;
            groups.extend(
                varying
                    .into_iter()
                    .flat_map(|varying| &varying.cells[which]),
            );
            groups.resize(end, 0);
            let known = varying.map_or(&[][..], |varying| &varying.slots[which]);
            groups.extend(self.slots[which].iter().map(|&(offset, _)| {
                let holder = known
                    .partition_point(|((start, bytes), _)| start + i64::from(*bytes) <= offset);
                known
                    .get(holder)
                    .filter(|slot| slot.0.0 <= offset)
                    .map_or(0, |slot| slot.1)
            }));
        }
        groups
    }

    /// A number for a place that does not depend on the shape.
    fn identity(&self, place: usize) -> u64 {
        let (which, place) = place
            .checked_sub(self.split())
            .map_or((AFTER, place), |place| (BEFORE, place));
        let within = place.checked_sub(self.cells).map_or(place as u64, |slot| {
            1 << 32 | u64::from(self.slots[which][slot].0 as u32)
        });
        within << 1 | which as u64
    }

    /// The places of the second file that may stand for one of the first: the same one, then slots.
    fn partners(&self, place: usize) -> impl Iterator<Item = usize> + use<> {
        let own = place - self.split();
        let same = match own.checked_sub(self.cells) {
            None => Some(own),
            Some(slot) => self.slots[AFTER]
                .binary_search(&self.slots[BEFORE][slot])
                .ok()
                .map(|slot| self.cells + slot),
        };
        same.into_iter().chain((0..self.split()).rev())
    }
}

/// Cuts extents wherever one of them starts or ends.
fn disjoint(mut extents: Vec<Extent>) -> Vec<Extent> {
    let end = |extent: &Extent| extent.0 + i64::from(extent.1);
    extents.sort_unstable();
    extents.dedup();
    if extents.windows(2).all(|pair| end(&pair[0]) <= pair[1].0) {
        return extents;
    }
    let mut bounds: Vec<i64> = extents
        .iter()
        .flat_map(|extent| [extent.0, end(extent)])
        .collect();
    bounds.sort_unstable();
    bounds.dedup();
    let pieces = bounds.windows(2).filter(|pair| {
        extents
            .iter()
            .any(|extent| (extent.0..end(extent)).contains(&pair[0]))
    });
    pieces
        .map(|pair| (pair[0], (pair[1] - pair[0]) as u8))
        .collect()
}

/// Joins the states of a node's forward edges.
pub fn merge(
    algebra: &mut Algebra,
    isa: &Isa,
    node: usize,
    states: &[&State],
    varying: Option<&Varying>,
) -> State {
    let mut state = states[0].clone();
    if states.len() == 1 && varying.is_none() {
        return state;
    }
    state
        .facts
        .retain(|fact| varying.is_none() && states.iter().all(|other| other.facts.contains(fact)));
    state.touched.retain(|each| {
        varying.is_none() && states.iter().all(|other| other.touched.contains(each))
    });
    let shape = Shape::of(states, varying);
    let edges: Vec<Vec<Term>> = states
        .iter()
        .map(|state| shape.flatten(algebra, isa, state))
        .collect();
    let groups = shape.groups(varying);
    let (mut merged, mut leaders) = (edges[0].clone(), FxHashMap::default());
    for place in 0..merged.len() {
        if groups[place] == 0 && edges.iter().all(|edge| edge[place] == merged[place]) {
            continue;
        }
        let width = algebra.terms.width(merged[place]);
        let is_like = |other: usize| {
            groups[other] == groups[place]
                && edges
                    .iter()
                    .all(|edge| edge[other] == edge[place] || algebra.is_garbage(edge[place]))
                && algebra.terms.width(merged[other]) == width
        };
        let has_garbage =
            place >= shape.split() && edges.iter().any(|edge| algebra.is_garbage(edge[place]));
        let partner = has_garbage
            .then(|| shape.partners(place).find(|&other| is_like(other)))
            .flatten();
        let brought = SmallVec::<[Term; 4]>::from_iter(edges.iter().map(|edge| edge[place]));
        // A loop's own edges are not known yet.
        let needed = varying
            .is_none()
            .then(|| needed_bits(algebra, &brought))
            .flatten();
        let variable = || {
            let tag = Tag::Merged as u64 + node as u64;
            let variable = algebra.variable(needed.unwrap_or(width), tag, shape.identity(place));
            algebra.resize(variable, width)
        };
        merged[place] = match partner {
            Some(other) => merged[other],
            None => *leaders
                .entry((groups[place], brought))
                .or_insert_with(variable),
        };
    }
    let mut terms = merged.into_iter();
    for which in [AFTER, BEFORE] {
        let side = &mut state.sides[which];
        side.cells
            .iter_mut()
            .zip(terms.by_ref())
            .for_each(|(cell, term)| *cell = term);
        let slots = shape.slots[which].iter().zip(terms.by_ref());
        if !shape.is_partial[which] {
            side.slots = Slots::default();
        }
        side.slots.recent = slots
            .map(|(&(offset, bytes), value)| Slot {
                offset,
                bytes,
                value,
            })
            .collect();
    }
    state
}

/// The width that all of `terms` are extended from with zeros, if it is that of a byte or two.
fn needed_bits(algebra: &Algebra, terms: &[Term]) -> Option<u8> {
    let bits = |&term: &Term| match algebra.terms.kind(term) {
        Kind::Apply(Op::ZeroExtend, [inner, ..]) => Some(algebra.terms.width(inner)),
        _ => None,
    };
    let widest = terms
        .iter()
        .map(bits)
        .try_fold(0, |most, own| Some(most.max(own?)));
    widest.filter(|widest| [8, 16].contains(widest))
}

/// Drops the guesses of a loop's `head` that the state on a back edge does not bear out. Returns
/// whether there were any.
pub fn refine(
    algebra: &mut Algebra,
    isa: &Isa,
    head: &State,
    back: &State,
    varying: &mut Varying,
) -> bool {
    let shape = Shape::of(&[head, back], Some(varying));
    let (guessed, mut found) = (
        shape.flatten(algebra, isa, head),
        shape.flatten(algebra, isa, back),
    );
    let mut groups = shape.groups(Some(varying));
    let mut has_changed = false;
    for place in shape.split()..found.len() {
        if algebra.is_garbage(guessed[place]) {
            // It holds a value only from now on, so its history is that of its partner.
            if !algebra.is_garbage(found[place])
                && let Some(partner) = shape
                    .partners(place)
                    .find(|&other| found[other] == found[place])
            {
                (groups[place], has_changed) = (groups[partner], true);
            }
        } else if algebra.is_garbage(found[place]) {
            let partner = shape
                .partners(place)
                .find(|&other| guessed[other] == guessed[place]);
            found[place] = partner.map_or(guessed[place], |other| found[other]);
        }
    }
    let (mut renumbered, mut brought) = (FxHashMap::default(), FxHashMap::default());
    for (place, group) in groups.iter_mut().enumerate() {
        if *group == 0 && guessed[place] == found[place] {
            continue;
        }
        has_changed |=
            *group == 0 || *brought.entry(guessed[place]).or_insert(found[place]) != found[place];
        let next = renumbered.len() as u32 + 1;
        *group = *renumbered.entry((*group, found[place])).or_insert(next);
    }
    if has_changed {
        let mut groups = groups.into_iter();
        for which in [AFTER, BEFORE] {
            varying.cells[which] = groups.by_ref().take(shape.cells).collect();
            let slots = shape.slots[which].iter().copied().zip(groups.by_ref());
            varying.slots[which] = slots.filter(|slot| slot.1 != 0).collect();
        }
    }
    has_changed
}

/// Gives a narrow slot the whole value of a register that agrees with it, so that the two can
/// share a variable. Such a register is where the second file keeps a slot that it has promoted.
pub fn widen_slots(algebra: &mut Algebra, state: &mut State) {
    let [before, after] = &mut state.sides;
    let mut wider = FxHashMap::<u8, FxHashMap<Term, Term>>::default();
    for slot in before
        .slots
        .recent
        .iter_mut()
        .chain(&mut after.slots.recent)
    {
        let (width, bits) = (algebra.terms.width(slot.value), 8 * slot.bytes);
        if bits == width || algebra.is_garbage(slot.value) {
            continue;
        }
        let candidates = wider.entry(bits).or_insert_with(|| {
            let cells: Vec<Term> = after
                .cells
                .iter()
                .copied()
                .filter(|&cell| algebra.terms.width(cell) == width)
                .collect();
            cells
                .into_iter()
                .map(|cell| (algebra.resize(cell, bits), cell))
                .collect()
        });
        if let Some(&whole) = candidates.get(&algebra.resize(slot.value, bits)) {
            slot.value = whole;
        }
    }
}
