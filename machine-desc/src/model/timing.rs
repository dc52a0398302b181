//! A core's pipeline.

use super::{Expr, Features, ReadId, WriteId};
use serde::Serialize;

#[derive(Debug, Serialize)]
pub struct Core {
    pub name: &'static str,
    pub summary: &'static str,
    /// With all that they imply.
    pub features: Features,
    pub compiler_names: &'static [&'static str],
    pub is_default: bool,
    pub issue_width: u8,
    pub completes_in_order: bool,
    pub overwrite: OverwritePolicy,
    pub has_interlocks: bool,
    pub bundle_end: &'static str,
    pub store_to_load_penalty: u16,
    pub store_to_load_window: u16,
    pub fetch_bytes: u8,
    pub straddle_penalty: u16,
    /// `None` if a misaligned access may trap.
    pub misaligned_penalty: Option<u16>,
    pub instruction_cache_bytes: u32,
    pub instruction_cache_line_bytes: u16,
    pub instruction_cache_miss_penalty: u16,
    pub instruction_cache_ways: u8,
    pub data_cache: Cache,
    pub allocates_on_store: bool,
    /// For each unit, at most 32, the name of its `ProcResource`.
    pub units: &'static [&'static str],
    /// Indexed by [`WriteId`], with `Like` followed. One that no instruction uses may be a filler.
    pub writes: &'static [WriteTiming],
    /// For a read and a write, the first that applies counts. `writes` includes those timed `Like` them.
    pub advances: &'static [ReadAdvance],
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Cache {
    /// 0 for none.
    pub bytes: u32,
    pub line_bytes: u16,
    pub ways: u8,
    pub miss_penalty: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum OverwritePolicy {
    Free,
    WriterWaits,
    ReaderWaitsForBoth,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct WriteTiming {
    pub latency: u16,
    pub resources: &'static [ResourceUse],
    pub micro_ops: u8,
    pub stall: u16,
    /// What `stall` is for given inputs: 64 bits, over the variables `$first` and `$second`.
    pub actual_stall: Option<Expr>,

    pub begins_group: bool,
    pub ends_group: bool,
    pub retires_out_of_order: bool,
    pub depends_on_data: bool,
    pub forward: Penalties,
    pub backward: Penalties,
}

impl WriteTiming {
    /// The cycles that a transfer loses when it goes this way.
    pub fn penalty(&self, is_backward: bool, is_taken: bool) -> u16 {
        let penalties = if is_backward {
            self.backward
        } else {
            self.forward
        };
        if is_taken {
            penalties.taken
        } else {
            penalties.not_taken
        }
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Penalties {
    pub taken: u16,
    pub not_taken: u16,
}

/// Holds the first free one of `units` for `cycles`.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct ResourceUse {
    pub name: &'static str,
    pub units: &'static [u8],
    pub cycles: u16,
}

#[derive(Debug, Serialize)]
pub struct ReadAdvance {
    pub read: ReadId,
    pub cycles: i16,
    /// Empty for every write.
    pub writes: &'static [WriteId],
}
