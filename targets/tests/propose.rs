//! `tdopt propose`, as a user runs it.

use serde_json::Value;
use std::path::Path;

const PROGRAM: &str = "\t.globl\tblend
blend:
\tand\ta2, a0, a1
\txor\ta0, a0, a1
\tsrli\ta0, a0, 1
\tadd\ta0, a0, a2
\tret
";

/// The exit status, standard output and standard error.
fn tdopt(folder: &Path, line: &str) -> (i32, String, String) {
    let mut command = crate::tdopt();
    let output = command
        .args(line.split(' '))
        .current_dir(folder)
        .output()
        .unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    (output.status.code().unwrap(), out, err)
}

fn folder_with(name: &str) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), PROGRAM).unwrap();
    folder
}

#[test]
fn the_records_pass_check_and_the_report_has_three_forms() {
    let folder = folder_with("<b>.s");
    let run = |line: &str| {
        let (status, out, err) = tdopt(folder.path(), line);
        assert_eq!((status, &*err), (0, ""), "{line}");
        out
    };
    let text = run("propose . --assume abi -o new.td");
    assert!(
        text.contains("saves 3 cycles") && text.contains("blend (lines 3 to 6)"),
        "{text}"
    );
    let json: Value =
        serde_json::from_str(&run("propose <b>.s --assume abi --format json")).unwrap();
    assert_eq!(json["proposals"][0]["places"][0]["file"], "<b>.s");
    assert_eq!(json["proposals"][0]["cycles_saved"], 3);
    assert_eq!(
        run("propose <b>.s --assume abi --report-file page.html"),
        ""
    );
    let page = std::fs::read_to_string(folder.path().join("page.html")).unwrap();
    assert!(
        page.contains("<svg") && page.contains(">xor _, _<") && !page.contains("<b>"),
        "{page}"
    );

    std::fs::write(
        folder.path().join("mine.td"),
        "include \"rv32im.td\"\ninclude \"new.td\"\n",
    )
    .unwrap();
    let checked = run(&format!("check mine.td -I {}", env!("CARGO_MANIFEST_DIR")));
    let line = checked
        .lines()
        .find(|line| line.starts_with("PROPOSED1"))
        .unwrap();
    assert!(line.ends_with("can be selected by its behaviour"), "{line}");
}

#[test]
fn bad_input_is_refused() {
    let folder = folder_with("in.s");
    std::fs::create_dir(folder.path().join("empty")).unwrap();
    std::fs::write(
        folder.path().join("other"),
        "tdopt-profile 1\nfunction 1 5 50 main\nend 1\n",
    )
    .unwrap();
    for (line, status, cause) in [
        ("propose missing.s", 1, "cannot read missing.s"),
        ("propose empty", 1, "holds no .s file"),
        (
            "propose in.s --profile-use in.s",
            1,
            "in.s:1: this is not a profile",
        ),
        ("propose in.s --profile-use other", 1, "--save-assembly"),
        ("propose in.s -o in.s", 2, "also an input"),
        ("propose in.s --max-inputs 9", 2, "1..=5"),
    ] {
        let (own, out, err) = tdopt(folder.path(), line);
        assert!(
            own == status && out.is_empty() && err.contains(cause),
            "{line}: {own} {err}"
        );
    }
}
