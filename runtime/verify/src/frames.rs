//! Checks what others count on in a frame: the room that belongs to callees, the notes that tell
//! unwinders of it, and the code that finds the global pointer by its own place.

use crate::files::findings::Findings;
use crate::files::functions::{Function, defined};
use crate::files::{Action, BEFORE, Code, Contracts};
use crate::protections::Loss;
use tdopt_asm::expression::{self, Evaluated};
use tdopt_asm::machine::{DirectiveKind, FrameNote, Opcode, Reg, RegSet};
use tdopt_asm::{Cursor, Marks, directive_kind, lists};

pub fn lost(contracts: &Contracts, index: usize, later: &Function) -> Option<Loss> {
    let (files, function) = (
        contracts.files,
        &contracts.files.functions[BEFORE].list[index],
    );
    let (isa, [before, after]) = (files.target.isa, &files.code);
    let has_notes = isa
        .syntax
        .directives
        .iter()
        .any(|each| matches!(each.1, DirectiveKind::FrameNote(_)));
    (has_notes || isa.convention.callee_area > 0 || isa.convention.global_pointer.is_some())
        .then_some(())?;
    let entry_code = |code: &Code, function: &Function| -> Vec<Opcode> {
        let opcodes = function.steps().map(|at| code.step(at).opcode);
        opcodes
            .take_while(|&opcode| files.target.info(opcode).record.sets_up_global_pointer)
            .collect()
    };
    let (old, new) = (contracts.findings(index), &contracts.later_findings(later));
    // A routine that was cut out may make a part of the frame, and is not followed here.
    let calls_new = later.blocks.iter().any(|block| {
        matches!(after.step(block.last).action, Action::Call(callee) if files.is_new(callee))
    });
    let what = match entry_code(after, later) {
        code if !code.is_empty() && code != entry_code(before, function) => {
            "the second file sets up the global pointer in another way"
        }
        _ if moves_global_pointer(after, later) && !moves_global_pointer(before, function) => {
            "the second file changes the global pointer, and also counts from it"
        }
        _ if uses_callee_area(after, new) && !may_use_callee_area(before, old) => {
            "the second file uses the part of the stack that belongs to a callee"
        }
        _ if !calls_new
            && !is_as_noted(after, later, new)
            && is_as_noted(before, function, old) =>
        {
            "the second file's frame is not as its directives describe it"
        }
        _ => return None,
    };
    Some((function.entry, what))
}

/// Runs take such an offset to lead to its symbol, whatever the global pointer then holds.
fn moves_global_pointer(code: &Code, function: &Function) -> bool {
    let isa = code.target.isa;
    let operands = function.steps().flat_map(|at| code.step(at).operands);
    let mut relocations = operands.filter_map(|operand| operand.symbol()?.relocation);
    let pointer = RegSet::from_iter(isa.convention.global_pointer);
    relocations.any(|id| isa[id].is_from_global_pointer)
        && function
            .steps()
            .any(|at| defined(code, at).intersects(pointer))
}

/// The stack pointer at each call where it is known.
fn calls<'a>(code: &'a Code, found: &'a Findings) -> impl Iterator<Item = i64> + 'a {
    let sites = found
        .sites
        .iter()
        .filter(|site| matches!(code.step(site.position).action, Action::Call(_)));
    sites.filter_map(|site| site.stack_pointer)
}

fn uses_callee_area(code: &Code, found: &Findings) -> bool {
    let area = i64::from(code.target.isa.convention.callee_area);
    let is_used = |bottom: i64| {
        bottom + area > 0
            || found
                .accesses
                .iter()
                .any(|access| (bottom..bottom + area).contains(&access.offset))
    };
    area > 0 && calls(code, found).any(is_used)
}

/// clang reserves nothing for a callee that only it can call, and may put an array there.
fn may_use_callee_area(code: &Code, found: &Findings) -> bool {
    let area = i64::from(code.target.isa.convention.callee_area);
    let reaches = |bottom: i64| found.lowest_escape.is_some_and(|at| at < bottom + area);
    uses_callee_area(code, found) || calls(code, found).any(reaches)
}

/// What a function's notes say of its frame.
#[derive(Default)]
struct Noted {
    depth: i64,
    /// `None` if they do not list the saves.
    saves: Option<Vec<(Reg, i64)>>,
}

/// `None` if there are no notes, or they cannot be followed.
fn noted(code: &Code, function: &Function) -> Option<Noted> {
    let (target, source) = (code.target, code.source);
    let number = |text: &mut Cursor| match expression::parse(text, &mut |_| None)? {
        Evaluated::Number(number) => Some(number),
        _ => None,
    };
    let mut noted = None::<Noted>;
    for index in code
        .owner(function.entry)
        .statements
        .clone()
        .filter(|&index| source.statements[index as usize].marks.has(Marks::ATTACHED))
    {
        let mut text = Cursor::new(source.body(index));
        text.name();
        match directive_kind(target.isa, source.body(index))? {
            DirectiveKind::HasFrameNotes => {
                _ = noted.get_or_insert_default().saves.get_or_insert_default()
            }
            DirectiveKind::FrameNote(FrameNote::Fixed) => return None,
            DirectiveKind::FrameNote(FrameNote::Padding) => {
                text.eat_text(target.isa.syntax.immediate_prefix);
                noted.get_or_insert_default().depth += number(&mut text)?;
            }
            DirectiveKind::FrameNote(FrameNote::Size) => {
                (target.register(text.name()) == Some(target.stack_pointer()) && text.eat(b','))
                    .then_some(())?;
                noted.get_or_insert_default().depth = number(&mut text)?;
            }
            DirectiveKind::FrameNote(FrameNote::Saves(id)) => {
                let (kind, noted) = (target.isa[id].list?, noted.get_or_insert_default());
                let list = text
                    .eat(b'{')
                    .then(|| lists::parse(target, kind, &mut text))??;
                let halves = |reg: Reg| {
                    (reg.0..=reg.0 + u8::from(target.isa[kind.0].high_halves.is_some())).map(Reg)
                };
                for reg in Vec::from_iter(
                    lists::members(target, kind.0, list).flat_map(|member| halves(member.0)),
                )
                .into_iter()
                .rev()
                {
                    noted.depth += i64::from(target.isa[reg].width / 8);
                    noted
                        .saves
                        .get_or_insert_default()
                        .push((reg, -noted.depth));
                }
            }
            DirectiveKind::EndOfFunction => break,
            _ => {}
        }
    }
    noted
}

fn is_as_noted(code: &Code, function: &Function, found: &Findings) -> bool {
    let Some(noted) = noted(code, function).filter(|_| calls(code, found).next().is_some()) else {
        return true;
    };
    let convention = &code.target.isa.convention;
    let real = Vec::from_iter(found.accesses.iter().filter_map(|access| access.saves));
    // An unwinder needs no note of a register that has its first value at every call.
    let link = RegSet::of(convention.return_address);
    let changed = found
        .sites
        .iter()
        .fold(link, |all, site| all | site.changed);
    let agrees = |saves: Vec<(Reg, i64)>| {
        let mut kept = saves.iter().filter(|save| {
            convention.preserved.contains(save.0) || save.0 == convention.return_address
        });
        let is_stored = |&(reg, offset): &(Reg, i64)| {
            let mut accesses = found.accesses.iter();
            accesses.any(|access| access.copies == Some(reg) && access.offset == offset)
        };
        let is_noted = |reg: Reg| saves.iter().any(|save| save.0 == reg);
        real.iter()
            .all(|&reg| is_noted(reg) || !changed.contains(reg))
            && kept.all(is_stored)
    };
    calls(code, found).all(|bottom| bottom == -noted.depth) && noted.saves.is_none_or(agrees)
}
