//! Where each SSA value is defined, and how often it is read.

use crate::{BlockId, Function, Inst, Phi, Var, constant};
use tdopt_asm::machine::Target;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Definition {
    /// A physical register, or a value that the entry finds.
    Outside,
    Phi(BlockId, u32),
    Inst(BlockId, u32),
}

/// Stale once an instruction is added, moved or removed. Newer registers count as `Outside`.
pub struct Index {
    definitions: Vec<Definition>,
    readers: Vec<u32>,
}

impl Index {
    pub fn new(target: &Target, function: &Function) -> Index {
        let mut index = Index {
            definitions: vec![Definition::Outside; function.var_count()],
            readers: vec![0; function.var_count()],
        };
        for (id, block) in function.laid_out() {
            for (place, phi) in (0..).zip(&block.phis) {
                index.definitions[phi.def.index()] = Definition::Phi(id, place);
                phi.inputs
                    .iter()
                    .filter(|input| input.1 != Var::UNDEFINED)
                    .for_each(|input| index.readers[input.1.index()] += 1);
            }
            for (place, inst) in (0..).zip(&block.insts) {
                inst.defs(target)
                    .filter(|var| var.is_virtual())
                    .for_each(|var| index.definitions[var.index()] = Definition::Inst(id, place));
                inst.uses(target)
                    .for_each(|var| index.readers[var.index()] += 1);
            }
        }
        index
    }

    #[inline]
    pub fn definition(&self, var: Var) -> Definition {
        self.definitions
            .get(var.index())
            .copied()
            .unwrap_or(Definition::Outside)
    }

    pub fn block(&self, var: Var) -> Option<BlockId> {
        match self.definition(var) {
            Definition::Outside => None,
            Definition::Phi(block, _) | Definition::Inst(block, _) => Some(block),
        }
    }

    #[inline]
    pub fn inst<'f>(&self, function: &'f Function, var: Var) -> Option<&'f Inst> {
        match self.definition(var) {
            Definition::Inst(block, place) => Some(&function[block].insts[place as usize]),
            _ => None,
        }
    }

    pub fn phi<'f>(&self, function: &'f Function, var: Var) -> Option<&'f Phi> {
        match self.definition(var) {
            Definition::Phi(block, place) => Some(&function[block].phis[place as usize]),
            _ => None,
        }
    }

    /// Counts operands, bindings and phi inputs.
    pub fn readers(&self, var: Var) -> u32 {
        self.readers.get(var.index()).copied().unwrap_or(0)
    }

    /// The number that a register holds, if a few instructions build it.
    pub fn constant(&self, target: &Target, function: &Function, var: Var) -> Option<u64> {
        self.constant_within(target, function, var, 4)
    }

    fn constant_within(
        &self,
        target: &Target,
        function: &Function,
        var: Var,
        steps: u32,
    ) -> Option<u64> {
        constant::hardwired(target, var).or_else(|| {
            let inst = self.inst(function, var).filter(|_| steps > 0)?;
            constant::result(target, inst, |input| {
                self.constant_within(target, function, input, steps - 1)
            })
        })
    }

    /// The value as another plus a number, looking through sums and stepping accesses.
    pub fn offset_from(&self, target: &Target, function: &Function, mut var: Var) -> (Var, i64) {
        let mut total = 0i64;
        for _ in 0..64 {
            let Some((from, amount)) = self
                .inst(function, var)
                .and_then(|inst| self.added(target, function, inst, var))
            else {
                break;
            };
            (var, total) = (from, total.wrapping_add(amount));
        }
        (
            var,
            tdopt_asm::machine::sign_extend(total as u64, target.isa.address_width),
        )
    }

    fn added(
        &self,
        target: &Target,
        function: &Function,
        inst: &Inst,
        var: Var,
    ) -> Option<(Var, i64)> {
        let info = target.info(inst.opcode);
        if let Some((_, step)) = info
            .step
            .filter(|step| inst.operands[usize::from(step.0)].defined() == Some(var))
        {
            return step.of_operands(&inst.operands);
        }
        if let Some((_, from, amount)) = inst.sum(target) {
            return Some((from, amount));
        }
        let &(_, _, slots) = target
            .binaries
            .iter()
            .find(|each| each.1 == inst.opcode && each.0 == tdopt_asm::machine::Op::Add)?;
        let [left, right] = slots.map(|slot| inst.operands[usize::from(slot)].used());
        let term = |base: Option<Var>, amount: Option<Var>| {
            Some((base?, self.constant(target, function, amount?)? as i64))
        };
        term(left, right).or_else(|| term(right, left))
    }
}
