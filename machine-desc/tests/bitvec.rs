//! Normalization and bit-blasting both agree with `Op::eval`.

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use tdopt_machine_desc::bitvec::{Answer, Term, Terms};
use tdopt_machine_desc::semantics::Op::{self, *};
use tdopt_machine_desc::semantics::mask;

#[rustfmt::skip]
const OPS: [Op; 35] = [
    Add, Sub, Mul, MulHighSigned, MulHighUnsigned, DivSigned, DivUnsigned, RemSigned, RemUnsigned,
    And, Or, Xor, ShiftLeft, ShiftRight, ShiftRightSigned, RotateRight,
    MinSigned, MaxSigned, MinUnsigned, MaxUnsigned,
    LeadingZeros, TrailingZeros, CountOnes, SwapBytes, ReverseBits,
    Equal, NotEqual, LessUnsigned, LessOrEqualUnsigned, LessSigned, LessOrEqualSigned,
    Select, ZeroExtend, SignExtend, Truncate,
];

struct Dice(TestRng);

impl Dice {
    fn new() -> Self {
        Dice(TestRng::deterministic_rng(RngAlgorithm::ChaCha))
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.0.next_u32() as usize % choices.len()]
    }

    fn value(&mut self, width: u8) -> u64 {
        let (any, top) = (self.0.next_u64(), 1 << (width - 1));
        self.pick(&[
            0,
            1,
            2,
            u64::MAX,
            top,
            top - 1,
            width.into(),
            any % 64,
            any,
            any,
        ]) & mask(width)
    }

    /// The widths of arguments from which `op` can give `width` bits.
    fn arguments(&mut self, op: Op, width: u8) -> Option<Vec<u8>> {
        let other = self.pick(&[1, 3, 8, 32, 64]);
        match op {
            SwapBytes => width.is_multiple_of(8).then(|| vec![width]),
            LeadingZeros | TrailingZeros | CountOnes | ReverseBits => Some(vec![width]),
            Select => Some(vec![1, width, width]),
            ZeroExtend | SignExtend => Some(vec![other.min(width)]),
            Truncate => Some(vec![other.max(width)]),
            _ if op.is_comparison() => (width == 1).then(|| vec![other; 2]),
            _ => Some(vec![width; 2]),
        }
    }
}

fn eval(op: Op, width: u8, first_width: u8, values: &[u64]) -> u64 {
    op.eval(
        width,
        first_width,
        [0, 1, 2].map(|at| values.get(at).copied().unwrap_or(0)),
    )
}

#[test]
fn a_diagram_tells_a_parity_from_one_that_lacks_a_fold() {
    let is_parity = |shifts: &[u64]| {
        let mut terms = Terms::new();
        let value = terms.variable(32);
        let folded = shifts.iter().fold(value, |all, &by| {
            let upper = terms.binary_with(Op::ShiftRight, all, by);
            terms.binary(Op::Xor, all, upper)
        });
        let count = terms.apply(Op::CountOnes, 32, &[value]);
        let [first, second] = [folded, count].map(|each| terms.resize(each, 1));
        let differs = terms.binary(Op::NotEqual, first, second);
        terms.is_refuted_by_diagram(differs, 100_000)
    };
    assert!(is_parity(&[16, 8, 4, 2, 1]));
    assert!(!is_parity(&[8, 4, 2, 1]));
}

#[test]
fn every_circuit_has_only_the_value_of_its_operator() {
    let mut dice = Dice::new();
    for op in OPS {
        for (width, rounds) in [(1, 150), (3, 100), (8, 40), (24, 6), (64, 3)] {
            for _ in 0..rounds {
                let Some(widths) = dice.arguments(op, width) else {
                    continue;
                };
                let mut terms = Terms::new();
                let values = Vec::from_iter(widths.iter().map(|&width| dice.value(width)));
                let (mut args, mut given) = (Vec::new(), terms.bit(true));
                for (&width, &value) in widths.iter().zip(&values) {
                    let (variable, constant) =
                        (terms.variable(width), terms.constant(width, value));
                    let is_pinned = terms.binary(Equal, variable, constant);
                    given = terms.binary(And, given, is_pinned);
                    args.push(dice.pick(&[variable, variable, constant]));
                }
                let result = terms.apply(op, width, &args);
                let is_wrong =
                    terms.binary_with(NotEqual, result, eval(op, width, widths[0], &values));
                let query = terms.binary(And, given, is_wrong);
                assert_eq!(
                    terms.solve(query, 1000),
                    Answer::Never,
                    "{op:?} {widths:?} {values:x?}"
                );
                let query = terms.binary(Xor, query, given);
                let Answer::Model(model) = terms.solve(query, 1000) else {
                    panic!("{op:?} {widths:?} {values:x?} has no model");
                };
                assert_eq!(terms.eval(query, |variable| model.value(variable)), 1);
            }
        }
    }
}

#[test]
fn normalization_keeps_values() {
    let mut dice = Dice::new();
    let common = [
        Add, Sub, Xor, And, Equal, Select, Truncate, ZeroExtend, SignExtend,
    ];
    for _ in 0..1500 {
        let mut terms = Terms::new();
        let mut pool: Vec<(Term, u64)> = Vec::new();
        for width in [1, 3, 8, 32, 64].repeat(2) {
            let value = dice.value(width);
            pool.push((terms.variable(width), dice.value(width)));
            pool.push((terms.constant(width, value), value));
        }
        let leaves = pool.clone();
        let leaf = |variable| leaves.iter().find(|leaf| leaf.0 == variable).unwrap().1;
        for _ in 0..100 {
            let ops = [dice.pick(&OPS), dice.pick(&common)];
            let (op, width) = (dice.pick(&ops), dice.pick(&[1, 1, 3, 8, 32, 64]));
            let Some(widths) = dice.arguments(op, width) else {
                continue;
            };
            let (args, values): (Vec<_>, Vec<_>) = widths
                .iter()
                .map(|&width| {
                    dice.pick(&Vec::from_iter(
                        pool.iter()
                            .copied()
                            .filter(|each| terms.width(each.0) == width),
                    ))
                })
                .unzip();
            let (term, value) = (
                terms.apply(op, width, &args),
                eval(op, width, widths[0], &values),
            );
            assert_eq!(
                (terms.width(term), terms.eval(term, leaf)),
                (width, value),
                "{op:?} {values:x?}"
            );
            pool.push((term, value));
        }
    }
}

#[test]
fn sums_with_constants_meet_without_a_search() {
    let mut terms = Terms::new();
    let (x, y) = (terms.variable(32), terms.variable(32));
    let raised = terms.binary_with(Add, x, 12);
    let sum = terms.binary(Add, y, raised);
    let lowered = terms.binary_with(Sub, sum, 12);
    assert_eq!(lowered, terms.binary(Add, x, y));
    assert_eq!(terms.split_offset(raised), (Some(x), 12));
}

#[test]
fn a_hard_query_gives_up_and_its_narrow_twin_is_proved() {
    let distributes = |width, conflicts| {
        let mut terms = Terms::new();
        let [x, y, z] = [width; 3].map(|width| terms.variable(width));
        let (sum, xy, xz) = (
            terms.binary(Add, y, z),
            terms.binary(Mul, x, y),
            terms.binary(Mul, x, z),
        );
        let (left, right) = (terms.binary(Mul, x, sum), terms.binary(Add, xy, xz));
        let differ = terms.binary(NotEqual, left, right);
        terms.solve(differ, conflicts)
    };
    assert_eq!(distributes(4, 100_000), Answer::Never);
    assert_eq!(distributes(32, 200), Answer::GaveUp);
}
