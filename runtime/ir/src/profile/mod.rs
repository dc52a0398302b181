//! Profiles: how often the blocks of a program's functions ran, as the compiler wrote them.

mod flow;
pub mod map;
mod text;

pub use flow::{apply, calls};

use crate::{Function, Inst, tuning};
use std::collections::BTreeMap;
use tdopt_asm::machine::Target;

/// A function's name, and its [`shape`].
pub type Key = (String, u64);

/// The counts of one or more runs of a program.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Profile {
    functions: BTreeMap<Key, Counts>,
    /// The least work of a function that is hot, all the work, and all the instructions.
    least_hot_work: u64,
    work: u64,
    instructions: u64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Counts {
    /// How many instructions it has, and how many it ran.
    pub instructions: u64,
    pub work: u64,
    /// By their numbers. One that left no trace in the optimized code is missing.
    pub blocks: BTreeMap<u32, u64>,
    /// How often the branch at the end of a block was seen to run, and to be taken.
    pub branches: BTreeMap<u32, [u64; 2]>,
}

impl Counts {
    fn add(&mut self, other: Counts) {
        (self.instructions, self.work) = (other.instructions, self.work.saturating_add(other.work));
        for (block, count) in other.blocks {
            let own = self.blocks.entry(block).or_default();
            *own = own.saturating_add(count);
        }
        for (block, counts) in other.branches {
            let own = self.branches.entry(block).or_default();
            *own = [0, 1].map(|place| own[place].saturating_add(counts[place]));
        }
    }
}

impl Profile {
    /// Functions with one key are added up.
    pub fn new(each: impl IntoIterator<Item = (Key, Counts)>) -> Profile {
        let mut functions = BTreeMap::<Key, Counts>::new();
        each.into_iter()
            .for_each(|(key, counts)| functions.entry(key).or_default().add(counts));
        let total =
            |of: fn(&Counts) -> u64| functions.values().map(of).fold(0, u64::saturating_add);
        let (work, instructions) = (
            total(|counts| counts.work),
            total(|counts| counts.instructions),
        );
        let mut works = Vec::from_iter(functions.values().map(|counts| counts.work));
        works.sort_unstable_by(|a, b| b.cmp(a));
        let mut covered = 0.0;
        let last_hot = works.into_iter().find(|&own| {
            covered += own as f64;
            covered >= tuning::HOT_SHARE * work as f64
        });
        Profile {
            functions,
            least_hot_work: last_hot.unwrap_or(0).max(1),
            work,
            instructions,
        }
    }

    pub fn counts(&self, key: &Key) -> Option<&Counts> {
        self.functions.get(key)
    }

    /// Whether it has a function of this name, of any shape.
    pub fn names(&self, name: &str) -> bool {
        let mut from = self.functions.range((name.to_owned(), 0)..);
        from.next().is_some_and(|(key, _)| key.0 == name)
    }

    pub fn is_hot(&self, counts: &Counts) -> bool {
        counts.work >= self.least_hot_work
    }

    /// A function's part of all the instructions that ran.
    pub fn share(&self, counts: &Counts) -> f64 {
        counts.work as f64 / self.work.max(1) as f64
    }

    /// How often the program's average instruction ran.
    pub fn average_count(&self) -> f64 {
        self.work as f64 / self.instructions.max(tuning::SMALLEST_PROGRAM) as f64
    }

    /// How many functions it has, and how many of them ran.
    pub fn coverage(&self) -> (usize, usize) {
        (
            self.functions.len(),
            self.functions
                .values()
                .filter(|counts| counts.work > 0)
                .count(),
        )
    }
}

/// A hash of a function's edges and of where it calls. Constants, registers and arithmetic are left
/// out, so counts outlast small edits. It is FNV-1a, since stored profiles hold it.
pub fn shape(target: &Target, function: &Function) -> u64 {
    let words = function.blocks.iter().flat_map(|block| {
        let calls = block
            .insts
            .iter()
            .filter(|inst| Inst::is_call(inst))
            .count() as u32;
        let ends = [block.destination(), block.next].map(|end| end.map_or(u32::MAX, |id| id.0));
        [
            calls,
            block.terminator(target).is_some().into(),
            ends[0],
            ends[1],
        ]
    });
    words
        .flat_map(u32::to_le_bytes)
        .fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
            (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
        })
}
