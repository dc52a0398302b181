//! Merges the states that paths bring to a block, and keeps the linear relations that hold in all.
//!
//! This is Karr's analysis. Each place differs between the paths by some vector. A place whose vector
//! is no sum of earlier ones gets a new value, and the others are written in terms of those.

use super::Joint;
use super::state::{Memory, Place, State};
use crate::values::{Node, Term, Value, Values};
use rustc_hash::{FxHashMap, FxHashSet};

const MOST_RELATED: usize = 4;

/// A place of the old version, or with `true` of the new.
type Location = (bool, Place);

/// For each path and term, a factor. In order.
type Vector = Vec<((usize, Term), i64)>;

/// What the edges back to a block have shown to change.
#[derive(Default)]
pub struct Changes {
    vectors: FxHashMap<Location, Vector>,
    paths: usize,
    /// No edge leads back, so a result may be written in terms of its operands.
    may_redo: bool,
    lost: FxHashSet<Location>,
    changes_memory: bool,
    /// Only so many of the first path's facts hold on all.
    most_facts: Option<usize>,
    is_adrift: bool,
    is_stale: bool,
    is_out_of_step: bool,
    /// From the last merge: the state of the first path, and the places that were given new values.
    first: Option<Joint>,
    pivots: FxHashMap<Term, Location>,
}

impl Joint {
    fn side(&self, is_new: bool) -> &State {
        if is_new { &self.new } else { &self.old }
    }

    fn get(&self, (is_new, place): Location) -> Option<Value> {
        self.side(is_new).get(place)
    }

    fn locations(&self) -> impl Iterator<Item = (Location, Value)> {
        let of = |is_new| {
            self.side(is_new)
                .places()
                .map(move |(place, value)| ((is_new, place), value))
        };
        of(true).chain(of(false))
    }

    fn has_memory_of(&self, other: &Joint) -> bool {
        self.old.memory.is_same_as(&other.old.memory)
            && self.new.memory.is_same_as(&other.new.memory)
    }

    /// Starts both memories afresh, as one if they have seen the same events.
    pub(super) fn rebase_memory(&mut self, values: &mut Values) {
        self.old.memory = Memory::new(values);
        self.new.memory = match self.owed.is_empty() && !self.is_adrift {
            true => self.old.memory.clone(),
            false => Memory::new(values),
        };
    }
}

fn extend(values: &mut Values, vector: &mut Vector, path: usize, [first, other]: [Value; 2]) {
    if first != other {
        let difference = values.plus(other, -1, first);
        let number = (difference.offset != 0).then_some((Term::ZERO, difference.offset));
        let parts = number.into_iter().chain(values.parts(difference.term));
        vector.extend(parts.map(|(term, factor)| ((path, term), factor)));
    }
}

fn subtract(values: &Values, vector: &mut Vector, factor: i64, other: &Vector) {
    vector.extend(
        other
            .iter()
            .map(|&(key, times)| (key, times.wrapping_mul(factor).wrapping_neg())),
    );
    vector.sort_by_key(|entry| entry.0);
    vector.dedup_by(|later, kept| {
        kept.1 = kept
            .1
            .wrapping_add(if later.0 == kept.0 { later.1 } else { 0 });
        later.0 == kept.0
    });
    vector.retain_mut(|entry| {
        entry.1 = values.wrapped(entry.1);
        entry.1 != 0
    });
}

/// A vector that is no sum of earlier ones.
struct Basis {
    vector: Vector,
    /// Its entry with the least factor.
    lead: ((usize, Term), i64),
    /// What it stands for: how far the path that was taken differs from the first.
    excess: Value,
}

/// The merged value of a place that holds the same operation on every path, if its operands are merged.
fn redo(
    values: &mut Values,
    held: &[Value],
    known: &FxHashMap<(Value, Vector), Value>,
) -> Option<Value> {
    let operation = |value: &Value| match *values.node(value.term) {
        Node::Apply(op, operands) if value.offset == held[0].offset => Some((op, operands)),
        _ => None,
    };
    let each: Vec<_> = held.iter().map(operation).collect::<Option<_>>()?;
    let (op, first) = each[0];
    each.iter().all(|other| other.0 == op).then_some(())?;
    let [a, b] = [0, 1].map(|side| {
        let mut vector = Vector::new();
        for (path, other) in each[1..].iter().enumerate() {
            extend(values, &mut vector, path, [first[side], other.1[side]]);
        }
        match vector.is_empty() {
            true => Some(first[side]),
            false => Some(values.offset(
                *known.get(&(first[side].term.into(), vector))?,
                first[side].offset,
            )),
        }
    });
    let result = values.apply(op, a?, b?);
    Some(values.offset(result, held[0].offset))
}

impl Changes {
    pub fn new(is_header: bool) -> Changes {
        Changes {
            may_redo: !is_header,
            ..Changes::default()
        }
    }

    /// The state at a block. `paths` come from earlier blocks, and agree on where the old code is.
    pub fn merge(&mut self, values: &mut Values, paths: &[Joint]) -> Joint {
        let (first, others) = (&paths[0], &paths[1..]);
        let mut merged = first.clone();
        let is_known = |location: Location| {
            !self.lost.contains(&location)
                && others.iter().all(|other| other.get(location).is_some())
        };
        merged.old.cells.retain(|cell| is_known((false, cell.0)));
        merged.new.cells.retain(|cell| is_known((true, cell.0)));
        let mut changed = Vec::new();
        for (location, value) in merged.locations() {
            let mut vector = self.vectors.get(&location).cloned().unwrap_or_default();
            for (path, other) in (self.paths..).zip(others) {
                extend(
                    values,
                    &mut vector,
                    path,
                    [value, other.get(location).unwrap_or(value)],
                );
            }
            changed.extend((!vector.is_empty()).then_some((location, value, vector)));
        }
        // Operands before results, and small steps first, since only they divide the others.
        let is_result = |value: Value| matches!(values.node(value.term), Node::Apply(..));
        changed.sort_by_key(|each| {
            (
                self.may_redo && is_result(each.1),
                each.2.iter().map(|entry| entry.1.unsigned_abs()).min(),
                each.2.len(),
            )
        });
        self.pivots.clear();
        let mut bases: Vec<Basis> = Vec::new();
        // Places that agree on every path must go on agreeing.
        let mut known: FxHashMap<(Value, Vector), Value> = FxHashMap::default();
        for (location, first, whole) in changed {
            let side = if location.0 {
                &mut merged.new
            } else {
                &mut merged.old
            };
            let key = (Value::from(first.term), whole);
            if let Some(&same) = known.get(&key) {
                side.set(location.1, values.offset(same, first.offset));
                continue;
            }
            let (mut vector, mut uses) = (key.1.clone(), Vec::new());
            for (index, basis) in bases.iter().enumerate() {
                if let Ok(place) = vector.binary_search_by_key(&basis.lead.0, |entry| entry.0)
                    && vector[place].1.checked_rem(basis.lead.1) == Some(0)
                {
                    let factor = vector[place].1 / basis.lead.1;
                    subtract(values, &mut vector, factor, &basis.vector);
                    uses.push((index, factor));
                }
            }
            // A relation among many places is seldom more than chance, and would make long sums.
            if uses.len() > MOST_RELATED || !vector.is_empty() && uses.len() > 1 {
                uses.clear();
                vector.clone_from(&key.1);
            }
            let add = |sum, &(index, factor): &(usize, i64)| {
                values.plus(sum, factor, bases[index].excess)
            };
            let mut value = uses.iter().fold(first, add);
            if let Some(&lead) = vector
                .iter()
                .rev()
                .min_by_key(|entry| entry.1.unsigned_abs())
            {
                let held = Vec::from_iter(paths.iter().filter_map(|path| path.get(location)));
                let redone = self.may_redo.then(|| redo(values, &held, &known)).flatten();
                let new = redone.unwrap_or_else(|| values.unknown());
                let excess = values.plus(new, -1, value);
                bases.push(Basis {
                    vector,
                    lead,
                    excess,
                });
                self.pivots
                    .extend(redone.is_none().then_some((new.term, location)));
                value = new;
            }
            known.insert(key, values.offset(value, first.offset.wrapping_neg()));
            side.set(location.1, value);
        }
        merged
            .facts
            .retain(|fact| others.iter().all(|other| other.facts.contains(fact)));
        merged.facts.truncate(self.most_facts.unwrap_or(usize::MAX));
        merged.is_stale |= self.is_stale || others.iter().any(|other| other.is_stale);
        merged.is_out_of_step |=
            self.is_out_of_step || others.iter().any(|other| other.is_out_of_step);
        merged.is_adrift |= self.is_adrift
            || others
                .iter()
                .any(|other| other.is_adrift || other.owed != first.owed);
        if merged.is_adrift {
            merged.owed.clear();
        }
        if self.changes_memory || others.iter().any(|other| !other.has_memory_of(first)) {
            merged.rebase_memory(values);
        }
        self.first = Some(first.clone());
        merged
    }

    /// Says whether the last merge, `merged`, covers a path that leads back to it. If not, the next will.
    pub fn admit(&mut self, values: &mut Values, merged: &Joint, path: &Joint) -> bool {
        let mut is_covered = true;
        let mut require = |flag: &mut bool, is_needed: bool| {
            is_covered &= *flag || !is_needed;
            *flag |= is_needed;
        };
        require(&mut self.changes_memory, !merged.has_memory_of(path));
        require(&mut self.is_stale, path.is_stale && !merged.is_stale);
        require(
            &mut self.is_out_of_step,
            path.is_out_of_step && !merged.is_out_of_step,
        );
        require(
            &mut self.is_adrift,
            (path.is_adrift || path.owed != merged.owed) && !merged.is_adrift,
        );
        if let Some(place) = merged
            .facts
            .iter()
            .position(|fact| !path.facts.contains(fact))
        {
            (self.most_facts, is_covered) = (Some(place), false);
        }
        let mut are_related = true;
        for (location, value) in merged.locations() {
            match path.get(location) {
                None => is_covered &= !self.lost.insert(location),
                Some(held) => {
                    let expected =
                        values.substituted(value, |term| path.get(*self.pivots.get(&term)?));
                    are_related &= expected == held;
                }
            }
        }
        if let (Some(first), false) = (&self.first, are_related) {
            for (location, value) in first.locations() {
                let pair = [value, path.get(location).unwrap_or(value)];
                extend(
                    values,
                    self.vectors.entry(location).or_default(),
                    self.paths,
                    pair,
                );
            }
            self.paths += 1;
        }
        is_covered && are_related
    }
}
