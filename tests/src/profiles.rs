//! Profiles that no run has given.

use crate::operands::Dice;
use std::sync::Arc;
use tdopt::{Machine, Options};
use tdopt_asm::machine::Target;
use tdopt_ir::profile::{self, Counts, Profile};
use tdopt_ir::{Function, Unit};
use tdopt_opt::Program;

/// A profile of `text`, in which `counts` gives those of each function's blocks.
pub fn stated(
    machine: &'static Machine,
    text: &str,
    options: &Options,
    mut counts: impl FnMut(&str, &Function) -> Vec<u64>,
) -> Arc<Profile> {
    let target = Target::new(machine);
    let source = tdopt_asm::read(&target, text.as_bytes()).unwrap();
    let unit = Unit::new(&target, &source);
    let program = Program::new(&target, &source, &unit, options).unwrap();
    let each = program.functions.iter().flatten().map(|analyzed| {
        let function = &analyzed.function;
        let name = unit.name(&source, function.id);
        let blocks = counts(&name, function);
        let lengths = function.blocks.iter().map(|block| block.insts.len() as u64);
        let counts = Counts {
            instructions: lengths.clone().sum(),
            work: lengths
                .zip(&blocks)
                .map(|(length, count)| length * count)
                .sum(),
            blocks: (0..).zip(blocks).collect(),
            ..Counts::default()
        };
        ((name, profile::shape(&target, function)), counts)
    });
    Arc::new(Profile::new(each))
}

/// Counts from a random walk with odds of its own. Some functions get counts that contradict each other.
pub fn invented(
    machine: &'static Machine,
    text: &str,
    options: &Options,
    dice: &mut Dice,
) -> Arc<Profile> {
    stated(machine, text, options, |_, function| {
        let blocks = function.blocks.len();
        if dice.one_in(4) {
            return Vec::from_iter((0..blocks).map(|_| dice.pick(&[0, 0, 1, 7, 1000, 1 << 40])));
        }
        let habits =
            Vec::from_iter((0..blocks).map(|_| (dice.below(8), dice.pick(&[2, 4, 8, 50]))));
        let (mut counts, mut at) = (vec![0; blocks], function.entry());
        for _ in 0..2000 {
            counts[at.index()] += 100;
            let (ways, (usual, lapses)) = (
                Vec::from_iter(function[at].successors()),
                habits[at.index()],
            );
            let way = if dice.one_in(lapses) {
                dice.below(8)
            } else {
                usual
            };
            at = ways
                .get(way % ways.len().max(1))
                .copied()
                .unwrap_or(function.entry());
        }
        counts
    })
}
