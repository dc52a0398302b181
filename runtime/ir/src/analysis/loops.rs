//! Natural loops, and how they nest.

use super::cfg::{Cfg, Dominators};
use crate::{BlockId, Function};

pub struct Loop {
    pub header: BlockId,
    pub parent: Option<usize>,
    pub depth: u32,
    /// With those of inner loops, in reverse postorder.
    pub blocks: Vec<BlockId>,
    pub latches: Vec<BlockId>,
    pub is_innermost: bool,
}

pub struct Loops {
    /// Inner loops come before the loops around them.
    pub loops: Vec<Loop>,
    innermost: Vec<Option<u32>>,
}

impl Loops {
    pub fn new(function: &Function, cfg: &Cfg) -> Loops {
        let has_cycle = cfg.order.iter().any(|&id| {
            cfg.predecessors(id)
                .iter()
                .any(|&from| cfg.is_retreating(from, id))
        });
        let mut found = Loops {
            loops: Vec::new(),
            innermost: vec![None; function.blocks.len()],
        };
        if has_cycle {
            found.discover(cfg, &Dominators::new(function, cfg));
        }
        found
    }

    fn discover(&mut self, cfg: &Cfg, dominators: &Dominators) {
        for &header in cfg.order.iter().rev() {
            let latches: Vec<BlockId> = cfg
                .predecessors(header)
                .iter()
                .copied()
                .filter(|&from| dominators.dominates(header, from))
                .collect();
            if latches.is_empty() {
                continue;
            }
            let index = self.loops.len();
            let (mut work, mut is_innermost) = (latches.clone(), true);
            self.innermost[header.index()] = Some(index as u32);
            while let Some(block) = work.pop() {
                let Some(mut inner) = self.of(block) else {
                    self.innermost[block.index()] = Some(index as u32);
                    work.extend(cfg.predecessors(block));
                    continue;
                };
                while let Some(parent) = self.loops.get(inner).and_then(|each| each.parent) {
                    inner = parent;
                }
                if inner != index {
                    (self.loops[inner].parent, is_innermost) = (Some(index), false);
                    work.extend(cfg.predecessors(self.loops[inner].header));
                }
            }
            self.loops.push(Loop {
                header,
                parent: None,
                depth: 1,
                blocks: Vec::new(),
                latches,
                is_innermost,
            });
        }
        for index in (0..self.loops.len()).rev() {
            self.loops[index].depth += self.loops[index]
                .parent
                .map_or(0, |parent| self.loops[parent].depth);
        }
        for &block in &cfg.order {
            let mut around = self.of(block);
            while let Some(index) = around {
                self.loops[index].blocks.push(block);
                around = self.loops[index].parent;
            }
        }
    }

    /// The innermost loop around a block. A block that is newer than the analysis has none.
    #[inline]
    pub fn of(&self, block: BlockId) -> Option<usize> {
        self.innermost
            .get(block.index())?
            .map(|index| index as usize)
    }

    pub fn depth(&self, block: BlockId) -> u32 {
        self.of(block).map_or(0, |index| self.loops[index].depth)
    }

    pub fn contains(&self, index: usize, block: BlockId) -> bool {
        std::iter::successors(self.of(block), |&inner| self.loops[inner].parent)
            .any(|each| each == index)
    }

    pub fn headed_by(&self, block: BlockId) -> Option<usize> {
        self.of(block)
            .filter(|&index| self.loops[index].header == block)
    }

    /// The edges that leave a loop.
    pub fn exits<'a>(
        &'a self,
        function: &'a Function,
        index: usize,
    ) -> impl Iterator<Item = (BlockId, BlockId)> + 'a {
        let edges = self.loops[index]
            .blocks
            .iter()
            .flat_map(|&from| function[from].successors().map(move |to| (from, to)));
        edges.filter(move |&(_, to)| !self.contains(index, to))
    }
}
