//! Chooses the private slots that become virtual registers.

use crate::analysis::privacy::frame_bytes;
use crate::{Flags, Function, Memory};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::ops::Range;
use tdopt_asm::machine::{RegSet, Target};

/// The most slots times blocks, since liveness takes that much room. Slots past these many would only
/// be spilled again.
const MOST_PAIRS: usize = 1 << 17;
const FEWEST_SLOTS: usize = 48;

/// The size of each, by its offset. A slot qualifies if every access to its bytes moves just those to or from one of `integers`.
pub(super) fn choose(target: &Target, function: &Function, integers: RegSet) -> BTreeMap<i32, u8> {
    let mut owners: FxHashMap<i32, Option<(i32, u8)>> = FxHashMap::default();
    let private = || {
        function
            .insts()
            .filter(|inst| matches!(inst.memory, Memory::Private(_)))
            .filter_map(|inst| Some((inst, frame_bytes(target, inst)?)))
    };
    for (inst, bytes) in private() {
        let info = target.info(inst.opcode);
        let is_integer = |var: crate::Var| {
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
    for bytes in coldest(target, function) {
        owners.extend(bytes.map(|byte| (byte, None)));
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
    owners.into_values().flatten().collect()
}

/// The slots that a large function leaves in memory. Saves are never among them.
fn coldest(target: &Target, function: &Function) -> impl Iterator<Item = Range<i32>> + use<> {
    let mut weights = BTreeMap::<(i32, i32), f32>::new();
    for (_, block) in function.laid_out() {
        for inst in block
            .insts
            .iter()
            .filter(|inst| matches!(inst.memory, Memory::Private(_)))
        {
            let is_save = inst.flags.has(Flags::SAVE | Flags::RESTORE);
            let bytes = frame_bytes(target, inst).unwrap_or_default();
            *weights.entry((bytes.start, bytes.end)).or_default() +=
                if is_save { f32::INFINITY } else { block.weight };
        }
    }
    let mut slots = Vec::from_iter(weights);
    slots.sort_by(|a, b| b.1.total_cmp(&a.1));
    let rest = slots
        .into_iter()
        .skip(FEWEST_SLOTS.max(MOST_PAIRS / function.order.len()));
    rest.filter(|slot| slot.1.is_finite())
        .map(|((start, end), _)| start..end)
}
