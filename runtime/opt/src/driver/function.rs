//! Optimizes one function, and keeps the result only if it is no worse.

use super::candidate::{Candidate, Judge};
use super::conventions::Offer;
use super::heat::Heat;
use super::mapping::Mapping;
use super::program::Program;
use super::search::Search;
use super::verification::Leeway;
use crate::options::{Level, Options};
use crate::passes::file::Runs;
use crate::passes::lower;
use crate::passes::{self, Body, Context, Log, PassSet, Stage, flow};
use crate::report::{Change, FunctionReport, Treatment};
use tdopt_asm::machine::{BARRIER, RegSet};
use tdopt_asm::{Kind, Marks, Message};
use tdopt_ir::analysis::summary::{Analyzed, Summary};
use tdopt_ir::cost::{Cost, price};
use tdopt_ir::{self as ir, Function, FunctionId};

#[derive(Clone)]
pub(super) struct Outcome {
    /// `None` if it stays as it was, unless a pass over the whole file edits it.
    pub text: Option<Vec<u8>>,
    /// Where each statement of `text` starts that stands for one of the input, and that one.
    pub origins: Vec<(u32, u32)>,
    pub is_changed: bool,
    pub report: FunctionReport,
    pub log: Log,
    pub warning: Option<Message>,
    /// What it now does to its callers.
    pub summary: Option<Summary>,
    pub body: Option<Body>,
    /// The cycles that a convention of its own saves in each call.
    pub saving: f64,
    /// The callees whose own conventions it could not follow.
    pub refused: Vec<FunctionId>,
    /// Present if a profile has it.
    pub runs: Option<Runs>,
    /// Present if a map is to be written.
    pub mapping: Option<Mapping>,
}

impl Outcome {
    fn unchanged(report: FunctionReport) -> Outcome {
        Outcome {
            text: None,
            origins: Vec::new(),
            is_changed: false,
            report,
            log: Log::default(),
            warning: None,
            summary: None,
            body: None,
            saving: 0.0,
            refused: Vec::new(),
            runs: None,
            mapping: None,
        }
    }
}

pub(super) fn optimize(
    program: &Program,
    bodies: &[Option<Body>],
    id: FunctionId,
    analyzed: Option<Analyzed>,
    leeway: Leeway,
    offer: Option<Offer>,
) -> Result<Outcome, Message> {
    let Program {
        target,
        source,
        unit,
        options,
        ..
    } = *program;
    let statements = unit.extents[id.index()].statements.clone();
    let own = &source.statements[statements.start as usize..statements.end as usize];
    let is_chosen = options
        .functions
        .as_ref()
        .is_none_or(|names| names.contains(&unit.name(source, id)));
    let is_active = is_chosen && !program.passes.is_empty();
    let (line, must_pad) = (own[0].line, is_active && !target.core.has_interlocks);
    let untouched = |reason: Option<&'static str>| {
        let cost = unpriced(program, statements.clone());
        match must_pad {
            true => Err(cannot_pad(program, line, reason.unwrap_or_default())),
            false => Ok(Outcome::unchanged(FunctionReport::new(
                line,
                Treatment::Untouched,
                reason,
                cost,
                cost,
            ))),
        }
    };
    let Some(mut analyzed) = analyzed else {
        return untouched(program.refusals[id.index()]);
    };
    let heat = program.prepare(&mut analyzed);
    let for_size = (heat == Heat::Cold
        && matches!(options.level, Level::O2 | Level::O3)
        && options.passes.is_none())
    .then(|| Options {
        level: Level::Os,
        ..options.clone()
    });
    let options = for_size.as_ref().unwrap_or(options);
    let passes = for_size
        .as_ref()
        .map_or(program.passes, |options| PassSet::of_level(options.level));
    let Analyzed {
        mut function,
        frame,
    } = analyzed;
    if leeway <= Leeway::Blocks {
        function.restriction = Some("the checker did not accept a deeper change");
    }
    let (restriction, barriers) = (function.restriction, Vec::from_iter(barriers(&function)));
    if let Some(&index) = barriers
        .iter()
        .find(|&&index| must_pad && unpriced(program, [index]).instructions > 0)
    {
        let line = source.statements[index as usize].line;
        return Err(cannot_pad(
            program,
            line,
            "the timing of this line is not known",
        ));
    }
    let chosen = if is_active {
        leeway.narrow(passes)
    } else {
        PassSet::default()
    };
    let is_misspelt = own.iter().any(|each| each.marks.has(Marks::MISSPELT));
    let must_write = options.reprint || (is_active && is_misspelt) || must_pad;
    lower::part_fused_branches(target, &mut function);
    let as_written = match target
        .isa
        .lowering
        .is_needed()
        .then(|| lower::as_written(target, source, &function))
    {
        Some(Err(reason)) => return untouched(Some(reason)),
        lowered => lowered.and_then(Result::ok),
    };
    let mut input =
        (must_write || program.passes.goes_deep() || options.writes_map).then(|| function.clone());
    let mapped = input.clone().filter(|_| options.writes_map);
    let before = flow::price_as_assembled(target, source, as_written.as_ref().unwrap_or(&function));
    let heaviest = function
        .laid_out()
        .map(|each| each.1.weight)
        .fold(1.0, f32::max);
    let price_of_byte = heat.price_of_byte();
    let weight_of_size = price_of_byte.map_or(options.level.weight_of_size(), |price| {
        price * before.bytes as f64 / before.cycles.max(1.0)
    });
    let unconventional = Vec::from_iter(function.laid_out().flat_map(|(_, block)| {
        let transfers = block.insts.iter().filter_map(|inst| inst.transfer.as_ref());
        transfers
            .filter(|each| !each.unsaved.is_empty())
            .filter_map(|each| Some((each.callee?, block.weight)))
    }));
    let credits = unconventional
        .iter()
        .map(|&(callee, weight)| f64::from(weight) * program.savings[callee.index()]);
    let judge = Judge {
        before,
        credit: credits.reduce(|a, b| a + b),
        weight_of_size,
        level: options.level,
    };
    let mut cx = Context {
        options,
        bodies,
        weight_of_size,
        price_of_byte,
        ..program.context(chosen)
    };
    let mut search = Search::new(program, &judge, offer);
    let whole = input
        .as_ref()
        .zip(frame.as_ref())
        .filter(|_| restriction.is_none());
    search.run(cx.clone(), function, whole);

    // Lowering alone may spell a function otherwise, which nobody has asked for.
    let mut kept = search
        .best
        .take_if(|best| !chosen.is_empty() && judge.accepts(best));
    let refused = Vec::from_iter(
        unconventional
            .iter()
            .map(|each| each.0)
            .filter(|_| kept.is_none()),
    );
    if let Some(best) = search.best.take() {
        cx.log = best.log.into_remarks();
    }
    if let Some(function) = input.take_if(|_| must_write && kept.is_none()) {
        kept = Some(Candidate {
            function,
            lowered: as_written.clone(),
            cost: judge.before,
            log: cx.log.clone(),
            frame: None,
        });
    }
    if let Some(kept) = kept.as_mut().filter(|_| must_pad) {
        pad(cx.clone(), kept)
            .ok_or_else(|| cannot_pad(program, line, "a branch would be out of reach"))?;
    }

    let (mut before, mut after) = (
        judge.before,
        kept.as_ref().map_or(judge.before, |kept| kept.cost),
    );
    before.cycles += kept.as_ref().map_or(0.0, |kept| {
        kept.log.absorbed.cycles + kept.log.unseen_saving
    });
    let (extra, reason) = (unpriced(program, barriers), restriction.or(search.refusal));
    before += extra;
    after += extra;
    let treatment = reason.map_or(Treatment::Whole, |_| Treatment::Block);
    let mut outcome =
        Outcome::unchanged(FunctionReport::new(line, treatment, reason, before, after));
    let new_frame = kept.as_ref().and_then(|kept| kept.frame);
    (outcome.body, outcome.log) = (search.body, cx.log);
    (outcome.refused, outcome.saving) = (refused, search.saving);
    outcome.runs = heat
        .calls()
        .map(|calls| Runs::throughout(calls * f64::from(heaviest)));
    outcome.report.is_allocation_optimal = new_frame.is_some_and(|new| new.is_optimal);
    outcome.warning = search.bug.map(|problem| {
        Message::new(
            line,
            format!(
                "an allocation failed its check and was not used; please report this: {problem}"
            ),
        )
    });
    let lowered = kept.as_ref().map_or(as_written, |kept| {
        kept.lowered.clone().filter(|_| options.writes_map)
    });
    let function = kept
        .map(|kept| write(program, kept, heat, &mut outcome))
        .or(input);
    if let Some((input, output)) = mapped.as_ref().zip(lowered.as_ref().or(function.as_ref())) {
        outcome.mapping = Some(Mapping::new(target, input, output));
        outcome.text.get_or_insert_with(|| {
            ir::write_function(target, source, unit, output, false, true).text
        });
    }
    outcome.report.profile = heat.name();
    outcome.report.orders = std::mem::take(&mut outcome.log.orders);
    if options.is_verbose {
        let orders = outcome.report.orders.iter().map(ToString::to_string);
        outcome.log.details.extend(orders.chain(search.notes));
    }
    if let Some(frame) = frame {
        let before = frame.bottom.unsigned_abs().into();
        let after = new_frame.map_or(before, |new| new.bytes.into());
        outcome.report.frame = Some(Change { before, after });
        let saved = new_frame.map_or(frame.restored & target.isa.convention.preserved, |new| {
            new.saved
        });
        let unsaved = new_frame.map_or(RegSet::EMPTY, |new| new.unsaved);
        let settled = |mut function| Summary {
            unsaved,
            ..program.summaries.settled(
                &mut function,
                saved | unsaved | RegSet::of(target.stack_pointer()),
            )
        };
        outcome.summary = function.filter(|_| program.passes.goes_deep()).map(settled);
    }
    Ok(outcome)
}

fn pad(mut cx: Context, kept: &mut Candidate) -> Option<()> {
    cx.log = std::mem::take(&mut kept.log);
    cx.run_physical(&mut kept.function, Stage::Padding)?;
    kept.cost = price(cx.target, &kept.function);
    cx.run_physical(&mut kept.function, Stage::Fixups)?;
    kept.log = cx.log;
    Some(())
}

fn cannot_pad(program: &Program, line: u32, reason: &str) -> Message {
    let name = program.target.core.name;
    Message::new(
        line,
        format!("{name} has no interlocks, and this function cannot be padded: {reason}"),
    )
}

fn write(
    program: &Program,
    Candidate {
        function: unlowered,
        lowered,
        log,
        ..
    }: Candidate,
    heat: Heat,
    outcome: &mut Outcome,
) -> Function {
    let Program {
        target,
        source,
        unit,
        ..
    } = *program;
    let function = lowered.as_ref().unwrap_or(&unlowered);
    let written = ir::write_function(
        target,
        source,
        unit,
        function,
        program.options.reprint,
        program.options.writes_map,
    );
    let statements = unit.extents[function.id.index()].statements.clone();
    let directives = super::extensions::directives(target, source, statements, function);
    if let Some(calls) = heat.calls() {
        let runs =
            |&(line, id): &(u32, ir::BlockId)| (line, calls * f64::from(function[id].weight));
        outcome.runs = Some(Runs(written.blocks.iter().map(runs).collect()));
    }
    outcome.report.pipelined = passes::intervals(target, source, &unlowered, &log);
    if tdopt_asm::debug::has_variables(source) {
        let moved = |&(offset, origin): &(u32, u32)| (offset + directives.len() as u32, origin);
        outcome.origins = written.origins.iter().map(moved).collect();
    }
    (outcome.text, outcome.is_changed, outcome.log) =
        (Some([directives, written.text].concat()), true, log);
    outcome.log.selected = passes::select::tally(target, &unlowered);
    outcome.log.count("pairs merged", written.merged_constants);
    unlowered
}

/// The statements of a function that are not understood.
pub fn barriers(function: &Function) -> impl Iterator<Item = u32> {
    let unknown = function.insts().filter(|inst| inst.opcode == BARRIER);
    unknown.filter_map(|inst| inst.origin)
}

/// The size of the instructions among statements that the cost model does not see.
pub fn unpriced(program: &Program, statements: impl IntoIterator<Item = u32>) -> Cost {
    let (target, source, mut cost) = (program.target, program.source, Cost::default());
    let mut add = |count: u32, bytes: u32| {
        cost += Cost {
            cycles: count.into(),
            instructions: count.into(),
            bytes: bytes.into(),
        }
    };
    for index in statements {
        if let Some(text) = source.assembly(index) {
            add(text.instructions, text.bytes);
        } else if let Some((opcode, operands)) = source.instruction(target, index) {
            let whole = || {
                [ir::Inst::new(opcode, operands.into())]
                    .into_iter()
                    .collect()
            };
            for step in ir::constant::expand(target, opcode, operands).unwrap_or_else(whole) {
                add(
                    target.isa[step.opcode].count.into(),
                    step.size(target, source.features_at(index)),
                );
            }
        } else if source.statements[index as usize].kind == Kind::UnknownInstruction {
            add(1, target.isa.instruction_size.into());
        }
    }
    cost
}
