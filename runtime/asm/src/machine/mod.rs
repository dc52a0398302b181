//! The generated tables, and what the engine derives from them once.

mod hazards;
mod info;
mod stepper;
mod target;
mod tiles;

pub use hazards::Hazards;
pub use info::{Flow, Linear, Move, OpInfo};
pub use stepper::Stepper;
pub use target::Target;
pub use tdopt_machine_desc::chip::*;
pub use tdopt_machine_desc::encoding::Vacancies;
pub use tdopt_machine_desc::model::*;
pub use tdopt_machine_desc::semantics::{State, mask, sign_extend};
pub use tiles::{LeafValues, is_computed, truth_table};
