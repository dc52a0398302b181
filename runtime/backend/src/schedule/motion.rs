//! Which moves of one instruction between blocks are legal, over physical registers.
//!
//! Invariant: on every path, each reader finds the value that it found before, and memory sees the
//! same stores in an order that the assumptions allow.
//! Legal when: the instruction shares no register or memory with those that it passes; on a path where it is new, it is harmless and its result
//! is dead; and on a path where it is gone, it had no effect and its result was dead.

use smallvec::SmallVec;
use std::sync::Arc;
use tdopt_asm::machine::{Flow, RegSet, Target};
use tdopt_ir::alias::{Location, must_precede};
use tdopt_ir::analysis::cfg::Cfg;
use tdopt_ir::analysis::liveness::Liveness;
use tdopt_ir::{BlockId, BlockMap, Flags, Function, Inst, Memory, Var};

/// The most blocks and instructions that may lie between the two ends of a move.
const MOST_BETWEEN: (usize, usize) = (6, 48);

/// What is known of a function while its instructions move. Its control flow stays.
pub(super) struct Map<'t> {
    pub target: &'t Target,
    pub cfg: Arc<Cfg>,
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

    /// The route's two blocks with an instruction moved up, from `index` in the second to `place` in the first.
    pub fn hoist(
        &self,
        function: &Function,
        route: &Route,
        index: usize,
        place: usize,
    ) -> Option<[Vec<Inst>; 2]> {
        let (target, upper, lower) = (
            self.target,
            &function[route.from].insts,
            &function[route.to].insts,
        );
        let inst = Some(&lower[index]).filter(|inst| is_mobile(target, function, inst))?;
        let passed = upper[place..]
            .iter()
            .chain(function.insts_in(&route.between))
            .chain(&lower[..index]);
        let is_certain = route.is_certain && passed.clone().all(|other| other.transfer.is_none());
        let is_legal = (is_certain || is_harmless(target, inst))
            && !route.escaping.intersects(inst.own_writes(target))
            && passed
                .clone()
                .all(|other| are_independent(target, inst, other, [other, inst]));
        is_legal.then(|| {
            let (mut upper, mut lower) = (upper.clone(), lower.clone());
            upper.insert(place, lower.remove(index));
            [upper, lower]
        })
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

/// Whether `inst`, which comes before `insts`, may come after them.
pub(super) fn can_sink(target: &Target, inst: &Inst, insts: &[Inst]) -> bool {
    insts.iter().all(|other| {
        other.transfer.is_none() && are_independent(target, inst, other, [inst, other])
    })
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

/// `order` has the two as they now stand.
fn are_independent(target: &Target, moved: &Inst, other: &Inst, order: [&Inst; 2]) -> bool {
    let (changed, writes) = (other.disturbed(target), moved.own_writes(target));
    !changed.intersects(moved.own_reads(target) | writes)
        && !other.reads(target).intersects(writes)
        && !must_keep_order(target, moved, other, order)
}

/// Whether anything but a register orders the two.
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
