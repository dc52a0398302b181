//! Sparse conditional constant propagation (SCCP), of known bits and ranges, and the folding that follows from it.
//!
//! Every cycle of values goes through a phi, whose fact only weakens, and after `MOST_CHANGES`
//! becomes unknown. So the sweeps end.

use super::is_movable;
use crate::passes::Context;
use rustc_hash::FxHashSet;
use tdopt_asm::machine::{Expr, ExprKind, Reg, Target};
use tdopt_ir::analysis::branch::{Branch, Comparison};
use tdopt_ir::analysis::cfg::Cfg;
use tdopt_ir::analysis::frequency;
use tdopt_ir::analysis::known_bits::KnownBits;
use tdopt_ir::idiom::Emitter;
use tdopt_ir::ssa::SsaFunction;
use tdopt_ir::{Block, BlockId, Flags, Function, Inst, Phi, Var, VarMap, constant, cost};

const CHANGES_BEFORE_WIDENING: u8 = 2;
const MOST_CHANGES: u8 = 7;
/// How many dominators up a branch is compared with.
const REMEMBERED_TESTS: usize = 12;

type Edge = (BlockId, BlockId);

pub(in crate::passes) struct Facts {
    /// `None` for what is not an integer, or is never computed.
    each: VarMap<Option<KnownBits>>,
    edges: FxHashSet<Edge>,
}

struct Sweep<'a> {
    target: &'a Target,
    function: &'a Function,
    facts: Facts,
    changes: VarMap<u8>,
    /// The sweep in which each value last changed.
    changed_in: VarMap<u32>,
    number: u32,
    needs_another: bool,
}

impl Facts {
    pub fn new(target: &Target, function: &SsaFunction) -> Facts {
        let cfg = function.cfg();
        let mut sweep = Sweep {
            target,
            function,
            facts: Facts {
                each: function.per_var(None),
                edges: FxHashSet::default(),
            },
            changes: function.per_var(0),
            changed_in: function.per_var(0),
            number: 0,
            needs_another: true,
        };
        for &(_, var) in &function.lifted.entry_values {
            sweep.set(var, KnownBits::unknown(target.isa.address_width));
        }
        let mut is_visited = function.per_block(false);
        let has_cycle = cfg.has_cycle();
        while std::mem::take(&mut sweep.needs_another) && (has_cycle || sweep.number == 0) {
            sweep.number += 1;
            for &id in &cfg.order {
                let is_reached = |&from: &BlockId| sweep.facts.edges.contains(&(from, id));
                if is_visited[id]
                    || id == function.entry()
                    || cfg.predecessors(id).iter().any(is_reached)
                {
                    sweep.visit(id, !std::mem::replace(&mut is_visited[id], true));
                }
            }
        }
        sweep.facts
    }

    pub fn of(&self, var: Var) -> Option<KnownBits> {
        self.each[var]
    }

    pub fn value(&self, var: Var) -> Option<u64> {
        self.of(var)?.value()
    }

    /// What is known of `var` along an edge, beyond `fact`.
    fn refined(
        &self,
        target: &Target,
        function: &Function,
        edge: Edge,
        var: Var,
        fact: KnownBits,
    ) -> KnownBits {
        let mut tests = tested(target, function, edge, |input| input == var);
        let test = tests.find(|test| {
            test.inst.value_of(&test.left) == Some(var) && test.left.width == fact.width
        });
        test.map_or(fact, |test| {
            fact.given(
                test.relation,
                KnownBits::evaluate(target, test.inst, &test.right, &|var| self.of(var)),
            )
        })
    }
}

impl Sweep<'_> {
    fn set(&mut self, var: Var, fact: KnownBits) {
        if self.function.is_integer(self.target, var)
            && self.facts.each[var].replace(fact) != Some(fact)
        {
            (self.changed_in[var], self.needs_another) = (self.number, true);
        }
    }

    fn visit(&mut self, id: BlockId, is_first: bool) {
        let (target, block) = (self.target, &self.function[id]);
        block.phis.iter().for_each(|phi| self.join(id, phi));
        for inst in &block.insts {
            if is_first
                || inst
                    .uses(target)
                    .any(|var| self.changed_in[var] == self.number)
            {
                inst.defs(target).for_each(|var| {
                    self.set(
                        var,
                        KnownBits::of_result(target, inst, var, &|var| self.facts.of(var)),
                    )
                });
            }
        }
        let only = decidable(target, block).and_then(|branch| {
            Some(branch.way(branch.is_taken(target, &|var| self.facts.of(var))?))
        });
        for to in block
            .successors()
            .filter(|&to| (is_first || block.table.is_none()) && only.is_none_or(|only| only == to))
        {
            self.needs_another |= self.facts.edges.insert((id, to));
        }
    }

    fn join(&mut self, id: BlockId, phi: &Phi) {
        let (target, old, changes) = (self.target, self.facts.of(phi.def), self.changes[phi.def]);
        let unknown = KnownBits::unknown(target.isa.address_width);
        if old == Some(unknown) {
            return;
        }
        let arriving = phi
            .inputs
            .iter()
            .filter(|input| self.facts.edges.contains(&(input.0, id)))
            .map(|&(from, var)| {
                let refined = |fact| {
                    self.facts
                        .refined(target, self.function, (from, id), var, fact)
                };
                let fact = refined(self.facts.of(var).unwrap_or(unknown));
                match old.filter(|_| changes >= CHANGES_BEFORE_WIDENING) {
                    Some(old) => refined(fact.widened(old)),
                    None => fact,
                }
            });
        if let Some(new) = arriving
            .chain(old)
            .reduce(KnownBits::join)
            .filter(|&new| Some(new) != old)
        {
            self.changes[phi.def] = changes.saturating_add(1);
            self.set(phi.def, if changes < MOST_CHANGES { new } else { unknown });
        }
    }
}

/// A branch that may repeat a check is never decided.
pub(super) fn decidable<'f>(target: &Target, block: &'f Block) -> Option<Branch<'f>> {
    Branch::of(target, block).filter(|branch| !branch.inst.flags.has(Flags::CHECK))
}

/// What holds along an edge, put both ways, if its branch reads a value that matters.
fn tested<'f, F: Fn(Var) -> bool>(
    target: &Target,
    function: &'f Function,
    (from, to): Edge,
    matters: F,
) -> impl Iterator<Item = Comparison<'f>> + use<'f, F> {
    let branch = Branch::of(target, &function[from])
        .filter(|branch| branch.decider.uses(target).any(matters));
    let test = branch.and_then(|branch| branch.comparison(target, to));
    test.into_iter().flat_map(Comparison::both_ways)
}

/// Whether two expressions give the same, once the first one's inputs are renamed.
fn is_same(
    target: &Target,
    [(new, own), (old, its)]: [(&Inst, &Expr); 2],
    rename: &impl Fn(Var) -> Var,
) -> bool {
    let renamed = |inst: &Inst, leaf: &Expr| inst.value_of(leaf).map(rename);
    own.width == its.width
        && match (
            own.kind,
            its.kind,
            constant::evaluate(target, new, own, |_| None),
        ) {
            (_, _, Some(number)) => constant::evaluate(target, old, its, |_| None) == Some(number),
            (ExprKind::Apply(op, parts), ExprKind::Apply(other, others), _) => {
                op == other
                    && parts
                        .iter()
                        .zip(others)
                        .all(|(a, b)| is_same(target, [(new, a), (old, b)], rename))
            }
            _ => renamed(new, own).is_some_and(|var| old.value_of(its) == Some(var)),
        }
}

/// Turns known values into constants, and drops the branches that go one way only.
pub(super) fn fold(cx: &mut Context, function: &mut Function, facts: &Facts) -> bool {
    let (target, cfg, mut has_folded) = (cx.target, &*function.cfg(), false);

    let decided: Vec<(BlockId, BlockId)> = cfg
        .order
        .iter()
        .filter_map(|&id| Some((id, decide(target, function, cfg, facts, id)?)))
        .collect();
    let zero = (0..target.isa.registers.len() as u8)
        .map(Reg)
        .find(|&reg| target.isa[reg].constant == Some(0));
    for &id in &cfg.order {
        let (mut phis, insts) = (
            std::mem::take(&mut function[id].phis),
            std::mem::take(&mut function[id].insts),
        );
        let mut out = Emitter::new(target, function, None);
        out.insts.reserve(insts.len());
        phis.retain(|phi| {
            let steps = facts
                .value(phi.def)
                .and_then(|value| constant::build(target, out.function.features, phi.def, value));
            steps.map(|steps| out.steps(steps)).is_none()
        });
        for mut inst in insts {
            out.origin = inst.origin;
            if let Some(steps) = as_constant(target, out.function, facts, &inst) {
                cx.note("values folded to constants", inst.origin);
                has_folded = true;
                out.steps(steps);
                continue;
            }
            for (slot, zero) in inst
                .use_slots(target)
                .filter_map(|slot| Some((slot, zero?)))
            {
                let is_zero = inst.operands[slot]
                    .used()
                    .is_some_and(|var| facts.value(var) == Some(0));
                if is_zero
                    && !inst.is_fixed()
                    && !inst.is_tied(target, slot)
                    && target.allowed(inst.opcode, slot).contains(zero)
                {
                    inst.operands[slot] = zero.into();
                }
            }
            out.insts.push(inst);
        }
        (function[id].insts, function[id].phis) = (out.insts, phis);
    }
    for &(id, to) in &decided {
        let origin = function[id].insts.pop().and_then(|branch| branch.origin);
        function[id].next = Some(to);
        cx.note("branches decided", origin);
    }
    if !decided.is_empty() {
        frequency::propagate(function);
    }
    has_folded || !decided.is_empty()
}

fn as_constant(
    target: &Target,
    function: &Function,
    facts: &Facts,
    inst: &Inst,
) -> Option<constant::Steps> {
    let to = inst.result(target)?;
    let value = facts
        .value(to)
        .filter(|_| is_movable(target, inst) && inst.uses(target).any(Var::is_virtual))?;
    let steps = constant::build(target, function.features, to, value)?;
    let cycles = |inst: &Inst| cost::cycles(target, inst.opcode);
    (steps.iter().map(cycles).sum::<f64>() <= cycles(inst)).then_some(steps)
}

/// The one way that a block's branch can go, given the branches that lead to it.
fn decide(
    target: &Target,
    function: &Function,
    cfg: &Cfg,

    facts: &Facts,
    id: BlockId,
) -> Option<BlockId> {
    let test = decidable(target, &function[id])?;
    outcome_below(
        target,
        function,
        &test,
        &tests_above(cfg, id),
        facts,
        &|var| var,
        &|var| facts.of(var),
    )
}

/// The edges that every path to a block has taken, nearest first.
pub(super) fn tests_above(cfg: &Cfg, id: BlockId) -> Vec<Edge> {
    let above = cfg.dominators().chain(id).take(REMEMBERED_TESTS);
    above
        .filter_map(|to| Some((cfg.only_predecessor(to)?, to)))
        .collect()
}

/// Where `test` goes after `edges`, at which its inputs had the names that `rename` gives.
pub(super) fn outcome_below(
    target: &Target,
    function: &Function,
    test: &Branch,
    edges: &[Edge],
    facts: &Facts,
    rename: &impl Fn(Var) -> Var,
    known: &impl Fn(Var) -> Option<KnownBits>,
) -> Option<BlockId> {
    let refined = |var: Var| {
        let refine = |fact, &edge: &Edge| facts.refined(target, function, edge, rename(var), fact);
        Some(edges.iter().fold(known(var)?, refine))
    };
    let implied = |&edge: &Edge| {
        let is_input =
            |old: Var| old.is_virtual() && test.decider.uses(target).any(|new| rename(new) == old);
        tested(target, function, edge, is_input).find_map(|old| {
            let new = test.comparison(target, test.taken)?;
            let mut sides = [(&new.left, &old.left), (&new.right, &old.right)].into_iter();
            sides
                .all(|(own, its)| is_same(target, [(new.inst, own), (old.inst, its)], rename))
                .then_some(())?;
            let holds = old.relation.implies(new.relation);
            (holds || old.relation.implies(new.relation.negated())).then_some(holds)
        })
    };
    let is_taken = test
        .is_taken(target, &refined)
        .or_else(|| edges.iter().find_map(implied));
    is_taken.map(|is_taken| test.way(is_taken))
}
