//! Finds what the assumed convention cannot explain in a function's registers, before any pass runs.
//! A compiler leaves no dead code by accident, so each finding is taken for a contract, and kept.

use super::frame::Frame;
use super::liveness::{Effect, Liveness, effect};
use super::summary::Analyzed;
use crate::{BlockId, Flags, Function, Inst, Memory, TransferKind, Var, compound, constant};
use tdopt_asm::Author;
use tdopt_asm::machine::{RegSet, Target};

/// Gives `visit` each instruction's place, with what is live after it.
fn walk(
    target: &Target,
    function: &Function,
    effect: impl Fn(&Inst) -> Effect,
    mut visit: impl FnMut((BlockId, usize), RegSet),
) {
    let liveness = Liveness::given(target, function, &effect);
    for (id, block) in function.laid_out() {
        let mut live = liveness.leaving(id);
        for (place, inst) in block.insts.iter().enumerate().rev() {
            visit((id, place), live);
            let (reads, kills) = effect(inst);
            live = (live - kills) | reads | function.reserved;
        }
    }
}

/// Notes at each call the registers that later code reads, though the convention leaves them undefined.
pub fn find_spared(target: &Target, function: &mut Function) {
    if !function.insts().any(Inst::is_call) {
        return;
    }
    let convention = &target.isa.convention;
    let returned = function.terms.facts.and_then(|facts| facts.results);
    let surely = |inst: &Inst| {
        let (reads, writes) = (inst.own_reads(target), inst.own_writes(target));
        match inst.transfer.as_deref() {
            _ if inst.flags.has(Flags::SAVE) => Effect::default(),
            Some(transfer) if transfer.kind == TransferKind::Return => {
                (returned.unwrap_or_default(), writes)
            }
            Some(transfer) if !inst.is_assembly() => {
                let given = transfer.stated.map(|call| call.arguments);
                (
                    reads | given.unwrap_or_default(),
                    writes | convention.results,
                )
            }
            _ => (reads, writes),
        }
    };
    let mut calls = Vec::new();
    walk(target, function, surely, |(id, place), live| {
        calls.extend(
            function[id].insts[place]
                .is_call()
                .then_some((id, place, live)),
        );
    });
    for (id, place, live) in calls {
        let call = &mut function[id].insts[place];
        let spared = (live & target.call_clobbers)
            - convention.results
            - call.own_writes(target)
            - RegSet::from_iter(target.isa.lowering.flags);
        call.transfer.as_mut().expect("it is a call").spared = spared;
    }
}

/// The registers that a file without facts may have set aside, for a global variable or by an option.
pub fn set_aside(target: &Target, functions: &[Option<Analyzed>]) -> RegSet {
    let (convention, sp) = (&target.isa.convention, target.stack_pointer());
    let (mut global, mut written) = (RegSet::EMPTY, RegSet::EMPTY);
    let mut may_be_fixed = false;
    for Analyzed { function, frame } in functions.iter().flatten() {
        let (mut reads, mut writes, mut stored) = (RegSet::EMPTY, RegSet::EMPTY, RegSet::EMPTY);
        for inst in function.insts() {
            (reads, writes) = (
                reads | inst.own_reads(target),
                writes | inst.own_writes(target),
            );
            if target.info(inst.opcode).stores && inst.own_reads(target).contains(sp) {
                stored |= inst.own_reads(target);
            }
        }
        written |= writes;
        if function.terms.facts.is_some() || function.terms.author == Author::Unknown {
            continue;
        }
        global |= reads - writes - frame.as_ref().map_or(stored, Frame::saved);
        if function.terms.author == Author::Compiler {
            may_be_fixed |= !function.terms.abi;
            let transfers = || function.insts().filter_map(|inst| inst.transfer.as_deref());
            let returns_by_itself = transfers().any(|each| each.kind == TransferKind::Return)
                && !transfers().any(|each| each.kind == TransferKind::Call && each.is_opaque);
            global |= match frame {
                Some(frame) => convention.preserved - frame.restored,
                None if returns_by_itself => writes - stored,
                None => RegSet::EMPTY,
            };
        }
    }
    let unused = target.banked - written - convention.arguments;
    let fixed = if may_be_fixed { unused } else { RegSet::EMPTY };
    ((global & convention.preserved) | fixed) - RegSet::from_iter([convention.return_address, sp])
}

/// Whether some function shows that the file keeps no chain of frames.
pub fn is_frame_pointer_free(target: &Target, functions: &[Option<Analyzed>]) -> bool {
    let pointer = RegSet::from_iter(target.isa.convention.frame_pointer);
    functions
        .iter()
        .flatten()
        .any(|Analyzed { function, frame }| {
            let is_unchained =
                function.terms.abi || frame.as_ref().is_some_and(|frame| frame.record.is_none());
            is_unchained
                && function
                    .insts()
                    .any(|inst| inst.own_writes(target).intersects(pointer))
        })
}

/// Whether it does nothing but write registers, perhaps from the function's own frame.
fn only_writes(target: &Target, inst: &Inst) -> bool {
    let info = target.info(inst.opcode);
    // Where the frame is not understood, only the base shows that a load is from it.
    let is_on_stack = inst
        .address(target)
        .is_some_and(|address| address.0 == target.stack_pointer().into());
    let is_reload = (is_on_stack || matches!(inst.memory, Memory::Frame(_)))
        && !info.stores
        && !inst.flags.has(Flags::VOLATILE);
    let computes =
        !info.accesses_memory() && !info.record.has_side_effects && info.destination.is_none();
    // A compiler reloads the global pointer whether or not it is needed.
    let pointer = RegSet::from_iter(target.isa.convention.global_pointer);
    (computes || is_reload)
        && inst.transfer.is_none()
        && !inst
            .flags
            .has(Flags::FROZEN | Flags::KEPT | Flags::RESTORE | Flags::SPECULATED)
        && !(inst.own_writes(target) - pointer).is_empty()
}

pub(super) fn clears(target: &Target, inst: &Inst) -> bool {
    constant::result(target, inst, |_| None) == Some(0)
}

/// Whether the last of these may wipe or restore its register. A person who vouches for the
/// convention gives up all other results that it does not explain.
fn may_protect(target: &Target, insts: &[Inst]) -> bool {
    let mut zeros = RegSet::EMPTY;
    for inst in insts {
        let info = target.info(inst.opcode);
        let is_zero = |var: Var| var.physical().is_some_and(|reg| zeros.contains(reg));
        let cancels = [1, 0x5a5a].iter().all(|&any| {
            constant::result(target, inst, |var| Some(if is_zero(var) { 0 } else { any }))
                == Some(0)
        });
        let inputs = (inst.own_reads(target) & target.variable_registers) - zeros;
        let has_one_input =
            inputs.is_empty() || (inputs.len() == 1 && inst.uses(target).count() > 1);
        let wipes = has_one_input
            && (cancels
                || (!info.record.has_semantics
                    && !info.accesses_memory()
                    && inst.transfer.is_none()));
        zeros = if wipes {
            zeros | inst.own_writes(target)
        } else {
            zeros - inst.writes(target)
        };
    }
    insts.last().is_some_and(|last| {
        last.own_writes(target).intersects(zeros) || target.info(last.opcode).loads
    })
}

/// Keeps the writes that nothing reads. Says whether the function must then keep all its registers.
/// Transfers must be filled in.
pub fn keep_dead_writes(target: &Target, function: &mut Function) -> bool {
    let (convention, terms) = (&target.isa.convention, function.terms);
    let results = terms.facts.and_then(|facts| facts.results);
    // A callee of this file may ignore an argument, and a caller a result.
    let by_convention = |inst: &Inst| {
        let (reads, kills) = effect(target, inst);
        let declared = match inst.transfer.as_deref() {
            None => RegSet::EMPTY,
            Some(_) if inst.is_assembly() => RegSet::EMPTY,
            Some(transfer) if transfer.kind == TransferKind::Return => {
                results.unwrap_or(convention.results)
            }
            Some(transfer) => transfer
                .stated
                .map_or(convention.arguments, |call| call.arguments),
        };
        (reads | declared, kills)
    };
    let mut dead = Vec::new();
    walk(target, function, by_convention, |(id, place), live| {
        let inst = &function[id].insts[place];
        if !inst.own_writes(target).intersects(live) && only_writes(target, inst) {
            dead.push((id, place));
        }
    });
    if terms.abi {
        dead.retain(|&(id, place)| may_protect(target, &function[id].insts[..=place]));
    }
    let mut is_seen = results.is_none() && !terms.abi && clears_spare_result(target, function);
    if !dead.is_empty() {
        let where_control_leaves = |inst: &Inst| match inst.transfer {
            Some(_) => (target.variable_registers, RegSet::EMPTY),
            None => effect(target, inst),
        };
        dead.sort_unstable();
        walk(
            target,
            function,
            where_control_leaves,
            |(id, place), live| {
                let inst = &function[id].insts[place];
                // A compiler that states each call's arguments may leave an address, a reload or a comparison that it did not need after all.
                let is_address = inst.sum(target).is_some_and(|(_, from, amount)| {
                    amount != 0 && constant::hardwired(target, from).is_none()
                });
                let saved = convention.preserved | RegSet::of(convention.return_address);
                let written =
                    inst.own_writes(target) - RegSet::from_iter(target.isa.lowering.flags);
                let is_spare = terms.facts.is_some()
                    && (written.is_empty()
                        || ((is_address || inst.flags.has(Flags::SPILL))
                            && (written - saved).is_empty()));
                is_seen |= !is_spare
                    && dead.binary_search(&(id, place)).is_ok()
                    && (inst.own_writes(target).intersects(live)
                        || (terms.author == Author::Compiler && clears(target, inst)));
            },
        );
    }
    // A person's result that is overwritten before control leaves may go.
    for (id, place) in dead
        .into_iter()
        .filter(|_| terms.author == Author::Compiler)
    {
        function[id].insts[place].flags.set(Flags::KEPT, true);
    }
    if is_seen {
        function
            .restriction
            .get_or_insert("it writes a register that nothing reads");
        function.is_exact = true;
    }
    is_seen
}

/// Whether it ends by clearing a register that only might hold a result, which may be a wipe.
fn clears_spare_result(target: &Target, function: &Function) -> bool {
    let results = target.isa.convention.results;
    let spare = target.isa.banks.iter().fold(RegSet::EMPTY, |all, bank| {
        all | (target.isa[bank.class].set & results)
            .iter()
            .skip(1)
            .collect()
    });
    function.laid_out().any(|(_, block)| {
        let mut from_end = block.insts.iter().rev();
        let returns = from_end.next().and_then(Inst::transfer_kind) == Some(TransferKind::Return);
        let mut last_clears = from_end.take_while(|inst| clears(target, inst));
        returns && last_clears.any(|inst| inst.own_writes(target).intersects(spare))
    })
}

/// Whether it saves a register that it never writes, as `__builtin_unwind_init` does for a collector.
pub fn saves_needlessly(target: &Target, function: &Function, frame: &Frame) -> bool {
    let body = function
        .insts()
        .filter(|inst| !inst.flags.has(Flags::RESTORE));
    let written = body.fold(RegSet::EMPTY, |all, inst| all | inst.own_writes(target));
    let convention = &target.isa.convention;
    let links = convention
        .frame_pointer
        .into_iter()
        .chain([convention.return_address]);
    let unwritten = frame.saved() - written - links.collect();
    !unwritten.is_empty()
        && !(unwritten - compound::padding_of_lists(target, function, written)).is_empty()
}
