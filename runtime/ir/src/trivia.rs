//! The text between a function's instructions, and where it goes when they move.
//!
//! Comments and line numbers ride on the next instruction, and a partner's label stands right before
//! its own. Debug labels and data in other sections keep their order, since distances between them
//! must not turn negative. Each statement is written once.

use super::{Block, Extent, Function, Unit, Uses};
use tdopt_asm::{Kind, Marks, SectionRole, Source};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Done,
    /// An instruction that is still in the function, and one that is not.
    Code,
    Removed,
    Rides,
    /// A label by which a relocation names the next instruction.
    Partner,
    Ordered,
    /// Part of a block's head.
    Head,
    Unwind,
    /// Goes after the function's code.
    Last,
}

pub(super) struct Text<'a> {
    pub out: Vec<u8>,
    /// Where each statement of the output starts that stands for one of the input, and that one.
    pub origins: Vec<(u32, u32)>,
    source: &'a Source<'a>,
    unit: &'a Unit,
    start: u32,
    roles: Vec<Role>,
    /// No ordered statement before this one is left.
    next_ordered: u32,
    /// The statement that would follow the output in the input.
    expected: Option<u32>,
    /// For each statement, the line directive in force at it. Empty if there is none.
    lines: Vec<Option<u32>>,
    current_line: Option<u32>,
    newline: &'static [u8],
}

impl<'a> Text<'a> {
    pub fn new(
        target: &tdopt_asm::machine::Target,
        source: &'a Source<'a>,
        unit: &'a Unit,
        extent: &Extent,
        function: &Function,
    ) -> Text<'a> {
        let start = extent.statements.start;
        let statements = &source.statements[start as usize..extent.statements.end as usize];
        let role = |statement: &tdopt_asm::Statement| match statement.kind {
            _ if statement.marks.has(Marks::ABSORBED.with(Marks::IMPLIED)) => Role::Removed,
            _ if statement.section != extent.section && function.is_restructured => Role::Last,
            _ if statement.section != extent.section => Role::Ordered,
            Kind::SwitchSection if function.is_restructured => Role::Last,
            Kind::Instruction { .. } => Role::Removed,
            Kind::Label(symbol) if unit.starts_block(source, symbol) => Role::Head,
            Kind::Label(symbol) if unit.uses(symbol).has(Uses::PARTNER) => Role::Partner,
            Kind::Align(_) | Kind::StartUnwind => Role::Head,
            Kind::Unwind if function.is_restructured => Role::Done,
            Kind::Unwind => Role::Unwind,
            Kind::Blank if statement.marks.has(Marks::DECLARATION) => Role::Ordered,
            Kind::Blank | Kind::LineNumber => Role::Rides,
            _ => Role::Ordered,
        };
        let mut roles: Vec<Role> = statements.iter().map(role).collect();
        for (index, role) in (start..).zip(&mut roles).filter(|_| function.is_lifted) {
            if crate::frame_notes::is_note(target, source, index) {
                *role = Role::Removed;
            }
        }
        for origin in function
            .insts()
            .filter_map(|inst| inst.origin)
            .filter(|origin| extent.statements.contains(origin))
        {
            roles[(origin - start) as usize] = Role::Code;
        }
        let mut lines = Vec::new();
        if statements
            .iter()
            .any(|statement| statement.kind == Kind::LineNumber)
        {
            let mut line = None;
            lines.extend((start..).zip(statements).map(|(index, statement)| {
                line = if statement.kind == Kind::LineNumber && statement.section == extent.section
                {
                    Some(index)
                } else {
                    line
                };
                line
            }));
        }
        let bytes = source
            .statements
            .get(extent.statements.end as usize)
            .map_or(source.text.len(), |after| after.start as usize)
            - statements[0].start as usize;
        let first_line =
            memchr::memchr(b'\n', source.text).map_or(&[][..], |end| &source.text[..end]);
        let newline = if first_line.ends_with(b"\r") {
            &b"\r\n"[..]
        } else {
            b"\n"
        };
        let mut text = Text {
            out: Vec::with_capacity(bytes + bytes / 8),
            origins: Vec::new(),
            source,
            unit,
            start,
            roles,
            next_ordered: start,
            expected: Some(start),
            lines,
            current_line: None,
            newline,
        };
        // A line directive may move up past the one that numbers its file.
        for (index, statement) in (start..).zip(statements) {
            if statement.kind == Kind::Harmless && source.body(index).starts_with(b".file") {
                text.copy(index);
            }
        }
        text
    }

    fn role(&self, index: u32) -> Option<Role> {
        self.roles
            .get(index.checked_sub(self.start)? as usize)
            .copied()
    }

    fn skip(&mut self, index: u32) {
        if let Some(role) = index
            .checked_sub(self.start)
            .and_then(|at| self.roles.get_mut(at as usize))
        {
            *role = Role::Done;
        }
    }

    pub fn is_unwritten(&self, index: u32) -> bool {
        self.role(index).is_some_and(|role| role != Role::Done)
    }

    /// Writes a statement as the input has it.
    pub fn copy(&mut self, index: u32) {
        if self.expected != Some(index) {
            self.end_line();
        }
        let start = self.out.len() as u32;
        self.out.extend_from_slice(self.source.span(index));
        if self.source.statements[index as usize].kind.takes_room() {
            self.origins.push((start, index));
        }
        self.expected = Some(index + 1);
        self.skip(index);
        if self.source.statements[index as usize].kind == Kind::LineNumber {
            self.current_line = Some(index);
        }
    }

    pub fn end_line(&mut self) {
        self.expected = None;
        if self.out.last().is_some_and(|&last| last != b'\n') {
            self.out.pop_if(|last| *last == b';');
            self.out.extend_from_slice(self.newline);
        }
    }

    /// Writes a line of new text, which takes the place of the statement `replaced`.
    pub fn line(&mut self, replaced: Option<u32>, write: impl FnOnce(&mut Vec<u8>)) {
        self.end_line();
        let start = self.out.len() as u32;
        self.origins.extend(replaced.map(|index| (start, index)));
        write(&mut self.out);
        self.out.extend_from_slice(self.newline);
        replaced.into_iter().for_each(|index| self.skip(index));
    }

    fn flush_ordered(&mut self, limit: u32) {
        while self.next_ordered < limit && self.role(self.next_ordered).is_some() {
            if self.role(self.next_ordered) == Some(Role::Ordered) {
                self.copy(self.next_ordered);
            }
            self.next_ordered += 1;
        }
    }

    pub fn head(&mut self, block: &Block, keeps_alignment: bool) {
        for index in block.head.clone() {
            match self.role(index) {
                Some(Role::Head)
                    if !keeps_alignment
                        && matches!(
                            self.source.statements[index as usize].kind,
                            Kind::Align(_)
                        ) =>
                {
                    self.skip(index)
                }
                Some(Role::Ordered) => self.flush_ordered(index + 1),
                Some(Role::Head | Role::Rides | Role::Unwind) => self.copy(index),
                _ => {}
            }
        }
    }

    /// Writes what comes before the instruction from `origin`, which takes the place of `place`.
    pub fn lead(&mut self, origin: u32, place: u32) {
        if self.role(origin) == Some(Role::Code) {
            let passes = |index: &u32| {
                matches!(
                    self.role(*index),
                    Some(Role::Rides | Role::Partner | Role::Removed | Role::Ordered | Role::Last)
                )
            };
            let first = (self.start..origin)
                .rev()
                .take_while(passes)
                .last()
                .unwrap_or(origin);
            // A compiler's description of an access must not come to stand over another.
            let is_described = |index: &u32| {
                self.role(*index) == Some(Role::Removed)
                    && self.source.statements[*index as usize]
                        .marks
                        .has(Marks::DESCRIBED)
            };
            let stale_until = (first..origin).rfind(is_described).unwrap_or(0);
            for index in first..origin {
                match self.role(index) {
                    Some(Role::Rides)
                        if index < stale_until
                            && self.source.statements[index as usize].kind == Kind::Blank =>
                    {
                        self.skip(index)
                    }
                    Some(Role::Rides) => self.copy(index),
                    Some(Role::Ordered) if index < place => self.flush_ordered(index + 1),
                    _ => {}
                }
            }
        }
        if self.role(place).is_some() {
            self.flush_ordered(place);
        }
        self.restate_line(origin);
        if self.role(origin) == Some(Role::Code) {
            self.label_partner(origin);
        }
    }

    /// Whatever lies between such a label and its instruction may have been written elsewhere.
    fn label_partner(&mut self, origin: u32) {
        let statements = &self.source.statements;
        let takes_room = |index: u32| {
            let statement = &statements[index as usize];
            statement.section == statements[origin as usize].section && statement.kind.takes_room()
        };
        let between = (self.start..origin).rev();
        for index in between.take_while(|&index| takes_room(origin) && !takes_room(index)) {
            if self.role(index) == Some(Role::Partner) {
                self.copy(index);
            }
        }
    }

    /// Whether the file that a line directive of another function names has its number here yet.
    fn is_file_numbered(&self, line: u32) -> bool {
        let words = self.source.body(line).split(u8::is_ascii_whitespace);
        let file = words.filter(|word| !word.is_empty()).nth(1);
        let numbered_at = file.and_then(|file| self.unit.source_files.get(file));
        numbered_at.is_some_and(|&at| at < self.start + self.roles.len() as u32)
    }

    pub fn restate_line(&mut self, origin: u32) {
        let line = match origin
            .checked_sub(self.start)
            .and_then(|at| self.lines.get(at as usize))
        {
            Some(&line) => line,
            None if self.lines.is_empty() => None,
            None => (0..origin)
                .rev()
                .take(1024)
                .find(|&index| self.source.statements[index as usize].kind == Kind::LineNumber)
                .filter(|&line| self.is_file_numbered(line))
                .or_else(|| self.lines.iter().find_map(|&line| line)),
        };
        if let Some(line) = line.filter(|&line| Some(line) != self.current_line) {
            // A view is a symbol, which only the original may define.
            let body = self.source.body(line);
            let body = &body[..memchr::memmem::find(body, b" view ").unwrap_or(body.len())];
            self.line(None, |out| out.extend([b"\t", body].concat()));
            self.current_line = Some(line);
        }
    }

    /// Writes all that is left and that other text may need.
    pub fn finish(&mut self) {
        let end = self.start + self.roles.len() as u32;
        let has_debug_sections = self
            .source
            .sections
            .iter()
            .any(|section| section.role == SectionRole::Debug);
        for index in self.start..end {
            let is_needed = match (
                self.role(index),
                self.source.statements[index as usize].kind,
            ) {
                (Some(Role::Head), Kind::Label(symbol)) => {
                    has_debug_sections || !self.source.symbols[symbol].is_temporary()
                }
                (Some(Role::Rides), Kind::Blank) => !self.source.is_compiler_output,
                (role, _) => matches!(
                    role,
                    Some(Role::Rides | Role::Partner | Role::Ordered | Role::Last | Role::Unwind)
                ),
            };
            if is_needed {
                self.copy(index);
            }
        }
        if self.expected != Some(end) {
            self.end_line();
        }
    }
}
