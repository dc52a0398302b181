//! Passes that rearrange the control flow of a whole function with physical registers.

mod align;
mod chain;
mod duplicate;
mod layout;
mod merge_tails;
mod relaxation;

pub(super) use align::align;
pub(super) use chain::chain_branches;
pub(super) use duplicate::duplicate;
pub(super) use layout::jump_cycles;
pub(super) use merge_tails::merge_tails;
pub(crate) use relaxation::price_as_assembled;
pub(super) use relaxation::relax;

use super::Context;
use crate::passes::Pass;
use tdopt_ir::Function;

pub(super) fn open_jumps(cx: &mut Context, function: &mut Function) -> bool {
    function.open_jumps(cx.target);
    layout::reclaim_labels(cx.target, function);
    if cx.log.passes.contains(Pass::Allocate) {
        layout::keep_order(function);
    }
    true
}

pub(super) fn close_jumps(cx: &mut Context, function: &mut Function) -> bool {
    function.close_jumps(cx.target);
    true
}

pub(super) fn layout(cx: &mut Context, function: &mut Function) -> bool {
    let before = function.order.clone();
    layout::arrange(cx, function, cx.is_for_size());
    cx.log.count(
        "functions laid out anew",
        u32::from(function.order != before),
    );
    function.order != before
}
