//! TableGen, as LLVM 22 defines it: text in, [`Records`] out. Knows nothing of machines.

mod json;
mod records;

pub use crate::diagnostic::Error;
pub use records::{Dag, DagArg, Field, Record, RecordId, Records, Symbolic, Value};

use crate::diagnostic::{Diagnostic, SourceMap};
use std::path::{Path, PathBuf};

/// Reads and evaluates the file at `path`.
///
/// An `include` is looked for beside the including file, then in `include_dirs`, then among the
/// built-in `Target.td` and `Pipeline.td`.
pub fn load(path: impl AsRef<Path>, include_dirs: &[PathBuf]) -> Result<Records, Error> {
    load_source(&path.as_ref().display().to_string(), "", include_dirs)
}

/// Evaluates `text` as if it were the content of a file called `name`.
pub fn load_source(name: &str, _text: &str, _include_dirs: &[PathBuf]) -> Result<Records, Error> {
    let message = format!("cannot read {name}: the evaluator has not landed yet");
    Err(Error::new(
        vec![Diagnostic::without_span(message)],
        &SourceMap::default(),
    ))
}
