//! Functions as blocks of the description's instructions, the way from text to them and back, and the
//! one answer to each question about them.
//!
//! Registers are physical, except between lifting and allocation, when those of the allocatable banks
//! are virtual and mostly in SSA form.
//!
//! It must not know of options, passes or reports, nor optimize.

pub mod address;
pub mod alias;
pub mod analysis;
mod build;
pub mod compound;
pub mod constant;
pub mod cost;
pub mod dependence;
mod frame_notes;
mod function;
pub mod idiom;
mod indirect;
mod inst;
pub mod nest;
mod pointers;
pub mod profile;
mod reachability;
mod show;
pub mod small_data;
pub mod ssa;
mod trivia;
pub mod tuning;
mod unit;
pub mod unwind;
mod validate;
mod write;

pub use build::build;
pub use function::{Block, FrameRecord, Function, Phi, Pooled, Table, Trailer, VarInfo, jump};
pub use inst::{Flags, Inst, Memory, Transfer, TransferKind};
pub use show::{show, show_function};
pub use tdopt_asm::{BlockId, Operand, Operands, Var};
pub use unit::{Extent, FunctionId, Unit, Uses};
pub use validate::validate;
pub use write::{Written, run_labels, write_function};

/// Side data. An id that is newer than the map has the value that the map was made with.
pub type BlockMap<T> = cranelift_entity::SecondaryMap<BlockId, T>;
pub type VarMap<T> = cranelift_entity::SecondaryMap<Var, T>;
