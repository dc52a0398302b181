//! A function's loops, and the variables that step by the same amount each time round.

use super::affine::{Affine, Atom, Forms};
use crate::analysis::cfg::Cfg;
use crate::analysis::liveness::Liveness;
use crate::analysis::loops::{LoopId, Loops};
use crate::ssa::{self, Definition, Index, SsaFunction};
use crate::{BlockId, Function, Var};
use std::sync::Arc;
use tdopt_asm::machine::Target;

/// How many loops' variables are looked through to relate two values.
const DEEPEST: u32 = 4;

/// What the loop passes know of a function in SSA form.
/// What it says of a loop holds until that loop's blocks or its preheader's phis change.
pub struct Survey<'t> {
    pub target: &'t Target,
    pub cfg: Arc<Cfg>,
    pub index: Index,
    pub forms: Forms<'t>,
    /// Of physical registers, such as flags.
    pub liveness: Liveness,
}

/// A phi of a loop's header that grows by `step`, in as many low bits as `step` has.
#[derive(Clone, Debug)]
pub struct Variable {
    pub current: Var,
    /// What the preheader brings.
    pub start: Var,
    /// What the first latch brings.
    pub next: Var,
    /// Over values from outside the loop.
    pub step: Affine,
}

impl<'t> Survey<'t> {
    /// Gives each loop a preheader first, where it can. `None` if there is no loop.
    pub fn new(target: &'t Target, function: &mut SsaFunction) -> Option<Survey<'t>> {
        (!function.cfg().loops().is_empty()).then(|| Survey::of_any(target, function))
    }

    pub fn of_any(target: &'t Target, function: &mut SsaFunction) -> Survey<'t> {
        let cfg = function.cfg();
        for each in cfg.loops().ids() {
            ssa::preheader(function, &cfg, each);
        }
        Survey {
            target,
            cfg: function.cfg(),
            index: Index::new(target, function),
            forms: Forms::new(target, function),
            liveness: Liveness::new(target, function),
        }
    }

    pub fn loops(&self) -> &Loops {
        self.cfg.loops()
    }

    pub fn header(&self, each: LoopId) -> BlockId {
        self.loops()[each].header
    }

    pub fn blocks(&self, each: LoopId) -> &[BlockId] {
        &self.loops()[each].blocks
    }

    /// The one block that enters a loop, if it goes nowhere else.
    pub fn preheader(&self, function: &Function, each: LoopId) -> Option<BlockId> {
        let entering = self.cfg.predecessors(self.header(each)).iter().copied();
        let mut outside = entering.filter(|&from| !self.loops().contains(each, from));
        let only = outside.next().filter(|_| outside.next().is_none())?;
        function[only]
            .terminator(self.target)
            .is_none()
            .then_some(only)
    }

    /// Whether a block runs each time that the loop goes round.
    pub fn always_runs(&self, each: LoopId, block: BlockId) -> bool {
        let mut latches = self.loops()[each].latches.iter();
        latches.all(|&latch| self.cfg.dominates(block, latch))
    }

    /// Whether every cycle within a loop passes its header, or that of an inner loop.
    pub fn is_reducible(&self, each: LoopId) -> bool {
        let is_natural = |&id: &BlockId| {
            self.cfg
                .latches(id)
                .all(|from| self.cfg.dominates(id, from))
        };
        self.blocks(each).iter().all(is_natural)
    }

    /// Whether a register has its value before the loop, and keeps it.
    pub fn is_invariant(&self, each: LoopId, var: Var) -> bool {
        match var.physical() {
            Some(reg) => {
                reg == self.target.stack_pointer() || self.target.isa[reg].constant.is_some()
            }
            None => self
                .index
                .block(var)
                .is_none_or(|home| !self.loops().contains(each, home)),
        }
    }

    pub fn is_invariant_sum(&self, each: LoopId, sum: &Affine) -> bool {
        sum.terms
            .iter()
            .all(|term| matches!(term.0, Atom::Value(var) if self.is_invariant(each, var)))
    }

    /// The variable that `current` is, if it is one of this loop.
    pub fn variable(&self, function: &Function, each: LoopId, current: Var) -> Option<Variable> {
        let phi = self.index.phi(function, current)?;
        (self.index.block(current) == Some(self.header(each))).then_some(())?;
        let latches = &self.loops()[each].latches;
        let next = phi.input(latches[0]);
        let after = &self.forms.get(next)?.low;
        let step = after.plus(-1, &Affine::atom(Atom::Value(current), after.width));
        let agrees = |&latch: &BlockId| self.forms.get(phi.input(latch)) == self.forms.get(next);
        let start = phi.input(self.preheader(function, each)?);
        let is_variable = latches.iter().all(agrees)
            && self.is_invariant_sum(each, &step)
            && start != Var::UNDEFINED;
        is_variable.then_some(Variable {
            current,
            start,
            next,
            step,
        })
    }

    pub fn variables(&self, function: &Function, each: LoopId) -> Vec<Variable> {
        let phis = function[self.header(each)].phis.iter();
        phis.filter_map(|phi| self.variable(function, each, phi.def))
            .collect()
    }

    /// What a sum grows by each time round, if that is always the same.
    pub fn step(&self, function: &Function, each: LoopId, sum: &Affine) -> Option<Affine> {
        sum.terms
            .iter()
            .try_fold(Affine::number(0, sum.width), |total, &(atom, factor)| {
                let Atom::Value(var) = atom else { return None };
                if self.is_invariant(each, var) {
                    return Some(total);
                }
                let step = self.variable(function, each, var)?.step;
                (step.width >= sum.width).then(|| total.plus(factor, &step))
            })
    }

    /// The same sum with each variable of constant step written as its start plus its loop's iterations,
    /// so that variables which run side by side cancel.
    pub fn closed(&self, function: &Function, sum: &Affine) -> Affine {
        self.closed_within(function, sum, DEEPEST)
    }

    fn closed_within(&self, function: &Function, sum: &Affine, depth: u32) -> Affine {
        let width = sum.width;
        let expanded = |atom: Atom| {
            let Atom::Value(var) = atom else { return None };
            let Definition::Phi(header, _) = self.index.definition(var) else {
                return None;
            };
            let variable = self.variable(function, self.loops().headed_by(header)?, var)?;
            let step = variable
                .step
                .as_number()
                .filter(|_| variable.step.width >= width)?;
            let start = self.forms.low_bits(variable.start, width)?;
            let start = self.closed_within(function, &start, depth.checked_sub(1)?);
            Some(start.plus(step, &Affine::atom(Atom::Iterations(header), width)))
        };
        sum.terms.iter().fold(
            Affine::number(sum.constant, width),
            |total, &(atom, factor)| {
                total.plus(
                    factor,
                    &expanded(atom).unwrap_or_else(|| Affine::atom(atom, width)),
                )
            },
        )
    }
}
