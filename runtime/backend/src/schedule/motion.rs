//! Which moves of one instruction between blocks are legal, over physical registers.
//!
//! Invariant: on every path, each reader finds the value that it found before, and memory sees the
//! same stores in an order that the assumptions allow.
//! Legal when: the instruction shares no register or memory with those that it passes, except an
//! offset that can make up for an increment; on a path where it is new, it is harmless and its result
//! is dead; and on a path where it is gone, it had no effect and its result was dead.

use super::rename::{self, Spare};
use smallvec::SmallVec;
use std::sync::Arc;
use tdopt_asm::machine::{Flow, Reg, RegSet, Target};
use tdopt_ir::alias::{Location, must_precede};
use tdopt_ir::analysis::cfg::Cfg;
use tdopt_ir::analysis::liveness::Liveness;
use tdopt_ir::{BlockId, BlockMap, Flags, Function, Inst, Memory, Var};

/// The most blocks and instructions that may lie between the two ends of a move.
const MOST_BETWEEN: (usize, usize) = (6, 48);

type Accepts<'a> = &'a dyn Fn(&Inst, &Inst) -> bool;

/// What is known of a function while its instructions move. Its control flow stays.
pub(super) struct Map<'t> {
    pub target: &'t Target,
    pub cfg: Arc<Cfg>,
    spare: Spare,
    /// At least what is live at the start of each block.
    entering: BlockMap<RegSet>,
}

/// All the ways from the end of one block to the start of another.
pub(super) struct Route {
    pub from: BlockId,
    pub to: BlockId,
    between: SmallVec<[BlockId; 6]>,
    /// What is live on the edges that leave it.
    escaping: RegSet,
    /// Whoever ends the first block surely starts the second.
    is_certain: bool,
}

impl<'t> Map<'t> {
    pub fn new(target: &'t Target, function: &Function) -> Map<'t> {
        Map {
            target,
            cfg: function.cfg(),
            spare: Spare::new(target, function),
            entering: Liveness::new(target, function).entering,
        }
    }

    pub fn entering(&self, id: BlockId) -> RegSet {
        self.entering[id]
    }

    fn leaving(&self, function: &Function, id: BlockId) -> RegSet {
        if function[id].falls_out {
            return self.target.variable_registers;
        }
        let successors = function[id].successors();
        successors.fold(function.reserved, |live, to| live | self.entering(to))
    }

    /// To be called for each block that changed, after its successors.
    pub fn refresh(&mut self, function: &Function, id: BlockId) {
        let insts = function[id].insts.iter().rev();
        let live = insts.fold(self.leaving(function, id), |live, inst| {
            inst.live_before(self.target, live)
        });
        self.entering[id] = live | function.reserved;
    }

    /// Notes that `registers` now carry values along a route.
    pub fn occupy(&mut self, route: &Route, registers: RegSet) {
        for id in &route.between {
            self.entering[*id] |= registers;
        }
    }

    /// `None` unless every way to `to` passes `from`, a short while before.
    pub fn route(&self, function: &Function, from: BlockId, to: BlockId) -> Option<Route> {
        let mut blocks = SmallVec::<[BlockId; 8]>::from_slice(&[to]);
        let (mut next, mut length) = (0, 0);
        while let Some(&id) = blocks.get(next) {
            (!function[id].is_entry && id != function.entry()).then_some(())?;
            for &earlier in self.cfg.predecessors(id) {
                (earlier != to).then_some(())?;
                if earlier != from && !blocks.contains(&earlier) {
                    blocks.push(earlier);
                    length += function[earlier].insts.len();
                    (blocks.len() <= MOST_BETWEEN.0 && length <= MOST_BETWEEN.1).then_some(())?;
                }
            }
            next += 1;
        }
        Some(self.through(function, from, &blocks[1..], to))
    }

    /// A single edge. The caller sees to the other ways into `to`.
    pub fn edge(&self, function: &Function, from: BlockId, to: BlockId) -> Route {
        self.through(function, from, &[], to)
    }

    fn through(
        &self,
        function: &Function,
        from: BlockId,
        between: &[BlockId],
        to: BlockId,
    ) -> Route {
        let (mut escaping, mut is_certain) = (function.reserved, true);
        for &id in between.iter().chain([&from]) {
            for next in function[id].successors() {
                let stays = next == to || between.contains(&next);
                is_certain &= stays && (next == to || !self.cfg.is_retreating(id, next));
                escaping |= if stays {
                    RegSet::EMPTY
                } else {
                    self.entering(next)
                };
            }
            if function[id].falls_out {
                (escaping, is_certain) = (self.target.variable_registers, false);
            }
        }
        Route {
            from,
            to,
            between: between.into(),
            escaping,
            is_certain,
        }
    }

    /// The route's two blocks with an instruction moved up, from `index` in the second to `place` in
    /// the first. With `accepts`, its result may go to any other register that this accepts.
    pub fn hoist(
        &self,
        function: &Function,
        route: &Route,
        (index, place): (usize, usize),
        accepts: Option<Accepts>,
    ) -> Option<[Vec<Inst>; 2]> {
        let target = self.target;
        let (upper, lower) = (&function[route.from].insts, &function[route.to].insts);
        let inst = Some(&lower[index]).filter(|inst| is_mobile(target, function, inst))?;
        let far = function.insts_in(&route.between);
        let near = upper[place..].iter().chain(&lower[..index]);
        let (reads, writes) = (inst.own_reads(target), inst.own_writes(target));
        let (mut touched, mut is_certain) = (route.escaping, route.is_certain);
        for other in near.clone().chain(far.clone()) {
            let changed = other.disturbed(target);
            (!changed.intersects(reads) && !must_keep_order(target, inst, other, [other, inst]))
                .then_some(())?;
            touched |= changed | other.reads(target);
            is_certain &= other.transfer.is_none();
        }
        (is_certain || is_harmless(target, inst)).then_some(())?;
        let is_clear = |other: &Inst| !touches(target, other, writes);
        let is_in_place = !route.escaping.intersects(writes)
            && far.clone().all(is_clear)
            && near
                .clone()
                .all(|other| is_clear(other) || adjusted(target, other, inst, -1).is_some());
        let mut lower = if is_in_place {
            lower.clone()
        } else {
            let spare = self.spare.throughout(route.from) & self.spare.throughout(route.to);
            let free = spare - touched - self.entering(route.to);
            self.renamed(function, route.to, index, free, accepts?)?
        };
        let (inst, mut upper) = (lower.remove(index), upper.clone());
        for other in upper[place..].iter_mut().chain(&mut lower[..index]) {
            if touches(target, other, inst.own_writes(target)) {
                *other = adjusted(target, other, &inst, -1)?;
            }
        }
        upper.insert(place, inst);
        Some([upper, lower])
    }

    /// A block in which the result of one instruction, which dies there, lives in one of `free`.
    fn renamed(
        &self,
        function: &Function,
        id: BlockId,
        index: usize,
        mut free: RegSet,
        accepts: &dyn Fn(&Inst, &Inst) -> bool,
    ) -> Option<Vec<Inst>> {
        let (target, insts) = (self.target, &function[id].insts);
        let first = &insts[index];
        let slot = first.def_slots(target).next()?;
        let old = first.operands[slot].reg()?;
        let is_alone = first.own_writes(target) == RegSet::of(old) && !first.is_tied(target, slot);
        (is_alone && !rename::is_rigid(target, first)).then_some(())?;
        free = (free & target.allowed(first.opcode, slot)) - first.own_reads(target);
        let mut operands = SmallVec::<[(usize, usize); 4]>::from_slice(&[(index, slot)]);
        let (mut touched, mut is_dead) = (RegSet::EMPTY, false);
        for (place, inst) in insts.iter().enumerate().skip(index + 1) {
            touched |= inst.disturbed(target) | inst.reads(target);
            let bound = inst.transfer.as_ref().map(|transfer| transfer.reads);
            let hidden = target.info(inst.opcode).implicit_uses | bound.unwrap_or_default();
            (!hidden.contains(old)).then_some(())?;
            for slot in inst.use_slots(target) {
                if inst.operands[slot].reg() == Some(old) {
                    (!inst.is_tied(target, slot) && !rename::is_rigid(target, inst))
                        .then_some(())?;
                    free = (free & target.allowed(inst.opcode, slot)) - touched;
                    operands.push((place, slot));
                }
            }
            is_dead = !inst.live_before(target, RegSet::of(old)).contains(old)
                || inst.own_writes(target).contains(old);
            if is_dead {
                break;
            }
            // A callee that may or may not write it leaves a value that cannot be renamed.
            (!inst.writes(target).contains(old)).then_some(())?;
        }
        (is_dead || !self.leaving(function, id).contains(old)).then_some(())?;
        let fits = |&reg: &Reg| {
            operands.iter().all(|&(place, _)| {
                let mut new = insts[place].clone();
                let own = operands.iter().filter(|each| each.0 == place);
                own.for_each(|each| new.operands[each.1] = reg.into());
                accepts(&insts[place], &new)
            })
        };
        let (reg, mut renamed) = (free.iter().find(fits)?, insts.clone());
        for (place, slot) in operands {
            renamed[place].operands[slot] = reg.into();
        }
        Some(renamed)
    }

    /// The successors that need an instruction which leaves a block, if it can go down into them all.
    pub fn takers(
        &self,
        function: &Function,
        id: BlockId,
        inst: &Inst,
    ) -> Option<SmallVec<[BlockId; 2]>> {
        let (target, block) = (self.target, &function[id]);
        block
            .branch(target)
            .filter(|_| is_mobile(target, function, inst))?;
        let needs = |&to: &BlockId| {
            !inst.is_removable(target) || self.entering(to).intersects(inst.own_writes(target))
        };
        let takers: SmallVec<[BlockId; 2]> = block.successors().filter(needs).collect();
        let is_own = |&to: &BlockId| {
            self.cfg.only_predecessor(to).is_some()
                && !function[to].is_entry
                && to != function.entry()
        };
        (!takers.is_empty() && !block.falls_out && takers.iter().all(is_own)).then_some(takers)
    }
}

/// `insts` as they must be once `inst`, which came before them, comes after them.
pub(super) fn passed_downwards(target: &Target, inst: &Inst, insts: &[Inst]) -> Option<Vec<Inst>> {
    let (reads, writes) = (inst.own_reads(target), inst.own_writes(target));
    let can_pass = |other: &Inst| {
        other.transfer.is_none()
            && !other.disturbed(target).intersects(reads)
            && !must_keep_order(target, inst, other, [inst, other])
            && (!touches(target, other, writes) || adjusted(target, other, inst, 1).is_some())
    };
    let passed = |other: &Inst| adjusted(target, other, inst, 1).unwrap_or_else(|| other.clone());
    insts
        .iter()
        .all(can_pass)
        .then(|| insts.iter().map(passed).collect())
}

/// An access whose base `increment` steps, with `sign` times the step added to its offset.
fn adjusted(target: &Target, access: &Inst, increment: &Inst, sign: i64) -> Option<Inst> {
    let (to, from, amount) = increment.sum(target)?;
    let is_plain = to == from && target.info(increment.opcode).implicit_defs.is_empty();
    (is_plain && tdopt_ir::dependence::can_cross(target, access, to, sign * amount))
        .then_some(())?;
    access.displaced(target, sign * amount)
}

fn is_mobile(target: &Target, function: &Function, inst: &Inst) -> bool {
    let (info, convention) = (target.info(inst.opcode), &target.isa.convention);
    let written = inst.own_writes(target);
    // Unwinders and profilers follow these two at any moment.
    let sets_frame = written.contains(convention.stack_pointer)
        || (convention.frame_pointer).is_some_and(|reg| {
            written.contains(reg) && inst.own_reads(target).contains(convention.stack_pointer)
        });
    info.flow == Flow::Next
        && !(inst.is_fixed() || info.reads_pc || sets_frame)
        && !(info.record.has_side_effects || info.record.is_opaque)
        && !written.intersects(function.reserved)
}

/// Whether it may run where it did not: it cannot fault, and its time says nothing of its inputs.
fn is_harmless(target: &Target, inst: &Inst) -> bool {
    let info = target.info(inst.opcode);
    let reads_own_slot = inst.is_removable(target)
        && matches!(inst.memory, Memory::Private(_) | Memory::Frame(_))
        && (inst.address(target))
            .is_some_and(|(base, offset)| base == Var::from(target.stack_pointer()) && offset >= 0)
        && matches!(inst.memory, Memory::Private(offset) | Memory::Frame(offset) if offset < 0);
    (info.is_pure || reads_own_slot) && !target.timing(info.record.write).depends_on_data
}

fn touches(target: &Target, inst: &Inst, registers: RegSet) -> bool {
    (inst.disturbed(target) | inst.reads(target)).intersects(registers)
}

/// Whether anything but a register orders the two. `order` has them as they now stand.
fn must_keep_order(target: &Target, moved: &Inst, other: &Inst, order: [&Inst; 2]) -> bool {
    let (own, its) = (target.info(moved.opcode), target.info(other.opcode));
    if other.flags.has(Flags::FROZEN) || its.record.is_opaque {
        return true;
    }
    let is_fence = its.record.has_side_effects
        || other.transfer.is_some()
        || other.flags.has(Flags::KEPT)
        || other.own_writes(target).contains(target.stack_pointer());
    if is_fence || !own.accesses_memory() || !its.accesses_memory() {
        return is_fence && !own.is_pure;
    }
    let [earlier, later] = order.map(|inst| (inst, Location::of(target, inst, None)));
    must_precede(earlier, later)
}
