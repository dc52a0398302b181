//! What must be equal at each call and return, and what a call leaves behind.
//!
//! The first file sets the terms. A caller is checked on the assumption that its callees keep them,
//! and each callee is checked against all that its callers assume.

use super::findings::{Findings, Leap, Site};
use super::flow::{self, Subject};
use super::frame::Frame;
use super::functions::{Function, defined};
use super::liveness::{Live, Liveness, callee_at, has_odd_link, never_delivered, spared};
use super::{AFTER, Action, BEFORE, Callee, Code, Files, Name, Position, audit, canary, unsaved};
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use tdopt_asm::Author;
use tdopt_asm::machine::RegSet;

/// The terms of one call.
pub struct Interface {
    /// Must be equal, unless the first file has garbage there.
    pub reads: RegSet,
    /// The callee may find arguments at the stack pointer, so that must be equal too.
    pub passes_on_stack: bool,
    /// Get new values, the same in both files.
    pub results: RegSet,
    /// In each file, the registers that hold garbage afterwards.
    pub spoiled: [RegSet; 2],
    /// In each file, the registers whose high half does.
    pub halved: [RegSet; 2],
    pub returns: bool,
}

pub struct Contracts<'a> {
    pub files: &'a Files<'a>,
    /// For each function of the first file.
    pub frames: Vec<Frame>,
    findings: Vec<Findings>,
    liveness: Liveness,
    /// Registers that the file shows to hold global variables.
    global: RegSet,
    /// For each function, what must be equal wherever control leaves it, whatever the convention says.
    exposed: Vec<RegSet>,
    /// For each function, the preserved registers that the second file has its callers save.
    unsaved: Vec<RegSet>,
}

impl<'a> Contracts<'a> {
    pub fn new(files: &'a Files<'a>) -> Contracts<'a> {
        let (code, functions) = (&files.code[BEFORE], &files.functions[BEFORE]);
        let subject = subject(files, BEFORE);
        let findings: Vec<Findings> = functions
            .list
            .par_iter()
            .map(|function| flow::follow(&subject, function))
            .collect();

        let mut contracts = Contracts {
            files,
            frames: Vec::new(),
            liveness: Liveness::new(code, functions, &findings),
            global: audit::global_registers(code, functions, &findings),
            exposed: Vec::new(),
            unsaved: Vec::new(),
            findings,
        };
        for index in 0..functions.list.len() {
            contracts.note_passed_addresses(index);
        }
        (contracts.frames, contracts.exposed) = (0..functions.list.len())
            .into_par_iter()
            .map(|index| {
                let frame = Frame::new(code, &functions.list[index], &contracts.findings[index]);
                (frame, contracts.find_exposed(index))
            })
            .unzip();
        contracts.unsaved = unsaved::find(files, &contracts.findings, |later| {
            contracts.later_findings(later)
        });
        // What a function leaves in these, a later callee would save where no wipe reaches.
        for (unsaved, &exposed) in contracts.unsaved.iter_mut().zip(&contracts.exposed) {
            *unsaved -= exposed;
        }
        contracts
    }

    fn note_passed_addresses(&mut self, index: usize) {
        let (code, functions) = (&self.files.code[BEFORE], &self.files.functions[BEFORE]);
        let sites = std::mem::take(&mut self.findings[index].sites);
        for site in &sites {
            let callee = callee_at(code, site.position).and_then(|callee| functions.called(callee));
            let mut reads = callee.map_or(RegSet::EMPTY, |callee| {
                self.liveness.at_entry[callee].perhaps
            });
            let stated = code.stated_call(site.position);
            if callee.is_none() || stated.is_some() && is_replaceable(code, site.position) {
                reads = code.arguments(site.position);
            } else if is_replaceable(code, site.position) {
                reads |= code.arguments(site.position);
            } else if stated.is_some() {
                reads &= code.arguments(site.position);
            }
            for &(_, offset) in site
                .pointers
                .iter()
                .filter(|pointer| reads.contains(pointer.0))
            {
                self.findings[index].escape(offset);
            }
            if callee.is_some_and(|callee| self.findings[callee].moves_stack) {
                self.findings[index].moves_stack = true;
            }
        }
        self.findings[index].sites = sites;
    }

    fn find_exposed(&self, index: usize) -> RegSet {
        let (code, function) = (
            &self.files.code[BEFORE],
            &self.files.functions[BEFORE].list[index],
        );
        let canary = canary::find(code, function, &self.findings[index]);
        if code.owner(function.entry).is_exact
            || (canary.is_none() && audit::names(code, function, |symbol| symbol.is_of_canary()))
        {
            return code.target.variable_registers;
        }
        // A callee would save a secret that is kept in one of these, where no wipe reaches.
        let saved = match audit::wipes(code, function, &self.findings[index]) {
            true => code.target.isa.convention.preserved & code.target.variable_registers,
            false => RegSet::EMPTY,
        };
        let results = code.results(function.entry) | self.liveness.at_exit[index].perhaps;
        (audit::unread_writes(
            code,
            function,
            &self.findings[index],
            results | self.global,
            &canary.map_or(Vec::new(), |each| each.clears),
        ) - self.global
            - RegSet::from_iter(code.target.isa.lowering.flags))
            | saved
    }

    /// What a function exposes, but for the flags of one that a compiler made and nothing marks as exact.
    fn shown(&self, function: usize) -> RegSet {
        let (code, own) = (
            &self.files.code[BEFORE],
            &self.files.functions[BEFORE].list[function],
        );
        match code.owner(own.entry).is_exact {
            true => self.exposed[function],
            false => self.exposed[function] - never_delivered(code),
        }
    }

    /// The registers that any call of a function may read and write.
    fn reserved(&self, function: usize) -> RegSet {
        let (code, entry) = (
            &self.files.code[BEFORE],
            self.files.functions[BEFORE].list[function].entry,
        );
        let terms = code.owner(entry).terms;
        let global = if terms.facts.is_none() {
            self.global
        } else {
            RegSet::EMPTY
        };
        ((terms.reserved | global) & code.target.variable_registers)
            - RegSet::of(code.target.stack_pointer())
    }

    pub fn findings(&self, function: usize) -> &Findings {
        &self.findings[function]
    }

    /// What following the registers of a function of the second file finds.
    pub fn later_findings(&self, later: &Function) -> Findings {
        flow::follow(&subject(self.files, AFTER), later)
    }

    /// Why two calls that agree still let their callee see another caller, or another depth of stack.
    /// `is_nested` says that the second file makes its call from a routine that was followed.
    pub fn misplaced_call(
        &self,
        function: usize,
        at: [Position; 2],
        are_tails: [bool; 2],
        is_nested: bool,
    ) -> Option<&'static str> {
        let [before, after] = &self.files.code;
        let (old, new) = (before.owner(at[BEFORE]), after.owner(at[AFTER]));
        let own = before.owner(self.files.functions[BEFORE].list[function].entry);
        let from = old.label.map(|label| before.name(label));
        let to = new.label.map(|label| after.name(label));
        let is_moved = from != to;
        let is_outlined = || from.zip(to).is_some_and(|names| self.is_outlined(names));
        let is_copy = is_moved && old.label != own.label && !is_outlined();
        if old.terms.author == Author::Conventional {
            None
        } else if is_copy && !old.terms.allows(|facts| facts.may_be_inlined) {
            Some("a call has left a function that is not known to allow inlining")
        } else if are_tails == [false, true]
            && !is_nested
            && !old.terms.allows(|facts| facts.may_make_tail_calls)
        {
            Some("a call has become a jump, in a function that is not known to allow that")
        } else {
            (are_tails == [true, false] && !is_moved).then_some("a jump has become a call")
        }
    }

    /// Whether only the second file has the routine, and the function goes to it there.
    fn is_outlined(&self, (function, routine): (Name, Name)) -> bool {
        let (files, functions) = (self.files, &self.files.functions[AFTER]);
        let entry = files.position(AFTER, function);
        let later = entry.and_then(|entry| functions.at(entry));
        let blocks = later.iter().flat_map(|&at| &functions.list[at].blocks);
        blocks
            .filter_map(|block| callee_at(&files.code[AFTER], block.last))
            .any(|callee| callee.name == Some(routine) && files.is_new(callee))
    }

    /// A step of the second file that takes half of an address from a partner whose other half it may
    /// not have. Both the proof and the tests leave instructions' own addresses out, and would miss it.
    pub fn stray_partner(&self, function: usize, later: &Function) -> Option<Position> {
        let code = &self.files.code[AFTER];
        later.steps().find_map(|position| code.partner(position))?;
        let strays = self.later_findings(later).strays;
        strays.get(self.findings[function].strays.len()).copied()
    }

    pub fn leap(&self, function: usize, position: Position) -> Option<&Leap> {
        self.findings[function].leaps.get(&position)
    }

    /// Whether a valid program could send this jump to one of its labels.
    pub fn can_land(&self, function: usize, leap: &Leap, label: Position) -> bool {
        leap.is_table || !self.findings[function].cases.contains(&label)
    }

    /// Whether control can reach each block of a function, and finds something to do there.
    pub fn live_blocks(&self, function: usize) -> impl Iterator<Item = bool> {
        let blocks = &self.files.functions[BEFORE].list[function].blocks;
        blocks
            .iter()
            .zip(&self.findings[function].successors)
            .map(|(block, successors)| {
                successors.is_some()
                    && self.files.code[BEFORE].step(block.first).action != Action::Unreachable
            })
    }

    /// Whether a function stores to its caller's part of the stack.
    pub fn writes_arguments(&self, function: usize) -> bool {
        self.findings[function]
            .accesses
            .iter()
            .any(|access| access.is_store && access.offset >= 0)
    }

    /// The registers that a compiled function of the first file saves for its callers.
    pub fn saved(&self, function: usize) -> RegSet {
        self.findings[function].saved
    }

    /// The registers that must be equal when a function returns; of preserved ones, the low half.
    pub fn at_return(&self, function: usize) -> (RegSet, RegSet) {
        let target = self.files.target;
        let convention = &target.isa.convention;
        let kept = convention.preserved | RegSet::of(target.stack_pointer());
        let mut unexplained = self.shown(function) - RegSet::of(convention.return_address);
        if self.exposed[function] != target.variable_registers {
            unexplained -= kept;
        }
        (
            self.liveness.at_exit[function].perhaps | self.reserved(function) | unexplained,
            kept - self.liveness.spoiled[function] - self.unsaved[function],
        )
    }

    /// What a call that is followed into its callee leaves as garbage in the first file.
    pub fn left_behind(&self, caller: usize, position: Position) -> RegSet {
        let code = &self.files.code[BEFORE];
        let Some(callee) = callee_at(code, position)
            .and_then(|callee| self.files.functions[BEFORE].called(callee))
        else {
            return RegSet::EMPTY;
        };
        let live = self.liveness.after_call(caller, position);
        let on_the_way = code.target.isa.convention.veneer_clobbers | defined(code, position);
        let changed = self.liveness.spoiled[callee] | (on_the_way - live.surely);
        changed - self.liveness.delivered(callee, live) - self.reserved(caller)
    }

    /// The terms of the call or tail call at `position` of the first file.
    pub fn interface(&self, caller: usize, position: Position) -> Interface {
        let (code, functions) = (&self.files.code[BEFORE], &self.files.functions[BEFORE]);
        let (target, convention) = (code.target, &code.target.isa.convention);
        let callee = callee_at(code, position).unwrap_or(Callee::UNNAMED);
        let (found, live) = (
            &self.findings[caller],
            self.liveness.after_call(caller, position),
        );
        let site = found.sites.iter().find(|site| site.position == position);
        let is_call = matches!(code.step(position).action, Action::Call(_));
        let known = functions.called(callee);
        let is_stated = code.stated_call(position).is_some();
        let is_alias = callee.name.is_some_and(|name| self.is_alias(name));
        let (mut kept, mut passing) = (spared(code, live), RegSet::EMPTY);
        if let Some(index) = known {
            kept |= live.surely & convention.results;
            kept -= functions.list[index].written - self.exposed[index];
        } else if is_alias {
            // The compiler knows the callee, so what seems to be a result may only pass through it.
            passing = live.surely & convention.results;
        } else if self.liveness.is_from_gcc() {
            // A later callee may read an argument that has no value, such as padding.
            kept -= convention.arguments;
        }
        let mut interface = Interface {
            reads: code.arguments(position) | kept | passing,
            passes_on_stack: is_call && self.frames[caller].passes_on_stack(position),
            results: convention.results | kept,
            spoiled: [target.call_clobbers; 2],
            halved: [target.variable_registers; 2],
            returns: functions.returns(code, position, callee)
                && !found.dead_ends.contains(&position),
        };
        let mut reserved = self.reserved(caller);
        let links = defined(code, position)
            | RegSet::from_iter([convention.return_address, convention.stack_pointer]);
        if self.exposed[caller] == target.variable_registers {
            let is_unknown = code.owner(position).terms.author == Author::Unknown;
            let pointers = site
                .iter()
                .flat_map(|site| &site.pointers)
                .map(|each| each.0);
            let own = match is_unknown {
                true => pointers.collect::<RegSet>() - target.call_clobbers,
                false => convention.preserved,
            };
            let link = if is_call {
                RegSet::EMPTY
            } else {
                RegSet::of(convention.return_address)
            };
            interface.results =
                target.variable_registers - own - link - RegSet::of(convention.stack_pointer);
            interface.spoiled = [RegSet::EMPTY; 2];
        } else if let Some(index) = known.filter(|_| !callee.is_replaceable) {
            self.narrow(&mut interface, (index, callee), live);
            if is_stated {
                interface.reads &= code.arguments(position) | interface.results;
            }
            reserved &= functions.list[index].written;
        } else if let Some(index) = known {
            if !is_stated {
                let surely = self.liveness.at_entry[index].surely;
                interface.reads |= surely - convention.arguments - convention.preserved;
            }
            interface.results = (interface.results | self.liveness.delivered(index, live)) - kept;
            interface.spoiled = [target.call_clobbers - kept; 2];
            interface.halved = [target.variable_registers - kept; 2];
        }
        interface.reads = (interface.reads | self.reserved(caller) | self.shown(caller)) - links;
        interface.results |= reserved;
        let unsaved = known.map_or(RegSet::EMPTY, |index| self.unsaved[index]);
        interface.results -= unsaved;
        interface.spoiled[AFTER] |= unsaved;
        interface.halved[AFTER] |= unsaved;
        interface
    }

    /// Brings the terms of a call down to what the code of its callee does.
    fn narrow(&self, interface: &mut Interface, (index, callee): (usize, Callee), live: Live) {
        let (code, target) = (&self.files.code[BEFORE], self.files.target);
        let convention = &target.isa.convention;
        let (old, entry) = (
            &self.files.functions[BEFORE].list[index],
            self.liveness.at_entry[index],
        );
        let delivered = self.liveness.delivered(index, live);
        let link = RegSet::of(convention.return_address);
        interface.reads = entry.perhaps | (delivered & entry.passing);
        interface.results = delivered;
        interface.spoiled[BEFORE] =
            self.liveness.spoiled[index] | ((convention.veneer_clobbers | link) - live.surely);
        interface.halved[BEFORE] = old.written;
        if let Some(written) = callee.name.and_then(|name| self.written_after(name)) {
            // Where results count, the callee's own check shows that it leaves alone what it did.
            let checked = if old.is_open {
                code.results(old.entry) - old.written
            } else {
                RegSet::EMPTY
            };
            interface.spoiled[AFTER] =
                (written & (target.call_clobbers | self.liveness.spoiled[index]) | link) - checked;
            interface.halved[AFTER] = written - checked;
            // The same check shows that a result which the second file never writes is the argument.
            let unchanged = (interface.results & interface.reads) - written;
            interface.results -= unchanged;
            interface.spoiled[BEFORE] -= unchanged;
            interface.halved[BEFORE] -= unchanged;
        }
        interface.passes_on_stack &= self.reads_stack(index, 0);
    }

    /// Whether a function may look at the stack above its own frame.
    fn reads_stack(&self, function: usize, depth: u8) -> bool {
        let (code, found) = (&self.files.code[BEFORE], &self.findings[function]);
        let hands_on = |site: &Site| match code.step(site.position).action {
            Action::Call(_) => false,
            Action::TailCall(callee) if depth < 4 && !callee.is_replaceable => {
                let known = self.files.functions[BEFORE].called(callee);
                known.is_none_or(|index| self.reads_stack(index, depth + 1))
            }
            _ => true,
        };
        self.frames[function].escapes()
            || found
                .accesses
                .iter()
                .any(|access| access.offset + i64::from(access.bytes) > 0)
            || found.sites.iter().any(hands_on)
    }

    fn is_alias(&self, name: Name) -> bool {
        let symbols = &self.files.code[BEFORE].source.symbols;
        self.files.symbols[BEFORE][name.0 as usize]
            .is_some_and(|symbol| symbols[symbol].may_be_alias())
    }

    fn written_after(&self, name: Name) -> Option<RegSet> {
        let functions = &self.files.functions[AFTER];
        Some(functions.list[functions.at(self.files.position(AFTER, name)?)?].written)
    }

    /// A hash of all that the second file adds to the terms of a function's calls.
    pub fn digest(&self, function: usize) -> u64 {
        let each = self.findings[function].sites.iter().map(|site| {
            let terms = self.interface(function, site.position);
            (terms.reads, terms.results, terms.spoiled, terms.halved)
        });
        super::execute::hash_of(Vec::from_iter(each))
    }

    /// The callees that may change what a function does though its code is the same: each now spoils a
    /// register that it keeps, or is gone.
    pub fn affecting(&self, function: usize) -> impl Iterator<Item = Name> {
        let code = &self.files.code[BEFORE];
        self.findings[function]
            .sites
            .iter()
            .filter_map(move |site| {
                let name = callee_at(code, site.position).and_then(Callee::certain)?;
                let terms = self.interface(function, site.position);
                let kept = self.liveness.after_call(function, site.position);
                let kept = kept.perhaps | (kept.passing & self.at_return(function).0);
                let more = (terms.spoiled[AFTER] - terms.spoiled[BEFORE])
                    | (terms.halved[AFTER] - terms.halved[BEFORE]);
                let preserved = self.files.target.isa.convention.preserved;
                let affects = self.written_after(name).is_none()
                    || (more - terms.results).intersects(kept)
                    || (terms.spoiled[AFTER] - terms.spoiled[BEFORE]).intersects(preserved);
                affects.then_some(name)
            })
    }

    /// The callees to follow into from the start: those that only one side calls, and those that
    /// the terms of a call cannot describe.
    pub fn callees_to_open(&self, entries: [Position; 2]) -> FxHashSet<Name> {
        let files = self.files;
        let mut open = FxHashSet::default();
        let mut called = [FxHashSet::default(), FxHashSet::default()];
        let mut pending = vec![(BEFORE, entries[BEFORE]), (AFTER, entries[AFTER])];
        while !pending.is_empty() {
            for (side, entry) in std::mem::take(&mut pending) {
                let (code, functions) = (&files.code[side], &files.functions[side]);
                let blocks = functions
                    .at(entry)
                    .into_iter()
                    .flat_map(|index| &functions.list[index].blocks);
                for block in blocks {
                    if let Some(Callee {
                        name: Some(name),
                        entry: Some(entry),
                        is_replaceable: false,
                    }) = callee_at(code, block.last)
                    {
                        let is_odd = (has_odd_link(code, block.last) || self.is_irregular(name))
                            && !code.owner(block.last).is_exact;
                        called[side].insert((name, entry, is_odd));
                    }
                }
            }
            let calls = |side: usize, name| {
                called[side]
                    .iter()
                    .any(|call: &(Name, _, _)| call.0 == name)
            };
            let all = || called.iter().flatten();
            let mut more: Vec<Name> = all()
                .filter(|call| call.2 && !open.contains(&call.0))
                .map(|call| call.0)
                .collect();
            // What an inlined function calls moves to its caller, so look at one side at a time.
            for (side, other) in [(BEFORE, AFTER), (AFTER, BEFORE)] {
                if more.is_empty() {
                    let names = called[side].iter().map(|call| call.0);
                    more.extend(names.filter(|&name| !open.contains(&name) && !calls(other, name)));
                }
            }
            for (side, calls) in called.iter().enumerate() {
                pending.extend(
                    calls
                        .iter()
                        .filter(|call| more.contains(&call.0) || open.contains(&call.0))
                        .map(|call| (side, call.1)),
                );
            }
            if more.is_empty() {
                break;
            }
            open.extend(more);
        }
        open
    }

    fn is_irregular(&self, name: Name) -> bool {
        let index = self
            .files
            .position(BEFORE, name)
            .and_then(|entry| self.files.functions[BEFORE].at(entry));
        let changes_preserved = |index: usize| {
            !(self.liveness.spoiled[index] - self.files.target.call_clobbers).is_empty()
        };
        self.written_after(name).is_none()
            || index
                .is_none_or(|index| self.findings[index].moves_stack || changes_preserved(index))
    }
}

fn is_replaceable(code: &Code, position: Position) -> bool {
    callee_at(code, position).is_none_or(|callee| callee.is_replaceable)
}

fn subject<'s>(files: &'s Files<'s>, side: usize) -> Subject<'s> {
    Subject {
        code: &files.code[side],
        cells: &files.cells,
        functions: &files.functions[side],
        symbols: &files.symbols[side],
    }
}
