//! The core: its units, and the timing of every `SchedWrite` that an instruction uses.

use super::Reader;
use super::expr::{Scope, Sort};
use super::item::{Checked, Def, Item, counted, defs, fail, keep};
use super::table::Mistakes;
use crate::diagnostic::Error;
use crate::model::*;

const MOST_UNITS: usize = 32;
const MOST_CYCLES: u16 = 1000;

/// For a `SchedWrite` that no instruction uses.
const FILLER: WriteTiming = WriteTiming {
    latency: 1,
    resources: &[],
    micro_ops: 1,
    stall: 0,
    actual_stall: None,
    begins_group: false,
    ends_group: false,
    retires_out_of_order: false,
    depends_on_data: false,
    forward: Penalties {
        taken: 0,
        not_taken: 0,
    },
    backward: Penalties {
        taken: 0,
        not_taken: 0,
    },
};

struct Pipeline<'r> {
    reader: &'r Reader<'r>,
    /// The `ProcResource` of each unit.
    units: Vec<Def<'r>>,
    /// For each `SchedWrite`, its own `WriteRes`.
    stated: Vec<Option<(Def<'r>, WriteTiming)>>,
}

pub(super) fn core<'r>(
    reader: &'r Reader<'r>,
    name: &str,
    def: Def,
    mistakes: &mut Mistakes<'r>,
) -> Result<Core, Error> {
    let records = reader.records;
    let mut pipeline = Pipeline {
        reader,
        units: Vec::new(),
        stated: vec![None; reader.tables.writes.defs.len()],
    };
    mistakes.each(defs(records, "ProcResource"), |def| pipeline.add_units(def));
    mistakes.finish()?;
    let issue_width = mistakes.require(def.get("IssueWidth").within(1..=16))?;
    mistakes.each(defs(records, "WriteRes"), |def| pipeline.add_timing(def));
    mistakes.finish()?;
    let mut reported = Vec::new();
    for (&def, instruction) in reader
        .tables
        .instructions
        .defs
        .iter()
        .zip(&reader.instructions)
    {
        mistakes.note(pipeline.check_timed(def, instruction, &mut reported));
    }
    let advances = mistakes.each(defs(records, "ReadAdvance"), |def| pipeline.advance(def));
    let core = mistakes.require(pipeline.core(name, def, issue_width, advances.leak()))?;
    mistakes.finish().map(|()| core)
}

impl<'r> Pipeline<'r> {
    fn add_units(&mut self, def: Def<'r>) -> Checked<()> {
        let count = def.get("NumUnits").within(1..=MOST_UNITS as u8)?;
        self.units.extend(std::iter::repeat_n(def, count.into()));
        if self.units.len() > MOST_UNITS {
            return fail(def.error(format!("a core may have only {MOST_UNITS} units in all")));
        }
        Ok(())
    }

    fn units_of(&self, resource: Item) -> Checked<&'static [u8]> {
        let def = resource.def()?;
        let members = if def.is_a("ProcResGroup") {
            def.get("Resources").list()?
        } else {
            vec![resource]
        };
        let mut places = Vec::new();
        for member in members {
            let id = member.def()?.record.id;
            places.extend(
                (0..)
                    .zip(&self.units)
                    .filter(|(_, unit)| unit.record.id == id)
                    .map(|(at, _)| at),
            );
        }
        if places.is_empty() {
            return fail(resource.error(format!("`{}` has no units", def.name())));
        }
        Ok(places.leak())
    }

    fn resources(&self, def: Def) -> Checked<&'static [ResourceUse]> {
        let (list, release) = (def.get("ProcResources"), def.get("ReleaseAtCycles"));
        let cycles = release.each(|item| item.within(0..=MOST_CYCLES))?;
        let count = list.list()?.len();
        if !cycles.is_empty() && cycles.len() != count {
            let error = release.error(format!(
                "this has {} for {}",
                counted(cycles.len(), "number"),
                counted(count, "resource")
            ));
            return fail(error.help("give one for each resource"));
        }
        let mut cycles = cycles.iter().copied();
        let mut earlier = Vec::new();
        list.each(|item| {
            let units = self.units_of(item)?;
            earlier.push(units);
            if earlier
                .iter()
                .filter(|other| other.iter().all(|unit| units.contains(unit)))
                .count()
                > units.len()
            {
                return fail(item.error(format!(
                    "this needs more units of `{}` at once than the core has",
                    item.print()
                )));
            }
            Ok(ResourceUse {
                name: keep(item.def()?.name()),
                units,
                cycles: cycles.next().unwrap_or(1),
            })
        })
    }

    fn add_timing(&mut self, def: Def<'r>) -> Checked<()> {
        let write = self.reader.write_id(def.get("WriteType"))?;
        if let Some((first, _)) = self.stated[write.index()] {
            let error = def.error(format!("`{}` is timed twice", def.get("WriteType").print()));
            return fail(
                error
                    .related(first.span(), "the first `WriteRes` is here")
                    .help("keep one of the two"),
            );
        }
        let cycles = |field| def.get(field).within(0..=MOST_CYCLES);
        let flag = |field| def.get(field).flag();
        let inputs = [("first", Sort::Number), ("second", Sort::Number)];
        let scope = Scope::variables(self.reader, &inputs);
        let timing = WriteTiming {
            latency: cycles("Latency")?,
            resources: self.resources(def)?,
            micro_ops: def.get("NumMicroOps").within(0..=u8::MAX)?,
            stall: cycles("Stall")?,
            actual_stall: def.get("ActualStall").optional(|item| scope.number(item))?,

            begins_group: flag("BeginGroup")?,
            ends_group: flag("EndGroup")?,
            retires_out_of_order: flag("RetireOOO")?,
            depends_on_data: flag("DependsOnData")?,
            forward: Penalties {
                taken: cycles("TakenPenalty")?,
                not_taken: cycles("NotTakenPenalty")?,
            },
            backward: Penalties {
                taken: cycles("BackwardTakenPenalty")?,
                not_taken: cycles("BackwardNotTakenPenalty")?,
            },
        };
        self.stated[write.index()] = Some((def, timing));
        Ok(())
    }

    /// A write, then what it is `Like`, up to the first that has a `WriteRes`.
    fn lineage(&self, write: WriteId) -> impl Iterator<Item = WriteId> {
        std::iter::successors(Some(write), |write| {
            let like = self.reader.tables.writes.defs[write.index()].get("Like");
            self.reader
                .write_id(like)
                .ok()
                .filter(|like| like < write && self.stated[write.index()].is_none())
        })
    }

    fn timing(&self, write: WriteId) -> Option<WriteTiming> {
        self.lineage(write)
            .find_map(|each| self.stated[each.index()])
            .map(|(_, timing)| timing)
    }

    fn all_writes(&self) -> impl Iterator<Item = WriteId> {
        (0..self.stated.len()).map(|at| WriteId(at as u16))
    }

    fn check_timed(
        &self,
        def: Def,
        instruction: &Instruction,
        reported: &mut Vec<WriteId>,
    ) -> Checked<()> {
        let mut writes = (instruction.operands.iter().filter_map(|slot| slot.write))
            .chain(instruction.implicit_defs.iter().map(|&(_, write)| write))
            .chain(instruction.parts.iter().copied())
            .chain([instruction.write]);
        let Some(write) =
            writes.find(|&write| self.timing(write).is_none() && !reported.contains(&write))
        else {
            return Ok(());
        };
        reported.push(write);
        let name = self.reader.tables.writes.defs[write.index()].name();
        let error = def
            .error(format!("`{}` has no timing", def.name()))
            .label(format!("the core has no `WriteRes` for `{name}`"));
        fail(error.help(format!(
            "add `def : WriteRes<{name}, [...]> {{ let Latency = ...; }}`"
        )))
    }

    fn advance(&self, def: Def) -> Checked<ReadAdvance> {
        let listed = def
            .get("ValidWrites")
            .each(|item| self.reader.write_id(item))?;
        let writes = self
            .all_writes()
            .filter(|&write| self.lineage(write).any(|each| listed.contains(&each)));
        Ok(ReadAdvance {
            read: self.reader.read_id(def.get("ReadType"))?,
            cycles: def
                .get("Cycles")
                .within(-(MOST_CYCLES as i16)..=MOST_CYCLES as i16)?,
            writes: Vec::from_iter(writes).leak(),
        })
    }

    fn core(
        &self,
        name: &str,
        def: Def,
        issue_width: u8,
        advances: &'static [ReadAdvance],
    ) -> Checked<Core> {
        let overwrite = match def.get("Overwrite").def()?.name() {
            "OverwriteIsFree" => OverwritePolicy::Free,
            "OverwriteWaits" => OverwritePolicy::WriterWaits,
            "ReaderWaitsForBoth" => OverwritePolicy::ReaderWaitsForBoth,
            _ => {
                return fail(
                    def.get("Overwrite")
                        .error("use one of the policies that Target.td defines"),
                );
            }
        };
        Ok(Core {
            name: keep(name),
            summary: def.get("Summary").text()?,
            features: self.reader.implied_features(def.get("Features"))?,
            compiler_names: def.get("CompilerNames").each(Item::text)?,
            is_default: def.get("IsDefault").flag()?,
            issue_width,
            completes_in_order: def.get("CompletesInOrder").flag()?,
            overwrite,
            has_interlocks: def.get("HasInterlocks").flag()?,
            bundle_end: def.get("BundleEnd").text()?,
            store_to_load_penalty: def.get("StoreToLoadPenalty").within(0..=MOST_CYCLES)?,
            store_to_load_window: def.get("StoreToLoadWindow").within(0..=MOST_CYCLES)?,
            fetch_bytes: def.get("FetchBytes").within(1..=64)?,
            straddle_penalty: def.get("StraddlePenalty").within(0..=MOST_CYCLES)?,
            misaligned_penalty: def
                .get("MisalignedPenalty")
                .optional(|cycles| cycles.within(0..=MOST_CYCLES))?,
            instruction_cache_bytes: def.get("InstructionCacheBytes").within(0..=u32::MAX)?,
            instruction_cache_line_bytes: def
                .get("InstructionCacheLineBytes")
                .within(1..=u16::MAX)?,
            instruction_cache_miss_penalty: def
                .get("InstructionCacheMissPenalty")
                .within(0..=MOST_CYCLES)?,
            instruction_cache_ways: def.get("InstructionCacheWays").within(1..=64)?,
            data_cache: Cache {
                bytes: def.get("DataCacheBytes").within(0..=u32::MAX)?,
                line_bytes: def.get("DataCacheLineBytes").within(1..=u16::MAX)?,
                ways: def.get("DataCacheWays").within(1..=64)?,
                miss_penalty: def.get("DataCacheMissPenalty").within(0..=MOST_CYCLES)?,
            },
            allocates_on_store: def.get("DataCacheAllocatesOnStore").flag()?,
            units: Vec::from_iter(self.units.iter().map(|unit| keep(unit.name()))).leak(),
            writes: Vec::from_iter(
                self.all_writes()
                    .map(|write| self.timing(write).unwrap_or(FILLER)),
            )
            .leak(),
            advances,
        })
    }
}
