//! What the selected instructions of a finished function are worth.

use serde::Serialize;
use std::collections::BTreeMap;
use tdopt_asm::machine::Target;
use tdopt_ir::Function;

/// What one kind of instruction does for the code that it was selected in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Worth {
    pub uses: u64,
    /// For one call of each function, with each block weighted by its estimated frequency.
    pub cycles_saved: f64,
}

impl std::ops::AddAssign for Worth {
    fn add_assign(&mut self, other: Worth) {
        self.uses += other.uses;
        self.cycles_saved += other.cycles_saved;
    }
}

/// By the names of their records.
pub fn tally(target: &Target, function: &Function) -> BTreeMap<&'static str, Worth> {
    let mut all = BTreeMap::<_, Worth>::new();
    for (_, block) in function.laid_out() {
        for inst in block.insts.iter().filter(|inst| inst.saving > 0) {
            // Eighths add up exactly, and print short.
            let eighths = (8.0 * f64::from(block.weight) * inst.cycles_saved()).round();
            *all.entry(target.isa[inst.opcode].name).or_default() += Worth {
                uses: 1,
                cycles_saved: eighths / 8.0,
            };
        }
    }
    all
}
