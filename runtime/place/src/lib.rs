//! Places the basic blocks of a switch program in the stages of a pipeline, using as few as it can.
//!
//! `program` reads the tables and `dependence` orders the blocks. `solve` then works from both
//! sides: `list` and `repair` find placements, while `windows` and `exact` prove that fewer stages
//! cannot do. `check` judges the answer with code of its own, and `report` describes it.
//! All that is known of the pipeline comes from a [`Chip`](tdopt_machine_desc::chip::Chip).
//!
//! It must not know of assembly.

mod bits;
mod chain;
mod check;
mod dependence;
mod exact;
mod list;
mod load;
mod lp;
mod placement;
mod problem;
mod program;
mod random;
mod relaxation;
mod render;
mod repair;
mod report;
mod sensitivity;
mod solve;
mod symmetry;
mod table;
#[cfg(test)]
mod tests;
mod windows;

pub use dependence::Control;
pub use lp::export_lp;
pub use placement::Placement;
pub use problem::{Problem, Rules};
pub use program::Program;
pub use report::Report;
pub use solve::{Effort, Progress, Solution, assess, require_fit, solve};
pub use table::Source;

/// A block's number in flow order.
type Block = usize;
type Stage = usize;

/// Bad input, or a program that does not fit. Each line names a place or some blocks.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

impl Error {
    const MOST_SHOWN: usize = 50;

    /// Fails if there is any message.
    fn from_all(messages: impl IntoIterator<Item = String>) -> Result<(), Error> {
        let mut messages = messages.into_iter().fuse();
        let mut shown: Vec<_> = messages.by_ref().take(Self::MOST_SHOWN).collect();
        shown.extend(
            messages
                .next()
                .map(|_| format!("only the first {} are shown", Self::MOST_SHOWN)),
        );
        match shown.is_empty() {
            true => Ok(()),
            false => Err(Error(shown.join("\n"))),
        }
    }
}

/// Empty stages before the last count too.
fn stage_count(stages: &[Stage]) -> usize {
    stages.iter().max().map_or(0, |last| last + 1)
}

/// The first few of `names`, and how many more there are.
fn list_names<'a>(names: impl Iterator<Item = &'a str>) -> String {
    const MOST_LISTED: usize = 12;
    let names: Vec<_> = names.collect();
    match names.split_at_checked(MOST_LISTED) {
        Some((first, rest @ [_, ..])) => format!("{} and {} more", first.join(", "), rest.len()),
        _ => names.join(", "),
    }
}

/// `1 stage`, `2 stages`.
fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
