//! Follows the stack protector's canary through the registers that copy and compare it.

use super::code::{Action, Code, Position};
use super::findings::Findings;
use super::functions::{Function, defined, used};
use std::ops::RangeInclusive;
use tdopt_asm::machine::RegSet;

pub struct Canary {
    pub slot: i64,
    /// The steps that overwrite a register which held it.
    pub clears: Vec<Position>,
    /// A register may still hold it afterwards.
    pub is_left: bool,
}

/// `None` unless each load of the canary goes straight to its one store or comparison.
pub fn find(code: &Code, function: &Function, found: &Findings) -> Option<Canary> {
    let is_failure = |at: Position| {
        let end = |at: Position| {
            (at..)
                .find(|&at| code.step(at).action != Action::Next)
                .unwrap_or(at)
        };
        let at = match code.step(end(at)).action {
            Action::Jump(to) => end(to),
            _ => end(at),
        };
        let mut named = code
            .step(at)
            .operands
            .iter()
            .filter_map(|each| each.symbol());
        matches!(code.step(at).action, Action::Call(_))
            && named.any(|each| code.source.symbols[each.symbol].is_of_canary())
    };
    let offset_at = |at: Position| {
        found
            .accesses
            .iter()
            .find(|access| access.position == at)
            .map(|access| access.offset)
    };
    let (mut slot, mut loads) = (None, Vec::new());
    for block in &function.blocks {
        if matches!(code.step(block.last).action, Action::Branch(to) if is_failure(to) || is_failure(block.last + 1))
        {
            let span = block.first..=block.last;
            let mut inputs = writers(code, &span, block.last, used(code, block.last))?;
            if let [difference] = inputs[..] {
                inputs = writers(code, &span, difference, used(code, difference))?;
            }
            let [first, second] = inputs[..] else {
                return None;
            };
            let own = offset_at(first).xor(offset_at(second))?;
            (*slot.get_or_insert(own) == own).then_some(())?;
            loads.extend([(first, block.last), (second, block.last)]);
        }
    }
    let slot = slot?;
    for store in found
        .accesses
        .iter()
        .filter(|access| access.is_store && access.offset == slot)
    {
        let block = function
            .blocks
            .iter()
            .find(|block| (block.first..=block.last).contains(&store.position))?;
        let step = code.step(store.position);
        let data = code.target.info(step.opcode).moves.first()?.data;
        let data = RegSet::of(step.operands[usize::from(data)].reg()?);
        loads.push((
            *writers(code, &(block.first..=block.last), store.position, data)?.first()?,
            block.last,
        ));
    }
    let mut canary = Canary {
        slot,
        clears: Vec::new(),
        is_left: false,
    };
    for (load, end) in loads {
        code.target
            .info(code.step(load).opcode)
            .loads
            .then_some(())?;
        let held = defined(code, load);
        let next = (load + 1..=end).find(|&at| defined(code, at).intersects(held));
        let readers =
            (load + 1..=next.unwrap_or(end)).filter(|&at| used(code, at).intersects(held));
        (readers.count() == 1).then_some(())?;
        canary.clears.extend(next);
        canary.is_left |= next.is_none();
    }
    Some(canary)
}

/// The last step before `at` in a block that writes each of `registers`.
fn writers(
    code: &Code,
    block: &RangeInclusive<Position>,
    at: Position,
    registers: RegSet,
) -> Option<Vec<Position>> {
    let writer = |reg| (*block.start()..at).rfind(|&earlier| defined(code, earlier).contains(reg));
    (registers & code.target.variable_registers)
        .iter()
        .map(writer)
        .collect()
}
