//! Chooses the kind of each jump by a table.
//!
//! The kinds that call the library are one family, and the others another. A jump takes the first of a
//! family, and then later ones until it reaches. Where none leads backward, a label before the table
//! gets a jump after it.

use super::data::OUT_OF_REACH;
use super::reach::{self, Addresses};
use super::{Lowerer, Refusal};
use rustc_hash::FxHashMap;
use tdopt_asm::machine::{InlineTable, Reg, RegSet};
use tdopt_asm::{Kind, template};
use tdopt_ir::analysis::flags::FlagLiveness;
use tdopt_ir::{BlockId, Function, Inst, Trailer, cost, idiom};

impl Lowerer<'_> {
    fn family(&self, calls_library: bool) -> impl Iterator<Item = &'static InlineTable> + use<> {
        let kinds = self.target.isa.lowering.inline_tables.iter();
        kinds.filter(move |kind| kind.calls_library == calls_library)
    }

    /// Each table in its narrowest form, in the order of the layout.
    pub(super) fn tables(
        &self,
        function: &mut Function,
    ) -> Result<Vec<(BlockId, Trailer)>, Refusal> {
        let (target, source, mut tables) = (self.target, self.source, Vec::new());
        let kinds = target.isa.lowering.inline_tables;
        let is_inline = |last: &&Inst| kinds.iter().any(|each| each.plain == last.opcode);
        let jumps = function
            .laid_out()
            .filter_map(|(id, block)| Some((id, block.insts.last().filter(is_inline)?.origin)));
        let jumps = Vec::from_iter(jumps);
        if jumps.is_empty() {
            return Ok(tables);
        }
        let is_label =
            |index: &u32| matches!(source.statements[*index as usize].kind, Kind::Label(_));
        let labels = function.laid_out().flat_map(|(id, block)| {
            block
                .head
                .clone()
                .filter(is_label)
                .map(move |index| (index, id))
        });
        let (homes, places): (FxHashMap<u32, BlockId>, _) =
            (labels.collect(), cost::places(function));
        let liveness = reach::liveness(target, function);
        let flags = target
            .isa
            .lowering
            .flags
            .map(|_| FlagLiveness::new(target, function));
        // Callers may count on a register that the function leaves alone.
        let written = super::overwritten(target, function) | function.spoiled;
        for (id, origin) in jumps {
            let table = origin
                .and_then(|origin| source.tables.get(&origin))
                .ok_or(OUT_OF_REACH)?;
            let flags = target.isa.lowering.flags.filter(|_| {
                flags
                    .as_ref()
                    .is_some_and(|live| live.leaving(function, id) == 0)
            });
            let kind = self.choose_kind(
                function,
                id,
                (written - liveness.leaving(id)) | RegSet::from_iter(flags),
            )?;
            let leads_backward = self.family(kind.calls_library).any(|each| each.is_signed);
            let (mut targets, mut detours) = (Vec::new(), Vec::<(BlockId, BlockId)>::new());
            for &label in &table.targets {
                let to = *source.symbols[label]
                    .defined_at
                    .and_then(|at| homes.get(&at))
                    .ok_or(OUT_OF_REACH)?;
                if !leads_backward
                    && places[to] <= places[id]
                    && detours.iter().all(|each| each.0 != to)
                {
                    // The input may have had a table of whole addresses.
                    let weight = if self.chosen.is_empty() {
                        0.0
                    } else {
                        function[id].edge_weight(to)
                    };
                    detours.push((to, reach::insert_jump(target, function, [id, to], weight)));
                }
                targets.push(to);
            }
            let through = |to: &BlockId| {
                detours
                    .iter()
                    .find(|each| each.0 == *to)
                    .map_or(*to, |each| each.1)
            };
            function[id].table = function[id].table.as_ref().map(|old| old.map(through));
            let targets = targets.iter().map(through).collect();
            tables.push((
                id,
                Trailer::Table {
                    label: table.label,
                    kind,
                    targets,
                },
            ));
        }
        Ok(tables)
    }

    /// Gives a block's jump the first kind of a family that spoils only `free` registers.
    fn choose_kind(
        &self,
        function: &mut Function,
        id: BlockId,
        free: RegSet,
    ) -> Result<&'static InlineTable, Refusal> {
        let (target, lowering) = (self.target, &self.target.isa.lowering);
        let mut jump = function[id].insts.pop().expect("it ends in the jump");
        let calls = |index: u32| {
            let kind = self
                .source
                .instruction(target, index)
                .and_then(|each| lowering.inline_table(each.0));
            kind.is_some_and(|kind| kind.calls_library)
        };
        // The library's routine is the shorter, and the slower.
        let prefers_library = match self.chosen.is_empty() {
            true => jump.origin.is_some_and(calls),
            false => self.is_for_size && self.source.tables.keys().copied().any(calls),
        };
        let own = jump.operands[0].reg().ok_or(OUT_OF_REACH)?;
        let serves = |calls_library: bool, index: Reg| {
            self.family(calls_library).all(|kind| {
                template::fit(target, target.isa[kind.jump].operands[0].kind, index.into())
                    .is_some()
                    && (target.info(kind.jump).writes(&[index.into()]) - free).is_empty()
            })
        };
        let families = [prefers_library, false].into_iter();
        let (kind, index) = families
            .filter_map(|calls_library| {
                let index = [own]
                    .into_iter()
                    .chain(free.iter())
                    .find(|&index| serves(calls_library, index))?;
                Some((self.family(calls_library).next()?, index))
            })
            .next()
            .ok_or("no register is free for one of its jumps by a table")?;
        if index != own {
            let copy =
                idiom::copy(target, function, index.into(), own.into()).ok_or(OUT_OF_REACH)?;
            function[id].insts.push(copy.at(jump.origin));
        }
        (jump.opcode, jump.operands[0]) = (kind.jump, index.into());
        function[id].insts.push(jump);
        Ok(kind)
    }

    /// Says whether any table was too narrow.
    pub(super) fn widen_tables(
        &self,
        function: &mut Function,
        addresses: &Addresses,
        tables: &mut [(BlockId, Trailer)],
    ) -> Result<bool, Refusal> {
        let mut has_widened = false;
        for (id, trailer) in tables {
            let Trailer::Table { kind, targets, .. } = trailer else {
                continue;
            };
            let distance = |&to: &BlockId| addresses.start(to) - addresses.end(*id);
            let old = kind.jump;
            let mut rest = self
                .family(kind.calls_library)
                .skip_while(|each| each.jump != old);
            *kind = rest
                .find(|each| {
                    targets
                        .iter()
                        .map(distance)
                        .all(|distance| each.reaches(distance))
                })
                .ok_or(OUT_OF_REACH)?;
            function[*id]
                .insts
                .last_mut()
                .expect("it ends in the jump")
                .opcode = kind.jump;
            has_widened |= kind.jump != old;
        }
        Ok(has_widened)
    }
}
