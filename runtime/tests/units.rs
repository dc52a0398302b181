//! The modules that have unit tests, compiled on their own. Cargo would otherwise build the whole
//! engine a second time for them, which takes minutes.
#![allow(dead_code, unused_imports)]

#[path = "../src/place/mod.rs"]
mod place;
#[path = "../src/cli/cc/response.rs"]
mod response;

use std::path::{Path, PathBuf};

fn files_with_tests(path: &Path) -> Vec<PathBuf> {
    match path.read_dir() {
        Ok(entries) => entries
            .flat_map(|entry| files_with_tests(&entry.unwrap().path()))
            .collect(),
        Err(_) => {
            let text = std::fs::read_to_string(path).unwrap();
            Vec::from_iter(text.contains("#[test]").then(|| path.to_owned()))
        }
    }
}

#[test]
fn no_unit_test_is_left_out() {
    let mut files = files_with_tests(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"));
    files.retain(|file| !file.ends_with("place/tests.rs") && !file.ends_with("cc/response.rs"));
    assert!(files.is_empty(), "these tests never run: {files:?}");
}
