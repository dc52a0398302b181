//! `tdopt cc` on the link of gcc's `-flto` builds.

use crate::toolchain_cc::{MACHINES, compilers, project, run};
use std::path::Path;

const LINKED: [(&str, &str); 4] = [
    (
        "main.c",
        r#"int printf(const char *, ...), sum(int *, short *, int), plain(int), wrapped(int), __real_wrapped(int);
int __wrap_wrapped(int x) { return __real_wrapped(x) + 100; }
int __real_plain(int);
int __wrap_plain(int x) { return __real_plain(x) + 100; }
int table[40];
short last;
int main(int count, char **words) {
    for (int i = 0; i < 40; i++) table[i] = i * count;
    printf("%d %d %d\n", sum(table, &last, 39 + count), plain(count), wrapped(count));
}
"#,
    ),
    (
        "sum.c",
        "__attribute__((noinline)) int sum(int *p, short *q, int n) {\n\
         int s = 0; while (n--) { *q = s; s += *p++ * 3; } return s; }\n",
    ),
    ("wrapped.c", "int wrapped(int x) { return x + 1; }\n"),
    ("plain.c", "int plain(int x) { return x * 7; }\n"),
];
const LINK: &str =
    "-static main.o plain.o libparts.a -Wl,--wrap=wrapped,--wrap=plain,--gc-sections -o app";

/// Objects for [`LINK`], of which `plain.o` has no bytecode. `sum.o` is a member of the archive.
fn compile_for_link(folder: &Path, gcc: &str, flags_of_sum: &str) {
    for command in [
        format!("tdopt cc -- {gcc} -O2 -g -flto -c main.c wrapped.c"),
        format!("{gcc} -flto {flags_of_sum} -c sum.c"),
        format!("{gcc} -c plain.c"),
        format!("{gcc}-ar rcs libparts.a wrapped.o sum.o"),
    ] {
        run(folder, &command);
    }
}

/// Whether a `tdopt cc` succeeds, and what it says. It must leave no temporary file.
pub(crate) fn linked(folder: &Path, arguments: &str) -> (bool, String) {
    // For parallel jobs gcc writes a makefile, and quotes no path in it.
    let temporary = folder.join(match arguments.contains("-flto=2") {
        true => "temporary",
        false => "it's, a \"folder\"",
    });
    std::fs::create_dir(&temporary).unwrap();
    let done = crate::tdopt()
        .arg("cc")
        .args(arguments.split_whitespace())
        .env("TMPDIR", &temporary)
        .current_dir(folder)
        .output()
        .unwrap();
    std::fs::remove_dir(temporary).unwrap();
    let said = String::from_utf8_lossy(&done.stderr).into_owned();
    (done.status.success(), said)
}

/// The JSON of each part of a link that said nothing else.
pub(crate) fn reports(said: &str) -> Vec<serde_json::Value> {
    let each = serde_json::Deserializer::from_str(said).into_iter();
    each.collect::<Result<_, _>>().expect(said)
}

#[test]
#[ignore = "needs cross gcc and qemu-user"]
fn link_time_code_is_optimized_in_every_partition() {
    let folder = project(&LINKED);
    let folder = folder.path();
    for (machine, _) in MACHINES {
        let [gcc, _] = compilers(machine);
        compile_for_link(folder, &gcc, "-O2 -g");
        for flags in [
            "",
            "-O2 -flto -pipe -g",
            "-flto -flto-partition=none",
            "-flto=2 -flto-partition=max",
        ] {
            run(folder, &format!("{gcc} {flags} {LINK}"));
            let before = std::fs::read(folder.join("app")).unwrap();
            let output = || run(folder, &format!("qemu-{machine} app"));
            // Whether `--wrap` reaches a call within the bytecode depends on the partitions.
            let expected = output();
            assert!(expected.starts_with("2340 107 "), "{expected}");
            let command = format!("-O3 --format json -- {gcc} {flags} {LINK}");
            let (is_linked, said) = linked(folder, &command);
            assert!(is_linked, "{command}: {said}");
            let reports = reports(&said);
            let functions = reports.iter().flat_map(|each| each["functions"].as_array());
            let whole = functions
                .flatten()
                .filter(|each| each["treatment"] == "whole");
            let names = Vec::from_iter(whole.filter_map(|each| each["name"].as_str()));
            for name in ["main", "sum"] {
                assert!(
                    names.iter().any(|each| each.starts_with(name)),
                    "{command}: {said}"
                );
            }
            assert_eq!(reports.len() > 1, flags.ends_with("max"), "{command}");
            assert!(std::fs::read(folder.join("app")).unwrap() != before);
            assert_eq!(output(), expected, "{command}");
        }
    }
}

#[test]
#[ignore = "needs cross gcc"]
fn the_options_of_each_object_hold_at_link_time() {
    let folder = project(&LINKED);
    let (folder, [gcc, _]) = (folder.path(), compilers("riscv64"));
    let link = format!("{gcc} -O2 -flto=2 -flto-partition=max {LINK}");
    for (flags, reason) in [
        ("-O2 -fzero-call-used-regs=used", "clears registers"),
        (
            "-O2 -fpatchable-function-entry=2",
            "lets functions be replaced",
        ),
        ("", "-O0 asks for code that is easy to debug"),
    ] {
        compile_for_link(folder, &gcc, flags);
        run(folder, &link);
        let before = std::fs::read(folder.join("app")).unwrap();
        let (is_linked, said) = linked(folder, &format!("-- {link}"));
        let start = "tdopt: app is not optimized: in libparts.a@";
        assert!(
            is_linked && said.starts_with(start) && said.contains(reason),
            "{said}"
        );
        assert_eq!(said.lines().count(), 1, "{said}");
        assert!(std::fs::read(folder.join("app")).unwrap() == before);
    }
    for (flags, word, expected) in [
        ("", " type=", true),
        ("-fno-strict-aliasing", " type=", false),
        ("", " tail-calls", true),
        ("-fno-optimize-sibling-calls", " tail-calls", false),
        ("-ffixed-t3", " reserved=t3", true),
    ] {
        compile_for_link(folder, &gcc, &format!("-O2 {flags}"));
        run(
            folder,
            &format!("tdopt cc --schedule -- {gcc} -save-temps {LINK}"),
        );
        let text = std::fs::read_to_string(folder.join("app.ltrans0.ltrans.s")).unwrap();
        assert_eq!(text.contains(word), expected, "{flags}: {text}");
    }
    run(
        folder,
        &format!("tdopt cc -- {gcc} -O2 -flto -r sum.o -o joined.o"),
    );
    let (is_linked, said) = linked(folder, &format!("-- {gcc} joined.o {LINK}"));
    assert!(
        is_linked && said.contains("joined.o does not record the options"),
        "{said}"
    );
}

#[test]
#[ignore = "needs cross gcc"]
fn a_link_keeps_its_errors() {
    let [gcc, _] = compilers("riscv64");
    for (body, message) in [
        ("missing();", "undefined reference to `missing'"),
        ("__asm__(\"nonsense\");", "unrecognized opcode `nonsense'"),
        ("forbidden();", "declared with attribute error: never"),
    ] {
        let source = format!(
            "void missing(void), forbidden(void) __attribute__((error(\"never\")));\nint main(void) {{ {body} }}\n"
        );
        let folder = project(&[("main.c", &source)]);
        let (is_linked, said) = linked(folder.path(), &format!("-- {gcc} -O2 -flto main.c"));
        assert!(!is_linked && said.matches(message).count() == 1, "{said}");
    }
}
