//! Gives a local function a convention of its own, in which its callers save some of its registers.
//!
//! That pays where they call it in a loop. The callee decides, as it is optimized first. Each caller must
//! then be allocated anew, and one that cannot be takes the offer back.

use super::program::Program;
use crate::passes::Pass;
use tdopt_asm::machine::RegSet;
use tdopt_ir::analysis::liveness::Liveness;
use tdopt_ir::analysis::summary::Analyzed;
use tdopt_ir::{Inst, tuning};

/// Registers that a function need not save, if that spares it so many cycles in each call.
#[derive(Clone, Copy)]
pub(super) struct Offer {
    pub registers: RegSet,
    pub least_saving: f64,
}

/// The calls of one function in another, counted for the whole run if a profile says how often that ran.
struct Caller {
    entries: f64,
    /// How many registers it saves already.
    saved: usize,
    /// Each call's runs, and how many values it keeps in preserved registers.
    sites: Vec<(f64, usize)>,
}

/// For each function. `heights` has each one's height in the call graph.
pub(super) fn offers(
    program: &Program,
    functions: &[Option<Analyzed>],
    heights: &[Option<usize>],
) -> Vec<Option<Offer>> {
    let (target, convention) = (program.target, &program.target.isa.convention);
    let is_possible = program.passes.contains(Pass::Conventions)
        && program.options.most_frame_growth.is_none()
        && program.options.functions.is_none()
        && program.source.is_compiler_output
        && !program
            .unit
            .extents
            .iter()
            .any(|extent| extent.has_exception_table);
    if !is_possible {
        return vec![None; functions.len()];
    }
    let movable =
        (convention.preserved & target.integers) - RegSet::from_iter(convention.frame_pointer);
    let saved_by = |each: &Option<Analyzed>| {
        let Analyzed { function, frame } = each.as_ref()?;
        let is_whole = function.restriction.is_none() && function.terms.facts.is_some();
        Some(frame.as_ref().filter(|_| is_whole)?.saved() & movable)
    };
    let is_candidate = |id: usize| {
        program.owners[id] > 0 && saved_by(&functions[id]).is_some_and(|set| !set.is_empty())
    };
    let mut callers = Vec::from_iter(functions.iter().map(|_| Vec::new()));
    for (id, each) in functions.iter().enumerate() {
        let callees = program.summaries.callees[id]
            .iter()
            .filter(|callee| is_candidate(callee.index()));
        let (callees, saved) = (Vec::from_iter(callees), saved_by(each));
        let Some((analyzed, saved)) = each.as_ref().zip(saved).filter(|_| !callees.is_empty())
        else {
            continue;
        };
        let mut function = analyzed.function.clone();
        let entries = program.weigh(&mut function).calls().unwrap_or(1.0);
        let (liveness, mut after, mut sites) =
            (Liveness::new(target, &function), Vec::new(), Vec::new());
        for (block, own) in function
            .laid_out()
            .filter(|each| each.1.insts.iter().any(Inst::is_call))
        {
            liveness.after_each(target, &function, block, &mut after);
            let calls = own.insts.iter().zip(&after).filter(|each| each.0.is_call());
            sites.extend(calls.map(|(call, &live)| {
                (
                    call.callee(),
                    (entries * f64::from(own.weight), (live & saved).len()),
                )
            }));
        }
        for &callee in callees {
            let shares_terms = functions[callee.index()]
                .as_ref()
                .is_some_and(|each| each.function.reserved == function.reserved);
            if shares_terms && heights[id] > heights[callee.index()] {
                let own = sites.iter().filter(|site| site.0 == Some(callee));
                callers[callee.index()].push(Caller {
                    entries,
                    saved: saved.len(),
                    sites: own.map(|site| site.1).collect(),
                });
            }
        }
    }
    let offer = |(id, callers): (usize, Vec<Caller>)| {
        // Any other mention is a tail call, or lies in a function that keeps its frame.
        let sites: usize = callers.iter().map(|caller| caller.sites.len()).sum();
        (sites > 0
            && sites == program.owners[id] as usize
            && !program.summaries.callees[id]
                .iter()
                .any(|each| each.index() == id))
        .then_some(())?;
        let free = movable - functions[id].as_ref()?.function.reserved;
        best_offer(program, free, saved_by(&functions[id])?.len(), &callers)
    };
    callers.into_iter().enumerate().map(offer).collect()
}

fn best_offer(
    program: &Program,
    movable: RegSet,
    most: usize,
    callers: &[Caller],
) -> Option<Offer> {
    let calls: f64 = callers
        .iter()
        .flat_map(|caller| &caller.sites)
        .map(|site| site.0)
        .sum();
    let burden = |count: usize| {
        let of_caller = |caller: &Caller| {
            let held = caller.sites.iter().map(|site| site.1).max().unwrap_or(0);
            let saves = (held + count)
                .min(movable.len())
                .saturating_sub(caller.saved);
            let spills = caller
                .sites
                .iter()
                .map(|&(runs, held)| runs * (held + count).saturating_sub(movable.len()) as f64);
            2.0 * caller.entries * saves as f64 + tuning::SPILL_ROUND_A_CALL * spills.sum::<f64>()
        };
        callers.iter().map(of_caller).sum::<f64>() / calls
    };
    let gain = |count: usize| 2.0 * count as f64 - tuning::CONVENTION_CAUTION * burden(count);
    let count = (1..=most)
        .filter(|&count| gain(count) > 0.0)
        .max_by(|&a, &b| gain(a).total_cmp(&gain(b)))?;
    // Allocators take the first registers first, so callers miss the last ones least.
    let class = &program.target.isa[program.target.address_bank()?.class];
    let members = class.members.iter().rev().map(|member| member.0);
    Some(Offer {
        registers: members
            .filter(|&reg| movable.contains(reg))
            .take(count)
            .collect(),
        least_saving: tuning::CONVENTION_CAUTION * burden(count),
    })
}
