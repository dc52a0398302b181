//! Finds where indirect jumps go.
//!
//! In a compiler's output, a jump belongs to the table that follows it, or to the one whose address
//! feeds it. A jump that no table can feed is a tail call. All else is taken to go to any label whose
//! address is known, or out of the function.

use super::{BlockId, Function, Transfer, TransferKind, Unit, Uses};
use crate::BlockMap;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;
use std::sync::Arc;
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
    let mut lists = FxHashMap::<Vec<Symbol>, Arc<[BlockId]>>::default();
    // Each round adds edges, along which the next may find more tables.
    let mut has_grown = source.is_compiler_output && !every.is_empty();
    while std::mem::take(&mut has_grown) {
        let (mut tracer, mut grown) = (Tracer::new(target, unit, function), Vec::new());
        for (&jump, sources) in jumps.iter().zip(&mut sources) {
            *sources = match following_table(source, unit, function, jump) {
                Some(table) => Sources {
                    tables: vec![table],
                    is_complete: true,
                },
                None => tracer.trace(jump),
            };
            let blocks = || {
                blocks_of(&mut sources.tables.iter().flat_map(|table| &unit.tables[table])).into()
            };
            let found = lists.entry(sources.tables.clone()).or_insert_with(blocks);
            if found.len() > function[jump].table.as_deref().unwrap_or_default().len() {
                grown.push((jump, found.clone()));
            }
        }
        for (jump, found) in grown {
            (function[jump].table, has_grown) = (Some(found.into()), true);
        }
    }
    // A table with a name of the program's own holds labels that may reach any jump.
    let fed = FxHashSet::from_iter(sources.iter().flat_map(|sources| &sources.tables));
    for table in fed
        .into_iter()
        .filter(|&&table| source.symbols[table].is_temporary())
    {
        for label in unit.tables[table].iter().filter(|&&label| {
            !unit.uses(label).has(Uses::ADDRESS) || unit.uses(label).has(Uses::BASE)
        }) {
            unclaimed.remove(label);
        }
    }
    let loose = blocks_of(&mut unclaimed.iter());
    let (mut is_reached, mut widened) = (loose.is_empty(), FxHashMap::default());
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
                .is_some_and(|table| loose.iter().all(|each| table.binary_search(each).is_err()))
        {
            continue;
        }
        let is_tail_call = source.is_compiler_output
            && sources.is_complete
            && sources.tables.is_empty()
            && loose.is_empty();
        // The old list stays in `lists`, so its address names it.
        let key = (
            sources.is_complete,
            block.table.as_ref().map(|table| table.as_ptr()),
        );
        let reached = widened.entry(key).or_insert_with(|| {
            let others = if sources.is_complete { &loose } else { &every };
            let all = BTreeSet::from_iter(
                others
                    .iter()
                    .chain(block.table.as_deref().unwrap_or_default()),
            );
            (!all.is_empty()).then(|| Arc::<[BlockId]>::from_iter(all.into_iter().copied()))
        });
        (block.table, is_reached) = (reached.clone().map(Into::into), true);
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
    let end = unit.extents[function.id.index()].statements.end;
    for jumps in sharers(function)
        .into_iter()
        .filter(|jumps| jumps.len() > 1)
    {
        function.add_hub(&jumps, end..end);
    }
    Ok(())
}

/// For each list of destinations, the jumps that have it.
fn sharers(function: &Function) -> Vec<Vec<BlockId>> {
    let mut groups = FxHashMap::<*const BlockId, Vec<BlockId>>::default();
    for (id, block) in function.laid_out() {
        block
            .table
            .iter()
            .for_each(|table| groups.entry(table.as_ptr()).or_default().push(id));
    }
    let mut groups = Vec::from_iter(groups.into_values());
    groups.sort_unstable();
    groups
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
    let predecessors = Tracer::new(target, unit, function).predecessors;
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

/// The table that stands between a jump and the next instruction, as gcc writes it.
fn following_table(
    source: &Source,
    unit: &Unit,
    function: &Function,
    jump: BlockId,
) -> Option<Symbol> {
    let origin = function[jump].insts.last()?.origin?;
    if let Some(table) = source.tables.get(&origin) {
        return Some(table.label).filter(|label| unit.tables.contains_key(label));
    }
    let after = source.slot_of(origin).unwrap_or(origin) as usize + 1;
    let rest = &source.statements[after..unit.extents[function.id.index()].statements.end as usize];
    let mut before_code = rest.iter().take_while(|statement| {
        !matches!(statement.kind, Kind::Instruction { .. } | Kind::Data(_))
    });
    before_code.find_map(|statement| match statement.kind {
        Kind::Label(symbol)
            if source.symbols[symbol].is_temporary()
                && unit.tables.contains_key(&symbol)
                && !statement.marks.has(tdopt_asm::Marks::ABSORBED) =>
        {
            Some(symbol)
        }
        _ => None,
    })
}

/// Follows the inputs of a jump backwards, to the instructions that name a table.
struct Tracer<'a> {
    target: &'a Target,
    unit: &'a Unit,
    function: &'a Function,
    /// The first of the jumps that share a table stands for them all.
    predecessors: BlockMap<Vec<BlockId>>,
    sharers: BlockMap<Vec<BlockId>>,
    /// What some registers come from at the ends of those jumps.
    known: FxHashMap<(BlockId, RegSet), Sources>,
}

impl<'a> Tracer<'a> {
    fn new(target: &'a Target, unit: &'a Unit, function: &'a Function) -> Tracer<'a> {
        let (mut predecessors, mut groups) = (function.per_block(Vec::new()), BlockMap::new());
        for jumps in sharers(function) {
            groups[jumps[0]] = jumps.clone();
        }
        for (id, block) in function
            .laid_out()
            .filter(|(id, block)| block.table.is_none() || !groups[*id].is_empty())
        {
            block
                .successors()
                .for_each(|successor| predecessors[successor].push(id));
        }
        Tracer {
            target,
            unit,
            function,
            predecessors,
            sharers: groups,
            known: FxHashMap::default(),
        }
    }

    fn trace(&mut self, jump: BlockId) -> Sources {
        let last = self.function[jump].insts.last();
        let mut sources = self.search(
            vec![(
                jump,
                last.map_or(RegSet::EMPTY, |inst| inst.own_reads(self.target)),
            )],
            true,
        );
        sources.is_complete |= !sources.tables.is_empty();
        sources
    }

    /// With `shares_work`, the way back through a table is searched once for all who ask.
    fn search(&mut self, mut work: Vec<(BlockId, RegSet)>, shares_work: bool) -> Sources {
        let (target, unit, function, convention) = (
            self.target,
            self.unit,
            self.function,
            &self.target.isa.convention,
        );
        let mut sources = Sources {
            tables: Vec::new(),
            is_complete: true,
        };
        let mut seen = FxHashMap::<BlockId, RegSet>::default();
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
            let is_open = sources.tables.is_empty();
            for predecessor in self.predecessors[id].clone() {
                let seen = seen.entry(predecessor).or_default();
                let new = wanted - std::mem::replace(seen, *seen | wanted);
                if !is_open || new.is_empty() {
                    continue;
                }
                let jumps = |tracer: &Tracer| {
                    Vec::from_iter(tracer.sharers[predecessor].iter().map(|&jump| (jump, new)))
                };
                if self.sharers[predecessor].len() < 2 {
                    work.push((predecessor, new));
                } else if !shares_work {
                    work.extend(jumps(self));
                } else {
                    if !self.known.contains_key(&(predecessor, new)) {
                        let found = self.search(jumps(self), false);
                        self.known.insert((predecessor, new), found);
                    }
                    let found = &self.known[&(predecessor, new)];
                    sources.is_complete &= found.is_complete;
                    let tables = found
                        .tables
                        .iter()
                        .filter(|table| !sources.tables.contains(table));
                    sources.tables.extend(Vec::from_iter(tables));
                }
            }
        }
        sources
    }
}
