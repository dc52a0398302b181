//! Fuses the addition that steps a pointer with an access through that pointer.
//!
//! The access stays where it is, and gives the stepped pointer as a second result. As that
//! overwrites the old pointer, readers after the access count from the new one, and readers before
//! it from the old one. If a phi gives the pointer, both may be shifted to where the access points.
//! Invariant: every access has the same address, and every other reader gets the same value.

use super::pbqp;
use super::price::{Prices, credit};
use crate::passes::Context;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use std::sync::Arc;
use tdopt_asm::machine::{Move, Op, Opcode, Stepper, Target};
use tdopt_asm::template;
use tdopt_ir::analysis::branch::{Branch, Relation};
use tdopt_ir::analysis::cfg::Cfg;
use tdopt_ir::idiom::{self, Emitter};
use tdopt_ir::ssa::{Definition, Index, SsaFunction};
use tdopt_ir::{BlockId, Function, Inst, Operand, Operands, Var};

/// Pointers with more readers than this are left alone.
const MOST_READERS: usize = 96;
/// How many accesses are tried for one addition, and how many of the plans compete with others'.
const MOST_TRIES: usize = 4;
const MOST_PLANS: usize = 2;

/// An instruction, by its block and place.
type Position = (BlockId, u32);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reader {
    Inst(Position),
    /// The block, the phi, and the place among its inputs.
    Phi(BlockId, u32, u32),
}

#[derive(Clone, Copy)]
struct Increment {
    at: Position,
    old: Var,
    new: Var,
    /// A number or a register.
    amount: Operand,
}

/// A register plus a number.
type Sum = (Var, i64);

enum Edit {
    Replace(Position, Inst),
    /// Reads these sums in place of these registers.
    Recompute(Position, SmallVec<[(Var, Sum); 2]>),
    /// A test for equality, whose other side is adjusted at the end of this block.
    Compare(Position, (Var, Var), Sum, BlockId),
    Input(BlockId, u32, u32, Sum),
}

struct Plan {
    gain: f64,
    increment: Increment,
    access: Position,
    fused: Inst,
    edits: Vec<Edit>,
    claims: Vec<Reader>,
}

struct Planner<'a> {
    target: &'a Target,
    function: &'a Function,
    cfg: Arc<Cfg>,
    prices: Prices<'a>,
    index: Index,
    readers: FxHashMap<Var, Vec<Reader>>,
}

pub(in crate::passes) fn run(cx: &mut Context, function: &mut SsaFunction) -> bool {
    let target = cx.target;
    if !target
        .steppers
        .iter()
        .any(|each| function.has(target, each.opcode))
    {
        return false;
    }
    let increments = increments(target, function);
    let planner = Planner {
        target,
        function,
        cfg: function.cfg(),
        prices: Prices::new(cx),
        index: Index::new(target, function),
        readers: readers(target, function, &increments),
    };
    let mut plans = Vec::from_iter(increments.iter().flat_map(|&each| planner.plans(each)));
    // An amount must keep its value, and be defined no later than it is now.
    let changed = plans.iter().map(|plan| plan.increment);
    let changed: FxHashSet<Var> = changed.flat_map(|each| [each.old, each.new]).collect();
    plans.retain(|plan| (plan.increment.amount.used()).is_none_or(|var| !changed.contains(&var)));
    let offers = Vec::from_iter(plans.iter().map(|plan| (plan.gain, &plan.claims[..])));
    let mut is_taken = pbqp::compatible(&offers).into_iter();
    plans.retain(|_| is_taken.next() == Some(true));
    let has_changed = !plans.is_empty();
    apply(cx, function, plans);
    has_changed
}

fn increments(target: &Target, function: &Function) -> Vec<Increment> {
    let mut found = Vec::new();
    for (id, block) in function.laid_out() {
        for (place, inst) in (0..).zip(&block.insts).filter(|each| !each.1.is_fixed()) {
            let Some(new) = inst.result(target) else {
                continue;
            };
            let mut add = |old: Var, amount: Operand| {
                let vars = [Some(old), Some(new), amount.used()];
                let mut vars = vars.into_iter().flatten();
                if vars.all(|var| function.is_integer(target, var)) && amount != old.into() {
                    let at = (id, place);
                    found.push(Increment {
                        at,
                        old,
                        new,
                        amount,
                    });
                }
            };
            let is_addition = |each: &&(Op, _, [u8; 2])| (each.0, each.1) == (Op::Add, inst.opcode);
            if let Some((_, old, amount)) = inst.sum(target) {
                add(old, Operand::Imm(amount));
            } else if let Some((_, _, slots)) = target.binaries.iter().find(is_addition)
                && let [Some(a), Some(b)] =
                    slots.map(|slot| inst.operands[usize::from(slot)].used())
            {
                add(a, b.into());
                add(b, a.into());
            }
        }
    }
    found
}

fn readers(
    target: &Target,
    function: &Function,
    increments: &[Increment],
) -> FxHashMap<Var, Vec<Reader>> {
    let pointers = increments.iter().flat_map(|each| [each.old, each.new]);
    let mut readers: FxHashMap<Var, Vec<Reader>> = pointers.map(|var| (var, Vec::new())).collect();
    let mut add = |var: Var, reader: Reader| {
        readers
            .get_mut(&var)
            .into_iter()
            .for_each(|list| list.push(reader));
    };
    for (id, block) in function.laid_out() {
        for (place, phi) in (0..).zip(&block.phis) {
            for (input, &(_, var)) in (0..).zip(&phi.inputs) {
                add(var, Reader::Phi(id, place, input));
            }
        }
        for (place, inst) in (0..).zip(&block.insts) {
            inst.uses(target)
                .for_each(|var| add(var, Reader::Inst((id, place))));
        }
    }
    readers
}

impl Planner<'_> {
    fn inst(&self, (block, place): Position) -> &Inst {
        &self.function[block].insts[place as usize]
    }

    fn weight(&self, block: BlockId) -> f64 {
        self.prices.weight(&self.function[block])
    }

    fn is_after(&self, first: Position, second: Position) -> bool {
        match first.0 == second.0 {
            true => first.1 < second.1,
            false => self.cfg.dominates(first.0, second.0),
        }
    }

    fn plans(&self, increment: Increment) -> Vec<Plan> {
        let Increment { old, new, .. } = increment;
        if self.readers[&old].len() + self.readers[&new].len() > MOST_READERS {
            return Vec::new();
        }
        let mut readers = [&self.readers[&old][..], &self.readers[&new]].concat();
        readers.retain(|&reader| reader != Reader::Inst(increment.at));
        readers.sort_unstable();
        readers.dedup();
        let can_shift = matches!(self.index.definition(old), Definition::Phi(..));
        let mut tries: Vec<(i64, Position, Inst)> = Vec::new();
        for &reader in &readers {
            let Reader::Inst(at) = reader else { continue };
            for is_early in [false, true] {
                if let Some(shift) = self.shift(increment, at, is_early)
                    && (shift == 0 || can_shift)
                    && let Some(fused) = self.fuse(increment, self.inst(at), is_early)
                {
                    tries.push((shift, at, fused));
                }
            }
        }
        tries.sort_by_key(|each| each.0 != 0);
        let tries = tries.into_iter().take(MOST_TRIES);
        let plan = |(shift, at, fused)| self.plan(increment, &readers, shift, at, fused);
        let mut plans = Vec::from_iter(tries.filter_map(plan));
        plans.sort_by(|a, b| b.gain.total_cmp(&a.gain));
        plans.truncate(MOST_PLANS);
        plans
    }

    /// How far the pointer must move for the access to be at it, before the step or, `is_early`, after.
    fn shift(&self, increment: Increment, at: Position, is_early: bool) -> Option<i64> {
        let (target, access) = (self.target, self.inst(at));
        let (base, offset) = access.address(target)?;
        let is_pointer = |var: &Var| [increment.old, increment.new].contains(var);
        let is_fit = is_pointer(&base)
            && access.uses(target).filter(is_pointer).count() == 1
            && !access.is_fixed()
            && self.cfg.loops().of(at.0) == self.cfg.loops().of(increment.at.0);
        is_fit.then_some(())?;
        let steps = i64::from(base == increment.new) - i64::from(is_early);
        let Some(amount) = increment.amount.used() else {
            return offset.checked_add(steps.checked_mul(increment.amount.imm()?)?);
        };
        let is_ready = match self.index.definition(amount) {
            Definition::Outside => true,
            Definition::Phi(block, _) => self.cfg.dominates(block, at.0),
            Definition::Inst(block, place) => self.is_after((block, place), at),
        };
        (is_ready && steps == 0 && offset == 0).then_some(0)
    }

    /// The access in a form that also does the addition.
    fn fuse(&self, increment: Increment, access: &Inst, is_early: bool) -> Option<Inst> {
        let (target, info) = (self.target, self.target.info(access.opcode));
        (info.step.is_none() && info.accesses_are_adjacent).then_some(())?;
        let is_alike = |each: &&Stepper| {
            let is_same_move = |(own, wanted): (&Move, &Move)| {
                let kind =
                    |opcode: Opcode, slot: u8| target.isa[opcode].operands[usize::from(slot)].kind;
                (own.bytes, own.signed_width) == (wanted.bytes, wanted.signed_width)
                    && kind(each.opcode, own.data) == kind(access.opcode, wanted.data)
            };
            each.is_early == is_early
                && each.moves.len() == info.moves.len()
                && target.info(each.opcode).stores == info.stores
                && each.moves.iter().zip(&info.moves).all(is_same_move)
                && self.function.has(target, each.opcode)
        };
        target.steppers.iter().filter(is_alike).find_map(|stepper| {
            let record = &target.isa[stepper.opcode];
            let operands = (0..).zip(record.operands).map(|(slot, kind)| {
                let mut moves = stepper.moves.iter().zip(&info.moves);
                let operand = match moves.find(|each| each.0.data == slot) {
                    Some((_, old)) => access.operands[usize::from(old.data)],
                    None if slot == stepper.amount => increment.amount,
                    None if slot == stepper.base => Operand::Tied {
                        def: increment.new,
                        from: increment.old,
                    },
                    None => return None,
                };
                template::fit(target, kind.kind, operand).filter(|&held| held == operand)
            });
            let operands: Operands = operands.collect::<Option<_>>()?;
            template::go_together(record, &operands).then(|| Inst {
                opcode: stepper.opcode,
                operands,
                ..access.clone()
            })
        })
    }

    fn plan(
        &self,
        increment: Increment,
        readers: &[Reader],
        shift: i64,
        access: Position,
        fused: Inst,
    ) -> Option<Plan> {
        let (target, prices) = (self.target, self.prices);
        let Increment { old, new, .. } = increment;
        let base = fused
            .operands
            .iter()
            .position(|each| each.defined() == Some(new))?;
        let dearer = prices.of(fused.opcode)
            - prices.of(self.inst(access).opcode)
            - prices.of_sooner_address(self.inst(increment.at).opcode, fused.opcode, base);
        let mut plan = Plan {
            gain: self.weight(increment.at.0) * prices.of(self.inst(increment.at).opcode)
                - self.weight(access.0) * dearer,
            increment,
            access,
            fused,
            edits: Vec::new(),
            claims: vec![Reader::Inst(increment.at), Reader::Inst(access)],
        };
        // What a reader at some place must add to which register, to get what `var` was.
        let sum = |var: Var, at: Position| {
            let base = if self.is_after(access, at) { new } else { old };
            let steps = i64::from(var == new) - i64::from(base == new);
            let distance = if steps == 0 {
                0
            } else {
                steps * increment.amount.imm()?
            };
            let sum = (base, distance.checked_sub(shift)?);
            (sum.1 == 0 || idiom::sum(target, base, base, sum.1).is_some()).then_some(sum)
        };
        for &reader in readers.iter().filter(|&&each| each != Reader::Inst(access)) {
            let at = match reader {
                Reader::Inst(at) => at,
                Reader::Phi(block, phi, input) => {
                    let phi = &self.function[block].phis[phi as usize];
                    let (from, var) = phi.inputs[input as usize];
                    // A shifted phi takes the shifted pointers.
                    let (base, distance) = sum(var, (from, u32::MAX))?;
                    let distance = distance + if phi.def == old { shift } else { 0 };
                    self.pass_on(&mut plan, reader, var, (base, distance), shift)?;
                    continue;
                }
            };
            let mut changes = SmallVec::new();
            for var in self
                .inst(at)
                .uses(target)
                .filter(|var| [old, new].contains(var))
            {
                changes.push((var, sum(var, at)?));
            }
            let is_same = changes.iter().all(|&(var, sum)| sum == (var, 0));
            if shift != 0 || !is_same {
                plan.claims.push(reader);
                self.rewrite(&mut plan, at, changes);
            }
        }
        if let (Definition::Phi(block, place), true) = (self.index.definition(old), shift != 0) {
            let inputs = (0..).zip(&self.function[block].phis[place as usize].inputs);
            for (input, &(_, var)) in inputs.filter(|each| ![old, new].contains(&each.1.1)) {
                idiom::sum(target, old, old, shift).filter(|_| var != Var::UNDEFINED)?;
                self.pass_on(
                    &mut plan,
                    Reader::Phi(block, place, input),
                    var,
                    (var, shift),
                    shift,
                )?;
            }
        }
        (plan.gain > 0.05 * self.weight(access.0)).then_some(plan)
    }

    /// Makes an input of a phi, which was `var`, a sum.
    fn pass_on(
        &self,
        plan: &mut Plan,
        reader: Reader,
        var: Var,
        sum: Sum,
        shift: i64,
    ) -> Option<()> {
        let Reader::Phi(block, phi, input) = reader else {
            return None;
        };
        let from = &self.function[self.function[block].phis[phi as usize].inputs[input as usize].0];
        if sum.1 != 0 {
            idiom::sum(self.target, sum.0, sum.0, sum.1).filter(|_| from.table.is_none())?;
            // An edge that is split may take a jump too.
            let count = if from.destination().is_some() {
                2.0
            } else {
                1.0
            };
            let share = if self.prices.is_for_size {
                1.0
            } else {
                from.probability(block)
            };
            plan.gain -= count * self.prices.weight(from) * f64::from(share) * self.prices.simple;
        }
        if shift != 0 || sum != (var, 0) {
            plan.claims.push(reader);
            plan.edits.push(Edit::Input(block, phi, input, sum));
        }
        Some(())
    }

    fn rewrite(&self, plan: &mut Plan, at: Position, mut changes: SmallVec<[(Var, Sum); 2]>) {
        let (target, inst) = (self.target, self.inst(at));
        if let [(var, (base, distance))] = changes[..]
            && distance != 0
            && !inst.is_fixed()
        {
            let counted = inst
                .address(target)
                .or(inst.sum(target).map(|sum| (sum.1, sum.2)));
            if counted.is_some_and(|each| each.0 == var)
                && let Some(mut moved) = inst.displaced(target, distance)
            {
                moved.map_uses(target, |each| if each == var { base } else { each });
                return plan.edits.push(Edit::Replace(at, moved));
            }
            if let Some((limit, outside)) = self.invariant_limit(at, var)
                && idiom::sum(target, limit, limit, -distance).is_some()
            {
                plan.gain -= self.weight(outside) * self.prices.simple;
                let edit = Edit::Compare(at, (var, base), (limit, -distance), outside);
                return plan.edits.push(edit);
            }
        }
        changes.dedup();
        let sums = changes.iter().filter(|change| change.1.1 != 0).count();
        plan.gain -= sums as f64 * self.weight(at.0) * self.prices.simple;
        plan.edits.push(Edit::Recompute(at, changes));
    }

    /// What a branch in a loop tests `var` for equality with, and a block before the loop that has it.
    fn invariant_limit(&self, at: Position, var: Var) -> Option<(Var, BlockId)> {
        let (branch, around) = (
            Branch::of(self.target, &self.function[at.0])?,
            self.cfg.loops().of(at.0)?,
        );
        let tests = branch.comparison(self.target, branch.taken)?.both_ways();
        let test = tests
            .into_iter()
            .find(|test| test.inst.value_of(&test.left) == Some(var))?;
        let is_equality = [test.relation, test.relation.negated()].contains(&Relation::DIFFERENT);
        let is_whole = test.left.width == self.target.isa.address_width;
        let limit = test
            .inst
            .value_of(&test.right)
            .filter(|_| is_equality && is_whole && std::ptr::eq(self.inst(at), branch.inst))?;
        let is_inside = |home| self.cfg.loops().contains(around, home);
        (!self.index.block(limit).is_some_and(is_inside)).then_some(())?;
        Some((
            limit,
            self.cfg
                .dominators()
                .parent(self.cfg.loops()[around].header)?,
        ))
    }
}

fn apply(cx: &mut Context, function: &mut Function, plans: Vec<Plan>) {
    let (target, prices) = (cx.target, Prices::new(cx));
    // What goes before an instruction, or with `u32::MAX`, at the end of a block.
    let mut added: Vec<(Position, Vec<Inst>)> = Vec::new();
    let mut removed: FxHashSet<Position> = FxHashSet::default();
    let mut inputs = Vec::new();
    let mut compute = |function: &mut Function, at: Position, (base, distance): Sum| {
        let origin = function[at.0]
            .insts
            .get(at.1 as usize)
            .and_then(|inst| inst.origin);
        if distance == 0 {
            return base;
        }
        let mut out = Emitter::new(target, function, origin);
        let value = out.with_number(Op::Add, base, distance);
        added.push((at, out.insts));
        value.expect("the plan checked that one instruction adds it")
    };
    fn inst_at(function: &mut Function, (block, place): Position) -> &mut Inst {
        &mut function[block].insts[place as usize]
    }
    for mut plan in plans {
        let saving = plan.gain / prices.weight(&function[plan.access.0]);
        let earlier = plan.fused.cycles_saved();
        credit(&mut plan.fused, saving + earlier);
        cx.note("additions fused with an access", plan.fused.origin);
        *inst_at(function, plan.access) = plan.fused;
        removed.insert(plan.increment.at);
        for edit in plan.edits {
            let (at, values): (_, SmallVec<[(Var, Var); 2]>) = match edit {
                Edit::Replace(at, inst) => {
                    *inst_at(function, at) = inst;
                    continue;
                }
                Edit::Input(block, phi, input, sum) => {
                    inputs.push((block, phi as usize, input as usize, sum));
                    continue;
                }
                Edit::Recompute(at, changes) => {
                    let each = changes.into_iter();
                    (
                        at,
                        each.map(|(var, sum)| (var, compute(function, at, sum)))
                            .collect(),
                    )
                }
                Edit::Compare(at, renamed, limit, outside) => {
                    let adjusted = compute(function, (outside, u32::MAX), limit);
                    (at, SmallVec::from_buf([renamed, (limit.0, adjusted)]))
                }
            };
            let value = |var| {
                values
                    .iter()
                    .find(|each| each.0 == var)
                    .map_or(var, |each| each.1)
            };
            inst_at(function, at).map_uses(target, value);
        }
    }
    for (block, phi, input, sum) in inputs {
        let mut from = function[block].phis[phi].inputs[input].0;
        if sum.1 != 0 && function[from].destination().is_some() {
            from = function.split_edge(from, block);
        }
        function[block].phis[phi].inputs[input].1 = compute(function, (from, u32::MAX), sum);
    }
    added.extend(removed.iter().map(|&at| (at, Vec::new())));
    added.sort_by_key(|each| each.0);
    for (at, insts) in added.into_iter().rev() {
        let (block, place) = (&mut function[at.0], at.1 as usize);
        if at.1 == u32::MAX {
            block.append(target, insts);
        } else {
            block
                .insts
                .splice(place..place + usize::from(removed.remove(&at)), insts);
        }
    }
}
