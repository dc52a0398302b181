//! A switch program, read from its three tables: resources, variables and control flow.

use super::table::{Row, Source, data_rows, is_numeric, whole_number, words_of};
use super::{Block, Error, list_names};
use rustc_hash::{FxHashMap, FxHashSet};
use tdopt_machine_desc::chip::Chip;
use tdopt_machine_desc::diagnostic::suggest;

/// Dependences take a few matrices of blocks by blocks, of 50 MB each at this size.
const MOST_BLOCKS: usize = 20_000;

#[derive(Clone, Debug, Default)]
pub(super) struct BlockData {
    pub name: String,
    /// Its line in the resource table.
    pub line: usize,
    /// In the order of the chip's resources.
    pub needs: Vec<usize>,
    /// Sorted indices into [`Program::variables`].
    pub reads: Vec<usize>,
    pub writes: Vec<usize>,
    pub successors: Vec<Block>,
}

/// Blocks are numbered in flow order: every successor has a higher number.
#[derive(Debug)]
pub struct Program {
    pub(super) blocks: Vec<BlockData>,
    pub(super) variables: Vec<String>,
    /// The name of the resource table.
    pub(super) table: String,
    warnings: Vec<String>,
}

impl Program {
    pub fn read(
        chip: &Chip,
        resources: &Source,
        variables: &Source,
        flow: &Source,
    ) -> Result<Self, Error> {
        let mut program = Program {
            blocks: read_resources(chip, resources)?,
            variables: Vec::new(),
            table: resources.name.clone(),
            warnings: Vec::new(),
        };
        let names = Names::new(&program);
        program.read_variables(variables, &names)?;
        let lines = program.read_flow(flow, &names)?;
        let order = flow_order(&program.blocks).map_err(|cycle| {
            let (last, first) = (cycle[cycle.len() - 1], cycle[0]);
            let walk = cycle
                .iter()
                .chain([&first])
                .map(|&block| program.name(block));
            let walk = walk.collect::<Vec<_>>().join(" -> ");
            flow.error(lines[last], format!("the flow graph has a cycle: {walk}"))
        })?;
        program.renumber(&order);
        Ok(program)
    }

    /// What was assumed about blocks that a table leaves out, and about variables spelled alike.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    pub(super) fn name(&self, block: Block) -> &str {
        &self.blocks[block].name
    }

    /// `FILE:LINE` of the block's row in the resource table.
    pub(super) fn place_of(&self, block: Block) -> String {
        format!("{}:{}", self.table, self.blocks[block].line)
    }

    fn read_variables(&mut self, source: &Source, names: &Names) -> Result<(), Error> {
        let is_write = |cell: &str| match cell.to_ascii_uppercase().as_str() {
            "W" | "WRITE" | "WRITES" => Some(true),
            "R" | "READ" | "READS" => Some(false),
            _ => None,
        };
        let is_data = |row: &Row| {
            names.starts(row) || row.filled().take(2).any(|cell| is_write(cell).is_some())
        };
        let mut numbers = FxHashMap::default();
        let mut lines = vec![[0; 2]; self.blocks.len()];
        let form = "BLOCK,R,VARIABLE,... or BLOCK,W,VARIABLE,...";
        let (rows, skipped) = data_rows(source, is_data, form)?;
        let mut spellings = FxHashMap::default();
        for row in &rows {
            let block = names.find(row.first(), source, row)?;
            let name = row.first();
            let kind = row.filled().nth(1).unwrap_or_default();
            let Some(writes) = is_write(kind) else {
                return Err(source.error(
                    row.line,
                    format!("expected R or W after block {name}, found `{kind}`"),
                ));
            };
            let earlier = std::mem::replace(&mut lines[block][usize::from(writes)], row.line);
            if earlier != 0 {
                return Err(source.error(
                    row.line,
                    format!("block {name} already has its {kind} row, on line {earlier}"),
                ));
            }
            let mut variables: Vec<usize> = (row.filled().skip(2))
                .map(|variable| {
                    *numbers.entry(variable.to_owned()).or_insert_with(|| {
                        if let Some((other, line)) = spellings.insert(words_of(variable), (variable, row.line)) {
                            self.warnings.push(format!(
                                "{}:{}: `{variable}` is taken to be another variable than `{other}` on line {line}",
                                source.name, row.line
                            ));
                        }
                        self.variables.push(variable.to_owned());
                        self.variables.len() - 1
                    })
                })
                .collect();
            variables.sort_unstable();
            variables.dedup();
            let data = &mut self.blocks[block];
            *(if writes {
                &mut data.writes
            } else {
                &mut data.reads
            }) = variables;
        }
        self.warnings.truncate(Error::MOST_SHOWN);
        self.warn_of_missing(
            source,
            |block| lines[block] == [0, 0],
            "to use no variable",
            &skipped,
        );
        Ok(())
    }

    /// Returns the line of each block's row.
    fn read_flow(&mut self, source: &Source, names: &Names) -> Result<Vec<usize>, Error> {
        let is_data =
            |row: &Row| names.starts(row) || row.filled().any(|cell| names.get(cell).is_some());
        let mut lines = vec![0; self.blocks.len()];
        let (rows, skipped) = data_rows(source, is_data, "BLOCK,SUCCESSOR,...")?;
        for row in &rows {
            let block = names.find(row.first(), source, row)?;
            let earlier = std::mem::replace(&mut lines[block], row.line);
            if earlier != 0 {
                return Err(source.error(
                    row.line,
                    format!("block {} already has a row, on line {earlier}", row.first()),
                ));
            }
            let successors = row
                .filled()
                .skip(1)
                .map(|cell| names.find(cell, source, row));
            let mut successors = successors.collect::<Result<Vec<_>, _>>()?;
            successors.sort_unstable();
            successors.dedup();
            self.blocks[block].successors = successors;
        }
        self.warn_of_missing(
            source,
            |block| lines[block] == 0,
            "to have no successor",
            &skipped,
        );
        Ok(lines)
    }

    fn warn_of_missing(
        &mut self,
        source: &Source,
        is_missing: impl Fn(Block) -> bool,
        meaning: &str,
        skipped: &str,
    ) {
        let missing = (0..self.blocks.len()).filter(|&block| is_missing(block));
        let missing = list_names(missing.map(|block| self.name(block)));
        if !missing.is_empty() {
            self.warnings.push(format!(
                "{}: blocks without a row are taken {meaning}: {missing}{skipped}",
                source.name
            ));
        }
    }

    fn renumber(&mut self, order: &[Block]) {
        let mut numbers = vec![0; order.len()];
        for (number, &block) in order.iter().enumerate() {
            numbers[block] = number;
        }
        let moved = order.iter().map(|&block| {
            let mut data = std::mem::take(&mut self.blocks[block]);
            for successor in &mut data.successors {
                *successor = numbers[*successor];
            }
            data
        });
        self.blocks = moved.collect();
    }
}

/// Finds blocks by name.
pub(super) struct Names {
    blocks: FxHashMap<String, Block>,
    spellings: FxHashSet<String>,
    table: String,
}

impl Names {
    pub fn new(program: &Program) -> Self {
        let names = program.blocks.iter().map(|data| data.name.clone());
        Self {
            spellings: names.clone().map(|name| words_of(&name)).collect(),
            blocks: names.zip(0..).collect(),
            table: program.table.clone(),
        }
    }

    fn get(&self, name: &str) -> Option<Block> {
        // Our own output has an apostrophe before a name that looks like a formula.
        let unquoted = || self.blocks.get(name.strip_prefix('\'')?);
        self.blocks.get(name).or_else(unquoted).copied()
    }

    /// Whether `row` starts with a block, or with what must be meant as one.
    fn starts(&self, row: &Row) -> bool {
        let words = words_of(row.first());
        is_numeric(row.first())
            || self.get(row.first()).is_some()
            || self.spellings.contains(&words)
    }

    pub fn find(&self, name: &str, source: &Source, row: &Row) -> Result<Block, Error> {
        self.get(name).ok_or_else(|| {
            let close = suggest(name, self.blocks.keys().map(String::as_str));
            let close = close.filter(|_| !is_numeric(name));
            let hint = close.map(|close| format!("; did you mean `{close}`?"));
            source.error(
                row.line,
                format!(
                    "unknown block `{name}`: {} has no row for it{}",
                    self.table,
                    hint.unwrap_or_default()
                ),
            )
        })
    }
}

/// The columns of the resource table.
struct Columns {
    block: usize,
    resources: Vec<usize>,
}

impl Columns {
    fn new(chip: &Chip, source: &Source, header: &Row) -> Result<Self, Error> {
        let headed = |name: &'static str| {
            (0..header.cells.len())
                .filter(move |&column| header.cell(column).eq_ignore_ascii_case(name))
        };
        let mut resources = Vec::new();
        for resource in chip.resources {
            let problem = match headed(resource.name).collect::<Vec<_>>()[..] {
                [column] => {
                    resources.push(column);
                    continue;
                }
                [] => "no column",
                _ => "more than one column",
            };
            return Err(source.error(
                header.line,
                format!(
                    "{problem} is headed {}; {}",
                    resource.name,
                    expected_header(chip)
                ),
            ));
        }
        let mut others = (0..header.cells.len()).filter(|column| !resources.contains(column));
        let titled = others
            .clone()
            .find(|&column| !header.cell(column).is_empty());
        match headed("block").next().or(titled).or(others.next()) {
            Some(block) => Ok(Self { block, resources }),
            None => Err(source.error(
                header.line,
                format!("no column names the blocks; {}", expected_header(chip)),
            )),
        }
    }
}

fn expected_header(chip: &Chip) -> String {
    let names: Vec<_> = chip
        .resources
        .iter()
        .map(|resource| resource.name)
        .collect();
    format!(
        "for the chip {} the header is BLOCK,{}",
        chip.name,
        names.join(",")
    )
}

fn read_resources(chip: &Chip, source: &Source) -> Result<Vec<BlockData>, Error> {
    let rows = source.rows()?;
    let resources_named = |row: &Row| {
        let named = |name| row.filled().any(|cell| cell.eq_ignore_ascii_case(name));
        chip.resources
            .iter()
            .filter(|resource| named(resource.name))
            .count()
    };
    // The header is the first row that names the most resources; a title may name a few.
    let start = (0..rows.len())
        .rev()
        .max_by_key(|&at| resources_named(&rows[at]))
        .unwrap_or(0);
    let (header, rows) = (&rows[start], &rows[start + 1..]);
    let columns = Columns::new(chip, source, header)?;
    if rows.is_empty() {
        return Err(source.error(header.line, "no block follows the header"));
    }
    if let Some(row) = rows.get(MOST_BLOCKS) {
        return Err(source.error(
            row.line,
            format!(
                "the program has {} blocks, and the limit is {MOST_BLOCKS}",
                rows.len()
            ),
        ));
    }

    let mut lines = FxHashMap::default();
    let mut blocks = Vec::new();
    for row in rows {
        let fail = |message: String| source.error(row.line, message);
        let name = row.cell(columns.block);
        if name.is_empty() {
            return Err(fail("the row names no block".into()));
        }
        if let Some(earlier) = lines.insert(name, row.line) {
            return Err(fail(format!(
                "block {name} already has a row, on line {earlier}"
            )));
        }
        let needs = chip.resources.iter().zip(&columns.resources).map(|(resource, &column)| {
            whole_number(row.cell(column)).ok_or_else(|| {
                fail(match row.cell(column) {
                    "" => format!("block {name} has no figure for {}; write 0 if it needs none", resource.name),
                    cell => format!("block {name} needs `{cell}` of {}, which is not a whole number of units", resource.name),
                })
            })
        });
        let needs = needs.collect::<Result<_, _>>()?;
        // Notes and a leading row number do no harm, but a need must not be dropped in silence.
        let mut others = (columns.block + 1..row.cells.len())
            .filter(|column| !columns.resources.contains(column));
        if let Some(column) = others.find(|&column| whole_number(row.cell(column)) > Some(0)) {
            let heading = match header.cell(column) {
                "" => "a column without a heading".to_owned(),
                heading => format!("`{heading}`, which is not a resource"),
            };
            return Err(fail(format!(
                "block {name} needs {} of {heading}; {}",
                row.cell(column),
                expected_header(chip)
            )));
        }
        blocks.push(BlockData {
            name: name.to_owned(),
            line: row.line,
            needs,
            ..BlockData::default()
        });
    }
    Ok(blocks)
}

/// The blocks in reverse postorder, or the blocks of a cycle.
fn flow_order(blocks: &[BlockData]) -> Result<Vec<Block>, Vec<Block>> {
    #[derive(Clone, Copy, PartialEq)]
    enum State {
        New,
        Open,
        Done,
    }
    let mut states = vec![State::New; blocks.len()];
    let mut order = Vec::new();
    for root in 0..blocks.len() {
        let mut path = Vec::new();
        if states[root] == State::New {
            path.push((root, blocks[root].successors.iter()));
        }
        while let Some((block, successors)) = path.last_mut() {
            states[*block] = State::Open;
            match successors.next_back().map(|&next| (next, states[next])) {
                Some((next, State::New)) => path.push((next, blocks[next].successors.iter())),
                Some((next, State::Open)) => {
                    let walk = path.iter().map(|&(block, _)| block);
                    return Err(walk.skip_while(|&block| block != next).collect());
                }
                Some((_, State::Done)) => {}
                None => {
                    states[*block] = State::Done;
                    order.push(*block);
                    path.pop();
                }
            }
        }
    }
    order.reverse();
    Ok(order)
}
