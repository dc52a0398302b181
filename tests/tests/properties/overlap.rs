//! Random loops must do the same once pipelined, at every short count and where counters wrap.

use super::{bundles, options};
use tdopt::{Level, optimize};
use tdopt_asm::machine::Target;
use tdopt_sim::run;
use tdopt_tests::machine;
use tdopt_tests::operands::Dice;
use tdopt_tests::programs::stream::{DRIVER, random_loop};

const CASES: u64 = 120;

#[test]
fn pipelined_loops_do_the_same_at_every_count() {
    let mut shapes = Vec::new();
    for seed in 0..CASES {
        let mut dice = Dice::seeded(seed);
        let core = dice.pick(&["vliw4", "vliw4", "vexriscv", "sifive-e76"]);
        let (before, target) = (random_loop(&mut dice), Target::new(machine(core)));
        let mut options = options(Level::O3, !dice.one_in(4));
        options.passes = Some(["pipeline", "schedule", "exact"].map(Into::into).into());
        let done = optimize(machine(core), before.as_bytes(), &options).unwrap();
        let after = String::from_utf8(done.text).unwrap();
        let written = |text: &str| {
            let files = [("driver.s", DRIVER.as_bytes()), ("loop.s", text.as_bytes())];
            run(&target, &files, 1 << 20).unwrap().1
        };
        assert!(done.warnings.is_empty(), "seed {seed}: {:?}", done.warnings);
        assert!(
            written(&before) == written(&after),
            "seed {seed}:\n{before}\n{after}"
        );
        if core == "vliw4" {
            assert_eq!(bundles::check(&after), Ok(()), "seed {seed}:\n{after}");
        }
        for each in &done.report.functions[0].pipelined {
            assert!(
                each.bound <= each.interval,
                "seed {seed}: {each:?}\n{after}"
            );
            shapes.push((each.stages > 2, each.turns > 1));
        }
    }
    for shape in [(false, false), (true, true)] {
        assert!(shapes.contains(&shape), "no loop had the shape {shape:?}");
    }
}
