//! A debug section as the bytes that its directives spell, each with the statement that it is from.

use crate::expression::{self, Evaluated};
use crate::machine::Target;
use crate::{Cursor, Kind, Source, Symbol, data};
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Cell {
    Byte(u8),
    /// The first byte of a value that the assembler works out, and the first symbol in it.
    Symbolic(Option<Symbol>),
    /// A later byte of such a value.
    Rest,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    Number(u64),
    Symbolic(Option<Symbol>),
}

impl Field {
    pub fn number(self) -> Option<u64> {
        match self {
            Field::Number(number) => Some(number),
            Field::Symbolic(_) => None,
        }
    }

    pub fn symbol(self) -> Option<Symbol> {
        match self {
            Field::Symbolic(symbol) => symbol,
            Field::Number(_) => None,
        }
    }
}

pub struct Stream {
    cells: Vec<(Cell, u32)>,
    is_big_endian: bool,
    pub at: usize,
}

impl Stream {
    /// `None` if the section holds a directive that compilers do not put there.
    pub fn of(target: &Target, source: &Source, section: u32) -> Option<Stream> {
        let mut stream = Stream {
            cells: Vec::new(),
            is_big_endian: target.isa.is_big_endian,
            at: 0,
        };
        for (index, statement) in (0..).zip(&source.statements) {
            if statement.section == section && matches!(statement.kind, Kind::Data(_)) {
                let cells = stream.spelt_by(target, source, source.body(index))?;
                stream
                    .cells
                    .extend(cells.into_iter().map(|cell| (cell, index)));
            }
        }
        Some(stream)
    }

    fn spelt_by(&self, target: &Target, source: &Source, body: &[u8]) -> Option<Vec<Cell>> {
        let mut text = Cursor::new(body);
        let bytes = |bytes: Vec<u8>| bytes.into_iter().map(Cell::Byte).collect();
        let size = match text.name() {
            b".ascii" => return data::strings(text, b"").map(bytes),
            b".asciz" | b".string" => return data::strings(text, b"\0").map(bytes),
            b".zero" => {
                return Some(bytes(vec![
                    0;
                    field(source, text.rest())
                        .number()
                        .filter(|&count| count < 1 << 16)?
                        as usize
                ]));
            }
            b".uleb128" | b".sleb128" => None,
            name => Some(data::value_size(target, name)?),
        };
        let mut cells = Vec::new();
        for item in data::items(text) {
            match (field(source, item), size) {
                (Field::Symbolic(symbol), _) => {
                    cells.push(Cell::Symbolic(symbol));
                    cells.extend((1..size.unwrap_or(1)).map(|_| Cell::Rest));
                }
                (Field::Number(number), Some(size)) => {
                    let place = |at: u8| {
                        if self.is_big_endian {
                            size - 1 - at
                        } else {
                            at
                        }
                    };
                    cells.extend((0..size).map(|at| Cell::Byte((number >> (8 * place(at))) as u8)));
                }
                (Field::Number(number), None) => {
                    cells.extend(leb(number, body.starts_with(b".s")).map(Cell::Byte))
                }
            }
        }
        Some(cells)
    }

    pub fn is_at_end(&self) -> bool {
        self.at >= self.cells.len()
    }

    pub fn skip(&mut self, bytes: usize) -> Option<()> {
        self.at = self
            .at
            .checked_add(bytes)
            .filter(|&end| end <= self.cells.len())?;
        Some(())
    }

    pub fn fixed(&mut self, size: usize) -> Option<Field> {
        let start = self.at;
        self.skip(size)?;
        let mut number = 0;
        for (at, &(cell, _)) in self.cells[start..self.at].iter().enumerate().take(8) {
            let place = if self.is_big_endian {
                size.min(8) - 1 - at
            } else {
                at
            };
            match cell {
                Cell::Byte(byte) => number |= u64::from(byte) << (8 * place),
                Cell::Symbolic(symbol) => return Some(Field::Symbolic(symbol)),
                Cell::Rest => return None,
            }
        }
        Some(Field::Number(number))
    }

    /// A LEB128 number, taken as unsigned.
    pub fn variable(&mut self) -> Option<Field> {
        let mut number = 0;
        for shift in (0..).step_by(7) {
            let Field::Number(byte) = self.fixed(1)? else {
                self.at -= 1;
                return self.fixed(1);
            };
            number |= (byte & 0x7f).checked_shl(shift).unwrap_or(0);
            if byte < 0x80 {
                break;
            }
        }
        Some(Field::Number(number))
    }

    /// The first symbol of each value that has any.
    pub fn symbols(&self) -> Vec<Option<Symbol>> {
        let symbolic = self.cells.iter().filter_map(|each| match each.0 {
            Cell::Symbolic(symbol) => Some(symbol),
            _ => None,
        });
        symbolic.collect()
    }

    /// The statements that spell just these bytes, if there are such.
    pub fn statements(&self, bytes: Range<usize>) -> Option<Vec<u32>> {
        let statement = |at: usize| self.cells.get(at).map(|cell| cell.1);
        let is_bound = |at: usize| statement(at.wrapping_sub(1)) != statement(at);
        let mut statements = Vec::from_iter(bytes.clone().filter_map(statement));
        statements.dedup();
        (is_bound(bytes.start) && is_bound(bytes.end)).then_some(statements)
    }
}

fn field(source: &Source, text: &[u8]) -> Field {
    let mut cursor = Cursor::new(text);
    if let Some(Evaluated::Number(number)) = expression::parse(&mut cursor, &mut |_| None) {
        return Field::Number(number as u64);
    }
    Field::Symbolic(expression::names(text).find_map(|name| match name {
        expression::Name::Plain(name) => source.symbols.find(name),
        expression::Name::Numeric(..) => None,
    }))
}

fn leb(number: u64, is_signed: bool) -> impl Iterator<Item = u8> {
    let wide = if is_signed {
        i128::from(number as i64)
    } else {
        i128::from(number)
    };
    let bits = 128 - (wide ^ wide >> 127).leading_zeros() + u32::from(is_signed);
    let count = bits.div_ceil(7).max(1);
    (0..count).map(move |at| (wide >> (7 * at)) as u8 & 0x7f | u8::from(at + 1 < count) << 7)
}
