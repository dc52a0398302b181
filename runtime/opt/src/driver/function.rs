//! Optimizes one function, and keeps the result only if it is no worse.

use super::candidates::{Candidate, Search};
use super::program::Program;
use super::reach;
use super::verification::Leeway;
use crate::passes;
use crate::passes::{Body, Context, Log, PASSES, Stage};
use crate::report::{Change, FunctionReport, Treatment};
use tdopt_asm::machine::{BARRIER, RegSet};
use tdopt_asm::{Kind, Marks, Message};
use tdopt_backend::schedule::bundle;
use tdopt_ir as ir;
use tdopt_ir::FunctionId;
use tdopt_ir::analysis::summary::{Analyzed, Summary};
use tdopt_ir::cost::{Cost, price};

#[derive(Clone)]
pub(super) struct Outcome {
    /// `None` if it stays as it was.
    pub text: Option<Vec<u8>>,
    pub report: FunctionReport,
    pub log: Log,
    pub warning: Option<Message>,
    /// What it now does to its callers.
    pub summary: Option<Summary>,
    pub body: Option<Body>,
}

impl Outcome {
    pub fn is_changed(&self) -> bool {
        self.text.is_some() || !self.log.counts.is_empty()
    }
}

pub(super) fn optimize(
    program: &Program,
    bodies: &[Option<Body>],
    id: FunctionId,
    analyzed: Option<Analyzed>,
    leeway: Leeway,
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
    let unchanged = |report| Outcome {
        text: None,
        report,
        log: Log::default(),
        warning: None,
        summary: None,
        body: None,
    };
    let Some(mut analyzed) = analyzed else {
        let (reason, cost) = (
            program.refusals[id.index()].unwrap_or_default(),
            unpriced(program, statements),
        );
        return if must_pad {
            Err(cannot_pad(line, reason))
        } else {
            Ok(unchanged(FunctionReport::new(
                line,
                Treatment::Untouched,
                Some(reason),
                cost,
                cost,
            )))
        };
    };
    program.prepare(&mut analyzed);
    let options = &*leeway.applied_to(options);
    if leeway <= Leeway::Blocks {
        analyzed.function.restriction = Some("the checker did not accept a deeper change");
    }
    if let Some(frame) = &analyzed.frame
        && is_active
        && analyzed.function.restriction.is_none()
        && Stage::Loops.is_chosen(options)
    {
        let summary = &program.summaries.each[id.index()];
        crate::passes::loops::weigh(target, &mut analyzed.function, |function| {
            tdopt_ir::ssa::lift(target, function, frame, summary).ok()
        });
    }
    let Analyzed {
        function: original,
        frame,
    } = analyzed;
    let barriers: Vec<u32> = original
        .insts()
        .filter(|inst| inst.opcode == BARRIER)
        .filter_map(|inst| inst.origin)
        .collect();
    if let Some(&index) = barriers
        .iter()
        .find(|&&index| must_pad && unpriced(program, [index]).instructions > 0)
    {
        return Err(cannot_pad(
            source.statements[index as usize].line,
            "the timing of this line is not known",
        ));
    }
    let restriction = original.restriction;
    let is_misspelt = source.statements[statements.start as usize..statements.end as usize]
        .iter()
        .any(|each| each.marks.has(Marks::MISSPELT));
    let must_write = options.reprint || (is_active && is_misspelt) || must_pad;
    let goes_deep = PASSES
        .iter()
        .any(|pass| !pass.stage.is_shallow() && pass.is_chosen(options));
    let mut search = Search {
        program,
        before: reach::price_as_assembled(target, source, &original),
        best: None,
        body: None,
        bug: None,
        refusal: None,
        notes: Vec::new(),
    };
    let mut fallback = (must_write || goes_deep).then(|| original.clone());
    if is_active && leeway > Leeway::None {
        let cx = Context {
            target,
            source,
            unit,
            options,
            bodies,
            log: Log::default(),
        };
        search.try_blocks(cx.clone(), original);
        if let (Some(original), Some(frame), None) = (&fallback, &frame, restriction) {
            if Stage::Flow.is_chosen(options) {
                search.try_flow(cx.clone(), original.clone());
            }
            search.try_lifted(cx.clone(), original, frame);
        }
        search.polish(cx);
    }
    let idle = search
        .best
        .as_ref()
        .filter(|best| best.log.counts.is_empty())
        .map_or(Log::default(), |best| best.log.clone());
    let as_it_was = |function| Candidate {
        function,
        cost: search.before,
        log: idle.clone(),
        frame: None,
    };
    let mut kept = search
        .best
        .take()
        .filter(|best| search.is_acceptable(best))
        .or_else(|| fallback.take_if(|_| must_write).map(as_it_was));
    if let Some(kept) = kept.as_mut().filter(|_| must_pad) {
        bundle::pad(target, &mut kept.function);
        kept.cost = price(target, &kept.function);
        if !reach::mend(target, source, unit, &mut kept.function) {
            return Err(cannot_pad(line, "a branch would be out of reach"));
        }
    }
    let (mut before, mut after) = (
        search.before,
        kept.as_ref().map_or(search.before, |kept| kept.cost),
    );
    before.cycles += kept.as_ref().map_or(0.0, |kept| kept.log.absorbed.cycles);
    let extra = unpriced(program, barriers);
    before += extra;
    after += extra;
    let new_frame = kept.as_ref().and_then(|kept| kept.frame);
    let reason = restriction.or(search.refusal);
    let mut outcome = unchanged(FunctionReport::new(
        line,
        if reason.is_some() {
            Treatment::Block
        } else {
            Treatment::Whole
        },
        reason,
        before,
        after,
    ));
    outcome.report.frame = frame
        .as_ref()
        .map(|frame| frame.bottom.unsigned_abs().into())
        .map(|before| Change {
            before,
            after: new_frame.map_or(before, |frame| frame.0.into()),
        });
    outcome.warning = search.bug.map(|problem| {
        Message::new(
            line,
            format!(
                "an allocation failed its check and was not used; please report this: {problem}"
            ),
        )
    });
    (outcome.body, outcome.log) = (search.body, idle);
    if let Some(Candidate { function, log, .. }) = kept {
        outcome.report.pipelined = passes::intervals(target, source, &function, &log);
        let written = ir::write_function(target, source, unit, &function, options.reprint);
        let selected = crate::passes::select::tally(target, &function);
        let statements = unit.extents[id.index()].statements.clone();
        let mut text = super::extensions::directives(target, source, statements, &function);
        text.extend(written.text);
        (outcome.text, outcome.log, fallback) = (Some(text), log, Some(function));
        outcome.log.selected = selected;
        outcome.log.count("pairs merged", written.merged_constants);
    }
    outcome.report.orders = std::mem::take(&mut outcome.log.orders);
    if options.is_verbose {
        let orders = outcome.report.orders.iter().map(ToString::to_string);
        outcome.log.details.extend(orders.chain(search.notes));
    }
    if let (Some(mut function), Some(frame), true) = (fallback, frame, goes_deep) {
        let restored = new_frame
            .map_or(frame.restored & target.isa.convention.preserved, |frame| {
                frame.1
            });
        outcome.summary = Some(
            program
                .summaries
                .settled(&mut function, restored | RegSet::of(target.stack_pointer())),
        );
    }
    Ok(outcome)
}

/// The size of the instructions among statements that the cost model does not see.
pub fn unpriced(program: &Program, statements: impl IntoIterator<Item = u32>) -> Cost {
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
                    tdopt_asm::template::size(target, source.features_at(index), opcode, operands),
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
