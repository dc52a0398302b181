//! What following a function's registers finds out.

use super::code::Position;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use std::sync::Arc;
use tdopt_asm::Marks;
use tdopt_asm::machine::{Reg, RegSet};

/// An access at a fixed distance from the stack pointer at entry.
#[derive(Clone, Copy)]
pub struct Access {
    pub position: Position,
    pub offset: i64,
    pub bytes: u8,
    pub is_store: bool,
    pub stores_zero: bool,
    pub marks: Marks,
    /// The register whose value from the entry it stores.
    pub saves: Option<Reg>,
    /// The register whose first value it stores, as its save or once more.
    pub copies: Option<Reg>,
}

/// Where a jump through a register may go.
#[derive(Clone, Debug, Default)]
pub struct Leap {
    pub is_return: bool,
    /// Sorted, and shared by the jumps that have the same.
    pub labels: Arc<[Position]>,
    /// The first of those jumps.
    pub leader: Position,

    /// `labels` are those of the table that it goes through.
    pub is_table: bool,
    /// It may be a tail call.
    pub may_leave: bool,
    /// Its destination is a label plus a number.
    pub is_computed: bool,
}

/// The jumps through one table share their list, so that work on it is done once.
pub type Successors = Arc<[u32]>;

/// What a sweep over the blocks has made of each list that several of them share.
#[derive(Default)]
pub struct Joins<T>(FxHashMap<*const u32, T>);

impl<T: Copy> Joins<T> {
    pub fn of(&mut self, successors: &Successors, join: impl FnOnce() -> T) -> T {
        match Arc::strong_count(successors) {
            1 => join(),
            _ => *self.0.entry(successors.as_ptr()).or_insert_with(join),
        }
    }
}

/// A call or a tail call.
pub struct Site {
    /// The preserved registers that no longer hold what they did at the entry.
    pub changed: RegSet,
    pub position: Position,
    pub stack_pointer: Option<i64>,

    /// Registers that may point into the frame, each with its offset if that is known.
    pub pointers: SmallVec<[(Reg, Option<i64>); 2]>,
}

#[derive(Default)]
pub struct Findings {
    /// For each block; `None` if it is never reached.
    pub successors: Vec<Option<Successors>>,
    pub accesses: Vec<Access>,
    pub sites: Vec<Site>,
    pub leaps: FxHashMap<Position, Leap>,
    /// The labels that only a switch's own jump goes to.
    pub cases: FxHashSet<Position>,
    /// Calls after which the stack would be wrong, which therefore do not return.
    pub dead_ends: Vec<Position>,
    /// The lowest frame address that an instruction stores, indexes or compares.
    pub lowest_escape: Option<i64>,
    pub lowest_stack_pointer: i64,
    pub is_dynamic: bool,
    pub has_barrier: bool,
    /// Steps whose operand names a partner, and which are not seen to get that partner's result.
    pub strays: Vec<Position>,
    pub reaches_below_stack: bool,
    /// It leaves with another stack pointer than it came with.
    pub moves_stack: bool,
    /// Registers that the convention preserves, and that it may leave changed.
    pub changed: RegSet,
    /// Those that a compiler saves in it, and whose values it therefore has no use for.
    pub saved: RegSet,
}

impl Findings {
    pub fn escape(&mut self, offset: Option<i64>) {
        let offset = offset.unwrap_or(self.lowest_stack_pointer);
        self.lowest_escape = Some(
            self.lowest_escape
                .map_or(offset, |lowest| lowest.min(offset)),
        );
    }
}
