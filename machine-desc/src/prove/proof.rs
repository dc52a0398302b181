//! Proves a claim for all inputs.
//!
//! A solver is slow on a shift or a product by an unknown number, and quick on one by a known
//! number. So if a short search fails, the claim is proved for each value of such numbers in turn.

use super::claim::Claim;
use super::{Flaw, QUICK_CONFLICTS, Verdict, trial};
use crate::bitvec::{Answer, Kind, Term, Terms};
use crate::model::{Isa, Op, Rule};

const PATIENT_CONFLICTS: u64 = 30_000;
const CASE_CONFLICTS: u64 = 3_000;
const MOST_CASES: usize = 20_000;
/// A number of more bits is split only if the rule's conditions leave it few values.
const NARROW_BITS: u8 = 6;
const FEW_VALUES: usize = 130;

/// Tests one rule, and tries to prove it for all inputs.
pub fn prove(isa: &Isa, rule: &Rule) -> Result<Verdict, Flaw> {
    let claim = Claim::new(isa, rule)?;
    let (applies, fails) = (claim.applies, claim.fails);
    if trial::run(&claim)? == 0 && claim.terms.solve(applies, PATIENT_CONFLICTS) == Answer::Never {
        return Ok(Verdict::NeverApplies);
    }
    let cone = claim.terms.cone(&[fails]);
    let is_costly = cone.iter().any(|&term| claim.terms.is_costly(term));
    let mut proof = Proof {
        claim,
        pinned: Vec::new(),
    };
    let is_proved = proof.decide(fails, QUICK_CONFLICTS)? || {
        let splits = proof.splits();
        proof.decide_by_cases(fails, &splits)? || proof.decide(fails, PATIENT_CONFLICTS)?
    };
    Ok(match (is_proved, is_costly) {
        (true, _) => Verdict::Proved,
        (false, true) => {
            Verdict::TestedOnly("the solver gave up on its multiplication or division")
        }
        (false, false) => Verdict::TestedOnly("the solver ran out of steps"),
    })
}

/// The numbers that a shift's amount or a costly operator depends on, the narrowest first.
fn numbers_to_split(claim: &Claim) -> Vec<Term> {
    use Op::*;
    let terms = &claim.terms;
    let hard = terms
        .cone(&[claim.fails])
        .into_iter()
        .filter_map(|term| match terms.kind(term) {
            Kind::Apply(
                ShiftLeft | ShiftRight | ShiftRightSigned | RotateRight,
                [_, amount, _],
            ) => Some(amount),
            _ => terms.is_costly(term).then_some(term),
        });
    let mut numbers = terms.cone(&Vec::from_iter(hard));
    numbers.retain(|term| claim.numbers.contains(term));
    numbers.sort_by_key(|&number| terms.width(number));
    numbers
}

/// A variable, and the values that it can have.
type Split = (Term, Vec<u64>);

struct Proof {
    claim: Claim,
    /// The values that the present case gives to variables.
    pinned: Vec<(Term, u64)>,
}

impl Proof {
    /// Whether `fails` was shown never to be true.
    fn decide(&self, fails: Term, conflicts: u64) -> Result<bool, Flaw> {
        match self.claim.terms.solve(fails, conflicts) {
            Answer::Never => Ok(true),
            Answer::GaveUp => Ok(false),
            Answer::Model(model) => Err(self.claim.counter_example(|variable| {
                let pin = self.pinned.iter().find(|pin| pin.0 == variable);
                pin.map_or(model.value(variable), |pin| pin.1)
            })),
        }
    }

    fn decide_by_cases(&mut self, fails: Term, splits: &[Split]) -> Result<bool, Flaw> {
        if self.claim.terms.as_constant(fails) == Some(0) {
            return Ok(true);
        }
        let Some(((number, values), rest)) = splits.split_first() else {
            return self.decide(fails, CASE_CONFLICTS);
        };
        for &value in values {
            let terms = &mut self.claim.terms;
            let constant = terms.constant(terms.width(*number), value);
            let fails = terms.substitute(fails, &[(*number, constant)]);
            self.pinned.push((*number, value));
            let holds = self.decide_by_cases(fails, rest)?;
            self.pinned.pop();
            if !holds {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// As many of the numbers that are worth it as the limit on cases allows.
    fn splits(&mut self) -> Vec<Split> {
        let mut cases = 1;
        let numbers = numbers_to_split(&self.claim).into_iter();
        let splits = numbers.filter_map(|number| {
            let values = possible_values(&mut self.claim.terms, self.claim.applies, number)?;
            Some((number, values))
        });
        let affordable = splits.take_while(|(_, values)| {
            cases *= values.len();
            cases <= MOST_CASES
        });
        affordable.collect()
    }
}

/// At least every value of `number` with which `open` can be true, if those are few.
fn possible_values(terms: &mut Terms, mut open: Term, number: Term) -> Option<Vec<u64>> {
    if terms.width(number) <= NARROW_BITS {
        return Some(Vec::from_iter(0..1 << terms.width(number)));
    }
    let mut values = Vec::new();
    while values.len() < FEW_VALUES {
        let value = match terms.solve(open, PATIENT_CONFLICTS) {
            Answer::Never => return Some(values),
            Answer::GaveUp => break,
            Answer::Model(model) => model.value(number),
        };
        let is_other = terms.binary_with(Op::NotEqual, number, value);
        open = terms.binary(Op::And, open, is_other);
        values.push(value);
    }
    None
}
