//! Our records against those of `llvm-tblgen --dump-json`, source locations and the numbering of
//! anonymous records aside.

use serde_json::{Map, Value};
use std::collections::{BTreeMap, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use tdopt_machine_desc::tablegen;

const ANONYMOUS: &str = "anonymous_";

/// Renames each anonymous record after its content, so that its number does not matter.
struct Renamer<'a> {
    records: &'a Map<String, Value>,
    names: HashMap<String, String>,
}

impl Renamer<'_> {
    fn text(&mut self, text: &str) -> String {
        if !text.contains(ANONYMOUS) {
            return text.to_owned();
        }
        let in_word = |c: char| c.is_alphanumeric() || c == '_';
        let mut renamed = String::new();
        for piece in text.split_inclusive(|c| !in_word(c)) {
            let word = piece.trim_end_matches(|c| !in_word(c));
            match word.contains(ANONYMOUS) {
                true => renamed.extend([&self.word(word), &piece[word.len()..]]),
                false => renamed.push_str(piece),
            }
        }
        renamed
    }

    fn word(&mut self, word: &str) -> String {
        if let Some(name) = self.names.get(word) {
            return name.clone();
        }
        let after_numbers = word
            .split(ANONYMOUS)
            .map(|piece| piece.trim_start_matches(char::is_numeric));
        let mut name = after_numbers.collect::<Vec<_>>().join(ANONYMOUS);
        // This stands for the record inside its own content.
        self.names.insert(word.into(), name.clone());
        if let Some(record) = self.records.get(word) {
            let mut hasher = DefaultHasher::new();
            self.text(&record.to_string()).hash(&mut hasher);
            name = format!("{name}{:x}", hasher.finish());
            self.names.insert(word.into(), name.clone());
        }
        name
    }
}

/// Each record, and each membership of a class, with how often it occurs.
fn facts(json: &[u8]) -> BTreeMap<String, usize> {
    let mut records: Map<String, Value> = serde_json::from_slice(json).unwrap();
    for record in records.values_mut().filter_map(Value::as_object_mut) {
        record.remove("!locs");
    }
    let classes = records.remove("!instanceof").unwrap();
    let mut lines: Vec<_> = records
        .iter()
        .map(|(name, record)| format!("{name}: {record}"))
        .collect();
    for (class, members) in classes.as_object().unwrap() {
        lines.push(format!("class {class}"));
        lines.extend(
            members
                .as_array()
                .unwrap()
                .iter()
                .map(|member| format!("{member} is a {class}")),
        );
    }
    let mut renamer = Renamer {
        records: &records,
        names: HashMap::new(),
    };
    let mut facts = BTreeMap::new();
    for line in lines {
        *facts.entry(renamer.text(&line)).or_default() += 1;
    }
    facts
}

/// Panics if the records differ. Gives the complaint of `llvm-tblgen` if that refuses the file.
fn compare(file: &Path, include_dir: &Path) -> Result<(), String> {
    let mut command = Command::new("llvm-tblgen-22");
    command.arg("--dump-json").arg(file);
    // Unlike us, it does not look beside the including file.
    let records = tablegen::load(file, &[include_dir.into()]);
    let files = records.iter().flat_map(|records| records.files());
    let folders = files.filter_map(|file| file.parent());
    for dir in [include_dir, file.parent().unwrap()]
        .into_iter()
        .chain(folders)
    {
        command.arg("-I").arg(dir);
    }
    let output = command.output().expect("llvm-tblgen-22 is installed");
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into());
    }
    let mut json = Vec::new();
    records.unwrap().write_json(&mut json).unwrap();
    let (ours, theirs) = (facts(&json), facts(&output.stdout));
    let extra = ours
        .iter()
        .find(|&(fact, count)| theirs.get(fact) != Some(count));
    let missing = theirs
        .iter()
        .find(|&(fact, count)| ours.get(fact) != Some(count));
    assert!(
        ours == theirs,
        "{}\nours: {extra:?}\nllvm-tblgen: {missing:?}",
        file.display()
    );
    Ok(())
}

fn entries(dir: &Path) -> Vec<PathBuf> {
    let entries = dir
        .read_dir()
        .unwrap_or_else(|error| panic!("{}: {error}", dir.display()));
    entries.map(|entry| entry.unwrap().path()).collect()
}

fn descriptions(dir: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    entries(dir)
        .into_iter()
        .filter(|path| path.extension().is_some_and(|extension| extension == "td"))
}

#[test]
#[ignore = "needs llvm-tblgen-22"]
fn our_descriptions() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    for dir in [
        "targets",
        "machine-desc/prelude",
        "machine-desc/tests/tablegen",
    ] {
        for file in descriptions(&root.join(dir)) {
            if let Err(complaint) = compare(&file, &root.join("machine-desc/prelude")) {
                panic!("llvm-tblgen refuses {}:\n{complaint}", file.display());
            }
        }
    }
}

#[test]
#[ignore = "needs llvm-tblgen-22 and llvm-22-dev"]
fn llvm_headers() {
    let root = Path::new("/usr/include/llvm-22");
    let (mut dirs, mut compared) = (vec![root.to_path_buf()], 0);
    while let Some(dir) = dirs.pop() {
        compared += descriptions(&dir)
            .filter(|file| compare(file, root).is_ok())
            .count();
        dirs.extend(entries(&dir).into_iter().filter(|path| path.is_dir()));
    }
    assert!(compared >= 19, "llvm-tblgen accepts only {compared} files");
}

#[test]
fn the_comparison_ignores_numbering_but_not_content() {
    let facts_of = |text: &str| {
        let text = format!("class C<int n> {{ int N = n; }} {text}");
        let mut json = Vec::new();
        tablegen::load_source("input.td", &text, &[])
            .unwrap()
            .write_json(&mut json)
            .unwrap();
        facts(&json)
    };
    let plain = facts_of("def A { C X = C<1>; } def B { C X = C<2>; }");
    assert_eq!(
        plain,
        facts_of("def B { C X = C<2>; }\ndef A { C X = C<1>; }")
    );
    assert_ne!(
        plain,
        facts_of("def A { C X = C<2>; } def B { C X = C<1>; }")
    );
}
