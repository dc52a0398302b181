//! The model of a switch pipeline, and its validation. `Pipeline.td` documents each field.

mod model;
mod validate;

pub use model::{Chip, ChipCap, ChipDistances, ChipResource};
pub use validate::validate;
