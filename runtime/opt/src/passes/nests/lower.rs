//! Turns a nest back into blocks, outside SSA form. Each polynomial with an index in it becomes a
//! register that steps, and the others are computed once.

use super::price::suits_hardware;
use super::strip::USUAL_STRIPS;
use crate::passes::Context;
use crate::passes::loops::{emit_countdown, emit_sum};
use rustc_hash::FxHashMap;
use std::mem::{swap, take};
use tdopt_asm::machine::Op;
use tdopt_ir::analysis::affine::{Affine, Atom};
use tdopt_ir::analysis::branch::{self, Relation};
use tdopt_ir::idiom::{self, Emitter};
use tdopt_ir::nest::{
    Access, Choice, Condition, Loop, Nest, Polynomial, Raised, Scope, Statement, Step,
};
use tdopt_ir::{Block, BlockId, Flags, Function, Inst, Memory, Var, constant, tuning};

/// A pointer with a larger step might come round to its limit too early.
const LARGEST_TESTED_STEP: u64 = 128;

/// A loop that is being lowered.
#[derive(Default)]
struct Level {
    index: Option<Var>,
    is_innermost: bool,
    /// What runs before it, and the values that this has computed.
    preheader: Vec<Inst>,
    starts: Vec<(Polynomial, Var)>,
    pointers: Vec<(Polynomial, Var)>,
}

struct Lowering<'a> {
    out: Emitter<'a>,
    scope: &'a Scope,
    has_hardware_loops: bool,
    /// The block that gets the instructions of `out`.
    block: BlockId,
    names: FxHashMap<Var, Var>,
    invariants: FxHashMap<Polynomial, Var>,
    /// What computes those, once the tests are done.
    ahead: Option<Vec<Inst>>,
    levels: Vec<Level>,
    /// Whether the code runs for any large counts, so that a test can be sure to reach it.
    is_usual: bool,
}

/// Sends control through the new nest and on to `join`. If that fails, nothing reaches the new blocks.
pub(super) fn lower(
    cx: &Context,
    function: &mut Function,
    raised: &Raised,
    nest: &Nest,
    join: BlockId,
) -> Option<()> {
    let [from, original] = raised.entry;
    let weight = function[from].weight;
    let first = function.add_block(Block {
        weight,
        ..Block::default()
    });
    let origin = function[original].insts.iter().find_map(|inst| inst.origin);
    let mut lowering = Lowering {
        out: Emitter::new(cx.target, function, origin),
        scope: &nest.scope,
        has_hardware_loops: cx.options.hardware_loops
            && cx.chosen.contains(crate::passes::Pass::HardwareLoops),
        block: first,
        names: FxHashMap::default(),
        invariants: raised.known.clone(),
        ahead: None,
        levels: Vec::new(),
        is_usual: true,
    };
    let odds = tuning::FAILED_TESTS / nest.scope.conditions().count().max(1) as f32;
    let fallback = lowering.new_block(weight * tuning::FAILED_TESTS);
    lowering.out.function[fallback].next = Some(original);
    for step in &nest.scope.setup {
        lowering.step(step, fallback, odds)?;
    }
    let (start, body) = (
        lowering.block,
        lowering.new_block(weight * (1.0 - tuning::FAILED_TESTS)),
    );
    lowering.go(body, body);
    lowering.ahead = Some(Vec::new());
    lowering.list(&nest.body)?;
    for &(var, value) in &nest.results {
        let value = lowering.name(value);
        lowering.out.copy(var, value)?;
    }
    lowering.go(join, join);
    let ahead = lowering.ahead?;
    function[start].insts.extend(ahead);
    function[from].next = Some(first);
    let mut blocks = raised.blocks.clone();
    blocks.sort_unstable();
    blocks.dedup();
    blocks
        .into_iter()
        .for_each(|id| function[id].weight *= tuning::FAILED_TESTS);
    Some(())
}

impl Lowering<'_> {
    fn new_block(&mut self, weight: f32) -> BlockId {
        self.out.function.add_block(Block {
            weight,
            ..Block::default()
        })
    }

    fn weight(&self) -> f32 {
        self.out.function[self.block].weight
    }

    /// Ends the block, with `next` as the way on, and starts `new`.
    fn go(&mut self, next: BlockId, new: BlockId) {
        let block = &mut self.out.function[self.block];
        block.insts.append(&mut self.out.insts);
        (block.next, self.block) = (Some(next), new);
    }

    /// Emits a branch to `to`, and returns it.
    fn branch(
        &mut self,
        relation: Relation,
        sides: [Var; 2],
        to: BlockId,
        odds: f32,
    ) -> Option<&mut Inst> {
        let test = branch::build(
            self.out.target,
            self.out.function,
            relation,
            self.scope.width,
            sides,
        )?;
        test.into_iter().for_each(|inst| self.out.push(inst));
        self.out.function[self.block].taken = odds;
        let branch = self.out.insts.last_mut()?;
        branch.set_destination(to);
        Some(branch)
    }

    fn name(&self, var: Var) -> Var {
        *self.names.get(&var).unwrap_or(&var)
    }

    fn define(&mut self, var: Var) -> Var {
        let new = self.out.fresh();
        self.names.insert(var, new);
        new
    }

    /// A side of a comparison, for which a register that is always zero will do.
    fn side(&mut self, value: &Polynomial) -> Option<Var> {
        let zero = constant::zero_register(self.out.target).filter(|_| value.is_zero());
        zero.or_else(|| self.value(value))
    }

    fn step(&mut self, step: &Step, original: BlockId, odds: f32) -> Option<()> {
        let zero = Polynomial::default();
        let (relation, sides) = match step {
            Step::Define(statement) => return self.statement(statement),
            Step::Quotient(var, value, shift) => {
                let value = self.value(value)?;
                let quotient = self
                    .out
                    .with_number(Op::ShiftRight, value, (*shift).into())?;
                self.names.insert(*var, quotient);
                return Some(());
            }
            Step::Require(Condition::Holds(relation, [left, right])) => {
                (*relation, [self.side(left)?, self.side(right)?])
            }
            Step::Require(Condition::Apart { low, high, .. }) => (
                Relation::less(false),
                [self.side(&high.minus(low))?, self.side(&low.scaled(-1))?],
            ),
            Step::Require(Condition::Small { value, bits }) => {
                let value = self.value(value)?;
                let high = self
                    .out
                    .with_number(Op::ShiftRight, value, (*bits).into())?;
                (Relation::DIFFERENT.negated(), [high, self.side(&zero)?])
            }
            Step::Require(Condition::Aligned(value, bytes)) => {
                let value = self.value(value)?;
                let low = self.out.with_number(Op::And, value, bytes - 1)?;
                (Relation::DIFFERENT.negated(), [low, self.side(&zero)?])
            }
        };
        self.branch(relation.negated(), sides, original, odds)?;
        let next = self.new_block(self.weight() * (1.0 - odds));
        self.go(next, next);
        Some(())
    }

    fn list(&mut self, list: &[Statement]) -> Option<()> {
        list.iter()
            .try_for_each(|statement| self.statement(statement))
    }

    fn statement(&mut self, statement: &Statement) -> Option<()> {
        let target = self.out.target;
        match statement {
            Statement::Compute(inst) => {
                let mut new = inst.clone();
                new.map_uses(target, |var| self.name(var));
                for slot in inst.def_slots(target) {
                    if let Some(var) = inst.operands[slot].defined().filter(|var| var.is_virtual())
                    {
                        new.set_def(target, slot, self.define(var));
                    }
                }
                self.out.origin = inst.origin.or(self.out.origin);
                self.out.push(new);
            }
            Statement::Linear(def, value) => {
                let value = self.value(value)?;
                self.names.insert(*def, value);
            }
            Statement::Access(access) => self.access(access)?,
            Statement::Choice(choice) => self.choice(choice)?,
            Statement::Loop(own) => self.repeat(own)?,
        }
        Some(())
    }

    fn access(&mut self, access: &Access) -> Option<()> {
        let (like, is_store, shape) = (&access.like, access.is_store, access.shape);
        self.out.origin = like.origin.or(self.out.origin);
        let (base, offset) = self.based(&access.address, None)?;
        let data = &[if is_store {
            self.name(access.data)
        } else {
            self.define(access.data)
        }];
        let at = |out: &Emitter, base: Var, offset: i64| {
            idiom::access(
                out.target,
                out.function,
                &idiom::Access {
                    is_store,
                    data,
                    shape,
                    base,
                    offset,
                    step: None,
                },
            )
        };
        let mut inst = at(&self.out, base, offset).or_else(|| {
            let sum = self.out.with_number(Op::Add, base, offset)?;
            at(&self.out, sum, 0)
        })?;
        inst.flags.set(Flags::PLAIN, true);
        inst.flags.set(Flags::RESHAPED, self.is_usual);
        inst.flags
            .set(Flags::GROUPED, like.flags.has(Flags::GROUPED));
        inst.alias_class = like.alias_class;
        inst.memory = if like.memory == Memory::Pool {
            Memory::Pool
        } else {
            Memory::Shared
        };
        self.out.push(inst);
        Some(())
    }

    fn choice(&mut self, choice: &Choice) -> Option<()> {
        let weight = self.weight();
        let [first, second, join] =
            [choice.odds, 1.0 - choice.odds, 1.0].map(|odds| self.new_block(weight * odds));
        let zero = self.invariants.get(&Polynomial::default()).copied();
        let hardwired = constant::zero_register(self.out.target);
        let sides = choice
            .sides
            .map(|side| self.name(side))
            .map(|side| hardwired.filter(|_| Some(side) == zero).unwrap_or(side));
        self.out.origin = choice.origin.or(self.out.origin);
        self.branch(choice.relation, sides, first, choice.odds)?;
        self.go(second, second);
        let results = Vec::from_iter(choice.joins.iter().map(|each| self.define(each.0)));
        for (way, following) in [(1, first), (0, join)] {
            let is_usual = self.is_usual;
            self.is_usual &= way == 0 && choice.odds == USUAL_STRIPS;
            self.list(&choice.arms[way])?;
            self.is_usual = is_usual;
            for (&result, each) in results.iter().zip(&choice.joins) {
                let value = self.name(each.1[way]);
                self.out.copy(result, value)?;
            }
            self.go(join, following);
        }
        Some(())
    }

    fn repeat(&mut self, own: &Loop) -> Option<()> {
        let mut currents = Vec::new();
        for each in &own.carried {
            let (start, current) = (self.name(each.start), self.define(each.current));
            self.out.copy(current, start)?;
            self.names.insert(each.last, current);
            currents.push(current);
        }
        let (before, weight, trips) = (self.block, self.weight(), own.trips[0].max(f32::EPSILON));
        let (header, after) = (self.new_block(weight * trips), self.new_block(weight));
        self.go(header, header);
        self.levels.push(Level {
            index: Some(own.index),
            is_innermost: own.height() == 0,
            ..Level::default()
        });
        self.list(&own.body)?;
        self.out.origin = own.origin.or(self.out.origin);
        // One value may be another's next, so all are read before any is written.
        let nexts = Vec::from_iter(
            own.carried
                .iter()
                .map(|each| (self.out.fresh(), self.name(each.next))),
        );
        nexts
            .iter()
            .try_for_each(|&(spare, next)| self.out.copy(spare, next))?;
        currents
            .iter()
            .zip(&nexts)
            .try_for_each(|(&current, next)| self.out.copy(current, next.0))?;
        let depth = self.levels.len() - 1;
        for (value, pointer) in self.levels[depth].pointers.clone() {
            let stepped = self.plus(pointer, &value.step(own.index))?;
            self.out.copy(pointer, stepped)?;
        }
        self.go_round(own, header, (1.0 - 1.0 / trips).max(0.01))?;
        self.go(after, after);
        let level = self.levels.pop()?;
        self.out.function[before].insts.extend(level.preheader);
        Some(())
    }

    /// Ends a loop by its hardware, by a pointer's limit, or else by a counter.
    fn go_round(&mut self, own: &Loop, header: BlockId, odds: f32) -> Option<()> {
        let depth = self.levels.len() - 1;
        let is_counted = self.has_hardware_loops && suits_hardware(self.out.target, own);
        let is_short = |value: &Polynomial| {
            value
                .step(own.index)
                .as_number()
                .is_some_and(|step| step.unsigned_abs() <= LARGEST_TESTED_STEP)
        };
        let tested = self.levels[depth]
            .pointers
            .iter()
            .find(|each| !is_counted && is_short(&each.0))
            .cloned();
        let sides = match tested {
            Some((value, pointer)) => {
                let end = value.at(own.index, &own.count);
                let span = value.step(own.index).times(&own.count);
                let is_fixed = self.scope.is_invariant(&end);
                [
                    pointer,
                    self.before_loop(depth, |this| {
                        if is_fixed {
                            this.value(&end)
                        } else {
                            this.plus(pointer, &span)
                        }
                    })?,
                ]
            }
            None => {
                let (count, counter) = (self.value(&own.count)?, self.out.fresh());
                self.before_loop(depth, |this| this.out.copy(counter, count))?;
                if is_counted
                    && let Some(countdown) =
                        emit_countdown(self.out.target, self.out.function, [counter; 2], header)
                {
                    countdown.into_iter().for_each(|inst| self.out.push(inst));
                    self.out.insts.last_mut()?.flags.set(Flags::SETTLED, true);
                    self.out.function[self.block].taken = odds;
                    return Some(());
                }
                let next = self.out.with_number(Op::Add, counter, -1)?;
                self.out.copy(counter, next)?;
                [counter, self.side(&0.into())?]
            }
        };
        self.branch(Relation::DIFFERENT, sides, header, odds)?
            .flags
            .set(Flags::SETTLED, true);
        Some(())
    }

    /// Emits just before the loop at this depth.
    fn before_loop<T>(&mut self, depth: usize, emit: impl FnOnce(&mut Self) -> T) -> T {
        swap(&mut self.out.insts, &mut self.levels[depth].preheader);
        let result = emit(self);
        swap(&mut self.out.insts, &mut self.levels[depth].preheader);
        result
    }

    /// A register plus an invariant.
    fn plus(&mut self, base: Var, amount: &Polynomial) -> Option<Var> {
        let direct = amount
            .as_number()
            .filter(|&number| idiom::sum(self.out.target, base, base, number).is_some());
        match direct {
            Some(0) => Some(base),
            Some(number) => self.out.with_number(Op::Add, base, number),
            None => self
                .invariant(amount)
                .and_then(|amount| self.out.binary(Op::Add, base, amount)),
        }
    }

    fn value(&mut self, value: &Polynomial) -> Option<Var> {
        self.value_at(value, None)
    }

    /// `place` is the depth of the loop before which it is computed, unless that is here.
    fn value_at(&mut self, value: &Polynomial, place: Option<usize>) -> Option<Var> {
        if self.scope.is_invariant(value) {
            return self.invariant(value);
        }
        let (base, offset) = self.based(value, place)?;
        self.plus(base, &offset.into())
    }

    /// A value as a register and a number.
    fn based(&mut self, value: &Polynomial, place: Option<usize>) -> Option<(Var, i64)> {
        let has_index = |level: &Level| level.index.is_some_and(|index| value.has(index));
        let Some(depth) = self.levels.iter().rposition(has_index) else {
            let is_far = value.constant.unsigned_abs() >= 1 << 8 || value.as_number().is_some();
            let base = if is_far {
                value.offset(-(value.constant & 63))
            } else {
                value.base()
            };
            return Some((
                self.invariant(&base)?,
                value.constant.wrapping_sub(base.constant),
            ));
        };
        let level = &self.levels[depth];
        let distance = |other: &Polynomial| {
            Some(value.minus(other)).filter(|rest| self.scope.is_invariant(rest))
        };
        let near = |(other, var): &(Polynomial, Var)| {
            let offset = distance(other)?.as_number()?;
            idiom::sum(self.out.target, *var, *var, offset).map(|_| (*var, offset))
        };
        if let Some(found) = level.pointers.iter().find_map(near) {
            return Some(found);
        }
        // Outside the innermost loop, a sum costs as much as a step, and spares a register.
        let earlier = place.map_or(&[][..], |place| &self.levels[place].starts);
        let mut parallel = earlier
            .iter()
            .rev()
            .chain(&level.pointers)
            .filter(|_| !level.is_innermost);
        if let Some((amount, base)) =
            parallel.find_map(|(other, var)| Some((distance(other)?, *var)))
        {
            return Some((self.plus(base, &amount.base())?, amount.constant));
        }
        let (start, pointer) = (value.at(level.index?, &0.into()), self.out.fresh());
        let first = self.before_loop(depth, |this| {
            let first = this.value_at(&start, Some(depth))?;
            this.out.copy(pointer, first).map(|()| first)
        })?;
        self.levels[depth].starts.push((start, first));
        self.levels[depth].pointers.push((value.clone(), pointer));
        Some((pointer, 0))
    }

    fn invariant(&mut self, value: &Polynomial) -> Option<Var> {
        if let Some(&var) = self.invariants.get(value) {
            return Some(var);
        }
        let here = self
            .ahead
            .take()
            .map(|ahead| std::mem::replace(&mut self.out.insts, ahead));
        let var = self.compute(value);
        if let Some(here) = here {
            self.ahead = Some(take(&mut self.out.insts));
            self.out.insts = here;
        }
        self.invariants.insert(value.clone(), var?);
        var
    }

    fn compute(&mut self, value: &Polynomial) -> Option<Var> {
        let (target, width) = (self.out.target, self.scope.width);
        let is_ready = |var: Var| self.scope.is_outside(var) || self.names.contains_key(&var);
        assert!(
            value.vars().all(is_ready),
            "a nest's setup defines each register before it is read"
        );
        if let Some(var) = value.as_var() {
            return Some(self.name(var));
        } else if value.constant != 0 && !value.terms.is_empty() {
            let base = self.invariant(&value.base())?;
            return self.out.with_number(Op::Add, base, value.constant);
        } else if let [(product, 1)] = &value.terms[..] {
            let rest = self.invariant(&value.step(product[0]))?;
            let result = self.out.binary(Op::Mul, self.name(product[0]), rest)?;
            return Some(result).filter(|_| {
                self.out
                    .insts
                    .last()
                    .is_some_and(|inst| !target.timing_of(inst.opcode).depends_on_data)
            });
        }
        let mut sum = Affine::number(value.constant, width);
        for (product, factor) in &value.terms {
            let part = |factor: i64| Polynomial {
                terms: vec![(product.clone(), factor)],
                constant: 0,
            };
            let (var, factor) = match value.terms.len() > 1 {
                true => (
                    self.invariant(&part(factor.wrapping_abs()))?,
                    factor.signum(),
                ),
                false => (self.invariant(&part(1))?, *factor),
            };
            sum = sum.plus(factor, &Affine::atom(Atom::Value(var), width));
        }
        emit_sum(&mut self.out, &sum)
    }
}
