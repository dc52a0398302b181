//! Gives short-lived values the registers that have been idle longest, so that fewer dependences are false.

use super::blocks::Registers;
use smallvec::SmallVec;
use tdopt_asm::machine::{Flow, Reg, RegSet, Target};
use tdopt_ir::{BlockId, BlockMap, Flags, Function, Inst};

/// How far around a value idleness is looked for.
const HORIZON: usize = 16;

struct LocalRange {
    reg: Reg,
    def: usize,
    /// It needs its register after each instruction from `def` up to this one.
    end: usize,
    allowed: RegSet,
    operands: SmallVec<[(u32, u8); 4]>,
}

/// The registers that each block may use while they are dead: those that no caller counts on, and
/// those that are saved on every way to it.
pub struct Spare {
    temporaries: RegSet,
    saved: BlockMap<RegSet>,
}

impl Spare {
    pub fn new(target: &Target, function: &Function) -> Spare {
        let cfg = function.cfg();
        let convention = &target.isa.convention;
        let linked = convention.frame_pointer.into_iter();
        let barred = function.reserved | linked.chain([convention.return_address]).collect();
        let mut saved = function.per_block(RegSet::EMPTY);
        let mut leaving = saved.clone();
        // No loop holds a restore without its save, so the forward edges say all.
        for &id in cfg.order.iter().filter(|_| function.restriction.is_none()) {
            let entering = cfg
                .forward_predecessors(id)
                .map(|from| leaving[from])
                .reduce(|a, b| a & b);
            let mut throughout = entering.unwrap_or_default();
            let mut now = throughout;
            for inst in &function[id].insts {
                if inst.flags.has(Flags::SAVE) {
                    now |= inst.own_reads(target) & convention.preserved;
                } else if inst.flags.has(Flags::RESTORE) {
                    now -= inst.own_writes(target);
                    throughout &= now;
                }
            }
            (saved[id], leaving[id]) = (throughout, now);
        }
        let barred = barred | RegSet::of(convention.stack_pointer);
        saved.values_mut().for_each(|saved| *saved -= barred);
        Spare {
            temporaries: target.call_clobbers - barred,
            saved,
        }
    }

    pub fn throughout(&self, block: BlockId) -> RegSet {
        self.temporaries | self.saved[block]
    }
}

/// Whether an instruction's operands must keep their registers.
fn is_rigid(target: &Target, inst: &Inst) -> bool {
    inst.is_boundary()
        || inst.flags.has(Flags::KEPT | Flags::SAVE | Flags::RESTORE)
        || target.info(inst.opcode).record.has_fixed_registers
}

/// The registers that an operand may be given. A jump through the return address would be a return,
/// and one through a guarded register may land elsewhere.
pub(super) fn allowed(target: &Target, inst: &Inst, slot: usize) -> RegSet {
    let allowed = (target.isa.banks.iter())
        .fold(target.allowed(inst.opcode, slot), |allowed, bank| {
            allowed - bank.unallocated
        });
    let convention = &target.isa.convention;
    let special = convention.guarded_jumps | RegSet::of(convention.return_address);
    match target.info(inst.opcode).flow {
        _ if is_rigid(target, inst) => RegSet::EMPTY,
        Flow::Jump if inst.own_reads(target).intersects(special) => RegSet::EMPTY,
        Flow::Jump => allowed - special,
        _ => allowed,
    }
}

/// `insts` with other registers, if any could change.
pub fn spread(
    target: &Target,
    function: &Function,
    insts: &[Inst],
    &Registers { ref live, spare }: &Registers,
    may_grow: bool,
) -> Option<Vec<Inst>> {
    let values = local_values(target, function, insts, live);
    let pool = values
        .iter()
        .fold(spare, |pool, value| pool | RegSet::of(value.reg));
    let mut busy: Vec<RegSet> = insts
        .iter()
        .zip(live)
        .map(|(inst, &live)| {
            let is_distinct = target.info(inst.opcode).record.has_distinct_outputs;
            let inputs = is_distinct.then(|| inst.own_reads(target));
            live | inst.own_writes(target) | inputs.unwrap_or_default()
        })
        .collect();
    let entering = insts[0].live_before(target, live[0]);
    let mut renamed: Option<Vec<Inst>> = None;
    for value in &values {
        busy[value.def..=value.end]
            .iter_mut()
            .for_each(|busy| busy.remove(value.reg));
        let mut best = busy[value.def..=value.end]
            .iter()
            .fold(value.allowed & pool, |free, &busy| free - busy);
        for distance in 1..=HORIZON {
            let before = match value.def.checked_sub(distance) {
                Some(place) => busy[place],
                None => entering,
            };
            for taken in [
                before,
                busy.get(value.end + distance).copied().unwrap_or_default(),
            ] {
                best = if (best - taken).is_empty() {
                    best
                } else {
                    best - taken
                };
            }
        }
        let keeps_size = |reg: &Reg| {
            let current = renamed.as_deref().unwrap_or(insts);
            may_grow
                || value.operands.iter().all(|&(place, _)| {
                    let (old, mut new) =
                        (&current[place as usize], current[place as usize].clone());
                    value
                        .operands
                        .iter()
                        .filter(|each| each.0 == place)
                        .for_each(|each| new.operands[usize::from(each.1)] = (*reg).into());
                    new.size(target, function.features) <= old.size(target, function.features)
                })
        };
        let chosen = if best.contains(value.reg) {
            value.reg
        } else {
            best.iter().find(keeps_size).unwrap_or(value.reg)
        };
        busy[value.def..=value.end]
            .iter_mut()
            .for_each(|busy| busy.insert(chosen));
        for &(place, slot) in value.operands.iter().filter(|_| chosen != value.reg) {
            renamed.get_or_insert_with(|| insts.to_vec())[place as usize].operands
                [usize::from(slot)] = chosen.into();
        }
    }
    renamed
}

/// The values that are born and die among `insts`, in operands that may change.
fn local_values(
    target: &Target,
    function: &Function,
    insts: &[Inst],
    live: &[RegSet],
) -> Vec<LocalRange> {
    let mut values: Vec<LocalRange> = Vec::with_capacity(insts.len());
    let mut current = [u16::MAX; 128];
    for (place, inst) in insts.iter().enumerate() {
        let info = target.info(inst.opcode);
        let hidden = info.implicit_uses
            | inst
                .transfer
                .as_ref()
                .map_or(RegSet::EMPTY, |transfer| transfer.reads);
        for reg in hidden.iter() {
            if let Some(value) = values.get_mut(usize::from(current[reg.index()])) {
                value.allowed = RegSet::EMPTY;
            }
        }
        let allowed = |slot: usize| allowed(target, inst, slot);
        for slot in inst.use_slots(target) {
            if let Some(value) = inst.operands[slot]
                .reg()
                .and_then(|reg| values.get_mut(usize::from(current[reg.index()])))
            {
                let is_held = inst.is_tied(target, slot) || info.record.has_distinct_outputs;
                value.end = value.end.max(if is_held { place } else { place - 1 });
                value.allowed &= allowed(slot);
                value.operands.push((place as u32, slot as u8));
            }
        }
        info.implicit_defs
            .iter()
            .for_each(|reg| current[reg.index()] = u16::MAX);
        for slot in inst
            .def_slots(target)
            .filter(|&slot| !inst.is_tied(target, slot))
        {
            if let Some(reg) = inst.operands[slot]
                .reg()
                .filter(|&reg| (target.variable_registers - function.reserved).contains(reg))
            {
                current[reg.index()] = values.len() as u16;
                values.push(LocalRange {
                    reg,
                    def: place,
                    end: place,
                    allowed: allowed(slot),
                    operands: SmallVec::from_slice(&[(place as u32, slot as u8)]),
                });
            }
        }
    }
    for reg in live[insts.len() - 1].iter() {
        if let Some(value) = values.get_mut(usize::from(current[reg.index()])) {
            value.allowed = RegSet::EMPTY;
        }
    }
    values.retain(|value| !value.allowed.is_empty());
    values
}
