//! Reassociates added numbers towards the accesses and sums that can absorb them, so that
//! `a[i + 1]` becomes an offset from `a[i]`.

use crate::passes::Context;
use smallvec::SmallVec;
use tdopt_asm::machine::{Target, sign_extend};
use tdopt_ir::ssa::{Index, SsaFunction};
use tdopt_ir::{BlockId, Function, Inst, Var, VarMap, idiom};

const DEEPEST: u32 = 3;

type Readers = VarMap<SmallVec<[(BlockId, u32); 2]>>;

/// The instructions that read each value.
fn readers(target: &Target, function: &Function) -> Readers {
    let mut readers = function.per_var(SmallVec::new());
    for (id, block) in function.laid_out() {
        for (place, inst) in (0..).zip(&block.insts) {
            inst.uses(target)
                .filter(|var| var.is_virtual())
                .for_each(|var| readers[var].push((id, place)));
        }
    }
    readers
}

/// `inst` reading `base` plus `amount` where it read `var`, as the base of an address or a sum.
fn rebased(
    target: &Target,
    function: &Function,
    inst: &Inst,
    var: Var,
    base: Var,
    amount: i64,
) -> Option<Inst> {
    (!inst.is_fixed() && inst.uses(target).filter(|&each| each == var).count() == 1)
        .then_some(())?;
    if let Some((to, _, own)) = inst
        .sum(target)
        .filter(|sum| sum.1 == var && sum.0.is_virtual())
    {
        let total = sign_extend(own.wrapping_add(amount) as u64, target.isa.address_width);
        let copy =
            idiom::copy(target, function, to, base).filter(|_| total == 0 && base.is_virtual());
        return Some(
            copy.or_else(|| idiom::sum(target, to, base, total))?
                .at(inst.origin),
        );
    }
    let info = target.info(inst.opcode);
    let slot = usize::from(info.addresses.first()?.as_ref()?.base?);
    let is_allowed = base
        .physical()
        .is_none_or(|reg| target.allowed(inst.opcode, slot).contains(reg));
    (inst.operands[slot] == var.into()
        && info.accesses_are_adjacent
        && is_allowed
        && !inst.is_tied(target, slot))
    .then_some(())?;
    // Nothing may be accessed below the stack pointer, and the frame's accesses are placed by their marks.
    let is_in_frame = base == target.stack_pointer().into();
    let mut moved = inst.displaced(target, amount).filter(|moved| {
        !is_in_frame
            || (inst.memory == tdopt_ir::Memory::Shared
                && moved.address(target).is_some_and(|address| address.1 >= 0))
    })?;
    moved.operands[slot] = base.into();
    Some(moved)
}

struct Absorption<'a> {
    target: &'a Target,
    function: &'a Function,
    index: &'a Index,
    readers: &'a Readers,
}

impl Absorption<'_> {
    /// Whether every reader of `var` could do with `amount` less.
    fn is_complete(&self, var: Var, amount: i64, depth: u32) -> bool {
        let (target, function) = (self.target, self.function);
        let absorbs = |&(block, place): &(BlockId, u32)| {
            let inst = &function[block].insts[place as usize];
            let passes_on = || {
                let sum = super::affine(target, function, self.index, inst)?;
                let factor = sum.multiples().find(|term| term.0 == var)?.1;
                Some(self.is_complete(inst.result(target)?, amount.wrapping_mul(factor), depth + 1))
            };
            rebased(target, function, inst, var, var, amount).is_some()
                || (depth < DEEPEST && passes_on() == Some(true))
        };
        let readers = &self.readers[var];
        readers.len() == self.index.readers(var) as usize
            && readers.len() < 256
            && readers.iter().all(absorbs)
    }
}

/// Each instruction stays true to its old result, so a reader that cannot absorb loses nothing.
pub(super) fn absorb(cx: &mut Context, function: &mut SsaFunction) -> bool {
    let (target, cfg, mut has_changed) = (cx.target, function.cfg(), false);
    let (index, readers) = (Index::new(target, function), readers(target, function));
    // The values that their readers should take apart, as a base and an amount.
    let mut parts: VarMap<Option<(Var, i64)>> = function.per_var(None);
    let mut additions: Vec<(BlockId, usize, Inst)> = Vec::new();
    for &id in &cfg.order {
        for place in 0..function[id].insts.len() {
            let inst = &function[id].insts[place];
            let part_of = |var: Var| parts[var];
            let apart = inst.uses(target).find_map(|var| {
                rebased(
                    target,
                    function,
                    inst,
                    var,
                    part_of(var)?.0,
                    part_of(var)?.1,
                )
            });
            if let Some(new) = apart {
                cx.note("offsets absorbed", inst.origin);
                (function[id].insts[place], has_changed) = (new, true);
            } else if inst.uses(target).any(|var| part_of(var).is_some())
                && let Some((mut inner, amount)) =
                    pulled_out(target, function, &index, inst, part_of)
                && let Some(to) = inst.result(target)
                && (Absorption {
                    target,
                    function,
                    index: &index,
                    readers: &readers,
                })
                .is_complete(to, amount, 1)
                && idiom::sum(target, to, to, amount).is_some()
            {
                let rest = function.new_var_like(to);
                inner.map_defs(target, |_| rest);
                function[id].insts[place] = idiom::sum(target, to, rest, amount)
                    .expect("it fits")
                    .at(inner.origin);
                additions.push((id, place, inner));
            }
            let inst = &function[id].insts[place];
            if let Some((to, base, amount)) =
                inst.sum(target).filter(|_| super::is_movable(target, inst))
            {
                let is_in_frame = base == target.stack_pointer().into();
                let dissolves = || {
                    Absorption {
                        target,
                        function,
                        index: &index,
                        readers: &readers,
                    }
                    .is_complete(to, amount, 0)
                };
                parts[to] =
                    (is_in_frame || (base.is_virtual() && dissolves())).then_some((base, amount));
            }
        }
    }
    for group in additions.chunk_by(|a, b| a.0 == b.0) {
        let mut pending = group.iter().peekable();
        let old = std::mem::take(&mut function[group[0].0].insts)
            .into_iter()
            .enumerate();
        function[group[0].0].insts = old
            .flat_map(|(place, inst)| {
                pending
                    .next_if(|each| each.1 == place)
                    .map(|each| each.2.clone())
                    .into_iter()
                    .chain([inst])
            })
            .collect();
    }
    has_changed
}

/// A linear instruction over the bases of its inputs, and what that leaves to be added.
fn pulled_out(
    target: &Target,
    function: &Function,
    index: &Index,
    inst: &Inst,
    part_of: impl Fn(Var) -> Option<(Var, i64)>,
) -> Option<(Inst, i64)> {
    let terms = super::affine(target, function, index, inst)?;
    let part_of = |var: Var| {
        part_of(var)
            .filter(|part| part.0.is_virtual() && terms.multiples().any(|term| term.0 == var))
    };
    let amount = terms
        .multiples()
        .filter_map(|(var, factor)| Some(part_of(var)?.1.wrapping_mul(factor)))
        .reduce(i64::wrapping_add)?;
    let mut inner = inst.clone();
    inner.map_uses(target, |var| part_of(var).map_or(var, |part| part.0));
    Some((inner, sign_extend(amount as u64, target.isa.address_width)))
}
