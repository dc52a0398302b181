//! Gives each branch, jump and call an instruction for its delay slot.
//!
//! Invariant: on each path the same instructions take effect, in an order that their dependences allow.
//! Legal when: one from before the transfer passes nothing that depends on it. One from a successor also
//! runs on the other way, so it must not be able to fault, and its result must be dead there.

use super::reach::insert_after;
use super::{Lowerer, commute, entries};
use crate::passes::Pass;
use tdopt_asm::machine::{BARRIER, DelaySlots, Flow, RegSet, Target};
use tdopt_ir::analysis::liveness::Liveness;
use tdopt_ir::{Block, BlockId, BlockMap, Flags, Function, Inst, Memory, compound};

/// How far from its transfer an instruction is looked for.
const WINDOW: usize = 12;

fn has_slot(target: &Target, inst: &Inst) -> bool {
    inst.opcode != BARRIER && target.info(inst.opcode).destination.is_some()
}

/// Whether it is one instruction, which means the same in a slot.
fn fits_slot(target: &Target, inst: &Inst) -> bool {
    let info = target.info(inst.opcode);
    inst.transfer.is_none()
        && info.flow == Flow::Next
        && info.record.count == 1
        && !info.reads_pc
        && !info.record.sets_up_global_pointer
        && !compound::is_part(target, inst)
        && !inst.flags.has(Flags::LABELLED | Flags::IN_SLOT)
}

fn is_filled(target: &Target, block: &Block) -> bool {
    match &block.insts[..] {
        [.., slot, _] if slot.flags.has(Flags::IN_SLOT) => true,
        [.., last] => !has_slot(target, last),
        [] => true,
    }
}

fn put_in_slot(block: &mut Block, mut inst: Inst) {
    inst.flags.set(Flags::IN_SLOT, true);
    block.insts.insert(block.insts.len() - 1, inst);
}

impl Lowerer<'_> {
    pub(super) fn fill_slots(&mut self, slots: &DelaySlots, function: &mut Function) {
        let target = self.target;
        let may_steal = self.chosen.contains(Pass::FillSlots) && function.restriction.is_none();
        let liveness = Liveness::new(target, function);
        let mut entries = entries(function);
        self.take_back_copies(function, &liveness, &entries);
        for id in function.order.clone() {
            let insts = &mut function[id].insts;
            for place in 0..insts.len() {
                if has_slot(target, &insts[place])
                    && (place == 0 || !insts[place - 1].flags.has(Flags::IN_SLOT))
                {
                    self.fill_from_before(slots, &mut insts[..=place]);
                }
            }
        }
        // The end of a block that was cut in two has its turn in the second round.
        for _ in 0..if may_steal { 2 } else { 0 } {
            let mut order = function.order.clone();
            order.sort_by(|a, b| function[*b].weight.total_cmp(&function[*a].weight));
            for id in order {
                if !is_filled(target, &function[id])
                    && self.fill_from_successor(function, id, &liveness, &mut entries)
                {
                    self.count(Pass::FillSlots);
                }
            }
        }
        let nop = Inst {
            flags: Flags::IN_SLOT,
            ..Inst::of(target, &target.isa.nop, &[]).expect("it has no variables")
        };
        for id in function.order.clone() {
            let insts = &mut function[id].insts;
            for place in (0..insts.len()).rev() {
                if has_slot(target, &insts[place])
                    && (place == 0 || !insts[place - 1].flags.has(Flags::IN_SLOT))
                {
                    insts.insert(place, nop.clone());
                }
            }
        }
    }

    fn was_in_slot(&self, inst: &Inst, transfer: &Inst) -> bool {
        inst.origin.is_some()
            && transfer
                .origin
                .and_then(|origin| self.source.slot_of(origin))
                == inst.origin
    }

    /// Where a branch skips one instruction and a jump, it takes that jump's place and that instruction.
    fn take_back_copies(
        &self,
        function: &mut Function,
        liveness: &Liveness,
        entries: &BlockMap<u32>,
    ) {
        let (target, mut gone) = (self.target, Vec::new());
        for window in function.order.clone().windows(3) {
            let &[id, away, on] = window else { continue };
            let (Some(branch), [inst, _]) =
                (function[id].branch(target), &function[away].insts[..])
            else {
                continue;
            };
            let is_shaped = branch.destination() == Some(on)
                && entries[away] == 1
                && function[away].next.is_none()
                && !gone.contains(&id);
            let Some(to) = function[away]
                .destination()
                .filter(|_| is_shaped && fits_slot(target, inst))
            else {
                continue;
            };
            let is_repeated = entries[on] == 1
                && function[on]
                    .insts
                    .first()
                    .is_some_and(|first| first.is_same_as(inst) && first.flags == inst.flags);
            let is_allowed = self.was_in_slot(inst, branch)
                || (self.chosen.contains(Pass::FillSlots) && function.restriction.is_none());
            if !is_allowed
                || !(is_repeated || can_run_anyway(target, inst, liveness.entering(on)))
                || !function.invert_branch(target, id)
            {
                continue;
            }
            function.is_restructured |= !function[away].head.is_empty();
            let inst = function[away].insts.swap_remove(0);
            function[on].insts.drain(..usize::from(is_repeated));
            function[id].redirect(away, to);
            put_in_slot(&mut function[id], inst);
            gone.push(away);
        }
        function.order.retain(|id| !gone.contains(id));
    }

    /// The last of `insts` is the transfer.
    fn fill_from_before(&mut self, slots: &DelaySlots, insts: &mut [Inst]) {
        let (target, (transfer, body)) = (
            self.target,
            insts.split_last().expect("there is a transfer"),
        );
        let info = target.info(transfer.opcode);
        let is_direct = transfer.transfer.is_some() && info.use_slots == 0;
        let suits = |&place: &usize| {
            let inst = &body[place];
            let was_there = self.was_in_slot(inst, transfer);
            let touched = inst.own_reads(target) | inst.own_writes(target);
            // An unwinder would look for the frame as it is before the slot.
            let changes_frame =
                info.flow == Flow::Call && (inst.stack_change != 0 || inst.flags.has(Flags::SAVE));
            let is_held = (inst.flags | transfer.flags).has(Flags::FROZEN)
                || target.info(inst.opcode).record.has_side_effects
                || (is_direct && touched.intersects(slots.call_registers));
            let is_free = self.chosen.contains(Pass::FillSlots) && !is_held && !changes_frame;
            let may_stay = was_there && (!changes_frame || self.chosen.is_empty());
            (may_stay || is_free)
                && fits_slot(target, inst)
                && inst.is_independent_of(target, transfer)
                && body[place + 1..]
                    .iter()
                    .all(|other| commute(target, inst, other))
        };
        // The result of a load would come late for what follows.
        let places = (body.len().saturating_sub(WINDOW)..body.len())
            .rev()
            .filter(suits);
        let Some(place) = places.min_by_key(|&place| {
            !self.was_in_slot(&body[place], transfer) && target.info(body[place].opcode).loads
        }) else {
            return;
        };
        let had_none = transfer
            .origin
            .and_then(|origin| self.source.slot_of(origin))
            .is_none_or(|slot| {
                self.source
                    .instruction(target, slot)
                    .is_some_and(|each| each.0 == target.isa.nop.opcode)
            });
        if had_none && !self.was_in_slot(&body[place], transfer) {
            self.count(Pass::FillSlots);
        }
        let end = body.len();
        insts[place..end].rotate_left(1);
        insts[end - 1].flags.set(Flags::IN_SLOT, true);
    }

    /// Takes an instruction from the likelier successor that has one to give, and says whether there was any.
    fn fill_from_successor(
        &self,
        function: &mut Function,
        id: BlockId,
        liveness: &Liveness,
        entries: &mut BlockMap<u32>,
    ) -> bool {
        let (target, block) = (self.target, &function[id]);
        let Some(to) = block.destination().filter(|_| {
            block
                .insts
                .last()
                .is_some_and(|last| !last.flags.has(Flags::FROZEN))
        }) else {
            return false;
        };
        let mut ways = vec![(to, block.next)];
        ways.extend(
            block
                .next
                .filter(|&next| next != to)
                .map(|next| (next, Some(to))),
        );
        ways.sort_by(|a, b| block.probability(b.0).total_cmp(&block.probability(a.0)));
        for (way, other) in ways.into_iter().filter(|way| Some(way.0) != way.1) {
            // A block that was cut off another is newer than the analysis, so all is taken to be live there.
            let live = other.map(|other| {
                if other.index() < liveness.entering.keys().len() {
                    liveness.entering(other)
                } else {
                    target.variable_registers
                }
            });
            let suits = |inst: &Inst| {
                fits_slot(target, inst)
                    && !inst.flags.has(Flags::FROZEN)
                    && live.is_none_or(|live| can_run_anyway(target, inst, live))
            };
            let insts = &function[way].insts;
            if entries[way] == 1 && way != id {
                let passes = |&place: &usize| {
                    suits(&insts[place])
                        && insts[..place].iter().all(|earlier| {
                            !earlier.flags.has(Flags::IN_SLOT)
                                && commute(target, earlier, &insts[place])
                        })
                };
                if let Some(place) = (0..insts.len().min(WINDOW)).find(passes) {
                    let inst = function[way].insts.remove(place);
                    put_in_slot(&mut function[id], inst);
                    function.is_restructured = true;
                    return true;
                }
            } else if way == to && insts.first().is_some_and(suits) {
                steal_first(function, id, to, entries);
                return true;
            }
        }
        false
    }
}

/// Whether an instruction does no harm on a way that does not need it, where `live` are live.
fn can_run_anyway(target: &Target, inst: &Inst, live: RegSet) -> bool {
    let info = target.info(inst.opcode);
    let reloads = matches!(inst.memory, Memory::Private(_))
        && !info.stores
        && info.step.is_none()
        && inst.own_reads(target) == RegSet::of(target.stack_pointer());
    (info.is_pure || reloads)
        && !target.timing_of(inst.opcode).depends_on_data
        && !inst.own_writes(target).intersects(live)
        && !inst.flags.has(Flags::FROZEN)
}

/// Copies the first instruction of a block into the slot of a transfer to it, which then goes past that.
fn steal_first(function: &mut Function, id: BlockId, to: BlockId, entries: &mut BlockMap<u32>) {
    let first = function[to].insts[0].clone();
    let rest = match function[to].next.filter(|_| function[to].insts.len() == 1) {
        Some(next) => next,
        None => {
            let block = &mut function[to];
            let rest = Block {
                insts: block.insts.split_off(1),
                next: block.next,
                table: block.table.take(),
                weight: block.weight,
                taken: block.taken,
                ..Block::default()
            };
            let rest = insert_after(function, to, rest);
            function[to].next = Some(rest);
            entries[rest] = 1;
            rest
        }
    };
    // A block that branches to itself has just been cut in two.
    let from = if id == to { rest } else { id };
    let weight = function[from].edge_weight(to);
    function[to].weight = (function[to].weight - weight).max(0.0);
    function[from]
        .insts
        .last_mut()
        .expect("it ends in the transfer")
        .set_destination(rest);
    put_in_slot(&mut function[from], first);
    (entries[to], entries[rest], function.is_restructured) =
        (entries[to] - 1, entries[rest] + 1, true);
}
