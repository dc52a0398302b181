//! Dominator trees, by Cooper, Harvey and Kennedy's iteration. Every entry is the root of one.

use super::cfg::Cfg;
use crate::{BlockId, BlockMap};

const UNKNOWN: usize = usize::MAX;

pub struct Dominators {
    parents: BlockMap<Option<BlockId>>,
    /// Each block's place in a preorder of the trees, and the place after its descendants.
    spans: BlockMap<(u32, u32)>,
}

impl Dominators {
    pub(super) fn new(cfg: &Cfg) -> Dominators {
        // By rank plus one, under a root at 0.
        let node_of = |&id: &BlockId| cfg.rank(id) as usize + 1;
        let mut above = vec![UNKNOWN; cfg.order.len() + 1];
        cfg.entries
            .iter()
            .map(node_of)
            .chain([0])
            .for_each(|node| above[node] = 0);
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for (node, &id) in (1..).zip(&cfg.order) {
                let known = cfg.predecessors(id).iter().map(node_of).chain([node]);
                let common = known
                    .filter(|&each| above[each] != UNKNOWN)
                    .reduce(|mut a, mut b| {
                        while a != b {
                            if a > b { a = above[a] } else { b = above[b] }
                        }
                        a
                    });
                let common = common.filter(|&each| each != node).unwrap_or(0);
                has_changed |= std::mem::replace(&mut above[node], common) != common;
            }
        }
        let mut sizes = vec![1; above.len()];
        for node in (1..above.len()).rev() {
            sizes[above[node]] += sizes[node];
        }
        let (mut parents, mut spans) = (BlockMap::new(), BlockMap::with_default((u32::MAX, 0)));
        let mut next_free = vec![0; above.len()];
        for (node, &id) in (1..).zip(&cfg.order) {
            let (parent, start) = (above[node], next_free[above[node]]);
            next_free[parent] += sizes[node];
            next_free[node] = start + 1;
            spans[id] = (start, start + sizes[node]);
            parents[id] = parent.checked_sub(1).map(|rank| cfg.order[rank]);
        }
        Dominators { parents, spans }
    }

    pub fn parent(&self, block: BlockId) -> Option<BlockId> {
        self.parents[block]
    }

    /// A block, and then its dominators from the nearest up.
    pub fn chain(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        std::iter::successors(Some(block), |&each| self.parent(each))
    }

    #[inline]
    pub(super) fn dominates(&self, above: BlockId, below: BlockId) -> bool {
        let (start, end) = self.spans[above];
        (start..end).contains(&self.spans[below].0)
    }

    /// The lowest block that dominates both, if they are in one tree.
    pub fn common(&self, mut a: BlockId, b: BlockId) -> BlockId {
        while let Some(parent) = self.parent(a).filter(|_| !self.dominates(a, b)) {
            a = parent;
        }
        a
    }
}
