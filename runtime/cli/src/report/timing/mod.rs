//! Explains where a file's cycles go, without changing it.
//!
//! A function's cycles come from [`cost::price`], as the optimizer's do. Its blocks are then issued
//! once more in the same model, to see each stall.

mod bound;
mod dependence;
mod heat;
mod model;
mod steady;
mod trace;

pub use model::*;

use rayon::prelude::*;
use rustc_hash::FxHashSet;
use tdopt_asm as asm;
use tdopt_asm::machine::{Machine, Target};
use tdopt_asm::pipeline::Pipeline;
use tdopt_asm::{Kind, Source};
use tdopt_ir as ir;
use tdopt_ir::analysis::summary::Analyzed;
use tdopt_ir::dependence::Graph;
use tdopt_ir::{Block, BlockId, BlockMap, Function, FunctionId, Inst, Unit, cost};
use tdopt_opt::report::Treatment;
use tdopt_opt::{Error, Options, Program, unpriced};

/// Of the options, only the assumptions, the reserved registers, the profile and the choice of functions count.
pub fn analyze(
    machine: &'static Machine,
    text: &[u8],
    options: &Options,
) -> Result<Analysis, Error> {
    analyze_with(asm::read, machine, text, options)
}

pub(crate) fn analyze_with(
    read: for<'a> fn(&Target, &'a [u8]) -> Result<Source<'a>, asm::Message>,
    machine: &'static Machine,
    text: &[u8],
    options: &Options,
) -> Result<Analysis, Error> {
    let target = Target::new(machine);
    let source = read(&target, text)?;
    let unit = Unit::new(&target, &source);
    let names = tdopt_opt::names(&source, &unit, options)?;
    let wanted = options.functions.as_ref().map(FxHashSet::from_iter);
    let mut program = Program::new(&target, &source, &unit, options)?;
    let functions: Vec<FunctionTiming> = std::mem::take(&mut program.functions)
        .into_par_iter()
        .zip(names)
        .enumerate()
        .filter(|(_, (_, name))| wanted.as_ref().is_none_or(|wanted| wanted.contains(name)))
        .map(|(id, (analyzed, name))| time(&program, FunctionId(id as u32), name, analyzed))
        .collect();
    let total = |figure: fn(&FunctionTiming) -> u64| functions.iter().map(figure).sum();
    let mut lost = Losses::default();
    for (&cause, &cycles) in functions.iter().flat_map(|function| &function.lost.0) {
        lost.add(cause, cycles);
    }
    Ok(Analysis {
        target: machine.name(),
        issue_width: machine.core.issue_width,
        cycles: total(|function| function.cycles),
        lower_bound: total(|function| function.lower_bound),
        instructions: total(|function| function.instructions),
        bytes: total(|function| function.bytes),
        unknown_instructions: source.unknown_instructions().count() as u64,
        lost,
        functions,
        warnings: source.warnings.clone(),
    })
}

fn time(
    program: &Program,
    id: FunctionId,
    name: String,
    mut analyzed: Option<Analyzed>,
) -> FunctionTiming {
    let (target, source) = (program.target, program.source);
    let statements = program.unit.extents[id.index()].statements.clone();
    let line = source.statements[statements.start as usize].line;
    let profile = analyzed
        .as_mut()
        .and_then(|analyzed| program.prepare(analyzed).name());
    let function = analyzed.as_ref().map(|analyzed| &analyzed.function);
    let (treatment, reason, untimed) = match function {
        None => (
            Treatment::Untouched,
            program.refusals[id.index()],
            unpriced(program, statements),
        ),
        Some(function) => {
            let untimed = unpriced(program, tdopt_opt::barriers(function));
            match function.restriction {
                Some(reason) => (Treatment::Block, Some(reason), untimed),
                None => (Treatment::Whole, None, untimed),
            }
        }
    };
    let mut cost = function.map_or_else(Default::default, |each| cost::price(target, each));
    cost += untimed;
    let subject = function.map(|function| Subject::new(program, function));
    let mut blocks = subject
        .as_ref()
        .map_or(Vec::new(), |subject| subject.blocks(&name, line));
    let heat = function.and_then(|function| heat::measure(program, function, &mut blocks));
    let cycles = cost.cycles.round() as u64;
    let fetch = function.map_or(0.0, |each| cost::fetch_cost(target, each).0.into());
    let mut lost = losses(&blocks);
    lost.add("branch", fetch);
    FunctionTiming {
        name,
        line,
        treatment,
        reason,
        profile,
        heat,
        cycles,
        lower_bound: (least_cycles(&blocks) + untimed.cycles).round() as u64,
        untimed_instructions: untimed.instructions,
        instructions: cost.instructions,
        bytes: cost.bytes,
        fetch,
        lost,
        pressure: function.map_or(Vec::new(), |function| {
            let weighted = function.laid_out().flat_map(|(_, block)| {
                let weight = f64::from(block.weight);
                block.insts.iter().map(move |inst| (inst, weight))
            });
            bound::pressure(target, weighted)
        }),
        loops: subject.map_or(Vec::new(), |subject| steady::loops(&subject, &blocks)),
        nests: analyzed
            .as_ref()
            .map_or(Vec::new(), |analyzed| program.nests(analyzed)),
        blocks,
    }
}

/// With every block at its bound, and the branches as they are.
fn least_cycles(blocks: &[BlockTiming]) -> f64 {
    let each = blocks.iter().map(|block| {
        let exits = block.exits.iter();
        let least = exits.fold(block.lower_bound as f64, |sum, exit| {
            sum + exit.probability * (exit.penalty as f64 + exit.carried.min(0.0))
        });
        block.weight * least
    });
    each.sum()
}

fn losses(blocks: &[BlockTiming]) -> Losses {
    let mut lost = Losses::default();
    for block in blocks {
        for stall in &block.stalls {
            lost.add(stall.cause.name(), block.weight * stall.cycles as f64);
        }
        for slot in block.instructions.iter().filter_map(|step| step.slot) {
            lost.add("call", block.weight * slot.penalty as f64);
        }
        for exit in &block.exits {
            let weight = block.weight * exit.probability;
            lost.add("branch", weight * exit.penalty as f64);
            if let Some(stall) = &exit.stall {
                lost.add(stall.cause.name(), weight * stall.cycles as f64);
            }
        }
    }
    lost
}

/// A function under analysis, with its instructions numbered.
struct Subject<'a> {
    target: &'a Target,
    source: &'a Source<'a>,
    unit: &'a Unit,
    function: &'a Function,
    /// For each block, its place in the layout and the number of its first instruction.
    places: BlockMap<u32>,
    firsts: BlockMap<StepId>,
    lines: Vec<u32>,
}

impl<'a> Subject<'a> {
    fn new(program: &Program<'a>, function: &'a Function) -> Subject<'a> {
        let (target, source, unit) = (program.target, program.source, program.unit);
        let (mut firsts, mut lines) = (function.per_block(0), Vec::new());
        for (id, block) in function.laid_out() {
            firsts[id] = lines.len() as StepId;
            let origins = block.insts.iter().map(|inst| inst.origin);
            lines.extend(origins.map(|at| at.map_or(0, |at| source.statements[at as usize].line)));
        }
        Subject {
            target,
            source,
            unit,
            function,
            places: cost::places(function),
            firsts,
            lines,
        }
    }

    fn place(&self, id: StepId) -> Place {
        let line = self.lines[id as usize];
        Place { id, line }
    }

    fn numbered(&self, block: BlockId) -> impl Iterator<Item = (StepId, &'a Inst)> + use<'a> {
        (self.firsts[block]..).zip(&self.function[block].insts)
    }

    fn blocks(&self, function_name: &str, mut line: u32) -> Vec<BlockTiming> {
        let (mut pipeline, mut graph) = (Pipeline::new(self.target), Graph::default());
        let (mut last_label, mut labelled) = (function_name.to_owned(), 0);
        let each = self.function.laid_out().enumerate();
        let each = each.map(|(place, (id, block))| {
            let first = self.firsts[id];
            match self.label(block).filter(|_| place > 0) {
                Some((label, at)) => (last_label, labelled, line) = (label, place, at),
                None if place > 0 && !block.insts.is_empty() => line = self.lines[first as usize],
                None => {}
            }
            pipeline.restart();
            let trace = trace::block(self, &mut pipeline, id);
            let dependences = dependence::links(self, &mut graph, id);
            let (lower_bound, bound_by) = bound::cycles(self, id, &dependences);
            let steps = trace.slots.iter().enumerate();
            BlockTiming {
                name: match place - labelled {
                    0 => last_label.clone(),
                    since => format!("{last_label}+{since}"),
                },
                line,
                weight: block.weight.into(),
                runs: None,
                cycles: trace.end,
                lower_bound,
                bound_by,
                first,
                instructions: steps
                    .map(|(index, &slot)| self.step(block, first, index, slot))
                    .collect(),
                stalls: trace.stalls,
                pressure: bound::pressure(self.target, block.insts.iter().map(|inst| (inst, 1.0))),
                critical_path: dependence::critical_path(self, id, &dependences),
                dependences,
                exits: trace::exits(self, &mut pipeline, id),
            }
        });
        each.collect()
    }

    /// The name and line of the last label in a block's head that is not for debuggers alone.
    fn label(&self, block: &Block) -> Option<(String, u32)> {
        let head = &self.source.statements[block.head.start as usize..block.head.end as usize];
        head.iter().rev().find_map(|each| match each.kind {
            Kind::Label(symbol) if self.unit.starts_block(self.source, symbol) => {
                Some((self.source.symbols.display(symbol), each.line))
            }
            _ => None,
        })
    }

    fn step(&self, block: &Block, first: StepId, index: usize, slot: Option<Slot>) -> Step {
        let (source, inst) = (self.source, &block.insts[index]);
        let shares_origin =
            |other: usize| (block.insts.get(other)).is_some_and(|each| each.origin == inst.origin);
        let is_part = shares_origin(index.wrapping_sub(1)) || shares_origin(index + 1);
        let text = match inst.origin.filter(|_| !is_part && !inst.is_assembly()) {
            Some(origin) => one_line(source.body(origin)),
            None => ir::show(self.target, source, inst),
        };
        let comment = inst.origin.map_or(String::new(), |origin| {
            let statement = &source.statements[origin as usize];
            one_line(&source.span(origin)[(statement.body.1 - statement.start) as usize..])
        });
        let Place { id, line } = self.place(first + index as StepId);
        Step {
            id,
            line,
            text,
            // One character is a separator, or a comment's mark with nothing after it.
            comment: if comment.len() > 1 {
                comment
            } else {
                String::new()
            },
            slot,
        }
    }
}

/// The words of some input, with single spaces between them and nothing that a terminal acts on.
fn one_line(text: &[u8]) -> String {
    let text = String::from_utf8_lossy(text);
    let words = text.split(|letter: char| letter == ' ' || letter.is_control());
    Vec::from_iter(words.filter(|word| !word.is_empty())).join(" ")
}
