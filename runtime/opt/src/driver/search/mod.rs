//! Writes a function in several ways, and picks the cheapest. Only the finished code is priced,
//! since what a pass gains may be lost again to spills.

mod allocators;

use super::candidate::{Candidate, Judge};
use super::conventions::Offer;
use super::program::Program;
use crate::options::Level;
use crate::passes::file::alike::StandIns;
use crate::passes::lower;
use crate::passes::{Body, Context, Pass, Stage, calls, flow, nests};
use tdopt_backend::regalloc::{self, Failure, Method, NewFrame, Style};
use tdopt_backend::schedule::pressure::{self, Aim};
use tdopt_ir::analysis::frame::Frame;
use tdopt_ir::ssa::{self, SsaFunction};
use tdopt_ir::{Function, Inst, cost, tuning};

/// The most instructions that a function may have to be offered for inlining.
const LARGEST_BODY: usize = 160;

/// A function on its way to allocation, with what was done to it.
#[derive(Clone)]
struct Draft<'a> {
    cx: Context<'a>,
    function: SsaFunction,
    stand_ins: StandIns,
}

/// The best allocation so far, which the input may still beat.
struct Leader<'a> {
    score: f64,
    cycles: f64,
    overhead: u64,
    /// What it was made from, if other ways to allocate that may be tried.
    source: Option<(Draft<'a>, Style)>,
}

pub(super) struct Search<'a> {
    program: &'a Program<'a>,
    judge: &'a Judge,
    offer: Option<Offer>,
    pub best: Option<Candidate>,
    leader: Option<Leader<'a>>,
    /// The cycles that a convention of its own saves in each call.
    pub saving: f64,
    pub body: Option<Body>,
    /// What the allocation checker objected to.
    pub bug: Option<String>,
    /// Why it could not be lifted.
    pub refusal: Option<&'static str>,
    /// For each pass of `--print-after`, the first form that went through it.
    printed: Vec<(Pass, String)>,
    /// Lines for `--verbose`.
    pub notes: Vec<String>,
}

impl<'a> Search<'a> {
    pub fn new(program: &'a Program<'a>, judge: &'a Judge, offer: Option<Offer>) -> Search<'a> {
        Search {
            program,
            judge,
            offer,
            best: None,
            leader: None,
            saving: 0.0,
            body: None,
            bug: None,
            refusal: None,
            printed: Vec::new(),
            notes: Vec::new(),
        }
    }

    /// `whole` is the function again, with its frame, if that and its control flow may change.
    pub fn run(&mut self, cx: Context<'a>, function: Function, whole: Option<(&Function, &Frame)>) {
        self.finish(cx.clone(), function, &[Stage::Blocks], None);
        if let Some((function, frame)) = whole {
            if cx.chosen.has_stage(|stage| stage == Stage::Flow) {
                self.finish(
                    cx.clone(),
                    function.clone(),
                    &[Stage::Flow, Stage::Blocks],
                    None,
                );
            }
            if let Some(draft) = self.lift(cx.clone(), function, frame) {
                // What the passes merge may need more registers, or ones that no short form names.
                if cx.is_for_size() {
                    self.allocate(&draft);
                }
                self.with_and_without_inlining(draft);
                self.try_other_allocators();
                self.try_own_convention();
            }
        }
        self.polish(cx);
        if let Some(best) = &mut self.best {
            self.printed
                .retain(|other| best.log.printed.iter().all(|own| own.0 != other.0));
            let others = self
                .printed
                .drain(..)
                .map(|(pass, text)| (pass, format!("(not kept) {text}")));
            best.log.printed.splice(0..0, others);
        }
    }

    fn lift(
        &mut self,
        mut cx: Context<'a>,
        function: &Function,
        frame: &Frame,
    ) -> Option<Draft<'a>> {
        cx.chosen
            .has_stage(|stage| stage <= Stage::Allocation)
            .then_some(())?;
        let summary = &self.program.summaries.each[function.id.index()];
        let lifted = ssa::lift(cx.target, function, frame, summary);
        let function = lifted
            .inspect_err(|&reason| self.refusal = Some(reason))
            .ok()?;
        cx.after_ssa(Pass::Lift, true, &function);
        Some(Draft {
            cx,
            function,
            stand_ins: StandIns::default(),
        })
    }

    /// A copy of a callee may cost more in spills than its call did.
    fn with_and_without_inlining(&mut self, draft: Draft<'a>) {
        let has_body = |inst: &Inst| {
            inst.callee()
                .is_some_and(|id| draft.cx.bodies[id.index()].is_some())
        };
        let spare = draft.function.insts().any(has_body).then(|| draft.clone());
        let (is_for_size, (has_inlined, mut body)) = (draft.cx.is_for_size(), self.explore(draft));
        let has_copies = |best: &Candidate| best.log.passes.contains(Pass::Inline);
        let is_in_doubt = is_for_size || !self.best.as_ref().is_some_and(has_copies);
        if let Some(mut spare) = spare.filter(|_| has_inlined && is_in_doubt) {
            spare.cx.bodies = &[];
            let plain = self.explore(spare).1;
            if !self.best.as_ref().is_some_and(has_copies) {
                body = plain;
            }
        }
        self.body = body.map(|function| Body {
            cost: self
                .best
                .as_ref()
                .map_or(self.judge.before, |best| best.cost),
            owners: self.program.owners[function.id.index()],
            function,
        });
    }

    /// Says whether any call was inlined, and gives the body if callers may inline that in turn.
    fn explore(&mut self, mut plain: Draft<'a>) -> (bool, Option<SsaFunction>) {
        let Draft { cx, function, .. } = &mut plain;
        cx.run_ssa(function, Stage::Values);
        let is_offered = function.insts().count() <= LARGEST_BODY
            && calls::is_copyable(cx.target, cx.source, function);
        let found = (
            cx.log.passes.contains(Pass::Inline),
            is_offered.then(|| function.clone()),
        );
        let mut scored = Vec::new();
        let mut drafts = Vec::from_iter(plain.reshaped());
        drafts.extend(plain.variant(Stage::Loops));
        // With three, the one that changes least never wins.
        drafts.extend((drafts.len() < 2).then_some(plain));
        for mut draft in drafts {
            draft.cx.run_ssa(&mut draft.function, Stage::Selection);
            let score = self.allocate(&draft);
            draft
                .variant(Stage::Overlap)
                .inspect(|overlapped| _ = self.allocate(overlapped));
            scored.push((score, draft));
        }
        let least = scored
            .iter()
            .filter_map(|each| each.0)
            .fold(f64::INFINITY, f64::min);
        for (score, draft) in scored {
            if draft.cx.chosen.contains(Pass::Prepass)
                && score.is_none_or(|score| score <= least + tuning::HOPELESS_DRAFT)
            {
                self.reorder(draft);
            }
        }
        found
    }

    /// Allocates in orders that need fewer registers or stall less.
    fn reorder(&mut self, mut draft: Draft<'a>) {
        let (target, level) = (draft.cx.target, draft.cx.options.level);
        for aim in pressure::aims(target, level == Level::Os, level == Level::O3) {
            let changes = pressure::reorder(target, &mut draft.function, aim);
            let kind = match aim {
                Aim::FewRegisters => "regions ordered for pressure",
                _ => "regions ordered before allocation",
            };
            draft.cx.log.count(kind, changes);
            if draft
                .cx
                .after_ssa(Pass::Prepass, changes > 0, &draft.function)
            {
                self.allocate(&draft);
            }
        }
    }

    /// Returns the best result's score.
    fn allocate(&mut self, draft: &Draft<'a>) -> Option<f64> {
        let style = Style {
            is_for_size: draft.cx.is_for_size(),
            price_of_byte: draft.cx.price_of_byte.map(|price| price as f32),
            most_growth: draft.cx.options.most_frame_growth,
            ..Style::default()
        };
        let flat = (style.is_for_size && draft.function.cfg().has_cycle()).then_some(Style {
            ignores_weights: true,
            ..style
        });
        let scores = [style]
            .into_iter()
            .chain(flat)
            .filter_map(|style| self.allocate_as(draft, style));
        scores.reduce(f64::min)
    }

    fn allocate_as(&mut self, draft: &Draft<'a>, style: Style) -> Option<f64> {
        let mut cx = draft.cx.clone();
        let allocated =
            regalloc::allocate(cx.target, &draft.function, style).map_err(
                |failure| match failure {
                    Failure::NoRoom(reason) => self
                        .notes
                        .push(format!("an allocation was given up, as {reason}")),
                    Failure::NoBetter => {
                        let frame = self.best.as_mut().and_then(|best| best.frame.as_mut());
                        let is_beaten =
                            |frame: &&mut NewFrame| style.method == Method::Exact(frame.overhead);
                        frame
                            .filter(is_beaten)
                            .into_iter()
                            .for_each(|frame| frame.is_optimal = true);
                    }
                    Failure::Wrong(problem) => self.bug = Some(problem),
                },
            );
        let (mut function, frame) = allocated.ok()?;
        draft.stand_ins.expand(cx.target, &mut function);
        self.program.summaries.fill_all(&mut function);
        cx.log.count("functions allocated anew", 1);
        cx.log.count("spills and reloads placed", frame.spills);
        cx.after_physical(Pass::Allocate, true, &function);
        let other = match style.method {
            Method::Splitting => None,
            Method::Priority => Some((Pass::Priority, "functions coloured by priority")),
            Method::Exact(_) => Some((
                Pass::ExactAllocation,
                "functions allocated by the exact model",
            )),
        };
        let own = (!frame.unsaved.is_empty())
            .then_some((Pass::Conventions, "functions given their own convention"));
        for (pass, kind) in other.into_iter().chain(own) {
            cx.log.count(kind, 1);
            cx.after_physical(pass, true, &function);
        }
        let (score, cycles) =
            self.finish(cx, function, &[Stage::Flow, Stage::Blocks], Some(frame))?;
        let is_long = || draft.function.insts().count() >= tuning::CROWDED_FUNCTION;
        let may_gain = if style.is_for_size {
            is_long()
        } else {
            self.offer.is_some() || draft.is_hot()
        };
        if self
            .leader
            .as_ref()
            .is_none_or(|leader| score < leader.score)
        {
            let source = may_gain.then(|| (draft.clone(), style));
            self.leader = Some(Leader {
                score,
                cycles,
                overhead: frame.overhead,
                source,
            });
        }
        Some(score)
    }

    /// Gives the best candidate to the searches that take too long for the others.
    fn polish(&mut self, mut cx: Context) {
        let Some(best) = self
            .best
            .as_mut()
            .filter(|_| cx.chosen.has_stage(|stage| stage == Stage::Final))
        else {
            return;
        };
        let (mut function, frame) = (best.function.clone(), best.frame);
        cx.log = best.log.clone();
        match cx.run_physical(&mut function, Stage::Final) {
            Some(true) => _ = self.finish(cx, function, &[], frame),
            _ => best.log = cx.log,
        }
    }

    /// Takes a function with physical registers to the end, and returns its score and its cycles.
    fn finish(
        &mut self,
        mut cx: Context,
        mut function: Function,
        stages: &[Stage],
        frame: Option<NewFrame>,
    ) -> Option<(f64, f64)> {
        for &stage in stages {
            cx.run_physical(&mut function, stage)?;
        }
        function.keeps_assembly(cx.source, cx.unit).then_some(())?;
        let mut cost = self.judge.before;
        let may_align =
            cx.chosen.contains(Pass::Align) && cost::grain(cx.target, &function).is_some();
        let (is_lowered, mut lowered) = (cx.target.isa.lowering.is_needed(), None);
        if cx.log.has_changes() || function.is_restructured || may_align || is_lowered {
            cx.run_physical(&mut function, Stage::Fixups)?;
            if is_lowered {
                let outcome = lower::lower(&mut cx, &function);
                lowered = Some(
                    outcome
                        .inspect_err(|reason| {
                            self.notes.push(format!("a form was given up, as {reason}"))
                        })
                        .ok()?,
                );
            }
            cost = flow::price_as_assembled(
                cx.target,
                cx.source,
                lowered.as_ref().unwrap_or(&function),
            );
        }
        for shown in &cx.log.printed {
            if self.printed.iter().all(|known| known.0 != shown.0) {
                self.printed.push(shown.clone());
            }
        }
        let candidate = Candidate {
            function,
            lowered,
            cost,
            log: cx.log,
            frame,
        };
        let rank = self.judge.rank(&candidate);
        if self
            .best
            .as_ref()
            .is_none_or(|best| rank < self.judge.rank(best))
        {
            self.best = Some(candidate);
        }
        Some((rank.1, cost.cycles))
    }
}

impl<'a> Draft<'a> {
    /// Whether a profile says so or, at `-O3`, it has a busy loop.
    fn is_hot(&self) -> bool {
        let is_generous = self.cx.options.level == Level::O3 || self.cx.options.passes.is_some();
        let is_busy = || {
            self.function
                .laid_out()
                .any(|each| each.1.weight >= tuning::HOT_BLOCK)
        };
        self.cx.price_of_byte.is_some() || (is_generous && is_busy())
    }

    /// A copy in which some nest is transformed, and the other loops have had their passes.
    fn reshaped(&self) -> Option<Draft<'a>> {
        let mut copy = self
            .cx
            .chosen
            .has_stage(|each| each == Stage::Nests)
            .then(|| self.clone())?;
        nests::run(&mut copy.cx, &mut copy.function).then_some(())?;
        copy.cx.run_ssa(&mut copy.function, Stage::Loops);
        Some(copy)
    }

    /// A copy that has been through the passes of a stage, if they changed anything.
    fn variant(&self, stage: Stage) -> Option<Draft<'a>> {
        let may_change = self.cx.chosen.has_stage(|each| each == stage)
            && (self.function.cfg().has_cycle()
                || (stage == Stage::Loops && self.cx.price_of_byte.is_some()));
        let mut copy = may_change.then(|| self.clone())?;
        copy.cx.run_ssa(&mut copy.function, stage).then_some(copy)
    }
}
