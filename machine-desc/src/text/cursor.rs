//! A position in one statement's text.

#[derive(Clone, Copy, Debug)]
pub struct Cursor<'a> {
    rest: &'a [u8],
}

#[inline]
pub fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | 0x0b | 0x0c)
}

#[inline]
pub fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | 0x80..)
}

/// The length of the string at the start of `text`, with its quotes, if it is closed.
pub fn string_length(text: &[u8]) -> Option<usize> {
    let mut at = 1;
    loop {
        at += memchr::memchr3(b'"', b'\\', b'\n', text.get(at..)?)?;
        match text[at] {
            b'"' => return Some(at + 1),
            b'\\' => at += 2,
            _ => return None,
        }
    }
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a [u8]) -> Cursor<'a> {
        Cursor { rest: text }
    }

    /// What is left, from the next byte that is not space or a block comment.
    #[inline]
    pub fn rest(&mut self) -> &'a [u8] {
        loop {
            match self.rest {
                [first, rest @ ..] if is_space(*first) => self.rest = rest,
                [b'/', b'*', rest @ ..] => {
                    self.rest =
                        memchr::memmem::find(rest, b"*/").map_or(&[], |end| &rest[end + 2..]);
                }
                rest => return rest,
            }
        }
    }

    #[inline]
    pub fn peek(&mut self) -> Option<u8> {
        self.rest().first().copied()
    }

    pub fn is_at_end(&mut self) -> bool {
        self.rest().is_empty()
    }

    #[inline]
    pub fn advance(&mut self, bytes: usize) -> &'a [u8] {
        let (taken, rest) = self.rest.split_at(bytes);
        self.rest = rest;
        taken
    }

    #[inline]
    pub fn eat(&mut self, byte: u8) -> bool {
        let is_next = self
            .peek()
            .is_some_and(|next| next.eq_ignore_ascii_case(&byte));
        self.advance(usize::from(is_next));
        is_next
    }

    /// Takes `text` in any case and with any spacing, or nothing.
    pub fn eat_text(&mut self, text: &str) -> bool {
        let mut ahead = *self;
        let is_next = text.bytes().all(|byte| byte == b' ' || ahead.eat(byte));
        if is_next {
            *self = ahead;
        }
        is_next
    }

    /// Whether a name goes on at this very byte.
    pub fn is_inside_name(&self) -> bool {
        self.rest.first().is_some_and(|&byte| is_name_byte(byte))
    }

    #[inline]
    pub fn take_while(&mut self, test: impl Fn(u8) -> bool) -> &'a [u8] {
        let rest = self.rest();
        self.advance(
            rest.iter()
                .position(|&byte| !test(byte))
                .unwrap_or(rest.len()),
        )
    }

    /// A symbol's or directive's name, with its quotes if it has them. Empty if there is none.
    #[inline]
    pub fn name(&mut self) -> &'a [u8] {
        match self.peek() {
            Some(b'"') => self.advance(string_length(self.rest).unwrap_or(self.rest.len())),
            _ => self.take_while(is_name_byte),
        }
    }

    /// The text between an earlier position and this one.
    pub fn since(&self, mut earlier: Cursor<'a>) -> &'a [u8] {
        let all = earlier.rest();
        all[..all.len().saturating_sub(self.rest.len())].trim_ascii_end()
    }
}
