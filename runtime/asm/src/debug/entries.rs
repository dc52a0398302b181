//! Walks DWARF's tree of entries, and finds the attributes that say where a function keeps a value.

use super::codes::{at, form, tag};
use super::stream::{Field, Stream};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// The frame's base and the places of members and virtual functions. They name no variable.
const AT_UNAFFECTED: [u64; 3] = [0x40, 0x38, 0x4d];
/// Before version 4 an expression is a block, as these constants are.
const AT_CONSTANTS: [u64; 2] = [0x1c, 0x3d];

pub struct Abbreviation {
    pub tag: u64,
    pub has_children: bool,
    /// Each attribute, its form, and the value of an implicit constant.
    pub attributes: Vec<(u64, u64, i64)>,
}

pub type Abbreviations = FxHashMap<u64, Abbreviation>;

/// An address or a list, given directly or by its place in a table.
#[derive(Clone, Copy)]
pub enum Pointer {
    Direct(Field),
    Indexed(u64),
}

pub enum Location {
    /// `whole` has the length too.
    Expression {
        whole: Range<usize>,
        start: usize,
        has_fixed_length: bool,
    },
    List(Pointer),
}

pub struct Subprogram {
    /// `None` if its code is in several parts.
    pub start: Option<Pointer>,
    pub locations: Vec<Location>,
}

pub struct CompilationUnit {
    pub version: u64,
    pub address_size: usize,
    offset_size: usize,
    pub subprograms: Vec<Subprogram>,
}

enum Attribute {
    Pointer(Pointer),
    Location(Location),
    Other,
}

pub fn abbreviations(mut stream: Stream) -> Option<Abbreviations> {
    let mut table = Abbreviations::default();
    while let code @ 1.. = stream.unsigned()? {
        let (tag, has_children) = (stream.unsigned()?, stream.unsigned()? != 0);
        let mut attributes = Vec::new();
        while let (name @ 1.., form) = (stream.unsigned()?, stream.unsigned()?) {
            let constant = match form {
                form::IMPLICIT_CONST => stream.signed()?,
                _ => 0,
            };
            attributes.push((name, form, constant));
        }
        table.insert(
            code,
            Abbreviation {
                tag,
                has_children,
                attributes,
            },
        );
    }
    Some(table)
}

impl CompilationUnit {
    pub fn read(stream: &mut Stream, table: &Abbreviations) -> Option<CompilationUnit> {
        let mut unit = CompilationUnit::header(stream)?;
        // For each open entry, the subprogram that it lies in.
        let mut open: Vec<Option<usize>> = Vec::new();
        loop {
            match stream.variable()?.number()? {
                0 => drop(open.pop()?),
                code => {
                    let entry = table.get(&code)?;
                    let owner = unit.entry(stream, entry, open.last().copied().flatten())?;
                    open.extend(entry.has_children.then_some(owner));
                }
            }
            if open.is_empty() {
                return Some(unit);
            }
        }
    }

    fn header(stream: &mut Stream) -> Option<CompilationUnit> {
        let is_wide = stream.fixed(4)? == Field::Number(0xffff_ffff);
        let offset_size = if is_wide {
            stream.skip(8).map(|()| 8)?
        } else {
            4
        };
        let version = stream
            .fixed(2)?
            .number()
            .filter(|version| (2..=5).contains(version))?;
        let address_size = if version == 5 {
            let (kind, size) = (stream.fixed(1)?.number()?, stream.fixed(1)?);
            // A split unit has an id, and the unit of a type its signature and its entry.
            let rest = match kind {
                4 | 5 => 8,
                2 | 6 => 8 + offset_size,
                _ => 0,
            };
            stream.skip(offset_size + rest).map(|()| size)?
        } else {
            stream.skip(offset_size).and_then(|()| stream.fixed(1))?
        };
        Some(CompilationUnit {
            version,
            address_size: address_size.number()? as usize,
            offset_size,
            subprograms: Vec::new(),
        })
    }

    /// Returns the subprogram that its children lie in.
    fn entry(
        &mut self,
        stream: &mut Stream,
        entry: &Abbreviation,
        mut owner: Option<usize>,
    ) -> Option<Option<usize>> {
        let has_code = |each: &(u64, u64, i64)| [at::LOW_PC, at::RANGES].contains(&each.0);
        let is_subprogram = entry.tag == tag::SUBPROGRAM && entry.attributes.iter().any(has_code);
        if is_subprogram {
            owner = Some(self.subprograms.len());
            self.subprograms.push(Subprogram {
                start: None,
                locations: Vec::new(),
            });
        }
        for &(name, form, _) in &entry.attributes {
            let attribute = self.attribute(stream, name, form)?;
            let Some(subprogram) = owner.map(|index| &mut self.subprograms[index]) else {
                continue;
            };
            match attribute {
                Attribute::Pointer(start) if is_subprogram && name == at::LOW_PC => {
                    subprogram.start = Some(start)
                }
                Attribute::Location(_)
                    if AT_UNAFFECTED.contains(&name) || AT_CONSTANTS.contains(&name) => {}
                Attribute::Location(location) => subprogram.locations.push(location),
                _ => {}
            }
        }
        Some(owner)
    }

    /// The forms have the numbers of DWARF 5, section 7.5.6; those from 0x1f00 on are GNU's.
    fn attribute(&self, stream: &mut Stream, name: u64, form: u64) -> Option<Attribute> {
        let first = stream.at;
        let mut block = |length: fn(&mut Stream) -> Option<Field>, has_fixed_length| {
            let length = length(stream)?.number()?;
            let start = stream.at;
            stream.skip(length as usize)?;
            Some(Attribute::Location(Location::Expression {
                whole: first..stream.at,
                start,
                has_fixed_length,
            }))
        };
        let list = |pointer| Attribute::Location(Location::List(pointer));
        let indexed = |field: Field| field.number().map(Pointer::Indexed);
        match form {
            0x09 | 0x18 => return block(|stream| stream.variable(), false),
            0x0a => return block(|stream| stream.fixed(1), true),
            0x03 => return block(|stream| stream.fixed(2), true),
            0x04 => return block(|stream| stream.fixed(4), true),
            0x01 => {
                return Some(Attribute::Pointer(Pointer::Direct(
                    stream.fixed(self.address_size)?,
                )));
            }
            0x1b | 0x1f01 => return indexed(stream.variable()?).map(Attribute::Pointer),
            0x29..=0x2c => {
                return indexed(stream.fixed(form as usize - 0x28)?).map(Attribute::Pointer);
            }
            0x22 => return indexed(stream.variable()?).map(list),
            0x06 | 0x07 | 0x17 if name == at::LOCATION => {
                return Some(list(Pointer::Direct(stream.fixed(self.offset_size)?)));
            }
            _ => {}
        }
        let sizes = (self.address_size, self.offset_size);
        match form {
            form::REF_ADDR if self.version == 2 => stream.skip(self.address_size),
            _ => skip_value(stream, form, sizes),
        }
        .map(|()| Attribute::Other)
    }
}

/// Moves past a value that is not a block. The sizes are those of an address and of an offset.
pub fn skip_value(stream: &mut Stream, form: u64, sizes: (usize, usize)) -> Option<()> {
    let size = match form {
        0x01 => sizes.0,
        0x0d | 0x0f | 0x15 | 0x1a | 0x23 | 0x1f02 => {
            return stream.variable().map(drop);
        }
        0x08 => {
            while stream.fixed(1)? != Field::Number(0) {}
            0
        }
        0x19 | form::IMPLICIT_CONST => 0,
        0x0b | 0x0c | 0x11 | 0x25 => 1,
        0x05 | 0x12 | 0x26 => 2,
        0x27 => 3,
        0x06 | 0x13 | 0x1c | 0x28 => 4,
        0x07 | 0x14 | 0x20 | 0x24 => 8,
        0x1e => 16,
        0x0e | 0x10 | 0x17 | 0x1d | 0x1f | 0x1f20 | 0x1f21 => sizes.1,
        _ => return None,
    };
    stream.skip(size)
}

/// Whether an expression gives the address of a static or thread-local variable, whatever the code does.
pub fn is_static(stream: &mut Stream, bytes: Range<usize>, address_size: usize) -> Option<bool> {
    stream.at = bytes.start;
    while stream.at < bytes.end {
        match stream.fixed(1)?.number()? {
            // An address or a constant; an index of one, or a number to add; a thread's base, or no more.
            0x03 => stream.skip(address_size)?,
            0x0c => stream.skip(4)?,
            0x0e => stream.skip(8)?,
            0x23 | 0xa1 | 0xa2 | 0xfb | 0xfc => drop(stream.variable()?),
            0x9b | 0xe0 | 0x9f => {}
            _ => return Some(false),
        }
    }
    Some(true)
}
