//! Finds the bits of an instruction that has only an `Encoding`.
//!
//! The text is assembled by the description's formats, once for each bit of each operand, to see where
//! that bit goes. The layout so found must then predict the words of other values.

use super::samples;
use crate::model::*;
use crate::semantics::mask;
use crate::text::cursor::Cursor;
use crate::text::expression::{self, Evaluated};

/// No format holds a greater distance.
const DISTANCE_BITS: u8 = 48;

pub(crate) fn layout(isa: &Isa, record: &Instruction) -> Option<BitLayout> {
    let syntax = record.encoding?;
    let kinds = || record.operands.iter().map(|slot| slot.kind);
    let valid: Vec<Vec<i64>> = kinds().map(|kind| samples(isa, kind)).collect();
    let number = |kind, value: i64| match kind {
        OperandKind::Register(_) => isa[Reg(value as u8)].number.map(i64::from),
        _ => Some(value),
    };
    let usual: Vec<i64> = valid
        .iter()
        .map(|values| values.first().copied())
        .collect::<Option<_>>()?;
    let numbers = kinds()
        .zip(&usual)
        .map(|(kind, &value)| number(kind, value));
    let numbers: Vec<i64> = numbers.collect::<Option<_>>()?;
    let usual_word = assemble(isa, record, syntax, &numbers, true)?;
    let field = |(at, kind): (usize, OperandKind)| {
        let with = |value, checks_ranges| {
            let mut changed = numbers.clone();
            changed[at] = value;
            assemble(isa, record, syntax, &changed, checks_ranges)
        };
        let predicts = |field: &BitField| {
            let others = usual_word & !field.mask();
            valid[at].iter().all(|&value| {
                let word = others | field.encode(isa, value);
                number(kind, value).and_then(|number| with(number, true)) == Some(word)
            })
        };
        // A probe may use values that the operand never has.
        let probed = guesses(isa, kind).into_iter();
        probed
            .filter_map(|guess| guess.probe(kind, |value| with(value, false)))
            .find(predicts)
    };
    let fields: Vec<BitField> = kinds().enumerate().map(field).collect::<Option<_>>()?;
    let mut fixed_bits = mask(8 * record.size);
    for field in &fields {
        (field.mask() & !fixed_bits == 0).then_some(())?;
        fixed_bits &= !field.mask();
    }
    Some(BitLayout {
        size: record.size,
        mask: fixed_bits,
        fixed: usual_word & fixed_bits,
        fields: fields.leak(),
    })
}

/// What a field may hold of a value, and the range of that.
struct Guess {
    bias: i64,
    is_negated: bool,
    held: (i64, i64),
    lowest_bit: u8,
}

fn guesses(isa: &Isa, kind: OperandKind) -> Vec<Guess> {
    let plain = |held| Guess {
        bias: 0,
        is_negated: false,
        held,
        lowest_bit: 0,
    };
    match kind {
        OperandKind::Register(class) => {
            let numbers = isa[class].set.iter().filter_map(|reg| isa[reg].number);
            vec![plain((0, numbers.max().unwrap_or(0).into()))]
        }
        OperandKind::Address(_) => vec![plain((0, mask(DISTANCE_BITS) as i64))],
        OperandKind::Immediate(id) => {
            let Immediate { min, max, step, .. } = isa[id];
            let from_end = (0, max.saturating_sub(min));
            let each = [
                (0, false, (min, max)),
                (min, false, from_end),
                (max, true, from_end),
            ];
            Vec::from(each.map(|(bias, is_negated, held)| Guess {
                bias,
                is_negated,
                held,
                lowest_bit: step.trailing_zeros() as u8,
            }))
        }
        OperandKind::Keyword(_) | OperandKind::Text => Vec::new(),
    }
}

impl Guess {
    fn probe(&self, kind: OperandKind, word_of: impl Fn(i64) -> Option<u64>) -> Option<BitField> {
        let word_holding = |held: i64| match self.is_negated {
            true => word_of(self.bias.wrapping_sub(held)),
            false => word_of(self.bias.wrapping_add(held)),
        };
        let (min, max) = self.held;
        let magnitude = (64 - (max.max(0) | !min.min(-1)).leading_zeros()) as u8;
        let plain = (self.lowest_bit..magnitude).map(|bit| (bit, 1 << bit));
        let sign = (min < 0).then(|| (magnitude, -1 << magnitude));
        let (zero, mut bits) = (word_holding(0)?, Vec::new());
        for (bit, held) in plain.chain(sign) {
            let changed = word_holding(held)? ^ zero;
            bits.extend(
                (0..64)
                    .filter(|to| changed >> to & 1 != 0)
                    .map(|to| (bit, to)),
            );
        }
        bits.sort_by_key(|&(_, to)| to);
        Some(BitField {
            bias: self.bias,
            is_negated: self.is_negated,
            ..BitField::new(kind, bits)
        })
    }
}

/// The word of an `Encoding` with a number written for each operand, registers too.
fn assemble(
    isa: &Isa,
    record: &Instruction,
    syntax: Syntax,
    numbers: &[i64],
    checks_ranges: bool,
) -> Option<u64> {
    let text = String::from_iter(syntax.pieces.iter().map(|piece| match *piece {
        Piece::Literal(text) => text.to_owned(),
        Piece::Operand(at) => numbers[usize::from(at)].to_string(),
    }));
    let is_candidate = |format: &&EncodingFormat| {
        format.layout.size == record.size
            && format.syntax.mnemonic.eq_ignore_ascii_case(syntax.mnemonic)
    };
    let mut formats = isa.formats.iter().filter(is_candidate);
    formats.find_map(|format| read(isa, format, Cursor::new(text.as_bytes()), checks_ranges))
}

fn read(isa: &Isa, format: &EncodingFormat, mut text: Cursor, checks_ranges: bool) -> Option<u64> {
    let mut word = format.layout.fixed;
    for piece in format.syntax.pieces {
        match *piece {
            Piece::Literal(literal) => text.eat_text(literal).then_some(())?,
            Piece::Operand(at) => {
                let field = &format.layout.fields[usize::from(at)];
                let number = held(isa, field.kind, &mut text)?;
                if checks_ranges && let OperandKind::Immediate(id) = field.kind {
                    isa[id].fit(number)?;
                }
                word |= field.scatter(number as u64);
            }
        }
    }
    text.is_at_end().then_some(word)
}

fn held(isa: &Isa, kind: OperandKind, text: &mut Cursor) -> Option<i64> {
    let mut ahead = *text;
    if let Some(Evaluated::Number(number)) = expression::parse(&mut ahead, &mut |_| None) {
        *text = ahead;
        return Some(number);
    }
    let name = text.name();
    let is_name = |word: &&str| word.as_bytes().eq_ignore_ascii_case(name);
    match kind {
        OperandKind::Register(_) => {
            let mut registers = isa.registers.iter();
            let named = registers.find(|each| each.names.iter().any(is_name))?;
            named.number.map(i64::from)
        }
        OperandKind::Keyword(id) => Some(isa[id].words.iter().find(|word| is_name(&word.0))?.1),
        _ => None,
    }
}
