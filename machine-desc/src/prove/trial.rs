//! Tries a claim on edge and seeded random values.
//!
//! A condition may let few values through, so the trials are a walk: each changes some variables
//! of the last one in which the rule applied.

use super::claim::Claim;
use super::{Flaw, QUICK_CONFLICTS};
use crate::bitvec::{Answer, Kind};
use crate::semantics::mask;

const TRIALS: usize = 1500;
/// If the rule has not applied by then, the solver finds the walk a start.
const UNAIDED_TRIALS: usize = 200;

struct Dice(u64);

impl Dice {
    fn roll(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0xa076_1d64_78bd_642f);
        let product = u128::from(self.0) * u128::from(self.0 ^ 0xe703_7ed1_a0b4_28db);
        (product >> 64) as u64 ^ product as u64
    }

    fn below(&mut self, limit: usize) -> usize {
        (self.roll() % limit as u64) as usize
    }

    /// Mostly a value near a power of two, a run of ones, or one that is in use already.
    fn value(&mut self, width: u8, in_use: u64) -> u64 {
        let edges = [8, 16, 32, width, width].map(|bits| bits.min(width));
        let bits = 1 + self.below(width.into()) as u8;
        let edge = edges[self.below(edges.len())];
        let nudge = self.below(3) as u64;
        let value = match self.below(8) {
            0 => nudge,
            1 => (1u64 << (bits - 1)).wrapping_add(nudge) - 1,
            2 => (1u64 << (edge - 1)).wrapping_add(nudge) - 1,
            3 => mask(edge).wrapping_add(nudge).wrapping_sub(1),
            4 => mask(bits) << self.below(width.into()),
            5 => in_use.wrapping_add(nudge).wrapping_sub(1),
            6 => self.roll() & mask(bits),
            _ => self.roll(),
        };
        if self.below(4) == 0 { !value } else { value }
    }
}

/// Returns in how many trials the rule applied.
pub(super) fn run(claim: &Claim) -> Result<usize, Flaw> {
    let terms = &claim.terms;
    let cone = terms.cone(&[claim.applies, claim.fails]);
    let variables = Vec::from_iter(
        cone.iter()
            .copied()
            .filter(|&term| terms.kind(term) == Kind::Variable),
    );
    let mut dice = Dice(0);
    let (mut last, mut values) = (vec![0; terms.count()], vec![0; terms.count()]);
    let mut applied = 0;
    for trial in 0..TRIALS {
        let mut keeps_all = trial == 0;
        if trial == UNAIDED_TRIALS && applied == 0 {
            let Answer::Model(model) = terms.solve(claim.applies, 10 * QUICK_CONFLICTS) else {
                break;
            };
            variables
                .iter()
                .for_each(|&variable| last[variable.index()] = model.value(variable));
            keeps_all = true;
        }
        terms.eval_cone(&cone, &mut values, |variable| {
            if keeps_all || applied > 0 && dice.below(2) == 0 {
                return last[variable.index()];
            }
            let in_use = last[variables[dice.below(variables.len())].index()];
            dice.value(terms.width(variable), in_use)
        });
        if values[claim.fails.index()] == 1 {
            return Err(claim.counter_example(|variable| values[variable.index()]));
        } else if values[claim.applies.index()] == 1 {
            applied += 1;
            std::mem::swap(&mut last, &mut values);
        }
    }
    Ok(applied)
}
