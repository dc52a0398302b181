//! The simulator on compiled kernels: its cycles against the Verilog's, its output against qemu's.

use crate::linked;
use std::path::{Path, PathBuf};
use std::process::Command;
use tdopt_sim::{DEFAULT_MAX_STEPS, run};
use tdopt_tests::programs::{MAX_STEPS, case_count, generate};
use tdopt_tests::{folder, output_of, target};

const KERNELS: [&str; 4] = ["crc", "matconv", "sha", "sortlist"];
const RV32_GCC: &str = "riscv64-unknown-elf-gcc -march=rv32im -mabi=ilp32";
const RV32_CLANG: &str = "clang-22 --target=riscv32 -march=rv32im -mabi=ilp32 -fno-addrsig";

/// The global pointer is out of reach, since the simulator does not shorten accesses through it.
const LINK: &str = "-Wl,-Ttext=0x80000000,--defsym=__global_pointer$=0x90000000";

/// What a cache miss costs on VexRiscv's Verilog.
const MISS_CYCLES: f64 = 12.0;

fn command(line: &str) -> Command {
    let mut words = line.split_whitespace();
    let mut command = Command::new(words.next().unwrap());
    command.args(words);
    command
}

fn compile(compiler: &str, kernel: &str, scratch: &Path) -> PathBuf {
    let source = folder("bench/rtl/measure/kernels").join(format!("{kernel}.c"));
    let assembly = scratch.join("kernel.s");
    output_of(
        command(compiler)
            .args(["-ffreestanding", "-S", "-o"])
            .arg(&assembly)
            .arg(source),
    );
    assembly
}

/// The output and the cycles.
fn simulate(core: &str, paths: [&Path; 2]) -> (String, f64) {
    let texts = paths.map(|path| std::fs::read(path).unwrap());
    let files = [("start.s", &texts[0][..]), ("kernel.s", &texts[1][..])];
    let (exit, output) = run(&target(core), &files, DEFAULT_MAX_STEPS).unwrap();
    assert_eq!(exit.status, 0);
    (String::from_utf8(output).unwrap(), exit.cycles as f64)
}

#[test]
#[ignore = "needs the RISC-V gcc, clang-22 and Verilator"]
fn cycles_are_close_to_the_verilogs() {
    let scratch = tempfile::tempdir().unwrap();
    let (start, elf) = (
        folder("simulate/start-riscv.s"),
        scratch.path().join("kernel.elf"),
    );
    let mut far = Vec::new();
    for kernel in KERNELS {
        for (compiler, level) in [
            (RV32_GCC, "-O0"),
            (RV32_GCC, "-O2"),
            (RV32_GCC, "-O3"),
            (RV32_CLANG, "-O2"),
        ] {
            let assembly = compile(&format!("{compiler} {level}"), kernel, scratch.path());
            let mut link = command(&format!("{RV32_GCC} -nostdlib {LINK} -o"));
            output_of(
                link.arg(&elf)
                    .arg(folder("bench/rtl/measure/kernels/start.S"))
                    .arg(&assembly),
            );
            for (core, tolerance) in [("cv32e40p", 0.01), ("ibex", 0.01), ("vexriscv", 0.03)] {
                let real = Command::new(folder("bench/rtl/rtl-run"))
                    .arg(core)
                    .arg(&elf)
                    .output()
                    .unwrap();
                let counts = String::from_utf8(real.stderr).unwrap();
                assert!(real.status.success(), "{counts}");
                let count = |name| -> f64 {
                    counts
                        .lines()
                        .find_map(|line| line.strip_prefix(name))
                        .unwrap()
                        .parse()
                        .unwrap()
                };
                let expected = count("cycles=") - MISS_CYCLES * (count("imiss=") + count("dmiss="));
                let (as_linked, printed) =
                    linked::run(&target(core), &std::fs::read(&elf).unwrap()).unwrap();
                assert_eq!(as_linked.exit.instructions as f64, count("instret="));
                for (form, (output, cycles), expected) in [
                    ("assembly", simulate(core, [&start, &assembly]), expected),
                    (
                        "linked",
                        (printed, as_linked.exit.cycles as f64),
                        count("cycles="),
                    ),
                ] {
                    assert_eq!(output.as_bytes(), real.stdout);
                    let error = cycles / expected - 1.0;
                    let row = format!(
                        "{kernel} {compiler:.7} {level} as {form} on {core}: {:+.2}%",
                        100.0 * error
                    );
                    println!("{row}");
                    far.extend((error.abs() > tolerance).then_some(row));
                }
            }
        }
    }
    assert!(far.is_empty(), "{far:#?}");
}

#[test]
#[ignore = "needs the cross gcc and qemu"]
fn output_is_qemus() {
    let scratch = tempfile::tempdir().unwrap();
    let elf = scratch.path().join("kernel.elf");
    for (core, compiler, start, qemu) in [
        (
            "sifive-u74",
            "riscv64-linux-gnu-gcc -mno-relax -fno-pie -mcmodel=medany",
            "riscv",
            "qemu-riscv64",
        ),
        (
            "cortex-a55",
            "aarch64-linux-gnu-gcc -mgeneral-regs-only -fno-pie",
            "aarch64",
            "qemu-aarch64",
        ),
    ] {
        let start = folder(&format!("simulate/start-{start}.s"));
        for (kernel, level) in KERNELS
            .iter()
            .flat_map(|kernel| ["-O0", "-O2 -g", "-O3"].map(|level| (kernel, level)))
        {
            let assembly = compile(&format!("{compiler} {level}"), kernel, scratch.path());
            output_of(
                command(compiler)
                    .args(["-static", "-nostdlib", "-o"])
                    .args([&elf, &start, &assembly]),
            );
            let expected = output_of(Command::new(qemu).arg(&elf));
            assert_eq!(
                simulate(core, [&start, &assembly]).0,
                expected,
                "{kernel} {level} on {core}"
            );
        }
    }
}

#[test]
#[ignore = "needs the cross gcc and qemu"]
fn random_programs_print_what_they_do_under_qemu() {
    let scratch = tempfile::tempdir().unwrap();
    let [subject, support, elf] =
        ["subject.s", "support.s", "program"].map(|name| scratch.path().join(name));
    for (core, linker, qemu) in [
        (
            "rv32im",
            format!("{RV32_GCC} -Wl,--no-relax"),
            "qemu-riscv32",
        ),
        (
            "sifive-u74",
            "riscv64-linux-gnu-gcc -Wl,--no-relax".to_owned(),
            "qemu-riscv64",
        ),
        (
            "cortex-a55",
            "aarch64-linux-gnu-gcc".to_owned(),
            "qemu-aarch64",
        ),
    ] {
        let target = target(core);
        for seed in 0..case_count() {
            let program = generate(&target, seed);
            let text = program.subject.text();
            std::fs::write(&subject, &text).unwrap();
            std::fs::write(&support, &program.support).unwrap();
            output_of(
                command(&linker)
                    .args(["-static", "-nostdlib", "-o"])
                    .args([&elf, &subject, &support]),
            );
            let real = Command::new(qemu).arg(&elf).output().unwrap();
            let files = [
                ("subject.s", text.as_bytes()),
                ("support.s", program.support.as_bytes()),
            ];
            let (_, output) = run(&target, &files, MAX_STEPS).unwrap();
            assert_eq!(output, real.stdout, "{core} seed {seed}");
        }
    }
}
