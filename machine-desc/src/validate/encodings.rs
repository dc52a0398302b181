//! The `Inst` of instructions, aliases and formats, and the decoder that is built from them.

use super::Reader;
use super::item::{Checked, Def, Item, defs, fail};
use super::syntax::{instruction_syntax, numbered_syntax};
use super::table::Mistakes;
use crate::encoding::{decoder, derive, samples};
use crate::model::*;
use crate::tablegen::Value;

/// A record that may have an encoding, with the names of its operands and what its `Inst` says.
pub(super) struct Stated<'a> {
    def: Def<'a>,
    form: Form,
    names: Vec<&'static str>,
    layout: Option<BitLayout>,
}

/// The bits of a record's `Inst`, unless it has none or leaves them all unset.
pub(super) fn stated_bits<'a>(def: Def<'a>) -> Option<&'a [Value]> {
    match def.get("Inst").value {
        Value::Bits(bits) if !bits.iter().all(Value::is_unset) => Some(bits),
        _ => None,
    }
}

impl<'a> Reader<'a> {
    fn layout(&self, def: Def, operands: &[(&str, OperandKind)]) -> Checked<Option<BitLayout>> {
        let (item, Some(bits)) = (def.get("Inst"), stated_bits(def)) else {
            return Ok(None);
        };
        if bits.len() % 8 != 0 || bits.len() > 64 {
            let error = item.error(format!("`Inst` has {} bits", bits.len()));
            return fail(error.help("give it whole bytes, and at most 8"));
        }
        let (mut mask, mut fixed, mut places) = (0, 0, vec![Vec::new(); operands.len()]);
        for (to, bit) in (0..).zip(bits) {
            match bit {
                Value::Bit(is_set) => {
                    (mask, fixed) = (mask | 1 << to, fixed | u64::from(*is_set) << to)
                }
                Value::Symbolic(open) => {
                    let name = open.field.as_deref().unwrap_or(&open.text);
                    let Some(at) = operands.iter().position(|operand| operand.0 == name) else {
                        let error = def.error(format!(
                            "bit {to} of `Inst` comes from `{name}`, which has no value and is not an operand"
                        ));
                        let error = error.help("give the field a value, or the name of an operand");
                        return fail(error.suggest(name, operands.iter().map(|each| each.0)));
                    };
                    places[at].push((open.bit.unwrap_or(0).min(63) as u8, to));
                }
                _ => {}
            }
        }
        let fields = operands.iter().zip(places);
        let fields = fields.map(|(&(_, kind), bits)| self.field(item, kind, bits));
        Ok(Some(BitLayout {
            size: (bits.len() / 8) as u8,
            mask,
            fixed,
            fields: fields.collect::<Checked<Vec<_>>>()?.leak(),
        }))
    }

    fn field(&self, item: Item, kind: OperandKind, bits: Vec<(u8, u8)>) -> Checked<BitField> {
        let mut field = BitField::new(kind, bits);
        if let OperandKind::Immediate(id) = kind {
            let def = self.tables.immediates.defs[id.index()];
            (field.bias, field.is_negated) = (def.get("Bias").int()?, def.get("IsNegated").flag()?);
        }
        let members = self.class_of(kind).map_or(&[][..], |class| class.members);
        match members
            .iter()
            .find(|member| self.registers[member.0.index()].number.is_none())
        {
            Some((_, names)) if !field.runs.is_empty() => {
                let error = item.error(format!("the register `{}` has no number", names[0]));
                fail(error.help("give it a `HWEncoding`"))
            }
            _ => Ok(field),
        }
    }

    pub(super) fn stated_encodings(
        &self,
        aliases: &[Alias],
        mistakes: &mut Mistakes<'a>,
    ) -> Vec<Stated<'a>> {
        let stated = |def, form, operands: Vec<(&'static str, OperandKind)>| {
            Ok(Stated {
                def,
                form,
                layout: self.layout(def, &operands)?,
                names: operands.into_iter().map(|operand| operand.0).collect(),
            })
        };
        let mut found = Vec::new();
        let instructions = self.tables.instructions.defs.iter().zip(&self.instructions);
        for (at, (&def, record)) in (0..).zip(instructions) {
            if stated_bits(def).is_some() || record.encoding.is_some() {
                let operands = record.operands.iter().map(|slot| (slot.name, slot.kind));
                let form = Form::Instruction(Opcode(at));
                found.extend(mistakes.note(stated(def, form, operands.collect())));
            }
        }
        // A mistake in an alias has left the list short, and is reported already.
        if aliases.len() != self.tables.aliases.defs.len() {
            return found;
        }
        for (at, (&def, alias)) in (0..).zip(self.tables.aliases.defs.iter().zip(aliases)) {
            if stated_bits(def).is_some() {
                let read = numbered_syntax(def.get("Syntax")).and_then(|(_, names)| {
                    let variables = names.into_iter().zip(alias.variables.iter().copied());
                    stated(def, Form::Alias(AliasId(at)), variables.collect())
                });
                found.extend(mistakes.note(read));
            }
        }
        found
    }

    pub(super) fn format(&self, def: Def<'a>) -> Checked<EncodingFormat> {
        let declared = self.declarations(def.get("Ins"))?;
        if let Some(extra) = declared.get(MAX_OPERANDS) {
            let message = format!("a format may have only {MAX_OPERANDS} fields");
            return fail(extra.item.error(message));
        }
        let fields = Vec::from_iter(declared.iter().map(|each| (each.name, each.kind)));
        let Some(layout) = self.layout(def, &fields)? else {
            let error = def.error("this format has no `Inst`");
            return fail(error.help("give it `bits<N> Inst`, made of its fields"));
        };
        Ok(EncodingFormat {
            syntax: instruction_syntax(def.get("Syntax"), &declared)?,
            layout,
            custom_opcodes: def.get("CustomOpcodes").each(Item::int)?,
        })
    }

    /// Whether tdopt must write an instruction by its `Inst`, for want of anything else.
    pub(super) fn is_written_as_bits(&self, def: Def) -> Checked<bool> {
        Ok(stated_bits(def).is_some()
            && def.get("Encoding").value.is_unset()
            && !def.get("IsKnownToAssembler").flag()?
            && defs(self.records, "EncodingFormat").next().is_some())
    }
}

/// Gives `isa` its encodings and its decoders.
pub(super) fn complete<'a>(isa: &mut Isa, stated: Vec<Stated<'a>>, mistakes: &mut Mistakes<'a>) {
    let each = stated.iter().map(|each| mistakes.note(each.encoding(isa)));
    let encodings: Vec<_> = each.flatten().flatten().take(u16::MAX.into()).collect();
    isa.decoders = decoder::build(&encodings);
    isa.encodings = encodings.leak();
}

impl Stated<'_> {
    fn encoding(&self, isa: &Isa) -> Checked<Option<Encoding>> {
        let record =
            Some(&isa[isa.opcode_of(self.form)]).filter(|_| !matches!(self.form, Form::Alias(_)));
        let derived = record
            .filter(|record| (1..=8).contains(&record.size))
            .and_then(|record| derive::layout(isa, record));
        let layout = match (self.layout, derived) {
            (Some(layout), _) => {
                self.check_operands(isa, &layout)?;
                record.map_or(Ok(()), |record| self.check_record(isa, record, &layout))?;
                derived.map_or(Ok(()), |derived| self.compare(isa, &layout, &derived))?;
                layout
            }
            (None, Some(derived)) if lost_value(isa, &derived).is_none() => derived,
            (None, _) => return Ok(None),
        };
        Ok(Some(Encoding {
            form: self.form,
            layout,
            is_special_case: self.def.get("IsSpecialCase").flag()?,
        }))
    }

    fn check_operands(&self, isa: &Isa, layout: &BitLayout) -> Checked<()> {
        let Some((at, value)) = lost_value(isa, layout) else {
            return Ok(());
        };
        let (name, field) = (self.names[at], &layout.fields[at]);
        let value = match field.kind {
            OperandKind::Register(_) => isa[Reg(value as u8)].names[0].to_owned(),
            _ => value.to_string(),
        };
        let help = match field.runs {
            [] => format!("declare `bits<N> {name};`, and put its bits in `Inst`"),
            _ => "give it more bits, or a narrower kind".to_owned(),
        };
        let error = self
            .def
            .error(format!("`Inst` cannot hold `${name}` when it is {value}"));
        fail(error.help(help))
    }

    fn check_record(&self, isa: &Isa, record: &Instruction, layout: &BitLayout) -> Checked<()> {
        if layout.size != record.size {
            let message = format!(
                "`Inst` has {} bytes, but `Size` is {}",
                layout.size, record.size
            );
            return fail(self.def.error(message));
        }
        let formats = || {
            isa.formats
                .iter()
                .filter(|each| each.layout.size == layout.size)
        };
        let unwritable = |what: String| {
            let error = self
                .def
                .error(format!("no `EncodingFormat` can write {what}"));
            fail(error.help("give it an `Encoding`, or set `IsKnownToAssembler`"))
        };
        if record.is_written_as_bits
            && !formats().any(|each| each.layout.decode(isa, layout.fixed).is_some())
        {
            return unwritable(format!("the bits of `{}`", record.name));
        }
        for (name, field) in self.names.iter().zip(layout.fields) {
            let is_symbolic = match field.kind {
                OperandKind::Address(id) => {
                    let held = 1 << field.width().saturating_sub(1);
                    if isa[id].reach.is_none_or(|reach| reach > held) {
                        let error = self
                            .def
                            .error(format!("`Inst` cannot hold every `${name}`"));
                        return fail(
                            error.help(format!("give it a kind whose `Reach` is at most {held}")),
                        );
                    }
                    true
                }
                OperandKind::Immediate(id) => !isa[id].relocations.is_empty(),
                kind => kind == OperandKind::Text,
            };
            let mut fields = formats().flat_map(|each| each.layout.fields);
            if record.is_written_as_bits
                && is_symbolic
                && !fields.any(|other| other.runs == field.runs)
            {
                return unwritable(format!("a symbol for `${name}`"));
            }
        }
        Ok(())
    }

    fn compare(&self, isa: &Isa, stated: &BitLayout, derived: &BitLayout) -> Checked<()> {
        let valid = Vec::from_iter(stated.fields.iter().map(|field| samples(isa, field.kind)));
        for round in 0..valid.iter().map(Vec::len).max().unwrap_or(1) {
            let values = Vec::from_iter(valid.iter().map(|each| each[round % each.len()]));
            let [own, other] = [stated, derived].map(|layout| layout.encode(isa, &values));
            if own != other {
                let error = self
                    .def
                    .get("Encoding")
                    .error(format!("this gives {other:#x} where `Inst` gives {own:#x}"));
                return fail(error.help("a record needs only one of the two"));
            }
        }
        Ok(())
    }
}

/// An operand, and its greatest value that reads back as another.
fn lost_value(isa: &Isa, layout: &BitLayout) -> Option<(usize, i64)> {
    layout.fields.iter().enumerate().find_map(|(at, field)| {
        let is_lost = |&value: &i64| field.decode(isa, field.encode(isa, value)) != Some(value);
        Some((
            at,
            samples(isa, field.kind).into_iter().filter(is_lost).max()?,
        ))
    })
}
