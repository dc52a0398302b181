//! Removes loads of what a register already holds, and stores that are overwritten unread.
//! Only accesses that the safety contract leaves free take part.

use super::places::{is_fence, locate};
use crate::passes::Context;
use tdopt_asm::machine::{Move, Target};
use tdopt_ir::alias::Location;
use tdopt_ir::analysis::loops::LoopId;
use tdopt_ir::idiom::Emitter;
use tdopt_ir::ssa::{Index, SsaFunction};
use tdopt_ir::{BlockId, BlockMap, Flags, Function, Inst, Var, constant, tuning};

#[derive(Clone, Copy, PartialEq)]
struct Held {
    place: Location,
    /// The register, and how it was extended; `None` if it was stored, and may have other high bits.
    var: Var,
    shape: Option<Move>,
}

/// The register and shape of a free access that moves one integer.
fn single(target: &Target, function: &Function, inst: &Inst) -> Option<(Var, Move)> {
    let info = target.info(inst.opcode);
    let [only] = *info.moves else { return None };
    let var = inst.operands[usize::from(only.data)].used()?;
    let is_usable = function.is_integer(target, var)
        || (info.stores && constant::hardwired(target, var).is_some());
    (is_usable && info.step.is_none() && inst.is_free_access() && !inst.is_fixed())
        .then_some((var, Move { data: 0, ..only }))
}

pub(in crate::passes) fn memory(cx: &mut Context, function: &mut SsaFunction) -> bool {
    let target = cx.target;
    if function
        .insts()
        .all(|inst| single(target, function, inst).is_none())
    {
        return false;
    }
    let (cfg, index) = (function.cfg(), Index::new(target, function));
    let loops = cfg.loops();
    let place_of = |inst: &Inst| {
        target
            .info(inst.opcode)
            .accesses_memory()
            .then(|| locate(target, function, &index, inst))
    };
    let (mut places, mut has_changed) = (function.per_block(Vec::new()), false);
    for (id, block) in function.laid_out() {
        places[id] = block.insts.iter().map(place_of).collect();
    }
    let survives = loops.map(|each| stores_in(target, function, &loops[each].blocks, &places));
    let mut exits: BlockMap<Vec<Held>> = function.per_block(Vec::new());
    for &id in &cfg.order {
        let mut forward = cfg.forward_predecessors(id).map(|from| &exits[from]);
        let mut held = forward.next().cloned().unwrap_or_default();
        forward.for_each(|other| held.retain(|each| other.contains(each)));
        if cfg.is_header(id) {
            let is_natural = |index: LoopId| loops[index].latches.len() == cfg.latches(id).count();
            let stores = loops
                .headed_by(id)
                .filter(|&index| is_natural(index))
                .and_then(|index| survives[index].as_ref());
            held.retain(|each| {
                stores.is_some_and(|stores| {
                    stores
                        .iter()
                        .all(|store| !store.may_overlap(&each.place.reloaded()))
                })
            });
        }
        has_changed |= forward_values(cx, function, id, &places[id], &mut held);
        exits[id] = held;
    }
    has_changed
}

/// `None` if anything may change there.
fn stores_in(
    target: &Target,
    function: &Function,
    blocks: &[BlockId],
    places: &BlockMap<Vec<Option<Location>>>,
) -> Option<Vec<Location>> {
    let mut stores = Vec::new();
    for (inst, place) in blocks
        .iter()
        .flat_map(|&id| function[id].insts.iter().zip(&places[id]))
    {
        (!is_fence(target, inst) && stores.len() < 64).then_some(())?;
        stores.extend(place.filter(|_| target.info(inst.opcode).stores));
    }
    Some(stores)
}

fn forward_values(
    cx: &mut Context,
    function: &mut Function,
    id: BlockId,
    places: &[Option<Location>],
    held: &mut Vec<Held>,
) -> bool {
    let mut has_forwarded = false;
    let (target, insts) = (cx.target, std::mem::take(&mut function[id].insts));
    let mut out = Emitter::new(target, function, None);
    // Stores that nothing has read yet, and those that were then overwritten, by their place in `out`.
    let (mut unread, mut dead): (Vec<(Location, usize)>, Vec<usize>) = (Vec::new(), Vec::new());
    for (inst, &place) in insts.into_iter().zip(places) {
        let (info, moved) = (
            target.info(inst.opcode),
            single(target, out.function, &inst),
        );
        if is_fence(target, &inst) {
            held.clear();
            unread.clear();
        } else if let Some(place) = place {
            let known = held
                .iter()
                .rfind(|each| each.place.is_same_as(&place))
                .copied();
            if let Some(((to, shape), known)) = moved.zip(known).filter(|_| info.loads) {
                let start = out.insts.len();
                out.origin = inst.origin;
                let value = if known.shape == Some(shape) || !known.var.is_virtual() {
                    Some(known.var)
                } else {
                    out.extend(known.var, shape)
                };
                if value
                    .filter(|_| out.insts.len() <= start + 1)
                    .and_then(|value| out.copy(to, value))
                    .is_some()
                {
                    cx.note("redundant loads removed", inst.origin);
                    has_forwarded = true;
                    continue;
                }
                out.insts.truncate(start);
            }
            if info.stores {
                // A store into the frame that nothing reads may be a wipe.
                let overwritten = unread
                    .iter()
                    .filter(|each| moved.is_some() && each.0.is_same_as(&place));
                dead.extend(overwritten.map(|each| each.1));
                held.retain(|each| !place.may_overlap(&each.place.reloaded()));
            }
            unread.retain(|each| inst.is_free_access() && !each.0.may_overlap(&place));
            if let Some((var, shape)) = moved.filter(|_| place.is_known()) {
                let is_wipe =
                    inst.memory != tdopt_ir::Memory::Shared && !inst.flags.has(Flags::PLAIN);
                unread.extend(
                    (info.stores && !is_wipe && unread.len() < tuning::REMEMBERED_LOADS)
                        .then_some((place, out.insts.len())),
                );
                held.drain(..held.len().saturating_sub(tuning::REMEMBERED_LOADS - 1));
                held.push(Held {
                    place,
                    var,
                    shape: info.loads.then_some(shape),
                });
            }
        }
        out.insts.push(inst);
    }
    let mut places = 0..;
    out.insts.retain(|inst| {
        let is_dead = places.next().is_some_and(|place| dead.contains(&place));
        if is_dead {
            cx.note("dead stores removed", inst.origin);
        }
        !is_dead
    });
    function[id].insts = out.insts;
    has_forwarded || !dead.is_empty()
}
