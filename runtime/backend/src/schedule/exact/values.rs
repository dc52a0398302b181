//! A region's values, apart from the registers that hold them. Those that are born and die in the
//! region become virtual, so that only true dependences order them, and get registers afterwards.

use crate::schedule::blocks::Registers;
use crate::schedule::rename;
use smallvec::SmallVec;
use tdopt_asm::machine::{BARRIER, Reg, RegSet, Target};
use tdopt_ir::{Function, Inst, Var, idiom};

/// Further banks share the last count, which only makes the limits less exact.
pub(super) const BANKS: usize = 3;

pub(super) struct LiveRange {
    reg: Reg,
    /// The registers that it may have; none if it must keep its own.
    allowed: RegSet,
    /// `None` if its register is not one that others could use.
    pub bank: Option<usize>,
    /// `None` if it is there at the start.
    pub def: Option<u32>,
    /// The instructions that read or update it, in order.
    pub users: SmallVec<[u32; 4]>,
    pub outlives: bool,
    operands: SmallVec<[(u32, u8); 4]>,
}

pub(super) struct Values {
    pub each: Vec<LiveRange>,
    /// The region, with a virtual register for each value that may have another.
    pub insts: Vec<Inst>,
    /// How many registers of each bank the values share.
    pub room: [i32; BANKS],
    pool: RegSet,
}

impl Values {
    /// The same registers for all.
    pub fn fixed(insts: &[Inst]) -> Values {
        Values {
            each: Vec::new(),
            insts: timed(insts),
            room: [0; BANKS],
            pool: RegSet::EMPTY,
        }
    }

    pub fn new(target: &Target, function: &Function, insts: &[Inst], around: &Registers) -> Values {
        let (last, live) = (&insts[insts.len() - 1], around.live[insts.len() - 1]);
        let (body, ending) = if last.is_boundary() {
            (&insts[..insts.len() - 1], last.live_before(target, live))
        } else {
            (insts, live)
        };
        let barred = function.reserved | RegSet::of(target.stack_pointer());
        let (mut each, untouched) = find(target, body, ending | barred);
        let movable = each.iter_mut().filter(|value| barred.contains(value.reg));
        movable.for_each(|value| value.allowed = RegSet::EMPTY);
        let movable = each.iter().filter(|value| !value.allowed.is_empty());
        let pool = (around.spare | movable.map(|value| value.reg).collect()) - untouched;
        let bank = |reg: Reg| idiom::bank(target, function, reg.into()).map(|at| at.min(BANKS - 1));
        let (mut room, mut insts) = ([0; BANKS], timed(insts));
        pool.iter().filter_map(bank).for_each(|at| room[at] += 1);
        for (number, value) in (Var::FIRST_VIRTUAL..).zip(&mut each) {
            value.bank = bank(value.reg).filter(|_| pool.contains(value.reg));
            for &(node, slot) in value.operands.iter().filter(|_| !value.allowed.is_empty()) {
                insts[node as usize].operands[usize::from(slot)] = Var(number).into();
            }
        }
        Values {
            each,
            insts,
            room,
            pool,
        }
    }

    /// Gives registers to `arranged`, which holds the instructions in `order`.
    pub fn assign(&self, target: &Target, arranged: &[Inst], order: &[u32]) -> Option<Vec<Inst>> {
        let mut places = vec![0; order.len()];
        for (place, &node) in order.iter().enumerate() {
            places[node as usize] = place;
        }
        // A value needs its register after each of these instructions.
        let span = |value: &LiveRange| {
            let start = value.def.map_or(0, |def| places[def as usize]);
            let ends = value.users.iter().map(|&user| {
                let inst = &self.insts[user as usize];
                let is_tied = |&(node, slot): &(u32, u8)| {
                    node == user && target.info(inst.opcode).def_slots >> slot & 1 != 0
                };
                let is_held = target.info(inst.opcode).record.has_distinct_outputs
                    || value.operands.iter().any(is_tied);
                places[user as usize] + usize::from(is_held)
            });
            let end = ends.fold(start + usize::from(value.def.is_some()), usize::max);
            start..if value.outlives { order.len() } else { end }
        };
        let mut fixed = vec![RegSet::EMPTY; order.len()];
        let mut movable = Vec::new();
        for value in &self.each {
            if value.allowed.is_empty() {
                let busy = fixed[span(value)].iter_mut();
                busy.for_each(|busy| busy.insert(value.reg));
            } else {
                movable.push((span(value), value));
            }
        }
        movable.sort_by_key(|each| each.0.start);
        [true, false].into_iter().find_map(|prefers_own| {
            let (mut busy, mut assigned) = (fixed.clone(), arranged.to_vec());
            for (span, value) in &movable {
                let taken = busy[span.clone()].iter();
                let free = taken.fold(value.allowed & self.pool, |free, &busy| free - busy);
                let reg = if prefers_own && free.contains(value.reg) {
                    value.reg
                } else {
                    // The register that is spoken for soonest is of least use to later values.
                    let mut claimed = fixed[span.end..].iter().map(|&busy| busy & free);
                    let tightest = claimed.find(|claimed| !claimed.is_empty());
                    tightest.unwrap_or(free).iter().next()?
                };
                busy[span.clone()]
                    .iter_mut()
                    .for_each(|busy| busy.insert(reg));
                for &(node, slot) in &value.operands {
                    assigned[places[node as usize]].operands[usize::from(slot)] = reg.into();
                }
            }
            Some(assigned)
        })
    }
}

/// Text that is not understood has no timing, and can only end a region.
fn timed(insts: &[Inst]) -> Vec<Inst> {
    insts
        .iter()
        .filter(|inst| inst.opcode != BARRIER)
        .cloned()
        .collect()
}

/// Returns the values, and the registers of `ending` that none of them has.
fn find(target: &Target, insts: &[Inst], ending: RegSet) -> (Vec<LiveRange>, RegSet) {
    let mut values: Vec<LiveRange> = Vec::new();
    let mut current = [usize::MAX; 128];
    let born = |reg: Reg, def: Option<u32>, allowed: RegSet| LiveRange {
        reg,
        allowed,
        bank: None,
        def,
        users: SmallVec::new(),
        outlives: false,
        operands: SmallVec::new(),
    };
    for (node, inst) in (0..).zip(insts) {
        let info = target.info(inst.opcode);
        let note = |value: &mut LiveRange, slots: u8, hidden: RegSet| {
            for slot in (0..inst.operands.len()).filter(|slot| slots >> slot & 1 != 0) {
                if inst.operands[slot].reg() == Some(value.reg) {
                    value.allowed &= rename::allowed(target, inst, slot);
                    value.operands.push((node, slot as u8));
                }
            }
            if hidden.contains(value.reg) {
                value.allowed = RegSet::EMPTY;
            }
        };
        for reg in inst.own_reads(target).iter() {
            if current[reg.index()] == usize::MAX {
                current[reg.index()] = values.len();
                values.push(born(reg, None, RegSet::EMPTY));
            }
            let value = &mut values[current[reg.index()]];
            value.users.push(node);
            note(value, info.use_slots, info.implicit_uses);
        }
        for reg in inst.own_writes(target).iter() {
            let is_tied =
                |slot| inst.is_tied(target, slot) && inst.operands[slot].reg() == Some(reg);
            // Accesses can pass an increment only while it keeps its register.
            let is_increment = inst
                .sum(target)
                .is_some_and(|sum| sum.0 == sum.1 && sum.0 == reg.into())
                && values[current[reg.index()]].def.is_none();
            if !is_increment && !inst.def_slots(target).any(is_tied) {
                current[reg.index()] = values.len();
                values.push(born(reg, Some(node), target.variable_registers));
            }
            note(
                &mut values[current[reg.index()]],
                info.def_slots,
                info.implicit_defs,
            );
        }
    }
    let mut untouched = RegSet::EMPTY;
    for reg in ending.iter() {
        match values.get_mut(current[reg.index()]) {
            Some(value) => (value.outlives, value.allowed) = (true, RegSet::EMPTY),
            None => untouched.insert(reg),
        }
    }
    (values, untouched)
}
