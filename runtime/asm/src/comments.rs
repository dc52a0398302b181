//! What comments say: the user's `tdopt:` lines, the compiler's own remarks, and its facts.

use super::facts::{self, Fact, FunctionFacts, Roles};
use super::reader::Reader;
use super::{Cursor, Kind, Marks, Message, excerpt};
use crate::machine::{OpInfo, Reg, RegSet};
use memchr::memmem::{find, find_iter};

/// The most pointers that one function may declare apart.
pub const MOST_POINTERS: usize = 32;

/// Whether clang's comment, or that of gcc's `-fverbose-asm`, calls all of an access a spill slot's.
/// A pair may be half a spill.
fn is_spill_comment(comment: &[u8], info: &OpInfo) -> bool {
    let sized = find(comment, b"-byte ").map(|at| comment.split_at(at));
    let by_clang = sized.is_some_and(|(size, kind)| {
        let size = str::from_utf8(without_opener(size).trim_ascii())
            .ok()
            .and_then(|size| size.parse::<u16>().ok());
        size.is_some_and(|size| {
            size == info.access_bytes || (size > info.access_bytes && !info.stores)
        }) && (find(kind, b" Spill").is_some() || find(kind, b" Reload").is_some())
    });
    by_clang || find_iter(comment, b"%sfp").count() >= info.record.accesses.len()
}

/// What the user or the compiler says about a whole function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Declaration {
    Facts(FunctionFacts),
    /// It and its callers keep to the calling convention.
    Abi,
    NoVolatile,
    Reserve(RegSet),
    /// No two of the pointers that the entry finds in these registers lead to the same bytes.
    NoAlias(RegSet),
}

/// The comments that still await their instruction, or their end.
#[derive(Default)]
pub(super) struct Comments {
    /// Marks that hold until a comment ends them.
    pub region: Marks,
    /// The line of the `begin no-volatile` that is open.
    open_region: Option<u32>,
    /// A line marker has started inline assembly.
    is_between_markers: bool,
    declarations: Vec<(u32, Declaration)>,
    pattern: Pattern,
}

/// What gcc's `-dP` says about the pattern that comes next.
#[derive(Default)]
struct Pattern {
    accesses: usize,
    spills: usize,
    is_volatile: bool,
    /// The pattern is over. The notes that follow it name other accesses too.
    is_in_notes: bool,
}

impl Pattern {
    fn read(&mut self, line: &[u8]) {
        if line.starts_with(b"(") {
            *self = Pattern::default();
        }
        let start = line.trim_ascii_start();
        self.is_in_notes |= ["(expr_list:REG_", "(int_list:REG_", "(insn_list:REG_"]
            .iter()
            .any(|note| start.starts_with(note.as_bytes()));
        if self.is_in_notes {
            return;
        }
        self.is_volatile |= find(line, b"(unspec_volatile").is_some();
        for at in find_iter(line, b"(mem") {
            let rest = &line[at + 4..];
            if matches!(rest, [b':' | b'/', ..]) {
                let flags = rest.iter().take_while(|&&byte| byte != b':');
                self.is_volatile |= flags.copied().any(|flag| flag == b'v');
                self.accesses += 1;
            }
        }
        // Before any quote, so that a string of the program cannot pass for a spill slot.
        let unquoted = line.split(|&byte| byte == b'"').next().unwrap_or(line);
        self.spills += find_iter(unquoted, b" %sfp").count();
    }

    fn marks(&self) -> Marks {
        let mut marks = Marks::default();
        if self.accesses > 0 {
            marks.set(Marks::DESCRIBED, true);
            marks.set(Marks::VOLATILE, self.is_volatile);
            // A paired access may cover a spill slot and a variable.
            let is_spill = self.spills == self.accesses && !self.is_volatile;
            marks.set(Marks::SPILL, is_spill);
        }
        marks
    }
}

fn without_opener(comment: &[u8]) -> &[u8] {
    let opener = |byte: &&u8| matches!(byte, b'#' | b'/' | b'@' | b';');
    &comment[comment.iter().take_while(opener).count()..]
}

fn command(comment: &[u8]) -> Option<&[u8]> {
    let text = without_opener(comment).trim_ascii();
    Some(text.strip_prefix(b"tdopt:")?.trim_ascii())
}

impl Reader<'_, '_> {
    /// Reads a comment that has its line to itself, and returns that line's marks.
    pub(super) fn comment_line(&mut self, comment: &[u8]) -> Result<Marks, Message> {
        let mut after_hash = Cursor::new(comment.strip_prefix(b"#").unwrap_or_default());
        if after_hash.is_inside_name() {
            let word = after_hash.name();
            if matches!(
                word,
                b"include" | b"define" | b"undef" | b"ifdef" | b"ifndef" | b"elif" | b"endif"
            ) {
                let word = excerpt(word);
                return Err(self.error(format!("`#{word}`: this file still needs the C preprocessor; run it through your compiler with -E first")));
            }
        }
        let before = self.comments.region;
        let mut own = Marks::default();
        match (without_opener(comment).trim_ascii_end(), command(comment)) {
            (b"APP" | b" Start of file scope inline assembly", _) => {
                self.comments.region.set(Marks::INLINE_ASSEMBLY, true)
            }
            (b"NO_APP" | b" End of file scope inline assembly", _) => {
                self.comments.region.set(Marks::INLINE_ASSEMBLY, false)
            }
            (b"MEMBARRIER" | b"COMPILER BARRIER", _) => own = Marks::BOUNDARY,
            (text, _)
                if self.is_line_marker(comment)
                    && text.ends_with(b"\" 1")
                    && !before.has(Marks::INLINE_ASSEMBLY) =>
            {
                self.comments.region.set(Marks::INLINE_ASSEMBLY, true);
                self.comments.is_between_markers = true;
            }
            (b" 0 \"\" 2", _) if std::mem::take(&mut self.comments.is_between_markers) => {
                self.comments.region.set(Marks::INLINE_ASSEMBLY, false)
            }
            (text, _) if text.trim_ascii_start().starts_with(facts::TAG.as_bytes()) => {
                own = self.stated(text)?
            }
            (_, Some(command)) => own = self.command(command)?,
            (text, None) => self.comments.pattern.read(text),
        }
        Ok(before.with(self.comments.region).with(own))
    }

    /// Whether a comment may be one of gcc's around inline assembly. Those of the preprocessor start with `#`.
    fn is_line_marker(&self, comment: &[u8]) -> bool {
        self.target.isa.syntax.hides_assembly
            && matches!(comment, [opener, b' ', b'0'..=b'9', ..] if *opener != b'#')
    }

    /// Reads a line of the compiler's facts.
    fn stated(&mut self, comment: &[u8]) -> Result<Marks, Message> {
        let text = facts::split(comment).1.unwrap_or_default().trim_ascii();
        if text == b"barrier" {
            return Ok(Marks::BOUNDARY);
        } else if text == b"end" {
            return self.end_assembly().map(|()| Marks::default());
        } else if let Some(words) = text.strip_prefix(b"assembly") {
            let roles = Roles::read(self.target, words).map_err(|text| self.error(text))?;
            return self.open_assembly(roles).map(|()| Marks::default());
        }
        let Some(words) = text.strip_prefix(b"function") else {
            return Err(
                self.error("only the facts `function`, `assembly`, `end` and `barrier` have a line of their own")
            );
        };
        let facts = FunctionFacts::read(self.target, words).map_err(|text| self.error(text))?;
        self.source.is_compiler_output = true;
        self.source.sections[self.section.0 as usize].is_users |= facts.is_placed;
        self.source
            .declarations
            .push((self.index(), Declaration::Facts(facts)));
        Ok(Marks::DECLARATION)
    }

    fn command(&mut self, command: &[u8]) -> Result<Marks, Message> {
        let words: Vec<&[u8]> = command
            .split(|&byte| byte == b',' || byte.is_ascii_whitespace())
            .filter(|word| !word.is_empty())
            .collect();
        let is_expanded = self.open_blocks.is_empty();
        let declaration = match words[..] {
            [word @ (b"off" | b"on")] => {
                self.comments.region.set(Marks::OFF, word == b"off");
                return Ok(Marks::default());
            }
            // It may never be assembled, or be assembled elsewhere.
            _ if !is_expanded => return Ok(Marks::default()),
            [word @ (b"begin" | b"end"), b"no-volatile"] => {
                self.bound_region(word == b"begin")?;
                return Ok(Marks::BOUNDARY);
            }
            [b"abi"] => Declaration::Abi,
            [b"no-volatile"] => Declaration::NoVolatile,
            [b"reserve", ref names @ ..] if !names.is_empty() => {
                Declaration::Reserve(self.registers(names)?)
            }
            [b"no-alias", ref names @ ..] => {
                let pointers = self.registers(names)?;
                if !(2..=MOST_POINTERS).contains(&pointers.iter().count()) {
                    return Err(self.error(format!(
                        "`tdopt: no-alias` takes from 2 to {MOST_POINTERS} different registers"
                    )));
                }
                Declaration::NoAlias(pointers)
            }
            _ => {
                self.warn(format!(
                    "`tdopt: {}` is not understood; the comments are off, on, abi, no-volatile, begin no-volatile, end no-volatile, no-alias REG, REG and reserve REG",
                    excerpt(command)
                ));
                return Ok(Marks::default());
            }
        };
        let is_no_alias = |each: &Declaration| matches!(each, Declaration::NoAlias(_));
        let mut earlier = self.comments.declarations.iter();
        if is_no_alias(&declaration) && earlier.any(|each| is_no_alias(&each.1)) {
            return Err(self.error("a function takes one `tdopt: no-alias`, with all its pointers"));
        }
        self.comments.declarations.push((self.line, declaration));
        Ok(Marks::DECLARATION)
    }

    fn bound_region(&mut self, begins: bool) -> Result<(), Message> {
        match (self.comments.open_region, begins) {
            (Some(line), true) => Err(self.error(format!(
                "the region that begins on line {line} is still open"
            ))),
            (None, false) => Err(self.error("this ends a region that did not begin")),
            _ => {
                self.comments.open_region = begins.then_some(self.line);
                self.comments.region.set(Marks::PLAIN, begins);
                Ok(())
            }
        }
    }

    fn registers(&self, names: &[&[u8]]) -> Result<RegSet, Message> {
        let named = |name: &&[u8]| -> Result<Reg, Message> {
            self.target
                .register(name)
                .ok_or_else(|| self.error(format!("no register is called `{}`", excerpt(name))))
        };
        names.iter().map(named).collect()
    }

    /// Hands the waiting comments, and the one beside it, to the statement that was just read.
    pub(super) fn attach_comments(&mut self, kind: Kind, beside: &[u8]) -> Result<Marks, Message> {
        if command(beside).is_some() {
            self.warn("a `tdopt:` comment needs a line of its own; this one is ignored".to_owned());
        }
        let is_code = matches!(kind, Kind::Instruction { .. } | Kind::UnknownInstruction);
        let ends_function = matches!(kind, Kind::Size(_) | Kind::EndUnwind);
        if ends_function {
            self.drop_declarations();
        } else if is_code || kind == Kind::Unexpanded {
            let index = self.index();
            let waiting = self.comments.declarations.drain(..);
            self.source
                .declarations
                .extend(waiting.map(|each| (index, each.1)));
        }
        // A description holds for one instruction. The rest of its pattern may be volatile.
        if !(is_code || ends_function || matches!(kind, Kind::Unexpanded | Kind::Data(_))) {
            return Ok(Marks::default());
        }
        let mut marks = std::mem::take(&mut self.comments.pattern).marks();
        let Kind::Instruction { opcode, .. } = kind else {
            return Ok(Marks::default());
        };
        let info = self.target.info(opcode);
        if beside.is_empty() {
            return Ok(marks);
        } else if let Some(text) = facts::split(beside).1 {
            let fact = Fact::read(self.target, text).map_err(|text| self.error(text))?;
            self.source.facts.insert(self.index(), fact);
            return Ok(fact.marks());
        } else if !marks.has(Marks::DESCRIBED) && info.accesses_memory() {
            marks.set(Marks::SPILL, is_spill_comment(beside, info));
        }
        Ok(marks)
    }

    fn drop_declarations(&mut self) {
        for (line, _) in self.comments.declarations.drain(..) {
            let text = "this comment stands before no instruction of a function, and is ignored";
            self.source.warnings.push(Message::new(line, text));
        }
    }

    pub(super) fn finish_comments(&mut self) -> Result<(), Message> {
        self.drop_declarations();
        match self.comments.open_region {
            Some(line) => Err(Message::new(
                line,
                "this region has no `tdopt: end no-volatile`",
            )),
            None => Ok(()),
        }
    }
}
