//! What `opt` did, for people and for scripts.

mod misses;
pub mod nests;
mod schedules;

pub use crate::passes::select::Worth;
pub use crate::passes::{IntervalReport, OrderReport};
pub use misses::{Miss, NearMiss, Place};

use crate::passes::Log;
use crate::passes::select::behaviour::Snapshot;
use serde::Serialize;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use tdopt_ir::cost::Cost;

/// A figure before and after.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Change {
    pub before: u64,
    pub after: u64,
}

impl Change {
    fn add(&mut self, other: Change) {
        (self.before, self.after) = (self.before + other.before, self.after + other.after);
    }
}

/// The deepest treatment that was safe for a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Treatment {
    Whole,
    Block,
    Untouched,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FunctionReport {
    pub name: String,
    pub line: u32,
    pub treatment: Treatment,
    /// Why the treatment is not [`Treatment::Whole`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<&'static str>,
    /// How many the input has.
    pub instructions: u64,
    pub instructions_after: u64,
    /// For one call, with each block weighted by its estimated frequency, and callees left out.
    pub cycles: Change,
    pub bytes: Change,
    /// The bytes of its stack frame, if they are known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub frame: Option<Change>,
    /// What `--verify` found.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<&'static str>,
    /// What a profile says of it: `hot`, `cold`, `changed` or `absent`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub profile: Option<&'static str>,
    /// No allocation of the same instructions needs fewer copies, spills and saves.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_allocation_optimal: bool,
    /// What the search for optimal orders knows of its blocks.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub orders: Vec<OrderReport>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pipelined: Vec<IntervalReport>,
    /// Each change, if the options ask for that.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub details: Vec<String>,
    #[serde(skip)]
    pub(crate) snapshot: Option<Arc<Snapshot>>,
}

impl FunctionReport {
    pub(crate) fn new(
        line: u32,
        treatment: Treatment,
        reason: Option<&'static str>,
        before: Cost,
        after: Cost,
    ) -> FunctionReport {
        FunctionReport {
            name: String::new(),
            line,
            treatment,
            reason,
            instructions: before.instructions,
            instructions_after: after.instructions,
            cycles: Change {
                before: before.cycles.round() as u64,
                after: after.cycles.round() as u64,
            },
            bytes: Change {
                before: before.bytes,
                after: after.bytes,
            },
            frame: None,
            verdict: None,
            profile: None,
            is_allocation_optimal: false,
            orders: Vec::new(),
            pipelined: Vec::new(),
            details: Vec::new(),
            snapshot: None,
        }
    }
}

/// It prints as the text of `--report`, and serializes as its JSON.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Report {
    pub target: &'static str,
    pub cycles: Change,
    /// As the assembler will emit them.
    pub instructions: Change,
    pub bytes: Change,
    pub unknown_instructions: u64,
    /// How many changes of each kind were made. A rule's kind is its name.
    pub changes: BTreeMap<&'static str, u64>,
    /// The instructions that selection brought in, by the names of their records.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub selected: BTreeMap<&'static str, Worth>,
    /// The code that an instruction nearly stood for, if the options ask for that.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub near_misses: Vec<NearMiss>,
    pub functions: Vec<FunctionReport>,
}

impl Report {
    pub(crate) fn new(target: &'static str, unknown_instructions: usize) -> Report {
        Report {
            target,
            unknown_instructions: unknown_instructions as u64,
            ..Report::default()
        }
    }

    /// A line with how many functions have each word, if any has one.
    fn write_tally(
        &self,
        out: &mut fmt::Formatter,
        heading: &str,
        word: fn(&FunctionReport) -> Option<&'static str>,
    ) -> fmt::Result {
        let mut counts = BTreeMap::<&str, u64>::new();
        self.functions
            .iter()
            .filter_map(word)
            .for_each(|word| *counts.entry(word).or_default() += 1);
        let each = Vec::from_iter(counts.iter().map(|(word, count)| format!("{count} {word}")));
        if each.is_empty() {
            Ok(())
        } else {
            writeln!(out, "{heading:14}{}", each.join(", "))
        }
    }

    pub(crate) fn add(&mut self, name: String, function: FunctionReport, log: Log) {
        self.cycles.add(function.cycles);
        self.instructions.add(Change {
            before: function.instructions,
            after: function.instructions_after,
        });
        self.bytes.add(function.bytes);
        self.near_misses.extend(log.near_misses());
        let snapshot = log.snapshot();
        for (kind, count) in log.counts {
            *self.changes.entry(kind).or_default() += u64::from(count);
        }
        for (name, worth) in log.selected {
            *self.selected.entry(name).or_default() += worth;
        }
        self.functions.push(FunctionReport {
            name,
            details: log.details,
            snapshot,
            ..function
        });
    }
}

impl fmt::Display for Change {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (amount, way) = (
            self.before.abs_diff(self.after),
            if self.after > self.before {
                "more"
            } else {
                "saved"
            },
        );
        write!(
            out,
            "{} -> {} ({amount} {way}, {:.1}%)",
            self.before,
            self.after,
            100.0 * amount as f64 / self.before.max(1) as f64
        )
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for function in self
            .functions
            .iter()
            .filter(|function| !function.details.is_empty())
        {
            writeln!(out, "{}:", function.name.escape_debug())?;
            function
                .details
                .iter()
                .try_for_each(|line| writeln!(out, "  {line}"))?;
        }
        writeln!(
            out,
            "target        {}\ncycles        {}\ninstructions  {}\nbytes         {}",
            self.target, self.cycles, self.instructions, self.bytes
        )?;
        let count = |treatment| {
            self.functions
                .iter()
                .filter(|function| function.treatment == treatment)
                .count()
        };
        writeln!(
            out,
            "functions     {} whole, {} block by block, {} untouched",
            count(Treatment::Whole),
            count(Treatment::Block),
            count(Treatment::Untouched)
        )?;
        if self.unknown_instructions > 0 {
            writeln!(
                out,
                "unknown       {} instructions",
                self.unknown_instructions
            )?;
        }
        self.write_tally(out, "verified", |function| function.verdict)?;
        self.write_tally(out, "profile", |function| function.profile)?;
        schedules::write_totals(out, &self.functions)?;
        self.changes
            .iter()
            .try_for_each(|(kind, count)| writeln!(out, "  {count:>6}  {kind}"))?;
        let mut selected = Vec::from_iter(&self.selected);
        selected.sort_by(|a, b| b.1.cycles_saved.total_cmp(&a.1.cycles_saved));
        if !selected.is_empty() {
            writeln!(out, "    uses  cycles saved  selected instruction")?;
        }
        for (name, worth) in selected {
            writeln!(
                out,
                "  {:>6}  {:>12.1}  {name}",
                worth.uses, worth.cycles_saved
            )?;
        }
        misses::write(out, &self.near_misses)?;
        for function in &self.functions {
            let name = function.name.escape_debug();
            if let Some(reason) = function.reason {
                let treatment = if function.treatment == Treatment::Block {
                    "block by block"
                } else {
                    "untouched"
                };
                writeln!(
                    out,
                    "{name} (line {}): {treatment}, as {reason}",
                    function.line
                )?;
            }
            schedules::write_loops(out, function)?;
            if let Some(frame) = function.frame.filter(|frame| frame.after > frame.before) {
                writeln!(
                    out,
                    "{name} (line {}): its frame grows from {} to {} bytes",
                    function.line, frame.before, frame.after
                )?;
            }
        }
        Ok(())
    }
}

pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
