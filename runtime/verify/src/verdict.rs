//! What a comparison is asked, and what it answers.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use tdopt_asm::Assumptions;

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub assumptions: Assumptions,
    /// The second file may use no extension that the first one's declared architecture lacks.
    pub keeps_extensions: bool,
    pub effort: Effort,
    /// Only these are compared, if given.
    pub functions: Option<BTreeSet<String>>,
    /// Functions that were accepted before, each with its [`Finding::terms`]. Neither they nor their
    /// callees have changed since, so they are compared again only on other terms.
    pub settled: BTreeMap<String, u64>,
}

/// How long to look for a proof or a difference. It counts steps of work, not seconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Effort {
    /// Less than a compiler spends on the same function.
    Quick = 1,
    Longer = 4,
    #[default]
    Thorough = 16,
}

impl Options {
    pub(super) fn includes(&self, name: &str) -> bool {
        self.functions
            .as_ref()
            .is_none_or(|names| names.contains(name))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// Of a function, or of data that differs.
    pub name: String,
    pub is_changed: bool,
    /// If it is not accepted: the callees whose own changes may be the cause.
    pub callees: Vec<String>,
    /// A hash of what its calls overwrite in the second file.
    pub terms: u64,
    pub verdict: Verdict,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Proved,
    /// No test showed a difference.
    Tested {
        /// How many of the first version's blocks the tests went through.
        reached: usize,
        blocks: usize,
        /// Why there is no proof.
        unproved: String,
    },
    Differs(Difference),
    Undecided(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    pub what: String,
    /// Where the two first part ways.
    pub before_line: u32,
    pub after_line: Option<u32>,
    /// The first inputs that the run used, each with what it is.
    pub inputs: Vec<(String, u64)>,
}

impl Verdict {
    pub fn is_accepted(&self) -> bool {
        matches!(self, Verdict::Proved | Verdict::Tested { .. })
    }
    /// A difference that needs no inputs: the second file lacks what the first has on this line.
    pub(super) fn missing(before_line: u32, what: &str) -> Verdict {
        Verdict::Differs(Difference {
            what: what.into(),
            before_line,
            after_line: None,
            inputs: Vec::new(),
        })
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Verdict::Proved => write!(out, "proved"),
            Verdict::Tested {
                reached,
                blocks,
                unproved,
            } => {
                write!(
                    out,
                    "tested, reaching {reached} of {blocks} blocks; no proof, as {unproved}"
                )
            }
            Verdict::Undecided(reason) => write!(out, "undecided: {reason}"),
            Verdict::Differs(difference) => {
                write!(
                    out,
                    "differs at line {} of the first file",
                    difference.before_line
                )?;
                if let Some(line) = difference.after_line {
                    write!(out, " and line {line} of the second")?;
                }
                write!(out, "\n  {}", difference.what)?;
                for (input, value) in &difference.inputs {
                    write!(out, "\n  input: {input} = {value:#x}")?;
                }
                Ok(())
            }
        }
    }
}
