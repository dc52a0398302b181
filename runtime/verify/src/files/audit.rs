//! Finds the registers of the first file that matter although the convention gives no reason.

use super::code::{Action, Code, Position};
use super::findings::{Access, Findings, Joins};
use super::functions::{Function, Functions, defined, shown, used};
use tdopt_asm::machine::RegSet;
use tdopt_asm::{Author, Marks, Operand, SymbolInfo};

/// The preserved registers that some function uses as a global variable. Only a file without facts
/// needs to show them so.
pub fn global_registers(code: &Code, functions: &Functions, findings: &[Findings]) -> RegSet {
    let convention = &code.target.isa.convention;
    let mut global = RegSet::EMPTY;
    for (function, found) in functions.list.iter().zip(findings) {
        let terms = code.owner(function.entry).terms;
        if terms.facts.is_some()
            || terms.author == Author::Unknown
            || found.has_barrier
            || found.is_dynamic
        {
            continue;
        }
        let union = |regs: fn(&Code, Position) -> RegSet| {
            (function.steps()).fold(RegSet::EMPTY, |all, at| all | regs(code, at))
        };
        let saved = found.accesses.iter().filter_map(|access| access.saves);
        global |= union(used) - union(defined) - saved.collect();
        let is_named = function.labels.iter().any(|&label| code.is_entry(label));
        if terms.author == Author::Compiler && function.is_open && is_named {
            global |= found.changed;
        }
    }
    let links = RegSet::from_iter([convention.stack_pointer, convention.return_address]);
    (global & convention.preserved) - links
}

pub fn names(code: &Code, function: &Function, is_meant: fn(&SymbolInfo) -> bool) -> bool {
    let operands = function.steps().flat_map(|at| code.step(at).operands);
    operands
        .filter_map(|operand| operand.symbol())
        .any(|each| is_meant(&code.source.symbols[each.symbol]))
}

/// Whether it clears a part of its frame that it never loads, or has a routine do so.
pub fn wipes(code: &Code, function: &Function, found: &Findings) -> bool {
    let is_unread = |store: &Access| {
        let end = |access: &Access| access.offset + i64::from(access.bytes);
        !found
            .accesses
            .iter()
            .any(|load| !load.is_store && load.offset < end(store) && store.offset < end(load))
    };
    let is_last = |store: &Access| {
        store.marks.has(Marks::VOLATILE)
            || (found.sites.is_empty() && found.lowest_escape.is_none())
    };
    let mut zeros = found.accesses.iter().filter(|access| {
        access.stores_zero && access.offset < 0 && !access.marks.has(Marks::PLAIN)
    });
    !found.has_barrier
        && !found.is_dynamic
        && (zeros.any(|store| is_last(store) && is_unread(store))
            || (found.lowest_escape.is_some() && names(code, function, |symbol| symbol.may_wipe())))
}

/// The registers in which a value that nothing reads is left where control leaves: a wipe, or the
/// restoring of a register that another convention preserves. `results` are read at a return.
pub fn unread_writes(
    code: &Code,
    function: &Function,
    found: &Findings,
    results: RegSet,
    explained: &[Position],
) -> RegSet {
    let (target, convention) = (code.target, &code.target.isa.convention);
    let terms = code.owner(function.entry).terms;
    let kept = convention.preserved
        | terms.reserved
        | RegSet::from_iter([convention.stack_pointer, convention.return_address]);
    let only_writes = |at: Position| {
        let (step, info) = (code.step(at), target.info(code.step(at).opcode));
        let is_reload = || found.accesses.iter().any(|access| access.position == at);
        // A person who vouches for the convention keeps only what clears or restores a register.
        let clears = || {
            let is_zero =
                |operand: &Operand| operand.reg().is_some() || *operand == Operand::Imm(0);
            !used(code, at).intersects(target.variable_registers)
                && step.operands.iter().all(is_zero)
        };
        // A list steps its base whether or not that is needed.
        let whole = || {
            code.source
                .instruction(target, step.statement)
                .map(|each| target.info(each.0))
        };
        let steps_base = || {
            !info.loads
                && whole()
                    .and_then(|each| each.compound)
                    .is_some_and(|each| each.list.is_some())
        };
        // A compiler may fill a slot for one way only, and reloads the global pointer whether or not it is needed.
        let is_pointer = |pointer| defined(code, at) == RegSet::of(pointer);
        let is_routine =
            step.marks.has(Marks::IN_SLOT) || convention.global_pointer.is_some_and(is_pointer);
        (!terms.abi || info.loads || clears())
            && !steps_base()
            && info.compound.is_none()
            && !info.record.is_virtual
            && !is_routine
            && !explained.contains(&at)
            && step.action == Action::Next
            && !info.stores
            && !info.record.has_side_effects
            && (!info.loads || is_reload())
    };
    // For each block: what may be read, and what may reach a call or a return unchanged.
    let mut entries = vec![(RegSet::EMPTY, RegSet::EMPTY); function.blocks.len()];
    let (mut has_grown, mut unread) = (true, RegSet::EMPTY);
    while std::mem::take(&mut has_grown) {
        unread = RegSet::EMPTY;
        let mut joins = Joins::default();
        for (index, block) in function.blocks.iter().enumerate().rev() {
            let Some(successors) = &found.successors[index] else {
                continue;
            };
            let (mut live, mut leaving) = joins.of(successors, || {
                let each = successors.iter().map(|&next| entries[next as usize]);
                each.fold((kept, RegSet::EMPTY), |all, own| {
                    (all.0 | own.0, all.1 | own.1)
                })
            });
            let leap = found.leaps.get(&block.last);
            let read_outside = match code.step(block.last).action {
                Action::Call(callee) | Action::TailCall(callee) if callee.entry.is_some() => {
                    Some(target.variable_registers)
                }
                Action::Call(_) | Action::TailCall(_) => Some(convention.arguments | results),
                _ if leap.is_some_and(|leap| leap.is_return) => Some(results),
                _ if leap.is_some_and(|leap| leap.may_leave) => {
                    Some(convention.arguments | results)
                }
                Action::Barrier { .. } | Action::Unclear | Action::EndOfSection => {
                    live |= shown(code, block.last);
                    None
                }
                _ => None,
            };
            if let Some(read) = read_outside {
                (live, leaving) = (live | read, target.variable_registers);
            }
            for at in (block.first..=block.last).rev() {
                let written = defined(code, at);
                if !written.intersects(live) && written.intersects(leaving) && only_writes(at) {
                    unread |= written & leaving;
                }
                (live, leaving) = ((live - written) | used(code, at) | kept, leaving - written);
            }
            has_grown |= std::mem::replace(&mut entries[index], (live, leaving)) != (live, leaving);
        }
    }
    unread
}
