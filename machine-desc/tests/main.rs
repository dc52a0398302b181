//! Tests of TableGen, validation and proofs. They are one executable, since each would take seconds to link.

mod bitvec;
mod prelude;
mod prove;
mod tablegen;
mod tablegen_errors;
mod toolchain_records;
mod toy;
mod validate;
