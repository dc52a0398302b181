//! Templates: an instruction applied to variables, literals and expressions.

use super::Reader;
use super::expr::{Scope, Sort};
use super::item::{Call, Checked, Item, counted, fail};
use crate::diagnostic::Diagnostic;
use crate::model::*;

impl Reader<'_> {
    pub(super) fn applied(&self, call: &Call) -> Checked<(Opcode, &Instruction)> {
        match self.tables.instructions.place(call.operator) {
            Some(place) => Ok((Opcode(place as u16), &self.instructions[place])),
            None => fail(
                call.item
                    .error(format!("`{}` is not an instruction", call.operator.name())),
            ),
        }
    }

    /// The instruction of a dag that has an argument for each of its operands.
    pub(super) fn applied_to_all(&self, call: &Call) -> Checked<(Opcode, &Instruction)> {
        let (opcode, instruction) = self.applied(call)?;
        let written = instruction
            .operands
            .iter()
            .filter(|slot| !slot.is_high_half);
        check_count(call, written, "operand")?;
        Ok((opcode, instruction))
    }

    pub(super) fn misfit(&self, item: Item, slot: &OperandSlot) -> Diagnostic {
        let (kind, noun) = (self.kind_name(slot.kind), Sort::of(slot.kind).noun());
        item.error(format!(
            "`{}` does not fit the operand `${}`",
            item.print(),
            slot.name
        ))
        .help(format!("give {noun} of the kind `{kind}`"))
    }

    /// Fails unless something of `kind` can stand in `slot`.
    pub(super) fn check_kind(
        &self,
        item: Item,
        kind: OperandKind,
        slot: &OperandSlot,
    ) -> Checked<()> {
        let fits = match (self.class_of(kind), self.class_of(slot.kind)) {
            (Some(given), Some(wanted)) => given.set.intersects(wanted.set),
            _ => sort_fits(Sort::of(kind), slot.kind),
        };
        if fits {
            Ok(())
        } else {
            fail(self.misfit(item, slot))
        }
    }

    fn fitted_number(&self, item: Item, number: i64, slot: &OperandSlot) -> Checked<Argument> {
        let fitted = match slot.kind {
            OperandKind::Immediate(id) => self.immediates[id.index()].fit(number),
            OperandKind::Keyword(id) => self.keywords[id.index()]
                .words
                .iter()
                .map(|word| word.1)
                .find(|&value| value == number),
            _ => None,
        };
        fitted
            .map(Argument::Number)
            .ok_or_else(|| self.misfit(item, slot).into())
    }

    /// A register, a number or a string that `slot` can hold.
    pub(super) fn literal(&self, item: Item, slot: &OperandSlot) -> Checked<Argument> {
        if let Some(number) = item.value.as_int() {
            return self.fitted_number(item, number, slot);
        }
        let argument = match (slot.kind, item.value.as_str()) {
            (OperandKind::Text, Some(_)) => Some(Argument::Text(item.text()?)),
            (OperandKind::Keyword(id), Some(text)) => {
                let mut words = self.keywords[id.index()].words.iter();
                words
                    .find(|word| word.0 == text)
                    .map(|word| Argument::Number(word.1))
            }
            (OperandKind::Register(class), _) => {
                let reg = self.reg(item).ok();
                reg.filter(|&reg| self.classes[class.index()].set.contains(reg))
                    .map(Argument::Register)
            }
            _ => None,
        };
        argument.ok_or_else(|| self.misfit(item, slot).into())
    }
}

/// An immediate may take a symbol, through a relocation.
fn sort_fits(sort: Sort, kind: OperandKind) -> bool {
    sort == Sort::of(kind) || matches!((sort, kind), (Sort::Symbol, OperandKind::Immediate(_)))
}

pub(super) fn check_count<'s>(
    call: &Call,
    slots: impl Iterator<Item = &'s OperandSlot>,
    noun: &str,
) -> Checked<()> {
    let names: Vec<_> = slots.map(|slot| format!(" ${}", slot.name)).collect();
    if names.len() == call.args.len() {
        return Ok(());
    }
    let (name, wanted) = (call.operator.name(), counted(names.len(), noun));
    let error = call.item.error(format!(
        "`{name}` takes {wanted} here, not {}",
        call.args.len()
    ));
    fail(error.help(format!("write `({name}{})`", names.join(","))))
}

impl Scope<'_> {
    pub fn template(&self, item: Item) -> Checked<Template> {
        let call = item.call()?;
        let (opcode, instruction) = self.reader.applied_to_all(&call)?;
        let mut given = call.args.iter();
        let args = instruction
            .operands
            .iter()
            .map(|slot| match slot.is_high_half {
                true => Ok(Argument::HighHalf),
                false => self.argument(*given.next().expect("they were counted"), slot),
            });
        Ok(Template {
            opcode,
            args: args.collect::<Checked<Vec<_>>>()?.leak(),
        })
    }

    fn variable(&self, item: Item, slot: &OperandSlot) -> Checked<u8> {
        match item
            .variable()
            .map(|name| self.use_name(item, name))
            .transpose()?
        {
            Some((index, sort)) if sort_fits(sort, slot.kind) => Ok(index),
            Some((_, sort)) => fail(
                self.reader
                    .misfit(item, slot)
                    .label(format!("this is {}", sort.noun())),
            ),
            None => fail(item.error("expected a `$name`")),
        }
    }

    pub fn argument(&self, item: Item, slot: &OperandSlot) -> Checked<Argument> {
        if item.variable().is_some() {
            return self.variable(item, slot).map(Argument::Variable);
        } else if item.value.as_dag().is_none() {
            return self.reader.literal(item, slot);
        }
        match (item.call_of("following"), Sort::of(slot.kind)) {
            (Some(call), Sort::Register) => {
                let [first, distance] = call.exactly()?;
                Ok(Argument::Following(
                    self.variable(first, slot)?,
                    distance.within(0..=127)?,
                ))
            }
            (None, Sort::Number) => match self.number(item)? {
                Expr {
                    kind: ExprKind::Const(number),
                    ..
                } => self.reader.fitted_number(item, number as i64, slot),
                computed => Ok(Argument::Computed(computed)),
            },
            _ => fail(self.reader.misfit(item, slot)),
        }
    }
}
