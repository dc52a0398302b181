//! Where an access in SSA form goes, for alias analysis.

use tdopt_asm::machine::Target;
use tdopt_ir::Inst;
use tdopt_ir::alias::{Base, Location};
use tdopt_ir::ssa::{Index, SsaFunction};

pub(super) fn locate(
    target: &Target,
    function: &SsaFunction,
    index: &Index,
    inst: &Inst,
) -> Location {
    let by_register = || {
        let (var, offset) = inst.address(target)?;
        let (root, amount) = index.offset_from(target, function, var);
        let start = offset.checked_add(amount)?;
        match root.physical() {
            None => Some((Base::Value(root.0.into()), start)),
            Some(reg) if reg == target.stack_pointer() => Some((
                Base::Frame,
                start.checked_add(function.lifted.bottom.into())?,
            )),
            Some(_) => None,
        }
    };
    let by_symbol = || {
        let address = (*target.info(inst.opcode).addresses.first()?)?;
        let var = inst.operands[usize::from(address.base?)].used();
        let symbol = inst.operands[usize::from(address.offset?)].symbol()?;
        let var = var.filter(|var| var.is_virtual())?;
        Some((Base::Symbol(var.0.into(), symbol), address.constant))
    };
    Location::of(target, inst, by_register().or_else(by_symbol))
}

/// Whether an instruction may read or change any memory, or order what other code sees.
pub(super) fn is_fence(target: &Target, inst: &Inst) -> bool {
    let record = target.info(inst.opcode).record;
    inst.is_boundary() || record.has_side_effects || record.is_opaque
}
