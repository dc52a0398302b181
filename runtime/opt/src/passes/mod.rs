//! The passes, and what runs them.

pub(crate) mod calls;
pub(crate) mod file;
pub(crate) mod flow;
mod global;
mod local;
mod log;
pub(crate) mod loops;
pub(crate) mod lower;
pub(crate) mod nests;
mod rules;
pub(crate) mod select;
mod set;
mod table;
mod timing;

pub(crate) use log::Log;
pub use log::{IntervalReport, OrderReport};
pub(crate) use set::PassSet;
pub use table::Pass;
pub(crate) use table::{Run, Stage};
pub(crate) use timing::intervals;

use crate::options::{Level, Options};
use tdopt_asm::Source;
use tdopt_asm::machine::{Reg, Target};
use tdopt_ir::cost::Cost;
use tdopt_ir::ssa::{self, SsaFunction};
use tdopt_ir::{Function, Unit, Var};

/// The passes that run again when others have copied code, since copies can often be simplified.
const AFTER_COPYING: [Pass; 3] = [Pass::Simplify, Pass::Memory, Pass::Hoist];

/// What a pass may consult, and where it says what it did.
#[derive(Clone)]
pub(crate) struct Context<'a> {
    pub target: &'a Target,
    pub source: &'a Source<'a>,
    pub unit: &'a Unit,
    pub options: &'a Options,
    pub catalogs: &'a select::behaviour::catalog::Catalogs,
    pub chosen: PassSet,
    pub printed: PassSet,
    /// For each function that has been optimized and may be inlined, its body.
    pub bodies: &'a [Option<Body>],
    /// By what share the function's cycles must fall to pay for twice its bytes.
    pub weight_of_size: f64,
    /// The same in cycles of each call for a byte, if a profile says how much the function matters.
    pub price_of_byte: Option<f64>,
    pub log: Log,
}

/// A small function, with what a call of it costs.
#[derive(Clone)]
pub(crate) struct Body {
    pub function: SsaFunction,
    pub cost: Cost,
    /// How many calls keep it in the file; 0 if it stays whatever they do.
    pub owners: u32,
}

/// Takes a step until it changes nothing, or so many times. Says whether it changed anything.
fn repeat(most_rounds: usize, mut step: impl FnMut() -> bool) -> bool {
    (0..most_rounds).take_while(|_| step()).count() > 0
}

impl Context<'_> {
    /// Says whether any pass of the stage changed the function.
    pub fn run_ssa(&mut self, function: &mut SsaFunction, stage: Stage) -> bool {
        let has_changed = self.run_each(
            function,
            Pass::all().filter(|pass| pass.row().stage == stage),
        );
        if has_changed && stage == Stage::Loops {
            self.after_copying(function);
        }
        has_changed
    }

    fn after_copying(&mut self, function: &mut SsaFunction) {
        self.run_each(function, AFTER_COPYING.into_iter());
    }

    fn run_each(&mut self, function: &mut SsaFunction, passes: impl Iterator<Item = Pass>) -> bool {
        let mut has_changed = false;
        for pass in passes {
            if let (Run::Ssa(run), true) = (&pass.row().run, self.chosen.contains(pass)) {
                let is_new = run(self, function);
                ssa::tidy(self.target, function);
                has_changed |= self.after_ssa(pass, is_new, function);
            }
        }
        has_changed
    }

    /// The same. `None` if the function cannot be written.
    pub fn run_physical(&mut self, function: &mut Function, stage: Stage) -> Option<bool> {
        let mut has_changed = false;
        for pass in Pass::all().filter(|pass| pass.row().stage == stage) {
            let is_new = match pass.row().run {
                _ if !(pass.is_required() || self.chosen.contains(pass)) => continue,
                Run::Physical(run) => run(self, function),
                Run::Fallible(run) => run(self, function)?,
                _ => continue,
            };
            has_changed |= self.after_physical(pass, is_new, function);
        }
        Some(has_changed)
    }

    pub fn after_ssa(&mut self, pass: Pass, has_changed: bool, function: &SsaFunction) -> bool {
        let (target, entry_values) = (self.target, &function.lifted.entry_values);
        self.after(pass, has_changed, function, entry_values, || {
            ssa::validate(target, function)
        })
    }

    pub fn after_physical(&mut self, pass: Pass, has_changed: bool, function: &Function) -> bool {
        let target = self.target;
        self.after(pass, has_changed, function, &[], || {
            tdopt_ir::validate(target, function)
        })
    }

    /// Records a pass. In builds for testing, stops if it has broken an invariant.
    fn after(
        &mut self,
        pass: Pass,
        has_changed: bool,
        function: &Function,
        entry_values: &[(Reg, Var)],
        validate: impl FnOnce() -> Result<(), String>,
    ) -> bool {
        let shown = || {
            let text = tdopt_ir::show_function(self.target, self.source, function, entry_values);
            let name = self.unit.name(self.source, function.id);
            format!("{} after {}:\n{text}", name.escape_debug(), pass.name())
        };
        if cfg!(debug_assertions)
            && let Err(problem) = validate()
        {
            panic!("{problem}, in {}", shown());
        }
        if self.printed.contains(pass) {
            self.log.printed.push((pass, shown()));
        }
        if has_changed {
            self.log.passes.insert(pass);
        }
        has_changed
    }

    /// Counts a change of some kind to the instruction from `origin`.
    fn note(&mut self, kind: &'static str, origin: Option<u32>) {
        self.log.count(kind, 1);
        if let Some(origin) = origin.filter(|_| self.options.is_verbose) {
            let line = self.source.statements[origin as usize].line;
            let text = tdopt_asm::excerpt(self.source.body(origin));
            self.log
                .details
                .push(format!("line {line}: {kind}: {text}"));
        }
    }

    /// Whether size counts for more than speed.
    pub fn is_for_size(&self) -> bool {
        self.options.level == Level::Os
    }

    /// The cycles in each call that may be spent to save a byte.
    pub fn worth_of_byte(&self) -> f32 {
        let is_asked = self.is_for_size() || self.options.passes.is_some();
        self.price_of_byte
            .map_or(if is_asked { f32::INFINITY } else { 0.0 }, |price| {
                price as f32
            })
    }
}
