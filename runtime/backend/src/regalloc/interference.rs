//! Which values may not share a register.

use tdopt_asm::machine::{RegSet, Target};
use tdopt_ir::ssa::{LiftedFunction, VarLiveness};
use tdopt_ir::{Inst, TransferKind, Var, VarMap};

pub(super) struct Interference {
    /// By register. An entry may repeat.
    pub neighbours: VarMap<Vec<Var>>,
    /// The physical registers that are written or live while it is.
    pub forbidden: VarMap<RegSet>,
}

/// A set that is quick to change and to go through.
struct Live {
    members: Vec<Var>,
    places: VarMap<u32>,
}

impl Live {
    fn contains(&self, var: Var) -> bool {
        self.members.get(self.places[var] as usize) == Some(&var)
    }

    fn insert(&mut self, var: Var) {
        if !self.contains(var) {
            self.places[var] = self.members.len() as u32;
            self.members.push(var);
        }
    }

    fn remove(&mut self, var: Var) {
        if self.contains(var) {
            let place = self.places[var];
            self.members.swap_remove(place as usize);
            if let Some(moved) = self.members.get(place as usize) {
                self.places[*moved] = place;
            }
        }
    }
}

/// Among the virtual registers that `counts` accepts. A copy does not set its two ends apart.
pub(super) fn build(
    target: &Target,
    function: &LiftedFunction,

    liveness: &VarLiveness,
    counts: impl Fn(Var) -> bool,
) -> Interference {
    let mut graph = Interference {
        neighbours: function.per_var(Vec::new()),
        forbidden: function.per_var(RegSet::EMPTY),
    };
    let mut live = Live {
        members: Vec::new(),
        places: function.per_var(0),
    };
    let counts = |var: &Var| var.is_virtual() && counts(*var);
    let physical =
        |vars: &mut dyn Iterator<Item = Var>| vars.filter_map(Var::physical).collect::<RegSet>();
    for &id in &function.cfg().order {
        live.members.clear();
        liveness
            .leaving(id)
            .iter()
            .copied()
            .filter(counts)
            .for_each(|var| live.insert(var));
        // An allocatable register is live only between a binding and its copy.
        let mut held = RegSet::EMPTY;
        for inst in function[id].insts.iter().rev() {
            let source = inst.copied(target).map(|(_, from)| from);
            let written = if comes_back(inst) {
                inst.writes(target) & function.lifted.allocatable
            } else {
                RegSet::EMPTY
            };
            inst.defs(target)
                .filter(counts)
                .for_each(|var| live.insert(var));
            if target.isa[inst.opcode].has_distinct_outputs {
                inst.uses(target)
                    .filter(counts)
                    .for_each(|var| live.insert(var));
            }
            for &var in live
                .members
                .iter()
                .filter(|&&var| !written.is_empty() && Some(var) != source)
            {
                graph.forbidden[var] |= written;
            }
            for def in inst.defs(target).filter(counts) {
                graph.forbidden[def] |= held - physical(&mut source.into_iter());
                for &other in live.members.iter().filter(|&&other| {
                    other != def
                        && Some(other) != source
                        && function.var(other).bank == function.var(def).bank
                }) {
                    graph.neighbours[def].push(other);
                    graph.neighbours[other].push(def);
                }
            }
            inst.defs(target)
                .filter(counts)
                .for_each(|var| live.remove(var));
            inst.uses(target)
                .filter(counts)
                .for_each(|var| live.insert(var));
            held -= written;
            match &inst.transfer {
                Some(transfer) => held |= transfer.uses.iter().map(|each| each.0).collect(),
                None => held |= physical(&mut inst.uses(target)),
            }
        }
    }
    graph
}

fn comes_back(inst: &Inst) -> bool {
    !matches!(
        inst.transfer_kind(),
        Some(TransferKind::Return | TransferKind::TailCall)
    )
}
