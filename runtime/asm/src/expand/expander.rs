//! Walks the statements of a file, and of each expansion in turn.

use super::arguments::{quoted_length, skip_separator, squeeze, substitute, take, take_name};
use super::condition::Conditionals;
use super::macros::Macro;
use super::register_names::RegisterNames;
use super::values::Values;
use super::{Expansion, Include, LineMap, Located, MAX_DEPTH, MAX_EXPANDED_BYTES, Origin};
use crate::lexer::{Lexer, Piece};
use crate::machine::{DirectiveKind, Target};
use crate::reader::refuse_other_files;
use crate::{Cursor, Message, excerpt};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// What an expansion costs beside its text, so that empty ones use up the budget too.
const EXPANSION_COST: usize = 16;

const REPETITIONS: [&str; 4] = [".rept", ".rep", ".irp", ".irpc"];

pub(super) fn expand(
    target: &Target,
    name: &str,
    text: &[u8],
    include: &mut Include,
) -> Result<Expansion, Located> {
    let mut expander = Expander {
        target,
        include,
        included: FxHashMap::default(),
        output: Vec::with_capacity(text.len()),
        lines: LineMap {
            files: vec![name.to_owned()],
            origins: Vec::new(),
        },
        macros: FxHashMap::default(),
        macros_used: 0,
        values: Values::default(),
        register_names: RegisterNames::default(),
        depth: 0,
        budget: MAX_EXPANDED_BYTES,
    };
    match expander.file(text, 0) {
        Ok(()) => Ok(Expansion {
            text: expander.output,
            lines: expander.lines,
        }),
        Err((origin, text)) => Err(expander.lines.at(origin, text)),
    }
}

type Outcome<T> = Result<T, (Origin, String)>;

#[derive(PartialEq)]
enum Flow {
    Next,
    /// `.exitm` ends the innermost macro or repetition.
    Exit,
}

/// The statements of a text whose first line is at `origin`.
struct Statements<'a> {
    text: &'a [u8],
    lexer: Lexer<'a>,
    origin: Origin,
}

impl<'a> Statements<'a> {
    fn at(&self, line: u32) -> Origin {
        Origin {
            line: self.origin.line + line - 1,
            ..self.origin
        }
    }

    fn next(&mut self) -> Outcome<Option<Piece<'a>>> {
        self.lexer
            .next()
            .map_err(|Message { line, text }| (self.at(line), text))
    }

    /// Takes the body of the block that was just opened at `opened`, and its closing directive.
    fn block(
        &mut self,
        openers: &[&str],
        closer: &str,
        opened: Origin,
    ) -> Outcome<(&'a [u8], Origin)> {
        let ((start, line), mut open) = (self.lexer.position(), 1u32);
        while let Some(piece) = self.next()? {
            let name = Cursor::new(&self.text[piece.body.0..piece.body.1]).name();
            let is = |word: &str| !piece.is_label && name.eq_ignore_ascii_case(word.as_bytes());
            open += u32::from(openers.iter().any(|opener| is(opener)));
            open -= u32::from(is(closer));
            if open == 0 {
                return Ok((&self.text[start..piece.start], self.at(line)));
            }
        }
        Err((opened, format!("this block has no `{closer}`")))
    }
}

struct Expander<'a, 'i> {
    target: &'a Target,
    include: &'a mut Include<'i>,
    included: FxHashMap<String, (u32, Rc<[u8]>)>,
    output: Vec<u8>,
    lines: LineMap,
    /// By their names in lower case.
    macros: FxHashMap<Vec<u8>, Rc<Macro>>,
    macros_used: u64,
    values: Values,
    register_names: RegisterNames,
    depth: u32,
    budget: usize,
}

impl Expander<'_, '_> {
    fn file(&mut self, text: &[u8], file: u32) -> Outcome<()> {
        refuse_other_files(text, self.target.isa.syntax.comments)
            .map_err(|Message { line, text }| (Origin { file, line }, text))?;
        self.text(text, Origin { file, line: 1 }).map(drop)
    }

    fn text(&mut self, text: &[u8], origin: Origin) -> Outcome<Flow> {
        let lexer = Lexer::new(text, self.target.isa.syntax.comments);
        let mut statements = Statements {
            text,
            lexer,
            origin,
        };
        let mut conditionals = Conditionals::default();
        let mut first_line = 1;
        while let Some(piece) = statements.next()? {
            let (here, (end, _)) = (statements.at(piece.line), statements.lexer.position());
            let mut rest = Cursor::new(&text[piece.body.0..piece.body.1]);
            let written = rest.name();
            let (name, rest) = (written.to_ascii_lowercase(), rest.rest());
            let is_dropped = !piece.is_label
                && conditionals
                    .follow(&name, rest, piece.line, &self.values)
                    .map_err(|text| (here, text))?
                || conditionals.is_skipping();
            if is_dropped {
                self.end_line();
            } else if piece.is_label {
                self.values.define_address(written);
                self.copy(&text[piece.start..end], statements.at(first_line));
            } else if name == b".exitm" && self.depth > 0 {
                return Ok(Flow::Exit);
            } else if self.expands(&mut statements, written, &name, rest, here)? {
                self.end_line();
            } else {
                let origin = statements.at(first_line);
                match self.operands(written, &name, rest) {
                    Some(operands) => {
                        let (before, after) = (
                            &text[piece.start..piece.body.1 - rest.len()],
                            &text[piece.body.1..end],
                        );
                        self.copy(&[before, &operands, after].concat(), origin);
                    }
                    None => self.copy(&text[piece.start..end], origin),
                }
            }
            first_line = statements.lexer.position().1;
        }
        match conditionals.unclosed_line() {
            Some(line) => Err((statements.at(line), "this block has no `.endif`".to_owned())),
            None => Ok(Flow::Next),
        }
    }

    /// Carries out a statement that does not reach the output itself, and says whether it was one.
    fn expands(
        &mut self,
        statements: &mut Statements,
        written: &[u8],
        name: &[u8],
        rest: &[u8],
        here: Origin,
    ) -> Outcome<bool> {
        let fail = |text: String| (here, text);
        match name {
            _ if rest.starts_with(b"=") => return Ok(false),
            b".macro" => {
                let (body, origin) = statements.block(&[".macro"], ".endm", here)?;
                self.define(&squeeze(rest), body, origin).map_err(fail)?;
            }
            b".purgem" => {
                for name in rest.split(|&byte| byte == b',') {
                    self.macros.remove(&name.trim_ascii().to_ascii_lowercase());
                }
            }
            b".rept" | b".rep" => {
                let count = self.values.number(rest).map_err(fail)?;
                let count = usize::try_from(count)
                    .map_err(|_| fail(format!("cannot repeat {count} times")))?;
                let (body, origin) = statements.block(&REPETITIONS, ".endr", here)?;
                self.spend(count.saturating_mul(body.len() + EXPANSION_COST), here)?;
                for _ in 0..count {
                    if self.nested(here, |this| this.text(body, origin))? == Flow::Exit {
                        break;
                    }
                }
            }
            b".irp" | b".irpc" => {
                let (body, origin) = statements.block(&REPETITIONS, ".endr", here)?;
                self.iterate(&squeeze(rest), name == b".irpc", body, origin, here)?;
            }
            b".include" => self.include(rest, here)?,
            b".endm" | b".endr" | b".exitm" => {
                return Err(fail(format!(
                    "`{}` belongs to no open block",
                    excerpt(written)
                )));
            }
            b".err" | b".error" => {
                return Err(fail(format!(
                    "reached `{} {}`",
                    excerpt(written),
                    excerpt(rest)
                )));
            }
            b".altmacro" => return Err(fail("`.altmacro` syntax cannot be expanded".to_owned())),
            _ => match self.macros.get(name).cloned() {
                Some(definition) => self.invoke(&definition, rest, here)?,
                None => return self.names_register(written, rest).map_err(fail),
            },
        }
        Ok(true)
    }

    fn names_register(&mut self, first: &[u8], rest: &[u8]) -> Result<bool, String> {
        let mut rest = Cursor::new(rest);
        let second = rest.name();
        for &(directive, kind) in self.target.isa.syntax.directives {
            match kind {
                DirectiveKind::NameRegister if second == directive.as_bytes() => {
                    self.register_names
                        .define(self.target, first, rest.rest())?;
                }
                DirectiveKind::UnnameRegister
                    if first.eq_ignore_ascii_case(directive.as_bytes()) =>
                {
                    self.register_names.remove(second);
                }
                _ => continue,
            }
            return Ok(true);
        }
        Ok(false)
    }

    /// Notes what a statement that stays defines, and gives its operands if they change.
    fn operands(&mut self, written: &[u8], name: &[u8], rest: &[u8]) -> Option<Vec<u8>> {
        let mut text = Cursor::new(rest);
        let symbol = text.name();
        text.eat(b',');
        match (name, rest) {
            (_, [b'=', b'=', value @ ..]) => self.values.defer(written, value),
            (_, [b'=', value @ ..]) => self.values.assign(written, value),
            (b".set" | b".equ" | b".equiv", _) => self.values.assign(symbol, text.rest()),
            (b".eqv", _) => self.values.defer(symbol, text.rest()),
            (b".comm" | b".lcomm", _) => self.values.define_address(symbol),
            ([b'.', ..], _) => {}
            _ => {
                return self
                    .register_names
                    .replace(self.target, &self.values, name, rest);
            }
        }
        None
    }

    fn define(&mut self, mut heading: &[u8], body: &[u8], origin: Origin) -> Result<(), String> {
        let name = take_name(&mut heading).to_ascii_lowercase();
        if name.is_empty() {
            return Err("this macro has no name".to_owned());
        }
        if self.macros.contains_key(&name) {
            return Err(format!(
                "the macro `{}` is already defined; `.purgem` removes one",
                excerpt(&name)
            ));
        }
        self.macros
            .insert(name, Rc::new(Macro::new(heading, body, origin)?));
        Ok(())
    }

    fn invoke(&mut self, definition: &Macro, arguments: &[u8], here: Origin) -> Outcome<()> {
        let values = definition
            .bind(&squeeze(arguments))
            .map_err(|text| (here, text))?;
        self.spend(values.iter().map(|value| value.len() + 1).sum(), here)?;
        let value_of = |name: &[u8]| Some(values[definition.position(name)?].as_slice());
        let text = self.instance(&definition.body, value_of, self.macros_used, here)?;
        self.macros_used += 1;
        self.nested(here, |this| this.text(&text, definition.origin))
            .map(drop)
    }

    /// `.irp`, or `.irpc` if it goes `by_character`.
    fn iterate(
        &mut self,
        mut heading: &[u8],
        by_character: bool,
        body: &[u8],
        origin: Origin,
        here: Origin,
    ) -> Outcome<()> {
        let parameter = take_name(&mut heading);
        if parameter.is_empty() {
            return Err((here, "expected a parameter's name".to_owned()));
        }
        skip_separator(&mut heading);
        let is_quoted = by_character && quoted_length(heading) == Some(heading.len());
        if is_quoted {
            heading = &heading[1..heading.len() - 1];
        }
        // The assembler substitutes in every round before it reads the first.
        let serial = self.macros_used;
        loop {
            let value = if by_character {
                let (value, rest) = heading.split_at(heading.len().min(1));
                heading = if is_quoted {
                    rest
                } else {
                    rest.trim_ascii_start()
                };
                value.to_vec()
            } else {
                take(&mut heading)
            };
            let value_of = |name: &[u8]| (name == parameter).then_some(value.as_slice());
            let text = self.instance(body, value_of, serial, here)?;
            if self.nested(here, |this| this.text(&text, origin))? == Flow::Exit
                || heading.is_empty()
            {
                return Ok(());
            }
        }
    }

    fn instance<'v>(
        &mut self,
        body: &[u8],
        value_of: impl Fn(&[u8]) -> Option<&'v [u8]>,
        serial: u64,
        here: Origin,
    ) -> Outcome<Vec<u8>> {
        let text =
            substitute(body, value_of, serial, self.budget).ok_or_else(|| too_large(here))?;
        self.spend(text.len().max(body.len()) + EXPANSION_COST, here)?;
        Ok(text)
    }

    fn include(&mut self, quoted: &[u8], here: Origin) -> Outcome<()> {
        let length = quoted_length(quoted)
            .ok_or_else(|| (here, "expected a file's name in quotes".to_owned()))?;
        let name = String::from_utf8_lossy(&quoted[1..length - 1]).into_owned();
        if !self.included.contains_key(&name) {
            let text = (self.include)(&name).map_err(|text| (here, text))?;
            self.included
                .insert(name.clone(), (self.lines.files.len() as u32, text.into()));
            self.lines.files.push(name.clone());
        }
        let (file, text) = self.included[&name].clone();
        self.spend(text.len() + EXPANSION_COST, here)?;
        self.nested(here, |this| this.file(&text, file))
    }

    fn nested<T>(
        &mut self,
        here: Origin,
        read: impl FnOnce(&mut Self) -> Outcome<T>,
    ) -> Outcome<T> {
        if self.depth == MAX_DEPTH {
            return Err((
                here,
                format!(
                    "macros, repetitions and includes nest deeper than the limit of {MAX_DEPTH}"
                ),
            ));
        }
        self.end_line();
        self.depth += 1;
        let outcome = read(self);
        self.depth -= 1;
        outcome
    }

    fn spend(&mut self, bytes: usize, here: Origin) -> Outcome<()> {
        self.budget = self
            .budget
            .checked_sub(bytes)
            .ok_or_else(|| too_large(here))?;
        Ok(())
    }

    fn is_at_line_start(&self) -> bool {
        self.output.last().is_none_or(|&last| last == b'\n')
    }

    fn end_line(&mut self) {
        if !self.is_at_line_start() {
            self.output.push(b'\n');
        }
    }

    fn copy(&mut self, text: &[u8], origin: Origin) {
        for (line, bytes) in (origin.line..).zip(text.split_inclusive(|&byte| byte == b'\n')) {
            if self.is_at_line_start() {
                self.lines.origins.push(Origin { line, ..origin });
            }
            self.output.extend(bytes);
        }
    }
}

fn too_large(here: Origin) -> (Origin, String) {
    (
        here,
        format!(
            "the expansion is larger than the limit of {} MiB",
            MAX_EXPANDED_BYTES >> 20
        ),
    )
}
