//! The operands of data directives.

use super::Cursor;
use super::expression::{self, Evaluated};
use crate::machine::{DirectiveKind, Target};

/// The bytes that each value takes, if the directive lists numbers of one size.
pub fn value_size(target: &Target, directive: &[u8]) -> Option<u8> {
    match directive {
        b".byte" => Some(1),
        b".2byte" | b".short" => Some(2),
        b".4byte" | b".long" | b".int" => Some(4),
        b".8byte" | b".quad" => Some(8),
        _ => target
            .isa
            .syntax
            .directives
            .iter()
            .find_map(|&(name, kind)| match kind {
                DirectiveKind::Data { size: size @ 1..=8 } | DirectiveKind::Offset { size }
                    if name.as_bytes() == directive =>
                {
                    Some(size)
                }
                _ => None,
            }),
    }
}

/// The texts between commas. A comma after a quote is a character.
pub fn items(mut text: Cursor<'_>) -> Vec<&[u8]> {
    let mut items = Vec::new();
    while !text.is_at_end() {
        let start = text;
        while let rest @ [first, ..] = text.rest()
            && *first != b','
        {
            let constant = (*first == b'\'')
                .then(|| expression::character(rest))
                .flatten();
            text.advance(constant.map_or(1, |(_, length)| length));
        }
        items.push(text.since(start));
        text.eat(b',');
    }
    items
}

/// The bytes of a string, or of a run of zeros.
pub fn spelt_out(directive: &[u8], mut text: Cursor) -> Option<Vec<u8>> {
    match directive {
        b".ascii" => strings(text, b""),
        b".string" | b".asciz" => strings(text, b"\0"),
        b".zero" | b".space" => match expression::parse(&mut text, &mut |_| None)? {
            Evaluated::Number(count @ 0..=0x1_0000) if text.is_at_end() => {
                Some(vec![0; count as usize])
            }
            _ => None,
        },
        _ => None,
    }
}

/// The bytes of quoted strings, each with `terminator` after it.
pub fn strings(mut text: Cursor, terminator: &[u8]) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    while !text.is_at_end() {
        let mut inside = text.name().strip_prefix(b"\"")?.strip_suffix(b"\"")?;
        while let [first, rest @ ..] = inside {
            let byte;
            (byte, inside) = if *first == b'\\' {
                escape(rest)?
            } else {
                (*first, rest)
            };
            bytes.push(byte);
        }
        // Strings that only space separates are one.
        if text.eat(b',') || text.is_at_end() {
            bytes.extend(terminator);
        }
    }
    Some(bytes)
}

/// The byte for what follows a backslash, and the text after that.
fn escape(text: &[u8]) -> Option<(u8, &[u8])> {
    let (radix, most, digits) = match text {
        [b'0'..=b'7', ..] => (8, 3, text),
        [b'x' | b'X', digits @ ..] => (16, usize::MAX, digits),
        [letter, rest @ ..] => {
            let control = b"btnvfr".iter().position(|each| each == letter);
            return Some((control.map_or(*letter, |place| 8 + place as u8), rest));
        }
        [] => return None,
    };
    let values = digits
        .iter()
        .take(most)
        .map_while(|&digit| char::from(digit).to_digit(radix));
    let (value, length) = values.fold((0u32, 0), |(value, length), digit| {
        ((value * radix + digit) & 0xff, length + 1)
    });
    Some((value as u8, &digits[length..]))
}
