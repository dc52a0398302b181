//! The control-flow graph: predecessors, reverse postorder, dominators and loops.
//!
//! A function keeps its graph, and hands it out for as long as its edges are the same. So no pass
//! builds one, and none has to say that it has made one stale.

use super::dominators::Dominators;
use super::lists::Lists;
use super::loops::Loops;
use crate::{BlockId, BlockMap, Function};
use std::sync::{Arc, Mutex, OnceLock};

const UNREACHED: u32 = u32::MAX;

pub struct Cfg {
    /// The blocks that the entries reach, in reverse postorder.
    pub order: Vec<BlockId>,
    pub(super) entries: Vec<BlockId>,
    successors: Lists<BlockId>,
    predecessors: Lists<BlockId>,
    ranks: BlockMap<u32>,
    dominators: OnceLock<Dominators>,
    loops: OnceLock<Loops>,
}

#[derive(Default)]
pub(crate) struct Cache(Mutex<Option<Arc<Cfg>>>);

impl Clone for Cache {
    fn clone(&self) -> Cache {
        Cache(Mutex::new(self.0.lock().expect("nothing panicked").clone()))
    }
}

impl Function {
    pub fn cfg(&self) -> Arc<Cfg> {
        let mut cached = self.cache.0.lock().expect("nothing panicked");
        cached.take_if(|cfg| !cfg.describes(self));
        Arc::clone(cached.get_or_insert_with(|| Arc::new(Cfg::new(self))))
    }

    fn entries(&self) -> impl Iterator<Item = BlockId> {
        let others = self.order.iter().copied().filter(|&id| self[id].is_entry);
        std::iter::once(self.entry()).chain(others)
    }
}

impl Cfg {
    fn describes(&self, function: &Function) -> bool {
        let is_same = |id| {
            function[id]
                .successors()
                .eq(self.successors.of(id).iter().copied())
        };
        self.successors.blocks() == function.blocks.len()
            && function.entries().eq(self.entries.iter().copied())
            && function.block_ids().all(is_same)
    }

    fn new(function: &Function) -> Cfg {
        let count = function.blocks.len();
        let mut edges = Vec::with_capacity(2 * count);
        for id in function.block_ids() {
            function[id]
                .successors()
                .for_each(|to| edges.push((id, to)));
        }
        let successors = Lists::new(count, &edges);
        let (mut ranks, entries) = (
            function.per_block(UNREACHED),
            Vec::from_iter(function.entries()),
        );
        let (mut order, mut stack) = (Vec::with_capacity(count), Vec::with_capacity(count));
        for &root in &entries {
            let start = order.len();
            if std::mem::replace(&mut ranks[root], 0) == UNREACHED {
                stack.push((root, successors.of(root).iter()));
            }
            while let Some((_, rest)) = stack.last_mut() {
                match rest.find(|&&successor| ranks[successor] == UNREACHED) {
                    Some(&successor) => {
                        ranks[successor] = 0;
                        stack.push((successor, successors.of(successor).iter()));
                    }
                    None => order.extend(stack.pop().map(|top| top.0)),
                }
            }
            order[start..].reverse();
        }
        edges.clear();
        for (rank, &id) in (0..).zip(&order) {
            ranks[id] = rank;
            edges.extend(successors.of(id).iter().map(|&to| (to, id)));
        }
        Cfg {
            order,
            entries,
            successors,
            predecessors: Lists::new(count, &edges),
            ranks,
            dominators: OnceLock::new(),
            loops: OnceLock::new(),
        }
    }

    pub fn dominators(&self) -> &Dominators {
        self.dominators.get_or_init(|| Dominators::new(self))
    }

    pub fn loops(&self) -> &Loops {
        self.loops.get_or_init(|| Loops::new(self))
    }

    /// A block dominates itself.
    #[inline]
    pub fn dominates(&self, above: BlockId, below: BlockId) -> bool {
        self.dominators().dominates(above, below)
    }

    /// Those that can be reached.
    #[inline]
    pub fn predecessors(&self, block: BlockId) -> &[BlockId] {
        self.predecessors.of(block)
    }

    /// Those whose edges close no cycle.
    pub fn forward_predecessors(&self, block: BlockId) -> impl Iterator<Item = BlockId> + Clone {
        let all = self.predecessors(block).iter().copied();
        all.filter(move |&from| !self.is_retreating(from, block))
    }

    /// Those whose edges do.
    pub fn latches(&self, block: BlockId) -> impl Iterator<Item = BlockId> + Clone {
        let all = self.predecessors(block).iter().copied();
        all.filter(move |&from| self.is_retreating(from, block))
    }

    /// Whether it heads a cycle, which need not be a natural loop.
    pub fn is_header(&self, block: BlockId) -> bool {
        self.latches(block).next().is_some()
    }

    pub fn has_cycle(&self) -> bool {
        self.order.iter().any(|&id| self.is_header(id))
    }

    pub fn only_predecessor(&self, block: BlockId) -> Option<BlockId> {
        match *self.predecessors(block) {
            [only] if self.rank(block) != 0 => Some(only),
            _ => None,
        }
    }

    #[inline]
    pub fn rank(&self, block: BlockId) -> u32 {
        self.ranks[block]
    }

    pub fn reaches(&self, block: BlockId) -> bool {
        self.rank(block) != UNREACHED
    }

    /// Whether the edge closes a cycle.
    #[inline]
    pub fn is_retreating(&self, from: BlockId, to: BlockId) -> bool {
        self.rank(to) <= self.rank(from)
    }
}
