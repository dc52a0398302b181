//! Runs the passes that work on a whole file, on the text that its finished functions make.

use super::Error;
use super::function::Outcome;
use super::program::Program;
use crate::asm::{self, Message};
use crate::ir::{Function, FunctionId, Unit};
use crate::machine::Target;
use crate::options::Options;
use crate::passes::file::{self, Change, File};
use crate::passes::{PASSES, Stage};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

/// What is known of the input's functions.
pub(super) struct Functions<'a> {
    pub names: &'a [String],
    pub frozen: &'a [bool],
    /// How many calls kept each in the file; 0 if it stays whatever they do.
    pub owners: &'a [u32],
    pub outcomes: &'a mut [Outcome],
}

pub(super) fn finish(
    target: &Target,
    options: &Options,
    mut text: Vec<u8>,
    known: Functions,
) -> Result<Vec<u8>, Error> {
    let places: FxHashMap<&str, usize> = known.names.iter().map(String::as_str).zip(0..).collect();
    let has_work = |name: &str| match name {
        "remove-unused" => known.owners.iter().any(|&owners| owners > 0),
        // A routine would need padding of its own.
        "outline" => target.core.has_interlocks,
        _ => true,
    };
    let chosen = PASSES
        .iter()
        .filter(|pass| pass.stage == Stage::File && pass.is_chosen(options) && has_work(pass.name));
    for pass in chosen {
        let source = asm::read(target, &text).map_err(unreadable)?;
        let unit = Unit::new(target, &source);
        let names = (0..unit.extents.len() as u32).map(|id| unit.name(&source, FunctionId(id)));
        let is_chosen =
            |name: &String| (options.functions.as_ref()).is_none_or(|chosen| chosen.contains(name));
        // The input's number for each function that may change.
        let numbers: Vec<Option<usize>> = names
            .zip(&unit.extents)
            .map(|(name, extent)| {
                let number = places.get(name.as_str()).copied();
                number.filter(|&each| {
                    !known.frozen[each] && is_chosen(&name) && !extent.names.is_empty()
                })
            })
            .collect();
        let mut file = File {
            target,
            source: &source,
            unit: &unit,
            may_change: numbers.iter().map(Option::is_some).collect(),
            edits: Default::default(),
            changes: Vec::new(),
        };
        match pass.name {
            "remove-unused" => {
                let had_owners =
                    |number: &Option<usize>| number.is_some_and(|each| known.owners[each] > 0);
                let had_owners: Vec<bool> = numbers.iter().map(had_owners).collect();
                file::remove_unused(&mut file, &had_owners);
            }
            "fold-functions" => file::fold_functions(&mut file),
            _ => file::outline(
                &mut file,
                &prepared(Program::new(target, &source, &unit, options)?),
            ),
        }
        for change in &file.changes {
            let number = numbers[change.function.index()].expect("it may change");
            record(&mut known.outcomes[number], change);
        }
        if let Some(edited) = file.edits.apply(&source) {
            text = edited;
        }
    }
    Ok(text)
}

pub(super) fn unreadable(error: Message) -> Message {
    Message::new(
        1,
        format!("tdopt cannot read its own output, which is a bug: {error}"),
    )
}

fn prepared(mut program: Program) -> Vec<Function> {
    let functions = std::mem::take(&mut program.functions).into_par_iter();
    let prepare = |mut analyzed| {
        program.prepare(&mut analyzed);
        analyzed.function
    };
    functions.flatten().map(prepare).collect()
}

fn record(outcome: &mut Outcome, change: &Change) {
    let report = &mut outcome.report;
    outcome.log.count(change.kind, 1);
    let Some(growth) = change.growth else {
        (report.instructions_after, report.bytes.after) = (0, 0);
        report.cycles.after = 0;
        return;
    };
    report.instructions_after =
        (report.instructions_after).saturating_add_signed(growth.instructions);
    report.bytes.after = report.bytes.after.saturating_add_signed(growth.bytes);
    report.cycles.after += growth.cycles.round() as u64;
}
