//! Simplifies each block: the description's rules, copies, reloads, and a jump to the next line.

use super::dce;
use crate::passes::Context;
use crate::passes::rules::{self, Code, Match};
use smallvec::SmallVec;
use tdopt_asm::Author;
use tdopt_asm::machine::{Flow, MAX_OPERANDS, Node, Reg, RegSet, Target};
use tdopt_ir::alias::{Base, Location};
use tdopt_ir::analysis::liveness::Liveness;
use tdopt_ir::constant::{self, Steps};
use tdopt_ir::{Flags, Function, Inst, Var, cost, idiom};

/// The version of a register that the block has not written.
const ENTERING: u32 = u32::MAX;
/// Rules cannot go round in a circle, but a change may enable one above it, and so on up the block.
const MOST_ROUNDS: usize = 4;
const REMEMBERED_ACCESSES: usize = 16;

pub(in crate::passes) fn peephole(cx: &mut Context, function: &mut Function) -> bool {
    let target = cx.target;
    // Such a jump may be an entry of a table.
    let has_lost_jumps =
        function.terms.author != Author::Unknown && remove_jumps_to_next(cx, function);
    let liveness = Liveness::new(target, function);
    let mut walk = Walk {
        target,
        slots: Vec::new(),
        current: [ENTERING; 128],
        last_read: [0; 128],
        remembered: Vec::new(),
        has_changed: false,
    };
    let (mut live, mut has_changed) = (Vec::new(), false);
    for index in 0..function.order.len() {
        let id = function.order[index];
        for _ in 0..MOST_ROUNDS {
            liveness.after_each(target, function, id, &mut live);
            let mut insts = std::mem::take(&mut function[id].insts);
            for (inst, &live) in insts.drain(..).zip(&live) {
                walk.visit(cx, function, inst, live);
            }
            insts.extend(
                walk.slots
                    .drain(..)
                    .filter(|slot| !slot.is_deleted)
                    .map(|slot| slot.inst),
            );
            function[id].insts = insts;
            (walk.current, walk.last_read) = ([ENTERING; 128], [0; 128]);
            walk.remembered.clear();
            if !std::mem::take(&mut walk.has_changed) {
                break;
            }
            has_changed = true;
        }
    }
    let liveness = if has_changed {
        Liveness::new(target, function)
    } else {
        liveness
    };
    dce::remove_dead(cx, function, liveness, |_| true) || has_changed || has_lost_jumps
}

fn remove_jumps_to_next(cx: &mut Context, function: &mut Function) -> bool {
    let mut has_changed = false;
    for place in 1..function.order.len() {
        let (id, following) = (function.order[place - 1], function.order[place]);
        let block = &mut function[id];
        let is_idle = |last: &mut Inst| {
            last.destination() == Some(following)
                && !last.is_fixed()
                && last.own_writes(cx.target).is_empty()
        };
        if let Some(jump) = block.insts.pop_if(is_idle) {
            block.next = Some(following);
            cx.note("jumps to the next line removed", jump.origin);
            has_changed = true;
        }
    }
    has_changed
}

struct Slot {
    inst: Inst,
    /// The version of the register that each operand reads.
    sources: [u32; MAX_OPERANDS],
    /// Its only result, and that register's version before.
    result: Option<(Reg, u32)>,
    readers: u32,
    constant: Option<u64>,
    is_deleted: bool,
}

/// A place in memory whose whole value a register also holds.
struct Remembered {
    place: Location,
    holder: (Reg, u32),
}

/// A block, rewritten up to some instruction. A register's version is the slot that last wrote it.
struct Walk<'t> {
    target: &'t Target,
    slots: Vec<Slot>,
    current: [u32; 128],
    /// One more than the last slot that read each register.
    last_read: [u32; 128],
    remembered: Vec<Remembered>,
    has_changed: bool,
}

/// The walk with the instruction that comes next.
struct Rooted<'w> {
    walk: &'w Walk<'w>,
    root: &'w Inst,
}

const ROOT: Node = Node(u32::MAX);

impl Code for Rooted<'_> {
    fn inst(&self, node: Node) -> &Inst {
        self.walk
            .slots
            .get(node.0 as usize)
            .map_or(self.root, |slot| &slot.inst)
    }

    fn producer(&self, node: Node, slot: usize) -> Option<Node> {
        let (version, reg) = (
            self.version(node, slot),
            self.inst(node).operands[slot].reg(),
        );
        let found = self.walk.slots.get(version as usize)?;
        (found.result.map(|result| result.0) == reg && !found.is_deleted).then_some(Node(version))
    }

    fn constant(&self, node: Node, slot: usize) -> Option<u64> {
        self.walk.slots[self.producer(node, slot)?.0 as usize].constant
    }

    fn version(&self, node: Node, slot: usize) -> u32 {
        match self.walk.slots.get(node.0 as usize) {
            Some(earlier) => earlier.sources[slot],
            None => self.root.operands[slot]
                .reg()
                .map_or(ENTERING, |reg| self.walk.current[reg.index()]),
        }
    }
}

impl Walk<'_> {
    fn visit(&mut self, cx: &mut Context, function: &Function, mut inst: Inst, live: RegSet) {
        let target = self.target;
        if inst.is_fixed() || inst.own_writes(target).intersects(function.reserved) {
            return self.push(inst);
        }
        // What no later instruction reads in its present version.
        let ending = inst.own_writes(target) | (target.variable_registers - live);
        self.bypass_copies(cx, function, &mut inst, ending);
        if let Some(copy) = self.reload_as_copy(function, &inst) {
            self.change(cx, "reloads removed", &inst);
            inst = copy.at(inst.origin);
        }
        let code = Rooted {
            walk: self,
            root: &inst,
        };
        if let Some((rule, steps, dying)) =
            rules::first_match(target, function, &code, ROOT, |found| {
                self.weigh(function, &inst, ending, found)
            })
        {
            self.change(cx, rule, &inst);
            dying.into_iter().for_each(|node| self.delete(node));
            return steps.into_iter().for_each(|step| self.push(step));
        }
        match inst
            .copied(target)
            .and_then(|(to, from)| Some((to.physical()?, from.physical()?)))
        {
            Some((to, from)) if to == from => self.change(cx, "self-moves removed", &inst),
            Some((to, from))
                if ending.contains(from) && self.redirect_result(function, from, to) =>
            {
                self.change(cx, "copies removed", &inst)
            }
            _ => self.push(inst),
        }
    }

    fn change(&mut self, cx: &mut Context, kind: &'static str, inst: &Inst) {
        cx.note(kind, inst.origin);
        self.has_changed = true;
    }

    /// Reads a copy's source in place of its destination, where that is the copy's last reader.
    fn bypass_copies(
        &mut self,
        cx: &mut Context,
        function: &Function,
        inst: &mut Inst,
        ending: RegSet,
    ) {
        let (target, record) = (self.target, self.target.info(inst.opcode).record);
        for slot in inst.use_slots(target) {
            let Some(reg) = inst.operands[slot]
                .reg()
                .filter(|&reg| ending.contains(reg))
            else {
                continue;
            };
            let Some(copy) = self
                .slots
                .get(self.current[reg.index()] as usize)
                .filter(|each| {
                    each.result.is_some_and(|result| result.0 == reg) && !each.inst.is_fixed()
                })
            else {
                continue;
            };
            let Some(from) = copy
                .inst
                .copied(target)
                .and_then(|(_, from)| from.physical())
            else {
                continue;
            };
            let is_intact = copy.inst.use_slots(target).all(|each| {
                copy.inst.operands[each].reg() != Some(from)
                    || copy.sources[each] == self.current[from.index()]
            });
            let is_rigid = record.has_fixed_registers
                || record.has_distinct_outputs
                || inst.is_tied(target, slot)
                || target.info(inst.opcode).flow == Flow::Jump;
            if is_intact && !is_rigid && target.allowed(inst.opcode, slot).contains(from) {
                let mut new = inst.clone();
                new.operands[slot] = from.into();
                if new.size(target, function.features)
                    <= inst.size(target, function.features)
                        + if copy.readers == 0 {
                            copy.inst.size(target, function.features)
                        } else {
                            0
                        }
                {
                    self.change(cx, "copies bypassed", inst);
                    *inst = new;
                }
            }
        }
    }

    /// Makes the instruction that wrote `from` write `to`, if nothing since has touched either.
    fn redirect_result(&mut self, function: &Function, from: Reg, to: Reg) -> bool {
        let (target, version, overwritten) = (
            self.target,
            self.current[from.index()],
            self.current[to.index()],
        );
        let is_untouched = self.last_read[to.index()] <= version.saturating_add(1)
            && (overwritten == ENTERING || overwritten < version);
        let Some(producer) = self
            .slots
            .get_mut(version as usize)
            .filter(|each| each.readers == 0 && is_untouched && !each.inst.is_fixed())
        else {
            return false;
        };
        let (Some((slot, _)), Some((_, previous))) = (
            target.info(producer.inst.opcode).result,
            producer.result.filter(|result| result.0 == from),
        ) else {
            return false;
        };
        let (slot, record) = (usize::from(slot), &target.isa[producer.inst.opcode]);
        let is_rigid = record.has_fixed_registers
            || record.has_distinct_outputs
            || producer.inst.is_tied(target, slot)
            || function.reserved.contains(from);
        if is_rigid || !target.allowed(producer.inst.opcode, slot).contains(to) {
            return false;
        }
        producer.inst.operands[slot] = to.into();
        producer.result = Some((to, overwritten));
        (self.current[from.index()], self.current[to.index()]) = (previous, version);
        true
    }

    /// The rule's name, its replacement and the instructions that it frees, if that is no worse.
    fn weigh(
        &self,
        function: &Function,
        root: &Inst,
        ending: RegSet,
        found: Match,
    ) -> Option<(&'static str, Steps, SmallVec<[u32; 4]>)> {
        let target = self.target;
        let is_still_read = |version: u32| {
            found.inputs.iter().any(|input| {
                input.1 == version
                    && found
                        .replacement
                        .iter()
                        .any(|step| step.uses(target).any(|var| var == input.0))
            })
        };
        let mut dying: SmallVec<[u32; 4]> = SmallVec::new();
        let constants = root
            .use_slots(target)
            .filter_map(|slot| Rooted { walk: self, root }.producer(ROOT, slot))
            .filter(|node| self.slots[node.0 as usize].constant.is_some());
        for (Node(version), reader) in found
            .producers
            .iter()
            .copied()
            .chain(constants.map(|node| (node, ROOT)))
        {
            let slot = &self.slots[version as usize];
            let is_last_read = slot.result.is_some_and(|(reg, _)| {
                ending.contains(reg) || self.current[reg.index()] != version
            });
            let has_no_other_reader = if reader == ROOT {
                slot.readers == 0
            } else {
                slot.readers == 1 && dying.contains(&reader.0)
            };
            let reads_once = reader != ROOT
                || root
                    .uses(target)
                    .filter(|var| var.physical() == slot.result.map(|result| result.0))
                    .count()
                    == 1;
            let is_free = target.info(slot.inst.opcode).is_pure
                && slot.inst.is_removable(target)
                && !slot.inst.own_writes(target).intersects(function.reserved);
            if is_last_read
                && has_no_other_reader
                && reads_once
                && is_free
                && !is_still_read(version)
                && !dying.contains(&version)
            {
                dying.push(version);
            }
        }
        let is_available = |&(var, version): &(Var, u32)| {
            let mut now = var
                .physical()
                .map_or(ENTERING, |reg| self.current[reg.index()]);
            while dying.contains(&now) {
                now = self.slots[now as usize]
                    .result
                    .map_or(ENTERING, |result| result.1);
            }
            now == version
                || !found
                    .replacement
                    .iter()
                    .any(|step| step.uses(target).any(|each| each == var))
        };
        let old = || {
            dying
                .iter()
                .map(|&version| &self.slots[version as usize].inst)
                .chain([root])
        };
        let measure = |insts: &mut dyn Iterator<Item = &Inst>| {
            insts.fold((0.0, 0), |sum, inst| {
                (
                    sum.0 + cost::cycles(target, inst.opcode),
                    sum.1 + inst.size(target, function.features),
                )
            })
        };
        let (before, after) = (measure(&mut old()), measure(&mut found.replacement.iter()));
        let is_unchanged = old().all(|inst| inst.origin == root.origin)
            && old().count() == found.replacement.len()
            && old().zip(&found.replacement).all(|(a, b)| a.is_same_as(b));
        (found.inputs.iter().all(is_available)
            && after.0 <= before.0
            && after.1 <= before.1
            && !is_unchanged)
            .then_some((found.rule.name, found.replacement, dying))
    }

    fn delete(&mut self, version: u32) {
        let slot = &mut self.slots[version as usize];
        slot.is_deleted = true;
        let (result, sources, read) = (slot.result, slot.sources, slot.inst.use_slots(self.target));
        for source in read.map(|each| sources[each]) {
            if let Some(source) = self.slots.get_mut(source as usize) {
                source.readers -= 1;
            }
        }
        if let Some((reg, _)) = result {
            while let Some(gone) = self
                .slots
                .get(self.current[reg.index()] as usize)
                .filter(|each| each.is_deleted)
            {
                self.current[reg.index()] = gone.result.map_or(ENTERING, |result| result.1);
            }
        }
    }

    /// The place and register of an access that moves one whole register and may be merged.
    fn whole_move(&self, inst: &Inst) -> Option<(Location, Reg)> {
        let info = self.target.info(inst.opcode);
        let [only] = *info.moves else { return None };
        let reg = inst.operands[usize::from(only.data)].reg()?;
        let is_whole =
            u16::from(only.bytes) * 8 == self.target.isa[reg].width && info.step.is_none();
        (is_whole && inst.is_free_access()).then(|| (self.place(inst), reg))
    }

    fn place(&self, inst: &Inst) -> Location {
        let start = inst.address(self.target).map(|(base, offset)| {
            let version = u64::from(self.current[base.index()]);
            (Base::Value(version << 8 | u64::from(base.0)), offset)
        });
        Location::of(self.target, inst, start)
    }

    fn reload_as_copy(&self, function: &Function, inst: &Inst) -> Option<Inst> {
        if self.remembered.is_empty() || !self.target.info(inst.opcode).loads {
            return None;
        }
        let (place, to) = self.whole_move(inst)?;
        let is_held = |&(reg, version): &(Reg, u32)| self.current[reg.index()] == version;
        let found = self
            .remembered
            .iter()
            .rfind(|each| each.place.is_same_as(&place) && is_held(&each.holder))?;
        idiom::copy(self.target, function, to.into(), found.holder.0.into())
    }

    fn remember(&mut self, inst: &Inst, version: u32) {
        let info = self.target.info(inst.opcode);
        if inst.is_boundary() || info.record.has_side_effects {
            return self.remembered.clear();
        }
        if info.stores && !self.remembered.is_empty() {
            let place = self.place(inst);
            self.remembered
                .retain(|each| !place.may_overlap(&each.place.reloaded()));
        }
        if let Some((place, reg)) = self.whole_move(inst).filter(|each| {
            !inst.flags.has(Flags::SAVE | Flags::RESTORE)
                && (info.stores || self.target.variable_registers.contains(each.1))
        }) {
            if self.remembered.len() == REMEMBERED_ACCESSES {
                self.remembered.remove(0);
            }
            self.remembered.push(Remembered {
                place,
                holder: (
                    reg,
                    if info.stores {
                        self.current[reg.index()]
                    } else {
                        version
                    },
                ),
            });
        }
    }

    fn push(&mut self, inst: Inst) {
        let (target, version) = (self.target, self.slots.len() as u32);
        let info = target.info(inst.opcode);
        if info.accesses_memory() || !self.remembered.is_empty() {
            self.remember(&inst, version);
        }
        let (mut sources, mut are_known) =
            ([ENTERING; MAX_OPERANDS], info.is_pure && !inst.is_fixed());
        for (slot, reg) in inst
            .use_slots(target)
            .filter_map(|slot| Some((slot, inst.operands[slot].reg()?)))
        {
            sources[slot] = self.current[reg.index()];
            are_known &= self.read(reg, version) || target.isa[reg].constant.is_some();
        }
        let hidden = if inst.is_boundary() {
            target.variable_registers
        } else {
            info.implicit_uses
        };
        for reg in hidden.iter() {
            self.read(reg, version);
        }
        let value_of = |var: Var| self.slots.get(self.current[var.index()] as usize)?.constant;
        let constant = if are_known {
            constant::result(target, &inst, value_of)
        } else {
            None
        };
        let written = inst.disturbed(target);
        let result = inst
            .result(target)
            .and_then(Var::physical)
            .filter(|&reg| written == RegSet::of(reg))
            .map(|reg| (reg, self.current[reg.index()]));
        written
            .iter()
            .for_each(|reg| self.current[reg.index()] = version);
        self.slots.push(Slot {
            inst,
            sources,
            result,
            readers: 0,
            constant,
            is_deleted: false,
        });
    }

    /// Whether the register holds a known number.
    #[inline]
    fn read(&mut self, reg: Reg, reader: u32) -> bool {
        self.last_read[reg.index()] = reader + 1;
        self.slots
            .get_mut(self.current[reg.index()] as usize)
            .is_some_and(|source| {
                source.readers += 1;
                source.constant.is_some()
            })
    }
}
