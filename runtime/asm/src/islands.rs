//! A compiler's constant among the code whose address is taken: a string, or a table of any kind.
//!
//! The passes see its address as one more constant. It keeps its label, and is written in a pool.

use super::code_data::{self, values};
use super::expression::{self, Evaluated, Name};
use super::{Cursor, Kind, Marks, Operand, ReferenceKind, Source, Symbol, SymbolRef, data};
use crate::machine::{LiteralLoad, OperandKind, Target};
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;

/// `code` has the compiler's own instructions, whose literals are absorbed.
pub(super) fn absorb(target: &Target, source: &mut Source, code: &[u32]) {
    let mut literals = target.isa.lowering.literals.iter();
    let Some(literal) =
        literals.find(|each| each.take_address.is_some() && source.is_compiler_output)
    else {
        return;
    };
    let mut users = BTreeMap::<Symbol, Vec<u32>>::new();
    for &index in code {
        let operands = source
            .instruction(target, index)
            .into_iter()
            .flat_map(|each| each.1);
        for reference in operands.filter_map(|operand| operand.symbol()) {
            users.entry(reference.symbol).or_default().push(index);
        }
    }
    let named = FxHashSet::from_iter(source.references.iter().map(|each| each.symbol));
    for (label, users) in users.into_iter().filter(|each| !named.contains(&each.0)) {
        let Some(at) = source.symbols[label].defined_at else {
            continue;
        };
        let is_user = |&index: &u32| {
            let opcode = source.instruction(target, index).map(|each| each.0);
            source.statements[index as usize].section == source.statements[at as usize].section
                && (opcode == literal.take_address || opcode == Some(literal.constant))
        };
        let Some(bytes) = users
            .iter()
            .all(is_user)
            .then(|| size(target, source, label))
            .flatten()
        else {
            continue;
        };
        source.symbols[label].island = Some(bytes);
        code_data::absorb(source, at);
        list_code_labels(target, source, label);
        for index in users {
            as_constant(target, source, literal, index);
            source.literals.push((index, at));
        }
    }
}

/// That of the data after a label, if it means the same in any pool.
fn size(target: &Target, source: &Source, label: Symbol) -> Option<u32> {
    let (info, statements) = (&source.symbols[label], source.data_after(label));
    let at = info.defined_at? as usize;
    let before = source.statements[..at]
        .iter()
        .rfind(|each| each.kind != Kind::Blank)?;
    let is_aligned_more =
        matches!(before.kind, Kind::Align(bytes) if bytes > target.word_bytes() as u32);
    let is_taken = source.statements[at]
        .marks
        .has(Marks::INLINE_ASSEMBLY.with(Marks::ABSORBED));
    (info.is_temporary() && !statements.is_empty() && !is_aligned_more && !is_taken)
        .then_some(())?;
    let size_of = |&index: &u32| {
        let Some((size, items)) = values(target, source, index) else {
            let mut text = Cursor::new(source.body(index));
            return Some(data::spelt_out(text.name(), text)?.len() as u32);
        };
        let is_placeless = items.iter().all(|item| value(source, item).is_some());
        is_placeless.then_some(u32::from(size) * items.len() as u32)
    };
    statements.iter().map(size_of).sum()
}

/// A number, or a symbol and what is added to it.
fn value(source: &Source, item: &[u8]) -> Option<Evaluated> {
    let value = expression::parse(&mut Cursor::new(item), &mut |name| match name {
        Name::Plain(name) if name != b"." => Some(Evaluated::Offset(source.symbols.find(name)?, 0)),
        _ => None,
    });
    value.filter(|value| matches!(value, Evaluated::Number(_) | Evaluated::Offset(..)))
}

/// The address of code has a tag, and is then no offset from its label.
fn list_code_labels(target: &Target, source: &mut Source, island: Symbol) {
    let tag = i64::from(target.isa.lowering.code_address_tag);
    let section = source.definition(island).map(|each| each.section);
    for index in source.data_after(island) {
        let Some((size, items)) = values(target, source, index) else {
            continue;
        };
        let is_code = |item: &&[u8]| {
            matches!(value(source, item), Some(Evaluated::Offset(label, addend))
                if addend == tag && source.definition(label).map(|each| each.section) == section)
        };
        if items.iter().all(is_code) {
            let first = source
                .references
                .partition_point(|each| each.statement < index);
            let own = source.references[first..]
                .iter_mut()
                .take_while(|each| each.statement == index);
            own.for_each(|each| each.kind = ReferenceKind::Entry(size));
        }
    }
}

fn as_constant(target: &Target, source: &mut Source, literal: &LiteralLoad, index: u32) {
    let kind = target.isa[literal.constant]
        .operands
        .last()
        .map(|slot| slot.kind);
    if let (Some((_, &[to, Operand::Symbol(label)])), Some(OperandKind::Immediate(id))) =
        (source.instruction(target, index), kind)
    {
        let relocation = label
            .relocation
            .or(target.isa[id].relocations.first().copied());
        source.set_instruction(
            index,
            literal.constant,
            &[
                to,
                Operand::Symbol(SymbolRef {
                    relocation,
                    ..label
                }),
            ],
        );
        source.mark(index, Marks::BOUND);
    }
}
