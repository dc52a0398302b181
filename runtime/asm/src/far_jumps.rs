//! Reads a compiler's call of a label in the same function as the jump that it is.

use super::{Kind, Marks, Source};
use crate::machine::Target;

pub(super) fn find(target: &Target, source: &mut Source) {
    let Some(far) = target
        .isa
        .lowering
        .far_jump
        .filter(|_| source.is_compiler_output)
    else {
        return;
    };
    let indices = 0..source.statements.len() as u32;
    let ends = Vec::from_iter(
        indices
            .clone()
            .filter(|&index| matches!(source.statements[index as usize].kind, Kind::Size(_))),
    );
    let function_of = |index: u32| ends.partition_point(|&end| end < index);
    for index in indices {
        let Some((_, &[to])) = source
            .instruction(target, index)
            .filter(|each| each.0 == far.call)
        else {
            continue;
        };
        let label = to.symbol().map(|to| &source.symbols[to.symbol]);
        let is_inner = label.is_some_and(|label| {
            label.is_temporary()
                && !label.is_function
                && label.defined_at.map(function_of) == Some(function_of(index))
        });
        if is_inner
            && !source.statements[index as usize]
                .marks
                .has(Marks::INLINE_ASSEMBLY)
        {
            source.set_instruction(index, far.jump, &[to]);
        }
    }
}
