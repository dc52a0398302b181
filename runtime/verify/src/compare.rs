//! Compares two files function by function: by their text, then by proof, then by test.
//!
//! It shares nothing with the passes but the reader and the description.

use super::files::functions::Function;
use super::files::{AFTER, BEFORE, Contracts, Files, Position};
use super::protections::{self, Modes};
use super::{Finding, Options, Verdict, prove, trial};
use rayon::prelude::*;
use tdopt_asm::machine::Target;
use tdopt_asm::{Source, excerpt};

/// A finding for each function of `before`, in its order, and then for any data that differs. A local
/// function that is gone has none: its code is compared as part of its callers.
pub fn compare(
    target: &Target,
    before: &Source,
    after: &Source,
    options: &Options,
) -> Vec<Finding> {
    let files = Files::new(target, [before, after], options);
    let contracts = Contracts::new(&files);
    let modes = Modes::new(&files);
    let functions = &files.functions[BEFORE].list;
    let mut order: Vec<usize> = (0..functions.len()).collect();
    order.sort_by_key(|&index| files.code[BEFORE].step(functions[index].entry).statement);
    let mut findings: Vec<Finding> = order
        .into_par_iter()
        .filter_map(|index| judge(&contracts, &modes, index))
        .collect();
    let problems = files
        .data
        .problems
        .iter()
        .filter(|problem| options.includes(&problem.0));
    findings.extend(problems.map(|(name, verdict)| Finding {
        name: name.clone(),
        is_changed: true,
        verdict: verdict.clone(),
        callees: Vec::new(),
        terms: 0,
    }));
    findings
}

fn judge(contracts: &Contracts, modes: &Modes, index: usize) -> Option<Finding> {
    let files = contracts.files;
    let (code, function) = (&files.code[BEFORE], &files.functions[BEFORE].list[index]);
    let section = code.source.statements[code.step(function.entry).statement as usize].section;
    let name = match function.labels.first() {
        Some(&label) => code.source.symbols.display(label),
        None => excerpt(code.source.sections[section as usize].name),
    };
    if !files.options.includes(&name) {
        return None;
    }
    let terms = contracts.digest(index);
    if files.options.settled.get(&name) == Some(&terms) {
        return None;
    }
    let (is_changed, verdict) = match files.counterpart(function) {
        Some(entry) => match linkage_problem(files, function, entry) {
            Some(verdict) => (true, verdict),
            None => weigh(contracts, modes, index, entry),
        },
        None if is_needed(files, function) => (
            true,
            Verdict::missing(
                code.line(function.entry),
                "the second file lacks this function",
            ),
        ),
        None => return None,
    };
    let callees = (!verdict.is_accepted()).then(|| contracts.affecting(index));
    let callees = callees
        .into_iter()
        .flatten()
        .filter_map(|name| files.symbols[BEFORE][name.0 as usize]);
    Some(Finding {
        callees: callees
            .map(|symbol| code.source.symbols.display(symbol))
            .collect(),
        name,
        is_changed,
        verdict,
        terms,
    })
}

/// Whether other files, or the second file itself, may refer to a function.
fn is_needed(files: &Files, function: &Function) -> bool {
    let code = &files.code[BEFORE];
    function.labels.is_empty()
        || function.labels.iter().any(|&label| {
            let (info, later) = (
                &code.source.symbols[label],
                files.symbols[AFTER][code.name(label).0 as usize],
            );
            let is_unused = !files.functions[BEFORE].is_mentioned[label.0 as usize]
                && !code.source.is_compiler_output;
            info.is_global
                || info.is_weak
                || is_unused
                || later.is_some_and(|later| files.functions[AFTER].is_mentioned[later.0 as usize])
        })
}

fn linkage_problem(files: &Files, function: &Function, entry: Position) -> Option<Verdict> {
    let [before, after] = &files.code;
    function
        .labels
        .iter()
        .filter(|&&label| before.is_entry(label))
        .find_map(|&label| {
            let old = &before.source.symbols[label];
            let later = files.symbols[AFTER][before.name(label).0 as usize]
                .filter(|&later| after.position(later).is_some());
            let new = later.map(|later| &after.source.symbols[later]);
            if new.map_or((false, false), |new| (new.is_global, new.is_weak))
                != (old.is_global, old.is_weak)
            {
                return Some(Verdict::missing(
                    before.line(function.entry),
                    "the second file gives this function another linkage",
                ));
            }
            later
                .is_some_and(|later| after.position(later) != Some(entry))
                .then(|| Verdict::Undecided("its names no longer stand together".into()))
        })
}

/// Returns whether the function changed, and the verdict.
fn weigh(contracts: &Contracts, modes: &Modes, index: usize, entry: Position) -> (bool, Verdict) {
    let files = contracts.files;
    let function = &files.functions[BEFORE].list[index];
    let later = files.functions[AFTER]
        .at(entry)
        .map(|later| &files.functions[AFTER].list[later]);
    let is_same = later.is_some_and(|later| files.is_same_code(function, later));
    let moved = protections::moved_orphans(files, function, entry);
    if let Some(verdict) = moved.or_else(|| modes.left(files, [function, later?])) {
        return (true, verdict);
    }
    if is_same && contracts.affecting(index).next().is_none() {
        return (false, Verdict::Proved);
    }
    if let Some(verdict) = later.and_then(|later| protections::lost(contracts, index, later)) {
        return (true, verdict);
    }
    let entries = [function.entry, entry];
    let opened = contracts.callees_to_open(entries);
    let verdict = match prove::prove(contracts, index, entries, &opened) {
        Ok(()) => Verdict::Proved,
        Err(unproved) => trial::test(contracts, index, entries, opened, unproved),
    };
    if let Some(reason) =
        protections::has_side_doors(contracts, index).filter(|_| !is_same && verdict.is_accepted())
    {
        return (true, Verdict::Undecided(reason.into()));
    }
    match later.and_then(|later| contracts.stray_partner(index, later)) {
        Some(stray) if !matches!(verdict, Verdict::Differs(_)) => {
            let line = files.code[AFTER].line(stray);
            (
                true,
                Verdict::Undecided(format!(
                    "line {line} of the second file may not get the result of the instruction that it names"
                )),
            )
        }
        _ => (!is_same, verdict),
    }
}
