//! Optimizes callees before their callers, so that a caller knows what each has become. The
//! functions at one height of the call graph do not depend on each other, and run in parallel.

use super::Progress;
use super::conventions;
use super::function::{self, Outcome};
use super::program::Program;
use super::verification::Checks;
use crate::passes::Body;
use rayon::prelude::*;
use tdopt_asm::Message;
use tdopt_ir::FunctionId;

/// What earlier rounds have made of each function.
pub(super) type Done = Vec<Option<Outcome>>;

/// Optimizes the functions that are due, and those that count on what one of these has become.
pub(super) fn optimize_all(
    mut program: Program,
    checks: &mut Checks,
    outcomes: &mut Done,
    progress: &Progress,
) -> Result<Vec<Outcome>, Message> {
    let mut functions = std::mem::take(&mut program.functions);
    let count = functions.len();
    let mut heights: Vec<Option<usize>> = vec![None; count];
    if program.passes.goes_deep() {
        program.summaries.widen();
        for &id in &program.summaries.bottom_up {
            let callees = program.summaries.callees[id.index()].iter();
            heights[id.index()] = Some(
                callees
                    .filter_map(|callee| heights[callee.index()])
                    .max()
                    .map_or(0, |height| height + 1),
            );
        }
    }
    let offers = conventions::offers(&program, &functions, &heights);
    let mut ids: Vec<FunctionId> = (0..count as u32).map(FunctionId).collect();
    ids.sort_by_key(|id| heights[id.index()]);
    let mut bodies: Vec<Option<Body>> = vec![None; count];
    let mut is_new = std::mem::replace(&mut checks.is_due, vec![false; count]);
    for level in ids.chunk_by(|a, b| heights[a.index()] == heights[b.index()]) {
        let mut work = Vec::new();
        for &id in level {
            let mut callees = program.summaries.callees[id.index()].iter();
            if is_new[id.index()] || callees.any(|callee| is_new[callee.index()]) {
                work.push((id, functions[id.index()].take()));
            }
        }
        let optimize = |(id, analyzed): (FunctionId, _)| {
            let offer = offers[id.index()].filter(|_| !checks.is_conventional[id.index()]);
            let outcome = function::optimize(
                &program,
                &bodies,
                id,
                analyzed,
                checks.leeways[id.index()],
                offer,
            );
            if outcomes[id.index()].is_none() {
                progress.advance();
            }
            (id, outcome)
        };
        let made: Vec<_> = work.into_par_iter().with_max_len(4).map(optimize).collect();
        for (id, outcome) in made {
            let (new, old) = (outcome?, &mut outcomes[id.index()]);
            is_new[id.index()] |= old.as_ref().is_none_or(|old| {
                (&old.text, old.summary, old.saving) != (&new.text, new.summary, new.saving)
            });
            *old = Some(new);
        }
        for id in level {
            let outcome = outcomes[id.index()].as_ref().expect("all are due at first");
            bodies[id.index()].clone_from(&outcome.body);
            program.savings[id.index()] = outcome.saving;
            if let Some(summary) = outcome.summary {
                program.summaries.each[id.index()] = summary;
            }
        }
    }
    for (id, callees) in program.summaries.callees.iter().enumerate() {
        if is_new[id] || callees.iter().any(|callee| is_new[callee.index()]) {
            checks.unsettle(id);
        }
    }
    Ok(outcomes.iter().flatten().cloned().collect())
}
