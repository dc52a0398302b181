//! Reads gcc's last dump of its instructions, which `-dp` ties to the assembly by their numbers.

use super::gcc_assembly;
use super::gcc_trees::{Tree, Types};
use super::notes::Notes;
use super::{Access, Call, Fact, FunctionFacts, Returns, after, contains, lines, number, until};
use crate::machine::{Flow, OpInfo, Reg, RegSet, Target};
use crate::{Kind, Source};
use memchr::memmem;
use rustc_hash::FxHashMap;
use std::ops::Range;

/// Those that send the two dumps to these files, or to `stdout`, which a compiler cache keeps.
pub fn options([trees, insns]: [&str; 2]) -> [String; 3] {
    [
        "-dp".to_owned(),
        format!("-fdump-tree-optimized={trees}"),
        format!("-fdump-rtl-final={insns}"),
    ]
}

const HEADING: &str = "\n;; Function ";
const KINDS: [&str; 7] = [
    "(insn",
    "(call_insn",
    "(jump_insn",
    "(code_label",
    "(note",
    "(debug_insn",
    "(barrier",
];

/// The assembly with what `dump` says about it. `allowed` is what the options say of every function.
/// The dump numbers its alias sets even where the options forbid their use, hence `trusts_types`.
pub fn annotate(
    target: &Target,
    source: &Source,
    dump: &[u8],
    allowed: FunctionFacts,
    trusts_types: bool,
) -> Vec<u8> {
    let (mut trees, mut functions) = (FxHashMap::default(), Vec::new());
    let mut starts = Vec::from_iter(memmem::find_iter(dump, HEADING));
    starts.push(dump.len());
    for part in starts.windows(2).map(|ends| &dump[ends[0] + 1..ends[1]]) {
        let Some(name) = assembler_name(part) else {
            continue;
        };
        match after(
            &part[..part.len().min(4 * name.len() + 4096)],
            "\nDataflow summary:",
        ) {
            Some(_) => functions.push((name, part, insns(part))),
            None => _ = trees.insert(name, Tree::read(part)),
        }
    }
    let mut types = Types::default();
    for (name, _, insns) in functions.iter().filter(|_| trusts_types) {
        let memories = insns.iter().flat_map(|insn| &insn.memories).flatten();
        for (memory, tree) in memories.filter_map(|each| Some((each, trees.get(name)?))) {
            types.learn(tree, memory.alias_set, memory.object);
        }
    }
    let mut notes = Notes::new(target, source);
    for (name, part, insns) in &functions {
        let (Some(statements), Some(tree)) = (notes.statements_of(name), trees.get(name)) else {
            continue;
        };
        let convention = &target.isa.convention;
        let implied = RegSet::from_iter([convention.stack_pointer, convention.return_address]);
        let listed = |heading| Some(summary_registers(target, after(part, heading)?) - implied);
        let reserved = listed("\n;;  hardware regs used");
        let places = Places::find(&notes, statements.clone());
        let set_aside = allowed.reserved | reserved.unwrap_or_default();
        let is_described = gcc_assembly::declared(&notes, statements.clone(), insns, &places)
            .and_then(|declared| notes.assemblies(statements.clone(), declared, set_aside))
            .is_some();
        // Such a barrier only orders accesses, and that holds if none of the function's is free.
        let keeps_order = !is_described && insns.iter().any(Insn::is_bare_barrier);
        let is_matched = is_described || place_barriers(&mut notes, insns, &places);
        annotate_code(&mut notes, insns, &places, &types, keeps_order);
        let facts = FunctionFacts {
            results: listed("\n;;  exit block uses").map(|used| {
                used - convention.preserved - RegSet::from_iter(convention.global_pointer)
            }),
            reserved: set_aside,
            may_be_inlined: allowed.may_be_inlined && tree.may_be_inlined && !keeps_order,
            hides_barriers: keeps_order,
            is_placed: tree.is_placed,
            must_stay: tree.must_stay || !is_matched || reserved.is_none(),
            ..allowed
        };
        notes.function(statements.start, facts);
    }
    if target.isa.syntax.hides_assembly {
        // A function that gcc did not compile comes from an `asm` outside any.
        let is_compiled =
            |name| trees.contains_key(name) || functions.iter().any(|each| each.0 == name);
        let written = source.symbols.iter().filter(|(_, info)| {
            (info.is_function || info.is_replaceable()) && !is_compiled(info.name)
        });
        for label in written.filter_map(|each| each.1.defined_at) {
            let mut rest = (label..).zip(&source.statements[label as usize..]).skip(1);
            let first = rest.find(|each| each.1.kind.takes_room());
            if first.is_some_and(|each| notes.is_compiled(each.0)) {
                notes.function(
                    label + 1,
                    FunctionFacts {
                        must_stay: true,
                        ..allowed
                    },
                );
            }
        }
    }
    notes.finish()
}

/// From a heading such as `;; Function f (_Z1fv, funcdef_no=0, ...)`.
fn assembler_name(part: &[u8]) -> Option<&[u8]> {
    let heading = until(part, b"\n");
    let names = &heading[..memmem::rfind(heading, b", funcdef_no=")?];
    let name = &names[memmem::rfind(names, b" (")? + 2..];
    Some(name.strip_prefix(b"*").unwrap_or(name))
}

/// From a line such as `1 [NAME] 10 [NAME]`.
fn summary_registers(target: &Target, text: &[u8]) -> RegSet {
    let parts = until(text, b"\n").split(|byte| b"[]".contains(byte));
    let names = parts.skip(1).step_by(2);
    names.filter_map(|name| target.register(name)).collect()
}

pub(super) struct Insn<'d> {
    pub text: &'d [u8],
    /// Without the notes, which name other accesses too.
    pub pattern: &'d [u8],
    number: u32,
    /// `None` for one whose attributes cannot be read.
    memories: Vec<Option<Memory<'d>>>,
}

struct Memory<'d> {
    flags: &'d [u8],
    alias_set: u32,
    /// The source's expression for it, if gcc still has one.
    object: &'d [u8],
}

fn insns(part: &[u8]) -> Vec<Insn<'_>> {
    let is_start = |&at: &usize| {
        KINDS
            .iter()
            .any(|kind| part[at..].starts_with(kind.as_bytes()))
    };
    // A transfer and its delay slot stand, indented, inside one more insn.
    let starts = [
        "\n(",
        "\n            (insn",
        "\n            (call_insn",
        "\n            (jump_insn",
    ]
    .into_iter()
    .take(if contains(part, "(sequence [") { 4 } else { 1 });
    let starts = starts.flat_map(|start| {
        memmem::find_iter(part, start).map(move |at| at + start.find('(').unwrap_or(0))
    });
    let mut starts = Vec::from_iter(starts.filter(is_start).chain([part.len()]));
    starts.sort_unstable();
    starts.dedup();
    starts.retain(|&at| !part[at..].starts_with(b"(insn_list"));
    let (notes, memory) = (
        memmem::Finder::new("_list:REG_"),
        memmem::Finder::new("(mem"),
    );
    let insn = |ends: &[usize]| {
        let text = &part[ends[0]..ends[1]];
        (!text.starts_with(b"(debug_insn")).then_some(())?;
        let pattern = &text[..notes.find(text).unwrap_or(text.len())];
        let accesses = memory
            .find_iter(pattern)
            .filter(|_| text.starts_with(b"(insn"));
        Some(Insn {
            text,
            pattern,
            number: number(until(after(until(text, b"\n"), " ")?, b" "))?,
            memories: accesses
                .map(|at| Memory::read(&pattern[at + 4..]))
                .collect(),
        })
    };
    starts.windows(2).filter_map(insn).collect()
}

impl<'d> Memory<'d> {
    /// From `/v/c:SI (address) [1 x.y+4 SIZE A32]`.
    fn read(text: &'d [u8]) -> Option<Memory<'d>> {
        let is_digit = |text: &[u8], at: usize| text.get(at).is_some_and(u8::is_ascii_digit);
        let start = memmem::find_iter(text, b") [").find(|&at| is_digit(text, at + 3))?;
        let attributes = until(&text[start + 3..], b"\n");
        let is_alignment = |&at: &usize| {
            let digits = attributes[at + 2..]
                .iter()
                .take_while(|byte| byte.is_ascii_digit());
            is_digit(attributes, at + 2) && attributes.get(at + 2 + digits.count()) == Some(&b']')
        };
        let attributes = &attributes[..memmem::find_iter(attributes, b" A").find(is_alignment)?];
        let set = until(attributes, b" ");
        let object = memchr::memrchr(b'+', attributes).map(|end| &attributes[set.len()..end]);
        Some(Memory {
            flags: until(text, b":"),
            alias_set: number(set)?,
            object: object.unwrap_or_default().trim_ascii(),
        })
    }

    fn access(&self) -> Access {
        match self.object {
            _ if self.flags.contains(&b'v') => Access::Volatile,
            b"%sfp" => Access::Spill,
            // The flag says that it cannot trap, which only a variable's own storage has.
            [_, ..] if self.flags.contains(&b'c') => Access::Local,
            _ => Access::Plain,
        }
    }
}

impl Insn<'_> {
    fn access(&self, types: &Types) -> Option<Fact> {
        let memories: Vec<&Memory> = self
            .memories
            .iter()
            .map(Option::as_ref)
            .collect::<Option<_>>()?;
        let access = match contains(self.pattern, "(unspec_volatile") {
            true => Access::Volatile,
            false => memories.iter().map(|memory| memory.access()).min()?,
        };
        let mut classes = memories.iter().map(|memory| types.class(memory.alias_set));
        let class = classes
            .next()
            .filter(|&first| classes.all(|other| other == first));
        Some(Fact {
            access: Some(access),
            type_class: class.filter(|_| access == Access::Plain).unwrap_or(0),
            ..Fact::default()
        })
    }

    fn call(&self, target: &Target) -> Option<Fact> {
        let mut arguments = RegSet::EMPTY;
        for at in memmem::find_iter(self.text, b"(use (reg") {
            let mut words = until(after(&self.text[at..], ":")?, b")").split(|&byte| byte == b' ');
            let (mode, name) = (words.next()?, words.nth(1)?);
            if let Some(first) = target.register(name) {
                arguments |= spanned(target, first, mode_bits(mode)?)?;
            }
        }
        // A late pass that turns a call into a jump drops the list of its arguments.
        if arguments.is_empty() && contains(until(self.text, b" "), "/j") {
            return None;
        }
        let returns = match () {
            () if contains(self.text, ":REG_SETJMP") => Returns::Twice,
            () if contains(self.text, ":REG_NORETURN") => Returns::Never,
            () => Returns::Once,
        };
        // gcc lists each argument on the stack as a use, and most targets give their size too.
        let has_size = memmem::find_iter(self.pattern, b"(const_int ").any(|at| {
            number(until(&self.pattern[at + "(const_int ".len()..], b" "))
                .is_none_or(|size: u16| size != 0 && size != target.isa.convention.callee_area)
        });
        let is_in_registers = !has_size && !contains(self.text, "(use (mem");
        Some(Fact {
            call: Some(Call {
                arguments,
                is_in_registers,
                returns,
            }),
            ..Fact::default()
        })
    }

    fn branch(&self) -> Option<Fact> {
        // The low three bits say how reliable it is.
        let note: u32 = number(until(after(self.text, ":REG_BR_PROB ")?, b" "))?;
        let taken = (note >> 3) as f32 / (1 << 27) as f32;
        (taken <= 1.0).then_some(Fact {
            taken: Some(taken),
            ..Fact::default()
        })
    }

    /// Whether it is an empty `asm` statement without operands.
    fn is_bare_barrier(&self) -> bool {
        self.is_empty_assembly()
            && !contains(self.pattern, "(reg")
            && !contains(self.pattern, "(symbol_ref")
    }

    /// Whether it is an `asm` statement that leaves no trace in the assembly.
    pub fn is_empty_assembly(&self) -> bool {
        let templates = ["(asm_operands", "(asm_input"].into_iter();
        let mut templates = templates.filter_map(|kind| after(after(self.pattern, kind)?, "(\""));
        templates
            .next()
            .is_some_and(|template| template.starts_with(b"\""))
    }
}

pub(super) fn mode_bits(mode: &[u8]) -> Option<u32> {
    let (lanes, element) = mode.split_at(mode.len().checked_sub(2)?);
    let bits = match element {
        b"QI" => 8,
        b"HI" | b"HF" | b"BF" => 16,
        b"SI" | b"SF" => 32,
        b"DI" | b"DF" => 64,
        b"TI" | b"TF" => 128,
        _ => return None,
    };
    match lanes {
        [] => Some(bits),
        _ => number::<u32>(lanes.strip_prefix(b"V")?)?.checked_mul(bits),
    }
}

/// The registers from `first` on that hold a value of so many bits.
pub(super) fn spanned(target: &Target, first: Reg, bits: u32) -> Option<RegSet> {
    let following = |count: u32| {
        let wanted = Some(target.isa[first].dwarf_number? + count as u16);
        let mut all = target.variable_registers.iter();
        all.find(|&reg| target.isa[reg].dwarf_number == wanted)
    };
    let others = (1..bits.div_ceil(target.isa[first].width.into())).map(following);
    others.chain([Some(first)]).collect()
}

/// The number that `-dp` writes after an instruction, and where that comment starts.
fn numbered(source: &Source, index: u32) -> Option<(u32, usize)> {
    let line = source.span(index);
    let before = &line[..memmem::rfind(line, b"\t[c=")?];
    let start = memchr::memrchr(b' ', before)?;
    Some((
        number(&before[start + 1..])?,
        memchr::memrchr(b'\t', &before[..start])?,
    ))
}

/// Where the insns of a function lie in its text.
#[derive(Default)]
pub(super) struct Places {
    /// For each pattern: where the comment with its number starts, and its instructions.
    patterns: FxHashMap<u32, (usize, Vec<u32>)>,
    labels: FxHashMap<u32, u32>,
}

impl Places {
    fn find(notes: &Notes, statements: Range<u32>) -> Places {
        let (source, mut places, mut current) = (notes.source, Places::default(), None);
        for index in statements {
            if let Kind::Label(symbol) = source.statements[index as usize].kind {
                let label = source.symbols.stem(symbol).and_then(number::<u32>);
                places.labels.extend(label.map(|label| (label, index)));
            } else if notes.is_compiled(index)
                || source.statements[index as usize]
                    .marks
                    .has(crate::Marks::ABSORBED)
            {
                if let Some((number, comment)) = numbered(source, index) {
                    current = Some(number);
                    places.patterns.insert(number, (comment, Vec::new()));
                }
                let pattern = current.and_then(|number| places.patterns.get_mut(&number));
                pattern.into_iter().for_each(|each| each.1.push(index));
            }
        }
        places
    }

    /// The statements from an insn's first to its last, if it is a label or has instructions.
    pub fn of(&self, insn: &Insn) -> Option<Range<u32>> {
        if let Some((_, members)) = self.patterns.get(&insn.number) {
            return Some(*members.first()?..members.last()? + 1);
        }
        let heading = lines(insn.text.strip_prefix(b"(code_label")?).next()?;
        let label = heading.split(|&byte| byte == b' ').nth(4)?;
        let &index = self.labels.get(&number(label)?)?;
        Some(index..index + 1)
    }
}

/// Marks the empty `asm` statements that have operands. Says whether each has found its place.
fn place_barriers(notes: &mut Notes, insns: &[Insn], places: &Places) -> bool {
    let mut has_barrier = false;
    for insn in insns {
        match places.of(insn) {
            Some(next) if std::mem::take(&mut has_barrier) => notes.barrier(next.start),
            Some(_) => {}
            None => has_barrier |= insn.is_empty_assembly() && !insn.is_bare_barrier(),
        }
    }
    !has_barrier
}

fn annotate_code(
    notes: &mut Notes,
    insns: &[Insn],
    places: &Places,
    types: &Types,
    keeps_order: bool,
) {
    let (target, source) = (notes.target, notes.source);
    for insn in insns {
        let Some((comment, members)) = places.patterns.get(&insn.number) else {
            continue;
        };
        let (fact, is_meant): (_, fn(&OpInfo) -> bool) = match insn.text[1] {
            b'c' => (insn.call(target), |info| info.destination.is_some()),
            b'j' => (insn.branch(), |info| info.flow != Flow::Next),
            _ => (insn.access(types), OpInfo::accesses_memory),
        };
        let frees = |fact: &Fact| matches!(fact.access, Some(Access::Plain | Access::Local));
        let fact = fact.filter(|fact| !(keeps_order && frees(fact)));
        // An instruction that is not understood may be the one that is meant.
        let mut meant = members.iter().copied().filter(|&index| {
            let instruction = source.instruction(target, index);
            // The accesses of a list are described together.
            let is_list = |opcode| {
                fact.is_some_and(|fact| fact.access.is_some())
                    && crate::lists::class(target, opcode).is_some()
            };
            notes.is_compiled(index)
                && instruction
                    .is_none_or(|(opcode, _)| is_meant(target.info(opcode)) || is_list(opcode))
        });
        let only = meant.next().filter(|_| meant.next().is_none());
        match only.zip(fact) {
            Some((index, fact)) if index != members[0] => {
                notes.instruction(members[0], *comment, Fact::default());
                notes.instruction(index, source.span(index).len(), fact);
            }
            found => notes.instruction(members[0], *comment, found.unzip().1.unwrap_or_default()),
        }
    }
}
