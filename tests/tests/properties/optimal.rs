//! No order of a block may beat what the search claims to have proved.

use super::textbook::{Unit, block, parse, run};
use super::{options, seeded};
use proptest::prelude::*;
use proptest::sample::select;
use tdopt::{Level, optimize};
use tdopt_tests::machine;
use tdopt_tests::operands::Dice;

const ORDERS_TRIED: usize = 12;

/// Exchanges neighbours that share no register and are not both accesses.
fn shuffle(lines: &mut [&str], dice: &mut Dice) {
    for _ in 0..lines.len() * 4 {
        let at = dice.below(lines.len());
        let Some([first, second]) = lines
            .get(at..at + 2)
            .map(|pair| [0, 1].map(|each| parse(pair[each]).unwrap()))
        else {
            continue;
        };
        let is_clear = [(&first, &second), (&second, &first)]
            .iter()
            .all(|(one, other)| {
                one.result
                    .is_none_or(|reg| other.result != Some(reg) && !other.inputs.contains(&reg))
            });
        let accesses = [&first, &second].map(|each| matches!(each.unit, Unit::Load | Unit::Store));
        // A block's cycles end with its last issue, so a division there would only look free.
        let hides_division = at + 2 == lines.len() && matches!(first.unit, Unit::Divide);
        if is_clear && accesses != [true; 2] && !hides_division {
            lines.swap(at, at + 1);
        }
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn no_order_beats_the_proved_bound(
        before in block(),
        core in select(&["rv32im", "cv32e40p", "vexriscv", "sifive-e76", "sifive-e76"][..]),
        seed: u32,
    ) {
        let mut searching = options(Level::O3, false);
        searching.passes = Some(vec!["exact".into()]);
        let done = optimize(machine(core), before.as_bytes(), &searching).unwrap();
        let after = String::from_utf8(done.text).unwrap();
        prop_assert_eq!(run(&before, seed).registers, run(&after, seed).registers, "{}", after);
        let gap: u32 = done.report.functions[0].orders.iter().map(|order| order.gap).sum();
        let (mut lines, mut dice) = (Vec::from_iter(after.lines()), Dice::seeded(seed.into()));
        for _ in 0..ORDERS_TRIED {
            let mut other = lines.clone();
            shuffle(&mut other, &mut dice);
            let text = other.join("\n");
            let priced = optimize(machine(core), text.as_bytes(), &options(Level::O0, false));
            let cycles = priced.unwrap().report.cycles.before;
            prop_assert!(cycles + u64::from(gap) >= done.report.cycles.after, "{}\n{}", after, text);
            if cycles <= done.report.cycles.after {
                lines = other;
            }
        }
    }
}
