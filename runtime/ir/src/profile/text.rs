//! A profile as versioned text. `docs/guide/profiles.md` has the format.

use super::{Counts, Key, Profile};
use std::fmt;
use tdopt_asm::{Message, excerpt};

const HEADING: &str = "tdopt-profile";
const VERSION: &str = "1";

impl fmt::Display for Profile {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "{HEADING} {VERSION}")?;
        for ((name, shape), counts) in &self.functions {
            writeln!(
                out,
                "function {shape:016x} {} {} {name}",
                counts.instructions, counts.work
            )?;
            if counts.work > 0 {
                counts
                    .blocks
                    .iter()
                    .try_for_each(|(block, count)| writeln!(out, "block {block} {count}"))?;
                counts
                    .branches
                    .iter()
                    .try_for_each(|(block, [runs, taken])| {
                        writeln!(out, "branch {block} {runs} {taken}")
                    })?;
            }
        }
        writeln!(out, "end {}", self.functions.len())
    }
}

impl Profile {
    /// Reads what `tdopt profile` wrote.
    pub fn parse(text: &str) -> Result<Profile, Message> {
        let lines = (1..).zip(text.trim_start_matches('\u{feff}').lines());
        let mut lines = lines
            .map(|(number, line)| (number, line.trim()))
            .filter(|line| !line.1.is_empty());
        let (mut last, heading) = lines.next().unwrap_or((1, ""));
        match Vec::from_iter(heading.split_whitespace())[..] {
            [HEADING, VERSION] => {}
            [HEADING, other] => {
                let other = excerpt(other.as_bytes());
                return Err(Message::new(
                    last,
                    format!(
                        "this profile has version {other}, and this tdopt reads version {VERSION}"
                    ),
                ));
            }
            _ => {
                return Err(Message::new(
                    last,
                    format!(
                        "this is not a profile, which starts with `{HEADING}`; make one with `tdopt profile`"
                    ),
                ));
            }
        }
        let mut functions = Vec::new();
        while let Some((number, line)) = lines.next() {
            last = number;
            let words = Vec::from_iter(line.split_whitespace());
            if let ["end", count] = words[..] {
                return match lines.next() {
                    _ if count != functions.len().to_string() => break,
                    Some((number, _)) => Err(Message::new(
                        number,
                        "text follows the end of the profile; give `tdopt profile` all the traces at once",
                    )),
                    None => Ok(Profile::new(functions)),
                };
            } else if read_line(&words, &mut functions).is_none() && lines.clone().next().is_some()
            {
                return Err(Message::new(
                    number,
                    format!("`{}` is not a line of a profile", excerpt(line.as_bytes())),
                ));
            }
        }
        Err(Message::new(
            last,
            "the profile is truncated; make it again",
        ))
    }
}

fn read_line(words: &[&str], functions: &mut Vec<(Key, Counts)>) -> Option<()> {
    match *words {
        ["function", shape, instructions, work, ref name @ ..] if !name.is_empty() => {
            let counts = Counts {
                instructions: instructions.parse().ok()?,
                work: work.parse().ok()?,
                ..Counts::default()
            };
            functions.push((
                (name.join(" "), u64::from_str_radix(shape, 16).ok()?),
                counts,
            ));
        }
        ["block", block, count] => {
            _ = functions
                .last_mut()?
                .1
                .blocks
                .insert(block.parse().ok()?, count.parse().ok()?)
        }
        ["branch", block, runs, taken] => {
            let counts = [runs.parse().ok()?, taken.parse().ok()?];
            functions
                .last_mut()?
                .1
                .branches
                .insert(block.parse().ok()?, counts);
        }
        _ => return None,
    }
    Some(())
}
