//! Runs loops before and after the loop passes: with no iteration, one, and counts around the unroll
//! factors, and with counters that wrap. `TDOPT_CASES` scales the number of loops.

use tdopt_asm as asm;
use tdopt_asm::machine::Target;
use tdopt_opt::report::Treatment;
use tdopt_opt::{Level, optimize};
use tdopt_sim::run;
use tdopt_tests::operands::Dice;
use tdopt_tests::programs::case_count;
use tdopt_tests::programs::counted_loop::{Body, Bounds, Dialect, Kernel, Place, Test};
use tdopt_tests::{machine, target};
use tdopt_verify as check;
use tdopt_verify::Verdict;

const RV32: Dialect = Dialect::RiscV { register_bits: 32 };
const RV64: Dialect = Dialect::RiscV { register_bits: 64 };
const LOOP_PASSES: [&str; 5] = ["induction", "unswitch", "peel", "unroll", "hardware-loops"];
const CHANGES: [&str; 8] = [
    "loops unrolled in full",
    "loops unrolled evenly",
    "loops unrolled with a remainder",
    "loops unrolled with their tests",
    "loops unswitched",
    "loops peeled",
    "values made induction variables",
    "induction variables removed",
];

fn draw(dialect: Dialect, dice: &mut Dice) -> Kernel {
    use Body::*;
    let is_signed = dice.one_in(2);
    let mut kernel = Kernel {
        dialect,
        bits: if dialect == RV32 {
            32
        } else {
            dice.pick(&[32, 64])
        },
        step: dice.pick(&[1, 1, 2, 3, 4, -1, -1, -4]),
        test: dice.pick(&[
            Test::Different,
            Test::Different,
            Test::Short { is_signed },
            Test::Within { is_signed },
        ]),
        place: dice.pick(&[
            Place::Top,
            Place::OldValue,
            Place::NewValue,
            Place::NewValue,
        ]),
        body: dice.pick(&[
            Pointer,
            Pointer,
            ReadsCounter,
            Indexed,
            Product,
            EarlyExit,
            InvariantBranch,
            FirstIteration,
        ]),
        bounds: Bounds::Arguments,
    };
    let edge = dice.pick(&kernel.edges());
    let span = kernel.step * dice.pick(&[0, 1, 2, 3, 8, 17, 37, 48, 61]) + dice.pick(&[0, 0, 0, 1]);
    let near = kernel.wrapped(edge.wrapping_sub(span));
    let both = Bounds::Both(near, edge);
    kernel.bounds = dice.pick(&[
        Bounds::Arguments,
        Bounds::Arguments,
        Bounds::Start(near),
        Bounds::Limit(edge),
        both,
        both,
        Bounds::Multiple,
    ]);
    kernel
}

fn output(target: &Target, kernel: &[u8], driver: &str) -> Result<(Vec<u8>, u64), String> {
    let files = [("kernel.s", kernel), ("driver.s", driver.as_bytes())];
    let (exit, output) = run(target, &files, 2_000_000).map_err(|error| error.to_string())?;
    Ok((output, exit.cycles))
}

/// Checks loops with the loop passes alone and at -O3, and that each of `changes` was made to some.
fn check_loops(core: &str, dialect: Dialect, hardware_loops: bool, changes: &[&str]) {
    let (target, mut dice, mut reports) =
        (target(core), Dice::seeded(core.len() as u64), String::new());
    let drawn = std::iter::repeat_with(|| draw(dialect, &mut dice));
    for kernel in drawn
        .filter(|kernel| !kernel.calls().is_empty())
        .take(20 * case_count() as usize)
    {
        let (text, driver) = (kernel.text(), kernel.driver());
        let (expected, _) = output(&target, text.as_bytes(), &driver)
            .unwrap_or_else(|error| panic!("{kernel:?}: {error}"));
        for is_alone in [true, false] {
            let mut options = tdopt_tests::conventional();
            options.level = Level::O3;
            options.passes = is_alone.then(|| LOOP_PASSES.map(String::from).into());
            options.assume_no_volatile = !is_alone;
            options.hardware_loops = hardware_loops;
            let done = optimize(machine(core), text.as_bytes(), &options).unwrap();
            let after = output(&target, &done.text, &driver).map(|(output, _)| output == expected);
            assert!(
                after == Ok(true) && done.warnings.is_empty(),
                "{kernel:?} with {:?}: {after:?} {:?}\n{text}\n{}",
                options.passes,
                done.warnings,
                String::from_utf8_lossy(&done.text)
            );
            reports += &done.report.to_string();
        }
    }
    let missing = Vec::from_iter(changes.iter().filter(|&&change| !reports.contains(change)));
    assert!(missing.is_empty(), "no loop had {missing:?}");
}

#[test]
fn rv32_loops_keep_their_results() {
    check_loops("cv32e40p", RV32, false, &CHANGES);
}

#[test]
fn rv64_loops_keep_their_results() {
    check_loops("sifive-u74", RV64, false, &CHANGES[..7]);
}

#[test]
fn aarch64_loops_keep_their_results() {
    check_loops("cortex-a55", Dialect::AArch64, false, &CHANGES[..7]);
}

#[test]
fn hardware_loops_keep_their_results() {
    check_loops("cv32e40p-xpulp", RV32, true, &["hardware loops set up"]);
}

fn plain_loop() -> Kernel {
    Kernel {
        dialect: RV32,
        bits: 32,
        step: 4,
        test: Test::Different,
        place: Place::NewValue,
        body: Body::Pointer,
        bounds: Bounds::Start(0),
    }
}

#[test]
fn growth_follows_the_budget() {
    let bytes = |most: Option<u32>| {
        let mut options = tdopt_tests::conventional();
        (options.level, options.most_loop_growth) = (Level::O3, most);
        let done = optimize(
            machine("cv32e40p"),
            plain_loop().text().as_bytes(),
            &options,
        );
        done.unwrap().report.bytes
    };
    let [none, some, usual] = [Some(0), Some(100), None].map(bytes);
    assert!(none.after <= none.before, "{none:?}");
    assert!(
        none.before < some.after && some.after <= some.before + 100,
        "{some:?}"
    );
    assert!(some.after < usual.after, "{usual:?}");
}

#[test]
fn a_hardware_loop_is_faster_verified_and_then_left_alone() {
    let (core, kernel) = (machine("cv32e40p-xpulp"), plain_loop());
    let (target, text) = (Target::new(core), kernel.text());
    let mut options = tdopt_tests::conventional();
    let software = optimize(core, text.as_bytes(), &options).unwrap().text;
    options.hardware_loops = true;
    let hardware = optimize(core, text.as_bytes(), &options).unwrap().text;
    let [slow, fast] =
        [&software, &hardware].map(|text| output(&target, text, &kernel.driver()).unwrap());
    assert!(
        slow.0 == fast.0 && fast.1 < slow.1,
        "{} and {} cycles",
        slow.1,
        fast.1
    );

    let again = optimize(core, &hardware, &options).unwrap();
    assert_eq!(again.text, hardware);
    assert_eq!(again.report.functions[0].treatment, Treatment::Untouched);

    let verdict = |after: &[u8]| {
        let [before, after] =
            [text.as_bytes(), after].map(|text| asm::read(&target, text).unwrap());
        check::compare(
            &target,
            &before,
            &after,
            &tdopt_tests::terms(&tdopt_tests::conventional()),
        )
        .remove(0)
        .verdict
    };
    assert!(matches!(
        verdict(&hardware),
        Verdict::Proved | Verdict::Tested { .. }
    ));
    let spoilt = String::from_utf8(hardware)
        .unwrap()
        .replace("\t.balign", "\tli a0, 0\n\t.balign");
    assert!(matches!(verdict(spoilt.as_bytes()), Verdict::Differs(_)));
    assert!(asm::read(&target, b"cv.setup 0, a0, 9\nnop\nret\n").is_err());
    assert!(optimize(machine("cv32e40p"), text.as_bytes(), &options).is_err());
}

#[test]
fn nested_hardware_loops_run_as_on_the_core() {
    let text = "_start: li a0, 0; li t0, 3; li t1, 5
        cv.setup 1, t0, 7
        cv.setup 0, t1, 4
        addi a0, a0, 1; addi a0, a0, 1; li t2, 9
        addi a0, a0, 10; li t1, 0
        li a7, 93; ecall\n";
    let (exit, _) = run(
        &target("cv32e40p-xpulp"),
        &[("in.s", text.as_bytes())],
        1000,
    )
    .unwrap();
    // Five inner iterations the first time, and then a count of 0, which runs once.
    assert_eq!(exit.status, (5 + 1 + 1) * 2 + 3 * 10);
    assert_eq!(
        (exit.instructions, exit.cycles),
        (4 + 3 * 3 + 7 * 3 + 2, 36)
    );
}

#[test]
fn every_level_prices_the_input_alike() {
    let mut kernel = plain_loop();
    kernel.bounds = Bounds::Both(0, 24);
    let prices = tdopt_tests::LEVELS.map(|level| {
        let mut options = tdopt_tests::conventional();
        options.level = level;
        let done = optimize(machine("cv32e40p"), kernel.text().as_bytes(), &options);
        done.unwrap().report.cycles.before
    });
    assert_eq!(prices, [prices[0]; 4]);
}
