//! Reads an architecture string, as directives and compilers' flags give it.

use crate::machine::{Features, Isa};

/// The features that `text` names, or `None` if it is for another instruction set.
pub fn features(isa: &Isa, text: &[u8]) -> Option<Features> {
    let text = text.to_ascii_lowercase();
    let prefixes = isa.syntax.architecture_prefixes.iter();
    let rest = prefixes
        .filter_map(|prefix| text.strip_prefix(prefix.as_bytes()))
        .min_by_key(|rest| rest.len())?;
    let named = |name: &[u8]| {
        let feature = isa
            .features
            .iter()
            .find(|feature| feature.name.as_bytes() == name);
        feature.map_or(0, |feature| feature.implies.0)
    };
    let mut words = rest.split(|byte| matches!(byte, b'_' | b'+'));
    let mut letters = words.next().unwrap_or_default();
    let mut found = 0;
    while let [letter, rest @ ..] = letters {
        // A longer name may follow the letters at once, and then takes the rest of the word.
        if matches!(letter, b'z' | b'x' | b's') {
            found |= named(without_version(letters));
            break;
        }
        found |= named(&[*letter]);
        letters = &rest[version_length(rest.iter())..];
    }
    Some(Features(words.fold(found, |found, word| {
        found | named(without_version(word))
    })))
}

/// The features that give some instruction a short form, and that no instruction needs.
pub fn only_shortening(isa: &Isa) -> Features {
    let (mut shortening, mut needed) = (0, 0);
    for instruction in isa.instructions {
        needed |= instruction.requires.0;
        for form in instruction.short_forms {
            shortening |= form.requires.0;
        }
    }
    Features(shortening & !needed)
}

fn without_version(word: &[u8]) -> &[u8] {
    &word[..word.len() - version_length(word.iter().rev())]
}

/// The length of a version such as `2` or `2p1` at the start of `bytes`.
fn version_length<'a>(bytes: impl Iterator<Item = &'a u8> + Clone) -> usize {
    let digits = |skipped| {
        bytes
            .clone()
            .skip(skipped)
            .take_while(|byte| byte.is_ascii_digit())
            .count()
    };
    let major = digits(0);
    let has_minor = major > 0 && bytes.clone().nth(major) == Some(&b'p') && digits(major + 1) > 0;
    if has_minor {
        major + 1 + digits(major + 1)
    } else {
        major
    }
}
