//! What must be equal at each call and return, and what a call leaves behind.
//!
//! The first file sets the terms. A caller is checked on the assumption that its callees keep them,
//! and each callee is checked against all that its callers assume.

use super::findings::{Findings, Leap};
use super::flow::{self, Subject};
use super::frame::Frame;
use super::functions::{Function, defined};
use super::liveness::{Liveness, callee_at, has_odd_link};
use super::{AFTER, Action, BEFORE, Callee, Files, Name, Position};
use crate::machine::RegSet;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

/// The terms of one call.
pub struct Interface {
    /// Must be equal, unless the first file has garbage there.
    pub reads: RegSet,
    /// So must this many bytes from the stack pointer on.
    pub stack_bytes: i64,
    /// So many of those are not read again, and hold garbage afterwards.
    pub spent_bytes: i64,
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
    /// Reserved registers that instructions depend on, such as a rounding mode. A callee may set them.
    modes: RegSet,
}

impl<'a> Contracts<'a> {
    pub fn new(files: &'a Files<'a>) -> Contracts<'a> {
        let (target, code, functions) =
            (files.target, &files.code[BEFORE], &files.functions[BEFORE]);
        let subject = subject(files, BEFORE);
        let findings: Vec<Findings> = functions
            .list
            .par_iter()
            .map(|function| flow::follow(&subject, function))
            .collect();
        let implicit = target.opcodes().fold(RegSet::EMPTY, |all, opcode| {
            all | target.info(opcode).implicit_uses
        });
        let mut contracts = Contracts {
            files,
            frames: Vec::new(),
            liveness: Liveness::new(code, functions, &findings),
            findings,
            modes: implicit & target.isa.convention.reserved,
        };
        for index in 0..functions.list.len() {
            contracts.note_passed_addresses(index);
        }
        contracts.frames = (0..functions.list.len())
            .into_par_iter()
            .map(|index| contracts.frame(index))
            .collect();
        contracts
    }

    fn note_passed_addresses(&mut self, index: usize) {
        let (code, functions) = (&self.files.code[BEFORE], &self.files.functions[BEFORE]);
        let sites = std::mem::take(&mut self.findings[index].sites);
        for site in &sites {
            let callee = callee_at(code, site.position).and_then(|callee| functions.called(callee));
            let reads = callee.map_or(code.target.isa.convention.arguments, |callee| {
                self.liveness.at_entry[callee].perhaps
            });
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

    fn frame(&self, index: usize) -> Frame {
        let (files, found) = (self.files, &self.findings[index]);
        let mut frame = Frame::new(found, files.target.word_bytes().into());
        if frame.escapes()
            && !frame.is_dynamic
            && frame.argument_bytes(found.lowest_stack_pointer) > 0
        {
            let entry = files.counterpart(&files.functions[BEFORE].list[index]);
            let later = entry.and_then(|entry| files.functions[AFTER].at(entry));
            let depth = |later: usize| {
                flow::follow(&subject(files, AFTER), &files.functions[AFTER].list[later])
                    .lowest_stack_pointer
            };
            if later.is_some_and(|later| depth(later) != found.lowest_stack_pointer) {
                frame.detach_arguments();
            }
        }
        frame
    }

    /// A step of the second file that takes half of an address from a partner whose other half it may
    /// not have. Both the proof and the tests leave instructions' own addresses out, and would miss it.
    pub fn stray_partner(&self, function: usize, later: &Function) -> Option<Position> {
        let code = &self.files.code[AFTER];
        let mut steps = later
            .blocks
            .iter()
            .flat_map(|block| block.first..=block.last);
        steps.find_map(|position| code.partner(position))?;
        let strays = flow::follow(&subject(self.files, AFTER), later).strays;
        strays.get(self.findings[function].strays.len()).copied()
    }

    pub fn leap(&self, function: usize, position: Position) -> Option<&Leap> {
        self.findings[function].leaps.get(&position)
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
        let kept = convention.preserved | convention.reserved | RegSet::of(target.stack_pointer());
        (
            self.liveness.at_exit[function].perhaps,
            kept - self.liveness.spoiled[function],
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
        changed - self.liveness.delivered(callee, live)
    }

    /// The terms of the call or tail call at `position` of the first file.
    pub fn interface(&self, caller: usize, position: Position) -> Interface {
        let (files, target) = (self.files, self.files.target);
        let (code, convention) = (&files.code[BEFORE], &target.isa.convention);
        let callee = callee_at(code, position).unwrap_or(Callee {
            name: None,
            entry: None,
        });
        let found = &self.findings[caller];
        let site = found.sites.iter().find(|site| site.position == position);
        let is_call = matches!(code.step(position).action, Action::Call(_));
        let stack_pointer = site.and_then(|site| site.stack_pointer).filter(|_| is_call);
        let unread = stack_pointer.map_or(0, |offset| self.frames[caller].argument_bytes(offset));
        let mut interface = Interface {
            reads: convention.arguments | convention.reserved,
            stack_bytes: unread,
            spent_bytes: unread,
            results: convention.results | self.modes,
            spoiled: [target.call_clobbers; 2],
            halved: [target.variable_registers; 2],
            returns: files.functions[BEFORE].returns(callee)
                && !found.dead_ends.contains(&position),
        };
        let live = self.liveness.after_call(caller, position);
        let Some(index) = files.functions[BEFORE].called(callee) else {
            // Another name for a function of the file, which may be known to spare registers.
            let symbol = callee
                .name
                .and_then(|name| files.symbols[BEFORE][name.0 as usize]);
            if symbol.is_some_and(|symbol| code.source.symbols[symbol].assignments > 0) {
                let kept = (live.surely & target.call_clobbers)
                    - convention.results
                    - RegSet::of(convention.return_address);
                interface.reads |= kept;
                interface.results |= kept;
            }
            return interface;
        };
        let (old, entry) = (
            &files.functions[BEFORE].list[index],
            self.liveness.at_entry[index],
        );
        let delivered = self.liveness.delivered(index, live);
        let link = RegSet::of(convention.return_address);
        interface.reads = (entry.perhaps | (delivered & entry.passing) | convention.reserved)
            - RegSet::of(target.stack_pointer())
            - link;
        interface.results = delivered | (self.modes & old.written);
        interface.spoiled[BEFORE] =
            self.liveness.spoiled[index] | ((convention.veneer_clobbers | link) - live.surely);
        interface.halved[BEFORE] = old.written;
        if let Some(written) = callee.name.and_then(|name| self.written_after(name)) {
            // Where results count, the callee's own check shows that it leaves alone what it did.
            let checked = if old.is_open {
                convention.results - old.written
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
        let seen = &self.findings[index];
        let has_tail_call = seen
            .sites
            .iter()
            .any(|site| !matches!(code.step(site.position).action, Action::Call(_)));
        if is_call && !self.frames[index].escapes() && !has_tail_call {
            let ends = seen
                .accesses
                .iter()
                .map(|access| access.offset + i64::from(access.bytes));
            interface.stack_bytes = ends.max().unwrap_or(0).max(0);
            interface.spent_bytes = unread.min(interface.stack_bytes);
        }
        interface
    }

    fn written_after(&self, name: Name) -> Option<RegSet> {
        let functions = &self.files.functions[AFTER];
        Some(functions.list[functions.at(self.files.position(AFTER, name)?)?].written)
    }

    /// Whether a function whose code is the same may still behave differently, because one of its
    /// callees now spoils a register that it keeps, or is gone.
    pub fn is_affected(&self, function: usize) -> bool {
        let code = &self.files.code[BEFORE];
        self.findings[function].sites.iter().any(|site| {
            let Some(Callee {
                name: Some(name),
                entry: Some(_),
            }) = callee_at(code, site.position)
            else {
                return false;
            };
            let terms = self.interface(function, site.position);
            let kept = self.liveness.after_call(function, site.position);
            let kept = kept.perhaps | (kept.passing & self.at_return(function).0);
            let more = (terms.spoiled[AFTER] - terms.spoiled[BEFORE])
                | (terms.halved[AFTER] - terms.halved[BEFORE]);
            self.written_after(name).is_none() || (more - terms.results).intersects(kept)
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
                    }) = callee_at(code, block.last)
                    {
                        let is_odd = has_odd_link(code, block.last) || self.is_irregular(name);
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

fn subject<'s>(files: &'s Files<'s>, side: usize) -> Subject<'s> {
    Subject {
        code: &files.code[side],
        cells: &files.cells,
        functions: &files.functions[side],
        symbols: &files.symbols[side],
    }
}
