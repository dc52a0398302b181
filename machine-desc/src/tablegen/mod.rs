//! TableGen, as LLVM 22 defines it: text in, [`Records`] out. Knows nothing of machines.

mod body;
mod evaluator;
mod excerpt;
mod export;
mod expression;
mod fold;
mod fold_dag;
mod json;
mod limits;
mod misnomers;
mod operators;
mod preprocess;
mod print;
mod record;
mod records;
mod resolve;
mod select;
mod statement;
mod syntax;
mod template;
mod term;
mod types;
mod unresolved;

pub use crate::diagnostic::Error;
pub use excerpt::{Unwanted, excerpt};
pub use records::{Dag, DagArg, Field, Record, RecordId, Records, Symbolic, Value};

use crate::diagnostic::{Diagnostic, SourceMap};
use std::path::{Path, PathBuf};

type Result<T, E = Box<Diagnostic>> = std::result::Result<T, E>;

/// Reads and evaluates the file at `path`.
///
/// An `include` is looked for beside the including file, then in `include_dirs`, then among the
/// built-in `Target.td` and `Pipeline.td`.
pub fn load(path: impl AsRef<Path>, include_dirs: &[PathBuf]) -> Result<Records, Error> {
    let path = path.as_ref();
    let text = preprocess::read(path).map_err(unplaced)?;
    let mut records = load_text(path, &text, include_dirs)?;
    records.files.insert(0, path.into());
    Ok(records)
}

/// Evaluates `text` as if it were the content of a file called `name`.
pub fn load_source(name: &str, text: &str, include_dirs: &[PathBuf]) -> Result<Records, Error> {
    load_text(Path::new(name), text, include_dirs)
}

fn load_text(path: &Path, text: &str, include_dirs: &[PathBuf]) -> Result<Records, Error> {
    let work = || {
        let mut sources = SourceMap::default();
        match evaluate(path, text, include_dirs, &mut sources) {
            Ok(records) => Ok(Records { sources, ..records }),
            Err(diagnostic) => Err(Error::new(vec![*diagnostic], &sources)),
        }
    };
    // A thread of its own, so that the limits on depth hold whatever stack the caller has.
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(limits::STACK_BYTES);
        let thread = thread
            .spawn_scoped(scope, work)
            .map_err(|error| unplaced(format!("cannot start a thread: {error}")))?;
        thread
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

fn evaluate(
    path: &Path,
    text: &str,
    include_dirs: &[PathBuf],
    sources: &mut SourceMap,
) -> Result<Records> {
    let mut preprocessor = preprocess::Preprocessor::new(sources, include_dirs);
    let unit = preprocessor.unit(path, text, 0)?;
    let mut evaluator = evaluator::Evaluator::default();
    evaluator.file(&unit)?;

    Ok(Records {
        files: preprocessor.files,
        ..evaluator.export()?
    })
}

fn unplaced(message: String) -> Error {
    Error::new(
        vec![Diagnostic::without_span(message)],
        &SourceMap::default(),
    )
}
