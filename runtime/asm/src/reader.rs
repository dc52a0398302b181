//! Reads a file: classifies each statement, and notes what comments say about it.

use super::comments::Comments;
use super::expression::{self, Name};
use super::hardware_loops::OpenLoop;
use super::inline_assembly::OpenAssembly;
use super::lexer::{Lexer, Piece};
use super::modes::Modes;
use super::predicates::Predicates;
use super::{
    Cursor, Kind, MAX_INPUT_BYTES, Marks, Message, Operand, Reference, ReferenceKind, Section,
    SectionRole, Source, Statement, Symbol, Symbols, excerpt, instruction, pattern, template,
};
use crate::machine::{DirectiveKind, Features, Target};
use memchr::memmem::find;
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) struct Reader<'a, 't> {
    pub target: &'t Target,
    pub source: Source<'a>,
    pub line: u32,
    /// The current and the previous section.
    pub section: (u32, u32),
    pub section_ids: FxHashMap<(&'a [u8], i64, &'a [u8]), u32>,
    pub section_stack: Vec<(u32, u32)>,
    /// For each section, the last label in it.
    pub last_labels: Vec<Option<Symbol>>,
    pub feature_stack: Vec<Features>,
    /// The `.macro`, `.rept` and `.if` that are open, each with its line and its closing directive.
    pub open_blocks: Vec<(u32, &'static str)>,
    pub macros: FxHashSet<Vec<u8>>,
    pub comments: Comments,
    pub open_loops: Vec<OpenLoop>,
    pub modes: Modes,
    pub predicates: Predicates,
    /// Where the statement that is being read starts.
    pub start: u32,
    pub assembly: Option<OpenAssembly>,
    /// It is read for the simulator, and not to be changed.
    pub is_to_run: bool,
}

pub fn read<'a>(target: &Target, text: &'a [u8]) -> Result<Source<'a>, Message> {
    let source = read_output(target, text)?;
    refuse_other_architectures(target, &source)?;
    Ok(source)
}

/// Leaves inline assembly as the instructions that it consists of, and decodes all that is written as bits.
pub fn read_to_run<'a>(target: &Target, text: &'a [u8]) -> Result<Source<'a>, Message> {
    let source = read_statements(target, text, true)?;
    refuse_other_architectures(target, &source)?;
    Ok(source)
}

/// Makes no guess at the architecture: optimizing may leave the unknown instructions in the majority.
pub fn read_output<'a>(target: &Target, text: &'a [u8]) -> Result<Source<'a>, Message> {
    read_statements(target, text, false)
}

fn read_statements<'a>(
    target: &Target,
    text: &'a [u8],
    is_to_run: bool,
) -> Result<Source<'a>, Message> {
    refuse_other_files(text, target.isa.syntax.comments)?;
    let source = Source {
        text,
        statements: Vec::with_capacity(text.len() / 16),
        symbols: Symbols::new(target.isa.syntax.local_prefixes),
        withheld: vec![(0, target.lendable)],
        lists: Default::default(),
        tables: Default::default(),
        literals: Vec::new(),
        sections: vec![Section {
            is_users: false,
            name: b".text",
            subsection: 0,
            distinction: b"",
            flags: b"",
            role: SectionRole::Other,
        }],
        references: Vec::new(),
        features: vec![(0, target.core.features)],
        architecture: None,
        is_compiler_output: false,
        stack_alignment: None,
        calls_routines: false,
        facts: Default::default(),
        assemblies: Default::default(),
        declarations: Vec::new(),
        warnings: Vec::new(),
        operands: Vec::new(),
    };
    let mut reader = Reader {
        target,
        source,
        line: 1,
        section: (0, 0),
        section_ids: FxHashMap::from_iter([((&b".text"[..], 0, &b""[..]), 0)]),
        section_stack: Vec::new(),
        last_labels: vec![None],
        feature_stack: Vec::new(),
        open_blocks: Vec::new(),
        macros: FxHashSet::default(),
        comments: Comments::default(),
        open_loops: Vec::new(),
        modes: Modes::new(target),
        predicates: Predicates::default(),
        start: 0,
        assembly: None,
        is_to_run,
    };
    let mut lexer = Lexer::new(text, target.isa.syntax.comments);
    let is_lowered = target.isa.lowering.is_needed();
    while let Some(piece) = lexer.next()? {
        reader.follow_hardware_loops(piece.start as u32);
        if is_lowered {
            reader.close_predicates(piece.start as u32);
        }
        reader.statement(&piece)?;
        if is_lowered {
            reader.follow_slots();
            reader.follow_predicates();
        }
        reader.join_assembly((piece.body.1 + piece.comment.len()) as u32)?;
    }
    reader.follow_hardware_loops(text.len() as u32);
    reader.finish_hardware_loops()?;
    reader.close_predicates(text.len() as u32);
    if let Some((line, closer)) = reader.open_blocks.pop() {
        return Err(Message::new(line, format!("this block has no `{closer}`")));
    }
    reader.finish_assembly()?;
    reader.finish_comments()?;
    if is_lowered {
        reader.finish_slots();
        reader.finish_predicates();
        super::far_jumps::find(target, &mut reader.source);
        reader.absorb_data();
        reader.overwrite_outright();
        reader.refuse_entries_among_bound();
    }
    reader.expand_lists();
    refer_to_hidden_names(&mut reader.source);
    Ok(reader.source)
}

/// A macro may paste a name together, and an included file or a quoted name may be that of any function.
fn refer_to_hidden_names(source: &mut Source) {
    let may_hide = |&index: &u32| match source.statements[index as usize].kind {
        Kind::Unexpanded => {
            let body = source.body(index);
            body.contains(&b'\\')
                || body.contains(&b'&')
                || Cursor::new(body).name().eq_ignore_ascii_case(b".include")
        }
        Kind::Instruction { .. } | Kind::UnknownInstruction => source.body(index).contains(&b'"'),
        _ => false,
    };
    let Some(statement) = (0..source.statements.len() as u32).find(may_hide) else {
        return;
    };
    let local = source.symbols.iter().filter(|(_, info)| {
        info.is_function && !info.is_replaceable() && !info.name.starts_with(b"tdopt.")
    });
    let references = Vec::from_iter(local.map(|(symbol, _)| Reference {
        symbol,
        statement,
        table: None,
        kind: ReferenceKind::Unknown,
    }));
    let place = (source.references).partition_point(|each| each.statement <= statement);
    source.references.splice(place..place, references);
}

/// The first line with a NUL byte outside a comment. In a comment, clang shows a data byte as it is.
fn line_with_nul(text: &[u8], comments: &[&str]) -> Option<u32> {
    memchr::memchr(0, text)?;
    let is_stray = |line: &[u8]| {
        let has_comment = |before| {
            comments
                .iter()
                .any(|start| find(before, start.as_bytes()).is_some())
        };
        memchr::memchr(0, line).is_some_and(|at| !has_comment(&line[..at]))
    };
    Some(text.split(|&byte| byte == b'\n').position(is_stray)? as u32 + 1)
}

pub(super) fn refuse_other_files(text: &[u8], comments: &[&str]) -> Result<(), Message> {
    let problem = match text {
        _ if text.len() > MAX_INPUT_BYTES => "the input is larger than the limit of 1 GiB",
        [0xef, 0xbb, 0xbf, ..] => {
            "the file starts with a byte order mark (BOM), which assemblers refuse; save it without one"
        }
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => {
            "the file is UTF-16, with a byte order mark (BOM); save it as UTF-8 without one"
        }
        _ if text.contains(&b'\r') && !text.contains(&b'\n') => {
            "lines end in a lone carriage return (CR); save the file with LF or CRLF"
        }
        _ => {
            let Some(line) = line_with_nul(text, comments) else {
                return Ok(());
            };
            return Err(Message::new(
                line,
                "a NUL byte: this is a binary or UTF-16 file, not assembly text; compile with -S",
            ));
        }
    };
    Err(Message::new(1, problem))
}

impl Source<'_> {
    /// Whether a directive, or an instruction that no other has, shows that it is for this architecture.
    pub fn names_architecture(&self, target: &Target) -> bool {
        let syntax = &target.isa.syntax;
        let is_own = |index: u32| {
            let mut text = Cursor::new(self.body(index));
            let mnemonic = text.name();
            let mut directives = syntax.directives.iter();
            let names_register = directives
                .any(|each| each.1 == DirectiveKind::NameRegister && text.eat_text(each.0));
            pattern::is_listed(mnemonic, syntax.own_mnemonics)
                || (names_register && target.register(text.name()).is_some())
        };
        let sets_dialect = |index: u32| {
            matches!(
                super::directive_kind(target.isa, self.body(index)),
                Some(DirectiveKind::Dialect { .. })
            )
        };
        let has_dialects = syntax
            .directives
            .iter()
            .any(|each| matches!(each.1, DirectiveKind::Dialect { .. }));
        self.architecture.is_some()
            || self.unknown_instructions().any(is_own)
            || (has_dialects && (0..self.statements.len() as u32).any(sets_dialect))
    }
}

fn refuse_other_architectures(target: &Target, source: &Source) -> Result<(), Message> {
    let unknown = source.unknown_instructions().count();
    let known = source
        .statements
        .iter()
        .filter(|each| matches!(each.kind, Kind::Instruction { .. }))
        .count();
    match source.unknown_instructions().next() {
        Some(first) if unknown > known.max(1) && !source.names_architecture(target) => {
            Err(Message::new(
                source.statements[first as usize].line,
                format!(
                    "{unknown} of {} instructions, such as `{}`, are unknown to {}: this looks like assembly for another architecture",
                    unknown + known,
                    excerpt(source.body(first)),
                    target.core.name
                ),
            ))
        }
        _ => Ok(()),
    }
}

impl<'a> Reader<'a, '_> {
    pub fn error(&self, text: impl Into<String>) -> Message {
        Message::new(self.line, text)
    }

    pub fn index(&self) -> u32 {
        self.source.statements.len() as u32
    }

    fn statement(&mut self, piece: &Piece<'a>) -> Result<(), Message> {
        (self.line, self.start) = (piece.line, piece.start as u32);
        let body = &self.source.text[piece.body.0..piece.body.1];
        let (section, mut marks) = (self.section.0, self.comments.region);
        let mut end = piece.body.1;
        let kind = if body.is_empty() {
            marks = self.comment_line(piece.comment)?;
            Kind::Blank
        } else if !self.open_blocks.is_empty() {
            self.unexpanded(body)
        } else if piece.is_label {
            self.label(body)?
        } else if let Some(name) = self.label_by_assignment(body) {
            end = piece.body.0 + name.len();
            self.label(name)?
        } else {
            self.operation(body, &mut marks)?
        };
        if kind != Kind::Blank {
            marks = marks.with(self.attach_comments(kind, piece.comment)?);
        }
        let body = (piece.body.0 as u32, end as u32);
        self.source.statements.push(Statement {
            start: piece.start as u32,
            body,
            line: piece.line,
            section,
            kind,
            marks,
        });
        Ok(())
    }

    /// A label keeps the assembler from filling a slot across it, so gcc writes some as `NAME = .`.
    /// clang gives the label just before a second name.
    fn label_by_assignment(&self, body: &'a [u8]) -> Option<&'a [u8]> {
        self.target.isa.lowering.delay_slots?;
        let second_name = || match self.source.statements.last()?.kind {
            Kind::Label(last) => body
                .strip_suffix(self.source.symbols[last].name)?
                .strip_suffix(b" = "),
            _ => None,
        };
        let name = body
            .strip_suffix(b" = .")
            .or_else(second_name)
            .filter(|_| self.source.is_compiler_output)?;
        let is_local = self
            .target
            .isa
            .syntax
            .local_prefixes
            .iter()
            .any(|prefix| name.starts_with(prefix.as_bytes()));
        (is_local && Cursor::new(name).name() == name).then_some(name)
    }

    pub fn warn(&mut self, text: String) {
        self.source.warnings.push(Message::new(self.line, text));
    }

    fn label(&mut self, name: &'a [u8]) -> Result<Kind, Message> {
        let (index, symbols) = (self.index(), &mut self.source.symbols);
        let symbol = if name.iter().all(u8::is_ascii_digit) {
            symbols.define_numeric(name)
        } else {
            symbols.intern(name)
        };
        if let Some(earlier) = symbols[symbol].defined_at.replace(index) {
            let line = self.source.statements[earlier as usize].line;
            return Err(self.error(format!(
                "`{}` is already defined on line {line}",
                excerpt(name)
            )));
        }
        self.last_labels[self.section.0 as usize] = Some(symbol);
        Ok(Kind::Label(symbol))
    }

    fn operation(&mut self, body: &'a [u8], marks: &mut Marks) -> Result<Kind, Message> {
        let mut text = Cursor::new(body);
        let name = text.name();
        if !self.macros.is_empty() && self.macros.contains(&name.to_ascii_lowercase()) {
            return Ok(self.unexpanded(body));
        }
        if text.peek() == Some(b'=') {
            text.take_while(|byte| byte == b'=');
            return Ok(self.assign(name, text));
        }
        if self.modes.is_foreign() && !name.starts_with(b".") {
            return Ok(self.foreign_instruction(body, marks));
        }
        let condition = self
            .expected_condition(*marks)
            .filter(|_| !name.starts_with(b"."));
        let (forms, is_plainly_spelt) = self.target.forms_as_spelt(name, condition);
        let features = self.source.features_at(self.index());
        let symbols = &mut self.source.symbols;
        let knows_routines = self.source.stack_alignment
            == Some(self.target.isa.convention.stack_alignment)
            && self.target.core.has_interlocks;
        let parsed =
            instruction::parse(self.target, symbols, forms, features, knows_routines, text);
        let Some(mut parsed) = parsed.or_else(|| {
            // Whoever writes the bits of an ordinary instruction wants those very bits.
            instruction::parse_fields(self.target, symbols, name, features, text)
                .filter(|parsed| self.is_to_run || self.target.isa[parsed.opcode].is_encoded())
        }) else {
            if name.starts_with(b".") {
                return self.directive(body, marks);
            }
            if expression::is_too_deep(body) {
                let limit = expression::MAX_NESTING;
                return Err(self.error(format!("parentheses are nested more than {limit} deep")));
            }
            self.mention(text.rest(), ReferenceKind::Unknown);
            let counter = Name::Plain(self.target.isa.syntax.program_counter.as_bytes());
            let is_counter = |name| matches!((name, counter), (Name::Plain(a), Name::Plain(b)) if a.eq_ignore_ascii_case(b));
            marks.set(
                Marks::UNCLEAR,
                expression::names(text.rest()).any(is_counter),
            );
            if !marks.has(Marks::INLINE_ASSEMBLY) {
                let problem = if forms.is_empty() {
                    "unknown instruction"
                } else {
                    "no known form takes the operands of"
                };
                self.warn(format!(
                    "{problem} `{}`; it is kept, and nothing moves across it",
                    excerpt(body)
                ));
            }
            return Ok(Kind::UnknownInstruction);
        };
        if self.target.isa.lowering.is_needed() {
            // An assembler may choose the encoding by the spelling.
            let is_usual = is_plainly_spelt
                && name.eq_ignore_ascii_case(
                    self.target.isa[parsed.opcode].syntax.mnemonic.as_bytes(),
                );
            marks.set(
                Marks::BOUND,
                !is_usual && !self.target.isa.syntax.optional_suffixes.is_empty(),
            );
            self.apply_hint(name, &mut parsed, marks);
            if let Some(kind) = self.predicate(&parsed, marks) {
                return Ok(kind);
            }
        }
        if let Some((written, meant)) = parsed.misspelling {
            marks.set(Marks::MISSPELT, true);
            self.warn(format!("{written:#x} is out of range and is read as {meant}, which is how assemblers want it spelt"));
        }
        for reference in parsed.operands.iter().copied().filter_map(Operand::symbol) {
            let info = &self.source.symbols[reference.symbol];
            if info.is_expression {
                self.mention(info.name, ReferenceKind::Offset);
            } else if marks.has(Marks::INLINE_ASSEMBLY) {
                self.refer(reference.symbol, ReferenceKind::Unknown);
            }
        }
        let first_operand = self.source.operands.len() as u32;
        self.source.operands.extend_from_slice(&parsed.operands);
        for (_, operands) in template::steps(self.target, parsed.opcode, &parsed.operands)
            .into_iter()
            .flatten()
        {
            self.source.operands.extend(operands);
        }
        self.source.calls_routines |= self.target.info(parsed.opcode).is_routine();
        Ok(Kind::Instruction {
            opcode: parsed.opcode,
            first_operand,
        })
    }

    pub fn symbol(&mut self, name: Name<'a>) -> Symbol {
        match name {
            Name::Plain(name) => self.source.symbols.intern(name),
            Name::Numeric(digits, is_forward) => self.source.symbols.numeric(digits, is_forward),
        }
    }

    pub fn refer(&mut self, symbol: Symbol, kind: ReferenceKind) {
        let table = self.last_labels[self.section.0 as usize];
        self.source.references.push(Reference {
            symbol,
            statement: self.index(),
            table,
            kind,
        });
    }

    /// Notes every name in `text`. One that a number is added to counts as an `Offset`.
    pub fn mention(&mut self, text: &'a [u8], kind: ReferenceKind) {
        let has_arithmetic = text
            .rsplit(|&byte| byte == b',')
            .next()
            .is_some_and(|last| last.contains(&b'+') || last.contains(&b'-'));
        let kind = if kind == ReferenceKind::Unknown && has_arithmetic {
            ReferenceKind::Offset
        } else {
            kind
        };
        for name in expression::names(text) {
            let symbol = self.symbol(name);
            self.refer(symbol, kind);
        }
    }
}
