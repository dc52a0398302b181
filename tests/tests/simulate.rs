//! The simulator on programs whose results are known.

use tdopt_asm::expand::Located;
use tdopt_sim::{Exit, run};
use tdopt_tests::{folder, target};

const EXIT: &str = "li a7, 93\necall\n";

fn run_texts(core: &str, texts: &[&str]) -> Result<(Exit, Vec<u8>), Located> {
    let files: Vec<_> = ["a.s", "b.s"]
        .into_iter()
        .zip(texts.iter().map(|text| text.as_bytes()))
        .collect();
    run(&target(core), &files, 100_000)
}

#[test]
fn the_trap_cases_pass_and_their_wrong_twins_fail() {
    let mut refused = Vec::new();
    for entry in std::fs::read_dir(folder("cases/wrong")).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        // It needs a linker that relaxes, and a loader's arguments.
        if name == "option-push-pop.s" {
            continue;
        }
        let outcome = |place: &str| {
            let text = std::fs::read_to_string(folder(place).join(&name)).unwrap();
            run_texts("rv32im", &[&text]).map(|(exit, _)| exit.status)
        };
        match outcome("cases") {
            Ok(status) => assert_eq!(status, 0, "{name}"),
            Err(error) => refused.push(format!("{name}: {}\n", error.text)),
        }
        assert_ne!(outcome("cases/wrong"), Ok(0), "wrong/{name}");
    }
    refused.sort();
    insta::assert_snapshot!(refused.concat());
}

#[test]
fn data_has_the_assemblers_bytes() {
    let text = format!(
        r#"_start: li a0, 1; la a1, first; lbu a2, size; li a7, 64; ecall
        {EXIT}
        .data 1
        .byte 0xee
        last:
        .data 0
        .p2align 3
        first: .byte 1, ',', -1
        .balign 4, 9
        .p2align 4,,3
        .half 1f - first, . - first
        1: .ascii "a\n\101\x42" "\""
        .string "", "z"
        .zero 2
        .fill 2, 2, 0x0102
        .float 1.5
        .set here, . + 1
        .word here - first
        .section .rodata
        size: .byte last - first"#
    );
    let expected =
        b"\x01,\xff\x09\x08\0\x06\0a\nAB\"\0z\0\0\0\x02\x01\x02\x01\0\0\xc0\x3f\x1b\0\0\0\xee";
    assert_eq!(run_texts("rv32im", &[&text]).unwrap().1, expected);
}

#[test]
fn names_are_linked_across_files() {
    let first = format!(
        ".globl _start\n.weak chosen, absent\n.comm shared, 4, 4\n.local own\n.comm own, 4, 4
        _start: call set@plt; lw a0, shared; lw a1, own; add a0, a0, a1
        lw a1, chosen; add a0, a0, a1; lw a1, private; add a0, a0, a1; la a1, absent; add a0, a0, a1
        {EXIT}.data\nchosen: .word 100\nprivate: .word 4"
    );
    let second = ".globl set, chosen\n.comm shared, 8, 4\n.lcomm own, 4
        set: li a0, 1; sw a0, shared, t0; li a0, 50; sw a0, own, t0; ret
        .data\nchosen: .word 2\nprivate: .word 100";
    for core in ["rv32im", "sifive-u74"] {
        assert_eq!(
            run_texts(core, &[&first, second]).unwrap().0.status,
            1 + 2 + 4
        );
    }
}

#[test]
fn flags_views_and_byte_wide_jump_tables_work() {
    let text = "_start: mov x0, #-1; mov w0, #5; mov w1, #1
        adrp x2, .Ltable; add x2, x2, :lo12:.Ltable
        ldrb w2, [x2, w1, uxtw]; adr x3, .Lbase; add x2, x3, w2, sxtb #2; br x2
        .Lbase: mov x0, #0
        .p2align 5
        .Lcase: stp x0, x1, [sp, #-16]!; ldp x1, x0, [sp], #16
        cmp x0, x1; csel x0, x1, x0, lt; add x0, x0, x0, lsr #32
        mov x8, #93; svc #0
        .section .rodata
        .Ltable: .byte 0, (.Lcase - .Lbase) / 4";
    assert_eq!(run_texts("cortex-a55", &[text]).unwrap().0.status, 5);
}

#[test]
fn stalls_and_penalties_are_counted() {
    let counts = |core, rounds: u64| {
        let text = format!(
            "_start: li t0, {rounds}\n1: lw a0, 0(sp); add a0, a0, a0; addi t0, t0, -1; bnez t0, 1b\n{EXIT}"
        );
        let exit = run_texts(core, &[&text]).unwrap().0;
        [exit.instructions, exit.cycles]
    };
    // A round is four instructions, the wait for a load, and a taken backward branch.
    for (core, cycles) in [
        ("cv32e40p", 4 + 1 + 2),
        ("ibex", 4 + 1 + 1),
        ("vexriscv", 4 + 2 + 1),
    ] {
        let [instructions_before, cycles_before] = counts(core, 10);
        assert_eq!(
            counts(core, 11),
            [instructions_before + 4, cycles_before + cycles],
            "{core}"
        );
    }
}

#[test]
fn failures_name_their_line() {
    let programs: [&[&str]; 19] = [
        &["nop"],
        &["_start:\nj _start"],
        &["_start:\nlw a0, 4(zero)"],
        &["_start:\nsw a0, c, t0\n.section .rodata\nc: .word 0"],
        &["_start:\nlw a0, _start"],
        &["_start:\nli a0, 64\njr a0"],
        &["_start:\nnop"],
        &["_start:\nnop\nfadd.s f0, f0, f0"],
        &["_start:\nnop\nfrobnicate a0"],
        &[".macro m\nnop\nebreak\n.endm\n_start: m"],
        &["_start:\nauipc a0, %got_pcrel_hi(_start)"],
        &["_start:\naddi a0, a0, %pcrel_lo(_start)"],
        &["_start:\nli a7, 220\necall"],
        &["_start:\nli a7, 64; li a0, 1; mv a1, sp; li a2, -1\necall"],
        &["_start:\ncall f", "f: ret"],
        &[".globl _start\n_start: nop", ".globl _start\n_start: nop"],
        &["_start: nop\n.byte _start"],
        &["_start: nop\n.zero 1 << 40"],
        &[".set a, b\n.set b, a\n_start: nop\n.word a"],
    ];
    let report =
        programs.map(|texts| format!("{texts:?}\n  {}\n", run_texts("rv32im", texts).unwrap_err()));
    insta::assert_snapshot!(report.concat());
}
