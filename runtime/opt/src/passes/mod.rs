//! The passes, in the order in which they run. Passes never open files or print.

pub(crate) mod calls;
pub(crate) mod file;
pub(crate) mod flow;
mod global;
mod local;
mod log;
pub mod loops;
mod rules;
pub(crate) mod select;
mod timing;

pub use log::{IntervalReport, Log, OrderReport};
pub(crate) use timing::intervals;

use crate::options::{Level, Options};
use tdopt_asm::Source;
use tdopt_asm::machine::Target;
use tdopt_ir::cost::Cost;
use tdopt_ir::{Function, Unit};

/// What a pass may consult, and where it says what it did.
#[derive(Clone)]
pub struct Context<'a> {
    pub target: &'a Target,
    pub source: &'a Source<'a>,
    pub unit: &'a Unit,
    pub options: &'a Options,
    /// For each function that has been optimized and may be inlined, its body.
    pub bodies: &'a [Option<Body>],
    pub log: Log,
}

/// A small function in SSA form, with what a call of it costs.
#[derive(Clone)]
pub struct Body {
    pub function: Function,
    pub cost: Cost,
    /// How many calls keep it in the file; 0 if it stays whatever they do.
    pub owners: u32,
}

/// The code that a pass works on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// A lifted function in SSA form. The result is tidied after each pass.
    Values,
    /// The same, for passes that may not pay once registers are allocated. The function is also
    /// finished without them, and the cheaper result is kept.
    Loops,
    /// The same, for the passes that come last before allocation.
    Selection,
    /// The same, after selection, for a pass whose result is one more candidate.
    Overlap,
    /// Steps that the driver takes in several ways. Any pass above brings the allocator with it.
    Allocation,
    /// Physical registers and open jumps, in a function that is understood as a whole.
    Flow,
    /// Physical registers and closed jumps, in any function that may be touched.
    Blocks,
    /// The same, for searches that take too long for any but the best form of the function.
    Final,
    /// The text of the whole file, once its functions are finished.
    File,
}

pub struct Pass {
    pub name: &'static str,
    pub summary: &'static str,
    pub levels: &'static [Level],
    pub stage: Stage,
    pub(crate) run: Run,
}

#[derive(Clone, Copy)]
pub(crate) enum Run {
    Function(fn(&mut Context, &mut Function)),
    File(fn(&mut file::File)),
    /// The driver tries it in several ways.
    InDriver,
}

const ALWAYS: &[Level] = &[Level::O1, Level::O2, Level::O3, Level::Os];

const WHOLE: &[Level] = &[Level::O2, Level::O3, Level::Os];

const FOR_SPEED: &[Level] = &[Level::O2, Level::O3];

const FOR_SIZE: &[Level] = &[Level::Os];

pub static PASSES: &[Pass] = &[
    Pass {
        name: "inline",
        summary: "Copy small functions of the file into their callers",
        levels: WHOLE,
        stage: Stage::Values,
        run: Run::Function(calls::inline),
    },
    Pass {
        name: "tail-calls",
        summary: "Turn calls before a return into jumps, and tail recursion into loops",
        levels: WHOLE,
        stage: Stage::Values,
        run: Run::Function(calls::tail_calls),
    },
    Pass {
        name: "simplify",
        summary: "Propagate constants, bits and ranges; number values; fold offsets into accesses",
        levels: WHOLE,
        stage: Stage::Values,
        run: Run::Function(global::simplify),
    },
    Pass {
        name: "memory",
        summary: "Remove redundant loads and overwritten stores, among accesses that are free",
        levels: WHOLE,
        stage: Stage::Values,
        run: Run::Function(global::memory),
    },
    Pass {
        name: "thread",
        summary: "Thread jumps through decided branches, and rotate loops that test at the top",
        levels: WHOLE,
        stage: Stage::Values,
        run: Run::Function(global::thread),
    },
    Pass {
        name: "arithmetic",
        summary: "Multiply and divide by constants in the core's cheapest way",
        levels: WHOLE,
        stage: Stage::Values,
        run: Run::Function(global::arithmetic),
    },
    Pass {
        name: "if-convert",
        summary: "Replace small branches by bounds, conditional moves or masks",
        levels: WHOLE,
        stage: Stage::Values,
        run: Run::Function(select::convert_branches),
    },
    // After `if-convert`, so that the constants of its arms leave their loops.
    Pass {
        name: "hoist",
        summary: "Move invariant work out of loops, while registers last",
        levels: FOR_SPEED,
        stage: Stage::Values,
        run: Run::Function(global::hoist),
    },
    Pass {
        name: "sink",
        summary: "Move computations down to the colder blocks that need them",
        levels: FOR_SPEED,
        stage: Stage::Values,
        run: Run::Function(global::sink),
    },
    Pass {
        name: "induction",
        summary: "Step values round a loop in place of computing them, and drop needless counters",
        levels: WHOLE,
        stage: Stage::Values,
        run: Run::Function(loops::reduce),
    },
    Pass {
        name: "unswitch",
        summary: "Copy a loop for each way of a branch that never changes in it",
        levels: &[Level::O3],
        stage: Stage::Loops,
        run: Run::Function(loops::unswitch),
    },
    Pass {
        name: "peel",
        summary: "Put a loop's first turn before it, where only that turn takes some branch",
        levels: &[Level::O3],
        stage: Stage::Loops,
        run: Run::Function(loops::peel),
    },
    Pass {
        name: "unroll",
        summary: "Unroll loops, in full or with a remainder, and fold their steps into offsets",
        levels: &[Level::O3],
        stage: Stage::Loops,
        run: Run::Function(loops::unroll),
    },
    Pass {
        name: "select",
        summary: "Cover the code's semantics with the cheapest instructions that the core has",
        levels: WHOLE,
        stage: Stage::Selection,
        run: Run::Function(select::run),
    },
    Pass {
        name: "hardware-loops",
        summary: "With --hardware-loops, let the core count loops of one block",
        levels: FOR_SPEED,
        stage: Stage::Selection,
        run: Run::Function(loops::count_down),
    },
    Pass {
        name: "pipeline",
        summary: "Overlap the turns of one-block loops, by modulo scheduling",
        levels: &[Level::O3],
        stage: Stage::Overlap,
        run: Run::Function(loops::pipeline),
    },
    Pass {
        name: "prepass",
        summary: "Schedule before allocation, for latency or for fewer live values",
        levels: WHOLE,
        stage: Stage::Allocation,
        run: Run::InDriver,
    },
    Pass {
        name: "allocate",
        summary: "Allocate registers again, and rebuild the frame",
        levels: WHOLE,
        stage: Stage::Allocation,
        run: Run::InDriver,
    },
    Pass {
        name: "merge-tails",
        summary: "Make blocks that end alike share their end",
        levels: FOR_SIZE,
        stage: Stage::Flow,
        run: Run::Function(flow::merge_tails),
    },
    Pass {
        name: "layout",
        summary: "Order blocks and invert branches so that the likely way falls through",
        levels: WHOLE,
        stage: Stage::Flow,
        run: Run::Function(flow::layout),
    },
    Pass {
        name: "duplicate",
        summary: "Copy short tails and dispatch code in place of jumps to them",
        levels: FOR_SPEED,
        stage: Stage::Flow,
        run: Run::Function(flow::duplicate),
    },
    Pass {
        name: "merge-constants",
        summary: "Merge the steps that build a number, and reuse numbers that a register holds",
        levels: ALWAYS,
        stage: Stage::Blocks,
        run: Run::Function(local::merge_constants),
    },
    Pass {
        name: "peephole",
        summary: "Apply the description's rules, and drop needless copies, reloads, jumps and results",
        levels: ALWAYS,
        stage: Stage::Blocks,
        run: Run::Function(local::peephole),
    },
    Pass {
        name: "schedule",
        summary: "Reorder each block for the pipeline, renaming short-lived values",
        levels: ALWAYS,
        stage: Stage::Blocks,
        run: Run::Function(local::schedule),
    },
    Pass {
        name: "trace",
        summary: "Schedule across blocks: fill idle slots from below, and sink work past branches",
        levels: &[Level::O1, Level::O2, Level::O3],
        stage: Stage::Final,
        run: Run::Function(timing::trace),
    },
    Pass {
        name: "exact",
        summary: "Search for the shortest order of each block that misses its lower bound",
        levels: &[Level::O1, Level::O2, Level::O3],
        stage: Stage::Final,
        run: Run::Function(timing::exact),
    },
    Pass {
        name: "remove-unused",
        summary: "Remove the local functions that have lost their last caller",
        levels: WHOLE,
        stage: Stage::File,
        run: Run::File(file::remove_unused),
    },
    Pass {
        name: "fold-functions",
        summary: "Keep one of each set of identical local functions",
        levels: FOR_SIZE,
        stage: Stage::File,
        run: Run::File(file::fold_functions),
    },
    Pass {
        name: "outline",
        summary: "Cut repeated sequences out into routines",
        levels: FOR_SIZE,
        stage: Stage::File,
        run: Run::File(file::outline),
    },
];

impl Pass {
    pub fn is_chosen(&self, options: &Options) -> bool {
        match &options.passes {
            Some(names) => names.iter().any(|name| name == self.name),
            None => self.levels.contains(&options.level),
        }
    }
}

pub(crate) fn is_chosen(name: &str, options: &Options) -> bool {
    PASSES
        .iter()
        .any(|pass| pass.name == name && pass.is_chosen(options))
}

/// The passes that run again when others have copied code, since copies can often be simplified.
const AFTER_COPYING: [&str; 3] = ["simplify", "memory", "hoist"];

/// Runs the chosen passes of a stage.
pub fn run(cx: &mut Context, function: &mut Function, stage: Stage) {
    let before = cx.log.total();
    run_where(cx, function, |pass| pass.stage == stage);
    if stage == Stage::Loops && cx.log.total() != before {
        run_where(cx, function, |pass| AFTER_COPYING.contains(&pass.name));
    }
}

fn run_where(cx: &mut Context, function: &mut Function, is_wanted: impl Fn(&Pass) -> bool) {
    let options = cx.options;
    for pass in PASSES
        .iter()
        .filter(|pass| is_wanted(pass) && pass.is_chosen(options))
    {
        let Run::Function(run) = pass.run else {
            continue;
        };
        run(cx, function);
        if pass.stage.is_in_ssa() {
            tdopt_ir::ssa::tidy(cx.target, function);
            check(cx, function, pass.name);
        }
    }
}

/// In builds for testing, stops if SSA form is broken.
pub fn check(cx: &Context, function: &Function, after: &str) {
    if cfg!(debug_assertions)
        && let Err(problem) = tdopt_ir::ssa::validate(cx.target, function)
    {
        let (name, text) = (
            cx.unit.name(cx.source, function.id),
            tdopt_ir::show_function(cx.target, cx.source, function),
        );
        panic!("after `{after}`, in {name}, {problem}\n{text}");
    }
}

impl Stage {
    pub fn is_in_ssa(self) -> bool {
        matches!(
            self,
            Stage::Values | Stage::Loops | Stage::Selection | Stage::Overlap
        )
    }

    /// Whether it works on the input's own blocks and registers.
    pub fn is_shallow(self) -> bool {
        matches!(self, Stage::Blocks | Stage::Final)
    }

    pub fn is_chosen(self, options: &Options) -> bool {
        PASSES
            .iter()
            .any(|pass| pass.stage == self && pass.is_chosen(options))
    }
}

impl Context<'_> {
    /// Counts a change of some kind to the instruction from `origin`.
    pub fn note(&mut self, kind: &'static str, origin: Option<u32>) {
        self.log.count(kind, 1);
        if let Some(origin) = origin.filter(|_| self.options.is_verbose) {
            let line = self.source.statements[origin as usize].line;
            self.log.details.push(format!(
                "line {line}: {kind}: {}",
                tdopt_asm::excerpt(self.source.body(origin))
            ));
        }
    }

    /// An instruction as text, for messages.
    pub fn show(&self, inst: &tdopt_ir::Inst) -> String {
        tdopt_ir::show(self.target, self.source, inst)
    }

    pub fn is_chosen(&self, name: &str) -> bool {
        is_chosen(name, self.options)
    }

    /// Whether size counts for more than speed.
    pub fn is_for_size(&self) -> bool {
        self.options.level == Level::Os
    }
}
