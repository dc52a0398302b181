//! Instructions that move a list of registers: how the list is written, and the steps that they stand for.

use super::reader::Reader;
use super::{Cursor, Kind, Marks, Operand, Operands, template};
use crate::machine::{ClassId, Compound, Opcode, OperandKind, Reg, RegSet, Target};

/// The members of a class that the bits of `list` choose, in order.
pub fn members(
    target: &Target,
    class: ClassId,
    list: i64,
) -> impl Iterator<Item = (Reg, &'static str)> + use<> {
    let numbered = target.isa[class].members.iter().enumerate();
    numbered
        .filter(move |each| list >> each.0 & 1 != 0)
        .map(|each| (each.1.0, each.1.1[0]))
}

/// The list of these registers, if the class has them all.
pub fn of(target: &Target, class: ClassId, registers: RegSet) -> Option<i64> {
    let place = |reg| {
        target.isa[class]
            .members
            .iter()
            .position(|member| member.0 == reg)
    };
    registers
        .iter()
        .try_fold(0, |list, reg| Some(list | 1 << place(reg)?))
}

/// The class of the list that is the last operand of an instruction.
pub fn class(target: &Target, opcode: Opcode) -> Option<ClassId> {
    match target.isa[opcode].operands.last()?.kind {
        OperandKind::Immediate(id) => Some(target.isa[id].list?.0),
        _ => None,
    }
}

pub fn print(target: &Target, (class, last): (ClassId, &str), list: i64) -> String {
    let mut names = Vec::from_iter(members(target, class, list).map(|member| member.1));
    names.extend((!last.is_empty()).then_some(last));
    names.join(", ")
}

pub fn parse(target: &Target, (class, last): (ClassId, &str), text: &mut Cursor) -> Option<i64> {
    let place = |name: &[u8]| {
        let reg = target.register_in(class, name)?;
        target.isa[class]
            .members
            .iter()
            .position(|member| member.0 == reg)
    };
    let (mut list, mut has_last) = (0, false);
    loop {
        let name = text.name();
        if !last.is_empty() && name.eq_ignore_ascii_case(last.as_bytes()) {
            has_last = true;
        } else {
            let first = place(name)?;
            let end = if text.eat(b'-') {
                place(text.name()).filter(|&end| end >= first)?
            } else {
                first
            };
            list = (first..=end).fold(list, |list, place| list | 1 << place);
        }
        if !text.eat(b',') {
            return (has_last != last.is_empty()).then_some(list);
        }
    }
}

/// The steps of a list. If it `is_padded`, the registers that no call preserves only make room.
pub fn steps(
    target: &Target,
    compound: &Compound,
    operands: &[Operand],
    is_padded: bool,
) -> Option<Vec<(Opcode, Operands)>> {
    let (list, convention) = (compound.list?, &target.isa.convention);
    let (class, access) = (
        class(target, compound.whole)?,
        target.info(list.access.opcode),
    );
    let base = operands[0].reg().unwrap_or(convention.stack_pointer);
    let mut registers =
        Vec::from_iter(members(target, class, operands.last()?.imm()?).map(|member| member.0));
    if !compound.steps.is_empty() {
        (!registers.contains(&convention.return_address)).then_some(())?;
        registers.push(convention.return_address);
    }
    (list.step.is_none() || !registers.contains(&base)).then_some(())?;
    let size = i64::from(access.access_bytes);
    let total = size * registers.len() as i64;
    let step = |template, variables: &[Operand]| {
        Some((
            template,
            template::instantiate(target, template, variables)?,
        ))
        .map(|(template, operands): (&crate::machine::Template, _)| (template.opcode, operands))
    };
    let amount = Operand::Imm(if list.descends { -total } else { total });
    let stepping = match &list.step {
        Some(template) => Some(step(template, &[base.into(), amount])?),
        None => None,
    };
    let first = if list.descends && stepping.is_none() {
        -total
    } else {
        0
    };
    let mut placed = Vec::from_iter(
        registers
            .into_iter()
            .zip((0..).map(|place| first + place * size)),
    );
    // The base must last until the others are loaded.
    placed.sort_by_key(|each| access.loads && each.0 == base);
    let mut steps = Vec::new();
    for (reg, offset) in placed {
        let is_real = convention.preserved.contains(reg) || reg == convention.return_address;
        match convention
            .padding_of_lists
            .as_ref()
            .filter(|_| is_padded && !is_real)
        {
            Some(spoil) if access.loads => steps.push(step(spoil, &[reg.into()])?),
            Some(_) => {}
            None => steps.push(step(
                &list.access,
                &[reg.into(), base.into(), Operand::Imm(offset)],
            )?),
        }
    }
    if let Some(stepping) = stepping {
        steps.insert(if list.descends { 0 } else { steps.len() }, stepping);
    }
    for last in compound.steps {
        steps.push(step(last, &[])?);
    }
    Some(steps)
}

impl Reader<'_, '_> {
    /// Which lists are padded is known only once it is known who wrote the file.
    pub(super) fn expand_lists(&mut self) {
        let (target, source) = (self.target, &mut self.source);
        if target.isa.compounds.iter().all(|each| each.list.is_none()) {
            return;
        }
        let (link, stack_pointer) = (target.isa.convention.return_address, target.stack_pointer());
        // A later push may save other registers by way of the unpreserved ones.
        let mut has_saved_link = false;
        for index in 0..source.statements.len() as u32 {
            let statement = source.statements[index as usize];
            has_saved_link &= !matches!(statement.kind, Kind::Label(symbol) if !source.symbols[symbol].is_temporary());
            let Some((opcode, operands)) = source.instruction(target, index) else {
                continue;
            };
            let Some((compound, list)) = target
                .info(opcode)
                .compound
                .and_then(|each| Some((each, each.list?)))
            else {
                continue;
            };
            let listed = class(target, opcode).zip(operands[operands.len() - 1].imm());
            let holds_link = !compound.steps.is_empty()
                || listed.is_some_and(|(class, list)| {
                    members(target, class, list).any(|each| each.0 == link)
                });
            let is_frame = holds_link
                && list.step.is_some()
                && operands[0].reg().is_none_or(|base| base == stack_pointer);
            let is_first = !target.info(list.access.opcode).stores
                || !is_frame
                || !std::mem::replace(&mut has_saved_link, true);
            let is_padded = is_frame
                && is_first
                && source.is_compiler_output
                && !statement.marks.has(Marks::INLINE_ASSEMBLY);
            let steps = steps(target, compound, operands, is_padded)
                .expect("it had steps when it was read");
            source.lists.insert(index, steps);
        }
    }
}
