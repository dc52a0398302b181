//! Branch relaxation: keeps branches and narrow jump tables in reach after code has grown or moved.

use super::layout::{self, jump_cycles};
use crate::options::Level;
use crate::passes::{Context, Pass};
use tdopt_asm::machine::{BARRIER, Constraint, OperandKind, Target};
use tdopt_asm::{Kind, ReferenceKind, Source, Symbol};
use tdopt_ir as ir;
use tdopt_ir::cost::{self, Cost, price};
use tdopt_ir::{Block, BlockId, BlockMap, Flags, Function, Inst, Unit};

pub(in crate::passes) fn relax(cx: &mut Context, function: &mut Function) -> Option<bool> {
    // Where no block has grown or moved, a far branch is one that the assembler lengthens already.
    let may_grow = |pass| {
        !matches!(
            pass,
            Pass::MergeConstants | Pass::Peephole | Pass::Schedule | Pass::Exact
        )
    };
    if cx.options.level == Level::O1 && !cx.log.passes.iter().any(may_grow) {
        return Some(false);
    }
    let known = function.blocks.len();
    bring_in_reach(cx.target, cx.source, cx.unit, function).then_some(())?;
    cx.log.count(
        "jumps placed for far branches",
        (function.blocks.len() - known) as u32,
    );
    Some(function.blocks.len() > known)
}

/// Gives each branch that cannot reach a jump that can. Says whether everything is now in reach.
/// A branch is sent to an island at most once, and over a jump at most once, so the rounds end.
fn bring_in_reach(target: &Target, source: &Source, unit: &Unit, function: &mut Function) -> bool {
    if is_small(target, source, function)
        && function.laid_out().all(|(_, block)| block.table.is_none())
    {
        return true;
    }
    let mut is_first_round = true;
    loop {
        let spans = spans(target, source, function);
        let distant = distant_branches(target, function, &spans);
        if distant.is_empty() {
            return are_tables_in_reach(target, source, unit, function, &spans);
        }
        let order = function.order.clone();
        let may_move = std::mem::take(&mut is_first_round)
            && function.is_restructured
            && target.core.has_interlocks;
        let is_gap = |&id: &BlockId| {
            let block = &function[id];
            may_move
                && block.terminator(target).is_some()
                && block.next.is_none()
                && block.table.is_none()
                && !block.falls_out
        };
        let gaps: Vec<BlockId> = order.iter().copied().filter(is_gap).collect();
        let mut behind: BlockMap<Vec<BlockId>> = function.per_block(Vec::new());
        for id in distant {
            if !send_to_island(target, function, &spans, &gaps, &mut behind, id) {
                let Some(jump) = send_over_jump(target, function, id) else {
                    return false;
                };
                behind[id].push(jump);
            }
        }
        function.order = order
            .into_iter()
            .flat_map(|id| std::iter::once(id).chain(std::mem::take(&mut behind[id])))
            .collect();
    }
}

/// What a function costs once an assembler has lengthened the branches that cannot reach.
pub(crate) fn price_as_assembled(target: &Target, source: &Source, function: &Function) -> Cost {
    let mut cost = price(target, function);
    for (id, _) in lengthened(target, source, function)
        .iter()
        .filter(|each| *each.1)
    {
        let last = &function[id].insts[function[id].insts.len() - 1];
        cost.bytes += u64::from(
            u32::from(target.isa[last.opcode].size) - last.size(target, function.features),
        );
    }
    if is_small(target, source, function) {
        return cost;
    }
    let jump = &target.isa[target.isa.jump.opcode];
    for id in distant_branches(target, function, &spans(target, source, function)) {
        if let Some(branch) = function[id].branch(target) {
            let penalties = target.timing_of(branch.opcode).forward;
            let (taken, skip) = (
                f64::from(function[id].taken),
                f64::from(penalties.taken) - f64::from(penalties.not_taken),
            );
            let cycles = (1.0 - 2.0 * taken) * skip + taken * f64::from(jump_cycles(target));
            cost += Cost {
                cycles: f64::from(function[id].weight) * cycles,
                instructions: 1,
                bytes: jump.size.into(),
            };
        }
    }
    cost
}

/// How far the short form of a branch or a jump can go, either way.
pub(super) fn short_reach(target: &Target, inst: &Inst) -> Option<u64> {
    let forms = target.isa[inst.opcode].short_forms.iter();
    forms
        .flat_map(|form| form.constraints)
        .find_map(|constraint| match *constraint {
            Constraint::Kind(OperandKind::Address(kind)) => target.isa[kind].reach,
            _ => None,
        })
}

/// Where each block starts and ends for the assembler, if every branch that has a short form gets it.
pub(super) fn tight_spans(
    target: &Target,
    source: &Source,
    function: &Function,
) -> BlockMap<(i64, i64)> {
    spans_by(target, source, function, |inst| {
        inst.assembled_size(target, function.features)
    })
}

/// The blocks whose branch has a short form, and goes too far for it.
pub(super) fn lengthened(target: &Target, source: &Source, function: &Function) -> BlockMap<bool> {
    let mut is_far = BlockMap::new();
    if cost::shortest(target, function.features) < target.isa.instruction_size.into() {
        let spans = tight_spans(target, source, function);
        for (id, block) in function.laid_out() {
            if let Some((to, reach)) = block.destination().zip(
                block
                    .insts
                    .last()
                    .and_then(|last| short_reach(target, last)),
            ) {
                is_far[id] = spans[to].0.abs_diff(spans[id].1) >= reach;
            }
        }
    }
    is_far
}

/// Whether it is plain that every branch reaches from one end to the other.
fn is_small(target: &Target, source: &Source, function: &Function) -> bool {
    let mut heads = function
        .laid_out()
        .skip(1)
        .flat_map(|(_, block)| block.head.clone());
    let is_padded = heads.any(|index| {
        matches!(
            source.statements[index as usize].kind,
            Kind::Align(_) | Kind::Data(_)
        )
    });
    !is_padded
        && function.insts().all(|inst| inst.opcode != BARRIER)
        && layout::fits_reach(target, function)
}

fn distant_branches(
    target: &Target,
    function: &Function,
    spans: &BlockMap<(i64, i64)>,
) -> Vec<BlockId> {
    let is_too_far = |&id: &BlockId| {
        let (Some(last), Some(destination)) =
            (function[id].insts.last(), function[id].destination())
        else {
            return false;
        };
        let from = spans[id].1 - i64::from(target.isa[last.opcode].size);
        layout::reach_of(target, last)
            .is_some_and(|reach| !(-reach..reach).contains(&(spans[destination].0 - from)))
    };
    function.order.iter().copied().filter(is_too_far).collect()
}

/// Sends a branch that is mostly not taken to a jump in a gap nearby, so that it still falls through.
fn send_to_island(
    target: &Target,
    function: &mut Function,
    spans: &BlockMap<(i64, i64)>,
    gaps: &[BlockId],
    behind: &mut BlockMap<Vec<BlockId>>,
    id: BlockId,
) -> bool {
    let block = &function[id];
    let Some((branch, destination)) = block
        .branch(target)
        .zip(block.destination())
        .filter(|_| block.taken < 0.5)
    else {
        return false;
    };
    // The rest of its reach is left for the jumps that this round adds.
    let (from, reach) = (
        spans[id].1,
        layout::reach_of(target, branch).unwrap_or(0) / 4 * 3,
    );
    let timing = target.timing_of(branch.opcode);
    let back = if timing.backward.not_taken > timing.forward.not_taken {
        0
    } else {
        reach
    };
    let first_after = |address: i64| gaps.partition_point(|gap| spans[*gap].1 < address);
    let near = &gaps[first_after(from - back)..first_after(from + reach)];
    let weight = block.edge_weight(destination);
    let shared = near
        .iter()
        .flat_map(|gap| &behind[*gap])
        .copied()
        .find(|&island| function[island].destination() == Some(destination));
    let island = shared.or_else(|| {
        let gap = near
            .iter()
            .min_by_key(|gap| (spans[**gap].1 - from).abs())?;
        let island = function.add_block(Block {
            insts: vec![ir::jump(target, destination)],
            ..Block::default()
        });
        behind[*gap].push(island);
        Some(island)
    });
    if let Some(island) = island {
        function[island].weight += weight;
        function[id].redirect(destination, island);
    }
    island.is_some()
}

/// Inverts a branch, and returns the jump that must follow it.
fn send_over_jump(target: &Target, function: &mut Function, id: BlockId) -> Option<BlockId> {
    let (destination, next) = function[id].destination().zip(function[id].next)?;
    function.invert_branch(target, id).then_some(())?;
    let mut jump = ir::jump(target, destination);
    jump.flags
        .set(Flags::ENDS_BUNDLE, !target.core.has_interlocks);
    let head = function[next].head.start;
    let holder = function.add_block(Block {
        insts: vec![jump],
        head: head..head,
        weight: function[id].edge_weight(destination),
        ..Block::default()
    });
    function[id].next = Some(holder);
    Some(holder)
}

/// Where each block starts and ends, if every branch and alignment takes the most that it can.
fn spans(target: &Target, source: &Source, function: &Function) -> BlockMap<(i64, i64)> {
    spans_by(target, source, function, |inst| {
        match inst.destination().is_some() || function.restriction.is_some() {
            true => target.isa[inst.opcode].size.into(),
            false => inst.assembled_size(target, function.features),
        }
    })
}

fn spans_by(
    target: &Target,
    source: &Source,
    function: &Function,
    size: impl Fn(&Inst) -> u32,
) -> BlockMap<(i64, i64)> {
    let mut spans = function.per_block((0, 0));
    let mut address = 0;
    let padding = |index: u32| match source.statements[index as usize].kind {
        Kind::Align(bytes) | Kind::Data(Some(bytes))
            if source.statements[index as usize].section
                == source.statements[function[function.entry()].head.start as usize].section =>
        {
            i64::from(bytes)
        }
        _ => source
            .assembly(index)
            .map_or(0, |text| text.most_bytes.into()),
    };
    for (id, block) in function.laid_out() {
        address += block.head.clone().map(padding).sum::<i64>();
        address += block
            .alignment
            .map_or(0, |_| i64::from(target.core.fetch_bytes) - 1);
        let start = address;
        for inst in &block.insts {
            address += if inst.opcode == BARRIER {
                inst.origin.map_or(0, padding)
            } else {
                size(inst).into()
            };
        }
        spans[id] = (start, address);
    }
    spans
}

/// The label, base label and size of each jump-table entry that is narrower than 32 bits, with its statement.
fn narrow_entries<'a>(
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
    spans: &BlockMap<(i64, i64)>,
) -> bool {
    let address = |symbol: Symbol| {
        let at = source.symbols[symbol].defined_at?;
        Some((
            at,
            spans[function
                .laid_out()
                .find(|(_, block)| block.head.contains(&at))?
                .0]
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
