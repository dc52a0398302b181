//! `--verify`: compares the output with the input, and freezes each function that differs.

use super::function::Outcome;
use crate::asm::{self, Message, Source};
use crate::check::{self, Verdict};
use crate::machine::Target;
use crate::options::Options;

pub(super) struct Checks<'a> {
    names: &'a [String],
    /// The functions that must stay as they are.
    pub frozen: Vec<bool>,
    pub verdicts: Vec<Option<&'static str>>,
    pub warnings: Vec<Message>,
}

impl<'a> Checks<'a> {
    pub fn new(names: &'a [String]) -> Checks<'a> {
        Checks {
            names,
            frozen: vec![false; names.len()],
            verdicts: vec![None; names.len()],
            warnings: Vec::new(),
        }
    }

    /// Says whether `text` may stand.
    pub fn pass(
        &mut self,
        target: &Target,
        source: &Source,
        text: &[u8],
        options: &Options,
        outcomes: &[Outcome],
    ) -> Result<bool, Message> {
        let after = asm::read_output(target, text).map_err(super::file::unreadable)?;
        let assumed = check::Options {
            assume_no_volatile: options.assume_no_volatile,
            assume_no_barriers: options.assume_no_barriers,
            ..check::Options::default()
        };
        let places: rustc_hash::FxHashMap<&str, usize> =
            self.names.iter().map(String::as_str).zip(0..).collect();
        let changed = || (0..outcomes.len()).filter(|&index| outcomes[index].is_changed());
        let mut has_passed = true;
        for finding in check::compare(target, source, &after, &assumed) {
            let own = places
                .get(finding.name.as_str())
                .copied()
                .filter(|&index| outcomes[index].is_changed());
            let word = match finding.verdict {
                Verdict::Proved => "proved",
                Verdict::Tested { .. } => "tested",
                Verdict::Undecided(_) => "undecided",
                Verdict::Differs(_) => "differs",
            };
            own.into_iter()
                .for_each(|index| self.verdicts[index] = Some(word));
            // A difference in code that did not change comes from a callee, or from nameless code.
            let suspects: Vec<usize> = own.map_or_else(|| changed().collect(), |index| vec![index]);
            if let (Verdict::Differs(difference), false) = (&finding.verdict, suspects.is_empty()) {
                let left = if own.is_some() {
                    "it"
                } else {
                    "the whole file"
                };
                let changes: Vec<&str> = own
                    .iter()
                    .flat_map(|&index| outcomes[index].log.counts.keys().copied())
                    .collect();
                let text = format!(
                    "`{}` failed its check, so {left} is left as it was. Please report this, with the input, the target {} and the level {:?}. Changes: {}. It {}",
                    finding.name.escape_debug(),
                    target.core.name,
                    options.level,
                    changes.join(", "),
                    finding.verdict
                );
                self.warnings
                    .push(Message::new(difference.before_line, text));
                suspects.into_iter().for_each(|index| {
                    has_passed &= std::mem::replace(&mut self.frozen[index], true)
                });
            }
        }
        Ok(has_passed)
    }
}
