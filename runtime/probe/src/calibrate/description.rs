//! Writes a timing as TableGen, after the instructions of the description that it is like.

use super::caches::Caches;
use super::timing::{Model, Timing};
use std::collections::{BTreeMap, BTreeSet};
use tdopt_asm::machine::{Cache, Core, Machine, OverwritePolicy, WriteId, WriteTiming};
use tdopt_machine_desc::tablegen::{Records, Unwanted};

const LINE_WIDTH: usize = 110;

/// The records that calibration replaces.
pub const UNWANTED: Unwanted = Unwanted {
    anywhere: &["Core", "ProcResourceKind"],
    unless_included: &["WriteRes", "ReadAdvance"],
};

/// The description that a new core takes its instructions from.
pub struct Like<'a> {
    pub machine: &'static Machine,
    /// Its text without what is [`UNWANTED`], and the records of that.
    pub excerpt: &'a str,
    pub records: &'a Records,
    /// The new core's name, and the records of its features.
    pub name: &'a str,
    pub features: &'a [String],
}

type Fields = Vec<(&'static str, String)>;

fn record(head: String, fields: &Fields) -> String {
    let lets = Vec::from_iter(
        fields
            .iter()
            .map(|(name, value)| format!("let {name} = {value};")),
    );
    let line = format!("{head} {{ {} }}\n", lets.join(" "));
    match lets.len() {
        0 => head + ";\n",
        _ if line.len() <= LINE_WIDTH && head.starts_with("def :") => line,
        _ => format!("{head} {{\n  {}\n}}\n", lets.join("\n  ")),
    }
}

/// The numbers that differ from their defaults.
fn unusual<const N: usize>(numbers: [(&'static str, u16, u16); N]) -> Fields {
    let each = numbers
        .into_iter()
        .filter(|(_, value, default)| value != default);
    each.map(|(name, value, _)| (name, value.to_string()))
        .collect()
}

fn write_fields(timing: &WriteTiming) -> Fields {
    let (forward, backward) = (timing.forward, timing.backward);
    let mut fields = vec![("Latency", timing.latency.to_string())];
    fields.retain(|_| timing.latency != 1 || forward.taken == 0);
    if timing.resources.iter().any(|each| each.cycles != 1) {
        let cycles = Vec::from_iter(timing.resources.iter().map(|each| each.cycles));
        fields.push(("ReleaseAtCycles", format!("{cycles:?}")));
    }
    fields.extend(unusual([
        ("NumMicroOps", timing.micro_ops.into(), 1),
        ("Stall", timing.stall, 0),
        ("TakenPenalty", forward.taken, 0),
        ("NotTakenPenalty", forward.not_taken, 0),
        ("BackwardTakenPenalty", backward.taken, forward.taken),
        (
            "BackwardNotTakenPenalty",
            backward.not_taken,
            forward.not_taken,
        ),
    ]));
    let flags = [
        ("BeginGroup", timing.begins_group),
        ("EndGroup", timing.ends_group),
        ("DependsOnData", timing.depends_on_data),
    ];
    fields.extend(
        flags
            .into_iter()
            .filter(|each| each.1)
            .map(|each| (each.0, "true".to_owned())),
    );
    fields
}

fn cache_fields(caches: &Caches) -> Fields {
    let each = [
        (
            caches.code,
            [
                "InstructionCacheBytes",
                "InstructionCacheLineBytes",
                "InstructionCacheWays",
                "InstructionCacheMissPenalty",
            ],
        ),
        (
            caches.data,
            [
                "DataCacheBytes",
                "DataCacheLineBytes",
                "DataCacheWays",
                "DataCacheMissPenalty",
            ],
        ),
    ];
    let numbers = each.into_iter().filter_map(|(cache, names)| {
        let Cache {
            bytes,
            line_bytes,
            ways,
            miss_penalty,
        } = cache?;
        Some(
            names
                .into_iter()
                .zip([bytes, line_bytes.into(), ways.into(), miss_penalty.into()]),
        )
    });
    let mut fields = Fields::from_iter(
        numbers
            .flatten()
            .map(|(name, number)| (name, number.to_string())),
    );
    fields.extend(
        caches
            .allocates_on_store
            .then(|| ("DataCacheAllocatesOnStore", "true".to_owned())),
    );
    fields
}

impl Like<'_> {
    fn class_name(&self, write: WriteId) -> &'static str {
        self.machine.isa.sched_writes[write.index()]
    }

    fn classes(&self) -> impl Iterator<Item = WriteId> + use<> {
        (0..self.machine.isa.sched_writes.len() as u16).map(WriteId)
    }

    pub(super) fn parent(&self, write: WriteId) -> Option<WriteId> {
        let like = self
            .records
            .get(self.class_name(write))?
            .value("Like")?
            .as_def()?;
        self.classes()
            .find(|&each| each < write && self.class_name(each) == &*self.records[like].name)
    }

    /// Whether an included file gives the class its timing.
    pub(super) fn is_stated(&self, write: WriteId) -> bool {
        let mut timed = self
            .records
            .derived_from("WriteRes")
            .filter_map(|each| each.value("WriteType")?.as_def());
        timed.any(|class| &*self.records[class].name == self.class_name(write))
    }

    pub(super) fn free_name(&self, mut name: String) -> String {
        while self.records.get(&name).is_some() || self.records.has_class(&name) {
            name.push('_');
        }
        name
    }

    /// The classes that some instruction needs, and that are like no other.
    fn roots(&self) -> BTreeSet<WriteId> {
        let used = self.machine.isa.instructions.iter().flat_map(|record| {
            let named = record.operands.iter().filter_map(|slot| slot.write);
            let hidden = record.implicit_defs.iter().map(|each| each.1);
            named
                .chain(hidden)
                .chain(record.parts.iter().copied())
                .chain([record.write])
        });
        let root = |write| {
            let mut lineage = std::iter::successors(Some(write), |&write| self.parent(write));
            lineage.find(|&write| self.is_stated(write) || self.parent(write).is_none())
        };
        BTreeSet::from_iter(used)
            .into_iter()
            .filter_map(root)
            .filter(|&write| !self.is_stated(write))
            .collect()
    }

    pub(super) fn unmeasured(&self, model: &Model) -> Vec<&'static str> {
        let roots = self
            .roots()
            .into_iter()
            .filter(|write| !model.classes.contains(write));
        roots.map(|write| self.class_name(write)).collect()
    }

    /// A core that issues one instruction a cycle, with the other's latencies and stalls and no units.
    pub fn blank(&self) -> String {
        let copies = self.roots().into_iter().map(|write| self.copied(write));
        self.excerpt.to_owned() + &self.core(Vec::new()) + &String::from_iter(copies)
    }

    fn copied(&self, write: WriteId) -> String {
        let timing = WriteTiming {
            resources: &[],
            ..self.machine.core.writes[write.index()]
        };
        record(
            format!("def : WriteRes<{}, []>", self.class_name(write)),
            &write_fields(&timing),
        )
    }

    fn core(&self, mut fields: Fields) -> String {
        let words = self.name.split(|each: char| !each.is_ascii_alphanumeric());
        let capital = |word: &str| {
            word.get(..1).unwrap_or_default().to_uppercase() + word.get(1..).unwrap_or_default()
        };
        let name = String::from_iter(words.map(capital));
        let is_name = name.starts_with(|first: char| first.is_ascii_alphabetic()) && name != "Core";
        let name = self.free_name(if is_name { name } else { format!("My{name}") });
        let shown = self
            .name
            .replace(|each: char| each.is_control() || "\"\\".contains(each), "_");
        fields.insert(0, ("Features", format!("[{}]", self.features.join(", "))));
        let head = format!(
            "def {name} : Core<\"{shown}: {}, with measured timing\">",
            self.machine.isa.name
        );
        format!("\n{}\n", record(head, &fields))
    }

    pub(super) fn describe(&self, model: &Model, timing: &Timing, caches: &Caches) -> String {
        let core = model.core(timing);
        let mut fields = unusual([
            ("IssueWidth", core.issue_width.into(), 0),
            ("StoreToLoadPenalty", core.store_to_load_penalty, 0),
            ("StoreToLoadWindow", core.store_to_load_window, 0),
            ("StraddlePenalty", core.straddle_penalty, 0),
        ]);
        fields.extend(match core.overwrite {
            OverwritePolicy::Free => None,
            OverwritePolicy::WriterWaits => Some(("Overwrite", "OverwriteWaits".to_owned())),
            OverwritePolicy::ReaderWaitsForBoth => {
                Some(("Overwrite", "ReaderWaitsForBoth".to_owned()))
            }
        });
        fields.extend(
            core.completes_in_order
                .then(|| ("CompletesInOrder", "true".to_owned())),
        );
        fields.extend(cache_fields(caches));
        let mut text = self.excerpt.to_owned() + &self.core(fields);
        for same in core.units.chunk_by(|one, other| one == other) {
            text += &format!("def {} : ProcResource<{}>;\n", same[0], same.len());
        }
        text += if core.units.is_empty() { "" } else { "\n" };

        let mut stated = model.classes.clone();
        stated.retain(|&write| !self.follows_parent(model, timing, &core, write));
        stated.sort_unstable();
        text += "// A class that is left out was measured to be like the one that it names, or cannot run here.\n";
        for &write in &stated {
            let (units, fields) = self.write_record(timing, &core, write);
            text += &record(
                format!("def : WriteRes<{}, [{units}]>", self.class_name(write)),
                &fields,
            );
        }
        text += &self.advances(&core, &stated);
        let unmeasured = Vec::from_iter(
            self.roots()
                .into_iter()
                .filter(|write| !model.classes.contains(write)),
        );
        if !unmeasured.is_empty() {
            text += &format!(
                "\n// Not measured: these are the figures of {}.\n",
                self.machine.name()
            );
            text.extend(unmeasured.into_iter().map(|write| self.copied(write)));
        }
        text
    }

    fn write_record(&self, timing: &Timing, core: &Core, write: WriteId) -> (String, Fields) {
        let own = &core.writes[write.index()];
        let mut fields = write_fields(own);
        let law = timing.laws.get(&write).filter(|law| !law.is_flat());
        fields.extend(law.map(|law| {
            (
                "ActualStall",
                law.spell(own.stall.into(), ["$first", "$second"]),
            )
        }));
        (
            Vec::from_iter(own.resources.iter().map(|each| each.name)).join(", "),
            fields,
        )
    }

    fn follows_parent(&self, model: &Model, timing: &Timing, core: &Core, write: WriteId) -> bool {
        let Some(parent) = self.parent(write).and_then(|parent| model.measured(parent)) else {
            return false;
        };
        let advances = |write: WriteId| {
            let own = core
                .advances
                .iter()
                .filter(|each| each.writes.contains(&write));
            Vec::from_iter(own.map(|each| (each.read, each.cycles)))
        };
        let [own, other] =
            [write, parent].map(|write| (self.write_record(timing, core, write), advances(write)));
        own == other
    }

    fn advances(&self, core: &Core, stated: &[WriteId]) -> String {
        // Those for all classes come last.
        let mut groups = BTreeMap::<_, BTreeSet<WriteId>>::new();
        for advance in core.advances {
            let writes = advance.writes.iter().filter(|write| stated.contains(write));
            groups
                .entry((advance.read, advance.writes.is_empty(), advance.cycles))
                .or_default()
                .extend(writes);
        }
        let lines = groups
            .into_iter()
            .map(|((read, is_for_all, cycles), writes)| {
                let names = Vec::from_iter(writes.into_iter().map(|write| self.class_name(write)));
                let list = if is_for_all {
                    String::new()
                } else {
                    format!(", [{}]", names.join(", "))
                };
                format!(
                    "def : ReadAdvance<{}, {cycles}{list}>;\n",
                    self.machine.isa.sched_reads[read.index()]
                )
            });
        match String::from_iter(lines) {
            lines if lines.is_empty() => lines,
            lines => format!(
                "\n// These inputs are needed so many cycles late or, if negative, early.\n{lines}"
            ),
        }
    }
}
