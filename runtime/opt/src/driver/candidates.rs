//! Writes a function in several ways, and picks the cheapest. Only the finished code is priced,
//! since what a pass gains may be lost again to spills.

use super::program::Program;
use super::reach;
use crate::options::Level;
use crate::passes;
use crate::passes::{Body, Context, Log, PASSES, Stage, calls, flow};
use tdopt_asm::machine::RegSet;
use tdopt_backend::regalloc;
use tdopt_backend::regalloc::{Failure, Style};
use tdopt_backend::schedule::errata;
use tdopt_backend::schedule::pressure;
use tdopt_backend::schedule::pressure::Aim;
use tdopt_ir::analysis::frame::Frame;
use tdopt_ir::cost::{Cost, price};
use tdopt_ir::ssa;
use tdopt_ir::{Function, Inst, Memory};

/// The most instructions that a function may have to be offered for inlining.
const LARGEST_BODY: usize = 160;

/// Spills count again by their number, since the guess that their blocks are cold may be wrong.
const WEIGHT_OF_SPILLS: f64 = 0.1;

/// A draft whose score is further behind than this is not worth reordering.
const HOPELESS: f64 = 0.02;

pub(super) struct Candidate {
    pub function: Function,
    pub cost: Cost,
    pub log: Log,
    /// The size of its frame and the registers that it saves, if these are new.
    pub frame: Option<(u32, RegSet)>,
}

/// A function that is ready for allocation.
struct Draft<'c> {
    cx: Context<'c>,
    function: Function,
    /// That of its plain allocation, if there is one.
    score: Option<f64>,
}

pub(super) struct Search<'a> {
    pub program: &'a Program<'a>,
    pub before: Cost,
    pub best: Option<Candidate>,
    pub body: Option<Body>,
    /// What the allocation checker objected to.
    pub bug: Option<String>,
    /// Why it could not be lifted.
    pub refusal: Option<&'static str>,
    /// Lines for `--verbose`.
    pub notes: Vec<String>,
}

impl Search<'_> {
    /// Lower is better. Bytes break ties at least, and at the default level they must earn their place.
    fn score(&self, candidate: &Candidate) -> f64 {
        let Candidate { cost, log, .. } = candidate;
        let (cycles, bytes) = (
            cost.cycles - log.absorbed.cycles,
            cost.bytes as f64 - log.absorbed.bytes as f64,
        );
        let (cycles, bytes) = (
            cycles / (self.before.cycles + log.absorbed.cycles).max(1.0),
            bytes / self.before.bytes.max(1) as f64,
        );
        let baseline = self.before.cycles / (self.before.cycles + log.absorbed.cycles).max(1.0);
        match self.program.options.level {
            Level::Os => bytes + 1e-6 * (cycles - baseline).min(100.0),
            level => {
                let insts = candidate.function.insts();
                let spills = insts
                    .filter(|inst| matches!(inst.memory, Memory::Private(_)))
                    .count();
                let spilled = spills as f64 / self.before.instructions.max(1) as f64;
                cycles - baseline + level.weight_of_size() * bytes + WEIGHT_OF_SPILLS * spilled
            }
        }
    }

    /// Whether a candidate is no worse than the input, for the level's aim.
    pub fn is_acceptable(&self, candidate: &Candidate) -> bool {
        let (cost, absorbed) = (candidate.cost, candidate.log.absorbed);
        let is_no_worse = match self.program.options.level {
            // The input's code repeats itself more than new code of the same size.
            Level::Os if passes::is_chosen("outline", self.program.options) => {
                cost.bytes < self.before.bytes + absorbed.bytes
            }
            Level::Os => cost.bytes <= self.before.bytes + absorbed.bytes,
            _ => cost.cycles <= self.before.cycles + absorbed.cycles,
        };
        is_no_worse && candidate.log.total() > 0
    }

    /// Returns its score.
    fn offer(&mut self, candidate: Candidate) -> f64 {
        let score = self.score(&candidate);
        let rank = (!self.is_acceptable(&candidate), score);
        let is_beaten = |best: &Candidate| rank < (!self.is_acceptable(best), self.score(best));
        if self.best.as_ref().is_none_or(is_beaten) {
            self.best = Some(candidate);
        }
        score
    }

    /// With the input's registers and control flow.
    pub fn try_blocks(&mut self, mut cx: Context, mut function: Function) {
        passes::run(&mut cx, &mut function, Stage::Blocks);
        errata::separate(cx.target, &mut function);
        let cost = if cx.log.total() == 0 {
            self.before
        } else {
            reach::price_as_assembled(cx.target, cx.source, &function)
        };
        let is_in_reach = cost.bytes <= self.before.bytes && cx.options.level == Level::O1
            || cx.log.total() == 0
            || reach::mend(cx.target, cx.source, cx.unit, &mut function);
        if is_in_reach {
            self.offer(Candidate {
                function,
                cost,
                log: cx.log,
                frame: None,
            });
        }
    }

    /// Gives the best candidate to the last passes.
    pub fn polish(&mut self, mut cx: Context) {
        let Some(best) = (self.best.as_ref()).filter(|_| Stage::Final.is_chosen(cx.options)) else {
            return;
        };
        let (mut function, frame) = (best.function.clone(), best.frame);
        cx.log = best.log.clone();
        passes::run(&mut cx, &mut function, Stage::Final);
        errata::separate(cx.target, &mut function);
        if cx.log.total() == best.log.total() {
            self.best
                .iter_mut()
                .for_each(|best| best.log.orders.append(&mut cx.log.orders));
        } else if reach::mend(cx.target, cx.source, cx.unit, &mut function) {
            self.offer(Candidate {
                cost: price(cx.target, &function),
                function,
                log: cx.log,
                frame,
            });
        }
    }

    /// With the input's registers.
    pub fn try_flow(&mut self, cx: Context, mut function: Function) {
        function.open_jumps(cx.target);
        self.finish(cx, function, None);
    }

    /// Takes a function with physical registers and open jumps to the end, and returns its score.
    fn finish(
        &mut self,
        mut cx: Context,
        mut function: Function,
        frame: Option<(u32, RegSet)>,
    ) -> Option<f64> {
        flow::reclaim_labels(cx.target, &mut function);
        if frame.is_some() {
            flow::keep_order(&mut function);
        }
        passes::run(&mut cx, &mut function, Stage::Flow);
        function.close_jumps(cx.target);
        passes::loops::set_up(&mut cx, &mut function);
        passes::run(&mut cx, &mut function, Stage::Blocks);
        errata::separate(cx.target, &mut function);
        passes::loops::seal(cx.target, &mut function)?;
        let known_blocks = function.blocks.len();
        reach::mend(cx.target, cx.source, cx.unit, &mut function).then_some(())?;
        let jumps = function.blocks.len() - known_blocks;
        cx.log.count("jumps placed for far branches", jumps as u32);
        let cost = price(cx.target, &function);
        Some(self.offer(Candidate {
            function,
            cost,
            log: cx.log,
            frame,
        }))
    }

    /// Through SSA form, with new registers and a new frame.
    pub fn try_lifted(&mut self, mut cx: Context, original: &Function, frame: &Frame) {
        let (target, options) = (cx.target, cx.options);
        if !PASSES.iter().any(|pass| {
            (pass.stage.is_in_ssa() || pass.stage == Stage::Allocation) && pass.is_chosen(options)
        }) {
            return;
        }
        let summary = &self.program.summaries.each[original.id.index()];
        let Ok(function) = ssa::lift(target, original, frame, summary)
            .inspect_err(|&reason| self.refusal = Some(reason))
        else {
            return;
        };
        passes::check(&cx, &function, "lifting");
        cx.log.count("functions allocated anew", 1);
        let has_body = |inst: &Inst| {
            let callee = inst.transfer.as_ref().and_then(|transfer| transfer.callee);
            callee.is_some_and(|callee| cx.bodies[callee.index()].is_some())
        };
        let spare = function.insts().any(has_body).then(|| function.clone());
        let (has_inlined, mut body) = self.try_values(cx.clone(), function);
        let has_copies = |best: &Candidate| best.log.counts.contains_key(calls::INLINED);
        // A copy may cost more in spills than its call did.
        let is_in_doubt = cx.is_for_size() || !self.best.as_ref().is_some_and(has_copies);
        if let Some(spare) = spare.filter(|_| has_inlined && is_in_doubt) {
            let plain = self.try_values(Context { bodies: &[], ..cx }, spare).1;
            if !self.best.as_ref().is_some_and(has_copies) {
                body = plain;
            }
        }
        self.body = body.map(|function| Body {
            cost: self.best.as_ref().map_or(self.before, |best| best.cost),
            owners: self.program.owners[function.id.index()],
            function,
        });
    }

    /// Says whether any call was inlined, and gives the body if callers may inline that in turn.
    fn try_values(&mut self, mut cx: Context, mut function: Function) -> (bool, Option<Function>) {
        let options = cx.options;
        passes::run(&mut cx, &mut function, Stage::Values);
        let has_inlined = cx.log.counts.contains_key(calls::INLINED);
        let is_offered = function.insts().count() <= LARGEST_BODY
            && calls::is_copyable(cx.target, cx.source, &function);
        let body = is_offered.then(|| function.clone());
        let mut drafts = Vec::new();
        if Stage::Loops.is_chosen(options) && function.order.len() > 1 {
            let looped = changed(&cx, &function, Stage::Loops);
            drafts.extend(looped.map(|(cx, looped)| self.draft(cx, looped)));
        }
        drafts.push(self.draft(cx, function));
        let scores = drafts.iter().filter_map(|draft| draft.score);
        let least = scores.fold(f64::INFINITY, f64::min);
        drafts.retain(|draft| draft.score.is_none_or(|score| score <= least + HOPELESS));
        drafts.into_iter().for_each(|draft| self.reorder(draft));
        (has_inlined, body)
    }

    /// Selects instructions, and allocates as the code stands and with its loops overlapped.
    fn draft<'c>(&mut self, mut cx: Context<'c>, mut function: Function) -> Draft<'c> {
        passes::run(&mut cx, &mut function, Stage::Selection);
        let score = self.allocate(&cx, &function);
        if Stage::Overlap.is_chosen(cx.options)
            && function.order.len() > 1
            && let Some((cx, overlapped)) = changed(&cx, &function, Stage::Overlap)
        {
            self.allocate(&cx, &overlapped);
        }
        Draft {
            cx,
            function,
            score,
        }
    }

    /// Allocates in orders that need fewer registers or stall less.
    fn reorder(&mut self, draft: Draft) {
        let (mut cx, mut function) = (draft.cx, draft.function);
        if !cx.is_chosen("prepass") {
            return;
        }
        for aim in pressure::aims(cx.target, cx.is_for_size(), cx.options.level == Level::O3) {
            let changes = pressure::reorder(cx.target, &mut function, aim);
            if changes > 0 {
                let kind = if aim == Aim::FewRegisters {
                    "regions ordered for pressure"
                } else {
                    "regions ordered before allocation"
                };
                cx.log.count(kind, changes);
                passes::check(&cx, &function, "prepass");
                self.allocate(&cx, &function);
            }
        }
    }

    /// Returns the result's score.
    fn allocate(&mut self, cx: &Context, lifted: &Function) -> Option<f64> {
        let style = Style {
            shrink_wraps: !cx.is_for_size(),
            is_for_size: cx.is_for_size(),
            most_growth: cx.options.most_frame_growth,
        };
        let mut allocated = match regalloc::allocate(cx.target, lifted, style) {
            Ok(allocated) => allocated,
            Err(Failure::NoRoom(reason)) => {
                self.notes
                    .push(format!("an allocation was given up, as {reason}"));
                return None;
            }
            Err(Failure::Wrong(problem)) => {
                self.bug = Some(problem);
                return None;
            }
        };
        self.program.summaries.fill_all(&mut allocated.function);
        let mut cx = cx.clone();
        cx.log.count("spills and reloads placed", allocated.spills);
        let frame = (allocated.frame_bytes, allocated.saved);
        self.finish(cx, allocated.function, Some(frame))
    }
}

/// A copy that has been through the passes of a stage, if they changed anything.
fn changed<'c>(
    cx: &Context<'c>,
    function: &Function,
    stage: Stage,
) -> Option<(Context<'c>, Function)> {
    let (mut new_cx, mut function) = (cx.clone(), function.clone());
    passes::run(&mut new_cx, &mut function, stage);
    (new_cx.log.total() != cx.log.total()).then_some((new_cx, function))
}
