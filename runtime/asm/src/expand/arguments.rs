//! Splits a macro's arguments, and puts them into its body.

use crate::Cursor;
use crate::cursor::{is_name_byte, string_length};
use crate::expression::character;

/// The text as the assembler's macro processor gets it: without comments, with character constants
/// as numbers, and with a space only between two words. So `a -1` is one argument, and `a 1` two.
pub(super) fn squeeze(text: &[u8]) -> Vec<u8> {
    let is_word_byte = |byte: u8| is_name_byte(byte) || byte == b'"';
    let mut squeezed = Vec::with_capacity(text.len());
    let (mut cursor, mut left) = (Cursor::new(text), text.len());
    let mut follows_word = false;
    while let rest @ &[first, ..] = cursor.rest() {
        let starts_word = is_word_byte(first) || matches!(first, b'\\' | b'\'');
        if rest.len() < left && follows_word && starts_word {
            squeezed.push(b' ');
        }
        let length =
            if let Some((value, length)) = (first == b'\'').then(|| character(rest)).flatten() {
                squeezed.extend(value.to_string().bytes());
                length
            } else {
                let length = quoted_length(rest).unwrap_or(1);
                squeezed.extend(&rest[..length]);
                length
            };
        cursor.advance(length);
        follows_word = is_word_byte(first);
        left = rest.len() - length;
    }
    squeezed
}

pub(super) fn quoted_length(text: &[u8]) -> Option<usize> {
    text.starts_with(b"\"").then(|| string_length(text))?
}

/// Takes one argument off squeezed text, and the separator after it. Quotes around it are removed.
pub(super) fn take(text: &mut &[u8]) -> Vec<u8> {
    let mut argument = Vec::new();
    if quoted_length(text).is_some() {
        while let Some(length) = quoted_length(text) {
            argument.extend(&text[1..length - 1]);
            *text = &text[length..];
            // A doubled quote stands for one.
            argument.extend(text.first().filter(|&&next| next == b'"'));
        }
    } else {
        let mut brackets = 0u32;
        while let Some(&byte) = text.first() {
            match byte {
                b',' => break,
                b' ' if brackets == 0 => break,
                b'(' | b'[' => brackets += 1,
                b')' | b']' => brackets = brackets.saturating_sub(1),
                _ => {}
            }
            let (taken, rest) = text.split_at(quoted_length(text).unwrap_or(1));
            argument.extend(taken);
            *text = rest;
        }
    }
    skip_separator(text);
    argument
}

pub(super) fn skip_separator(text: &mut &[u8]) {
    let rest = text.trim_ascii_start();
    *text = rest.strip_prefix(b",").unwrap_or(rest);
}

pub(super) fn take_name<'a>(text: &mut &'a [u8]) -> &'a [u8] {
    let length = text.iter().take_while(|&&byte| is_name_byte(byte)).count();
    let (name, rest) = text.split_at(length);
    *text = rest;
    name
}

/// `body` with `\name` replaced by its value, `\@` by `serial`, and `\()` by nothing. `None` if
/// that is longer than `limit`.
pub(super) fn substitute<'v>(
    mut body: &[u8],
    value_of: impl Fn(&[u8]) -> Option<&'v [u8]>,
    serial: u64,
    limit: usize,
) -> Option<Vec<u8>> {
    let mut text = Vec::with_capacity(body.len());
    let mut is_in_string = false;
    while let Some(at) = body.iter().position(|byte| b"\\&\"'\n".contains(byte)) {
        let mark = body[at];
        text.extend(&body[..at]);
        body = &body[at + 1..];
        match (mark, body) {
            // The assembler reads a character constant first, so `'\n'` names no parameter.
            (b'\'', [b'\\', _, rest @ ..] | [_, b'\'', rest @ ..]) if !is_in_string => {
                text.push(mark);
                text.extend(&body[..2]);
                body = rest;
            }
            (b'\\', [b'"', rest @ ..]) => {
                text.extend(b"\\\"");
                body = rest;
            }
            (b'"' | b'\'' | b'\n', _) => {
                is_in_string = mark != b'\n' && is_in_string != (mark == b'"');
                text.push(mark);
            }
            (b'\\', [b'@', rest @ ..]) => {
                text.extend(serial.to_string().bytes());
                body = rest;
            }
            (b'\\', [b'(', rest @ ..]) => {
                let end = memchr::memchr(b')', rest).unwrap_or(rest.len());
                text.extend(&rest[..end]);
                body = rest.get(end + 1..).unwrap_or_default();
            }
            _ => {
                let mut rest = body;
                match value_of(take_name(&mut rest)) {
                    Some(value) => {
                        text.extend(value);
                        // Older ways to end a name: `&name&` and `\name'`.
                        let end = if mark == b'&' { b"&" } else { b"'" };
                        body = rest.strip_prefix(end).unwrap_or(rest);
                    }
                    None => text.push(mark),
                }
            }
        }
        if text.len() > limit {
            return None;
        }
    }
    text.extend(body);
    Some(text)
}
