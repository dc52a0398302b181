//! Cuts a file into statements, knowing only strings, comments, separators and labels.

use super::Message;
use super::cursor::{Cursor, is_space, string_length};

pub(super) struct Piece<'a> {
    pub start: usize,
    pub body: (usize, usize),
    pub line: u32,
    /// Its body is a name, and a colon follows.
    pub is_label: bool,
    /// The line comment that ends it, with its opening characters.
    pub comment: &'a [u8],
}

pub(super) struct Lexer<'a> {
    text: &'a [u8],
    comments: &'static [&'static str],
    /// The bytes at which a statement may end, or a string or comment start.
    is_special: [bool; 256],
    at: usize,
    line: u32,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a [u8], comments: &'static [&'static str]) -> Lexer<'a> {
        let mut is_special = [false; 256];
        let openers = comments.iter().filter_map(|comment| comment.bytes().next());
        for byte in b"\n;\"'/".iter().copied().chain(openers) {
            is_special[usize::from(byte)] = true;
        }
        Lexer {
            text,
            comments,
            is_special,
            at: 0,
            line: 1,
        }
    }

    pub fn next(&mut self) -> Result<Option<Piece<'a>>, Message> {
        if self.at == self.text.len() {
            return Ok(None);
        }
        let start = self.at;
        self.skip_space()?;
        let (body_start, line) = (self.at, self.line);
        let mut cursor = Cursor::new(&self.text[body_start..]);
        let name_length = cursor.name().len();
        let gap = self.text[body_start + name_length..]
            .iter()
            .take_while(|&&byte| is_space(byte))
            .count();
        let is_label =
            name_length > 0 && self.text.get(body_start + name_length + gap) == Some(&b':');
        let body_end = if is_label {
            self.at += name_length + gap + 1;
            let after_colon = (self.at, self.line);
            self.skip_space()?;
            if !self.is_at_statement_end() {
                (self.at, self.line) = after_colon;
            }
            body_start + name_length
        } else if self.text.get(body_start) == Some(&b'#') {
            body_start
        } else {
            self.skip_body()?;
            body_start + self.text[body_start..self.at].trim_ascii_end().len()
        };
        let has_comment = self.is_at_comment()
            || (body_start == body_end && self.text.get(self.at) == Some(&b'#'));
        let rest = &self.text[self.at..];
        let comment = if has_comment {
            &rest[..memchr::memchr(b'\n', rest).unwrap_or(rest.len())]
        } else {
            &[]
        };
        self.at += comment.len();
        if let Some(&end @ (b'\n' | b';')) = self.text.get(self.at) {
            self.at += 1;
            self.line += u32::from(end == b'\n');
        }
        Ok(Some(Piece {
            start,
            body: (body_start, body_end),
            line,
            is_label,
            comment,
        }))
    }

    /// The byte and the line at which the next statement starts.
    pub fn position(&self) -> (usize, u32) {
        (self.at, self.line)
    }

    fn is_at_comment(&self) -> bool {
        let rest = &self.text[self.at..];
        rest.first() != Some(&b'\n')
            && self
                .comments
                .iter()
                .any(|comment| rest.starts_with(comment.as_bytes()))
    }

    fn is_at_statement_end(&self) -> bool {
        matches!(self.text.get(self.at), None | Some(b'\n' | b';')) || self.is_at_comment()
    }

    fn skip_space(&mut self) -> Result<(), Message> {
        loop {
            match &self.text[self.at..] {
                [byte, ..] if is_space(*byte) => self.at += 1,
                [b'/', b'*', ..] => self.skip_block_comment()?,
                _ => return Ok(()),
            }
        }
    }

    fn skip_block_comment(&mut self) -> Result<(), Message> {
        let inside = &self.text[self.at + 2..];
        let length = memchr::memmem::find(inside, b"*/")
            .ok_or_else(|| Message::new(self.line, "this comment has no closing `*/`"))?;
        self.line += memchr::memchr_iter(b'\n', &inside[..length]).count() as u32;
        self.at += length + 4;
        Ok(())
    }

    fn skip_body(&mut self) -> Result<(), Message> {
        loop {
            let rest = &self.text[self.at..];
            self.at += rest
                .iter()
                .position(|&byte| self.is_special[usize::from(byte)])
                .unwrap_or(rest.len());
            if self.is_at_statement_end() {
                return Ok(());
            }
            match &self.text[self.at..] {
                rest @ [b'"', ..] => {
                    let length = string_length(rest).ok_or_else(|| {
                        Message::new(self.line, "this string has no closing quote")
                    })?;
                    self.line += memchr::memchr_iter(b'\n', &rest[..length]).count() as u32;
                    self.at += length;
                }
                rest @ [b'\'', ..] => {
                    self.at += super::expression::character(rest).map_or(1, |(_, length)| length)
                }
                [b'/', b'*', ..] => self.skip_block_comment()?,
                _ => self.at += 1,
            }
        }
    }
}
