use super::{instances, options, seeded};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use std::sync::LazyLock;
use tdopt::{Error, Level, Machine, optimize};
use tdopt_asm as asm;
use tdopt_asm::Operand;
use tdopt_tests::operands::print;
use tdopt_tests::{LEVELS, folder, machine, target};

const PIECES: &str = "\n|\n|\n|\r\n|;| |\t|,|(|)|[|]|:|#|//|/*|*/|\"|'|\\|=|+|-|<<|/0|.|%hi(|:lo12:|\
    0|1f|1b|1:|-2048|0xffffffffffffffff|99999999999999999999|f|f:|.L1|.L1:|a0|sp|ra|x0|w1|\
    lw a0, 0(sp)|addi sp, sp, |li a0, |beqz a0, |j |call |jr a0|ret|ldr x0, [sp]|b.ne |mov x0, |\
    .word |.align |.set f, |.section |.text|.popsection|.macro m|.endm|.if |.endif|.size f, |\
    .cfi_startproc|.cfi_endproc|.cfi_restore_state|.cfi_offset |.loc 1 |.option pop|#APP|é";

fn piece() -> impl Strategy<Value = Vec<u8>> {
    let known = select(Vec::from_iter(PIECES.split('|'))).prop_map(Vec::from);
    prop_oneof![30 => known, 1 => vec(any::<u8>(), 1..3)]
}

/// The snapshot cases, each with its target.
static CASES: LazyLock<Vec<(&Machine, Vec<u8>)>> = LazyLock::new(|| {
    let mut found = Vec::new();
    for &machine in tdopt::MACHINES {
        let entries = folder("targets").join(machine.name()).read_dir().unwrap();
        let mut paths = Vec::from_iter(entries.map(|entry| entry.unwrap().path()));
        paths.retain(|path| path.extension().is_some_and(|each| each == "s"));
        paths.sort();
        found.extend(
            paths
                .iter()
                .map(|path| (machine, std::fs::read(path).unwrap())),
        );
    }
    found
});

/// Text is refused with one of its lines, or else kept whole at -O0 and still readable at `level`.
fn check(machine: &'static Machine, text: &[u8], level: Level) -> Result<(), TestCaseError> {
    let shown = String::from_utf8_lossy(text);
    let target = target(machine.name());
    if let Ok(source) = asm::read(&target, text) {
        let spans = (0..source.statements.len() as u32).map(|index| source.span(index));
        prop_assert_eq!(Vec::from_iter(spans).concat(), text, "{}", shown);
        let done = optimize(machine, text, &options(Level::O0, false));
        prop_assert_eq!(done.map(|done| done.text), Ok(text.to_vec()), "{}", shown);
    }
    match optimize(machine, text, &options(level, false)) {
        Ok(done) => {
            // Once known instructions have gone, the unknown ones may be most of what is left.
            let error = asm::read(&target, &done.text).err();
            let error = error.filter(|error| !error.text.ends_with("another architecture"));
            prop_assert_eq!(error, None, "{}", shown);
        }
        Err(Error::Input(message)) => {
            let lines = text.split(|&byte| byte == b'\n').count() as u32;
            prop_assert!(
                (1..=lines).contains(&message.line),
                "{}\n{}",
                message,
                shown
            );
        }
        Err(other) => prop_assert!(false, "{}", other),
    }
    Ok(())
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn any_text_is_kept_or_refused(
        pieces in vec(piece(), 0..40),
        core in select(&["rv32im", "sifive-u74", "cortex-a55"][..]),
        level in select(&LEVELS[..]),
    ) {
        check(machine(core), &pieces.concat(), level)?;
    }

    #[test]
    fn a_damaged_case_is_kept_or_refused(
        case: Index,
        edits in vec((any::<Index>(), 0..12usize, piece()), 1..4),
        level in select(&LEVELS[..]),
    ) {
        let (machine, mut text) = case.get(&CASES).clone();
        for (place, removed, piece) in edits {
            let start = place.index(text.len());
            text.splice(start..text.len().min(start + removed), piece);
        }
        check(machine, &text, level)?;
    }
}

#[test]
fn every_form_reads_the_same_once_printed() {
    for core in ["cv32e40p-xpulp", "sifive-u74", "cortex-a55"] {
        let target = &target(core);
        let read = |text: &str| {
            let source = asm::read(target, text.as_bytes()).unwrap();
            let (opcode, operands) = source.instruction(target, 0)?;
            let is_plain = |each: &&Operand| matches!(each, Operand::Reg(_) | Operand::Imm(_));
            let plain = Vec::from_iter(operands.iter().filter(is_plain).copied());
            Some((print(target, &source, opcode, operands), plain))
        };
        for instance in instances::all(target) {
            let first =
                read(&instance.text).unwrap_or_else(|| panic!("`{}` is not read", instance.text));
            let second = read(&first.0).unwrap_or_else(|| panic!("`{}` is not read", first.0));
            assert_eq!(first.0, second.0, "{}", instance.text);
            assert_eq!(read(&second.0), Some(second), "{}", instance.text);
        }
    }
}
