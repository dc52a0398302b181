//! Writes results, so that a failure leaves an existing file as it was.

use super::Failure;
use anstream::{AutoStream, ColorChoice};
use std::io::{ErrorKind, Write};
use std::path::Path;

/// Writes to `path`, or to standard output if there is none or it is `-`.
pub(super) fn write(path: Option<&Path>, bytes: &[u8]) -> Result<(), Failure> {
    match path.filter(|path| *path != Path::new("-")) {
        Some(path) => replace(path, bytes)
            .map_err(|error| Failure::input(format!("cannot write {}: {error}", path.display()))),
        None => {
            let mut out = std::io::stdout().lock();
            match out.write_all(bytes).and_then(|()| out.flush()) {
                Err(error) if error.kind() == ErrorKind::BrokenPipe => Err(Failure {
                    status: 0,
                    message: String::new(),
                }),
                written => written
                    .map_err(|error| Failure::input(format!("cannot write the output: {error}"))),
            }
        }
    }
}

fn replace(path: &Path, bytes: &[u8]) -> std::io::Result<()> {
    let Ok(existing) = std::fs::metadata(path) else {
        return std::fs::write(path, bytes).inspect_err(|_| drop(std::fs::remove_file(path)));
    };
    if !existing.is_file() {
        return std::fs::write(path, bytes);
    }
    let path = std::fs::canonicalize(path)?;
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    file.write_all(bytes)?;
    file.as_file().set_permissions(existing.permissions())?;
    file.persist(path)?;
    Ok(())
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
