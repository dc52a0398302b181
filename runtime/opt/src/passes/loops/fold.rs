//! Folds the steps of induction variables into the offsets of accesses, in the copies of a loop.
//!
//! Values that differ by a number form a family. Only the members that something computes with need
//! a register; the latest of those is the family's anchor, and the others are written from it.
//! Invariant: every register keeps its value, and every access its address, width and order.

use rustc_hash::{FxHashMap, FxHashSet};
use tdopt_asm::machine::{Expr, ExprKind, Op, Target};
use tdopt_asm::template;
use tdopt_ir::analysis::affine::{Affine, Atom, Form, Forms, Terms};
use tdopt_ir::analysis::branch::Branch;
use tdopt_ir::analysis::cfg::Cfg;
use tdopt_ir::analysis::liveness::Liveness;
use tdopt_ir::idiom::{self, Emitter};
use tdopt_ir::ssa::{Definition, Index, SsaFunction};
use tdopt_ir::{BlockId, Function, Inst, Memory, Operand, Var, address, tuning};

type Family = (Terms, u8);

fn family(sum: &Affine) -> Family {
    (sum.terms.clone(), sum.width)
}

#[derive(Clone, Copy)]
struct Anchor {
    var: Var,
    constant: i64,
    block: BlockId,
}

/// Each region is a set of blocks that its first dominates. The function must be in SSA form.
pub(super) fn fold(target: &Target, function: &mut SsaFunction, regions: Vec<Vec<BlockId>>) {
    let cfg = function.cfg();
    let forms = Forms::new(target, function);
    let (index, liveness) = (
        Index::new(target, function),
        Liveness::new(target, function),
    );
    for mut blocks in regions {
        blocks.retain(|&id| cfg.reaches(id));
        blocks.sort_by_key(|&id| cfg.rank(id));
        let Some(&first) = blocks.first() else {
            continue;
        };
        let mut folder = Folder {
            target,
            forms: &forms,
            index: &index,
            cfg: &cfg,
            first,
            members: blocks.iter().copied().collect(),
            needed: FxHashSet::default(),
            accesses: FxHashMap::default(),
            anchors: FxHashMap::default(),
            steps: FxHashMap::default(),
        };
        blocks
            .iter()
            .for_each(|&id| folder.note_readers(function, id));
        let mut live_after = Vec::new();
        for &id in &blocks {
            liveness.after_each(target, function, id, &mut live_after);
            for phi in &function[id].phis {
                folder.anchor(phi.def, id);
            }
            let insts = std::mem::take(&mut function[id].insts);
            let mut out = Emitter::new(target, function, None);
            for (inst, &live) in insts.into_iter().zip(&live_after) {
                out.origin = inst.origin;
                let has_live_flags = inst.own_writes(target).intersects(live);
                folder.rewrite(&mut out, id, inst, has_live_flags);
            }
            function[id].insts = out.insts;
            folder.settle_at_exits(function, id);
        }
    }
}

struct Folder<'a> {
    target: &'a Target,
    forms: &'a Forms<'a>,
    index: &'a Index,
    cfg: &'a Cfg,
    first: BlockId,
    members: FxHashSet<BlockId>,
    /// The values that the region reads other than as addresses, or as steps on the way to others.
    needed: FxHashSet<Var>,
    accesses: FxHashMap<Family, usize>,
    anchors: FxHashMap<Family, Vec<Anchor>>,
    /// The instruction that sets each member which is not needed.
    steps: FxHashMap<Var, Inst>,
}

impl Folder<'_> {
    /// Whether a sum depends only on what the region starts with.
    fn follows(&self, sum: &Affine) -> bool {
        let is_given = |atom: Atom| match atom {
            Atom::Value(var) => match self.index.definition(var) {
                Definition::Phi(home, _) if home == self.first => true,
                Definition::Phi(home, _) | Definition::Inst(home, _) => {
                    !self.members.contains(&home)
                }
                Definition::Outside => true,
            },
            Atom::Iterations(_) => false,
        };
        !sum.terms.is_empty() && sum.terms.iter().all(|term| is_given(term.0))
    }

    fn address(&self, inst: &Inst) -> Option<Affine> {
        let info = self.target.info(inst.opcode);
        let is_opaque_move = !info.record.has_semantics
            && !info.record.has_side_effects
            && inst.address(self.target).is_some();
        let is_move = !info.moves.is_empty() || is_opaque_move;
        let is_free = !inst.is_fixed() && inst.memory == Memory::Shared && is_move;
        let access = info.record.accesses.first().filter(|_| is_free)?;
        self.forms
            .of(inst, &access.address)
            .filter(|sum| self.follows(sum))
    }

    /// The member that an instruction sets, if it sets no other virtual register.
    fn member(&self, inst: &Inst) -> Option<(Var, Form)> {
        let is_free = self.target.info(inst.opcode).is_pure && !inst.is_fixed();
        let reads_stack = inst
            .own_reads(self.target)
            .contains(self.target.stack_pointer());
        let mut results = inst
            .results(self.target)
            .filter(|_| is_free && !reads_stack);
        let (var, _) = results.next().filter(|_| results.next().is_none())?;
        let form = self.forms.get(var).filter(|form| self.follows(&form.low))?;
        Some((var, form.clone()))
    }

    fn note_readers(&mut self, function: &Function, id: BlockId) {
        let inputs = function[id].phis.iter().flat_map(|phi| &phi.inputs);
        self.needed.extend(inputs.map(|input| input.1));
        let tested = Branch::of(self.target, &function[id]).map(|branch| branch.decider);
        self.needed
            .extend(tested.iter().flat_map(|inst| inst.uses(self.target)));
        for inst in &function[id].insts {
            if let Some(address) = self.address(inst) {
                *self.accesses.entry(family(&address)).or_default() += 1;
                let moved = self.target.info(inst.opcode).moved(&inst.operands, 0);
                self.needed.extend(moved.map(|each| each.1));
            } else if self.member(inst).is_none() {
                self.needed.extend(inst.uses(self.target));
            }
        }
    }

    /// A register also anchors the family of its low half, which narrow instructions step.
    fn anchor(&mut self, var: Var, block: BlockId) {
        let Some(form) = self.forms.of_var(var).filter(|_| var.is_virtual()) else {
            return;
        };
        for sum in [form.low.narrowed(form.low.width / 2), form.low] {
            if self.follows(&sum) {
                self.add_anchor(var, &sum, block);
            }
        }
    }

    fn add_anchor(&mut self, var: Var, sum: &Affine, block: BlockId) {
        let constant = sum.constant;
        self.anchors.entry(family(sum)).or_default().push(Anchor {
            var,
            constant,
            block,
        });
    }

    /// The anchor of a sum's family in `block`, and the sum's distance from it.
    fn find(&self, sum: &Affine, block: BlockId) -> Option<(Var, i64)> {
        let mut latest = self.anchors.get(&family(sum))?.iter().rev();
        let anchor = latest.find(|anchor| self.cfg.dominates(anchor.block, block))?;
        Some((
            anchor.var,
            sum.offset(anchor.constant.wrapping_neg()).constant,
        ))
    }

    /// Makes an input of `inst` the anchor of a sum's family, if it is a member.
    fn anchor_input(&mut self, inst: &Inst, sum: &Affine, block: BlockId) {
        let is_member = |&var: &Var| {
            self.forms
                .low_bits(var, sum.width)
                .is_some_and(|own| own.terms == sum.terms)
        };
        if let Some(input) = inst.uses(self.target).find(is_member) {
            self.anchor(input, block);
        }
    }

    fn rewrite(&mut self, out: &mut Emitter, block: BlockId, inst: Inst, has_live_flags: bool) {
        if let Some(address) = self.address(&inst) {
            return self.rewrite_access(out, block, inst, &address);
        }
        let Some((var, form)) = self.member(&inst) else {
            return out.push(inst);
        };
        if self.find(&form.low, block).is_none() {
            self.anchor_input(&inst, &form.low, block);
        }
        let new = self
            .written_from_anchor(&inst, var, &form, block)
            .filter(|_| !has_live_flags);
        if self.needed.contains(&var)
            || has_live_flags
            || new.is_none() && self.find(&form.low, block).is_some()
        {
            self.anchor(var, block);
        } else {
            self.steps.insert(var, inst.clone());
        }
        out.push(new.unwrap_or(inst));
    }

    /// One instruction that sets `to` to a member, which `like` computes in some other way.
    fn written_from_anchor(
        &self,
        like: &Inst,
        to: Var,
        form: &Form,
        block: BlockId,
    ) -> Option<Inst> {
        let target = self.target;
        let (anchor, distance) = self.find(&form.low, block)?;
        if form.low.width == target.isa.address_width {
            return match distance {
                0 => Inst::of(
                    target,
                    &target.address_bank()?.copy,
                    &[to.into(), anchor.into()],
                ),
                _ => idiom::sum(target, to, anchor, distance),
            };
        }
        // A narrow sum keeps its instruction. The semantics tell which sign its number takes.
        let record = target.info(like.opcode).record;
        let slot = like.operands.iter().position(|each| each.imm().is_some())?;
        [distance, distance.wrapping_neg()]
            .into_iter()
            .find_map(|number| {
                let mut new = like.clone();
                new.operands[slot] =
                    template::fit(target, record.operands[slot].kind, Operand::Imm(number))?;
                new.map_uses(target, |var| if var.is_virtual() { anchor } else { var });
                new.map_defs(target, |var| if var.is_virtual() { to } else { var });
                let (_, value) = new.results(target).next()?;
                let is_same = self.forms.of_result(&new, value).as_ref() == Some(form);
                (is_same && template::go_together(record, &new.operands)).then_some(new)
            })
    }

    fn rewrite_access(&mut self, out: &mut Emitter, block: BlockId, inst: Inst, address: &Affine) {
        let info = self.target.info(inst.opcode);
        if self.find(address, block).is_none() {
            self.anchor_input(&inst, address, block);
        }
        let is_indexed = info.addresses[0].is_none() && info.step.is_none();
        if is_indexed
            && self.find(address, block).is_none()
            && self
                .accesses
                .get(&family(address))
                .is_some_and(|&count| count >= tuning::FEWEST_INDEXED)
            && let Some(pointer) = self.emit(out, &inst, &info.record.accesses[0].address)
        {
            self.add_anchor(pointer, address, block);
        }
        let stepped = info
            .step
            .and_then(|(slot, _)| inst.operands[usize::from(slot)].defined());
        let step = stepped
            .and_then(|var| self.written_from_anchor(&inst, var, self.forms.get(var)?, block));
        let rebased = self.find(address, block).and_then(|(base, offset)| {
            address::readdressed(self.target, out.function, &inst, base, offset)
        });
        let Some(rebased) = rebased.filter(|_| step.is_some() == info.step.is_some()) else {
            match stepped {
                Some(var) => self.anchor(var, block),
                None => self.anchor_input(&inst, address, block),
            }
            return out.push(inst);
        };
        out.push(rebased);
        if let Some((var, step)) = stepped.zip(step) {
            if self.needed.contains(&var) {
                self.anchor(var, block);
            } else {
                self.steps.insert(var, step.clone());
            }
            out.push(step);
        }
    }

    /// Computes an address of `inst` in a register.
    fn emit(&self, out: &mut Emitter, inst: &Inst, value: &Expr) -> Option<Var> {
        (value.width == self.target.isa.address_width).then_some(())?;
        match value.kind {
            ExprKind::Operand(_) => inst.value_of(value),
            ExprKind::Apply(Op::Add, [left, right]) => {
                let (left, right) = (self.emit(out, inst, left)?, self.emit(out, inst, right)?);
                out.binary(Op::Add, left, right)
            }
            ExprKind::Apply(Op::ShiftLeft, [left, amount]) => match (
                self.emit(out, inst, left)?,
                self.forms.evaluate(inst, amount)?,
            ) {
                (left, 0) => Some(left),
                (left, amount) => out.with_number(Op::ShiftLeft, left, amount as i64),
            },
            _ => None,
        }
    }

    /// Computes the members that only the code after an exit reads on that exit's edge.
    fn settle_at_exits(&mut self, function: &mut Function, id: BlockId) {
        let exits = function[id]
            .successors()
            .filter(|to| !self.members.contains(to));
        for exit in Vec::from_iter(exits.filter(|_| function[id].branch(self.target).is_some())) {
            let mut settled = Vec::new();
            for place in 0..function[exit].phis.len() {
                let old = function[exit].phis[place].input(id);
                let Some((like, form)) = self.steps.get(&old).zip(self.forms.get(old)) else {
                    continue;
                };
                let new = function.new_var_like(old);
                let step = self.written_from_anchor(like, new, form, id);
                if let Some(step) = step.filter(|step| step.own_writes(self.target).is_empty()) {
                    settled.push(step.at(like.origin));
                    let inputs = function[exit].phis[place].inputs.iter_mut();
                    inputs
                        .filter(|input| input.0 == id)
                        .for_each(|input| input.1 = new);
                }
            }
            if !settled.is_empty() {
                let edge = function.split_edge(id, exit);
                function[edge].insts = settled;
            }
        }
    }
}
