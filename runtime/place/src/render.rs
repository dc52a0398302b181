//! A report as text, as JSON and as a page.

use super::counted;
use super::dependence::Control;
use super::report::{Report, StageUse};
use super::sensitivity::{Outcome, Sensitivity};
use super::solve::{Proof, Stop};
use askama::Template;

/// One resource in one stage.
struct Gauge {
    name: &'static str,
    used: usize,
    limit: usize,
    percent: usize,
    /// The share of the stage that the other stage of its fold puts out of reach.
    taken_percent: usize,
    /// The joint use and limit of its fold.
    fold: Option<(usize, usize)>,
    is_full: bool,
}

#[derive(Template)]
#[template(path = "place.html")]
struct Page<'a> {
    report: &'a Report<'a>,
    chained: rustc_hash::FxHashSet<&'a str>,
}

impl Page<'_> {
    fn is_chained(&self, block: &str) -> bool {
        self.chained.contains(block)
    }
}

impl Report<'_> {
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a report has only strings for keys") + "\n"
    }

    pub fn to_html(&self) -> String {
        let chained = self.chain.iter().map(|link| link.block).collect();
        Page {
            report: self,
            chained,
        }
        .to_string()
            + "\n"
    }

    /// The verdict comes last, where a terminal leaves it in view.
    pub fn to_text(&self) -> String {
        let row = |cells: &[&str]| {
            cells
                .iter()
                .map(|&cell| cell.to_owned())
                .collect::<Vec<_>>()
        };
        let names = self.resources.iter().map(|resource| resource.name);
        let heading: Vec<_> = ["stage", "fold", "blocks"]
            .into_iter()
            .chain(names)
            .collect();
        let stages = self.placement.iter().map(|stage| {
            let fold = stage
                .folded_with
                .map_or("-".into(), |partner| partner.to_string());
            let gauges = self.gauges(stage).into_iter().map(|gauge| {
                format!(
                    "{}/{}{}",
                    gauge.used,
                    gauge.limit,
                    if gauge.is_full { "*" } else { " " }
                )
            });
            [
                stage.stage.to_string(),
                fold,
                stage.blocks.len().to_string(),
            ]
            .into_iter()
            .chain(gauges)
            .collect()
        });
        let mut text = "Use per stage (* leaves no room in the stage or its fold)\n".to_owned();
        text += &columns(row(&heading), stages, |_| false);
        for cap in &self.caps {
            text += &format!("  {}: {} of {}\n", cap.name, cap.stages.len(), cap.limit);
        }

        text += "\nThe chain that binds\n";
        let links = self
            .chain
            .iter()
            .map(|link| row(&[&link.stage.to_string(), link.block, &link.reason("")]));
        text += &columns(
            row(&["stage", "block", "why it is no earlier"]),
            links,
            |column| column > 0,
        );

        text += &self.sensitivity_text();
        format!(
            "{text}\n{}\n{}\n{}\n",
            self.setting(),
            self.bound(),
            self.verdict()
        )
    }

    /// Empty if no limits were changed.
    pub fn sensitivity_text(&self) -> String {
        if self.sensitivity.is_empty() {
            return String::new();
        }
        let heading = SENSITIVITY_HEADINGS.map(str::to_owned).to_vec();
        let rows = self.sensitivity.iter();
        let rows = rows.map(|each| self.sensitivity_row(each).to_vec());
        format!(
            "\nStages with each limit changed\n{}  {}\n",
            columns(heading, rows, |column| column == 0),
            self.advice()
        )
    }

    fn gauges(&self, stage: &StageUse) -> Vec<Gauge> {
        (0..self.resources.len())
            .map(|index| self.gauge(stage, &index))
            .collect()
    }

    /// Takes a reference because the page's template passes one.
    fn gauge(&self, stage: &StageUse, &index: &usize) -> Gauge {
        let resource = &self.resources[index];
        let (used, limit) = (stage.used[index], resource.per_stage);
        let used_in = |stage: usize| self.placement.get(stage).map_or(0, |row| row.used[index]);
        let fold = stage.folded_with.map(used_in).zip(resource.per_fold);
        let room = fold.map_or(limit, |(other, joint)| limit.min(joint - other));
        Gauge {
            name: resource.name,
            used,
            limit,
            percent: 100 * used / limit,
            taken_percent: 100 * (limit - room) / limit,
            fold: fold.map(|(other, joint)| (used + other, joint)),
            is_full: used == room,
        }
    }

    fn setting(&self) -> String {
        let control = match self.control {
            Control::Strict => "strict control rule",
            Control::Branches => "only branches control",
        };
        let sharing = if self.share_paths {
            "exclusive paths share"
        } else {
            "no sharing between paths"
        };
        let length = self
            .chip_stages
            .map(|length| format!(" ({})", counted(length as usize, "stage")));
        format!(
            "{} on {}{}; {control}; {sharing}; {}",
            counted(self.blocks, "block"),
            self.chip,
            length.unwrap_or_default(),
            counted(self.dependent_pairs, "dependent pair")
        )
    }

    fn bound(&self) -> String {
        let (bound, path) = (self.lower_bound, self.critical_path);
        match self.bound_from {
            Proof::Dependences => {
                format!("lower bound {bound}, from the longest chain of dependences")
            }
            Proof::Resources => format!(
                "lower bound {bound}, from counting resources (dependences alone need {path})"
            ),
            Proof::Sat => {
                format!("lower bound {bound}, from the SAT solver (dependences alone need {path})")
            }
        }
    }

    fn verdict(&self) -> String {
        let stages = counted(self.stages, "stage");
        let why = match self.exact_stopped {
            _ if self.optimal => return format!("{stages}: optimal"),
            None => "`--exact` searches further",
            Some(Stop::OutOfBudget) => "the exact search used up its `--budget`",
            Some(Stop::TooLarge) => "the exact model is too large",
        };
        format!(
            "{stages}: at most {} more than needed; {why}",
            self.stages - self.lower_bound
        )
    }

    fn sensitivity_row(&self, row: &Sensitivity) -> [String; 7] {
        let stages = |outcome: &Outcome| {
            let note = if outcome.fits { "" } else { " (too many)" };
            match outcome.lower_bound.zip(outcome.stages) {
                None => "a block is too large".to_owned(),
                Some((bound, stages)) if bound == stages => format!("{stages}{note}"),
                Some((bound, stages)) => format!("{bound} to {stages}{note}"),
            }
        };
        let lowered =
            |cell: &dyn Fn(&Outcome) -> String| row.lowered.as_ref().map_or("-".into(), cell);
        [
            row.limit.clone(),
            row.value.to_string(),
            lowered(&|outcome| outcome.value.to_string()),
            lowered(&stages),
            row.raised.value.to_string(),
            stages(&row.raised),
            row.stages_saved.to_string(),
        ]
    }

    fn advice(&self) -> String {
        match self
            .sensitivity
            .first()
            .filter(|best| best.stages_saved > 0)
        {
            Some(best) => format!(
                "Best buy: raising {} from {} to {} saves {}.",
                best.limit,
                best.value,
                best.raised.value,
                counted(best.stages_saved, "stage")
            ),
            None => "No limit, raised alone, gave a shorter placement.".into(),
        }
    }
}

const SENSITIVITY_HEADINGS: [&str; 7] = [
    "limit", "now", "lowered", "stages", "raised", "stages", "saved",
];

/// An indented table, whose columns are aligned to the right unless `is_left` says otherwise.
fn columns(
    heading: Vec<String>,
    rows: impl Iterator<Item = Vec<String>>,
    is_left: fn(usize) -> bool,
) -> String {
    let rows: Vec<_> = std::iter::once(heading).chain(rows).collect();
    let width = |column: usize| {
        rows.iter()
            .map(|row| row[column].chars().count())
            .max()
            .unwrap_or(0)
    };
    let widths: Vec<_> = (0..rows[0].len()).map(width).collect();
    let mut text = String::new();
    for row in &rows {
        let cells = row
            .iter()
            .zip(&widths)
            .enumerate()
            .map(|(column, (cell, width))| {
                let padding = " ".repeat(width - cell.chars().count());
                match is_left(column) {
                    true => format!("  {cell}{padding}"),
                    false => format!("  {padding}{cell}"),
                }
            });
        text += cells.collect::<String>().trim_end();
        text.push('\n');
    }
    text
}
