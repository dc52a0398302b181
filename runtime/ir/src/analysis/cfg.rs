//! Predecessors, reverse postorder and dominators.

use super::lists::Lists;
use crate::{BlockId, Function};

const UNREACHED: u32 = u32::MAX;

pub struct Cfg {
    /// The blocks that the entries reach, in reverse postorder.
    pub order: Vec<BlockId>,
    predecessors: Lists<BlockId>,
    ranks: Vec<u32>,
}

impl Cfg {
    pub fn new(function: &Function) -> Cfg {
        let count = function.blocks.len();
        let mut edges = Vec::with_capacity(2 * count);
        for (id, block) in (0..).map(BlockId).zip(&function.blocks) {
            block.successors().for_each(|to| edges.push((id, to)));
        }
        let successors = Lists::new(count, &edges);
        let mut ranks = vec![UNREACHED; count];
        let mut order = Vec::with_capacity(function.order.len());
        let others = function
            .laid_out()
            .filter(|(_, block)| block.is_entry)
            .map(|(id, _)| id);
        let mut stack = Vec::with_capacity(count);
        for root in std::iter::once(function.entry()).chain(others) {
            let start = order.len();
            if std::mem::replace(&mut ranks[root.index()], 0) == UNREACHED {
                stack.push((root, successors.of(root).iter()));
            }
            while let Some((id, rest)) = stack.last_mut() {
                match rest.find(|successor| ranks[successor.index()] == UNREACHED) {
                    Some(&successor) => {
                        ranks[successor.index()] = 0;
                        stack.push((successor, successors.of(successor).iter()));
                    }
                    None => {
                        order.push(*id);
                        stack.pop();
                    }
                }
            }
            order[start..].reverse();
        }
        edges.clear();
        for (rank, &id) in (0..).zip(&order) {
            ranks[id.index()] = rank;
            edges.extend(successors.of(id).iter().map(|&to| (to, id)));
        }
        Cfg {
            order,
            predecessors: Lists::new(count, &edges),
            ranks,
        }
    }

    /// Those that can be reached.
    #[inline]
    pub fn predecessors(&self, block: BlockId) -> &[BlockId] {
        self.predecessors.of(block)
    }

    pub fn only_predecessor(&self, block: BlockId) -> Option<BlockId> {
        match *self.predecessors(block) {
            [only] if self.rank(block) != 0 => Some(only),
            _ => None,
        }
    }

    #[inline]
    pub fn rank(&self, block: BlockId) -> u32 {
        self.ranks[block.index()]
    }

    pub fn reaches(&self, block: BlockId) -> bool {
        self.rank(block) != UNREACHED
    }

    /// Whether the edge closes a cycle.
    pub fn is_retreating(&self, from: BlockId, to: BlockId) -> bool {
        self.rank(to) <= self.rank(from)
    }
}

/// By Cooper, Harvey and Kennedy's iteration. Every entry is the root of a tree.
pub struct Dominators {
    parents: Vec<Option<BlockId>>,
    /// Each block's place in a preorder of the trees, and the place after its descendants.
    spans: Vec<(u32, u32)>,
}

impl Dominators {
    pub fn new(function: &Function, cfg: &Cfg) -> Dominators {
        // By rank plus one, under a root at 0.
        let mut above = vec![UNREACHED; cfg.order.len() + 1];
        above[0] = 0;
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for (node, &id) in (1..).zip(&cfg.order) {
                let known = cfg
                    .predecessors(id)
                    .iter()
                    .map(|&each| cfg.rank(each) + 1)
                    .filter(|&each| above[each as usize] != UNREACHED);
                let root = (node == 1 || function[id].is_entry).then_some(0);
                let common = known.chain(root).reduce(|mut a, mut b| {
                    while a != b {
                        if a > b {
                            a = above[a as usize]
                        } else {
                            b = above[b as usize]
                        }
                    }
                    a
                });
                let common = common.unwrap_or(0);
                has_changed |= std::mem::replace(&mut above[node], common) != common;
            }
        }
        let mut sizes = vec![1; above.len()];
        for node in (1..above.len()).rev() {
            sizes[above[node] as usize] += sizes[node];
        }
        let mut parents = vec![None; function.blocks.len()];
        let mut spans = vec![(UNREACHED, 0); function.blocks.len()];
        let mut next_free = vec![0; above.len()];
        for (node, &id) in (1..).zip(&cfg.order) {
            let parent = above[node] as usize;
            let start = next_free[parent];
            next_free[parent] += sizes[node];
            next_free[node] = start + 1;
            spans[id.index()] = (start, start + sizes[node]);
            parents[id.index()] = parent.checked_sub(1).map(|rank| cfg.order[rank]);
        }
        Dominators { parents, spans }
    }

    pub fn parent(&self, block: BlockId) -> Option<BlockId> {
        self.parents[block.index()]
    }

    /// A block dominates itself.
    #[inline]
    pub fn dominates(&self, above: BlockId, below: BlockId) -> bool {
        let (start, end) = self.spans[above.index()];
        (start..end).contains(&self.spans[below.index()].0)
    }

    /// The lowest block that dominates both, if they are in one tree.
    pub fn common(&self, mut a: BlockId, b: BlockId) -> BlockId {
        while let Some(parent) = self.parent(a).filter(|_| !self.dominates(a, b)) {
            a = parent;
        }
        a
    }
}
