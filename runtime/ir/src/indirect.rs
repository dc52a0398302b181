//! Finds where indirect jumps go.
//!
//! In a compiler's output, a jump belongs to the table that follows it, or to the one whose address
//! feeds it. A jump that no table can feed is a tail call. All else is taken to go to any label whose
//! address is known, or out of the function.

use super::{BlockId, Function, Transfer, TransferKind, Unit, Uses};
use crate::BlockMap;
use rustc_hash::{FxHashMap, FxHashSet};
use tdopt_asm::machine::{Flow, RegSet, Target};
use tdopt_asm::{Kind, Source, Symbol};

pub(super) fn resolve(
    target: &Target,
    source: &Source,
    unit: &Unit,
    labels: &FxHashMap<Symbol, BlockId>,
    function: &mut Function,
) -> Result<(), &'static str> {
    let is_unresolved = |inst: &super::Inst| {
        target.info(inst.opcode).flow == Flow::Jump
            && inst.transfer.is_none()
            && inst.destination().is_none()
    };
    let jumps: Vec<BlockId> = function
        .laid_out()
        .filter(|(_, block)| block.insts.last().is_some_and(is_unresolved))
        .map(|(id, _)| id)
        .collect();
    let is_known = |symbol: Symbol| {
        let uses = unit.uses(symbol);
        unit.function_named(symbol).is_none()
            && (uses.has(Uses::DATA) || (uses.has(Uses::ADDRESS) && !uses.has(Uses::BASE)))
    };
    let mut unclaimed: FxHashSet<Symbol> = labels
        .keys()
        .copied()
        .filter(|&symbol| is_known(symbol))
        .collect();
    if !source.is_compiler_output {
        refuse_computed_addresses(target, source, unit, function, &jumps)?;
        let is_taken = |&label: &Symbol| unit.uses(label).has(Uses::ADDRESS);
        let is_name = |label: &Symbol| unit.function_named(*label).is_some();
        if unit.has_computed_jumps
            && labels.keys().any(|label| {
                is_name(label) && (is_taken(label) || unit.uses(*label).has(Uses::DATA))
            })
        {
            return Err("a jump in the file may go to a computed address in it");
        }
        // A trap handler may go on there from any instruction, with the registers as they then are.
        if (jumps.is_empty() || !function.terms.abi) && unclaimed.iter().any(is_taken) {
            return Err("one of its labels may be given to a trap handler");
        }
    }
    let blocks_of = |symbols: &mut dyn Iterator<Item = &Symbol>| {
        let mut blocks: Vec<BlockId> = symbols
            .filter_map(|symbol| labels.get(symbol).copied())
            .collect();
        blocks.sort();
        blocks.dedup();
        blocks
    };
    let every = blocks_of(&mut unclaimed.iter());
    let mut sources = vec![
        Sources {
            tables: Vec::new(),
            is_complete: true
        };
        jumps.len()
    ];
    // Each round adds edges, along which the next may find more tables.
    let mut has_grown = source.is_compiler_output && !every.is_empty();
    while std::mem::take(&mut has_grown) {
        let predecessors = predecessors(function);
        for (&jump, sources) in jumps.iter().zip(&mut sources) {
            *sources = match following_table(source, unit, function, jump) {
                Some(table) => Sources {
                    tables: vec![table],
                    is_complete: true,
                },
                None => trace(target, unit, function, &predecessors, jump),
            };
            let found = blocks_of(&mut sources.tables.iter().flat_map(|table| &unit.tables[table]));
            if found.len() > function[jump].table.as_deref().unwrap_or_default().len() {
                (function[jump].table, has_grown) = (Some(found.into()), true);
            }
        }
    }
    // A table with a name of the program's own holds labels that may reach any jump.
    for table in sources
        .iter()
        .flat_map(|sources| &sources.tables)
        .filter(|&&table| source.symbols[table].is_temporary())
    {
        for label in unit.tables[table].iter().filter(|&&label| {
            !unit.uses(label).has(Uses::ADDRESS) || unit.uses(label).has(Uses::BASE)
        }) {
            unclaimed.remove(label);
        }
    }
    let loose = blocks_of(&mut unclaimed.iter());
    let mut is_reached = loose.is_empty();
    for (&jump, sources) in jumps.iter().zip(&sources) {
        let block = &mut function[jump];
        let is_switch = !sources.tables.is_empty()
            && sources
                .tables
                .iter()
                .all(|&table| source.symbols[table].is_temporary());
        if is_switch
            && block
                .table
                .as_ref()
                .is_some_and(|table| table.iter().all(|each| loose.binary_search(each).is_err()))
        {
            continue;
        }
        let is_tail_call = source.is_compiler_output
            && sources.is_complete
            && sources.tables.is_empty()
            && loose.is_empty();
        let mut reached = if sources.is_complete {
            loose.clone()
        } else {
            every.clone()
        };
        reached.extend(block.table.as_deref().unwrap_or_default());
        reached.sort();
        reached.dedup();
        block.table = (!reached.is_empty()).then(|| reached.into());
        is_reached = true;
        // Frame analysis drops the transfer where the frame is still there, so that control cannot leave.
        let kind = if is_tail_call {
            TransferKind::TailCall
        } else {
            TransferKind::Unknown
        };
        let (last, mut transfer) = (
            block.insts.last_mut().expect("it ends in a jump"),
            Transfer::new(target, kind),
        );
        transfer.stated = last.origin.and_then(|origin| source.fact(origin).call);
        last.transfer = Some(transfer);
    }
    for &jump in jumps.iter().filter(|_| !is_reached) {
        function[jump]
            .insts
            .last_mut()
            .expect("it ends in a jump")
            .transfer = Some(Transfer::new(target, TransferKind::Unknown));
    }
    if !is_reached || !source.is_compiler_output {
        // It may be a table of places to fix up, which means the very instruction at each label.
        let is_in_data = |symbol: &Symbol| unit.uses(*symbol).has(Uses::DATA);
        if jumps.is_empty() && unclaimed.iter().any(is_in_data) {
            return Err("data names one of its labels");
        }
        for &block in &loose {
            function[block].is_entry = true;
            function
                .restriction
                .get_or_insert("the address of one of its labels is taken");
        }
    }
    Ok(())
}

/// Hand-written code may jump to a label plus a distance, and then needs every instruction in its place.
fn refuse_computed_addresses(
    target: &Target,
    source: &Source,
    unit: &Unit,
    function: &Function,
    jumps: &[BlockId],
) -> Result<(), &'static str> {
    let is_taken = |index: u32| match source.statements[index as usize] {
        tdopt_asm::Statement {
            kind: Kind::Label(symbol),
            section,
            ..
        } => {
            let uses = unit.uses(symbol);
            section == unit.extents[function.id.index()].section
                && uses.has(Uses::ADDRESS)
                && !uses.has(Uses::BASE)
        }
        _ => false,
    };
    let takes_own_address = |inst: &super::Inst| {
        let mut named = inst
            .operands
            .iter()
            .filter_map(|operand| source.symbols[operand.symbol()?.symbol].defined_at);
        target.info(inst.opcode).destination.is_none()
            && named.any(|at| unit.function_at(at) == Some(function.id) && is_taken(at))
    };
    let predecessors = predecessors(function);
    let is_orphan = |&(id, block): &(BlockId, &super::Block)| {
        id != function.entry() && predecessors[id].is_empty() && !block.is_pinned && !block.is_entry
    };
    let has_orphans = function
        .laid_out()
        .any(|each| is_orphan(&each) && !each.1.insts.is_empty());
    let adds_up = |&jump: &BlockId| {
        let mut wanted = RegSet::EMPTY;
        let mut chain = function[jump].insts.iter().rev().enumerate();
        chain.any(|(place, inst)| {
            let feeds = place == 0 || inst.own_writes(target).intersects(wanted);
            if feeds {
                wanted = inst.live_before(target, wanted);
            }
            feeds
                && place > 0
                && inst.own_reads(target).len() > 1
                && !target.info(inst.opcode).loads
        })
    };
    let may_compute = !jumps.is_empty() && (has_orphans || jumps.iter().any(adds_up));
    let is_table_free = !function
        .insts()
        .flat_map(|inst| &inst.operands)
        .any(|operand| {
            operand
                .symbol()
                .is_some_and(|each| unit.tables.contains_key(&each.symbol))
        });
    if may_compute && (function.insts().any(takes_own_address) || (has_orphans && is_table_free)) {
        return Err("a jump in it may go to a computed address");
    }
    Ok(())
}

#[derive(Clone)]
struct Sources {
    tables: Vec<Symbol>,
    /// No table's address can have come by a way that was not followed.
    is_complete: bool,
}

fn predecessors(function: &Function) -> BlockMap<Vec<BlockId>> {
    let mut predecessors = function.per_block(Vec::new());
    for (id, block) in function.laid_out() {
        block
            .successors()
            .for_each(|successor| predecessors[successor].push(id));
    }
    predecessors
}

/// The table that stands between a jump and the next instruction, as gcc writes it.
fn following_table(
    source: &Source,
    unit: &Unit,
    function: &Function,
    jump: BlockId,
) -> Option<Symbol> {
    let after = function[jump].insts.last()?.origin? as usize + 1;
    let rest = &source.statements[after..unit.extents[function.id.index()].statements.end as usize];
    let mut before_code = rest.iter().take_while(|statement| {
        !matches!(statement.kind, Kind::Instruction { .. } | Kind::Data(_))
    });
    before_code.find_map(|statement| match statement.kind {
        Kind::Label(symbol)
            if source.symbols[symbol].is_temporary() && unit.tables.contains_key(&symbol) =>
        {
            Some(symbol)
        }
        _ => None,
    })
}

/// Follows the inputs of a jump backwards, to the instructions that name a table.
fn trace(
    target: &Target,
    unit: &Unit,
    function: &Function,
    predecessors: &BlockMap<Vec<BlockId>>,
    jump: BlockId,
) -> Sources {
    let convention = &target.isa.convention;
    let mut sources = Sources {
        tables: Vec::new(),
        is_complete: true,
    };
    let mut seen = FxHashMap::<BlockId, RegSet>::default();
    let first = function[jump]
        .insts
        .last()
        .map_or(RegSet::EMPTY, |inst| inst.own_reads(target));
    let mut work = vec![(jump, first)];
    while let Some((id, mut wanted)) = work.pop() {
        for inst in function[id].insts.iter().rev() {
            if inst.transfer.is_some()
                && inst.writes(target).intersects(wanted & convention.results)
            {
                sources.is_complete = false;
                wanted -= convention.results;
            }
            if !inst.own_writes(target).intersects(wanted) {
                continue;
            }
            wanted -= inst.own_writes(target);
            let mut named = inst
                .operands
                .iter()
                .filter_map(|operand| Some(operand.symbol()?.symbol));
            match named.find(|symbol| unit.tables.contains_key(symbol)) {
                Some(table) if !sources.tables.contains(&table) => sources.tables.push(table),
                Some(_) => {}
                None if inst.own_reads(target).contains(convention.stack_pointer) => {
                    sources.is_complete = false
                }
                None => wanted |= inst.own_reads(target),
            }
        }
        for &predecessor in &predecessors[id] {
            let seen = seen.entry(predecessor).or_default();
            if sources.tables.is_empty() && !(wanted - *seen).is_empty() {
                work.push((predecessor, wanted - *seen));
                *seen |= wanted;
            }
        }
    }
    sources.is_complete |= !sources.tables.is_empty();
    sources
}
