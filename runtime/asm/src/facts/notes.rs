//! Writes facts into a compiler's assembly, as comments.

use super::{Access, Fact, FunctionFacts, opening};
use crate::machine::{RegSet, Target};
use crate::{Edits, Kind, Marks, Source};
use std::ops::Range;

pub(super) struct Notes<'a> {
    pub target: &'a Target,
    pub source: &'a Source<'a>,
    edits: Edits,
    /// These go after the facts of a function, and the lines of instructions after both.
    barriers: Vec<u32>,
    lines: Vec<(u32, Vec<u8>)>,
}

impl<'a> Notes<'a> {
    pub fn new(target: &'a Target, source: &'a Source<'a>) -> Notes<'a> {
        Notes {
            target,
            source,
            edits: Edits::default(),
            barriers: Vec::new(),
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
        ) && !statement.marks.has(Marks::INLINE_ASSEMBLY)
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

    /// Puts `fact` in the place of all that follows the statement's first `kept` bytes.
    pub fn instruction(&mut self, index: u32, kept: usize, mut fact: Fact) {
        let convention = &self.target.isa.convention;
        let bases = convention.frame_pointer.into_iter();
        let bases: RegSet = bases.chain([convention.stack_pointer]).collect();
        // The compilers say the same of global variables, where it tells nothing.
        if fact.access == Some(Access::Local) && !self.registers(index).intersects(bases) {
            fact.access = Some(Access::Plain);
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
        for (index, line) in &self.lines {
            self.edits.insert(*index, line);
            self.edits.remove(*index);
        }
        let edited = self.edits.apply(self.source);
        edited.unwrap_or_else(|| self.source.text.to_vec())
    }
}
