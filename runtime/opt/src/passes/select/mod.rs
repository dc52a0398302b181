//! Instruction selection from the description's semantics, with no pattern written by hand.
//!
//! `graph` holds values as terms, to which `fields`, `arithmetic` and `conditional` add equal forms.
//! `matcher` finds the instructions that fit, `selector` prices them, and `cover` picks among them.
//! `tiling` does that to a function, and `convert` to a small branch. Instructions with several
//! results are not trees: `pairs` and `auto_increment` find those. `behaviour` then finds what is spelt
//! in other ways, and `prospects` says which of all these can find an instruction.

mod arithmetic;
mod auto_increment;
pub(crate) mod behaviour;
mod conditional;
mod convert;
mod cover;
mod fields;
mod graph;

mod matcher;
mod pairs;
mod pbqp;
pub(crate) mod price;
mod prospects;
mod selector;
mod tiling;
mod worth;

pub(super) use convert::run as convert_branches;
pub use prospects::{Prospect, prospects};
pub use worth::{Worth, tally};

use super::Context;
use tdopt_ir::ssa::{self, SsaFunction};

pub(super) fn run(cx: &mut Context, function: &mut SsaFunction) -> bool {
    let has_tiled = tiling::run(cx, function);
    // The readers of a pointer are counted next, so the dead ones must go.
    ssa::remove_dead(cx.target, function);
    has_tiled | pairs::run(cx, function) | auto_increment::run(cx, function)
}
