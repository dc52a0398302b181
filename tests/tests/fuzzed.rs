//! The checks of the fuzzers in `tests/fuzz`, on seeded mutations of the repository's own samples.

#[path = "../fuzz/checks.rs"]
mod checks;

use tdopt_tests::operands::Dice;

const MARKS: &[u8] = b"\n\t ,;:.()[]{}<>\"'\\#%$!-+*/=0189\xff";

fn mutate(dice: &mut Dice, text: &mut Vec<u8>) {
    let at = dice.below(text.len());
    let from = dice.below(text.len());
    let piece = text[from..text.len().min(from + 1 + dice.below(24))].to_vec();
    match dice.below(4) {
        0 => text[at] = dice.pick(MARKS),
        1 => text.insert(at, dice.pick(MARKS)),
        2 => drop(text.drain(at..(at + piece.len()).min(text.len() - 1))),
        _ => drop(text.splice(at..at, piece)),
    }
}

fn check_mutations(folder: &str, extension: &str, rounds: u64, check: fn(&[u8])) {
    let entries = tdopt_tests::folder(folder).read_dir().unwrap();
    let mut paths = Vec::from_iter(entries.map(|entry| entry.unwrap().path()));
    paths.retain(|path| path.extension().is_some_and(|each| each == extension));
    assert!(!paths.is_empty());
    for path in paths {
        let sample = std::fs::read(&path).unwrap();
        for seed in 0..rounds {
            let (dice, mut text) = (&mut Dice::seeded(seed), sample.clone());
            (0..1 + seed % 3).for_each(|_| mutate(dice, &mut text));
            let outcome = std::panic::catch_unwind(|| check(&text));
            assert!(outcome.is_ok(), "{}", String::from_utf8_lossy(&text));
        }
    }
}

#[test]
fn assembly() {
    check_mutations("cases", "s", 25, checks::assembly);
    check_mutations("expand", "s", 50, checks::assembly);
}

#[test]
fn tablegen() {
    check_mutations(
        "../machine-desc/tests/tablegen",
        "td",
        200,
        checks::tablegen,
    );
}
