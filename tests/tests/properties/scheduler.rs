use super::textbook::{Unit, block, parse, run};
use super::{options, seeded};
use proptest::prelude::*;
use proptest::sample::select;
use tdopt::{Level, optimize};
use tdopt_tests::{LEVELS, machine};

/// The last issue cycle plus one, on the core of `targets/rv32im.td`.
fn cycles(text: &str) -> u64 {
    let (mut ready, mut next) = ([0; 32], 0);
    for each in text.lines().filter_map(parse) {
        let issue = each
            .inputs
            .iter()
            .fold(next, |cycle, &input| ready[input].max(cycle));
        let latency = match each.unit {
            Unit::Load => 2,
            Unit::Multiply => 3,
            Unit::Divide => 16,
            _ => 1,
        };
        if let Some(result) = each.result {
            ready[result] = issue + latency;
        }
        next = issue + 1;
    }
    next
}

fn units(text: &str) -> Vec<u8> {
    let mut units = Vec::from_iter(text.lines().filter_map(parse).map(|each| each.unit as u8));
    units.sort_unstable();
    units
}

fn schedule(text: &str, no_volatile: bool) -> (String, tdopt::Report) {
    let mut options = options(Level::O1, no_volatile);
    options.passes = Some(vec!["schedule".into()]);
    let done = optimize(machine("rv32im"), text.as_bytes(), &options).unwrap();
    (String::from_utf8(done.text).unwrap(), done.report)
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn a_schedule_is_a_reordering_with_the_reported_cycles(before in block(), no_volatile: bool) {
        let (after, report) = schedule(&before, no_volatile);
        prop_assert_eq!(units(&before), units(&after));
        prop_assert_eq!(report.cycles.before, cycles(&before));
        prop_assert_eq!(report.cycles.after, cycles(&after), "{}", after);
        prop_assert!(after == before || cycles(&after) < cycles(&before), "{}", after);
    }

    #[test]
    fn the_branch_stays_last(block in block()) {
        let (after, _) = schedule(&format!("{block}bnez a5, elsewhere\n"), true);
        prop_assert_eq!(after.lines().last(), Some("bnez a5, elsewhere"));
    }

    #[test]
    fn a_block_computes_the_same(
        before in block(),
        core in select(&["rv32im", "cv32e40p", "ibex", "vexriscv", "sifive-e76", "vliw4"][..]),
        level in select(&LEVELS[..]),
        no_volatile: bool,
        seed: u32,
    ) {
        let done = optimize(machine(core), before.as_bytes(), &options(level, no_volatile)).unwrap();
        let after = String::from_utf8(done.text).unwrap();
        let (old, new) = (run(&before, seed), run(&after, seed));
        prop_assert_eq!(old.registers, new.registers, "{}", after);
        prop_assert_eq!(old.memory, new.memory, "{}", after);
        prop_assert!(no_volatile || old.accesses == new.accesses, "{}", after);
    }
}
