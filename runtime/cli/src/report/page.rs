//! One self-contained web page about a file, or about what the optimizer did to it.
//!
//! The summary is written here. The functions are data, one line each, which
//! `templates/report.js` unpacks and draws when they are asked for.

use super::pack::Packer;
use super::timing::{Analysis, FunctionTiming};
use askama::Template;
use rustc_hash::FxHashMap;
use serde_json::json;
use std::collections::{BTreeSet, VecDeque};
use tdopt_opt::report::{Change, FunctionReport, Report, Treatment};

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
    bars: Vec<(u64, f64)>,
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
    is_measured: bool,
    /// No `<` is left in it, so that it cannot end its element.
    data: String,
}

pub(super) const STYLE: &str = include_str!("../../templates/report.css");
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
        is_measured: before.functions.iter().any(|each| each.profile.is_some()),
        data: data(before, after).replace('<', "\\u003c"),
    }
    .to_string()
}

/// With a comma between thousands.
pub(super) fn grouped(number: &u64) -> String {
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", grouped(&thousands), number % 1000),
    }
}

fn figures(before: &Analysis, after: Option<After>) -> Vec<Figure> {
    let figure = |name, value: String, note: String| Figure { name, value, note };
    let changed = |name, Change { before, after, .. }| {
        let percent = 100.0 * before.abs_diff(after) as f64 / before.max(1) as f64;
        let note = match after.cmp(&before) {
            std::cmp::Ordering::Less => format!("{percent:.1}% fewer"),
            std::cmp::Ordering::Equal => "no change".to_owned(),
            std::cmp::Ordering::Greater => format!("{percent:.1}% more"),
        };
        let value = format!("{} → {}", grouped(&before), grouped(&after));
        figure(name, value, note)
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
                grouped(&before.cycles),
                format!("at least {} in any order", grouped(&before.lower_bound)),
            ),
            figure(
                "instructions",
                grouped(&before.instructions),
                format!("{} bytes", grouped(&before.bytes)),
            ),
        ],
    };
    figures.push(figure(
        "functions",
        grouped(&(before.functions.len() as u64)),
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
        let bar = |cycles: f64| (cycles.round() as u64, (100.0 * cycles / most).ceil());
        let bars = cycles.map(bar).collect();
        Loss { cause, bars }
    };
    let causes = BTreeSet::from_iter(all.map(|each| *each.0));
    let mut losses = Vec::from_iter(causes.into_iter().map(loss));
    losses.sort_by_key(|loss| std::cmp::Reverse(loss.bars[0].0));
    losses
}

/// A line that lists the functions, a line of shared strings, and a line for each function's code.
fn data(before: &Analysis, after: Option<After>) -> String {
    // Code with no name is called by its line, which moves. Such pieces pair up in order.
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

    let (mut packer, mut index) = (Packer::default(), Vec::new());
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
            "profile": function.profile,
            "heat": function.heat,
            "verdict": report.and_then(|report| report.verdict),
        }));
        packer.code.push('\n');
        packer.list([old, new], |packer, side| {
            packer.list(side, Packer::function)
        });
    }
    format!("{}\n{}{}", json!(index), json!(packer.strings), packer.code)
}
