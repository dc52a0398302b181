//! Finds the wipes of a frame that go through a pointer or a call.

use super::cfg::Cfg;
use super::frame::{Frame, State};
use super::privacy::frame_bytes;
use super::summary::Summary;
use crate::{Flags, Function, Inst, Memory, Var, constant};
use rustc_hash::FxHashMap;
use std::ops::Range;
use tdopt_asm::Source;
use tdopt_asm::machine::{Reg, Target};

/// A smaller number beside an address is taken for a flag, not a size.
const SMALLEST_SECRET: u64 = 8;

pub(super) fn stores_zero(target: &Target, inst: &Inst) -> bool {
    let info = target.info(inst.opcode);
    let is_zero = |var: Var| constant::hardwired(target, var) == Some(0);
    info.stores && info.moved(&inst.operands, 0).any(|each| is_zero(each.1))
}

fn is_shared_store(target: &Target, inst: &Inst) -> bool {
    target.info(inst.opcode).stores && inst.memory == Memory::Shared
}

/// Each store to an address that is not known, and whether it stores zero.
fn shared_stores<'f>(
    target: &Target,
    function: &'f Function,
    frame: Option<&Frame>,
) -> Vec<(&'f Inst, bool)> {
    let is_store = |inst: &Inst| is_shared_store(target, inst);
    let mut stores = Vec::new();
    for (id, block) in function
        .laid_out()
        .filter(|each| each.1.insts.iter().any(is_store))
    {
        let mut state = frame.and_then(|frame| frame.states[id].clone());
        for inst in &block.insts {
            if is_store(inst) {
                let mut data = target.info(inst.opcode).moved(&inst.operands, 0);
                let holds_zero = state
                    .as_ref()
                    .is_some_and(|state| data.any(|each| state.number(each.1) == Some(0)));
                stores.push((inst, holds_zero || stores_zero(target, inst)));
            }
            state.iter_mut().for_each(|state| state.step(target, inst));
        }
    }
    stores
}

/// Whether all that a function stores outside its frame is zeros, which are volatile or held by inline assembly.
pub(super) fn only_clears(target: &Target, function: &Function, frame: Option<&Frame>) -> bool {
    let mut stores = function
        .insts()
        .filter(|inst| is_shared_store(target, inst))
        .peekable();
    stores.peek().is_some()
        && (stores.all(|store| !store.flags.has(Flags::PLAIN))
            || function.insts().any(Inst::is_assembly))
        && shared_stores(target, function, frame)
            .iter()
            .all(|store| store.1)
}

pub(super) fn is_indirect(
    target: &Target,
    source: &Source,
    function: &Function,
    cfg: &Cfg,
    frame: &Frame,
    summaries: &[Summary],
) -> bool {
    let is_named = |inst: &Inst| {
        inst.transfer.is_some()
            && inst
                .symbols()
                .any(|each| source.symbols[each.symbol].may_wipe())
    };
    let is_volatile = |inst: &Inst| {
        let base = inst.address(target).map(|address| address.0);
        inst.flags.has(Flags::VOLATILE)
            && base.is_none_or(|base| constant::hardwired(target, base).is_none())
    };
    let clears_volatile = || {
        shared_stores(target, function, Some(frame))
            .iter()
            .any(|&(store, is_zero)| is_zero && is_volatile(store))
    };
    frame.escapes
        && (function.insts().any(is_named)
            || (function.insts().any(is_volatile) && clears_volatile())
            || shows_frame_to_barrier(target, source, function, frame)
            || ends_by_clearing(target, function, cfg, frame, summaries))
}

/// Whether an empty `asm` takes an address in the frame. It is there to keep the stores before it.
fn shows_frame_to_barrier(
    target: &Target,
    source: &Source,
    function: &Function,
    frame: &Frame,
) -> bool {
    let is_empty = |inst: &Inst| {
        let text = inst.origin.and_then(|origin| source.assembly(origin));
        text.is_some_and(|text| text.instructions == 0)
    };
    let blocks = function.laid_out();
    blocks
        .filter(|(_, block)| block.insts.iter().any(Inst::is_assembly))
        .filter_map(|(id, block)| Some((frame.states[id].clone()?, block)))
        .any(|(mut state, block)| {
            block.insts.iter().any(|inst| {
                let mut given = inst.roles().reads.iter();
                let shows = given.any(|reg| state.address(reg).is_some()) && is_empty(inst);
                state.step(target, inst);
                shows
            })
        })
}

/// Whether the last use of some bytes of the frame is a call that looks as if it cleared them.
fn ends_by_clearing(
    target: &Target,
    function: &Function,
    cfg: &Cfg,
    frame: &Frame,
    summaries: &[Summary],
) -> bool {
    let mut cleared: Vec<Range<i32>> = Vec::new();
    for &id in &cfg.order {
        let Some(mut state) = frame.states[id].clone() else {
            continue;
        };
        let mut numbers = FxHashMap::<Reg, u64>::default();
        for inst in &function[id].insts {
            let derived = state
                .derived(target, inst)
                .filter(|each| each.0 != target.stack_pointer());
            if let Some(used) = frame_bytes(target, inst)
                .map(|bytes| bytes.start)
                .or(derived.map(|each| each.2))
            {
                cleared.retain(|bytes| !bytes.contains(&used));
            }
            cleared.extend(
                inst.is_call()
                    .then(|| cleared_by(target, inst, &state, &numbers, summaries))
                    .flatten(),
            );
            let number =
                constant::result(target, inst, |var| numbers.get(&var.physical()?).copied());
            numbers.retain(|reg, _| !inst.writes(target).contains(*reg));
            numbers.extend(inst.result(target).and_then(Var::physical).zip(number));
            state.step(target, inst);
        }
    }
    !cleared.is_empty()
}

/// The bytes of a call that is given an address and a size, perhaps with a zero between; or of one to a
/// routine that only clears.
fn cleared_by(
    target: &Target,
    call: &Inst,
    state: &State,
    numbers: &FxHashMap<Reg, u64>,
    summaries: &[Summary],
) -> Option<Range<i32>> {
    let transfer = call.transfer.as_ref()?;
    let given = transfer
        .stated
        .map_or(target.isa.convention.arguments, |call| call.arguments);
    let mut arguments = (given & target.banked).iter();
    let start = state.address(arguments.next()?)?;
    if let Some(callee) = transfer.callee {
        return summaries[callee.index()].wipes.then_some(start..start + 1);
    }
    let mut next = || numbers.get(&arguments.next()?).copied();
    let size = next().and_then(|second| if second == 0 { next() } else { Some(second) })?;
    let is_last = transfer.stated.is_none() || arguments.next().is_none();
    (is_last && (SMALLEST_SECRET..=start.unsigned_abs().into()).contains(&size) && start < 0)
        .then(|| start..start + size as i32)
}
