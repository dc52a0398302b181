//! A stage for every block, and its form as `stage,block,block,...` rows.

use super::problem::Problem;
use super::program::Names;
use super::table::{self, Source, data_rows, is_numeric, whole_number};
use super::{Block, Error, Stage, check, list_names};
use rustc_hash::FxHashMap;

/// Reports have a row for every stage, empty or not.
const LAST_STAGE: Stage = 200_000;

#[derive(Clone, Debug)]
pub struct Placement {
    pub(super) stages: Vec<Stage>,
}

impl Placement {
    /// Reads a placement, and checks it against every rule.
    pub fn read(problem: &Problem, source: &Source) -> Result<Self, Error> {
        let program = problem.program;
        let names = Names::new(program);
        let mut rows = FxHashMap::default();
        let mut stages = vec![None; problem.block_count()];
        let (data, skipped) = data_rows(source, |row| is_numeric(row.first()), "STAGE,BLOCK,...")?;
        for row in &data {
            let fail = |message: String| Err(source.error(row.line, message));
            let Some(stage) = whole_number(row.first()).filter(|&stage| stage <= LAST_STAGE) else {
                return fail(format!(
                    "expected a stage from 0 to {LAST_STAGE}, found `{}`",
                    row.first()
                ));
            };
            if let Some(earlier) = rows.insert(stage, row.line) {
                return fail(format!(
                    "stage {stage} already has a row, on line {earlier}"
                ));
            }
            for name in row.filled().skip(1) {
                if let Some(other) = stages[names.find(name, source, row)?].replace(stage) {
                    return fail(format!(
                        "block {name} is already in stage {other}, on line {}",
                        rows[&other]
                    ));
                }
            }
        }
        let Some(placed) = stages.iter().copied().collect::<Option<Vec<_>>>() else {
            let missing = in_table_order(problem)
                .into_iter()
                .filter(|&block| stages[block].is_none());
            let missing = list_names(missing.map(|block| program.name(block)));
            return Err(Error(format!(
                "{}: these blocks are in no stage: {missing}{skipped}",
                source.name
            )));
        };
        match check::check(problem, &placed, problem.chip.stages) {
            Ok(()) => Ok(Self { stages: placed }),
            Err(violations) => Err(Error(format!(
                "{} is not a valid placement:\n{violations}",
                source.name
            ))),
        }
    }

    pub fn stage_count(&self) -> usize {
        super::stage_count(&self.stages)
    }

    /// The names of the blocks in each stage.
    pub(super) fn rows<'a>(&self, problem: &Problem<'a>) -> Vec<Vec<&'a str>> {
        let mut rows = vec![Vec::new(); self.stage_count()];
        for block in in_table_order(problem) {
            rows[self.stages[block]].push(problem.program.name(block));
        }
        rows
    }

    pub fn to_csv(&self, problem: &Problem) -> Vec<u8> {
        table::write(
            self.rows(problem)
                .into_iter()
                .enumerate()
                .map(|(stage, names)| {
                    std::iter::once(stage.to_string()).chain(names.into_iter().map(str::to_owned))
                }),
        )
    }
}

fn in_table_order(problem: &Problem) -> Vec<Block> {
    let mut blocks: Vec<_> = (0..problem.block_count()).collect();
    blocks.sort_by_key(|&block| problem.program.blocks[block].line);
    blocks
}
