//! A rough size and depth of the gates that a design needs, and the instruction that it is timed like.

use super::design::{Design, FIRST_IMMEDIATE};
use crate::passes::select::behaviour::formula::{Formula, Kind, is_product};
use crate::passes::select::price::Prices;
use tdopt_asm::machine::{Op, Opcode, mask};
use tdopt_ir::analysis::known_bits::KnownBits;

/// In gates of two inputs: one bit of a multiplexer, of an adder with a fast carry, and of an array multiplier.
const MULTIPLEXER: u32 = 3;
const ADDER: u32 = 9;
const PARTIAL_PRODUCT: u32 = 6;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Logic {
    pub gates: u32,
    pub depth: u32,
    /// The operators and operands of its semantics, written out.
    pub words: u32,
}

/// The levels of an adder or a shifter of so many bits.
fn levels(bits: u32) -> u32 {
    2 * bits.next_power_of_two().ilog2().max(1)
}

/// Those of a multiplier, which adds up so many rows three at a time.
fn multiplier_levels(rows: u32, bits: u32) -> u32 {
    3 * rows.next_power_of_two().ilog2().saturating_sub(1) + levels(bits) + 2
}

/// The gates and levels of one operator. Bits that are known, or only moved, need none.
fn of_operator(op: Op, result: KnownBits, [a, b, c]: [KnownBits; 3]) -> (u32, u32) {
    use Op::*;
    let varying = |known: KnownBits| !(known.zeros | known.ones) & mask(known.width);
    // Copies of a sign are one wire.
    let bits = |known: KnownBits| {
        varying(known)
            .count_ones()
            .min(u32::from(known.width) + 1 - known.sign_bits())
    };
    let (wide, both) = (bits(a).max(bits(b)), (varying(a) & varying(b)).count_ones());
    let are_disjoint = !a.zeros & !b.zeros & mask(a.width) == 0;
    match op {
        ZeroExtend | SignExtend | Truncate | SwapBytes | ReverseBits => (0, 0),
        Add if are_disjoint => (0, 0),
        And | Or => (both, both.min(1)),
        Xor => (2 * both, both.min(1)),
        Add | Sub => (ADDER * wide, levels(wide)),
        ShiftLeft | ShiftRight | ShiftRightSigned | RotateRight => {
            let stages = bits(b).min(u32::from(a.width).ilog2());
            (MULTIPLEXER * stages * bits(result), 2 * stages)
        }
        Mul | MulHighSigned | MulHighUnsigned => {
            // A run of ones in a constant is one addition and one subtraction.
            let digits = |value: u64| {
                value
                    .count_ones()
                    .min(((value ^ value << 1) & mask(a.width)).count_ones())
            };
            let rows = a.value().or(b.value()).map_or(bits(a).min(bits(b)), digits);
            (
                PARTIAL_PRODUCT * rows * wide,
                multiplier_levels(rows, bits(result)),
            )
        }
        DivSigned | DivUnsigned | RemSigned | RemUnsigned => {
            (ADDER * wide * wide, wide * levels(wide))
        }
        MinSigned | MaxSigned | MinUnsigned | MaxUnsigned => {
            (2 * MULTIPLEXER * wide, levels(wide) + 2)
        }
        LeadingZeros | TrailingZeros | CountOnes => (PARTIAL_PRODUCT * wide, levels(wide) + 2),
        Equal | NotEqual => (MULTIPLEXER * wide, levels(wide) / 2 + 1),
        LessUnsigned | LessOrEqualUnsigned | LessSigned | LessOrEqualSigned => {
            (MULTIPLEXER * wide, levels(wide))
        }
        Select => (MULTIPLEXER * bits(b).max(bits(c)), 2),
    }
}

impl Logic {
    pub fn of(design: &Design, whole: u8) -> Logic {
        let each = design.formulas.iter();
        let each = each.map(|formula| Logic::of_formula(design, formula, whole));
        each.fold(Logic::default(), |all, own| Logic {
            gates: all.gates + own.gates,
            depth: all.depth.max(own.depth),
            words: all.words.saturating_add(own.words),
        })
    }

    fn of_formula(design: &Design, formula: &Formula, whole: u8) -> Logic {
        let input = |number: u32| match (number as usize).checked_sub(FIRST_IMMEDIATE) {
            Some(at) => {
                let range = &design.immediates[at];
                let [low, high] = [*range.start(), *range.end()]
                    .map(|end| KnownBits::exactly(whole, end as u64 & mask(whole)));
                low.join(high)
            }
            None => KnownBits::unknown(whole),
        };
        // What follows from immediates alone is ready before the registers are, and has no depth.
        let (mut known, mut depths, mut words) =
            (Vec::new(), Vec::<Option<u32>>::new(), Vec::<u32>::new());
        let mut gates = 0;
        for step in &formula.steps {
            let (own, args) = (
                step.known(&known, input),
                step.args().iter().map(|&arg| arg as usize),
            );
            let latest = args.clone().filter_map(|arg| depths[arg]).max();
            depths.push(match step.kind {
                Kind::Apply(op, args) => {
                    let (size, depth) = of_operator(op, own, args.map(|arg| known[arg as usize]));
                    gates += size;
                    latest.map(|latest| latest + depth)
                }
                Kind::Input(number) => Some(0).filter(|_| (number as usize) < FIRST_IMMEDIATE),
                Kind::Number(_) => None,
                Kind::Loaded | Kind::Lookup(..) => Some(0),
            });
            words.push(args.fold(1, |sum, arg| words[arg].saturating_add(sum)));
            known.push(own);
        }
        Logic {
            gates,
            depth: depths.into_iter().flatten().max().unwrap_or(0),
            words: words.into_iter().max().unwrap_or(0),
        }
    }
}

/// The dearest of the instructions that do a part of a design's work. Logic as deep as a multiplier's
/// counts as one.
pub fn timed_like(prices: Prices, design: &Design, logic: Logic) -> Option<Opcode> {
    let (target, whole) = (prices.target, prices.target.isa.address_width);
    let bank = target.address_bank()?;
    let steps = design.formulas.iter().flat_map(|formula| &formula.steps);
    let products = steps.filter_map(|step| match step.kind {
        Kind::Apply(Op::Mul, _) if step.width > whole => Some(Op::MulHighSigned),
        Kind::Apply(op, _) => Some(op).filter(|&op| is_product(op)),
        _ => None,
    });
    let is_deep = logic.depth >= multiplier_levels(whole.into(), whole.into());
    let units = products.chain(is_deep.then_some(Op::Mul));
    let units = units.filter_map(|op| Some(target.binaries.iter().find(|each| each.0 == op)?.1));
    let access = design.formulas[0]
        .access
        .map(|access| match access.is_store {
            true => bank.spill.opcode,
            false => bank.reload.opcode,
        });
    let all = [bank.add_immediate?.opcode]
        .into_iter()
        .chain(units)
        .chain(access);
    all.max_by(|&a, &b| prices.of(a).total_cmp(&prices.of(b)))
}
