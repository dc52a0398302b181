//! Reads files and their includes, and blanks out what the grammar must not see: comments,
//! directives and the lines that `#ifdef` skips. Every other byte keeps its offset.

use super::{Result, limits};
use crate::diagnostic::{Diagnostic, SourceMap, Span};
use rustc_hash::{FxHashMap, FxHashSet};
use std::io::Read;
use std::path::{Path, PathBuf};

const BUILT_IN: [(&str, &str); 2] = [
    ("Target.td", include_str!("../../prelude/Target.td")),
    ("Pipeline.td", include_str!("../../prelude/Pipeline.td")),
];

/// One inclusion of a file, ready to parse.
pub(super) struct Unit {
    pub file: u32,
    pub text: String,
    /// By the offset of the quoted name.
    pub includes: FxHashMap<u32, Unit>,
}

pub(super) struct Preprocessor<'a> {
    sources: &'a mut SourceMap,
    include_dirs: &'a [PathBuf],
    pub files: Vec<PathBuf>,
    macros: FxHashSet<String>,
    /// The files being read, each with the number of macros when it was opened.
    open: Vec<(PathBuf, usize)>,
    bytes: usize,
    includes: usize,
}

/// An `#ifdef` or `#ifndef` whose `#endif` is still to come.
struct Condition {
    span: Span,
    holds: bool,
    outer_holds: bool,
    in_else: bool,
}

/// How deep the parser will recurse: brackets, and statements nested without braces.
struct Nesting {
    depth: usize,
    outer: Vec<usize>,
    base: usize,
    after_statement: bool,
}

impl Nesting {
    fn see(&mut self, token: &[u8], span: Span) -> Result<()> {
        match token {
            b"(" | b"[" | b"{" | b"<" => {
                self.outer.push(self.depth);
                self.depth += 1;
            }
            b")" | b"]" | b"}" | b">" => self.depth = self.outer.pop().unwrap_or(self.base),
            b"in" | b"then" => self.depth += 1,
            b"let" | b"foreach" | b"if" if self.after_statement => {
                self.depth = self.outer.last().map_or(self.base, |outer| outer + 1);
            }
            _ => {}
        }
        self.after_statement = matches!(token, [b';' | b'}' | b'"', ..]);
        limits::NESTING.check(self.depth, span)
    }
}

/// Reads at most one byte more than the limit on source.
pub(super) fn read(path: &Path) -> Result<String, String> {
    let most = limits::SOURCE_BYTES.most;
    let mut bytes = Vec::new();
    let problem = |cause: String| format!("cannot read {}: {cause}", path.display());
    std::fs::File::open(path)
        .and_then(|file| file.take(most as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| problem(error.to_string()))?;
    if bytes.len() > most {
        return Err(problem(format!("it has more than {most} bytes")));
    }
    if bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff") || bytes.contains(&0) {
        return Err(problem("it is UTF-16 or binary; save it as UTF-8".into()));
    }
    String::from_utf8(bytes).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = valid.split(|&byte| byte == b'\n').count();
        problem(format!("line {line} is not UTF-8; save the file as UTF-8"))
    })
}

impl<'a> Preprocessor<'a> {
    pub fn new(sources: &'a mut SourceMap, include_dirs: &'a [PathBuf]) -> Self {
        Self {
            sources,
            include_dirs,
            files: Vec::new(),
            macros: FxHashSet::default(),
            open: Vec::new(),
            bytes: 0,
            includes: 0,
        }
    }

    /// `depth` is the nesting at the place of inclusion.
    pub fn unit(&mut self, path: &Path, text: &str, depth: usize) -> Result<Unit> {
        let text = text
            .trim_start_matches('\u{feff}')
            .replace("\r\n", "\n")
            .replace('\r', "\n");
        let whole = self.sources.add(path.display().to_string(), text.as_str());
        self.bytes += text.len();
        limits::SOURCE_BYTES.check(self.bytes, whole.part(0..0))?;
        self.open.push((identity(path), self.macros.len()));
        let unit = self.scan(path, &text, whole, depth);
        self.open.pop();
        unit
    }

    fn scan(&mut self, path: &Path, text: &str, whole: Span, depth: usize) -> Result<Unit> {
        let mut kept = vec![b' '; text.len()];
        let mut includes = FxHashMap::default();
        let mut conditions: Vec<Condition> = Vec::new();
        let mut nesting = Nesting {
            depth,
            outer: Vec::new(),
            base: depth,
            after_statement: true,
        };
        let (mut at, mut tokens, mut starts_line, mut after_include) = (0, 0, true, false);
        while let Some(&byte) = text.as_bytes().get(at) {
            if matches!(byte, b' ' | b'\t' | b'\n') {
                starts_line |= byte == b'\n';
                at += 1;
                continue;
            }
            let rest = &text[at..];
            let unclosed = |what: &str, opener: usize, closer: &str| {
                Diagnostic::error(
                    format!("this {what} is never closed"),
                    whole.part(at..at + opener),
                )
                .help(format!("end it with {closer}"))
            };
            if rest.starts_with("/*") {
                at += comment_length(rest)
                    .ok_or_else(|| unclosed("comment", 2, "`*/`; comments nest"))?;
            } else if starts_line && let Some(directive) = directive(rest) {
                let span = whole.part(at..at + directive.len());
                at += self.directive(directive, rest, span, &mut conditions)?;
            } else if rest.starts_with("//") || conditions.last().is_some_and(|last| !last.holds) {
                at += line(rest).len();
            } else {
                let length = match byte {
                    b'"' => string_length(rest)
                        .ok_or_else(|| unclosed("string", 1, "`\"` on the same line"))?,
                    b'[' if rest.starts_with("[{") => {
                        rest.find("}]")
                            .ok_or_else(|| unclosed("code literal", 2, "`}]`"))?
                            + 2
                    }
                    b'$' | b'!' => 1 + word(&rest[1..]).len(),
                    _ => word(rest)
                        .len()
                        .max(rest.chars().next().map_or(1, char::len_utf8)),
                };
                let (token, span) = (&rest[..length], whole.part(at..at + length));
                nesting.see(token.as_bytes(), span)?;
                tokens += 1;
                limits::TOKENS.check(tokens, span)?;
                if after_include && byte == b'"' {
                    let unit = self.include(path, &token[1..length - 1], span, nesting.depth)?;
                    includes.insert(span.start, unit);
                }
                kept[at..at + length].copy_from_slice(token.as_bytes());
                (starts_line, after_include) = (false, token == "include");
                at += length;
            }
        }
        if let Some(open) = conditions.last() {
            let error = Diagnostic::error("this condition has no `#endif`", open.span);
            return Err(error.help("close it in the same file").into());
        }
        let text = String::from_utf8(kept).expect("whole characters were copied");
        Ok(Unit {
            file: whole.file,
            text,
            includes,
        })
    }

    /// Obeys the directive at the start of `rest`, and returns its length.
    fn directive(
        &mut self,
        directive: &str,
        rest: &str,
        span: Span,
        conditions: &mut Vec<Condition>,
    ) -> Result<usize> {
        let mut after = line(rest)[directive.len()..].trim_start();
        let mut name = "";
        if !matches!(directive, "#else" | "#endif") {
            name = word(after);
            after = after[name.len()..].trim_start();
            if name.is_empty() {
                return Err(
                    Diagnostic::error(format!("`{directive}` needs a macro's name"), span).into(),
                );
            }
        }
        if !(after.is_empty() || after.starts_with("//") || after.starts_with("/*")) {
            let error = Diagnostic::error(format!("unexpected text after `{directive}`"), span);
            return Err(error
                .help("a macro has no value; use `defvar` for a constant")
                .into());
        }
        let outer_holds = conditions.last().is_none_or(|last| last.holds);
        match (directive, conditions.last_mut()) {
            ("#define", _) if outer_holds => drop(self.macros.insert(name.into())),
            ("#define", _) => {}
            ("#ifdef" | "#ifndef", _) => {
                let holds = outer_holds && self.macros.contains(name) == (directive == "#ifdef");
                conditions.push(Condition {
                    span,
                    holds,
                    outer_holds,
                    in_else: false,
                });
            }
            ("#else", Some(last)) if !last.in_else => {
                (last.holds, last.in_else) = (last.outer_holds && !last.holds, true);
            }
            ("#endif", Some(_)) => drop(conditions.pop()),
            _ => {
                let message = format!("this `{directive}` matches no `#ifdef` or `#ifndef`");
                return Err(Diagnostic::error(message, span).into());
            }
        }
        Ok(line(rest).len() - after.len())
    }

    fn include(&mut self, from: &Path, name: &str, span: Span, depth: usize) -> Result<Unit> {
        self.includes += 1;
        limits::INCLUDES.check(self.includes, span)?;
        limits::INCLUDE_DEPTH.check(self.open.len(), span)?;
        let beside = from.parent().filter(|_| !from.starts_with(BUILT_IN_DIR));
        let dirs = || {
            beside
                .into_iter()
                .chain(self.include_dirs.iter().map(PathBuf::as_path))
        };
        let (path, text) =
            if let Some(path) = dirs().map(|dir| dir.join(name)).find(|path| path.is_file()) {
                let text = read(&path).map_err(|message| Diagnostic::error(message, span))?;
                if !self.files.contains(&path) {
                    self.files.push(path.clone());
                }
                (path, text)
            } else if let Some((_, text)) = BUILT_IN.iter().find(|(known, _)| *known == name) {
                (Path::new(BUILT_IN_DIR).join(name), text.to_string())
            } else {
                return Err(missing_include(name, span, &dirs().collect::<Vec<_>>()).into());
            };
        // With a new macro defined, a file may take another path through its `#ifdef`s.
        let entry = (identity(&path), self.macros.len());
        if let Some(first) = self.open.iter().position(|open| *open == entry) {
            let cycle = self.open[first..].iter().chain([&entry]);
            let names: Vec<_> = cycle
                .filter_map(|(path, _)| Some(path.file_name()?.to_string_lossy()))
                .collect();
            return Err(Diagnostic::error(format!("include cycle: {}", names.join(" -> ")), span)
                .label("this file is already being read")
                .help("remove one of these includes, or guard the file with `#ifndef` and `#define`")
                .into());
        }
        self.unit(&path, &text, depth)
    }
}

const BUILT_IN_DIR: &str = "<built-in>";

fn identity(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.into())
}

fn missing_include(name: &str, span: Span, dirs: &[&Path]) -> Diagnostic {
    let folder = Path::new(name).parent().unwrap_or(Path::new(""));
    let dirs = dirs.iter().map(|&dir| {
        if dir == Path::new("") {
            Path::new(".")
        } else {
            dir
        }
    });
    let neighbours: Vec<String> = dirs
        .clone()
        .flat_map(|dir| dir.join(folder).read_dir().into_iter().flatten().flatten())
        .map(|entry| folder.join(entry.file_name()).display().to_string())
        .chain(BUILT_IN.map(|(name, _)| name.to_string()))
        .collect();
    let searched: Vec<_> = dirs.map(|dir| dir.display().to_string()).collect();
    Diagnostic::error(format!("cannot find the included file `{name}`"), span)
        .note(format!("looked in: {}", searched.join(", ")))
        .help("correct the name, or add its folder to the include directories")
        .suggest(name, neighbours.iter().map(String::as_str))
}

fn line(text: &str) -> &str {
    &text[..text.find('\n').unwrap_or(text.len())]
}

/// The letters, digits and underscores that `text` starts with.
pub(super) fn word(text: &str) -> &str {
    let in_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    &text[..text.bytes().take_while(in_word).count()]
}

fn directive(text: &str) -> Option<&str> {
    let name = word(text.strip_prefix('#')?);
    matches!(name, "define" | "ifdef" | "ifndef" | "else" | "endif").then(|| &text[..=name.len()])
}

fn string_length(text: &str) -> Option<usize> {
    let mut escaped = false;
    for (at, byte) in text.bytes().enumerate().skip(1) {
        match byte {
            b'\n' => break,
            b'"' if !escaped => return Some(at + 1),
            _ => escaped = !escaped && byte == b'\\',
        }
    }
    None
}

fn comment_length(text: &str) -> Option<usize> {
    let (mut at, mut depth) = (2, 1);
    while depth > 0 {
        (at, depth) = match text.as_bytes().get(at..at + 2)? {
            b"/*" => (at + 2, depth + 1),
            b"*/" => (at + 2, depth - 1),
            _ => (at + 1, depth),
        };
    }
    Some(at)
}
