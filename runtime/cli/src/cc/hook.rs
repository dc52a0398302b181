//! Puts tdopt in the place of `lto1`, the program with which gcc compiles at link time.
//!
//! The link gets `-B` with a temporary folder, where `lto1` is a symbolic link to tdopt. gcc runs
//! it only if the link has bytecode. The folder also holds what its runs have to tell each other.

use super::response;
use std::ffi::OsString;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{Error, ErrorKind, Result};
use std::path::{Path, PathBuf};
use tempfile::TempDir;

const PROGRAM: &str = "lto1";
/// The file with the arguments of the `tdopt cc` that runs the link.
const COMMAND: &str = "tdopt-command";

/// The folder, which lasts as long as the link, and the option that names it.
pub(super) fn install() -> Result<(TempDir, String)> {
    let not_text = || Error::other("a path is not UTF-8");
    let folder = tempfile::tempdir()?;
    let words = std::env::args_os().map(|word| word.to_str().map(response::quoted));
    let words: Vec<String> = words.collect::<Option<_>>().ok_or_else(not_text)?;
    std::fs::write(folder.path().join(COMMAND), words.join("\n"))?;
    #[cfg(unix)]
    std::os::unix::fs::symlink(std::env::current_exe()?, folder.path().join(PROGRAM))?;
    let option = format!("-B{}/", folder.path().to_str().ok_or_else(not_text)?);
    Ok((folder, option))
}

/// This process, when gcc has started it as `lto1`.
pub(crate) struct Hook {
    folder: PathBuf,
}

impl Hook {
    pub fn current() -> Option<Hook> {
        let program = PathBuf::from(std::env::args_os().next()?);
        let folder = program.parent().filter(|_| program.ends_with(PROGRAM))?;
        is_hook(folder).then(|| Hook {
            folder: folder.to_owned(),
        })
    }

    /// The arguments of the `tdopt cc` that runs the link.
    pub fn command(&self) -> Vec<OsString> {
        let text = std::fs::read_to_string(self.file(COMMAND)).unwrap_or_default();
        Vec::from_iter(response::split(&text).into_iter().map(OsString::from))
    }

    pub(super) fn file(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    /// Each partition of a program would say the same of its options.
    pub(super) fn is_first_to_say(&self, text: &str) -> bool {
        let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(text);
        let made = std::fs::File::create_new(self.file(&format!("said-{hash:x}")));
        !made.is_err_and(|error| error.kind() == ErrorKind::AlreadyExists)
    }
}

fn is_hook(folder: &Path) -> bool {
    folder.join(COMMAND).is_file()
}

/// The program that gcc would have run. The driver lists its folders for the linker.
pub(super) fn replaced_program() -> OsString {
    let list = std::env::var_os("COMPILER_PATH").unwrap_or_default();
    let folders = std::env::split_paths(&list).filter(|each| !each.as_os_str().is_empty());
    let mut programs = folders
        .filter(|folder| !is_hook(folder))
        .map(|folder| folder.join(PROGRAM));
    programs
        .find(|program| program.is_file())
        .map_or(PROGRAM.into(), OsString::from)
}
