//! Checks the guards of control flow: signed return addresses, landing pads and stack canaries.

use super::files::functions::{Function, used};
use super::files::{AFTER, BEFORE, Code, Contracts, Files, Position, canary, signing};
use super::protections::Loss;
use tdopt_asm::machine::Opcode;

pub fn lost(contracts: &Contracts, index: usize, later: &Function) -> Option<Loss> {
    let (files, function) = (
        contracts.files,
        &contracts.files.functions[BEFORE].list[index],
    );
    lost_signature(files, function, later)
        .or_else(|| lost_pad(files, function, later))
        .or_else(|| leaked_canary(contracts, index, later))
}

fn lost_signature(files: &Files, function: &Function, later: &Function) -> Option<Loss> {
    let (target, [before, after]) = (files.target, &files.code);
    (!target.isa.signings.is_empty()).then_some(())?;
    let old = signing::of(before, &files.functions[BEFORE], function);
    let new = signing::of(after, &files.functions[AFTER], later);
    let stores_link = |code: &Code, function: &Function| {
        function.steps().any(|at| {
            target.info(code.step(at).opcode).stores
                && used(code, at).contains(target.isa.convention.return_address)
        })
    };
    let file_signs = || {
        (0..before.steps.len() as Position).any(|at| {
            signing::written(before, at).is_some_and(|opcode| target.signing(opcode).is_some())
        })
    };
    let is_exposed = old.is_none()
        && stores_link(after, later)
        && !stores_link(before, function)
        && file_signs();
    (old != new || is_exposed).then_some((
        function.entry,
        "the second file does not sign the return address as the first does",
    ))
}

fn lost_pad(files: &Files, function: &Function, later: &Function) -> Option<Loss> {
    let (target, [before, after]) = (files.target, &files.code);
    let pad = |code: &Code, at: Position| -> Option<Opcode> {
        let opcode = signing::written(code, at)?;
        match target.signing(opcode) {
            Some(signing) => signing.landing_pad.filter(|_| signing.sign == opcode),
            None => target.isa.landing_pads.contains(&opcode).then_some(opcode),
        }
    };
    (!target.isa.landing_pads.is_empty()).then_some(())?;
    let labels = function.taken_labels.iter().flat_map(|&label| {
        let places = files.data.landings.get(&label).into_iter().flatten();
        places.map(move |&place| (label, place))
    });
    let mut places = labels.chain([(function.entry, later.entry)]);
    let moved =
        places.find(|&(old, new)| pad(before, old).is_some_and(|own| pad(after, new) != Some(own)));
    // One that no label shows is for a second return from the call before it.
    let unlabelled = |code: &Code, function: &Function| {
        let is_pad = |&at: &Position| {
            signing::written(code, at)
                .is_some_and(|opcode| target.isa.landing_pads.contains(&opcode))
        };
        let follows_call =
            |&at: &Position| at != function.entry && !code.is_destination[at as usize];
        function.steps().filter(is_pad).filter(follows_call).count()
    };
    let is_gone = unlabelled(after, later) < unlabelled(before, function);
    let at = moved
        .map(|each| each.0)
        .or(is_gone.then_some(function.entry))?;
    Some((at, "the second file lacks a landing pad"))
}

fn leaked_canary(contracts: &Contracts, index: usize, later: &Function) -> Option<Loss> {
    let (files, function) = (
        contracts.files,
        &contracts.files.functions[BEFORE].list[index],
    );
    let old = canary::find(&files.code[BEFORE], function, contracts.findings(index))?;
    let new = canary::find(&files.code[AFTER], later, &contracts.later_findings(later));

    let is_as_safe = |new: canary::Canary| new.slot == old.slot && (old.is_left || !new.is_left);
    (!new.is_some_and(is_as_safe)).then_some((
        function.entry,
        "the second file lacks this function's canary, or leaves it where the first does not",
    ))
}
