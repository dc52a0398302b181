//! Writes the directives that describe a function's frame once, as it stands while the function calls.

use crate::unwind::{self, State};
use crate::{Extent, Function};
use tdopt_asm::machine::{ClassId, DirectiveKind, FrameNote, Reg, RegSet, Target};
use tdopt_asm::{Marks, Source, directive_kind, lists};

fn kind_of(target: &Target, source: &Source, index: u32) -> Option<DirectiveKind> {
    source.statements[index as usize]
        .marks
        .has(Marks::ATTACHED)
        .then(|| directive_kind(target.isa, source.body(index)))?
}

pub(crate) fn is_note(target: &Target, source: &Source, index: u32) -> bool {
    matches!(
        kind_of(target, source, index),
        Some(DirectiveKind::FrameNote(_))
    )
}

/// Whether a note says what no new one could. A register that is not allocated is saved from a copy.
pub(crate) fn is_fixed(target: &Target, body: &[u8]) -> bool {
    let is_copied = |reg: Reg| {
        let mut banks = target.isa.banks.iter();
        target.isa.convention.preserved.contains(reg)
            && banks.any(|bank| bank.unallocated.contains(reg))
    };
    match directive_kind(target.isa, body) {
        Some(DirectiveKind::FrameNote(FrameNote::Saves(_))) => body
            .split(|byte| !byte.is_ascii_alphanumeric())
            .any(|name| target.register(name).is_some_and(is_copied)),
        kind => kind == Some(DirectiveKind::FrameNote(FrameNote::Fixed)),
    }
}

/// None, unless the input describes the function so.
pub(crate) fn lines(
    target: &Target,
    source: &Source,
    extent: &Extent,
    function: &Function,
) -> Vec<String> {
    let has_notes = |index| {
        matches!(
            kind_of(target, source, index),
            Some(DirectiveKind::FrameNote(_) | DirectiveKind::HasFrameNotes)
        )
    };
    if !extent.statements.clone().any(has_notes) {
        return Vec::new();
    }
    let mut frame = standing_frame(target, function);
    frame.saves.sort_unstable_by_key(|save| save.1);
    let notes = target
        .isa
        .syntax
        .directives
        .iter()
        .filter_map(|each| match each.1 {
            DirectiveKind::FrameNote(note) => Some((each.0, note)),
            _ => None,
        });
    let convention = &target.isa.convention;
    let mut lines = Vec::new();
    for (text, note) in notes.clone() {
        match note {
            FrameNote::Size => {
                let [base, link] = [convention.stack_pointer, convention.return_address]
                    .map(|reg| target.register_name(reg));
                lines.push(format!("{text}\t{base},{},{link}", frame.depth));
            }
            FrameNote::Mask(class) => {
                let own = Vec::from_iter(
                    frame
                        .saves
                        .iter()
                        .copied()
                        .filter(|save| target.isa[class].set.contains(save.0)),
                );
                let run = last_run(target, &own, target.isa[class].set);
                let mask =
                    lists::of(target, class, run.iter().map(|save| save.0).collect()).unwrap_or(0);
                lines.push(format!(
                    "{text}\t{mask:#010x},{}",
                    run.last().map_or(0, |save| save.1)
                ));
            }
            FrameNote::Padding => lines.extend(from_the_top(target, &frame, text, notes.clone())),
            FrameNote::Fixed | FrameNote::Saves(_) => {}
        }
    }
    lines
}

/// The state at a call, or else the deepest.
fn standing_frame(target: &Target, function: &Function) -> State {
    let (states, mut deepest) = (unwind::entry_states(target, function), State::default());
    for (id, block) in function.laid_out() {
        let Some(mut state) = states[id].clone() else {
            continue;
        };
        for inst in &block.insts {
            if inst.is_call() {
                return state;
            }
            state.step(target, inst);
            if (state.depth, state.saves.len()) > (deepest.depth, deepest.saves.len()) {
                deepest = state.clone();
            }
        }
    }
    deepest
}

/// The last of `saves` that lie side by side, in the order of their registers, and are all `among` these.
fn last_run<'s>(target: &Target, saves: &'s [(Reg, i32)], among: RegSet) -> &'s [(Reg, i32)] {
    let are_neighbours = |a: &(Reg, i32), b: &(Reg, i32)| {
        among.contains(a.0) && a.0.0 < b.0.0 && a.1 + i32::from(target.isa[a.0].width / 8) == b.1
    };
    saves
        .chunk_by(are_neighbours)
        .next_back()
        .unwrap_or_default()
}

fn from_the_top(
    target: &Target,
    frame: &State,
    padding: &str,
    notes: impl Iterator<Item = (&'static str, FrameNote)>,
) -> Vec<String> {
    let kinds = Vec::from_iter(notes.filter_map(|(text, note)| match note {
        FrameNote::Saves(id) => Some((text, target.isa[id].list?.0)),
        _ => None,
    }));
    let covered = |class: ClassId| {
        let high = target.isa[class]
            .high_halves
            .map_or(RegSet::EMPTY, |high| target.isa[high].set);
        target.isa[class].set | high
    };
    let (mut lines, mut rest, mut top) = (Vec::new(), &frame.saves[..], 0);
    let mut pad = |lines: &mut Vec<String>, end: i32, start: i32| {
        let bytes = std::mem::replace(&mut top, start) - end;
        lines.extend(
            (bytes > 0)
                .then(|| format!("{padding}\t{}{bytes}", target.isa.syntax.immediate_prefix)),
        );
    };
    while let Some(&(reg, offset)) = rest.last() {
        let Some(&(text, class)) = kinds.iter().find(|kind| covered(kind.1).contains(reg)) else {
            rest = &rest[..rest.len() - 1];
            continue;
        };
        let mut run = last_run(target, rest, covered(class));
        // Pairs are listed as a range.
        if target.isa[class].high_halves.is_some() {
            run = run
                .chunk_by(|a, b| a.0.0 + 1 == b.0.0)
                .next_back()
                .unwrap_or(run);
        }
        pad(
            &mut lines,
            offset + i32::from(target.isa[reg].width / 8),
            run[0].1,
        );
        let listed = run.iter().map(|save| save.0).collect::<RegSet>() & target.isa[class].set;
        let list = lists::print(
            target,
            (class, ""),
            lists::of(target, class, listed).unwrap_or(0),
        );
        lines.push(format!("{text}\t{{{list}}}"));
        rest = &rest[..rest.len() - run.len()];
    }
    pad(&mut lines, -frame.depth, -frame.depth);
    lines
}
