//! Functions over virtual registers: the way into SSA form and out of it, and its upkeep.
//!
//! In a lifted function jumps are open, the entry has no predecessor, and only indirect jumps go to
//! the blocks that their tables name. A pass that copies blocks calls [`leave`], works on registers
//! with many definitions, and calls [`enter`] again.

mod form;
mod index;
mod lift;
mod live;
mod slots;
mod tidy;
mod validate;

pub use form::{enter, leave};
pub use index::{Definition, Index};
pub use lift::lift;
pub use live::VarLiveness;
pub use tidy::{
    Substitution, preheader, remove_circular_phis, remove_dead, remove_unreachable, tidy,
};
pub use validate::validate;
