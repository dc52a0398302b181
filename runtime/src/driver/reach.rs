//! Keeps branches and narrow jump tables in reach after code has grown or moved.

use crate::asm::{Kind, ReferenceKind, Source, Symbol};
use crate::ir::{self, Block, BlockId, Flags, Function, Unit};
use crate::machine::{BARRIER, OperandKind, Target};

/// Sends each branch that cannot reach over a jump. Says whether everything is now in reach.
/// Each round lengthens a branch that was short, so the rounds end.
pub(super) fn mend(target: &Target, source: &Source, unit: &Unit, function: &mut Function) -> bool {
    loop {
        let spans = spans(target, source, function);
        let is_too_far = |&(id, block): &(BlockId, &Block)| {
            let (Some(last), Some(destination)) = (block.insts.last(), block.destination()) else {
                return false;
            };
            let reach = target.isa[last.opcode]
                .operands
                .iter()
                .find_map(|slot| match slot.kind {
                    OperandKind::Address(kind) => target.isa[kind].reach,
                    _ => None,
                });
            let from = spans[id.index()].1 - i64::from(target.isa[last.opcode].size);
            reach.is_some_and(|reach| {
                !(-(reach as i64)..reach as i64).contains(&(spans[destination.index()].0 - from))
            })
        };
        let distant: Vec<BlockId> = function
            .laid_out()
            .filter(is_too_far)
            .map(|(id, _)| id)
            .collect();
        if distant.is_empty() {
            return are_tables_in_reach(target, source, unit, function, &spans);
        }
        for id in distant {
            let (Some(destination), true) = (
                function[id].destination(),
                function.invert_branch(target, id),
            ) else {
                return false;
            };
            let mut jump = ir::jump(target, destination);
            jump.flags
                .set(Flags::ENDS_BUNDLE, !target.core.has_interlocks);
            let end = function
                .order
                .iter()
                .position(|&each| each == id)
                .map_or(0, |place| place + 1);
            let head = function
                .order
                .get(end)
                .map_or(0, |&next| function[next].head.start);
            let trampoline = function.add_block(Block {
                insts: vec![jump],
                head: head..head,
                weight: function[id].edge_weight(destination),
                ..Block::default()
            });
            function[id].next = Some(trampoline);
            function.order[end..].rotate_right(1);
        }
    }
}

/// Where each block starts and ends, if every instruction and alignment takes the most that it can.
fn spans(target: &Target, source: &Source, function: &Function) -> Vec<(i64, i64)> {
    let mut spans = vec![(0, 0); function.blocks.len()];
    let mut address = 0;
    let padding = |index: u32| match source.statements[index as usize].kind {
        Kind::Align(bytes) | Kind::Data(Some(bytes))
            if source.statements[index as usize].section
                == source.statements[function[function.entry()].head.start as usize].section =>
        {
            i64::from(bytes)
        }
        _ => 0,
    };
    for (id, block) in function.laid_out() {
        address += block.head.clone().map(padding).sum::<i64>();
        let start = address;
        for inst in &block.insts {
            address += if inst.opcode == BARRIER {
                inst.origin.map_or(0, padding)
            } else {
                target.isa[inst.opcode].size.into()
            };
        }
        spans[id.index()] = (start, address);
    }
    spans
}

/// The label, base label and size of each jump-table entry that is narrower than 32 bits, with its statement.
pub fn narrow_entries<'a>(
    source: &'a Source,
    unit: &'a Unit,
    function: &'a Function,
) -> impl Iterator<Item = (Symbol, Symbol, u8, u32)> + 'a {
    let has_table = function.laid_out().any(|(_, block)| block.table.is_some());
    let is_here = |symbol: Symbol| {
        source.symbols[symbol]
            .defined_at
            .is_some_and(|at| unit.extents[function.id.index()].statements.contains(&at))
    };
    let pairs = if has_table {
        &source.references[..]
    } else {
        &[]
    }
    .windows(2);
    pairs.filter_map(move |pair| match (pair[0].kind, pair[1].kind) {
        (ReferenceKind::Entry(size @ 1..4), ReferenceKind::Base) if is_here(pair[0].symbol) => {
            Some((pair[0].symbol, pair[1].symbol, size, pair[0].statement))
        }
        _ => None,
    })
}

/// Whether an entry is read as signed is not known, so it must keep its sign and fit either way,
/// unless it was too large for that already.
fn are_tables_in_reach(
    target: &Target,
    source: &Source,
    unit: &Unit,
    function: &Function,
    spans: &[(i64, i64)],
) -> bool {
    let address = |symbol: Symbol| {
        let at = source.symbols[symbol].defined_at?;
        Some((
            at,
            spans[function
                .laid_out()
                .find(|(_, block)| block.head.contains(&at))?
                .0
                .index()]
            .0,
        ))
    };
    narrow_entries(source, unit, function).all(|(label, base, size, statement)| {
        let (Some((label_at, to)), Some((base_at, from))) = (address(label), address(base)) else {
            return false;
        };
        let is_scaled = source
            .body(statement)
            .iter()
            .any(|byte| matches!(byte, b'/' | b'>'));
        let scale = if is_scaled {
            i64::from(target.isa.instruction_size)
        } else {
            1
        };
        let (entry, half) = ((to - from) / scale, 1 << (8 * size - 1));
        let was = (base_at..label_at)
            .filter(|&index| {
                matches!(
                    source.statements[index as usize].kind,
                    Kind::Instruction { .. }
                )
            })
            .count() as i64;
        if label_at < base_at {
            (-half..half).contains(&entry)
        } else {
            (0..half.max(was + 1).min(2 * half)).contains(&entry)
        }
    })
}
