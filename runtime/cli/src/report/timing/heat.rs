//! What a profile counted of a function and of its blocks.

use super::{BlockTiming, Heat};
use tdopt_ir::{Function, profile};
use tdopt_opt::Program;

/// Gives the blocks their runs. `None` unless the profile has this function, with these blocks.
pub(super) fn measure(
    program: &Program,
    function: &Function,
    blocks: &mut [BlockTiming],
) -> Option<Heat> {
    let (target, measured) = (program.target, program.options.profile.as_ref()?);
    let name = program.unit.name(program.source, function.id);
    let counts = measured.counts(&(name, profile::shape(target, function)))?;
    let calls = match counts.work {
        0 => 0.0,
        _ => profile::apply(target, &mut function.clone(), counts),
    };
    for ((id, _), block) in function.laid_out().zip(blocks) {
        // The traced code may have had no place that stood for this block alone.
        let inferred = (calls * block.weight).round() as u64;
        block.runs = Some(counts.blocks.get(&id.0).copied().unwrap_or(inferred));
    }
    Some(Heat {
        calls: calls.round() as u64,
        share: measured.share(counts),
    })
}
