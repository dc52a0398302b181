//! Takes a function as far as its nests, to describe them.

use super::program::Program;
use crate::options::Level;
use crate::passes::{Context, PassSet, Stage, nests};
use crate::report::nests::NestReport;
use tdopt_ir::analysis::summary::Analyzed;
use tdopt_ir::ssa;

impl Program<'_> {
    /// The nests of a prepared function, as `-O3` finds them before any call is inlined.
    pub fn nests(&self, Analyzed { function, frame }: &Analyzed) -> Vec<NestReport> {
        let frame = frame
            .as_ref()
            .filter(|_| function.restriction.is_none() && function.cfg().has_cycle());
        let summary = &self.summaries.each[function.id.index()];
        let Some(mut lifted) =
            frame.and_then(|frame| ssa::lift(self.target, function, frame, summary).ok())
        else {
            return Vec::new();
        };
        let mut cx = Context {
            printed: PassSet::default(),
            weight_of_size: Level::O3.weight_of_size(),
            ..self.context(PassSet::of_level(Level::O3))
        };
        cx.run_ssa(&mut lifted, Stage::Values);
        nests::describe(&cx, &mut lifted)
    }
}
