//! Writes results, so that a failure leaves an existing file as it was.

use super::Failure;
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

/// Writes to standard error, which may be closed.
pub(super) fn note(text: &str) {
    drop(std::io::stderr().write_all(text.as_bytes()));
}
