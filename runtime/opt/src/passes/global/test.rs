//! The condition of a block's branch: what decides it, and what each way out says of its inputs.

use tdopt_asm::machine::{Expr, ExprKind, Op, Statement, Target};
use tdopt_ir::analysis::known_bits::KnownBits;
use tdopt_ir::{Block, BlockId, Inst, Operand, Var, constant};

/// The fact of an expression of `inst`. `known` is asked about virtual and physical registers alike.
pub(super) fn evaluate(
    target: &Target,
    inst: &Inst,
    expr: &Expr,
    known: &impl Fn(Var) -> Option<KnownBits>,
) -> KnownBits {
    KnownBits::of(expr, &|leaf| {
        let operand = match leaf.kind {
            ExprKind::Operand(slot) => inst.operands[usize::from(slot)],
            ExprKind::Register(reg) => reg.into(),
            _ => return KnownBits::unknown(leaf.width),
        };
        let number = operand
            .imm()
            .map(|value| value as u64)
            .or_else(|| constant::hardwired(target, operand.used()?));
        match number {
            Some(value) => KnownBits::exactly(leaf.width, value),
            None => operand
                .used()
                .and_then(known)
                .filter(|fact| fact.width >= leaf.width)
                .map_or(KnownBits::unknown(leaf.width), |fact| {
                    fact.resized(leaf.width)
                }),
        }
    })
}

#[derive(Clone, Copy)]
pub(super) struct Test<'f> {
    branch: &'f Inst,
    condition: &'static Expr,
    /// The instruction of the same block that sets the flags which it reads, and their value.
    setter: Option<(&'f Inst, &'static Expr)>,
    taken: BlockId,
    next: BlockId,
}

impl<'f> Test<'f> {
    pub fn of(target: &Target, block: &'f Block) -> Option<Test<'f>> {
        let branch = block.branch(target).filter(|branch| !branch.is_fixed())?;
        let info = target.info(branch.opcode);
        let [Statement::Branch { condition, .. }] = info.record.statements else {
            return None;
        };
        let flags = info.implicit_uses;
        let setter = match flags.len() {
            0 => None,
            1 => {
                let setter = block
                    .insts
                    .iter()
                    .rfind(|inst| inst.writes(target).intersects(flags))?;
                let value = target.info(setter.opcode).value_of(flags);
                (setter.transfer.is_none()
                    && setter.own_reads(target).is_empty()
                    && target.info(setter.opcode).is_pure)
                    .then_some(())?;
                Some((setter, value?))
            }
            _ => return None,
        };
        let (taken, next) = (branch.destination()?, block.next?);
        (info.record.has_semantics && branch.own_reads(target) == flags && taken != next).then_some(
            Test {
                branch,
                condition,
                setter,
                taken,
                next,
            },
        )
    }

    fn may_be_decided(&self) -> bool {
        !self.branch.flags.has(tdopt_ir::Flags::CHECK)
    }

    fn way(&self, holds: bool) -> BlockId {
        if holds { self.taken } else { self.next }
    }

    pub fn inputs(&self, target: &Target) -> impl Iterator<Item = Var> + use<'f> {
        let from_setter = self.setter.map(|setter| setter.0.uses(target));
        self.branch
            .uses(target)
            .chain(from_setter.into_iter().flatten())
    }

    /// Where control goes, if the facts say.
    pub fn outcome(
        &self,
        target: &Target,
        known: &impl Fn(Var) -> Option<KnownBits>,
    ) -> Option<BlockId> {
        self.may_be_decided().then_some(())?;
        let flags = self
            .setter
            .map(|(setter, value)| evaluate(target, setter, value, known));
        let with_flags = |var: Var| if var.is_virtual() { known(var) } else { flags };
        let holds = evaluate(target, self.branch, self.condition, &with_flags).value()?;
        Some(self.way(holds != 0))
    }

    /// The operator and operands of a condition that compares whole registers or numbers.
    fn comparison(&self, target: &Target) -> Option<(Op, &'static [Expr])> {
        match self.condition.kind {
            ExprKind::Apply(op, sides)
                if op.is_comparison()
                    && self.setter.is_none()
                    && sides[0].width == target.isa.address_width =>
            {
                Some((op, sides))
            }
            _ => None,
        }
    }

    fn var_of(&self, side: &Expr) -> Option<Var> {
        match side.kind {
            ExprKind::Operand(slot) => self.branch.operands[usize::from(slot)].used(),
            _ => None,
        }
    }

    /// What is known of `var` on the way to `to`, beyond `fact`.
    pub fn refine(
        &self,
        target: &Target,
        to: BlockId,
        var: Var,
        fact: KnownBits,
        known: &impl Fn(Var) -> Option<KnownBits>,
    ) -> KnownBits {
        let Some((op, sides)) = self.comparison(target) else {
            return fact;
        };
        match sides.iter().position(|side| self.var_of(side) == Some(var)) {
            Some(place) => fact.given(
                op,
                evaluate(target, self.branch, &sides[1 - place], known),
                to == self.taken,
                place == 1,
            ),
            None => fact,
        }
    }

    /// Where control goes, given that `earlier` tested the same values and went to `went`.
    /// `rename` gives this test's inputs the names that they had there.
    pub fn outcome_after(
        &self,
        target: &Target,
        earlier: &Test,
        went: BlockId,
        rename: &impl Fn(Var) -> Var,
    ) -> Option<BlockId> {
        self.may_be_decided().then_some(())?;
        let held = went == earlier.taken;
        if let Some(((op, sides), (old_op, old_sides))) =
            self.comparison(target).zip(earlier.comparison(target))
            && let [Some(a), Some(b)] = [0, 1].map(|place| self.var_of(&sides[place]).map(rename))
        {
            let old = [0, 1].map(|place| earlier.var_of(&old_sides[place]));
            let is_swapped = old == [Some(b), Some(a)];
            (is_swapped || old == [Some(a), Some(b)]).then_some(())?;
            // Two values can stand in five ways, by signed and by unsigned order.
            let ways = [(0, 0), (0, 1), (1, 0), (0, 0x80), (0x80, 0)];
            let mut outcomes = ways
                .into_iter()
                .filter(|&(x, y)| (old_op.eval(1, 8, [x, y, 0]) != 0) == held)
                .map(|(x, y)| op.eval(1, 8, if is_swapped { [y, x, 0] } else { [x, y, 0] }) != 0);
            let first = outcomes.next()?;
            return outcomes
                .all(|other| other == first)
                .then(|| self.way(first));
        }
        let reads_the_same = |new: &Inst, old: &Inst| {
            let slots = target.info(new.opcode).record.operands.iter();
            slots
                .zip(new.operands.iter().zip(&old.operands))
                .all(|(slot, (&new, &old))| match (new, new.used()) {
                    (Operand::Block(_), _) => true,
                    (_, Some(var)) => slot.read.is_none() || old.used() == Some(rename(var)),
                    _ => new == old,
                })
        };
        let has_same_flags = match (self.setter, earlier.setter) {
            (Some((new, _)), Some((old, _))) => {
                new.opcode == old.opcode && reads_the_same(new, old)
            }
            (new, old) => new.is_none() && old.is_none(),
        };
        let is_opposite = target.isa[earlier.branch.opcode].opposite == Some(self.branch.opcode);
        let is_related = is_opposite || earlier.branch.opcode == self.branch.opcode;
        (is_related && has_same_flags && reads_the_same(self.branch, earlier.branch))
            .then(|| self.way(held != is_opposite))
    }
}
