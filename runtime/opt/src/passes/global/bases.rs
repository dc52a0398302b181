//! Reaches the parts of a global from one register that holds an address in it, where each part had
//! an instruction of its own for the high bits. Those differ between parts, so only a whole address
//! can be shared.

use super::call_free::CallFreeRegions;
use super::is_movable;
use crate::passes::Context;
use rustc_hash::FxHashMap;
use tdopt_asm::machine::{Expr, ExprKind, Linear, Target};
use tdopt_asm::{Symbol, SymbolRef};
use tdopt_ir::analysis::known_bits::KnownBits;
use tdopt_ir::ssa::{Index, SsaFunction};
use tdopt_ir::{BlockId, Function, Inst, Operand, Var};

/// Addresses that show whether two parts add up to the whole, with and without a carry between them.
const SAMPLES: [u64; 3] = [0x1234_5670, 0x0fed_cba0, 0x7000_0ff0];
const MOST_CANDIDATES: usize = 4;

struct Base {
    var: Var,
    addend: i32,
    block: BlockId,
    region: u32,
}

pub(super) fn share(cx: &mut Context, function: &mut SsaFunction) -> bool {
    let (target, cfg, mut has_changed) = (cx.target, function.cfg(), false);
    if !function
        .insts()
        .any(|inst| target.info(inst.opcode).sum.is_some() && inst.symbols().next().is_some())
    {
        return false;
    }
    let (index, regions) = (Index::new(target, function), CallFreeRegions::new(function));

    let mut bases: FxHashMap<Symbol, Vec<Base>> = FxHashMap::default();
    for &id in &cfg.order {
        let mut region = regions.entering(id);
        for place in 0..function[id].insts.len() {
            let inst = &function[id].insts[place];
            region = CallFreeRegions::after(inst, id, region, place);
            let Some((linear, named)) = whole_address(target, function, &index, inst) else {
                continue;
            };
            let known = bases.entry(named.symbol).or_default();
            let mut near = known
                .iter()
                .rev()
                .take(MOST_CANDIDATES)
                .filter(|base| base.region == region && cfg.dominates(base.block, id));
            let shared = near.find_map(|base| {
                let mut new = inst.clone();
                new.set_use(target, linear.base?.into(), base.var);
                new.operands[usize::from(linear.offset?)] = Operand::Imm(0);
                new.displaced(target, i64::from(named.addend) - i64::from(base.addend))
            });
            match (shared, inst.result(target)) {
                (Some(new), _) => {
                    cx.note("globals reached from a shared base", inst.origin);
                    (function[id].insts[place], has_changed) = (new, true);
                }
                (None, Some(var)) if is_movable(target, inst) => known.push(Base {
                    var,
                    addend: named.addend,
                    block: id,
                    region,
                }),
                _ => {}
            }
        }
    }
    has_changed
}

/// The symbol whose very address a register holds.
pub(super) fn symbol_in(
    target: &Target,
    function: &Function,
    index: &Index,
    var: Var,
) -> Option<Symbol> {
    let inst = index
        .inst(function, var)
        .filter(|inst| is_movable(target, inst))?;
    let (_, named) = whole_address(target, function, index, inst)?;
    (named.addend == 0).then_some(named.symbol)
}

/// The symbol whose address a sum or an access completes, from a register with its high bits.
fn whole_address(
    target: &Target,
    function: &Function,
    index: &Index,
    inst: &Inst,
) -> Option<(Linear, SymbolRef)> {
    let info = target.info(inst.opcode);
    let linear = info
        .addresses
        .first()
        .copied()
        .unwrap_or(info.sum)
        .filter(|linear| linear.constant == 0 && !inst.is_fixed())?;
    let low = inst.operands[usize::from(linear.offset?)].symbol()?;
    let upper = index
        .inst(function, inst.operands[usize::from(linear.base?)].used()?)
        .filter(|upper| is_movable(target, upper))?;
    let high = upper
        .symbols()
        .next()
        .filter(|high| (high.symbol, high.addend) == (low.symbol, low.addend))?;
    let (_, value) = target.info(upper.opcode).result?;
    let adds_up = |address: u64| {
        let high = relocated(target, high, address)?;
        let leaf = |leaf: &Expr| match leaf.kind {
            ExprKind::Operand(slot) if upper.operands[usize::from(slot)].symbol().is_some() => {
                KnownBits::exactly(leaf.width, high)
            }
            _ => KnownBits::unknown(leaf.width),
        };
        let sum = KnownBits::of(&value, &leaf)
            .value()?
            .wrapping_add(relocated(target, low, address)?);
        Some(KnownBits::exactly(target.isa.address_width, sum).value()? == address)
    };
    SAMPLES
        .into_iter()
        .all(|address| adds_up(address) == Some(true))
        .then_some((linear, low))
}

/// An operand's value, if its symbol were at `address`.
fn relocated(target: &Target, operand: SymbolRef, address: u64) -> Option<u64> {
    let Some(relocation) = operand.relocation.map(|id| &target.isa[id]) else {
        return Some(address);
    };
    let value = relocation.value.filter(|_| !relocation.names_partner)?;
    KnownBits::of(&value, &|leaf| KnownBits::exactly(leaf.width, address)).value()
}
