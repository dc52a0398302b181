//! Reads clang's last dump of its machine code, and matches it to the assembly block by block.

use super::clang_module::Module;
use super::notes::Notes;
use super::vetting::Declared;
use super::{
    Access, Call, Fact, FunctionFacts, Returns, after, contains, lines, number, outermost, until,
};
use crate::machine::{Flow, Isa, RegSet, Target};
use crate::{Kind, Marks, Source};
use rustc_hash::FxHashMap;
use std::ops::Range;

pub use super::clang_settings::{Processor, Settings};

/// They send the dumps to standard error, which a compiler cache keeps. The outliner is the last pass
/// over the whole module, so its dump numbers the metadata as those of the functions do.
pub fn dump_options(isa: &Isa) -> [String; 4] {
    let of_module = match isa.syntax.compiler_outlines {
        true => "machine-outliner",
        false => "pre-isel-intrinsic-lowering",
    };
    let passes = [
        of_module,
        "stack-frame-layout",
        isa.syntax.last_compiler_pass,
    ]
    .join(",");
    [
        "-mllvm",
        &format!("-print-after={}", passes.trim_end_matches(',')),
        "-mllvm",
        "-print-regmask-num-regs=0",
    ]
    .map(str::to_owned)
}

/// Opens the dump of a module, which those of its functions follow.
const HEADING: &[u8] = b"*** IR Dump After";

#[derive(Default)]
pub struct Dump<'d> {
    /// The rest of what clang wrote, which is for the user.
    pub diagnostics: Vec<u8>,
    module: Module<'d>,
    /// That of the last function's dump, which names a pass.
    last_heading: &'d [u8],
    functions: Vec<(&'d [u8], FxHashMap<u32, Block<'d>>)>,
}

#[derive(Default)]
struct Block<'d> {
    successors: &'d [u8],
    accesses: Vec<&'d [u8]>,
    calls: Vec<&'d [u8]>,
    assemblies: Vec<&'d [u8]>,
    last: &'d [u8],
}

impl<'d> Dump<'d> {
    pub fn read(errors: &'d [u8]) -> Dump<'d> {
        let (mut dump, mut lines) = (Dump::default(), lines(errors).peekable());
        while let Some(line) = lines.next() {
            if line.starts_with(HEADING) {
                while lines.next_if(|line| dump.module.read(line)).is_some() {}
            } else if let Some(heading) = line.strip_prefix(b"# Machine code for function ") {
                let body = lines
                    .by_ref()
                    .take_while(|line| !line.starts_with(b"# End machine code"));
                dump.functions.push((until(heading, b":"), blocks(body)));
                lines.next_if(|line| line.is_empty());
            } else if line.starts_with(b"# *** IR Dump After") {
                dump.last_heading = line;
            } else if !line.is_empty() || lines.peek().is_some() {
                dump.diagnostics.extend([line, b"\n"].concat());
            }
        }
        dump
    }

    /// What a linker wrote before its first module, and the dump of each that it compiled in turn.
    pub fn read_each(errors: &'d [u8]) -> (&'d [u8], Vec<Dump<'d>>) {
        let found = memchr::memmem::find_iter(errors, HEADING);
        let starts = found.filter(|&at| at == 0 || errors[at - 1] == b'\n');
        let bounds = Vec::from_iter(starts.chain([errors.len()]));
        let each = bounds.windows(2).map(|pair| &errors[pair[0]..pair[1]]);
        (&errors[..bounds[0]], each.map(Dump::read).collect())
    }

    /// `None` unless the module's dump is whole.
    pub fn settings(&self) -> Option<Settings> {
        self.module.settings()
    }

    /// The assembly with what the dump says about it. `allowed` is what the options say of every function.
    pub fn annotate(mut self, target: &Target, source: &Source, allowed: FunctionFacts) -> Vec<u8> {
        let mut notes = Notes::new(target, source);
        let out_of_line = self.module.kept_out_of_line();
        let last_pass = target.isa.syntax.last_compiler_pass;
        if !last_pass.is_empty() {
            // The blocks of an earlier dump have other numbers.
            let is_final = contains(self.last_heading, last_pass);
            let latest = FxHashMap::from_iter(
                self.functions
                    .iter()
                    .enumerate()
                    .map(|(at, each)| (each.0, at)),
            );
            let all = std::mem::take(&mut self.functions).into_iter().enumerate();
            let kept = all.filter(|(at, each)| latest[each.0] == *at);
            self.functions = kept
                .map(|(_, (name, blocks))| {
                    (
                        name,
                        if is_final {
                            blocks
                        } else {
                            FxHashMap::default()
                        },
                    )
                })
                .collect();
        }
        for (name, blocks) in &self.functions {
            let (Some(statements), Some(attributes)) =
                (notes.statements_of(name), self.module.attributes(name))
            else {
                continue;
            };
            let mut matcher = Matcher {
                notes: &mut notes,
                module: &mut self.module,
                calls_twice_returning: attributes.calls_twice_returning,
                results: Vec::new(),
            };
            let written = matcher.blocks(statements.clone());
            for each in &written {
                matcher.block(blocks.get(&each.number), each);
            }
            let results = matcher.results.into_iter().reduce(|a, b| Some(a? | b?));
            if let Some(declared) = declared(&notes, &written, blocks) {
                notes.assemblies(statements.clone(), declared, allowed.reserved);
            }
            let facts = FunctionFacts {
                results: results.flatten(),
                may_be_inlined: allowed.may_be_inlined
                    && attributes.may_be_inlined
                    && !out_of_line.contains(name),
                may_make_tail_calls: allowed.may_make_tail_calls && attributes.may_make_tail_calls,
                must_stay: attributes.must_stay,
                is_placed: attributes.is_placed,
                ..allowed
            };
            notes.function(statements.start, facts);
        }
        notes.finish()
    }
}

fn blocks<'d>(lines: impl Iterator<Item = &'d [u8]>) -> FxHashMap<u32, Block<'d>> {
    let mut blocks: Vec<(Option<u32>, Block)> = Vec::new();
    let mut follows_transfer = false;
    for line in lines {
        if let Some(rest) = line.strip_prefix(b"bb.") {
            blocks.push((number(until(rest, b" .:")), Block::default()));
        }
        let (Some((_, block)), Some(line)) = (blocks.last_mut(), line.strip_prefix(b"  ")) else {
            continue;
        };
        // A bundle's own line repeats its members, and one in a delay slot is not the last to take effect.
        let (is_in_slot, line) = (
            follows_transfer && line.starts_with(b" "),
            line.trim_ascii_start(),
        );
        if line.starts_with(b"BUNDLE") || line == b"}" {
            follows_transfer = false;
            continue;
        }
        follows_transfer = line.ends_with(b"{");
        if let Some(list) = line.strip_prefix(b"successors:") {
            block.successors = list;
        } else if line.starts_with(b"INLINEASM") {
            block.assemblies.push(line);
        } else if !line.starts_with(b"DBG_") && !contains(line, "CFI_INSTRUCTION") {
            if !is_in_slot {
                block.last = line;
            }
            if contains(line, "<regmask") {
                block.calls.push(line);
            } else if contains(line, " :: (") {
                block.accesses.push(line);
            }
        }
    }
    let numbered = blocks
        .into_iter()
        .filter_map(|(number, block)| Some((number?, block)));
    numbered.collect()
}

/// The registers that some operands name, as in `$NAME` or `$FIRST_SECOND`.
fn registers<'t>(target: &Target, operands: impl IntoIterator<Item = &'t [u8]>) -> RegSet {
    let names = operands
        .into_iter()
        .flat_map(|text| text.split(|&byte| byte == b'$').skip(1));
    let parts = names.flat_map(|name| until(name, b" ,(;").split(|&byte| byte == b'_'));
    parts
        .flat_map(|name| target.registers_in_dump(name).iter())
        .collect()
}

fn implicit_uses(target: &Target, line: &[u8]) -> RegSet {
    let starts = memchr::memmem::find_iter(line, b" implicit ");
    let convention = &target.isa.convention;
    registers(target, starts.map(|at| until(&line[at..], b",")))
        - RegSet::from_iter([convention.stack_pointer, convention.return_address])
        - RegSet::from_iter(target.isa.lowering.flags)
}

/// What an `INLINEASM` declares. One that may jump has another name.
fn assembly_operands(target: &Target, line: &[u8]) -> Option<Declared> {
    let operands = outermost(line.strip_prefix(b"INLINEASM ")?, b';').next()?;
    let (mut declared, mut is_clobber) = (Declared::default(), false);
    for operand in outermost(operands, b',').skip(1) {
        if matches!(operand, [b'$', b'0'..=b'9', ..]) {
            is_clobber = operand.ends_with(b":[clobber]");
        }
        let mut words = outermost(operand, b' ');
        let is_register = |word: &&[u8]| matches!(word, [b'$', b'a'..=b'z', ..]);
        let Some(word) = words.find(is_register).filter(|word| *word != b"$noreg") else {
            continue;
        };
        let named = Some(registers(target, [word])).filter(|named| !named.is_empty())?;
        match operand.starts_with(b"def ") || operand.starts_with(b"implicit-def ") {
            true if is_clobber => declared.clobbers |= named,
            true => declared.outputs |= named,
            false => declared.inputs |= named,
        }
    }
    Some(declared)
}

/// The text of each `asm` statement and each barrier, with what the source declares.
fn declared(
    notes: &Notes,
    written: &[Written],
    blocks: &FxHashMap<u32, Block>,
) -> Option<Vec<(Range<u32>, Declared)>> {
    let mut declared = Vec::new();
    for each in written.iter().filter(|each| !each.remarks.is_empty()) {
        let mut lines = blocks.get(&each.number)?.assemblies.iter();
        let mut remarks = each.remarks.iter().copied();
        while let Some(start) = remarks.next() {
            if notes.source.statements[start as usize]
                .marks
                .has(Marks::BOUNDARY)
            {
                declared.push((start..start + 1, Declared::default()));
                continue;
            }
            let end = remarks.next()?;
            (notes.remark(start)? == b"APP" && notes.remark(end)? == b"NO_APP").then_some(())?;
            declared.push((
                start + 1..end,
                assembly_operands(notes.target, lines.next()?)?,
            ));
        }
        lines.next().is_none().then_some(())?;
    }
    Some(declared)
}

/// A block in the assembly.
#[derive(Default)]
struct Written {
    number: u32,
    /// The compiler's own instructions.
    code: Vec<u32>,
    /// The comments that open and close inline assembly, or stand for a barrier.
    remarks: Vec<u32>,
}

struct Matcher<'m, 'a, 'd> {
    notes: &'m mut Notes<'a>,
    module: &'m mut Module<'d>,
    calls_twice_returning: bool,
    /// For each return, what it gives if that is known.
    results: Vec<Option<RegSet>>,
}

impl Matcher<'_, '_, '_> {
    fn blocks(&self, statements: Range<u32>) -> Vec<Written> {
        let source = self.notes.source;
        let mut blocks = Vec::new();
        for index in statements {
            let statement = &source.statements[index as usize];
            let digits = match statement.kind {
                _ if statement.marks.has(Marks::INLINE_ASSEMBLY) => None,
                Kind::Blank => after(source.span(index), " %bb.").map(|rest| until(rest, b":")),
                Kind::Label(symbol) => block_of_label(source, symbol),
                _ => None,
            };
            blocks.extend(digits.and_then(number).map(|number| Written {
                number,
                ..Written::default()
            }));
            let Some(block) = blocks.last_mut() else {
                continue;
            };
            if self.notes.is_compiled(index) {
                block.code.push(index);
            } else if statement.marks.has(Marks::BOUNDARY)
                || matches!(self.notes.remark(index), Some(b"APP" | b"NO_APP"))
            {
                block.remarks.push(index);
            }
        }
        blocks
    }

    fn block(&mut self, block: Option<&Block>, written: &Written) {
        let (target, source, code) = (self.notes.target, self.notes.source, &written.code);
        let info = |index: u32| Some(target.info(source.instruction(target, index)?.0));
        let those = |test: &dyn Fn(&crate::machine::OpInfo) -> bool| {
            Vec::from_iter(
                code.iter()
                    .copied()
                    .filter(|&index| info(index).is_some_and(test)),
            )
        };

        let jump = those(&|info| info.flow == Flow::Jump || pops_return(target, info)).pop();
        let link = RegSet::of(target.isa.convention.return_address);
        let is_return = jump.is_some_and(|index| {
            let implicit = info(index).map_or(RegSet::EMPTY, |info| info.implicit_uses);
            info(index).is_some_and(|info| pops_return(target, info))
                || (self.notes.registers(index) | implicit == link && self.named(index).is_none())
        });
        if is_return {
            // One on a condition is not the last of its block.
            let is_last = jump == code.last().copied()
                || jump.and_then(|index| source.slot_of(index)) == code.last().copied();
            self.results.push(
                block
                    .filter(|_| is_last || !target.isa.lowering.is_needed())
                    .map(|block| implicit_uses(target, block.last)),
            );
        }
        let Some(block) = block else {
            return;
        };
        self.accesses(
            block.accesses.clone(),
            those(&|info| info.accesses_memory()),
        );
        let is_end = !contains(block.successors, "%bb");
        let (mut calls, mut lines) = (those(&|info| info.flow == Flow::Call), block.calls.clone());
        if let Some(tail_call) = jump.filter(|_| is_end && !is_return) {
            calls.push(tail_call);
            lines.extend((lines.last() != Some(&block.last)).then_some(block.last));
        }
        let is_last =
            |index: &u32| is_end && jump.is_none() && written.remarks.last() < Some(index);
        let is_in_slot = |index: &&u32| {
            source.statements[**index as usize]
                .marks
                .has(Marks::IN_SLOT)
        };
        let last_call = code
            .iter()
            .rfind(|index| !is_in_slot(index))
            .copied()
            .filter(is_last);
        self.calls(&lines, &calls, last_call);
        if let [branch] = those(&|info| info.flow == Flow::Branch)[..] {
            self.branch(block, branch);
        }
    }

    fn named(&self, index: u32) -> Option<&[u8]> {
        let (_, operands) = self.notes.source.instruction(self.notes.target, index)?;
        let reference = operands.iter().find_map(|operand| operand.symbol())?;
        Some(self.notes.source.symbols[reference.symbol].name)
    }

    fn note(&mut self, index: u32, fact: Fact) {
        self.notes
            .instruction(index, self.notes.source.span(index).len(), fact);
    }

    fn accesses(&mut self, mut lines: Vec<&[u8]>, mut code: Vec<u32>) {
        // Loads from the linker's tables are often not described.
        // Literals and inline tables are not read as accesses.
        if self.notes.target.isa.lowering.has_data_in_code() {
            lines.retain(|line| {
                !contains(line, "from constant-pool") && !contains(line, "from jump-table")
            });
            code.retain(|index| !self.notes.source.tables.contains_key(index));
        }
        if lines.len() != code.len() {
            lines.retain(|line| !contains(line, "target-flags("));
            code.retain(|&index| self.named(index).is_none());
        }
        let (target, source) = (self.notes.target, self.notes.source);
        let is_match = |(line, &index): (&&[u8], &u32)| {
            let stores = source
                .instruction(target, index)
                .is_some_and(|each| target.info(each.0).stores);
            // clang has other names for groups of registers, and those are never allocated.
            (self.notes.registers(index) - target.reserved - registers(target, [*line])).is_empty()
                && stores == after(line, " :: ").is_some_and(|list| contains(list, "store "))
        };
        if lines.len() != code.len() || !lines.iter().zip(&code).all(is_match) {
            return;
        }
        for (line, index) in lines.into_iter().zip(code) {
            let operands = outermost(after(line, " :: ").unwrap_or_default(), b';').next();
            let each =
                outermost(operands.unwrap_or_default(), b',').map(|operand| self.operand(operand));
            let both = each.reduce(|a, b| (a.0.min(b.0), if a.1 == b.1 { a.1 } else { 0 }));
            let Some((mut access, type_class)) = both else {
                continue;
            };
            if access == Access::Local && source.statements[index as usize].marks.has(Marks::SPILL)
            {
                access = Access::Spill;
            }
            let fact = Fact {
                access: Some(access),
                type_class: if access == Access::Volatile {
                    0
                } else {
                    type_class
                },
                ..Fact::default()
            };
            self.note(index, fact);
        }
    }

    /// From `(volatile load (s32) from %ir.5, !tbaa !6)`. An atomic access counts as volatile.
    fn operand(&mut self, text: &[u8]) -> (Access, u8) {
        let inside = text.strip_prefix(b"(").unwrap_or_default();
        let mut words = outermost(inside, b' ')
            .skip_while(|word| matches!(*word, b"dereferenceable" | b"invariant"));
        let is_plain = matches!(words.next(), Some(b"load" | b"store"))
            && words
                .next()
                .is_some_and(|size| size.starts_with(b"(") || size == b"unknown-size");
        let object = words.nth(1).unwrap_or_default();
        let access = match () {
            () if !is_plain => Access::Volatile,
            () if object.starts_with(b"%ir.") || object.starts_with(b"%stack.") => Access::Local,
            () => Access::Plain,
        };
        let tag = after(inside, "!tbaa !").and_then(|rest| number(until(rest, b",)")));
        // An earlier dump of the module may have other numbers.
        let tag = tag.filter(|_| self.notes.target.isa.syntax.compiler_outlines);
        (
            access,
            tag.and_then(|tag| self.module.type_class(tag)).unwrap_or(0),
        )
    }

    /// `last` is the instruction after which control goes nowhere.
    fn calls(&mut self, lines: &[&[u8]], code: &[u32], last: Option<u32>) {
        let is_match = |(line, &index): (&&[u8], &u32)| {
            let callee = self.named(index).map(|name| until(name, b"@"));
            let goes_on = |at: usize| {
                line.get(at)
                    .is_some_and(|&byte| byte.is_ascii_alphanumeric() || byte == b'_')
            };
            callee.is_none_or(|name| {
                memchr::memmem::find_iter(line, name).any(|at| !goes_on(at + name.len()))
            })
        };
        if lines.len() != code.len() || !lines.iter().zip(code).all(is_match) {
            return;
        }
        for (line, &index) in lines.iter().zip(code) {
            let returns = match () {
                () if last == Some(index) => Returns::Never,
                () if self.calls_twice_returning => Returns::Twice,
                () => Returns::Once,
            };
            let arguments = implicit_uses(self.notes.target, line);
            let call = Some(Call {
                arguments,
                is_in_registers: false,
                returns,
            });
            self.note(
                index,
                Fact {
                    call,
                    ..Fact::default()
                },
            );
        }
    }

    /// From `%bb.2(0x00106035), %bb.1(0x7fef9fcb)`.
    fn branch(&mut self, block: &Block, index: u32) {
        let share = || {
            let digits = str::from_utf8(block_of_label(
                self.notes.source,
                self.notes.source.symbols.find(self.named(index)?)?,
            )?)
            .ok()?;
            let share = until(after(block.successors, &format!("%bb.{digits}(0x"))?, b")");
            u32::from_str_radix(str::from_utf8(share).ok()?, 16).ok()
        };
        if let Some(share) = share().filter(|&share| share <= 1 << 31) {
            let taken = Some(share as f32 / (1u32 << 31) as f32);
            self.note(
                index,
                Fact {
                    taken,
                    ..Fact::default()
                },
            );
        }
    }
}

/// Whether it is a compound that loads the return address and goes there, and is not a library's routine.
fn pops_return(target: &Target, info: &crate::machine::OpInfo) -> bool {
    let last = info
        .compound
        .filter(|_| target.isa.lowering.is_needed())
        .and_then(|each| each.steps.last());
    last.is_some_and(|step| target.info(step.opcode).flow == Flow::Jump)
}

/// The last number of `.LBB3_12`.
fn block_of_label<'a>(source: &Source<'a>, label: crate::Symbol) -> Option<&'a [u8]> {
    after(source.symbols.stem(label)?.strip_prefix(b"BB")?, "_")
}
