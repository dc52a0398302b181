//! The schedulers: within blocks, across them, before allocation, and of loops.

pub mod blocks;
pub mod bundle;
pub mod errata;
pub mod exact;
pub mod list;
pub mod modulo;
mod modulo_table;
mod motion;
pub mod pressure;
pub mod rename;
pub mod trace;
