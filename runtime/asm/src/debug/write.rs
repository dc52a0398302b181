//! Writes a [`Tree`] in the place of the sections that it was read from.
//!
//! Every reference has a fixed size, so the entries are spelt once to find their offsets and once more
//! to use them.

use super::codes::{at, form, op};
use super::stream::{Stream, leb};
use super::{Address, Datum, Entry, EntryId, Operation, Span, Tree, Value};
use crate::machine::Target;
use crate::{Edits, Kind, Source};
use rustc_hash::FxHashMap;
use std::fmt::Write;

/// `tree` must come from `source`. New labels start with `prefix`.
pub fn write(
    target: &Target,
    source: &Source,
    tree: &Tree,
    prefix: &str,
    edits: &mut Edits,
) -> Option<()> {
    let mut writer = Writer {
        tree,
        prefix,
        is_big_endian: target.isa.is_big_endian,
        offsets: vec![0; tree.entries.len()],
        shapes: FxHashMap::default(),
        abbreviations: Spelt::default(),
        lists: None,
    };
    let header = if tree.version == 5 { 12 } else { 11 };
    let spell = |writer: &mut Writer| {
        let mut info = Spelt {
            size: header,
            ..Spelt::default()
        };
        writer.entry(Tree::ROOT, &mut info);
        info
    };
    spell(&mut writer);
    writer.lists = Some(Default::default());
    let info = spell(&mut writer);
    let (size, [locations, ranges]) = (info.size, writer.lists.take()?);
    writer.abbreviations.bytes([0]);

    let number = |name: &str| {
        let mut sections = source.sections.iter();
        Some(sections.position(|each| each.name == name.as_bytes())? as u32)
    };
    let stream = Stream::of(target, source, number(".debug_info")?)?;
    let (length, entries) = (
        stream.statements(0..4)?,
        stream.statements(header..stream.len())?,
    );
    let start = format!("{prefix}unit:\n\t.4byte\t{:#x}\n", size - 4);
    let data_of = |section: Option<u32>| {
        let statements = (0..).zip(&source.statements);
        let own = statements.filter(|each| Some(each.1.section) == section);
        Vec::from_iter(
            own.filter(|each| matches!(each.1.kind, Kind::Data(_)))
                .map(|each| each.0),
        )
    };
    for (statements, text) in [
        (length, start),
        (entries, info.finish()),
        (
            data_of(number(".debug_abbrev")),
            writer.abbreviations.finish(),
        ),
    ] {
        edits.insert(*statements.first()?, text.as_bytes());
        statements.iter().for_each(|&index| edits.remove(index));
    }
    let names = match tree.version {
        5 => [".debug_loclists", ".debug_rnglists"],
        _ => [".debug_loc", ".debug_ranges"],
    };
    for (name, lists) in names.into_iter().zip([locations, ranges]) {
        let section = number(name);
        for (index, statement) in (0..).zip(&source.statements) {
            if Some(statement.section) == section && statement.kind != Kind::SwitchSection {
                edits.remove(index);
            }
        }
        if lists.size > 0 {
            let mut text = format!("\t.section\t{name},\"\",%progbits\n");
            if tree.version == 5 {
                let (length, size) = (lists.size + 8, tree.address_size);
                _ = write!(
                    text,
                    "\t.4byte\t{length:#x}\n\t.2byte 5\n\t.byte\t{size}, 0\n\t.4byte 0\n"
                );
            }
            edits.insert(
                source.statements.len() as u32,
                (text + &lists.finish()).as_bytes(),
            );
        }
    }
    Some(())
}

/// Directives, and the number of bytes that they spell.
#[derive(Default)]
struct Spelt {
    text: String,
    size: usize,
    /// The last line is a list of bytes, and has no end yet.
    is_open: bool,
}

impl Spelt {
    fn bytes(&mut self, bytes: impl IntoIterator<Item = u8>) {
        for byte in bytes {
            let lead = if self.is_open { "," } else { "\t.byte\t" };
            _ = write!(self.text, "{lead}{byte}");
            (self.size, self.is_open) = (self.size + 1, true);
        }
    }

    fn end_line(&mut self) {
        self.text
            .extend(std::mem::take(&mut self.is_open).then_some('\n'));
    }

    fn line(&mut self, size: usize, line: std::fmt::Arguments) {
        self.end_line();
        _ = writeln!(self.text, "{line}");
        self.size += size;
    }

    fn unsigned(&mut self, number: u64) {
        self.bytes(leb(number, false));
    }

    fn signed(&mut self, number: i64) {
        self.bytes(leb(number as u64, true));
    }

    fn data(&mut self, data: &[Datum]) {
        for datum in data {
            match datum {
                Datum::Byte(byte) => self.bytes([*byte]),
                Datum::Line(size, line) => self.line((*size).into(), format_args!("\t{line}")),
            }
        }
    }

    fn append(&mut self, other: Spelt) {
        if other.size > 0 {
            self.end_line();
            self.text += &other.text;
            (self.size, self.is_open) = (self.size + other.size, other.is_open);
        }
    }

    fn finish(mut self) -> String {
        self.end_line();
        self.text
    }
}

impl std::fmt::Display for Address {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.addend {
            0 => write!(out, "{}", self.label),
            addend => write!(out, "{}{addend:+}", self.label),
        }
    }
}

/// A tag, whether there are children, and each attribute with its form and implicit constant.
type Shape = (u64, bool, Vec<(u64, u64, i64)>);

struct Writer<'a> {
    tree: &'a Tree,
    prefix: &'a str,
    is_big_endian: bool,
    offsets: Vec<u32>,
    shapes: FxHashMap<Shape, u64>,
    abbreviations: Spelt,
    /// Those of locations and those of ranges, once the offsets are known.
    lists: Option<[Spelt; 2]>,
}

impl Writer<'_> {
    fn fixed(&self, out: &mut Spelt, size: usize, number: u64) {
        let mut bytes = number.to_le_bytes();
        if self.is_big_endian {
            bytes[..size].reverse();
        }
        out.bytes(bytes[..size].iter().copied());
    }

    fn address(&self, out: &mut Spelt, address: &dyn std::fmt::Display) {
        let size = self.tree.address_size;
        out.line(size.into(), format_args!("\t.{size}byte\t{address}"));
    }

    fn abbreviation(&mut self, entry: &Entry) -> u64 {
        let described = entry.attributes.iter().map(|(name, value)| match *value {
            Value::Verbatim { form, .. } => (*name, form, 0),
            Value::Implicit(constant) => (*name, form::IMPLICIT_CONST, constant),
            Value::Reference(_) => (*name, form::REF4, 0),
            Value::Address(_) => (*name, form::ADDR, 0),
            Value::Expression(_) => (*name, form::EXPRLOC, 0),
            Value::Locations(_) | Value::Ranges(_) => (*name, form::SEC_OFFSET, 0),
        });
        let shape = (entry.tag, !entry.children.is_empty(), described.collect());
        let (code, out) = (self.shapes.len() as u64 + 1, &mut self.abbreviations);
        *self
            .shapes
            .entry(shape)
            .or_insert_with_key(|(tag, has_children, attributes)| {
                for number in [code, *tag, u64::from(*has_children)] {
                    out.unsigned(number);
                }
                for &(name, form, constant) in attributes {
                    out.unsigned(name);
                    out.unsigned(form);
                    if form == form::IMPLICIT_CONST {
                        out.signed(constant);
                    }
                }
                out.bytes([0, 0]);
                out.end_line();
                code
            })
    }

    fn entry(&mut self, id: EntryId, out: &mut Spelt) {
        let entry = &self.tree[id];
        self.offsets[id.0 as usize] = out.size as u32;
        out.end_line();
        out.unsigned(self.abbreviation(entry));
        for (_, value) in &entry.attributes {
            match value {
                Value::Verbatim { data, .. } => out.data(data),
                Value::Implicit(_) => {}
                Value::Reference(entry) => self.fixed(out, 4, self.offset(Some(*entry))),
                Value::Address(address) => self.address(out, address),
                Value::Expression(expression) => self.counted(out, expression),
                Value::Locations(list) => {
                    self.list(out, 0, list.iter().map(|each| (&each.0, Some(&each.1[..]))))
                }
                Value::Ranges(spans) => self.list(out, 1, spans.iter().map(|span| (span, None))),
            }
        }
        for &child in &entry.children {
            self.entry(child, out);
        }
        out.bytes(entry.children.first().map(|_| 0));
    }

    fn offset(&self, entry: Option<EntryId>) -> u64 {
        entry.map_or(0, |id| self.offsets[id.0 as usize].into())
    }

    fn list<'i>(
        &mut self,
        info: &mut Spelt,
        section: usize,
        items: impl Iterator<Item = (&'i Span, Option<&'i [Operation]>)>,
    ) {
        let label = format!("{}list{}", self.prefix, info.size);
        info.line(4, format_args!("\t.4byte\t{label}"));
        let Some(mut lists) = self.lists.take() else {
            return;
        };
        let (out, has_kinds) = (&mut lists[section], self.tree.version == 5);
        let base = self.tree[Tree::ROOT]
            .get(at::LOW_PC)
            .and_then(Value::address);
        out.line(0, format_args!("{label}:"));
        // In version 4 an empty span at the base would end the list.
        for (span, expression) in items.filter(|(span, _)| span[0] != span[1]) {
            let spelt = expression.map(|expression| self.expression(expression));
            if spelt
                .as_ref()
                .is_some_and(|each| each.size > u16::MAX.into())
            {
                continue;
            }
            out.bytes(has_kinds.then_some(if spelt.is_some() { 7 } else { 6 }));
            for bound in span {
                match base.filter(|_| !has_kinds) {
                    Some(base) => self.address(out, &format_args!("{bound}-{base}")),
                    None => self.address(out, bound),
                }
            }
            if let Some(spelt) = spelt {
                match has_kinds {
                    true => out.unsigned(spelt.size as u64),
                    false => self.fixed(out, 2, spelt.size as u64),
                }
                out.append(spelt);
            }
        }
        let end = if has_kinds {
            1
        } else {
            2 * self.tree.address_size
        };
        out.bytes((0..end).map(|_| 0));
        self.lists = Some(lists);
    }

    fn counted(&self, out: &mut Spelt, expression: &[Operation]) {
        let spelt = self.expression(expression);
        out.unsigned(spelt.size as u64);
        out.append(spelt);
    }

    fn expression(&self, expression: &[Operation]) -> Spelt {
        let has_jumps = expression
            .iter()
            .any(|each| matches!(each, Operation::Jump(..)));
        let (mut starts, mut out) = (vec![0; expression.len() + 1], Spelt::default());
        for _ in 0..=u8::from(has_jumps) {
            out = Spelt::default();
            for (place, operation) in expression.iter().enumerate() {
                self.operation(&mut out, operation, &starts);
                starts[place + 1] = out.size;
            }
        }
        out
    }

    fn code(&self, out: &mut Spelt, code: u8) {
        let older = op::FROM_GNU.iter().find(|each| each.0 == code);
        out.bytes([older
            .filter(|_| self.tree.version < 5)
            .map_or(code, |each| each.1)]);
    }

    /// An offset as a LEB128 number of four bytes, whatever its value.
    fn padded(&self, out: &mut Spelt, entry: Option<EntryId>) {
        let offset = self.offset(entry);
        out.bytes((0..4).map(|at| (offset >> (7 * at)) as u8 & 0x7f | u8::from(at < 3) << 7));
    }

    fn operation(&self, out: &mut Spelt, operation: &Operation, starts: &[usize]) {
        let register = |out: &mut Spelt, number: u16, short: u8, long: u8| match number {
            0..32 => out.bytes([short + number as u8]),
            _ => out.bytes([long].into_iter().chain(leb(number.into(), false))),
        };
        let with =
            |code: u8, number: u64, is_signed| [code].into_iter().chain(leb(number, is_signed));
        match *operation {
            Operation::Plain(code) => out.bytes([code]),
            Operation::Number(number @ 0..32) => out.bytes([op::LIT0 + number as u8]),
            Operation::Number(number) => out.bytes(with(op::CONSTS, number as u64, true)),
            Operation::Address(ref address) => {
                out.bytes([op::ADDR]);
                self.address(out, address);
            }
            Operation::AddNumber(number) => out.bytes(with(op::PLUS_UCONST, number, false)),
            Operation::Register(number) => register(out, number, op::REG0, op::REGX),
            Operation::Based(number, offset) => {
                register(out, number, op::BREG0, op::BREGX);
                out.signed(offset);
            }
            Operation::FrameBased(offset) => out.bytes(with(op::FBREG, offset as u64, true)),
            Operation::TypedRegister(number, entry) => {
                self.code(out, op::REGVAL_TYPE);
                out.unsigned(number.into());
                self.padded(out, Some(entry));
            }
            Operation::Load(size) if size == self.tree.address_size => out.bytes([op::DEREF]),
            Operation::Load(size) => out.bytes([op::DEREF_SIZE, size]),
            Operation::Piece(size) => out.bytes(with(op::PIECE, size, false)),
            Operation::EntryValue(ref inner) => {
                self.code(out, op::ENTRY_VALUE);
                self.counted(out, inner);
            }
            Operation::Jump(code, to) => {
                out.bytes([code]);
                self.fixed(out, 2, starts[to].wrapping_sub(out.size + 2) as u64);
            }
            Operation::Group(ref inner) => {
                inner.iter().for_each(|each| self.operation(out, each, &[]))
            }
            Operation::Naming {
                code,
                ref before,
                entry,
                ref after,
            } => {
                self.code(out, code);
                out.data(before);
                match code {
                    op::IMPLICIT_POINTER | op::GNU_VARIABLE_VALUE => {
                        let (prefix, offset) = (self.prefix, self.offset(entry));
                        out.line(4, format_args!("\t.4byte\t{prefix}unit+{offset}"));
                    }
                    op::GNU_PARAMETER_REF => self.fixed(out, 4, self.offset(entry)),
                    _ => self.padded(out, entry),
                }
                out.data(after);
            }
            Operation::Verbatim(code, ref operands) => {
                out.bytes([code]);
                out.data(operands);
            }
        }
    }
}
