//! Finds the instructions that a linker is expected to delete, because it can reach their symbol from a
//! register that never changes. Only costs depend on this.

use crate::{Flags, Function};
use rustc_hash::FxHashSet;
use tdopt_asm::machine::{Relocation, Target};
use tdopt_asm::{Source, Symbol, SymbolRef};

pub struct SmallData {
    /// The symbols of other files that may be arrays or structures. A compiler puts the rest with its
    /// own small variables.
    large: FxHashSet<Symbol>,
    has_small_sections: bool,
}

impl SmallData {
    pub fn new(target: &Target, source: &Source) -> SmallData {
        let code = (0..source.statements.len() as u32)
            .filter_map(|index| source.instruction(target, index));
        let mut large = FxHashSet::default();
        for (opcode, operands) in code {
            let only_accesses = |each: &SymbolRef| {
                let is_upper = each
                    .relocation
                    .is_some_and(|id| !target.isa[id].vanishes_for.is_empty());
                (is_upper || target.info(opcode).accesses_memory())
                    && each.addend < 2 * target.word_bytes()
            };
            let named = operands.iter().filter_map(|operand| operand.symbol());
            large.extend(
                named
                    .filter(|each| !only_accesses(each))
                    .map(|each| each.symbol),
            );
        }
        let mut sections = source.sections.iter();
        let has_small_sections = sections.any(|section| {
            target
                .isa
                .relocations
                .iter()
                .any(|each| covers(each, section.name))
        });
        SmallData {
            large,
            has_small_sections,
        }
    }

    pub fn mark(&self, target: &Target, source: &Source, function: &mut Function) {
        let vanishes = |reference: SymbolRef| {
            let Some(relocation) = reference.relocation.map(|id| &target.isa[id]) else {
                return false;
            };
            match source.definition(reference.symbol) {
                Some(label) => covers(relocation, source.sections[label.section as usize].name),
                None => {
                    self.has_small_sections
                        && !relocation.vanishes_for.is_empty()
                        && !self.large.contains(&reference.symbol)
                }
            }
        };
        for inst in function.insts_mut() {
            let is_deleted = inst.symbols().any(vanishes);
            inst.flags.set(Flags::VANISHES, is_deleted);
        }
    }
}

fn covers(relocation: &Relocation, section: &[u8]) -> bool {
    relocation
        .vanishes_for
        .iter()
        .any(|start| section.starts_with(start.as_bytes()))
}
