//! Audits the flow of a function as it was written: code that nothing reaches, and code that never leaves.

use super::{Block, BlockId, Function, Inst, TransferKind};
use tdopt_asm::Author;
use tdopt_asm::machine::{BARRIER, Flow, Target};

/// Marks the blocks that `roots` lead to.
fn reached<'a>(
    count: usize,
    roots: impl Iterator<Item = BlockId>,
    next: impl Fn(BlockId) -> &'a [BlockId],
) -> Vec<bool> {
    let (mut is_reached, mut work) = (vec![false; count], Vec::from_iter(roots));
    while let Some(id) = work.pop() {
        if !std::mem::replace(&mut is_reached[id.index()], true) {
            work.extend(next(id));
        }
    }
    is_reached
}

/// Refuses a function with unreachable instructions, and marks the loops in which a program halts.
pub(super) fn audit(target: &Target, function: &mut Function) -> Result<(), &'static str> {
    let count = function.blocks.len();
    let those = |test: &dyn Fn(&Block) -> bool| {
        Vec::from_iter(
            function
                .laid_out()
                .filter(|each| test(each.1))
                .map(|each| each.0),
        )
    };
    let successors: Vec<Vec<BlockId>> = function
        .blocks
        .iter()
        .map(|block| block.successors().collect())
        .collect();
    let entries = those(&|block| block.is_entry || block.is_pinned).into_iter();
    let is_reached = reached(count, entries.chain([function.entry()]), |id| {
        &successors[id.index()]
    });
    // Only the hardware can come to such code, by its address, as to the entries of a vector table.
    // A compiler that puts a routine in the place of a return may leave the old way out behind it.
    let has_routine = function.terms.author == Author::Compiler
        && function
            .insts()
            .any(|inst| target.info(inst.opcode).is_routine());
    // So may one that has filled a delay slot with a copy.
    let has_slots =
        function.terms.author == Author::Compiler && target.isa.lowering.delay_slots.is_some();
    let is_left_over = |inst: &Inst| {
        (has_slots && !inst.flags.has(crate::Flags::FROZEN))
            || (has_routine
                && target.info(inst.opcode).flow == Flow::Jump
                && inst
                    .transfer_kind()
                    .is_none_or(|kind| kind == TransferKind::Return))
    };
    let with_code = those(&|block| {
        block
            .insts
            .iter()
            .any(|inst| inst.opcode != BARRIER && !is_left_over(inst))
    });
    if with_code.iter().any(|id| !is_reached[id.index()]) {
        return Err("it holds instructions that no label leads to");
    }
    if function.terms.author == Author::Compiler {
        return Ok(());
    }
    let mut predecessors = vec![Vec::new(); count];
    for (from, list) in (0..).map(BlockId).zip(&successors) {
        list.iter()
            .for_each(|to| predecessors[to.index()].push(from));
    }
    let exits = those(&|block| {
        let last = block
            .terminator(target)
            .and_then(|last| last.transfer_kind());
        block.falls_out || last.is_some_and(|kind| kind != TransferKind::Call)
    });
    let can_leave = reached(count, exits.into_iter(), |id| &predecessors[id.index()]);
    for (id, block) in (0..).map(BlockId).zip(&mut function.blocks) {
        let only_spins = block.insts.len() == 1 && block.destination() == Some(id);
        block.halts =
            only_spins || (!can_leave[id.index()] && block.successors().any(|to| to <= id));
        if block.halts {
            function.restriction.get_or_insert("it may halt in a loop");
        }
    }
    Ok(())
}
