//! Makes a file's debug information describe its optimized code: where each variable now is, where a
//! debugger stops, and which blocks, inlined calls and call sites there are.
//!
//! It works after the fact, from both versions of the code and the origin of each new instruction. So
//! it must not know of passes, and nothing that it does can change an instruction.

mod entries;
mod lines;
mod relate;
mod scopes;
mod show;
mod values;

use lines::Lines;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use scopes::Subprograms;
use tdopt_asm::debug;
use tdopt_asm::machine::{Reg, RegSet, Target};
use tdopt_asm::{Edits, Source};
use tdopt_ir::analysis::summary::{Analyzed, Summary};
use tdopt_ir::{FunctionId, Unit};

/// A file before or after optimization.
pub struct Version<'a> {
    pub source: &'a Source<'a>,
    pub unit: &'a Unit,
    /// With their transfers and private slots. `None` for one that is not understood.
    pub functions: &'a [Option<Analyzed>],
    pub summaries: &'a [Summary],
}

/// What has become of one of the old functions.
#[derive(Clone, Copy)]
pub struct Fate {
    /// `None` if it is gone.
    pub new: Option<FunctionId>,
    /// Its debug information may no longer hold, because it or a neighbour has changed.
    pub is_stale: bool,
    /// The arguments that callers may have stopped passing, since it does not read them.
    pub unpassed: RegSet,
    pub may_lack_stack_arguments: bool,
    /// One piece of its new code may stand for several of the old.
    pub has_merged_tails: bool,
    /// A round of one of its new loops may stand for several of the old.
    pub has_copied_loops: bool,
}

/// How the new file came from the old.
pub struct History {
    /// For each old function.
    pub fates: Vec<Fate>,
    /// For statements of the new file, the old one that each stands for.
    pub origins: FxHashMap<u32, u32>,
}

/// All that is known of a file, for the work on each of its functions.
struct File<'a> {
    target: &'a Target,
    before: &'a Version<'a>,
    after: &'a Version<'a>,
    history: &'a History,
    /// For each new function, whether it was cut out of others.
    is_routine: Vec<bool>,
    lines: Lines<'a>,
    subprograms: Subprograms,
    /// The start of every new label.
    prefix: String,
}

impl File<'_> {
    fn origin(&self, statement: u32) -> Option<u32> {
        self.history.origins.get(&statement).copied()
    }
}

/// The new text with debug information that is true of it, unless that is of a kind that cannot be
/// written anew.
pub fn rewrite(
    target: &Target,
    before: &Version,
    after: &Version,
    history: &History,
) -> Option<Vec<u8>> {
    let mut tree = debug::read(target, after.source)?;
    let mut prefix = String::from(".Ltdopt.");
    while (after.source.symbols.iter()).any(|(_, each)| each.name.starts_with(prefix.as_bytes())) {
        prefix.insert(prefix.len() - 1, '_');
    }
    let mut is_routine = vec![true; after.functions.len()];
    for new in history.fates.iter().filter_map(|fate| fate.new) {
        is_routine[new.index()] = false;
    }
    let file = File {
        target,
        before,
        after,
        history,
        is_routine,
        lines: Lines::new(before)?,
        subprograms: Subprograms::new(before, &tree),
        prefix,
    };
    let ids = Vec::from_iter(before.unit.ids());
    let shown = ids.par_iter().map(|&id| show::function(&file, id));
    let shown: Vec<_> = shown.collect();
    let mut edits = Edits::default();
    lines::write(&file, &shown, &mut edits)?;
    entries::update(&file, shown, &mut tree);
    debug::write(target, after.source, &tree, &file.prefix, &mut edits)?;
    edits.apply(after.source)
}

/// The register that DWARF gives a number.
fn register(target: &Target, number: u16) -> Option<Reg> {
    let mut registers = (0..=u8::MAX).map(Reg).zip(target.isa.registers);
    registers
        .find(|each| each.1.dwarf_number == Some(number))
        .map(|each| each.0)
}
