//! No crate but `targets` names an instruction set. The names come from the descriptions themselves.

use std::collections::BTreeSet;
use std::path::Path;
use tdopt_tests::folder;

const ENGINE: [&str; 4] = [
    "machine-desc/src",
    "machine-desc/prelude",
    "codegen/src",
    "runtime",
];

/// Names that are also words of English or the trade, of Rust, of TableGen or of the semantics.
const COMMON_WORDS: &str = "\
    adds bit break call fence hint it jump move nop nor pack pause pop push sp spoil sync tail unzip yield zero zip \
    abs cmp ext max min rem rev str \
    add and dc div ins mul not or shl sra srl sub xor \
    mulhu neg rotr sdiv sgt slt smax smin udiv umax umin";

/// The linker's names, which start like a mnemonic.
const OF_THE_LINKER: [&str; 4] = ["ld.lld", "ld-temp.o", "--ld-path", "-fuse-ld"];

fn names() -> BTreeSet<String> {
    let mut names =
        BTreeSet::from(["risc", "riscv", "arm64", "thumb", "cortex"].map(str::to_owned));
    for machine in tdopt::MACHINES {
        let isa = machine.isa;
        let mnemonics = isa.instructions.iter().map(|each| each.syntax.mnemonic);
        let aliases = isa.aliases.iter().map(|each| each.syntax.mnemonic);
        let relocations = isa.relocations.iter().map(|each| each.prefix);
        let members = isa.classes.iter().flat_map(|class| class.members);
        let registers = members.flat_map(|member| member.1.iter().copied());
        let own = [machine.name(), isa.name]
            .into_iter()
            .chain(isa.triples.iter().copied());
        let all = own
            .chain(mnemonics)
            .chain(aliases)
            .chain(relocations)
            .chain(registers);
        names.extend(all.map(|name| name.trim_matches([':', '(']).to_lowercase()));
    }
    names
        .retain(|name| name.len() > 1 && !COMMON_WORDS.split_whitespace().any(|word| word == name));
    names
}

fn mentions<'a>(text: &'a str, names: &'a BTreeSet<String>) -> impl Iterator<Item = &'a str> {
    let words = text.split(|each: char| !each.is_ascii_alphanumeric() && !"_%".contains(each));
    words.filter(|word| names.contains(&word.to_lowercase()))
}

fn search(path: &Path, names: &BTreeSet<String>, found: &mut Vec<String>) {
    // The tags of a page are no registers.
    if path.ends_with("templates") {
        return;
    }
    if path.is_dir() {
        let entries = path.read_dir().unwrap();
        return entries.for_each(|entry| search(&entry.unwrap().path(), names, found));
    }
    for (line, text) in (1..).zip(std::fs::read_to_string(path).unwrap().lines()) {
        let text = OF_THE_LINKER
            .iter()
            .fold(text.to_owned(), |text, name| text.replace(name, " "));
        found.extend(
            mentions(&text, names).map(|name| format!("{}:{line}: {name}", path.display())),
        );
    }
}

#[test]
fn the_engine_names_no_instruction_set() {
    let (names, mut found) = (names(), Vec::new());
    let sample = "if isa == RV32 { \"addi a0, %pcrel_lo(x)\" } // as MOVK on AArch64";
    let expected = ["RV32", "addi", "a0", "%pcrel_lo", "MOVK", "AArch64"];
    assert_eq!(Vec::from_iter(mentions(sample, &names)), expected);
    for part in ENGINE {
        search(&folder("..").join(part), &names, &mut found);
    }
    assert!(found.is_empty(), "{}", found.join("\n"));
}
