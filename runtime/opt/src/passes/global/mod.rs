//! The classic optimizations within a function, on SSA form, from what the semantics say.

mod arithmetic;
mod bases;
mod bit_provenance;
mod call_free;
mod demanded_bits;
mod gvn;
mod jump_threading;
mod licm;

mod memory;
mod phi_folding;
mod places;
mod reassociate;
mod sccp;
mod sink;
mod speculate;
mod superblocks;
mod switch;

pub(super) use arithmetic::reduce as arithmetic;
pub(super) use demanded_bits::demanded_bits;
pub(super) use jump_threading::thread;
pub(super) use licm::hoist;
pub(super) use memory::memory;
pub(super) use sccp::Facts;
pub(super) use sink::sink;
pub(super) use speculate::speculate;
pub(super) use superblocks::superblocks;
pub(super) use switch::test_hottest_cases;

use super::Context;
use tdopt_asm::machine::{RegSet, Target};
use tdopt_ir::analysis::affine::Affine;
use tdopt_ir::ssa::{self, Index, SsaFunction};
use tdopt_ir::{Function, Inst, Var, constant};

pub(super) fn simplify(cx: &mut Context, function: &mut SsaFunction) -> bool {
    let has_propagated = phi_folding::fold(cx, function) | propagate(cx, function);
    ssa::tidy(cx.target, function);
    number(cx, function) || has_propagated
}

/// Constants, known bits and ranges; then the bits that nothing reads.
fn propagate(cx: &mut Context, function: &mut SsaFunction) -> bool {
    let target = cx.target;
    let (facts, index) = (
        sccp::Facts::new(target, function),
        Index::new(target, function),
    );
    let mut has_changed =
        bit_provenance::shorten(cx, function, &index, |_| u64::MAX, |var| facts.of(var));
    has_changed |= sccp::fold(cx, function, &facts);
    ssa::tidy(target, function);
    let index = Index::new(target, function);
    let demanded = demanded_bits(target, function, &index);
    bit_provenance::shorten(cx, function, &index, |var| demanded[var], |_| None) || has_changed
}

/// Offsets, rules and repeated computations.
fn number(cx: &mut Context, function: &mut SsaFunction) -> bool {
    let has_numbered = gvn::number(cx, function);
    ssa::remove_dead(cx.target, function);
    let has_rebased = bases::share(cx, function) | reassociate::absorb(cx, function);
    if has_rebased {
        ssa::remove_dead(cx.target, function);
        gvn::number(cx, function);
        ssa::remove_dead(cx.target, function);
    }
    has_numbered || has_rebased
}

/// A movable instruction as a sum of multiples of its inputs.
fn affine(target: &Target, function: &Function, index: &Index, inst: &Inst) -> Option<Affine> {
    let known = |var| index.constant(target, function, var);
    is_movable(target, inst).then(|| Affine::of_inputs(target, inst, &known))?
}

/// Whether it computes one virtual register, and gives the same wherever its inputs are ready.
fn is_movable(target: &Target, inst: &Inst) -> bool {
    let info = target.info(inst.opcode);
    let is_steady = |var: Var| {
        var.is_virtual()
            || var == target.stack_pointer().into()
            || constant::hardwired(target, var).is_some()
    };
    info.is_pure
        && inst.result(target).is_some_and(Var::is_virtual)
        && !inst.is_fixed()
        && info.implicit_uses & target.variable_registers == RegSet::EMPTY
        && (!info.reads_pc || inst.symbols().next().is_some())
        && inst.uses(target).all(is_steady)
}
