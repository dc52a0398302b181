//! Each encoding and each format of a description with random operands, as text and as bits.

use super::instances::{Argument, Generator, Hints};
use crate::spelling::{self, written};
use tdopt_asm::machine::{BitField, BitLayout, Form, Opcode, OperandKind, Syntax, Target};

/// With so many, each bit of an operand is all but sure to be seen set and clear.
const SAMPLES: usize = 10;

pub struct Word {
    pub name: String,
    /// `None` for a format.
    pub form: Option<Form>,
    pub text: String,
    pub values: Vec<i64>,
    pub bits: u64,
    /// The bits that hold a label.
    pub label_mask: u64,
    pub size: u8,
}

pub fn all(target: &Target) -> Vec<Word> {
    let (isa, mut words) = (target.isa, Vec::new());
    let mut generator = Generator::new(target, Hints::default());
    // Assemblers give a hardware loop's length in other units.
    let is_setup = |form| spelling::is_of_hardware_loop(isa, isa.opcode_of(form));
    for encoding in isa.encodings.iter().filter(|each| !is_setup(each.form)) {
        let syntax = spelling::shape(isa, encoding.form).0;
        words.extend(generator.words(Some(encoding.form), syntax, &encoding.layout));
    }
    for format in isa.formats {
        words.extend(generator.words(None, format.syntax, &format.layout));
    }
    words
}

impl Generator<'_> {
    fn words(&mut self, form: Option<Form>, syntax: Syntax, layout: &BitLayout) -> Vec<Word> {
        let count = if layout.fields.is_empty() { 1 } else { SAMPLES };
        let is_label = |field: &&BitField| matches!(field.kind, OperandKind::Address(_));
        let word = |_| {
            let fields = layout.fields.iter();
            let operands = fields.map(|field| self.field(field.kind, field.mask()));
            let operands: Vec<_> = operands.collect::<Option<_>>()?;
            let values = Vec::from_iter(operands.iter().map(|operand| operand.0));
            Some(Word {
                name: format!("{} {form:?}", written(syntax, |at| format!("${at}"))),
                form,
                text: written(syntax, |at| operands[at].1.clone()),
                bits: layout.encode(self.target.isa, &values),
                label_mask: layout
                    .fields
                    .iter()
                    .filter(is_label)
                    .map(BitField::mask)
                    .sum(),
                size: layout.size,
                values,
            })
        };
        (0..count).filter_map(word).collect()
    }

    /// A value for a field with these bits of the word, and its text.
    fn field(&mut self, kind: OperandKind, mask: u64) -> Option<(i64, String)> {
        let room = 1 << mask.count_ones().min(32);
        Some(match (kind, self.draw(kind, "")) {
            (OperandKind::Address(id), _) => {
                // An alias takes labels that its bits cannot hold, and assemblers then lengthen it.
                let reach = room.min(self.target.isa[id].reach? as usize);
                let distance = (self.dice.below(2 * reach) as i64 - reach as i64) & !1;
                (distance, format!(".{distance:+}"))
            }
            (OperandKind::Text, _) => {
                let number = self.dice.below(room);
                (number as i64, number.to_string())
            }
            (_, Some(drawn @ Argument::Plain(operand))) => {
                let value = operand.imm().or(operand.reg().map(|reg| reg.0.into()))?;
                (value, self.spell(Opcode(0), kind, drawn))
            }
            _ => return None,
        })
    }
}
