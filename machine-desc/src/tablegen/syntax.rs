//! The pest parser, a view of its tree without the punctuation, and the wording of syntax errors.

use super::Result;
use super::preprocess::{Unit, word};
use crate::diagnostic::{Diagnostic, Span};
use pest::Parser;
use pest::error::{ErrorVariant, InputLocation};
use pest::iterators::{Pair, Pairs};

#[derive(pest_derive::Parser)]
#[grammar = "tablegen/grammar.pest"]
struct Grammar;

const STATEMENTS: [&str; 13] = [
    "assert",
    "class",
    "def",
    "defm",
    "defset",
    "deftype",
    "defvar",
    "dump",
    "foreach",
    "if",
    "include",
    "let",
    "multiclass",
];
const OTHER_KEYWORDS: [&str; 13] = [
    "bit", "bits", "code", "dag", "else", "false", "field", "in", "int", "list", "string", "then",
    "true",
];

/// A node of the parse tree.
#[derive(Clone)]
pub(super) struct Syntax<'a> {
    pair: Pair<'a, Rule>,
    pub rule: Rule,
    pub unit: &'a Unit,
}

/// The children of a node that are still to be read.
#[derive(Clone)]
pub(super) struct Parts<'a> {
    pairs: Pairs<'a, Rule>,
    next: Option<Syntax<'a>>,
    unit: &'a Unit,
}

impl<'a> Syntax<'a> {
    /// pest counts the space before an absent optional part, which is trimmed here.
    pub fn text(&self) -> &'a str {
        self.pair.as_str().trim_ascii_end()
    }

    pub fn span(&self) -> Span {
        let start = self.pair.as_span().start() as u32;
        Span {
            file: self.unit.file,
            start,
            end: start + self.text().len() as u32,
        }
    }

    pub fn parts(&self) -> Parts<'a> {
        let mut parts = Parts {
            pairs: self.pair.clone().into_inner(),
            next: None,
            unit: self.unit,
        };
        parts.next();
        parts
    }

    /// The text of an identifier that is being declared.
    pub fn new_name(&self) -> Result<&'a str> {
        let name = self.text();
        if STATEMENTS.contains(&name) || OTHER_KEYWORDS.contains(&name) {
            let error = Diagnostic::error(format!("`{name}` is a keyword"), self.span());
            return Err(error.help("choose another name").into());
        }
        Ok(name)
    }
}

impl<'a> Parts<'a> {
    /// A part that the grammar requires.
    pub fn required(&mut self) -> Syntax<'a> {
        self.next().expect("the grammar requires this part")
    }

    pub fn optional(&mut self, rule: Rule) -> Option<Syntax<'a>> {
        (self.next.as_ref()?.rule == rule).then(|| self.required())
    }

    /// The children of an optional part.
    pub fn children_of(&mut self, rule: Rule) -> Vec<Syntax<'a>> {
        self.optional(rule)
            .map(|part| part.parts().collect())
            .unwrap_or_default()
    }

    pub fn is_empty(&self) -> bool {
        self.next.is_none()
    }
}

impl<'a> Iterator for Parts<'a> {
    type Item = Syntax<'a>;

    fn next(&mut self) -> Option<Syntax<'a>> {
        let unit = self.unit;
        let after = self.pairs.find_map(|pair| {
            let rule = pair.as_rule();
            punctuation(rule)
                .is_none()
                .then_some(Syntax { pair, rule, unit })
        });
        std::mem::replace(&mut self.next, after)
    }
}

/// The statements of a file.
pub(super) fn parse(unit: &Unit) -> Result<Parts<'_>> {
    let mut pairs =
        Grammar::parse(Rule::file, &unit.text).map_err(|error| explain(&error, unit))?;
    let pair = pairs.next().expect("a parse gives the file");
    Ok(Syntax {
        pair,
        rule: Rule::file,
        unit,
    }
    .parts())
}

/// How an error names a rule that carries no meaning of its own.
fn punctuation(rule: Rule) -> Option<&'static str> {
    use Rule::*;
    Some(match rule {
        comma => "`,`",
        semicolon => "`;`",
        equals => "`=`",
        open_brace => "`{`",
        open_paren => "`(`",
        close_brace => "`}`",
        close_paren => "`)`",
        close_bracket => "`]`",
        close_angle => "`>`",
        kw_in => "`in`",
        kw_then => "`then`",
        kw_else => "`else`",
        EOI | kw_assert | kw_class | kw_def | kw_defm | kw_defset | kw_deftype | kw_defvar
        | kw_dump | kw_foreach | kw_if | kw_include | kw_let | kw_multiclass => "a statement",
        _ => return None,
    })
}

/// Nothing for the parts that could continue any value, as they are seldom what is missing.
fn describe(rule: Rule) -> Option<&'static str> {
    use Rule::*;
    punctuation(rule).or(match rule {
        file | statement | block => Some("a statement"),
        body_item => Some("a field"),
        body => Some("`;` or `{`"),
        parents => Some("`:`"),
        identifier | field_name | record_name | parent | assignment => Some("a name"),
        type_name | declaration => Some("a type"),
        value | range | dag_argument => Some("a value"),
        dag_name => Some("a `$name`"),
        integer => Some("a number"),
        _ => None,
    })
}

fn explain(error: &pest::error::Error<Rule>, unit: &Unit) -> Diagnostic {
    let (InputLocation::Pos(at) | InputLocation::Span((at, _))) = error.location;
    let mut expected = Vec::new();
    if let ErrorVariant::ParsingError { positives, .. } = &error.variant {
        for name in positives.iter().filter_map(|&rule| describe(rule)) {
            if !expected.contains(&name) {
                expected.push(name);
            }
        }
        if expected.contains(&"a value") {
            expected.retain(|&name| name != "a name");
        }
        if expected.is_empty() && positives.contains(&Rule::string) {
            expected.push("a string");
        }
    }
    let (before, rest) = unit.text.split_at(at);
    let found = match word(rest) {
        "" => &rest[..rest.chars().next().map_or(0, char::len_utf8)],
        word => word,
    };
    let span = |start: usize, end: usize| Span {
        file: unit.file,
        start: start as u32,
        end: end as u32,
    };
    let last_end = before.trim_ascii_end().len();
    let (shown, place) = match found {
        "" => ("the end of the file".into(), span(last_end, last_end)),
        _ => (
            format!("`{}`", found.escape_debug()),
            span(at, at + found.len()),
        ),
    };
    let message = match expected.is_empty() {
        true => format!("unexpected {shown}"),
        false => format!("expected {}, found {shown}", expected.join(" or ")),
    };
    let error = Diagnostic::error(message, place);
    if found == ";" && before[..last_end].ends_with('}') && expected.contains(&"a statement") {
        error.help("remove it: no `;` follows a closing brace")
    } else if expected.contains(&"a statement") && !found.is_empty() {
        let help = format!("a statement starts with one of: {}", STATEMENTS.join(", "));
        error.help(help).suggest(found, STATEMENTS)
    } else if expected.iter().any(|name| name.starts_with("`;`")) && !word(rest).is_empty() {
        error.related(
            span(last_end - 1, last_end),
            "a `;` may be missing after this",
        )
    } else {
        error
    }
}
