//! Evaluates semantics on known values, and follows the description's recipes for numbers.

use super::{Operand, Operands, Var, template};
use crate::machine::{ConstantRecipe, Expr, Opcode, Reg, State, Target, mask, sign_extend};
use smallvec::{SmallVec, smallvec};

pub type Step = (Opcode, Operands);

struct Known<'a, F> {
    target: &'a Target,
    operands: &'a [Operand],
    value_of: F,
}

impl<F: FnMut(Var) -> Option<u64>> State for Known<'_, F> {
    fn operand(&mut self, index: u8) -> Option<u64> {
        match self.operands[usize::from(index)] {
            Operand::Imm(value) => Some(value as u64),
            operand => {
                let var = operand.used()?;
                hardwired(self.target, var).or_else(|| (self.value_of)(var))
            }
        }
    }

    fn register(&mut self, reg: Reg) -> Option<u64> {
        self.target.isa[reg]
            .constant
            .or_else(|| (self.value_of)(reg.into()))
    }
}

/// The value of a register that always reads the same.
#[inline]
pub fn hardwired(target: &Target, var: Var) -> Option<u64> {
    target.isa[var.physical()?].constant
}

/// An expression of an instruction with these operands, if `value_of` knows the registers that it needs.
pub fn evaluate(
    target: &Target,
    operands: &[Operand],
    value: &Expr,
    value_of: impl FnMut(Var) -> Option<u64>,
) -> Option<u64> {
    value.eval(&mut Known {
        target,
        operands,
        value_of,
    })
}

/// The instructions that the assembler makes of a pseudo-instruction that loads a number.
pub fn expand(
    target: &Target,
    opcode: Opcode,
    operands: &[Operand],
) -> Option<SmallVec<[Step; 2]>> {
    let mut recipes = target
        .isa
        .recipes
        .iter()
        .filter(|recipe| recipe.pseudo == Some(opcode));
    recipes.find_map(|recipe| {
        let value = operands[1].imm()? as u64 & mask(target.isa[recipe.destination].width as u8);
        follow(target, recipe, operands[0].defined()?, value)
    })
}

/// The same, or any other instruction as it is.
pub fn assembled(target: &Target, opcode: Opcode, operands: &[Operand]) -> SmallVec<[Step; 2]> {
    expand(target, opcode, operands).unwrap_or_else(|| smallvec![(opcode, operands.into())])
}

/// The steps by which a recipe leaves `value` in `to`, if it can.
pub fn follow(
    target: &Target,
    recipe: &ConstantRecipe,
    to: Var,
    value: u64,
) -> Option<SmallVec<[Step; 2]>> {
    let class = &target.isa[recipe.destination];
    if to.physical().is_some_and(|reg| !class.set.contains(reg))
        || value & !mask(class.width as u8) != 0
    {
        return None;
    }
    let variables = [
        to.into(),
        Operand::Imm(sign_extend(value, class.width as u8)),
    ];
    let steps = recipe.steps.iter().map(|step| {
        Some((
            step.opcode,
            template::instantiate(target, step, &variables)?,
        ))
    });
    let steps: SmallVec<[Step; 2]> = steps.collect::<Option<_>>()?;
    (run(target, steps.iter().map(|step| (step.0, &step.1[..])), to)? == value).then_some(steps)
}

/// What some instructions that read and write only `to` leave there.
pub fn run<'a>(
    target: &Target,
    mut steps: impl Iterator<Item = (Opcode, &'a [Operand])>,
    to: Var,
) -> Option<u64> {
    steps.try_fold(None, |held, (opcode, operands)| {
        evaluate(target, operands, &target.info(opcode).result?.1, |var| {
            held.filter(|_| var == to)
        })
        .map(Some)
    })?
}
