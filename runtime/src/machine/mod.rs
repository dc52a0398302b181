//! The generated tables, and what the engine derives from them once.

mod info;
mod target;

pub use info::{BARRIER, Flow, Linear, Move, OpInfo};
pub use target::Target;
pub use tdopt_machine_desc::chip::*;
pub use tdopt_machine_desc::model::*;
pub use tdopt_machine_desc::semantics::{State, mask, sign_extend};
