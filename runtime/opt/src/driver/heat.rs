//! What a profile means for one function: its odds, whether it is worth any bytes, and how many.

use super::program::Program;
use crate::options::Level;
use tdopt_ir::{Function, profile, tuning};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Heat {
    /// There is no profile.
    #[default]
    Guessed,
    /// The profile has no function of its name, or only one with other blocks.
    Absent,
    Changed,
    /// It did next to none of the program's work.
    Cold,
    Hot {
        /// The cycles in each call that a byte must save.
        price_of_byte: f64,
        calls: f64,
    },
}

impl Heat {
    /// Gives a function its measured odds, if there are any.
    pub(super) fn measure(program: &Program, function: &mut Function) -> Heat {
        let Some(profile) = &program.options.profile else {
            return Heat::Guessed;
        };
        let key = (
            program.unit.name(program.source, function.id),
            profile::shape(program.target, function),
        );
        let Some(counts) = profile.counts(&key) else {
            return if profile.names(&key.0) {
                Heat::Changed
            } else {
                Heat::Absent
            };
        };
        let calls = (counts.work > 0).then(|| profile::apply(program.target, function, counts));
        let weight = match program.options.level {
            Level::O3 => tuning::MEASURED_WEIGHT_OF_SIZE_AT_O3,
            _ => tuning::MEASURED_WEIGHT_OF_SIZE,
        };
        let per_instruction = weight * profile.average_count();
        match calls.filter(|_| profile.is_hot(counts)) {
            Some(calls) => Heat::Hot {
                price_of_byte: per_instruction
                    / f64::from(program.target.isa.instruction_size)
                    / calls,
                calls,
            },
            None => Heat::Cold,
        }
    }

    pub(crate) fn price_of_byte(self) -> Option<f64> {
        match self {
            Heat::Hot { price_of_byte, .. } => Some(price_of_byte),
            _ => None,
        }
    }

    /// How often it was called, if that is known. Cold code counts as never run.
    pub(super) fn calls(self) -> Option<f64> {
        match self {
            Heat::Hot { calls, .. } => Some(calls),
            Heat::Cold => Some(0.0),
            _ => None,
        }
    }

    /// Its word in the report.
    pub fn name(self) -> Option<&'static str> {
        match self {
            Heat::Guessed => None,
            Heat::Absent => Some("absent"),
            Heat::Changed => Some("changed"),
            Heat::Cold => Some("cold"),
            Heat::Hot { .. } => Some("hot"),
        }
    }
}
