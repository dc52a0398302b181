//! What is known of a term's bits, whatever the inputs are.

use super::graph::{Form, Graph, Term};
use tdopt_asm::machine::{Op, mask, sign_extend};

#[derive(Clone, Copy, Debug)]
pub struct Known {
    /// The bits that are surely clear.
    pub zeros: u64,
    /// How many of the highest bits are surely equal; at least 1.
    pub signs: u8,
}

/// So many of the lowest bits, perhaps none.
pub fn ones(count: u8) -> u64 {
    if count == 0 { 0 } else { mask(count.min(64)) }
}

fn leading(width: u8, bits: u64) -> u8 {
    ((bits << (64 - width)).leading_ones() as u8).min(width)
}

impl Known {
    pub const NOTHING: Known = Known { zeros: 0, signs: 1 };

    pub fn exactly(width: u8, value: u64) -> Known {
        Known {
            zeros: !value & mask(width),
            signs: leading(width, value).max(leading(width, !value)),
        }
    }

    /// What holds of both.
    pub fn meet(self, other: Known) -> Known {
        Known {
            zeros: self.zeros & other.zeros,
            signs: self.signs.min(other.signs),
        }
    }

    pub fn of(graph: &Graph, width: u8, form: Form) -> Known {
        let (zeros, signs) = match form {
            Form::Apply(op, args) => applied(graph, op, width, args),
            Form::Same(other) => return graph[other].known,
            Form::Load(_) | Form::Flags(_) => return Known::NOTHING,
        };
        Known {
            zeros: zeros & mask(width),
            signs: signs.max(leading(width, zeros)).clamp(1, width),
        }
    }
}

fn applied(graph: &Graph, op: Op, width: u8, args: [Term; 3]) -> (u64, u8) {
    use Op::*;
    let ([a, b, c], from) = (args.map(|arg| graph[arg].known), graph[args[0]].width);
    let amount = graph[args[1]].constant.filter(|&by| by < width.into());
    let highest = |count: u8| !ones(width - count.min(width));
    let [high_a, high_b] = [a, b].map(|each| leading(width, each.zeros));
    let [low_a, low_b] = [a, b].map(|each| each.zeros.trailing_ones() as u8);
    let both = a.meet(b);
    match (op, amount.map(|by| by as u8)) {
        (And, _) => (a.zeros | b.zeros, both.signs),
        (Or | Xor | MinSigned | MaxSigned | MinUnsigned | MaxUnsigned, _) => {
            (both.zeros, both.signs)
        }
        (Select, _) => (b.meet(c).zeros, b.meet(c).signs),
        (Add, _) => {
            let high = highest(high_a.min(high_b).saturating_sub(1));
            (high | ones(low_a.min(low_b)), both.signs - 1)
        }
        (Sub, _) => (ones(low_a.min(low_b)), both.signs - 1),
        (Mul, _) => (
            highest((high_a + high_b).saturating_sub(width)) | ones(low_a + low_b),
            (a.signs + b.signs).saturating_sub(width + 1),
        ),
        (ShiftLeft, Some(by)) => (a.zeros << by | ones(by), a.signs.saturating_sub(by)),
        (ShiftRight, Some(by)) => (a.zeros >> by | highest(by), 1),
        (ShiftRight, None) => (highest(high_a), 1),
        (ShiftRightSigned, Some(by)) => ((sign_extend(a.zeros, width) >> by) as u64, a.signs + by),
        (ShiftRightSigned, None) => (highest(high_a), a.signs),
        (ZeroExtend, _) => (a.zeros | !mask(from), 1),
        (SignExtend, _) => (sign_extend(a.zeros, from) as u64, a.signs + width - from),
        (Truncate, _) => (a.zeros, a.signs.saturating_sub(from - width)),
        _ => (0, 1),
    }
}
