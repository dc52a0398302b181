//! Puts a copy of a lifted function in the place of a call, keeping SSA form.
//!
//! A register that the callee keeps has no binding at its exits. It then holds what the call bound.

use super::{bound, redone_as, transfer_of};
use tdopt_asm::machine::{Reg, RegSet, Target};
use tdopt_ir::ssa::{SsaFunction, Substitution};
use tdopt_ir::{Block, BlockId, Function, Inst, Phi, Transfer, TransferKind, Var, idiom};

/// Adds to `arguments` what stands for the callee's parameters, which the caller must then apply.
pub(super) fn splice(
    target: &Target,
    function: &mut SsaFunction,
    (id, place): (BlockId, usize),
    callee: &SsaFunction,
    arguments: &mut Substitution,
) {
    let rest = function[id].insts.split_off(place + 1);
    let call = function[id].insts.pop().expect("the call is there");
    let site = transfer_of(&call);
    let first_var = function.vars.len() as u32;
    for &(reg, var) in &callee.lifted.entry_values {
        let given = bound(&site.uses, reg).unwrap_or(Var::UNDEFINED);
        arguments.set(Var(var.0 + first_var), given);
    }
    let weight = function[id].weight;
    let copies = copy_blocks(target, function, callee, weight);
    let ends_in_exit = |copy: &BlockId| {
        let last = function[*copy].insts.last();
        last.is_some_and(|last| last.transfer.is_some() && !last.is_call())
    };
    let exits: Vec<BlockId> = copies.iter().copied().filter(ends_in_exit).collect();
    let kept: Vec<(Reg, Var)> = (site.uses.iter().copied())
        .filter(|each| callee.lifted.kept.contains(each.0))
        .collect();
    if call.is_call() {
        let after = split_after(function, id, rest);
        let phi = |each: &(Reg, Var)| Phi {
            def: each.1,
            inputs: Vec::new(),
        };
        function[after].phis = site.defs.iter().map(phi).collect();
        for exit in exits {
            let values = come_back(target, function, exit, site, &kept);
            function[exit].next = Some(after);
            for (phi, value) in function[after].phis.iter_mut().zip(values) {
                phi.inputs.push((exit, value));
            }
        }
    } else {
        let returned = function.lifted.returned;
        for exit in exits {
            let last = function[exit].insts.last_mut();
            let transfer = last.and_then(|last| last.transfer.as_mut());
            leave_for(transfer.expect("it ends in an exit"), returned, &kept);
        }
    }
    function[id].next = Some(copies[0]);
}

/// Returns the copies, with the entry's first.
fn copy_blocks(
    target: &Target,
    function: &mut Function,
    callee: &Function,
    weight: f32,
) -> Vec<BlockId> {
    let first_var = function.vars.len() as u32;
    function.vars.extend_from_slice(&callee.vars);
    let renamed = |var: Var| match var.is_virtual() && var != Var::UNDEFINED {
        true => Var(var.0 + first_var),
        false => var,
    };
    let mut names = callee.per_block(BlockId(0));
    for (new, old) in (function.blocks.len() as u32..).zip(&callee.order) {
        names[*old] = BlockId(new);
    }
    let scale = weight / callee[callee.entry()].weight;
    let copy = |(_, block): (BlockId, &Block)| {
        let mut block = block.duplicate();
        block.weight *= scale;
        block.next = block.next.map(|next| names[next]);
        for phi in &mut block.phis {
            phi.def = renamed(phi.def);
            for (from, var) in &mut phi.inputs {
                (*from, *var) = (names[*from], renamed(*var));
            }
        }
        for inst in &mut block.insts {
            inst.map_uses(target, renamed);
            inst.map_defs(target, renamed);
            inst.alias_class = Default::default();
            if let Some(destination) = inst.destination() {
                inst.set_destination(names[destination]);
            }
        }
        function.add_block(block)
    };
    callee.laid_out().map(copy).collect()
}

/// A new block that holds `rest`, and takes over the edges out of `id`.
fn split_after(function: &mut Function, id: BlockId, rest: Vec<Inst>) -> BlockId {
    let block = &mut function[id];
    let after = Block {
        insts: rest,
        next: block.next.take(),
        table: block.table.take(),
        weight: block.weight,
        taken: block.taken,
        ..Block::default()
    };
    let successors: Vec<BlockId> = after.successors().collect();
    let after = function.add_block(after);
    for successor in successors {
        function[successor].rename_predecessor(id, after);
    }
    after
}

/// Drops the return that ends a block, or makes its tail call a call. Gives the values that the
/// site's results then have.
fn come_back(
    target: &Target,
    function: &mut Function,
    exit: BlockId,
    site: &Transfer,
    kept: &[(Reg, Var)],
) -> Vec<Var> {
    let mut last = function[exit].insts.pop().expect("it ends in an exit");
    let mut transfer = last.transfer.take().expect("it is an exit");
    let mut values = Vec::new();
    for &(reg, _) in &site.defs {
        let held = bound(&transfer.uses, reg).or_else(|| bound(kept, reg));
        values.push(if !transfer.clobbers.contains(reg) {
            held.unwrap_or(Var::UNDEFINED)
        } else if (transfer.kills - transfer.results).contains(reg) {
            Var::UNDEFINED
        } else {
            let result = idiom::new_integer(target, function);
            transfer.uses.retain(|each| each.0 != reg);
            transfer.uses.extend(held.map(|held| (reg, held)));
            transfer.defs.push((reg, result));
            result
        });
    }
    if transfer.kind == TransferKind::TailCall {
        let mut call = redone_as(target, target.isa.call.as_ref(), &last).expect("it was checked");
        transfer.kind = TransferKind::Call;
        call.transfer = Some(transfer);
        function[exit].insts.push(call);
    }
    values
}

/// Makes an exit of the callee one of a caller whose own callers read `returned`.
fn leave_for(exit: &mut Transfer, returned: RegSet, kept: &[(Reg, Var)]) {
    if exit.kind == TransferKind::Return {
        exit.uses.retain(|each| returned.contains(each.0));
    }
    for &(reg, var) in kept.iter().filter(|each| returned.contains(each.0)) {
        if bound(&exit.uses, reg).is_none() {
            exit.uses.push((reg, var));
        }
    }
}
