//! `tdopt run` on a program with its C library.

use std::process::Command;

/// It tries to read, change and delete `kept.txt`.
const PROGRAM: &str = r#"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int counter = 40;

__attribute__((noipa)) static unsigned churn(unsigned x) {
  for (int i = 0; i < 100000; i++) x = x * 5 + (x >> 7);
  return x;
}

int main(int argc, char **argv) {
  unsigned long before, after;
  __asm__ volatile(".insn i 0x73, 2, %0, x0, -1024" : "=r"(before));
  char *text = calloc(HEAP, 1);
  sprintf(text, "%x %s", churn(1), argv[argc - 1]);
  __asm__ volatile(".insn i 0x73, 2, %0, x0, -1024" : "=r"(after));
  __atomic_fetch_add(&counter, 2, __ATOMIC_SEQ_CST);
  int reached = !!fopen("kept.txt", "r") + !!fopen("kept.txt", "w") + !remove("kept.txt");
  printf("%s %d %d %d\n", text, after - before > 400000, counter, reached);
#ifndef __linux__
  printf("%.3f\n", argc / (7.0 * argc));
#endif
  free(text);
  return 3;
}
"#;

/// Gives its standard output.
fn build_and_run(compiler: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let kept = folder.path().join("kept.txt");
    std::fs::write(&kept, "kept").unwrap();
    std::fs::write(folder.path().join("main.c"), PROGRAM).unwrap();
    let words = Vec::from_iter(compiler.split_whitespace().chain(["-O2", "main.c"]));
    let built = Command::new(words[0])
        .args(&words[1..])
        .current_dir(&folder)
        .status();
    assert!(built.unwrap().success());
    let mut tdopt = crate::tdopt();
    let done = tdopt
        .args(["run", "a.out", "--top", "1", "--", "hello"])
        .current_dir(&folder)
        .output()
        .unwrap();
    let [out, err] = [done.stdout, done.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(done.status.code(), Some(3), "{err}");
    assert_eq!(std::fs::read_to_string(kept).unwrap(), "kept");
    let lines = Vec::from_iter(err.lines());
    assert!(lines.len() == 4 && lines[1].ends_with(" churn"), "{err}");
    out
}

fn expected() -> String {
    let churned = (0..100_000).fold(1u32, |x, _| x.wrapping_mul(5).wrapping_add(x >> 7));
    format!("{churned:x} hello 1 42 0\n")
}

#[test]
#[ignore = "needs the RISC-V gcc and picolibc"]
fn a_semihosted_program_has_soft_float_and_no_files() {
    let output = build_and_run(
        "riscv64-unknown-elf-gcc -march=rv32imac -mabi=ilp32 -DHEAP=999 \
         --specs=picolibc.specs --oslib=semihost --crt0=semihost",
    );
    assert_eq!(output, expected() + "0.143\n");
}

#[test]
#[ignore = "needs gcc for RISC-V Linux"]
fn a_linux_program_has_memory_and_no_files() {
    assert_eq!(
        build_and_run("riscv64-linux-gnu-gcc -static -DHEAP=999999"),
        expected()
    );
}

#[test]
#[ignore = "needs the RISC-V gcc and picolibc"]
fn a_stripped_program_asks_for_memory_that_it_can_reach() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("main.c"), "int main() { return 3; }").unwrap();
    let built = Command::new("riscv64-unknown-elf-gcc")
        .args(["-march=rv32im", "-mabi=ilp32", "-s", "main.c"])
        .args([
            "--specs=picolibc.specs",
            "--oslib=semihost",
            "--crt0=semihost",
        ])
        .current_dir(&folder)
        .status();
    assert!(built.unwrap().success());
    for (options, status, said) in [
        (["--top", "1"], 1, "a stripped file"),
        (["--memory", "0x20000000:64K"], 3, "cycles="),
        (["--memory", "0x20000000:4G"], 2, "beyond the last address"),
        (["--console", "0x100000000"], 2, "beyond the last address"),
    ] {
        let mut tdopt = crate::tdopt();
        tdopt.args(["run", "a.out"]).args(options);
        let done = tdopt.current_dir(&folder).output().unwrap();
        let err = String::from_utf8(done.stderr).unwrap();
        assert!(
            done.status.code() == Some(status) && err.contains(said),
            "{err}"
        );
    }
}
