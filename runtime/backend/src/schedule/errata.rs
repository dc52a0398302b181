//! Keeps apart the neighbours that some processors get wrong.

use tdopt_asm::machine::{Opcode, Target};
use tdopt_asm::{Kind, Operand, Source};
use tdopt_ir::{Flags, Function, Inst, constant};

/// With a constant register for an operand, an instruction is a simpler operation and is safe.
fn is_exposed(target: &Target, opcode: Opcode, operands: &[Operand]) -> bool {
    let mut registers = operands.iter().filter_map(|operand| operand.used());
    target
        .isa
        .errata
        .iter()
        .any(|each| each.second.contains(&opcode))
        && registers.all(|var| constant::hardwired(target, var).is_none())
}

/// Whether a file has such neighbours, which shows that it is not for those processors.
pub fn is_met_in(target: &Target, source: &Source) -> bool {
    if target.isa.errata.is_empty() {
        return true;
    }
    let is_code = |&index: &u32| {
        let statement = &source.statements[index as usize];
        matches!(
            statement.kind,
            Kind::Instruction { .. } | Kind::UnknownInstruction | Kind::Data(_)
        )
    };
    let code = Vec::from_iter((0..source.statements.len() as u32).filter(is_code));
    code.windows(2).any(|pair| {
        let both = source
            .instruction(target, pair[0])
            .zip(source.instruction(target, pair[1]));
        both.is_some_and(|((previous, _), (opcode, operands))| {
            target.info(previous).accesses_memory() && is_exposed(target, opcode, operands)
        })
    })
}

/// Puts a no-op between all such neighbours. Jumps must be closed.
pub fn separate(target: &Target, function: &mut Function) -> bool {
    if !function.avoids_errata || target.isa.errata.is_empty() {
        return false;
    }
    let (mut may_follow_access, count) = (false, function.insts().count());
    for id in function.order.clone() {
        for inst in std::mem::take(&mut function[id].insts) {
            if may_follow_access && is_exposed(target, inst.opcode, &inst.operands) {
                let nop = Inst::of(target, &target.isa.nop, &[])
                    .expect("validation gives `Nop` no variables");
                function[id].insts.push(Inst {
                    flags: Flags::FROZEN,
                    ..nop
                });
            }
            may_follow_access = target.info(inst.opcode).accesses_memory() || inst.is_assembly();
            function[id].insts.push(inst);
        }
    }
    function.insts().count() > count
}
