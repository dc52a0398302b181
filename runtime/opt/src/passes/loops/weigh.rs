//! Brings the estimated frequencies of a function into line with its trip counts.

use super::copy::Shape;
use rustc_hash::FxHashMap;
use tdopt_asm::machine::Target;
use tdopt_ir::Function;
use tdopt_ir::analysis::frequency;
use tdopt_ir::analysis::induction::Survey;
use tdopt_ir::analysis::loops::LoopId;
use tdopt_ir::analysis::trip_count::Counter;
use tdopt_ir::ssa::SsaFunction;

/// An innermost loop that counts up to a limit, and calls nothing, mostly walks over an array.
const ARRAY_TURNS: f32 = 32.0;

/// `lift` gives the same function in SSA form. Every candidate is then priced with the same counts,
/// which a loop that is unrolled in full needs.
pub(crate) fn weigh(
    target: &Target,
    function: &mut Function,
    lift: impl FnOnce(&Function) -> Option<SsaFunction>,
) {
    let cfg = function.cfg();
    let loops = cfg.loops();
    let Some(mut lifted) = (!loops.is_empty()).then(|| lift(function)).flatten() else {
        return;
    };
    let Some(survey) = Survey::new(target, &mut lifted) else {
        return;
    };
    let taken = |each: LoopId| {
        let counter = Counter::find(&survey, &lifted, each)?;
        let usual = || Shape::of(&survey, &lifted, each).map(|_| ARRAY_TURNS);
        let leaves = 1.0
            / counter
                .constant
                .map(|count| count.clamp(2, 1000) as f32)
                .or_else(usual)?;
        let block = &lifted[counter.block];
        let is_taken_to_leave = block.destination() == Some(counter.exit);
        Some((
            block.insts.last()?.origin?,
            if is_taken_to_leave {
                leaves
            } else {
                1.0 - leaves
            },
        ))
    };
    let known: FxHashMap<u32, f32> = (survey.loops().ids()).filter_map(taken).collect();
    for block in &mut function.blocks {
        if let Some(&taken) = block
            .branch(target)
            .and_then(|branch| known.get(&branch.origin?))
        {
            block.taken = taken;
        }
    }
    frequency::propagate(function);
}
