//! Gives the two ends of a copy one register wherever they do not interfere, hottest copy first.

use super::interference;
use super::webs::Partition;
use tdopt_asm::machine::Target;
use tdopt_ir::Var;
use tdopt_ir::ssa::{LiftedFunction, VarLiveness};

pub(super) fn coalesce(target: &Target, function: &mut LiftedFunction) {
    let mut copies: Vec<(f32, Var, Var)> = Vec::new();
    let mut is_related = function.per_var(false);
    for (_, block) in function.laid_out() {
        for (to, from) in block
            .insts
            .iter()
            .filter_map(|inst| inst.virtual_copy(target))
        {
            copies.push((block.weight, to, from));
            (is_related[to], is_related[from]) = (true, true);
        }
    }
    if copies.is_empty() {
        return;
    }
    copies.sort_by(|a, b| b.0.total_cmp(&a.0));

    let live = VarLiveness::new(target, function);
    let mut neighbours =
        interference::build(target, function, &live, |var| is_related[var]).neighbours;
    let mut classes = Partition::new(function.var_count());
    for (_, to, from) in copies {
        let [mut small, mut large] = [to, from].map(|var| Var(classes.find(var.0)));
        if neighbours[small].len() > neighbours[large].len() {
            std::mem::swap(&mut small, &mut large);
        }
        if small != large
            && neighbours[small]
                .iter()
                .all(|other| classes.find(other.0) != large.0)
        {
            let moved = std::mem::take(&mut neighbours[small]);
            neighbours[large].extend(moved);
            classes.join(small.0, large.0);
            let hint = function.var(small).hint;
            let info = &mut function.vars[(large.0 - Var::FIRST_VIRTUAL) as usize];
            info.hint = info.hint.or(hint);
        }
    }
    for block in &mut function.blocks {
        block.insts.retain_mut(|inst| {
            inst.map_uses(target, |var| Var(classes.find(var.0)));
            inst.map_defs(target, |var| Var(classes.find(var.0)));
            inst.copied(target)
                .is_none_or(|(to, from)| to != from || !to.is_virtual())
        });
    }
}
