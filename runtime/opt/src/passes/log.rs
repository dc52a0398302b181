//! What the passes did to a function.

use super::select::Worth;
use super::select::behaviour::Snapshot;
use crate::passes::{Pass, PassSet};
use crate::report::NearMiss;
use serde::Serialize;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock};
use tdopt_ir::BlockId;
use tdopt_ir::cost::Cost;

#[derive(Clone, Debug, Default)]
pub(crate) struct Log {
    /// Those that changed it.
    pub passes: PassSet,
    /// The function after the passes of `--print-after`.
    pub printed: Vec<(Pass, String)>,
    /// How many changes of each kind. A rule's kind is its name.
    pub counts: BTreeMap<&'static str, u32>,
    /// The instructions of the finished function that were selected, by their records' names.
    pub selected: BTreeMap<&'static str, Worth>,
    /// Lines for `--verbose`.
    pub details: Vec<String>,
    /// The cycles and bytes that are now the function's own, and that its callees spent before.
    pub absorbed: Cost,
    /// The cycles of each call that its nests save, and that its cost does not show.
    pub unseen_saving: f64,
    /// How many more registers its nests save for the caller. Those spills stay outside every loop.
    pub nest_saves: usize,
    /// The bytes that copies of loops have added.
    pub loop_growth: u32,
    pub(crate) kernels: Vec<Kernel>,
    pub(crate) orders: Vec<OrderReport>,
    /// Shared by all the forms of a function, since the one that is kept may never have been selected.
    near_misses: Arc<Mutex<Vec<NearMiss>>>,
    /// That of this form, and for the same reason that of the first.
    snapshots: (Option<Arc<Snapshot>>, Arc<OnceLock<Arc<Snapshot>>>),
}

/// The block that a pipelined loop goes round in.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Kernel {
    pub block: BlockId,
    /// That of the loop's branch.
    pub origin: Option<u32>,
    /// How many of the loop's iterations it starts each time round.
    pub iterations: i32,
    pub stages: i32,
    /// The fewest cycles that the resources and the recurrences allow for those iterations.
    pub bound: i32,
}

/// A block whose orders were searched.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct OrderReport {
    pub line: u32,
    pub instructions: u32,
    /// How many cycles another order might still save. With 0 the block is proved optimal.
    pub gap: u32,
}

/// A pipelined loop. Its figures are cycles for each iteration, without the branch's penalty.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct IntervalReport {
    /// That of its branch.
    pub line: u32,
    /// Measured on the finished code.
    pub interval: f64,
    pub bound: f64,
    /// How many iterations are under way at once, and how many the kernel starts each time round.
    pub stages: u32,
    pub turns: u32,
}

impl Log {
    /// Other required passes only finish what has changed. Relaxation may beat the assembler's.
    pub fn has_changes(&self) -> bool {
        self.passes
            .iter()
            .any(|pass| !pass.is_required() || pass == Pass::RelaxBranches)
    }

    /// What is still worth telling when its function is not used.
    pub fn into_remarks(self) -> Log {
        match self.has_changes() {
            true => Log {
                printed: self.printed,
                near_misses: self.near_misses,
                snapshots: self.snapshots,
                ..Log::default()
            },
            false => self,
        }
    }

    pub fn set_near_misses(&self, misses: Vec<NearMiss>) {
        *self.near_misses.lock().expect("nothing panicked") = misses;
    }

    pub fn near_misses(&self) -> Vec<NearMiss> {
        self.near_misses.lock().expect("nothing panicked").clone()
    }

    pub fn set_snapshot(&mut self, snapshot: Snapshot) {
        let own = self.snapshots.0.insert(Arc::new(snapshot));
        self.snapshots.1.get_or_init(|| Arc::clone(own));
    }

    pub fn snapshot(&self) -> Option<Arc<Snapshot>> {
        self.snapshots
            .0
            .as_ref()
            .or(self.snapshots.1.get())
            .cloned()
    }

    pub fn count(&mut self, kind: &'static str, changes: u32) {
        if changes > 0 {
            *self.counts.entry(kind).or_default() += changes;
        }
    }
}
