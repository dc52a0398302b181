//! `Machine` to Rust tables. Sees only a valid model, and names no instruction set.
