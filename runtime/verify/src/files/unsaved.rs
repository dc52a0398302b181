//! The preserved registers that a local function of the second file no longer saves.
//!
//! Its own check excuses them, and the check of each caller takes them as garbage. So the answer
//! need not be exact: a wrong one makes one of those checks fail.
//! Ends because: the sets only grow.

use super::findings::Findings;
use super::functions::Function;
use super::liveness::callee_at;
use super::{AFTER, BEFORE, Files};
use rayon::prelude::*;
use tdopt_asm::machine::RegSet;

/// For each function of the first file. `follow` gives the findings of one of the second.
pub fn find(
    files: &Files,
    earlier: &[Findings],
    follow: impl Fn(&Function) -> Findings + Sync,
) -> Vec<RegSet> {
    let ([before, after], code) = (&files.functions, &files.code[AFTER]);
    let mut unsaved = vec![RegSet::EMPTY; before.list.len()];
    if !files.code[BEFORE].source.is_compiler_output {
        return unsaved;
    }
    let mut originals = vec![None; after.list.len()];
    for (index, function) in before.list.iter().enumerate() {
        let later = files
            .counterpart(function)
            .and_then(|entry| after.at(entry));
        later
            .into_iter()
            .for_each(|later| originals[later] = Some(index));
    }
    let preserved =
        files.target.isa.convention.preserved - RegSet::of(files.target.stack_pointer());
    let may_differ = |(function, original): (&Function, &Option<usize>)| {
        let is_closed =
            !function.is_open && original.is_none_or(|index| !before.list[index].is_open);
        (is_closed && function.written.intersects(preserved)).then(|| follow(function))
    };
    let findings: Vec<Option<Findings>> = after
        .list
        .par_iter()
        .zip(&originals)
        .map(may_differ)
        .collect();
    let mut sets = vec![RegSet::EMPTY; after.list.len()];
    let mut has_grown = true;
    while std::mem::take(&mut has_grown) {
        for (index, found) in findings.iter().enumerate() {
            let Some(found) = found else { continue };
            let callees = found
                .sites
                .iter()
                .filter_map(|site| after.called(callee_at(code, site.position)?));
            let passed = callees.fold(RegSet::EMPTY, |all, callee| all | sets[callee]);
            // What a new routine writes, its caller has saved.
            let own =
                originals[index].map_or(RegSet::EMPTY, |old| found.changed - earlier[old].changed);
            let all = own | (passed - found.saved);
            has_grown |= std::mem::replace(&mut sets[index], all) != all;
        }
    }
    for (original, set) in originals.into_iter().zip(sets) {
        original.into_iter().for_each(|index| unsaved[index] = set);
    }
    unsaved
}
