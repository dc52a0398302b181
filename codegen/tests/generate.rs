//! The source that is generated from a folder of descriptions, and what a change regenerates.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use tempfile::TempDir;

const CORE: &str = include_str!("descriptions/tiny-core.td");
const ISA: &str = include_str!("descriptions/shared/tiny.td");
const CHIP: &str = r#"
include "Pipeline.td"
def Table : StageResource<2>;
def : Chip { let Summary = "A chip for tests"; let Resources = [Table]; }
"#;

struct Package(TempDir);

impl Package {
    fn new() -> Package {
        let package = Package(TempDir::new().unwrap());
        fs::create_dir(package.path("shared")).unwrap();
        package.write("shared/tiny.td", ISA);
        package.write("tiny-core.td", CORE);
        package
    }

    fn path(&self, file: &str) -> PathBuf {
        self.0.path().join(file)
    }

    fn write(&self, file: &str, text: &str) {
        fs::write(self.path(file), text).unwrap();
    }

    /// The text of each generated module.
    fn build(&self) -> Result<BTreeMap<String, String>, String> {
        tdopt_codegen::generate(self.0.path(), &self.path("out"))?;
        let modules = fs::read_dir(self.path("out")).unwrap().filter_map(|entry| {
            let path = entry.unwrap().path();
            let name = path.file_name()?.to_str()?.strip_suffix(".rs")?;
            Some((name.to_owned(), fs::read_to_string(&path).unwrap()))
        });
        Ok(modules.collect())
    }
}

fn isas(modules: &BTreeMap<String, String>) -> Vec<&String> {
    modules
        .keys()
        .filter(|name| name.starts_with("isa_"))
        .collect()
}

#[test]
fn source() {
    let package = Package::new();
    package.write("switch.td", CHIP);
    let modules = package.build().unwrap();
    let isa = isas(&modules)[0];
    for (name, text) in &modules {
        insta::assert_snapshot!(name.replace(isa, "isa"), text.replace(isa, "isa_HASH"));
    }
}

#[test]
fn a_change_of_timing_changes_only_the_core() {
    let package = Package::new();
    let mut expected = package.build().unwrap();
    let core = expected.get_mut("tiny_core").unwrap();
    assert!(core.contains("latency: 2,"));
    *core = core.replace("latency: 2,", "latency: 4,");
    package.write("tiny-core.td", &CORE.replace("Latency = 2", "Latency = 4"));
    assert_eq!(package.build().unwrap(), expected);
}

#[test]
fn cores_come_and_go_and_share_their_instruction_set() {
    let package = Package::new();
    let alone = package.build().unwrap();
    package.write("2nd.td", &CORE.replace("Latency = 2", "Latency = 3"));
    let both = package.build().unwrap();
    assert_eq!(isas(&both), isas(&alone));
    assert!(both["mod"].contains("target_2nd::MACHINE"));
    fs::remove_file(package.path("2nd.td")).unwrap();
    assert_eq!(package.build().unwrap(), alone);
}

#[test]
fn a_wrong_rule_in_an_included_file_fails_every_build_until_it_is_mended() {
    let package = Package::new();
    let good = package.build().unwrap();
    package.write(
        "shared/tiny.td",
        &ISA.replace("(add $a, $b)", "(sub $a, $b)"),
    );
    for _ in 0..2 {
        let failure = package.build().unwrap_err();
        for part in [
            "`BumpTwice` is wrong",
            "tiny.td:25:5",
            "counter-example: $x = ",
        ] {
            assert!(failure.contains(part), "{failure}");
        }
    }
    package.write("shared/tiny.td", ISA);
    assert_eq!(package.build().unwrap(), good);
}

#[test]
fn names_that_give_one_module_are_refused() {
    let package = Package::new();
    package.write("tiny_core.td", CORE);
    assert!(package.build().unwrap_err().contains("too alike"));
}
