//! The assembler's expressions, with its own precedence: shifts bind like `*`, and `|`, `&` and `^`
//! share one level above `+` and `-`.

use super::Symbol;
use super::cursor::{Cursor, is_name_byte};

/// Deeper nesting is not read.
pub const MAX_NESTING: u32 = 200;

pub fn is_too_deep(text: &[u8]) -> bool {
    let mut depth = 0u32;
    text.iter().any(|&byte| {
        depth = (depth + u32::from(byte == b'(')).saturating_sub(u32::from(byte == b')'));
        depth > MAX_NESTING
    })
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Evaluated {
    Number(i64),
    /// A symbol plus a number.
    Offset(Symbol, i64),
    /// From the second symbol to the first, perhaps scaled down.
    Distance(Symbol, Symbol),
    /// Anything else with symbols in it.
    Complex,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Name<'a> {
    /// Also `.`, the current address.
    Plain(&'a [u8]),
    /// The digits of `1b` or `1f`, and whether it looks forward.
    Numeric(&'a [u8], bool),
}

/// Reads the longest expression at the cursor. `resolve` gives each name its value, or refuses it.
pub fn parse<'a>(
    cursor: &mut Cursor<'a>,
    resolve: &mut dyn FnMut(Name<'a>) -> Option<Evaluated>,
) -> Option<Evaluated> {
    Parser {
        cursor,
        resolve,
        nesting: 0,
    }
    .binary(0)
}

/// Every name in text that need not be an expression.
pub fn names(text: &[u8]) -> impl Iterator<Item = Name<'_>> {
    let mut cursor = Cursor::new(text);
    std::iter::from_fn(move || {
        loop {
            let first = cursor.peek()?;
            if first != b'"' && !is_name_byte(first) {
                cursor.advance(1);
            } else if let Some(name) = classify(cursor.name()) {
                return Some(name);
            }
        }
    })
}

/// `None` for a number.
fn classify(word: &[u8]) -> Option<Name<'_>> {
    match word {
        [b'0'..=b'9', .., last @ (b'b' | b'f')]
            if word[..word.len() - 1].iter().all(u8::is_ascii_digit) =>
        {
            Some(Name::Numeric(&word[..word.len() - 1], *last == b'f'))
        }
        [b'0'..=b'9', ..] | [] => None,
        _ => Some(Name::Plain(word)),
    }
}

fn number(word: &[u8]) -> Option<i64> {
    let (radix, digits) = match word {
        [b'0', b'x' | b'X', digits @ ..] => (16, digits),
        [b'0', b'b' | b'B', digits @ ..] => (2, digits),
        [b'0', _, ..] => (8, word),
        _ => (10, word),
    };
    let next = |value: u64, &digit: &u8| {
        value
            .checked_mul(radix.into())?
            .checked_add(char::from(digit).to_digit(radix)?.into())
    };
    digits.first()?;
    digits.iter().try_fold(0, next).map(|value| value as i64)
}

/// The value and length of the character constant that starts `text`; its closing quote is optional.
pub fn character(text: &[u8]) -> Option<(u8, usize)> {
    let (value, length) = match text {
        [_, b'\\', b'n', ..] => (b'\n', 3),
        [_, b'\\', b't', ..] => (b'\t', 3),
        [_, b'\\', b'r', ..] => (b'\r', 3),
        [_, b'\\', escaped @ (b'\\' | b'\'' | b'"'), ..] => (*escaped, 3),
        [_, b'\\' | b'\n', ..] => return None,
        [_, plain, ..] => (*plain, 2),
        _ => return None,
    };
    Some((
        value,
        length + usize::from(text.get(length) == Some(&b'\'')),
    ))
}

struct Parser<'a, 'p> {
    cursor: &'p mut Cursor<'a>,
    resolve: &'p mut dyn FnMut(Name<'a>) -> Option<Evaluated>,
    nesting: u32,
}

impl Parser<'_, '_> {
    fn binary(&mut self, lowest: u8) -> Option<Evaluated> {
        let mut left = self.unary()?;
        loop {
            let (length, level) = match self.cursor.rest() {
                [b'|', b'|', ..] => (2, 0),
                [b'&', b'&', ..] => (2, 1),
                [b'<', b'<', ..] | [b'>', b'>', ..] => (2, 5),
                [b'=' | b'!' | b'<' | b'>', b'=', ..] | [b'<', b'>', ..] => (2, 2),
                [b'<' | b'>', ..] => (1, 2),
                [b'+' | b'-', ..] => (1, 3),
                [b'|' | b'&' | b'^', ..] => (1, 4),
                [b'*' | b'/' | b'%', ..] => (1, 5),
                _ => return Some(left),
            };
            if level < lowest {
                return Some(left);
            }
            let operator = self.cursor.advance(length);
            left = combine(operator, left, self.binary(level + 1)?)?;
        }
    }

    fn unary(&mut self) -> Option<Evaluated> {
        let first = self.cursor.peek()?;
        if first == b'\'' {
            let (value, length) = character(self.cursor.rest())?;
            self.cursor.advance(length);
            return Some(Evaluated::Number(value.into()));
        }
        if !matches!(first, b'(' | b'-' | b'+' | b'~' | b'!') {
            let word = self.cursor.name();
            return match classify(word) {
                Some(name) => (self.resolve)(name),
                None => number(word).map(Evaluated::Number),
            };
        }
        self.cursor.advance(1);
        self.nesting += 1;
        if self.nesting > MAX_NESTING {
            return None;
        }
        let inner = if first == b'(' {
            self.binary(0).filter(|_| self.cursor.eat(b')'))?
        } else {
            self.unary()?
        };
        self.nesting -= 1;
        Some(match (first, inner) {
            (b'(' | b'+', inner) => inner,
            (b'-', Evaluated::Number(value)) => Evaluated::Number(value.wrapping_neg()),
            (b'~', Evaluated::Number(value)) => Evaluated::Number(!value),
            (_, Evaluated::Number(value)) => Evaluated::Number((value == 0).into()),
            _ => Evaluated::Complex,
        })
    }
}

fn combine(operator: &[u8], left: Evaluated, right: Evaluated) -> Option<Evaluated> {
    use Evaluated::{Complex, Distance, Number, Offset};
    Some(match (operator, left, right) {
        (_, Number(a), Number(b)) => Number(arithmetic(operator, a, b)?),
        (b"+", Offset(symbol, a), Number(b)) | (b"+", Number(a), Offset(symbol, b)) => {
            Offset(symbol, a.wrapping_add(b))
        }
        (b"-", Offset(symbol, a), Number(b)) => Offset(symbol, a.wrapping_sub(b)),
        (b"-", Offset(to, 0), Offset(from, 0)) => Distance(to, from),
        (b"/" | b">>", Distance(..), Number(_)) => left,
        _ => Complex,
    })
}

fn arithmetic(operator: &[u8], a: i64, b: i64) -> Option<i64> {
    let truth = |holds: bool| -i64::from(holds);
    Some(match operator {
        b"+" => a.wrapping_add(b),
        b"-" => a.wrapping_sub(b),
        b"*" => a.wrapping_mul(b),
        b"/" => a.checked_div(b)?,
        b"%" => a.checked_rem(b)?,
        b"<<" => a.checked_shl(b.try_into().ok()?)?,
        b">>" => (a as u64).checked_shr(b.try_into().ok()?)? as i64,
        b"|" => a | b,
        b"&" => a & b,
        b"^" => a ^ b,
        b"==" => truth(a == b),
        b"!=" | b"<>" => truth(a != b),
        b"<" => truth(a < b),
        b"<=" => truth(a <= b),
        b">" => truth(a > b),
        b">=" => truth(a >= b),
        b"&&" => (a != 0 && b != 0).into(),
        _ => (a != 0 || b != 0).into(),
    })
}
