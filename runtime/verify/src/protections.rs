//! Checks what a run from the entry cannot show: code that only the hardware reaches, frame chains,
//! traps, delay loops, sections, extensions and the assembler's modes.

use super::files::findings::{Findings, Site};
use super::files::functions::{Function, is_trap, used};
use super::files::{AFTER, Action, BEFORE, Code, Contracts, Files, Position};
use super::{Verdict, guards};
use rustc_hash::FxHashSet;
use tdopt_asm::machine::{BARRIER, DirectiveKind, Expr, ExprKind, Op, Opcode, Reg};
use tdopt_asm::{Author, Cursor, Kind, Marks, directive_kind, pattern};

/// In instructions. A loop that only counts needs no more.
const LONGEST_DELAY_LOOP: Position = 8;

/// Instructions that no label leads to, such as the entries of a vector table, are found by their
/// distance from the entry. So all up to the last of them must be the same.
pub fn moved_orphans(files: &Files, function: &Function, entry: Position) -> Option<Verdict> {
    let [before, after] = &files.code;
    let text = &before.owner(function.entry).statements;
    let own = (function.entry..).take_while(|&at| {
        before.step(at).action != Action::EndOfSection && text.contains(&before.step(at).statement)
    });
    // A compiler may leave the jump to its old return behind the routine that replaced it.
    let follows_routine = |at: Position| {
        let written = before
            .source
            .instruction(before.target, before.step(at - 1).statement);
        before.source.is_compiler_output
            && written.is_some_and(|each| before.target.info(each.0).is_routine())
    };
    let was_copied_to_slot = |at: Position| {
        before.source.is_compiler_output
            && before.target.isa.lowering.delay_slots.is_some()
            && !before.step(at).marks.has(Marks::INLINE_ASSEMBLY)
    };
    let is_orphan = |&at: &Position| {
        let follows_jump = || {
            let action = before.step(at - 1).action;
            matches!(
                action,
                Action::Jump(_)
                    | Action::TailCall(_)
                    | Action::IndirectJump
                    | Action::Barrier { stops: true, .. }
            )
        };
        !files.functions[BEFORE].is_reached[at as usize]
            && !before.is_destination[at as usize]
            && before.step(at).opcode != BARRIER
            && follows_jump()
            && !follows_routine(at)
            && !was_copied_to_slot(at)
    };
    let is_unreached = |&at: &Position| {
        !files.functions[BEFORE].is_reached[at as usize] && before.step(at).opcode != BARRIER
    };
    let last = (own.filter(is_orphan).last()?..)
        .take_while(is_unreached)
        .last()?;
    let is_same = |(old, new): (Position, Position)| {
        after.steps.get(new as usize).is_some_and(|new| {
            let old = before.step(old);
            let mut operands = old.operands.iter().zip(new.operands);
            old.opcode == new.opcode && operands.all(|(&a, &b)| files.is_same_operand(a, b))
        })
    };
    let what = "no label leads to this instruction, and the second file has changed or moved it";
    (!(function.entry..=last).zip(entry..).all(is_same))
        .then(|| Verdict::missing(before.line(last), what))
}

/// For each file, the assembler's modes that are in force, each list from a statement on.
pub struct Modes<'a>([Vec<InForce<'a>>; 2]);

type InForce<'a> = (u32, Vec<&'a [u8]>);

impl<'a> Modes<'a> {
    pub fn new(files: &Files<'a>) -> Modes<'a> {
        Modes(files.code.each_ref().map(|code| {
            let (mut changes, mut stack) = (vec![(0, Vec::new())], Vec::new());
            let directives = (0..)
                .zip(&code.source.statements)
                .filter(|each| each.1.kind == Kind::Directive);
            for (index, _) in directives {
                let (text, mut modes) = (
                    code.source.body(index),
                    changes[changes.len() - 1].1.clone(),
                );
                match directive_kind(code.target.isa, text) {
                    Some(DirectiveKind::PushOptions) => stack.push(modes.clone()),
                    Some(DirectiveKind::PopOptions) => modes = stack.pop().unwrap_or(modes),
                    Some(DirectiveKind::Mode) => {
                        modes.retain(|&other| other != text);
                        modes.push(text);
                    }
                    _ => continue,
                }
                changes.push((index, modes));
            }
            changes
        }))
    }

    /// A mode may decide what the assembler and the linker make of a symbol.
    pub fn left(&self, files: &Files, functions: [&Function; 2]) -> Option<Verdict> {
        let uses = |side: usize| {
            let (code, changes) = (&files.code[side], &self.0[side]);
            functions[side].steps().filter_map(move |at| {
                let step = code.step(at);
                let symbol = step
                    .operands
                    .iter()
                    .find_map(|operand| operand.symbol())?
                    .symbol;
                let change = changes.partition_point(|each| each.0 <= step.statement) - 1;
                (step.action == Action::Next).then(|| (at, code.name(symbol), &changes[change].1))
            })
        };
        let old: FxHashSet<_> = uses(BEFORE).map(|each| (each.1, each.2)).collect();
        let named: FxHashSet<_> = old.iter().map(|each| each.0).collect();
        let keeps = |name, modes: &Vec<&[u8]>| {
            old.iter()
                .any(|each| each.0 == name && each.1.iter().all(|mode| modes.contains(mode)))
        };
        let (_, name, _) = uses(AFTER).find(|each| {
            named.contains(&each.1) && !old.contains(&(each.1, each.2)) && !keeps(each.1, each.2)
        })?;
        let (at, ..) = uses(BEFORE).find(|each| each.1 == name)?;
        Some(Verdict::missing(
            files.code[BEFORE].line(at),
            "the second file has this under another of the assembler's modes",
        ))
    }
}

/// The first protection of a function that its `later` form lacks.
pub fn lost(contracts: &Contracts, index: usize, later: &Function) -> Option<Verdict> {
    let files = contracts.files;
    let function = &files.functions[BEFORE].list[index];
    let code = &files.code[BEFORE];
    let may_start_loop = |&at: &Position| {
        let is_unknown = code.source.statements[code.step(at).statement as usize].kind
            == Kind::UnknownInstruction;
        is_unknown
            && pattern::is_listed(
                Cursor::new(code.text(at)).name(),
                code.target.isa.syntax.loop_mnemonics,
            )
    };
    if let Some(at) = function.steps().find(may_start_loop) {
        return Some(Verdict::Undecided(format!(
            "line {} is not understood, and may start a loop",
            code.line(at)
        )));
    }

    let (at, what) = new_section(files, function, later)
        .or_else(|| new_extension(files, function, later))
        .or_else(|| new_routine(files, function, later))
        .or_else(|| guards::lost(contracts, index, later))
        .or_else(|| crate::frames::lost(contracts, index, later))
        .or_else(|| lost_trap(contracts, index, later))
        .or_else(|| broken_chain(contracts, index, later))
        .or_else(|| changed_delay(contracts, index, later))?;
    Some(Verdict::missing(files.code[BEFORE].line(at), what))
}

/// Why control may come into a person's function at places that no run from its entry shows.
pub fn has_side_doors(contracts: &Contracts, index: usize) -> Option<&'static str> {
    let (code, functions) = (
        &contracts.files.code[BEFORE],
        &contracts.files.functions[BEFORE],
    );
    let function = &functions.list[index];
    (!code.source.is_compiler_output).then_some(())?;
    let jumps_inside = contracts
        .findings(index)
        .leaps
        .values()
        .any(|leap| !leap.is_return);
    if !function.taken_labels.is_empty() && !jumps_inside {
        Some("one of its labels may be given to a trap handler")
    } else if function.is_taken && code.source.may_compute_destination(code.target) {
        Some("a jump in the file may go to a computed address in it")
    } else {
        None
    }
}

pub type Loss = (Position, &'static str);

/// A linker may place, or discard, each section by itself.
fn new_section(files: &Files, function: &Function, later: &Function) -> Option<Loss> {
    let section = |side: usize, at: Position| {
        let code = &files.code[side];
        let number = code.source.statements[code.step(at).statement as usize].section;
        let section = &code.source.sections[number as usize];
        (section.name, section.distinction)
    };
    let mut new_routines =
        later
            .blocks
            .iter()
            .filter_map(|block| match files.code[AFTER].step(block.last).action {
                Action::Call(callee) | Action::TailCall(callee) => {
                    callee.entry.filter(|_| files.is_new(callee))
                }
                _ => None,
            });
    // What a compiler made for one function, it may share with others of the same kind.
    let kind = |side: usize, at: Position| {
        let code = &files.code[side];
        code.source.section_kind(
            code.source.statements[code.step(at).statement as usize].section,
            code.owner(at).label?,
        )
    };
    let (home, own_kind) = (
        section(BEFORE, function.entry),
        kind(BEFORE, function.entry),
    );
    let is_astray = |at: Position| {
        section(AFTER, at) != home && (own_kind.is_none() || kind(AFTER, at) != own_kind)
    };
    (section(AFTER, later.entry) != home || new_routines.any(is_astray)).then_some((
        function.entry,
        "the second file has this code in another section",
    ))
}

fn new_extension(files: &Files, function: &Function, later: &Function) -> Option<Loss> {
    let (target, [before, after]) = (files.target, &files.code);
    let named = before
        .source
        .architecture
        .filter(|_| files.options.keeps_extensions)?;
    let mut needs = later
        .steps()
        .map(|at| target.info(after.step(at).opcode).record.requires)
        .filter(|&each| !named.includes(each))
        .peekable();
    needs.peek()?;
    let present = before.source.extensions(target);
    needs.any(|each| !present.includes(each)).then_some((
        function.entry,
        "the second file needs an extension that the first does not",
    ))
}

/// Only a file that calls one of a library's routines shows that the program is linked with them.
fn new_routine(files: &Files, function: &Function, later: &Function) -> Option<Loss> {
    let [before, after] = &files.code;
    let is_routine = |at: Position| files.target.info(after.step(at).opcode).is_routine();
    (!before.source.calls_routines && later.steps().any(is_routine)).then_some((
        function.entry,
        "the second file needs a library that the first does not",
    ))
}

/// A test that is made twice, against glitches, leads to a trap that no run reaches.
fn lost_trap(contracts: &Contracts, index: usize, later: &Function) -> Option<Loss> {
    let (files, [before, after]) = (contracts.files, &contracts.files.code);
    let function = &files.functions[BEFORE].list[index];
    let terms = before.owner(function.entry).terms;
    (terms.author == Author::Compiler && terms.may_hide_barriers()).then_some(())?;
    let blocks = function.blocks.iter().zip(contracts.live_blocks(index));
    let traps = |code: &Code, at: Position| {
        is_trap(code, at) || code.target.info(code.step(at).opcode).record.is_breakpoint
    };
    let trap = blocks
        .filter(|each| each.1)
        .flat_map(|each| each.0.first..=each.0.last)
        .find(|&at| traps(before, at))?;
    (!later.steps().any(|at| traps(after, at))).then_some((trap, "the second file lacks this trap"))
}

/// How far the caller's frame pointer and the return address lie from the frame pointer at a call.
fn frame_record(code: &Code, found: &Findings, site: &Site) -> Option<[i64; 2]> {
    let convention = &code.target.isa.convention;
    let frame_pointer = convention.frame_pointer?;
    let pointer = site
        .pointers
        .iter()
        .find(|each| each.0 == frame_pointer)?
        .1?;
    let save = |reg: Reg| {
        Some(
            found
                .accesses
                .iter()
                .find(|access| access.saves == Some(reg))?
                .offset
                - pointer,
        )
    };
    let (caller, link, word) = (
        save(frame_pointer)?,
        save(convention.return_address)?,
        i64::from(code.target.word_bytes()),
    );
    ((caller - link).abs() == word && (caller == 0 || caller.max(link) == -word))
        .then_some([caller, link])
}

fn broken_chain(contracts: &Contracts, index: usize, later: &Function) -> Option<Loss> {
    let [before, after] = &contracts.files.code;
    let is_call = |code: &Code, site: &Site| match code.step(site.position).action {
        Action::Call(callee) => !contracts.files.is_new(callee),
        _ => false,
    };
    let found = contracts.findings(index);
    let mut calls = found.sites.iter().filter(|site| is_call(before, site));
    let first = calls.next()?;
    let record = frame_record(before, found, first)?;
    calls
        .all(|site| frame_record(before, found, site) == Some(record))
        .then_some(())?;
    let found = contracts.later_findings(later);
    // A routine that was cut out may hold the saves, and is not followed here.
    let is_whole = |site: &Site| {
        is_call(after, site) || !matches!(after.step(site.position).action, Action::Call(_))
    };
    found.sites.iter().all(is_whole).then_some(())?;
    let mut calls = found.sites.iter().filter(|site| is_call(after, site));
    calls
        .any(|site| frame_record(after, &found, site) != Some(record))
        .then_some((
            first.position,
            "a callee no longer finds this function in the chain of frames",
        ))
}

/// A loop that only counts in a slot which may be volatile is there to pass time.
fn changed_delay(contracts: &Contracts, index: usize, later: &Function) -> Option<Loss> {
    let (files, [before, after]) = (contracts.files, &contracts.files.code);
    let found = contracts.findings(index);
    let loops = |code: &Code, function: &Function| {
        let backward =
            function
                .blocks
                .iter()
                .filter_map(|block| match code.step(block.last).action {
                    Action::Branch(to) | Action::Jump(to) if to <= block.last => {
                        Some(to..=block.last)
                    }
                    _ => None,
                });
        Vec::from_iter(backward.filter(|span| span.end() - span.start() < LONGEST_DELAY_LOOP))
    };
    let is_delay = |span: &&std::ops::RangeInclusive<Position>| {
        let accesses = || {
            found
                .accesses
                .iter()
                .filter(|access| span.contains(&access.position))
        };
        let Some(counter) = accesses().find(|access| access.is_store) else {
            return false;
        };
        let only_counts = |at: Position| {
            let (step, info) = (before.step(at), files.target.info(before.step(at).opcode));
            match step.action {
                Action::Next if info.accesses_memory() => {
                    !step.marks.has(Marks::PLAIN.with(Marks::SPILL))
                        && (!info.stores || at == counter.position)
                }
                Action::Next => {
                    let adds = |value: &Expr| {
                        value.any(&mut |part| matches!(part.kind, ExprKind::Apply(Op::Add, _)))
                    };
                    let inputs = (used(before, at) & files.target.variable_registers).len();
                    info.is_pure
                        && (inputs == 0
                            || info.result.is_none_or(|result| {
                                inputs == 1 && info.use_slots.count_ones() == 1 && adds(&result.1)
                            }))
                }
                action => matches!(action, Action::Branch(_) | Action::Jump(_)),
            }
        };
        (*span).clone().all(only_counts)
            && accesses().any(|access| !access.is_store && access.offset == counter.offset)
    };
    let old = loops(before, &files.functions[BEFORE].list[index]);
    let mut delays = old.iter().filter(is_delay).peekable();
    delays.peek()?;
    let opcodes = |code: &Code, span: &std::ops::RangeInclusive<Position>| -> Vec<Opcode> {
        span.clone().map(|at| code.step(at).opcode).collect()
    };
    let new = Vec::from_iter(loops(after, later).iter().map(|span| opcodes(after, span)));
    let changed = delays.find(|span| !new.contains(&opcodes(before, span)))?;
    Some((
        *changed.start(),
        "this loop passes time, and the second file has changed it",
    ))
}
