//! Instruction selection from the description's semantics, with no pattern written by hand.
//!
//! `graph` holds values as terms, to which `fields`, `arithmetic` and `conditional` add equal forms.
//! `matcher` finds the instructions that fit, `selector` prices them, and `cover` picks among them.
//! `tiling` does that to a function, and `convert` to a small branch. Instructions with several
//! results are not trees: `pairs` and `steps` find those.

mod arithmetic;
mod conditional;
mod convert;
mod cover;
mod fields;
mod graph;
mod known;
mod matcher;
mod pairs;
mod pbqp;
mod price;
mod selector;
mod steps;
mod tiling;
mod worth;

pub use convert::run as convert_branches;
pub use worth::{Worth, tally};

use super::Context;
use tdopt_ir::Function;

pub fn run(cx: &mut Context, function: &mut Function) {
    let shape = tiling::Shape::new(function);
    tiling::run(cx, function, &shape);
    // The readers of a pointer are counted next, so the dead ones must go.
    tdopt_ir::ssa::remove_dead(cx.target, function);
    pairs::run(cx, function);
    steps::run(cx, function, &shape);
}
