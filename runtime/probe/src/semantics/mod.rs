//! Holds a description against an emulator.
//!
//! Every spelling of every instruction is written with seeded operands, read back, and run from
//! seeded states. What its statements compute must be what the emulator leaves behind. Results without a
//! statement have roles instead: nothing else may change, and they must come out the same when all
//! that the instruction does not claim to read is changed.

mod cases;
mod compare;
mod evaluate;
mod harness;
mod states;

pub use cases::Case;
pub use harness::Harness;
pub use states::{Snapshot, Trail, WINDOW_BYTES};

use crate::dice::Dice;
use std::collections::BTreeMap;
use tdopt_asm::machine::{Features, Form, Opcode, Reg, RegSet, Target};

/// What can be run on a [`Rig`], and how much of it.
pub struct Terms {
    /// Those that it loads and stores.
    pub observed: RegSet,
    /// Those that an instruction may name.
    pub usable: RegSet,
    /// Registers that hold only these bits.
    pub masks: Vec<(Reg, u128)>,
    /// Holds the floating-point modes and flags. An instruction that reads it may raise a flag.
    pub status_register: Option<Reg>,
    /// A case is read after one of these texts, since they change what some mnemonics mean.
    pub contexts: Vec<String>,
    /// What stands for an operand of the kind `text`.
    pub text_operand: Option<&'static str>,
    /// How a case names the place that it may jump to.
    pub landing: &'static str,
    pub aligns_accesses: bool,
    /// For each form without semantics, and for each keyword of one with them.
    pub cases_per_form: usize,
    /// Each is run twice: as it is, and with all that the case does not read changed.
    pub states_per_case: usize,
}

/// Where a program has its parts.
#[derive(Clone, Copy)]
pub struct Places {
    /// The address of the memory that cases access, whose label is `window`.
    pub window: u64,
    /// The low bits that a pointer to code has besides its address.
    pub code_tag: u64,
}

/// A way to run single instructions from given states.
pub trait Rig {
    fn terms(&self) -> &Terms;

    fn wants(&self, form: Form) -> bool;

    /// Changes operands that do not go together.
    fn make_legal(&self, line: String) -> String {
        line
    }

    fn can_load(&self, _state: &Snapshot) -> bool {
        true
    }

    /// Takes some of the waiting cases, and links those that it can into a program, with their addresses.
    fn link(&mut self, waiting: &mut Vec<Case>) -> Result<(Vec<Case>, Places), String>;

    /// Runs the case with each number from each state. Gives the states after those that ended, and what
    /// befell the first that did not.
    fn run(&mut self, trials: &[(usize, &Snapshot)]) -> Result<(Vec<Snapshot>, String), String>;
}

#[derive(Default)]
pub struct Findings {
    /// How many trials each instruction had.
    pub trials: BTreeMap<Opcode, usize>,
    /// The first of each instruction.
    pub failures: BTreeMap<Opcode, Failure>,
    /// Those that ended the emulator, with an example.
    pub crashes: BTreeMap<Opcode, String>,
    /// Extensions whose first instruction did, and whose others were not tried.
    pub missing: Vec<Features>,
    /// Forms for which no operands were found.
    pub unwritten: Vec<Form>,
}

pub struct Failure {
    pub example: String,
    /// What the description probably lacks. Many failures may have one cause.
    pub cause: Option<&'static str>,
}

pub fn check(target: &Target, rig: &mut dyn Rig) -> Result<Findings, String> {
    let (mut dice, mut findings) = (Dice::default(), Findings::default());
    let mut waiting = cases::all(target, rig, &mut dice, &mut findings.unwritten);
    // Ends because a rig takes at least one case.
    while !waiting.is_empty() {
        let (cases, places) = rig.link(&mut waiting)?;
        let mut trials = Vec::new();
        for (number, case) in cases.iter().enumerate() {
            let subject = evaluate::Subject {
                target,
                terms: rig.terms(),
                places,
                case,
            };
            let pairs = subject.pairs_of_states(&mut dice, &|state| rig.can_load(state));
            trials.extend(pairs.into_iter().map(|pair| (number, pair)));
        }
        // Ends because each round finishes the trials, or gives up on an instruction.
        while !trials.is_empty() {
            let each = trials
                .iter()
                .flat_map(|(number, pair)| pair.iter().map(|state| (*number, state)));
            let (results, ending) = rig.run(&Vec::from_iter(each))?;
            let ended = (results.len() / 2).min(trials.len());
            for ((number, before), after) in trials.drain(..ended).zip(results.chunks(2)) {
                let case = &cases[number];
                *findings.trials.entry(case.opcode).or_default() += 1;
                let subject = evaluate::Subject {
                    target,
                    terms: rig.terms(),
                    places,
                    case,
                };
                if let Err(failure) = subject.compare(&before, after) {
                    findings.failures.entry(case.opcode).or_insert(failure);
                }
            }
            if let Some(case) = trials.first().map(|trial| &cases[trial.0]) {
                findings.note_crash(target, case, &ending);
                trials.retain(|trial| findings.is_worth_trying(target, &cases[trial.0]));
                waiting.retain(|case| findings.is_worth_trying(target, case));
            }
        }
    }
    Ok(findings)
}

impl Findings {
    fn note_crash(&mut self, target: &Target, case: &Case, ending: &str) {
        let example = format!("`{}`: {ending}", case.text.trim());
        self.crashes.insert(case.opcode, example);
        let record = &target.isa[case.opcode];
        let mut ran = self.trials.keys().map(|&opcode| &target.isa[opcode]);
        if record.is_encoded() && !ran.any(|other| other.requires == record.requires) {
            self.missing.push(record.requires);
        }
    }

    fn is_worth_trying(&self, target: &Target, case: &Case) -> bool {
        let record = &target.isa[case.opcode];
        let is_missing = record.is_encoded() && self.missing.contains(&record.requires);
        !is_missing && !self.crashes.contains_key(&case.opcode)
    }
}
