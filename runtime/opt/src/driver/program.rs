//! Builds and analyzes every function of a file, without changing any.

use super::Error;
use super::heat::Heat;
use crate::options::{Level, Options};
use crate::passes::{Context, Log, Pass, PassSet};
use rayon::prelude::*;
use tdopt_asm::facts::Returns;
use tdopt_asm::machine::{Features, Target};
use tdopt_asm::{Author, Source};
use tdopt_backend::schedule::errata;
use tdopt_ir as ir;
use tdopt_ir::analysis::summary::{Analyzed, Summaries};
use tdopt_ir::analysis::{audit, canary, delay, frame, frequency, privacy};
use tdopt_ir::small_data::SmallData;
use tdopt_ir::{Flags, Function, FunctionId, Inst, Unit, ssa};

/// The names of a file's functions. Fails if the options choose another.
pub fn names(source: &Source, unit: &Unit, options: &Options) -> Result<Vec<String>, Error> {
    let names = Vec::from_iter(unit.ids().map(|id| unit.name(source, id)));
    match options
        .functions
        .iter()
        .flatten()
        .find(|name| !names.contains(name))
    {
        Some(unknown) => Err(Error::UnknownFunction(unknown.clone())),
        None => Ok(names),
    }
}

pub struct Program<'a> {
    pub target: &'a Target,
    pub source: &'a Source<'a>,
    pub unit: &'a Unit,
    pub options: &'a Options,
    pub(crate) passes: PassSet,
    pub(crate) printed: PassSet,
    pub(crate) catalogs: crate::passes::select::behaviour::catalog::Catalogs,
    /// `None` for one that must stay untouched. Each needs [`Program::prepare`] before use.
    pub functions: Vec<Option<Analyzed>>,
    /// Why each untouched function is so.
    pub refusals: Vec<Option<&'static str>>,
    pub summaries: Summaries<'a>,
    /// How many calls keep each function in the file; 0 if it stays whatever they do.
    pub owners: Vec<u32>,
    /// The cycles that each function saves in a call by a convention of its own.
    pub(super) savings: Vec<f64>,
    /// The frame pointer may hold other values.
    pub is_frame_pointer_free: bool,
}

impl<'a> Program<'a> {
    /// For passes on a function whose heat is not known, and that inlines nothing.
    pub(super) fn context(&self, chosen: PassSet) -> Context<'_> {
        Context {
            target: self.target,
            source: self.source,
            unit: self.unit,
            options: self.options,
            catalogs: &self.catalogs,
            chosen,
            printed: self.printed,
            bodies: &[],
            weight_of_size: self.options.level.weight_of_size(),
            price_of_byte: None,
            log: Log::default(),
        }
    }

    pub fn new(
        target: &'a Target,
        source: &'a Source<'a>,
        unit: &'a Unit,
        options: &'a Options,
    ) -> Result<Program<'a>, Error> {
        let assumptions = options.assumptions(target)?;
        if options.hardware_loops && target.isa.hardware_loops.is_empty() {
            return Err(Error::NoHardwareLoops(target.core.name));
        }
        let built: Vec<_> = (0..unit.extents.len() as u32)
            .into_par_iter()
            .map(|id| ir::build(target, source, unit, FunctionId(id), assumptions))
            .collect();
        let refusals = built
            .iter()
            .map(|each| each.as_ref().err().copied())
            .collect();
        let may_return: Vec<bool> = built
            .iter()
            .map(|each| each.as_ref().map_or(true, may_return))
            .collect();
        let never_returns = |call: &Inst| {
            let transfer = call.transfer.as_ref().expect("it is a call");
            let mut named = call.symbols();
            let is_certain = named.all(|each| !source.symbols[each.symbol].is_replaceable());
            transfer
                .stated
                .is_some_and(|call| call.returns == Returns::Never)
                || transfer
                    .callee
                    .is_some_and(|callee| is_certain && !may_return[callee.index()])
        };
        let foreign = match options.keeps_extensions {
            true => target.core.features.0 & !source.extensions(target).0,
            false => 0,
        };
        let may_need_errata = !errata::is_met_in(target, source);
        let small_data = (options.level == Level::Os && options.expects_relaxation(target, source))
            .then(|| SmallData::new(target, source));
        let analyze = |mut function: Function| {
            if options.is_capped {
                function.restriction = Some("an option of its compiler allows no more than -O1");
            }
            function.features = Features(function.features.0 & !foreign);
            if let Some(small_data) = &small_data {
                small_data.mark(target, source, &mut function);
            }
            function.avoids_errata = function
                .terms
                .facts
                .map_or(may_need_errata, |facts| !facts.ignores_errata);
            for block in function
                .blocks
                .iter_mut()
                .filter(|_| source.is_compiler_output)
            {
                let last_call = block.insts.last().filter(|last| last.is_call());
                block.next = block.next.filter(|_| !last_call.is_some_and(never_returns));
            }
            // Such a callee may change any register, the stack pointer too.
            let is_unfollowed =
                function.terms.author == Author::Unknown && function.insts().any(Inst::is_call);
            let frame = (!is_unfollowed).then(|| {
                frame::analyze(target, &mut function, source.is_compiler_output)
                    .inspect_err(|reason| _ = function.restriction.get_or_insert(reason))
            });
            let mut frame = frame.and_then(Result::ok);
            canary::audit(target, source, &mut function, frame.as_mut());
            keep_frame_pointer(target, &mut function, frame.as_ref());
            audit::find_spared(target, &mut function);
            Analyzed { function, frame }
        };
        let mut functions: Vec<Option<Analyzed>> = built
            .into_par_iter()
            .map(|each| each.ok().map(analyze))
            .collect();
        let set_aside = audit::set_aside(target, &functions);
        for Analyzed { function, frame } in functions.iter_mut().flatten() {
            if function.terms.facts.is_none() {
                if frame
                    .take_if(|frame| frame.addresses.intersects(set_aside))
                    .is_some()
                {
                    frame::forget(function);
                    function
                        .restriction
                        .get_or_insert("a global register points into its frame");
                }
                function.reserved |= set_aside;
            }
        }
        let is_frame_pointer_free = audit::is_frame_pointer_free(target, &functions);
        let summaries = Summaries::new(target, source, unit, &mut functions);
        for each in functions.iter_mut().flatten() {
            if let Some(frame) = &mut each.frame {
                frame::withdraw_escape(&each.function, frame);
            }
        }
        Ok(Program {
            target,
            source,
            unit,
            options,
            passes: PassSet::chosen_by(options)?,
            printed: PassSet::named(&options.print_after, Pass::all())?,
            catalogs: Default::default(),
            savings: vec![0.0; functions.len()],
            functions,
            refusals,
            summaries,
            is_frame_pointer_free,
            owners: crate::passes::file::owners(target, source, unit),
        })
    }

    /// Gives a function its weights, measured if the profile has it.
    pub(super) fn weigh(&self, function: &mut Function) -> Heat {
        frequency::estimate(self.target, function);
        Heat::measure(self, function)
    }

    /// Brings a function up to date with its callees' summaries, and works out its weights and private slots.
    pub fn prepare(&self, analyzed: &mut Analyzed) -> Heat {
        let (target, function) = (self.target, &mut analyzed.function);
        self.summaries.fill_all(function);
        let (cfg, heat) = (function.cfg(), self.weigh(function));
        if let Some(frame) = &mut analyzed.frame {
            let writes_stack = |inst: &Inst| {
                let callee = inst.callee();
                inst.is_call()
                    && callee.is_some_and(|callee| self.summaries.each[callee.index()].writes_stack)
            };
            frame.passes_on_stack = function.insts().any(writes_stack);
            frame.is_pointer_free = self.is_frame_pointer_free && frame.record.is_none();
            let was_exact = function.is_exact;
            privacy::mark_private(
                target,
                self.source,
                function,
                &cfg,
                frame,
                &self.summaries.each,
            );
            if function.is_exact != was_exact {
                self.summaries.fill_all(function);
            }
        }
        delay::freeze_delay_loops(target, function);
        if let (Some(frame), None, false) = (
            &analyzed.frame,
            function.restriction,
            cfg.loops().is_empty() || function.is_measured,
        ) && let Ok(lifted) = ssa::lift(
            target,
            function,
            frame,
            &self.summaries.each[function.id.index()],
        ) {
            frequency::apply_trip_counts(target, function, lifted);
        }
        heat
    }
}

/// Debuggers and unwinders read the frame pointer, even where the code does not.
fn keep_frame_pointer(target: &Target, function: &mut Function, frame: Option<&frame::Frame>) {
    let convention = &target.isa.convention;
    let sets_frame_pointer = |inst: &&mut Inst| {
        let sum = inst.sum(target).map(|(to, from, _)| (to, from));
        sum.or_else(|| inst.copied(target))
            .is_some_and(|(to, from)| {
                to.physical() == convention.frame_pointer && from == convention.stack_pointer.into()
            })
    };
    if frame.is_none_or(|frame| frame.record.is_some()) {
        let setters = function.insts_mut().filter(sets_frame_pointer);
        setters.for_each(|inst| inst.flags.set(Flags::KEPT, true));
    }
}

fn may_return(function: &Function) -> bool {
    let leaves = |inst: &Inst| {
        inst.is_exit()
            || inst
                .transfer
                .as_ref()
                .is_some_and(|transfer| transfer.is_opaque)
    };
    function.laid_out().any(|(_, block)| block.falls_out) || function.insts().any(leaves)
}
