//! Which blocks must come no earlier than which, and by how many stages.
//!
//! B depends on A only if B can run after A, so every dependence points to a higher block number.

use super::bits::{Bits, SparseBits};
use super::program::Program;
use super::{Block, Error, table};
use serde::Serialize;
use tdopt_machine_desc::chip::ChipDistances;

/// A table of this many pairs takes about half a gigabyte.
const MOST_PAIRS_WRITTEN: usize = 20_000_000;

/// Which blocks control the blocks that lie on some but not all of their paths to an exit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Control {
    /// Every block controls those on some but not all of its paths to an exit
    #[default]
    Strict,
    /// Only a block with two or more successors does
    #[value(alias = "lax")]
    Branches,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    WriteRead,
    WriteWrite,
    ReadWrite,
    Control,
}

impl Kind {
    pub const ALL: [Kind; 4] = [
        Kind::WriteRead,
        Kind::WriteWrite,
        Kind::ReadWrite,
        Kind::Control,
    ];

    pub fn name(self) -> &'static str {
        ["write-read", "write-write", "read-write", "control"][self as usize]
    }

    pub fn distance(self, chip: &ChipDistances) -> usize {
        [
            chip.write_read,
            chip.write_write,
            chip.read_write,
            chip.control,
        ][self as usize] as usize
    }

    /// The first variable through which `to` has this kind of dependence on `from`.
    pub fn variable(self, program: &Program, from: Block, to: Block) -> Option<&str> {
        let (from, to) = (&program.blocks[from], &program.blocks[to]);
        let (first, second) = match self {
            Kind::WriteRead => (&from.writes, &to.reads),
            Kind::WriteWrite => (&from.writes, &to.writes),
            Kind::ReadWrite => (&from.reads, &to.writes),
            Kind::Control => return None,
        };
        let common = first
            .iter()
            .find(|variable| second.binary_search(variable).is_ok());
        common.map(|&variable| program.variables[variable].as_str())
    }
}

/// One end of a dependence, as seen from the other.
#[derive(Clone, Copy, Debug)]
pub(super) struct Edge {
    pub block: Block,
    pub distance: usize,
    pub kind: Kind,
}

/// The dependences that no chain of others implies.
#[derive(Debug)]
pub(super) struct Dependences {
    pub after: Vec<Vec<Edge>>,
    pub before: Vec<Vec<Edge>>,
    /// The number of dependent pairs, implied ones included.
    pub pairs: usize,
    pub relation: Relation,
}

/// What it takes to list all of a block's dependents.
#[derive(Debug)]
pub(super) struct Relation {
    /// The blocks that can run after each block.
    pub reaches: Vec<Bits>,
    /// The next block on every path to an exit.
    join: Vec<Option<Block>>,
    readers: Vec<SparseBits>,
    writers: Vec<SparseBits>,
    control: Control,
    distances: ChipDistances,
}

impl Relation {
    fn new(program: &Program, distances: ChipDistances, control: Control) -> Self {
        let count = program.blocks.len();
        let mut reaches = vec![Bits::new(count); count];
        let mut join: Vec<Option<Block>> = vec![None; count];
        for (block, data) in program.blocks.iter().enumerate().rev() {
            let (row, later) = reaches[block..].split_at_mut(1);
            for &next in &data.successors {
                row[0].insert(next);
                row[0].union_with(&later[next - block - 1]);
            }
            let meet = |mut left: Block, mut right: Block| {
                // Ends because the lower of the two rises each time.
                while left != right {
                    (left, right) = (join[left.min(right)]?, left.max(right));
                }
                Some(left)
            };
            let successors = data.successors.split_first();
            join[block] =
                successors.and_then(|(&first, rest)| rest.iter().copied().try_fold(first, meet));
        }

        let mut readers = vec![SparseBits::default(); program.variables.len()];
        let mut writers = readers.clone();
        for (block, data) in program.blocks.iter().enumerate() {
            data.reads
                .iter()
                .for_each(|&variable| readers[variable].push(block));
            data.writes
                .iter()
                .for_each(|&variable| writers[variable].push(block));
        }
        Self {
            reaches,
            join,
            readers,
            writers,
            control,
            distances,
        }
    }

    /// Every block that depends on `block`, in order, with the kind that keeps it furthest away.
    fn dependents(&self, program: &Program, block: Block) -> impl Iterator<Item = Edge> {
        let (data, reached) = (&program.blocks[block], &self.reaches[block]);
        let empty = || Bits::new(program.blocks.len());
        let touching = |variables: &[usize], blocks: &[SparseBits]| {
            let mut set = empty();
            variables
                .iter()
                .for_each(|&variable| set.union_with_sparse(&blocks[variable]));
            set.intersect_with(reached);
            set
        };
        let mut controlled = empty();
        if self.control == Control::Strict || data.successors.len() > 1 {
            let mut always = empty();
            std::iter::successors(self.join[block], |&next| self.join[next])
                .for_each(|next| always.insert(next));
            controlled.union_with(reached);
            controlled.subtract(&always);
        }
        let mut sets = [
            (Kind::WriteRead, touching(&data.writes, &self.readers)),
            (Kind::WriteWrite, touching(&data.writes, &self.writers)),
            (Kind::ReadWrite, touching(&data.reads, &self.writers)),
            (Kind::Control, controlled),
        ];
        sets.sort_by_key(|(kind, _)| std::cmp::Reverse(kind.distance(&self.distances)));
        let mut all = empty();
        sets.iter().for_each(|(_, set)| all.union_with(set));
        all.iter()
            .collect::<Vec<_>>()
            .into_iter()
            .filter_map(move |block| {
                let &(kind, _) = sets.iter().find(|(_, set)| set.contains(block))?;
                Some(Edge {
                    block,
                    distance: kind.distance(&self.distances),
                    kind,
                })
            })
    }
}

impl Dependences {
    pub fn new(program: &Program, distances: ChipDistances, control: Control) -> Self {
        let relation = Relation::new(program, distances, control);
        let count = program.blocks.len();
        let levels = 1 + Kind::ALL
            .map(|kind| kind.distance(&distances))
            .into_iter()
            .max()
            .unwrap_or(0);
        let (mut after, mut before) = (vec![Vec::new(); count], vec![Vec::new(); count]);
        let mut pairs = 0;
        // `implied[a][d]` holds the blocks that the edges kept so far hold `d` or more stages after `a`.
        let mut implied = vec![Vec::<Bits>::new(); count];
        for block in (0..count).rev() {
            let mut own = vec![Bits::new(count); levels];
            for edge in relation.dependents(program, block) {
                pairs += 1;
                if own[edge.distance].contains(edge.block) {
                    continue;
                }
                for (level, set) in own.iter_mut().enumerate() {
                    set.union_with(&implied[edge.block][level.saturating_sub(edge.distance)]);
                    if level <= edge.distance {
                        set.insert(edge.block);
                    }
                }
                after[block].push(edge);
                before[edge.block].push(Edge { block, ..edge });
            }
            implied[block] = own;
        }
        Self {
            after,
            before,
            pairs,
            relation,
        }
    }

    /// The earliest stage of each block, were resources free.
    pub fn heads(&self) -> Vec<usize> {
        longest_paths(&self.before, 0..self.before.len())
    }

    /// How many stages must follow each block's, were resources free.
    pub fn tails(&self) -> Vec<usize> {
        longest_paths(&self.after, (0..self.after.len()).rev())
    }

    pub fn reduced_pairs(&self) -> usize {
        self.after.iter().map(Vec::len).sum()
    }

    pub fn to_csv(&self, program: &Program, reduced: bool) -> Result<Vec<u8>, Error> {
        if !reduced && self.pairs > MOST_PAIRS_WRITTEN {
            return Err(Error(format!(
                "{} dependent pairs are too many to write; `--reduced` writes the {} that imply the rest",
                self.pairs,
                self.reduced_pairs()
            )));
        }
        let numbers = ["0", "1", "2", "3", "4", "5", "6", "7"];
        let rows = (0..program.blocks.len()).flat_map(|from| {
            let edges = match reduced {
                true => self.after[from].clone(),
                false => self.relation.dependents(program, from).collect(),
            };
            edges.into_iter().map(
                move |Edge {
                          block,
                          distance,
                          kind,
                      }| {
                    let variable = kind.variable(program, from, block).unwrap_or_default();
                    [
                        program.name(from),
                        program.name(block),
                        kind.name(),
                        variable,
                        numbers[distance],
                    ]
                },
            )
        });
        let header = ["from", "to", "kind", "variable", "distance"];
        Ok(table::write([header].into_iter().chain(rows)))
    }
}

fn longest_paths(edges: &[Vec<Edge>], order: impl Iterator<Item = Block>) -> Vec<usize> {
    let mut lengths = vec![0; edges.len()];
    for block in order {
        let through = edges[block]
            .iter()
            .map(|edge| lengths[edge.block] + edge.distance);
        lengths[block] = through.max().unwrap_or(0);
    }
    lengths
}
