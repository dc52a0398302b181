//! Decides which frame slots no other code can see, and audits the stores to the rest.

use super::cfg::Cfg;
use super::frame::Frame;
use super::summary::Summary;
use super::wipe::{self, stores_zero};
use crate::{BlockId, BlockMap, Flags, Function, Inst, Memory};
use fixedbitset::FixedBitSet;
use std::ops::Range;
use tdopt_asm::machine::{RegSet, Target};
use tdopt_asm::{Author, Source};

/// No compiler probes a smaller frame.
pub const SMALLEST_PROBED_FRAME: i32 = 1024;

/// A new spill would be a copy that the wipe misses, and so would a register that a callee saves.
fn keep_wipe(function: &mut Function) {
    function
        .restriction
        .get_or_insert("it may wipe a secret from its frame");
    function.is_exact = true;
}

/// Whether it touches the stack below the stack pointer, where a new frame may keep something.
fn probes_ahead(target: &Target, function: &Function, frame: &Frame) -> bool {
    let is_below =
        |inst: &Inst, depth| frame_bytes(target, inst).is_some_and(|at| at.start < depth);
    let mut depth = 0;
    let is_early = |inst: &Inst| {
        depth += inst.stack_change;
        inst.flags.has(Flags::VOLATILE) && is_below(inst, depth)
    };
    function[function.entry()].insts.iter().any(is_early)
        || function.insts().any(|inst| is_below(inst, frame.bottom))
}

pub fn frame_bytes(target: &Target, inst: &Inst) -> Option<Range<i32>> {
    match inst.memory {
        Memory::Frame(offset) | Memory::Private(offset) => {
            Some(offset..offset + i32::from(target.info(inst.opcode).access_bytes))
        }
        _ => None,
    }
}

/// The frame, cut wherever an access starts or ends.
struct Pieces<'t> {
    target: &'t Target,
    bounds: Vec<i32>,
}

impl Pieces<'_> {
    fn of(&self, inst: &Inst) -> Range<usize> {
        let place = |offset: i32| self.bounds.partition_point(|&bound| bound < offset);
        frame_bytes(self.target, inst).map_or(0..0, |bytes| place(bytes.start)..place(bytes.end))
    }

    fn none(&self) -> FixedBitSet {
        FixedBitSet::with_capacity(self.bounds.len())
    }

    /// The set at one end of each block, once `step` has taken it through the blocks to a fixed
    /// point. The sets only grow, so the rounds end.
    fn solve(
        &self,
        function: &Function,
        cfg: &Cfg,
        is_forward: bool,
        step: impl Fn(&Inst, &mut FixedBitSet),
    ) -> BlockMap<FixedBitSet> {
        let mut sets = function.per_block(self.none());
        let (mut work, mut is_queued) = (cfg.order.clone(), function.per_block(true));
        if is_forward {
            work.reverse();
        }
        while let Some(id) = work.pop() {
            is_queued[id] = false;
            let (mut set, insts) = (sets[id].clone(), function[id].insts.iter());
            let next: Vec<BlockId> = if is_forward {
                insts.for_each(|inst| step(inst, &mut set));
                function[id].successors().collect()
            } else {
                insts.rev().for_each(|inst| step(inst, &mut set));
                cfg.predecessors(id).to_vec()
            };
            for to in next {
                if !set.is_subset(&sets[to]) {
                    sets[to].union_with(&set);
                    work.extend((!std::mem::replace(&mut is_queued[to], true)).then_some(to));
                }
            }
        }
        sets
    }
}

/// What the stores to a frame are for.
struct Stores {
    /// Stored where no load of the function reads it.
    unread: FixedBitSet,
    /// A callee could take it for an argument.
    arguments: FixedBitSet,
    /// A constant is stored where nothing at all can read it, or to a volatile variable that is not read again.
    has_wipe: bool,
    has_probe: bool,
}

fn audit_stores(
    target: &Target,
    function: &Function,
    cfg: &Cfg,
    frame: &Frame,
    pieces: &Pieces,
) -> Stores {
    let reads_stack = |inst: &Inst| {
        inst.is_call()
            && inst
                .transfer
                .as_ref()
                .is_some_and(|each| each.may_read_stack)
    };
    let is_store =
        |inst: &Inst| target.info(inst.opcode).stores && frame_bytes(target, inst).is_some();
    let may_be_argument = |inst: &Inst| {
        is_store(inst)
            && !inst
                .flags
                .has(Flags::SAVE | Flags::SPILL | Flags::LOCAL | Flags::VOLATILE)
    };
    // The last bit says that something may read the frame through a pointer, or as its arguments.
    let unseen = pieces.bounds.len() - 1;
    let read_step = |inst: &Inst, live: &mut FixedBitSet| {
        let loads = target.info(inst.opcode).loads;
        live.set_range(pieces.of(inst), loads);
        if inst.is_call() || (frame.escapes && loads && inst.memory == Memory::Shared) {
            live.insert(unseen);
        }
    };
    let write_step = |inst: &Inst, written: &mut FixedBitSet| match () {
        () if inst.is_call() => written.clear(),
        () if may_be_argument(inst) => written.insert_range(pieces.of(inst)),
        () => {}
    };
    let live_out = pieces.solve(function, cfg, false, read_step);
    let written_in = pieces.solve(function, cfg, true, write_step);
    let mut stores = Stores {
        unread: pieces.none(),
        arguments: pieces.none(),
        has_wipe: false,
        has_probe: false,
    };
    // Inline assembly keeps a plain store alive, which is the usual way to make a wipe stay.
    let unremarkable = match function.insts().any(Inst::is_assembly) {
        true => Flags::SPILL,
        false => Flags::SPILL | Flags::PLAIN,
    };
    // A function does not load the arguments that it passes.
    let mut loaded = pieces.none();
    for inst in function.insts().filter(|inst| !is_store(inst)) {
        loaded.insert_range(pieces.of(inst));
    }
    let (mut unread_arguments, mut highest_bound) = (pieces.none(), 0);
    for &id in &cfg.order {
        let insts = &function[id].insts;
        let (mut written, mut at_calls) = (written_in[id].clone(), Vec::new());
        let (mut constants, mut stores_constant) = (RegSet::EMPTY, Vec::with_capacity(insts.len()));
        for inst in insts {
            at_calls.extend(reads_stack(inst).then(|| written.clone()));
            write_step(inst, &mut written);
            let (info, unknown) = (target.info(inst.opcode), inst.own_reads(target) - constants);
            let base = inst
                .address(target)
                .and_then(|address| address.0.physical());
            stores_constant.push((unknown - RegSet::from_iter(base)).is_empty());
            constants = match info.is_pure && unknown.is_empty() {
                true => constants | inst.own_writes(target),
                false => constants - inst.writes(target),
            };
        }
        let mut live = live_out[id].clone();
        for (inst, is_constant) in insts.iter().zip(stores_constant).rev() {
            let own = pieces.of(inst);

            if reads_stack(inst) {
                // The callee owns its arguments, so they end below anything that outlives the call.
                let bound = live.minimum().unwrap_or(unseen);
                let written = at_calls.pop().expect("it was pushed");
                stores
                    .arguments
                    .extend(written.ones().take_while(|&piece| piece < bound));
                highest_bound = highest_bound.max(bound);
            } else if is_store(inst)
                && !inst.flags.has(Flags::SAVE)
                && pieces.bounds[own.start] < 0
                && !live.contains_any_in_range(own.clone())
            {
                stores.unread.insert_range(own.clone());
                unread_arguments.extend(own.clone().filter(|_| may_be_argument(inst)));
                let may_be_passed = may_be_argument(inst) && !loaded.contains_any_in_range(own);
                let may_be_read = live.contains(unseen) && (frame.escapes || may_be_passed);
                stores.has_wipe |= is_constant
                    && (!may_be_read || inst.flags.has(Flags::VOLATILE))
                    && !inst.flags.has(unremarkable);
                stores.has_probe |= stores_zero(target, inst);
            } else if !own.is_empty() && !is_store(inst) {
                stores.has_probe |= inst.own_writes(target).is_empty();
            }
            read_step(inst, &mut live);
        }
    }
    stores.arguments.extend(
        unread_arguments
            .ones()
            .take_while(|&piece| piece < highest_bound),
    );
    stores
}

/// Turns accesses from `Frame` to `Private`, and restricts a function that wipes or probes its frame.
/// Transfers must be filled in.
pub fn mark_private(
    target: &Target,
    source: &Source,
    function: &mut Function,
    cfg: &Cfg,
    frame: &mut Frame,
    summaries: &[Summary],
) {
    let bounds = function
        .insts()
        .filter_map(|inst| frame_bytes(target, inst));
    let mut bounds: Vec<i32> = bounds.flat_map(|bytes| [bytes.start, bytes.end]).collect();
    if wipe::is_indirect(target, source, function, cfg, frame, summaries) {
        keep_wipe(function);
    }
    if probes_ahead(target, function, frame) {
        function.restriction.get_or_insert("it may probe its stack");
    }
    // An access of no stated size may store a callee's arguments, or spill what a plain load reloads.
    let is_unbounded = |inst: &Inst| target.info(inst.opcode).is_unbounded;
    let has_unbounded = frame.escapes && function.insts().any(is_unbounded);
    frame.passes_on_stack |= has_unbounded;
    if bounds.is_empty() {
        return;
    }
    bounds.sort_unstable();
    bounds.dedup();
    let (pieces, terms) = (Pieces { target, bounds }, function.terms);
    let stores = audit_stores(target, function, cfg, frame, &pieces);
    frame.passes_on_stack |= !stores.arguments.is_clear();
    let may_probe = |inst: &Inst| {
        let is_discarded = target.info(inst.opcode).loads && inst.own_writes(target).is_empty();
        frame_bytes(target, inst).is_some()
            && !inst.flags.has(Flags::PLAIN)
            && (is_discarded || stores_zero(target, inst))
    };
    let has_probe = terms.facts.map_or(stores.has_probe, |facts| {
        facts.probes_stack && function.insts().any(may_probe)
    });
    if has_probe && -frame.bottom >= SMALLEST_PROBED_FRAME {
        function.restriction.get_or_insert("it may probe its stack");
    } else if stores.has_wipe {
        keep_wipe(function);
    }
    // Such an access may go to any spill slot.
    let is_astray = |inst: &Inst| inst.flags.has(Flags::SPILL) && inst.memory == Memory::Shared;
    let has_unbounded = has_unbounded || (frame.escapes && function.insts().any(is_astray));
    let is_private = |inst: &Inst, bytes: Range<i32>| {
        let is_restored = frame
            .saves
            .iter()
            .any(|save| save.1 == bytes.start && save.2);
        let is_save = inst.flags.has(Flags::SAVE | Flags::RESTORE) && is_restored;
        let is_variable =
            inst.flags.has(Flags::PLAIN) && (terms.no_volatile || inst.flags.has(Flags::LOCAL));
        let is_own = match terms.author {
            Author::Unknown => is_variable && !frame.escapes,
            _ if has_unbounded => is_save,
            _ => is_save || inst.flags.has(Flags::SPILL) || (is_variable && !frame.escapes),
        };
        let overlaps = |other: &Range<i32>| other.start < bytes.end && bytes.start < other.end;
        is_own
            && !frame.indexed.iter().any(overlaps)
            && !inst.flags.has(Flags::CANARY)
            && bytes.end <= 0
            && bytes.start >= frame.bottom
    };
    let mut seen = &stores.unread | &stores.arguments;
    for inst in function.insts() {
        if frame_bytes(target, inst).is_some_and(|bytes| !is_private(inst, bytes)) {
            seen.insert_range(pieces.of(inst));
        }
    }
    // A pair of which one half is seen makes the other half seen too.
    let mut count = 0;
    while count != seen.count_ones(..) {
        count = seen.count_ones(..);
        for own in function.insts().map(|inst| pieces.of(inst)) {
            if own.len() > 1 && seen.contains_any_in_range(own.clone()) {
                seen.insert_range(own);
            }
        }
    }
    for inst in function.insts_mut() {
        if let Memory::Frame(offset) = inst.memory
            && !seen.contains(pieces.of(inst).start)
        {
            inst.memory = Memory::Private(offset);
        }
    }
}
