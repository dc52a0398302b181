//! Optimizes one function, and keeps the result only if it is no worse.

use super::program::Program;
use super::reach;
use crate::analysis::summary::Analyzed;
use crate::asm::{Kind, Marks, Message};
use crate::ir::{self, Function, FunctionId};
use crate::machine::BARRIER;
use crate::options::Level;
use crate::passes::{self, Context, Log, PASSES, Stage};
use crate::report::{FunctionReport, Treatment};
use crate::schedule::bundle;
use crate::schedule::cost::{Cost, price};

pub(super) struct Outcome {
    /// `None` if it stays as it was.
    pub text: Option<Vec<u8>>,
    pub report: FunctionReport,
    pub log: Log,
    pub warning: Option<Message>,
}

/// One way to write the function.
struct Candidate {
    function: Function,
    cost: Cost,
    log: Log,
}

pub(super) fn optimize(
    program: &Program,
    id: FunctionId,
    analyzed: Option<Analyzed>,
) -> Result<Outcome, Message> {
    let Program {
        target,
        source,
        unit,
        options,
        ..
    } = *program;
    let statements = unit.extents[id.index()].statements.clone();
    let line = source.statements[statements.start as usize].line;
    let is_chosen = options
        .functions
        .as_ref()
        .is_none_or(|names| names.contains(&unit.name(source, id)));
    let is_active = is_chosen && PASSES.iter().any(|pass| pass.is_chosen(options));
    let must_pad = is_active && !target.core.has_interlocks;
    let cannot_pad = |line: u32, reason: &str| {
        Message::new(
            line,
            format!(
                "{} has no interlocks, and this function cannot be padded: {reason}",
                target.core.name
            ),
        )
    };
    let Some(mut analyzed) = analyzed else {
        let reason = program.refusals[id.index()].unwrap_or_default();
        let cost = unpriced(program, statements);
        let report = FunctionReport::new(line, Treatment::Untouched, Some(reason), cost, cost);
        return if must_pad {
            Err(cannot_pad(line, reason))
        } else {
            Ok(Outcome {
                text: None,
                report,
                log: Log::default(),
                warning: None,
            })
        };
    };
    program.prepare(&mut analyzed);
    let original = &analyzed.function;
    let barriers = original
        .insts()
        .filter(|inst| inst.opcode == BARRIER)
        .filter_map(|inst| inst.origin);
    let extra = unpriced(program, barriers.clone());
    if let Some(index) = barriers
        .clone()
        .find(|&index| must_pad && unpriced(program, [index]).instructions > 0)
    {
        return Err(cannot_pad(
            source.statements[index as usize].line,
            "the timing of this line is not known",
        ));
    }
    let restriction = original.restriction;
    let mut before = price(target, original);
    let is_misspelt = source.statements[statements.start as usize..statements.end as usize]
        .iter()
        .any(|each| each.marks.has(Marks::MISSPELT));
    let must_write = options.reprint || (is_active && is_misspelt) || must_pad;
    let cx = Context {
        target,
        source,
        unit,
        options,
        log: Log::default(),
    };
    let fallback = must_write.then(|| original.clone());
    drop(barriers);
    let improved = is_active
        .then(|| finish(cx.clone(), analyzed.function))
        .flatten();
    let is_changed = |candidate: &Candidate| {
        !candidate.log.counts.is_empty() && is_no_worse(options.level, candidate.cost, before)
    };
    let details = improved
        .as_ref()
        .filter(|each| each.log.counts.is_empty())
        .map_or(Vec::new(), |each| each.log.details.clone());
    let mut kept = improved.filter(is_changed).or_else(|| {
        Some(Candidate {
            function: fallback?,
            cost: before,
            log: Log::default(),
        })
    });
    if let Some(kept) = kept.as_mut().filter(|_| must_pad) {
        bundle::pad(target, &mut kept.function);
        kept.cost = price(target, &kept.function);
        if !reach::mend(target, source, unit, &mut kept.function) {
            return Err(cannot_pad(line, "a branch would be out of reach"));
        }
    }
    let mut after = kept.as_ref().map_or(before, |kept| kept.cost);
    before += extra;
    after += extra;
    let treatment = if restriction.is_some() {
        Treatment::Block
    } else {
        Treatment::Whole
    };
    let report = FunctionReport::new(line, treatment, restriction, before, after);
    let Some(Candidate {
        function, mut log, ..
    }) = kept
    else {
        return Ok(Outcome {
            text: None,
            report,
            log: Log {
                details,
                ..Log::default()
            },
            warning: None,
        });
    };
    let written = ir::write_function(target, source, unit, &function, options.reprint);
    log.count("pairs merged", written.merged_constants);
    Ok(Outcome {
        text: Some(written.text),
        report,
        log,
        warning: None,
    })
}

/// Runs the passes over physical registers.
fn finish(mut cx: Context, mut function: Function) -> Option<Candidate> {
    passes::run(&mut cx, &mut function, Stage::Blocks);
    let cost = if cx.log.counts.is_empty() {
        Cost::default()
    } else {
        price(cx.target, &function)
    };
    Some(Candidate {
        function,
        cost,
        log: cx.log,
    })
}

fn is_no_worse(level: Level, new: Cost, old: Cost) -> bool {
    match level {
        Level::Os => (new.bytes, new.cycles) <= (old.bytes, old.cycles),
        _ => new.cycles <= old.cycles,
    }
}

/// The size of the instructions among statements that the cost model does not see.
pub(crate) fn unpriced(program: &Program, statements: impl IntoIterator<Item = u32>) -> Cost {
    let (target, source) = (program.target, program.source);
    let mut cost = Cost::default();
    for index in statements {
        let (count, bytes) = match source.instruction(target, index) {
            Some((opcode, operands)) => match ir::constant::expand(target, opcode, operands) {
                Some(steps) => (
                    steps.len() as u32,
                    steps
                        .iter()
                        .map(|step| step.size(target, source.features_at(index)))
                        .sum(),
                ),
                None => (
                    target.isa[opcode].count.into(),
                    crate::asm::template::size(target, source.features_at(index), opcode, operands),
                ),
            },
            None if source.statements[index as usize].kind == Kind::UnknownInstruction => {
                (1, target.isa.instruction_size.into())
            }
            None => (0, 0),
        };
        cost += Cost {
            cycles: count.into(),
            instructions: count.into(),
            bytes: bytes.into(),
        };
    }
    cost
}
