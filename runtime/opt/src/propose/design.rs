//! What a new instruction would compute, and which designs are one.

use crate::passes::select::behaviour::formula::{Formula, Kind, Outcome, StepId};
use crate::passes::select::behaviour::samples::{any_of, random};
use crate::passes::select::behaviour::subject::{MOST_INPUTS, Numbers, Output, Role, Subject};
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;
use std::hash::BuildHasher;
use std::ops::RangeInclusive;
use tdopt_asm::machine::Target;

/// The input of a formula that stands for the first immediate. The registers come before it.
pub const FIRST_IMMEDIATE: usize = MOST_INPUTS;
pub const MOST_IMMEDIATES: usize = 2;
const INPUTS: usize = FIRST_IMMEDIATE + MOST_IMMEDIATES;
/// So many rows put the registers in an order, and so many then tell designs apart.
const ROWS: [u64; 2] = [2, 16];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Design {
    pub registers: usize,
    pub immediates: Vec<RangeInclusive<i64>>,
    /// One for each result, or one that stores.
    pub formulas: SmallVec<[Formula; 1]>,
}

/// A formula whose input with each number is the one that `numbers` has there.
pub fn renumbered(formula: &Formula, numbers: &[usize]) -> Formula {
    let mut new = formula.clone();
    for step in &mut new.steps {
        if let Kind::Input(input) = &mut step.kind {
            *input = numbers[*input as usize] as StepId;
        }
    }
    new.compacted()
}

impl Design {
    pub fn results(&self) -> usize {
        let stores = |formula: &&Formula| formula.access.is_some_and(|access| access.is_store);
        self.formulas.len() - self.formulas.iter().filter(stores).count()
    }

    /// Designs that behave alike have the same one, in whatever order they take their registers.
    pub fn fingerprint(&self) -> u64 {
        let mut room = Vec::new();
        let mut behaviour = |order: &[usize], rows: u64| {
            let mut outcomes = SmallVec::<[SmallVec<[Outcome; 16]>; 2]>::new();
            for formula in &self.formulas {
                let outcome = |row| formula.eval(&self.row(order, row), random(row, 9), &mut room);
                outcomes.push((0..rows).map(outcome).collect());
            }
            outcomes.sort_unstable();
            FxBuildHasher.hash_one(outcomes)
        };
        let (mut order, mut best) = ([0, 1, 2, 3, 4], (u64::MAX, [0; MOST_INPUTS]));
        permute(&mut order, self.registers, &mut |order| {
            best = best.min((behaviour(order, ROWS[0]), *order));
        });
        let form = (
            self.registers,
            &self.immediates,
            self.formulas[0].access_kind(),
        );
        FxBuildHasher.hash_one((behaviour(&best.1, ROWS[1]), form))
    }

    /// Later rows have shorter numbers, which comparisons find equal more often.
    fn row(&self, order: &[usize], row: u64) -> [u64; INPUTS] {
        let mut inputs = [0; INPUTS];
        for (input, &at) in inputs.iter_mut().zip(order) {
            let unused = if row < 6 { 0 } else { 47 + row };
            *input = (random(row, at as u64) as i64 >> unused) as u64;
        }
        for (at, range) in (FIRST_IMMEDIATE..).zip(&self.immediates) {
            inputs[at] = any_of(range, random(row, at as u64));
        }
        inputs
    }

    /// As selection would see it, if its first result overwrites the register `tied`.
    pub fn subject(&self, target: &Target, tied: Option<usize>, price: f64) -> Subject {
        let mut fixed =
            (target.isa[super::room::class(target)].set - target.variable_registers).iter();
        let zero = fixed.find(|&reg| target.isa[reg].constant == Some(0));
        let mut roles = vec![Role::Result; self.results()];
        let mut places = [0; INPUTS];
        for (at, place) in places.iter_mut().enumerate().take(self.registers) {
            let is_tied = tied == Some(at);
            let zero = zero.filter(|_| !is_tied);
            *place = roles.len();
            roles.push(Role::Register { is_tied, zero });
        }
        for (place, range) in places[FIRST_IMMEDIATE..].iter_mut().zip(&self.immediates) {
            *place = roles.len();
            roles.push(Role::Number(Numbers::between(range.clone())));
        }
        let output = |(at, formula)| {
            let role = Some(at).filter(|&at| at < self.results());
            Output::new(role, &renumbered(formula, &places), &roles)
        };
        Subject {
            outputs: self.formulas.iter().enumerate().map(output).collect(),
            roles,
            when: None,
            price,
            varies_in_time: false,
        }
    }
}

/// Visits each order of the first `count`.
fn permute<const N: usize>(
    order: &mut [usize; N],
    count: usize,
    visit: &mut impl FnMut(&[usize; N]),
) {
    if count < 2 {
        return visit(order);
    }
    for at in 0..count {
        order.swap(at, count - 1);
        permute(order, count - 1, visit);
        order.swap(at, count - 1);
    }
}
