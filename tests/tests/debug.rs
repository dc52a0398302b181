//! Optimizes each `tests/debug/CASE.s` with debug information, and compares what a debugger would then
//! see at each instruction with `CASE.snap` beside it.
//!
//! The entries are made here, from comments: `function NAME START END`, and for each of its variables
//! `variable NAME`, then `START END PLACE` for each span. A place is a register, `=NUMBER`, or an offset in
//! the frame. `object NAME OFFSET` lies so far above the stack pointer in its whole function.
//! `level O3` sets the level, which is otherwise -O2.

use std::fmt::Write;
use tdopt::{Level, Options, optimize};
use tdopt_asm::debug::codes::{at, op, tag};
use tdopt_asm::debug::{self, Entry, Operation, Rows, Span, Tree, Value};
use tdopt_asm::machine::Target;
use tdopt_asm::{self as asm, Source};
use tdopt_tests::{machine, target};

const TARGET: &str = "cv32e40p";

/// A unit, a type, a function, a variable and an object.
const ABBREVIATIONS: &str = "1,0x11,1,0,0, 2,0x24,0,0x0b,0x0b,0,0, \
    3,0x2e,1,3,8,0x11,1,0x12,6,0x40,0x18,0,0, 4,0x34,0,3,8,0x49,0x13,2,0x17,0,0, \
    5,0x34,0,3,8,0x49,0x13,2,0x18,0,0, 0";

fn sections(target: &Target, text: &str, version: u8) -> String {
    let (mut entries, mut lists) = (String::new(), String::new());
    let (header, name, kind, length, end) = match version {
        5 => (
            ".byte 1,4\n.4byte .Labbrev",
            "loclists",
            ".byte 7\n",
            ".byte",
            ".byte 0",
        ),
        _ => (
            ".4byte .Labbrev\n.byte 4",
            "loc",
            "",
            ".2byte",
            ".4byte 0,0",
        ),
    };
    for (number, line) in text.lines().enumerate() {
        match Vec::from_iter(line.split_whitespace())[..] {
            ["#", "function", name, start, end] => {
                let close = if entries.is_empty() { "" } else { "0," };
                entries += &format!(
                    ".byte {close}3\n.string \"{name}\"\n.4byte {start},{end}-{start}\n.byte 1,0x9c\n"
                );
            }
            ["#", "object", name, offset] => {
                let kind = version + 8;
                entries +=
                    &format!(".byte 5\n.string \"{name}\"\n.4byte {kind}\n.byte 2,0x72,{offset}\n");
            }
            ["#", "variable", name, ref spans @ ..] => {
                entries += &format!(
                    ".byte 4\n.string \"{name}\"\n.4byte {},.Llist{number}\n",
                    version + 8
                );
                lists += &format!(".Llist{number}:\n");
                for span in spans.chunks(3) {
                    let register = target.register(span[2].as_bytes());
                    let (size, place) = match (register, span[2].strip_prefix('=')) {
                        (Some(reg), _) => {
                            (1, format!("0x50+{}", target.isa[reg].dwarf_number.unwrap()))
                        }
                        (_, Some(number)) => (2, format!("0x30+{number},0x9f")),
                        _ => (2, format!("0x91\n.sleb128 {}", span[2])),
                    };
                    lists += &format!(
                        "{kind}.4byte {},{}\n{length} {size}\n.byte {place}\n",
                        span[0], span[1]
                    );
                }
                lists += &format!("{end}\n");
            }
            _ => {}
        }
    }
    format!(
        ".section .debug_info\n.4byte .Linfo_end-.Linfo\n.Linfo:\n.2byte {version}\n{header}\n\
         .byte 1,2,4\n{entries}.byte 0,0\n.Linfo_end:\n\
         .section .debug_abbrev\n.Labbrev:\n.byte {ABBREVIATIONS}\n.section .debug_{name}\n{lists}"
    )
}

fn name(tree: &Tree, entry: &Entry) -> String {
    let origin = entry.reference(at::ABSTRACT_ORIGIN);
    let Some(Value::Verbatim { data, .. }) = origin.map_or(entry, |id| &tree[id]).get(3) else {
        panic!("{entry:?} has no name");
    };
    let letters = data.iter().map_while(|datum| match datum {
        debug::Datum::Byte(letter @ 1..) => Some(char::from(*letter)),
        _ => None,
    });
    letters.collect()
}

fn spell(target: &Target, expression: &[Operation]) -> String {
    let register = |number| {
        let mut all = target.isa.registers.iter();
        all.find(|each| each.dwarf_number == Some(number))
            .unwrap()
            .names[0]
    };
    let word = |operation: &Operation| match *operation {
        Operation::Register(number) => register(number).to_owned(),
        Operation::Based(number, offset) => format!("{}{offset:+}", register(number)),
        Operation::FrameBased(offset) => format!("frame{offset:+}"),
        Operation::Number(number) => number.to_string(),
        Operation::AddNumber(number) => format!("{number} plus"),
        Operation::Load(size) => format!("load{size}"),
        Operation::EntryValue(ref inner) => format!("entry({})", spell(target, inner)),
        Operation::Plain(op::STACK_VALUE) => "value".to_owned(),
        Operation::Plain(op::PLUS) => "plus".to_owned(),
        Operation::Plain(op::MINUS) => "minus".to_owned(),
        Operation::Plain(op::MUL) => "mul".to_owned(),
        Operation::Plain(op::XOR) => "xor".to_owned(),
        ref other => format!("{other:?}"),
    };
    Vec::from_iter(expression.iter().map(word)).join(" ")
}

/// The inlined calls and the variables at the start of a statement.
fn visible(target: &Target, (source, tree): (&Source, &Tree), statement: u32) -> String {
    let covers = |span: &Span| {
        let [start, end] = span.each_ref().map(|bound| {
            let label = source.symbols.find(bound.label.as_bytes()).unwrap();
            source.symbols[label].defined_at.unwrap()
        });
        (start..end).contains(&statement)
    };
    let mut seen = Vec::new();
    for entry in tree.below(Tree::ROOT).into_iter().map(|id| &tree[id]) {
        if entry.tag == tag::INLINED_SUBROUTINE && entry.spans().unwrap().iter().any(covers) {
            let line = entry.get(at::CALL_LINE).and_then(Value::number).unwrap();
            seen.push(format!("in {} from line {line}", name(tree, entry)));
        } else if let Some(Value::Locations(list)) = entry.get(at::LOCATION) {
            let places = list.iter().filter(|each| covers(&each.0));
            seen.extend(
                places.map(|each| format!("{}: {}", name(tree, entry), spell(target, &each.1))),
            );
        }
    }
    seen.join("; ")
}

fn code(source: &Source) -> Vec<(u32, String)> {
    let statements = (0..).zip(&source.statements);
    let own = statements.filter(|each| matches!(each.1.kind, asm::Kind::Instruction { .. }));
    let text = |index| String::from_utf8_lossy(source.body(index)).replace('\t', " ");
    own.map(|(index, _)| (index, text(index))).collect()
}

fn optimized(text: &str) -> Vec<u8> {
    let mut options = Options::default();
    options.level = if text.contains("# level O3") {
        Level::O3
    } else {
        Level::O2
    };
    optimize(machine(TARGET), text.as_bytes(), &options)
        .unwrap()
        .text
}

fn listing(target: &Target, text: &[u8]) -> String {
    let source = asm::read_output(target, text).unwrap();
    let (tree, rows) = (
        debug::read(target, &source).unwrap(),
        Rows::read(&source).unwrap(),
    );
    let (mut out, mut previous) = (String::new(), 0);
    for (statement, instruction) in code(&source) {
        let stop = rows
            .among(previous..statement)
            .iter()
            .rfind(|row| row.is_stop);
        let line = stop.or(rows.among(0..statement).last()).unwrap().line;
        let mark = if stop.is_some() { "stop" } else { "" };
        let seen = visible(target, (&source, &tree), statement);
        writeln!(
            out,
            "{}",
            format!("{mark:4} {line:2}  {instruction:24}{seen}").trim_end()
        )
        .unwrap();
        previous = statement;
    }
    out
}

#[test]
fn cases() {
    let target = target(TARGET);
    insta::glob!("../debug", "*.s", |path| {
        let text = std::fs::read_to_string(path).unwrap();
        let [older, newer] =
            [4, 5].map(|version| optimized(&(text.clone() + &sections(&target, &text, version))));
        let plain = text.lines().filter(|line| !line.trim().starts_with(".loc"));
        let plain = optimized(&plain.flat_map(|line| [line, "\n"]).collect::<String>());
        let instructions = |text| {
            Vec::from_iter(
                code(&asm::read_output(&target, text).unwrap())
                    .into_iter()
                    .map(|each| each.1),
            )
        };
        assert_eq!(instructions(&newer), instructions(&plain));
        assert_eq!(listing(&target, &older), listing(&target, &newer));
        insta::with_settings!({
            snapshot_path => path.parent().unwrap(),
            prepend_module_to_snapshot => false,
            snapshot_suffix => "",
            omit_expression => true,
        }, {
            let name = path.file_stem().unwrap().to_str().unwrap();
            insta::assert_snapshot!(name, listing(&target, &newer));
        });
    });
}

/// Every line of the debug sections is left out in turn.
#[test]
fn damaged_entries_give_an_error_or_output_and_no_panic() {
    let target = target(TARGET);
    let text = std::fs::read_to_string(tdopt_tests::folder("debug/inlined-twice.s")).unwrap();
    let mut refused = 0;
    for version in [4, 5] {
        let whole = sections(&target, &text, version);
        for gap in 0..whole.lines().count() {
            let rest = whole.lines().enumerate().filter(|each| each.0 != gap);
            let damaged = text.clone() + &rest.flat_map(|each| [each.1, "\n"]).collect::<String>();
            refused += u32::from(
                optimize(machine(TARGET), damaged.as_bytes(), &Options::default()).is_err(),
            );
        }
    }
    assert!(refused > 0);
}
