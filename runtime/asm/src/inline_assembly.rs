//! Reads the inline assembly that a compiler's facts describe. Each `asm` of the source becomes one
//! statement, an unknown instruction with stated roles. Its labels and sections are its own affair.

use super::facts::Roles;
use super::reader::Reader;
use super::{Kind, Marks, Message, ReferenceKind, Source, template};
use crate::machine::Target;

/// The most instructions that an assembler makes of one.
const LONGEST_EXPANSION: u32 = 8;
/// Stands for a size that only the assembler knows. It is beyond the reach of any branch.
const UNKNOWN_BYTES: u32 = 1 << 24;

#[derive(Clone, Copy, Debug, Default)]
pub struct InlineAssembly {
    pub roles: Roles,
    pub instructions: u32,
    /// In its own section: its likely size, and the most that it may take.
    pub bytes: u32,
    pub most_bytes: u32,
    /// It adds to other sections, so its order among its kind can be seen.
    pub has_other_sections: bool,
}

/// One whose end is yet to be read.
pub(super) struct OpenAssembly {
    start: u32,
    roles: Roles,
    /// A `#APP` is in force around it.
    was_inline: bool,
    is_ended: bool,
}

impl Reader<'_, '_> {
    pub(super) fn open_assembly(&mut self, roles: Roles) -> Result<(), Message> {
        if self.assembly.is_some() {
            return Err(self.error("the inline assembly before this has no `tdopt-fact: end`"));
        }
        self.assembly = Some(OpenAssembly {
            start: self.index(),
            roles,
            was_inline: self.comments.region.has(Marks::INLINE_ASSEMBLY),
            is_ended: false,
        });
        self.comments.region.set(Marks::INLINE_ASSEMBLY, true);
        Ok(())
    }

    pub(super) fn end_assembly(&mut self) -> Result<(), Message> {
        let Some(open) = &mut self.assembly else {
            return Err(self.error("this ends inline assembly that did not begin"));
        };
        open.is_ended = true;
        Ok(())
    }

    pub(super) fn finish_assembly(&self) -> Result<(), Message> {
        self.assembly.as_ref().map_or(Ok(()), |open| {
            let line = self.source.statements[open.start as usize].line;
            Err(Message::new(
                line,
                "this inline assembly has no `tdopt-fact: end`",
            ))
        })
    }

    /// If the last statement ended inline assembly, joins that into one whose text stops at `end`.
    pub(super) fn join_assembly(&mut self, end: u32) -> Result<(), Message> {
        let Some(open) = self.assembly.take_if(|open| open.is_ended) else {
            return Ok(());
        };
        let (start, next) = (open.start, self.index());
        let inner = &self.source.statements[start as usize..];
        let is_lasting = |each: &super::Statement| {
            each.kind == Kind::Unexpanded || each.marks.has(Marks::DECLARATION)
        };
        if inner[0].section != self.section.0
            || inner.iter().any(is_lasting)
            || !self.open_loops.is_empty()
        {
            return Err(self.error("this inline assembly has effects beyond its end"));
        }
        (self.comments.region).set(Marks::INLINE_ASSEMBLY, open.was_inline);
        if self.is_to_run {
            return Ok(());
        }
        let source = &mut self.source;
        let measured = measure(self.target, source, start, open.roles);
        source.assemblies.insert(start, measured);
        let first = (source.references).partition_point(|each| each.statement < start);
        for mut reference in source.references.split_off(first) {
            if source.symbols[reference.symbol].defined_at < Some(start) {
                reference.statement = start;
                if reference.kind != ReferenceKind::Offset {
                    reference.kind = ReferenceKind::Unknown;
                }
                source.references.push(reference);
            }
        }
        for index in start + 1..next {
            source.facts.remove(&index);
            if let Kind::Label(symbol) = source.statements[index as usize].kind {
                source.symbols[symbol].defined_at = None;
            }
        }
        let kept = source.features.partition_point(|each| each.0 <= start);
        source.features.truncate(kept);
        let declarations = source.declarations.iter_mut().rev();
        for declaration in declarations.take_while(|each| each.0 > start) {
            declaration.0 = start;
        }
        let inner = &source.statements[start as usize..];
        if inner.iter().any(|each| each.marks.has(Marks::UNCLEAR)) {
            source.mark(start, Marks::UNCLEAR);
        }
        source.withheld.retain(|each| each.0 <= start);
        source.statements.truncate(start as usize + 1);
        let joined = &mut source.statements[start as usize];
        (joined.kind, joined.body.1) = (Kind::UnknownInstruction, end);
        Ok(())
    }
}

/// Of the statements from `start` on.
fn measure(target: &Target, source: &Source, start: u32, roles: Roles) -> InlineAssembly {
    let statements = &source.statements[start as usize..];
    let usual = u32::from(target.isa.instruction_size);
    let mut whole = InlineAssembly {
        roles,
        ..InlineAssembly::default()
    };
    for (index, statement) in (start..).zip(statements) {
        if statement.section != statements[0].section {
            whole.has_other_sections = true;
            continue;
        }
        let (count, bytes, most) = match (source.instruction(target, index), statement.kind) {
            (Some((opcode, operands)), _) => {
                let record = &target.isa[opcode];
                let most = match record.has_exact_size {
                    true => record.size.into(),
                    false => LONGEST_EXPANSION * usual,
                };
                let bytes = template::size(target, source.features_at(index), opcode, operands);
                (record.count.into(), bytes, most)
            }
            (_, Kind::UnknownInstruction) => (1, usual, LONGEST_EXPANSION * usual),
            (_, Kind::Data(Some(bytes))) => (bytes.div_ceil(usual), bytes, bytes.saturating_mul(2)),
            (_, Kind::Data(None)) => (1, usual, UNKNOWN_BYTES),
            (_, Kind::Align(bytes)) => (0, 0, bytes),
            _ => continue,
        };
        whole.instructions = whole.instructions.saturating_add(count);
        whole.bytes = whole.bytes.saturating_add(bytes);
        whole.most_bytes = whole.most_bytes.saturating_add(most);
    }
    whole
}
