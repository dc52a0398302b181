//! What each function of the first file reads, and which of its results its callers read.
//!
//! Ends because: every set only grows, and each round but the last adds a register to one.

use super::code::{Action, Callee, Code, Position};
use super::findings::{Findings, Joins};
use super::functions::{Functions, defined, shown, used};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use tdopt_asm::Source;
use tdopt_asm::machine::RegSet;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Live {
    /// Some instruction reads them.
    pub surely: RegSet,
    /// Those, and the ones that only the convention says may be read.
    pub perhaps: RegSet,
    /// They may reach the function's exit unchanged.
    pub passing: RegSet,
}

impl Live {
    fn with(self, other: Live) -> Live {
        Live {
            surely: self.surely | other.surely,
            perhaps: self.perhaps | other.perhaps,
            passing: self.passing | other.passing,
        }
    }

    fn without(self, regs: RegSet) -> Live {
        Live {
            surely: self.surely - regs,
            perhaps: self.perhaps - regs,
            passing: self.passing - regs,
        }
    }

    fn reading(self, surely: RegSet, perhaps: RegSet) -> Live {
        self.with(Live {
            surely,
            perhaps: perhaps | surely,
            passing: RegSet::EMPTY,
        })
    }
}

pub struct Liveness {
    pub at_entry: Vec<Live>,
    /// Of the registers that each function writes, those that are read after it returns.
    pub at_exit: Vec<Live>,
    /// For each function, what it reads after each of its calls.
    after_calls: Vec<FxHashMap<Position, Live>>,
    /// For each function, the registers that a call to it may change.
    pub spoiled: Vec<RegSet>,
    /// For each function, the registers that may carry a result that no instruction is seen to read.
    results: Vec<RegSet>,
    /// For each function, whether a compiler wrote all of it and of its callees.
    is_compiled: Vec<bool>,
    /// The compiler is gcc, whose local functions take and give values as all others do.
    keeps_convention: bool,
    /// For each function, whether that or the compiler's facts say where its results are.
    has_known_results: Vec<bool>,
    arguments: RegSet,
    never_delivered: RegSet,
}

/// The registers that a block reads before it writes them, and those that it writes.
type Effect = (RegSet, RegSet);

impl Liveness {
    pub fn new(code: &Code, functions: &Functions, findings: &[Findings]) -> Liveness {
        let (target, count) = (code.target, functions.list.len());
        let each = || functions.list.iter().zip(findings);
        let keeps_convention = is_from_gcc(code.source);
        let mut liveness = Liveness {
            at_entry: vec![Live::default(); count],
            at_exit: vec![Live::default(); count],
            arguments: target.isa.convention.arguments,
            never_delivered: never_delivered(code),
            keeps_convention,
            has_known_results: each()
                .map(|(function, _)| {
                    keeps_convention
                        || code
                            .owner(function.entry)
                            .terms
                            .facts
                            .is_some_and(|facts| facts.results.is_some())
                })
                .collect(),
            is_compiled: each()
                .map(|(function, _)| code.source.is_compiler_output && !function.has_barrier)
                .collect(),
            after_calls: vec![FxHashMap::default(); count],
            spoiled: each()
                .map(|(function, found)| {
                    let changed = if function.is_open {
                        RegSet::EMPTY
                    } else {
                        found.changed
                    };
                    function.written & (target.call_clobbers | changed)
                })
                .collect(),
            results: each()
                .map(|(function, found)| {
                    let is_plain = function.is_open || code.source.is_compiler_output;
                    let has_own_convention =
                        !is_plain && !found.has_barrier && found.sites.is_empty();
                    if has_own_convention {
                        target.variable_registers
                    } else {
                        code.results(function.entry)
                    }
                })
                .collect(),
        };
        let effects: Vec<Vec<Effect>> = (0..count)
            .into_par_iter()
            .map(|index| block_effects(code, functions, index, &findings[index]))
            .collect();
        let mut callers = vec![Vec::new(); count];
        for (index, found) in findings.iter().enumerate() {
            for site in &found.sites {
                if let Some(callee) =
                    callee_at(code, site.position).and_then(|callee| functions.called(callee))
                {
                    callers[callee].push(index);
                    // An outlined sequence may leave its results anywhere.
                    if has_odd_link(code, site.position) {
                        liveness.results[callee] = target.variable_registers;
                    }
                }
            }
        }
        let mut is_stale = vec![true; count];
        while is_stale.contains(&true) {
            for index in 0..count {
                if std::mem::take(&mut is_stale[index])
                    && liveness.solve(code, functions, index, &findings[index], &effects[index])
                {
                    callers[index]
                        .iter()
                        .for_each(|&caller| is_stale[caller] = true);
                }
            }
        }
        liveness.find_deliveries(code, functions);
        liveness
    }

    /// What is read after the call at `position`, in its function or by that function's callers.
    pub fn after_call(&self, function: usize, position: Position) -> Live {
        let local = self.after_calls[function]
            .get(&position)
            .copied()
            .unwrap_or_default();
        let exit = self.at_exit[function];
        local.reading(exit.surely & local.passing, exit.perhaps & local.passing)
    }

    pub fn is_from_gcc(&self) -> bool {
        self.keeps_convention
    }

    /// The registers that a call to `callee` must deliver, given what is live after it.
    pub fn delivered(&self, callee: usize, live: Live) -> RegSet {
        let wanted = self.needed(callee, live) | (live.perhaps & self.results[callee]);
        (self.spoiled[callee] & wanted) - self.never_delivered
    }

    /// A compiler's result is set on every path. Any other read is of a variable with no value yet.
    fn needed(&self, callee: usize, live: Live) -> RegSet {
        match self.is_compiled[callee] {
            true if self.has_known_results[callee] => live.surely & self.results[callee],
            true => live.surely - self.at_entry[callee].passing,
            false => live.surely,
        }
    }

    /// Returns whether the function's entry changed.
    fn solve(
        &mut self,
        code: &Code,
        functions: &Functions,
        index: usize,
        found: &Findings,
        effects: &[Effect],
    ) -> bool {
        let (target, blocks) = (code.target, &functions.list[index].blocks);
        let convention = &target.isa.convention;
        let exit = Live {
            passing: target.variable_registers,
            ..Live::default()
        };
        let unknown_call = |after: Live, at: Position| {
            after
                .without(target.call_clobbers)
                .reading(RegSet::EMPTY, code.arguments(at))
        };
        let mut entries = vec![Live::default(); blocks.len()];
        let mut has_grown = true;
        while std::mem::take(&mut has_grown) {
            let mut joins = Joins::default();
            for (at, block) in blocks.iter().enumerate().rev() {
                let Some(successors) = &found.successors[at] else {
                    continue;
                };
                let mut live = joins.of(successors, || {
                    successors.iter().fold(Live::default(), |live, &next| {
                        let is_pad = code.landing_pads.get(&block.last)
                            == Some(&blocks[next as usize].first);
                        let set_by_unwinder = if is_pad {
                            convention.exception_values
                        } else {
                            RegSet::EMPTY
                        };
                        live.with(entries[next as usize].without(set_by_unwinder))
                    })
                });
                let action = code.step(block.last).action;
                match action {
                    Action::Call(callee) | Action::TailCall(callee) => {
                        if action == Action::TailCall(callee) {
                            live = exit;
                        }
                        self.after_calls[index].insert(block.last, live);
                        live = match functions.called(callee) {
                            Some(known) if callee.is_replaceable => self
                                .before_call(code, block.last, known, live)
                                .with(unknown_call(live, block.last)),
                            Some(known) => self.before_call(code, block.last, known, live),
                            None => unknown_call(live, block.last),
                        };
                    }
                    Action::IndirectJump => {
                        let leap = &found.leaps[&block.last];
                        if leap.is_return {
                            live = exit;
                        } else if leap.may_leave {
                            live = live.with(unknown_call(exit, block.last));
                        }
                    }
                    Action::Barrier { .. } | Action::Unclear | Action::EndOfSection => {
                        live = live.reading(RegSet::EMPTY, shown(code, block.last));
                    }
                    _ => {}
                }
                live = live
                    .without(effects[at].1)
                    .reading(effects[at].0, RegSet::EMPTY)
                    .with(entries[at]);
                has_grown |= std::mem::replace(&mut entries[at], live) != live;
            }
        }
        let mut entry =
            entries[0].without(RegSet::of(convention.return_address) | self.never_delivered);
        if functions.list[index].is_open || code.source.is_compiler_output {
            entry.perhaps &= convention.arguments | entry.surely;
        }
        if self.keeps_convention {
            entry = entry
                .without(target.variable_registers - convention.arguments)
                .with(Live {
                    passing: entry.passing,
                    ..Live::default()
                });
        }
        // No caller can count on these to arrive.
        entry.perhaps -= convention.veneer_clobbers - entry.surely;
        entry = entry.with(self.at_entry[index]);
        std::mem::replace(&mut self.at_entry[index], entry) != entry
    }

    fn before_call(&self, code: &Code, call: Position, callee: usize, after: Live) -> Live {
        // A callee may merge a load into a register that holds nothing.
        let doubted = match code.stated_call(call) {
            Some(_) => self.arguments | code.target.call_clobbers,
            None => self.arguments,
        };
        let (entry, spoiled) = (
            self.at_entry[callee].without(doubted - code.arguments(call)),
            self.spoiled[callee],
        );
        let mut live = after.without(spoiled - self.at_entry[callee].passing);
        live.perhaps -= spoiled - self.results[callee];
        // A variadic callee stores all its argument registers, though most hold nothing.
        let doubtful = match code.source.is_compiler_output && !self.keeps_convention {
            true => self.arguments,
            false => RegSet::EMPTY,
        };
        live.reading((entry.surely - doubtful) | live.surely, entry.perhaps)
    }

    /// What outlasts some call through a register, where gcc makes such calls to functions that it knows.
    fn spared_by_pointers(&self, code: &Code) -> RegSet {
        let is_usual = code.target.isa.convention.calls_known_by_register;
        let is_unnamed =
            |at: Position| callee_at(code, at).is_some_and(|callee| callee.name.is_none());
        let calls = self.after_calls.iter().flatten();
        calls
            .filter(|call| is_usual && self.keeps_convention && is_unnamed(*call.0))
            .fold(RegSet::EMPTY, |all, call| {
                all | (spared(code, *call.1) & code.target.banked)
            })
    }

    fn find_deliveries(&mut self, code: &Code, functions: &Functions) {
        let (mut calls, spared_by_any) = (Vec::new(), self.spared_by_pointers(code));
        for (index, function) in functions.list.iter().enumerate() {
            if function.is_open {
                self.at_exit[index].perhaps = code.results(function.entry);
            }
            if function.is_taken {
                self.at_exit[index].perhaps |= spared_by_any - self.spoiled[index];
            }
            for &position in self.after_calls[index].keys() {
                let callee = callee_at(code, position).and_then(|callee| functions.called(callee));
                calls.extend(callee.map(|callee| (index, position, callee)));
            }
        }
        let mut has_grown = true;
        while std::mem::take(&mut has_grown) {
            for &(caller, position, callee) in &calls {
                let live = self.after_call(caller, position);
                let mut delivered = self.delivered(callee, live);
                // The compiler may have counted on this code to spare a register, and no other
                // check would hold it to that.
                if callee_at(code, position).is_some_and(|callee| callee.is_replaceable) {
                    delivered |= spared(code, live) - self.spoiled[callee];
                }
                let exit = self.at_exit[callee].reading(live.surely & delivered, delivered);
                has_grown |= std::mem::replace(&mut self.at_exit[callee], exit) != exit;
            }
        }
    }
}

/// The registers that are read after a call, though the convention leaves them undefined.
pub fn spared(code: &Code, after: Live) -> RegSet {
    let convention = &code.target.isa.convention;
    (after.surely & code.target.call_clobbers)
        - convention.results
        - RegSet::of(convention.return_address)
        - never_delivered(code)
}

/// The flags, in a compiler's file. What seems to read them at an entry or after a call only passes some on.
pub fn never_delivered(code: &Code) -> RegSet {
    let flags = code.target.isa.lowering.flags;
    RegSet::from_iter(flags.filter(|_| code.source.is_compiler_output))
}

fn is_from_gcc(source: &Source) -> bool {
    let mut texts = (0..source.statements.len() as u32)
        .rev()
        .map(|index| source.body(index));
    let ident = texts.find(|text| source.is_compiler_output && text.starts_with(b".ident"));
    ident.is_some_and(|text| memchr::memmem::find(text, b"\"GCC:").is_some())
}

pub fn callee_at(code: &Code, position: Position) -> Option<Callee> {
    match code.step(position).action {
        Action::Call(callee) | Action::TailCall(callee) => Some(callee),
        _ => None,
    }
}

/// Whether a step is a call that leaves its return address in another register than the usual one.
pub fn has_odd_link(code: &Code, position: Position) -> bool {
    matches!(code.step(position).action, Action::Call(_))
        && !defined(code, position).contains(code.target.isa.convention.return_address)
}

/// Saving a register is no use of it.
fn block_effects(
    code: &Code,
    functions: &Functions,
    index: usize,
    found: &Findings,
) -> Vec<Effect> {
    let mut saved = FxHashMap::<Position, RegSet>::default();
    for access in &found.accesses {
        if let Some(reg) = access.saves {
            saved.entry(access.position).or_default().insert(reg);
        }
    }
    let blocks = functions.list[index].blocks.iter();
    blocks
        .map(|block| {
            (block.first..=block.last).fold(Effect::default(), |(reads, writes), position| {
                let scratch = code
                    .target
                    .info(code.step(position).opcode)
                    .record
                    .scratch_registers;
                let uses = used(code, position)
                    - scratch
                    - saved.get(&position).copied().unwrap_or_default();
                (
                    reads | ((uses & code.target.variable_registers) - writes),
                    writes | defined(code, position),
                )
            })
        })
        .collect()
}
