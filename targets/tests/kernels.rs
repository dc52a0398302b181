//! The comments of hand-written kernels, and those of gcc's `-dP`.

/// The status, standard output and standard error of a command on the files `a.s` and `b.s`.
fn tdopt(command: &str, files: &[&str]) -> (i32, String, String) {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in ["a.s", "b.s"].iter().zip(files) {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    let done = crate::tdopt()
        .current_dir(&folder)
        .args(command.split_whitespace())
        .output()
        .unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (
        done.status.code().unwrap(),
        text(done.stdout),
        text(done.stderr),
    )
}

fn optimized(options: &str, text: &str) -> String {
    let (status, out, said) = tdopt(&format!("opt a.s {options}"), &[text]);
    assert_eq!((status, said.as_str()), (0, ""));
    out
}

fn function(name: &str, body: &str) -> String {
    format!("\t.globl {name}\n{name}:\n{body}\tret\n")
}

/// A load that nothing reads, which stays unless it is known not to be volatile.
fn dead_load(offset: u32) -> String {
    format!("\tlw t0, {offset}(a0)\n\tli t0, 0\n")
}

fn has_load(text: &str, offset: u32) -> bool {
    text.contains(&format!(", {offset}(a0)"))
}

#[test]
fn no_volatile_holds_for_one_function() {
    let text = function("f", &dead_load(4))
        + "# tdopt: no-volatile\n"
        + &function("g", &dead_load(8))
        + &function("h", &dead_load(12))
        + &function("i", &format!("\t# tdopt: no-volatile\n{}", dead_load(16)));
    for level in ["-O1", "-O2"] {
        let out = optimized(level, &text);
        let kept = [4, 8, 12, 16].map(|offset| has_load(&out, offset));
        assert_eq!(kept, [true, false, true, false], "{out}");
        assert_eq!(tdopt("verify a.s b.s", &[&text, &out]).0, 0);
        let unvouched = text.replace("tdopt:", "");
        assert_eq!(tdopt("verify a.s b.s", &[&unvouched, &out]).0, 1);
        assert!(has_load(&optimized(level, &out), 12));
    }
}

#[test]
fn nothing_enters_or_leaves_a_region() {
    let (begin, end) = (
        "\t# tdopt: begin no-volatile\n",
        "\t# tdopt: end no-volatile\n",
    );
    let (fill, ring) = ("\tlw a2, 20(a0)\n\tsw a2, 24(a0)\n", "\tsw a1, 28(a0)\n");
    let body = [
        &dead_load(4),
        begin,
        &dead_load(8),
        fill,
        end,
        ring,
        &dead_load(12),
    ]
    .concat();
    let text = function("f", &body);
    let out = optimized("", &text);
    assert_eq!(
        [4, 8, 12].map(|offset| has_load(&out, offset)),
        [true, false, true],
        "{out}"
    );
    let places =
        ["4(a0)", begin, "20(a0)", "24(a0)", end, ring].map(|line| out.find(line).unwrap());
    assert!(places.is_sorted(), "{out}");
    assert_eq!(tdopt("verify a.s b.s", &[&text, &out]).0, 0);
}

#[test]
fn a_reserved_register_is_left_alone_in_its_function() {
    let body = |value| format!("\tli t3, {value}\n\tli t3, 1\n");
    let text = "# tdopt: reserve t3, t4\n".to_owned()
        + &function("f", &body(77))
        + &function("g", &body(88));
    let out = optimized("", &text);
    assert!(out.contains("77") && !out.contains("88"), "{out}");
}

/// Whether the second load, which goes through `a1`, gets ahead of the store through `a0`.
fn overtakes(comments: &str, before: &str, after: &str) -> bool {
    let copy = "\tlw t0, 0(a1)\n\tsw t0, 40(a0)\n\tlw t1, 44(a1)\n\tsw t1, 4(a0)\n";
    let text = comments.to_owned() + &function("f", &[before, copy, after].concat());
    let out = optimized("--schedule", &text);
    out.find("44(").unwrap() < out.find("40(").unwrap()
}

#[test]
fn no_alias_follows_pointers_only_through_sums() {
    const BOTH: &str = "# tdopt: no-volatile\n# tdopt: no-alias a0, a1\n";
    assert!(overtakes(BOTH, "", ""));
    assert!(!overtakes("# tdopt: no-volatile\n", "", ""));
    assert!(!overtakes("# tdopt: no-alias a0, a1\n", "", ""));
    for (before, after, expected) in [
        (
            "\tslli a2, a2, 2\n\tadd a1, a2, a1\n\tsub a0, a0, a2\n",
            "",
            true,
        ),
        ("\tmv a2, a0\n\tmv a0, a1\n\tmv a1, a2\n", "", true),
        (
            "1:\n",
            "\tadd a0, a0, a3\n\tadd a1, a1, a3\n\tbne a1, a2, 1b\n",
            true,
        ),
        ("\tadd a1, a0, a2\n", "", false),
        ("\tlw a1, 0(a1)\n", "", false),
        ("\tsub a3, a2, a1\n\tadd a1, a1, a3\n", "", false),
        (
            "\tsub a3, a0, a1\n\tsw a3, 0(sp)\n\tlw a3, 0(sp)\n\tadd a1, a1, a3\n",
            "",
            false,
        ),
        ("\tbeqz a2, 1f\n\tadd a1, a0, a2\n1:\n", "", false),
        ("1:\n", "\tadd a1, a0, a3\n\tbne a1, a2, 1b\n", false),
        ("\tcall g\n", "", false),
    ] {
        assert_eq!(overtakes(BOTH, before, after), expected, "{before}{after}");
    }
}

#[test]
fn mistakes_in_comments_are_explained() {
    let mut text = String::new();
    for (command, body) in [
        ("opt a.s", "# tdopt: no-alias a0\n"),
        ("opt a.s", "# tdopt: no-alias a0, b1\n"),
        (
            "opt a.s",
            "# tdopt: no-alias a0, a1\n# tdopt: no-alias a2, a3\n",
        ),
        ("opt a.s", "# tdopt: begin no-volatile\n"),
        ("opt a.s", "# tdopt: end no-volatile\n"),
        ("opt a.s", "# tdopt: novolatile\n"),
        ("opt a.s", "\tnop # tdopt: off\n"),
        ("opt a.s", "\tret\n# tdopt: no-volatile\n\t.size f, .-f\n"),
        ("verify a.s a.s", "# tdopt: no-alias a0, a1\n"),
    ] {
        let (status, _, said) = tdopt(command, &[&function("f", body)]);
        text += &format!("{body}status {status}: {said}\n");
    }
    insta::assert_snapshot!(text);
    let late = function("f", &format!("{}# tdopt: no-volatile\n", dead_load(4)));
    let (_, out, said) = tdopt("opt a.s --report", &[&late]);
    assert!(
        out == late && said.contains("after its first instruction"),
        "{said}"
    );
}

#[test]
fn only_an_access_that_gcc_describes_as_plain_is_free() {
    let load =
        |memory: &str| format!("#(insn 5 4 6 (set (reg:SI 5 t0)\n#        {memory}) 1 {{move}}\n");
    let (plain, volatile) = (
        load("(mem:SI (reg/v:SI 10 a0))"),
        load("(mem/v/c:SI (reg:SI 10 a0))"),
    );
    for (comments, is_free) in [
        (plain.clone(), true),
        (plain.clone() + "\t.loc 1 2 3\n", true),
        (String::new(), false),
        (volatile.clone(), false),
        (load("(mem/s/v:SI (reg:SI 10 a0))"), false),
        (
            load("(unspec_volatile:SI [(mem:SI (reg:SI 10 a0))] 3)"),
            false,
        ),
        (
            plain.clone() + "#        (mem/v:SI (reg:SI 10 a0))\n",
            false,
        ),
        (
            load("(mem:SI [0 \"_list:REG_\"])") + "#    (mem/v:SI (reg:SI 10 a0))\n",
            false,
        ),
        (
            load("(const_int 0)") + "#     (expr_list:REG_EQUIV (mem:SI (reg:SI 10 a0))\n",
            false,
        ),
        (plain.clone() + &volatile, false),
        (plain.clone() + "\tmv a1, a2\n", false),
        (plain.clone() + "\t.word 0x13\n", false),
    ] {
        let out = optimized(
            "-O1 --assume no-barriers",
            &function("f", &(comments.clone() + &dead_load(4))),
        );
        assert_eq!(!has_load(&out, 4), is_free, "{comments}");
    }
}

#[test]
fn only_a_local_that_the_compiler_calls_plain_is_private() {
    let is_kept = |fact: &str| {
        let body = format!(
            "\taddi sp, sp, -16\n\tsw a0, 12(sp){fact}\n\tlw a0, 12(sp){fact}\n\taddi sp, sp, 16\n"
        );
        optimized("", &(function("f", &body) + "\t.ident \"GCC: 12\"\n")).contains("\tlw")
    };
    assert!(is_kept("") && is_kept(" # tdopt-fact: volatile") && !is_kept(" # tdopt-fact: local"));
}
