//! One self-contained web page about a file, or about what the optimizer did to it.
//!
//! The summary is written here. The functions are data, one line of JSON each, which
//! `templates/report.js` parses and draws when they are asked for.

use super::timing::{Analysis, BlockTiming, FunctionTiming, Stall, hundredths};
use super::{Change, FunctionReport, Report, Treatment};
use askama::Template;
use rustc_hash::FxHashMap;
use serde_json::{Value, json};
use std::collections::{BTreeSet, VecDeque};
use std::fmt::Write;

/// What the optimizer reported, and an analysis of the text that it wrote.
#[derive(Clone, Copy)]
pub struct After<'a> {
    pub report: &'a Report,
    pub analysis: &'a Analysis,
}

struct Figure {
    name: &'static str,
    value: String,
    note: String,
}

/// The cycles lost to one cause, before and perhaps after, each with its bar's percentage.
struct Loss {
    cause: &'static str,
    bars: Vec<(f64, f64)>,
}

#[derive(Template)]
#[template(path = "report.html")]
struct Page<'a> {
    file: &'a str,
    target: &'a str,
    figures: Vec<Figure>,
    losses: Vec<Loss>,
    changes: Vec<(&'static str, u64)>,
    warnings: &'a [String],
    is_comparison: bool,
    /// JSON in which no `<` is left.
    data: String,
}

const STYLE: &str = include_str!("../../templates/report.css");
const SCRIPT: &str = include_str!("../../templates/report.js");

pub fn page(file: &str, warnings: &[String], before: &Analysis, after: Option<After>) -> String {
    Page {
        file,
        target: before.target,
        figures: figures(before, after),
        losses: losses(before, after),
        changes: Vec::from_iter(after.iter().flat_map(|after| after.report.changes.clone())),
        warnings,
        is_comparison: after.is_some(),
        data: data(before, after).replace('<', "\\u003c"),
    }
    .to_string()
}

fn figures(before: &Analysis, after: Option<After>) -> Vec<Figure> {
    let figure = |name, value: String, note: String| Figure { name, value, note };
    let changed = |name, Change { before, after }| {
        let percent = 100.0 * before.abs_diff(after) as f64 / before.max(1) as f64;
        let note = match after.cmp(&before) {
            std::cmp::Ordering::Less => format!("{percent:.1}% fewer"),
            std::cmp::Ordering::Equal => "no change".to_owned(),
            std::cmp::Ordering::Greater => format!("{percent:.1}% more"),
        };
        figure(name, format!("{before} → {after}"), note)
    };
    let count = |treatment| {
        let each = before.functions.iter();
        each.filter(|each| each.treatment == treatment).count()
    };
    let (blockwise, untouched) = (count(Treatment::Block), count(Treatment::Untouched));
    let mut figures = match after {
        Some(After { report, .. }) => vec![
            changed("cycles", report.cycles),
            changed("instructions", report.instructions),
            changed("bytes", report.bytes),
        ],
        None => vec![
            figure(
                "cycles",
                before.cycles.to_string(),
                format!("at least {} in any order", before.lower_bound),
            ),
            figure(
                "instructions",
                before.instructions.to_string(),
                format!("{} bytes", before.bytes),
            ),
        ],
    };
    figures.push(figure(
        "functions",
        before.functions.len().to_string(),
        format!("{blockwise} block by block, {untouched} untouched"),
    ));
    figures
}

fn losses(before: &Analysis, after: Option<After>) -> Vec<Loss> {
    let sides = [Some(before), after.map(|after| after.analysis)];
    let sides = Vec::from_iter(sides.into_iter().flatten().map(|side| &side.lost.0));
    let all = sides.iter().flat_map(|side| side.iter());
    let most = all.clone().map(|each| *each.1).fold(0.0, f64::max);
    let loss = |cause| {
        let cycles = sides.iter().map(|side| *side.get(cause).unwrap_or(&0.0));
        let bar = |cycles: f64| {
            (
                (cycles * 10.0).round() / 10.0,
                (100.0 * cycles / most).ceil(),
            )
        };
        let bars = cycles.map(bar).collect();
        Loss { cause, bars }
    };
    let causes = BTreeSet::from_iter(all.map(|each| *each.0));
    let mut losses = Vec::from_iter(causes.into_iter().map(loss));
    losses.sort_by(|a, b| b.bars[0].0.total_cmp(&a.bars[0].0));
    losses
}

/// A line that lists the functions, a line of shared strings, and a line for each function's code.
fn data(before: &Analysis, after: Option<After>) -> String {
    // Code with no name is called by its line, which moves. Such stretches pair up in order.
    fn key(function: &FunctionTiming) -> &str {
        let name = &function.name;
        if name.starts_with("<line ") { "" } else { name }
    }
    let mut unpaired: FxHashMap<&str, VecDeque<usize>> = FxHashMap::default();
    let written = after.map_or(&[][..], |after| &after.analysis.functions);
    for (index, function) in written.iter().enumerate() {
        unpaired.entry(key(function)).or_default().push_back(index);
    }
    let mut reports: FxHashMap<(&str, u32), &FunctionReport> = FxHashMap::default();
    for report in after.iter().flat_map(|after| &after.report.functions) {
        reports.insert((&report.name, report.line), report);
    }
    let mut pairs = Vec::from_iter(before.functions.iter().map(|old| {
        let new = unpaired.get_mut(key(old)).and_then(VecDeque::pop_front);
        (old, Some(old), new.map(|index| &written[index]))
    }));
    let added = BTreeSet::from_iter(unpaired.into_values().flatten()).into_iter();
    pairs.extend(added.map(|index| (&written[index], None, Some(&written[index]))));

    let (mut strings, mut index, mut code) = (Strings::default(), Vec::new(), String::new());
    for (function, old, new) in pairs {
        let report = old.and_then(|old| reports.get(&(&*old.name, old.line)));
        // Without an optimizer, what there is to gain is the distance to the bound.
        let (from, to) = match (report, after) {
            (Some(report), _) => (report.cycles.before, report.cycles.after),
            (None, Some(_)) => (0, function.cycles),
            (None, None) => (function.cycles, function.lower_bound),
        };
        index.push(json!({
            "name": function.name,
            "line": function.line,
            "from": from,
            "to": to,
            "treatment": report.map_or(function.treatment, |report| report.treatment),
            "reason": report.map_or(function.reason, |report| report.reason),
            "verdict": report.and_then(|report| report.verdict),
        }));
        let sides = [old, new].map(|side| side.map(|side| strings.function(side)));
        let _ = write!(code, "\n{}", json!(sides));
    }
    format!("{}\n{}{code}", json!(index), json!(strings.list))
}

/// Packs functions into arrays, with each string given by its place in one list. `unpack` in the
/// page's script names the fields.
#[derive(Default)]
struct Strings {
    list: Vec<String>,
    places: FxHashMap<String, u64>,
}

impl Strings {
    fn place(&mut self, text: &str) -> u64 {
        if let Some(&place) = self.places.get(text) {
            return place;
        }
        self.places.insert(text.to_owned(), self.list.len() as u64);
        self.list.push(text.to_owned());
        self.list.len() as u64 - 1
    }

    fn function(&mut self, function: &FunctionTiming) -> Value {
        let loops = Vec::from_iter(function.loops.iter().map(|each| {
            let stalls = Vec::from_iter(each.stalls.iter().flat_map(|stall| self.stall(stall)));
            json!([each.path, hundredths(each.cycles_per_iteration), stalls])
        }));
        let blocks = Vec::from_iter(function.blocks.iter().map(|block| self.block(block)));
        json!([
            function.cycles,
            function.lower_bound,
            function.instructions,
            function.bytes,
            loops,
            blocks
        ])
    }

    fn stall(&mut self, stall: &Stall) -> [u64; 5] {
        let (at, by) = (stall.at.id.into(), stall.by.id.into());
        let reason = self.place(&stall.reason());
        [at, by, stall.start, stall.cycles, reason]
    }

    fn block(&mut self, block: &BlockTiming) -> Value {
        let (mut steps, mut comments, mut line) = (Vec::new(), Vec::new(), block.line);
        for step in &block.instructions {
            let distance = step.line - std::mem::replace(&mut line, step.line);
            steps.extend([self.place(&step.text), distance.into()]);
            steps.extend(step.slot.map_or([0; 4], |slot| {
                let under_way = slot.ready - slot.issue - slot.issue_cycles;
                [slot.issue, slot.issue_cycles, under_way, slot.penalty]
            }));
            if !step.comment.is_empty() {
                comments.extend([step.id.into(), self.place(&step.comment)]);
            }
        }
        let stalls = Vec::from_iter(block.stalls.iter().flat_map(|stall| self.stall(stall)));
        let links = block.dependences.iter().flat_map(|link| {
            let strength = u32::from(link.latency) * 4 + link.kind as u32;
            [link.from - block.first, link.to - block.first, strength]
        });
        let path = block.critical_path.instructions.iter();
        let pressure = Vec::from_iter(block.pressure.iter().flat_map(|each| {
            let percent = 100.0 * each.cycles / (each.count as u64 * block.cycles.max(1)) as f64;
            [self.place(each.unit), percent.round() as u64]
        }));
        let exits = Vec::from_iter(block.exits.iter().map(|exit| {
            let stall = Vec::from_iter(exit.stall.iter().flat_map(|stall| self.stall(stall)));
            let percent = (100.0 * exit.probability).round() as u64;
            json!([exit.to, percent, exit.penalty, stall])
        }));
        json!([
            self.place(&block.name),
            block.line,
            (block.weight * 1e4).round() as u64,
            block.cycles,
            block.lower_bound,
            self.place(block.bound_by),
            steps,
            comments,
            stalls,
            Vec::from_iter(links),
            block.critical_path.cycles,
            Vec::from_iter(path.map(|each| each.id - block.first)),
            pressure,
            exits
        ])
    }
}
