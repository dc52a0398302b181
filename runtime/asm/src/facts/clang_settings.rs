//! What a module's IR keeps of the options that it was compiled with. At link time the code
//! generator knows no others.

use std::collections::BTreeMap;

#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// The name that the linker gave the module.
    pub id: String,
    pub source: String,
    pub triple: String,
    /// The module's flags, without quotes.
    pub flags: BTreeMap<String, String>,
    /// Each different processor, with the first by name of the functions that are for it.
    pub processors: BTreeMap<Processor, String>,
    /// Its functions count their calls, as under `-pg`.
    pub counts_calls: bool,
    pub limits_frames: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Processor {
    pub cpu: Option<String>,
    pub tune: Option<String>,
    /// Each starts with `+` or `-`.
    pub features: Vec<String>,
}

/// The text of a string such as `"a\22b"` or `!"a"`. Any other value stays as it is.
pub(super) fn unquoted(value: &[u8]) -> String {
    let inside = value.strip_prefix(b"!").unwrap_or(value);
    let inside = inside
        .strip_prefix(b"\"")
        .and_then(|rest| rest.strip_suffix(b"\""));
    let (mut rest, mut text) = (inside.unwrap_or(value), Vec::new());
    let digit = |byte: u8| char::from(byte).to_digit(16);
    while let [first, more @ ..] = rest {
        let escaped = match *rest {
            [b'\\', b'\\', ..] => Some((b'\\', 2)),
            [b'\\', high, low, ..] => digit(high)
                .zip(digit(low))
                .map(|(high, low)| ((16 * high + low) as u8, 3)),
            _ => None,
        };
        text.push(escaped.map_or(*first, |escaped| escaped.0));
        rest = escaped.map_or(more, |escaped| &rest[escaped.1..]);
    }
    String::from_utf8_lossy(&text).into_owned()
}
