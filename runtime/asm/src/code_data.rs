//! Data among the code that only serves an instruction: literals, and the tables of jumps.
//!
//! A load of a literal becomes an instruction with the value, and a jump gets the list of its labels.
//! Longer data becomes an island. The data is then absorbed, and is written anew with its function. An instruction that names any
//! other data by its distance is unclear, since nothing would keep it within reach.

use super::expression::{self, Evaluated, Name};
use super::reader::Reader;
use super::{
    Cursor, Kind, Marks, Operand, Operands, Source, Symbol, SymbolRef, data, islands, jump_tables,
    template,
};
use crate::machine::{
    LiteralLoad, Opcode, OperandKind, Relocation, RelocationId, Target, mask, sign_extend,
};
use rustc_hash::FxHashMap;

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
        let joined = jump_tables::join_lines(target, source);
        let code =
            Vec::from_iter((0..source.statements.len() as u32).filter(|&index| {
                is_own(source, index) && source.instruction(target, index).is_some()
            }));
        let mut entries = Vec::new();
        for (place, &index) in code.iter().enumerate() {
            entries.extend(
                jump_tables::absorb_table(
                    target,
                    source,
                    index,
                    code[place.saturating_sub(1)],
                    joined.get(&index).copied().unwrap_or_default(),
                )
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
        islands::absorb(target, source, &code);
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
        || lowering.inline_table(opcode).is_some()
        || lowering.address_tables.iter().any(|each| each.1 == opcode)
}

/// The statements of data from `first` on, up to anything else but a comment.
pub(super) fn data_from(source: &Source, first: u32) -> Vec<u32> {
    let rest = (first..)
        .zip(&source.statements[first as usize..])
        .filter(|each| each.1.kind != Kind::Blank);
    rest.map_while(|(index, each)| matches!(each.kind, Kind::Data(_)).then_some(index))
        .collect()
}

/// The size and the text of each value of a statement of data.
pub(super) fn values<'a>(
    target: &Target,
    source: &Source<'a>,
    index: u32,
) -> Option<(u8, Vec<&'a [u8]>)> {
    let mut text = Cursor::new(source.body(index));
    Some((data::value_size(target, text.name())?, data::items(text)))
}

/// Marks a label's data, the label, and the alignment before it.
pub(super) fn absorb(source: &mut Source, label: u32) {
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
        let (take_address, load_pair, next) = (literal.take_address?, literal.load_pair?, next?);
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
            match (value?, kind) {
                (Evaluated::Number(value), _) if text.is_at_end() => {
                    number |= (value as u64 & mask(8 * size)) << (8 * inside)
                }
                (Evaluated::Offset(symbol, addend), OperandKind::Immediate(id))
                    if size == bytes =>
                {
                    let is_spelt = |id: &RelocationId| {
                        let Relocation { prefix, suffix, .. } = target.isa[*id];
                        prefix.is_empty()
                            && (addend == 0 || suffix.is_empty())
                            && text
                                .rest()
                                .trim_ascii()
                                .eq_ignore_ascii_case(suffix.as_bytes())
                    };
                    let relocation =
                        Some(target.isa[id].relocations.iter().copied().find(is_spelt)?);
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
