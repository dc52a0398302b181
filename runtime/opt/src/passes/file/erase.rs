//! Takes a function's text out of a file, and leaves what debug sections refer to.

use super::File;
use rustc_hash::FxHashSet;
use tdopt_asm::expression::{self, Name};
use tdopt_asm::machine::Target;
use tdopt_asm::{Cursor, Kind, Marks, SectionRole, Source, Symbol};
use tdopt_ir::{Extent, FunctionId, Unit, Uses};

/// The first statement after the directives that close a function, if they follow its code.
pub(super) fn end_of(source: &Source, extent: &Extent) -> Option<u32> {
    let own = &source.statements[extent.statements.start as usize..extent.statements.end as usize];
    let mut awaits_unwind = own.iter().any(|each| each.kind == Kind::StartUnwind);
    let mut awaits_size = true;
    let rest = (extent.statements.end..).zip(&source.statements[extent.statements.end as usize..]);
    for (index, statement) in rest {
        match statement.kind {
            _ if statement.section != extent.section => {}
            Kind::EndUnwind if awaits_unwind => awaits_unwind = false,
            Kind::Size(symbol) if extent.names.contains(&symbol) => awaits_size = false,
            Kind::Label(symbol) if source.symbols[symbol].is_temporary() => {}
            Kind::Blank | Kind::LineNumber | Kind::SwitchSection => {}
            Kind::Harmless
                if statement
                    .marks
                    .has(Marks::ATTACHED.with(Marks::ABSORBED).with(Marks::LENDS)) => {}
            _ => return None,
        }
        if !awaits_unwind && !awaits_size {
            let next = source.statements.get(index as usize + 1);
            let is_still_described = next.is_some_and(|next| next.kind == Kind::EndUnwind);
            return (!is_still_described).then(|| after_closing(source, index + 1));
        }
    }
    None
}

/// Skips the directives that close a function after its size.
fn after_closing(source: &Source, index: u32) -> u32 {
    let rest = source.statements[index as usize..].iter();
    let attached = rest.take_while(|each| each.marks.has(Marks::ATTACHED));
    let last = (index..)
        .zip(attached)
        .find(|each| each.1.marks.has(Marks::CLOSES));
    last.map_or(index, |each| each.0 + 1)
}

/// Whether a function holds nothing but instructions, and nothing names a place inside it.
pub(super) fn is_self_contained(
    target: &Target,
    source: &Source,
    unit: &Unit,
    extent: &Extent,
) -> bool {
    let is_plain = |index: u32| {
        let statement = &source.statements[index as usize];
        let is_code = match statement.kind {
            Kind::Data(_) | Kind::Label(_) if statement.marks.has(Marks::ABSORBED) => true,
            Kind::Label(symbol) if extent.names.contains(&symbol) => true,
            Kind::Label(symbol) => {
                source.symbols[symbol].is_temporary()
                    && !source.symbols[symbol].is_global
                    && !(unit.uses(symbol)).has_other_than(Uses::BRANCH | Uses::PARTNER)
            }
            Kind::Instruction { .. } | Kind::Blank | Kind::Harmless | Kind::Align(_) => true,
            Kind::LineNumber | Kind::Size(_) => true,
            Kind::Directive => {
                let (before, after) = target.isa.long_form;
                before
                    .iter()
                    .chain(after)
                    .any(|each| each.as_bytes() == source.body(index))
            }
            Kind::Unwind | Kind::StartUnwind | Kind::EndUnwind => true,
            _ => false,
        };
        is_code && !statement.marks.has(Marks::OFF.with(Marks::INLINE_ASSEMBLY))
    };
    !extent.has_exception_table
        && end_of(source, extent).is_some_and(|end| (extent.statements.start..end).all(is_plain))
}

/// Whether only direct calls and jumps of this file lead to a function.
pub(super) fn is_private(source: &Source, unit: &Unit, extent: &Extent) -> bool {
    let is_local = |&name: &Symbol| {
        let info = &source.symbols[name];
        let is_visible = info.is_global || info.is_weak || info.is_indirect;
        !is_visible
            && !unit
                .uses(name)
                .has_other_than(Uses::CALL | Uses::BRANCH | Uses::FOREIGN)
    };
    extent.names.len() == 1 && extent.names.iter().all(is_local) && !extent.is_fallen_into
}

/// Each must be self-contained. Says whether there are any.
pub(super) fn erase(file: &mut File, functions: &[FunctionId], kind: &'static str) -> bool {
    if functions.is_empty() {
        return false;
    }
    let (source, unit) = (file.source, file.unit);
    let is_debug = |section: u32| source.sections[section as usize].role == SectionRole::Debug;
    let mut needed = FxHashSet::default();
    let gone: FxHashSet<Symbol> = (functions.iter())
        .map(|id| unit.extents[id.index()].names[0])
        .collect();
    for (index, statement) in (0..).zip(&source.statements) {
        let mut text = Cursor::new(source.body(index));
        text.name();
        if is_debug(statement.section) && text.peek() != Some(b'"') {
            needed.extend(
                expression::names(text.rest()).filter_map(|name| match name {
                    Name::Plain(name) => Some(name),
                    Name::Numeric(..) => None,
                }),
            );
        } else if statement.kind == Kind::Harmless
            && (source.symbols.find(text.name())).is_some_and(|name| gone.contains(&name))
        {
            file.edits.remove(index);
        }
    }
    for &id in functions {
        let extent = &unit.extents[id.index()];
        let kind_at = |index: u32| source.statements[index as usize].kind;
        // A compiler aligns each function for itself.
        let leads_in = |index: &u32| {
            source.is_compiler_output
                && matches!(kind_at(*index), Kind::Align(_) | Kind::Harmless)
                && !source.statements[*index as usize].marks.has(Marks::CLOSES)
        };
        let before = (0..extent.statements.start).rev().take_while(leads_in);
        let end = end_of(source, extent).expect("it is self-contained");
        // A mode that was set before it may hold after it too.
        let is_its_own = |index: u32| {
            let marks = source.statements[index as usize].marks;
            let sets_mode = matches!(
                tdopt_asm::directive_kind(file.target.isa, source.body(index)),
                Some(tdopt_asm::machine::DirectiveKind::Slots(_))
            );
            marks.has(Marks::ATTACHED.with(Marks::ABSORBED)) && !sets_mode
        };
        for index in before.chain(extent.statements.start..end) {
            let body = source.body(index);
            let stays = match kind_at(index) {
                Kind::Label(symbol) => needed.contains(source.symbols[symbol].name),
                Kind::Harmless => !body.starts_with(b".cfi_personality") && !is_its_own(index),
                _ => false,
            };
            if !stays {
                file.edits.remove(index);
            }
            let view = (kind_at(index) == Kind::LineNumber).then(|| view_of(body));
            if let Some(view) = view.flatten().filter(|view| needed.contains(view)) {
                let definition = [b"\t.set\t", view, b", 0\n"].concat();
                file.edits.insert(index, &definition);
            }
        }
        file.note(id, kind, None);
    }
    true
}

/// The symbol that a line directive defines.
fn view_of(directive: &[u8]) -> Option<&[u8]> {
    let word = b" view ";
    let at = memchr::memmem::find(directive, word)?;
    Some(Cursor::new(&directive[at + word.len()..]).name())
}
