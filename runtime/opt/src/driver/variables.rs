//! Says in which functions the debug information no longer knows where the variables are.

use super::Error;
use super::function::Outcome;
use rustc_hash::FxHashSet;
use tdopt_asm as asm;
use tdopt_asm::Source;
use tdopt_asm::debug::{self, NotUnderstood};
use tdopt_asm::machine::Target;
use tdopt_ir::{FunctionId, Unit};

/// `text` without the locations that may now be wrong.
pub(super) fn forget(
    target: &Target,
    (source, unit): (&Source, &Unit),
    outcomes: &[Outcome],
    text: Vec<u8>,
) -> Result<Result<Vec<u8>, NotUnderstood>, Error> {
    if !debug::has_variables(source) || text == source.text {
        return Ok(Ok(text));
    }
    let mut is_stale = Vec::from_iter(outcomes.iter().map(|each| each.is_changed));
    for (caller, extent) in unit.extents.iter().enumerate() {
        let code = extent
            .statements
            .clone()
            .filter_map(|index| source.instruction(target, index));
        let named = code.filter_map(|(opcode, operands)| {
            operands[target.info(opcode).destination_slot()?].symbol()
        });
        for symbol in named.map(|reference| reference.symbol) {
            // A callee may now overwrite a register that it spared, and a caller may no longer
            // pass an argument that nothing reads.
            if let Some(callee) = unit.function_named(symbol).map(FunctionId::index) {
                is_stale[caller] |= outcomes[callee].is_changed;
                is_stale[callee] |=
                    outcomes[caller].is_changed && !source.symbols[symbol].is_replaceable();
            }
        }
    }
    let fresh = (0..).map(FunctionId).zip(is_stale).filter(|each| !each.1);
    let fresh: FxHashSet<String> = fresh.map(|each| unit.name(source, each.0)).collect();
    let output = asm::read_output(target, &text).map_err(super::file::unreadable)?;
    let functions = Unit::new(target, &output);
    let is_stale = |label| {
        let home = output.symbols[label]
            .defined_at
            .and_then(|at| functions.function_at(at));
        home.is_none_or(|id| !fresh.contains(&functions.name(&output, id)))
    };
    let edited = debug::forget_locations(target, &output, &is_stale);
    Ok(edited.map(|edited| edited.unwrap_or(text)))
}
