//! Moves an addition up into the predecessors that give its operand, where that is mostly a number:
//! `x + phi(0, 1)` becomes `phi(x, x + 1)`.

use super::{affine, is_movable};
use crate::passes::Context;
use tdopt_asm::machine::{Target, sign_extend};
use tdopt_ir::analysis::cfg::Cfg;
use tdopt_ir::ssa::{Index, SsaFunction};
use tdopt_ir::{BlockId, Function, Inst, Phi, Var, idiom};

/// The sum at `place` of a block, of its phi number `phi` and of `other`.
struct Fold {
    phi: usize,
    place: usize,
    other: Var,
    /// The number that each input of the phi is.
    numbers: Vec<Option<i64>>,
}

pub(super) fn fold(cx: &mut Context, function: &mut SsaFunction) -> bool {
    let (target, cfg) = (cx.target, function.cfg());
    let is_join = |id: &&BlockId| !function[**id].phis.is_empty() && !cfg.is_header(**id);
    let joins = Vec::from_iter(cfg.order.iter().filter(is_join).copied());
    if joins.is_empty() || cx.is_for_size() {
        return false;
    }
    let index = Index::new(target, function);
    let folds = Vec::from_iter(
        joins
            .into_iter()
            .filter_map(|id| Some((id, find(target, function, &cfg, &index, id)?))),
    );
    for (id, fold) in &folds {
        let sum = function[*id].insts.remove(fold.place);
        cx.note("sums folded into phis", sum.origin);
        let Phi { def, inputs } = function[*id].phis.remove(fold.phi);
        let mut merged = Phi {
            def: sum.result(target).expect("it is movable"),
            inputs: Vec::new(),
        };
        let mut additions = Vec::new();
        for ((from, input), &number) in inputs.into_iter().zip(&fold.numbers) {
            if number == Some(0) {
                merged.inputs.push((from, fold.other));
                continue;
            }
            let to = function.new_var_like(merged.def);
            let mut copy = sum.clone();
            copy.map_uses(target, |var| if var == def { input } else { var });
            copy.map_defs(target, |_| to);
            let immediate = number.and_then(|number| idiom::sum(target, to, fold.other, number));
            additions.push((from, immediate.map_or(copy, |inst| inst.at(sum.origin))));
            merged.inputs.push((from, to));
        }
        function[*id].phis.push(merged);
        for (from, inst) in additions {
            let home = if function[from].destination().is_some() {
                function.split_edge(from, *id)
            } else {
                from
            };
            function[home].insts.push(inst);
        }
    }
    !folds.is_empty()
}

fn find(
    target: &Target,
    function: &Function,
    cfg: &Cfg,
    index: &Index,
    id: BlockId,
) -> Option<Fold> {
    let block = &function[id];
    let is_direct = cfg
        .predecessors(id)
        .iter()
        .all(|&from| function[from].table.is_none());
    let mut phis = block
        .phis
        .iter()
        .enumerate()
        .filter(|each| is_direct && index.readers(each.1.def) == 1);
    phis.find_map(|(number, phi)| {
        let place = block
            .insts
            .iter()
            .position(|inst| inst.uses(target).any(|var| var == phi.def))?;
        let other = other_term(target, function, index, &block.insts[place], phi.def)?;
        (index.block(other) != Some(id)
            && phi.inputs.iter().all(|input| input.1 != Var::UNDEFINED))
        .then_some(())?;
        let known = |input: &(BlockId, Var)| index.constant(target, function, input.1);
        let numbers = Vec::from_iter(
            phi.inputs
                .iter()
                .map(|input| Some(sign_extend(known(input)?, target.isa.address_width))),
        );
        // Nothing is left of a zero, and another number needs no register.
        let saved = |(input, number): (&(BlockId, Var), &Option<i64>)| {
            let share = function[input.0].edge_weight(id) / block.weight;
            number.map_or(0.0, |number| if number == 0 { 2.0 * share } else { share })
        };
        let pays = phi.inputs.iter().zip(&numbers).map(saved).sum::<f32>() >= 1.0;
        pays.then_some(Fold {
            phi: number,
            place,
            other,
            numbers,
        })
    })
}

/// The register that `inst` adds `var` to.
fn other_term(
    target: &Target,
    function: &Function,
    index: &Index,
    inst: &Inst,
    var: Var,
) -> Option<Var> {
    (is_movable(target, inst) && inst.own_writes(target).is_empty()).then_some(())?;
    let sum = affine(target, function, index, inst).filter(|sum| sum.constant == 0)?;
    match Vec::from_iter(sum.multiples())[..] {
        [(a, 1), (b, 1)] if a == var || b == var => {
            Some(if a == var { b } else { a }).filter(|other| other.is_virtual())
        }
        _ => None,
    }
}
