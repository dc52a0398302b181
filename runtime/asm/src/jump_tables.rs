//! Reads a jump and the table that follows it as one instruction with a list of labels.

use super::code_data::{absorb, data_from, values};
use super::expression::{self, Evaluated, Name};
use super::{Cursor, Kind, Marks, Reference, ReferenceKind, Source, Symbol};
use crate::machine::{InlineTable, OperandKind, Reg, RegSet, Target};
use rustc_hash::FxHashMap;

/// The table that follows a jump.
#[derive(Debug)]
pub struct Table {
    pub label: Symbol,
    /// The label of each entry.
    pub targets: Vec<Symbol>,
    /// What the text overwrites to find it, besides the jump's own outputs.
    pub scratch: RegSet,
}

fn is_passive(kind: Kind) -> bool {
    matches!(
        kind,
        Kind::Blank | Kind::LineNumber | Kind::Label(_) | Kind::Align(_)
    )
}

/// What stands for the variables in the text of a jump.
#[derive(Clone, Copy, Default)]
pub(super) struct Named {
    index: Option<Reg>,
    scratch: Option<Reg>,
    table: Option<Symbol>,
}

/// Makes the last line of each jump that is spelt out that jump, and absorbs the others.
pub(super) fn join_lines(target: &Target, source: &mut Source) -> FxHashMap<u32, Named> {
    let kinds = target.isa.lowering.inline_tables.iter();
    let texts = kinds.flat_map(|kind| [(kind, kind.lines), (kind, kind.other_lines)]);
    let mut texts =
        Vec::from_iter(texts.filter(|each| !each.1.is_empty() && source.is_compiler_output));
    // One text may end with another.
    texts.sort_by_key(|each| std::cmp::Reverse(each.1.len()));
    let is_active =
        |&index: &u32| !texts.is_empty() && !is_passive(source.statements[index as usize].kind);
    let active = Vec::from_iter((0..source.statements.len() as u32).filter(is_active));
    let mut joined = FxHashMap::default();
    for place in 1..active.len() {
        let [last, next] = [place - 1, place].map(|at| source.statements[active[at] as usize].kind);
        if matches!(last, Kind::Data(_)) || !matches!(next, Kind::Data(_)) {
            continue;
        }
        let spelt = texts.iter().find_map(|&(kind, text)| {
            let lines = &active[place.checked_sub(text.len())?..place];
            Some((kind, lines, recognize(target, source, kind, text, lines)?))
        });
        if let Some((kind, lines, (index, named))) = spelt {
            join(source, kind, lines, index);
            joined.insert(active[place - 1], named);
        }
    }
    joined
}

/// The register of the index, and all that is named, if these statements have the text of a jump.
fn recognize(
    target: &Target,
    source: &Source,
    kind: &InlineTable,
    text: &[&str],
    lines: &[u32],
) -> Option<(Reg, Named)> {
    let OperandKind::Register(class) = target.isa[kind.jump].operands[0].kind else {
        return None;
    };
    let mut named = Named::default();
    for (text, &index) in text.iter().zip(lines) {
        (!source.statements[index as usize]
            .marks
            .has(Marks::INLINE_ASSEMBLY))
        .then_some(())?;
        let (mut wanted, mut found) = (
            Cursor::new(text.as_bytes()),
            Cursor::new(source.body(index)),
        );
        while let Some(byte) = wanted.peek() {
            let mut register = |slot: &mut Option<Reg>| {
                let reg = target.register_in(class, found.name())?;
                Some(*slot.get_or_insert(reg) == reg)
            };
            let is_same = match wanted.name() {
                b"" => wanted.eat(byte) && found.eat(byte),
                b"$index" => register(&mut named.index)?,
                b"$scratch" => register(&mut named.scratch)?,
                b"$table" => named
                    .table
                    .replace(source.symbols.find(found.name())?)
                    .is_none(),
                word => found.name() == word,
            };
            is_same.then_some(())?;
        }
        found.is_at_end().then_some(())?;
    }
    let index = named.index.or(target.isa[class].set.iter().next())?;
    (named.scratch != Some(index)).then_some((index, named))
}

fn join(source: &mut Source, kind: &InlineTable, lines: &[u32], index: Reg) {
    let (first, last) = (lines[0], lines[lines.len() - 1]);
    let before = (0..first).rfind(|&at| {
        !matches!(
            source.statements[at as usize].kind,
            Kind::Blank | Kind::LineNumber
        )
    });
    // The compiler aligns the jump so that the table needs no padding.
    let alignment =
        before.filter(|&at| matches!(source.statements[at as usize].kind, Kind::Align(_)));
    for at in alignment.into_iter().chain(first..=last) {
        let statement = &mut source.statements[at as usize];
        statement.marks.set(Marks::UNCLEAR, false);
        match statement.kind {
            Kind::Blank | Kind::LineNumber => continue,
            Kind::Label(_) => statement.marks.set(Marks::BOUND, true),
            _ => {
                statement.kind = Kind::Harmless;
                statement.marks.set(Marks::ABSORBED, at != last);
            }
        }
        let line = statement.line;
        source.warnings.retain(|each| each.line != line);
    }
    source.references.retain(|each| each.statement != last);
    source.set_instruction(last, kind.jump, &[index.into()]);
}

/// Gives the references of the table after the jump at `index`, if it has one. `previous` is the instruction before.
pub(super) fn absorb_table(
    target: &Target,
    source: &mut Source,
    index: u32,
    previous: u32,
    named: Named,
) -> Option<Vec<Reference>> {
    let lowering = &target.isa.lowering;
    let (opcode, operands) = source.instruction(target, index)?;
    let inline = lowering.inline_table(opcode);
    let addressed = lowering.address_tables.iter().find(|each| each.1 == opcode);
    (source.is_compiler_output && (inline.is_some() || addressed.is_some())).then_some(())?;
    let may_align = inline.is_none_or(|kind| !kind.lines.is_empty());
    let between = (index..)
        .zip(&source.statements[index as usize..])
        .skip(1)
        .take_while(|each| {
            is_passive(each.1.kind) && (may_align || !matches!(each.1.kind, Kind::Align(_)))
        });
    let labels = between.filter_map(|(_, each)| match each.kind {
        Kind::Label(symbol) => Some(symbol),
        _ => None,
    });
    let label = named.table.or(labels.last())?;
    let at = source.symbols[label].defined_at?;
    let scratch = addressed.map_or(named.scratch, |_| operands[0].reg());
    source.symbols[label].is_temporary().then_some(())?;
    if let Some(&(take_address, _)) = addressed {
        let (given, its) = source.instruction(target, previous)?;
        let taken = its.get(1)?.symbol()?;
        let is_adjacent =
            (previous + 1..index).all(|at| source.statements[at as usize].kind == Kind::Blank);
        (is_adjacent
            && given == take_address
            && its[0] == operands[0]
            && its[0] != operands[1]
            && (taken.symbol, taken.addend) == (label, 0))
            .then_some(())?;
    }
    // An entry must count from where its kind says. That is tried with made-up addresses.
    let (start, distance) = (0x1000, 0x60);
    let expected = inline.map_or(
        start + distance + i64::from(lowering.code_address_tag),
        |each| (distance - i64::from(each.origin)) / i64::from(each.scale),
    );
    let last_line = i64::from(target.isa[opcode].size)
        / inline.map_or(1, |kind| kind.lines.len().max(1) as i64);
    let mut references = Vec::new();
    for statement in data_from(source, at + 1) {
        let (size, items) = values(target, source, statement)?;
        (i32::from(size) == inline.map_or(target.word_bytes(), |each| each.entry_bytes.into()))
            .then_some(())?;
        for item in items {
            let mut listed = None;
            let value = expression::parse(&mut Cursor::new(item), &mut |name| {
                let Name::Plain(name) = name else { return None };
                let symbol = source.symbols.find(name)?;
                let defined_at = source.symbols[symbol].defined_at?;
                let is_just_before = || {
                    defined_at < index
                        && (defined_at..index)
                            .all(|at| is_passive(source.statements[at as usize].kind))
                };
                Some(Evaluated::Number(match listed.get_or_insert(symbol) {
                    first if *first == symbol => start + distance,
                    _ if (index..=at).contains(&defined_at) && named.table.is_none() => start,
                    _ if is_just_before() => start - last_line,
                    _ => return None,
                }))
            });
            (value? == Evaluated::Number(expected)).then_some(())?;
            references.push(Reference {
                symbol: listed?,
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
            scratch: RegSet::from_iter(scratch),
        },
    );
    Some(references)
}
