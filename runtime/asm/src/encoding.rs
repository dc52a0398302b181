//! Instructions as words of bits: decoding one, and going to and from the fields of a format.

use super::{Operand, Operands, Symbol, SymbolRef, template};
use crate::machine::{
    BitField, BitLayout, EncodingFormat, Features, Form, Isa, Opcode, OperandKind, Reg, Target,
};
use std::cmp::Reverse;

/// In what [`decode`] gives, a label is this plus its distance. It stands for the instruction's address.
pub const HERE: Symbol = Symbol(u32::MAX);

/// The instruction that a word of `size` bytes is. Of several, one with these features comes first.
pub fn decode(
    target: &Target,
    features: Features,
    word: u64,
    size: u8,
) -> Option<(Opcode, Operands)> {
    choose(target, features, word, size, |_, operands| Some(operands))
}

/// `adjust` may change or refuse the operands of an instruction, or the variables of an alias.
fn choose(
    target: &Target,
    features: Features,
    word: u64,
    size: u8,
    adjust: impl Fn(&BitLayout, Operands) -> Option<Operands>,
) -> Option<(Opcode, Operands)> {
    let (isa, mut unavailable) = (target.isa, None);
    let readings = isa.readings(word, size).filter_map(|(encoding, values)| {
        let given = adjust(&encoding.layout, operands_of(&encoding.layout, &values)?)?;
        let opcode = isa.opcode_of(encoding.form);
        let operands = match encoding.form {
            Form::Alias(id) => template::alias_applies(&isa[id], &given)
                .then(|| template::instantiate(target, &isa[id].result, &given))?,
            _ => template::go_together(&isa[opcode], &given).then_some(given),
        };
        Some((opcode, operands?))
    });
    for reading in readings {
        if features.includes(isa[reading.0].requires) {
            return Some(reading);
        }
        unavailable.get_or_insert(reading);
    }
    unavailable
}

fn operands_of(layout: &BitLayout, values: &[i64]) -> Option<Operands> {
    let operand = |(field, &value): (&BitField, &i64)| {
        Some(match field.kind {
            OperandKind::Register(_) => Reg(value as u8).into(),
            OperandKind::Address(_) => Operand::Symbol(SymbolRef {
                symbol: HERE,
                addend: value.try_into().ok()?,
                relocation: None,
            }),
            _ => Operand::Imm(value),
        })
    };
    layout.fields.iter().zip(values).map(operand).collect()
}

/// The word for these operands, and those among them that only a linker can put in it.
struct Partial {
    word: u64,
    symbols: Vec<(&'static BitField, Operand)>,
}

impl Partial {
    /// `None` if a register is virtual.
    fn new(isa: &Isa, layout: &BitLayout, operands: &[Operand]) -> Option<Partial> {
        let (mut word, mut symbols) = (layout.fixed, Vec::new());
        for (field, &operand) in layout.fields.iter().zip(operands) {
            match operand {
                Operand::Imm(value) => word |= field.encode(isa, value),
                Operand::Reg(var) => word |= field.encode(isa, var.physical()?.0.into()),
                Operand::Tied { .. } => return None,
                _ => symbols.push((field, operand)),
            }
        }
        Some(Partial { word, symbols })
    }

    /// Puts each symbol in the operand of `layout` that has the same bits. Fails if there is none, or
    /// if a label or a name is left as a number.
    fn restore(
        &self,
        target: &Target,
        layout: &BitLayout,
        mut operands: Operands,
    ) -> Option<Operands> {
        for &(field, symbol) in &self.symbols {
            let mut fields = layout.fields.iter();
            let at =
                fields.position(|other| (other.runs, other.bias) == (field.runs, field.bias))?;
            operands[at] = symbol;
        }
        let is_spelt = |(field, &operand): (&BitField, &Operand)| {
            template::fit(target, field.kind, operand).is_some()
                && operand.symbol().is_none_or(|each| each.symbol != HERE)
        };
        let is_whole = layout.fields.iter().zip(&operands).all(is_spelt);
        is_whole.then_some(operands)
    }
}

/// The instruction whose word has these values in the fields of `format`.
pub(super) fn from_fields(
    target: &Target,
    features: Features,
    format: &EncodingFormat,
    values: &[Operand],
) -> Option<(Opcode, Operands)> {
    let partial = Partial::new(target.isa, &format.layout, values)?;
    let restore = |layout: &BitLayout, operands| partial.restore(target, layout, operands);
    choose(target, features, partial.word, format.layout.size, restore)
}

/// The format that is most like an instruction's own layout, and the values of its fields.
pub(super) fn to_fields(
    target: &Target,
    opcode: Opcode,
    operands: &[Operand],
) -> Option<(&'static EncodingFormat, Operands)> {
    let isa = target.isa;
    let own = isa.layout_of(Form::Instruction(opcode))?;
    let partial = Partial::new(isa, own, operands)?;
    let is_register = |field: &BitField| matches!(field.kind, OperandKind::Register(_));
    let likeness = |field: &BitField| {
        let is_same = |other: &BitField| {
            is_register(other) == is_register(field) && other.mask() == field.mask()
        };
        if own.fields.iter().any(is_same) {
            2
        } else {
            -i32::from(is_register(field))
        }
    };
    let sized = isa
        .formats
        .iter()
        .filter(|each| each.layout.size == own.size);
    let fitting = sized.filter_map(|format| {
        let values = operands_of(&format.layout, &format.layout.decode(isa, partial.word)?)?;
        Some((format, partial.restore(target, &format.layout, values)?))
    });
    fitting
        .min_by_key(|(format, _)| Reverse(format.layout.fields.iter().map(likeness).sum::<i32>()))
}
