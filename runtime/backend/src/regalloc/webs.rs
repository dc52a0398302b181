//! Gives each connected live range a virtual register of its own.

use tdopt_asm::machine::Target;
use tdopt_ir::ssa::VarLiveness;
use tdopt_ir::{Function, Operand, Var};

/// Union-find.
pub(super) struct Partition(Vec<u32>);

impl Partition {
    pub fn new(count: usize) -> Partition {
        Partition((0..count as u32).collect())
    }

    pub fn find(&mut self, mut member: u32) -> u32 {
        while self.0[member as usize] != member {
            self.0[member as usize] = self.0[self.0[member as usize] as usize];
            member = self.0[member as usize];
        }
        member
    }

    /// The class keeps the name that `into`'s has.
    pub fn join(&mut self, member: u32, into: u32) {
        let (member, into) = (self.find(member), self.find(into));
        self.0[member as usize] = into;
    }

    fn add(&mut self) -> u32 {
        self.0.push(self.0.len() as u32);
        self.0.len() as u32 - 1
    }
}

pub(super) fn renumber(target: &Target, function: &mut Function) {
    let cfg = function.cfg();
    let live = VarLiveness::new(target, function);
    // A piece starts at each definition, and at each block that a register is live into.
    let mut pieces = Partition::new(Var::FIRST_VIRTUAL as usize);
    let mut owners: Vec<Var> = (0..Var::FIRST_VIRTUAL).map(Var).collect();
    let mut first_pieces = function.per_block(0);
    for &id in &cfg.order {
        first_pieces[id] = owners.len() as u32;
        owners.extend(live.entering(id).iter().inspect(|_| _ = pieces.add()));
    }
    let mut current: Vec<u32> = (0..function.var_count() as u32).collect();
    for &id in &cfg.order {
        for (piece, var) in (first_pieces[id]..).zip(live.entering(id)) {
            current[var.index()] = piece;
        }
        for inst in &mut function[id].insts {
            inst.map_uses(target, |var| Var(current[var.index()]));
            for slot in inst.def_slots(target) {
                inst.operands[slot] = match inst.operands[slot] {
                    Operand::Tied { from, .. } => from.into(),
                    Operand::Reg(var) if var.is_virtual() && !inst.is_tied(target, slot) => {
                        current[var.index()] = pieces.add();
                        owners.push(var);
                        Var(current[var.index()]).into()
                    }
                    other => other,
                };
            }
        }
        for successor in function[id].successors() {
            for (piece, var) in (first_pieces[successor]..).zip(live.entering(successor)) {
                pieces.join(current[var.index()], piece);
            }
        }
    }
    let mut names: Vec<Option<Var>> = vec![None; owners.len()];
    let old = std::mem::take(&mut function.vars);
    let mut vars = Vec::new();
    for operand in function.insts_mut().flat_map(|inst| &mut inst.operands) {
        if let Some(piece) = operand.used().filter(|var| var.is_virtual()) {
            let web = names[pieces.find(piece.0) as usize].get_or_insert_with(|| {
                vars.push(old[(owners[piece.index()].0 - Var::FIRST_VIRTUAL) as usize]);
                Var(Var::FIRST_VIRTUAL + vars.len() as u32 - 1)
            });
            *operand = (*web).into();
        }
    }
    function.vars = vars;
}
