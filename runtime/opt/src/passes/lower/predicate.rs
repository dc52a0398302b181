//! If-conversion on physical registers: the arms of a branch on the flags take its condition.
//!
//! Invariant: each instruction takes effect on just the paths where it ran.
//! Legal when: an arm has no other way in, and nothing but the last instruction of all changes the
//! flags or leaves. The branches that reading added are always taken back, where that holds.

use super::{Lowerer, entries};
use crate::passes::Pass;
use tdopt_asm::machine::{Flow, Predication};
use tdopt_asm::{Kind, Marks};
use tdopt_ir::analysis::flags;
use tdopt_ir::{BlockId, BlockMap, Flags, Function, Inst, TransferKind, cost};

/// The most instructions that take the place of a branch which the input had.
const MOST_INSTRUCTIONS: usize = 4;

#[derive(Clone, Copy)]
struct Arm {
    block: BlockId,
    condition: u8,
    /// Without the jump at its end.
    length: usize,
    /// `None` if it leaves the function.
    exit: Option<BlockId>,
}

impl Lowerer<'_> {
    pub(super) fn predicate(&mut self, predication: &Predication, function: &mut Function) {
        let (target, mut entries) = (self.target, entries(function));
        let (places, mut is_gone) = (cost::places(function), function.per_block(false));
        let order = function.order.clone();
        // From the last, so that a join has taken in what follows it.
        for &head in order.iter().rev() {
            let Some(branch) = function[head].branch(target).filter(|_| !is_gone[head]) else {
                continue;
            };
            let is_implied = self.is_marked(branch, Marks::IMPLIED);
            let may_move = function.restriction.is_none() && self.chosen.contains(Pass::Predicate);
            if !is_implied && (!may_move || branch.flags.has(Flags::FROZEN | Flags::KEPT)) {
                continue;
            }
            let Some((mut arms, join)) = self.shape(predication, function, &entries, head) else {
                continue;
            };
            arms.sort_by_key(|arm| places[arm.block]);
            // What changes the flags, or calls, must come last.
            if arms.len() == 2
                && function[arms[0].block]
                    .insts
                    .iter()
                    .any(|inst| flags::are_written(target, inst))
            {
                arms.reverse();
                if function[arms[0].block]
                    .insts
                    .iter()
                    .any(|inst| flags::are_written(target, inst))
                {
                    continue;
                }
            }
            let mut after = order[places[head] as usize + 1..]
                .iter()
                .copied()
                .filter(|&id| !is_gone[id]);
            let between = Vec::from_iter(after.clone().take(arms.len()));
            let following = after.find(|&id| arms.iter().all(|arm| arm.block != id));
            let is_in_place =
                following == Some(join) && arms.iter().all(|arm| between.contains(&arm.block));
            let is_wanted = is_implied
                || self.pays(predication, function, head, &arms, following == Some(join));
            if !is_wanted || (!is_in_place && function.restriction.is_some()) {
                continue;
            }
            if !is_implied {
                self.count(Pass::Predicate);
            }
            function.is_restructured |= !is_implied || !is_in_place;
            entries[join] -= u32::from(arms.iter().all(|arm| arm.exit.is_some()));
            merge(function, head, &arms, join);
            arms.iter().for_each(|arm| is_gone[arm.block] = true);
            let has_label = |index: u32| {
                let statement = &self.source.statements[index as usize];
                // What only a debugger reads must not change the code.
                match statement.kind {
                    Kind::Blank | Kind::LineNumber => false,
                    Kind::Label(_) if is_implied => false,
                    _ => !statement.marks.has(Marks::IMPLIED),
                }
            };
            if following == Some(join)
                && entries[join] == 1
                && function[head].terminator(target).is_none()
                && !function[join].head.clone().any(has_label)
            {
                let rest = std::mem::take(&mut function[join]);
                let block = &mut function[head];
                block.insts.extend(rest.insts);
                (block.next, block.table, block.taken) = (rest.next, rest.table, rest.taken);
                (block.falls_out, block.halts, is_gone[join]) = (rest.falls_out, rest.halts, true);
            }
        }
        function.order.retain(|&id| !is_gone[id]);
        if function.is_restructured {
            drop_needless_jumps(self.target, function);
            function.close_jumps(target);
        }
    }

    /// The arms that can take conditions, and the block where control then goes on.
    fn shape(
        &self,
        predication: &Predication,
        function: &Function,
        entries: &BlockMap<u32>,
        head: BlockId,
    ) -> Option<(Vec<Arm>, BlockId)> {
        let (block, condition) = (
            &function[head],
            predication.condition(function[head].insts.last()?.opcode)?,
        );
        let (taken, next) = block
            .destination()
            .zip(block.next)
            .filter(|(taken, next)| taken != next)?;
        let arm = |id: BlockId, condition: u8| {
            (entries[id] == 1 && id != head).then(|| self.arm(function, id, condition))?
        };
        match (
            arm(next, predication.opposite(condition)),
            arm(taken, condition),
        ) {
            (Some(a), Some(b)) if a.exit == b.exit && a.exit.is_some() => {
                Some((vec![a, b], a.exit?))
            }
            (Some(a), _) if a.exit.is_none_or(|exit| exit == taken) => Some((vec![a], taken)),
            (_, Some(b)) if b.exit.is_none_or(|exit| exit == next) => Some((vec![b], next)),
            _ => None,
        }
    }

    fn arm(&self, function: &Function, id: BlockId, condition: u8) -> Option<Arm> {
        let (target, block) = (self.target, &function[id]);
        let jump = block
            .destination()
            .filter(|_| block.branch(target).is_none());
        let insts = &block.insts[..block.insts.len() - usize::from(jump.is_some())];
        let (last, others) = insts.split_last()?;
        let leaves = matches!(
            last.transfer_kind(),
            Some(TransferKind::Return | TransferKind::TailCall)
        );
        // Unwind directives could not say on which path the frame has changed, unless control leaves at once.
        let with_exit = if leaves {
            insts
                .iter()
                .rposition(|inst| !inst.flags.has(Flags::IMPLIED))?
        } else {
            insts.len()
        };
        let changes_frame =
            |inst: &Inst| inst.stack_change != 0 || inst.flags.has(Flags::SAVE | Flags::RESTORE);
        let can_take = |inst: &Inst| {
            let info = target.info(inst.opcode);
            info.record.is_predicable
                && inst.guard.is_none()
                && info.flow != Flow::Branch
                && !inst.flags.has(Flags::LABELLED)
        };
        let is_plain = block.table.is_none()
            && !block.falls_out
            && !block.halts
            && (leaves || target.info(last.opcode).flow != Flow::Jump);
        let is_legal = is_plain
            && insts.iter().all(can_take)
            && !others.iter().any(|inst| flags::are_written(target, inst))
            && !insts[..with_exit].iter().any(changes_frame);
        let exit = jump.or(block.next).filter(|_| !leaves);
        (is_legal && (leaves || exit.is_some())).then_some(Arm {
            block: id,
            condition,
            length: insts.len(),
            exit,
        })
    }

    fn pays(
        &self,
        predication: &Predication,
        function: &Function,
        head: BlockId,
        arms: &[Arm],
        join_follows: bool,
    ) -> bool {
        let (target, block) = (self.target, &function[head]);
        let insts = |arm: &Arm| function[arm.block].insts[..arm.length].iter();
        let count = arms
            .iter()
            .flat_map(insts)
            .filter(|inst| !inst.flags.has(Flags::IMPLIED))
            .count();
        if count > MOST_INSTRUCTIONS
            || arms.iter().flat_map(insts).any(|inst| {
                inst.flags.has(Flags::FROZEN) && !tdopt_ir::compound::is_part(target, inst)
            })
        {
            return false;
        }
        let jumps = |arm: &Arm| function[arm.block].insts.len() > arm.length;
        if self.is_for_size {
            // Forms that set the flags lose their short encodings, and a branch may have had its test in it.
            return (join_follows || arms.iter().any(jumps))
                && (arms.len() == 2 || arms.iter().any(jumps));
        }
        let slot = 1.0 / f64::from(target.core.issue_width);
        let [jump, branch] = [target.isa.jump.opcode, predication.branch(0)]
            .map(|opcode| f64::from(target.timing_of(opcode).forward.taken));
        let mut before =
            cost::cycles(target, predication.branch(0)) + f64::from(block.taken) * branch;
        let mut after = cost::cycles(target, predication.prefixes[0].0)
            + if join_follows { 0.0 } else { slot + jump };
        for arm in arms {
            let odds = f64::from(block.probability(arm.block));
            before += if jumps(arm) {
                odds * (slot + jump)
            } else {
                0.0
            };
            after += (1.0 - odds) * slot * insts(arm).count() as f64;
        }
        after < before
    }
}

fn merge(function: &mut Function, head: BlockId, arms: &[Arm], join: BlockId) {
    let leaving = arms.iter().filter(|arm| arm.exit.is_none());
    function[head].taken = leaving
        .map(|arm| function[head].probability(arm.block))
        .sum();
    function[head].insts.pop();
    function[head].next = Some(join);
    for arm in arms {
        let mut insts = std::mem::take(&mut function[arm.block]).insts;
        insts.truncate(arm.length);
        insts
            .iter_mut()
            .for_each(|inst| inst.guard = Some(arm.condition));
        function[head].insts.extend(insts);
    }
}

/// An arm that stood between a jump and its destination may be gone.
fn drop_needless_jumps(target: &tdopt_asm::machine::Target, function: &mut Function) {
    for place in 1..function.order.len() {
        let (id, following) = (function.order[place - 1], function.order[place]);
        let block = &mut function[id];
        if block.destination() == Some(following)
            && block.branch(target).is_none()
            && block.insts.last().is_some_and(|last| !last.is_fixed())
        {
            block.insts.pop();
            block.next = Some(following);
        }
    }
}
