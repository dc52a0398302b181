//! Writes the routines that were cut out, their unwind directives, and the calls of them.
//!
//! A routine follows a function in the middle of those that use it. One that is called has a frame of its own, and
//! its caller's directives take effect when it returns. One that is jumped to describes the frame
//! that it takes down.

use super::outline::{Item, Routine, Way};
use super::{File, Growth, erase};
use tdopt_asm::facts::Fact;
use tdopt_asm::machine::{Opcode, RegSet, Target};
use tdopt_asm::{Kind, Marks, Operand};
use tdopt_ir::unwind::{self, State};
use tdopt_ir::{Flags, Inst, Memory, cost};

/// The tail call that a call becomes at the end of a routine.
pub(super) fn forwarded(target: &Target, call: &Inst) -> Option<Inst> {
    let callee = call.symbols().next()?;
    let template = target.isa.tail_call.as_ref()?;
    Inst::of(target, template, &[Operand::Symbol(callee)])
}

pub(super) fn write(file: &mut File, routines: &mut [Routine]) {
    let symbols = &file.source.symbols;
    let names = (0..).map(|number| format!("tdopt.outlined.{number}"));
    let names = names.filter(|name| symbols.find(name.as_bytes()).is_none());
    routines.sort_by_key(|routine| routine.occurrences[routine.host][0].statement);
    for (routine, name) in routines.iter().zip(names) {
        for run in &routine.occurrences {
            replace(file, routine, run, &name);
        }
        define(file, routine, &name);
    }
}

fn growth_by<'i>(file: &File, item: &Item, insts: impl IntoIterator<Item = &'i Inst>) -> Growth {
    let mut growth = Growth::default();
    for inst in insts {
        if !inst.flags.has(Flags::IMPLIED) {
            growth.instructions += i64::from(file.target.isa[inst.opcode].count);
        }
        growth.bytes += i64::from(inst.size(file.target, item.function.features));
    }
    growth
}

fn is_described(file: &File, item: &Item) -> bool {
    unwind::is_described(file.source, &file.unit.extents[item.function.id.index()])
}

fn directives(lines: Vec<String>) -> Vec<u8> {
    let each = lines.iter().map(|line| format!("\t{line}\n"));
    each.collect::<String>().into_bytes()
}

fn replace(file: &mut File, routine: &Routine, run: &[Item], name: &str) {
    let (target, source, first) = (file.target, file.source, &run[0]);
    let (way, entry) = (routine.way, &routine.entry);
    let insts = || run.iter().flat_map(|item| item.insts);
    if !matches!(way, Way::Leaving) && is_described(file, first) {
        // A compiler may put off describing a save until just before the register changes.
        let changed =
            (insts().chain([entry])).fold(RegSet::EMPTY, |all, inst| all | inst.own_writes(target));
        let is_described_later = |save: &&Inst| {
            let mut between = save.origin.unwrap_or(0)..first.statement;
            let describes = |index| source.body(index).starts_with(b".cfi_offset");
            save.flags.has(Flags::SAVE)
                && save.own_reads(target).intersects(changed)
                && !between.any(describes)
        };
        let mut pending = State::default();
        let earlier = first.block.insts[..first.place].iter();
        (earlier.filter(is_described_later)).for_each(|save| pending.step(target, save));
        pending.depth = 0;
        let lines = directives(State::default().changes(target, &pending));
        file.edits.insert(first.statement, &lines);
    }
    let line = file.line(entry.opcode, &entry.operands, name);
    file.edits.insert(first.statement, &line);
    for item in run {
        let statements = &source.statements;
        file.edits.remove(item.statement);
        // A compiler's description of an access must not come to stand over another.
        let is_described = statements[item.statement as usize]
            .marks
            .has(Marks::DESCRIBED);
        let is_comment =
            |index: &u32| is_described && statements[*index as usize].kind == Kind::Blank;
        let comments = (0..item.statement).rev().take_while(is_comment);
        comments.for_each(|index| file.edits.remove(index));
    }
    let cycles = |opcode: Opcode| f64::from(cost::transfer_cycles(target, opcode));
    let back = match way {
        Way::Linked(linkage) => cycles(linkage.back.opcode),
        Way::Forwarding(_) | Way::Leaving => 0.0,
    };
    let gone = growth_by(file, first, insts());
    let record = &target.isa[entry.opcode];
    let growth = Growth {
        cycles: f64::from(first.block.weight) * (cycles(entry.opcode) + back),
        instructions: i64::from(record.count) - gone.instructions,
        bytes: i64::from(record.linked_size) - gone.bytes,
    };
    file.note(first.function.id, "sequences outlined", Some(growth));
}

fn define(file: &mut File, routine: &Routine, name: &str) {
    let (target, source) = (file.target, file.source);
    let run = &routine.occurrences[routine.host];
    let host = &run[0];
    let has_unwind = is_described(file, host);
    let extent_of = |item: &Item| &file.unit.extents[item.function.id.index()];
    let home = extent_of(host);
    let is_shared = routine
        .occurrences
        .iter()
        .any(|run| extent_of(&run[0]).section != home.section);
    let mut text = Vec::new();
    if is_shared {
        // A linker can then drop it with the last function that uses it.
        let kind = source
            .section_kind(home.section, home.names[0])
            .expect("only such sections share");
        let alignment = cost::shortest(target, host.function.features);
        text.extend(
            [
                b"\t.pushsection\t",
                kind,
                format!("{name},\"ax\"\n\t.balign\t{alignment}\n").as_bytes(),
            ]
            .concat(),
        );
    }
    text.extend(format!("\t.type\t{name}, %function\n{name}:\n").bytes());
    let mut state = State::default();
    let mut describe = |text: &mut Vec<u8>, wanted: &State| {
        if has_unwind {
            text.extend(directives(state.changes(target, wanted)));
        }
        state = wanted.clone();
    };
    if has_unwind {
        text.extend(b"\t.cfi_startproc\n");
        if let Way::Linked(linkage) = routine.way
            && linkage.link != target.isa.convention.return_address
        {
            let column = unwind::number(target, linkage.link);
            text.extend(format!("\t.cfi_return_column {column}\n").bytes());
        }
    }
    text.extend(line_directive(file, host));
    let (mut wanted, base) = match routine.way {
        Way::Leaving => (frame_before(target, run), 0),
        _ => (State::default(), host.depth),
    };
    let mut written = Vec::new();
    for item in run {
        describe(&mut text, &wanted);
        let jump = forwarded(target, &item.insts[0]).filter(|_| item.insts[0].is_call());
        let (opcode, operands) = match &jump {
            Some(jump) => (jump.opcode, &jump.operands[..]),
            None => (source.instruction(target, item.statement)).expect("it is an instruction"),
        };
        text.extend(file.line(opcode, operands, "").trim_ascii_end());
        // The classes of types differ between the places that it stands for.
        let fact = Fact {
            type_class: 0,
            ..source.fact(item.statement)
        };
        text.extend((fact.comment(target) + "\n").bytes());
        for inst in item.insts {
            let mut inst = inst.clone();
            if let Memory::Private(offset) | Memory::Frame(offset) = &mut inst.memory {
                *offset -= base;
            }
            wanted.step(target, &inst);
            written.push(jump.clone().unwrap_or(inst));
        }
    }
    if let Way::Linked(linkage) = routine.way {
        describe(&mut text, &wanted);
        let back = Inst::of(target, &linkage.back, &[]).expect("it was priced");
        text.extend(file.line(back.opcode, &back.operands, ""));
        written.push(back);
    }
    if has_unwind {
        text.extend(b"\t.cfi_endproc\n");
    }
    text.extend(format!("\t.size\t{name}, .-{name}\n").bytes());
    if is_shared {
        text.extend(b"\t.popsection\n");
    }
    let id = host.function.id;
    let end = erase::end_of(source, &file.unit.extents[id.index()]).expect("it takes part");
    file.edits.insert(end, &text);
    file.note(id, "routines made", Some(growth_by(file, host, &written)));
}

/// The frame that a run takes down.
fn frame_before(target: &Target, run: &[Item]) -> State {
    let mut state = State::default();
    for inst in run.iter().flat_map(|item| item.insts).rev() {
        let mut undone = inst.clone();
        undone.stack_change = -inst.stack_change;
        undone
            .flags
            .set(Flags::SAVE, inst.flags.has(Flags::RESTORE));
        undone
            .flags
            .set(Flags::RESTORE, inst.flags.has(Flags::SAVE));
        state.step(target, &undone);
    }
    state
}

/// The file and line in force at a statement, as a directive.
fn line_directive(file: &File, item: &Item) -> Vec<u8> {
    let start = file.unit.extents[item.function.id.index()].statements.start;
    let is_line = |index: &u32| file.source.statements[*index as usize].kind == Kind::LineNumber;
    let Some(index) = (start..item.statement).rfind(is_line) else {
        return Vec::new();
    };
    let words = file.source.body(index).split(u8::is_ascii_whitespace);
    let words: Vec<&[u8]> = words.filter(|word| !word.is_empty()).take(3).collect();
    [b"\t", &words.join(&b' ')[..], b"\n"].concat()
}
