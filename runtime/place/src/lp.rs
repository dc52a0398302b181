//! The 0-1 model in the CPLEX LP format, which most integer programming solvers read.
//!
//! It minimizes `stages` over the placements that are no longer than a known one. `by_B_S` is 1 if
//! block B is in stage S or earlier, and `at_B_S` if it is in S. Comments give each B its name.

use super::placement::Placement;
use super::problem::Problem;
use super::windows::Windows;
use super::{Block, Error, Stage};

const SHAVING_STEPS: u64 = 10_000_000;
const MOST_BYTES: usize = 500_000_000;
/// Some readers limit the length of a line.
const TERMS_PER_LINE: usize = 8;

type Term = (i64, String);

/// The model of the placements that are no longer than `known`.
pub fn export_lp(problem: &Problem, known: &Placement) -> Result<String, Error> {
    let windows = Windows::new(problem, known.stage_count(), SHAVING_STEPS).ok_or_else(|| {
        Error("this is a bug in tdopt: its bound rules out a valid placement".into())
    })?;
    let mut writer = Writer {
        problem,
        windows: &windows,
        text: String::new(),
        rows: 0,
        binaries: Vec::new(),
    };
    writer.model().ok_or_else(|| {
        Error(format!(
            "the model is larger than {} MB",
            MOST_BYTES / 1_000_000
        ))
    })?;
    Ok(writer.text)
}

/// Its methods return `None` once the text is too long.
struct Writer<'a> {
    problem: &'a Problem<'a>,
    windows: &'a Windows,
    text: String,
    rows: usize,
    binaries: Vec<String>,
}

fn by(block: Block, stage: Stage) -> String {
    format!("by_{block}_{stage}")
}

fn at(block: Block, stage: Stage) -> String {
    format!("at_{block}_{stage}")
}

impl Writer<'_> {
    fn model(&mut self) -> Option<()> {
        let problem = self.problem;
        self.text +=
            "\\ at_B_S is 1 if block B is in stage S, and by_B_S if it is there or earlier.\n";
        for block in 0..problem.block_count() {
            self.text += &format!("\\ B = {block}: {}\n", problem.program.name(block));
        }
        self.text += "Minimize\n length: stages\nSubject To\n";
        (0..problem.block_count()).try_for_each(|block| self.block(block))?;
        (0..problem.resources.len()).try_for_each(|resource| self.resource(resource))?;
        self.text += "General\n stages\nBinary\n";
        for line in self.binaries.chunks(TERMS_PER_LINE) {
            self.text += &format!(" {}\n", line.join(" "));
        }
        self.text += "End\n";
        Some(())
    }

    fn row(
        &mut self,
        kind: &str,
        terms: impl IntoIterator<Item = Term>,
        relation: &str,
        bound: usize,
    ) -> Option<()> {
        let mut terms = terms.into_iter().enumerate().peekable();
        if terms.peek().is_some() {
            self.rows += 1;
            self.text += &format!(" {kind}_{}:", self.rows);
            for (position, (factor, variable)) in terms {
                let gap = if position > 0 && position % TERMS_PER_LINE == 0 {
                    "\n  "
                } else {
                    " "
                };
                self.text += &format!("{gap}{factor:+} {variable}");
            }
            self.text += &format!(" {relation} {bound}\n");
        }
        (self.text.len() <= MOST_BYTES).then_some(())
    }

    fn block(&mut self, block: Block) -> Option<()> {
        let (graph, windows) = (&self.problem.graph, self.windows);
        for stage in windows.of(block) {
            self.binaries.extend([at(block, stage), by(block, stage)]);
            let before = (stage > windows.earliest[block]).then(|| (-1, by(block, stage - 1)));
            self.row(
                "link",
                [(1, by(block, stage)), (-1, at(block, stage))]
                    .into_iter()
                    .chain(before),
                "=",
                0,
            )?;
            for edge in &graph.before[block] {
                let deadline = stage - edge.distance;
                if deadline < windows.latest[edge.block] {
                    self.row(
                        "order",
                        [(1, by(block, stage)), (-1, by(edge.block, deadline))],
                        "<=",
                        0,
                    )?;
                }
            }
        }
        self.row("placed", [(1, by(block, windows.latest[block]))], "=", 1)?;
        if graph.after[block].is_empty() {
            let stages = windows
                .of(block)
                .map(|stage| (stage as i64 + 1, at(block, stage)));
            self.row("length", stages.chain([(-1, "stages".into())]), "<=", 0)?;
        }
        Some(())
    }

    fn resource(&mut self, resource: usize) -> Option<()> {
        let (problem, horizon) = (self.problem, self.windows.horizon);
        let limits = &problem.resources[resource];
        let used = |stage: Stage| format!("use_{resource}_{stage}");
        self.text += &format!(
            "\\ use_{resource}_S is the use of {:?} in stage S.\n",
            limits.name
        );
        for stage in 0..horizon {
            let blocks = self.windows.candidates(&limits.users, stage);
            let term = |block: Block| (problem.need(block, resource) as i64, at(block, stage));
            if limits.shared {
                // The weight of the heaviest path that ends at each block.
                let path = |block: Block| format!("path_{resource}_{block}_{stage}");
                for (&block, links) in blocks.iter().zip(problem.links(resource, &blocks)) {
                    let own = [term(block), (-1, path(block))];
                    self.row("path", own.clone(), "<=", 0)?;
                    for earlier in links {
                        self.row(
                            "path",
                            own.iter().cloned().chain([(1, path(blocks[earlier]))]),
                            "<=",
                            0,
                        )?;
                    }
                    self.row("use", [(1, path(block)), (-1, used(stage))], "<=", 0)?;
                }
            } else {
                self.row(
                    "use",
                    blocks.iter().copied().map(term).chain([(-1, used(stage))]),
                    "<=",
                    0,
                )?;
            }
            self.row("stage", [(1, used(stage))], "<=", limits.per_stage)?;
        }
        for (low, high) in problem.folds(horizon) {
            let Some(joint) = limits.per_fold else { break };
            let pair = [low, high].into_iter().filter(|&stage| stage < horizon);
            self.row("fold", pair.map(|stage| (1, used(stage))), "<=", joint)?;
        }
        for (index, cap) in problem
            .caps
            .iter()
            .enumerate()
            .filter(|(_, cap)| cap.resource == resource)
        {
            let holds = |stage: Stage| format!("holds_{index}_{stage}");
            let covered = (0..horizon).filter(|&stage| cap.covers(stage));
            for stage in covered.clone() {
                self.binaries.push(holds(stage));
                self.row(
                    "holds",
                    [(1, used(stage)), (-(limits.per_stage as i64), holds(stage))],
                    "<=",
                    0,
                )?;
            }
            self.row(
                "cap",
                covered.map(|stage| (1, holds(stage))),
                "<=",
                cap.stages,
            )?;
        }
        Some(())
    }
}
