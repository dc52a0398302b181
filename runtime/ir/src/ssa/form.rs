//! Into SSA form and out of it.

use super::{VarLiveness, tidy};
use crate::analysis::cfg::Cfg;
use crate::{BlockId, Flags, Function, Inst, Phi, Var, constant, idiom};
use tdopt_asm::machine::Target;

/// Gives each definition a register of its own, with phis where several meet. Copies disappear.
pub fn enter(target: &Target, function: &mut Function) {
    tidy::remove_unreachable(function);
    let cfg = Cfg::new(function);
    let live = VarLiveness::new(target, function, &cfg);
    let mut definitions = vec![0u32; function.var_count()];
    let entry_values = function.lifted.entry_values.iter().map(|each| each.1);
    function
        .insts()
        .flat_map(|inst| inst.defs(target))
        .chain(entry_values)
        .for_each(|var| definitions[var.index()] += 1);
    let mut current = vec![Var::UNDEFINED; function.var_count()];
    let old = std::mem::take(&mut function.vars);
    let mut vars = Vec::with_capacity(old.len());
    let mut fresh = |like: Var| {
        vars.push(old[(like.0 - Var::FIRST_VIRTUAL) as usize]);
        Var(Var::FIRST_VIRTUAL + vars.len() as u32 - 1)
    };
    for (_, var) in &mut function.lifted.entry_values {
        current[var.index()] = fresh(*var);
        *var = current[var.index()];
    }
    let mut exits: Vec<Vec<Var>> = vec![Vec::new(); function.blocks.len()];
    let exit = |exits: &[Vec<Var>], from: BlockId, var: Var| {
        exits[from.index()][live
            .leaving(from)
            .binary_search(&var)
            .expect("what enters a block leaves its predecessors")]
    };
    let mut joined: Vec<(BlockId, Var, Var)> = Vec::new();
    for &id in &cfg.order {
        let predecessors = cfg.predecessors(id);
        let is_header = predecessors.iter().any(|&from| cfg.is_retreating(from, id));
        for &var in live
            .entering(id)
            .iter()
            .filter(|_| !predecessors.is_empty())
        {
            let mut known = predecessors
                .iter()
                .filter(|&&from| !cfg.is_retreating(from, id))
                .map(|&from| exit(&exits, from, var));
            let first = known.next().unwrap_or(Var::UNDEFINED);
            let is_settled = known.all(|other| other == first)
                && !(is_header && (definitions[var.index()] > 1 || first == Var::UNDEFINED));
            current[var.index()] = if is_settled { first } else { fresh(var) };
            joined.extend((!is_settled).then_some((id, var, current[var.index()])));
        }
        function[id].insts.retain_mut(|inst| {
            let copied = inst
                .copied(target)
                .filter(|(to, from)| to.is_virtual() && from.is_virtual());
            if let Some((to, from)) = copied.filter(|_| !inst.flags.has(Flags::PLACEHOLDER)) {
                current[to.index()] = current[from.index()];
                return false;
            }
            if inst.flags.has(Flags::PLACEHOLDER) {
                inst.defs(target)
                    .for_each(|var| current[var.index()] = Var::UNDEFINED);
                return false;
            }
            inst.map_uses(target, |var| {
                if var.is_virtual() {
                    current[var.index()]
                } else {
                    var
                }
            });
            inst.map_defs(target, |var| {
                if var.is_virtual() {
                    current[var.index()] = fresh(var);
                }
                if var.is_virtual() {
                    current[var.index()]
                } else {
                    var
                }
            });
            true
        });
        exits[id.index()] = live
            .leaving(id)
            .iter()
            .map(|var| current[var.index()])
            .collect();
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
pub fn leave(target: &Target, function: &mut Function) {
    let mut tails: Vec<Vec<Inst>> = vec![Vec::new(); function.blocks.len()];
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
                    tails[from.index()].push(copy(function, carrier, var));
                } else if let Some(zero) = constant::build(target, function.features, carrier, 0) {
                    tails[from.index()]
                        .push(added(zero[0].clone(), Flags::ADDED | Flags::PLACEHOLDER));
                }
            }
        }
        function[id].insts.splice(0..0, head);
    }
    for (block, tail) in function.blocks.iter_mut().zip(tails) {
        block.append(target, tail);
    }
}
