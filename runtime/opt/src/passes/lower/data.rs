//! Places the data that instructions reach by its distance: the tables of jumps, and literals.
//!
//! A pool goes into the last gap that its first load reaches, and where there is none, control jumps round it.
//! Ends because: each round but the last widens a table, lengthens a branch or makes a gap, and rounds are counted.

use super::reach::{self, Addresses};
use super::{Lowerer, Refusal};
use tdopt_asm::machine::{BARRIER, LiteralLoad};
use tdopt_ir::{Block, BlockId, Flags, Function, Inst, Pooled, Trailer, jump};

const MOST_ROUNDS: usize = 200;
/// For the alignment of a pool and of the address that a load counts from, and for the jump round a pool.
const MARGIN: i64 = 16;
pub(super) const OUT_OF_REACH: Refusal = "the data among its code would be out of reach";

/// The literals that await a pool.
#[derive(Default)]
struct Pending {
    literals: Vec<Pooled>,
    /// The last address at which the pool may start, and the last at which all loads are short.
    limits: Option<(i64, i64)>,
    /// The block and the place of each load, the last address that its short form reaches, and its literal's offset.
    loads: Vec<(BlockId, usize, i64, i64)>,
}

impl Lowerer<'_> {
    pub(super) fn place_data(&self, function: &mut Function) -> Result<(), Refusal> {
        let (target, mut tables) = (self.target, self.tables(function)?);
        if self.chosen.is_empty() {
            self.restore_far_jumps(function);
        }
        for _ in 0..MOST_ROUNDS {
            function.trailers.clone_from(&tables);
            let addresses = reach::settle(target, self.source, function);
            if let Err((id, place)) = self.place_pools(function, &addresses) {
                self.make_gap(function, id, place, &mut tables)?;
                continue;
            }
            let long = |function: &Function| {
                function
                    .insts()
                    .filter(|inst| inst.flags.has(Flags::LONG))
                    .count()
            };
            let (before, addresses) =
                (long(function), reach::settle(target, self.source, function));
            let has_widened = self.widen_tables(function, &addresses, &mut tables)?;
            // The assembler has found the input's own branches to reach.
            let has_sent =
                !self.chosen.is_empty() && reach::send_over_jumps(target, function, &addresses)?;
            if !has_widened && !has_sent && long(function) == before {
                return Ok(());
            }
        }
        Err(OUT_OF_REACH)
    }

    fn restore_far_jumps(&self, function: &mut Function) {
        let Some(far) = self.target.isa.lowering.far_jump else {
            return;
        };
        for inst in function
            .insts_mut()
            .filter(|inst| self.written(inst) == Some(far.jump))
        {
            inst.opcode = far.jump;
        }
    }

    /// How far a literal may lie from its load, and how far if that is to be short.
    fn reaches(&self, literal: &LiteralLoad) -> (i64, i64) {
        let reach = reach::label_kind(self.target, literal.load)
            .and_then(|kind| kind.reach)
            .map_or(i64::MAX / 2, |reach| reach as i64);
        (
            reach - MARGIN,
            reach::short_reach(self.target, literal.load).unwrap_or(reach) - MARGIN,
        )
    }

    /// Adds the pools to the trailers. `addresses` do not count them. Fails with the place by which a gap is needed.
    fn place_pools(
        &self,
        function: &mut Function,
        addresses: &Addresses,
    ) -> Result<(), (BlockId, usize)> {
        let (target, source) = (self.target, self.source);
        let is_gap = |block: &Block| block.next.is_none() && !block.falls_out;
        let mut tables = std::mem::take(&mut function.trailers)
            .into_iter()
            .peekable();
        let (mut trailers, mut pending, mut far) = (Vec::new(), Pending::default(), Vec::new());
        for (place, &id) in function.order.iter().enumerate() {
            let mut address = addresses.start(id);
            for (at, inst) in function[id].insts.iter().enumerate() {
                if let Some((literal, &value)) = target
                    .isa
                    .lowering
                    .literal(inst.opcode)
                    .zip(inst.operands.last())
                {
                    let island = value.symbol().and_then(|each| {
                        let bytes = source.symbols[each.symbol].island?;
                        Some(Pooled::Island(
                            bytes.next_multiple_of(target.word_bytes() as u32),
                            each.symbol,
                        ))
                    });
                    let is_placed = |island: &Pooled| {
                        let mut earlier = trailers.iter();
                        earlier.any(|each| matches!(each, (_, Trailer::Pool(pool)) if pool.contains(island)))
                    };
                    // An island is written once. Loads beyond it find its address in a literal.
                    let island = island.filter(|island| !is_placed(island));
                    let own = Some(Pooled::Literal(literal.bytes, value))
                        .filter(|_| island.is_none_or(|island| !island.lies_at(value)));
                    for pooled in own.into_iter().chain(island) {
                        pending.add(pooled, self.reaches(literal), (id, at, address));
                    }
                }
                address += reach::most_bytes(target, source, function, inst);
                // There must be room to jump round a pool, until a gap comes by itself.
                let ends = at + 1 == function[id].insts.len() && is_gap(&function[id]);
                let room = if ends {
                    0
                } else {
                    target.isa[target.isa.jump.opcode].size
                };
                if pending
                    .limits
                    .is_some_and(|limits| address + i64::from(room) > limits.0)
                {
                    return Err((id, at));
                }
            }
            let table = tables.next_if(|each| each.0 == id);
            let start = address + table.as_ref().map_or(0, |each| i64::from(each.1.bytes()));
            trailers.extend(table);
            let Some((limit, short_limit)) = pending.limits else {
                continue;
            };
            let is_last = place + 1 == function.order.len();
            if start > limit || (is_last && !is_gap(&function[id])) {
                return Err((id, function[id].insts.len().saturating_sub(1)));
            } else if !is_gap(&function[id]) {
                continue;
            }
            let next_gap = function.order[place + 1..]
                .iter()
                .find(|&&next| is_gap(&function[next]));
            let wanted = if start <= short_limit {
                short_limit
            } else {
                limit
            };
            // The literals on the way there will lie behind these, so they do not count.
            let after_table = |next: BlockId| {
                tables
                    .peek()
                    .filter(|each| each.0 == next)
                    .map_or(0, |each| i64::from(each.1.bytes()))
            };
            if next_gap
                .copied()
                .map(after_table)
                .zip(next_gap)
                .is_none_or(|(table, &next)| addresses.end(next) + table > wanted)
            {
                let Pending {
                    literals, loads, ..
                } = std::mem::take(&mut pending);
                far.extend(
                    loads
                        .into_iter()
                        .filter(|load| start + load.3 > load.2)
                        .map(|load| (load.0, load.1)),
                );
                trailers.push((id, Trailer::Pool(literals)));
            }
        }
        for (id, place) in far {
            function[id].insts[place].flags.set(Flags::LONG, true);
        }
        function.trailers = trailers;
        Ok(())
    }

    /// Ends a block with a jump, before the instruction at `place` or as little earlier as may be.
    fn make_gap(
        &self,
        function: &mut Function,
        id: BlockId,
        place: usize,
        tables: &mut [(BlockId, Trailer)],
    ) -> Result<(), Refusal> {
        let (target, insts) = (self.target, &function[id].insts);
        // A prefix is frozen, and inline assembly may have one of its own.
        let can_part = |&at: &usize| {
            let is_bound = |inst: &Inst| inst.guard.is_some() || inst.flags.has(Flags::IMPLIED);
            let are_frozen = |a: &Inst, b: &Inst| {
                a.flags.has(Flags::FROZEN)
                    && !a.flags.has(Flags::IMPLIED)
                    && (b.flags.has(Flags::FROZEN) || b.opcode == BARRIER)
            };
            insts.get(at).is_none_or(|inst| {
                !is_bound(inst) && (at == 0 || !are_frozen(&insts[at - 1], inst))
            })
        };
        let at = (0..=place.min(insts.len()))
            .rev()
            .find(can_part)
            .ok_or(OUT_OF_REACH)?;
        let block = &mut function[id];
        let rest = Block {
            insts: block.insts.split_off(at),
            next: block.next.take(),
            table: block.table.take(),
            falls_out: std::mem::take(&mut block.falls_out),
            halts: std::mem::take(&mut block.halts),
            weight: block.weight,
            taken: block.taken,
            ..Block::default()
        };
        let first = rest.insts.iter().filter_map(|inst| inst.origin).min();
        let rest = reach::insert_after(function, id, rest);
        if let Some(first) =
            first.filter(|first| (function[id].head.end..function[rest].head.start).contains(first))
        {
            function[rest].head = first..first;
        }
        function[id].insts.push(jump(target, rest));
        tables
            .iter_mut()
            .filter(|each| each.0 == id)
            .for_each(|each| each.0 = rest);
        Ok(())
    }
}

impl Pending {
    fn add(
        &mut self,
        literal: Pooled,
        (reach, short): (i64, i64),
        (id, place, address): (BlockId, usize, i64),
    ) {
        if !self.literals.contains(&literal) {
            self.literals.push(literal);
        }
        let earlier = self.literals.iter().take_while(|each| **each != literal);
        let offset: i64 = earlier.map(|each| i64::from(each.bytes())).sum();
        let own = (address + reach - offset, address + short - offset);
        self.limits = Some(
            self.limits
                .map_or(own, |old| (old.0.min(own.0), old.1.min(own.1))),
        );
        self.loads.push((id, place, address + short, offset));
    }
}
