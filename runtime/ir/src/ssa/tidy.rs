//! Clears away what passes leave behind: dead code, needless phis, and blocks that do nothing.

use super::{Definition, Index};
use crate::analysis::cfg::Cfg;
use crate::analysis::liveness::Liveness;
use crate::analysis::loops::LoopId;
use crate::ssa::SsaFunction;
use crate::{Block, BlockId, Function, Phi, Var, VarMap, constant, idiom};
use rustc_hash::FxHashMap;
use tdopt_asm::machine::Target;

/// Values that stand for others, applied to a whole function at once.
#[derive(Default)]
pub struct Substitution(VarMap<Option<Var>>);

impl Substitution {
    pub fn set(&mut self, old: Var, new: Var) {
        self.0[old] = Some(new).filter(|&new| self.get(new) != old);
    }

    #[inline]
    pub fn get(&self, mut var: Var) -> Var {
        while let Some(new) = self.0[var] {
            var = new;
        }
        var
    }

    /// A binding of no value is dropped, and an operand gets zero for it.
    pub fn apply(&self, target: &Target, function: &mut Function) {
        let (zero, mut needs_zero) = (Var(function.var_count() as u32), false);
        for block in &mut function.blocks {
            block
                .phis
                .iter_mut()
                .flat_map(|phi| &mut phi.inputs)
                .for_each(|input| input.1 = self.get(input.1));
            for inst in &mut block.insts {
                if let Some(transfer) = &mut inst.transfer {
                    transfer
                        .uses
                        .retain(|each| self.get(each.1) != Var::UNDEFINED);
                }
                inst.map_uses(target, |var| {
                    let new = self.get(var);
                    needs_zero |= new == Var::UNDEFINED;
                    if new == Var::UNDEFINED { zero } else { new }
                });
            }
        }
        if needs_zero {
            idiom::new_integer(target, function);
            let (entry, steps) = (
                function.entry(),
                constant::build(target, function.features, zero, 0),
            );
            function[entry]
                .insts
                .splice(0..0, steps.into_iter().flatten());
        }
    }
}

/// Puts a function in SSA form back in order after a pass.
pub fn tidy(target: &Target, function: &mut SsaFunction) {
    remove_unreachable(function);
    let mut copies = Substitution::default();
    for block in &mut function.blocks {
        block.insts.retain(|inst| {
            let copied = inst.virtual_copy(target);
            copied.inspect(|&(to, from)| copies.set(to, from)).is_none()
        });
    }
    remove_trivial_phis(target, function, copies);
    remove_dead(target, function);
    if skip_empty_blocks(target, function) {
        remove_unreachable(function);
        remove_trivial_phis(target, function, Substitution::default());
        remove_dead(target, function);
    }
    merge_blocks(target, function);
}

/// Also drops the phi inputs of edges that are gone. A pinned block stays, empty.
pub fn remove_unreachable(function: &mut Function) {
    let (cfg, mut leads_to) = (function.cfg(), function.per_block(None));
    for (id, block) in (0..).map(BlockId).zip(&mut function.blocks) {
        if cfg.reaches(id) {
            for &from in cfg.predecessors(id) {
                leads_to[from] = Some(id);
            }
            for phi in &mut block.phis {
                phi.inputs.retain(|input| leads_to[input.0] == Some(id));
            }
        } else {
            *block = Block {
                head: block.head.clone(),
                is_pinned: block.is_pinned,
                ..Block::default()
            };
        }
    }
    let blocks = &function.blocks;
    function
        .order
        .retain(|&id| cfg.reaches(id) || blocks[id.index()].is_pinned);
}

/// Removes each phi that can only give one value, and applies `substitution` too.
/// Each round but the last removes a phi.
pub(super) fn remove_trivial_phis(
    target: &Target,
    function: &mut Function,
    mut substitution: Substitution,
) {
    let mut has_removed = true;
    while std::mem::take(&mut has_removed) {
        for block in &mut function.blocks {
            block.phis.retain(|phi| {
                let mut others = phi
                    .inputs
                    .iter()
                    .map(|input| substitution.get(input.1))
                    .filter(|&var| var != phi.def);
                let first = others.next().unwrap_or(Var::UNDEFINED);
                let is_trivial = others.all(|other| other == first);
                if is_trivial {
                    substitution.set(phi.def, first);
                    has_removed = true;
                }
                !is_trivial
            });
        }
    }
    substitution.apply(target, function);
}

/// Removes the phis that only pass one value round among themselves, as in a cycle with two entries.
/// A phi's guess changes only when one above it has been found to be needed, so the rounds end.
pub fn remove_circular_phis(target: &Target, function: &mut Function) {
    let cfg = function.cfg();
    let phis: Vec<&Phi> = cfg
        .order
        .iter()
        .flat_map(|&id| &function[id].phis)
        .collect();
    let mut guesses: FxHashMap<Var, Option<Var>> = phis.iter().map(|phi| (phi.def, None)).collect();
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for phi in &phis {
            let mut known = phi
                .inputs
                .iter()
                .filter_map(|input| guesses.get(&input.1).copied().unwrap_or(Some(input.1)));
            let first = known.next();
            let is_needed =
                guesses[&phi.def] == Some(phi.def) || known.any(|other| Some(other) != first);
            let guess = if is_needed { Some(phi.def) } else { first };
            has_changed |= guesses.insert(phi.def, guess) != Some(guess);
        }
    }
    let mut same = Substitution::default();
    for block in &mut function.blocks {
        block.phis.retain(|phi| {
            let only = guesses
                .get(&phi.def)
                .copied()
                .flatten()
                .filter(|&value| value != phi.def);
            only.inspect(|&value| same.set(phi.def, value)).is_none()
        });
    }
    remove_trivial_phis(target, function, same);
}

/// Removes what no effect depends on, and returns how many instructions that was.
pub fn remove_dead(target: &Target, function: &mut SsaFunction) -> u32 {
    let index = Index::new(target, function);
    let has_physical_results = function
        .insts()
        .any(|inst| inst.is_removable(target) && !inst.own_writes(target).is_empty());
    let liveness = has_physical_results.then(|| Liveness::new(target, function));
    let mut is_needed = function.per_var(false);
    let (mut work, mut after) = (Vec::new(), Vec::new());
    let (mut is_root, mut starts) = (Vec::new(), function.per_block(None));
    for (id, block) in function.laid_out() {
        starts[id] = Some(is_root.len());
        liveness
            .iter()
            .for_each(|liveness| liveness.after_each(target, function, id, &mut after));
        for (place, inst) in block.insts.iter().enumerate() {
            let stays = !inst.is_removable(target)
                || after
                    .get(place)
                    .is_some_and(|&live| inst.own_writes(target).intersects(live));
            is_root.push(stays);
            if stays {
                inst.uses(target).for_each(|var| work.push(var));
            }
        }
    }
    while let Some(var) = work.pop() {
        if var != Var::UNDEFINED && !std::mem::replace(&mut is_needed[var], true) {
            match index.definition(var) {
                Definition::Phi(block, place) => work.extend(
                    function[block].phis[place as usize]
                        .inputs
                        .iter()
                        .map(|input| input.1),
                ),
                Definition::Inst(block, place) => {
                    work.extend(function[block].insts[place as usize].uses(target))
                }
                Definition::Outside => {}
            }
        }
    }
    let mut removed = 0;
    for (block, start) in function.blocks.iter_mut().zip(starts.values()) {
        let roots = start.map_or(&[][..], |start| &is_root[start..]);
        let (mut roots, before) = (roots.iter().copied(), block.insts.len());
        block.phis.retain(|phi| is_needed[phi.def]);
        block.insts.retain_mut(|inst| {
            inst.transfer
                .iter_mut()
                .for_each(|transfer| transfer.defs.retain(|each| is_needed[each.1]));
            roots.next() == Some(true)
                || inst
                    .defs(target)
                    .any(|var| var.is_virtual() && is_needed[var])
        });
        removed += (before - block.insts.len()) as u32;
    }
    function
        .lifted
        .entry_values
        .retain(|each| is_needed[each.1]);
    removed
}

/// Sends edges past empty blocks, and drops the branches whose two ways have become one.
fn skip_empty_blocks(target: &Target, function: &mut Function) -> bool {
    let mut has_changed = false;
    for index in 0..function.order.len() {
        let id = function.order[index];
        for first in [function[id].destination(), function[id].next]
            .into_iter()
            .flatten()
        {
            let mut middle = first;
            for _ in 0..8 {
                let is_empty = |block: &Block| block.insts.is_empty() && block.phis.is_empty();
                let Some(end) = function[middle]
                    .next
                    .filter(|&end| is_empty(&function[middle]) && end != middle && middle != id)
                else {
                    break;
                };
                let is_joined = function[id].successors().any(|each| each == end);
                if is_joined
                    && function[end]
                        .phis
                        .iter()
                        .any(|phi| phi.input(id) != phi.input(middle))
                {
                    break;
                }
                for phi in function[end].phis.iter_mut().filter(|_| !is_joined) {
                    phi.inputs.push((id, phi.input(middle)));
                }
                function[id].redirect(middle, end);
                (middle, has_changed) = (end, true);
            }
        }
        let block = &mut function[id];
        if block
            .branch(target)
            .is_some_and(|branch| branch.defs(target).next().is_none())
            && block.destination() == block.next
        {
            block.insts.pop();
            has_changed = true;
        }
    }
    has_changed
}

/// Joins each block to its only predecessor, if it is that one's only successor.
pub fn merge_blocks(target: &Target, function: &mut Function) {
    let cfg = function.cfg();
    let mut is_merged = function.per_block(false);
    for &id in &cfg.order {
        let can_join = |function: &Function, next: BlockId| {
            cfg.only_predecessor(next).is_some()
                && !function[next].is_pinned
                && function[next].phis.is_empty()
                && next != id
        };
        while let Some(next) = function[id]
            .next
            .filter(|&next| function[id].terminator(target).is_none() && can_join(function, next))
        {
            let mut tail = std::mem::take(&mut function[next]);
            for successor in tail.successors() {
                function[successor].rename_predecessor(next, id);
            }
            let block = &mut function[id];
            block.insts.append(&mut tail.insts);
            (block.next, block.table, block.taken) = (tail.next, tail.table, tail.taken);
            is_merged[next] = true;
        }
    }
    function.order.retain(|id| !is_merged[*id]);
}

/// The one block outside a loop that goes to its header and nowhere else, made if need be.
/// The analyses stay true of the blocks that they know, predecessors of the header aside.
pub fn preheader(function: &mut Function, cfg: &Cfg, index: LoopId) -> Option<BlockId> {
    let loops = cfg.loops();
    let header = loops[index].header;
    let outside: Vec<BlockId> = cfg
        .predecessors(header)
        .iter()
        .copied()
        .filter(|&from| !loops.contains(index, from))
        .collect();
    if outside.iter().any(|&from| {
        function[from].table.is_some() || function[from].successors().all(|each| each != header)
    }) {
        return None;
    }
    if let [only] = outside[..]
        && function[only].destination().is_none()
    {
        return Some(only);
    }
    let weight = outside
        .iter()
        .map(|&from| function[from].edge_weight(header))
        .sum();
    let new = function.add_block(Block {
        next: Some(header),
        weight,
        ..Block::default()
    });
    outside
        .iter()
        .for_each(|&from| function[from].redirect(header, new));
    for place in 0..function[header].phis.len() {
        let phi = &mut function[header].phis[place];
        let (inputs, like): (Vec<_>, Var) = (
            phi.inputs
                .extract_if(.., |input| outside.contains(&input.0))
                .collect(),
            phi.def,
        );
        let mut value = inputs[0].1;
        if inputs.iter().any(|input| input.1 != value) {
            value = function.new_var_like(like);
            function[new].phis.push(Phi { def: value, inputs });
        }
        function[header].phis[place].inputs.push((new, value));
    }
    Some(new)
}
