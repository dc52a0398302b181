//! `tdopt cc` on the link of clang's `-flto` builds.

use crate::toolchain_cc::{MACHINES, compilers, project, run};
use crate::toolchain_lto::{linked, reports};
use std::path::Path;

const HEADER: &str = r#"int printf(const char *, ...), sum(int *, short *, int), wrapped(int), chosen(void), answer(void);
int a(int), b(int);
#define PART(name) \
    __attribute__((constructor)) static void start(void) { printf(name " "); } \
    __attribute__((used, section("parts"))) static const char *const part = name;
"#;

/// What it prints shows the order of the objects, and which definition each name got.
const PROGRAM: [(&str, &str); 8] = [
    ("all.h", HEADER),
    (
        "main.c",
        r#"#include "all.h"
PART("main")
extern const char *const __start_parts[], *const __stop_parts[];
extern int listed[];
int __real_wrapped(int), table[40], counter;
int __wrap_wrapped(int x) { return __real_wrapped(x) + 100; }
__attribute__((weak)) int chosen(void) { return 1; }
__asm__(".pushsection .data; .balign 4; .globl from_assembly; from_assembly: .4byte 42; .popsection");
int main(int count, char **words) {
    short last;
    for (int i = 0; i < 40; i++) table[i] = i * count;
    for (const char *const *at = __start_parts; at < __stop_parts; at++) printf("%s,", *at);
    __atomic_fetch_add(&counter, count, __ATOMIC_SEQ_CST);
    printf(" %d %d %d %d", sum(table, &last, 39 + count), wrapped(count), chosen(), answer());
    printf(" %d %d %d %d\n", a(count), b(count), counter, listed[0]);
}
"#,
    ),
    (
        "sum.c",
        r#"#include "all.h"
PART("sum")
__attribute__((used, retain, section(".listed"))) int entry = 5;
__attribute__((noinline)) int sum(int *p, short *q, int n) {
    int s = 0; while (n--) { *q = s; s += *p++ * 3; } return s;
}
"#,
    ),
    (
        "native.c",
        r#"#include "all.h"
PART("native")
extern int from_assembly;
__attribute__((used, retain, section(".listed"))) int other_entry = 6;
__attribute__((weak)) int chosen(void) { return 2; }
int answer(void) { return from_assembly; }
"#,
    ),
    (
        "wrapped.c",
        "#include \"all.h\"\nPART(\"wrapped\")\nint wrapped(int x) { return x + 1; }\n",
    ),
    (
        "unused.c",
        "#include \"all.h\"\nPART(\"unused\")\nint unused;\n",
    ),
    (
        "util.c",
        "#include \"all.h\"\n#define TEXT(x) #x\n#define NAMED(x) PART(TEXT(x))\nNAMED(NAME)\n\
         __attribute__((noinline)) int NAME(int x) { return x * FACTOR; }\n",
    ),
    (
        "link.ld",
        "SECTIONS { .listed : { listed = .; *.lto*.o(.listed) *(.listed) } } INSERT AFTER .data;\n",
    ),
];
const LINK: &str = "-O2 -flto -fuse-ld=lld -static main.o native.o util.o out/util.o libparts.a -T link.ld \
    -Wl,--wrap=wrapped,--gc-sections,-z,nostart-stop-gc,--dependency-file=app.d -o app";

/// `main.o` gets the first of the flags, and the other objects with bitcode the second.
fn compile(folder: &Path, clang: &str, flags: [&str; 2]) {
    let [of_main, of_rest] = flags.map(|flags| format!("tdopt cc -- {clang} -O2 {flags} -c"));
    for command in [
        format!("{of_main} main.c"),
        format!("{of_rest} sum.c unused.c util.c -DNAME=a -DFACTOR=3"),
        format!("{of_rest} util.c -DNAME=b -DFACTOR=5 -o out/util.o"),
        format!("{clang} -O2 -c native.c wrapped.c"),
        "llvm-ar-22 rcs libparts.a unused.o wrapped.o sum.o".to_owned(),
    ] {
        run(folder, &command);
    }
}

fn read(folder: &Path, name: &str) -> Vec<u8> {
    std::fs::read(folder.join(name)).unwrap()
}

#[test]
#[ignore = "needs cross gcc, clang-22, lld-22, llvm-22 and qemu-user"]
fn the_new_code_takes_the_place_of_llds_own() {
    let folder = project(&PROGRAM);
    let folder = folder.path();
    for ((machine, _), core) in MACHINES.into_iter().zip(["-g", "-g -mcpu=cortex-a55"]) {
        let [_, clang] = compilers(machine);
        for (kinds, modules) in [
            (["full", "full"], 1),
            (["thin", "thin"], 4),
            (["full", "thin"], 4),
        ] {
            let flags = kinds.map(|kind| format!("{core} -flto={kind}"));
            compile(folder, &clang, [&flags[0], &flags[1]]);
            let seen = || {
                let output = run(folder, &format!("qemu-{machine} app"));
                let place = run(folder, "llvm-symbolizer-22 --basenames --obj=app sum");
                let files =
                    ["", "out"].map(|each| std::fs::read_dir(folder.join(each)).unwrap().count());
                (
                    output,
                    place.contains("sum.c:"),
                    files,
                    String::from_utf8(read(folder, "app.d")),
                )
            };
            let (_, plain) = linked(folder, &format!("-O0 -- {clang} {LINK}"));
            let (before, expected) = (read(folder, "app"), seen());
            assert!(
                expected.0.ends_with(" 2340 102 1 42 3 5 1 5\n") && expected.1,
                "{expected:?}"
            );
            let (is_linked, said) = linked(folder, &format!("-O3 --format json -- {clang} {LINK}"));
            assert!(is_linked, "{said}");
            // lld has a remark on file-scope assembly, under some ABIs.
            let reports = reports(said.strip_suffix(&plain).expect(&said));
            assert_eq!(reports.len(), modules, "{said}");
            let functions = reports.iter().flat_map(|each| each["functions"].as_array());
            assert!(
                functions.flatten().all(|each| each["treatment"] == "whole"),
                "{said}"
            );
            assert!(read(folder, "app") != before);
            assert_eq!(seen(), expected, "{machine} {kinds:?}");
        }
    }
}

const PAIR: [(&str, &str); 2] = [
    (
        "main.c",
        "int sum(int *, int), *volatile table; int _start(int n) { return sum(table, n) + 1; }\n",
    ),
    (
        "sum.c",
        "void note(void) __attribute__((weak));\n__attribute__((noinline)) int sum(int *p, int n) {\n\
         int s = 0; while (n--) s += *p++ * 3; if (note) note(); return s; }\n",
    ),
];
const BARE: &str = "clang-22 --target=riscv32-unknown-elf -march=rv32imc -O2 -flto";
const BARE_LINK: &str = "-fuse-ld=lld -nostdlib main.o sum.o -o app";

#[test]
#[ignore = "needs clang-22 and lld-22"]
fn what_tdopt_cannot_vouch_for_gets_the_plain_link() {
    let folder = project(&PAIR);
    let folder = folder.path();
    run(folder, &format!("{BARE} -c main.c"));
    for (of_sum, of_link, reason) in [
        ("-fsanitize=kcfi", "", "-module-flag=kcfi"),
        (
            "-march=rv32im",
            "",
            "differ in their use of short instructions",
        ),
        (
            "",
            "-Wl,--lto-partitions=2",
            "what --lto-partitions=2 promises",
        ),
        (
            "",
            "-Wl,-mllvm,-align-all-blocks=3",
            "-align-all-blocks=3 promises",
        ),
        ("", "-O0", "easy to debug"),
        (
            "-flto=thin",
            "-Wl,-mllvm,-enable-machine-outliner=never",
            "do not match",
        ),
    ] {
        run(folder, &format!("{BARE} {of_sum} -c sum.c"));
        let link = format!("{BARE} {of_link} {BARE_LINK}");
        run(folder, &link);
        let before = read(folder, "app");
        let (is_linked, said) = linked(folder, &format!("-O3 -- {link}"));
        assert!(
            is_linked && said.starts_with("tdopt: app is not optimized: "),
            "{said}"
        );
        assert!(said.contains(reason) && said.lines().count() == 1, "{said}");
        assert!(read(folder, "app") == before, "{reason}");
        assert_eq!(std::fs::read_dir(folder).unwrap().count(), 6, "{reason}");
    }
}

#[test]
#[ignore = "needs clang-22 and lld-22"]
fn another_linker_or_instruction_set_is_named() {
    let folder = project(&PAIR);
    for (flags, reason) in [
        ("--ld-path=/bin/true", "link with -fuse-ld=lld"),
        (
            "--target=x86_64-linux-gnu -march=x86-64 -fuse-ld=lld",
            "no target fits x86_64",
        ),
    ] {
        let (is_linked, said) = linked(
            folder.path(),
            &format!("-- {BARE} {flags} -nostdlib main.c sum.c"),
        );
        assert!(is_linked && said.contains(reason), "{said}");
    }
}

#[test]
#[ignore = "needs clang-22, lld-22 and llvm-22"]
fn the_options_of_a_function_hold_at_link_time() {
    let folder = project(&PAIR);
    let folder = folder.path();
    run(folder, &format!("{BARE} -c main.c"));
    let link = |flags: &str| {
        run(folder, &format!("{BARE} {flags} -c sum.c"));
        let (is_linked, said) = linked(folder, &format!("-O3 --format json -- {BARE} {BARE_LINK}"));
        assert!(is_linked, "{said}");
        said
    };
    for (flags, expected) in [
        ("", "whole"),
        ("-O0", "untouched"),
        ("-fpatchable-function-entry=2", "untouched"),
    ] {
        let report = reports(&link(flags)).remove(0);
        let mut functions = report["functions"].as_array().unwrap().iter();
        assert_eq!(
            functions.find(|each| each["name"] == "sum").unwrap()["treatment"],
            expected,
            "{flags}"
        );
    }
    let uses_a2 = |flags| {
        link(flags);
        run(folder, "llvm-objdump-22 --disassemble-symbols=sum app").contains("a2,")
    };
    assert_eq!([uses_a2(""), uses_a2("-ffixed-x12")], [true, false]);
}

#[test]
#[ignore = "needs cross g++, clang-22, lld-22 and qemu-user"]
fn exceptions_cross_modules_and_libraries() {
    let thrower = "#include <vector>\nint at(int n) { return std::vector<int>(3, 7).at(n); }\n";
    let catcher = r#"extern "C" int puts(const char *);
struct Guard { ~Guard() { puts("unwound"); } };
int at(int);
int main(int count, char **) {
    try { Guard guard; for (int sum = 0;; count++) sum += at(count); } catch (...) { puts("caught"); }
}
"#;
    let folder = project(&[("at.cpp", thrower), ("main.cpp", catcher)]);
    let folder = folder.path();
    let clang = "clang++-22 --target=aarch64-linux-gnu -O2 -mbranch-protection=standard";
    run(folder, &format!("{clang} -flto=thin -c at.cpp"));
    // A link without `-flto` is known by its objects.
    run(folder, &format!("{clang} -flto -c main.cpp"));
    let link = "-fuse-ld=lld --ld-path=ld.lld-22 -static main.o at.o -o app";
    let (is_linked, said) = linked(folder, &format!("-O3 --format json -- {clang} {link}"));
    assert!(is_linked && reports(&said).len() == 2, "{said}");
    assert_eq!(run(folder, "qemu-aarch64 app"), "unwound\ncaught\n");
}

#[test]
#[ignore = "needs clang-22 and lld-22"]
fn a_link_keeps_its_errors_and_warnings() {
    for (call, links, message) in [
        ("missing();", false, "undefined symbol: missing"),
        (
            "__asm__(\"nonsense\");",
            false,
            "unrecognized instruction mnemonic",
        ),
        ("unwise();", true, "better not"),
    ] {
        let source = format!(
            "void missing(void), unwise(void) __attribute__((weak, warning(\"better not\")));\n\
             int _start(int *p, int n) {{ int s = 0; while (n--) s += *p++; {call} return s; }}\n"
        );
        let folder = project(&[("main.c", &source)]);
        let link = |level| {
            let command = format!("{level} -- {BARE} -fuse-ld=lld -nostdlib main.c");
            linked(folder.path(), &command)
        };
        let (is_linked, said) = link("-O3");
        assert!(is_linked == links && said.contains(message), "{said}");
        assert_eq!(said, link("-O0").1);
    }
}
