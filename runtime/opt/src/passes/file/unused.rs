//! Removes the local functions that have lost their last caller.
//!
//! Invariant: all code that can run stays.
//! Legal when: only direct calls named it. One that the input never named may serve a debugger or a
//! linker script, and stays.

use super::File;
use super::erase::{erase, is_private, is_self_contained};
use tdopt_asm::Source;
use tdopt_asm::machine::Target;
use tdopt_ir::{FunctionId, Unit};

/// For each function, how many calls keep it in the file; 0 if it stays whatever they do.
pub(crate) fn owners(target: &Target, source: &Source, unit: &Unit) -> Vec<u32> {
    let mut counts = vec![0; unit.extents.len()];
    for caller in unit.ids() {
        for (callee, _) in unit.mentions(target, source, caller) {
            counts[callee.index()] += u32::from(callee != caller);
        }
    }
    for (count, extent) in counts.iter_mut().zip(&unit.extents) {
        if !is_private(source, unit, extent) || !is_self_contained(target, source, unit, extent) {
            *count = 0;
        }
    }
    counts
}

pub(crate) fn remove_unused(file: &mut File) -> bool {
    let (source, unit) = (file.source, file.unit);

    let may_go = |id: &FunctionId| {
        let extent = &unit.extents[id.index()];
        file.had_owners[id.index()]
            && file.may_change[id.index()]
            && is_private(source, unit, extent)
            && is_self_contained(file.target, source, unit, extent)
    };

    let mut is_used = vec![false; unit.extents.len()];
    let mut work: Vec<FunctionId> = unit.ids().filter(|id| !may_go(id)).collect();
    while let Some(id) = work.pop() {
        if !std::mem::replace(&mut is_used[id.index()], true) {
            work.extend(unit.mentions(file.target, source, id).map(|each| each.0));
        }
    }
    let unused: Vec<FunctionId> = unit.ids().filter(|id| !is_used[id.index()]).collect();
    erase(file, &unused, "unused functions removed")
}
