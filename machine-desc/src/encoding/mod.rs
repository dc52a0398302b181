//! Turns operands into an instruction's word, and a word back into an instruction.
//!
//! An operand is a number here: a register's place among the whole registers, a label's distance from
//! the instruction, or an immediate's value.

pub(crate) mod decoder;
pub(crate) mod derive;
mod vacancies;

pub use vacancies::Vacancies;

use crate::model::*;
use crate::semantics::{mask, sign_extend};

pub type Values = [i64; MAX_OPERANDS];

impl BitField {
    /// From pairs of a bit of the value and its place in the word, in the order of the places.
    pub(crate) fn new(kind: OperandKind, bits: impl IntoIterator<Item = (u8, u8)>) -> BitField {
        let mut runs = Vec::<BitRun>::new();
        for (from, to) in bits {
            match runs.last_mut() {
                Some(run) if (run.from + run.width, run.to + run.width) == (from, to) => {
                    run.width += 1
                }
                _ => runs.push(BitRun { from, to, width: 1 }),
            }
        }
        BitField {
            kind,
            runs: runs.leak(),
            bias: 0,
            is_negated: false,
        }
    }

    fn scatter(&self, held: u64) -> u64 {
        let place = |run: &BitRun| (held >> run.from & mask(run.width)) << run.to;
        self.runs.iter().fold(0, |word, run| word | place(run))
    }

    fn gather(&self, word: u64) -> u64 {
        let take = |run: &BitRun| (word >> run.to & mask(run.width)) << run.from;
        self.runs.iter().fold(0, |held, run| held | take(run))
    }

    /// Its bits of the word.
    pub fn mask(&self) -> u64 {
        self.scatter(u64::MAX)
    }

    /// One more than the highest bit of the value that it holds.
    pub(crate) fn width(&self) -> u8 {
        let ends = self.runs.iter().map(|run| run.from + run.width);
        ends.max().unwrap_or(0)
    }

    pub fn encode(&self, isa: &Isa, value: i64) -> u64 {
        self.scatter(match self.kind {
            OperandKind::Register(_) => isa[Reg(value as u8)].number.unwrap_or(0).into(),
            _ if self.is_negated => self.bias.wrapping_sub(value) as u64,
            _ => value.wrapping_sub(self.bias) as u64,
        })
    }

    /// The value of its kind that has these bits, if one does.
    pub fn decode(&self, isa: &Isa, word: u64) -> Option<i64> {
        let (held, own) = (self.gather(word), word & self.mask());
        let has_these_bits = |value: &i64| self.encode(isa, *value) == own;
        match self.kind {
            OperandKind::Register(class) => {
                let mut members = isa[class].members.iter().map(|member| member.0.0.into());
                members.find(has_these_bits)
            }
            OperandKind::Keyword(id) => {
                isa[id].words.iter().map(|each| each.1).find(has_these_bits)
            }
            OperandKind::Text => Some(held as i64),
            OperandKind::Address(_) => {
                Some(sign_extend(held, self.width().max(1))).filter(has_these_bits)
            }
            OperandKind::Immediate(id) => {
                // The word lacks the high bits. They are those of an end of the range.
                let (kind, period) = (&isa[id], 1i128 << self.width());
                let sign = if self.is_negated { -1 } else { 1 };
                let value = i128::from(self.bias) + sign * i128::from(held);
                let (min, max) = (i128::from(kind.min), i128::from(kind.max));
                let lowest = min + (value - min).rem_euclid(period);
                let highest = max - (max - value).rem_euclid(period);
                let candidates = [lowest as i64, highest as i64].into_iter();
                candidates
                    .filter(|&value| kind.fit(value) == Some(value))
                    .find(has_these_bits)
            }
        }
    }
}

impl BitLayout {
    pub fn encode(&self, isa: &Isa, values: &[i64]) -> u64 {
        let each = self.fields.iter().zip(values);
        each.fold(self.fixed, |word, (field, &value)| {
            word | field.encode(isa, value)
        })
    }

    pub fn decode(&self, isa: &Isa, word: u64) -> Option<Values> {
        (word & self.mask == self.fixed).then_some(())?;
        let mut values = [0; MAX_OPERANDS];
        for (value, field) in values.iter_mut().zip(self.fields) {
            *value = field.decode(isa, word)?;
        }
        Some(values)
    }

    /// Whether the fixed bits of the two allow one word.
    pub(crate) fn agrees_with(&self, other: &BitLayout) -> bool {
        self.size == other.size && (self.fixed ^ other.fixed) & self.mask & other.mask == 0
    }
}

impl Isa {
    /// The instruction that a form is a way to write.
    pub fn opcode_of(&self, form: Form) -> Opcode {
        match form {
            Form::Instruction(opcode) | Form::Encoding(opcode) => opcode,
            Form::Alias(id) => self[id].result.opcode,
        }
    }

    pub fn layout_of(&self, form: Form) -> Option<&'static BitLayout> {
        let found = self.encodings.iter().find(|each| each.form == form);
        found.map(|each| &each.layout)
    }

    /// Every way to read a word of `size` bytes, special cases first.
    pub fn readings(&self, word: u64, size: u8) -> impl Iterator<Item = (&Encoding, Values)> {
        let decoder = self.decoders.iter().find(|each| each.0 == size);
        let candidates = decoder.map_or(&[][..], |each| each.1.candidates(word));
        candidates.iter().filter_map(move |&id| {
            let encoding = &self[id];
            Some((encoding, encoding.layout.decode(self, word)?))
        })
    }
}

/// Values of a kind between which each of its bits changes.
pub(crate) fn samples(isa: &Isa, kind: OperandKind) -> Vec<i64> {
    match kind {
        OperandKind::Register(class) => {
            Vec::from_iter(isa[class].members.iter().map(|member| member.0.0.into()))
        }
        OperandKind::Keyword(id) => Vec::from_iter(isa[id].words.iter().map(|each| each.1)),
        OperandKind::Text | OperandKind::Address(_) => vec![0],
        OperandKind::Immediate(id) => {
            let Immediate { min, max, step, .. } = isa[id];
            let distances = (0..63).map(|bit| step.saturating_mul(1 << bit));
            let near = distances
                .chain([0])
                .flat_map(|far| [far, -far, min.saturating_add(far), max.saturating_sub(far)]);
            let rounded = near.map(|value| value - value % step);
            Vec::from_iter(rounded.filter(|&value| isa[id].fit(value) == Some(value)))
        }
    }
}
