//! Which virtual registers are live at the ends of each block, found by walking up from each use.
//! The time is in proportion to the size of the answer.

use crate::analysis::lists::Lists;
use crate::{BlockId, BlockMap, Function, Var};
use tdopt_asm::machine::Target;

pub struct VarLiveness {
    entering: Lists<Var>,
    leaving: Lists<Var>,
}

/// In the order in which they are handled.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Event {
    Defined,
    /// Read before any definition in the block.
    Exposed,
    /// Read by a phi of a successor.
    PassedOn,
}

/// The blocks' sets, filled one value after another.
struct Members {
    pairs: Vec<(BlockId, Var)>,
    latest: BlockMap<Var>,
}

impl Members {
    fn new(blocks: usize) -> Members {
        Members {
            pairs: Vec::with_capacity(8 * blocks),
            latest: BlockMap::with_default(Var::UNDEFINED),
        }
    }

    /// Says whether it is new.
    #[inline]
    fn add(&mut self, block: BlockId, var: Var) -> bool {
        let is_new = std::mem::replace(&mut self.latest[block], var) != var;
        if is_new {
            self.pairs.push((block, var));
        }
        is_new
    }
}

impl VarLiveness {
    pub fn new(target: &Target, function: &Function) -> VarLiveness {
        let cfg = function.cfg();
        let mut events: Vec<(Var, Event, BlockId)> = Vec::new();
        let (mut last_seen, mut last_defined) =
            (function.per_var(u32::MAX), function.per_var(u32::MAX));
        let mut is_global = function.per_var(false);
        for &id in &cfg.order {
            let mut note = |var: Var, event: Event, block: BlockId| {
                if var.is_virtual() && var != Var::UNDEFINED {
                    let seen = &mut last_seen[var];
                    let is_new = match event {
                        Event::Defined => std::mem::replace(&mut last_defined[var], id.0) != id.0,
                        Event::Exposed => {
                            last_defined[var] != id.0 && std::mem::replace(seen, id.0) != id.0
                        }
                        Event::PassedOn => true,
                    };
                    is_global[var] |= is_new && event != Event::Defined;
                    if is_new {
                        events.push((var, event, block));
                    }
                }
            };
            for phi in &function[id].phis {
                note(phi.def, Event::Defined, id);
                phi.inputs
                    .iter()
                    .for_each(|&(from, var)| note(var, Event::PassedOn, from));
            }
            for inst in &function[id].insts {
                inst.uses(target)
                    .for_each(|var| note(var, Event::Exposed, id));
                inst.defs(target)
                    .for_each(|var| note(var, Event::Defined, id));
            }
        }
        events.retain(|event| is_global[event.0]);
        events.sort_unstable_by_key(|&(var, event, _)| u64::from(var.0) << 2 | event as u64);
        let count = function.blocks.len();
        let (mut entering, mut leaving) = (Members::new(count), Members::new(count));
        let (mut defines, mut work) = (function.per_block(Var::UNDEFINED), Vec::new());
        for (var, event, block) in events {
            match event {
                Event::Defined => defines[block] = var,
                Event::Exposed if entering.add(block, var) => work.extend(cfg.predecessors(block)),
                Event::Exposed => {}
                Event::PassedOn => work.push(block),
            }
            while let Some(block) = work.pop() {
                if leaving.add(block, var) && defines[block] != var && entering.add(block, var) {
                    work.extend(cfg.predecessors(block));
                }
            }
        }
        VarLiveness {
            entering: Lists::new(count, &entering.pairs),
            leaving: Lists::new(count, &leaving.pairs),
        }
    }

    /// Sorted, and without the block's own phis.
    pub fn entering(&self, block: BlockId) -> &[Var] {
        self.entering.of(block)
    }

    /// Sorted, and with what the successors' phis read.
    pub fn leaving(&self, block: BlockId) -> &[Var] {
        self.leaving.of(block)
    }

    pub fn is_entering(&self, block: BlockId, var: Var) -> bool {
        self.entering(block).binary_search(&var).is_ok()
    }

    pub fn is_leaving(&self, block: BlockId, var: Var) -> bool {
        self.leaving(block).binary_search(&var).is_ok()
    }
}
