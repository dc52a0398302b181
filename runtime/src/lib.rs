//! The engine. All that it knows about a processor comes from the generated tables.

#[doc(hidden)]
pub mod place;
