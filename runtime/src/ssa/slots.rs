//! Chooses the private slots that become virtual registers.

use crate::analysis::cfg::Cfg;
use crate::analysis::privacy::frame_bytes;
use crate::ir::{Function, Inst, Memory, constant};
use crate::machine::{RegSet, Target};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;

pub(super) struct Slots {
    /// The size of each, by its offset.
    pub sizes: BTreeMap<i32, u8>,
    /// The statements that store a constant which nothing reads, and so must stay.
    pub wipes: FxHashSet<Option<u32>>,
}

/// A slot qualifies if every access to its bytes moves just those to or from one of `integers`.
pub(super) fn choose(target: &Target, function: &Function, cfg: &Cfg, integers: RegSet) -> Slots {
    let mut owners: FxHashMap<i32, Option<(i32, u8)>> = FxHashMap::default();
    let private = || {
        function
            .insts()
            .filter(|inst| matches!(inst.memory, Memory::Private(_)))
            .filter_map(|inst| Some((inst, frame_bytes(target, inst)?)))
    };
    for (inst, bytes) in private() {
        let info = target.info(inst.opcode);
        let is_integer = |var: crate::ir::Var| {
            var.physical().is_some_and(|reg| {
                integers.contains(reg) || (info.stores && target.isa[reg].constant.is_some())
            })
        };
        let is_plain = !info.moves.is_empty()
            && info
                .moved(&inst.operands, bytes.start)
                .all(|(_, var, _)| is_integer(var));
        for (each, _, offset) in info.moved(&inst.operands, bytes.start).filter(|_| is_plain) {
            for byte in offset..offset + i32::from(each.bytes) {
                let owner = owners.entry(byte).or_insert(Some((offset, each.bytes)));
                *owner = owner.filter(|&owner| owner == (offset, each.bytes));
            }
        }
        owners.extend(bytes.filter(|_| !is_plain).map(|byte| (byte, None)));
    }
    // An instruction is promoted whole or not at all. Each round but the last gives up a slot.
    let mut has_shrunk = true;
    while std::mem::take(&mut has_shrunk) {
        for (_, bytes) in private() {
            let owned = bytes.clone().filter(|byte| owners[byte].is_some()).count();
            if owned != 0 && owned != bytes.len() {
                owners.extend(bytes.map(|byte| (byte, None)));
                has_shrunk = true;
            }
        }
    }
    let sizes: BTreeMap<i32, u8> = owners.into_values().flatten().collect();
    Slots {
        wipes: wipes(target, function, cfg, &sizes),
        sizes,
    }
}

fn wipes(
    target: &Target,
    function: &Function,
    cfg: &Cfg,
    sizes: &BTreeMap<i32, u8>,
) -> FxHashSet<Option<u32>> {
    let slots_of = |inst: &Inst| {
        let bytes = frame_bytes(target, inst).filter(|_| matches!(inst.memory, Memory::Private(_)));
        sizes.range(bytes.unwrap_or(0..0)).map(|slot| *slot.0)
    };
    let mut wipes = FxHashSet::default();
    let mut visited = vec![0; function.blocks.len()];
    let mut search = 0;
    for &id in &cfg.order {
        let insts = &function[id].insts;
        let mut constants = RegSet::EMPTY;
        for (place, inst) in insts.iter().enumerate() {
            let info = target.info(inst.opcode);
            let is_constant = |var: crate::ir::Var| {
                constant::hardwired(target, var).is_some()
                    || var.physical().is_some_and(|reg| constants.contains(reg))
            };
            let stores_constant = info.stores
                && !inst.flags.has(crate::ir::Flags::SPILL)
                && info
                    .moved(&inst.operands, 0)
                    .all(|(_, var, _)| is_constant(var));
            for slot in slots_of(inst).filter(|_| stores_constant) {
                // Whether the first access to the slot among these is a load.
                let first_access = |insts: &[Inst]| {
                    insts
                        .iter()
                        .find(|each| slots_of(each).any(|other| other == slot))
                        .map(|each| target.info(each.opcode).loads)
                };
                search += 1;
                let mut work = vec![(id, place + 1)];
                let is_read = loop {
                    let Some((block, start)) = work.pop() else {
                        break false;
                    };
                    match first_access(&function[block].insts[start..]) {
                        Some(true) => break true,
                        Some(false) => {}
                        None => work.extend(
                            function[block]
                                .successors()
                                .filter(|next| {
                                    std::mem::replace(&mut visited[next.index()], search) != search
                                })
                                .map(|next| (next, 0)),
                        ),
                    }
                };
                wipes.extend((!is_read).then_some(inst.origin));
            }
            let is_known = info.is_pure && (inst.own_reads(target) - constants).is_empty();
            constants = if is_known {
                constants | inst.own_writes(target)
            } else {
                constants - inst.writes(target)
            };
        }
    }
    wipes
}
