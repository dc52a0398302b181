//! Holds the descriptions against qemu.
//!
//! Every spelling of every instruction is written with seeded operands, read back, and run from
//! seeded states. What its statements compute must be what qemu leaves behind. Results without a
//! statement have roles instead: nothing else may change, and they must come out the same when all
//! that the instruction does not claim to read is changed.

use crate::semantics;
use semantics::{Platform, check};

#[test]
#[ignore = "needs aarch64-linux-gnu binutils and qemu-user"]
fn aarch64_runs_as_described() {
    check(&Platform {
        machine: &tdopt::cortex_a55::MACHINE,
        harness: include_str!("semantics/aarch64.s"),
        assembler: "aarch64-linux-gnu-as -march=armv8.3-a+crypto+fp16+dotprod",
        linker: "aarch64-linux-gnu-ld",
        emulator: "qemu-aarch64 -cpu cortex-a76",
        extensions: ".arch armv8-a+crypto",
        harness_register: "x28",
        status_register: "fpcr",
        // FPSR's flags above FPCR's modes.
        status_bits: 0x0800_009f_03c0_0000,
        text_operand: "1.5",
        // Those that wait or touch a cache, and those that only the linker can fill in.
        left_out: &["WFE", "WFI", "IC", "ADDXhigh", "MOVZXsymbol", "MOVKXsymbol"],
        prepare: str::to_owned,
    });
}

const EXACT_CONVERSIONS: [&str; 4] = ["fcvt.d.s", "fcvt.d.w", "fcvt.d.h", "fcvt.s.h"];

fn prepare_riscv(line: &str) -> String {
    if line.starts_with("c.") {
        // Only these are compressed, and padded to end where their records say.
        format!(".option rvc; c.nop; {line}; .option norvc")
    } else if EXACT_CONVERSIONS.iter().any(|name| line.starts_with(name)) {
        // They are exact, and GNU as takes no rounding mode for them.
        Vec::from_iter(line.split(',').take(2)).join(",")
    } else {
        line.to_owned()
    }
}

const RV32: Platform = Platform {
    machine: &tdopt::rv32im::MACHINE,
    harness: include_str!("semantics/riscv.s"),
    assembler: "riscv64-linux-gnu-as -mno-relax -march=rv32imafd_zfh_zba_zbb_zbc_zbs_zkn_zks_zifencei_zihintpause",
    linker: "riscv64-linux-gnu-ld -m elf32lriscv",
    emulator: "qemu-riscv32 -cpu rv32,Zfh=true,zkn=true,zks=true",
    extensions: ".option arch, +zbb",
    harness_register: "x27",
    status_register: "fcsr",
    // The flags, and four of the rounding modes.
    status_bits: 0x7f,
    text_operand: "fflags",
    // Thread-local symbols, privileged instructions, and what qemu 7.2 or GNU as 2.40 lacks.
    // That qemu also counts past bit 31 in `ctzw`.
    left_out: &[
        "ADD_TPREL",
        "LA_TLS_IE",
        "LA_TLS_GD",
        "CZERO_EQZ",
        "CZERO_NEZ",
        "CTZW",
        "LGA",
        "SFENCE_VMA",
        "WFI",
        "LPAD",
        "SS*",
        "c.lbu",
        "c.lh*",
        "c.sb",
        "c.sh",
        "c.not",
        "c.*ext.*",
        "c.mul",
    ],
    prepare: prepare_riscv,
};

#[test]
#[ignore = "needs riscv64-linux-gnu binutils and qemu-user"]
fn rv32_runs_as_described() {
    check(&RV32);
}

#[test]
#[ignore = "needs riscv64-linux-gnu binutils and qemu-user"]
fn rv64_runs_as_described() {
    check(&Platform {
        machine: &tdopt::sifive_u74::MACHINE,
        assembler: "riscv64-linux-gnu-as -mno-relax -march=rv64imafd_zfh_zba_zbb_zbc_zbs_zkn_zks_zifencei_zihintpause",
        linker: "riscv64-linux-gnu-ld",
        emulator: "qemu-riscv64 -cpu rv64,Zfh=true,zkn=true,zks=true",
        ..RV32
    });
}
