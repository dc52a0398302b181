//! Says which blocks of the new code count for which of the input, so that a trace can become a profile.
//!
//! Each block of the input has an *anchor*: an instruction whose copies together run as often as it did.

use super::function::Outcome;
use rustc_hash::FxHashMap;
use tdopt_asm::Source;
use tdopt_asm::machine::{Flow, Opcode, Target};
use tdopt_ir::profile::map::{self, Counter, Record, Term};
use tdopt_ir::{BlockId, Flags, Function, FunctionId, Inst, Memory, profile, run_labels, tuning};

/// An instruction's statement and opcode. All branches count as one opcode.
type Identity = (u32, Option<Opcode>);

#[derive(Clone)]
pub(super) struct Mapping {
    shape: u64,
    instructions: u32,
    /// Each with its block of the input, and that block's length.
    anchors: Vec<(Identity, u32, u32)>,
    /// The input's branches, each with its block.
    branches: Vec<(Branch, u32)>,
    /// The instructions of the new code, each with its block.
    copies: Vec<(Identity, BlockId)>,
    /// The new branches whose ways can be counted: how often each runs, and how often it is taken.
    forks: Vec<(Branch, BlockId, Sum)>,
}

/// Blocks of the new code, each with the factor of its count.
type Sum = Vec<(BlockId, i32)>;

/// A longer sum would magnify the noise of samples.
const LONGEST_SUM: usize = 8;
const MOST_SWEEPS: usize = 4;

#[derive(Clone, Copy)]
struct Branch {
    origin: u32,
    opcode: Opcode,
    taken: f32,
}

impl Branch {
    fn of(target: &Target, function: &Function, id: BlockId) -> Option<Branch> {
        let inst = function[id].branch(target)?;
        Some(Branch {
            origin: inst.origin?,
            opcode: inst.opcode,
            taken: function[id].taken,
        })
    }

    /// Whether a copy of it is taken when it is. Most passes keep a branch's odds, and turn them when they invert it.
    fn has_sense_of(self, target: &Target, copy: Branch) -> Option<bool> {
        let is_near = |taken: f32| (copy.taken - taken).abs() < 1e-3;
        match (is_near(self.taken), is_near(1.0 - self.taken)) {
            (is_same, is_turned) if is_same != is_turned => Some(is_same),
            _ if self.opcode == copy.opcode => Some(true),
            _ => (target.isa[self.opcode].opposite == Some(copy.opcode)).then_some(false),
        }
    }
}

fn identity(target: &Target, inst: &Inst) -> Option<Identity> {
    let is_branch = target.info(inst.opcode).flow == Flow::Branch;
    Some((
        inst.origin.filter(|_| !inst.flags.has(Flags::IMPLIED))?,
        (!is_branch).then_some(inst.opcode),
    ))
}

/// The edges whose counts follow from those of the blocks, as all that leaves a block has entered it.
fn edge_counts(function: &Function) -> FxHashMap<(BlockId, BlockId), Sum> {
    let (cfg, mut known) = (function.cfg(), FxHashMap::<_, Sum>::default());
    let counted = cfg
        .order
        .iter()
        .filter(|&&id| !function[id].insts.is_empty());
    for &id in std::iter::repeat_n(counted, MOST_SWEEPS).flatten() {
        let arriving = cfg
            .predecessors(id)
            .iter()
            .filter(|_| id != function.entry())
            .map(|&from| (from, id));
        for side in [
            Vec::from_iter(arriving),
            function[id].successors().map(|to| (id, to)).collect(),
        ] {
            let mut open = side.iter().filter(|edge| !known.contains_key(*edge));
            if let (Some(&edge), None) = (open.next(), open.next()) {
                let others = side.iter().filter_map(|edge| known.get(edge)).flatten();
                let sum = Vec::from_iter(
                    others
                        .map(|&(block, factor)| (block, -factor))
                        .chain([(id, 1)]),
                );
                known.extend((sum.len() <= LONGEST_SUM).then_some((edge, sum)));
            }
        }
    }
    known
}

impl Mapping {
    pub fn new(target: &Target, input: &Function, output: &Function) -> Mapping {
        let copies = Vec::from_iter(output.laid_out().flat_map(|(id, block)| {
            block
                .insts
                .iter()
                .filter_map(move |inst| Some((identity(target, inst)?, id)))
        }));
        let mut weights = FxHashMap::<Identity, f32>::default();
        copies
            .iter()
            .for_each(|&(identity, id)| *weights.entry(identity).or_default() += output[id].weight);
        let anchor = |id: BlockId| {
            let doubt = |inst: &Inst| {
                let own = identity(target, inst)?;
                let error = (weights.get(&own)? / input[id].weight - 1.0).abs();
                let is_fixed = inst.is_call()
                    || (target.info(inst.opcode).stores && inst.memory == Memory::Shared);
                (is_fixed || error < tuning::FAITHFUL_COPIES)
                    .then_some((error + if is_fixed { 0.0 } else { 0.01 }, own))
            };
            let (_, best) = input[id]
                .insts
                .iter()
                .filter_map(doubt)
                .min_by(|a, b| a.0.total_cmp(&b.0))?;
            Some((best, id.0, input[id].insts.len() as u32))
        };
        let edges = edge_counts(output);
        let fork = |&id: &BlockId| {
            let taken = edges.get(&(id, output[id].destination()?))?;
            Some((Branch::of(target, output, id)?, id, taken.clone()))
        };
        Mapping {
            shape: profile::shape(target, input),
            instructions: input.insts().count() as u32,
            anchors: input.order.iter().copied().filter_map(anchor).collect(),
            branches: input
                .order
                .iter()
                .filter_map(|&id| Some((Branch::of(target, input, id)?, id.0)))
                .collect(),
            forks: output.order.iter().filter_map(fork).collect(),
            copies,
        }
    }
}

/// The section that maps `output`, in which passes over the whole file may have removed functions.
pub(super) fn section(
    target: &Target,
    output: &Source,
    names: &[String],
    outcomes: &[Outcome],
) -> String {
    let mappings = || {
        (0..)
            .map(FunctionId)
            .zip(outcomes)
            .filter_map(|(id, outcome)| Some((id, outcome.mapping.as_ref()?)))
    };
    let (mut anchors, mut branches, mut records) =
        (FxHashMap::default(), FxHashMap::default(), Vec::new());
    for (place, (id, mapping)) in mappings().enumerate() {
        anchors.extend(
            mapping
                .anchors
                .iter()
                .map(|&(identity, block, length)| (identity, (place, block, length))),
        );
        branches.extend(
            mapping
                .branches
                .iter()
                .map(|&(branch, block)| (branch.origin, (place, branch, block))),
        );
        records.push(Record {
            key: (names[id.index()].clone(), mapping.shape),
            instructions: mapping.instructions,
            terms: Vec::new(),
        });
    }
    for (id, mapping) in mappings() {
        let mut add = |place: usize, run: BlockId, counter: Counter, block: u32, factor: i32| {
            let run = run_labels(id, run);
            if output.symbols.find(run.end.as_bytes()).is_some()
                && output.symbols.find(run.start.as_bytes()).is_some()
            {
                records[place].terms.push(Term {
                    run,
                    counter,
                    block,
                    factor,
                });
            }
        };
        for (identity, run) in &mapping.copies {
            if let Some(&(place, block, length)) = anchors.get(identity) {
                add(place, *run, Counter::Block, block, 1);
                add(place, *run, Counter::Work, 0, length as i32);
            }
        }
        for &(copy, run, ref taken) in &mapping.forks {
            let Some(&(place, branch, block)) = branches.get(&copy.origin) else {
                continue;
            };
            let Some(is_same) = branch.has_sense_of(target, copy) else {
                continue;
            };
            add(place, run, Counter::BranchRuns, block, 1);
            if !is_same {
                add(place, run, Counter::BranchTaken, block, 1);
            }
            for &(part, factor) in taken {
                add(
                    place,
                    part,
                    Counter::BranchTaken,
                    block,
                    if is_same { factor } else { -factor },
                );
            }
        }
    }
    map::write(&records, target.word_bytes() as u8)
}
