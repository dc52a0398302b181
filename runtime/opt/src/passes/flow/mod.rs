//! Passes that rearrange the control flow of a whole function with physical registers.

mod duplicate;
mod layout;
mod merge_tails;

pub(super) use duplicate::duplicate;
pub(crate) use layout::{arrange, fits_reach, jump_cycles, keep_order, reach_of, reclaim_labels};
pub(super) use merge_tails::merge_tails;

use super::Context;
use tdopt_ir::Function;

pub(super) fn layout(cx: &mut Context, function: &mut Function) {
    let before = function.order.clone();
    arrange(cx.target, function, cx.is_for_size());
    cx.log.count(
        "functions laid out anew",
        u32::from(function.order != before),
    );
}
