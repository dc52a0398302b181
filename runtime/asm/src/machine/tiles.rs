//! Finds the immediates for which a tile's leaves have given values.
//!
//! A leaf such as a mask of `$width` ones is inverted by a table of all its values, made when it is
//! first needed.

use super::{Expr, ExprKind, Instruction, Isa, MAX_FLAGS, OperandKind, Reg, State, Tile};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// A tile whose computed leaves take more combinations of immediates than this is never selected.
const MOST_COMBINATIONS: usize = 4096;

/// The values of a tile's computed leaves, in order.
pub type LeafValues = SmallVec<[u64; 2]>;
/// Operands with their numbers.
pub type Assignment = SmallVec<[(u8, i64); 2]>;

#[derive(Default)]
pub struct Inverse(FxHashMap<LeafValues, Vec<Assignment>>);

/// Whether a leaf is more than an operand, and depends on no register operand.
pub fn is_computed(record: &Instruction, leaf: &Expr) -> bool {
    let is_register = |slot: u8| {
        matches!(
            record.operands[usize::from(slot)].kind,
            OperandKind::Register(_)
        )
    };
    !matches!(leaf.kind, ExprKind::Operand(_))
        && !leaf.any(&mut |part| matches!(part.kind, ExprKind::Operand(slot) if is_register(slot)))
}

struct Trial<'a> {
    assignment: &'a [(u8, i64)],
    flags: u64,
}

impl State for Trial<'_> {
    fn operand(&mut self, index: u8) -> Option<u64> {
        let found = self.assignment.iter().find(|each| each.0 == index)?;
        Some(found.1 as u64)
    }

    fn register(&mut self, _: Reg) -> Option<u64> {
        Some(self.flags)
    }
}

/// A bit for each value of a register of flags: whether the condition then holds.
pub fn truth_table(condition: &Expr, assignment: &[(u8, i64)]) -> Option<u64> {
    (0..1 << MAX_FLAGS).try_fold(0, |table, flags| {
        Some(table | condition.eval(&mut Trial { assignment, flags })? << flags)
    })
}

impl Inverse {
    pub(super) fn new(isa: &Isa, tile: &Tile) -> Inverse {
        let record = &isa[tile.opcode];
        let computed = |parts: &'static [Expr]| {
            Vec::from_iter(parts.iter().filter(|part| is_computed(record, part)))
        };
        let (leaves, zeros) = (computed(tile.leaves), computed(tile.zeros));
        let mut all = vec![Assignment::new()];
        for (slot, operand) in (0..).zip(record.operands) {
            let mut parts = leaves.iter().chain(&zeros);
            if !parts.any(|part| part.any(&mut |each| each.kind == ExprKind::Operand(slot))) {
                continue;
            }
            let Some(numbers) = numbers(isa, operand.kind, MOST_COMBINATIONS / all.len().max(1))
            else {
                return Inverse::default();
            };
            let longer = all.iter().flat_map(|head| {
                let with = move |&number| head.iter().copied().chain([(slot, number)]).collect();
                numbers.iter().map(with)
            });
            all = longer.collect();
        }
        let mut inverse = Inverse::default();
        for assignment in all {
            let value = |part: &&Expr| {
                if part.any(&mut |each| matches!(each.kind, ExprKind::Register(_))) {
                    return truth_table(part, &assignment);
                }
                part.eval(&mut Trial {
                    assignment: &assignment,
                    flags: 0,
                })
            };
            if zeros.iter().all(|zero| value(zero) == Some(0))
                && let Some(values) = leaves.iter().map(value).collect()
            {
                inverse.0.entry(values).or_default().push(assignment);
            }
        }
        inverse
    }

    pub fn get(&self, values: &LeafValues) -> &[Assignment] {
        self.0.get(values).map_or(&[], Vec::as_slice)
    }
}

/// All that an operand can hold, if that is at most `most` numbers.
fn numbers(isa: &Isa, kind: OperandKind, most: usize) -> Option<Vec<i64>> {
    match kind {
        OperandKind::Immediate(id) => {
            let (kind, step) = (&isa[id], isa[id].step.max(1));
            (kind.max.abs_diff(kind.min) / (step as u64) < most as u64).then_some(())?;
            let multiples = (kind.min / step..=kind.max / step).map(|count| count * step);
            Some(multiples.filter_map(|number| kind.fit(number)).collect())
        }
        OperandKind::Keyword(id) if isa[id].words.len() <= most => {
            Some(isa[id].words.iter().map(|word| word.1).collect())
        }
        _ => None,
    }
}
