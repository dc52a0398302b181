//! Checks that a function's return address is signed for as long as its frame stands.
//!
//! Signing and authenticating then cancel out, and landing pads do nothing, so proofs and tests take
//! them for no-ops. `protections` compares where they stand.

use super::code::{Action, Code, Position};
use super::functions::{Function, Functions, defined, is_return, used};
use tdopt_asm::Author;
use tdopt_asm::machine::{Opcode, RegSet, Signing};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    Fresh,
    Authenticated,
    Signed,
}

/// The instruction as the text has it.
pub fn written(code: &Code, at: Position) -> Option<Opcode> {
    let step = code.step(at);
    (step.action == Action::Next).then_some(code.source.instruction(code.target, step.statement)?.0)
}

/// How a compiled function signs, if it does so in the usual way. Phases only rise, so the work ends.
pub fn of(code: &Code, functions: &Functions, function: &Function) -> Option<&'static Signing> {
    let (target, convention) = (code.target, &code.target.isa.convention);
    (!target.isa.signings.is_empty()
        && code.owner(function.entry).terms.author == Author::Compiler)
        .then_some(())?;
    let signing = function
        .steps()
        .find_map(|at| target.signing(written(code, at)?))?;
    let link = RegSet::of(convention.return_address);
    let mut phases = vec![None; function.blocks.len()];
    let mut work = vec![(function.entry, Phase::Fresh)];
    while let Some((first, mut phase)) = work.pop() {
        let number = *function.block_at.get(&first)? as usize;
        let known: Option<Phase> = phases[number];
        if known.is_some_and(|known| (known == Phase::Signed) != (phase == Phase::Signed)) {
            // No path comes from a call that does not return, though nothing may say so.
            (first > 0 && matches!(code.step(first - 1).action, Action::Call(_))).then_some(())?;
        }
        if known >= Some(phase) {
            continue;
        }
        phases[number] = Some(phase);
        let block = &function.blocks[number];
        for at in block.first..=block.last {
            let (step, own) = (
                code.step(at),
                written(code, at).filter(|&opcode| target.signing(opcode).is_some()),
            );
            let leaves = is_return(code, at) || matches!(step.action, Action::TailCall(_));
            let needs_signature = defined(code, at)
                .intersects(link | RegSet::of(convention.stack_pointer))
                || (used(code, at).intersects(link) && target.info(step.opcode).stores);
            phase = match (own, phase) {
                (Some(opcode), Phase::Fresh) if opcode == signing.sign => Phase::Signed,
                (Some(opcode), Phase::Signed) if opcode == signing.authenticate => {
                    Phase::Authenticated
                }
                (None, Phase::Signed) if !leaves => phase,
                (None, Phase::Fresh | Phase::Authenticated) if !needs_signature => phase,
                _ => return None,
            };
        }
        // A jump through a register with no frame standing is a tail call.
        let labels = match code.step(block.last).action {
            Action::IndirectJump if phase == Phase::Authenticated => &[],
            _ => &function.taken_labels[..],
        };
        work.extend(
            functions
                .successors(code, block.last, labels)
                .into_iter()
                .map(|next| (next, phase)),
        );
    }
    Some(signing)
}

pub fn hide(code: &mut Code, functions: &Functions) {
    let target = code.target;
    if target.isa.signings.is_empty() && target.isa.landing_pads.is_empty() {
        return;
    }
    for function in &functions.list {
        let is_compiled = code.owner(function.entry).terms.author == Author::Compiler;
        let signs = of(code, functions, function).is_some();
        for at in function.steps() {
            let opcode = code.step(at).opcode;
            if (is_compiled && target.isa.landing_pads.contains(&opcode))
                || (signs && target.signing(opcode).is_some())
            {
                code.steps[at as usize].opcode = tdopt_asm::machine::NOTHING;
            }
        }
    }
}
