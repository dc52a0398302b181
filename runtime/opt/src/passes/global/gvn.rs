//! Global value numbering (GVN) down the dominator tree, with the description's rules, and the elimination of
//! partial redundancies at joins.

use super::call_free::CallFreeRegions;
use super::is_movable;
use crate::passes::Context;
use crate::passes::rules::{self, Code, Match};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tdopt_asm::machine::{Node, Opcode, Target};
use tdopt_ir::analysis::cfg::Cfg;
use tdopt_ir::idiom::Emitter;
use tdopt_ir::ssa::{Index, SsaFunction, Substitution};
use tdopt_ir::{
    BlockId, Function, Inst, Operand, Operands, Phi, Var, VarMap, constant, cost, tuning,
};

/// How many earlier computations of one value are tried.
const MOST_CANDIDATES: usize = 6;
const MOST_REWRITES: usize = 4;
const ROOT: Node = Node(u32::MAX);

type Key = (Opcode, Operands);

#[derive(Clone)]
struct Computation {
    inst: Inst,
    block: BlockId,
    region: u32,
    constant: Option<u64>,
}

struct Numbering<'a> {
    target: &'a Target,
    cfg: &'a Cfg,
    values: VarMap<Option<Computation>>,
    readers: VarMap<u32>,
    table: FxHashMap<Key, SmallVec<[Var; 2]>>,
    same: Substitution,
}

pub(super) fn number(cx: &mut Context, function: &mut SsaFunction) -> bool {
    let (target, cfg, mut has_changed) = (cx.target, &*function.cfg(), false);
    let regions = CallFreeRegions::new(function);
    let is_for_size = cx.is_for_size();
    let mut note = |kind, origin| {
        cx.note(kind, origin);
        has_changed = true;
    };
    let mut numbering = Numbering {
        target,
        cfg,
        values: function.per_var(None),
        readers: Index::new(target, function).into_readers(),
        table: FxHashMap::default(),
        same: Substitution::default(),
    };
    for &id in &cfg.order {
        numbering.merge_phis(&mut function[id].phis);
        let mut region = regions.entering(id);
        let mut waiting: Vec<(Inst, usize)> = std::mem::take(&mut function[id].insts)
            .into_iter()
            .rev()
            .map(|inst| (inst, 0))
            .collect();
        let mut insts = Vec::with_capacity(waiting.len());
        while let Some((mut inst, rewrites)) = waiting.pop() {
            inst.map_uses(target, |var| numbering.same.get(var));
            if let Some((to, from)) = inst.virtual_copy(target) {
                numbering.merge(&inst, to, from);
            } else if let Some((rule, steps)) = numbering
                .rewrite(function, id, &inst)
                .filter(|_| rewrites < MOST_REWRITES)
            {
                note(rule, inst.origin);
                let mut out = Emitter::new(target, function, inst.origin);
                out.steps(steps);
                out.insts.iter().for_each(|step| numbering.acquire(step));
                numbering.release(&inst);
                waiting.extend(out.insts.into_iter().rev().map(|step| (step, rewrites + 1)));
            } else if let Some(to) = inst.result(target).filter(|_| is_movable(target, &inst)) {
                let key = key(target, &inst);
                if let Some(earlier) = numbering.available(function, &key, &inst, id, region) {
                    note("repeated computations removed", inst.origin);
                    numbering.merge(&inst, to, earlier);
                } else if !is_for_size
                    && region == regions.entering(id)
                    && numbering.join(function, cfg, &regions, id, &inst)
                {
                    note("partial redundancies removed", inst.origin);
                } else {
                    numbering.record(key, to, &inst, id, region);
                    insts.push(inst);
                }
            } else {
                region = CallFreeRegions::after(&inst, id, region, insts.len());
                insts.push(inst);
            }
        }
        function[id].insts = insts;
        let left = regions.leaving(id);
        for inst in function[id]
            .insts
            .iter()
            .rev()
            .take_while(|inst| !inst.is_call())
        {
            let value = inst
                .result(target)
                .and_then(|var| numbering.values[var].as_mut());
            value.into_iter().for_each(|value| value.region = left);
        }
    }
    numbering.same.apply(target, function);
    has_changed
}

fn key(target: &Target, inst: &Inst) -> Key {
    let mut operands = inst.operands.clone();
    for slot in inst.def_slots(target) {
        operands[slot] = operands[slot]
            .used()
            .filter(|_| inst.is_tied(target, slot))
            .map_or(Operand::Imm(0), Operand::Reg);
    }
    if let Some((a, b)) = target.isa[inst.opcode]
        .commutes
        .filter(|&(a, b)| operands[usize::from(a)].used() > operands[usize::from(b)].used())
    {
        operands.swap(a.into(), b.into());
    }
    (inst.opcode, operands)
}

impl Numbering<'_> {
    fn value(&self, var: Var) -> Option<&Computation> {
        self.values[var].as_ref()
    }

    fn acquire(&mut self, inst: &Inst) {
        inst.uses(self.target)
            .for_each(|var| self.readers[var] += 1);
    }

    /// The counts only guide choices, so they need not be exact.
    fn release(&mut self, inst: &Inst) {
        for var in inst.uses(self.target) {
            self.readers[var] = self.readers[var].saturating_sub(1);
        }
    }

    fn merge(&mut self, inst: &Inst, var: Var, into: Var) {
        self.release(inst);
        self.readers[into] += self.readers[var];
        self.same.set(var, into);
    }

    fn merge_phis(&mut self, phis: &mut Vec<Phi>) {
        let mut seen: FxHashMap<Vec<(BlockId, Var)>, Var> = FxHashMap::default();
        if phis.len() > 1 {
            phis.retain(|phi| {
                let mut inputs: Vec<_> = phi
                    .inputs
                    .iter()
                    .map(|&(from, var)| (from, self.same.get(var)))
                    .collect();
                inputs.sort_unstable();
                let first = *seen.entry(inputs).or_insert(phi.def);
                if first != phi.def {
                    self.readers[first] += self.readers[phi.def];
                    self.same.set(phi.def, first);
                }
                first == phi.def
            });
        }
    }

    fn record(&mut self, key: Key, var: Var, inst: &Inst, block: BlockId, region: u32) {
        let constant = constant::result(self.target, inst, |input| self.value(input)?.constant);

        self.values[var] = Some(Computation {
            inst: inst.clone(),
            block,
            region,
            constant,
        });
        self.table.entry(key).or_default().push(var);
    }

    /// An earlier result that is worth keeping in a register until `block`.
    fn available(
        &self,
        function: &Function,
        key: &Key,
        inst: &Inst,
        block: BlockId,
        region: u32,
    ) -> Option<Var> {
        let is_dear = cost::cycles(self.target, inst.opcode) >= tuning::DEAR_INSTRUCTION;
        self.table
            .get(key)?
            .iter()
            .rev()
            .take(MOST_CANDIDATES)
            .copied()
            .find(|&var| {
                self.value(var).is_some_and(|value| {
                    let is_worth_keeping = value.region == region
                        || is_dear
                        || function[block].weight > 3.0 * function[value.block].weight;
                    is_worth_keeping && self.cfg.dominates(value.block, block)
                })
            })
    }

    /// Takes a result from the predecessors that have it, and computes it in one that does not.
    fn join(
        &mut self,
        function: &mut Function,
        cfg: &Cfg,
        regions: &CallFreeRegions,
        id: BlockId,
        inst: &Inst,
    ) -> bool {
        let (target, predecessors) = (self.target, cfg.predecessors(id));
        let is_above = |var: Var| self.value(var).is_some_and(|value| value.block != id);
        let phi_of = |var: Var| function[id].phis.iter().find(|phi| phi.def == var);
        if !(2..=4).contains(&predecessors.len())
            || cfg.is_header(id)
            || !inst.uses(target).any(Var::is_virtual)
            || inst.sum(target).is_some()
        {
            return false;
        }
        let mut arriving: SmallVec<[(BlockId, Inst, Option<Var>); 2]> = SmallVec::new();
        for &from in predecessors {
            let mut there = inst.clone();
            there.map_uses(target, |var| {
                phi_of(var).map_or(var, |phi| self.same.get(phi.input(from)))
            });
            let found = self.available(
                function,
                &key(target, &there),
                inst,
                from,
                regions.leaving(from),
            );
            arriving.push((from, there, found));
        }
        // An input of an earlier computation that is not a phi's must dominate the join.
        let is_shared = |var: Var| {
            !var.is_virtual()
                || is_above(var)
                || phi_of(var).is_some()
                || arriving
                    .iter()
                    .any(|each| each.2.is_some() && each.1.uses(target).any(|other| other == var))
        };
        let missing = || arriving.iter().filter(|each| each.2.is_none());
        let can_compute = |each: &(BlockId, Inst, Option<Var>)| {
            function[each.0].terminator(target).is_none()
                && each.1.uses(target).all(|var| var != Var::UNDEFINED)
        };
        if missing().count() > 1 || !missing().all(can_compute) || !inst.uses(target).all(is_shared)
        {
            return false;
        }
        let def = inst.result(target).expect("it is movable");
        let mut inputs = Vec::new();
        for (from, mut there, found) in arriving {
            let var = found.unwrap_or_else(|| {
                let var = function.new_var_like(def);
                there.map_defs(target, |_| var);
                self.acquire(&there);
                function[from].insts.push(there);
                var
            });
            self.readers[var] += 1;
            inputs.push((from, var));
        }
        self.release(inst);
        function[id].phis.push(Phi { def, inputs });
        true
    }

    fn rewrite(
        &self,
        function: &Function,
        block: BlockId,
        root: &Inst,
    ) -> Option<(&'static str, constant::Steps)> {
        rules::first_match(
            self.target,
            function,
            &Rooted {
                numbering: self,
                root,
            },
            ROOT,
            |found| {
                self.pays(function, block, root, &found)
                    .then_some((found.rule.name, found.replacement))
            },
        )
    }

    /// Whether a rule saves work without keeping more values alive.
    fn pays(&self, function: &Function, block: BlockId, root: &Inst, found: &Match) -> bool {
        let (target, sp) = (self.target, Var::from(self.target.stack_pointer()));
        let new_inputs = || found.replacement.iter().flat_map(|step| step.uses(target));
        let mut dying: SmallVec<[Node; 4]> = SmallVec::new();
        for &(node, reader) in &found.producers {
            let is_last_read =
                self.readers[Var(node.0)] == 1 && new_inputs().all(|var| var.0 != node.0);
            dying.extend(
                (is_last_read && (reader == ROOT || dying.contains(&reader))).then_some(node),
            );
        }
        let cost = |inst: &Inst, block: BlockId| {
            let is_free = inst
                .copied(target)
                .is_some_and(|(_, from)| from.is_virtual());
            if is_free {
                0.0
            } else {
                cost::cycles(target, inst.opcode) as f32 * function[block].weight
            }
        };
        let freed = dying
            .iter()
            .filter_map(|node| self.value(Var(node.0)))
            .map(|value| cost(&value.inst, value.block));
        let (before, after) = (
            cost(root, block) + freed.sum::<f32>(),
            found
                .replacement
                .iter()
                .map(|step| cost(step, block))
                .sum::<f32>(),
        );
        let own = root.result(target);
        let added = new_inputs()
            .filter(|&var| {
                var.is_virtual() && Some(var) != own && root.uses(target).all(|old| old != var)
            })
            .count();
        let is_near = found.producers.iter().all(|each| {
            self.value(Var(each.0.0))
                .is_some_and(|value| value.block == block)
        });
        let allowed = dying.len() + usize::from(is_near && after < before);
        let is_unchanged = matches!(&found.replacement[..], [only] if only.is_same_as(root));
        let rebuilds_constant = found.replacement.len() > 1
            && (after >= before * 0.999 || own.is_some_and(|var| !var.is_virtual()));
        after <= before
            && added <= allowed
            && !is_unchanged
            && !rebuilds_constant
            && new_inputs().all(|var| var != sp)
    }
}

/// A node below the root is named by its result.
struct Rooted<'n> {
    numbering: &'n Numbering<'n>,
    root: &'n Inst,
}

impl Code for Rooted<'_> {
    fn inst(&self, node: Node) -> &Inst {
        self.numbering
            .value(Var(node.0))
            .map_or(self.root, |value| &value.inst)
    }

    fn producer(&self, node: Node, slot: usize) -> Option<Node> {
        let var = self.inst(node).operands[slot].used()?;
        self.numbering.value(var).map(|_| Node(var.0))
    }

    fn constant(&self, node: Node, slot: usize) -> Option<u64> {
        self.numbering
            .value(self.inst(node).operands[slot].used()?)?
            .constant
    }

    fn version(&self, _: Node, _: usize) -> u32 {
        0
    }
}
