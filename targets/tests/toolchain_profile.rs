//! From a program under qemu to a profile, and from that to new code.

use serde_json::Value;
use std::path::Path;
use std::process::{Command, Output};

const GCC: &str = "riscv64-unknown-elf-gcc -march=rv32imc -mabi=ilp32 -O2 -nostdlib -mno-relax";
const PROGRAM: &str = r#"
int values[1000], idle(int);

__attribute__((noipa)) int busy(int n) {
  int sum = 0;
  for (int i = 0; i < n; i++) sum += values[i] ^ i;
  return sum;
}

__attribute__((noipa)) int idle(int n) { return values[n] * 77; }

int main(void) { return busy(1000) == 499500 ? 0 : idle(1) + 1; }

__asm__(".text; .globl _start; _start: call main; li a7, 93; ecall");
"#;

fn attempt(folder: &Path, command: &str) -> Output {
    let mut words = command.split_whitespace();
    let mut program = Command::new(words.next().unwrap().replace("tdopt", crate::TDOPT));
    program.args(words).current_dir(folder).output().unwrap()
}

/// What a command that must succeed says on standard error.
fn run(folder: &Path, command: &str) -> String {
    let done = attempt(folder, command);
    let said = String::from_utf8_lossy(&done.stderr).into_owned();
    assert!(done.status.success(), "{command}: {said}");
    said
}

fn assert_refused(folder: &Path, command: &str, cause: &str) {
    let done = attempt(folder, command);
    let said = String::from_utf8_lossy(&done.stderr);
    assert!(!done.status.success() && said.contains(cause), "{said}");
}

/// A folder with `f.c`, the program `mapped`, its `trace` and the profile `p`.
fn trained() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let at = folder.path();
    std::fs::write(at.join("f.c"), PROGRAM).unwrap();
    run(
        at,
        &format!("tdopt cc -O3 --profile-generate -- {GCC} f.c -o mapped"),
    );
    run(at, "qemu-riscv32 -singlestep -d exec,nochain -D log mapped");
    let log = std::fs::read_to_string(at.join("log")).unwrap();
    let addresses = Vec::from_iter(log.lines().filter_map(|line| line.split('/').nth(1)));
    std::fs::write(at.join("trace"), addresses.join("\n")).unwrap();
    run(at, "tdopt profile mapped trace -o p");
    folder
}

fn heat_of(folder: &Path, name: &str) -> Value {
    let command = format!("tdopt cc -O3 --profile-use p --format json -- {GCC} f.c -o tuned");
    let report: Value = serde_json::from_str(&run(folder, &command)).unwrap();
    run(folder, "qemu-riscv32 tuned");
    let mut functions = report["functions"].as_array().unwrap().iter();
    functions.find(|each| each["name"] == name).unwrap()["profile"].clone()
}

#[test]
#[ignore = "needs the RISC-V gcc and qemu-user"]
fn a_trace_tells_hot_from_cold_until_a_function_changes() {
    let folder = trained();
    let at = folder.path();
    assert_eq!([heat_of(at, "busy"), heat_of(at, "idle")], ["hot", "cold"]);
    let edited = PROGRAM.replace(
        "sum += values[i] ^ i",
        "if (values[i]) idle(i); else sum += i",
    );
    std::fs::write(at.join("f.c"), edited.replace("idle", "spare")).unwrap();
    assert_eq!(
        [heat_of(at, "busy"), heat_of(at, "spare")],
        ["changed", "absent"]
    );
}

#[test]
#[ignore = "needs the RISC-V gcc and qemu-user"]
fn the_simulator_writes_the_profile_of_a_full_trace() {
    let folder = trained();
    let at = folder.path();
    run(at, "tdopt run mapped --profile q");
    let [traced, simulated] =
        ["p", "q"].map(|name| std::fs::read_to_string(at.join(name)).unwrap());
    assert_eq!(simulated, traced);
    run(at, &format!("{GCC} f.c -o plain"));
    assert_refused(at, "tdopt run plain --profile q", "has no map");
    assert_refused(at, "tdopt run mapped --profile mapped", "will not write");
}

#[test]
#[ignore = "needs the RISC-V gcc and qemu-user"]
fn an_analysis_shows_what_was_measured() {
    let folder = trained();
    let at = folder.path();
    run(at, &format!("{GCC} -S f.c"));
    run(
        at,
        "tdopt analyze f.s --profile-use p --functions busy,idle -o out.json",
    );
    let analysis: Value =
        serde_json::from_slice(&std::fs::read(at.join("out.json")).unwrap()).unwrap();
    let [busy, idle] = [0, 1].map(|place| &analysis["functions"][place]);
    assert_eq!([&busy["calls"], &idle["calls"]], [1, 0]);
    assert!(busy["share"].as_f64() > Some(0.99), "{busy}");
    let blocks = busy["blocks"].as_array().unwrap().iter();
    assert_eq!(
        blocks.map(|each| each["runs"].as_u64()).max(),
        Some(Some(1000))
    );
    let text = attempt(at, "tdopt analyze f.s --profile-use p").stdout;
    let text = String::from_utf8_lossy(&text);
    assert!(
        text.contains("profile   cold, 0 calls") && text.contains(", 1000 runs"),
        "{text}"
    );
    let page = run(
        at,
        &format!("tdopt cc --profile-use p --format html -- {GCC} -c f.c"),
    );
    assert!(page.contains(r#""heat":{"calls":1,"#));
}

#[test]
#[ignore = "needs the RISC-V gcc and qemu-user"]
fn a_map_does_not_change_what_is_loaded() {
    let folder = trained();
    let at = folder.path();
    run(at, &format!("tdopt cc -O3 -- {GCC} f.c -o plain"));
    let image = |name: &str| {
        run(
            at,
            &format!("riscv64-unknown-elf-objcopy -O binary {name} image"),
        );
        std::fs::read(at.join("image")).unwrap()
    };
    assert_eq!(image("plain"), image("mapped"));
    assert_refused(at, "tdopt profile plain trace -o q", "has no map");
}

#[test]
#[ignore = "needs the RISC-V gcc and qemu-user"]
fn wrong_traces_and_profiles_are_refused() {
    let folder = trained();
    let at = folder.path();
    for (trace, cause) in [
        ("80000000\n", "another program"),
        ("10\nhello\n", "bad:2"),
        ("10\r14\r", "carriage return"),
        (",10\n", "column 1"),
    ] {
        std::fs::write(at.join("bad"), trace).unwrap();
        assert_refused(at, "tdopt profile mapped bad -o q", cause);
    }
    let profile = std::fs::read_to_string(at.join("p")).unwrap();
    for (text, cause) in [
        (&profile[..profile.len() / 2], "truncated"),
        (&profile.replace("profile 1", "profile 9"), "version 9"),
    ] {
        std::fs::write(at.join("bad"), text).unwrap();
        assert_refused(
            at,
            &format!("tdopt cc --profile-use bad -- {GCC} -c f.c"),
            cause,
        );
    }
}

#[test]
#[ignore = "needs the RISC-V gcc"]
fn functions_marked_no_reorder_keep_their_order() {
    let folder = tempfile::tempdir().unwrap();
    let at = folder.path();
    let program = r#"volatile int v;
        #define F __attribute__((noinline, no_reorder)) int
        F first(void) { return v; }
        F cold(void) { return v * 3; }
        F leaf(void) { return v * 5; }
        F busy(void) { for (int i = 0; i < 200; i++) leaf(); return v ? cold() + first() : 0; }
        int main(void) { return busy(); }
        __asm__(".text; .globl _start; _start: call main; li a7, 93; ecall");"#;
    std::fs::write(at.join("f.c"), program).unwrap();
    let gcc = format!("{GCC} -ffunction-sections f.c -o f");
    run(at, &format!("tdopt cc --profile-generate -- {gcc}"));
    run(at, "tdopt run f --profile p");
    run(at, &format!("tdopt cc --profile-use p -- {gcc}"));
    let listed = attempt(at, "riscv64-unknown-elf-nm -n -j f").stdout;
    let (listed, marked) = (
        String::from_utf8(listed).unwrap(),
        ["first", "cold", "leaf", "busy"],
    );
    let order = Vec::from_iter(listed.lines().filter(|name| marked.contains(name)));
    assert_eq!(order, marked);
}
