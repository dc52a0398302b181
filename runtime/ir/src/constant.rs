//! Evaluates instructions on known values, and builds numbers by the description's recipes.

use super::{Inst, Operand, Var};
use smallvec::SmallVec;
use tdopt_asm::constant::{self, Step};
use tdopt_asm::machine::{ConstantRecipe, Expr, Features, Opcode, Target, sign_extend};

pub use tdopt_asm::constant::hardwired;

pub type Steps = SmallVec<[Inst; 2]>;

/// A register that always reads as zero.
pub fn zero_register(target: &Target) -> Option<Var> {
    let mut registers = (0..target.isa.registers.len() as u32).map(Var);
    registers.find(|&var| hardwired(target, var) == Some(0))
}

fn insts(steps: SmallVec<[Step; 2]>) -> Steps {
    steps
        .into_iter()
        .map(|(opcode, operands)| Inst::new(opcode, operands))
        .collect()
}

/// An expression of `inst`, if `value_of` knows the registers that it needs.
pub fn evaluate(
    target: &Target,
    inst: &Inst,
    value: &Expr,
    value_of: impl FnMut(Var) -> Option<u64>,
) -> Option<u64> {
    constant::evaluate(target, &inst.operands, value, value_of)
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
            best = constant::follow(target, recipe, to, value)
                .map(insts)
                .or(best);
        }
    }
    best
}

/// The instructions that the assembler makes of a pseudo-instruction that loads a number.
pub fn expand(target: &Target, opcode: Opcode, operands: &[Operand]) -> Option<Steps> {
    constant::expand(target, opcode, operands).map(insts)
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
                constant::run(
                    target,
                    steps.iter().map(|step| (step.opcode, &step.operands[..])),
                    to,
                )?,
                target.isa[recipe.destination].width as u8,
            );
            let kinds = target.isa[pseudo].operands.iter().map(|slot| slot.kind);
            let fitted = kinds
                .zip([to.into(), Operand::Imm(value)])
                .map(|(kind, operand)| tdopt_asm::template::fit(target, kind, operand));
            let fused = Inst::new(pseudo, fitted.collect::<Option<_>>()?);
            let expanded = expand(target, pseudo, &fused.operands)?;
            (expanded.len() == steps.len()
                && expanded.iter().zip(steps).all(|(a, b)| a.is_same_as(b)))
            .then_some(fused)
        })
}
