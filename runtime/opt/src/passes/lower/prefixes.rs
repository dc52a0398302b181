//! Brings conditional instructions together, and puts a prefix before each run of them.

use super::{Lowerer, commute};
use crate::passes::Pass;
use tdopt_asm::machine::{Predication, Variation};
use tdopt_asm::{Marks, Operand};
use tdopt_ir::analysis::flags;
use tdopt_ir::{Flags, Function, Inst, compound};

/// How many instructions may stand between two that are to share a prefix.
const WINDOW: usize = 4;

impl Lowerer<'_> {
    /// Gives each instruction that takes its condition as an operand a guard instead.
    pub(super) fn gather_conditions(&mut self, predication: &Predication, function: &mut Function) {
        let target = self.target;
        for id in function.order.clone() {
            let insts = &mut function[id].insts;
            for inst in insts.iter_mut() {
                match target.info(inst.opcode).record.varies {
                    Some((Variation::Conditional, base)) => {
                        (inst.guard, inst.opcode) = (flags::condition(target, inst), base);
                        inst.operands.pop();
                    }
                    _ => continue,
                }
            }
            if insts.iter().any(|inst| inst.guard.is_some()) {
                if self.chosen.contains(Pass::Shorten) {
                    self.close_gaps(predication, insts);
                }
                self.guard_overwritten(predication, insts);
            }
        }
    }

    /// Moves a conditional instruction down to the next one, past those that do not mind.
    fn close_gaps(&self, predication: &Predication, insts: &mut [Inst]) {
        let target = self.target;
        for place in (0..insts.len()).rev() {
            let Some(own) = insts[place]
                .guard
                .filter(|_| !flags::are_written(target, &insts[place]))
            else {
                continue;
            };
            let passes = |other: &&Inst| {
                other.guard.is_none()
                    && !flags::are_written(target, other)
                    && commute(target, &insts[place], other)
            };
            let gap = insts[place + 1..]
                .iter()
                .take(WINDOW)
                .take_while(passes)
                .count();
            let next = insts.get(place + gap + 1).and_then(|inst| inst.guard);
            if next.is_some_and(|next| next == own || next == predication.opposite(own)) {
                insts[place..=place + gap].rotate_left(1);
            }
        }
    }

    /// An instruction whose result is overwritten on a condition needs to run only on the opposite one.
    /// It may then have a short form though the flags are live.
    fn guard_overwritten(&self, predication: &Predication, insts: &mut [Inst]) {
        let target = self.target;
        for place in (0..insts.len()).rev() {
            let (inst, rest) = insts[place..].split_first().expect("it is there");
            let is_candidate = inst.guard.is_none()
                && !inst.is_fixed()
                && target.info(inst.opcode).conditional.is_some()
                && inst.result(target).is_some();
            let Some(result) = is_candidate.then(|| inst.own_writes(target)) else {
                continue;
            };
            let run = rest
                .iter()
                .take(WINDOW - 1)
                .take_while(|other| other.guard.is_some() && !flags::are_written(target, other));
            let touches = |other: &&Inst| {
                (other.own_reads(target) | other.own_writes(target)).intersects(result)
            };
            let Some(last) = run
                .clone()
                .position(|other| other.own_writes(target).intersects(result))
            else {
                continue;
            };
            let condition = rest[last].guard.map(|guard| predication.opposite(guard));
            let is_legal = !rest[last].own_reads(target).intersects(result)
                && run
                    .take(last)
                    .filter(touches)
                    .all(|other| other.guard == condition);
            let guarded = Inst {
                guard: condition,
                ..inst.clone()
            };
            let shrinks =
                guarded.size(target, Default::default()) < inst.size(target, Default::default());
            if is_legal && (shrinks || self.is_marked(inst, Marks::GOVERNED)) {
                insts[place] = guarded;
            }
        }
    }

    pub(super) fn add_prefixes(&self, predication: &Predication, function: &mut Function) {
        let target = self.target;
        for id in function.order.clone() {
            let insts = &mut function[id].insts;
            let mut place = 0;
            while let Some(first) = insts[place..].iter().position(|inst| inst.guard.is_some()) {
                place += first;
                let own = insts[place].guard.expect("it was found");
                if self.was_bare_branch(&insts[place], own) {
                    insts[place].opcode = predication.branch(own);
                    insts[place].guard = None;
                    continue;
                }
                let (mut pattern, mut end, mut chosen) = (Vec::new(), place, None);
                while let Some(guard) = insts
                    .get(end)
                    .and_then(|inst| inst.guard)
                    .filter(|&guard| guard == own || guard == predication.opposite(own))
                {
                    pattern.push(guard == own);
                    let Some(prefix) = predication.prefixes.iter().find(|each| each.1 == pattern)
                    else {
                        break;
                    };
                    let length = 1 + compound::implied(&insts[end..]);
                    (end, chosen) = (end + length, Some(prefix.0));
                    if flags::are_written(target, &insts[end - 1]) {
                        break;
                    }
                }
                let opcode = chosen.expect("there is one for a single instruction");
                let prefix = Inst::new(opcode, [Operand::Imm(own.into())].into_iter().collect());
                insts.insert(
                    place,
                    Inst {
                        flags: Flags::FROZEN,
                        ..prefix
                    },
                );
                place = end + 1;
            }
        }
    }

    /// Whether the input had this tail call as a branch with no prefix. That reaches less far, so no other becomes one.
    fn was_bare_branch(&self, inst: &Inst, condition: u8) -> bool {
        let is_bare = |origin: u32| {
            let mut earlier = self.source.statements[..origin as usize].iter().rev();
            let last = earlier.find(|each| {
                each.marks.has(Marks::ABSORBED)
                    || (each.kind.takes_room() && !each.marks.has(Marks::IMPLIED))
            });
            let written = tdopt_asm::Cursor::new(self.source.body(origin)).name();
            last.is_none_or(|each| !each.marks.has(Marks::ABSORBED.with(Marks::GOVERNED)))
                && !self
                    .target
                    .forms_as_spelt(written, Some(condition))
                    .0
                    .is_empty()
        };
        inst.opcode == self.target.isa.jump.opcode
            && self.is_marked(inst, Marks::GOVERNED)
            && inst.origin.is_some_and(is_bare)
    }
}
