//! What an analysis finds. It serializes as the JSON of `tdopt analyze`.

use serde::{Serialize, Serializer};
use std::collections::BTreeMap;
use tdopt_asm::Message;
use tdopt_asm::pipeline::Cycle;
use tdopt_ir::dependence::Dependence;
use tdopt_opt::report::Treatment;

/// An instruction's number in its function, in layout order.
pub type StepId = u32;

/// Cycles by cause, each weighted by how often it is estimated to occur.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Losses(#[serde(serialize_with = "each_rounded")] pub BTreeMap<&'static str, f64>);

impl Losses {
    pub(super) fn add(&mut self, cause: &'static str, cycles: f64) {
        if cycles > 0.0 {
            *self.0.entry(cause).or_default() += cycles;
        }
    }

    pub fn largest_first(&self) -> Vec<(&'static str, f64)> {
        let mut each = Vec::from_iter(self.0.iter().map(|(&cause, &cycles)| (cause, cycles)));
        each.sort_by(|a, b| b.1.total_cmp(&a.1));
        each
    }
}

#[derive(Debug, Serialize)]
pub struct Analysis {
    pub target: &'static str,
    pub issue_width: u8,
    pub cycles: u64,
    pub lower_bound: u64,
    pub instructions: u64,
    pub bytes: u64,
    pub unknown_instructions: u64,
    pub lost: Losses,
    pub functions: Vec<FunctionTiming>,
    #[serde(skip)]
    pub warnings: Vec<Message>,
}

impl Analysis {
    /// Takes the counts, but not the weights, of an analysis of the same text with a profile.
    pub(crate) fn take_heat(&mut self, measured: Analysis) {
        for (function, measured) in self.functions.iter_mut().zip(measured.functions) {
            (function.profile, function.heat) = (measured.profile, measured.heat);
            for (block, measured) in function.blocks.iter_mut().zip(measured.blocks) {
                block.runs = measured.runs;
            }
        }
    }
}

/// What a profile measured of a function.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Heat {
    pub calls: u64,
    /// Its part of all the instructions that the program ran.
    #[serde(serialize_with = "significant")]
    pub share: f64,
}

#[derive(Debug, Serialize)]
pub struct FunctionTiming {
    pub name: String,
    pub line: u32,
    pub treatment: Treatment,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<&'static str>,
    /// What a profile says of it: `hot`, `cold`, `changed` or `absent`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub profile: Option<&'static str>,
    #[serde(flatten)]
    pub heat: Option<Heat>,
    pub cycles: u64,
    pub lower_bound: u64,
    /// Instructions that the model does not see. Each counts as one cycle.
    pub untimed_instructions: u64,
    /// The part of its cycles that jumps to straddling instructions, and padding, take.
    #[serde(serialize_with = "rounded")]
    pub fetch: f64,
    pub instructions: u64,
    pub bytes: u64,
    pub lost: Losses,
    pub pressure: Vec<Pressure>,
    pub loops: Vec<LoopTiming>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub nests: Vec<tdopt_opt::report::nests::NestReport>,
    pub blocks: Vec<BlockTiming>,
}

impl FunctionTiming {
    pub fn step(&self, id: StepId) -> &Step {
        let block = &self.blocks[self.blocks.partition_point(|block| block.first <= id) - 1];
        &block.instructions[(id - block.first) as usize]
    }
}

#[derive(Debug, Serialize)]
pub struct BlockTiming {
    /// Its label, or the last label before it and the number of blocks since.
    pub name: String,
    pub line: u32,
    #[serde(serialize_with = "significant")]
    pub weight: f64,
    /// How often a profile saw it run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runs: Option<u64>,
    pub cycles: Cycle,
    pub lower_bound: Cycle,
    /// What sets the bound: `issue width`, `dependences`, or a resource's name.
    pub bound_by: &'static str,
    #[serde(skip)]
    pub first: StepId,
    pub instructions: Vec<Step>,
    pub stalls: Vec<Stall>,
    pub pressure: Vec<Pressure>,
    pub critical_path: Chain,
    pub dependences: Vec<Link>,
    pub exits: Vec<Exit>,
}

/// One real instruction. A pseudo-instruction that builds a constant has several.
#[derive(Debug, Serialize)]
pub struct Step {
    pub id: StepId,
    pub line: u32,
    pub text: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub comment: String,
    /// `None` if its timing is not known.
    #[serde(flatten)]
    pub slot: Option<Slot>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Slot {
    /// The cycle in which it starts, counted from its block's start.
    pub issue: Cycle,
    /// One, unless it issues in several parts.
    pub issue_cycles: Cycle,
    /// The first cycle in which its result can be used.
    pub ready: Cycle,
    /// The cycles that a call loses.
    pub penalty: Cycle,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Operand,
    Overwrite,
    Unit,
    Blocked,
    Completion,
    Replay,
    /// Without interlocks, every result must arrive before control leaves.
    Drain,
}

impl Cause {
    pub fn name(self) -> &'static str {
        match self {
            Cause::Operand => "operand",
            Cause::Overwrite => "overwrite",
            Cause::Unit => "unit",
            Cause::Blocked => "blocked",
            Cause::Completion => "completion",
            Cause::Replay => "replay",
            Cause::Drain => "drain",
        }
    }
}

impl Serialize for Cause {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(self.name())
    }
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Place {
    pub id: StepId,
    pub line: u32,
}

#[derive(Clone, Debug, Serialize)]
pub struct Stall {
    pub cause: Cause,
    /// The register or the resource.
    #[serde(skip_serializing_if = "str::is_empty")]
    pub on: &'static str,
    pub cycles: Cycle,
    #[serde(skip)]
    pub start: Cycle,
    /// The instruction that waits, and the one that makes it wait.
    pub at: Place,
    pub by: Place,
}

impl Stall {
    /// The words between "waits 2 cycles" and the other instruction's line.
    pub fn reason(&self) -> String {
        let on = self.on;
        match self.cause {
            Cause::Operand => format!("for {on} from"),
            Cause::Overwrite => format!("to overwrite {on} after"),
            Cause::Unit => format!("for {on}, held by"),
            Cause::Blocked => "for the pipeline, held by".to_owned(),
            Cause::Completion => "to finish no sooner than".to_owned(),
            Cause::Replay => "to load what was stored by".to_owned(),
            Cause::Drain => "for the last result, from".to_owned(),
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Pressure {
    pub unit: &'static str,
    /// How many units have this name.
    pub count: usize,
    /// The cycles for which they are busy, all together.
    #[serde(serialize_with = "rounded")]
    pub cycles: f64,
}

impl Pressure {
    /// How much of `cycles` each of these units is busy for. Work that outlasts them counts as well.
    pub fn percent_of(&self, cycles: Cycle) -> u64 {
        (100.0 * self.cycles / (self.count as u64 * cycles.max(1)) as f64).round() as u64
    }
}

#[derive(Debug, Default, Serialize)]
pub struct Chain {
    pub cycles: Cycle,
    pub instructions: Vec<Place>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Link {
    pub from: StepId,
    pub to: StepId,
    pub latency: u16,
    #[serde(serialize_with = "dependence")]
    pub kind: Dependence,
}

#[derive(Debug, Serialize)]
pub struct Exit {
    /// An index into the function's blocks; `None` if control leaves the function.
    pub to: Option<usize>,
    #[serde(serialize_with = "significant")]
    pub probability: f64,
    pub penalty: Cycle,
    /// What the pipeline's state adds to the next block, less the part of a cycle that the two share.
    #[serde(serialize_with = "rounded")]
    pub carried: f64,
    /// How long the next block waits for a result of this one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stall: Option<Stall>,
}

/// An innermost loop, going round its likeliest path.
#[derive(Debug, Serialize)]
pub struct LoopTiming {
    pub line: u32,
    /// Indices into the function's blocks, the header first.
    pub path: Vec<usize>,
    pub instructions: u64,
    #[serde(serialize_with = "rounded")]
    pub cycles_per_iteration: f64,
    /// The cycles of an iteration that branches lose.
    pub penalty: Cycle,
    pub stalls: Vec<Stall>,
}

pub fn dependence_name(kind: Dependence) -> &'static str {
    match kind {
        Dependence::Flow => "flow",
        Dependence::Anti => "anti",
        Dependence::Output => "output",
        Dependence::Memory => "memory",
    }
}

pub fn hundredths(value: f64) -> f64 {
    (value * 100.0).round() / 100.0
}

fn dependence<S: Serializer>(kind: &Dependence, out: S) -> Result<S::Ok, S::Error> {
    out.serialize_str(dependence_name(*kind))
}

fn rounded<S: Serializer>(value: &f64, out: S) -> Result<S::Ok, S::Error> {
    out.serialize_f64(hundredths(*value))
}

fn each_rounded<S: Serializer>(map: &BTreeMap<&str, f64>, out: S) -> Result<S::Ok, S::Error> {
    out.collect_map(map.iter().map(|(key, &value)| (key, hundredths(value))))
}

/// Weights are estimated in single precision, and more digits would be noise.
fn significant<S: Serializer>(value: &f64, out: S) -> Result<S::Ok, S::Error> {
    out.serialize_f64(format!("{value:.4e}").parse().unwrap_or(*value))
}
