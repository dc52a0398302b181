//! Makes a design more general, by turning some of its constants into operands.

use super::Limits;
use super::design::{Design, FIRST_IMMEDIATE, MOST_IMMEDIATES};
use super::room::Room;
use crate::passes::select::behaviour::formula::{Formula, Kind, Step};
use std::ops::RangeInclusive;
use tdopt_asm::machine::{Op, sign_extend};

/// The most constants of one design that are tried as operands, and the most that become so together.
const MOST_CONSTANTS: usize = 6;
const MOST_OPENED: usize = MOST_IMMEDIATES;
/// A narrower immediate would hardly ever fit.
const FEWEST_BITS: u8 = 4;

/// Some uses of a number. Amounts come first, since what they leave is the room of the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Constant {
    /// Shifts to the left by this much, and to the right by the rest of the width.
    Split(u64),
    Amount(u64),
    Value(u64),
}

pub struct Varier<'a, 't> {
    pub room: &'a mut Room<'t>,
    pub limits: Limits,
    pub whole: u8,
}

fn is_shift(op: Op) -> bool {
    (Op::ShiftLeft..=Op::RotateRight).contains(&op)
}

/// Each use of a number as wide as a register: the step, its operator, the argument, and the number.
fn uses(formula: &Formula, whole: u8) -> impl Iterator<Item = (usize, Op, usize, u64)> {
    let each = formula.steps.iter().enumerate();
    each.flat_map(move |(id, step)| {
        step.args()
            .iter()
            .enumerate()
            .filter_map(move |(at, &arg)| match step.kind {
                Kind::Apply(op, _) if formula[arg].width == whole => {
                    Some((id, op, at, formula.as_number(arg)?))
                }
                _ => None,
            })
    })
}

impl Varier<'_, '_> {
    /// The design itself and its variants, those that have an encoding.
    pub fn variants(&mut self, design: Design) -> Vec<Design> {
        let (constants, mut all) = (self.constants(&design), Vec::new());
        self.extend(design, &constants, MOST_OPENED, &mut all);
        all
    }

    fn constants(&self, design: &Design) -> Vec<Constant> {
        let all = || {
            design
                .formulas
                .iter()
                .flat_map(|formula| uses(formula, self.whole))
        };
        let constant = |(_, op, at, value): (usize, Op, usize, u64)| {
            let has_partner = |(left, right): (bool, u64)| {
                all().any(|each| {
                    is_shift(each.1)
                        && (each.1 == Op::ShiftLeft, each.2, each.3) == (left, 1, right)
                })
            };
            let (is_left, rest) = (
                op == Op::ShiftLeft,
                u64::from(self.whole).wrapping_sub(value),
            );
            match () {
                () if !is_shift(op) || at != 1 => Constant::Value(value),
                () if has_partner((!is_left, rest)) => {
                    Constant::Split(if is_left { value } else { rest })
                }
                () => Constant::Amount(value),
            }
        };
        let mut constants = Vec::from_iter(all().map(constant));
        constants.retain(|&each| each != Constant::Value(0));
        constants.sort_unstable();
        constants.dedup();
        constants.truncate(MOST_CONSTANTS);
        constants
    }

    fn extend(
        &mut self,
        design: Design,
        constants: &[Constant],
        most: usize,
        all: &mut Vec<Design>,
    ) {
        if self.room.ties(&design).is_empty() {
            return;
        }
        for (at, &constant) in constants.iter().enumerate().filter(|_| most > 0) {
            let immediates = self.ranges(&design, constant).into_iter().map(Some);
            let may_be_held =
                matches!(constant, Constant::Value(_)) && design.registers < self.limits.inputs;
            for range in immediates.chain(may_be_held.then_some(None)) {
                let opened = self.opened(&design, constant, range);
                self.extend(opened, &constants[at + 1..], most - 1, all);
            }
        }
        all.push(design);
    }

    /// The ranges of the immediates that could hold a constant: the widest beside all the registers, and
    /// the widest if a result shares a register's field.
    fn ranges(&mut self, design: &Design, constant: Constant) -> Vec<RangeInclusive<i64>> {
        let bits =
            |range: &RangeInclusive<i64>| (range.end().abs_diff(*range.start()) + 1).ilog2() as u8;
        let used: u8 = design.immediates.iter().map(bits).sum();
        let left = self
            .limits
            .immediate_bits
            .saturating_sub(used)
            .min(self.whole - 1);
        let Constant::Value(value) = constant else {
            let amounts = 0..=i64::from(self.whole) - 1;
            return Vec::from_iter((bits(&amounts) <= left).then_some(amounts));
        };
        let fields = design.registers + design.results();
        let widest = |fields: usize| {
            let mut each = (FEWEST_BITS..=left)
                .rev()
                .map(|bits| -(1 << (bits - 1))..=(1 << (bits - 1)) - 1);
            each.find(|range| {
                self.room.has(
                    fields,
                    &[&design.immediates[..], std::slice::from_ref(range)].concat(),
                )
            })
        };
        let mut ranges =
            Vec::from_iter((fields - design.results().min(1)..=fields).filter_map(widest));
        ranges.retain(|range| range.contains(&sign_extend(value, self.whole)));
        ranges.dedup();
        ranges
    }

    /// With an immediate of this range in place of a constant, or else with a register.
    fn opened(
        &self,
        design: &Design,
        constant: Constant,
        range: Option<RangeInclusive<i64>>,
    ) -> Design {
        let (whole, mut new) = (self.whole, design.clone());
        let input = match range {
            Some(_) => FIRST_IMMEDIATE + design.immediates.len(),
            None => design.registers,
        };
        new.registers += usize::from(range.is_none());
        new.immediates.extend(range);
        for formula in &mut new.formulas {
            // The operand and the rest of the width go first, before any step that reads them.
            let mut opened = Formula::default();
            let operand = opened.push(whole, Kind::Input(input as u32));
            let width = opened.number(whole, whole.into());
            let rest = opened.apply(Op::Sub, whole, &[width, operand]);
            let first = opened.steps.len();
            opened.append(formula);
            for (id, op, at, value) in uses(formula, whole) {
                let is_amount = is_shift(op) && at == 1;
                let replacement = match constant {
                    Constant::Value(own) if !is_amount && value == own => operand,
                    Constant::Amount(own) if is_amount && value == own => operand,
                    Constant::Split(own) if is_amount && op == Op::ShiftLeft && value == own => {
                        operand
                    }
                    Constant::Split(own)
                        if is_amount && op != Op::ShiftLeft && value + own == u64::from(whole) =>
                    {
                        rest
                    }
                    _ => continue,
                };
                if let Step {
                    kind: Kind::Apply(_, args),
                    ..
                } = &mut opened.steps[first + id]
                {
                    args[at] = replacement;
                    let first = args[0];
                    args[op.arity()..].fill(first);
                }
            }
            *formula = opened.compacted();
        }
        new
    }
}
