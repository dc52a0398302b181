//! Strength reduction, and the removal of induction variables that others can stand in for.
//!
//! Invariant: every value that is still read is the same, modulo the register's width, and every loop
//! runs as often. No overflow is assumed away.
//! Legal when: a value is a sum of multiples of induction variables and invariants, or such a sum
//! times an invariant. An exit test moves to another variable only if that first meets its new limit
//! in the same iteration.

use super::fold::fold;
use crate::passes::Context;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use tdopt_asm::machine::{ExprKind, Op, Target, mask};
use tdopt_ir::analysis::affine::{Affine, Atom, Terms};
use tdopt_ir::analysis::branch::{self, Branch, Relation};
use tdopt_ir::analysis::induction::{Survey, Variable};
use tdopt_ir::analysis::loops::LoopId;
use tdopt_ir::analysis::trip_count::Counter;
use tdopt_ir::idiom::{self, Emitter};
use tdopt_ir::ssa::{self, SsaFunction, VarLiveness};
use tdopt_ir::{BlockId, Function, Inst, Phi, Var, cost};

/// Products become variables in the first round, and the sums over them in the second.
const MOST_ROUNDS: usize = 2;
/// Registers left for the values that live within an iteration.
const SPARE_REGISTERS: usize = 6;

/// Changes that wait until every loop has been looked at, since the survey knows places.
#[derive(Default)]
struct Edits {
    appended: Vec<(BlockId, Vec<Inst>)>,
    phis: Vec<(BlockId, Phi)>,
    /// New definitions, each in the place of the old one.
    definitions: FxHashMap<Var, Inst>,
    branches: Vec<(BlockId, Vec<Inst>)>,
    regions: Vec<Vec<BlockId>>,
}

/// A loop with a preheader and one latch.
struct Site<'a> {
    survey: &'a Survey<'a>,
    each: LoopId,
    preheader: BlockId,
    latch: BlockId,
}

pub(in crate::passes) fn reduce(cx: &mut Context, function: &mut SsaFunction) -> bool {
    for round in 0..=MOST_ROUNDS {
        let Some(survey) = Survey::new(cx.target, function) else {
            return round > 0;
        };
        let (mut edits, mut live) = (Edits::default(), None);
        for each in survey.loops().ids() {
            let (Some(preheader), &[latch]) = (
                survey.preheader(function, each),
                &survey.loops()[each].latches[..],
            ) else {
                continue;
            };
            let site = Site {
                survey: &survey,
                each,
                preheader,
                latch,
            };
            if !survey.is_reducible(each) || survey.loops().of(latch) != Some(each) {
                continue;
            }
            let reduces = round < MOST_ROUNDS && !cx.is_for_size();
            if !(reduces && site.reduce_strength(cx, function, &mut live, &mut edits)) {
                site.replace_test(cx, function, &mut edits);
            }
        }
        if edits.appended.is_empty() {
            return round > 0;
        }
        edits.apply(cx.target, function);
    }
    true
}

impl Edits {
    fn apply(mut self, target: &Target, function: &mut SsaFunction) {
        for inst in function.insts_mut() {
            if let Some(new) = inst
                .result(target)
                .and_then(|var| self.definitions.remove(&var))
            {
                *inst = new.at(inst.origin);
            }
        }
        for (block, insts) in self.appended {
            function[block].append(target, insts);
        }
        for (block, phi) in self.phis {
            function[block].phis.push(phi);
        }
        for (block, test) in self.branches {
            function[block].insts.pop();
            function[block].insts.extend(test);
        }
        ssa::remove_dead(target, function);
        fold(target, function, self.regions);
        ssa::tidy(target, function);
    }
}

/// Values that one new variable can give: each is `sum` times `factor`, plus its own number.
struct Group {
    sum: Affine,
    factor: Option<Var>,
    members: Vec<(Var, i64)>,
}

impl Site<'_> {
    fn steps(&self, function: &Function, sum: &Affine) -> bool {
        let step = self.survey.step(function, self.each, sum);
        let is_virtual =
            |term: &(Atom, i64)| matches!(term.0, Atom::Value(var) if var.is_virtual());
        sum.width == self.survey.target.isa.address_width
            && sum.terms.iter().all(is_virtual)
            && step.is_some_and(|step| step.as_number() != Some(0))
    }

    /// The stepping sum and the invariant that an instruction multiplies.
    fn product(&self, function: &Function, inst: &Inst) -> Option<(Affine, Var)> {
        let survey = self.survey;
        let value = match survey.target.info(inst.opcode).result?.1.kind {
            ExprKind::Apply(Op::Add, [zero, rest] | [rest, zero])
                if survey.forms.evaluate(inst, zero) == Some(0) =>
            {
                rest.kind
            }
            whole => whole,
        };
        let ExprKind::Apply(Op::Mul, &[left, right]) = value else {
            return None;
        };
        [(left, right), (right, left)]
            .into_iter()
            .find_map(|(moving, fixed)| {
                let factor = inst
                    .value_of(&fixed)
                    .filter(|&var| survey.is_invariant(self.each, var))?;
                Some((
                    survey
                        .forms
                        .of(inst, &moving)
                        .filter(|sum| self.steps(function, sum))?,
                    factor,
                ))
            })
    }

    fn groups(&self, function: &Function) -> Vec<Group> {
        let (survey, target) = (self.survey, self.survey.target);
        let mut linear_readers: FxHashMap<Var, u32> = FxHashMap::default();
        let (mut sums, mut groups) = (Vec::new(), Vec::new());
        for id in survey
            .loops()
            .own_blocks(self.each)
            .filter(|&id| survey.always_runs(self.each, id))
        {
            for inst in function[id]
                .insts
                .iter()
                .filter(|inst| target.info(inst.opcode).is_pure && !inst.is_fixed())
            {
                let Some(var) = inst.result(target) else {
                    continue;
                };
                if let Some(form) = survey
                    .forms
                    .get(var)
                    .filter(|form| self.steps(function, &form.low))
                {
                    inst.uses(target)
                        .for_each(|input| *linear_readers.entry(input).or_default() += 1);
                    sums.push((var, &form.low));
                } else if let Some((sum, factor)) = self.product(function, inst) {
                    groups.push(Group {
                        sum,
                        factor: Some(factor),
                        members: vec![(var, 0)],
                    });
                }
            }
        }
        let mut families: BTreeMap<Terms, Group> = BTreeMap::new();
        // A variable's own step is as cheap as it can be.
        let header = &function[survey.header(self.each)];
        sums.retain(|each| {
            header
                .phis
                .iter()
                .all(|phi| phi.input(self.latch) != each.0)
        });
        for (var, sum) in sums {
            let is_end = survey.index.readers(var) > linear_readers.get(&var).copied().unwrap_or(0);
            if is_end && !matches!(sum.terms[..], [(_, 1)]) {
                let group = families.entry(sum.terms.clone()).or_insert_with(|| Group {
                    sum: sum.clone(),
                    factor: None,
                    members: Vec::new(),
                });
                group.members.push((var, sum.plus(-1, &group.sum).constant));
            }
        }
        groups.extend(families.into_values());
        groups
    }

    /// The cycles of the instructions that go if a group's members are computed in another way.
    /// `unread` counts the readers that each value has lost.
    fn freed(&self, function: &Function, group: &Group, unread: &mut FxHashMap<Var, u32>) -> u32 {
        let (survey, target) = (self.survey, self.survey.target);
        let (mut work, mut cycles) = (Vec::from_iter(group.members.iter().map(|each| each.0)), 0);
        while let Some(var) = work.pop() {
            let is_own = survey
                .index
                .block(var)
                .is_some_and(|home| survey.loops().of(home) == Some(self.each));
            let Some(inst) = survey
                .index
                .inst(function, var)
                .filter(|inst| is_own && target.info(inst.opcode).is_pure)
            else {
                continue;
            };
            cycles += cost::cycles(target, inst.opcode).ceil() as u32;
            for input in inst.uses(target) {
                let lost = unread.entry(input).or_default();
                *lost += 1;
                work.extend((*lost == survey.index.readers(input)).then_some(input));
                // A variable that only its own step still reads goes too.
                let is_idle = *lost + 1 == survey.index.readers(input);
                let variable = is_idle
                    .then(|| survey.variable(function, self.each, input))
                    .flatten();
                cycles +=
                    u32::from(variable.is_some_and(|each| survey.index.readers(each.next) == 1));
            }
        }
        cycles
    }

    /// How many more values can stay in registers throughout the loop.
    fn free_registers(&self, function: &SsaFunction, live: &VarLiveness) -> usize {
        let (survey, header) = (self.survey, self.survey.header(self.each));
        let mut insts = function.insts_in(survey.blocks(self.each));
        let integers = survey.target.integers;
        let registers = function.lifted.allocatable & integers;
        let available = if insts.any(Inst::is_call) {
            (registers & survey.target.isa.convention.preserved).len()
        } else {
            registers.len().saturating_sub(SPARE_REGISTERS)
        };
        available.saturating_sub(live.entering(header).len() + function[header].phis.len())
    }

    fn reduce_strength(
        &self,
        cx: &mut Context,
        function: &mut SsaFunction,
        live: &mut Option<VarLiveness>,
        edits: &mut Edits,
    ) -> bool {
        let survey = self.survey;
        let mut groups = self.groups(function);
        // What several groups share goes with the last of them, so a group may take the credit later.
        let mut unread = FxHashMap::default();
        let total: u32 = groups
            .iter()
            .map(|group| self.freed(function, group, &mut unread))
            .sum();
        let is_sharing_worthwhile =
            total as usize > groups.iter().map(|group| group.members.len()).sum();
        groups.retain(|group| {
            let alone = self.freed(function, group, &mut FxHashMap::default()) as usize;
            alone > group.members.len() || is_sharing_worthwhile || group.factor.is_some()
        });
        if groups.is_empty() {
            return false;
        }
        let live = live.get_or_insert_with(|| VarLiveness::new(survey.target, function));
        groups.truncate(self.free_registers(function, live));
        let before = edits.phis.len();
        for group in &groups {
            let origin = survey
                .index
                .inst(function, group.members[0].0)
                .and_then(|inst| inst.origin);
            if self.introduce(function, group, origin, edits).is_some() {
                cx.note("values made induction variables", origin);
            }
        }
        let has_changed = edits.phis.len() > before;
        if has_changed && survey.loops()[self.each].is_innermost {
            edits.regions.push(survey.blocks(self.each).to_vec());
        }
        has_changed
    }

    /// A sum in the first iteration.
    fn at_start(&self, function: &Function, sum: &Affine) -> Affine {
        sum.terms.iter().fold(
            Affine::number(sum.constant, sum.width),
            |total, &(atom, factor)| {
                let variable = match atom {
                    Atom::Value(var) => self.survey.variable(function, self.each, var),
                    Atom::Iterations(_) => None,
                };
                total.plus(
                    factor,
                    &variable.map_or_else(
                        || Affine::atom(atom, sum.width),
                        |variable| self.whole(variable.start),
                    ),
                )
            },
        )
    }

    fn whole(&self, var: Var) -> Affine {
        let width = self.survey.target.isa.address_width;
        let number = self.survey.forms.number(var);
        number.map_or_else(
            || Affine::atom(Atom::Value(var), width),
            |number| Affine::number(number, width),
        )
    }

    fn introduce(
        &self,
        function: &mut Function,
        group: &Group,
        origin: Option<u32>,
        edits: &mut Edits,
    ) -> Option<()> {
        let target = self.survey.target;
        let (start, step) = (
            self.at_start(function, &group.sum),
            self.survey.step(function, self.each, &group.sum)?,
        );
        let mut out = Emitter::new(target, function, origin);
        let scaled = |out: &mut Emitter, sum: &Affine| match (group.factor, sum.as_number()) {
            (None, _) => emit(out, sum),
            (Some(factor), Some(number)) => emit(out, &self.whole(factor).times(number)),
            (Some(factor), None) => {
                emit(out, sum).and_then(|value| out.binary(Op::Mul, value, factor))
            }
        };
        let (start, current, next) = (scaled(&mut out, &start)?, out.fresh(), out.fresh());
        let direct = step
            .as_number()
            .filter(|_| group.factor.is_none())
            .and_then(|number| idiom::sum(target, next, current, number));
        let stepping = direct.or_else(|| {
            let step = scaled(&mut out, &step)?;
            idiom::binary(target, out.function, Op::Add, next, current, step.into())
        })?;
        let define = |&(var, distance): &(Var, i64)| match distance {
            0 => Some((var, idiom::copy(target, out.function, var, current)?)),
            _ => Some((var, idiom::sum(target, var, current, distance)?)),
        };
        let definitions: Vec<(Var, Inst)> =
            group.members.iter().map(define).collect::<Option<_>>()?;
        edits.definitions.extend(definitions);
        edits.appended.extend([
            (self.preheader, out.insts),
            (self.latch, vec![stepping.at(origin)]),
        ]);
        let inputs = vec![(self.preheader, start), (self.latch, next)];
        edits.phis.push((
            self.survey.header(self.each),
            Phi {
                def: current,
                inputs,
            },
        ));
        Some(())
    }

    /// Lets another variable end the loop, if its counter does nothing else.
    fn replace_test(
        &self,
        cx: &mut Context,
        function: &mut Function,
        edits: &mut Edits,
    ) -> Option<()> {
        let (survey, target) = (self.survey, self.survey.target);
        let counter = Counter::find(survey, function, self.each)
            .filter(|counter| counter.block == self.latch)?;
        let old = counter.variable.as_ref()?;
        let decider = Branch::of(target, &function[self.latch])?.decider;
        let stepper = survey
            .index
            .inst(function, old.next)
            .filter(|inst| inst.is_removable(target))?;
        let is_own = |var: Var| var == old.current || var == old.next;
        let readers = if std::ptr::eq(decider, stepper) { 2 } else { 3 };
        let only_counts = survey.index.readers(old.current) + survey.index.readers(old.next)
            == readers
            && decider.uses(target).any(is_own)
            && stepper.uses(target).any(is_own);
        let flags = survey.liveness.entering(counter.stay) | survey.liveness.entering(counter.exit);
        (only_counts && !decider.own_writes(target).intersects(flags)).then_some(())?;
        let origin = decider.origin;
        let mut others = survey
            .variables(function, self.each)
            .into_iter()
            .filter(|other| other.current != old.current);
        let (new, limit) =
            others.find_map(|other| Some((other.next, self.limit_for(&counter, &other)?)))?;
        let is_taken_to_stay = function[self.latch].destination() == Some(counter.stay);
        let relation = if is_taken_to_stay {
            Relation::DIFFERENT
        } else {
            Relation::DIFFERENT.negated()
        };
        let mut out = Emitter::new(target, function, origin);
        let limit = emit(&mut out, &limit)
            .filter(|_| out.insts.len() <= if cx.is_for_size() { 1 } else { 3 })?;
        let setup = out.insts;
        let mut test = branch::build(
            target,
            function,
            relation,
            target.isa.address_width,
            [new, limit],
        )?;
        test.iter()
            .all(|inst| !inst.own_writes(target).intersects(flags))
            .then_some(())?;
        test.last_mut()?
            .set_destination(function[self.latch].destination()?);
        edits.appended.push((self.preheader, setup));
        edits.branches.push((
            self.latch,
            test.into_iter().map(|inst| inst.at(origin)).collect(),
        ));
        cx.note("induction variables removed", origin);
        Some(())
    }

    /// What `other` steps to in the last iteration, and in no earlier one.
    fn limit_for(&self, counter: &Counter, other: &Variable) -> Option<Affine> {
        let width = self.survey.target.isa.address_width;
        let step = other
            .step
            .as_number()
            .filter(|&step| step != 0 && other.step.width == width)?;
        let start = self.whole(other.start);
        if let Some(count) = counter.constant {
            let span = step.checked_mul(count.try_into().ok()?)?;
            return (span.unsigned_abs() <= mask(width)).then(|| start.offset(span));
        }
        // Multiplying by an odd number loses no bits, so the two differences are zero together.
        let ratio = step
            .checked_div(counter.step)
            .filter(|ratio| ratio % 2 != 0 && step % counter.step == 0)?;
        let distance = counter
            .distance(self.survey)
            .filter(|distance| distance.width == width)?;
        Some(start.offset(step).plus(ratio, &distance))
    }
}

/// Computes a sum of whole virtual registers, unless the time for that would depend on them.
pub(in crate::passes) fn emit(out: &mut Emitter, sum: &Affine) -> Option<Var> {
    let (mut terms, known) = (sum.terms.clone(), out.insts.len());
    terms.sort_by_key(|term| term.1 < 0);
    let (mut total, mut constant) = (None, sum.constant);
    for (atom, factor) in terms {
        let Atom::Value(var) = atom else { return None };
        let size = factor.checked_abs().filter(|_| var.is_virtual())?;
        let part = match size {
            1 => var,
            _ if size.count_ones() == 1 => {
                out.with_number(Op::ShiftLeft, var, size.ilog2().into())?
            }
            _ => out.with_number(Op::Mul, var, size)?,
        };
        total = Some(match (total, factor < 0) {
            (None, false) => part,
            (Some(total), false) => out.binary(Op::Add, total, part)?,
            (total, true) => {
                let from = total.or_else(|| out.constant(std::mem::take(&mut constant) as u64))?;
                out.binary(Op::Sub, from, part)?
            }
        });
    }
    let is_timed = |inst: &Inst| out.target.timing_of(inst.opcode).depends_on_data;
    match (total, constant) {
        _ if out.insts[known..].iter().any(is_timed) => None,
        (None, _) => out.constant(constant as u64),
        (Some(total), 0) => Some(total),
        (Some(total), _) => out.with_number(Op::Add, total, constant),
    }
}
