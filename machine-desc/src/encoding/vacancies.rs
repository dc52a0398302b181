//! Finds encodings for new instructions, in the room that the description leaves to custom ones.

use crate::model::*;
use crate::semantics::mask;
use std::ops::RangeInclusive;

/// The encodings that no instruction has. One that it gives out is then taken too.
pub struct Vacancies<'i> {
    isa: &'i Isa,
    taken: Vec<BitLayout>,
}

/// Immediates side by side in the low bits of a field.
struct Packed {
    terms: Vec<String>,
    width: u8,
}

impl<'i> Vacancies<'i> {
    pub fn new(isa: &'i Isa) -> Vacancies<'i> {
        let taken = isa.encodings.iter().map(|each| each.layout).collect();
        Vacancies { isa, taken }
    }

    /// The `Encoding` for an instruction with operands of these names, which have no `$`. Registers fill
    /// the format's fields in order. `None` if no format has room.
    pub fn take(
        &mut self,
        registers: &[&str],
        immediates: &[(&str, RangeInclusive<i64>)],
    ) -> Option<String> {
        let mut formats = self.isa.formats.iter();
        formats.find_map(|format| self.take_in(format, registers, immediates))
    }

    fn take_in(
        &mut self,
        format: &EncodingFormat,
        registers: &[&str],
        immediates: &[(&str, RangeInclusive<i64>)],
    ) -> Option<String> {
        let (isa, fields) = (self.isa, format.layout.fields);
        let mut texts = vec![String::new(); fields.len()];
        let (mut names, mut free, mut base) = (registers.iter(), 0, format.layout);
        let mut choices = Vec::<(usize, Vec<i64>)>::new();
        for (at, field) in fields.iter().enumerate() {
            match field.kind {
                OperandKind::Register(class) => match names.next() {
                    Some(name) => (texts[at], free) = (format!("${name}"), free | field.mask()),
                    None => {
                        let (reg, names) = isa[class].members[0];
                        texts[at] = names[0].to_owned();
                        base.fixed |= field.encode(isa, reg.0.into());
                    }
                },
                _ if at == 0 => choices.push((at, format.custom_opcodes.to_vec())),
                OperandKind::Immediate(id) => {
                    choices.push((at, (0..=isa[id].max.min(u16::MAX.into())).collect()))
                }
                _ => return None,
            }
        }
        names.next().is_none().then_some(())?;

        // The last number holds the immediates, and tells instructions apart by the bits above them.
        let packed = pack(immediates)?;
        let (last, values) = choices.last_mut().filter(|choice| choice.0 > 0)?;
        let (last, room) = (*last, values.len() as u64);
        let is_whole = matches!((immediates, fields[last].kind), ([(_, range)], OperandKind::Immediate(id))
            if *range == (isa[id].min..=isa[id].max));
        (is_whole || 1 << packed.width <= room).then_some(())?;
        values.retain(|value| value % (1 << packed.width) == 0);
        free |= fields[last].scatter((1 << packed.width) - 1);
        base.mask = mask(8 * base.size) & !free;

        let chosen = self.search(fields, &choices, base)?;
        for (&(at, _), value) in choices.iter().zip(chosen) {
            texts[at] = match at {
                0 => format!("{value:#04x}"),
                _ if at != last || immediates.is_empty() => value.to_string(),
                _ if is_whole => format!("${}", immediates[0].0),
                _ => format!("{value}+{}", packed.terms.join("+")),
            };
        }
        let pieces = format.syntax.pieces.iter().map(|piece| match *piece {
            Piece::Literal(text) => text,
            Piece::Operand(at) => &texts[usize::from(at)],
        });
        Some(format!(
            "{} {}",
            format.syntax.mnemonic,
            String::from_iter(pieces)
        ))
    }

    /// The first values for `choices` with which `layout` shares no word with a taken one.
    fn search(
        &mut self,
        fields: &[BitField],
        choices: &[(usize, Vec<i64>)],
        layout: BitLayout,
    ) -> Option<Vec<i64>> {
        let Some(((at, values), rest)) = choices.split_first() else {
            let is_free = self.taken.iter().all(|other| !other.agrees_with(&layout));
            self.taken.extend(is_free.then_some(layout));
            return is_free.then(Vec::new);
        };
        values.iter().find_map(|&value| {
            let fixed = layout.fixed | fields[*at].encode(self.isa, value);
            let later = self.search(fields, rest, BitLayout { fixed, ..layout })?;
            Some([vec![value], later].concat())
        })
    }
}

/// `None` if they need more bits than any field has.
fn pack(immediates: &[(&str, RangeInclusive<i64>)]) -> Option<Packed> {
    let (mut terms, mut width) = (Vec::new(), 0);
    for (name, range) in immediates.iter().rev() {
        let span = range.end().checked_sub(*range.start())?;
        let bits = (64 - span.leading_zeros()) as u8;
        (width + bits < 32).then_some(())?;
        let held = match *range.start() {
            0 => format!("(${name})"),
            min => format!("((${name}){:+})", min.checked_neg()?),
        };
        terms.push(match width {
            0 => held,
            _ => format!("{}*{held}", 1 << width),
        });
        width += bits;
    }
    terms.reverse();
    Some(Packed { terms, width })
}
