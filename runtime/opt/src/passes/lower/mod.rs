//! Turns a finished function into what the assembler takes, by putting back all that reading folded away.
//!
//! Without their passes, the steps restore just what the input had. That gives the input's own price.

mod data;
mod predicate;
mod prefixes;
mod reach;
mod shorten;
mod slots;
mod tables;

pub(crate) use shorten::part_fused_branches;

use super::{Context, Pass, PassSet};
use tdopt_asm::machine::{Opcode, RegSet, Target};
use tdopt_asm::{Marks, Source};
use tdopt_ir::{Flags, Function, Inst};

type Refusal = &'static str;

const COUNTED: [(Pass, &str); 3] = [
    (Pass::Predicate, "branches replaced by conditions"),
    (Pass::Shorten, "shorter forms chosen"),
    (Pass::FillSlots, "delay slots filled anew"),
];

struct Lowerer<'a> {
    target: &'a Target,
    source: &'a Source<'a>,
    chosen: PassSet,
    is_for_size: bool,
    /// For each of [`COUNTED`], what was done otherwise than in the input.
    changes: [u32; 3],
}

pub(crate) fn lower(cx: &mut Context, function: &Function) -> Result<Function, Refusal> {
    let mut lowerer = Lowerer {
        target: cx.target,
        source: cx.source,
        chosen: cx.chosen,
        is_for_size: cx.is_for_size(),
        changes: [0; 3],
    };
    let lowered = lowerer.run(function.clone())?;
    for ((pass, kind), count) in COUNTED.into_iter().zip(lowerer.changes) {
        // A function is lowered again after each further search.
        cx.log.counts.remove(kind);
        cx.log.count(kind, count);
        cx.after(pass, count > 0, &lowered, &[], || Ok(()));
    }
    Ok(lowered)
}

pub(crate) fn as_written(
    target: &Target,
    source: &Source,
    function: &Function,
) -> Result<Function, Refusal> {
    Lowerer {
        target,
        source,
        chosen: PassSet::default(),
        is_for_size: false,
        changes: [0; 3],
    }
    .run(function.clone())
}

impl Lowerer<'_> {
    fn run(&mut self, mut function: Function) -> Result<Function, Refusal> {
        let (target, lowering) = (self.target, &self.target.isa.lowering);
        if let Some(predication) = &lowering.predication {
            self.predicate(predication, &mut function);
            self.gather_conditions(predication, &mut function);
        }
        if lowering.flags.is_some() {
            self.set_dead_flags(&mut function);
            self.pad_lists(&mut function);
        }
        if let Some(predication) = &lowering.predication {
            self.add_prefixes(predication, &mut function);
        }
        if lowering.has_data_in_code() || lowering.far_jump.is_some() {
            self.place_data(&mut function)?;
        }
        self.fuse_branches(&mut function);
        if let Some(slots) = &lowering.delay_slots {
            self.fill_slots(slots, &mut function);
        }
        let has_no_text = |inst: &Inst| {
            target.info(inst.opcode).record.is_virtual
                && !inst.flags.has(Flags::IMPLIED)
                && !lowering.spells(inst.opcode)
        };
        let is_stuck = function.insts().any(has_no_text);
        match is_stuck {
            true => Err("one of its instructions has no form that leaves the flags alone"),
            false => Ok(function),
        }
    }

    fn count(&mut self, pass: Pass) {
        if let Some(place) = COUNTED.iter().position(|each| each.0 == pass) {
            self.changes[place] += 1;
        }
    }

    /// The opcode of the statement that an instruction comes from.
    fn written(&self, inst: &Inst) -> Option<Opcode> {
        Some(self.source.instruction(self.target, inst.origin?)?.0)
    }

    fn is_marked(&self, inst: &Inst, marks: Marks) -> bool {
        inst.origin
            .is_some_and(|origin| self.source.statements[origin as usize].marks.has(marks))
    }
}

/// Whether two instructions may change places, as far as their registers and accesses tell.
fn commute(target: &Target, first: &Inst, second: &Inst) -> bool {
    let [a, b] = [first, second].map(|inst| target.info(inst.opcode));
    let has_effect =
        |info: &tdopt_asm::machine::OpInfo| info.accesses_memory() || info.record.has_side_effects;
    let only_reads = |inst: &Inst| !target.info(inst.opcode).stores && inst.is_free_access();
    let is_constant = |inst: &Inst| inst.memory == tdopt_ir::Memory::Pool;
    let frame = |inst| tdopt_ir::analysis::privacy::frame_bytes(target, inst);
    let is_private = |inst: &Inst| matches!(inst.memory, tdopt_ir::Memory::Private(_));
    let are_apart = match (frame(first), frame(second)) {
        _ if !is_private(first) && !is_private(second) => false,
        (Some(a), Some(b)) => a.end <= b.start || b.end <= a.start,
        _ => true,
    };
    // Nothing may be accessed below the stack pointer, by any register.
    let crosses_stack =
        (first.stack_change != 0 && has_effect(b)) || (second.stack_change != 0 && has_effect(a));
    let is_held = first.is_boundary() || second.is_boundary() || crosses_stack;
    let is_unordered = are_apart
        || is_constant(first)
        || is_constant(second)
        || (only_reads(first) && only_reads(second));
    !is_held
        && first.is_independent_of(target, second)
        && (is_unordered || !has_effect(a) || !has_effect(b))
}

/// The registers that some instruction or call may change.
fn overwritten(target: &Target, function: &Function) -> RegSet {
    let insts = function.insts();
    insts.fold(RegSet::EMPTY, |all, inst| all | inst.writes(target))
}

/// How many edges come into each block, with one more for any way in that they do not show.
fn entries(function: &Function) -> tdopt_ir::BlockMap<u32> {
    let mut counts = function.per_block(0);
    for (id, block) in function.laid_out() {
        counts[id] += u32::from(block.is_pinned || block.is_entry || id == function.entry());
        block.successors().for_each(|to| counts[to] += 1);
    }
    counts
}
