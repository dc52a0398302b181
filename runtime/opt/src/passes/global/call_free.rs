//! Names the regions of code between calls. A value that lives within one needs no callee-saved register.

use tdopt_ir::{BlockId, BlockMap, Function, Inst};

pub(super) struct CallFreeRegions(BlockMap<(u32, u32)>);

impl CallFreeRegions {
    pub fn new(function: &Function) -> CallFreeRegions {
        let (cfg, mut calls, mut ends) = (
            function.cfg(),
            function.per_block(false),
            function.per_block((0, 0)),
        );
        for (id, block) in function.laid_out() {
            calls[id] = block.insts.iter().any(Inst::is_call);
        }
        let loops = cfg.loops();
        for &id in &cfg.order {
            let goes_round_a_call = loops
                .headed_by(id)
                .is_some_and(|index| loops[index].blocks.iter().any(|&each| calls[each]));
            let mut arriving = cfg.forward_predecessors(id).map(|from| ends[from].1);
            let inherited = arriving
                .next()
                .filter(|&first| !goes_round_a_call && arriving.all(|other| other == first));
            let entering = inherited.unwrap_or(2 * id.0);
            ends[id] = (entering, if calls[id] { 2 * id.0 + 1 } else { entering });
        }
        CallFreeRegions(ends)
    }

    pub fn entering(&self, block: BlockId) -> u32 {
        self.0[block].0
    }

    pub fn leaving(&self, block: BlockId) -> u32 {
        self.0[block].1
    }

    /// The region after the instruction at `place`. Two may share a name by chance, which costs only speed.
    pub fn after(inst: &Inst, block: BlockId, before: u32, place: usize) -> u32 {
        if inst.is_call() {
            !(block.0 << 12).wrapping_add(place as u32)
        } else {
            before
        }
    }
}
