//! `--save-assembly`: keeps what the optimizer was given.

use super::Hook;
use crate::{Failure, output};
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;
use std::path::Path;

/// The file is named after its source, with a hash that tells sources of one name apart.
pub(super) fn write(folder: &Path, source: &str, text: &[u8]) -> Result<(), Failure> {
    let cannot = |error| Failure::input(format!("cannot write in {}: {error}", folder.display()));
    std::fs::create_dir_all(folder).map_err(cannot)?;
    let source = std::path::absolute(source).map_err(cannot)?;
    let stem = source.file_stem().unwrap_or_default().to_string_lossy();
    let stem = stem.replace(
        |letter: char| !letter.is_alphanumeric() && letter != '_',
        "-",
    );
    // All the partitions of a link have its name.
    let hash = FxBuildHasher.hash_one((&source, Hook::current().map(|_| text)));
    let name = format!("{stem}-{:08x}.s", hash as u32);
    output::write(Some(&folder.join(name)), text)
}
