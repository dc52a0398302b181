//! The modules that have unit tests, compiled on their own. Cargo would otherwise build the whole
//! engine a second time for them, which takes minutes.
#![allow(dead_code, unused_imports)]

#[path = "../src/passes/global/fact.rs"]
mod fact;
#[path = "../src/passes/select/pbqp.rs"]
mod pbqp;
#[path = "../src/place/mod.rs"]
mod place;
#[path = "../src/passes/file/repeats.rs"]
mod repeats;
#[path = "../src/cli/cc/response.rs"]
mod response;

use std::path::{Path, PathBuf};
use tdopt_runtime::machine;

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
    let included = [
        "global/fact.rs",
        "select/pbqp.rs",
        "file/repeats.rs",
        "place/tests.rs",
        "cc/response.rs",
    ];
    files.retain(|file| !included.iter().any(|each| file.ends_with(each)));
    assert!(files.is_empty(), "these tests never run: {files:?}");
}
