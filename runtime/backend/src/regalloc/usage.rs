//! How often a value is read or written in the loop around a block, which is what a register for it saves.

use rustc_hash::FxHashMap;
use std::cell::OnceCell;
use tdopt_asm::machine::Target;
use tdopt_ir::analysis::loops::{LoopId, Loops};
use tdopt_ir::{BlockId, Function, Var};

pub(super) struct Usage<'a> {
    target: &'a Target,
    function: &'a Function,
    loops: &'a Loops,
    /// Most functions never ask.
    weights: OnceCell<FxHashMap<(Var, Option<LoopId>), f32>>,
}

impl<'a> Usage<'a> {
    pub fn new(target: &'a Target, function: &'a Function, loops: &'a Loops) -> Usage<'a> {
        Usage {
            target,
            function,
            loops,
            weights: OnceCell::new(),
        }
    }

    pub fn around(&self, block: BlockId, var: Var) -> f32 {
        let weights = self.weights.get_or_init(|| self.count());
        weights
            .get(&(var, self.loops.of(block)))
            .copied()
            .unwrap_or(0.0)
    }

    fn count(&self) -> FxHashMap<(Var, Option<LoopId>), f32> {
        let mut weights = FxHashMap::default();
        let mut last_seen = self.function.per_var(None);
        for (id, block) in self.function.laid_out() {
            let named = block
                .insts
                .iter()
                .flat_map(|inst| inst.uses(self.target).chain(inst.defs(self.target)));
            for var in named.filter(|var| last_seen[*var].replace(id) != Some(id)) {
                for around in self.loops.around(id).map(Some).chain([None]) {
                    *weights.entry((var, around)).or_default() += block.weight;
                }
            }
        }
        weights
    }
}
