//! Names with a wildcard, as lists of options, attributes and mnemonics use them.

/// A `*` in `pattern` stands for any text.
pub fn matches(word: &str, pattern: &str) -> bool {
    match pattern.split_once('*') {
        Some((start, end)) => word.strip_prefix(start).is_some_and(|rest| {
            (0..=rest.len())
                .filter_map(|at| rest.get(at..))
                .any(|rest| matches(rest, end))
        }),
        None => word == pattern,
    }
}

/// Whether `word` matches one of the patterns between the spaces of `list`.
pub fn is_among(word: &str, list: &str) -> bool {
    list.split_ascii_whitespace()
        .any(|pattern| matches(word, pattern))
}

/// Whether a mnemonic, in any case, matches one of `patterns`.
pub fn is_listed(mnemonic: &[u8], patterns: &[&str]) -> bool {
    let word = String::from_utf8_lossy(mnemonic).to_ascii_lowercase();
    patterns.iter().any(|pattern| matches(&word, pattern))
}
