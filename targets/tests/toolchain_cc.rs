//! `tdopt cc` before real compilers.

use crate::TDOPT;
use std::path::Path;
use std::process::Command;

/// Each machine, with an architecture that has no short instructions.
pub(crate) const MACHINES: [(&str, &str); 2] = [("riscv64", "rv64g"), ("aarch64", "armv8-a")];

/// The standard output of a command that must succeed without a word. `tdopt` is the one just built.
pub(crate) fn run(folder: &Path, command: &str) -> String {
    let mut words = command.split_whitespace();
    let program = words.next().unwrap().replace("tdopt", TDOPT);
    let done = Command::new(program)
        .args(words)
        .current_dir(folder)
        .output()
        .unwrap();
    let said = String::from_utf8_lossy(&done.stderr);
    assert!(
        done.status.success() && said.is_empty(),
        "{command}: {said}"
    );
    String::from_utf8_lossy(&done.stdout).into_owned()
}

/// The report of a `tdopt cc` that must say nothing else.
fn reported(folder: &Path, arguments: &str) -> serde_json::Value {
    let done = crate::tdopt()
        .args(["cc", "--format", "json"])
        .args(arguments.split_whitespace())
        .current_dir(folder)
        .output()
        .unwrap();
    let said = String::from_utf8_lossy(&done.stderr);
    serde_json::from_str(&said).expect(&said)
}

pub(crate) fn project(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("out")).unwrap();
    for (name, text) in files {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    folder
}

pub(crate) fn compilers(machine: &str) -> [String; 2] {
    [
        format!("{machine}-linux-gnu-gcc"),
        format!("clang-22 --target={machine}-linux-gnu"),
    ]
}

#[test]
#[ignore = "needs cross gcc, clang-22 and qemu-user"]
fn a_driver_keeps_every_access_in_order() {
    let folder = project(&[
        ("driver.c", include_str!("cc/driver.c")),
        ("device.c", include_str!("cc/device.c")),
    ]);
    let run = |command: String| run(folder.path(), &command);
    for (machine, architecture) in MACHINES {
        let [gcc, clang] = compilers(machine);
        run(format!("{gcc} -c device.c"));
        for compiler in [&gcc, &clang] {
            let trace = |launcher: &str| {
                run(format!(
                    "{launcher} {compiler} -O2 -march={architecture} -c driver.c"
                ));
                run(format!("{gcc} -static driver.o device.o -o driver"));
                run(format!("qemu-{machine} driver"))
            };
            let expected = trace("");
            assert!(expected.lines().count() > 50, "{expected}");
            for level in ["-O1", "-O2", "-O3", "-Os"] {
                for assumption in ["", "--assume no-barriers"] {
                    let launcher = format!("tdopt cc {level} {assumption} --");
                    assert_eq!(trace(&launcher), expected, "{launcher} {compiler}");
                }
            }
            // What the compiler marks as volatile holds even against a false assumption.
            assert_eq!(trace("tdopt cc --assume no-volatile --"), expected);
            // Without the facts the driver does tempt the optimizer, and the trace shows it.
            let core = if machine == "riscv64" {
                "sifive-u74"
            } else {
                "cortex-a55"
            };
            run(format!("{compiler} -O2 -march={architecture} -S driver.c"));
            run(format!(
                "tdopt opt --target {core} --assume no-volatile driver.s -o driver.s"
            ));
            run(format!(
                "{compiler} -march={architecture} -Wno-unused-command-line-argument -c driver.s"
            ));
            run(format!("{gcc} -static driver.o device.o -o driver"));
            assert_ne!(run(format!("qemu-{machine} driver")), expected);
        }
    }
}

const MAIN: &str = r#"#include <stdio.h>
#include "value.h"
int kernel(int *), plain(int *);
int main(void) { int x = VALUE; printf("%d %d\n", kernel(&x), plain(&x)); }
"#;

const KERNEL: &str = "# tdopt: abi\n\t.globl kernel\nkernel:\n\tlw a0, 0(a0)\n\taddi a0, a0, VALUE\n\tli a1, 5\n\tret\n";

/// The name of each file in `out`, with the text of those that list dependencies.
fn products(folder: &Path) -> Vec<(String, String)> {
    let mut found = Vec::new();
    for entry in std::fs::read_dir(folder.join("out")).unwrap() {
        let path = entry.unwrap().path();
        let is_text = path.extension().is_some_and(|ending| ending == "d");
        let text = is_text.then(|| std::fs::read_to_string(&path).unwrap());
        found.push((path.display().to_string(), text.unwrap_or_default()));
        std::fs::remove_file(path).unwrap();
    }
    found.sort();
    found
}

#[test]
#[ignore = "needs cross gcc, clang-22, llvm-22 and qemu-user"]
fn the_compilers_other_files_and_debug_names_stay() {
    let folder = project(&[
        ("main.c", MAIN),
        ("value.h", "#define VALUE 20\n"),
        ("kernel.S", &format!("#include \"value.h\"\n{KERNEL}")),
        (
            "plain.s",
            &KERNEL.replace("kernel", "plain").replace("VALUE", "1"),
        ),
    ]);
    let run = |command: String| run(folder.path(), &command);
    for compiler in compilers("riscv64") {
        for arguments in [
            "-c main.c -MMD -MP -g -gsplit-dwarf -mno-relax --coverage -fstack-usage -Werror -o out/x.y.o",
            "-c kernel.S -MMD -Wa,--noexecstack -Werror -o out/k.o",
            "-c kernel.S -Wp,-MMD,out/k.d -o out/k.o",
            "-S main.c -MMD -o out/m.s",
            "plain.s kernel.S main.c -MMD -Werror -lm -o out/app",
        ] {
            run(format!("{compiler} -O2 {arguments}"));
            let expected = products(folder.path());
            run(format!("tdopt cc -- {compiler} -O2 {arguments}"));
            assert_eq!(products(folder.path()), expected, "{compiler} {arguments}");
        }
        run(format!(
            "tdopt cc -- {compiler} -O2 -g -static main.c kernel.S plain.s -o app"
        ));
        assert_eq!(run("qemu-riscv64 app".to_owned()), "40 21\n");
        let units = run("llvm-dwarfdump-22 --debug-info -r 0 app".to_owned());
        for name in ["main.c", "kernel.S", "plain.s"] {
            assert!(
                units.contains(&format!("(\"{name}\")")),
                "{compiler}: {units}"
            );
        }
        for (function, place) in [("kernel", "kernel.S:5"), ("plain", "plain.s:4")] {
            let code = run(format!(
                "llvm-objdump-22 -l --disassemble-symbols={function} app"
            ));
            let mut from_place = code.lines().skip_while(|line| !line.ends_with(place));
            assert!(
                from_place.nth(1).is_some_and(|line| line.contains("lw")),
                "{code}"
            );
        }
    }
}

#[test]
#[ignore = "needs cross g++, clang-22 and qemu-user"]
fn exceptions_are_caught_through_the_cxx_drivers() {
    let source = r#"extern "C" int printf(const char *, ...);
struct Guard { ~Guard() { printf("unwound "); } };
__attribute__((noinline)) int half(int x) { Guard guard; if (x & 1) throw x; return x / 2; }
int main(int count, char **) { try { return half(count); } catch (int x) { printf("%d\n", x); } }
"#;
    let folder = project(&[("main.cpp", source)]);
    for (machine, _) in MACHINES {
        for compiler in compilers(machine) {
            let compiler = compiler.replace("gcc", "g++").replace("clang", "clang++");
            run(
                folder.path(),
                &format!("tdopt cc -- {compiler} -O2 -static main.cpp -o app"),
            );
            assert_eq!(
                run(folder.path(), &format!("qemu-{machine} app")),
                "unwound 1\n"
            );
        }
    }
}

#[test]
#[ignore = "needs cross gcc and clang-22"]
fn a_hand_written_file_has_the_compilers_extensions_and_not_the_cores() {
    let folder = project(&[("k.s", "# tdopt: abi\nk:\n\taddi a0, a0, 1\n\tret\n")]);
    for compiler in compilers("riscv64") {
        for (architecture, bytes) in [("rv64gc", 4), ("rv64g", 8)] {
            let done = crate::tdopt()
                .args(["cc", "--target", "sifive-u74", "--format", "json", "--"])
                .args(compiler.split(' '))
                .args([&format!("-march={architecture}"), "-c", "k.s"])
                .current_dir(&folder)
                .output()
                .unwrap();
            let report: serde_json::Value = serde_json::from_slice(&done.stderr).unwrap();
            assert_eq!(report["bytes"]["after"], bytes, "{compiler} {architecture}");
        }
    }
}

const WITH_FACTS: &str = "int rare(int);
int f(int *p, short *q, volatile int *device) {
    *q = 1;
    if (__builtin_expect(*device, 0)) return rare(*p) + 1;
    return *p;
}
";

#[test]
#[ignore = "needs cross gcc, clang-22 and ccache"]
fn facts_come_at_every_level_and_from_a_cache() {
    let folder = project(&[("f.c", WITH_FACTS)]);
    let cache = format!("env CCACHE_DIR={}", folder.path().join("cache").display());
    for compiler in MACHINES.iter().flat_map(|machine| compilers(machine.0)) {
        for level in ["-O1", "-O2", "-O3", "-Os"] {
            let compile = |launcher: &str| {
                // Other passes rewrite instructions, which then lose their comments.
                let tdopt = format!("{cache} {TDOPT} cc --schedule");
                run(
                    folder.path(),
                    &format!("{tdopt} -- {launcher} {compiler} {level} -S f.c -o f.s"),
                );
                std::fs::read_to_string(folder.path().join("f.s")).unwrap()
            };
            let text = compile("");
            for fact in [
                "function results=",
                ": volatile",
                ": plain",
                ": arguments=",
                ": taken=",
            ] {
                assert!(
                    text.contains(fact),
                    "{compiler} {level}: no `{fact}` in\n{text}"
                );
            }
            assert_eq!([compile("ccache"), compile("ccache")], [text.clone(), text]);
        }
    }
    let counters = run(folder.path(), &format!("{cache} ccache --print-stats"));
    assert!(!counters.contains("direct_cache_hit\t0"), "{counters}");
}

#[test]
#[ignore = "needs cross gcc, clang-22 and llvm-22"]
fn a_changed_function_keeps_its_variables_unless_they_cannot_be_rewritten() {
    let body = "(int *p, int n) { static int calls; int s = calls++; while (n--) s = s * 3 + *p++ * 9; return s; }\n";
    let folder = project(&[(
        "f.c",
        &format!("int changed{body}int kept{body}").replacen("* 9", "* 7", 1),
    )]);
    for compiler in MACHINES.iter().flat_map(|machine| compilers(machine.0)) {
        for (version, is_rewritten) in [
            ("-gdwarf-3", false),
            ("-gdwarf-4", true),
            ("-gdwarf-5", true),
            ("-g -gdwarf64 -ffunction-sections", false),
        ] {
            run(
                folder.path(),
                &format!("tdopt cc -O3 --functions changed -- {compiler} -O2 {version} -c f.c"),
            );
            if is_rewritten {
                run(folder.path(), "llvm-dwarfdump-22 --verify --quiet f.o");
            }
            let entries = |name| {
                run(
                    folder.path(),
                    &format!("llvm-dwarfdump-22 -c --name={name} f.o"),
                )
            };
            let (changed, kept) = (entries("changed"), entries("kept"));
            let variables = changed.split_once("DW_TAG_formal_parameter").unwrap().1;
            assert!(
                variables.contains("reg") == is_rewritten && changed.contains("DW_OP_addr"),
                "{compiler} {version}: {changed}"
            );
            assert!(
                kept.split_once("DW_TAG_formal_parameter")
                    .unwrap()
                    .1
                    .contains("DW_OP_reg"),
                "{compiler} {version}: {kept}"
            );
        }
    }
}

#[test]
#[ignore = "needs cross gcc and clang-22"]
fn stack_probes_stay() {
    let source = "void use(char *);\nint f(int at) { char big[200000]; big[at] = 1; use(big); return big[5]; }\n\
        int leaf(int n) { char *p = __builtin_alloca(n); use(p); return 0; }\n";
    let folder = project(&[("f.c", source)]);
    for compiler in compilers("aarch64") {
        let probes = |launcher: &str| {
            let command = format!("{launcher} {compiler} -O2 -fstack-clash-protection -S f.c -o -");
            // A probe may come to use a copy of the stack pointer.
            run(folder.path(), &command).matches("r\txzr, [").count()
        };
        let expected = probes("");
        assert!(expected > 0);
        assert_eq!(
            probes("tdopt cc -q -O3 --assume no-volatile --"),
            expected,
            "{compiler}"
        );
    }
}

/// More values than RV32E has registers for, arguments on the stack, and products by constants.
const CROWDED: &str = "static unsigned table[24];
__attribute__((noinline)) unsigned blend(unsigned a, unsigned b, unsigned c, unsigned d, unsigned e,
                                         unsigned f, unsigned g, unsigned h, unsigned *p) {
    for (int i = 0; i < 24; i++) {
        a += p[i] ^ h; b += a >> 3; c ^= b + (b << 2) + (b << 5) + (b << 9); d -= c; e += d >> 1;
        f ^= e; g += f + (f << 4); h ^= g >> 7; p[i] = a ^ e;
    }
    return a ^ b ^ c ^ d ^ e ^ f ^ g ^ h;
}
unsigned total(void) {
    unsigned sum = 1;
    for (unsigned i = 0; i < 9; i++) sum += blend(sum, i, 3, sum >> 2, 5, i << 3, 7, ~i, table);
    return sum;
}
";

/// Exits with the low bits of `total`'s result. RV32E gives the call's number in t0.
const EMBEDDED_START: &str = ".globl _start\n_start: call total\nli t0, 93\necall\n";

#[test]
#[ignore = "needs the RISC-V gcc, clang-22, lld-22 and qemu-user"]
fn rv32e_builds_keep_to_their_registers_and_have_no_multiplier() {
    let folder = project(&[("f.c", CROWDED), ("start.s", EMBEDDED_START)]);
    let flags = "-march=rv32ec -mabi=ilp32e";
    let status = |compiler: &str| {
        // Both assemblers refuse x16 to x31 and `mul` here, and so does this processor.
        run(folder.path(), &format!("{compiler} {flags} -c start.s"));
        run(folder.path(), "ld.lld-22 f.o start.o -o app");
        let mut qemu = Command::new("qemu-riscv32");
        let cpu = "rv32,e=true,i=false,h=false,m=false";
        let done = qemu.args(["-cpu", cpu, "app"]).current_dir(&folder);
        done.status().unwrap().code().unwrap()
    };
    let is_rv32 = |machine: &&&tdopt::Machine| machine.isa.syntax.architecture_prefixes == ["rv32"];
    let named = tdopt::MACHINES.iter().filter(is_rv32);
    let named = named.filter(|machine| machine.core.has_interlocks);
    let choices = Vec::from_iter(named.map(|machine| Some(machine.name())).chain([None]));
    for compiler in ["riscv64-unknown-elf-gcc", "clang-22 --target=riscv32"] {
        run(folder.path(), &format!("{compiler} {flags} -O2 -c f.c"));
        let expected = status(compiler);
        for (name, level) in choices
            .iter()
            .flat_map(|name| [(name, "-O3"), (name, "-Os")])
        {
            let target = name.map_or(String::new(), |name| format!("--target {name}"));
            let line = format!("{level} {target} -- {compiler} {flags} -O2 -c f.c");
            let report = reported(folder.path(), &line);
            assert_eq!(report["target"], name.unwrap_or("ibex-micro"));
            let functions = report["functions"].as_array().unwrap();
            let whole = functions.iter().filter(|each| each["treatment"] == "whole");
            assert_eq!(whole.count(), 2, "{line}: {report}");
            // qemu lacks the custom instructions that these may add.
            if !matches!(name, Some("hazard3" | "cv32e40p-xpulp")) {
                assert_eq!(status(compiler), expected, "{compiler} {name:?} {level}");
            }
        }
    }
}

#[test]
#[ignore = "needs clang-22"]
fn a_core_is_chosen_only_if_the_compiler_may_use_all_of_it() {
    let folder = project(&[("f.c", "int f(int x) { return x + 1; }")]);
    for (flags, expected) in [
        ("riscv32 -march=rv32imac_zba_zbb", "rv32im"),
        ("riscv32 -march=rv32ic", "rv32im"),
        ("riscv32 -march=rv32e -mabi=ilp32e", "ibex-micro"),
        ("riscv32 -march=rv32emc -mabi=ilp32e", "rv32im"),
        ("riscv32 -march=rv32im_xcvmac", "cv32e40p-xpulp"),
        (
            "riscv32 -march=rv32imab_zicsr_zifencei_zbkb_zcb_zcmp",
            "hazard3",
        ),
        ("riscv32 -mcpu=rp2350-hazard3", "hazard3"),
        ("riscv64 -march=rv64imac_zba_zbb", "sifive-u74"),
        ("riscv64 -march=rv64gc", "sifive-u74"),
        ("riscv64 -march=rv64gcv", "sifive-x280"),
        ("riscv64 -march=rv64imac_zve32x", "sifive-x280"),
    ] {
        let line = format!("-- clang-22 --target={flags} -O2 -c f.c");
        let report = reported(folder.path(), &line);
        assert_eq!(report["target"], expected, "{flags}");
    }
}

#[test]
#[ignore = "needs the RISC-V gcc, clang-22, lld-22 and qemu-user"]
fn vector_code_gets_the_whole_treatment_and_prints_the_same() {
    let folder = project(&[("vectors.c", include_str!("cc/vectors.c"))]);
    let fixed_length = "-O3 -march=rv64gcv_zvl256b -mrvv-vector-bits=zvl";
    for (flags, lengths) in [
        ("-O2 -march=rv64gcv", &[128, 1024][..]),
        (fixed_length, &[256]),
    ] {
        let build =
            format!("clang-22 --target=riscv64-linux-gnu {flags} -static -fuse-ld=lld vectors.c");
        let outputs = || {
            let qemu =
                |bits| format!("qemu-riscv64 -cpu rv64,v=true,vext_spec=v1.0,vlen={bits} a.out");
            Vec::from_iter(lengths.iter().map(|bits| run(folder.path(), &qemu(bits))))
        };
        run(folder.path(), &build);
        let expected = outputs();
        for level in ["-O1", "-O2", "-O3", "-Os"] {
            let report = reported(folder.path(), &format!("{level} -- {build}"));
            let functions = report["functions"].as_array().unwrap();
            let others = functions.iter().filter(|each| each["treatment"] != "whole");
            assert_eq!((functions.len(), others.count()), (14, 0), "{report}");
            assert_eq!(outputs(), expected, "{level} {flags}");
        }
    }
}

#[test]
#[ignore = "needs cross gcc and clang-22"]
fn types_have_classes_only_under_strict_aliasing() {
    let source = "int f(int *p, short *q, short x) { *q = x + 1; return *p; }\n";
    let folder = project(&[("f.c", source)]);
    let [gcc, clang] = compilers("riscv64");
    for (compiler, flags, expected) in [
        (&gcc, "-O2", true),
        (&gcc, "-O2 -fno-strict-aliasing", false),
        (&gcc, "-O1", false),
        (&gcc, "-O1 -fstrict-aliasing", true),
        (&clang, "-O2", true),
        (&clang, "-O2 -fno-strict-aliasing", false),
    ] {
        let command = format!("tdopt cc --schedule -- {compiler} {flags} -S f.c -o -");
        let text = run(folder.path(), &command);
        assert_eq!(text.contains(" type="), expected, "{command}: {text}");
    }
}
