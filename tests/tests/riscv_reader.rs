//! What people write by hand, and how tdopt prints it again.

use tdopt_asm as asm;
use tdopt_asm::machine::{Machine, Target};
use tdopt_asm::template;
use tdopt_tests::operands::print;

/// The last instruction of `text` as tdopt prints it, and its size.
fn last_instruction(machine: &'static Machine, text: &str) -> Option<(String, u32)> {
    let target = &Target::new(machine);
    let source = asm::read(target, text.as_bytes()).unwrap();
    let last = source.statements.len() as u32 - 1;
    let (opcode, operands) = source.instruction(target, last)?;
    let size = template::size(target, source.features_at(last), opcode, operands);
    Some((
        print(target, &source, opcode, operands).replace('\t', " "),
        size,
    ))
}

#[test]
fn spellings_are_read() {
    #[rustfmt::skip]
    let spellings = [
        ("ADDI x10 , X11,0", "mv a0, a1"),
        ("add fp, sp, 16", "addi s0, sp, 16"),
        ("andi a0, a0, 0xfffffff0", "andi a0, a0, -16"),
        ("addi a0, a0, 'a' - '0'", "addi a0, a0, 49"),
        ("addi t0, t0, 0x800", "addi t0, t0, -2048"),
        ("li t0, 0x800", "li t0, 2048"),
        ("mv a0, zero", "li a0, 0"),
        (".equ N, 3; lw a0, (N+1)*4(sp)", "lw a0, 16(sp)"),
        ("lw a0, (a1)", "lw a0, 0(a1)"),
        ("lw a0, table+8", "lw a0, table+8"),
        ("sw a0, counter, t0", "sw a0, counter, t0"),
        ("lw a0, %lo( table + 4 )(a1)", "lw a0, %lo(table+4)(a1)"),
        ("lui a0, %hi(0x40001800)", "lui a0, %hi(0x40001800)"),
        ("bgtu a0, a1, 1f", "bltu a1, a0, 1f"),
        ("jalr x0, 0(x1)", "ret"),
        ("jalr x1, t0, 0", "jalr t0"),
        ("jal x0, there", "j there"),
        ("call t0, __riscv_save_2", "call t0, __riscv_save_2"),
        ("call memcpy@plt", "call memcpy@plt"),
        ("call gp", "call gp"),
        ("csrrs a0, 0xc00, zero", "csrr a0, 0xc00"),
        ("csrs mstatus, 8", "csrsi mstatus, 8"),
        ("fence iorw,iorw", "fence"),
        ("c.addi a0, 1", "addi a0, a0, 1"),
        ("amoadd.w.aqrl a0, a1, 0(a2)", "amoadd.w.aqrl a0, a1, (a2)"),
    ];
    for (written, printed) in spellings {
        let read = last_instruction(&tdopt::rv32im::MACHINE, written);
        assert_eq!(
            read.map(|read| read.0).as_deref(),
            Some(printed),
            "{written}"
        );
    }
}

#[test]
fn what_assemblers_refuse_or_disagree_on_stays_unknown() {
    for text in [
        "addi a0, a0, 4096",
        "slli a0, a0, 32",
        "j 8",
        "j . + 8",
        "ld a0, 0(a1)",
    ] {
        assert_eq!(
            last_instruction(&tdopt::rv32im::MACHINE, text),
            None,
            "{text}"
        );
    }
}

#[test]
fn sizes_follow_the_extensions_in_force() {
    let size = |text| last_instruction(&tdopt::rv32im::MACHINE, text).unwrap().1;
    assert_eq!(size("sext.b a0, a1"), 8);
    assert_eq!(
        size(".attribute arch, \"rv32i2p1_m2p0_zbb1p0\"; sext.b a0, a1"),
        4
    );
    assert_eq!(size(".option arch,+v,+zba,+zbb; sext.b a0, a1"), 4);
    assert_eq!(size(".option arch, +zbb, +zba, -zbb; sext.b a0, a1"), 8);
    assert_eq!(size(".attribute 5, \"rv32imc\"; addi a0, a0, 1"), 2);
    assert_eq!(
        size(".option rvc; .option push; .option norvc; addi a0, a0, 1"),
        4
    );
    assert_eq!(
        size(".option rvc; .option push; .option norvc; .option pop; addi a0, a0, 1"),
        2
    );
}

#[test]
fn an_encoding_is_read_back() {
    let text = ".insn b 0x0b, 6, a0, x5, there # cv.beqimm a0, 5, there";
    for written in [text, "cv.beqimm a0, 5, there"] {
        let read = last_instruction(&tdopt::cv32e40p_xpulp::MACHINE, written);
        assert_eq!(read, Some((text.to_owned(), 4)));
    }
}

#[test]
fn described_inline_assembly_is_one_statement_except_to_the_simulator() {
    let target = &Target::new(&tdopt::rv32im::MACHINE);
    let text = b"# tdopt-fact: assembly reads=a0\n1: addi a0, a0, -1; bnez a0, 1b\n# tdopt-fact: end\nret\n";
    let source = asm::read(target, text).unwrap();
    assert_eq!(source.statements.len(), 2);
    assert_eq!(source.assembly(0).map(|each| each.instructions), Some(2));
    assert!(source.references.is_empty());
    let source = asm::read_to_run(target, text).unwrap();
    assert_eq!(source.statements.len(), 6);
}

#[test]
fn malformed_facts_about_inline_assembly_are_refused() {
    let target = &Target::new(&tdopt::rv32im::MACHINE);
    let (start, end) = ("# tdopt-fact: assembly\n", "# tdopt-fact: end\n");
    for (text, problem) in [
        (start.to_owned(), "has no `tdopt-fact: end`"),
        (format!("{start}{start}{end}"), "has no `tdopt-fact: end`"),
        (end.to_owned(), "did not begin"),
        (format!("{start}.data\n{end}"), "beyond its end"),
        (format!("{start}.macro m\n{end}.endm\n"), "beyond its end"),
        (
            format!("# tdopt-fact: assembly reads=q9\n{end}"),
            "not understood",
        ),
    ] {
        let said = asm::read(target, text.as_bytes()).err().unwrap().text;
        assert!(said.contains(problem), "{text}: {said}");
    }
}

#[test]
fn a_nul_byte_may_stand_only_in_a_comment() {
    let target = &Target::new(&tdopt::rv32im::MACHINE);
    assert!(asm::read(target, b".byte 0 # \0\n").is_ok());
    let refused = asm::read(target, b".byte 0 # \0\nnop\0\n");
    assert_eq!(refused.err().map(|message| message.line), Some(2));
}
