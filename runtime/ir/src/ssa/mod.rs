//! Functions over virtual registers: the way into SSA form and out of it, and its upkeep.

mod form;
mod function;
mod index;
mod lift;
mod live;
mod slots;
mod tidy;
mod validate;

pub use form::{leave, restructure};
pub use function::{Lifted, LiftedFunction, SsaFunction};
pub use index::{Definition, Index};
pub use lift::lift;
pub use live::VarLiveness;
pub use tidy::{
    Substitution, merge_blocks, preheader, remove_circular_phis, remove_dead, remove_unreachable,
    tidy,
};
pub use validate::validate;
