//! Source files, positions in them, and messages that point at those positions.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use std::ops::Range;

/// A run of bytes in one file of a [`SourceMap`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub(crate) file: u32,
    pub(crate) start: u32,
    pub(crate) end: u32,
}

impl Span {
    /// The bytes at `range`, counted from its start.
    pub(crate) fn part(self, range: Range<usize>) -> Span {
        Span {
            start: self.start + range.start as u32,
            end: self.start + range.end as u32,
            ..self
        }
    }

    pub(crate) fn contains(self, other: Span) -> bool {
        self.file == other.file && self.start <= other.start && other.end <= self.end
    }

    fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// Where a span starts, as an editor counts: from line 1 and column 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location<'a> {
    pub file: &'a str,
    pub line: usize,
    pub column: usize,
}

impl std::fmt::Display for Location<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

#[derive(Clone, Debug)]
struct SourceFile {
    name: String,
    text: String,
    line_starts: Vec<u32>,
}

/// The text of every file of a description.
#[derive(Clone, Debug, Default)]
pub struct SourceMap {
    files: Vec<SourceFile>,
}

impl SourceMap {
    /// Adds a file, and returns the span of all of it.
    pub fn add(&mut self, name: impl Into<String>, text: impl Into<String>) -> Span {
        let (name, text) = (name.into(), text.into());
        let span = Span {
            file: self.files.len() as u32,
            start: 0,
            end: text.len() as u32,
        };
        let after_newlines = text.match_indices('\n').map(|(at, _)| at as u32 + 1);
        let line_starts = std::iter::once(0).chain(after_newlines).collect();
        self.files.push(SourceFile {
            name,
            text,
            line_starts,
        });
        span
    }

    /// The text that `span` covers.
    pub fn text(&self, span: Span) -> &str {
        &self.files[span.file as usize].text[span.range()]
    }

    pub fn location(&self, span: Span) -> Location<'_> {
        let file = &self.files[span.file as usize];
        let line = file
            .line_starts
            .partition_point(|&start| start <= span.start);
        let before = &file.text[file.line_starts[line - 1] as usize..span.start as usize];
        Location {
            file: &file.name,
            line,
            column: before.chars().count() + 1,
        }
    }

    /// The first occurrence of the whole word `word` inside `span`.
    pub fn find_word(&self, span: Span, word: &str) -> Option<Span> {
        let text = self.text(span);
        let in_word = |c: char| c.is_alphanumeric() || c == '_';
        let (at, _) = text.match_indices(word).find(|&(at, _)| {
            let joins_left = word.starts_with(in_word) && text[..at].ends_with(in_word);
            let joins_right =
                word.ends_with(in_word) && text[at + word.len()..].starts_with(in_word);
            !joins_left && !joins_right
        })?;
        let start = span.start + at as u32;
        Some(Span {
            start,
            end: start + word.len() as u32,
            ..span
        })
    }

    /// Like [`find_word`](Self::find_word), but all of `span` if the word is not in it.
    pub fn narrow(&self, span: Span, word: &str) -> Span {
        self.find_word(span, word).unwrap_or(span)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
    Note,
}

/// What is wrong, where, and what to do about it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnostic {
    pub severity: Severity,
    pub message: String,
    /// Absent only when there is no source to point at, as for a file that cannot be read.
    pub span: Option<Span>,
    /// Written under `span`.
    pub label: String,
    /// Other places that matter, each with its label.
    pub related: Vec<(Span, String)>,
    pub help: Option<String>,
    pub notes: Vec<String>,
}

impl Diagnostic {
    pub fn error(message: impl Into<String>, span: Span) -> Self {
        Self {
            span: Some(span),
            ..Self::without_span(message)
        }
    }

    pub fn warning(message: impl Into<String>, span: Span) -> Self {
        Self {
            severity: Severity::Warning,
            ..Self::error(message, span)
        }
    }

    /// An error that belongs to no line.
    pub fn without_span(message: impl Into<String>) -> Self {
        Self {
            severity: Severity::Error,
            message: message.into(),
            span: None,
            label: String::new(),
            related: Vec::new(),
            help: None,
            notes: Vec::new(),
        }
    }

    #[must_use]
    pub fn label(mut self, label: impl Into<String>) -> Self {
        self.label = label.into();
        self
    }

    #[must_use]
    pub fn related(mut self, span: Span, label: impl Into<String>) -> Self {
        self.related.push((span, label.into()));
        self
    }

    #[must_use]
    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    #[must_use]
    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    /// Replaces the help with "did you mean", if a candidate is close to `name`.
    #[must_use]
    pub fn suggest<'a>(self, name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Self {
        match suggest(name, candidates) {
            Some(candidate) => self.help(format!("did you mean `{candidate}`?")),
            None => self,
        }
    }

    /// The message in the style of rustc, without colour or a final newline.
    pub fn render(&self, sources: &SourceMap) -> String {
        let level = match self.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
            Severity::Note => Level::NOTE,
        };
        let primary = self
            .span
            .map(|span| (AnnotationKind::Primary, span, &self.label));
        let related = self
            .related
            .iter()
            .map(|(span, label)| (AnnotationKind::Context, *span, label));
        let marks: Vec<_> = primary.into_iter().chain(related).collect();

        let mut group = Group::with_title(level.primary_title(self.message.as_str()));
        let mut shown = Vec::new();
        for &(_, Span { file, .. }, _) in &marks {
            if shown.contains(&file) {
                continue;
            }
            shown.push(file);
            let in_file = marks.iter().filter(|(_, span, _)| span.file == file);
            let annotations = in_file.map(|&(kind, span, label)| {
                kind.span(span.range())
                    .label((!label.is_empty()).then_some(label.as_str()))
            });
            let source = &sources.files[file as usize];
            let snippet = Snippet::source(source.text.as_str()).path(source.name.as_str());
            group = group.element(snippet.annotations(annotations));
        }
        for note in &self.notes {
            group = group.element(Level::NOTE.message(note.as_str()));
        }
        if let Some(help) = &self.help {
            group = group.element(Level::HELP.message(help.as_str()));
        }
        Renderer::plain().render(&[group])
    }
}

/// One or more mistakes in a description. `Display` shows each with its source lines.
#[derive(Clone)]
pub struct Error {
    diagnostics: Vec<Diagnostic>,
    rendered: String,
}

impl Error {
    pub fn new(diagnostics: Vec<Diagnostic>, sources: &SourceMap) -> Self {
        let rendered: Vec<_> = diagnostics
            .iter()
            .map(|each| each.render(sources))
            .collect();
        Self {
            diagnostics,
            rendered: rendered.join("\n\n"),
        }
    }

    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }
}

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.rendered)
    }
}

/// The same as `Display`, so that `unwrap` in a build script shows the source lines.
impl std::fmt::Debug for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "\n{self}")
    }
}

impl std::error::Error for Error {}

/// The candidate that `name` is most likely a misspelling of. Ties go to the first in byte order.
pub fn suggest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const LONGEST_NAME: usize = 256;
    if name.len() > LONGEST_NAME {
        return None;
    }
    let lower = name.to_lowercase();
    let tolerance = name.len().max(3) / 3;
    candidates
        .into_iter()
        .filter(|&candidate| candidate != name && candidate.len().abs_diff(name.len()) <= tolerance)
        .map(|candidate| {
            (
                strsim::osa_distance(&lower, &candidate.to_lowercase()),
                candidate,
            )
        })
        .filter(|&(distance, _)| {
            distance <= tolerance && distance < name.trim_start_matches('$').len()
        })
        .min()
        .map(|(_, candidate)| candidate)
}
