//! Puts tdopt in the place of the program that compiles at link time: gcc's `lto1`, or lld.
//!
//! An option of the link names a temporary folder, where that program is a symbolic link to tdopt.
//! gcc runs it only if the link has bytecode. The folder also holds the files of its runs.

use super::response;
use std::ffi::OsString;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{Error, ErrorKind, Result};
use std::path::{Path, PathBuf};
use tempfile::TempDir;

const LTO1: &str = "lto1";
const LLD: &str = "ld.lld";
/// The file with the path of the real lld.
const LINKER: &str = "linker";
/// The file with the arguments of the `tdopt cc` that runs the link.
const COMMAND: &str = "tdopt-command";

/// The folder, which lasts as long as the link, and the option that names it. `lld` is clang's linker.
pub(super) fn install(lld: Option<&str>) -> Result<(TempDir, String)> {
    let not_text = || Error::other("a path is not UTF-8");
    let folder = tempfile::tempdir()?;
    let words = std::env::args_os().map(|word| word.to_str().map(response::quoted));
    let words: Vec<String> = words.collect::<Option<_>>().ok_or_else(not_text)?;
    std::fs::write(folder.path().join(COMMAND), words.join("\n"))?;
    let path = folder.path().to_str().ok_or_else(not_text)?;
    let (program, option) = match lld {
        Some(lld) => {
            std::fs::write(folder.path().join(LINKER), lld)?;
            (LLD, format!("--ld-path={path}/{LLD}"))
        }
        None => (LTO1, format!("-B{path}/")),
    };
    #[cfg(unix)]
    std::os::unix::fs::symlink(std::env::current_exe()?, folder.path().join(program))?;
    Ok((folder, option))
}

/// This process, when a compiler has started it as one of those programs.
pub(crate) struct Hook {
    folder: PathBuf,
}

impl Hook {
    pub fn current() -> Option<Hook> {
        let program = PathBuf::from(std::env::args_os().next()?);
        let is_named = program.ends_with(LTO1) || program.ends_with(LLD);
        let folder = program.parent().filter(|_| is_named)?;
        is_hook(folder).then(|| Hook {
            folder: folder.to_owned(),
        })
    }

    /// The arguments of the `tdopt cc` that runs the link.
    pub fn command(&self) -> Vec<OsString> {
        let text = std::fs::read_to_string(self.file(COMMAND)).unwrap_or_default();
        Vec::from_iter(response::split(&text).into_iter().map(OsString::from))
    }

    /// The real lld, if this process stands for it.
    pub(super) fn linker(&self) -> Option<OsString> {
        std::fs::read_to_string(self.file(LINKER))
            .ok()
            .map(OsString::from)
    }

    /// Its last part is unique to this link.
    pub(super) fn folder(&self) -> &Path {
        &self.folder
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
        .map(|folder| folder.join(LTO1));
    programs
        .find(|program| program.is_file())
        .map_or(LTO1.into(), OsString::from)
}
