//! A file without the statements that define some kinds of record.

use super::preprocess::{self, Preprocessor, Unit};
use super::syntax::{self, Rule};
use super::{Error, Record, Records, Result, unplaced};
use crate::diagnostic::{SourceMap, Span};
use std::path::{Path, PathBuf};

/// The classes whose records are to go.
#[derive(Clone, Copy)]
pub struct Unwanted<'a> {
    /// An included file that has one of these is replaced by what it has besides.
    pub anywhere: &'a [&'a str],
    /// These may stay in an included file.
    pub unless_included: &'a [&'a str],
}

struct Part {
    text: String,
    /// The class or variable that it declares, if it is only needed for that.
    declares: Option<String>,
}

struct Excerpt<'a> {
    records: &'a Records,
    unwanted: Unwanted<'a>,
    parts: Vec<Part>,
}

/// The text of the file at `path`, which gave `records`, with all that the other records need.
pub fn excerpt(
    path: &Path,
    include_dirs: &[PathBuf],
    records: &Records,
    unwanted: Unwanted,
) -> Result<String, Error> {
    let (text, mut sources) = (
        preprocess::read(path).map_err(unplaced)?,
        SourceMap::default(),
    );
    let mut excerpt = Excerpt {
        records,
        unwanted,
        parts: Vec::new(),
    };
    let unit = Preprocessor::new(&mut sources, include_dirs).unit(path, &text, 0);
    let outcome = unit.and_then(|unit| excerpt.add(&unit, &sources));
    outcome.map_err(|diagnostic| Error::new(vec![*diagnostic], &sources))?;
    Ok(excerpt
        .parts
        .iter()
        .rev()
        .fold(String::new(), |later, part| {
            let mut words = later.split(|each: char| !each.is_alphanumeric() && each != '_');
            match &part.declares {
                Some(name) if !words.any(|word| word == name) => later,
                _ => part.text.clone() + &later,
            }
        }))
}

/// Where the statement that made a record is.
fn origin(record: &Record) -> Span {
    record.instantiations.last().copied().unwrap_or(record.span)
}

fn has_file(unit: &Unit, file: u32) -> bool {
    unit.file == file || unit.includes.values().any(|inner| has_file(inner, file))
}

impl Excerpt<'_> {
    fn add(&mut self, unit: &Unit, sources: &SourceMap) -> Result<()> {
        let is_of =
            |record: &Record, classes: &[&str]| classes.iter().any(|class| record.is_a(class));
        let Unwanted {
            anywhere,
            unless_included,
        } = self.unwanted;
        let mut end = 0;
        for statement in syntax::parse(unit)? {
            let (span, inner) = (statement.span(), statement.parts().required());
            let gap = sources.text(Span {
                start: std::mem::replace(&mut end, span.end),
                end: span.start,
                ..span
            });
            let defines = gap
                .lines()
                .map(str::trim)
                .filter(|line| line.starts_with("#define"));
            self.parts.extend(defines.map(|line| Part {
                text: format!("{line}\n"),
                declares: None,
            }));

            let mut made = self
                .records
                .defs()
                .iter()
                .filter(|record| span.contains(origin(record)))
                .peekable();
            let declares = match inner.rule {
                Rule::include => {
                    let included = &unit.includes[&inner.parts().required().span().start];
                    let mut own = self
                        .records
                        .defs()
                        .iter()
                        .filter(|record| has_file(included, origin(record).file));
                    if own.any(|record| is_of(record, anywhere)) {
                        self.add(included, sources)?;
                        continue;
                    }
                    None
                }
                Rule::class | Rule::multiclass | Rule::defvar | Rule::deftype => {
                    Some(inner.parts().required().text().to_owned())
                }
                _ if made.peek().is_none() => continue,
                _ if made
                    .all(|record| is_of(record, anywhere) || is_of(record, unless_included)) =>
                {
                    continue;
                }
                _ => None,
            };
            // A comment that stands right above a statement goes with it.
            let comments = gap
                .trim_end_matches(' ')
                .lines()
                .skip(1)
                .collect::<Vec<_>>();
            let comments = comments
                .rsplit(|line| !line.starts_with("//"))
                .next()
                .unwrap_or_default();
            let space = if inner.rule == Rule::include {
                ""
            } else {
                "\n"
            };
            let comments = String::from_iter(comments.iter().map(|line| format!("{line}\n")));
            self.parts.push(Part {
                text: format!("{space}{comments}{}\n", sources.text(span)),
                declares,
            });
        }
        Ok(())
    }
}
