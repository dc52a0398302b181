//! Reads directives: sections, symbols' attributes, data, and blocks that the assembler expands.

use super::expression::{self, Evaluated, Name};
use super::reader::Reader;
use super::{
    Cursor, Kind, Marks, Message, ReferenceKind, Section, SectionRole, SymbolInfo, architecture,
    excerpt,
};
use crate::machine::{DirectiveKind, Features, Isa};

/// How compilers name themselves in `.ident`.
const COMPILERS: [&str; 3] = ["\"GCC: ", "clang version", "\"rustc version"];

/// The section that stands for a function's own exception table.
const HANDLER_DATA: &[u8] = b".gcc_except_table.own";

/// The directive that closes the block which `name` opens.
fn closer(name: &[u8]) -> Option<&'static str> {
    match name {
        b".macro" => Some(".endm"),
        b".rept" | b".rep" | b".irp" | b".irpc" => Some(".endr"),
        _ => name.starts_with(b".if").then_some(".endif"),
    }
}

/// The kind of a directive that the description names, and the text that follows the name.
fn described<'a>(isa: &Isa, body: &'a [u8]) -> Option<(DirectiveKind, Cursor<'a>)> {
    isa.syntax.directives.iter().find_map(|&(start, kind)| {
        let mut text = Cursor::new(body);
        let ends_in_name = start.ends_with(|last: char| last.is_ascii_alphanumeric());
        (text.eat_text(start) && !(ends_in_name && text.is_inside_name())).then_some((kind, text))
    })
}

pub fn directive_kind(isa: &Isa, body: &[u8]) -> Option<DirectiveKind> {
    described(isa, body).map(|each| each.0)
}

fn switched(isa: &Isa, current: Features, feature: u8, enables: bool) -> Features {
    let implied = isa.features[usize::from(feature)].implies.0;
    Features(if enables {
        current.0 | implied
    } else {
        current.0 & !implied
    })
}

/// Reads `HEAD, A, B` as `HEAD, A` and then `HEAD, B`, if any of those switches a feature.
fn listed_features(isa: &Isa, body: &[u8], current: Features) -> Option<Features> {
    let (head, items) = body.split_at(memchr::memchr(b',', body)? + 1);
    let can_switch = |&(start, kind): &(&str, DirectiveKind)| {
        let start = start.split_inclusive(',').next().unwrap_or(start);
        matches!(kind, DirectiveKind::Feature { .. }) && Cursor::new(head).eat_text(start)
    };
    isa.syntax.directives.iter().any(can_switch).then_some(())?;
    let items = items.split(|&byte| byte == b',');
    items.fold(None, |features, item| {
        match described(isa, &[head, item].concat()) {
            Some((DirectiveKind::Feature { feature, enables }, _)) => {
                Some(switched(isa, features.unwrap_or(current), feature, enables))
            }
            _ => features,
        }
    })
}

/// The flags in `, "axG", @progbits, group, comdat`, and what follows the type if that sets the
/// section apart. The flag `?` asks for the group of the `current` section.
fn section_attributes<'a>(text: &'a [u8], current: &'a [u8]) -> (&'a [u8], &'a [u8]) {
    let mut parts = text
        .strip_prefix(b"\"")
        .unwrap_or(text)
        .splitn(3, |&byte| byte == b'"')
        .skip(1);
    let (flags, rest) = (
        parts.next().unwrap_or_default(),
        parts.next().unwrap_or_default(),
    );
    let rest = rest
        .splitn(3, |&byte| byte == b',')
        .nth(2)
        .unwrap_or_default();
    let is_apart = flags.iter().any(|flag| b"Go".contains(flag))
        || memchr::memmem::find(rest, b"unique").is_some();
    match () {
        () if flags.contains(&b'?') => (flags, current),
        () if is_apart => (flags, rest.trim_ascii()),
        () => (flags, b""),
    }
}

impl<'a> Reader<'a, '_> {
    pub(super) fn directive(&mut self, body: &'a [u8], marks: &mut Marks) -> Result<Kind, Message> {
        let mut text = Cursor::new(body);
        let written = text.name();
        let lowered;
        let name = if written.iter().any(u8::is_ascii_uppercase) {
            lowered = written.to_ascii_lowercase();
            &lowered
        } else {
            written
        };
        Ok(match name {
            b".loc" => Kind::LineNumber,
            b".byte" => self.data(1, text),
            b".2byte" | b".short" => self.data(2, text),
            b".4byte" | b".long" | b".int" => self.data(4, text),
            b".8byte" | b".quad" => self.data(8, text),
            b".ascii" | b".asciz" | b".string" | b".incbin" | b".float" | b".single"
            | b".double" | b".octa" => Kind::Data(None),
            b".uleb128" | b".sleb128" | b".zero" | b".space" | b".skip" | b".fill" => {
                self.data(8, text);
                Kind::Data(None)
            }
            b".cfi_startproc" => Kind::StartUnwind,
            b".cfi_endproc" => Kind::EndUnwind,
            b".cfi_personality" | b".cfi_lsda" | b".cfi_sections" | b".file" | b".addrsig"
            | b".addrsig_sym" | b".comm" | b".lcomm" | b".extern" => Kind::Harmless,
            b".local" if self.target.isa.convention.global_pointer.is_none() => Kind::Harmless,
            b".local" => self.attribute(text, |info| info.is_local = true),
            _ if name.starts_with(b".cfi_") => Kind::Unwind,
            b".ident" => {
                let names =
                    |compiler: &&str| memchr::memmem::find(body, compiler.as_bytes()).is_some();
                self.source.is_compiler_output |= COMPILERS.iter().any(names)
                    && !self.comments.region.has(Marks::INLINE_ASSEMBLY);
                Kind::Harmless
            }
            b".globl" | b".global" => self.attribute(text, |info| info.is_global = true),
            b".weak" => self.attribute(text, |info| info.is_weak = true),
            b".hidden" | b".internal" | b".protected" => Kind::Harmless,
            b".type" => {
                let symbol = self.source.symbols.intern(text.name());
                let (kind, info) = (
                    text.rest().to_ascii_lowercase(),
                    &mut self.source.symbols[symbol],
                );
                let says = |word: &[u8]| memchr::memmem::find(&kind, word).is_some();
                (info.is_function, info.is_indirect) =
                    (says(b"func"), says(b"indirect") || says(b"ifunc"));
                Kind::Harmless
            }
            b".size" => Kind::Size(self.source.symbols.intern(text.name())),
            b".set" | b".equ" | b".equiv" | b".eqv" => {
                let symbol = text.name();
                if text.eat(b',') {
                    self.assign(symbol, text)
                } else if described(self.target.isa, body).is_some() {
                    self.machine_directive(body, text, marks)?
                } else {
                    Kind::Directive
                }
            }
            b".align" | b".p2align" | b".balign" => match self.value(&mut text) {
                Some(Evaluated::Number(bytes @ 0..=0x4000_0000)) if name == b".balign" => {
                    Kind::Align(bytes as u32)
                }
                Some(Evaluated::Number(power @ 0..=30)) => Kind::Align(1 << power),
                _ => Kind::Data(None),
            },
            b".text" | b".data" | b".bss" | b".section" | b".pushsection" | b".popsection"
            | b".previous" | b".subsection" => self.switch_section(name, written, text)?,
            b".endm" | b".endr" | b".endif" | b".else" | b".elseif" => {
                return Err(self.error(format!("`{}` belongs to no open block", excerpt(written))));
            }
            b".include" => {
                self.source.symbols.forget_constants();
                Kind::Unexpanded
            }
            _ if closer(name).is_some() => self.unexpanded(body),
            _ => self.machine_directive(body, text, marks)?,
        })
    }

    fn machine_directive(
        &mut self,
        body: &'a [u8],
        mut arguments: Cursor<'a>,
        marks: &mut Marks,
    ) -> Result<Kind, Message> {
        let isa = self.target.isa;
        let current = self.source.features_at(self.index());
        if let Some(features) = listed_features(isa, body, current) {
            self.source.features.push((self.index(), features));
            return Ok(Kind::Directive);
        }
        let Some((kind, mut text)) = described(isa, body) else {
            if let Some(name) = expression::names(arguments.rest()).next() {
                let symbol = self.symbol(name);
                self.source.symbols[symbol].is_doubtful = true;
            }
            self.mention(arguments.rest(), ReferenceKind::Unknown);
            return Ok(Kind::Directive);
        };
        let features = match kind {
            DirectiveKind::Harmless => return Ok(Kind::Harmless),
            DirectiveKind::Mode | DirectiveKind::NameRegister | DirectiveKind::UnnameRegister => {
                return Ok(Kind::Directive);
            }
            DirectiveKind::OwnConvention => {
                return Ok(self.attribute(text, |info| info.has_own_convention = true));
            }
            DirectiveKind::StackAlignment => {
                let Some(Evaluated::Number(bytes @ 1..=4096)) = self.value(&mut text) else {
                    return Err(self.error("the stack's alignment must be from 1 to 4096 bytes"));
                };
                self.source.stack_alignment = Some(bytes as u32);
                return Ok(Kind::Harmless);
            }
            DirectiveKind::OpaqueCall => return Ok(Kind::OpaqueCall),
            DirectiveKind::Data { size } | DirectiveKind::Offset { size } => {
                return Ok(self.data(size, text));
            }
            DirectiveKind::Section(name) => return self.switch_section(b"", name.as_bytes(), text),
            DirectiveKind::Dialect { .. }
            | DirectiveKind::Lending { .. }
            | DirectiveKind::Slots(_) => return Ok(self.set_mode(kind, marks)),
            DirectiveKind::CallHint => return Ok(self.hint(text, marks)),
            DirectiveKind::HandlerData => {
                self.modes.after_handler.get_or_insert(self.section);
                return self.switch_section(b"", HANDLER_DATA, text);
            }
            DirectiveKind::EndOfFunction if self.modes.after_handler.is_some() => {
                self.section = self.modes.after_handler.take().unwrap_or(self.section);
                return Ok(Kind::SwitchSection);
            }
            DirectiveKind::OfFunction
            | DirectiveKind::EndOfFunction
            | DirectiveKind::Handler
            | DirectiveKind::HasFrameNotes
            | DirectiveKind::FrameNote(_) => {
                if kind == DirectiveKind::Handler {
                    self.mention(text.rest(), ReferenceKind::Unknown);
                }
                marks.set(Marks::ATTACHED, true);
                marks.set(Marks::CLOSES, kind == DirectiveKind::EndOfFunction);
                return Ok(Kind::Harmless);
            }
            DirectiveKind::Instruction => {
                self.mention(text.rest(), ReferenceKind::Unknown);
                return Ok(Kind::Data(Some(isa.instruction_size.into())));
            }
            DirectiveKind::PushOptions => {
                self.feature_stack.push(current);
                self.push_modes();
                current
            }
            DirectiveKind::PopOptions => {
                self.pop_modes();
                self.feature_stack.pop().unwrap_or(current)
            }
            DirectiveKind::Feature { feature, enables } => switched(isa, current, feature, enables),
            DirectiveKind::Architecture => {
                text.eat(b'"');
                let name = text.take_while(|byte| byte != b'"');
                let named = architecture::features(isa, name).ok_or_else(|| {
                    self.error(format!(
                        "this is assembly for another architecture, `{}`, but {} runs {}",
                        excerpt(name),
                        self.target.core.name,
                        isa.name
                    ))
                })?;
                self.source.architecture = Some(named);
                // The assembler shortens instructions only by the extensions that the file names.
                let shortening = architecture::only_shortening(isa);
                Features(named.0 | (self.target.core.features.0 & !shortening.0))
            }
        };
        self.source.features.push((self.index(), features));
        Ok(Kind::Directive)
    }

    fn attribute(&mut self, text: Cursor<'a>, set: fn(&mut SymbolInfo)) -> Kind {
        for name in expression::names({ text }.rest()) {
            let symbol = self.symbol(name);
            set(&mut self.source.symbols[symbol]);
        }
        Kind::Harmless
    }

    fn value(&mut self, text: &mut Cursor<'a>) -> Option<Evaluated> {
        expression::parse(text, &mut |name| {
            let symbol = self.symbol(name);
            Some(
                self.source.symbols[symbol]
                    .constant
                    .map_or(Evaluated::Offset(symbol, 0), Evaluated::Number),
            )
        })
    }

    pub(super) fn assign(&mut self, name: &'a [u8], mut text: Cursor<'a>) -> Kind {
        let written = text.rest();
        let value = self.value(&mut text).filter(|_| text.is_at_end());
        let symbol = self.source.symbols.intern(name);
        let info = &mut self.source.symbols[symbol];
        // The highest count is kept for assignments that only the assembler sees.
        info.assignments += u8::from(info.assignments < u8::MAX - 1);
        info.constant = match value {
            Some(Evaluated::Number(number)) if info.assignments < u8::MAX && !info.is_weak => {
                Some(number)
            }
            _ => None,
        };
        if self.role() != SectionRole::Debug {
            self.mention(written, ReferenceKind::Unknown);
        }
        Kind::Directive
    }

    fn role(&self) -> SectionRole {
        self.source.sections[self.section.0 as usize].role
    }

    fn data(&mut self, size: u8, mut text: Cursor<'a>) -> Kind {
        match self.role() {
            SectionRole::Debug => return Kind::Data(None),
            SectionRole::ExceptionTable => {
                self.mention(text.rest(), ReferenceKind::ExceptionTable);
                return Kind::Data(None);
            }
            _ => {}
        }
        let mut count = 0;
        while !text.is_at_end() {
            let written = text.rest();
            match self
                .value(&mut text)
                .filter(|_| text.eat(b',') || text.is_at_end())
            {
                Some(Evaluated::Number(_)) => {}
                Some(Evaluated::Offset(symbol, 0)) => {
                    self.refer(symbol, ReferenceKind::Entry(size))
                }
                Some(Evaluated::Offset(symbol, _)) => self.refer(symbol, ReferenceKind::Offset),
                Some(Evaluated::Distance(to, from)) => {
                    self.refer(to, ReferenceKind::Entry(size));
                    self.refer(from, ReferenceKind::Base);
                }
                _ => {
                    self.mention(written, ReferenceKind::Offset);
                    return Kind::Data(None);
                }
            }
            count += 1;
        }
        Kind::Data(Some(count * u32::from(size)))
    }

    fn switch_section(
        &mut self,
        directive: &[u8],
        written: &'a [u8],
        mut text: Cursor<'a>,
    ) -> Result<Kind, Message> {
        let (current, previous) = self.section;
        let name = match directive {
            b".previous" => {
                self.section = (previous, current);
                return Ok(Kind::SwitchSection);
            }
            b".popsection" => {
                self.section = self
                    .section_stack
                    .pop()
                    .ok_or_else(|| self.error("`.popsection` has no `.pushsection`"))?;
                return Ok(Kind::SwitchSection);
            }
            b".subsection" => self.source.sections[current as usize].name,
            b".section" | b".pushsection" => {
                text.eat(b'"');
                text.take_while(|byte| !matches!(byte, b',' | b'"' | b' ' | b'\t'))
            }
            _ => written,
        };
        if directive == b".pushsection" {
            self.section_stack.push(self.section);
            text.eat(b',');
        }
        let subsection = match expression::parse(&mut text, &mut |_| None) {
            Some(Evaluated::Number(number)) => number,
            _ => 0,
        };
        let (flags, distinction) = match directive {
            b".subsection" => (&b""[..], self.source.sections[current as usize].distinction),
            _ => section_attributes(
                text.rest(),
                self.source.sections[current as usize].distinction,
            ),
        };
        let starts = |prefixes: &[&str]| {
            prefixes
                .iter()
                .any(|prefix| name.starts_with(prefix.as_bytes()))
        };
        let role = match () {
            () if starts(&[".debug", ".zdebug", ".stab"]) => SectionRole::Debug,
            () if starts(&[".gcc_except_table", ".eh_frame"]) => SectionRole::ExceptionTable,
            () if starts(&[".rodata", ".srodata"]) && !flags.contains(&b'w') => {
                SectionRole::ReadOnly
            }
            () => SectionRole::Other,
        };
        let sections = &mut self.source.sections;
        let id = *self
            .section_ids
            .entry((name, subsection, distinction))
            .or_insert_with(|| {
                sections.push(Section {
                    is_users: false,
                    name,
                    subsection,
                    distinction,
                    flags,
                    role,
                });
                self.last_labels.push(None);
                sections.len() as u32 - 1
            });
        self.section = (id, current);
        Ok(Kind::SwitchSection)
    }

    /// A statement whose meaning is the assembler's to work out. Whatever it names may be referred
    /// to, and whatever it assigns has no known value from here on.
    pub(super) fn unexpanded(&mut self, body: &'a [u8]) -> Kind {
        let mut text = Cursor::new(body);
        let written = text.name();
        let name = written.to_ascii_lowercase();
        self.mention(body, ReferenceKind::Unknown);
        if let Some(closer) = closer(&name) {
            self.open_blocks.push((self.line, closer));
        } else if self
            .open_blocks
            .last()
            .is_some_and(|open| open.1.as_bytes() == name)
        {
            self.open_blocks.pop();
        }
        if name == b".macro" {
            self.macros.insert(text.name().to_ascii_lowercase());
        }
        let is_assignment = text.peek() == Some(b'=')
            || matches!(&name[..], b".set" | b".equ" | b".equiv" | b".eqv");
        // A macro may assign to a name that it is given.
        if is_assignment || self.macros.contains(&name) {
            for name in expression::names(body).filter(|name| matches!(name, Name::Plain(_))) {
                let symbol = self.symbol(name);
                let info = &mut self.source.symbols[symbol];
                if is_assignment || info.assignments > 0 {
                    (info.constant, info.assignments) = (None, u8::MAX);
                }
            }
        }
        Kind::Unexpanded
    }
}
