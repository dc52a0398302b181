//! Shows two terms to be equal by multiplying out their sums and products.

use smallvec::{SmallVec, smallvec};
use std::collections::BTreeMap;
use tdopt_asm::machine::{Op, mask};
use tdopt_machine_desc::bitvec::{Kind, Term, Terms};

const MOST_STEPS: usize = 512;
const MOST_FACTORS: usize = 6;

/// The greatest first.
type Factors = SmallVec<[Term; 2]>;
/// Products, each with how often it is added.
type Sum = BTreeMap<Factors, u64>;

/// What a term adds up, unless it is no sum, product or number.
fn addends(terms: &Terms, term: Term) -> Option<SmallVec<[(Factors, u64); 2]>> {
    let once = |term| (smallvec![term], 1);
    Some(match terms.kind(term) {
        Kind::Constant(value) => smallvec![(Factors::new(), value)],
        Kind::Apply(Op::Add, [a, b, _]) => smallvec![once(a), once(b)],
        Kind::Apply(Op::Sub, [a, b, _]) => smallvec![once(a), (smallvec![b], u64::MAX)],
        Kind::Apply(Op::Mul, [a, b, _]) => smallvec![(smallvec![a, b], 1)],
        Kind::Apply(Op::ShiftLeft, [a, b, _]) => {
            let by = terms.as_constant(b).filter(|&by| by < 64)?;
            smallvec![(smallvec![a], 1 << by)]
        }
        _ => return None,
    })
}

fn add(sum: &mut Sum, mut factors: Factors, times: u64) {
    factors.sort_unstable_by(|a, b| b.cmp(a));
    let own = sum.entry(factors).or_insert(0);
    *own = own.wrapping_add(times);
}

/// `false` if that is not shown.
pub fn are_equal(terms: &Terms, pair: [Term; 2]) -> bool {
    difference(terms, pair).is_some_and(|factors| factors.is_empty())
}

/// The terms that the difference of two, which have one width, is a polynomial in.
pub fn difference(terms: &Terms, [first, second]: [Term; 2]) -> Option<Vec<Term>> {
    let all = mask(terms.width(first));
    // Their difference. A term is greater than its parts, so what both have cancels before it is opened.
    let (mut open, mut plain) = (Sum::new(), Sum::new());
    add(&mut open, smallvec![first], 1);
    add(&mut open, smallvec![second], all);
    for _ in 0..MOST_STEPS {
        let Some((mut factors, times)) = open.pop_last() else {
            plain.retain(|_, times| *times & all != 0);
            // The first term stands in for a number that is left over.
            let or_first = |factors: Factors| {
                if factors.is_empty() {
                    smallvec![first]
                } else {
                    factors
                }
            };
            return Some(plain.into_keys().flat_map(or_first).collect());
        };
        let mut each = factors.iter().enumerate();
        match each.find_map(|(at, &factor)| Some((at, addends(terms, factor)?))) {
            _ if times & all == 0 => {}
            _ if factors.len() > MOST_FACTORS => return None,
            None => add(&mut plain, factors, times),
            Some((at, parts)) => {
                factors.remove(at);
                for (mut own, share) in parts {
                    own.extend_from_slice(&factors);
                    add(&mut open, own, times.wrapping_mul(share));
                }
            }
        }
    }
    None
}
