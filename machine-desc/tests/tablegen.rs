//! The language. The toolchain tests run the same `.td` files through `llvm-tblgen`.

use std::fmt::Write;
use std::path::Path;
use tdopt_machine_desc::tablegen::{self, Records};

fn listing(records: &Records) -> String {
    let mut text = String::new();
    for def in records.defs() {
        let heading = format!("{} {}", def.name, def.superclasses.join(", "));
        writeln!(text, "{}", heading.trim_end()).unwrap();
        for field in &def.fields {
            writeln!(text, "  {} = {}", field.name, records.print(&field.value)).unwrap();
        }
    }
    text
}

fn evaluate(text: &str) -> Records {
    tablegen::load_source("input.td", text, &[]).unwrap()
}

fn write(path: &Path, content: impl AsRef<[u8]>) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, content).unwrap();
}

#[test]
fn language() {
    insta::glob!("tablegen/*.td", |path| {
        insta::assert_snapshot!(listing(&tablegen::load(path, &[]).unwrap()));
    });
}

#[test]
fn a_field_points_at_the_text_that_gave_its_value() {
    let records = evaluate(
        "class Inner<string s, bits<4> b = 3> { string S = s; bits<4> B = b; int L; int U; }
         class Outer<string t> : Inner<t>;
         multiclass Many<string u> { def _x : Outer<u> { let L = 7; } }
         defm A : Many<\"far\">;",
    );
    let def = records.get("A_x").unwrap();
    let text = |span| records.sources().text(span);
    let fields: Vec<_> = def.fields.iter().map(|field| text(field.span)).collect();
    assert_eq!(fields, ["\"far\"", "3", "7", "U"]);
    let uses: Vec<_> = def.instantiations.iter().map(|&span| text(span)).collect();
    assert_eq!(uses, ["Outer<u>", "Many<\"far\">"]);
}

#[test]
fn dump_leaves_notes() {
    let records = evaluate("foreach i = [1, 2] in dump \"round \" # i;");
    let notes: Vec<_> = records.notes().iter().map(|note| &note.message).collect();
    assert_eq!(notes, ["round 1", "round 2"]);
}

#[test]
fn an_include_is_found_beside_its_file_then_in_the_directories_then_built_in() {
    let root = tempfile::tempdir().unwrap();
    let path = |name: &str| root.path().join(name);
    write(&path("main.td"), "include \"a.td\"\ninclude \"Target.td\"");
    write(&path("a.td"), "def Beside;");
    write(&path("dir/a.td"), "def Hidden;");
    write(&path("dir/Target.td"), "def Listed;");

    let records = tablegen::load(path("main.td"), &[path("dir")]).unwrap();
    assert_eq!(listing(&records), "Beside\nListed\n");
    assert_eq!(
        records.files(),
        ["main.td", "a.td", "dir/Target.td"].map(path)
    );
    assert!(
        tablegen::load(path("main.td"), &[])
            .unwrap()
            .has_class("Instruction")
    );
}

#[test]
fn files_with_guards_may_include_each_other() {
    let root = tempfile::tempdir().unwrap();
    for (own, other) in [("A", "B"), ("B", "A")] {
        let text =
            format!("#ifndef {own}\n#define {own}\ninclude \"{other}.td\"\ndef {own};\n#endif");
        write(&root.path().join(format!("{own}.td")), text);
    }
    assert_eq!(
        listing(&tablegen::load(root.path().join("A.td"), &[]).unwrap()),
        "B\nA\n"
    );
}

#[test]
fn a_file_may_be_saved_in_any_ordinary_way() {
    let clean = "#define X\n// café\n#ifdef X\ndef A { code C = [{é\nb}]; }\n#endif\n";
    let variants = [
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        format!("\u{feff}{clean}"),
        clean.trim_end().to_string(),
    ];
    for variant in variants {
        assert_eq!(
            listing(&evaluate(&variant)),
            "A\n  C = \"é\nb\"\n",
            "{variant:?}"
        );
    }
}

#[test]
fn another_encoding_is_named() {
    let root = tempfile::tempdir().unwrap();
    let path = root.path().join("a.td");
    for (bytes, cause) in [
        (&b"def A;\n// caf\xe9"[..], "line 2 is not UTF-8"),
        (b"\xff\xfed\0", "UTF-16"),
    ] {
        write(&path, bytes);
        let error = tablegen::load(&path, &[]).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
