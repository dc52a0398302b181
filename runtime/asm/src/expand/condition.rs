//! `.if` and its family.

use super::arguments::{quoted_length, squeeze};
use super::values::Values;
use crate::{Cursor, excerpt};

#[derive(Clone, Copy, PartialEq)]
enum Arm {
    Taken,
    /// No arm has been taken so far.
    Seeking,
    /// One has been, or the whole conditional is skipped.
    Past,
}

struct Conditional {
    line: u32,
    arm: Arm,
    has_else: bool,
}

/// The conditionals that are open in one file or expansion.
#[derive(Default)]
pub(super) struct Conditionals(Vec<Conditional>);

impl Conditionals {
    pub fn is_skipping(&self) -> bool {
        self.0.last().is_some_and(|open| open.arm != Arm::Taken)
    }

    pub fn unclosed_line(&self) -> Option<u32> {
        self.0.last().map(|open| open.line)
    }

    /// Follows a statement if it is one of the family, and says whether it was.
    pub fn follow(
        &mut self,
        name: &[u8],
        text: &[u8],
        line: u32,
        values: &Values,
    ) -> Result<bool, String> {
        let arm = |holds| if holds { Arm::Taken } else { Arm::Seeking };
        let stray = || format!("`{}` belongs to no open `.if`", excerpt(name));
        match name {
            b".endif" | b".endc" => {
                self.0.pop().ok_or_else(stray)?;
            }
            b".else" | b".elseif" => {
                let open = self.0.last_mut().ok_or_else(stray)?;
                if open.has_else {
                    return Err(format!("`{}` follows `.else`", excerpt(name)));
                }
                open.has_else = name == b".else";
                open.arm = match open.arm {
                    Arm::Seeking => arm(open.has_else || values.number(text)? != 0),
                    _ => Arm::Past,
                };
            }
            _ => {
                let Some((test, expected)) = name.strip_prefix(b".if").and_then(test) else {
                    return Ok(false);
                };
                let arm = if self.is_skipping() {
                    Arm::Past
                } else {
                    arm(test(text, values)? == expected)
                };
                self.0.push(Conditional {
                    line,
                    arm,
                    has_else: false,
                });
            }
        }
        Ok(true)
    }
}

type Test = fn(&[u8], &Values) -> Result<bool, String>;

/// The test that follows `.if` in a directive's name, and the answer that takes the arm.
fn test(suffix: &[u8]) -> Option<(Test, bool)> {
    let is_zero: Test = |text, values| Ok(values.number(text)? == 0);
    let is_negative: Test = |text, values| Ok(values.number(text)? < 0);
    let is_positive: Test = |text, values| Ok(values.number(text)? > 0);
    let is_defined: Test = |text, values| Ok(values.is_defined(Cursor::new(text).name()));
    let is_blank: Test = |text, _| Ok(text.is_empty());
    Some(match suffix {
        b"" | b"ne" => (is_zero, false),
        b"eq" => (is_zero, true),
        b"lt" => (is_negative, true),
        b"ge" => (is_negative, false),
        b"gt" => (is_positive, true),
        b"le" => (is_positive, false),
        b"def" => (is_defined, true),
        b"ndef" | b"notdef" => (is_defined, false),
        b"b" => (is_blank, true),
        b"nb" => (is_blank, false),
        b"c" => (are_same_text, true),
        b"nc" => (are_same_text, false),
        b"eqs" => (are_same_strings, true),
        b"nes" => (are_same_strings, false),
        _ => return None,
    })
}

fn are_same_text(text: &[u8], _: &Values) -> Result<bool, String> {
    let text = squeeze(text);
    let comma = memchr::memchr(b',', &text).ok_or("expected two texts with a comma between")?;
    Ok(text[..comma] == text[comma + 1..])
}

fn are_same_strings(text: &[u8], _: &Values) -> Result<bool, String> {
    let text = squeeze(text);
    let compare = || {
        let (first, rest) = text.split_at(quoted_length(&text)?);
        let second = rest.strip_prefix(b",")?;
        (quoted_length(second)? == second.len()).then_some(first == second)
    };
    compare().ok_or_else(|| "expected two quoted strings with a comma between".to_owned())
}
