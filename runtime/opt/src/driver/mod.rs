//! Takes a file through analysis, the passes and the writer.

mod bottom_up;
mod candidate;
mod conventions;
mod extensions;
mod file;
mod function;
mod heat;
mod mapping;
mod nests;
mod program;
mod progress;
mod search;
mod variables;
mod verification;

pub use function::{barriers, unpriced};
pub use progress::Progress;

use crate::Error;
use crate::options::Options;
use crate::passes::PassSet;
use crate::report::Report;
use function::Outcome;
use tdopt_asm as asm;
use tdopt_asm::machine::{Machine, Target};
use tdopt_asm::{Message, Source};
use tdopt_ir::Unit;
use verification::Checks;

pub use program::{Program, names};

/// The new assembly, and what was done to get it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Optimized {
    pub text: Vec<u8>,
    pub report: Report,
    pub warnings: Vec<Message>,
    /// The functions as they were after the passes of [`Options::print_after`].
    pub printed: String,
}

/// Optimizes one file of assembly for `machine`.
pub fn optimize(
    machine: &'static Machine,
    text: &[u8],
    options: &Options,
) -> Result<Optimized, Error> {
    optimize_watched(machine, text, options, &Progress::default())
}

/// The same, counting in `progress` the functions that are done.
pub fn optimize_watched(
    machine: &'static Machine,
    text: &[u8],
    options: &Options,
    progress: &Progress,
) -> Result<Optimized, Error> {
    let passes = PassSet::chosen_by(options)?;
    let target = Target::new(machine);
    let source = asm::read(&target, text)?;
    let unit = Unit::new(&target, &source);
    let names = program::names(&source, &unit, options)?;
    progress.expect(names.len());
    let mut checks = Checks::new(&names, passes);
    // Each round but the last takes leeway from a function that has failed its check or grown in vain, or its own convention.
    let mut done = vec![None; names.len()];
    let (text, origins, outcomes, after_file_passes) = loop {
        let program = Program::new(&target, &source, &unit, options)?;
        let (owners, printed) = (program.owners.clone(), program.printed);
        let has_facts = program
            .functions
            .iter()
            .flatten()
            .any(|each| each.function.terms.facts.is_some());
        let mut outcomes = bottom_up::optimize_all(program, &mut checks, &mut done, progress)?;
        if checks.restore_conventions(&outcomes) {
            continue;
        }
        let (text, mut origins) = assemble(&source, &unit, &outcomes);
        let known = file::Functions {
            passes,
            printed,
            names: &names,
            leeways: &checks.leeways,
            owners: &owners,
            has_facts,
            outcomes: &mut outcomes,
            origins: &mut origins,
        };
        let (text, printed) = file::finish(&target, options, text, known)?;
        if checks.undo_vain_growth(&outcomes) {
            continue;
        }
        if !options.verify || checks.pass(&target, &source, &text, options, &outcomes)? {
            break (text, origins, outcomes, printed);
        }
    };
    let Ok(text) = variables::update(
        &target,
        options,
        (&source, &unit),
        &outcomes,
        (text, &origins),
    )?
    else {
        let reason = "the debug information is not understood, and new code would make it wrong; remove it, or use -O0";
        let first = source.statements.iter().find(|each| {
            source.sections[each.section as usize]
                .name
                .starts_with(b".debug_info")
        });
        return Err(Message::new(first.map_or(1, |each| each.line), reason).into());
    };
    let mut text = text;
    if options.writes_map {
        let output = asm::read_output(&target, &text).map_err(file::unreadable)?;
        let section = mapping::section(&target, &output, &names, &outcomes);
        text.extend(b"\n".iter().chain(section.as_bytes()));
    }
    let Checks {
        verdicts,
        warnings: failures,
        ..
    } = checks;
    let mut warnings = [source.warnings.clone(), failures].concat();
    let printed = outcomes.iter().flat_map(|each| &each.log.printed);
    let printed = printed.map(|each| each.1.as_str()).collect::<String>() + &after_file_passes;
    let mut report = Report::new(machine.name(), source.unknown_instructions().count());
    for ((mut outcome, name), verdict) in outcomes.into_iter().zip(names).zip(verdicts) {
        outcome.report.verdict = verdict;
        warnings.extend(outcome.warning);
        report.add(name, outcome.report, outcome.log);
    }
    Ok(Optimized {
        text,
        report,
        warnings,
        printed,
    })
}

/// The input, with the new text of each function that has one. If there is debug information, also
/// where in that each statement starts that stands for one of the input, and that one.
fn assemble(source: &Source, unit: &Unit, outcomes: &[Outcome]) -> (Vec<u8>, Vec<(u32, u32)>) {
    let position = |statement: u32| {
        source
            .statements
            .get(statement as usize)
            .map_or(source.text.len(), |each| each.start as usize)
    };
    let (mut text, mut done) = (
        Vec::with_capacity(source.text.len() + source.text.len() / 8),
        0,
    );
    let (mut origins, is_described) = (Vec::new(), asm::debug::has_variables(source));
    for (extent, outcome) in unit.extents.iter().zip(outcomes) {
        let (start, end) = (
            position(extent.statements.start),
            position(extent.statements.end),
        );
        text.extend_from_slice(&source.text[done..start]);
        let base = text.len() as u32;
        if outcome.text.is_none() && is_described {
            let own = extent.statements.clone();
            let code = own.filter(|&index| source.statements[index as usize].kind.takes_room());
            origins.extend(code.map(|index| (base + (position(index) - start) as u32, index)));
        }
        origins.extend(outcome.origins.iter().map(|each| (base + each.0, each.1)));
        text.extend_from_slice(outcome.text.as_deref().unwrap_or(&source.text[start..end]));
        done = end;
    }
    text.extend_from_slice(&source.text[done..]);
    (text, origins)
}
