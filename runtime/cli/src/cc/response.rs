//! Response files: the arguments that `@FILE` stands for, quoted as gcc quotes them.

use std::io::Read;

const MOST_FILES: usize = 2000;
const MOST_BYTES: u64 = 64 << 20;

/// The arguments with each `@FILE` replaced by its words. One that names no file stays.
pub(super) fn expand(arguments: &[String]) -> Result<Vec<String>, String> {
    let mut waiting: Vec<String> = arguments.iter().rev().cloned().collect();
    let (mut expanded, mut files, mut room) = (Vec::new(), 0, MOST_BYTES);
    while let Some(argument) = waiting.pop() {
        let Some(Ok(file)) = argument.strip_prefix('@').map(std::fs::File::open) else {
            expanded.push(argument);
            continue;
        };
        let mut text = String::new();
        let length = file
            .take(room)
            .read_to_string(&mut text)
            .map_err(|error| format!("cannot read {argument}: {error}"))?;
        (files, room) = (files + 1, room - length as u64);
        if files > MOST_FILES || room == 0 {
            return Err(format!(
                "response files exceed the limit of {MOST_FILES} files or {} MiB",
                MOST_BYTES >> 20
            ));
        }
        waiting.extend(split(&text).into_iter().rev());
    }
    Ok(expanded)
}

pub(crate) fn split(text: &str) -> Vec<String> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => word.get_or_insert_default().extend(characters.next()),
            _ if quote == Some(character) => quote = None,
            '"' | '\'' if quote.is_none() => {
                quote = Some(character);
                word.get_or_insert_default();
            }
            _ if quote.is_none() && character.is_ascii_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(character),
        }
    }
    words.extend(word);
    words
}

/// A word in double quotes, which both response files and line markers read back as it was.
pub(super) fn quoted(word: &str) -> String {
    format!("\"{}\"", word.replace('\\', "\\\\").replace('"', "\\\""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_and_backslashes_group_words() {
        let words = split("-c 'a b.c'\r\n-DX=\"it's\" c\\ d \"\" -I\\\"");
        assert_eq!(words, ["-c", "a b.c", "-DX=it's", "c d", "", "-I\""]);
        let again: Vec<String> = words.iter().map(|word| quoted(word)).collect();
        assert_eq!(split(&again.join("\n")), words);
    }
}
