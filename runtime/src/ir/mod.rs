//! Functions as blocks of the description's instructions, and the way from text to them and back.
//!
//! One IR serves every pass. Its registers are physical, except between lifting and allocation,
//! when those of the allocatable banks are virtual and mostly in SSA form.

pub(crate) mod address;
pub mod alias;
mod build;
pub mod constant;
mod function;
pub mod idiom;
mod indirect;
mod inst;
mod pointers;
mod reachability;
mod riders;
mod show;
mod unit;
pub(crate) mod unwind;
mod write;

pub use crate::asm::{BlockId, Operand, Operands, Var};
pub use build::build;
pub use function::{Block, FrameRecord, Function, Lifted, Phi, VarInfo, jump};
pub use inst::{Flags, Inst, Memory, Transfer, TransferKind};
pub use show::{show, show_function};
pub use unit::{Extent, FunctionId, Unit, Uses};
pub use write::{Written, write_function};
