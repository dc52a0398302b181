//! Gives the two ends of a copy one register wherever they do not interfere, hottest copy first.

use super::interference;
use super::webs::Partition;
use tdopt_asm::machine::Target;
use tdopt_ir::analysis::cfg::Cfg;
use tdopt_ir::ssa::VarLiveness;
use tdopt_ir::{Function, Var};

pub(super) fn coalesce(target: &Target, function: &mut Function) {
    let mut copies: Vec<(f32, Var, Var)> = Vec::new();
    let mut is_related = vec![false; function.var_count()];
    for (_, block) in function.laid_out() {
        for (to, from) in block
            .insts
            .iter()
            .filter_map(|inst| inst.copied(target))
            .filter(|(to, from)| to.is_virtual() && from.is_virtual())
        {
            copies.push((block.weight, to, from));
            (is_related[to.index()], is_related[from.index()]) = (true, true);
        }
    }
    if copies.is_empty() {
        return;
    }
    copies.sort_by(|a, b| b.0.total_cmp(&a.0));
    let cfg = Cfg::new(function);
    let live = VarLiveness::new(target, function, &cfg);
    let mut neighbours =
        interference::build(target, function, &cfg, &live, |var| is_related[var.index()])
            .neighbours;
    let mut classes = Partition::new(function.var_count());
    for (_, to, from) in copies {
        let (mut small, mut large) = (classes.find(to.0), classes.find(from.0));
        if neighbours[small as usize].len() > neighbours[large as usize].len() {
            std::mem::swap(&mut small, &mut large);
        }
        if small != large
            && neighbours[small as usize]
                .iter()
                .all(|other| classes.find(other.0) != large)
        {
            let moved = std::mem::take(&mut neighbours[small as usize]);
            neighbours[large as usize].extend(moved);
            classes.join(small, large);
            let hint = function.var(Var(small)).hint;
            let info = &mut function.vars[(large - Var::FIRST_VIRTUAL) as usize];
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
