//! TableGen to records to a validated `Machine`. Names no instruction set.

pub mod chip;
pub mod diagnostic;
pub mod tablegen;
