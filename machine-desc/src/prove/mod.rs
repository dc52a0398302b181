//! Says whether a description's rules are true, and whether rewriting by them ends.
//!
//! Each rule becomes a claim over bit-vector terms. Testing evaluates the claim, and proving gives
//! it to a SAT solver, so both judge one statement.

mod circle;
mod claim;
mod effects;
mod instance;
mod trial;

use crate::bitvec::{Answer, Term, Terms};
use crate::diagnostic::{Diagnostic, Error};
use crate::model::{Isa, Op, Rule};
use crate::tablegen::Records;
use crate::validate::{Def, Mistakes, defs};
use claim::Claim;

const QUICK_CONFLICTS: u64 = 300;
const PATIENT_CONFLICTS: u64 = 100_000;
/// The most combinations of a rule's numbers that are proved one by one.
const MOST_CASES: usize = 256;

/// What is known of a rule that was not found wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Proved,
    /// No operands meet its conditions.
    NeverApplies,
    /// With the reason.
    TestedOnly(&'static str),
}

impl std::fmt::Display for Verdict {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Verdict::Proved => write!(f, "proved"),
            Verdict::NeverApplies => write!(f, "never applies: no operands meet its conditions"),
            Verdict::TestedOnly(reason) => write!(f, "tested only: {reason}"),
        }
    }
}

/// How a rule fails, a fact to a line.
#[derive(Debug)]
pub struct Flaw(pub Vec<String>);

/// Tries every rule on edge and seeded random values, and looks for circles. `isa` must have been
/// validated from `records`.
pub fn test_rules(isa: &Isa, records: &Records) -> Result<(), Error> {
    judge(isa, records, |rule| trial::run(&Claim::new(isa, rule)?)).map(drop)
}

/// The same, and then tries to prove each rule.
pub fn prove_rules(isa: &Isa, records: &Records) -> Result<Vec<Verdict>, Error> {
    judge(isa, records, |rule| prove(isa, rule))
}

fn judge<T>(
    isa: &Isa,
    records: &Records,
    check: impl Fn(&Rule) -> Result<T, Flaw>,
) -> Result<Vec<T>, Error> {
    let mistakes = &mut Mistakes::new(records);
    let defs = Vec::from_iter(defs(records, "Rewrite"));
    let results = isa.rules.iter().zip(&defs).filter_map(|(rule, &def)| {
        mistakes.note(check(rule).map_err(|flaw| wrong(def, flaw).into()))
    });
    let results = results.collect();
    mistakes.finish()?;
    match circle::find(isa) {
        Some(circle) => mistakes.require(Err(endless(isa, &defs, &circle).into())),
        None => Ok(results),
    }
}

fn wrong(def: Def, Flaw(facts): Flaw) -> Diagnostic {
    let message = match def.record.is_anonymous {
        true => "this rule is wrong".to_owned(),
        false => format!("the rule `{}` is wrong", def.name()),
    };
    let error = def.error(message).label("it changes what the code does");
    let error = facts.into_iter().fold(error, Diagnostic::note);
    error.help("correct the replacement, or exclude such cases with a condition")
}

fn endless(isa: &Isa, defs: &[Def], circle: &[usize]) -> Diagnostic {
    let step = |at: usize| {
        format!(
            "rewrites `{}`",
            isa[isa.rules[at].variants[0].pattern.opcode].name
        )
    };
    let names = circle
        .iter()
        .chain(&circle[..1])
        .map(|&at| format!("`{}`", isa.rules[at].name));
    let error = defs[circle[0]]
        .error("rules could rewrite in a circle")
        .label(step(circle[0]));
    circle[1..]
        .iter()
        .fold(error, |error, &at| error.related(defs[at].span(), step(at)))
        .note(format!(
            "each can match what the last one gave: {}",
            Vec::from_iter(names).join(", ")
        ))
        .help("remove a rule, or give it a condition that rules out the way back")
}

/// Tests one rule, and tries to prove it for all inputs.
pub fn prove(isa: &Isa, rule: &Rule) -> Result<Verdict, Flaw> {
    let mut claim = Claim::new(isa, rule)?;
    if trial::run(&claim)? == 0
        && claim.terms.solve(claim.applies, PATIENT_CONFLICTS) == Answer::Never
    {
        return Ok(Verdict::NeverApplies);
    }
    if decide(&claim, claim.fails, QUICK_CONFLICTS, &[])?
        || decide_by_cases(&mut claim)?
        || decide(&claim, claim.fails, PATIENT_CONFLICTS, &[])?
    {
        return Ok(Verdict::Proved);
    }
    let cone = claim.terms.cone(&[claim.fails]);
    Ok(Verdict::TestedOnly(
        match cone.iter().any(|&term| claim.terms.is_costly(term)) {
            true => "the solver gave up on its multiplication or division",
            false => "the solver ran out of steps",
        },
    ))
}

/// Whether `fails` was shown never to be true. It is the claim's, with some variables `pinned`.
fn decide(
    claim: &Claim,
    fails: Term,
    conflicts: u64,
    pinned: &[(Term, Term)],
) -> Result<bool, Flaw> {
    match claim.terms.solve(fails, conflicts) {
        Answer::Never => Ok(true),
        Answer::GaveUp => Ok(false),
        Answer::Model(model) => Err(claim.counter_example(|variable| {
            let pin = pinned.iter().find(|pin| pin.0 == variable);
            pin.and_then(|pin| claim.terms.as_constant(pin.1))
                .unwrap_or(model.value(variable))
        })),
    }
}

/// Proves the claim for each value of its numbers in turn, if the conditions leave few. A product
/// by an unknown power of two is hard, and one by a known power is a shift.
fn decide_by_cases(claim: &mut Claim) -> Result<bool, Flaw> {
    let Some(cases) = cases(&mut claim.terms, claim.applies, &claim.numbers) else {
        return Ok(false);
    };
    for pinned in &cases {
        let fails = claim.terms.substitute(claim.fails, pinned);
        if !decide(claim, fails, PATIENT_CONFLICTS / cases.len() as u64, pinned)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Every way to give constants to `numbers` so that `open` can be true.
fn cases(terms: &mut Terms, mut open: Term, numbers: &[Term]) -> Option<Vec<Vec<(Term, Term)>>> {
    let mut cases = Vec::new();
    while cases.len() <= MOST_CASES && !numbers.is_empty() {
        let model = match terms.solve(open, PATIENT_CONFLICTS) {
            Answer::Never => return Some(cases),
            Answer::GaveUp => break,
            Answer::Model(model) => model,
        };
        let (mut pinned, mut is_other) = (Vec::new(), terms.bit(false));
        for &number in numbers {
            let value = terms.constant(terms.width(number), model.value(number));
            let differs = terms.binary(Op::NotEqual, number, value);
            is_other = terms.binary(Op::Or, is_other, differs);
            pinned.push((number, value));
        }
        open = terms.binary(Op::And, open, is_other);
        cases.push(pinned);
    }
    None
}
