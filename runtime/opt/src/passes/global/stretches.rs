//! Names the stretches of code between calls. A value that lives within one needs no saved register.

use tdopt_ir::analysis::cfg::Cfg;
use tdopt_ir::analysis::loops::Loops;
use tdopt_ir::{BlockId, Function, Inst};

pub(super) struct Stretches(Vec<(u32, u32)>);

impl Stretches {
    pub fn new(function: &Function, cfg: &Cfg) -> Stretches {
        let calls: Vec<bool> = function
            .blocks
            .iter()
            .map(|block| block.insts.iter().any(Inst::is_call))
            .collect();
        let mut ends = vec![(0, 0); function.blocks.len()];
        if !calls.contains(&true) {
            return Stretches(ends);
        }
        let loops = Loops::new(function, cfg);
        for &id in &cfg.order {
            let goes_round_a_call = loops.headed_by(id).is_some_and(|index| {
                loops.loops[index]
                    .blocks
                    .iter()
                    .any(|each| calls[each.index()])
            });
            let mut arriving = cfg
                .predecessors(id)
                .iter()
                .filter(|&&from| !cfg.is_retreating(from, id))
                .map(|from| ends[from.index()].1);
            let inherited = arriving
                .next()
                .filter(|&first| !goes_round_a_call && arriving.all(|other| other == first));
            let entering = inherited.unwrap_or(2 * id.0);
            ends[id.index()] = (
                entering,
                if calls[id.index()] {
                    2 * id.0 + 1
                } else {
                    entering
                },
            );
        }
        Stretches(ends)
    }

    pub fn entering(&self, block: BlockId) -> u32 {
        self.0[block.index()].0
    }

    pub fn leaving(&self, block: BlockId) -> u32 {
        self.0[block.index()].1
    }

    /// The stretch after the instruction at `place`. Two may share a name by chance, which costs only speed.
    pub fn after(inst: &Inst, block: BlockId, before: u32, place: usize) -> u32 {
        if inst.is_call() {
            !(block.0 << 12).wrapping_add(place as u32)
        } else {
            before
        }
    }
}
