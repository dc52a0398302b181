//! What can stop the optimizer.

use tdopt_asm::Message;

/// Why a file could not be optimized.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error(transparent)]
    Input(#[from] Message),
    #[error("no pass is called `{0}`")]
    UnknownPass(String),
    #[error("no register is called `{0}`")]
    UnknownRegister(String),
    #[error("the input has no function called `{0}`")]
    UnknownFunction(String),
    #[error("the description of {0} has no hardware loops")]
    NoHardwareLoops(&'static str),
}
