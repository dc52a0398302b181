//! Expands macros, repetitions, conditionals, includes and register names as GNU as would.
//!
//! Every other statement is copied byte for byte, so a file without these comes out as it went in.
//! Ends because: each expansion is paid for out of a fixed budget of bytes.

mod arguments;
mod condition;
mod expander;
mod macros;
mod register_names;
mod values;

use super::Message;
use crate::machine::Target;

/// How deep macros, repetitions and includes may nest.
pub const MAX_DEPTH: u32 = 100;

/// How much text they may produce in all, counting what is expanded further or dropped.
pub const MAX_EXPANDED_BYTES: usize = 32 << 20;

/// Gives the bytes of the file that an `.include` names, or the reason why not.
pub type Include<'a> = dyn FnMut(&str) -> Result<Vec<u8>, String> + 'a;

/// An [`Include`] for text that has no files around it.
pub fn no_includes(name: &str) -> Result<Vec<u8>, String> {
    Err(format!(
        "cannot include `{name}`: no files can be read here"
    ))
}

/// A message about a line of a named file.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{file}:{line}: {text}")]
pub struct Located {
    pub file: String,
    pub line: u32,
    pub text: String,
}

#[derive(Clone, Copy, Debug)]
struct Origin {
    file: u32,
    line: u32,
}

/// Where each line of the expanded text was written. For a macro, that is in its definition.
#[derive(Debug)]
pub struct LineMap {
    files: Vec<String>,
    origins: Vec<Origin>,
}

impl LineMap {
    /// Moves a message about a line of the expanded text to the line that it came from.
    pub fn locate(&self, message: &Message) -> Located {
        let origin = self.origins.get((message.line as usize).wrapping_sub(1));
        let origin = origin.or(self.origins.last()).copied();
        self.at(
            origin.unwrap_or(Origin { file: 0, line: 1 }),
            message.text.clone(),
        )
    }

    fn at(&self, origin: Origin, text: String) -> Located {
        Located {
            file: self.files[origin.file as usize].clone(),
            line: origin.line,
            text,
        }
    }
}

#[derive(Debug)]
pub struct Expansion {
    pub text: Vec<u8>,
    pub lines: LineMap,
}

/// Expands `text`, which messages call `name`.
pub fn expand(
    target: &Target,
    name: &str,
    text: &[u8],
    include: &mut Include,
) -> Result<Expansion, Located> {
    expander::expand(target, name, text, include)
}
