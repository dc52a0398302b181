//! Says whether a description's rules are true, and whether rewriting by them ends.
//!
//! Each rule becomes a claim over bit-vector terms. Testing evaluates the claim, and proving gives
//! it to a SAT solver, so both judge one statement.

mod circle;
mod claim;
mod effects;
mod instance;
mod proof;
mod trial;

pub use proof::prove;

use crate::diagnostic::{Diagnostic, Error};
use crate::model::{Isa, Rule};
use crate::tablegen::Records;
use crate::validate::{Def, Mistakes, defs};
use claim::Claim;

const QUICK_CONFLICTS: u64 = 300;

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
