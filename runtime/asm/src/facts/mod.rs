//! What the compiler says about its own assembly, and the `tdopt-fact:` comments that carry it.
//!
//! [`gcc`] and [`clang`] turn a compiler's dumps into such comments. The optimizer and the checker
//! read only the comments, so both start from the same facts. A fact that cannot be matched to the
//! text is left out.

pub mod clang;
mod clang_module;
mod clang_settings;
pub mod gcc;
mod gcc_assembly;
mod gcc_trees;
mod notes;
mod roles;
mod vetting;

pub use roles::Roles;

use super::{Marks, excerpt};
use crate::machine::{RegSet, Target};
use std::fmt::Write;

pub(super) const TAG: &str = "tdopt-fact:";

/// What the compiler says about one instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Fact {
    pub access: Option<Access>,
    /// A load does not read what a store of another class wrote. 0 is no class.
    pub type_class: u8,
    pub call: Option<Call>,
    /// The probability that a branch is taken.
    pub taken: Option<f32>,
}

/// From the least that may be done with an access to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Volatile,
    Plain,
    /// Plain, and part of a nest that tdopt has transformed, so a check must put it to the test.
    Reshaped,
    /// Plain, and of a variable of the function.
    Local,
    Spill,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Call {
    pub arguments: RegSet,
    /// None of its arguments lies on the stack.
    pub is_in_registers: bool,
    pub returns: Returns,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Returns {
    Never,
    Once,
    Twice,
}

/// What the compiler says about a function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FunctionFacts {
    pub results: Option<RegSet>,
    /// Set aside by options or by global register variables.
    pub reserved: RegSet,
    pub may_be_inlined: bool,
    pub may_make_tail_calls: bool,
    /// The compiler was not asked to work around the description's errata.
    pub ignores_errata: bool,
    /// The compiler was asked to make no misaligned access.
    pub is_strictly_aligned: bool,
    /// It has barriers that the text does not show, so none of its accesses is marked as plain.
    pub hides_barriers: bool,
    /// An attribute promises something that tdopt does not know how to keep.
    pub must_stay: bool,
    /// The compiler was asked to touch each page of a large frame.
    pub probes_stack: bool,
    /// The source names its section.
    pub is_placed: bool,
}

const ACCESSES: [(&str, Access); 5] = [
    ("volatile", Access::Volatile),
    ("plain", Access::Plain),
    ("reshaped", Access::Reshaped),
    ("local", Access::Local),
    ("spill", Access::Spill),
];

/// Splits a comment into what comes before its facts, and the facts.
pub fn split(comment: &[u8]) -> (&[u8], Option<&[u8]>) {
    let Some(at) = memchr::memmem::rfind(comment, TAG.as_bytes()) else {
        return (comment, None);
    };
    let is_opener = |byte: &u8| byte.is_ascii_whitespace() || b"#/@;".contains(byte);
    let end = comment[..at].iter().rposition(|byte| !is_opener(byte));
    (
        &comment[..end.map_or(0, |last| last + 1)],
        Some(&comment[at + TAG.len()..]),
    )
}

/// Each word, and what follows its `=`.
fn words(text: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    let words = text.split(u8::is_ascii_whitespace);
    words.filter(|word| !word.is_empty()).map(|word| {
        let at = memchr::memchr(b'=', word).unwrap_or(word.len());
        (&word[..at], word.get(at + 1..).unwrap_or_default())
    })
}

fn number<T: std::str::FromStr>(text: &[u8]) -> Option<T> {
    str::from_utf8(text).ok()?.parse().ok()
}

fn registers(target: &Target, list: &[u8]) -> Option<RegSet> {
    let names = list.split(|&byte| byte == b',');
    let names = names.filter(|name| !name.is_empty());
    names.map(|name| target.register(name)).collect()
}

fn list(target: &Target, registers: RegSet) -> String {
    Vec::from_iter(registers.iter().map(|reg| target.register_name(reg))).join(",")
}

fn not_understood(text: &[u8]) -> String {
    format!("`{TAG}{}` is not understood", excerpt(text))
}

/// The start of a comment that states facts.
fn opening(target: &Target) -> String {
    format!("\t{} {TAG}", target.isa.syntax.comments[0])
}

impl Fact {
    pub(super) fn read(target: &Target, text: &[u8]) -> Result<Fact, String> {
        let mut fact = Fact::default();
        let mut take = |(word, value): (&[u8], &[u8])| {
            match word {
                b"type" => fact.type_class = number(value)?,
                b"taken" => fact.taken = Some(number(value).filter(|p| (0.0..=1.0).contains(p))?),
                b"arguments" => {
                    fact.call = Some(Call {
                        arguments: registers(target, value)?,
                        is_in_registers: false,
                        returns: Returns::Once,
                    })
                }
                b"in-registers" => fact.call.as_mut()?.is_in_registers = true,
                b"noreturn" => fact.call.as_mut()?.returns = Returns::Never,
                b"returns-twice" => fact.call.as_mut()?.returns = Returns::Twice,
                _ => fact.access = Some(ACCESSES.iter().find(|each| each.0.as_bytes() == word)?.1),
            }
            Some(())
        };
        let outcome = words(text).try_for_each(&mut take);
        outcome.map(|()| fact).ok_or_else(|| not_understood(text))
    }

    /// The comment that goes beside the instruction. Empty if nothing is known.
    pub fn comment(&self, target: &Target) -> String {
        if *self == Fact::default() {
            return String::new();
        }
        let mut text = opening(target);
        if let Some((word, _)) = ACCESSES.iter().find(|each| Some(each.1) == self.access) {
            _ = write!(text, " {word}");
        }
        if self.type_class != 0 {
            _ = write!(text, " type={}", self.type_class);
        }
        if let Some(call) = self.call {
            _ = write!(text, " arguments={}", list(target, call.arguments));
            if call.is_in_registers {
                text += " in-registers";
            }
            text += match call.returns {
                Returns::Never => " noreturn",
                Returns::Once => "",
                Returns::Twice => " returns-twice",
            };
        }
        if let Some(taken) = self.taken {
            _ = write!(text, " taken={taken:.4}");
        }
        text
    }

    pub(super) fn marks(&self) -> Marks {
        match self.access {
            None => Marks::default(),
            Some(Access::Volatile) => Marks::VOLATILE,
            Some(Access::Plain | Access::Reshaped) => Marks::PLAIN,
            Some(Access::Local) => Marks::PLAIN.with(Marks::LOCAL),
            Some(Access::Spill) => Marks::PLAIN.with(Marks::SPILL),
        }
    }
}

impl FunctionFacts {
    /// `text` follows the word `function`.
    pub(super) fn read(target: &Target, text: &[u8]) -> Result<FunctionFacts, String> {
        let mut facts = FunctionFacts::default();
        let mut take = |(word, value): (&[u8], &[u8])| {
            match word {
                b"results" => facts.results = Some(registers(target, value)?),
                b"reserved" => facts.reserved = registers(target, value)?,
                b"inline" => facts.may_be_inlined = true,
                b"tail-calls" => facts.may_make_tail_calls = true,
                b"no-errata" => facts.ignores_errata = true,
                b"aligned" => facts.is_strictly_aligned = true,
                b"barriers" => facts.hides_barriers = true,
                b"keep" => facts.must_stay = true,
                b"probes" => facts.probes_stack = true,
                b"placed" => facts.is_placed = true,
                _ => return None,
            }
            Some(())
        };
        let outcome = words(text).try_for_each(&mut take);
        outcome.map(|()| facts).ok_or_else(|| not_understood(text))
    }

    fn comment(&self, target: &Target) -> String {
        let mut text = opening(target) + " function";
        if let Some(results) = self.results {
            _ = write!(text, " results={}", list(target, results));
        }
        if !self.reserved.is_empty() {
            _ = write!(text, " reserved={}", list(target, self.reserved));
        }
        let flags = [
            (self.may_be_inlined, " inline"),
            (self.may_make_tail_calls, " tail-calls"),
            (self.ignores_errata, " no-errata"),
            (self.is_strictly_aligned, " aligned"),
            (self.hides_barriers, " barriers"),
            (self.must_stay, " keep"),
            (self.probes_stack, " probes"),
            (self.is_placed, " placed"),
        ];
        text.extend(flags.iter().filter(|flag| flag.0).map(|flag| flag.1));
        text
    }
}

/// The lines of a dump, without their ends.
fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    let ends = memchr::memchr_iter(b'\n', text).chain([text.len()]);
    ends.map(move |end| &text[std::mem::replace(&mut start, end + 1)..end])
}

fn contains(text: &[u8], part: &str) -> bool {
    memchr::memmem::find(text, part.as_bytes()).is_some()
}

/// What follows the first `part`.
fn after<'a>(text: &'a [u8], part: &str) -> Option<&'a [u8]> {
    Some(&text[memchr::memmem::find(text, part.as_bytes())? + part.len()..])
}

/// What comes before the first of some bytes, or all.
fn until<'a>(text: &'a [u8], ends: &[u8]) -> &'a [u8] {
    let end = text.iter().position(|byte| ends.contains(byte));
    &text[..end.unwrap_or(text.len())]
}

/// The parts between each `separator` that is in no brackets and no quotes.
fn outermost(text: &[u8], separator: u8) -> impl Iterator<Item = &[u8]> {
    let (mut depth, mut is_quoted, mut is_escaped) = (0, false, false);
    let parts = text.split(move |&byte| {
        match byte {
            _ if std::mem::take(&mut is_escaped) => {}
            b'\\' => is_escaped = true,
            b'"' => is_quoted = !is_quoted,
            b'(' | b'[' if !is_quoted => depth += 1,
            b')' | b']' if !is_quoted => depth -= 1,
            _ => {}
        }
        byte == separator && depth == 0 && !is_quoted
    });
    parts
        .map(<[u8]>::trim_ascii)
        .filter(|part| !part.is_empty())
}
