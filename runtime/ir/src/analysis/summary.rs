//! What each function of a file reads and clobbers, and what its callers need to find afterwards.

use super::frame::{self, Frame};
use super::liveness::Liveness;
use super::{audit, wipe};
use crate::{Function, FunctionId, Inst, Transfer, TransferKind, Unit, Uses};
use rayon::prelude::*;
use tdopt_asm::machine::{RegSet, Target};
use tdopt_asm::{Author, Source, Symbol};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Summary {
    pub reads: RegSet,
    pub clobbers: RegSet,
    /// The clobbers whose old value no caller can count on.
    pub kills: RegSet,
    /// The preserved registers that its callers now save for it.
    pub unsaved: RegSet,
    /// What must hold the right value when it returns.
    pub live_out: RegSet,
    pub reads_stack: bool,
    /// It may store to its arguments on the stack, even those that it is not given.
    pub writes_stack: bool,
    /// It stores nothing but zeros, and those may be volatile.
    pub wipes: bool,
    /// Nothing is known of what it does with the registers that the convention leaves to it.
    pub is_vague: bool,
    /// It may also change the stack pointer and the preserved registers.
    pub is_unconventional: bool,
}

/// A function with what was found out about its frame.
pub struct Analyzed {
    pub function: Function,
    pub frame: Option<Frame>,
}

pub struct Summaries<'a> {
    target: &'a Target,
    source: &'a Source<'a>,
    unit: &'a Unit,
    pub each: Vec<Summary>,
    /// The functions, callees first where recursion allows.
    pub bottom_up: Vec<FunctionId>,
    pub callees: Vec<Vec<FunctionId>>,
    /// An indirect call may reach a routine with a convention of its own.
    has_private_pointers: bool,
    /// What a call through a register may leave alone, since the compiler knew the callee.
    spared_by_pointers: RegSet,
    has_exception_table: bool,
}

/// What a function's transfers depend on, besides their callees.
#[derive(Clone, Copy)]
struct Caller {
    live_out: RegSet,
    /// Any call may change these.
    reserved: RegSet,
    /// An exception may bring a call back at a landing pad.
    may_land: bool,
    is_exact: bool,
    is_lifted: bool,
}

impl Caller {
    fn of(target: &Target, function: &Function) -> Caller {
        Caller {
            live_out: RegSet::EMPTY,
            reserved: function.reserved - RegSet::of(target.stack_pointer()),
            may_land: false,
            is_exact: function.is_exact,
            is_lifted: function.is_lifted,
        }
    }
}

impl<'a> Summaries<'a> {
    /// Solves the whole file, and fills in every transfer. `None` stands for an untouched function.
    pub fn new(
        target: &'a Target,
        source: &'a Source<'a>,
        unit: &'a Unit,
        functions: &mut [Option<Analyzed>],
    ) -> Summaries<'a> {
        let callees: Vec<Vec<FunctionId>> = functions
            .iter()
            .map(|each| {
                each.as_ref()
                    .map_or(Vec::new(), |each| callees_of(&each.function))
            })
            .collect();
        let is_private_pointer = |&name: &Symbol| {
            !source.symbols[name].is_global
                && !source.symbols[name].is_weak
                && unit
                    .uses(name)
                    .has(Uses::ADDRESS | Uses::DATA | Uses::UNKNOWN)
        };
        let has_loose_labels = functions
            .iter()
            .flatten()
            .any(|each| each.function.laid_out().any(|(_, block)| block.is_entry));
        let has_private_pointers = !source.is_compiler_output
            && (has_loose_labels
                || unit.extents.iter().any(|extent| {
                    extent.names.is_empty() || extent.names.iter().any(is_private_pointer)
                }));
        let bottom_up = postorder(&callees);
        let has_exception_table = unit.extents.iter().any(|extent| extent.has_exception_table);
        let mut summaries = Summaries {
            target,
            source,
            unit,
            each: vec![Summary::default(); functions.len()],
            bottom_up,
            callees,
            has_private_pointers,
            spared_by_pointers: spared_by_pointers(target, source, unit, functions),
            has_exception_table,
        };
        summaries.solve(functions);
        let is_audited = |function: &&mut Function| !function.is_exact;
        let each = functions
            .par_iter_mut()
            .flatten()
            .map(|each| &mut each.function);
        let findings = each
            .filter(is_audited)
            .map(|function| audit::keep_dead_writes(target, function));
        if findings.filter(|&is_exact| is_exact).count() > 0 {
            summaries.solve(functions);
        }
        summaries
    }

    fn solve(&mut self, functions: &mut [Option<Analyzed>]) {
        self.each.fill(Summary::default());
        self.find_conventions(functions);
        self.find_effects(functions);
        self.find_demands(functions);
    }

    fn find_conventions(&mut self, functions: &mut [Option<Analyzed>]) {
        let preserved = self.target.isa.convention.preserved;
        for (summary, each) in self.each.iter_mut().zip(&*functions) {
            let frame = each.as_ref().and_then(|each| each.frame.as_ref());
            let is_exact = each.as_ref().is_some_and(|each| each.function.is_exact);
            let is_unknown = each
                .as_ref()
                .is_some_and(|each| each.function.terms.author == Author::Unknown);
            summary.is_vague = frame.is_none() || is_exact;
            summary.wipes = each
                .as_ref()
                .is_some_and(|each| wipe::only_clears(self.target, &each.function, frame));
            summary.reads_stack = frame.is_none_or(|frame| frame.uses_caller_frame);
            summary.writes_stack = frame.is_none_or(|frame| frame.writes_arguments);
            summary.is_unconventional = !self.source.is_compiler_output
                && (is_unknown
                    || frame.is_none_or(|frame| !(preserved - frame.restored).is_empty()));
        }
        if self.source.is_compiler_output {
            return;
        }
        // Each round takes away a frame, or ends.
        let mut has_spread = true;
        while std::mem::take(&mut has_spread) {
            for each in functions.iter_mut().flatten() {
                let Some(frame) = &mut each.frame else {
                    continue;
                };
                let is_strange = |transfer: &Transfer| {
                    transfer.callee.map_or(
                        self.has_private_pointers && transfer.kind == TransferKind::Call,
                        |callee| self.each[callee.index()].is_unconventional,
                    )
                };
                let is_indirect_or_local =
                    |inst: &&Inst| inst.symbols().next().is_none() || inst.callee().is_some();
                let transfers = || {
                    each.function
                        .insts()
                        .filter(is_indirect_or_local)
                        .filter_map(|inst| inst.transfer.as_deref())
                };
                frame.escapes |= transfers()
                    .filter_map(|transfer| transfer.callee)
                    .any(|callee| self.each[callee.index()].reads_stack);
                if transfers().any(is_strange) {
                    frame::forget(&mut each.function);
                    each.function
                        .restriction
                        .get_or_insert("it calls a routine with a convention of its own");
                    each.frame = None;
                    let summary = &mut self.each[each.function.id.index()];
                    (
                        summary.is_vague,
                        summary.is_unconventional,
                        summary.reads_stack,
                        has_spread,
                    ) = (true, true, true, true);
                }
            }
        }
    }

    /// Bottom up. Summaries only grow, so the rounds end.
    fn find_effects(&mut self, functions: &mut [Option<Analyzed>]) {
        let mut callers = vec![Vec::new(); functions.len()];
        for (caller, callees) in self.callees.iter().enumerate() {
            callees
                .iter()
                .for_each(|callee| callers[callee.index()].push(caller));
        }
        let mut is_due = vec![true; functions.len()];
        while is_due.contains(&true) {
            for id in self.bottom_up.clone() {
                let is_due_now = std::mem::take(&mut is_due[id.index()]);
                let Some(Analyzed {
                    function,
                    frame: Some(frame),
                }) = functions[id.index()].as_mut().filter(|_| is_due_now)
                else {
                    continue;
                };
                let (old, wanted) = (self.each[id.index()], self.target.variable_registers);
                let new = self.summarize(function, frame.restored, wanted);
                let grown = Summary {
                    reads: old.reads | new.reads,
                    clobbers: old.clobbers | new.clobbers,
                    kills: old.kills | new.kills,
                    reads_stack: old.reads_stack | new.reads_stack,
                    ..old
                };
                self.each[id.index()] = grown;
                callers[id.index()]
                    .iter()
                    .for_each(|&caller| is_due[caller] |= grown != old);
            }
        }
    }

    /// What a function does to its callers, if they read no results but those in `wanted`.
    /// Its transfers are left in no fit state for anything else.
    pub fn summarize(&self, function: &mut Function, restored: RegSet, wanted: RegSet) -> Summary {
        let (target, convention) = (self.target, &self.target.isa.convention);
        let mut summary = self.each[function.id.index()];
        (summary.clobbers, summary.kills) = (function.spoiled, function.spoiled);
        let caller = Caller::of(self.target, function);
        for index in 0..function.order.len() {
            let id = function.order[index];
            for inst in &mut function[id].insts {
                self.fill(inst, caller);
                let is_tail_call = inst.transfer_kind() == Some(TransferKind::TailCall);
                let undone = if is_tail_call {
                    RegSet::EMPTY
                } else {
                    restored
                };
                summary.clobbers |= inst.writes(target) - undone;
                summary.kills |= inst.own_writes(target) - undone;
                if let Some(transfer) = &inst.transfer {
                    summary.kills |= transfer.kills - undone;
                    summary.reads_stack |= is_tail_call && transfer.may_read_stack;
                }
            }
        }
        // A result that only some paths write is also an input.
        let passed_on = summary.kills
            & wanted
            & if self.source.is_compiler_output {
                convention.results
            } else {
                target.variable_registers
            };
        function.insts_mut().for_each(|inst| {
            self.fill(
                inst,
                Caller {
                    live_out: passed_on,
                    ..caller
                },
            )
        });
        summary.reads = Liveness::through_saves(target, function).entering(function.entry())
            - RegSet::of(convention.return_address);
        if self.source.is_compiler_output {
            // A local function may take arguments in any register that a call may overwrite.
            summary.reads &= convention.arguments | target.call_clobbers;
        }
        summary
    }

    /// Top down. Demands only grow, so the rounds end.
    fn find_demands(&mut self, functions: &mut [Option<Analyzed>]) {
        let (target, convention) = (self.target, &self.target.isa.convention);
        let mut is_named_by_untouched = vec![false; functions.len()];
        for id in self.unit.ids().filter(|id| functions[id.index()].is_none()) {
            for (callee, _) in self.unit.mentions(target, self.source, id) {
                is_named_by_untouched[callee.index()] = true;
            }
        }
        for (index, extent) in self.unit.extents.iter().enumerate() {
            let uses = extent
                .names
                .iter()
                .fold(Uses::default(), |all, &name| all | self.unit.uses(name));
            let is_visible = extent.names.iter().any(|&name| {
                self.source.symbols[name].is_global || self.source.symbols[name].is_weak
            });
            let is_pointed_to = uses.has_other_than(Uses::CALL | Uses::BRANCH | Uses::FOREIGN);
            let has_side_doors = functions[index]
                .as_ref()
                .is_none_or(|each| each.function.laid_out().any(|(_, block)| block.is_entry));
            let is_strange = !self.source.is_compiler_output
                && (self.each[index].is_vague || (is_pointed_to && !is_visible) || has_side_doors);
            let function = functions[index].as_ref().map(|each| &each.function);
            let stated = function.and_then(|function| function.terms.facts?.results);
            let results = stated.map_or(convention.results, |stated| {
                stated | (convention.results - target.banked)
            });
            self.each[index].live_out = match () {
                () if is_strange
                    || function.is_some_and(|function| function.is_exact)
                    || is_named_by_untouched[index]
                    || extent.is_fallen_into
                    || extent.names.is_empty()
                    || uses.has(Uses::UNKNOWN) =>
                {
                    target.variable_registers
                }
                () if is_visible || is_pointed_to || has_side_doors || !uses.has(Uses::FOREIGN) => {
                    results | convention.preserved
                }
                () => convention.preserved,
            };
            if uses.has(Uses::ADDRESS | Uses::DATA) {
                let summary = &mut self.each[index];
                summary.live_out |= self.spared_by_pointers - summary.kills;
            }
        }
        let mut is_due = vec![true; functions.len()];
        let mut after = Vec::new();
        while is_due.contains(&true) {
            for id in self.bottom_up.clone().into_iter().rev() {
                let is_due_now = std::mem::take(&mut is_due[id.index()]);
                let Some(Analyzed { function, .. }) =
                    functions[id.index()].as_mut().filter(|_| is_due_now)
                else {
                    continue;
                };
                self.fill_all(function);
                if self.callees[id.index()].is_empty() {
                    continue;
                }
                let liveness = Liveness::new(target, function);
                let names_callee = |inst: &Inst| inst.callee().is_some();
                for (block_id, block) in function
                    .laid_out()
                    .filter(|(_, block)| block.insts.iter().any(names_callee))
                {
                    liveness.after_each(target, function, block_id, &mut after);
                    for (inst, &live) in block.insts.iter().zip(&after) {
                        let Some((transfer, callee)) = inst
                            .transfer
                            .as_ref()
                            .and_then(|transfer| Some((transfer, transfer.callee?)))
                        else {
                            continue;
                        };
                        let demand = match transfer.kind {
                            _ if transfer.is_opaque || function.is_exact => {
                                target.variable_registers
                            }
                            TransferKind::Call => live - (transfer.kills - transfer.results),
                            _ => self.each[id.index()].live_out,
                        };
                        let live_out = &mut self.each[callee.index()].live_out;
                        is_due[callee.index()] |= !(demand - *live_out).is_empty();
                        *live_out |= demand;
                    }
                }
            }
        }
    }

    /// Allows for each function's being optimized, after which it may use any register that is left free.
    pub fn widen(&mut self) {
        for summary in &mut self.each {
            let free = self.target.call_clobbers - summary.live_out;
            (summary.clobbers, summary.kills) = (summary.clobbers | free, summary.kills | free);
        }
    }

    /// The summary of a function in its final form, which saves and restores `restored`.
    pub fn settled(&self, function: &mut Function, restored: RegSet) -> Summary {
        let old = self.each[function.id.index()];
        let new = self.summarize(function, restored, old.live_out);
        // It may move a value that callers keep, as long as it puts it back.
        Summary {
            reads: new.reads & old.reads,
            kills: new.kills - (old.live_out - old.kills),
            ..new
        }
    }

    /// Brings a function's transfers up to date with the summaries.
    pub fn fill_all(&self, function: &mut Function) {
        let live_out = self.each[function.id.index()].live_out;
        let may_land =
            self.has_exception_table && function.laid_out().any(|(_, block)| block.is_entry);
        let caller = Caller {
            live_out,
            may_land,
            ..Caller::of(self.target, function)
        };
        function
            .insts_mut()
            .for_each(|inst| self.fill(inst, caller));
    }

    #[inline]
    fn fill(&self, inst: &mut Inst, caller: Caller) {
        let Caller {
            live_out,
            may_land,
            reserved,
            is_exact,
            is_lifted,
        } = caller;
        let named = inst.symbols().next().map(|reference| reference.symbol);
        let Some(transfer) = inst
            .transfer
            .as_mut()
            .filter(|transfer| !transfer.is_opaque && transfer.kind != TransferKind::Assembly)
        else {
            return;
        };
        if transfer.kind == TransferKind::Return {
            transfer.reads = live_out;
            return;
        }
        self.describe_callee(transfer, named);
        if is_lifted {
            transfer.take_over_saves();
        }
        transfer.clobbers |= reserved;
        transfer.kills -= reserved | transfer.spared;
        if is_exact {
            let all = self.target.variable_registers;
            (transfer.reads, transfer.clobbers, transfer.kills) = (all, all, RegSet::EMPTY);
        }
        if transfer.kind == TransferKind::TailCall {
            transfer.reads |=
                (live_out - transfer.kills) | RegSet::of(self.target.isa.convention.return_address);
        } else if may_land {
            transfer.reads |= self.target.isa.convention.preserved;
        }
    }

    fn describe_callee(&self, transfer: &mut Transfer, named: Option<Symbol>) {
        let (target, convention) = (self.target, &self.target.isa.convention);
        let (all, usual, is_compiled) = (
            target.variable_registers,
            target.call_clobbers,
            self.source.is_compiler_output,
        );
        let summary = transfer.callee.map(|callee| self.each[callee.index()]);
        let is_alias = named.is_some_and(|name| self.source.symbols[name].may_be_alias());
        let is_replaceable = named.is_none_or(|name| self.source.symbols[name].is_replaceable());
        // The compiler does not list what holds a mode, such as that of rounding.
        let stated = transfer
            .stated
            .map(|call| call.arguments | (convention.arguments - target.banked));
        let arguments = stated.unwrap_or(convention.arguments);
        let is_strange = summary.map_or(
            (is_alias && !is_compiled) || (named.is_none() && self.has_private_pointers),
            |summary| summary.is_unconventional,
        );
        let by_convention = (arguments, usual, usual, convention.results);
        (
            transfer.reads,
            transfer.clobbers,
            transfer.kills,
            transfer.results,
        ) = match summary {
            _ if is_strange => (all, all, RegSet::EMPTY, RegSet::EMPTY),
            // The compiler may know that such a callee spares a register.
            None if is_alias => (
                stated.unwrap_or(convention.arguments | usual),
                usual,
                RegSet::EMPTY,
                RegSet::EMPTY,
            ),
            None if named.is_none() => (
                arguments,
                usual,
                usual - self.spared_by_pointers,
                convention.results - self.spared_by_pointers,
            ),
            None => by_convention,
            Some(_)
                if is_replaceable
                    && is_compiled
                    && named.is_some_and(|name| self.source.symbols[name].is_weak) =>
            {
                by_convention
            }
            Some(summary) if summary.is_vague => (
                stated.unwrap_or(convention.arguments | usual),
                usual,
                RegSet::EMPTY,
                RegSet::EMPTY,
            ),
            Some(summary) => {
                let results = summary.kills & if is_compiled { convention.results } else { all };
                // A compiler restores these, even where the way that it does so is not understood.
                let restored = if is_compiled {
                    convention.preserved - summary.unsaved
                } else {
                    RegSet::EMPTY
                };
                let (reads, clobbers) = if is_replaceable {
                    (arguments, usual)
                } else {
                    (RegSet::EMPTY, convention.veneer_clobbers)
                };
                (
                    (summary.reads & stated.unwrap_or(all)) | reads,
                    summary.clobbers | clobbers,
                    summary.kills - restored,
                    results,
                )
            }
        };
        transfer.unsaved = summary.map_or(RegSet::EMPTY, |summary| summary.unsaved);
        let is_in_registers = transfer.kind == TransferKind::Call
            && transfer.stated.is_some_and(|call| call.is_in_registers);
        transfer.may_read_stack = !is_in_registers
            && (is_replaceable || summary.is_none_or(|summary| summary.reads_stack));
    }
}

fn callees_of(function: &Function) -> Vec<FunctionId> {
    let mut callees: Vec<FunctionId> = function.insts().filter_map(|inst| inst.callee()).collect();
    callees.sort_unstable();
    callees.dedup();
    callees
}

fn postorder(callees: &[Vec<FunctionId>]) -> Vec<FunctionId> {
    let (mut order, mut is_seen) = (Vec::new(), vec![false; callees.len()]);
    for root in 0..callees.len() {
        let mut stack = Vec::from_iter(
            (!std::mem::replace(&mut is_seen[root], true)).then(|| (root, callees[root].iter())),
        );
        while let Some((id, rest)) = stack.last_mut() {
            match rest.find(|callee| !std::mem::replace(&mut is_seen[callee.index()], true)) {
                Some(callee) => stack.push((callee.index(), callees[callee.index()].iter())),
                None => {
                    order.push(FunctionId(*id as u32));
                    stack.pop();
                }
            }
        }
    }
    order
}

/// Where even a known callee may be called through a register, the text need not name it. Any register that
/// outlasts some call may then outlast such a one, and so may those that look like its results.
fn spared_by_pointers(
    target: &Target,
    source: &Source,
    unit: &Unit,
    functions: &[Option<Analyzed>],
) -> RegSet {
    let mut names = unit.extents.iter().flat_map(|extent| &extent.names);
    if !target.isa.convention.calls_known_by_register
        || !source.is_compiler_output
        || !names.any(|&name| unit.uses(name).has(Uses::ADDRESS | Uses::DATA))
    {
        return RegSet::EMPTY;
    }
    let insts = || {
        functions
            .iter()
            .flatten()
            .flat_map(|each| each.function.insts())
    };
    let is_unnamed = |inst: &Inst| {
        (inst.is_call() || inst.transfer_kind() == Some(TransferKind::TailCall))
            && inst.symbols().next().is_none()
    };
    let has_untouched = functions.iter().any(Option::is_none);
    let spared = insts()
        .filter_map(|inst| inst.transfer.as_deref())
        .fold(target.isa.convention.results, |all, transfer| {
            all | transfer.spared
        });
    match () {
        () if has_untouched => {
            (target.call_clobbers & target.banked)
                - RegSet::of(target.isa.convention.return_address)
        }
        () if insts().any(is_unnamed) => spared & target.call_clobbers & target.banked,
        () => RegSet::EMPTY,
    }
}
