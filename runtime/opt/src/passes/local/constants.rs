//! Merges the steps that build a number, and reuses the numbers that registers already hold.

use super::dce;
use crate::passes::Context;
use smallvec::SmallVec;
use tdopt_asm::SymbolRef;
use tdopt_asm::machine::{Opcode, Reg, RegSet, Target, sign_extend};
use tdopt_ir::analysis::cfg::Cfg;
use tdopt_ir::analysis::liveness::Liveness;
use tdopt_ir::{BlockId, BlockMap, Function, Inst, Operand, Var, constant};

#[derive(Clone, Copy, PartialEq)]
enum Known {
    Number(u64),
    /// What this instruction makes of a symbol alone.
    Symbolic(Opcode, SymbolRef),
}

#[derive(Clone, Default)]
struct Facts {
    holders: RegSet,
    values: SmallVec<[(Reg, Known); 4]>,
}

impl Facts {
    fn get(&self, reg: Reg) -> Option<Known> {
        self.holders.contains(reg).then(|| {
            self.values
                .iter()
                .find(|each| each.0 == reg)
                .map(|each| each.1)
        })?
    }

    fn number(&self, var: Var) -> Option<u64> {
        match self.get(var.physical()?)? {
            Known::Number(value) => Some(value),
            Known::Symbolic(..) => None,
        }
    }

    #[inline]
    fn forget(&mut self, regs: RegSet) {
        if self.holders.intersects(regs) {
            self.values.retain(|each| !regs.contains(each.0));
            self.holders -= regs;
        }
    }

    /// The register that `inst` gives a known value, and that value.
    #[inline]
    fn outcome(&self, target: &Target, inst: &Inst) -> Option<(Reg, Known)> {
        let info = target.info(inst.opcode);
        if !info.is_pure
            || info.reads_pc
            || inst.is_fixed()
            || !(inst.own_reads(target) - self.holders).is_empty()
        {
            return None;
        }
        let known = match *inst.operands {
            [_, Operand::Symbol(reference)] => Known::Symbolic(inst.opcode, reference),
            _ => Known::Number(constant::result(target, inst, |var| self.number(var))?),
        };
        Some((inst.result(target)?.physical()?, known))
    }

    #[inline]
    fn step(
        &mut self,
        target: &Target,
        inst: &Inst,
        outcome: Option<(Reg, Known)>,
        reserved: RegSet,
    ) {
        self.forget(inst.disturbed(target));
        if let Some((reg, known)) = outcome.filter(|each| !reserved.contains(each.0)) {
            self.holders.insert(reg);
            self.values.push((reg, known));
        }
    }
}

/// Each round but the last leaves fewer instructions, or fewer that read a register.
pub(in crate::passes) fn merge_constants(cx: &mut Context, function: &mut Function) -> bool {
    let (target, mut has_changed) = (cx.target, false);
    loop {
        let (has_folded, may_go_on) = fold_chains(cx, function);
        let has_reused = reuse(cx, function);
        has_changed |= has_folded || has_reused;
        if !(may_go_on || has_reused) {
            return has_changed;
        }
        let is_constant = |inst: &Inst| {
            inst.own_reads(target).is_empty() || inst.own_reads(target) == inst.own_writes(target)
        };
        dce::remove_dead(cx, function, Liveness::new(target, function), |inst| {
            target.info(inst.opcode).is_pure && is_constant(inst)
        });
    }
}

/// Replaces an instruction whose inputs are known numbers by the recipe for its result, if the
/// instructions that this frees make up for the recipe's steps. Says whether it did, and
/// whether more may follow.
fn fold_chains(cx: &mut Context, function: &mut Function) -> (bool, bool) {
    let (target, mut has_folded) = (cx.target, false);
    let (mut liveness, mut live, mut has_changed) = (None, Vec::new(), false);
    for index in 0..function.order.len() {
        let id = function.order[index];
        let mut facts = Facts::default();
        // For a register with a known value: the instructions that serve nothing but to build it.
        let mut chains: SmallVec<[(Reg, SmallVec<[usize; 4]>); 4]> = SmallVec::new();
        let (mut removed, mut replaced) = (Vec::new(), Vec::new());
        live.clear();
        for (place, inst) in function[id].insts.iter().enumerate() {
            let outcome = facts.outcome(target, inst);
            if outcome.is_none() && facts.holders.is_empty() {
                continue;
            }
            let (reads, mut chain) = (inst.own_reads(target), SmallVec::new());
            if let Some((to, Known::Number(value))) =
                outcome.filter(|each| !reads.is_empty() && !function.reserved.contains(each.0))
            {
                for (reg, steps) in chains.iter().filter(|each| reads.contains(each.0)) {
                    if *reg != to && live.is_empty() {
                        liveness
                            .get_or_insert_with(|| Liveness::new(target, function))
                            .after_each(target, function, id, &mut live);
                    }
                    chain.extend(
                        steps
                            .iter()
                            .copied()
                            .filter(|_| *reg == to || !live[place].contains(*reg)),
                    );
                }
                let at = |step: &usize| {
                    replaced
                        .iter()
                        .find(|each: &&(usize, constant::Steps)| each.0 == *step)
                        .map_or(std::slice::from_ref(&function[id].insts[*step]), |each| {
                            &each.1[..]
                        })
                };
                let old: SmallVec<[&Inst; 4]> = chain.iter().flat_map(at).chain([inst]).collect();
                let bytes = |insts: &mut dyn Iterator<Item = &Inst>| {
                    insts
                        .map(|each| each.size(target, function.features))
                        .sum::<u32>()
                };
                let is_better = |new: &constant::Steps| {
                    let is_same = new.len() == old.len()
                        && new.iter().zip(&old).all(|(a, b)| a.is_same_as(b));
                    let is_merged = old.iter().all(|each| each.origin == inst.origin);
                    let is_plain_copy = old.len() == 1 && inst.copied(target).is_some();
                    let is_no_worse = new.len() <= old.len()
                        && bytes(&mut new.iter()) <= bytes(&mut old.iter().copied());
                    is_no_worse
                        && !is_plain_copy
                        && (new.len() < old.len()
                            || new.len() == 1
                            || (!(is_same && is_merged) && constant::fuse(target, new).is_some()))
                };
                if let Some(mut new) =
                    constant::build(target, function.features, to.into(), value).filter(is_better)
                {
                    has_changed |= new.len() < old.len() || chain.is_empty();
                    drop(old);
                    new.iter_mut().for_each(|step| step.origin = inst.origin);
                    cx.note("constants folded", inst.origin);
                    removed.append(&mut chain.to_vec());
                    chain.clear();
                    replaced.push((place, new));
                }
            }
            let gone = inst.disturbed(target)
                | reads
                | inst
                    .transfer
                    .as_ref()
                    .map_or(RegSet::EMPTY, |transfer| transfer.reads);
            chains.retain(|each| !gone.contains(each.0));
            facts.step(target, inst, outcome, function.reserved);
            if let Some((to, Known::Number(_))) =
                outcome.filter(|each| facts.holders.contains(each.0))
            {
                chain.push(place);
                chains.push((to, chain));
            }
        }
        if !replaced.is_empty() {
            has_folded = true;
            removed.sort_unstable();
            let mut replaced = replaced.into_iter().peekable();
            for (place, inst) in std::mem::take(&mut function[id].insts)
                .into_iter()
                .enumerate()
            {
                let steps = replaced
                    .next_if(|each| each.0 == place)
                    .map_or_else(|| constant::Steps::from_iter([inst]), |each| each.1);
                function[id].insts.extend(
                    steps
                        .into_iter()
                        .filter(|_| removed.binary_search(&place).is_err()),
                );
            }
        }
    }
    (has_folded, has_changed)
}

/// Drops a constant that its register already holds, and makes a long one from a nearby one.
fn reuse(cx: &mut Context, function: &mut Function) -> bool {
    let (target, cfg) = (cx.target, function.cfg());
    let mut exits = function.per_block(Facts::default());
    let mut has_changed = false;
    for &id in &cfg.order {
        let mut facts = entering(target, function, &cfg, &exits, id);
        let mut edits: Vec<(usize, usize, Option<Inst>)> = Vec::new();
        let (insts, mut place) = (&function[id].insts, 0);
        while let Some(inst) = insts.get(place) {
            let Some((to, mut known)) = facts.outcome(target, inst) else {
                facts.step(target, inst, None, function.reserved);
                place += 1;
                continue;
            };
            // Later steps that only refine the same register belong with this one.
            let mut length = 1;
            while let (Some(next), Known::Number(value)) = (insts.get(place + length), known) {
                let refines = target.info(next.opcode).is_pure
                    && !next.is_fixed()
                    && next.own_reads(target) == RegSet::of(to)
                    && next.result(target) == Some(to.into());
                let Some(value) = refines
                    .then(|| constant::result(target, next, |_| Some(value)))
                    .flatten()
                else {
                    break;
                };
                (known, length) = (Known::Number(value), length + 1);
            }
            if facts.get(to) == Some(known) {
                cx.note("constants reused", inst.origin);
                edits.push((place, length, None));
            } else if length > 1
                && facts.get(to).is_some()
                && facts.outcome(target, inst).map(|each| each.1) == facts.get(to)
            {
                cx.note("constants reused", inst.origin);
                edits.push((place, 1, None));
            } else if let Some(nearby) =
                from_nearby(target, function, &facts, to, known).filter(|_| length > 1)
            {
                cx.note("constants derived", inst.origin);
                edits.push((
                    place,
                    length,
                    Some(nearby.at(insts[place + length - 1].origin)),
                ));
            }
            facts.step(target, inst, Some((to, known)), function.reserved);
            place += length;
        }
        has_changed |= !edits.is_empty();
        if !edits.is_empty() {
            let mut rest = std::mem::take(&mut function[id].insts).into_iter();
            let mut done = 0;
            for (place, length, replacement) in edits {
                function[id]
                    .insts
                    .extend(rest.by_ref().take(place - done).chain(replacement));
                rest.nth(length - 1);
                done = place + length;
            }
            function[id].insts.extend(rest);
        }
        exits[id] = facts;
    }
    has_changed
}

fn entering(
    target: &Target,
    function: &Function,
    cfg: &Cfg,
    exits: &BlockMap<Facts>,
    id: BlockId,
) -> Facts {
    let mut forward = cfg.forward_predecessors(id);
    let Some(first) = forward
        .next()
        .filter(|_| !function[id].is_entry && id != function.entry())
    else {
        return Facts::default();
    };
    let mut facts = exits[first].clone();
    for other in forward.map(|from| &exits[from]) {
        facts.forget(
            facts
                .values
                .iter()
                .filter(|each| other.get(each.0) != Some(each.1))
                .map(|each| each.0)
                .collect(),
        );
    }
    if !facts.holders.is_empty() && cfg.latches(id).next().is_some() {
        let loops = cfg.loops();
        let holds_latches = |&index: &_| cfg.latches(id).all(|from| loops.contains(index, from));
        let Some(index) = loops.headed_by(id).filter(holds_latches) else {
            return Facts::default();
        };
        for inst in function.insts_in(&loops[index].blocks) {
            facts.forget(inst.disturbed(target));
        }
    }
    facts
}

fn from_nearby(
    target: &Target,
    function: &Function,
    facts: &Facts,
    to: Reg,
    wanted: Known,
) -> Option<Inst> {
    let (Known::Number(wanted), bank) = (wanted, target.bank_of(to)?) else {
        return None;
    };
    facts.values.iter().find_map(|&(from, _)| {
        let amount = sign_extend(
            wanted.wrapping_sub(facts.number(from.into())?),
            target.isa.address_width,
        );
        let sum = |template: Option<tdopt_asm::machine::Template>, amount: i64| {
            Inst::of(
                target,
                &template?,
                &[to.into(), from.into(), Operand::Imm(amount)],
            )
        };
        let inst = sum(bank.add_immediate, amount)
            .or_else(|| sum(bank.subtract_immediate, amount.wrapping_neg()))?;
        (function.has(target, inst.opcode)
            && constant::result(target, &inst, |var| facts.number(var)) == Some(wanted))
        .then_some(inst)
    })
}
