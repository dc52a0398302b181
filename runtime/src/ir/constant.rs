//! Evaluates instructions on known values, and builds numbers by the description's recipes.

use super::{Inst, Operand, Var};
use crate::machine::{
    ConstantRecipe, Expr, Features, Opcode, Reg, State, Target, mask, sign_extend,
};
use smallvec::SmallVec;

pub type Steps = SmallVec<[Inst; 2]>;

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

/// An expression of `inst`, if `value_of` knows the registers that it needs.
pub fn evaluate(
    target: &Target,
    inst: &Inst,
    value: &Expr,
    value_of: impl FnMut(Var) -> Option<u64>,
) -> Option<u64> {
    value.eval(&mut Known {
        target,
        operands: &inst.operands,
        value_of,
    })
}

/// The whole register that `inst` leaves as its only result.
#[inline]
pub fn result(
    target: &Target,
    inst: &Inst,
    value_of: impl FnMut(Var) -> Option<u64>,
) -> Option<u64> {
    evaluate(target, inst, &target.info(inst.opcode).result?.1, value_of)
}

/// The shortest sequence that leaves `value` in the whole of `to`, and uses no other register.
pub fn build(target: &Target, features: Features, to: Var, value: u64) -> Option<Steps> {
    let mut best: Option<Steps> = None;
    for recipe in target.isa.recipes {
        let is_available = recipe
            .steps
            .iter()
            .all(|step| features.includes(target.isa[step.opcode].requires));
        if is_available
            && best
                .as_ref()
                .is_none_or(|best| recipe.steps.len() < best.len())
        {
            best = follow(target, recipe, to, value).or(best);
        }
    }
    best
}

/// The instructions that the assembler makes of a pseudo-instruction that loads a number.
pub fn expand(target: &Target, opcode: Opcode, operands: &[Operand]) -> Option<Steps> {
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

/// The pseudo-instruction that the assembler expands to exactly these steps.
pub fn fuse(target: &Target, steps: &[Inst]) -> Option<Inst> {
    let has_steps = |recipe: &&ConstantRecipe| {
        recipe
            .steps
            .iter()
            .map(|step| step.opcode)
            .eq(steps.iter().map(|step| step.opcode))
    };
    target
        .isa
        .recipes
        .iter()
        .filter(has_steps)
        .find_map(|recipe| {
            let (pseudo, to) = (recipe.pseudo?, steps[0].result(target)?);
            let value = sign_extend(
                run(target, steps, to)?,
                target.isa[recipe.destination].width as u8,
            );
            let kinds = target.isa[pseudo].operands.iter().map(|slot| slot.kind);
            let fitted = kinds
                .zip([to.into(), Operand::Imm(value)])
                .map(|(kind, operand)| crate::asm::template::fit(target, kind, operand));
            let fused = Inst::new(pseudo, fitted.collect::<Option<_>>()?);
            let expanded = expand(target, pseudo, &fused.operands)?;
            (expanded.len() == steps.len()
                && expanded.iter().zip(steps).all(|(a, b)| a.is_same_as(b)))
            .then_some(fused)
        })
}

fn follow(target: &Target, recipe: &ConstantRecipe, to: Var, value: u64) -> Option<Steps> {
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
    let steps: Steps = recipe
        .steps
        .iter()
        .map(|step| Inst::of(target, step, &variables))
        .collect::<Option<_>>()?;
    (run(target, &steps, to)? == value).then_some(steps)
}

fn run(target: &Target, steps: &[Inst], to: Var) -> Option<u64> {
    steps.iter().try_fold(None, |held, step| {
        result(target, step, |var| held.filter(|_| var == to)).map(Some)
    })?
}
