//! The classic optimizations within a function, on SSA form, from what the semantics say.

mod arithmetic;
mod bases;
mod demand;
mod fact;
mod hoist;
mod linear;
mod memory;
mod number;
mod offsets;
mod places;
mod propagate;
mod sink;
mod stretches;
mod test;
mod thread;
mod wiring;

pub(super) use hoist::hoist;
pub(super) use memory::memory;
pub(super) use sink::sink;
pub(super) use thread::thread;

use super::Context;
use tdopt_asm::machine::{RegSet, Target};
use tdopt_ir::analysis::cfg::Cfg;
use tdopt_ir::analysis::frequency;
use tdopt_ir::analysis::loops::Loops;
use tdopt_ir::ssa;
use tdopt_ir::ssa::Index;
use tdopt_ir::{Function, Inst, Var, constant, idiom};

pub(super) fn simplify(cx: &mut Context, function: &mut Function) {
    propagate(cx, function);
    ssa::tidy(cx.target, function);
    number(cx, function);
}

/// Constants, known bits and ranges; then the bits that nothing reads.
fn propagate(cx: &mut Context, function: &mut Function) {
    let (target, cfg) = (cx.target, Cfg::new(function));
    let facts = propagate::Facts::new(target, function, &cfg);
    wiring::shorten(
        cx,
        function,
        &Index::new(target, function),
        |_| u64::MAX,
        |var| facts.of(var),
    );
    propagate::fold(cx, function, &cfg, &facts);
    ssa::tidy(target, function);
    let index = Index::new(target, function);
    let demanded = demand::demanded_bits(target, function, &index);
    wiring::shorten(cx, function, &index, |var| demanded[var.index()], |_| None);
}

/// Offsets, rules and repeated computations.
fn number(cx: &mut Context, function: &mut Function) {
    let cfg = Cfg::new(function);
    number::number(cx, function, &cfg);
    ssa::remove_dead(cx.target, function);
    let before = cx.log.total();
    bases::share(cx, function, &cfg);
    offsets::absorb(cx, function, &cfg);
    if cx.log.total() != before {
        ssa::remove_dead(cx.target, function);
        number::number(cx, function, &cfg);
        ssa::remove_dead(cx.target, function);
    }
    offsets::follow_steps(cx, function, &cfg);
}

pub(super) fn arithmetic(cx: &mut Context, function: &mut Function) {
    arithmetic::reduce(cx, function);
}

fn is_integer(target: &Target, function: &Function, var: Var) -> bool {
    var.is_virtual()
        && var != Var::UNDEFINED
        && Some(usize::from(function.var(var).bank)) == idiom::main_bank(target)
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
        && (!info.reads_pc
            || inst
                .operands
                .iter()
                .any(|operand| operand.symbol().is_some()))
        && inst.uses(target).all(is_steady)
}

/// Brings the blocks' weights up to date with the edges.
fn reweigh(function: &mut Function) {
    let cfg = Cfg::new(function);
    let loops = Loops::new(function, &cfg);
    frequency::propagate(function, &cfg, &loops);
}
