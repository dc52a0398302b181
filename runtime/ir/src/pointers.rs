//! Finds the declared pointer that each access's address counts from.
//!
//! An address counts from a pointer if it is that pointer plus or minus values that owe nothing to
//! any declared pointer. So `p + (q - p)` counts from neither.
//! Ends because: a register's state at the start of a block changes at most once, to `Mixed`.

use super::{Function, Inst, Operand};
use tdopt_asm::machine::{Expr, ExprKind, Op, Place, Reg, RegSet, Statement, Target};
use tdopt_asm::{Marks, Source};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    Unrelated,
    /// Counted from 1.
    Pointer(u8),
    Mixed,
}

impl Origin {
    /// Of a value that depends on these in any way but as a sum.
    fn of_function(mut inputs: impl Iterator<Item = Origin>) -> Origin {
        if inputs.all(|input| input == Origin::Unrelated) {
            Origin::Unrelated
        } else {
            Origin::Mixed
        }
    }

    /// Of what is loaded from here. The frame, which is `Mixed`, may hold a spilled pointer.
    fn of_content(self) -> Origin {
        match self {
            Origin::Mixed => Origin::Mixed,
            _ => Origin::Unrelated,
        }
    }
}

#[derive(Clone)]
struct State(Vec<Origin>);

impl State {
    fn of_operand(&self, operand: Operand) -> Origin {
        operand
            .reg()
            .map_or(Origin::Unrelated, |reg| self.0[reg.index()])
    }

    fn of(&self, target: &Target, inst: &Inst, expr: &Expr) -> Origin {
        let of = |expr| self.of(target, inst, expr);
        let origin = match expr.kind {
            ExprKind::Const(_) | ExprKind::Pc | ExprKind::NextPc => Origin::Unrelated,
            ExprKind::Operand(slot) => self.of_operand(inst.operands[usize::from(slot)]),
            ExprKind::Register(reg) => self.0[reg.index()],
            ExprKind::Load(address) => of(&address[0]).of_content(),
            ExprKind::Apply(op @ (Op::Add | Op::Sub), [left, right]) => {
                match (of(left), of(right)) {
                    (origin, Origin::Unrelated) => origin,
                    (Origin::Unrelated, origin) if op == Op::Add => origin,
                    _ => Origin::Mixed,
                }
            }
            ExprKind::Apply(_, inputs) => Origin::of_function(inputs.iter().map(of)),
        };
        if expr.width == target.isa.address_width {
            origin
        } else {
            Origin::of_function([origin].into_iter())
        }
    }

    /// The class that all the accesses of an instruction share, or 0.
    fn class(&self, target: &Target, inst: &Inst) -> u8 {
        let accesses = target.info(inst.opcode).record.accesses.iter();
        let mut origins = accesses.map(|access| self.of(target, inst, &access.address));
        match origins.next() {
            Some(first @ Origin::Pointer(class)) if origins.all(|other| other == first) => class,
            _ => 0,
        }
    }

    fn step(&mut self, target: &Target, inst: &Inst) {
        let info = target.info(inst.opcode);
        let mut results: Vec<(Reg, Origin)> = Vec::new();
        let reads = inst.own_reads(target);
        let unknown = Origin::of_function(reads.iter().map(|reg| self.0[reg.index()]));
        results.extend(inst.own_writes(target).iter().map(|reg| (reg, unknown)));
        for statement in info.record.statements {
            if let Statement::Set { place, value } = statement {
                let reg = match *place {
                    Place::Operand(slot) => inst.operands[usize::from(slot)].reg(),
                    Place::Register(reg) => Some(reg),
                };
                results.extend(reg.map(|reg| (reg, self.of(target, inst, value))));
            }
        }
        if let Some((to, from)) = inst.copied(target)
            && let (Some(to), Some(from)) = (to.physical(), from.physical())
        {
            results.push((to, self.0[from.index()]));
        }
        if inst.transfer.is_some() {
            // A callee may have a convention of its own, and summaries are not known yet.
            let all = target.variable_registers.iter();
            results.extend(all.map(|reg| (reg, Origin::Mixed)));
        }
        for (reg, origin) in results {
            if target.variable_registers.contains(reg) {
                self.0[reg.index()] = origin;
            }
        }
    }

    /// Returns whether it changed.
    fn merge(&mut self, other: &State) -> bool {
        let mut has_changed = false;
        for (own, &other) in self.0.iter_mut().zip(&other.0) {
            if *own != other && *own != Origin::Mixed {
                (*own, has_changed) = (Origin::Mixed, true);
            }
        }
        has_changed
    }
}

/// Sets [`Inst::alias_class`], given the registers that hold the pointers at the entry.
pub(super) fn classify(
    target: &Target,
    source: &Source,
    function: &mut Function,
    pointers: RegSet,
) {
    let count = target.isa.registers.len();
    let mut entry = State(vec![Origin::Unrelated; count]);
    for (class, reg) in (1..).zip((pointers & target.variable_registers).iter()) {
        entry.0[reg.index()] = Origin::Pointer(class);
    }
    entry.0[target.stack_pointer().index()] = Origin::Mixed;
    let mut starts = function.per_block(None);
    starts[function.entry()] = Some(entry);
    let mut waiting = vec![function.entry()];
    let is_boundary = |inst: &Inst| {
        inst.origin
            .is_some_and(|index| source.statements[index as usize].marks.has(Marks::BOUNDARY))
    };
    // Code that is not understood may jump to any label whose address is taken.
    for (id, block) in function.laid_out() {
        if block.is_entry || (block.is_pinned && id != function.entry()) {
            starts[id] = Some(State(vec![Origin::Mixed; count]));
            waiting.push(id);
        }
    }
    while let Some(id) = waiting.pop() {
        let mut state = starts[id].clone().expect("it was reached");
        for inst in function[id].insts.iter_mut() {
            if !is_boundary(inst) {
                inst.alias_class.pointer = state.class(target, inst);
                state.step(target, inst);
            }
        }
        for next in function[id].successors() {
            let is_new = starts[next].is_none();
            let start = starts[next].get_or_insert_with(|| state.clone());
            if start.merge(&state) || is_new {
                waiting.push(next);
            }
        }
    }
}
