//! The model of a switch pipeline, and its validation. `Pipeline.td` documents each field.

mod model;
mod validate;

pub use model::{Chip, ChipCap, ChipDistances, ChipResource};
pub use validate::validate;

/// Whether the records describe a chip, and not a processor.
pub fn is_described_by(records: &crate::tablegen::Records) -> bool {
    records.derived_from("Chip").next().is_some()
}
