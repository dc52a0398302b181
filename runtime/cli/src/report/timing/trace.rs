//! Issues a block in the pipeline model, and notes each wait with its cause.

use super::{Cause, Exit, Slot, Stall, StepId, Subject};
use tdopt_asm::machine::{ReadId, Target};
use tdopt_asm::pipeline::{self, Cycle, Pipeline};
use tdopt_ir::{BlockId, Inst, Var, cost};

#[derive(Default)]
pub(super) struct Trace {
    pub slots: Vec<Option<Slot>>,
    pub stalls: Vec<Stall>,
    /// The cycles from the pipeline's restart to the block's end.
    pub end: Cycle,
}

pub(super) fn block(subject: &Subject, pipeline: &mut Pipeline, block: BlockId) -> Trace {
    let (target, insts) = (subject.target, &subject.function[block].insts);
    let last = (subject.firsts[block] + insts.len() as StepId).saturating_sub(1);
    let mut trace = Trace::default();
    let mut stall = |(cause, on, by), at, start: Cycle, end: Cycle| {
        if end > start {
            trace.stalls.push(Stall {
                cause,
                on,
                cycles: end - start,
                start,
                at: subject.place(at),
                by: subject.place(by),
            });
        }
    };
    // The cycle of the latest result so far, and its instruction.
    let mut slowest = (0, last);
    for (id, inst) in subject.numbered(block) {
        let free = pipeline.now();
        let Some(issued) = cost::issue(target, pipeline, inst, id) else {
            trace.slots.push(None);
            continue;
        };
        let timing = target.timing_of(inst.opcode);
        let start = issued.cycle.saturating_sub(lead(target, inst)).max(free);
        let must_drain = inst.is_call() && !target.core.has_interlocks;
        let cause = explain(target, issued.cause)
            .filter(|&(_, _, by)| by != pipeline::EARLIER)
            .or(must_drain.then_some((Cause::Drain, "", slowest.1)));
        if let Some(cause) = cause {
            stall(cause, id, free, start);
        }
        let held = issued.cycle + 1;
        let (blocked, next) = ((Cause::Blocked, "", id), last.min(id + 1));
        stall(blocked, next, held, held + cost::stall(target, inst));
        let ready = issued.cycle + latency(target, inst).max(1);
        slowest = slowest.max((ready, id));
        let penalty = inst.is_call().then_some(timing.forward.taken);
        trace.slots.push(Some(Slot {
            issue: start,
            issue_cycles: held - start,
            ready,
            penalty: penalty.unwrap_or(0).into(),
        }));
    }
    let end = cost::run(target, pipeline, []);
    stall((Cause::Drain, "", slowest.1), last, pipeline.elapsed(), end);
    Trace { end, ..trace }
}

/// The cycles from an instruction's first part to its last.
fn lead(target: &Target, inst: &Inst) -> Cycle {
    let least = u32::from(target.core.issue_width == 1);
    let parts = target.isa[inst.opcode].parts.iter();
    parts
        .map(|&part| Cycle::from(target.latency(part, ReadId(0)).max(least)))
        .sum()
}

/// That of its slowest result, or 0 if it has none.
fn latency(target: &Target, inst: &Inst) -> Cycle {
    let record = &target.isa[inst.opcode];
    let named = record.operands.iter().filter_map(|slot| slot.write);
    let writes = named.chain(record.implicit_defs.iter().map(|&(_, write)| write));
    writes
        .map(|write| target.timing(write).latency.into())
        .fold(0, Cycle::max)
}

fn register_name(target: &Target, var: Var) -> &'static str {
    var.physical().map_or("", |reg| target.register_name(reg))
}

fn explain(target: &Target, cause: pipeline::Cause) -> Option<(Cause, &'static str, StepId)> {
    use pipeline::Cause as Model;
    Some(match cause {
        // A hold on the whole pipeline is noted when it begins.
        Model::None | Model::Blocked { .. } => return None,
        Model::Operand { var, producer } => (Cause::Operand, register_name(target, var), producer),
        Model::Overwrite { var, producer } => {
            (Cause::Overwrite, register_name(target, var), producer)
        }
        Model::Unit { name, holder } => (Cause::Unit, name, holder),
        Model::Completion { after } => (Cause::Completion, "", after),
        Model::Replay { store } => (Cause::Replay, "", store),
    })
}

/// The ways out of a block that `pipeline` has just issued.
pub(super) fn exits(subject: &Subject, pipeline: &mut Pipeline, id: BlockId) -> Vec<Exit> {
    let (target, block) = (subject.target, &subject.function[id]);
    let ending = cost::Ending::of(target, pipeline);
    let exit = |to: BlockId| {
        let penalty = cost::penalty(target, subject.function, &subject.places, id, to);
        Exit {
            to: Some(subject.places[to] as usize),
            probability: block.probability(to).into(),
            penalty: penalty.into(),
            carried: ending.carried(pipeline, subject.function, id, to, penalty),
            stall: carried(subject, pipeline, &ending, penalty, [id, to]),
        }
    };
    let mut exits = Vec::from_iter(block.successors().map(exit));
    if let Some(last) = block.terminator(target).filter(|_| exits.is_empty()) {
        let timing = target.timing_of(last.opcode);
        exits.push(Exit {
            to: None,
            probability: 1.0,
            penalty: timing.forward.taken.into(),
            carried: 0.0,
            stall: None,
        });
    }
    exits
}

/// The first wait after an edge for a result from before it.
fn carried(
    subject: &Subject,
    pipeline: &mut Pipeline,
    ending: &cost::Ending,
    penalty: u32,
    [from, to]: [BlockId; 2],
) -> Option<Stall> {
    let target = subject.target;
    pipeline.resume(Some(ending.carry.as_ref()?));
    pipeline.lose(penalty.into());
    let (reader, var, cycles) = subject.numbered(to).find_map(|(id, inst)| {
        let (free, issued) = (pipeline.now(), cost::issue(target, pipeline, inst, id)?);
        match issued.cause {
            pipeline::Cause::Operand {
                var,
                producer: pipeline::EARLIER,
            } => Some((id, var, issued.cycle - free)),
            _ => None,
        }
    })?;
    let (reg, writers) = (var.physical()?, subject.numbered(from));
    let (writer, _) = writers
        .filter(|(_, inst)| inst.own_writes(target).contains(reg))
        .last()?;
    Some(Stall {
        cause: Cause::Operand,
        on: register_name(target, var),
        cycles,
        start: 0,
        at: subject.place(reader),
        by: subject.place(writer),
    })
}
