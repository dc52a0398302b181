//! Allocates the best form of a function again, in ways that take too long to try on every form.

use super::{Draft, Leader, Search};
use crate::driver::candidate::Candidate;
use crate::passes::Pass;
use crate::passes::file::{self, alike};
use tdopt_backend::regalloc::{Method, Style, exact};
use tdopt_ir::tuning;

impl<'a> Search<'a> {
    fn leading_draft(&self) -> Option<&(Draft<'a>, Style)> {
        self.leader.as_ref()?.source.as_ref()
    }

    pub(super) fn try_other_allocators(&mut self) {
        let may_gain = |(draft, style): &&(Draft, Style)| style.is_for_size || draft.is_hot();
        let Some((draft, style)) = self.leading_draft().filter(may_gain).cloned() else {
            return;
        };
        if style.is_for_size {
            self.try_yielding(&draft, style);
            return self.try_alike(&draft, style);
        }
        for pass in [Pass::Priority, Pass::ExactAllocation]
            .into_iter()
            .filter(|&pass| draft.cx.chosen.contains(pass))
        {
            let Some(&Leader {
                cycles, overhead, ..
            }) = self.leader.as_ref()
            else {
                return;
            };
            let method = if pass == Pass::Priority {
                Method::Priority
            } else {
                Method::Exact(overhead)
            };
            let has_overhead =
                overhead as f64 / f64::from(exact::UNIT) >= tuning::ALLOCATION_OVERHEAD * cycles;
            if has_overhead || (pass == Pass::Priority && draft.cx.target.core.issue_width > 1) {
                self.allocate_as(&draft, Style { method, ..style });
            }
        }
    }

    /// Its registers follow no pattern, so fewer sequences repeat. It must gain enough to make up for that.
    fn try_yielding(&mut self, draft: &Draft<'a>, style: Style) {
        let Some(usual) = self.best.take() else {
            return;
        };
        self.allocate_as(
            draft,
            Style {
                yields_compact: true,
                ..style
            },
        );
        let most = (1.0 - tuning::YIELDING_GAIN) * usual.cost.bytes as f64;
        self.best = self
            .best
            .take()
            .filter(|best| best.cost.bytes as f64 <= most)
            .or(Some(usual));
    }

    /// What `outline` is expected to save counts as saved, so this is tried only where that will run.
    fn try_alike(&mut self, draft: &Draft<'a>, style: Style) {
        let (mut cx, extent) = (
            draft.cx.clone(),
            &self.program.unit.extents[draft.function.id.index()],
        );
        let will_outline =
            cx.chosen.contains(Pass::Outline) && file::may_outline(cx.target, cx.source, extent);
        let found = (will_outline && cx.chosen.contains(Pass::Alike))
            .then(|| alike::collapse(&cx, &draft.function));
        let Some((function, stand_ins, saving)) = found.flatten() else {
            return;
        };
        let Some(usual) = self.best.take() else {
            return;
        };
        cx.log.absorbed.bytes += saving;
        cx.log.count("functions whose repeats share registers", 1);
        cx.after_ssa(Pass::Alike, true, &draft.function);
        self.allocate_as(
            &Draft {
                cx,
                function,
                stand_ins,
            },
            style,
        );
        let bytes =
            |each: &Candidate| alike::bytes_outlined(draft.cx.target, &each.function) as f64;
        let gains = |best: &Candidate| {
            self.judge.accepts(best) && bytes(best) <= (1.0 - tuning::ALIKE_GAIN) * bytes(&usual)
        };
        self.best = self.best.take().filter(gains).or(Some(usual));
    }

    /// Keeps it only if that saves more than it is expected to cost the callers.
    pub(super) fn try_own_convention(&mut self) {
        let Some(offer) = self.offer else { return };
        let Some((draft, style)) = self.leading_draft().cloned() else {
            return;
        };
        let Some(usual) = self.best.take() else {
            return;
        };
        let method = if style.method == Method::Priority {
            style.method
        } else {
            Method::Splitting
        };
        self.allocate_as(
            &draft,
            Style {
                unsaved: offer.registers,
                method,
                ..style
            },
        );
        let own = |candidate: &Candidate| candidate.cost.cycles - candidate.log.absorbed.cycles;
        let saving = self
            .best
            .as_ref()
            .filter(|best| self.judge.accepts(best))
            .map(|best| own(&usual) - own(best));
        match saving.filter(|&saving| saving > offer.least_saving) {
            Some(saving) => self.saving = saving,
            None => self.best = Some(usual),
        }
    }
}
