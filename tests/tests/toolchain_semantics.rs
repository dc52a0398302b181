//! Holds the descriptions against qemu, in harnesses that also reach the registers which
//! `tdopt check --against` cannot load: status registers, reserved ones and vectors of any length.

use crate::semantics;
use semantics::{Platform, check};
use std::convert::identity;
use tdopt_asm::pattern::is_among;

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
        dialect: "",
        harness_register: "x28",
        status_register: "fpcr",
        // FPSR's flags above FPCR's modes.
        masks: &[("fpcr", 0x0800_009f_03c0_0000)],
        aligns_accesses: false,
        landing: "1b",
        text_operand: "1.5",
        // Those that wait or touch a cache, and those that only the linker can fill in.
        left_out: &["WFE", "WFI", "IC", "ADDXhigh", "MOVZXsymbol", "MOVKXsymbol"],
        chosen: "*",
        constant_registers: "",
        make_legal: identity,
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
    dialect: "",
    harness_register: "x27",
    status_register: "fcsr",
    // The flags, and four of the rounding modes.
    masks: &[("fcsr", 0x7f)],
    aligns_accesses: false,
    landing: "1b",
    text_operand: "fflags",
    // Thread-local symbols, privileged instructions, library routines, and what qemu 7.2 or GNU as 2.40 lacks.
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
        "CM_*",
        "SAVE_*",
        "RESTORE_*",
        "c.lbu",
        "c.lh*",
        "c.sb",
        "c.sh",
        "c.not",
        "c.*ext.*",
        "c.mul",
    ],
    chosen: "*",
    constant_registers: "",
    make_legal: identity,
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

/// Gives each vector operand a group of its own. Indices come from v1, which holds zeros.
fn separate_groups(line: String) -> String {
    let (mnemonic, operands) = line.split_once(' ').unwrap();
    let is_indexed = is_among(mnemonic, "vlux* vlox* vsux* vsox*");
    let mut groups = ["v8", if is_indexed { "v1" } else { "v16" }, "v24"].into_iter();
    let has_carry = is_among(mnemonic, "*.vvm *.vxm *.vim *.vfm");
    let operands = operands.split(", ").enumerate().map(|(place, operand)| {
        let is_mask = operand == "v0.t" || (has_carry && place == 3);
        match operand.starts_with('v') && !is_mask {
            true => groups.next().unwrap(),
            false => operand,
        }
    });
    format!("{mnemonic} {}", Vec::from_iter(operands).join(", "))
}

#[test]
#[ignore = "needs riscv64-linux-gnu binutils and qemu-user"]
fn vectors_keep_to_their_roles() {
    check(&Platform {
        machine: &tdopt::sifive_x280::MACHINE,
        assembler: "riscv64-linux-gnu-as -mno-relax -march=rv64imafdv",
        linker: "riscv64-linux-gnu-ld",
        emulator: "qemu-riscv64 -cpu rv64,v=true,vlen=128,vext_spec=v1.0",
        // The first need elements of 64 bits, and the second crash qemu 7.2.
        left_out: &["v*ext.vf8", "*.rtz.*"],
        chosen: "v*",
        // The further registers of a segment or of a group that moves whole are among them.
        constant_registers: "vl vtype vstart v1 v2 v3 v4 v5 v6 v7 v9 v10 v11 v12 v13 v14 v15 \
            v17 v18 v19 v20 v21 v22 v23 v25 v26 v27 v28 v29 v30 v31",
        make_legal: separate_groups,
        ..RV32
    });
}

const THUMB: Platform = Platform {
    machine: &tdopt::cortex_m7::MACHINE,
    harness: include_str!("semantics/thumb.s"),
    assembler: "arm-none-eabi-as -march=armv8-a -mfpu=fp-armv8",
    linker: "arm-none-eabi-ld",
    emulator: "qemu-arm -cpu max",
    extensions: "",
    dialect: ".syntax unified",
    harness_register: "r11",
    status_register: "fpscr",
    masks: &[("fpscr", 0x03c0_009f), ("sp", 0xffff_fffc)],
    aligns_accesses: true,
    landing: "1f",
    text_operand: "1.5",
    // Those that wait or change the mode, prefixes, which run with what they govern, and those that need
    // their data nearby, which `toolchain_cross.rs` runs.
    left_out: &[
        "WFE",
        "WFI",
        "CPSI*",
        "IT*",
        "*lit",
        "LDRconst*",
        "ADR*",
        "TBB",
        "TBH",
    ],
    chosen: "*",
    constant_registers: "",
    make_legal: identity,
    prepare: str::to_owned,
};

#[test]
#[ignore = "needs arm-none-eabi binutils and qemu-user"]
fn thumb2_runs_as_described() {
    check(&THUMB);
}

#[test]
#[ignore = "needs arm-none-eabi binutils and qemu-user"]
fn thumb1_runs_as_described() {
    check(&Platform {
        machine: &tdopt::cortex_m0plus::MACHINE,
        status_register: "",
        masks: &[("sp", 0xffff_fffc)],
        ..THUMB
    });
}

#[test]
#[ignore = "needs mipsel-linux-gnu binutils and qemu-user"]
fn mips_runs_as_described() {
    check(&Platform {
        machine: &tdopt::mips32::MACHINE,
        harness: include_str!("semantics/mips.s"),
        assembler: "mipsel-linux-gnu-as -mips32r2 -mfp32 -modd-spreg",
        linker: "mipsel-linux-gnu-ld -Ttext-segment=0x300000",
        emulator: "qemu-mipsel",
        extensions: "",
        dialect: ".set noat",
        harness_register: "$k0",
        status_register: "$fcsr",
        // The flags and the rounding modes.
        masks: &[("$fcsr", 0x7f)],
        aligns_accesses: true,
        landing: "1b",
        text_operand: "1.5",
        // A trap, and what assembles only in position-independent code, where the corpus runs it.
        left_out: &["TEQ", "CPLOAD", ".cprestore"],
        chosen: "*",
        constant_registers: "",
        // Only clang's dumps have these names.
        make_legal: |line| {
            (0..16).rev().fold(line, |line, pair| {
                line.replace(&format!("$d{pair}"), &format!("$f{}", 2 * pair))
            })
        },
        prepare: |line| format!("{line}; nop"),
    });
}
