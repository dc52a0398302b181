//! What a run of the first file leaves for the run of the second to be held against.

use super::inputs::{Tape, Traced};
use crate::files::{Name, Position};
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Deed {
    Load {
        address: u64,
        bytes: u8,
    },
    /// Without a value if that is garbage.
    Store {
        address: u64,
        bytes: u8,
        value: Option<u64>,
    },
    /// An instruction with a side effect, and a hash of its inputs.
    Effect(u64),
    Call(u64),
    Return(u64),
    Barrier,
}

impl Deed {
    /// Whether the second file may do `other` in its place. Anything may be stored for garbage.
    pub fn admits(mut self, other: Deed) -> bool {
        if let (Deed::Store { value: own, .. }, Deed::Store { value, .. }) = (&mut self, other) {
            *own = own.or(value);
        }
        self == other
    }
}

pub struct Event {
    pub deed: Deed,
    pub position: Position,
    /// The function of the first file that it happens in.
    pub function: usize,
    pub stack_pointer: u64,
    /// For all but loads and stores.
    pub meeting: Option<Box<Meeting>>,
}

/// The state that both files must have at an event, and what the outside world then does.
#[derive(Default)]
pub struct Meeting {
    /// Each with its cell and the step that wrote it.
    pub registers: Vec<(usize, u64, Option<Position>)>,
    pub passes_on_stack: bool,
    /// The bytes stored since the last meeting, if stores may have changed their order.
    pub stored: FxHashMap<u64, Option<u8>>,
    pub results: Vec<(usize, Traced)>,
    pub throws: bool,
}

/// A point where other inputs could have led elsewhere.
pub struct Fork {
    pub position: Position,
    pub to: Position,
    pub value: Traced,
    pub wanted: u64,
}

/// An access whose order is free.
#[derive(Clone, Copy)]
pub struct FreeAccess {
    pub address: Traced,
    pub bytes: u8,
    pub is_store: bool,
    pub position: Position,
}

/// An input that the first file used.
pub enum Used {
    Register(usize),
    Memory(u64, Position),
    Result(usize, Position),
}

/// What more is recorded where the tests must also find their way through the second file.
#[derive(Default)]
pub struct NestTrace {
    /// The bytes that the first file touches, and whether any of its accesses is misaligned.
    pub bytes: FxHashSet<u64>,
    pub is_misaligned: bool,
    /// What made each invented value in memory, by the number of meetings and its address, and its size.
    pub origins: FxHashMap<(u32, u64), (Traced, u8)>,
    /// Of the second file.
    pub steps: FxHashSet<Position>,
    pub forks: Vec<Fork>,
}

#[derive(Default)]
pub struct Trace {
    pub events: Vec<Event>,
    /// Whether the first file ran to its end.
    pub is_complete: bool,
    /// Whether it was stopped for running too long.
    pub is_cut_short: bool,
    pub steps: u64,
    /// The most runs of one branch that depends on the inputs.
    pub iterations: u32,
    pub reaches_below_stack: bool,
    /// Invented memory, by the number of meetings so far and the address.
    pub world: FxHashMap<(u32, u64), u8>,
    /// Invented results of unknown functions, by a hash of the function and its arguments.
    pub answers: FxHashMap<u64, u64>,
    pub pages: FxHashSet<u64>,
    pub used: Vec<(Used, u64)>,
    /// Each transfer of control, and how many events came before it.
    pub edges: Vec<(Position, Position, usize)>,
    pub tape: Tape,
    pub forks: Vec<Fork>,
    /// By event: what would send its access into the frame.
    pub into_frame: FxHashMap<usize, Fork>,
    pub free: [Vec<FreeAccess>; 2],
    /// The start of each free access of the first file, and whether it is a store.
    pub free_starts: FxHashSet<(u64, bool)>,
    /// Present if the second file has transformed nests.
    pub nests: Option<NestTrace>,
}

impl Trace {
    pub fn entries(&self) -> u64 {
        (self.tape.nodes() + self.events.len()) as u64
    }
}

/// Why a run stops.
pub enum End {
    Finished,
    /// The inputs lead to what no valid program does, or to what cannot be run.
    Abandoned,
    Differs {
        what: String,
        positions: [Position; 2],
    },
    /// The second file has other text in place of this barrier.
    Unclear(Position),
    /// The files disagree on a call to this function of theirs, so its code must be run.
    Open(Name),
}
