//! Optimizes callees before their callers, so that a caller knows what each has become. The
//! functions of one wave do not depend on each other, and run in parallel.

use super::Progress;
use super::function::{self, Outcome};
use super::program::Program;
use crate::asm::Message;
use crate::ir::FunctionId;
use crate::passes::{Body, PASSES};
use rayon::prelude::*;

pub(super) fn optimize_all(
    mut program: Program,
    frozen: &[bool],
    progress: &Progress,
) -> Result<Vec<Outcome>, Message> {
    let mut functions = std::mem::take(&mut program.functions);
    let count = functions.len();
    let mut heights: Vec<Option<usize>> = vec![None; count];
    let crosses_calls = PASSES
        .iter()
        .any(|pass| !pass.stage.is_shallow() && pass.is_chosen(program.options));
    if crosses_calls {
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
    let mut ids: Vec<FunctionId> = (0..count as u32).map(FunctionId).collect();
    ids.sort_by_key(|id| heights[id.index()]);
    let mut outcomes: Vec<Option<Outcome>> = (0..count).map(|_| None).collect();
    let mut bodies: Vec<Option<Body>> = vec![None; count];
    for wave in ids.chunk_by(|a, b| heights[a.index()] == heights[b.index()]) {
        let work: Vec<_> = wave
            .iter()
            .map(|&id| (id, functions[id.index()].take()))
            .collect();
        let done: Vec<_> = work
            .into_par_iter()
            .with_max_len(4)
            .map(|(id, analyzed)| {
                function::optimize(&program, &bodies, id, analyzed, frozen[id.index()])
            })
            .inspect(|_| progress.advance())
            .collect();
        for (id, outcome) in wave.iter().zip(done) {
            let mut outcome = outcome?;
            bodies[id.index()] = outcome.body.take();
            if let Some(summary) = outcome.summary {
                program.summaries.each[id.index()] = summary;
            }
            outcomes[id.index()] = Some(outcome);
        }
    }
    Ok(outcomes.into_iter().flatten().collect())
}
