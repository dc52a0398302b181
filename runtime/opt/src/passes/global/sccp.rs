//! Sparse conditional constant propagation (SCCP), of known bits and ranges, and the folding that follows from it.
//!
//! Every cycle of values goes through a phi, whose fact only weakens, and after `MOST_CHANGES`
//! becomes unknown. So the sweeps end.

use super::is_movable;
use super::test::{Test, evaluate};
use crate::passes::{Context, rules};
use rustc_hash::FxHashSet;
use tdopt_asm::machine::{Place, Reg, Statement, Target};
use tdopt_ir::analysis::cfg::Cfg;
use tdopt_ir::analysis::frequency;
use tdopt_ir::analysis::known_bits::KnownBits;
use tdopt_ir::idiom::Emitter;
use tdopt_ir::ssa::SsaFunction;
use tdopt_ir::{BlockId, Function, Inst, Phi, Var, VarMap, constant};

const CHANGES_BEFORE_WIDENING: u8 = 2;
const MOST_CHANGES: u8 = 7;
/// How many dominators up a branch is compared with.
const REMEMBERED_TESTS: usize = 12;

pub(super) struct Facts {
    /// `None` for what is not an integer, or is never computed.
    each: VarMap<Option<KnownBits>>,
    edges: FxHashSet<(BlockId, BlockId)>,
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
                    self.set(var, result(target, inst, var, &|var| self.facts.of(var)))
                });
            }
        }
        let only = Test::of(target, block)
            .and_then(|test| test.outcome(target, &|var| self.facts.of(var)));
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
                let test = Test::of(target, &self.function[from]);
                let refined = |fact: KnownBits| {
                    test.map_or(fact, |test| {
                        test.refine(target, id, var, fact, &|var| self.facts.of(var))
                    })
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

/// What `inst` leaves in the whole of `var`.
pub(super) fn result(
    target: &Target,
    inst: &Inst,
    var: Var,
    known: &impl Fn(Var) -> Option<KnownBits>,
) -> KnownBits {
    let (record, width) = (target.info(inst.opcode).record, target.isa.address_width);
    let value = record
        .statements
        .iter()
        .find_map(|statement| match statement {
            Statement::Set {
                place: Place::Operand(slot),
                value,
            } if inst.operands[usize::from(*slot)].defined() == Some(var)
                && record.scratch_operands == 0 =>
            {
                Some(value)
            }
            _ => None,
        });
    match value.filter(|_| record.has_semantics && inst.transfer.is_none()) {
        Some(value) => evaluate(target, inst, value, known).resized(width),
        None => KnownBits::unknown(width),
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
    (steps
        .iter()
        .map(|step| rules::weight(target, step))
        .sum::<u32>()
        <= rules::weight(target, inst))
    .then_some(steps)
}

/// The one way that a block's branch can go, given the branches that lead to it.
fn decide(
    target: &Target,
    function: &Function,
    cfg: &Cfg,

    facts: &Facts,
    id: BlockId,
) -> Option<BlockId> {
    let test = Test::of(target, &function[id])?;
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
pub(super) fn tests_above(cfg: &Cfg, id: BlockId) -> Vec<(BlockId, BlockId)> {
    let above = cfg.dominators().chain(id).take(REMEMBERED_TESTS);
    above
        .filter_map(|to| Some((cfg.only_predecessor(to)?, to)))
        .collect()
}

/// Where `test` goes after `edges`, at which its inputs had the names that `rename` gives.
pub(super) fn outcome_below(
    target: &Target,
    function: &Function,
    test: &Test,
    edges: &[(BlockId, BlockId)],
    facts: &Facts,
    rename: &impl Fn(Var) -> Var,
    known: &impl Fn(Var) -> Option<KnownBits>,
) -> Option<BlockId> {
    let earlier = || {
        edges
            .iter()
            .filter_map(|&(from, to)| Some((Test::of(target, &function[from])?, to)))
    };
    let refined = |var: Var| {
        let refine = |fact: KnownBits, (other, to): (Test, BlockId)| {
            other.refine(target, to, rename(var), fact, &|var| facts.of(var))
        };
        Some(earlier().fold(known(var)?, refine))
    };
    test.outcome(target, &refined).or_else(|| {
        earlier().find_map(|(other, to)| test.outcome_after(target, &other, to, rename))
    })
}
