//! Allocation as a problem of its own, which knows neither registers nor instructions.

/// A bit for each place.
pub type Places = u32;

/// Registers that the function cannot tell apart.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    pub capacity: usize,
    /// What each of them costs that is ever used.
    pub price: u64,
}

/// An instruction, and the moves before it. Those happen at once: a value may arrive in a place from
/// another, from its slot or by rematerialization, or be stored. Each costs the block's weight.
#[derive(Clone, Debug, Default)]
pub struct Step {
    /// Each value must be in one of its places.
    pub uses: Vec<(usize, Places)>,
    /// Each goes to one of its places. It keeps its place if it is also used, unless the step is a call.
    pub defs: Vec<(usize, Places)>,
    pub is_call: bool,
    pub clobbers: Places,
    /// It is a copy, and costs the block's weight unless its result takes over its input's register.
    pub is_copy: bool,
    /// Any value may move before it. Otherwise only those may that it uses, or that the step before defines.
    pub is_open: bool,
    /// The values that outlive it, apart from its own.
    pub survivors: Vec<usize>,
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub weight: u64,
    /// The values that are live at its start.
    pub entering: Vec<usize>,
    pub steps: Vec<Step>,
    pub successors: Vec<usize>,
}

#[derive(Clone, Debug, Default)]
pub struct Problem {
    pub places: Vec<Place>,
    /// Whether each value can be rematerialized.
    pub constants: Vec<bool>,
    pub blocks: Vec<Block>,
}

/// Where a value is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Holding {
    pub places: Places,
    pub is_stored: bool,
}

#[derive(Clone, Debug)]
pub struct Move {
    pub value: usize,
    pub from: Holding,
    pub to: Holding,
}

/// What happens at one step.
#[derive(Clone, Debug)]
pub struct Choice {
    pub moves: Vec<Move>,
    /// The places that hold each of its uses, and the one that each of its definitions goes to.
    pub uses: Vec<Places>,
    pub defs: Vec<Places>,
}

#[derive(Clone, Debug)]
pub struct Solution {
    pub cost: u64,
    /// For each step of each block.
    pub choices: Vec<Vec<Choice>>,
}

#[derive(Clone, Debug)]
pub struct Outcome {
    /// The best that was found.
    pub solution: Option<Solution>,
    /// No solution costs less.
    pub bound: u64,
}
