//! Turns a call that only a return follows into a jump, and a function's jump to itself into a loop.
//!
//! Invariant: the function's caller finds the same registers and memory.
//! Legal when: the compiler allows it; the callee cannot see the frame, which holds no argument and
//! whose address does not escape; it spares what the function must keep; and each result is one that
//! it leaves in place.

use super::{bound, certain_callee, may_be_missing, redone_as, transfer_of};
use crate::passes::Context;
use tdopt_asm::machine::{Reg, RegSet};
use tdopt_ir::ssa::{SsaFunction, Substitution};
use tdopt_ir::{Block, BlockId, Function, Inst, Memory, Phi, TransferKind, Var, tuning};

pub(in crate::passes) fn tail_calls(cx: &mut Context, function: &mut SsaFunction) -> bool {
    if !function.terms.allows(|facts| facts.may_make_tail_calls) || function.lifted.shows_registers
    {
        return false;
    }
    let found: Vec<(BlockId, Inst)> = (function.order.iter())
        .filter_map(|&id| Some((id, as_tail_call(cx, function, id)?)))
        .collect();
    let calls = function.insts().filter(|inst| inst.is_call()).count();
    let (becomes_leaf, mut has_changed) = (found.len() == calls, false);
    // A routine can take a frame down only on the way to a return.
    let pops_by_routine = cx.is_for_size() && function.terms.has_routines;
    for (id, jump) in found {
        let is_recursive = certain_callee(cx, &jump) == Some(function.id);
        let block = &mut function[id];
        let has_own_return = block.next.is_none();
        let is_frequent = !cx.is_for_size() && block.weight >= tuning::RAREST_TAIL_CALL;
        if becomes_leaf || (has_own_return && !pops_by_routine) || is_frequent || is_recursive {
            cx.note("tail calls made", jump.origin);
            has_changed = true;
            let call = block.insts.len() - 1 - usize::from(has_own_return);
            block.insts.splice(call.., [jump]);
            if let Some(next) = block.next.take() {
                let weight = block.weight;
                function[next].weight = (function[next].weight - weight).max(0.0);
            }
        }
    }
    close_recursion(cx, function) || has_changed
}

/// The return that a block ends in or leads straight to, and the values that it gives on that way.
fn return_after(function: &Function, mut id: BlockId) -> Option<(&Inst, Vec<(Reg, Var)>)> {
    let mut edges = Vec::new();
    while let Some(next) = function[id].next {
        let most = usize::from(function[next].next.is_none());
        (function[next].insts.len() <= most && edges.len() < 8).then_some(())?;
        edges.push((id, next));
        id = next;
    }
    let last = function[id].insts.last()?;
    (last.transfer_kind() == Some(TransferKind::Return)).then_some(())?;
    let mut values = transfer_of(last).uses.clone();
    for &(from, to) in edges.iter().rev() {
        for (_, var) in &mut values {
            let phi = function[to].phis.iter().find(|phi| phi.def == *var);
            *var = phi.map_or(*var, |phi| phi.input(from));
        }
    }
    values.retain(|each| each.1 != Var::UNDEFINED);
    Some((last, values))
}

/// The jump that can stand for the last call of a block and all that follows it.
fn as_tail_call(cx: &Context, function: &SsaFunction, id: BlockId) -> Option<Inst> {
    let (target, lifted, block) = (cx.target, &function.lifted, &function[id]);
    let mut from_end = block.insts.iter().rev();
    let call = from_end.nth(block.next.is_none().into());
    let call =
        call.filter(|call| call.is_call() && !lifted.escapes && !may_be_missing(cx.source, call))?;
    let (exit, values) = return_after(function, id)?;
    let mut jump = redone_as(target, target.isa.tail_call.as_ref(), call)?;
    let mut transfer = call.transfer.clone()?;
    let (scratch, link) = (
        jump.own_writes(target),
        RegSet::of(target.isa.convention.return_address),
    );
    for (reg, var) in values {
        if bound(&transfer.defs, reg) != Some(var) {
            let is_spared = !transfer.clobbers.contains(reg);
            let given = bound(&transfer.uses, reg);
            (is_spared && given.is_none_or(|given| given == var)).then_some(())?;
            transfer.uses.extend(given.is_none().then_some((reg, var)));
        }
    }
    let given: RegSet = transfer.uses.iter().map(|each| each.0).collect();
    let changed = transfer.clobbers | scratch | (given - unchanged(function, &transfer.uses));
    let passes_on_stack = transfer.may_read_stack && lifted.passes_on_stack;
    let is_legal = !passes_on_stack
        && !changed.intersects(lifted.kept - link)
        && !given.intersects(scratch | link);
    transfer.kind = TransferKind::TailCall;
    transfer.reads |= transfer_of(exit).reads - transfer.kills;
    transfer.defs.clear();
    jump.transfer = Some(transfer);
    is_legal.then_some(jump)
}

/// The registers that `bindings` give the value which they had at the entry.
fn unchanged(function: &SsaFunction, bindings: &[(Reg, Var)]) -> RegSet {
    let same = |each: &&(Reg, Var)| function.lifted.entry_values.contains(each);
    bindings.iter().filter(same).map(|each| each.0).collect()
}

/// Sends the function's tail calls of itself to just behind its entry.
fn close_recursion(cx: &mut Context, function: &mut SsaFunction) -> bool {
    let is_recursive = |last: &Inst| {
        last.transfer_kind() == Some(TransferKind::TailCall)
            && certain_callee(cx, last) == Some(function.id)
    };
    let ends_so = |id: &BlockId| function[*id].insts.last().is_some_and(is_recursive);
    let latches: Vec<BlockId> = function.order[1..]
        .iter()
        .copied()
        .filter(ends_so)
        .collect();
    let reads_link = bound(
        &function.lifted.entry_values,
        cx.target.isa.convention.return_address,
    );
    // These accesses would become the outer call's, which the checker takes for new ones.
    let is_seen = |inst: &Inst| matches!(inst.memory, Memory::Frame(..0)) && !inst.is_free_access();
    if latches.is_empty()
        || reads_link.is_some()
        || function.needs_entry_code(cx.target)
        || function.insts().any(is_seen)
    {
        return false;
    }
    let entry = function.entry();
    let header = function.copy_block(entry);
    for successor in function[header].successors().collect::<Vec<_>>() {
        function[successor].rename_predecessor(entry, header);
    }
    // Weights stay those of one run as the input counts them, so the entry is now rarer.
    let again: f32 = latches.iter().map(|&id| function[id].weight).sum();
    function[entry] = Block {
        head: function[entry].head.clone(),
        is_pinned: true,
        next: Some(header),
        weight: 1.0 - again.min(tuning::MOST_RECURSIVE),
        ..Block::default()
    };
    let parameters = function.lifted.entry_values.clone();
    let mut current = Substitution::default();
    for &(_, var) in &parameters {
        current.set(var, function.new_var_like(var));
    }
    current.apply(cx.target, function);
    let phi = |&(_, var): &(Reg, Var)| Phi {
        def: current.get(var),
        inputs: vec![(entry, var)],
    };
    function[header].phis = parameters.iter().map(phi).collect();
    let kept = function.lifted.kept;
    for latch in latches {
        let jump = function[latch].insts.pop().expect("it ends in a tail call");
        function[latch].next = Some(header);
        for (phi, &(reg, _)) in function[header].phis.iter_mut().zip(&parameters) {
            let given = bound(&transfer_of(&jump).uses, reg);
            let value = given.or(kept.contains(reg).then_some(phi.def));
            phi.inputs.push((latch, value.unwrap_or(Var::UNDEFINED)));
        }
        cx.note("recursive calls made loops", jump.origin);
    }
    true
}
