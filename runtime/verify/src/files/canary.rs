//! Follows the stack protector's canary through the registers that copy and compare it.

use super::code::{Action, Code, Position};
use super::findings::Findings;
use super::functions::{Block, Function, defined, used};
use std::ops::RangeInclusive;
use tdopt_asm::Marks;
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
            let span = start_of_run(code, function, block.first)..=block.last;
            let mut inputs = vec![block.last];
            while let [last] = inputs[..] {
                (!code.target.info(code.step(last).opcode).loads).then_some(())?;
                inputs = writers(code, &span, last, used(code, last))?;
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
        is_left: is_popped(code, function),
    };
    for (load, end) in loads {
        code.target
            .info(code.step(load).opcode)
            .loads
            .then_some(())?;
        let held = defined(code, load);
        let next = (load + 1..=end).find(|&at| defined(code, at).intersects(held));
        // A conditional instruction reads the old value only to keep it.
        let kept = next.filter(|&at| code.step(at).marks.has(Marks::GOVERNED));
        let last = kept.map_or(next.unwrap_or(end), |at| at - 1);
        let readers = (load + 1..=last).filter(|&at| used(code, at).intersects(held));
        let next = next.filter(|_| kept.is_none());
        (readers.count() == 1).then_some(())?;
        canary.clears.extend(next);
        canary.is_left |= next.is_none();
    }
    Some(canary)
}

/// Inline assembly and conditional instructions end a block, though control goes straight on.
fn start_of_run(code: &Code, function: &Function, first: Position) -> Position {
    let is_conditional = |at: Position| {
        code.step(at)
            .marks
            .has(Marks::GOVERNED.with(Marks::IMPLIED))
    };
    let goes_on = |block: &&Block| {
        let is_assembly = code.roles(block.last).is_some() && !code.is_destination[first as usize];
        block.last + 1 == first && (is_assembly || is_conditional(block.last))
    };
    let earlier = function.blocks.iter().find(goes_on);
    earlier.map_or(first, |block| start_of_run(code, function, block.first))
}

/// Whether a list takes down the frame by loading it into spare registers.
fn is_popped(code: &Code, function: &Function) -> bool {
    let padding = code.target.isa.convention.padding_of_lists;
    padding.is_some_and(|spoil| {
        function
            .steps()
            .any(|at| code.step(at).opcode == spoil.opcode)
    })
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
