//! After allocation a countdown becomes the description's `Setup` and `End`. Once nothing moves any
//! more, `Setup` gets the body's length.
//!
//! Legal when: the body is plain instructions and hardware loops of lower levels, with no other way in,
//! and nothing reads the counter.

use super::hardware::is_plain;
use crate::passes::Context;
use std::ops::RangeInclusive;
use tdopt_asm::machine::{HardwareLoop, OperandKind, Target};
use tdopt_ir::analysis::branch::{Branch, Relation};
use tdopt_ir::analysis::liveness::Liveness;
use tdopt_ir::{Block, BlockId, Flags, Function, Inst, Operand, Var, constant};

/// Turns each countdown that allocation left whole into a hardware loop. Jumps must be closed.
pub(in crate::passes) fn set_up(cx: &mut Context, function: &mut Function) -> bool {
    let (target, known) = (cx.target, function.blocks.len());
    if !cx.options.hardware_loops {
        return false;
    }
    let liveness = Liveness::new(target, function);
    // An inner loop ends before the loop around it.
    for latch in function.order.clone() {
        let Some((places, described, counter)) = countdown(target, function, &liveness, latch)
        else {
            continue;
        };
        let (first, header) = (*places.start(), function.order[*places.start()]);
        let count = source_of(target, function, first, counter);
        let operands = target.isa[described.setup]
            .operands
            .iter()
            .map(|slot| match slot.kind {
                OperandKind::Immediate(kind) => Operand::Imm(target.isa[kind].max),
                _ => count.into(),
            });
        let frozen = |inst: Inst| Inst {
            flags: Flags::FROZEN,
            ..inst
        };
        let setup = frozen(Inst::new(described.setup, operands.collect()));
        for place in places.clone() {
            let id = function.order[place];
            function[id]
                .insts
                .retain(|inst| inst.sum(target) != Some((counter, counter, -1)));
        }
        let end = &mut function[latch];
        let kind = if header == latch {
            "hardware loops set up"
        } else {
            "outer hardware loops set up"
        };
        cx.note(kind, end.insts.pop().and_then(|branch| branch.origin));
        end.insts.push(frozen(Inst::new(
            described.end,
            [Operand::Block(header)].into_iter().collect(),
        )));
        let weight = end.weight * (1.0 - end.taken);
        // The labels and their alignment go before the setup, which nothing may part from the body.
        let head = std::mem::take(&mut function[header].head);
        let start = function.add_block(Block {
            insts: vec![setup],
            next: Some(header),
            head,
            weight,
            ..Block::default()
        });
        for other in function
            .order
            .clone()
            .into_iter()
            .filter(|&other| other != latch && other != start)
        {
            function[other].redirect(header, start);
        }
        function.order[first..].rotate_right(1);
    }
    function.blocks.len() > known
}

/// The register that the counter is copied from just before the block at this place, or else the counter.
fn source_of(target: &Target, function: &Function, place: usize, counter: Var) -> Var {
    let header = function.order[place];
    let entries = function
        .laid_out()
        .filter(|each| each.1.successors().any(|to| to == header));
    let before = Some(&function[function.order[place.saturating_sub(1)]])
        .filter(|block| block.next == Some(header) && entries.count() == 2);
    let source = before.and_then(|block| {
        let writes = |inst: &Inst, var: Var| {
            var.physical()
                .is_none_or(|reg| inst.disturbed(target).contains(reg))
        };
        let copy = block.insts.iter().rposition(|inst| writes(inst, counter))?;
        let (_, from) = block.insts[copy].copied(target)?;
        Some(from).filter(|&from| !block.insts[copy..].iter().any(|inst| writes(inst, from)))
    });
    source.unwrap_or(counter)
}

/// The places of the blocks from the destination of the branch in `latch` to itself, if only the first
/// is entered from elsewhere and they could be the body of the hardware loop with this level.
fn body(
    target: &Target,
    function: &Function,
    latch: BlockId,
) -> Option<(RangeInclusive<usize>, usize)> {
    let place = |id: BlockId| function.order.iter().position(|&each| each == id);
    let places = place(function[latch].destination()?)?..=place(latch)?;
    let (blocks, mut level) = (
        function
            .order
            .get(places.clone())
            .filter(|blocks| !blocks.is_empty())?,
        0,
    );
    let count = function.insts_in(blocks).count();
    for inst in function.insts_in(blocks).take(count - 1) {
        let is_own = |each: &HardwareLoop| inst.opcode == each.setup || inst.opcode == each.end;
        match target.isa.hardware_loops.iter().position(is_own) {
            Some(inner) => level = level.max(inner + 1),
            None => is_plain(target, inst).then_some(())?,
        }
    }
    let is_aside = |(id, block): (BlockId, &Block)| {
        !blocks.contains(&id) && block.successors().any(|to| blocks[1..].contains(&to))
    };
    let is_closed =
        !function.laid_out().any(is_aside) && blocks.iter().all(|&id| !function[id].is_pinned);
    let has_no_labels = blocks[1..].iter().all(|&id| function[id].head.is_empty());
    (is_closed && has_no_labels).then_some((places, level))
}

/// The body, the hardware loop and the counter of a loop that counts down and does nothing else with that.
fn countdown(
    target: &Target,
    function: &Function,
    liveness: &Liveness,
    latch: BlockId,
) -> Option<(RangeInclusive<usize>, &'static HardwareLoop, Var)> {
    let block = &function[latch];
    let branch = block
        .branch(target)
        .filter(|branch| branch.flags.has(Flags::COUNTDOWN))?;
    let header = branch.destination()?;
    let test = Branch::of(target, block)?
        .comparison(target, header)
        .filter(|test| test.relation == Relation::less(true))?;
    let (counter, (places, level)) = (test.register(&test.right)?, body(target, function, latch)?);
    let described = target.isa.hardware_loops.get(level)?;
    let touches = |inst: &&Inst| {
        inst.uses(target)
            .chain(inst.defs(target))
            .any(|var| var == counter)
    };
    // The step may not lie in an inner loop.
    let blocks = &function.order[places.clone()];
    let mut once = blocks
        .iter()
        .filter(|&&id| id == latch || function[id].destination().is_none())
        .flat_map(|&id| &function[id].insts);
    let is_whole = once.any(|inst| inst.sum(target) == Some((counter, counter, -1)))
        && function.insts_in(blocks).filter(touches).count() == 2
        && constant::evaluate(target, branch, &test.left, |_| None) == Some(0)
        && !liveness.entering(block.next?).contains(counter.physical()?)
        && !liveness
            .entering(header)
            .intersects(target.info(described.end).implicit_defs);
    is_whole.then_some((places, described, counter))
}

/// Gives each setup the length of its body. Fails if a pass has parted the two, or the body is too long.
pub(in crate::passes) fn seal(cx: &mut Context, function: &mut Function) -> Option<bool> {
    let (target, loops) = (cx.target, cx.target.isa.hardware_loops);
    let mut sealed = 0;
    for latch in function
        .order
        .clone()
        .into_iter()
        .filter(|_| !loops.is_empty())
    {
        let last = function[latch].insts.last().map(|inst| inst.opcode);
        let Some(own) = loops.iter().position(|each| Some(each.end) == last) else {
            continue;
        };
        let (described, (places, _)) = (
            &loops[own],
            body(target, function, latch).filter(|body| body.1 <= own)?,
        );
        let (start, header) = (
            function.order[places.start().checked_sub(1)?],
            function.order[*places.start()],
        );
        let is_entered_aside = function
            .laid_out()
            .any(|(other, block)| other != latch && block.destination() == Some(header));
        (function[start].insts.last()?.opcode == described.setup && !is_entered_aside)
            .then_some(())?;
        let length = |function: &Function, blocks: &[BlockId]| -> i64 {
            function
                .insts_in(blocks)
                .map(|inst| i64::from(target.isa[inst.opcode].count))
                .sum()
        };
        for _ in length(function, &[latch])..described.fewest_instructions.into() {
            function[latch].append(target, [Inst::of(target, &target.isa.nop, &[])?]);
        }
        let length = Operand::Imm(length(function, &function.order[places]) + 1);
        let slots = target.isa[described.setup].operands.iter();
        for (slot, operand) in slots.zip(&mut function[start].insts.last_mut()?.operands) {
            if matches!(slot.kind, OperandKind::Immediate(_)) {
                *operand = tdopt_asm::template::fit(target, slot.kind, length)?;
            }
        }
        sealed += 2;
    }
    let is_part = |inst: &&Inst| {
        loops
            .iter()
            .any(|each| inst.opcode == each.setup || inst.opcode == each.end)
    };
    (loops.is_empty() || function.insts().filter(is_part).count() == sealed).then_some(sealed > 0)
}
