//! An instruction that sets some flags and passes the others on seems to read them all. Where nothing
//! can read what it passes on, it is taken to clear those, so that they need not agree. So it is
//! where nothing reads any, or a frame address that it adds to would seem to escape by the flags.
//!
//! Ends because: the live bits before a step only grow.

use super::code::{Action, Callee, Code, Position};
use super::functions::is_return;
use rustc_hash::FxHashMap;
use tdopt_asm::machine::Variation;

const ALL: u8 = u8::MAX;

pub fn forget_dead(code: &mut Code) {
    let (target, flags) = (
        code.target,
        code.target.isa.lowering.flags.expect("there are flags"),
    );
    let mut live = vec![0u8; code.steps.len() + 1];
    // By the first statement of each function: what its callers read after it, and what its labels do.
    let (mut returned, mut landed) = (
        FxHashMap::<u32, u8>::default(),
        FxHashMap::<u32, u8>::default(),
    );
    let home = |at: Position| code.owner(at).statements.start;
    let is_outlined = |callee: Callee| {
        let label = callee.entry.and_then(|entry| code.owner(entry).label);
        label.is_some_and(|label| code.source.symbols[label].is_outlined())
    };
    let listed: rustc_hash::FxHashSet<Position> = code
        .source
        .references
        .iter()
        .filter_map(|each| code.position(each.symbol))
        .collect();
    let mut has_grown = true;
    while std::mem::take(&mut has_grown) {
        let mut grow =
            |bits: &mut u8, more: u8| has_grown |= std::mem::replace(bits, *bits | more) != *bits;
        for (at, step) in code.steps.iter().enumerate().rev() {
            let (position, info, next) = (at as Position, target.info(step.opcode), live[at + 1]);
            let outside = || {
                if code.owner(position).is_exact {
                    ALL
                } else {
                    returned.get(&home(position)).copied().unwrap_or(0)
                }
            };
            let after = match step.action {
                Action::Next => next,
                Action::Branch(to) => next | live[to as usize],
                Action::Jump(to) => live[to as usize],
                Action::Call(callee) | Action::TailCall(callee) => {
                    let beyond = match step.action == Action::Call(callee)
                        && !code.owner(position).is_exact
                    {
                        // A compiler keeps no flags across a true call, since a veneer may change them.
                        true if code.source.is_compiler_output && !is_outlined(callee) => 0,
                        true => next,
                        false => outside(),
                    };
                    if let Some(entry) = callee.entry.filter(|_| !callee.is_replaceable) {
                        grow(returned.entry(home(entry)).or_default(), beyond);
                    }
                    beyond | callee.entry.map_or(0, |entry| live[entry as usize])
                }
                Action::IndirectJump if is_return(code, position) => outside(),
                Action::IndirectJump => {
                    outside() | landed.get(&home(position)).copied().unwrap_or(0)
                }
                Action::Unreachable => 0,
                Action::Barrier { stops: true, .. }
                    if !info.record.is_opaque && info.record.stops =>
                {
                    0
                }
                Action::Barrier { .. } | Action::Unclear | Action::EndOfSection => ALL,
            };
            let before = match info.record.varies {
                Some((Variation::Conditional, _)) => {
                    after
                        | step
                            .operands
                            .last()
                            .and_then(|each| each.imm())
                            .map_or(ALL, |condition| target.flags_of(condition as u8))
                }
                _ if info.implicit_defs.contains(flags) => after & info.record.passed_flags,
                _ => after,
            };
            grow(&mut live[at], before | info.flags_read);
            if live[at] != 0 && listed.contains(&position) {
                grow(landed.entry(home(position)).or_default(), live[at]);
            }
        }
    }
    for (step, after) in code.steps.iter_mut().zip(&live[1..]) {
        let info = target.info(step.opcode);
        if step.action == Action::Next && after & info.record.passed_flags == 0 {
            step.sets_dead_flags = *after == 0 && info.implicit_defs.contains(flags);
            step.opcode = info.testing.unwrap_or(step.opcode);
        }
    }
}
