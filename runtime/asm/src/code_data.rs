//! Data among the code that only serves an instruction: literals, and the tables of jumps.
//!
//! A load of a literal becomes an instruction with the value, and a jump gets the list of its labels.
//! The data is then absorbed, and is written anew with its function. An instruction that names any
//! other data by its distance is unclear, since nothing would keep it within reach.

use super::expression::{self, Evaluated, Name};
use super::reader::Reader;
use super::{
    Cursor, Kind, Marks, Operand, Operands, Reference, ReferenceKind, Source, Symbol, SymbolRef,
    data, template,
};
use crate::machine::{LiteralLoad, Opcode, OperandKind, Target, mask, sign_extend};
use rustc_hash::FxHashMap;

/// The table that follows a jump.
#[derive(Debug)]
pub struct Table {
    pub label: Symbol,
    /// The label of each entry.
    pub targets: Vec<Symbol>,
}

/// What a statement is to become, once it is known that all who name its pool can do without that.
struct Load {
    index: u32,
    opcode: Opcode,
    operands: Operands,
}

impl Reader<'_, '_> {
    pub(super) fn absorb_data(&mut self) {
        let (target, source) = (self.target, &mut self.source);
        if !target.isa.lowering.has_data_in_code() {
            return;
        }
        let is_own = |source: &Source, index: u32| {
            !source.statements[index as usize]
                .marks
                .has(Marks::INLINE_ASSEMBLY)
        };
        let code =
            Vec::from_iter((0..source.statements.len() as u32).filter(|&index| {
                is_own(source, index) && source.instruction(target, index).is_some()
            }));
        let mut entries = Vec::new();
        for (place, &index) in code.iter().enumerate() {
            entries.extend(
                absorb_table(target, source, index, code[place.saturating_sub(1)])
                    .into_iter()
                    .flatten(),
            );
        }
        absorb_pools(target, source, &code, &self.predicates.literals);
        let statements = &source.statements;
        source.references.retain(|each| {
            !statements[each.statement as usize]
                .marks
                .has(Marks::ABSORBED)
        });
        source.references.extend(entries);
        source.references.sort_by_key(|each| each.statement);
        for index in code {
            if source
                .instruction(target, index)
                .is_some_and(|each| needs_data_nearby(target, each.0))
                && !source.tables.contains_key(&index)
            {
                source.mark(index, Marks::UNCLEAR);
            }
        }
    }
}

fn needs_data_nearby(target: &Target, opcode: Opcode) -> bool {
    let (info, lowering) = (target.info(opcode), &target.isa.lowering);
    let is_near = |(slot, each): (usize, &crate::machine::OperandSlot)| {
        info.destination_slot() != Some(slot)
            && matches!(each.kind, OperandKind::Address(id) if target.isa[id].reach.is_some())
    };
    info.record.operands.iter().enumerate().any(is_near)
        || lowering
            .inline_tables
            .iter()
            .any(|each| each.jump == opcode)
        || lowering.address_tables.iter().any(|each| each.1 == opcode)
}

/// The statements of data from `first` on, up to anything else but a comment.
fn data_from(source: &Source, first: u32) -> Vec<u32> {
    let rest = (first..)
        .zip(&source.statements[first as usize..])
        .filter(|each| each.1.kind != Kind::Blank);
    rest.map_while(|(index, each)| matches!(each.kind, Kind::Data(_)).then_some(index))
        .collect()
}

/// The size and the text of each value of a statement of data.
fn values<'a>(target: &Target, source: &Source<'a>, index: u32) -> Option<(u8, Vec<&'a [u8]>)> {
    let mut text = Cursor::new(source.body(index));
    Some((data::value_size(target, text.name())?, data::items(text)))
}

/// Marks a label's data, the label, and the alignment before it.
fn absorb(source: &mut Source, label: u32) {
    let is_blank = |index: &u32| source.statements[*index as usize].kind == Kind::Blank;
    let before = (0..label).rev().find(|index| !is_blank(index));
    let alignment =
        before.filter(|&index| matches!(source.statements[index as usize].kind, Kind::Align(_)));
    for index in data_from(source, label + 1)
        .into_iter()
        .chain([label])
        .chain(alignment)
    {
        source.mark(index, Marks::ABSORBED);
    }
}

/// Gives the references of the table after the jump at `index`, if it has one. `previous` is the instruction before.
fn absorb_table(
    target: &Target,
    source: &mut Source,
    index: u32,
    previous: u32,
) -> Option<Vec<Reference>> {
    let lowering = &target.isa.lowering;
    let (opcode, operands) = source.instruction(target, index)?;
    let inline = lowering
        .inline_tables
        .iter()
        .find(|each| each.jump == opcode);
    let addressed = lowering.address_tables.iter().find(|each| each.1 == opcode);
    (source.is_compiler_output && (inline.is_some() || addressed.is_some())).then_some(())?;
    let is_passive = |kind| {
        matches!(kind, Kind::Blank | Kind::LineNumber | Kind::Label(_))
            || (inline.is_none() && matches!(kind, Kind::Align(_)))
    };
    let between = (index..)
        .zip(&source.statements[index as usize..])
        .skip(1)
        .take_while(|each| is_passive(each.1.kind));
    let (at, label) = between
        .filter_map(|(at, each)| match each.kind {
            Kind::Label(symbol) => Some((at, symbol)),
            _ => None,
        })
        .last()?;
    source.symbols[label].is_temporary().then_some(())?;
    if let Some(&(take_address, _)) = addressed {
        let (given, its) = source.instruction(target, previous)?;
        let named = its.get(1)?.symbol()?;
        let is_adjacent =
            (previous + 1..index).all(|at| source.statements[at as usize].kind == Kind::Blank);
        (is_adjacent
            && given == take_address
            && its[0] == operands[0]
            && its[0] != operands[1]
            && (named.symbol, named.addend) == (label, 0))
            .then_some(())?;
    }
    // An entry must count from the table's start. That is tried with made-up addresses.
    let (start, distance) = (0x1000, 0x60);
    let expected = inline.map_or(
        start + distance + i64::from(lowering.code_address_tag),
        |each| distance / i64::from(each.scale),
    );
    let mut references = Vec::new();
    for statement in data_from(source, at + 1) {
        let (size, items) = values(target, source, statement)?;
        (i32::from(size) == inline.map_or(target.word_bytes(), |each| each.entry_bytes.into()))
            .then_some(())?;
        for item in items {
            let mut named = None;
            let value = expression::parse(&mut Cursor::new(item), &mut |name| {
                let Name::Plain(name) = name else { return None };
                let symbol = source.symbols.find(name)?;
                let defined_at = source.symbols[symbol].defined_at?;
                Some(Evaluated::Number(match named.get_or_insert(symbol) {
                    first if *first == symbol => start + distance,
                    _ if (index..=at).contains(&defined_at) => start,
                    _ if (previous..index).contains(&defined_at) => {
                        start - i64::from(target.isa[opcode].size)
                    }
                    _ => return None,
                }))
            });
            (value? == Evaluated::Number(expected)).then_some(())?;
            references.push(Reference {
                symbol: named?,
                statement,
                table: Some(label),
                kind: ReferenceKind::Entry(target.word_bytes() as u8),
            });
        }
    }
    let after = references.last()?.statement + 1;
    if addressed.is_some() {
        // The first register only served to find the table.
        let (widest, only) = (lowering.inline_tables.last()?.jump, [operands[1]]);
        source.set_instruction(index, widest, &only);
        source.statements[previous as usize].kind = Kind::Harmless;
        source.mark(previous, Marks::ABSORBED);
    }
    source.mark(index, Marks::BOUND);
    absorb(source, at);
    if source
        .statements
        .get(after as usize)
        .is_some_and(|each| matches!(each.kind, Kind::Align(..=2)))
    {
        source.mark(after, Marks::ABSORBED);
    }
    source.tables.insert(
        index,
        Table {
            label,
            targets: references.iter().map(|each| each.symbol).collect(),
        },
    );
    Some(references)
}

fn absorb_pools(target: &Target, source: &mut Source, code: &[u32], conditions: &[(u32, u8)]) {
    // For each label, what its loads become, unless something else names it too.
    let mut pools = FxHashMap::<Symbol, Option<Vec<Load>>>::default();
    for (place, &index) in code.iter().enumerate() {
        let Some((_, operands)) = source.instruction(target, index) else {
            continue;
        };
        for reference in operands.iter().filter_map(|operand| operand.symbol()) {
            let pool = pools.entry(reference.symbol).or_insert(Some(Vec::new()));
            let loads = pool
                .as_ref()
                .and_then(|_| loads(target, source, index, code.get(place + 1).copied()));
            *pool = pool
                .take()
                .zip(loads)
                .map(|(old, new)| old.into_iter().chain(new).collect());
        }
    }
    for reference in &source.references {
        pools.remove(&reference.symbol);
    }
    let mut absorbed = Vec::from_iter(
        pools
            .into_iter()
            .filter_map(|(label, loads)| Some((source.symbols[label].defined_at?, loads?))),
    );
    absorbed.sort_unstable_by_key(|each| each.0);
    for (label, loads) in absorbed {
        absorb(source, label);
        for Load {
            index,
            mut opcode,
            mut operands,
        } in loads
        {
            if let Ok(place) = conditions.binary_search_by_key(&index, |each| each.0) {
                opcode = target
                    .info(opcode)
                    .conditional
                    .expect("it was found to have one");
                operands.push(Operand::Imm(conditions[place].1.into()));
            }
            source.set_instruction(index, opcode, &operands);
            source.mark(index, Marks::BOUND);
            source.literals.push((index, label));
        }
    }
}

/// What the instruction at `index` becomes, with the `next` one if that takes part.
fn loads(target: &Target, source: &Source, index: u32, next: Option<u32>) -> Option<Vec<Load>> {
    let (opcode, operands) = source.instruction(target, index)?;
    let (label, registers) = operands.split_last()?;
    let load = |literal: &LiteralLoad, index: u32, registers: &[Operand], offset: i32| {
        let kind = target.isa[literal.constant].operands.last()?.kind;
        let value = literal_at(target, source, label.symbol()?, offset, literal.bytes, kind)?;
        Some(Load {
            index,
            opcode: literal.constant,
            operands: registers.iter().copied().chain([value]).collect(),
        })
    };
    target.isa.lowering.literals.iter().find_map(|literal| {
        if literal.load == opcode {
            return Some(vec![load(literal, index, registers, 0)?]);
        }
        let ((take_address, load_pair), next) = literal.pair.zip(next)?;
        let (following, its) = source.instruction(target, next)?;
        let is_adjacent =
            (index + 1..next).all(|at| source.statements[at as usize].kind == Kind::Blank);
        (is_adjacent
            && (opcode, following) == (take_address, load_pair)
            && its[2..] == [registers[0], Operand::Imm(0)]
            && its[0] != its[1])
            .then_some(())?;
        let own = its[..2].iter().position(|each| *each == registers[0])?;
        let half = |place: usize, index| {
            load(
                literal,
                index,
                &its[place..=place],
                place as i32 * i32::from(literal.bytes),
            )
        };
        Some(vec![half(own, index)?, half(1 - own, next)?])
    })
}

/// The value of so many bytes at an offset from a label, as an operand of this kind.
fn literal_at(
    target: &Target,
    source: &Source,
    label: SymbolRef,
    offset: i32,
    bytes: u8,
    kind: OperandKind,
) -> Option<Operand> {
    let (symbols, at) = (&source.symbols, source.symbols[label.symbol].defined_at?);
    // A person may patch data in the code.
    let is_constant = symbols
        .stem(label.symbol)
        .is_some_and(|stem| source.is_compiler_output || stem.starts_with(b"tdopt"));
    (is_constant
        && !symbols[label.symbol].is_replaceable()
        && label.relocation.is_none()
        && !target.isa.is_big_endian)
        .then_some(())?;
    let wanted = label.addend.checked_add(offset)?;
    let (mut place, mut number) = (0, 0);
    for statement in data_from(source, at + 1) {
        let (size, items) = values(target, source, statement)?;
        for item in items {
            let inside = place - wanted;
            place += i32::from(size);
            if place <= wanted {
                continue;
            }
            (inside >= 0 && inside + i32::from(size) <= bytes.into()).then_some(())?;
            let mut text = Cursor::new(item);
            let value = expression::parse(&mut text, &mut |name| match name {
                Name::Plain(name) => symbols
                    .find(name)
                    .filter(|&each| name != b"." && symbols[each].assignments <= 1)
                    .map(|each| Evaluated::Offset(each, 0)),
                Name::Numeric(..) => None,
            });
            match (value.filter(|_| text.is_at_end())?, kind) {
                (Evaluated::Number(value), _) => {
                    number |= (value as u64 & mask(8 * size)) << (8 * inside)
                }
                (Evaluated::Offset(symbol, addend), OperandKind::Immediate(id))
                    if size == bytes =>
                {
                    let relocation = Some(*target.isa[id].relocations.first()?);
                    return Some(Operand::Symbol(SymbolRef {
                        symbol,
                        addend: addend.try_into().ok()?,
                        relocation,
                    }));
                }
                _ => return None,
            }
            if place - wanted == i32::from(bytes) {
                return template::fit(target, kind, Operand::Imm(sign_extend(number, 8 * bytes)));
            }
        }
    }
    None
}
