//! A switch pipeline as plain data, which can be printed as a Rust static.

use serde::Serialize;

/// A pipeline of stages, numbered from 0, in which a program's basic blocks are placed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Chip {
    pub name: &'static str,
    pub summary: &'static str,
    /// `None` if the pipeline is as long as a program needs.
    pub stages: Option<u32>,
    pub resources: &'static [ChipResource],
    /// Pairs of stages with joint limits, the lower stage first. No stage is in two.
    pub folds: &'static [(u32, u32)],
    /// Some stages lie outside all of them.
    pub caps: &'static [ChipCap],
    pub distances: ChipDistances,
}

/// Something of which every stage has a fixed amount.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct ChipResource {
    pub name: &'static str,
    pub per_stage: u32,
    /// The joint limit of the two stages of a fold.
    pub per_fold: Option<u32>,
    /// Whether blocks that are never on one execution path can use the same units.
    pub shared_between_paths: bool,
}

/// At most `stages` of the stages that are `phase` modulo `period` may use a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct ChipCap {
    /// An index into [`Chip::resources`].
    pub resource: u32,
    pub period: u32,
    pub phase: u32,
    pub stages: u32,
}

/// The least number of stages from a block to one that depends on it, by kind of dependence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct ChipDistances {
    pub write_read: u32,
    pub write_write: u32,
    pub read_write: u32,
    pub control: u32,
}
