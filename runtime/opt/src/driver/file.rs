//! Runs the passes that work on a whole file, on the text that its finished functions make.

use super::Error;
use super::function::Outcome;
use super::program::Program;
use super::verification::Leeway;
use crate::options::{Level, Options};
use crate::passes::file::{Change, File};
use crate::passes::{Pass, PassSet, Run};
use crate::report::Treatment;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use tdopt_asm as asm;
use tdopt_asm::Message;
use tdopt_asm::machine::Target;
use tdopt_ir::{Function, Unit};

/// What is known of the input's functions.
pub(super) struct Functions<'a> {
    pub passes: PassSet,
    pub printed: PassSet,
    pub names: &'a [String],
    pub leeways: &'a [Leeway],
    /// How many calls kept each in the file; 0 if it stays whatever they do.
    pub owners: &'a [u32],
    /// The compiler has stated facts, so its options are known.
    pub has_facts: bool,
    pub outcomes: &'a mut [Outcome],
    /// Offsets in the text, each with the statement of the input that is there.
    pub origins: &'a mut Vec<(u32, u32)>,
}

/// Returns the new text, and what is to be printed.
pub(super) fn finish(
    target: &Target,
    options: &Options,
    mut text: Vec<u8>,
    known: Functions,
) -> Result<(Vec<u8>, String), Error> {
    let places: FxHashMap<&str, usize> = known.names.iter().map(String::as_str).zip(0..).collect();
    let has_use =
        |pass: &Pass| *pass != Pass::OrderFunctions || options.orders_functions(known.has_facts);
    let chosen = known
        .passes
        .iter()
        .filter(has_use)
        .filter_map(|pass| match pass.row().run {
            Run::File(run) => Some((pass, run)),
            _ => None,
        });
    let (mut chosen, mut printed) = (chosen.peekable(), String::new());
    // The text is read again only after a pass that edits it.
    while chosen.peek().is_some() {
        let source = asm::read_output(target, &text).map_err(unreadable)?;
        let unit = Unit::new(target, &source);
        let names = Vec::from_iter(unit.ids().map(|id| unit.name(&source, id)));
        let outcome_of = |name: &String| {
            places
                .get(name.as_str())
                .map(|&number| &known.outcomes[number])
        };
        let may_move = |name| {
            outcome_of(name).is_none_or(|each| each.report.treatment != Treatment::Untouched)
        };
        let may_move = names.iter().map(may_move).collect();
        let runs = names
            .iter()
            .map(|name| outcome_of(name)?.runs.clone())
            .collect();
        let is_chosen =
            |name: &String| (options.functions.as_ref()).is_none_or(|chosen| chosen.contains(name));
        // The input's number for each function that may change.
        let numbers: Vec<Option<usize>> = names
            .iter()
            .zip(&unit.extents)
            .map(|(name, extent)| {
                let number = places.get(name.as_str()).copied();
                number.filter(|&each| {
                    known.leeways[each] >= Leeway::Scalar
                        && is_chosen(name)
                        && !extent.names.is_empty()
                })
            })
            .collect();
        let had_owners = |number: &Option<usize>| number.is_some_and(|each| known.owners[each] > 0);
        let functions = || {
            let program = Program::new(target, &source, &unit, options);
            prepared(program.expect("the same options served for the input"))
        };
        let mut file = File {
            target,
            source: &source,
            unit: &unit,
            is_relaxed: options.expects_relaxation(target, &source),
            may_change: numbers.iter().map(Option::is_some).collect(),
            had_owners: numbers.iter().map(had_owners).collect(),
            is_for_speed: options.level != Level::Os && options.passes.is_none(),
            may_move,
            runs,
            functions: &functions,
            edits: Default::default(),
            changes: Vec::new(),
        };
        let edited = chosen.by_ref().find_map(|(pass, run)| {
            let edited = run(&mut file)
                .then(|| file.edits.apply_moving(&source, known.origins))
                .flatten();
            if known.printed.contains(pass) {
                let text = String::from_utf8_lossy(edited.as_ref().unwrap_or(&text));
                printed += &format!("the file after {}:\n{text}", pass.name());
            }
            edited
        });
        for change in &file.changes {
            let number = numbers[change.function.index()].expect("it may change");
            record(&mut known.outcomes[number], change);
        }
        text = edited.unwrap_or(text);
    }
    Ok((text, printed))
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
    outcome.is_changed = true;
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
