//! Compares the output with the input, and holds back each function that the checker does not accept.

use super::function::Outcome;
use crate::options::{Level, Options};
use crate::passes::{Pass, PassSet, Stage};
use std::collections::{BTreeMap, BTreeSet};
use tdopt_asm as asm;
use tdopt_asm::machine::Target;
use tdopt_asm::{Message, Source};
use tdopt_verify as check;
use tdopt_verify::{Effort, Verdict};

/// How much may be done to a function. It falls by one with each check that the function fails.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Leeway {
    None,
    Blocks,
    /// All but the passes whose work the checker can only test.
    Provable,
    /// All but the transformations of nests, which the tests may fail to reach.
    Scalar,
    Whole,
}

/// The passes that change a loop's variables, or the branches that a run takes, or move accesses up.
const HARD_TO_PROVE: [Pass; 17] = {
    use crate::passes::Pass::*;
    [
        Trace,
        Thread,
        Arithmetic,
        IfConvert,
        Hoist,
        Induction,
        HotCases,
        HotPaths,
        Superblocks,
        Unswitch,
        Peel,
        Unroll,
        HardwareLoops,
        Pipeline,
        Alike,
        RecognizeEarly,
        Recognize,
    ]
};

impl Leeway {
    /// The next for a function that these passes have changed.
    fn lower(self, passes: PassSet) -> Leeway {
        match self {
            Leeway::Whole if passes.has_stage(|stage| stage == Stage::Nests) => Leeway::Scalar,
            Leeway::Whole | Leeway::Scalar => Leeway::Provable,
            Leeway::Provable => Leeway::Blocks,
            _ => Leeway::None,
        }
    }

    pub fn narrow(self, passes: PassSet) -> PassSet {
        let is_allowed = |pass: &Pass| match self {
            Leeway::None => false,
            Leeway::Provable | Leeway::Scalar if pass.row().stage == Stage::Nests => false,
            Leeway::Provable => !HARD_TO_PROVE.contains(pass),
            Leeway::Blocks | Leeway::Scalar | Leeway::Whole => true,
        };
        passes.iter().filter(is_allowed).collect()
    }
}

pub(super) struct Checks<'a> {
    /// A pass over the whole file may edit any function.
    edits_file: bool,
    names: &'a [String],
    pub leeways: Vec<Leeway>,
    /// The functions whose form is yet to be made.
    pub is_due: Vec<bool>,
    /// Those that the checker has accepted as they stand, each with the terms on which it did.
    settled: BTreeMap<String, u64>,
    /// The functions that a caller holds to the usual convention.
    pub is_conventional: Vec<bool>,
    pub verdicts: Vec<Option<&'static str>>,
    pub warnings: Vec<Message>,
}

impl<'a> Checks<'a> {
    pub fn new(names: &'a [String], passes: PassSet) -> Checks<'a> {
        Checks {
            edits_file: passes.contains(Pass::FoldFunctions) || passes.contains(Pass::Outline),
            names,
            leeways: vec![Leeway::Whole; names.len()],
            is_due: vec![true; names.len()],
            settled: BTreeMap::new(),
            is_conventional: vec![false; names.len()],
            verdicts: vec![None; names.len()],
            warnings: Vec::new(),
        }
    }

    /// Takes back the conventions that a caller could not follow, and says whether there were any.
    pub fn restore_conventions(&mut self, outcomes: &[Outcome]) -> bool {
        if outcomes.iter().all(|outcome| outcome.refused.is_empty()) {
            return false;
        }
        for callee in outcomes.iter().flat_map(|outcome| &outcome.refused) {
            (
                self.is_conventional[callee.index()],
                self.is_due[callee.index()],
            ) = (true, true);
        }
        true
    }

    /// Takes leeway from the functions that grew in the hope of being outlined, and says whether there were any.
    pub fn undo_vain_growth(&mut self, outcomes: &[Outcome]) -> bool {
        let is_vain = |each: &Outcome| {
            each.log.passes.contains(Pass::Alike)
                && each.report.bytes.after > each.report.bytes.before
        };
        if !outcomes.iter().any(is_vain) {
            return false;
        }
        for index in (0..outcomes.len()).filter(|&index| is_vain(&outcomes[index])) {
            (self.leeways[index], self.is_due[index]) =
                (self.leeways[index].lower(outcomes[index].log.passes), true);
        }
        true
    }

    /// It has a new form, or one of its callees has.
    pub fn unsettle(&mut self, index: usize) {
        self.settled.remove(&self.names[index]);
    }

    /// Says whether `text` may stand.
    pub fn pass(
        &mut self,
        target: &Target,
        source: &Source,
        text: &[u8],
        options: &Options,
        outcomes: &[Outcome],
    ) -> Result<bool, super::Error> {
        if text == source.text {
            return Ok(true);
        }
        let after = asm::read_output(target, text).map_err(super::file::unreadable)?;
        let terms = check::Options {
            assumptions: options.assumptions(target)?,
            keeps_extensions: options.keeps_extensions,
            effort: if options.level == Level::O3 {
                Effort::Longer
            } else {
                Effort::Quick
            },
            functions: None,
            settled: self.settled.clone(),
        };
        let places: rustc_hash::FxHashMap<&str, usize> =
            self.names.iter().map(String::as_str).zip(0..).collect();
        let changed = || (0..outcomes.len()).filter(|&index| outcomes[index].is_changed);
        let (mut suspects, mut callees, mut is_unexplained) = (Vec::new(), BTreeSet::new(), false);
        for finding in check::compare(target, source, &after, &terms) {
            let if_changed = |name: &String| {
                places
                    .get(name.as_str())
                    .copied()
                    .filter(|&index| outcomes[index].is_changed)
            };
            let own = if_changed(&finding.name);
            if let Some(index) = own {
                self.verdicts[index] = Some(match finding.verdict {
                    Verdict::Proved => "proved",
                    Verdict::Tested { .. } => "tested",
                    Verdict::Undecided(_) => "undecided",
                    Verdict::Differs(_) => "differs",
                });
            }
            if finding.verdict.is_accepted() {
                if !self.edits_file && places.contains_key(finding.name.as_str()) {
                    self.settled.insert(finding.name, finding.terms);
                }
                continue;
            }
            suspects.extend(own);
            is_unexplained |= own.is_none();
            if own.is_none() {
                callees.extend(finding.callees.iter().filter_map(if_changed));
            }
            let is_news = own.is_none_or(|index| self.leeways[index] >= Leeway::Scalar);
            if let (Verdict::Differs(difference), true) = (&finding.verdict, is_news) {
                let changes = own
                    .iter()
                    .flat_map(|&index| outcomes[index].log.counts.keys().copied());
                let text = format!(
                    "a new form of `{}` failed its check and was not used. Please report this, with the input, the target {} and the level {:?}. Changes: {}. It {}",
                    finding.name.escape_debug(),
                    target.core.name,
                    options.level,
                    Vec::from_iter(changes).join(", "),
                    finding.verdict
                );
                self.warnings
                    .push(Message::new(difference.before_line, text));
            }
        }
        // A difference in code that did not change comes from a callee, or from nameless code.
        if is_unexplained && suspects.is_empty() {
            callees.retain(|&index| self.leeways[index] != Leeway::None);
            if callees.is_empty() {
                suspects.extend(changed())
            } else {
                suspects.extend(callees)
            }
        }
        // What is left of a frozen function is padding or spelling, which must be written anyway.
        suspects.retain(|&index| self.leeways[index] != Leeway::None);
        for &index in &suspects {
            (self.leeways[index], self.is_due[index]) =
                (self.leeways[index].lower(outcomes[index].log.passes), true);
        }
        Ok(suspects.is_empty())
    }
}
