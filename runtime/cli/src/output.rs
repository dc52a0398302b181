//! Writes results whole or not at all.

use super::Failure;
use anstream::{AutoStream, ColorChoice};
use std::fs::OpenOptions;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

const MOST_LINKS: usize = 40;

/// Writes to `path`, or to standard output if there is none or it is `-`.
pub(super) fn write(path: Option<&Path>, bytes: &[u8]) -> Result<(), Failure> {
    match path.filter(|path| *path != Path::new("-")) {
        Some(path) => replace(path, bytes)
            .map_err(|error| Failure::input(format!("cannot write {}: {error}", path.display()))),
        None => match print(bytes) {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Err(Failure {
                status: 0,
                message: String::new(),
            }),
            written => {
                written.map_err(|error| Failure::input(format!("cannot write the output: {error}")))
            }
        },
    }
}

/// Where the links at `path` lead. `None` if that is a file that some process has open, as with
/// `/dev/stdout`, which only that process may replace.
fn resolve(path: &Path) -> std::io::Result<Option<PathBuf>> {
    let mut path = std::path::absolute(path)?;
    for _ in 0..MOST_LINKS {
        let folder = path.parent().unwrap_or(&path).canonicalize()?;
        if folder.starts_with("/proc") || folder == Path::new("/dev/fd") {
            return Ok(None);
        }
        match path.read_link() {
            Ok(next) => path = folder.join(next),
            Err(_) => return Ok(Some(path)),
        }
    }
    Err(std::io::Error::other("too many levels of symbolic links"))
}

fn replace(path: &Path, bytes: &[u8]) -> std::io::Result<()> {
    let existing = std::fs::metadata(path).ok();
    let is_file = existing.as_ref().is_none_or(|each| each.is_file());
    let Some(path) = resolve(path)?.filter(|_| is_file) else {
        // Only the descriptor itself keeps the shell's place in a redirected file.
        return match path.to_str() {
            Some("/dev/stdout" | "/dev/fd/1" | "/proc/self/fd/1") => print(bytes),
            _ => OpenOptions::new().append(true).open(path)?.write_all(bytes),
        };
    };
    // A temporary file's own mode would ignore the user's mask.
    let create = |path: &Path| OpenOptions::new().write(true).create_new(true).open(path);
    let mut file = tempfile::Builder::new().make_in(path.parent().unwrap_or(&path), create)?;
    if let Some(existing) = existing {
        file.as_file().set_permissions(existing.permissions())?;
    }
    file.write_all(bytes)?;
    file.persist(path)?;
    Ok(())
}

fn print(bytes: &[u8]) -> std::io::Result<()> {
    let mut out = std::io::stdout().lock();
    out.write_all(bytes).and_then(|()| out.flush())
}

/// Fails if `path` names the same file as `other`.
pub(super) fn refuse_overwrite(path: Option<&Path>, other: &Path) -> Result<(), Failure> {
    let identity = |path: &Path| {
        let is_stream = path == Path::new("-") || (path.exists() && !path.is_file());
        let whole = path.canonicalize().or_else(|_| std::path::absolute(path));
        whole.ok().filter(|_| !is_stream)
    };
    match path.filter(|path| identity(path).is_some_and(|whole| Some(whole) == identity(other))) {
        Some(path) => Err(Failure::usage(format!(
            "will not write {}: it is also an input, or another output",
            path.display()
        ))),
        None => Ok(()),
    }
}

/// The format that a file's extension names.
pub(super) fn format_of<Format: clap::ValueEnum>(path: Option<&Path>) -> Option<Format> {
    Format::from_str(path?.extension()?.to_str()?, true).ok()
}

/// Whether what [`write`] sends to `path` reaches a terminal that wants colour.
pub(super) fn has_colour(path: Option<&Path>) -> bool {
    path.is_none_or(|path| path == Path::new("-"))
        && AutoStream::choice(&std::io::stdout()) != ColorChoice::Never
}

/// Writes to standard error, which may be closed. On a terminal, a heading is coloured.
pub(super) fn note(text: &str) {
    let headings = [("error:", "1;31"), ("warning:", "1;33")].into_iter();
    let coloured = headings
        .filter(|_| AutoStream::choice(&std::io::stderr()) != ColorChoice::Never)
        .find_map(|(heading, style)| {
            let rest = text.strip_prefix(heading)?;
            Some(format!("\x1b[{style}m{heading}\x1b[0m{rest}"))
        });
    let text = coloured.as_deref().unwrap_or(text);
    drop(std::io::stderr().write_all(text.as_bytes()));
}
