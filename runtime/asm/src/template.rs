//! Fills the description's templates with operands, and recognizes their instances.

use super::{Operand, Operands};
use crate::machine::{
    Alias, Argument, Constraint, Expr, Features, Instruction, MAX_OPERANDS, Opcode, OperandKind,
    State, Target, Template,
};

/// Operands as the variables of an expression. Only numbers have values.
pub struct Numbers<'a>(pub &'a [Operand]);

impl State for Numbers<'_> {
    fn operand(&mut self, index: u8) -> Option<u64> {
        self.0
            .get(usize::from(index))?
            .imm()
            .map(|value| value as u64)
    }
}

/// Operands as a condition sees them. A virtual register is unlike any physical one.
struct AliasVariables<'a>(&'a [Operand]);

impl State for AliasVariables<'_> {
    fn operand(&mut self, index: u8) -> Option<u64> {
        let place = self.0.get(usize::from(index))?.used();
        place.map_or(Numbers(self.0).operand(index), |reg| Some(reg.0.into()))
    }
}

pub fn alias_applies(alias: &Alias, variables: &[Operand]) -> bool {
    let value = |when: Expr| when.eval(&mut AliasVariables(variables));
    alias.when.is_none_or(|when| value(when) == Some(1))
}

/// Whether operands that each fit also go together.
#[inline]
pub fn go_together(record: &Instruction, operands: &[Operand]) -> bool {
    let value = |when: Expr| when.eval(&mut AliasVariables(operands));
    let follows = |place: usize| {
        !record.operands[place].is_high_half
            || high_half(operands[place - 1]) == Some(operands[place])
    };
    record.when.is_none_or(|when| value(when) == Some(1))
        && (!record.has_fixed_registers || (1..record.operands.len()).all(follows))
}

/// The other half of the pair that a physical register starts.
pub fn high_half(low: Operand) -> Option<Operand> {
    Some(crate::machine::Reg(low.reg()?.0 + 1).into())
}

/// `operand` as an operand of this kind holds it, if it can. A virtual register always fits.
#[inline]
pub fn fit(target: &Target, kind: OperandKind, operand: Operand) -> Option<Operand> {
    let isa = target.isa;
    let fits = match (kind, operand) {
        (OperandKind::Register(class), Operand::Reg(var) | Operand::Tied { from: var, .. }) => var
            .physical()
            .is_none_or(|reg| isa[class].set.contains(reg)),
        (OperandKind::Immediate(id), Operand::Imm(value)) => {
            return isa[id].fit(value).map(Operand::Imm);
        }
        (OperandKind::Immediate(id), Operand::Symbol(reference)) => reference
            .relocation
            .is_some_and(|relocation| isa[id].relocations.contains(&relocation)),
        (OperandKind::Address(id), Operand::Symbol(reference)) => reference
            .relocation
            .is_none_or(|relocation| isa[id].relocations.contains(&relocation)),
        (OperandKind::Keyword(id), Operand::Imm(value)) => {
            isa[id].words.iter().any(|word| word.1 == value)
        }
        (OperandKind::Address(_), Operand::Block(_))
        | (OperandKind::Text, Operand::Text(_) | Operand::Fixed(_)) => true,
        _ => false,
    };
    fits.then_some(operand)
}

/// The operands of `template` for these variables, if each fits.
pub fn instantiate(
    target: &Target,
    template: &Template,
    variables: &[Operand],
) -> Option<Operands> {
    let record = target.info(template.opcode).record;
    let mut operands = Operands::new();
    for (argument, slot) in template.args.iter().zip(record.operands) {
        let operand = match *argument {
            Argument::Variable(index) => variables[usize::from(index)],
            Argument::Register(reg) => reg.into(),
            Argument::Number(value) => Operand::Imm(value),
            Argument::Text(ref text) => Operand::Fixed(text),
            Argument::Computed(value) => Operand::Imm(value.eval(&mut Numbers(variables))? as i64),
            Argument::HighHalf => high_half(*operands.last()?)?,
            Argument::Following(index, places) => {
                let OperandKind::Register(class) = slot.kind else {
                    return None;
                };
                let (members, first) = (
                    target.isa[class].members,
                    variables[usize::from(index)].reg()?,
                );
                let place = members.iter().position(|member| member.0 == first)?;
                members[(place + usize::from(places)) % members.len()]
                    .0
                    .into()
            }
        };
        operands.push(fit(target, slot.kind, operand)?);
    }
    go_together(record, &operands).then_some(operands)
}

/// The instructions that a compound stands for, and none for any other. `None` if an operand does not fit.
pub fn steps(
    target: &Target,
    opcode: Opcode,
    operands: &[Operand],
) -> Option<Vec<(Opcode, Operands)>> {
    if let Some(compound) = target
        .info(opcode)
        .compound
        .filter(|each| each.list.is_some())
    {
        return super::lists::steps(target, compound, operands, false);
    }
    let steps = target
        .info(opcode)
        .compound
        .into_iter()
        .flat_map(|each| each.steps);
    steps
        .map(|step| Some((step.opcode, instantiate(target, step, operands)?)))
        .collect()
}

/// The variables for which `template` gives this instruction. It must hold no expression.
#[inline]
pub fn recognize(
    template: &Template,
    opcode: Opcode,
    operands: &[Operand],
) -> Option<[Option<Operand>; MAX_OPERANDS]> {
    if template.opcode != opcode {
        return None;
    }
    let mut variables = [None; MAX_OPERANDS];
    for (argument, &operand) in template.args.iter().zip(operands) {
        let expected = match *argument {
            Argument::Variable(index) => *variables[usize::from(index)].get_or_insert(operand),
            Argument::Register(reg) => reg.into(),
            Argument::Number(value) => Operand::Imm(value),
            Argument::Text(ref text) => Operand::Fixed(text),
            Argument::HighHalf => continue,
            Argument::Computed(_) | Argument::Following(..) => return None,
        };
        if expected != operand {
            return None;
        }
    }
    Some(variables)
}

/// The instance of `to` over the variables for which `from` gives this instruction.
pub fn convert(
    target: &Target,
    [from, to]: [&Template; 2],
    opcode: Opcode,
    operands: &[Operand],
) -> Option<Operands> {
    let variables = recognize(from, opcode, operands)?.map(|each| each.unwrap_or(Operand::Imm(0)));
    instantiate(target, to, &variables)
}

/// The bytes that the assembler emits, taking a short form's branch to be in reach.
pub fn size(target: &Target, features: Features, opcode: Opcode, operands: &[Operand]) -> u32 {
    let record = target.info(opcode).record;
    let meets = |(constraint, &operand): (&Constraint, &Operand)| match *constraint {
        Constraint::Any => true,
        // The assembler cannot know how far away another function will be.
        Constraint::Kind(OperandKind::Address(_)) => matches!(operand, Operand::Block(_)),
        Constraint::Kind(kind) => fit(target, kind, operand).is_some(),
        Constraint::Register(reg) => operand == reg.into(),
        Constraint::Number(value) => operand == Operand::Imm(value),
        Constraint::SameAs(other) => operand == operands[usize::from(other)],
    };
    let mut available = record
        .short_forms
        .iter()
        .filter(|form| features.includes(form.requires));
    let short = available.find(|form| form.constraints.iter().zip(operands).all(meets));
    short.map_or(record.size, |form| form.size).into()
}
