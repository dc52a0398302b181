//! The bits of instructions: decoding, the spellings of `.insn`, free encodings, and mistakes.

use crate::instances;
use tdopt_asm as asm;
use tdopt_asm::machine::{Form, Machine, Target, Vacancies};
use tdopt_machine_desc::diagnostic::Error;
use tdopt_machine_desc::tablegen::{self, Records};
use tdopt_machine_desc::validate;
use tdopt_tests::operands::print;
use tdopt_tests::{folder, target};

pub fn describe(core: &str, lines: &str) -> Result<(&'static Machine, Records), Error> {
    let text = format!("include \"{core}.td\"\n{lines}\n");
    let records = tablegen::load_source("mine.td", &text, &[folder("../targets")])?;
    Ok((validate::machine("mine", &records)?, records))
}

/// The errors, or else the warnings, of `tdopt check`.
fn complaints(lines: &str) -> String {
    let warnings = describe("rv32im", lines).and_then(|(machine, records)| {
        let warnings = validate::review(machine, &records)?;
        Ok(Vec::from_iter(warnings.iter().map(|each| each.render(records.sources()))).join("\n"))
    });
    let text = warnings.unwrap_or_else(|error| error.to_string());
    text.replace(folder("../").to_str().unwrap(), "")
}

/// A line as tdopt writes it again, if it is understood.
fn reprinted(target: &Target, line: &str) -> Option<String> {
    let source = asm::read(target, line.as_bytes()).unwrap();
    let (opcode, operands) = source.instruction(target, 0)?;
    Some(print(target, &source, opcode, operands).replace('\t', " "))
}

#[test]
fn the_decoder_finds_every_encoding_with_its_operands() {
    for machine in instances::one_machine_of_each_isa() {
        let words = instances::words::all(&Target::new(machine));
        for word in words.iter().filter(|word| word.form.is_some()) {
            let mut readings = machine.isa.readings(word.bits, word.size);
            let is_found = readings.any(|(encoding, values)| {
                Some(encoding.form) == word.form && values.starts_with(&word.values)
            });
            assert!(is_found, "`{}` as {:#x}", word.text, word.bits);
        }
    }
}

#[test]
fn only_pseudo_instructions_lack_an_encoding() {
    for core in ["cv32e40p-xpulp", "hazard3", "sifive-u74"] {
        let target = target(core);
        let lacking = target.opcodes().filter(|&opcode| {
            let record = &target.isa[opcode];
            (record.has_semantics || record.simulated.is_some())
                && record.count == 1
                && !record.is_frozen
                && target.isa.layout_of(Form::Instruction(opcode)).is_none()
        });
        assert_eq!(
            Vec::from_iter(lacking.map(|opcode| target.isa[opcode].name)),
            [""; 0],
            "{core}"
        );
    }
}

#[test]
fn every_spelling_of_a_custom_instruction_is_understood() {
    let target = target("cv32e40p-xpulp");
    for spellings in [
        &[
            "cv.mac a0, a1, a2",
            ".insn r 43, 3, 0x48, x10, x11, x12",
            ".insn r CUSTOM_1, 1+2, 72, a0, a1, a2",
            ".insn r4 0x2b, 3, 0, a0, a1, a2, x18",
            ".insn i 0x2b, 3, a0, a1, -1780",
            ".insn 4, 0x90c5b52b",
            ".insn 0x90c5b52b",
        ][..],
        &[
            "cv.lw a0, (a1), -4",
            ".insn i 0x0b, 2, a0, -4(a1)",
            ".insn 0xffc5a50b",
        ],
        &[
            "cv.bneimm a0, -3, far",
            ".insn b 0x0b, 7, a0, x29, far",
            ".insn sb custom_0, 7, a0, t4, far",
        ],
    ] {
        let expected = reprinted(&target, spellings[0]).unwrap();
        for spelling in spellings {
            assert_eq!(
                reprinted(&target, spelling).as_ref(),
                Some(&expected),
                "{spelling}"
            );
        }
    }
    // Bits that nothing has, and those of an ordinary instruction, stay as they are written.
    for line in [
        ".insn r 0x7b, 3, 0x48, a0, a1, a2",
        ".insn r 0x33, 0, 0, a0, a1, a2",
    ] {
        assert_eq!(reprinted(&target, line), None);
    }
}

#[test]
fn either_of_inst_and_encoding_gives_the_other() {
    let (machine, _) = describe(
        "rv32im",
        r#"def FIRST : Binary<"first", (umin $rs1, $rs2)> {
             bits<5> rd; bits<5> rs1; bits<5> rs2;
             bits<32> Inst = {0b0000101, rs2, rs1, 0b001, rd, 0b0001011};
           }
           def SECOND : WithImmediate<"second", Unsigned5, (rotr $rs1, $imm)> {
             let Encoding = ".insn i CUSTOM_1, 2, $rd, $rs1, 64+2*($imm)";
           }"#,
    )
    .unwrap();
    let target = Target::new(machine);
    let first = ".insn r 0xb, 1, 5, a0, a1, a2 # first a0, a1, a2";
    assert_eq!(reprinted(&target, "first a0, a1, a2").unwrap(), first);
    assert!(
        reprinted(&target, ".insn 0x0465a52b")
            .unwrap()
            .ends_with("# second a0, a1, 3")
    );
}

#[test]
fn free_encodings_clash_with_nothing() {
    // With the SIMD instructions too, there would be no room for so many.
    let mut records = "include \"riscv/cv32e40p-pipeline.td\"
        include \"riscv/xpulp.td\"
        def Scalar : CV32E40PCore<\"\"> {
          let Features = [ExtM, ExtXcvalu, ExtXcvbi, ExtXcvbitmanip, ExtXcvmac, ExtXcvmem];
        }\n"
    .to_owned();
    let mut vacancies = Vacancies::new(describe("riscv/isa", &records).unwrap().0.isa);
    let shapes = [
        (1, &[][..]),
        (2, &[]),
        (3, &[]),
        (2, &[("a", 0..=31)]),
        (1, &[("a", 1..=32), ("b", -8..=7)]),
        (1, &[("a", -2048..=2047)]),
    ];
    for (n, (inputs, immediates)) in shapes.iter().cycle().take(3 * shapes.len()).enumerate() {
        let registers = &["rd", "rs1", "rs2", "rs3"][..=*inputs];
        let encoding = vacancies.take(registers, immediates).unwrap();
        let numbers = immediates
            .iter()
            .map(|(name, range)| format!("Immediate<{}, {}>:${name}", range.start(), range.end()));
        let ins = Vec::from_iter(
            registers[1..]
                .iter()
                .map(|name| format!("GPR:${name}"))
                .chain(numbers),
        );
        let names = Vec::from_iter(ins.iter().map(|each| each.split_once(':').unwrap().1));
        let value = names.iter().fold("$rs1".to_owned(), |all, name| {
            format!("(add {all}, {name})")
        });
        records += &format!(
            "def NEW{n} : Unary<\"new\", {value}> {{ let Syntax = \"new{n} $rd, {}\"; \
             let Ins = (ins {}); let Encoding = \"{encoding}\"; }}\n",
            names.join(", "),
            ins.join(", ")
        );
    }
    let (machine, records) = describe("riscv/isa", &records).unwrap();
    assert!(validate::review(machine, &records).unwrap().is_empty());
    assert_eq!(vacancies.take(&["rd", "a", "b", "c", "d"], &[]), None);
    assert_eq!(
        vacancies.take(&["rd", "rs1"], &[("wide", 0..=0xffff)]),
        None
    );
}

#[test]
fn wrong_bits_are_explained() {
    insta::assert_snapshot!(
        complaints(
            r#"def ODD : Unary<"odd", (not $rs1)> { bits<12> Inst = 0; }
def STRAY : Unary<"stray", (not $rs1)>, RBits<0x0b, 0, 0>;"#
        ) + "\n"
            + &complaints(
                r#"def NARROW : WithImmediate<"narrow", Signed<13>, (add $rs1, $imm)>, IBits<0x0b, 1>;
def BOTH : Binary<"both", (and $rs1, $rs2)>, RBits<0x0b, 2, 0> {
  let Encoding = ".insn r 0x0b, 3, 0, $rd, $rs1, $rs2";
}"#
            )
    );
}

#[test]
fn clashes_are_refused() {
    insta::assert_snapshot!(complaints(
        r#"def LOW : Binary<"low", (umin $rs1, $rs2)>, RBits<0x0b, 1, 3>;
def WIDE : WithImmediate<"wide", Signed12, (umax $rs1, $imm)> {
  let Encoding = ".insn i 0x0b, 1, $rd, $rs1, $imm";
}
def AGAIN : Binary<"low", (smin $rs1, $rs2)>, RBits<0x0b, 2, 0>;"#
    ));
}

#[test]
fn idle_records_get_warnings() {
    insta::assert_snapshot!(complaints(
        r#"def ExtXlow : Feature<"xlow">;
def LOW : Binary<"low", (umin $rs1, $rs2)>, RBits<0x0b, 1, 3> { let Requires = [ExtXlow]; }
def LOST : Binary<"lost", (umax $rs1, $rs2)> { let Encoding = "custom $rd, $rs1, $rs2"; }"#
    ));
}

#[test]
fn other_spellings_of_semantics_get_advice() {
    let each = [
        r#"def A : Binary<"a", (srl $rs1, $rs2)>;"#,
        r#"def A : Binary<"a", (rotl $rs1, $rs2)>;"#,
        r#"def A : Binary<"a", (minu $rs1, $rs2)>;"#,
        r#"def A : Unary<"a", (not $rs1)> { let Pattern = []; }"#,
        r#"def A : Unary<"a", (zext (extract $rs1, 8, 15))>;
def B : Unary<"b", (not $rs1)> { let Semantics = [(set GPR:$rd, (not $rs1))]; }
def C : Unary<"c", (not GPR:$rs1)>;
def D : Binary<"d", (ADD $rs1, $rs2)>;"#,
    ];
    insta::assert_snapshot!(each.map(complaints).join("\n"));
}
