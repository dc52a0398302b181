//! Proposed records keep within their limits, are selected unedited, and save what was predicted.

use std::fmt::Write;
use tdopt_asm::machine::Target;
use tdopt_opt::propose::{Limits, Proposals, propose, survey};
use tdopt_opt::{Level, Options, Progress, optimize};
use tdopt_tests::programs::idioms;
use tdopt_tests::{conventional, described, machine};

fn options() -> Options {
    let mut options = conventional();
    (options.level, options.assume_no_volatile) = (Level::O3, true);
    options
}

fn proposed(core: &str, text: &str, change: impl FnOnce(&mut Limits)) -> Proposals {
    let mut limits = Limits::default();
    change(&mut limits);
    let file = survey(
        machine(core),
        ("in.s", text.as_bytes()),
        &options(),
        &Progress::default(),
    );
    propose(machine(core), &[file.unwrap()], limits)
}

/// Checks that all the records are selected, and returns the output and the cycles of `text` with
/// `driver`, before and after.
fn adopted(core: &str, found: &Proposals, text: &str, driver: &str) -> [(Vec<u8>, u64); 2] {
    let extended = format!("include \"{core}.td\"\n{}", found.description());
    [machine(core), described("extended", &extended)].map(|machine| {
        let done = optimize(machine, text.as_bytes(), &options()).unwrap();
        assert!(done.warnings.is_empty(), "{:?}", done.warnings);
        for each in found.proposals.iter().filter(|_| machine.name() != core) {
            assert!(
                done.report.selected.contains_key(&*each.name),
                "{}",
                each.record
            );
        }
        let files = [("in.s", &done.text[..]), ("driver.s", driver.as_bytes())];
        let (exit, output) = tdopt_sim::run(&Target::new(machine), &files, 10_000_000).unwrap();
        (output, exit.cycles)
    })
}

/// Mixes two values by rotations of many amounts, spelt in two ways, and sums products of bytes.
fn mixer() -> String {
    let mut text =
        ".globl kernel\nkernel:\nli a0, 0x1234567\nla a3, bytes\nlw a1, 0(a3)\n".to_owned();
    for (round, amount) in [3, 7, 11, 13, 16, 19, 22, 29].into_iter().enumerate() {
        let (join, rest) = (["or", "add"][round % 2], 32 - amount);
        let (own, other) = [("a0", "a1"), ("a1", "a0")][round % 2];
        writeln!(text, "xor {own}, {own}, {other}\nslli a2, {own}, {amount}").unwrap();
        writeln!(text, "srli {own}, {own}, {rest}\n{join} {own}, {own}, a2").unwrap();
    }
    for offset in 0..6 {
        writeln!(text, "lb a2, {offset}(a3)\nmul a2, a2, a1\nadd a0, a0, a2").unwrap();
    }
    text + "ret\n.data\nbytes: .word 0x89abcdef, 0x7654321\n"
}

#[test]
fn one_record_serves_all_the_spellings_and_amounts_and_saves_what_was_predicted() {
    let found = proposed("cv32e40p", &mixer(), |limits| {
        (limits.count, limits.inputs) = (1, 2)
    });
    let [only] = &found.proposals[..] else {
        panic!("{found}")
    };
    assert_eq!((only.uses, only.cycles_saved), (8, 24), "{found}");
    assert_eq!(only.places[0].place.function, "kernel");
    let [before, after] = adopted(
        "cv32e40p",
        &found,
        &mixer(),
        include_str!("../simulate/start-riscv.s"),
    );
    assert_eq!((before.0, before.1 - after.1), (after.0, 24));
}

#[test]
fn an_overlap_is_counted_once() {
    let found = proposed("cv32e40p", &mixer(), |limits| limits.count = 8);
    let [before, after] = adopted(
        "cv32e40p",
        &found,
        &mixer(),
        include_str!("../simulate/start-riscv.s"),
    );
    let saved = before.1 - after.1;
    assert!(
        found.proposals.len() > 1 && saved.abs_diff(found.cycles_saved) <= saved / 4,
        "{saved}: {found}"
    );
}

#[test]
fn each_limit_rules_something_out() {
    type Change = fn(&mut Limits);
    let free = proposed("cv32e40p", &mixer(), |_| {}).description();
    let cases: [(Change, &str); 4] = [
        (|limits| limits.may_load = false, "load"),
        (|limits| limits.immediate_bits = 0, "$imm"),
        (|limits| limits.depth = 12, "(mul "),
        (|limits| limits.inputs = 1, "$rs2"),
    ];
    for (change, word) in cases {
        let limited = proposed("cv32e40p", &mixer(), change).description();
        assert!(
            free.contains(word) && !limited.contains(word),
            "{word}: {free}{limited}"
        );
    }
}

#[test]
fn records_for_random_code_build_and_keep_its_results() {
    for (seed, core) in [(0, "cv32e40p"), (1, "cv32e40p-xpulp"), (2, "sifive-u74")] {
        let (text, driver) = idioms::generate(core, "", seed);
        let found = proposed(core, &text, |limits| {
            (limits.outputs, limits.may_store) = (1 + seed as usize % 2, true);
        });
        assert_eq!(found.proposals.len(), 4);
        let [before, after] = adopted(core, &found, &text, &driver);
        assert!(before.0 == after.0 && before.1 > after.1, "{core}: {found}");
    }
}
