//! Reads the debug sections of a file into a [`Tree`].

use super::codes::{at, form, tag};
use super::entries::{self, Abbreviation};
use super::operations::{self, Tables};
use super::stream::{Field, Stream};
use super::{Address, Entry, EntryId, Expression, Span, Tree, Value};
use crate::machine::{Target, mask};
use crate::{SectionRole, Source};
use rustc_hash::FxHashMap;

/// The sections that are written anew, or that name no entry by its offset.
const KNOWN_SECTIONS: &str = "info abbrev loc loclists ranges rnglists addr aranges frame line \
    line_str str str_offsets macro macinfo";
const DEEPEST_NESTING: usize = 256;

/// `None` unless the file has one unit, of version 4 or 5, that nothing else refers into.
pub fn read(target: &Target, source: &Source) -> Option<Tree> {
    let mut numbers = FxHashMap::default();
    for (number, section) in (0..).zip(&source.sections) {
        if section.role == SectionRole::Debug {
            let name = std::str::from_utf8(section.name.strip_prefix(b".debug_")?).ok()?;
            let is_known = KNOWN_SECTIONS.split(' ').any(|known| known == name);
            let is_repeated = numbers.insert(name, number).is_some() && name != "macro";
            (is_known && !is_repeated).then_some(())?;
        }
    }
    let stream = |name: &str| Stream::of(target, source, *numbers.get(name)?);
    let (mut info, table) = (stream("info")?, entries::abbreviations(stream("abbrev")?)?);
    let (version, address_size) = header(&mut info)?;
    let lists = |old, new| stream(if version == 5 { new } else { old });
    let mut reader = Reader {
        tree: Tree {
            version,
            address_size,
            entries: Vec::new(),
        },
        ids: FxHashMap::default(),
        addresses: stream("addr"),
        locations: lists("loc", "loclists"),
        ranges: lists("ranges", "rnglists"),
        bases: FxHashMap::default(),
    };
    // The unit's own entry may use a table before it says where that starts.
    let first = info.at;
    reader.find_bases(table.get(&info.unsigned()?)?, &mut info)?;
    info.at = first;
    let mut open: Vec<EntryId> = Vec::new();
    loop {
        let offset = info.at;
        match info.unsigned()? {
            0 => drop(open.pop()?),
            code => {
                let (id, shape) = (reader.entry_at(offset as u64), table.get(&code)?);
                reader.tree[id] = reader.entry(shape, &mut info)?;
                if let Some(&parent) = open.last() {
                    reader.tree[parent].children.push(id);
                }
                open.extend(shape.has_children.then_some(id));
            }
        }
        if !(1..DEEPEST_NESTING).contains(&open.len()) {
            break;
        }
    }
    let tree = reader.tree;
    let is_whole = open.is_empty() && tree.entries.iter().all(|entry| entry.tag != 0);
    (is_whole && info.is_at_end() && tree[Tree::ROOT].tag == tag::COMPILE_UNIT).then_some(tree)
}

/// The version and the size of an address.
fn header(info: &mut Stream) -> Option<(u64, u8)> {
    (info.fixed(4)? != Field::Number(0xffff_ffff)).then_some(())?;
    let version = info.number(2)?;
    let size = match version {
        4 => info.skip(4).and_then(|()| info.number(1))?,
        5 if info.number(1)? == 1 => info.number(1).filter(|_| info.skip(4).is_some())?,
        _ => return None,
    };
    matches!(size, 2 | 4 | 8).then_some((version, size as u8))
}

struct Reader<'a> {
    tree: Tree,
    /// By offset. An entry has its id from its first mention on.
    ids: FxHashMap<u64, EntryId>,
    addresses: Option<Stream<'a>>,
    locations: Option<Stream<'a>>,
    ranges: Option<Stream<'a>>,
    /// Where each table starts, by the attribute that says so.
    bases: FxHashMap<u64, Address>,
}

impl Tables for Reader<'_> {
    fn address_size(&self) -> usize {
        self.tree.address_size.into()
    }

    fn indexed_address(&mut self, index: u64) -> Option<Address> {
        let size = self.address_size();
        let table = self.addresses.as_mut()?;
        seek(table, self.bases.get(&at::ADDR_BASE)?, index, size)?;
        table.peek_address()
    }

    fn entry_at(&mut self, offset: u64) -> EntryId {
        let new = || self.tree.add(Entry::default());
        *self.ids.entry(offset).or_insert_with(new)
    }

    fn entry_in_section(&mut self, stream: &mut Stream) -> Option<EntryId> {
        let address = stream.peek_address().filter(|each| each.addend > 0)?;
        stream.skip(4)?;
        Some(self.entry_at(address.addend as u64))
    }
}

fn seek(table: &mut Stream, base: &Address, index: u64, size: usize) -> Option<()> {
    table.at = table.place_of(base)?;
    table.skip((index as usize).checked_mul(size)?)
}

fn fixed_address(stream: &mut Stream, size: usize) -> Option<Address> {
    stream
        .peek_address()
        .filter(|_| stream.skip(size).is_some())
}

/// The next span of a list of version 4.
fn plain_span(stream: &mut Stream, size: usize) -> Option<Option<Span>> {
    loop {
        let start = stream.peek_address();
        match stream.fixed(size)? {
            Field::Number(0) => return (stream.number(size)? == 0).then_some(None),
            Field::Number(all) if all == mask(8 * size as u8) => stream.skip(size)?,
            _ => return Some(Some([start?, fixed_address(stream, size)?])),
        }
    }
}

impl Reader<'_> {
    fn find_bases(&mut self, shape: &Abbreviation, info: &mut Stream) -> Option<()> {
        for &(name, form, _) in &shape.attributes {
            self.bases
                .extend(info.peek_address().map(|base| (name, base)));
            match form {
                form::ADDRX => drop(info.unsigned()?),
                _ => entries::skip_value(info, form, (self.address_size(), 4))?,
            }
        }
        Some(())
    }

    fn entry(&mut self, shape: &Abbreviation, info: &mut Stream) -> Option<Entry> {
        let mut entry = Entry {
            tag: shape.tag,
            ..Entry::default()
        };
        for &(name, form, constant) in &shape.attributes {
            let is_list = shape.tag != tag::COMPILE_UNIT || name == at::RANGES;
            let value = match form {
                form::IMPLICIT_CONST => Some(Value::Implicit(constant)),
                _ if [at::SIBLING, at::GNU_LOCVIEWS, at::GNU_ENTRY_VIEW].contains(&name) => {
                    entries::skip_value(info, form, (self.address_size(), 4)).map(|()| None)?
                }
                form::SEC_OFFSET if is_list => Some(self.list(name, fixed_address(info, 4)?)?),
                form::LOCLISTX | form::RNGLISTX => Some(self.indexed_list(name, info.unsigned()?)?),
                form::EXPRLOC => {
                    let length = info.unsigned()?;
                    self.expression(info, length)?.map(Value::Expression)
                }
                _ => Some(self.value(form, info)?),
            };
            entry.attributes.extend(value.map(|value| (name, value)));
        }
        entry.remove(&[at::LOCLISTS_BASE, at::RNGLISTS_BASE]);
        Some(entry)
    }

    /// The inner `None` stands for one that is not understood, and so is left out.
    fn expression(&mut self, stream: &mut Stream, length: u64) -> Option<Option<Expression>> {
        let start = stream.at;
        stream.skip(length as usize)?;
        let end = std::mem::replace(&mut stream.at, start);
        let expression = operations::read(stream, end, self);
        stream.at = end;
        Some(expression)
    }

    fn value(&mut self, form: u64, info: &mut Stream) -> Option<Value> {
        let (start, address) = (info.at, info.peek_address());
        let mut number = None;
        match form {
            form::REF1..=form::REF8 => {
                let offset = info.number(1 << (form - form::REF1))?;
                return Some(Value::Reference(self.entry_at(offset)));
            }
            form::REF_UDATA => return Some(Value::Reference(self.entry_at(info.unsigned()?))),
            form::REF_ADDR => return self.entry_in_section(info).map(Value::Reference),
            form::ADDRX => return self.indexed_address(info.unsigned()?).map(Value::Address),
            form::ADDRX1..=form::ADDRX4 => {
                let index = info.number((form - form::ADDRX1) as usize + 1)?;
                return self.indexed_address(index).map(Value::Address);
            }
            form::BLOCK | form::BLOCK1 | form::BLOCK2 | form::BLOCK4 => {
                let length = match form {
                    form::BLOCK => info.unsigned()?,
                    form::BLOCK1 => info.number(1)?,
                    form::BLOCK2 => info.number(2)?,
                    _ => info.number(4)?,
                };
                info.skip(length as usize)?;
            }
            form::DATA1 => number = info.fixed(1)?.number(),
            form::DATA2..=form::DATA8 => number = info.fixed(2 << (form - form::DATA2))?.number(),
            form::UDATA => number = info.unsigned(),
            form::SDATA => number = info.signed()?.try_into().ok(),
            _ => entries::skip_value(info, form, (self.address_size(), 4))?,
        }
        Some(Value::Verbatim {
            form,
            data: info.since(start)?,
            number,
            address,
        })
    }

    fn indexed_list(&mut self, name: u64, index: u64) -> Option<Value> {
        let (table, base) = match name {
            at::RANGES => (self.ranges.as_mut()?, at::RNGLISTS_BASE),
            _ => (self.locations.as_mut()?, at::LOCLISTS_BASE),
        };
        seek(table, self.bases.get(&base)?, index, 4)?;
        let start = table.peek_address()?;
        self.list(name, start)
    }

    fn list(&mut self, name: u64, start: Address) -> Option<Value> {
        let is_ranges = name == at::RANGES;
        let mut stream = match is_ranges {
            true => self.ranges.take()?,
            false => self.locations.take()?,
        };
        stream.at = stream.place_of(&start)?;
        let (mut spans, mut locations) = (Vec::new(), Vec::new());
        while let Some(span) = self.span(&mut stream, is_ranges)? {
            if is_ranges {
                spans.push(span);
                continue;
            }
            let length = match self.tree.version {
                5 => stream.unsigned()?,
                _ => stream.number(2)?,
            };
            locations.extend(
                self.expression(&mut stream, length)?
                    .map(|each| (span, each)),
            );
        }
        Some(if is_ranges {
            self.ranges = Some(stream);
            Value::Ranges(spans)
        } else {
            self.locations = Some(stream);
            Value::Locations(locations)
        })
    }

    /// The inner `None` is the end of the list. Bases are skipped, since each bound names its label.
    fn span(&mut self, stream: &mut Stream, is_ranges: bool) -> Option<Option<Span>> {
        let size = self.address_size();
        let distance = |stream: &mut Stream| fixed_address(stream, 1);
        if self.tree.version == 4 {
            return plain_span(stream, size);
        }
        loop {
            // Lists of locations have one more kind, for a default, which compilers do not use.
            let kind = stream.number(1)?;
            let span = match kind + u64::from(is_ranges && kind >= 5) {
                0 => return Some(None),
                1 => stream.unsigned().map(|_| None)?,
                6 => stream.skip(size).map(|()| None)?,
                2 => {
                    let start = self.indexed_address(stream.unsigned()?)?;
                    Some([start, self.indexed_address(stream.unsigned()?)?])
                }
                3 => Some([self.indexed_address(stream.unsigned()?)?, distance(stream)?]),
                4 => Some([distance(stream)?, distance(stream)?]),
                7 => Some([fixed_address(stream, size)?, fixed_address(stream, size)?]),
                8 => Some([fixed_address(stream, size)?, distance(stream)?]),
                _ => return None,
            };
            if span.is_some() {
                return Some(span);
            }
        }
    }
}
