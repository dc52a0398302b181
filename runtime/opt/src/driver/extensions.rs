//! Tells the assembler of the core's extensions that a file did not name, and now uses.

use std::ops::Range;
use tdopt_asm::Source;
use tdopt_asm::machine::{DirectiveKind, Opcode, Target};
use tdopt_ir::Function;

/// The directives to put before the new text of the function that was `statements`.
pub(super) fn directives(
    target: &Target,
    source: &Source,
    statements: Range<u32>,
    function: &Function,
) -> Vec<u8> {
    let Some(named) = source.architecture else {
        return Vec::new();
    };
    let required = |all: u64, opcode: Opcode| {
        let record = target.info(opcode).record;
        all | if record.is_encoded() {
            0
        } else {
            record.requires.0
        }
    };
    let new = function.insts().map(|inst| inst.opcode);
    let mut missing = new.fold(0, required) & !named.0;
    if missing != 0 {
        // What the function used before, the assembler already takes there. But a mnemonic of the core's
        // own extensions may have been a pseudo-instruction to it.
        let old = statements.filter_map(|index| Some(source.instruction(target, index)?.0));
        missing &= !old.fold(0, required) | target.core.features.0;
    }
    let mut text = String::new();
    for &(directive, kind) in target.isa.syntax.directives {
        if let DirectiveKind::Feature {
            feature,
            enables: true,
        } = kind
        {
            let implied = target.isa.features[usize::from(feature)].implies;
            if missing & implied.0 != 0 && function.features.includes(implied) {
                missing &= !implied.0;
                text += &format!("\t{directive}\n");
            }
        }
    }
    text.into_bytes()
}
