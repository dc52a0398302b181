//! The shipped targets.
