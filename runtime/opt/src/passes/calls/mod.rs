//! Passes that change how a function calls others. The driver takes callees first, so a caller
//! sees what each has become.

mod inline;
mod splice;
mod tail;

pub(super) use inline::inline;
pub(crate) use inline::{is_copyable, is_movable_symbol};
pub(super) use tail::tail_calls;

use super::Context;
use tdopt_asm::machine::{Reg, Target, Template};
use tdopt_asm::{Source, SymbolRef};
use tdopt_ir::{FunctionId, Inst, Operand, Transfer, Var};

/// The symbol that a direct call or tail call goes to.
fn destination(target: &Target, inst: &Inst) -> Option<SymbolRef> {
    inst.operands[target.info(inst.opcode).destination_slot()?].symbol()
}

/// The function of this file that a call surely reaches.
fn certain_callee(cx: &Context, inst: &Inst) -> Option<FunctionId> {
    let callee = inst.callee()?;
    let name = destination(cx.target, inst)?.symbol;
    (!cx.source.symbols[name].is_replaceable()).then_some(callee)
}

/// Whether a call must stay one: some linkers turn a transfer to a missing weak symbol into a no-op.
pub(crate) fn may_be_missing(source: &Source, call: &Inst) -> bool {
    let named = call.symbols();
    let mut infos = named.map(|reference| &source.symbols[reference.symbol]);
    infos.any(|info| info.is_weak && info.defined_at.is_none())
}

/// The instruction of `template` that goes where `inst` does, with no transfer yet.
fn redone_as(target: &Target, template: Option<&Template>, inst: &Inst) -> Option<Inst> {
    let destination = Operand::Symbol(destination(target, inst)?);
    Some(Inst::of(target, template?, &[destination])?.at(inst.origin))
}

/// The value that a list of bindings has for a register.
fn bound(bindings: &[(Reg, Var)], reg: Reg) -> Option<Var> {
    let found = bindings.iter().find(|each| each.0 == reg);
    found.map(|each| each.1)
}

fn transfer_of(inst: &Inst) -> &Transfer {
    inst.transfer.as_ref().expect("it transfers control")
}
