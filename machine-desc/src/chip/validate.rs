//! Turns the records of a chip description into a [`Chip`], or into every mistake that it has.

use super::{Chip, ChipCap, ChipDistances, ChipResource};
use crate::diagnostic::{Diagnostic, Error, Span};
use crate::tablegen::{Record, Records, Value};
use rustc_hash::FxHashMap;
use std::ops::RangeInclusive;

const MOST_STAGES: u32 = 4096;
const MOST_UNITS: u32 = 1_000_000;
/// Placement keeps a matrix of blocks by blocks for each distance up to the largest.
const LARGEST_DISTANCE: u32 = 7;
const LONGEST_PERIOD: u32 = 16;
/// The least common multiple of the periods allowed: after it, every set of caps repeats.
const CAP_CYCLE: u32 = 720_720;

/// Builds the chip that `records` describe, and calls it `name`.
pub fn validate(name: &str, records: &Records) -> Result<&'static Chip, Error> {
    let mut reader = Reader {
        records,
        errors: Vec::new(),
    };
    match reader.root().map(|root| reader.chip(name, root)) {
        Some(chip) if reader.errors.is_empty() => Ok(Box::leak(Box::new(chip))),
        _ => Err(Error::new(reader.errors, records.sources())),
    }
}

/// After a mistake it goes on with a harmless value, so that one run reports them all.
struct Reader<'a> {
    records: &'a Records,
    errors: Vec<Diagnostic>,
}

fn span_of(record: &Record, field: &str) -> Span {
    record.field(field).map_or(record.span, |field| field.span)
}

impl<'a> Reader<'a> {
    fn root(&mut self) -> Option<&'a Record> {
        let mut chips = self.records.derived_from("Chip");
        let Some(first) = chips.next() else {
            let error = Diagnostic::without_span("no def derives from `Chip`");
            let help = "include \"Pipeline.td\" and add `def MyChip : Chip { ... }`";
            self.errors.push(error.help(help));
            return None;
        };
        self.errors.extend(chips.map(|other| {
            Diagnostic::error("a description has only one `Chip`", other.span)
                .related(first.span, "the first is here")
                .help("give each chip a file of its own, and `include` what they share")
        }));
        Some(first)
    }

    fn chip(&mut self, name: &str, root: &Record) -> Chip {
        let stages = self.optional(root, "Stages", 1..=MOST_STAGES);
        let listed = self.list(root, "Resources");
        let folds = self.folds(root, stages);
        let resources = self.resources(root, &listed, !folds.is_empty());
        let caps = self.caps(root, &listed);
        let summary = root.value("Summary").and_then(Value::as_str);
        let mut distance = |field| self.required(root, field, 0..=LARGEST_DISTANCE);
        Chip {
            name: name.to_owned().leak(),
            summary: summary.unwrap_or_default().to_owned().leak(),
            stages,
            resources: resources.leak(),
            folds: folds.leak(),
            caps: caps.leak(),
            distances: ChipDistances {
                write_read: distance("WriteReadDistance"),
                write_write: distance("WriteWriteDistance"),
                read_write: distance("ReadWriteDistance"),
                control: distance("ControlDistance"),
            },
        }
    }

    fn resources(&mut self, root: &Record, listed: &[&Record], folded: bool) -> Vec<ChipResource> {
        let list = span_of(root, "Resources");
        if listed.is_empty() {
            let error = Diagnostic::error("the chip has no resources", root.span);
            self.errors
                .push(error.help("list its `StageResource` defs in `Resources`"));
        }
        let mut resources = Vec::new();
        for (index, record) in listed.iter().enumerate() {
            let name = &*record.name;
            let same_column = |other: &&&Record| other.name.eq_ignore_ascii_case(name);
            if record.is_anonymous {
                let error = Diagnostic::error("a resource needs a name", record.span);
                self.errors
                    .push(error.help("define it with `def NAME : StageResource<...>;`"));
            } else if let Some(other) = listed[..index].iter().find(same_column) {
                let message = format!("`Resources` lists `{}` and then `{name}`", other.name);
                let error = Diagnostic::error(message, list);
                self.errors
                    .push(error.note("names head the columns of a table, where case is ignored"));
            }
            let per_fold = self.optional(record, "PerFold", 0..=MOST_UNITS);
            if per_fold.is_some() && !folded {
                let message = format!("`{name}` has a limit per fold, but the chip has no folds");
                let error = Diagnostic::error(message, span_of(record, "PerFold"));
                self.errors
                    .push(error.help("list the pairs of stages in the chip's `Folds`"));
            }
            let shared = record.value("SharedBetweenPaths").and_then(Value::as_bool);
            resources.push(ChipResource {
                name: name.to_owned().leak(),
                per_stage: self.required(record, "PerStage", 1..=MOST_UNITS),
                per_fold,
                shared_between_paths: shared.unwrap_or(false),
            });
        }
        resources
    }

    fn folds(&mut self, root: &Record, stages: Option<u32>) -> Vec<(u32, u32)> {
        let last = stages.unwrap_or(MOST_STAGES) - 1;
        let mut folded = FxHashMap::default();
        let mut folds = Vec::new();
        for fold in self.list(root, "Folds") {
            let known_errors = self.errors.len();
            let ends = ["First", "Second"].map(|field| self.required(fold, field, 0..=last));
            folds.push((ends[0].min(ends[1]), ends[0].max(ends[1])));
            if self.errors.len() > known_errors {
                continue;
            }
            if ends[0] == ends[1] {
                let message = format!("stage {} is folded with itself", ends[0]);
                self.errors.push(Diagnostic::error(message, fold.span));
                continue;
            }
            for (stage, partner) in [(ends[0], ends[1]), (ends[1], ends[0])] {
                if let Some((other, span)) = folded.insert(stage, (partner, fold.span)) {
                    self.errors.push(
                        Diagnostic::error(format!("stage {stage} is in two folds"), fold.span)
                            .label(format!("with stage {partner}"))
                            .related(span, format!("with stage {other}")),
                    );
                }
            }
        }
        folds
    }

    fn caps(&mut self, root: &Record, resources: &[&Record]) -> Vec<ChipCap> {
        let mut caps = Vec::new();
        for cap in self.list(root, "Caps") {
            let named = cap.value("Resource").and_then(Value::as_def);
            let resource = resources.iter().position(|each| Some(each.id) == named);
            if resource.is_none() {
                let name = named.map_or("?", |id| &self.records[id].name);
                let message = format!("`{name}` is not a resource of this chip");
                self.errors.push(
                    Diagnostic::error(message, span_of(cap, "Resource"))
                        .related(span_of(root, "Resources"), "not listed here"),
                );
            }
            let period = self.required(cap, "Period", 2..=LONGEST_PERIOD);
            caps.push(ChipCap {
                resource: resource.unwrap_or(0) as u32,
                period,
                phase: self.required(cap, "Phase", 0..=period - 1),
                stages: self.required(cap, "Stages", 0..=MOST_STAGES),
            });
        }
        // Placement starts by trying ever later stages for a block, and relies on finding one.
        if (0..CAP_CYCLE).all(|stage| caps.iter().any(|cap| stage % cap.period == cap.phase)) {
            let error = Diagnostic::error("the caps cover every stage", span_of(root, "Caps"));
            self.errors
                .push(error.note("some stages must lie outside all caps"));
        }
        caps
    }

    fn list(&mut self, record: &Record, field: &str) -> Vec<&'a Record> {
        let items = record.value(field).and_then(Value::as_list);
        let records = self.records;
        let defs = items.and_then(|items| {
            let defs = items.iter().map(|item| Some(&records[item.as_def()?]));
            defs.collect::<Option<Vec<_>>>()
        });
        defs.unwrap_or_else(|| {
            let message = format!("`{field}` must be a list of defs, without `?`");
            self.errors
                .push(Diagnostic::error(message, span_of(record, field)));
            Vec::new()
        })
    }

    fn optional(
        &mut self,
        record: &Record,
        field: &str,
        range: RangeInclusive<u32>,
    ) -> Option<u32> {
        let known_errors = self.errors.len();
        record.value(field).filter(|value| !value.is_unset())?;
        let number = self.required(record, field, range);
        (self.errors.len() == known_errors).then_some(number)
    }

    fn required(&mut self, record: &Record, field: &str, range: RangeInclusive<u32>) -> u32 {
        let value = record.value(field).unwrap_or(&Value::Unset);
        let number = value.as_int().and_then(|number| number.try_into().ok());
        number.filter(|n| range.contains(n)).unwrap_or_else(|| {
            let (least, most) = range.into_inner();
            let message = format!("`{field}` must be from {least} to {most}");
            let error = Diagnostic::error(message, span_of(record, field));
            self.errors
                .push(error.label(format!("this is {}", self.records.print(value))));
            least
        })
    }
}
