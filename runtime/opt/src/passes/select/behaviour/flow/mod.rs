//! A function's values as a graph, with what each costs and how it follows from others.
//!
//! The graph does not borrow the function, so that it can outlive a pass.

mod build;

use super::super::price::Prices;
use super::formula::Formula;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tdopt_asm::machine::Features;
use tdopt_ir::analysis::known_bits::KnownBits;
use tdopt_ir::analysis::loops::LoopId;
use tdopt_ir::{BlockId, BlockMap, Var, constant};

pub type NodeId = u32;
pub type Nodes = SmallVec<[NodeId; 4]>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sort {
    /// Nothing is known of where it comes from.
    Given,
    Computed,
    Load,
    Store,
    Lookup,
    /// A phi, and a branch that goes once no phi needs it.
    Choice,
    Branch,
    /// The last two are not in the code yet: the address of an access, and a number in a register.
    Offset(i64),
    Number(u64),
}

#[derive(Clone, Debug)]
pub struct Node {
    pub sort: Sort,
    pub var: Option<Var>,
    pub block: BlockId,
    /// Its place in its block, and a number that grows along every path that closes no cycle.
    pub place: u32,
    pub order: u32,
    pub origin: Option<u32>,
    /// How often it runs, and what all those runs cost, and have saved by selection.
    pub weight: f64,
    pub cost: f64,
    pub saved: f64,
    /// Over `inputs`, with constants in place.
    pub formula: Option<Formula>,
    pub inputs: Nodes,
    /// All that it needs as the code stands.
    pub reads: Nodes,
    pub readers: u32,
    /// The orders of its first reader and its last.
    pub read_between: (u32, u32),
    pub constant: Option<u64>,
    pub known: KnownBits,
    /// The bits that must keep their value.
    pub wanted: u64,
    /// Nodes have the same one if no call and no edge of a loop lies between them.
    pub stretch: u32,
    pub within: Option<LoopId>,
    pub varies_in_time: bool,
}

#[derive(Clone, Debug)]
pub struct Flow {
    /// Each node that is in the code comes after those that it reads.
    pub nodes: Vec<Node>,
    pub features: Features,
    /// For a block of a loop that calls nothing, where new constants go, and what they count for there.
    pools: BlockMap<Option<(BlockId, f64)>>,
    numbers: FxHashMap<(u64, BlockId, u32), NodeId>,
}

impl std::ops::Index<NodeId> for Flow {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id as usize]
    }
}

impl Node {
    pub fn is_in_code(&self) -> bool {
        !matches!(self.sort, Sort::Offset(_) | Sort::Number(_))
    }
}

impl Flow {
    /// The node of a number that `reader` wants in a register. `at_hand` are those that hold numbers there.
    pub fn number(
        &mut self,
        prices: Prices,
        reader: NodeId,
        at_hand: &[NodeId],
        value: u64,
    ) -> Option<NodeId> {
        let own = &self[reader];
        let pool = self.pools[own.block];
        let serves = |&&id: &&NodeId| {
            self[id].constant == Some(value) && (pool.is_none() || self[id].within != own.within)
        };
        let key = pool.map_or((value, own.block, reader), |pool| (value, pool.0, u32::MAX));
        if let Some(&id) = at_hand.iter().find(serves).or(self.numbers.get(&key)) {
            return Some(id);
        }
        let steps = constant::build(prices.target, self.features, Var(Var::FIRST_VIRTUAL), value)?;
        let price: f64 = steps.iter().map(|step| prices.of(step.opcode)).sum();
        self.nodes.push(Node {
            sort: Sort::Number(value),
            var: None,
            block: key.1,
            order: 0,
            cost: price * pool.map_or(own.weight, |pool| pool.1),
            formula: None,
            inputs: Nodes::new(),
            reads: Nodes::new(),
            readers: 0,
            constant: Some(value),
            ..*own
        });
        self.numbers.insert(key, self.nodes.len() as NodeId - 1);
        Some(self.nodes.len() as NodeId - 1)
    }
}
