//! Where each SSA value is defined, and how often it is read.

use crate::ssa::SsaFunction;
use crate::{BlockId, Function, Inst, Phi, Var, VarMap, constant};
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
    definitions: VarMap<Definition>,
    readers: VarMap<u32>,
}

impl Index {
    pub fn new(target: &Target, function: &SsaFunction) -> Index {
        let mut index = Index {
            definitions: function.per_var(Definition::Outside),
            readers: function.per_var(0),
        };
        for (id, block) in function.laid_out() {
            for (place, phi) in (0..).zip(&block.phis) {
                index.definitions[phi.def] = Definition::Phi(id, place);
                phi.inputs
                    .iter()
                    .filter(|input| input.1 != Var::UNDEFINED)
                    .for_each(|input| index.readers[input.1] += 1);
            }
            for (place, inst) in (0..).zip(&block.insts) {
                inst.defs(target)
                    .filter(|var| var.is_virtual())
                    .for_each(|var| index.definitions[var] = Definition::Inst(id, place));
                inst.uses(target).for_each(|var| index.readers[var] += 1);
            }
        }
        index
    }

    #[inline]
    pub fn definition(&self, var: Var) -> Definition {
        self.definitions[var]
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
        self.readers[var]
    }

    /// The counts of readers, for a pass that keeps them up to date.
    pub fn into_readers(self) -> VarMap<u32> {
        self.readers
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
        if let Some((_, from, amount)) = inst.increment(target).filter(|each| each.0 == var) {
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
