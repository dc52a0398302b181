//! Finds the instructions that do simple things, by their semantics.

use super::constant::{self, Steps};
use super::{Function, Inst, Operand, Operands, Var, VarInfo};
use tdopt_asm::machine::{Move, Op, Opcode, Target, mask, sign_extend};
use tdopt_asm::template;

/// The index of a register's bank.
pub fn bank(target: &Target, function: &Function, var: Var) -> Option<usize> {
    match var.physical() {
        Some(reg) => target
            .isa
            .banks
            .iter()
            .position(|bank| target.isa[bank.class].set.contains(reg)),
        None => Some(usize::from(function.var(var).bank)),
    }
}

/// A new virtual register of that bank.
pub fn new_integer(target: &Target, function: &mut Function) -> Var {
    function.new_var(VarInfo {
        bank: target.integer_bank.unwrap_or(0) as u8,
        hint: None,
    })
}

/// A copy within one bank.
pub fn copy(target: &Target, function: &Function, to: Var, from: Var) -> Option<Inst> {
    let index = bank(target, function, to)
        .filter(|&index| bank(target, function, from).is_none_or(|other| other == index))?;
    Inst::of(
        target,
        &target.isa.banks[index].copy,
        &[to.into(), from.into()],
    )
    .filter(|copy| function.has(target, copy.opcode))
}

/// One instruction that adds a number to a register.
pub fn sum(target: &Target, to: Var, from: Var, amount: i64) -> Option<Inst> {
    let bank = target.address_bank()?;
    let with = |template, amount| {
        Inst::of(
            target,
            &template,
            &[to.into(), from.into(), Operand::Imm(amount)],
        )
    };
    with(bank.add_immediate?, amount)
        .or_else(|| with(bank.subtract_immediate?, amount.checked_neg()?))
}

/// One instruction that applies `op` to whole registers, or to one and a number.
pub fn binary(
    target: &Target,
    function: &Function,
    op: Op,
    to: Var,
    left: Var,
    right: Operand,
) -> Option<Inst> {
    target
        .binaries
        .iter()
        .filter(|each| each.0 == op && function.has(target, each.1))
        .find_map(|&(_, opcode, [first, second])| {
            let (result, _) = target.info(opcode).result?;
            let inst = filled(
                target,
                opcode,
                &[(result, to.into()), (first, left.into()), (second, right)],
            )?;
            // An operand that takes numbers modulo its width may hold another number than was meant.
            let width = mask(target.isa.address_width);
            let is_exact = right.imm().is_none_or(|meant| {
                inst.operands[usize::from(second)]
                    .imm()
                    .is_some_and(|held| (held ^ meant) as u64 & width == 0)
            });
            (is_exact && takes_integers(target, opcode)).then_some(inst)
        })
}

fn takes_integers(target: &Target, opcode: Opcode) -> bool {
    let integers = target.integers;
    (0..target.isa[opcode].operands.len())
        .map(|slot| target.allowed(opcode, slot))
        .all(|allowed| allowed.is_empty() || allowed.intersects(integers))
}

/// The instruction with these operands, if they are all of them and fit.
fn filled(target: &Target, opcode: Opcode, given: &[(u8, Operand)]) -> Option<Inst> {
    let each = (0..).zip(target.isa[opcode].operands).map(|(index, slot)| {
        template::fit(
            target,
            slot.kind,
            given.iter().find(|each| each.0 == index)?.1,
        )
    });
    let operands: Operands = each.collect::<Option<_>>()?;
    template::go_together(&target.isa[opcode], &operands).then(|| Inst::new(opcode, operands))
}

/// A load or store of registers that lie side by side in memory, each moved as `shape` says.
/// With a `step`, it also adds that to the base.
pub struct Access<'a> {
    pub is_store: bool,
    pub data: &'a [Var],
    pub shape: Move,
    pub base: Var,
    pub offset: i64,
    pub step: Option<i64>,
}

pub fn access(target: &Target, function: &Function, wanted: &Access) -> Option<Inst> {
    target.movers.iter().find_map(|&opcode| {
        let info = target.info(opcode);
        let is_alike = |each: &Move| {
            (each.bytes, each.signed_width) == (wanted.shape.bytes, wanted.shape.signed_width)
        };
        let has_shape = info.moves.len() == wanted.data.len()
            && info.moves.iter().all(is_alike)
            && info.accesses_are_adjacent;
        (has_shape
            && (info.stores, info.loads) == (wanted.is_store, !wanted.is_store)
            && info.step.is_some() == wanted.step.is_some()
            && (!info.record.needs_aligned_base || wanted.base == target.stack_pointer().into())
            && function.has(target, opcode))
        .then_some(())?;
        let address = info.addresses[0]?;
        let (number, linear) = wanted
            .step
            .zip(info.step)
            .map_or((wanted.offset, address), |(step, (_, linear))| {
                (step, linear)
            });
        let mut given: Vec<(u8, Operand)> = info
            .moves
            .iter()
            .zip(wanted.data)
            .map(|(each, &var)| (each.data, var.into()))
            .collect();
        let is_in_bank = |&(slot, var): &(u8, Operand)| {
            let held = var
                .used()
                .and_then(|var| bank(target, function, var))
                .map(|index| target.isa[target.isa.banks[index].class].set);
            held.is_none_or(|held| held.intersects(target.allowed(opcode, slot.into())))
        };
        given.iter().all(is_in_bank).then_some(())?;
        given.push((address.base?, wanted.base.into()));
        given.extend(linear.offset.map(|slot| {
            (
                slot,
                Operand::Imm((number - linear.constant) / linear.scale.max(1)),
            )
        }));
        let inst = filled(target, opcode, &given)?;
        let step = info
            .step
            .and_then(|(_, step)| step.of_operands(&inst.operands))
            .map(|sum| sum.1);
        (inst.address(target) == Some((wanted.base, wanted.offset)) && step == wanted.step)
            .then_some(inst)
    })
}

/// Appends instructions over new virtual registers of the main bank, keeping SSA form.
pub struct Emitter<'a> {
    pub target: &'a Target,
    pub function: &'a mut Function,
    pub insts: Vec<Inst>,
    pub origin: Option<u32>,
}

impl<'a> Emitter<'a> {
    pub fn new(target: &'a Target, function: &'a mut Function, origin: Option<u32>) -> Emitter<'a> {
        Emitter {
            target,
            function,
            insts: Vec::new(),
            origin,
        }
    }

    pub fn fresh(&mut self) -> Var {
        new_integer(self.target, self.function)
    }

    pub fn push(&mut self, inst: Inst) {
        self.insts.push(inst.at(self.origin));
    }

    /// Appends steps that write one register again and again, with a new one for each but the last.
    pub fn steps(&mut self, steps: Steps) {
        let (count, mut held) = (steps.len(), None);
        for (place, mut step) in steps.into_iter().enumerate() {
            let Some(to) = step.result(self.target).filter(|_| count > 1) else {
                return self.push(step);
            };
            let next = if place + 1 == count { to } else { self.fresh() };
            step.map_uses(self.target, |var| held.filter(|_| var == to).unwrap_or(var));
            step.map_defs(self.target, |_| next);
            held = Some(next);
            self.push(step);
        }
    }

    /// A number that no recipe builds is made of its two halves.
    pub fn constant(&mut self, value: u64) -> Option<Var> {
        let (to, width) = (self.fresh(), self.target.isa.address_width);
        if let Some(steps) =
            constant::build(self.target, self.function.features, to, value & mask(width))
        {
            self.steps(steps);
            return Some(to);
        }
        let (whole, low) = (sign_extend(value, width), sign_extend(value, width / 2));
        let high = (whole != low)
            .then_some(sign_extend(whole.wrapping_sub(low) as u64, width) >> (width / 2))?;
        let high = self.constant(high as u64)?;
        let high = self.with_number(Op::ShiftLeft, high, (width / 2).into())?;
        self.with_number(Op::Add, high, low)
    }

    pub fn binary(&mut self, op: Op, left: Var, right: Var) -> Option<Var> {
        let to = self.fresh();
        self.push(binary(
            self.target,
            self.function,
            op,
            to,
            left,
            right.into(),
        )?);
        Some(to)
    }

    /// Applies `op` to a register and a number, which gets a register of its own if need be.
    pub fn with_number(&mut self, op: Op, left: Var, number: i64) -> Option<Var> {
        let (to, number) = (
            self.fresh(),
            sign_extend(number as u64, self.target.isa.address_width),
        );
        let direct = if op == Op::Add {
            sum(self.target, to, left, number)
        } else {
            None
        };
        let with_immediate = || {
            binary(
                self.target,
                self.function,
                op,
                to,
                left,
                Operand::Imm(number),
            )
        };
        let Some(inst) = direct.or_else(with_immediate) else {
            let right = self.constant(number as u64)?;
            return self.binary(op, left, right);
        };
        self.push(inst);
        Some(to)
    }

    /// What a load of this shape would give, after a store of `from`.
    pub fn extend(&mut self, from: Var, shape: Move) -> Option<Var> {
        let (bits, width) = (shape.bytes * 8, self.target.isa.address_width);
        let spare = i64::from(width) - i64::from(bits);
        if spare <= 0 {
            return Some(from);
        }
        let to = self.fresh();
        if let Some(masked) = binary(
            self.target,
            self.function,
            Op::And,
            to,
            from,
            Operand::Imm(mask(bits) as i64),
        )
        .filter(|_| shape.signed_width.is_none())
        {
            self.push(masked);
            return Some(to);
        }
        let high = self.with_number(Op::ShiftLeft, from, spare)?;
        let Some(signed_width) = shape.signed_width else {
            return self.with_number(Op::ShiftRight, high, spare);
        };
        let signed = self.with_number(Op::ShiftRightSigned, high, spare)?;
        self.extend(
            signed,
            Move {
                bytes: signed_width / 8,
                signed_width: None,
                ..shape
            },
        )
    }

    pub fn copy(&mut self, to: Var, from: Var) -> Option<()> {
        self.push(copy(self.target, self.function, to, from)?);
        Some(())
    }
}
