//! `tdopt check` and `tdopt records`, as a user runs them.

/// The exit status, standard output and standard error.
fn tdopt(args: &[&str]) -> (i32, String, String) {
    let output = crate::tdopt().args(args).output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    (output.status.code().unwrap(), out, err)
}

/// Runs `command` on a file that holds `text` and can include the shipped descriptions.
fn on_file(command: &str, text: &str) -> (i32, String, String) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("mine.td");
    std::fs::write(&path, text).unwrap();
    tdopt(&[
        command,
        path.to_str().unwrap(),
        "-I",
        env!("CARGO_MANIFEST_DIR"),
    ])
}

#[test]
fn check_gives_each_rule_a_verdict() {
    let (status, out, err) = on_file("check", "include \"rv32im.td\"\n");
    assert_eq!((status, &*err), (0, ""));
    assert!(
        out.lines()
            .any(|line| line.split_whitespace().eq(["MergeLuiAddi", "proved"])),
        "{out}"
    );
    assert!(out.contains("mine is a valid processor"), "{out}");
}

#[test]
fn check_says_whether_each_instruction_can_be_selected() {
    let kestrel = include_str!("../../tests/custom/kestrel.td");
    let (unreadable, _) = kestrel.split_once("def GET_LOW").unwrap();
    let (status, out, err) = on_file("check", unreadable);
    assert_eq!(status, 0, "{err}");
    for (name, prospect) in [
        ("SAD", "can be selected by its behaviour"),
        ("SET_ACC", "can be selected with --hidden-state"),
        ("MAC", "cannot be selected: no instruction copies `acc`"),
        (
            "SH1ADD",
            "cannot be selected: the core's `Features` lack `zba`",
        ),
        ("JAL", "cannot be selected: it jumps or calls"),
    ] {
        let mut lines = out.lines().filter_map(|line| line.split_once(' '));
        let said = lines.find(|line| line.0 == name).unwrap().1.trim();
        assert!(said.starts_with(prospect), "{name} {said}");
    }
}

#[test]
fn check_warns_of_a_field_that_the_assembler_would_refuse() {
    let kestrel = include_str!("../../tests/custom/kestrel.td");
    let text = format!("{kestrel}def LOST : One<\"lost\", 200, (not $rs1)>;\n");
    let (status, _, err) = on_file("check", &text);
    assert_eq!((status, err.matches("warning:").count()), (0, 1), "{err}");
    assert!(err.contains("the bits of `LOST` do not follow"), "{err}");
}

#[test]
fn merging_lui_and_addi_is_refused_on_rv64() {
    let (status, out, err) = on_file(
        "check",
        "include \"sifive-u74.td\"\n\
         def Merge : Rewrite<(ADDI (LUI $hi), $lo), (LI (add (shl $hi, 12), $lo))>;\n",
    );
    assert_eq!((status, &*out), (1, ""));
    for part in [
        "the rule `Merge` is wrong",
        "mine.td:2:5",
        "$hi = 0x80000, $lo = 0",
    ] {
        assert!(err.contains(part), "{err}");
    }
}

#[test]
fn check_takes_a_chip() {
    let (status, out, _) = tdopt(&["check", "pisa.td"]);
    assert!(
        status == 0 && out.starts_with("pisa is a valid chip: PISA"),
        "{out}"
    );
    let unsummarized = include_str!("../pisa.td").replace("let Summary", "// let Summary");
    assert_eq!(on_file("check", &unsummarized).1, "mine is a valid chip\n");
}

#[test]
fn records_prints_json_of_any_tablegen() {
    let (status, out, _) = on_file("records", "def Answer { int Value = !mul(6, 7); }");
    let json: serde_json::Value = serde_json::from_str(&out).unwrap();
    assert_eq!((status, json["Answer"]["Value"].as_i64()), (0, Some(42)));
}

#[test]
fn a_file_that_is_missing_or_is_no_description_is_bad_input() {
    for (status, out, err) in [
        tdopt(&["check", "missing.td"]),
        tdopt(&["records", "Cargo.toml"]),
        on_file("check", ""),
    ] {
        assert!(
            status == 1 && out.is_empty() && err.starts_with("error: "),
            "{err}"
        );
    }
}

#[test]
fn a_toolchain_that_cannot_be_used_is_explained() {
    for (arguments, expected, cause) in [
        (&["rv32im.td", "--run", "emulator {}"][..], 2, "--against"),
        (&["rv32im.td", "--against", ""], 2, "it names no program"),
        (
            &["rv32im.td", "--against", "gcc", "--run", "emulator"],
            2,
            "write {} where",
        ),
        (&["pisa.td", "--against", "gcc"], 2, "pisa is a chip"),
        (
            &["rv32im.td", "--against", "./missing -O2"],
            1,
            "cannot run ./missing",
        ),
    ] {
        let (status, _, err) = tdopt(&[&["check"], arguments].concat());
        assert!(status == expected && err.contains(cause), "{err}");
    }
}
