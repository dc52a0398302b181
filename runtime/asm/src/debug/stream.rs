//! A debug section as the bytes that its directives spell, each with the statement that it is from.

use super::tree::{Address, Datum};
use crate::expression::{self, Evaluated, Name};
use crate::machine::{Target, sign_extend};
use crate::{Cursor, Kind, Source, Symbol, data};
use rustc_hash::FxHashMap;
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

/// A value that the assembler works out.
struct Spelling<'a> {
    directive: &'a [u8],
    text: &'a [u8],
    /// `None` for a LEB128 number.
    size: Option<u8>,
}

pub struct Stream<'a> {
    cells: Vec<(Cell, u32)>,
    /// By the place of the first cell.
    spellings: FxHashMap<usize, Spelling<'a>>,
    labels: FxHashMap<&'a [u8], usize>,
    is_big_endian: bool,
    pub at: usize,
}

impl<'a> Stream<'a> {
    /// `None` if the section holds a directive that compilers do not put there.
    pub fn of(target: &Target, source: &Source<'a>, section: u32) -> Option<Stream<'a>> {
        let mut stream = Stream {
            cells: Vec::new(),
            spellings: FxHashMap::default(),
            labels: FxHashMap::from_iter([(source.sections[section as usize].name, 0)]),
            is_big_endian: target.isa.is_big_endian,
            at: 0,
        };
        for (index, statement) in (0..).zip(&source.statements) {
            if statement.section != section {
                continue;
            }
            if let Kind::Label(label) = statement.kind {
                let name = source.symbols[label].name;
                stream.labels.insert(name, stream.cells.len());
            } else if matches!(statement.kind, Kind::Data(_)) {
                let cells = stream.spelt_by(target, source, source.body(index))?;
                stream
                    .cells
                    .extend(cells.into_iter().map(|cell| (cell, index)));
            }
        }
        Some(stream)
    }

    fn spelt_by(&mut self, target: &Target, source: &Source, body: &'a [u8]) -> Option<Vec<Cell>> {
        let mut text = Cursor::new(body);
        let bytes = |bytes: Vec<u8>| bytes.into_iter().map(Cell::Byte).collect();
        let directive = text.name();
        let size = match directive {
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
                    let spelling = Spelling {
                        directive,
                        text: item.trim_ascii(),
                        size,
                    };
                    self.spellings
                        .insert(self.cells.len() + cells.len(), spelling);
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

    pub fn len(&self) -> usize {
        self.cells.len()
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

    pub fn number(&mut self, size: usize) -> Option<u64> {
        self.fixed(size)?.number()
    }

    pub fn unsigned(&mut self) -> Option<u64> {
        self.variable()?.number()
    }

    pub fn signed(&mut self) -> Option<i64> {
        let start = self.at;
        let number = self.unsigned()?;
        Some(sign_extend(number, (7 * (self.at - start)).min(64) as u8))
    }

    /// The address that the next value names, if it is symbolic. Of a distance, that is where it ends.
    pub fn peek_address(&self) -> Option<Address> {
        let mut label = None;
        let mut text = Cursor::new(self.spellings.get(&self.at)?.text);
        let value = expression::parse(&mut text, &mut |name| match (name, label) {
            (Name::Plain(name), None) => {
                label = Some(name);
                Some(Evaluated::Offset(Symbol(0), 0))
            }
            (Name::Plain(_), Some(_)) => Some(Evaluated::Number(0)),
            (Name::Numeric(..), _) => None,
        });
        let (Some(Evaluated::Offset(_, addend)), true) = (value, text.is_at_end()) else {
            return None;
        };
        let label = std::str::from_utf8(label?).ok()?.into();
        Some(Address { label, addend })
    }

    /// Where a label of this section, or its name, lies in it.
    pub fn place_of(&self, address: &Address) -> Option<usize> {
        let label = self.labels.get(address.label.as_bytes())?;
        label.checked_add_signed(address.addend.try_into().ok()?)
    }

    /// What it has read since `start`, if the size of that is known.
    pub fn since(&self, start: usize) -> Option<Vec<Datum>> {
        let mut data = Vec::new();
        for at in start..self.at {
            match self.cells[at].0 {
                Cell::Byte(byte) => data.push(Datum::Byte(byte)),
                Cell::Symbolic(_) => {
                    let spelling = &self.spellings[&at];
                    let line = [spelling.directive, b"\t", spelling.text].concat();
                    data.push(Datum::Line(
                        spelling.size?,
                        String::from_utf8(line).ok()?.into(),
                    ));
                }
                Cell::Rest => {}
            }
        }
        Some(data)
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

pub fn leb(number: u64, is_signed: bool) -> impl Iterator<Item = u8> {
    let wide = if is_signed {
        i128::from(number as i64)
    } else {
        i128::from(number)
    };
    let bits = 128 - (wide ^ wide >> 127).leading_zeros() + u32::from(is_signed);
    let count = bits.div_ceil(7).max(1);
    (0..count).map(move |at| (wide >> (7 * at)) as u8 & 0x7f | u8::from(at + 1 < count) << 7)
}
