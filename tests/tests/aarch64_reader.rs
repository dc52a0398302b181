//! What compilers and people write for AArch64, and how tdopt prints it again.

use tdopt_asm as asm;
use tdopt_asm::machine::Target;
use tdopt_tests::operands::print;

fn printed(target: &Target, text: &str) -> Option<String> {
    let source = asm::read(target, text.as_bytes()).unwrap();
    let (opcode, operands) = source.instruction(target, 0)?;
    Some(print(target, &source, opcode, operands).replace('\t', " "))
}

#[test]
fn spellings_are_read() {
    let target = &Target::new(&tdopt::cortex_a55::MACHINE);
    #[rustfmt::skip]
    let spellings = [
        ("ADD X0,LR,16", "add x0, x30, #16"),
        ("add x0, x1, -16", "sub x0, x1, #16"),
        ("add x0, x1, #1, lsl 12", "add x0, x1, #4096"),
        ("add x0, sp, x1", "add x0, sp, x1"),
        ("subs wzr, w0, w1", "cmp w0, w1"),
        ("orr x0, xzr, x1", "mov x0, x1"),
        ("mov fp, sp", "mov x29, sp"),
        ("madd w0, w1, w2, wzr", "mul w0, w1, w2"),
        ("ubfm w0, w1, 4, 11", "ubfx w0, w1, #4, #8"),
        ("ldr x0, [x1, -8]", "ldur x0, [x1, #-8]"),
        ("ldr w0, [x1, w2, sxtw 2]", "ldr w0, [x1, w2, sxtw #2]"),
        ("ldr w0, [x1, #:lo12:table+8]", "ldr w0, [x1, :lo12:table+8]"),
        ("add x0, x0, #:tprel_hi12:counter, lsl #12", "add x0, x0, :tprel_hi12:counter"),
        ("stp x29, x30, [sp, -16]!", "stp x29, x30, [sp, #-16]!"),
        ("bcc there", "b.lo there"),
        ("ret x30", "ret"),
        ("ushll v0.8h, v1.8b, 0", "uxtl v0.8h, v1.8b"),
        ("ins v0.s[1], w2", "mov v0.s[1], w2"),
        ("ld2 {v4.4s - v5.4s}, [x0], 32", "ld2 {v4.4s, v5.4s}, [x0], #32"),
        ("ld1 {v4.16b - v6.16b}, [x0]", "ld1 {v4.16b, v5.16b, v6.16b}, [x0]"),
    ];
    for (written, expected) in spellings {
        assert_eq!(printed(target, written).as_deref(), Some(expected));
    }
}

#[test]
fn operands_that_do_not_go_together_are_unknown() {
    let target = &Target::new(&tdopt::cortex_a55::MACHINE);
    for written in [
        "ubfx w0, w1, 28, 8",
        "and w0, w1, 5",
        "mov x0, 0x12345",
        "shl v0.8h, v1.8h, 16",
        "smull v0.4s, v1.8b, v2.8b",
        "ld2 {v4.4s - v6.4s}, [x0]",
    ] {
        assert_eq!(printed(target, written), None, "{written}");
    }
}
