//! Finds the instructions that govern those after them, and are not described so.

use crate::assembler::Assembler;
use crate::idioms;
use crate::spelling::print;
use tdopt_asm::machine::{Features, Flow, Opcode, Target};
use tdopt_asm::{BlockId, Symbols};

/// Those that seem to do nothing, but after which the assembler refuses an ordinary instruction. They would
/// spoil every other test, each time on another form.
pub fn unstated_prefixes(
    target: &Target,
    features: Features,
    assembler: &Assembler,
) -> Vec<Opcode> {
    let line = |(opcode, operands): &tdopt_asm::constant::Step| {
        print(target, &Symbols::default(), *opcode, operands)
    };
    let free = idioms::free_registers(target, features);
    let Some(ordinary) = free
        .first()
        .and_then(|&reg| idioms::sum(target, reg, reg, 1))
    else {
        return Vec::new();
    };
    let mut idle = Vec::from_iter(idioms::instances(
        (target, features),
        Flow::Next,
        (&[], &[]),
        BlockId(0),
    ));
    idle.retain(|step| target.isa[step.0].statements.is_empty());
    idle.dedup_by_key(|step| step.0);
    idle.retain(|step| {
        let assembled = assembler.each(&[Some(line(step)), Some(line(&ordinary))]);
        assembled.is_ok_and(|each| each[0].is_ok() && each[1].is_err())
    });
    Vec::from_iter(idle.into_iter().map(|step| step.0))
}
