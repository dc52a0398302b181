//! The processors and switch chips that tdopt ships, as tables generated from their descriptions.

include!(concat!(env!("OUT_DIR"), "/tdopt/mod.rs"));
