//! Checks the invariants of SSA form.

use super::{Definition, Index};
use crate::ssa::SsaFunction;
use crate::{BlockId, Var};
use tdopt_asm::machine::Target;

/// The first broken invariant, with its block.
pub fn validate(target: &Target, function: &SsaFunction) -> Result<(), String> {
    let (cfg, index) = (function.cfg(), Index::new(target, function));
    let is_available = |var: Var, block: BlockId, place: u32| match index.definition(var) {
        Definition::Outside => {
            !var.is_virtual()
                || function
                    .lifted
                    .entry_values
                    .iter()
                    .any(|each| each.1 == var)
        }
        Definition::Inst(home, at) if home == block => at < place,
        Definition::Inst(home, _) | Definition::Phi(home, _) => cfg.dominates(home, block),
    };
    if !cfg.predecessors(function.entry()).is_empty() {
        return Err("the entry has a predecessor".to_owned());
    }
    for &id in &cfg.order {
        let block = &function[id];
        let fail = |problem: String| Err(format!("block{}: {problem}", id.0));
        for (place, phi) in (0..).zip(&block.phis) {
            let predecessors = cfg.predecessors(id);
            if phi.inputs.len() != predecessors.len()
                || predecessors
                    .iter()
                    .any(|&from| phi.inputs.iter().all(|input| input.0 != from))
            {
                return fail(format!(
                    "the phi of %{} does not match the predecessors",
                    phi.def.0
                ));
            }
            if index.definition(phi.def) != Definition::Phi(id, place) {
                return fail(format!("%{} is defined twice", phi.def.0));
            }
            if let Some(input) = phi.inputs.iter().find(|&&(from, var)| {
                var != Var::UNDEFINED && !(var.is_virtual() && is_available(var, from, u32::MAX))
            }) {
                return fail(format!(
                    "%{} does not reach the phi of %{}",
                    input.1.0, phi.def.0
                ));
            }
        }
        for (place, inst) in (0..).zip(&block.insts) {
            let record = &target.isa[inst.opcode];
            if let Some(var) = inst.uses(target).find(|&var| !is_available(var, id, place)) {
                return fail(format!(
                    "{} reads %{}, whose definition does not reach it",
                    record.name, var.0
                ));
            }
            if let Some(var) = inst.defs(target).find(|&var| {
                var.is_virtual() && index.definition(var) != Definition::Inst(id, place)
            }) {
                return fail(format!("%{} is defined twice", var.0));
            }
        }
    }
    crate::validate::validate_blocks(target, function)
}
