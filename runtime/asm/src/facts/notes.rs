//! Writes facts into a compiler's assembly, as comments.

use super::vetting::{self, Declared, Mentions, Vetting};
use super::{Access, Fact, FunctionFacts, Roles, opening};
use crate::machine::{RegSet, Target};
use crate::{Edits, Kind, Marks, Source};
use std::ops::Range;

pub(super) struct Notes<'a> {
    pub target: &'a Target,
    pub source: &'a Source<'a>,
    edits: Edits,
    /// These go after the facts of a function, and the lines of instructions after both.
    barriers: Vec<u32>,
    assemblies: Vec<(Range<u32>, Roles)>,
    mentions: Option<Mentions>,
    lines: Vec<(u32, Vec<u8>)>,
}

impl<'a> Notes<'a> {
    pub fn new(target: &'a Target, source: &'a Source<'a>) -> Notes<'a> {
        Notes {
            target,
            source,
            edits: Edits::default(),
            barriers: Vec::new(),
            assemblies: Vec::new(),
            mentions: None,
            lines: Vec::new(),
        }
    }

    /// The statements after a function's label, up to its `.size`.
    pub fn statements_of(&self, name: &[u8]) -> Option<Range<u32>> {
        let symbol = self.source.symbols.find(name)?;
        let start = self.source.symbols[symbol].defined_at? + 1;
        let rest = &self.source.statements[start as usize..];
        let length = rest
            .iter()
            .position(|each| each.kind == Kind::Size(symbol))?;
        Some(start..start + length as u32)
    }

    /// Whether a statement is an instruction that the compiler itself chose.
    pub fn is_compiled(&self, index: u32) -> bool {
        let statement = &self.source.statements[index as usize];
        matches!(
            statement.kind,
            Kind::Instruction { .. } | Kind::UnknownInstruction
        ) && !statement
            .marks
            .has(Marks::INLINE_ASSEMBLY.with(Marks::IMPLIED))
    }

    /// The registers that an instruction's operands name.
    pub fn registers(&self, index: u32) -> RegSet {
        let instruction = self.source.instruction(self.target, index);
        let operands = instruction.into_iter().flat_map(|(_, operands)| operands);
        let named: RegSet = operands.filter_map(|operand| operand.reg()).collect();
        named & self.target.variable_registers
    }

    pub fn function(&mut self, start: u32, facts: FunctionFacts) {
        let line = facts.comment(self.target) + "\n";
        self.edits.insert(start, line.as_bytes());
    }

    pub fn barrier(&mut self, before: u32) {
        self.barriers.push(before);
    }

    /// The text of a comment that has its line to itself.
    pub fn remark(&self, index: u32) -> Option<&'a [u8]> {
        (self.source.statements[index as usize].kind == Kind::Blank).then_some(())?;
        let line = self.source.span(index).trim_ascii();
        let mut openers = self.target.isa.syntax.comments.iter().chain(&["#"]);
        openers.find_map(|opener| line.strip_prefix(opener.as_bytes()))
    }

    /// Describes every `asm` statement of a function, or none. `declared` has the text of each, in
    /// order, and what the source says of it.
    pub fn assemblies(
        &mut self,
        function: Range<u32>,
        declared: Vec<(Range<u32>, Declared)>,
        reserved: RegSet,
    ) -> Option<()> {
        let (target, source) = (self.target, self.source);
        let starts = [function.start].into_iter();
        let starts = starts.chain(declared.iter().map(|each| each.0.end));
        let ends = declared
            .iter()
            .map(|each| each.0.start)
            .chain([function.end]);
        let mut switches = Vec::new();
        for index in starts.zip(ends).flat_map(|(start, end)| start..end) {
            let statement = &source.statements[index as usize];
            match statement.kind {
                _ if !statement.marks.has(Marks::INLINE_ASSEMBLY) => {}
                Kind::Blank if matches!(self.remark(index), Some(b"APP" | b"NO_APP")) => {
                    switches.push(index)
                }
                // gcc leaves the assembler's switch on for what it tells debuggers.
                Kind::Blank | Kind::LineNumber | Kind::Harmless | Kind::Unwind | Kind::Align(_) => {
                }
                Kind::Label(symbol) if source.symbols[symbol].is_temporary() => {}
                _ => return None,
            }
        }
        if declared.is_empty() {
            return switches.is_empty().then_some(());
        }
        let vetting = Vetting {
            target,
            source,
            mentions: (self.mentions).get_or_insert_with(|| vetting::mentions(target, source)),
            function,
            reserved,
        };
        let vetted = declared
            .into_iter()
            .map(|(text, own)| Some((text.clone(), vetting.roles(text, own)?)));
        self.assemblies.extend(vetted.collect::<Option<Vec<_>>>()?);
        for index in switches {
            self.edits.remove(index);
        }
        Some(())
    }

    /// Puts `fact` in the place of all that follows the statement's first `kept` bytes.
    pub fn instruction(&mut self, index: u32, kept: usize, mut fact: Fact) {
        let convention = &self.target.isa.convention;
        let bases = convention.frame_pointer.into_iter();
        let bases: RegSet = bases.chain([convention.stack_pointer]).collect();
        // The compilers say the same of global variables, where it tells nothing.
        if fact.access == Some(Access::Local) && !self.registers(index).intersects(bases) {
            fact.access = Some(Access::Plain);
        }
        let named = self.registers(index);
        // Only the compiler knows of the slot from which it reloads the global pointer.
        let reloads = convention.global_pointer.is_some_and(|pointer| {
            named.len() == 2 && named.contains(pointer) && named.contains(convention.stack_pointer)
        });
        if reloads && fact.access == Some(Access::Plain) {
            (fact.access, fact.type_class) = (Some(Access::Spill), 0);
        }
        if let Some(call) = &mut fact.call {
            call.arguments |= named & RegSet::from_iter(convention.callee_address);
        }
        let text = self.source.span(index)[..kept].trim_ascii_end();
        let line = [text, fact.comment(self.target).as_bytes(), b"\n"].concat();
        self.lines.push((index, line));
    }

    pub fn finish(mut self) -> Vec<u8> {
        let barrier = opening(self.target) + " barrier\n";
        for &before in &self.barriers {
            self.edits.insert(before, barrier.as_bytes());
        }
        let end = opening(self.target) + " end\n";
        for (text, roles) in &self.assemblies {
            let start = roles.comment(self.target) + "\n";
            self.edits.insert(text.start, start.as_bytes());
            self.edits.insert(text.end, end.as_bytes());
        }
        for (index, line) in &self.lines {
            self.edits.insert(*index, line);
            self.edits.remove(*index);
        }
        let edited = self.edits.apply(self.source);
        edited.unwrap_or_else(|| self.source.text.to_vec())
    }
}
