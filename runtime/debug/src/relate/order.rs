//! The order in which the blocks of the new code are run, and which edges lead back in it.

use tdopt_ir::{BlockId, BlockMap, Function};

pub struct Order {
    pub blocks: Vec<BlockId>,
    pub ranks: BlockMap<u32>,
    /// The earlier blocks that lead to each.
    pub sources: BlockMap<Vec<BlockId>>,
    /// For each block that edges lead back to, the rank of the last that has one.
    pub last_latches: BlockMap<Option<u32>>,
}

impl Order {
    /// A reverse postorder in which the blocks of each loop lie together.
    pub fn new(function: &Function) -> Order {
        let cfg = function.cfg();
        let (mut blocks, loops) = (cfg.order.clone(), cfg.loops());
        blocks.sort_by_cached_key(|&block| {
            let heads = loops.around(block).map(|each| cfg.rank(loops[each].header));
            let mut key = Vec::from_iter([cfg.rank(block)].into_iter().chain(heads));
            key.reverse();
            key
        });
        Order::of(function, blocks)
    }

    fn of(function: &Function, blocks: Vec<BlockId>) -> Order {
        let mut ranks = function.per_block(0);
        (0..)
            .zip(&blocks)
            .for_each(|(rank, &block)| ranks[block] = rank);
        let (mut sources, mut last_latches) =
            (function.per_block(Vec::new()), function.per_block(None));
        for &from in &blocks {
            for to in function[from].successors() {
                match ranks[to] > ranks[from] {
                    true if sources[to].last() == Some(&from) => {}
                    true => sources[to].push(from),
                    false => last_latches[to] = Some(ranks[from]),
                }
            }
        }
        Order {
            blocks,
            ranks,
            sources,
            last_latches,
        }
    }

    /// Moves a block to just after another, with the unreached blocks between them.
    pub fn postpone(
        &mut self,
        function: &Function,
        late: BlockId,
        after: BlockId,
        is_unreached: impl Fn(BlockId) -> bool,
    ) {
        let mut blocks = std::mem::take(&mut self.blocks);
        blocks[self.ranks[late] as usize..=self.ranks[after] as usize]
            .sort_by_key(|&block| is_unreached(block));
        *self = Order::of(function, blocks);
    }

    pub fn is_join(&self, block: BlockId) -> bool {
        self.sources[block].len() > 1 || self.last_latches[block].is_some()
    }
}
