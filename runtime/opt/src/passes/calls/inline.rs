//! Chooses the calls that give way to a copy of their callee.
//!
//! Invariant: effects keep their order, and code leaves no section that the user chose.
//! Legal when: the compiler allows it, the linker cannot send the call elsewhere, the callee needs no
//! frame and no label of its own, and both functions reserve the same registers.
//! Ends because: the calls in a copy are not looked at again.

use super::splice::splice;
use super::{bound, certain_callee, redone_as, transfer_of};
use crate::options::Level;
use crate::passes::{Body, Context};
use tdopt_asm::machine::{RegSet, Target};
use tdopt_asm::{Source, Symbol};
use tdopt_ir::ssa::{Index, SsaFunction, Substitution};
use tdopt_ir::{Flags, Function, Inst, TransferKind, cost, idiom, tuning};

/// How much room a level gives to copies.
struct Budget {
    /// Instructions for each cycle saved in one run of the caller.
    rate: f64,
    /// The most instructions that one caller may gain.
    room: f64,
}

impl Budget {
    fn new(cx: &Context, function: &Function) -> Budget {
        let size = function.insts().count() as f64;
        let (rate, room) = match (cx.options.level, cx.price_of_byte) {
            (Level::Os, _) => (0.0, 0.0),
            (_, Some(price)) => (
                1.0 / price / f64::from(cx.target.isa.instruction_size),
                400.0 + size / 4.0,
            ),
            (Level::O3, _) => (2.0, 120.0 + size / 4.0),
            _ => (0.25, 40.0 + size / 10.0),
        };
        Budget { rate, room }
    }
}

struct Site<'a> {
    /// Its block's place in the layout, and its own in the block.
    place: (usize, usize),
    body: &'a Body,
    /// In instructions, with its share of a callee that will go.
    growth: f64,
    /// In cycles for one run of the caller.
    gain: f64,
}

pub(in crate::passes) fn inline(cx: &mut Context, function: &mut SsaFunction) -> bool {
    let mut sites = find_sites(cx, function);
    let mut budget = Budget::new(cx, function);
    sites.sort_by(|a, b| (a.growth / a.gain).total_cmp(&(b.growth / b.gain)));
    sites.retain(|site| {
        let pays = site.growth <= (site.gain * budget.rate).min(budget.room);
        budget.room -= if pays { site.growth.max(0.0) } else { 0.0 };
        pays
    });
    // From the last, so that the places of the others hold.
    sites.sort_by_key(|site| std::cmp::Reverse(site.place));
    let mut arguments = Substitution::default();
    for Site { place, body, .. } in &sites {
        let block = function.order[place.0];
        let runs = function[block].weight / body.function[body.function.entry()].weight;
        cx.log.absorbed.cycles += f64::from(runs) * body.cost.cycles;
        cx.log.absorbed.bytes += body.cost.bytes.checked_div(body.owners.into()).unwrap_or(0);
        cx.note("calls inlined", function[block].insts[place.1].origin);
        let at = (block, place.1);
        splice(cx.target, function, at, &body.function, &mut arguments);
    }
    if !sites.is_empty() {
        arguments.apply(cx.target, function);
    }
    !sites.is_empty()
}

fn find_sites<'a>(cx: &Context<'a>, function: &SsaFunction) -> Vec<Site<'a>> {
    let (target, mut index, mut sites) = (cx.target, None, Vec::new());
    let heaviest = if function.is_measured {
        f64::INFINITY
    } else {
        tuning::HEAVIEST_CALL
    };
    for (position, (_, block)) in function.laid_out().enumerate() {
        for (place, call) in block.insts.iter().enumerate() {
            let body = certain_callee(cx, call).and_then(|id| cx.bodies.get(id.index())?.as_ref());
            let Some(body) = body.filter(|body| fits(cx, function, call, &body.function)) else {
                continue;
            };
            let index: &Index = index.get_or_insert_with(|| Index::new(target, function));
            let given = body.function.lifted.entry_values.iter();
            let given = given.filter_map(|each| bound(&transfer_of(call).uses, each.0));
            let constants = given
                .clone()
                .filter(|&var| index.constant(target, function, var).is_some());
            // About every other argument needs a copy, and a constant tends to fold.
            let setup = 0.5 * given.count() as f64 + constants.count() as f64;
            let is_return = |inst: &&Inst| inst.transfer_kind() == Some(TransferKind::Return);
            let size = body.function.insts().filter(|inst| !is_return(inst));
            let size = size.count() as f64;
            let share = match body.owners {
                0 => 0.0,
                // Bytes are only saved if no other caller keeps its call.
                2.. if cx.is_for_size() => 0.0,
                owners => (size + 1.0) / f64::from(owners),
            };
            let saved = 2.0 * f64::from(cost::transfer_cycles(target, call.opcode)) + setup;
            let growth = size - 1.0 - setup - share;
            if growth <= 0.0 || saved >= tuning::INLINING_SHARE * body.cost.cycles {
                sites.push(Site {
                    place: (position, place),
                    body,
                    growth,
                    gain: saved * f64::from(block.weight).clamp(1e-6, heaviest),
                });
            }
        }
    }
    sites
}

/// Whether a lifted function means the same inside another.
pub(crate) fn is_copyable(target: &Target, source: &Source, body: &SsaFunction) -> bool {
    let is_integer = |var| idiom::bank(target, body, var) == target.integer_bank;
    let can_move = |inst: &Inst| {
        let mut vars = inst.uses(target).chain(inst.defs(target));
        let mut named = inst.symbols();
        // The checker could not tell the copy's call of the original from the call that it replaces.
        !inst.is_unique()
            && inst.callee() != Some(body.id)
            && inst.transfer_kind() != Some(TransferKind::Unknown)
            && !inst.own_reads(target).contains(target.stack_pointer())
            && vars.all(|var| !var.is_virtual() || is_integer(var))
            && named.all(|reference| is_movable_symbol(source, reference.symbol))
    };
    let has_no_label = |(id, block): (_, &tdopt_ir::Block)| id == body.entry() || !block.is_pinned;
    // An empty function is there to be stopped in, or to pass time.
    let does_something = |inst: &Inst| {
        !inst.flags.has(Flags::KEPT) && inst.transfer_kind() != Some(TransferKind::Return)
            || (inst.transfer.iter().flat_map(|each| &each.uses))
                .any(|each| !body.lifted.entry_values.contains(each))
    };
    let comes_back = |inst: &Inst| inst.transfer.is_some() && !inst.is_call();
    body.terms.allows(|facts| facts.may_be_inlined)
        && !body.lifted.shows_registers
        && !body.needs_entry_code(target)
        && body.insts().all(can_move)
        && body.laid_out().all(has_no_label)
        && body.insts().any(does_something)
        && body.insts().any(comes_back)
}

/// Whether a symbol means the same on any line.
pub(crate) fn is_movable_symbol(source: &Source, symbol: Symbol) -> bool {
    let info = &source.symbols[symbol];
    !info.is_numeric && !info.is_expression && info.assignments <= 1 && info.island.is_none()
}

/// Whether `callee` may take the place of this call.
fn fits(cx: &Context, caller: &SsaFunction, call: &Inst, callee: &SsaFunction) -> bool {
    let (target, convention) = (cx.target, &cx.target.isa.convention);
    let [home, away] = [caller, callee].map(|each| &cx.unit.extents[each.id.index()]);
    // A call whose arguments are not stated counts as reading them all, whatever this call gives.
    let is_unstated = |inst: &Inst| {
        inst.transfer
            .as_ref()
            .is_some_and(|each| each.kind != TransferKind::Return && each.stated.is_none())
    };
    let passed_on = if callee.insts().any(is_unstated) {
        convention.arguments
    } else {
        RegSet::EMPTY
    };
    let hidden = convention.preserved | RegSet::of(convention.return_address) | passed_on;
    let is_given = |each: &(_, _)| {
        !hidden.contains(each.0) || bound(&transfer_of(call).uses, each.0).is_some()
    };
    let can_come_back = |inst: &Inst| {
        inst.transfer_kind() != Some(TransferKind::TailCall)
            || !call.is_call()
            || redone_as(target, target.isa.call.as_ref(), inst).is_some()
    };
    // What a comment vouches for must not come to cover other code.
    let is_declared = cx.source.has_promises(home.statements.clone());
    let may_be_volatile =
        |inst: &Inst| target.info(inst.opcode).accesses_memory() && !inst.is_free_access();
    let is_movable =
        |inst: &Inst| target.info(inst.opcode).accesses_memory() && inst.is_free_access();
    // The callee's calls would put a return address on the stack that nothing signs.
    let signing = callee.lifted.signing;
    (home.section == away.section
        || [home, away]
            .iter()
            .all(|each| each.has_own_section(cx.source)))
        && (signing.is_none() || signing == caller.lifted.signing)
        && !(caller.terms.may_hide_barriers() && callee.insts().any(is_movable))
        && caller.terms.facts.is_some()
        && caller.reserved == callee.reserved
        && caller.features.includes(callee.features)
        && callee.lifted.entry_values.iter().all(is_given)
        && callee.insts().all(can_come_back)
        && !(is_declared && callee.insts().any(may_be_volatile))
}
