//! Into SSA form and out of it.

use super::{VarLiveness, tidy};
use crate::ssa::{LiftedFunction, SsaFunction};
use crate::{BlockId, BlockMap, Flags, Function, Inst, Phi, Var, constant, idiom};
use tdopt_asm::machine::Target;

/// Lets `change` copy blocks while a register may have many definitions, and enters SSA form again.
pub fn restructure<T>(
    target: &Target,
    function: &mut SsaFunction,
    change: impl FnOnce(&mut Function) -> T,
) -> T {
    replace_phis(target, function);
    let result = change(function);
    enter(target, function);
    result
}

pub fn leave(target: &Target, mut function: SsaFunction) -> LiftedFunction {
    replace_phis(target, &mut function);
    function.0
}

/// Gives each definition a register of its own, with phis where several meet. Copies disappear.
pub(super) fn enter(target: &Target, function: &mut SsaFunction) {
    tidy::remove_unreachable(function);
    let cfg = function.cfg();
    let live = VarLiveness::new(target, function);
    let mut definitions = function.per_var(0u32);
    // The entry defines whatever is live there, even if it gives it no value.
    function
        .insts()
        .flat_map(|inst| inst.defs(target))
        .chain(live.entering(function.entry()).iter().copied())
        .for_each(|var| definitions[var] += 1);
    let mut current = function.per_var(Var::UNDEFINED);
    (0..Var::FIRST_VIRTUAL).for_each(|reg| current[Var(reg)] = Var(reg));
    let old = std::mem::take(&mut function.vars);
    let mut vars = Vec::with_capacity(old.len());
    let mut fresh = |like: Var| {
        vars.push(old[(like.0 - Var::FIRST_VIRTUAL) as usize]);
        Var(Var::FIRST_VIRTUAL + vars.len() as u32 - 1)
    };
    for (_, var) in &mut function.lifted.entry_values {
        current[*var] = fresh(*var);
        *var = current[*var];
    }
    let mut exits: BlockMap<Vec<Var>> = function.per_block(Vec::new());
    let exit = |exits: &BlockMap<Vec<Var>>, from: BlockId, var: Var| {
        exits[from][live
            .leaving(from)
            .binary_search(&var)
            .expect("what enters a block leaves its predecessors")]
    };
    let mut joined: Vec<(BlockId, Var, Var)> = Vec::new();
    for &id in &cfg.order {
        let predecessors = cfg.predecessors(id);
        let is_header = cfg.is_header(id);
        for &var in live
            .entering(id)
            .iter()
            .filter(|_| !predecessors.is_empty())
        {
            let mut known = cfg
                .forward_predecessors(id)
                .map(|from| exit(&exits, from, var));
            let first = known.next().unwrap_or(Var::UNDEFINED);
            let is_settled =
                known.all(|other| other == first) && !(is_header && definitions[var] > 1);
            current[var] = if is_settled { first } else { fresh(var) };
            joined.extend((!is_settled).then_some((id, var, current[var])));
        }
        function[id].insts.retain_mut(|inst| {
            let copied = inst.virtual_copy(target);
            if let Some((to, from)) = copied.filter(|_| !inst.flags.has(Flags::PLACEHOLDER)) {
                current[to] = current[from];
                return false;
            }
            if inst.flags.has(Flags::PLACEHOLDER) {
                inst.defs(target)
                    .for_each(|var| current[var] = Var::UNDEFINED);
                return false;
            }
            inst.map_uses(target, |var| current[var]);
            inst.map_defs(target, |var| {
                if var.is_virtual() {
                    current[var] = fresh(var);
                }
                current[var]
            });
            true
        });
        exits[id] = live.leaving(id).iter().map(|var| current[*var]).collect();
    }
    for (id, var, def) in joined {
        let inputs = cfg
            .predecessors(id)
            .iter()
            .map(|&from| (from, exit(&exits, from, var)))
            .collect();
        function[id].phis.push(Phi { def, inputs });
    }
    function.vars = vars;
    tidy::remove_circular_phis(target, function);
}

/// Replaces each phi by copies through a register of its own, so that no edge needs splitting.
fn replace_phis(target: &Target, function: &mut Function) {
    let mut tails: BlockMap<Vec<Inst>> = function.per_block(Vec::new());
    let added = |mut inst: Inst, flags: Flags| {
        inst.flags = flags;
        inst
    };
    let copy = |function: &Function, to: Var, from: Var| {
        added(
            idiom::copy(target, function, to, from).expect("a lifted bank has a copy"),
            Flags::ADDED,
        )
    };
    for id in function.order.clone() {
        let mut head = Vec::new();
        for phi in std::mem::take(&mut function[id].phis) {
            let carrier = function.new_var_like(phi.def);
            head.push(copy(function, phi.def, carrier));
            for (from, var) in phi.inputs {
                if var != Var::UNDEFINED {
                    tails[from].push(copy(function, carrier, var));
                } else if let Some(zero) = constant::build(target, function.features, carrier, 0) {
                    tails[from].push(added(zero[0].clone(), Flags::ADDED | Flags::PLACEHOLDER));
                }
            }
        }
        function[id].insts.splice(0..0, head);
    }
    for (id, tail) in tails.iter_mut() {
        function[id].append(target, tail.drain(..));
    }
}
