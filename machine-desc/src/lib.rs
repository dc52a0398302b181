//! TableGen to records to a validated `Machine`. Names no instruction set.

pub mod bitvec;
pub mod chip;
pub mod diagnostic;
pub mod encoding;
pub mod model;
pub mod prove;
pub mod semantics;
pub mod tablegen;
pub mod text;
pub mod validate;
