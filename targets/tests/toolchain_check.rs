//! `tdopt check --against`, on shipped descriptions with something left out.

use std::path::Path;

const BARE_RISCV: [&str; 2] = [
    "riscv64-unknown-elf-gcc -march=rv32im -mabi=ilp32 --specs=picolibc.specs --oslib=semihost --crt0=semihost \
     -Wl,--defsym=__flash=0x80000000,--defsym=__flash_size=4M,--defsym=__ram=0x80400000,--defsym=__ram_size=4M",
    "qemu-system-riscv32 -M virt -bios none -nographic -semihosting -kernel {}",
];

const MIPS: [&str; 2] = ["mipsel-linux-gnu-gcc", "qemu-mipsel {}"];

const THUMB: [&str; 2] = [
    "arm-linux-gnueabihf-gcc -mthumb -march=armv7+fp -fno-pie",
    "qemu-arm {}",
];

/// The status and both streams, for a copy of a core's description with each text of a file replaced.
fn check(
    core: &str,
    [compiler, emulator]: [&str; 2],
    edits: &[[&str; 3]],
) -> (Option<i32>, String) {
    let (folder, shipped) = (
        tempfile::tempdir().unwrap(),
        Path::new(env!("CARGO_MANIFEST_DIR")),
    );
    let mut copy = std::process::Command::new("cp");
    assert!(
        copy.arg("-r")
            .arg(shipped.join("."))
            .arg(folder.path())
            .status()
            .unwrap()
            .success()
    );
    for [file, from, to] in edits {
        let path = folder.path().join(file);
        let text = std::fs::read_to_string(&path).unwrap();
        assert!(text.contains(from), "{file} has no `{from}`");
        std::fs::write(path, text.replace(from, to)).unwrap();
    }
    let mut command = crate::tdopt();
    command
        .current_dir(&folder)
        .env("TMPDIR", folder.path())
        .arg("check")
        .arg(format!("{core}.td"));
    let done = command
        .args([
            "--against",
            compiler,
            "--run",
            emulator,
            "--programs",
            "1",
            "--timeout",
            "20",
        ])
        .output()
        .unwrap();
    (
        done.status.code(),
        String::from_utf8([done.stderr, done.stdout].concat()).unwrap(),
    )
}

fn assert_finds((status, said): (Option<i32>, String), causes: &[&str]) {
    let missed = Vec::from_iter(causes.iter().filter(|cause| !said.contains(**cause)));
    assert!(
        status == Some(1) && missed.is_empty(),
        "{missed:?} in\n{said}"
    );
}

#[test]
#[ignore = "needs riscv64-unknown-elf-gcc, picolibc and qemu-system-riscv32"]
fn wrong_forms_conventions_and_semantics_are_found() {
    let edits = [
        [
            "riscv/multiply.td",
            "(mulhu $rs1, $rs2), WriteMulHigh",
            "(mulhs $rs1, $rs2), WriteMulHigh",
        ],
        ["riscv/multiply.td", "OpBits<1, 1>", "OpBits<1, 3>"],
        [
            "riscv/operands.td",
            "def Symbol : Address;",
            "def Symbol : Address;\ndef Wide : Immediate<0, 63>;",
        ],
        [
            "riscv/integer.td",
            "def ADD :",
            "def LONG : WithImmediate<\"srl\", Wide, (lshr $rs1, $imm)>;\ndef ADD :",
        ],
        [
            "riscv/abi.td",
            "!listconcat([X2],",
            "!listconcat([X2, X31],",
        ],
    ];
    let causes = [
        "error: MULHU: `mulhu ",
        "has other bits: `mulh ",
        "may be emitted, but is refused: `srl ",
        "a call may change these, but they are `Preserved`: t6\n",
        "rv32im does not agree with riscv64-unknown-elf-gcc",
    ];
    assert_finds(check("rv32im", BARE_RISCV, &edits), &causes);
}

#[test]
#[ignore = "needs mipsel-linux-gnu-gcc and qemu-user"]
fn delay_slots_and_a_callees_stack_area_must_be_described() {
    let edits = [
        [
            "mips/assembler.td",
            "def : DelaySlots<",
            "class Unused : DelaySlots<",
        ],
        ["mips/abi.td", "let CalleeArea = 16;", ""],
        [
            "mips/abi.td",
            "[S0, S1, S2, S3, S4, S5, S6, S7, FP], Reg",
            "[GP, S0, S1, S2, S3, S4, S5, S6, S7, FP], Reg",
        ],
    ];
    let causes = [
        "BEQ, BNE",
        "so there are delay slots, which the description does not state",
        "writes 16 bytes above its stack pointer",
        "the compiler restores $28 after a call, but it is `Preserved`",
    ];
    assert_finds(check("mips32", MIPS, &edits), &causes);
}

#[test]
#[ignore = "needs arm-linux-gnueabihf-gcc and qemu-user"]
fn flags_reach_and_unwind_directives_must_be_described() {
    let negation = "def NEGATE : Does<\"negs $rd, $rm\", (outs GPR:$rd), (ins GPR:$rm), [(set $rd, (neg $rm))], [WriteALU]>;
        class SetsFlags";
    let edits = [
        ["thumb/arithmetic.td", "class SetsFlags", negation],
        [
            "thumb/control.td",
            "Address<128> { let IsForwardOnly = true; }",
            "Address<128>;",
        ],
        ["thumb/common.td", "def : PaddingNote<\".pad\">;", ""],
    ];
    let causes = [
        "NEGATE: it sets flags that are not among its `Defs`",
        "CBZ does not reach as far back as its `Address` says",
        "describe the frame, which the description does not state: .pad\n",
    ];
    assert_finds(check("cortex-m4", THUMB, &edits), &causes);
}

#[test]
#[ignore = "needs arm-linux-gnueabihf-gcc and qemu-user"]
fn prefixes_must_be_described() {
    let edits = [
        ["thumb/control.td", "let IsFrozen = true;", ""],
        [
            "thumb/control.td",
            "def : PredicatePrefix<",
            "if false then def : PredicatePrefix<",
        ],
        [
            "thumb/control.td",
            "def : Predication<",
            "if false then def : Predication<",
        ],
    ];
    assert_finds(
        check("cortex-m4", THUMB, &edits),
        &["IT, ITT, ITE", "so they are prefixes"],
    );
}

#[test]
#[ignore = "needs the compilers for MIPS and Arm, and qemu-user"]
fn whole_descriptions_agree_with_their_toolchains() {
    for (core, toolchain) in [("mips32", MIPS), ("cortex-m4", THUMB)] {
        let (status, said) = check(core, toolchain, &[]);
        assert!(
            status == Some(0) && said.contains("programs: 20 builds"),
            "{said}"
        );
    }
}
