//! Finds the new instructions that would save a program most.
//!
//! `survey` takes each busy function as the optimizer leaves it, and `sites` cuts those into pieces.
//! Each piece gives a `design` and its `variants`, whose `logic` must keep within the limits. `search`
//! prices the likeliest as selection would, and picks one after another. `record` writes them as
//! TableGen, with encodings from `room`.

mod design;
mod logic;
mod record;
mod report;
mod room;
mod search;
mod sites;
mod spelling;
mod survey;
mod variants;

pub use report::{GraphNode, Proposal, Proposals, Use};
pub use survey::{Survey, survey};

use crate::passes::select::behaviour::subject::MOST_INPUTS;
use crate::passes::select::price::Prices;
use tdopt_asm::machine::{Machine, Target};

/// What a new instruction may be like.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Limits {
    /// How many to propose.
    pub count: usize,
    /// The registers that it reads, up to [`Limits::MOST_INPUTS`], and that it writes: one or two.
    pub inputs: usize,
    pub outputs: usize,
    /// Of all its immediates together.
    pub immediate_bits: u8,
    pub may_load: bool,
    pub may_store: bool,
    /// In levels of gates.
    pub depth: u32,
}

impl Limits {
    pub const MOST_INPUTS: usize = MOST_INPUTS;
}

impl Default for Limits {
    fn default() -> Limits {
        Limits {
            count: 4,
            inputs: 3,
            outputs: 1,
            immediate_bits: 12,
            may_load: true,
            may_store: false,
            depth: 40,
        }
    }
}

/// The best new instructions for the program whose files these are.
pub fn propose(machine: &'static Machine, surveys: &[Survey], limits: Limits) -> Proposals {
    let limits = Limits {
        inputs: limits.inputs.min(MOST_INPUTS),
        ..limits
    };
    let target = Target::new(machine);
    let prices = Prices::for_aim(&target, false);
    let mut program = sites::Program::new(prices, surveys, limits);
    let picks = search::best(prices, &mut program, limits);
    report::of(&target, surveys, &program, &picks)
}
