//! Says which operands the free encodings of a description have room for.

use super::design::Design;
use rustc_hash::FxHashMap;
use std::ops::RangeInclusive;
use tdopt_asm::machine::{ClassId, MAX_OPERANDS, Op, OperandKind, Target, Vacancies};

pub struct Room<'t> {
    target: &'t Target,
    known: FxHashMap<(usize, Vec<RangeInclusive<i64>>), bool>,
}

/// The class of the registers that an addition reads.
pub fn class(target: &Target) -> ClassId {
    let sums = target.binaries.iter().filter(|each| each.0 == Op::Add);
    let mut kinds =
        sums.map(|&(_, opcode, [_, slot])| target.isa[opcode].operands[usize::from(slot)].kind);
    let found = kinds.find_map(|kind| match kind {
        OperandKind::Register(class) => Some(class),
        _ => None,
    });
    found.unwrap_or(ClassId(0))
}

impl<'t> Room<'t> {
    pub fn new(target: &'t Target) -> Room<'t> {
        let known = FxHashMap::default();
        Room { target, known }
    }

    /// A description with no formats puts no limit on them, and gives no encodings.
    pub fn has(&mut self, registers: usize, immediates: &[RangeInclusive<i64>]) -> bool {
        let isa = self.target.isa;
        let is_free = || {
            let named = Vec::from_iter(immediates.iter().map(|range| ("number", range.clone())));
            Vacancies::new(isa)
                .take(&vec!["register"; registers], &named)
                .is_some()
        };
        registers + immediates.len() <= MAX_OPERANDS
            && (isa.formats.is_empty()
                || *self
                    .known
                    .entry((registers, immediates.to_vec()))
                    .or_insert_with(is_free))
    }

    /// The ways to encode a design: `None` alone if each register has a field, and otherwise each
    /// register that a result could overwrite.
    pub fn ties(&mut self, design: &Design) -> Vec<Option<usize>> {
        let fields = design.registers + design.results();
        if self.has(fields, &design.immediates) {
            vec![None]
        } else if design.results() > 0 && self.has(fields - 1, &design.immediates) {
            (0..design.registers).map(Some).collect()
        } else {
            Vec::new()
        }
    }
}
