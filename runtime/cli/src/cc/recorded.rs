//! The options that gcc recorded in an object when it compiled it with `-flto`.

use super::response;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};

const SECTION: &[u8] = b".gnu.lto_.opts\0";
/// In the place of the index of the names' section, it says that the first header has that.
const ESCAPED_INDEX: u64 = 0xffff;

/// The options of each source in an object. An archive's member is named as in `lib.a@0x44`.
pub(super) fn options(name: &str) -> Option<Vec<Vec<String>>> {
    let member = name.rsplit_once("@0x");
    let member = member.and_then(|(path, at)| Some((path, u64::from_str_radix(at, 16).ok()?)));
    let (path, start) = member.unwrap_or((name, 0));
    let file = File::open(path).ok()?;
    let text = String::from_utf8(Object { file, start }.sections_named(SECTION)?).ok()?;
    // A partial link joins the sections of several sources.
    let lists = text.split('\0').filter(|list| !list.is_empty());
    Some(Vec::from_iter(lists.map(response::split))).filter(|lists| !lists.is_empty())
}

struct Object {
    file: File,
    start: u64,
}

impl Object {
    fn bytes(&self, at: u64, length: u64) -> Option<Vec<u8>> {
        let (mut file, mut bytes) = (&self.file, Vec::new());
        file.seek(SeekFrom::Start(self.start.checked_add(at)?))
            .ok()?;
        let read = file.take(length).read_to_end(&mut bytes).ok()?;
        (read as u64 == length).then_some(bytes)
    }

    /// Their contents, joined. `None` unless the object is sound ELF.
    fn sections_named(&self, wanted: &[u8]) -> Option<Vec<u8>> {
        let header = self.bytes(0, 64)?;
        let &[class @ (1 | 2), order, ..] = header.strip_prefix(b"\x7fELF")? else {
            return None;
        };
        let word = 4 * class as usize;
        let field = |bytes: &[u8], at: usize, size: usize| {
            let append = |value: u64, &byte: &u8| value << 8 | u64::from(byte);
            let bytes = bytes[at..at + size].iter();
            match order {
                1 => bytes.rev().fold(0, append),
                _ => bytes.fold(0, append),
            }
        };
        let size = |section: &[u8]| field(section, 8 + 3 * word, word);
        let contents =
            |section: &[u8]| self.bytes(field(section, 8 + 2 * word, word), size(section));
        let (table, entry) = (field(&header, 24 + 2 * word, word), 16 + 6 * word);
        let first = self.bytes(table, entry as u64)?;
        let count = match field(&header, 36 + 3 * word, 2) {
            0 => size(&first),
            count => count,
        };
        let names = match field(&header, 38 + 3 * word, 2) {
            ESCAPED_INDEX => field(&first, 8 + 4 * word, 4),
            index => index,
        };
        let sections = self.bytes(table, count.checked_mul(entry as u64)?)?;
        let names = contents(sections.chunks(entry).nth(names as usize)?)?;
        let mut found = Vec::new();
        for section in sections.chunks(entry) {
            let name = names.get(field(section, 0, 4) as usize..)?;
            if name.starts_with(wanted) {
                found.extend(contents(section)?);
            }
        }
        Some(found)
    }
}
