//! A nest's names, and what runs before it.

use super::dependence::Range;
use super::{Condition, Polynomial, Statement};
use crate::Var;
use std::sync::Arc;
use tdopt_asm::machine::Target;

/// With more, the tests cost more than most nests save.
const MOST_CONDITIONS: usize = 28;

#[derive(Clone, Debug)]
pub enum Step {
    Define(Statement),
    /// The register is the value, shifted to the right by so many bits.
    Quotient(Var, Polynomial, u32),
    Require(Condition),
}

#[derive(Clone, Debug)]
pub struct Scope {
    /// Runs once. What it defines may stand in polynomials, as may the function's registers.
    pub setup: Vec<Step>,
    /// For each stream, the bytes that it may touch. A stream is the input's accesses whose addresses
    /// differ by constants.
    pub extents: Arc<Vec<Option<Range>>>,
    /// The registers in the input's counts and steps.
    pub sizes: Arc<Vec<Var>>,
    /// Addresses that the nest's own code has aligned.
    pub aligned: Vec<Condition>,
    pub width: u8,
    /// The origins of the first two accesses that were required to be independent, and are not.
    pub obstacle: Option<[Option<u32>; 2]>,
    indices: Vec<Var>,
    /// The lower names are the function's.
    first: u32,
    next: u32,
}

impl Scope {
    pub(super) fn new(target: &Target, first: u32) -> Scope {
        Scope {
            setup: Vec::new(),
            extents: Arc::default(),
            sizes: Arc::default(),
            aligned: Vec::new(),
            width: target.isa.address_width,
            obstacle: None,
            indices: Vec::new(),
            first,
            next: first,
        }
    }

    #[must_use]
    pub fn without_setup(&self) -> Scope {
        Scope {
            setup: Vec::new(),
            ..self.clone()
        }
    }

    pub fn fresh(&mut self) -> Var {
        self.next += 1;
        Var(self.next - 1)
    }

    pub fn fresh_index(&mut self) -> Var {
        let index = self.fresh();
        self.indices.push(index);
        index
    }

    pub fn is_index(&self, var: Var) -> bool {
        self.indices.binary_search(&var).is_ok()
    }

    pub fn is_outside(&self, var: Var) -> bool {
        var.0 < self.first
    }

    pub fn is_invariant(&self, value: &Polynomial) -> bool {
        !value.vars().any(|var| self.is_index(var))
    }

    /// A value in the first iteration of every loop.
    pub fn start(&self, value: &Polynomial) -> Polynomial {
        value.without(|var| self.is_index(var))
    }

    pub fn defined(&self, target: &Target) -> impl Iterator<Item = Var> {
        self.setup.iter().flat_map(|step| match step {
            Step::Define(statement) => statement.defs(target),
            Step::Quotient(var, ..) => [*var][..].into(),
            Step::Require(_) => Default::default(),
        })
    }

    pub fn conditions(&self) -> impl Iterator<Item = &Condition> {
        self.setup.iter().filter_map(|step| match step {
            Step::Require(condition) => Some(condition),
            _ => None,
        })
    }

    /// An invariant, as an unsigned number, divided by a power of two unless it is a constant.
    pub fn quotient(&mut self, value: &Polynomial, divisor: i64) -> Option<Polynomial> {
        if let Some(number) = value.as_number() {
            return (number >= 0).then(|| (number / divisor).into());
        } else if divisor == 1 {
            return Some(value.clone());
        }
        let shift = (divisor.count_ones() == 1).then(|| divisor.ilog2())?;
        let known = self.setup.iter().find_map(|step| match step {
            Step::Quotient(var, its, by) if (its, *by) == (value, shift) => Some(*var),
            _ => None,
        });
        let var = known.unwrap_or_else(|| {
            let var = self.fresh();
            self.setup.push(Step::Quotient(var, value.clone(), shift));
            var
        });
        Some(var.into())
    }

    /// Adds a test, unless it is known to pass. `None` if it cannot, or there are too many.
    pub fn require(&mut self, mut new: Condition) -> Option<()> {
        if let Some(holds) = new.outcome(self.width) {
            return holds.then_some(());
        }
        let mut known = self.conditions().chain(&self.aligned);
        (!known.any(|old| old.excludes(&new))).then_some(())?;
        drop(known);
        if self
            .aligned
            .iter()
            .any(|old| old.merged(&new).as_ref() == Some(old))
        {
            return Some(());
        }
        let mut place = self.setup.len();
        for at in (0..self.setup.len()).rev() {
            if let Step::Require(old) = &self.setup[at]
                && let Some(both) = old.merged(&new)
            {
                let stays = both == *old || !matches!(both, Condition::Apart { .. });
                place = if stays { at } else { place - 1 };
                new = both;
                self.setup.remove(at);
            }
        }
        self.setup.insert(place, Step::Require(new));
        (self.conditions().count() <= MOST_CONDITIONS).then_some(())
    }

    /// Adds all of the tests, or none.
    pub fn require_all(&mut self, conditions: Vec<Condition>) -> Option<()> {
        if conditions.is_empty() {
            return Some(());
        }
        let before = self.setup.clone();
        let outcome = conditions
            .into_iter()
            .try_for_each(|each| self.require(each));
        if outcome.is_none() {
            self.setup = before;
        }
        outcome
    }

    /// Requires a count to be at least `least`, and small enough for steps of a few words not to wrap.
    pub fn require_count(&mut self, count: &Polynomial, least: i64) -> Option<()> {
        let (value, bits) = (count.offset(-least), self.width - 8);
        self.require(Condition::Small { value, bits })
    }
}
