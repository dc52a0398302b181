//! Joins two loads, or two stores, of neighbouring addresses into one instruction.
//!
//! Invariant: every load sees the same bytes, and memory ends up the same.
//! Legal when: neither access is volatile, and what the one that moves passes does not touch its
//! bytes. A load moves up and a store down, so that every value is still defined before it is read.

use super::pbqp;
use super::price::{Prices, credit};
use crate::passes::Context;
use tdopt_asm::machine::Target;
use tdopt_ir::alias::{Base, Location, must_precede};
use tdopt_ir::idiom::{self, Access};
use tdopt_ir::ssa::SsaFunction;
use tdopt_ir::{BlockId, Function, Inst, Memory, Var};

/// The most instructions that an access moves past, since that keeps a value alive for longer.
const FURTHEST: usize = 12;

struct Pair {
    gain: f64,
    places: [usize; 2],
    joined: Inst,
}

pub(in crate::passes) fn run(cx: &mut Context, function: &mut SsaFunction) -> bool {
    let target = cx.target;
    let is_pair = |&opcode| target.info(opcode).moves.len() == 2 && function.has(target, opcode);
    let (has_pairs, order) = (target.movers.iter().any(is_pair), function.order.clone());
    // One kind at a time, as each move is checked against the others' old places.
    let joins = |has_changed, id| {
        has_changed | join(cx, function, id, false) | join(cx, function, id, true)
    };
    has_pairs && order.into_iter().fold(false, joins)
}

fn is_single(target: &Target, inst: &Inst, is_store: bool) -> bool {
    let info = target.info(inst.opcode);
    let is_plain = info.moves.len() == 1 && info.step.is_none() && info.stores == is_store;
    is_plain && inst.is_free_access() && !inst.is_fixed()
}

/// Whether an access must stay on its side of `other`. A store moves down, and a load up.
fn is_obstacle(target: &Target, moved: &Inst, other: &Inst) -> bool {
    let (own, info) = (target.info(moved.opcode), target.info(other.opcode));
    let shares_register = other.own_writes(target).intersects(moved.own_reads(target))
        || (other.own_reads(target) | other.own_writes(target))
            .intersects(moved.own_writes(target));
    if other.is_boundary() || info.record.has_side_effects || shares_register {
        return true;
    }
    // A physical register may hold different values at the two.
    let is_steady = |base: Var| base.is_virtual() || base == target.stack_pointer().into();
    let order = if own.stores {
        [moved, other]
    } else {
        [other, moved]
    };
    let [earlier, later] = order.map(|inst| {
        let start = inst.address(target).filter(|start| is_steady(start.0));
        let start = start.map(|(base, offset)| (Base::Value(base.0.into()), offset));
        (inst, Location::of(target, inst, start))
    });
    info.accesses_memory() && must_precede(earlier, later)
}

/// The one instruction that does both, if there is one.
fn joined(target: &Target, function: &Function, low: &Inst, high: &Inst) -> Option<Inst> {
    let info = target.info(low.opcode);
    let ((base, offset), shape) = (low.address(target)?, info.moves[0]);
    let other = target.info(high.opcode).moves[0];
    let size = i32::from(shape.bytes);
    let is_next = match (low.memory, high.memory) {
        (Memory::Frame(a), Memory::Frame(b)) | (Memory::Private(a), Memory::Private(b)) => {
            a + size == b
        }
        places => places == (Memory::Shared, Memory::Shared),
    };
    let is_alike = (other.bytes, other.signed_width) == (shape.bytes, shape.signed_width)
        && high.address(target) == Some((base, offset + i64::from(size)))
        && low.flags == high.flags;
    (is_next && is_alike).then_some(())?;
    let data =
        [(low, shape), (high, other)].map(|(inst, each)| inst.operands[usize::from(each.data)]);
    let data = [data[0].used()?, data[1].used()?];
    (info.stores || data[0] != data[1]).then_some(())?;
    let wanted = Access {
        is_store: info.stores,
        data: &data,
        shape,
        base,
        offset,
        step: None,
    };
    let new = idiom::access(target, function, &wanted)?;
    Some(Inst {
        opcode: new.opcode,
        operands: new.operands,
        alias_class: low.alias_class.shared_with(high.alias_class),
        ..low.clone()
    })
}

fn join(cx: &mut Context, function: &mut Function, id: BlockId, is_store: bool) -> bool {
    let (target, prices, insts) = (cx.target, Prices::new(cx), &function[id].insts);
    let is_candidate = |&place: &usize| is_single(target, &insts[place], is_store);
    let mut pairs = Vec::new();
    for first in (0..insts.len()).filter(is_candidate) {
        for second in (first + 1..insts.len().min(first + FURTHEST + 2)).filter(is_candidate) {
            let (a, b) = (&insts[first], &insts[second]);
            let Some(joined) =
                joined(target, function, a, b).or_else(|| joined(target, function, b, a))
            else {
                continue;
            };
            let moved = if is_store { a } else { b };
            let gain = prices.of_joining([a.opcode, b.opcode], joined.opcode);
            let mut between = insts[first + 1..second].iter();
            let redefines_base = a.own_writes(target).intersects(b.own_reads(target));
            if gain > 0.0
                && !redefines_base
                && !between.any(|other| is_obstacle(target, moved, other))
            {
                let places = [first, second];
                pairs.push(Pair {
                    gain,
                    places,
                    joined,
                });
            }
        }
    }
    if pairs.is_empty() {
        return false;
    }
    let offers = Vec::from_iter(pairs.iter().map(|pair| (pair.gain, &pair.places[..])));
    let mut is_gone = vec![false; insts.len()];
    for (is_taken, mut pair) in pbqp::compatible(&offers).into_iter().zip(pairs) {
        if is_taken {
            credit(&mut pair.joined, pair.gain);
            cx.note("accesses paired", pair.joined.origin);
            is_gone[pair.places[usize::from(!is_store)]] = true;
            function[id].insts[pair.places[usize::from(is_store)]] = pair.joined;
        }
    }
    let mut is_gone = is_gone.into_iter();
    function[id].insts.retain(|_| is_gone.next() == Some(false));
    true
}
