//! Brings the debug information up to date with the new code.

use super::Error;
use super::function::Outcome;
use super::program::Program;
use crate::options::Options;
use crate::passes::Pass;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use tdopt_asm as asm;
use tdopt_asm::debug::{self, NotUnderstood};
use tdopt_asm::machine::{RegSet, Target};
use tdopt_asm::{Kind, Source};
use tdopt_debug::{Fate, History, Version};
use tdopt_ir::analysis::summary::Analyzed;
use tdopt_ir::{FunctionId, Unit};

/// `text` with debug information that is true of it. `origins` has offsets in it, each with the statement
/// of the input that is there.
pub(super) fn update(
    target: &Target,
    options: &Options,
    (source, unit): (&Source, &Unit),
    outcomes: &[Outcome],
    (text, origins): (Vec<u8>, &[(u32, u32)]),
) -> Result<Result<Vec<u8>, NotUnderstood>, Error> {
    if !debug::has_variables(source) || text == source.text {
        return Ok(Ok(text));
    }
    let mut output = asm::read_output(target, &text).map_err(super::file::unreadable)?;
    ignore_long_forms(target, &mut output);
    let functions = Unit::new(target, &output);
    let mut programs = [
        Program::new(target, source, unit, options)?,
        Program::new(target, &output, &functions, options)?,
    ];
    note_unsaved(&mut programs, outcomes);
    let prepared = programs.each_mut().map(prepared);
    let [before, after] = [0, 1].map(|side| Version {
        source: programs[side].source,
        unit: programs[side].unit,
        functions: &prepared[side],
        summaries: &programs[side].summaries.each,
    });
    let history = history(target, (&before, &after), outcomes, origins);
    if let Some(rewritten) = tdopt_debug::rewrite(target, &before, &after, &history) {
        return Ok(Ok(rewritten));
    }
    let fresh = history.fates.iter().filter(|fate| !fate.is_stale);
    let fresh: FxHashSet<FunctionId> = fresh.filter_map(|fate| fate.new).collect();
    let is_stale = |label| {
        let definition = output.symbols[label].defined_at;
        let home = definition.and_then(|at| functions.function_at(at));
        home.is_none_or(|id| !fresh.contains(&id))
    };
    let edited = debug::forget_locations(target, &output, &is_stale);
    Ok(edited.map(|edited| edited.unwrap_or_else(|| text.clone())))
}

/// The directives that keep an instruction long would be barriers, and hide its function's frame.
fn ignore_long_forms(target: &Target, output: &mut Source) {
    let (before, after) = target.isa.long_form;
    for index in 0..output.statements.len() {
        let body = output.body(index as u32);
        if output.statements[index].kind == Kind::Directive
            && before
                .iter()
                .chain(after)
                .any(|each| each.as_bytes() == body)
        {
            output.statements[index].kind = Kind::Harmless;
        }
    }
}

/// Tells the new code's calls what their callees no longer save, which its text does not show.
fn note_unsaved([before, after]: &mut [Program; 2], outcomes: &[Outcome]) {
    let each = before.unit.ids().zip(outcomes);
    let unsaved: FxHashMap<String, RegSet> = each
        .filter_map(|(id, outcome)| {
            Some((
                before.unit.name(before.source, id),
                outcome.summary?.unsaved,
            ))
        })
        .collect();
    for &id in &after.summaries.bottom_up {
        let name = after.unit.name(after.source, id);
        // An outlined routine passes on what its callee does.
        let callees = after.summaries.callees[id.index()].iter();
        let passed = callees.fold(RegSet::EMPTY, |all, callee| {
            all | after.summaries.each[callee.index()].unsaved
        });
        after.summaries.each[id.index()].unsaved = unsaved.get(&name).copied().unwrap_or(passed);
    }
}

fn prepared(program: &mut Program) -> Vec<Option<Analyzed>> {
    let mut functions = std::mem::take(&mut program.functions);
    let each = functions.par_iter_mut().flatten();
    each.for_each(|analyzed| _ = program.prepare(analyzed));
    functions
}

fn history(
    target: &Target,
    (before, after): (&Version, &Version),
    outcomes: &[Outcome],
    offsets: &[(u32, u32)],
) -> History {
    let mut origins: FxHashMap<u32, u32> = FxHashMap::default();
    for &(offset, origin) in offsets {
        let next = (after.source.statements).partition_point(|each| each.start <= offset);
        origins
            .entry(next.saturating_sub(1) as u32)
            .or_insert(origin);
    }
    let names = after
        .unit
        .ids()
        .map(|id| (after.unit.name(after.source, id), id));
    let names: FxHashMap<String, FunctionId> = names.collect();
    let fate = |(id, outcome): (FunctionId, &Outcome)| Fate {
        new: names.get(&before.unit.name(before.source, id)).copied(),
        is_stale: outcome.is_changed,
        unpassed: RegSet::EMPTY,
        may_lack_stack_arguments: false,
        has_merged_tails: outcome.log.passes.contains(Pass::MergeTails),
        has_copied_loops: [Pass::Unroll, Pass::Pipeline, Pass::HotPaths]
            .into_iter()
            .any(|pass| outcome.log.passes.contains(pass)),
    };
    let mut fates = Vec::from_iter(before.unit.ids().zip(outcomes).map(fate));
    for caller in before.unit.ids() {
        for (callee, _) in before.unit.mentions(target, before.source, caller) {
            // A callee may now overwrite a register that it spared, and a caller may no longer
            // pass an argument that nothing reads.
            fates[caller.index()].is_stale |= outcomes[callee.index()].is_changed;
            let mut names = before.unit.extents[callee.index()].names.iter();
            let is_local = names.any(|&name| !before.source.symbols[name].is_replaceable());
            if is_local && outcomes[caller.index()].is_changed {
                let old = before.summaries[callee.index()];
                let new = outcomes[callee.index()].summary.unwrap_or(old);
                let fate = &mut fates[callee.index()];
                fate.is_stale = true;
                if old.is_vague && new.is_vague {
                    continue;
                }
                fate.unpassed = target.isa.convention.arguments - (old.reads & new.reads);
                fate.may_lack_stack_arguments = !(old.reads_stack && new.reads_stack);
            }
        }
    }
    History { fates, origins }
}
