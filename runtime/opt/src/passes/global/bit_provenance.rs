//! Shortens chains of shifts, masks and extensions, by following where each bit comes from.
//!
//! A chain can go because its input's bits are known, or because nothing reads the bits that it
//! changes. Each removal would falsify the other's grounds, so the two never run together.

use super::is_movable;
use crate::passes::Context;
use tdopt_asm::machine::{Expr, ExprKind, Op, Target, mask, sign_extend};
use tdopt_ir::analysis::known_bits::KnownBits;
use tdopt_ir::ssa::Index;
use tdopt_ir::{Function, Inst, Operand, Var, idiom};

const ZERO: u8 = 64;
const ONE: u8 = 65;
const LONGEST_CHAIN: usize = 4;

/// For each bit of a result: the bit of the input that it equals, `ZERO` or `ONE`.
#[derive(Clone, Copy)]
struct Wires([u8; 64]);

impl Wires {
    fn new(width: u8, source: impl Fn(u8) -> u8) -> Wires {
        let mut wires = [ZERO; 64];
        (0..width).for_each(|bit| wires[usize::from(bit)] = source(bit));
        Wires(wires)
    }

    fn at(&self, bit: u8) -> u8 {
        self.0.get(usize::from(bit)).copied().unwrap_or(bit)
    }

    /// `number` gives the value of whatever does not depend on the input.
    fn of(expr: &Expr, number: &impl Fn(&Expr) -> Option<u64>) -> Option<Wires> {
        let (op, args, width) = match expr.kind {
            ExprKind::Operand(_) => return Some(Wires::new(expr.width, |bit| bit)),
            ExprKind::Apply(op, args) => (op, args, expr.width),
            _ => return None,
        };
        let (input, constant) = match op {
            Op::ZeroExtend | Op::SignExtend | Op::Truncate => (&args[0], 0),
            Op::And | Op::Or => number(&args[1])
                .map(|value| (&args[0], value))
                .or_else(|| Some((&args[1], number(&args[0])?)))?,
            Op::ShiftLeft | Op::ShiftRight | Op::ShiftRightSigned | Op::RotateRight => {
                (&args[0], number(&args[1]).filter(|&by| by < width.into())?)
            }
            Op::Add | Op::Xor => (&args[0], number(&args[1]).filter(|&value| value == 0)?),
            _ => return None,
        };
        let (inner, by, top) = (Wires::of(input, number)?, constant as u8, input.width - 1);
        Some(Wires::new(width, |bit| match op {
            Op::And if constant >> bit & 1 == 0 => ZERO,
            Op::Or if constant >> bit & 1 != 0 => ONE,
            Op::ShiftLeft => bit.checked_sub(by).map_or(ZERO, |from| inner.at(from)),
            Op::ShiftRight if bit + by > top => ZERO,
            Op::ShiftRight | Op::ShiftRightSigned | Op::SignExtend => inner.at((bit + by).min(top)),
            Op::RotateRight => inner.at((bit + by) % width),
            _ => inner.at(bit),
        }))
    }
}

struct Chains<'a> {
    target: &'a Target,
    function: &'a Function,
    index: &'a Index,
}

impl Chains<'_> {
    /// The one input of an instruction that only moves and sets bits.
    fn link(&self, inst: &Inst) -> Option<(Var, Wires)> {
        let (target, (_, value)) = (self.target, self.target.info(inst.opcode).result?);
        let moves_bits = |expr: &Expr| match expr.kind {
            ExprKind::Apply(op, _) => matches!(
                op,
                Op::And
                    | Op::ShiftLeft
                    | Op::ShiftRight
                    | Op::ShiftRightSigned
                    | Op::SignExtend
                    | Op::ZeroExtend
                    | Op::Or
            ),
            _ => expr.width < target.isa.address_width,
        };
        (moves_bits(&value) && is_movable(target, inst) && inst.symbols().next().is_none())
            .then_some(())?;
        let known = |var: Var| self.index.constant(target, self.function, var);
        let mut inputs = inst.uses(target).filter(|&var| known(var).is_none());
        let input = inputs
            .next()
            .filter(|&var| self.function.is_integer(target, var) && inputs.next().is_none())?;
        let number = |expr: &Expr| tdopt_ir::constant::evaluate(target, inst, expr, known);
        // With no number among the operands that are wired through, they can only be the input.
        let wires = Wires::of(&value, &number).filter(|_| number(&value).is_none())?;
        Some((input, wires))
    }

    /// One instruction, or a copy, in place of the chain that ends in `inst`.
    fn shorten(
        &self,
        inst: &Inst,
        demanded: u64,
        fact_of: &impl Fn(Var) -> Option<KnownBits>,
    ) -> Option<Inst> {
        let (target, width) = (self.target, self.target.isa.address_width);
        let (to, (mut source, mut wires)) = (inst.result(target)?, self.link(inst)?);
        self.function.is_integer(target, to).then_some(())?;
        let (mut best, mut dies) = (None, true);
        for length in 1..=LONGEST_CHAIN {
            let fact = fact_of(source).unwrap_or(KnownBits::unknown(width));
            let sign = width - fact.sign_bits() as u8;
            let canonical = |wire: u8| match wire {
                ZERO | ONE => wire,
                _ if fact.zeros >> wire & 1 != 0 => ZERO,
                _ if fact.ones >> wire & 1 != 0 => ONE,
                _ => wire.min(sign),
            };
            let read = || (0..width).filter(|bit| demanded >> bit & 1 != 0);
            let agrees = |other: &Wires| {
                read().all(|bit| canonical(wires.at(bit)) == canonical(other.at(bit)))
            };
            if agrees(&Wires::new(width, |bit| bit)) {
                return idiom::copy(target, self.function, to, source);
            }
            if let Some(lowest) = read()
                .find(|&bit| wires.at(bit) < ZERO)
                .filter(|_| length > 1 && dies)
            {
                let by = i64::from(lowest) - i64::from(wires.at(lowest));
                let kept = read()
                    .filter(|&bit| wires.at(bit) != ZERO)
                    .fold(0, |bits, bit| bits | 1 << bit);
                let ways = [
                    (Op::ShiftLeft, by),
                    (Op::ShiftRight, -by),
                    (Op::ShiftRightSigned, -by),
                    (Op::And, sign_extend(kept, width)),
                ];
                let built = ways.into_iter().filter_map(|(op, number)| {
                    idiom::binary(target, self.function, op, to, source, Operand::Imm(number))
                });
                best = built
                    .into_iter()
                    .find(|new| self.link(new).is_some_and(|link| agrees(&link.1)))
                    .or(best);
            }
            let Some((deeper, inner)) = self
                .index
                .inst(self.function, source)
                .and_then(|inst| self.link(inst))
            else {
                break;
            };
            dies &= self.index.readers(source) == 1;
            (source, wires) = (deeper, Wires::new(width, |bit| inner.at(wires.at(bit))));
        }
        best
    }
}

pub(super) fn shorten(
    cx: &mut Context,
    function: &mut Function,
    index: &Index,
    demanded: impl Fn(Var) -> u64,
    fact_of: impl Fn(Var) -> Option<KnownBits>,
) -> bool {
    let (target, mut has_changed) = (cx.target, false);
    let all = mask(target.isa.address_width);
    // Each chain is read as the changes above it have left it.
    for &id in &function.cfg().order {
        for place in 0..function[id].insts.len() {
            let inst = &function[id].insts[place];
            let chains = Chains {
                target,
                function,
                index,
            };
            if let Some(new) = inst
                .result(target)
                .and_then(|to| chains.shorten(inst, demanded(to) & all, &fact_of))
            {
                cx.note("extensions and masks dropped", inst.origin);
                function[id].insts[place] = new.at(inst.origin);
                has_changed = true;
            }
        }
    }
    has_changed
}
