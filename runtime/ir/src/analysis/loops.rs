//! Natural loops, and how they nest.

use super::cfg::Cfg;
use crate::{BlockId, BlockMap, Function};
use cranelift_entity::{PrimaryMap, entity_impl};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LoopId(u32);
entity_impl!(LoopId);

pub type PerLoop<T> = PrimaryMap<LoopId, T>;

pub struct Loop {
    pub header: BlockId,
    pub parent: Option<LoopId>,
    /// With those of inner loops, in reverse postorder.
    pub blocks: Vec<BlockId>,
    pub latches: Vec<BlockId>,
    pub is_innermost: bool,
}

#[derive(Default)]
pub struct Loops {
    loops: PrimaryMap<LoopId, Loop>,
    innermost: BlockMap<Option<LoopId>>,
}

impl std::ops::Index<LoopId> for Loops {
    type Output = Loop;

    fn index(&self, id: LoopId) -> &Loop {
        &self.loops[id]
    }
}

impl Loops {
    pub(super) fn new(cfg: &Cfg) -> Loops {
        let mut found = Loops::default();
        for &header in cfg.order.iter().rev() {
            let latches = cfg
                .latches(header)
                .filter(|&from| cfg.dominates(header, from));
            found.discover(cfg, header, latches.collect());
        }
        for &block in &cfg.order {
            let mut around = found.of(block);
            while let Some(id) = around {
                found.loops[id].blocks.push(block);
                around = found[id].parent;
            }
        }
        found
    }

    fn discover(&mut self, cfg: &Cfg, header: BlockId, latches: Vec<BlockId>) {
        if latches.is_empty() {
            return;
        }
        let mut work = latches.clone();
        let id = self.loops.push(Loop {
            header,
            parent: None,
            blocks: Vec::new(),
            latches,
            is_innermost: true,
        });
        self.innermost[header] = Some(id);
        while let Some(block) = work.pop() {
            match self.around(block).last() {
                None => {
                    self.innermost[block] = Some(id);
                    work.extend(cfg.predecessors(block));
                }
                Some(inner) if inner != id => {
                    (self.loops[inner].parent, self.loops[id].is_innermost) = (Some(id), false);
                    work.extend(cfg.predecessors(self[inner].header));
                }
                Some(_) => {}
            }
        }
    }

    /// Inner loops come before the loops around them.
    pub fn ids(&self) -> impl Iterator<Item = LoopId> + use<> {
        self.loops.keys()
    }

    pub fn iter(&self) -> impl Iterator<Item = (LoopId, &Loop)> {
        self.loops.iter()
    }

    pub fn is_empty(&self) -> bool {
        self.loops.is_empty()
    }

    /// Something about each loop.
    pub fn map<T>(&self, about: impl FnMut(LoopId) -> T) -> PerLoop<T> {
        self.ids().map(about).collect()
    }

    /// The innermost loop around a block. A block that is newer than the analysis has none.
    #[inline]
    pub fn of(&self, block: BlockId) -> Option<LoopId> {
        self.innermost[block]
    }

    /// The loops around a block, from the inside out.
    pub fn around(&self, block: BlockId) -> impl Iterator<Item = LoopId> {
        std::iter::successors(self.of(block), |&inner| self[inner].parent)
    }

    pub fn contains(&self, id: LoopId, block: BlockId) -> bool {
        self.around(block).any(|each| each == id)
    }

    pub fn headed_by(&self, block: BlockId) -> Option<LoopId> {
        self.of(block).filter(|&id| self[id].header == block)
    }

    /// The blocks of a loop, and of no inner one.
    pub fn own_blocks(&self, id: LoopId) -> impl Iterator<Item = BlockId> {
        let blocks = self[id].blocks.iter().copied();
        blocks.filter(move |&block| self.of(block) == Some(id))
    }

    /// The edges that leave a loop.
    pub fn exits(
        &self,
        function: &Function,
        id: LoopId,
    ) -> impl Iterator<Item = (BlockId, BlockId)> {
        let from = |&from: &BlockId| function[from].successors().map(move |to| (from, to));
        let edges = self[id].blocks.iter().flat_map(from);
        edges.filter(move |&(_, to)| !self.contains(id, to))
    }
}
