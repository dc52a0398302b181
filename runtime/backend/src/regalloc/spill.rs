//! The code that takes a value out of its register and brings it back.

use super::{Failure, is_rematerializable};
use tdopt_asm::machine::Target;
use tdopt_ir::{Flags, Function, Inst, Memory, Operand, Var, VarMap, idiom};

/// How long a spilled value may stay in a register.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scope {
    Instruction,
    /// To the end of the block, or to the next call.
    Block,
}

/// The instruction that rematerializes each value, for those that have just one definition.
pub(super) fn constants(target: &Target, function: &Function) -> VarMap<Option<Inst>> {
    let (mut constants, mut is_defined) = (function.per_var(None), function.per_var(false));
    for inst in function.insts() {
        for var in inst.defs(target) {
            let is_first = !std::mem::replace(&mut is_defined[var], true);
            constants[var] = (is_first && is_rematerializable(target, inst)).then(|| inst.clone());
        }
    }
    constants
}

pub(super) fn rematerialized(constant: &Inst) -> Inst {
    Inst {
        flags: Flags::ADDED,
        ..constant.clone()
    }
}

/// A store of `var` to a slot, or a load of it.
pub(super) fn slot_access(
    target: &Target,
    function: &Function,
    var: Var,
    slot: u32,
    is_store: bool,
) -> Result<Inst, Failure> {
    let bank = idiom::bank(target, function, var).filter(|&bank| Some(bank) == target.integer_bank);
    let bank =
        &target.isa.banks[bank.ok_or(Failure::NoRoom("only integer registers are spilled"))?];
    let inst = Inst::of(
        target,
        if is_store { &bank.spill } else { &bank.reload },
        &[var.into(), target.stack_pointer().into(), Operand::Imm(0)],
    );
    let inst = inst.ok_or(Failure::NoRoom(
        "the description's spill does not take the stack pointer",
    ))?;
    Ok(Inst {
        flags: Flags::ADDED | Flags::SPILL,
        memory: Memory::Slot(slot),
        ..inst
    })
}

/// Keeps each of `vars` in a slot, unless it is a constant. They are sorted.
pub(super) fn spill(
    target: &Target,
    function: &mut Function,
    vars: &[Var],
    slots: &mut u32,
    scope: Scope,
) -> Result<(), Failure> {
    let constants = constants(target, function);
    let slot_of = |var: Var| Some((var, *slots + vars.binary_search(&var).ok()? as u32));
    for id in function.order.clone() {
        let (mut insts, mut held) = (Vec::new(), Vec::new());
        for inst in std::mem::take(&mut function[id].insts) {
            for (var, slot) in inst.uses(target).filter_map(slot_of) {
                if !held.contains(&var) {
                    held.push(var);
                    insts.push(match &constants[var] {
                        Some(constant) => rematerialized(constant),
                        None => slot_access(target, function, var, slot, false)?,
                    });
                }
            }
            let defined = Vec::from_iter(inst.defs(target).filter_map(slot_of));
            held.extend(defined.iter().map(|each| each.0));
            if scope == Scope::Instruction || inst.transfer.is_some() {
                held.clear();
            }
            insts.push(inst);
            for (var, slot) in defined
                .into_iter()
                .filter(|each| constants[each.0].is_none())
            {
                insts.push(slot_access(target, function, var, slot, true)?);
            }
        }
        function[id].insts = insts;
    }
    *slots += vars.len() as u32;
    Ok(())
}
