//! What is tested before a nest.

use super::Polynomial;
use crate::analysis::branch::Relation;

/// Lower bounds that differ by more are tested apart. Every user of a bound leaves this much slack.
const SLACK: u64 = 64;

#[derive(Clone, Debug, PartialEq)]
pub enum Condition {
    Holds(Relation, [Polynomial; 2]),
    /// The value is not negative, and not much above two to the power of `bits`.
    Small {
        value: Polynomial,
        bits: u8,
    },
    /// The value is a multiple of this power of two.
    Aligned(Polynomial, i64),
    /// Zero is outside a range of distances between bytes of two streams. The range is under half of memory.
    Apart {
        low: Polynomial,
        high: Polynomial,
        streams: [usize; 2],
        /// It covers all their accesses.
        is_whole: bool,
    },
}

impl Condition {
    /// Whether it holds, if no register has a say. Addresses have `width` bits.
    pub fn outcome(&self, width: u8) -> Option<bool> {
        Some(match self {
            Condition::Holds(relation, [left, right]) => {
                relation.holds(left.as_number()? as u64, right.as_number()? as u64, width)
            }
            Condition::Small { value, bits } => (0..1 << bits).contains(&value.as_number()?),
            Condition::Aligned(value, bytes) => {
                value.base().divided(*bytes)?;
                value.constant % bytes == 0
            }
            Condition::Apart { low, high, .. } => {
                let [low, high] = [low.as_number()?, high.as_number()?].map(|end| end as u64);
                Relation::less(false).holds(high.wrapping_sub(low), low.wrapping_neg(), width)
            }
        })
    }

    /// Whether one of the two must fail.
    pub fn excludes(&self, other: &Condition) -> bool {
        match (self, other) {
            (Condition::Aligned(own, bytes), Condition::Aligned(its, others)) => {
                let difference = own.minus(its).as_number();
                difference.is_some_and(|number| number % bytes.min(others) != 0)
            }
            _ => false,
        }
    }

    /// One condition that will do for both, with no register that this one lacks unless it is `Apart`.
    pub fn merged(&self, other: &Condition) -> Option<Condition> {
        use Condition::{Aligned, Apart, Small};
        match (self, other) {
            _ if self == other => Some(self.clone()),
            (
                Small { value, bits },
                Small {
                    value: its,
                    bits: others,
                },
            ) if value.terms == its.terms && value.constant.abs_diff(its.constant) <= SLACK => {
                let (value, bits) = (value.min(its).clone(), *bits.min(others));
                Some(Small { value, bits })
            }
            (Aligned(own, bytes), Aligned(its, others)) if bytes >= others => {
                own.minus(its).divided(*others).map(|_| self.clone())
            }
            (
                Apart {
                    low,
                    high,
                    streams,
                    is_whole,
                },
                Apart {
                    low: from,
                    high: to,
                    streams: others,
                    is_whole: is_all,
                },
            ) if streams == others => {
                if *is_whole || *is_all {
                    return Some(if *is_whole { self } else { other }.clone());
                }
                (low.terms == from.terms && high.terms == to.terms).then_some(())?;
                // Work in place has no distance, and a test that lets it pass must go on doing so.
                let covers =
                    |low: &Polynomial, high: &Polynomial| low.constant <= 0 && high.constant >= 0;
                let hull = (low.min(from), high.max(to));
                (covers(low, high) || covers(from, to) || !covers(hull.0, hull.1)).then(|| Apart {
                    low: hull.0.clone(),
                    high: hull.1.clone(),
                    streams: *streams,
                    is_whole: false,
                })
            }
            _ => None,
        }
    }
}
