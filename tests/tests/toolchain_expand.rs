//! GNU as must make the same object code of a file and of its expansion.

use std::path::Path;
use std::process::Command;
use tdopt_asm as asm;
use tdopt_asm::Kind;
use tdopt_asm::expand::expand;
use tdopt_tests::{folder, output_of, target};

/// The sections' bytes, the relocations and the symbols.
fn object_code(prefix: &str, text: &[u8], scratch: &Path) -> String {
    let (source, object) = (scratch.join("in.s"), scratch.join("in.o"));
    std::fs::write(&source, text).unwrap();
    let mut assemble = Command::new(format!("{prefix}-as"));
    output_of(
        assemble
            .arg("-I")
            .arg(folder("expand"))
            .arg(source)
            .arg("-o")
            .arg(&object),
    );
    output_of(
        Command::new(format!("{prefix}-objdump"))
            .arg("-srt")
            .arg(object),
    )
}

#[test]
#[ignore = "needs the cross binutils"]
fn expansions_assemble_to_the_same_object_code() {
    let scratch = tempfile::tempdir().unwrap();
    for (core, prefix, own) in [
        ("rv32im", "riscv64-unknown-elf", "riscv.s"),
        ("cortex-a55", "aarch64-linux-gnu", "aarch64.s"),
    ] {
        let target = target(core);
        for name in ["directives.s", own] {
            let mut read = |name: &str| Ok(std::fs::read(folder("expand").join(name)).unwrap());
            let text = read(name).unwrap();
            let expanded = expand(&target, name, &text, &mut read).unwrap().text;
            let source = asm::read(&target, &expanded).unwrap();
            let left = source
                .statements
                .iter()
                .find(|each| matches!(each.kind, Kind::Unexpanded | Kind::UnknownInstruction));
            assert!(left.is_none(), "{name} on {core}: {left:?}");
            let [ours, theirs] =
                [&expanded, &text].map(|text| object_code(prefix, text, scratch.path()));
            let difference = ours
                .lines()
                .zip(theirs.lines())
                .find(|(ours, theirs)| ours != theirs);
            assert!(ours == theirs, "{name} on {core}: {difference:#?}");
        }
    }
}
