//! Finds a function's `asm` statements in gcc's dump and in its text.

use super::gcc::{Insn, Places, mode_bits, spanned};
use super::notes::Notes;
use super::vetting::Declared;
use super::{after, contains, roles, until};
use crate::machine::{RegSet, Target};
use crate::{Kind, Marks};
use memchr::memmem;
use std::ops::Range;

/// The text of each, with what the source declares. An empty one has an empty range, at its place.
pub(super) fn declared(
    notes: &Notes,
    function: Range<u32>,
    insns: &[Insn],
    places: &Places,
) -> Option<Vec<(Range<u32>, Declared)>> {
    let is_assembly = |insn: &Insn| {
        let kinds = ["(asm_operands", "(asm_input"];
        kinds.iter().any(|kind| contains(insn.pattern, kind))
    };
    if !insns.iter().any(is_assembly) {
        return Some(Vec::new());
    }
    if insns.iter().any(Insn::is_empty_assembly) && has_unnumbered_code(notes, function.clone()) {
        return None;
    }
    let mut texts = texts(notes, function.clone()).into_iter();
    let (mut declared, mut done) = (Vec::new(), function.start);
    for insn in insns {
        let own = match places.of(insn) {
            None if !is_assembly(insn) => continue,
            None if insn.is_empty_assembly() => {
                let place = after_unwind_directives(notes, done..function.end);
                place..place
            }
            None => texts.next()?,
            Some(_) if is_assembly(insn) => return None,
            Some(own) => own,
        };
        (own.start >= done).then_some(())?;
        done = own.end;
        if is_assembly(insn) {
            declared.push((own, operands(notes.target, insn)?));
        }
    }
    texts.next().is_none().then_some(declared)
}

/// gcc writes each between two line markers, such as `# 7 "a.c" 1` and `# 0 "" 2`.
fn texts(notes: &Notes, function: Range<u32>) -> Vec<Range<u32>> {
    let (mut texts, mut start) = (Vec::new(), None);
    for index in function {
        match notes.remark(index) {
            Some(b" 0 \"\" 2") => texts.extend(start.take().map(|start| start..index + 1)),
            Some(remark) if remark.ends_with(b"\" 1") => start = start.or(Some(index)),
            _ => {}
        }
    }
    texts
}

/// A pattern that is data, or ends in a label, has no number that would say where it ends.
fn has_unnumbered_code(notes: &Notes, function: Range<u32>) -> bool {
    let statements = &notes.source.statements[function.start as usize..function.end as usize];
    let own = statements.iter().filter(|each| {
        each.section == statements[0].section
            && !each.marks.has(
                Marks::INLINE_ASSEMBLY
                    .with(Marks::IMPLIED)
                    .with(Marks::ABSORBED),
            )
    });
    own.into_iter().any(|each| match each.kind {
        Kind::Label(symbol) => notes.source.symbols[symbol].is_numeric,
        kind => matches!(kind, Kind::Data(_)),
    })
}

/// The place after those that `statements` start with, which describe the code before them.
fn after_unwind_directives(notes: &Notes, statements: Range<u32>) -> u32 {
    let (source, mut place) = (notes.source, statements.start);
    for index in statements {
        match source.statements[index as usize].kind {
            Kind::Unwind | Kind::StartUnwind => place = index + 1,
            Kind::Blank
                if notes
                    .remark(index)
                    .is_some_and(|text| text.ends_with(b"\" 1")) =>
            {
                break;
            }
            Kind::Blank | Kind::LineNumber | Kind::Harmless => {}
            // Those that code goes to have only a number.
            Kind::Label(symbol)
                if matches!(source.symbols.stem(symbol), Some([b'A'..=b'Z', ..])) => {}
            _ => break,
        }
    }
    place
}

/// `None` for one that may jump, or that has a spill slot for an operand.
fn operands(target: &Target, insn: &Insn) -> Option<Declared> {
    (insn.text.starts_with(b"(insn") && !contains(insn.pattern, "%sfp")).then_some(())?;
    let mut declared = Declared::default();
    if after(insn.pattern, "(asm_")?.starts_with(b"input") {
        return Some(declared);
    }
    let mut rest = Some(insn.pattern);
    while let Some(text) = rest {
        let template = memmem::find(text, b"(asm_operands");
        let part = &text[..template.unwrap_or(text.len())];
        for at in memmem::find_iter(part, b"(reg") {
            if !matches!(part.get(at + 4), Some(b':' | b'/')) {
                continue;
            }
            let (before, named) = (part[..at].trim_ascii_end(), register(target, &part[at..])?);
            match () {
                () if before.ends_with(b"(set") => declared.outputs |= named,
                () if before.ends_with(b"(clobber") => declared.clobbers |= named,
                () => declared.inputs |= named,
            }
        }
        rest = match template {
            Some(at) => Some(after(&text[at..], "\") (\"")?),
            None => None,
        };
    }
    Some(declared)
}

/// From `(reg/v:DI 15 NAME [orig:78 x ] [78])`.
fn register(target: &Target, text: &[u8]) -> Option<RegSet> {
    let mut words = until(after(text, ":")?, b")").split(|&byte| byte == b' ');
    match (words.next()?, words.nth(1)?) {
        ([b'C', b'C', ..], _) => Some(roles::flags(target)).filter(|flags| !flags.is_empty()),
        (mode, name) => spanned(target, target.register(name)?, mode_bits(mode)?),
    }
}
