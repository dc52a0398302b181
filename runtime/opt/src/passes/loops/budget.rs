//! How many bytes the copies of loops may add to a function.

use super::copy::Shape;
use crate::passes::Context;
use tdopt_asm::machine::Target;
use tdopt_ir::analysis::induction::Survey;
use tdopt_ir::ssa::{self, SsaFunction};
use tdopt_ir::{BlockId, Function, tuning};

/// The plans that `choose` makes for the innermost loops. It gets the bytes that are left for each,
/// and says how many its plan adds.
pub(super) fn plan_loops<Plan>(
    cx: &mut Context,
    function: &mut SsaFunction,
    mut choose: impl FnMut(&Context, &Survey, &mut SsaFunction, &Shape, u32) -> Option<(Plan, u32)>,
) -> Vec<(Shape, Plan)> {
    let Some(survey) = Survey::new(cx.target, function) else {
        return Vec::new();
    };
    let (mut budget, mut plans) = (Budget::new(cx, function), Vec::new());
    for shape in Shape::all(&survey, function) {
        let earned = cx
            .price_of_byte
            .map_or(f64::INFINITY, |price| earned_bytes(&shape, price));
        let room = budget
            .room(&survey, function, shape.header())
            .min(earned as u32);
        if let Some((plan, bytes)) = choose(cx, &survey, function, &shape, room) {
            budget.spend(cx, bytes);
            plans.push((shape, plan));
        }
    }
    plans
}

/// What a loop's measured iterations pay for. Each copy saves less than the one before, so the best
/// number of them grows as a square root.
fn earned_bytes(shape: &Shape, price_of_byte: f64) -> f64 {
    let rounds = f64::from(shape.iterations - shape.entries).max(0.0) / price_of_byte;
    let (bytes, overhead) = (f64::from(shape.bytes), f64::from(tuning::LOOP_OVERHEAD));
    let may_vanish = shape.iterations <= tuning::SHORT_LOOP * shape.entries;
    let saving = if may_vanish { 2.0 } else { 1.0 } * tuning::HOPED_SAVING;
    (f64::from(saving) * rounds).max((overhead * rounds * bytes).sqrt() - bytes / 2.0)
}

/// Carries the plans out, outside SSA form. Says whether there are any.
pub(super) fn apply_plans<Plan>(
    cx: &mut Context,
    function: &mut SsaFunction,
    plans: Vec<(Shape, Plan)>,
    mut apply: impl FnMut(&mut Context, &mut Function, &Shape, Plan),
) -> bool {
    !plans.is_empty()
        && ssa::restructure(cx.target, function, |function| {
            plans
                .into_iter()
                .for_each(|(shape, plan)| apply(cx, function, &shape, plan));
            true
        })
}

pub(in crate::passes) struct Budget {
    allowed: u32,
    /// Since the loops were surveyed.
    added: u32,
}

impl Budget {
    pub fn new(cx: &Context, function: &Function) -> Budget {
        let spent = cx.log.loop_growth;
        let size = bytes(cx.target, function, &function.order).saturating_sub(spent);
        let usual = match (
            tuning::LOOP_GROWTH.max(size / 4),
            cx.target.core.instruction_cache_bytes,
        ) {
            (usual, 0) => usual,
            (usual, cache) => usual.min(cache / 4),
        };
        let allowed = cx.options.most_loop_growth.unwrap_or(usual);
        Budget {
            allowed: allowed.saturating_sub(spent),
            added: 0,
        }
    }

    /// What the code at a block may grow by. A loop around it that fits the instruction cache must still fit.
    pub fn room(&self, survey: &Survey, function: &Function, at: BlockId) -> u32 {
        let cache = survey.target.core.instruction_cache_bytes;
        let nest = survey.loops().around(at);
        let spare = nest.take_while(|_| cache > 0).map_while(|around| {
            cache.checked_sub(bytes(survey.target, function, survey.blocks(around)))
        });
        spare
            .fold(self.allowed, u32::min)
            .saturating_sub(self.added)
    }

    pub fn spend(&mut self, cx: &mut Context, bytes: u32) {
        self.added += bytes;
        cx.log.loop_growth += bytes;
    }
}

pub(super) fn bytes(target: &Target, function: &Function, blocks: &[BlockId]) -> u32 {
    function.bytes_of(target, function.insts_in(blocks))
}
