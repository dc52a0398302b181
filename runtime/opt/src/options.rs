//! What to do to a file.

use crate::Error;
use std::sync::Arc;
use tdopt_asm::machine::Target;
use tdopt_asm::{Assumptions, Cursor, Kind, Source};
use tdopt_ir::profile::Profile;
use tdopt_ir::tuning;

/// How far to go, and for what.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Level {
    /// Change nothing.
    O0,
    /// Keep the control flow and the frame.
    O1,
    /// Work on whole functions, at about the same size.
    #[default]
    O2,
    /// Spend size and search time on speed.
    O3,
    /// Minimize bytes.
    Os,
}

impl Level {
    /// By what share a function's cycles must fall to pay for twice its bytes.
    pub(crate) fn weight_of_size(self) -> f64 {
        if self == Level::O3 {
            tuning::WEIGHT_OF_SIZE_AT_O3
        } else {
            tuning::WEIGHT_OF_SIZE
        }
    }
}

/// Start from [`Options::default`], and set the fields that matter to you.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    pub level: Level,
    /// Run these passes in place of the level's.
    pub passes: Option<Vec<String>>,
    /// Show each function after these passes, in [`Optimized::printed`](crate::Optimized::printed).
    pub print_after: Vec<String>,
    /// Change only the functions with these names.
    pub functions: Option<Vec<String>>,
    /// Hand-written code and its callers keep to the calling convention.
    pub assume_abi: bool,
    /// The code has no volatile accesses and no compiler barriers.
    pub assume_no_volatile: bool,
    /// The code has no compiler barriers, and comments mark its volatile accesses.
    pub assume_no_barriers: bool,
    /// The names of registers to leave alone.
    pub reserved: Vec<String>,
    /// Take new instructions only from the extensions that the file names or uses, not from the core's.
    pub keeps_extensions: bool,
    /// The most bytes that a frame may grow by.
    pub most_frame_growth: Option<u32>,
    /// The most bytes that copies of loops may add to a function, in place of the usual budget.
    pub most_loop_growth: Option<u32>,
    /// Use the description's hardware loops. Interrupt handlers must then save their registers.
    pub hardware_loops: bool,
    /// Use instructions with hidden state, such as an accumulator. Interrupt handlers must then save that.
    pub hidden_state: bool,
    /// Put the code that an instruction nearly stood for in the report. The output stays the same.
    pub lists_near_misses: bool,
    /// Keep each function's data flow, for `propose`.
    pub(crate) takes_snapshots: bool,
    /// Check each changed function, and fall back on a form that the checker accepts. On by default.
    pub verify: bool,
    /// Measured counts, in place of guesses. They decide what pays, and never what is right.
    pub profile: Option<Arc<Profile>>,
    /// Add the map by which `tdopt profile` reads a trace. The code stays the same.
    pub writes_map: bool,
    /// Put each change, and the scheduler's choices, in the report.
    pub is_verbose: bool,
    /// The level was lowered, so that no function counts as treated whole.
    #[doc(hidden)]
    pub is_capped: bool,
    /// The assembler will be told to leave the linker nothing to shorten.
    #[doc(hidden)]
    pub forbids_relaxation: bool,
    /// The compiler was told to keep functions in the order of the source.
    #[doc(hidden)]
    pub keeps_order: bool,
    /// Print every instruction afresh, to test a description's syntax.
    #[doc(hidden)]
    pub reprint: bool,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            level: Level::default(),
            passes: None,
            print_after: Vec::new(),
            functions: None,
            assume_abi: false,
            assume_no_volatile: false,
            assume_no_barriers: false,
            reserved: Vec::new(),
            keeps_extensions: false,
            most_frame_growth: None,
            most_loop_growth: None,
            hardware_loops: false,
            hidden_state: false,
            lists_near_misses: false,
            takes_snapshots: false,
            verify: true,
            profile: None,
            writes_map: false,
            is_verbose: false,
            is_capped: false,
            forbids_relaxation: false,
            keeps_order: false,
            reprint: false,
        }
    }
}

impl Options {
    /// Whether functions may change places, and there is something to go by.
    pub(crate) fn orders_functions(&self, has_facts: bool) -> bool {
        let has_aim = self.level == Level::Os || self.profile.is_some() || self.passes.is_some();
        has_facts && has_aim && !self.keeps_order && self.functions.is_none()
    }

    /// Whether a linker is expected to shorten the file's calls and addresses.
    pub(crate) fn expects_relaxation(&self, target: &Target, source: &Source) -> bool {
        let forbids = |index: u32| {
            source.statements[index as usize].kind == Kind::Directive
                && target
                    .isa
                    .no_relaxation
                    .iter()
                    .any(|text| Cursor::new(source.body(index)).eat_text(text))
        };
        !self.forbids_relaxation && !(0..source.statements.len() as u32).any(forbids)
    }

    pub(crate) fn assumptions(&self, target: &Target) -> Result<Assumptions, Error> {
        let named = |name: &String| {
            let reg = target.register(name.as_bytes());
            reg.ok_or_else(|| Error::UnknownRegister(name.clone()))
        };
        Ok(Assumptions {
            abi: self.assume_abi,
            no_volatile: self.assume_no_volatile,
            no_barriers: self.assume_no_barriers,
            reserved: self.reserved.iter().map(named).collect::<Result<_, _>>()?,
        })
    }
}
