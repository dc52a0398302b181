//! Runs a linked program, and says where its cycles went.

mod fetch;
mod file;
mod functions;

pub(crate) use fetch::Fetcher;
pub use file::Executable;

use crate::execute::{Outcome, Start, execute};
use crate::host::{Host, push_arguments};
use crate::memory::{Memory, OUTSIDE, STACK_BYTES, Span};
use crate::program::Program;
use crate::{Exit, Streams};
use std::collections::BTreeMap;
use std::ops::Range;
use tdopt_asm::machine::{Isa, Target};

/// What a program finds beside its own segments.
#[derive(Clone, Debug, Default)]
pub struct Board {
    /// A store to this address prints its low byte.
    pub console: Option<u64>,
    /// A store to this address ends the run, with its low byte as the status.
    pub exit: Option<u64>,
    /// Further memory, which starts as zeros.
    pub memory: Vec<Range<u64>>,
    /// The command line, with the program's name first.
    pub arguments: Vec<Vec<u8>>,
}

#[derive(Clone, Debug)]
pub struct Run {
    pub exit: Exit,
    /// For each cache that the core has.
    pub instruction_misses: Option<u64>,
    pub data_misses: Option<u64>,
    /// Those that ran, the dearest first.
    pub functions: Vec<FunctionCost>,
    /// The address of each instruction that ran, and how often it did. In order.
    pub counts: Vec<(u64, u64)>,
}

/// What a function's own code took, without its callees.
#[derive(Clone, Debug, Default)]
pub struct FunctionCost {
    pub name: String,
    pub instructions: u64,
    pub cycles: u64,
}

impl Executable<'_> {
    /// Runs it for at most `max_steps` instructions. An error that has a place starts with it.
    pub fn run(
        &self,
        target: &Target,
        board: &Board,
        max_steps: u64,
        streams: Streams,
    ) -> Result<Run, String> {
        self.check_fit(target.isa)
            .map_err(|why| format!("`{}` cannot run it: {why}", target.core.name))?;
        let (mut memory, stack_pointer) = self.load(target.isa, board)?;
        let (mut program, mut fetcher) = (Program::new(target), Fetcher::default());
        let entry = fetcher.fetch(&mut program, &mut memory, self.entry);
        let image_end = self.segments.iter().map(|each| each.bytes.end).max();
        let start = Start {
            entry: entry
                .ok_or_else(|| format!("its entry, {:#x}, is not in its code", self.entry))?,
            stack_pointer,
            memory,
            host: Host::new(target.isa, board, image_end.unwrap_or(0), streams),
            fetcher: Some(fetcher),
        };
        let outcome = execute(&mut program, start, max_steps).map_err(|stop| {
            let place = self
                .functions
                .place(program.steps[stop.step as usize].bytes.start);
            let advice = match stop.text.ends_with(OUTSIDE) {
                true if self.functions.is_empty() => {
                    "; a stripped file does not say where its stack is, so name the board's memory \
                     with --memory, and its devices with --console or --exit"
                }
                true => {
                    "; if the board has something there, name it with --memory, --console or --exit"
                }
                false => "",
            };
            format!("{place}: {}{advice}", stop.text)
        })?;
        Ok(self.account(&program, outcome))
    }

    /// The memory as the program finds it, and the stack pointer.
    fn load(&self, isa: &Isa, board: &Board) -> Result<(Memory, u64), String> {
        let further = board.memory.iter().map(|bytes| Span {
            is_executable: true,
            ..Span::data(bytes.clone())
        });
        let mut memory = Memory::new(isa, self.spans().chain(further).collect())?;
        for segment in &self.segments {
            memory.initialize(segment.stored_at, segment.data.iter().copied());
        }
        for segment in self
            .segments
            .iter()
            .filter(|each| each.stored_at != each.bytes.start)
        {
            memory.initialize(segment.bytes.start, segment.data.iter().copied());
        }
        let stack_pointer = memory.room_for(STACK_BYTES).and_then(|bytes| {
            let top = bytes.end;
            memory.map(Span {
                is_executable: self.has_executable_stack,
                ..Span::data(bytes)
            })?;
            push_arguments(isa, &mut memory, top, &board.arguments, self.headers)
        });
        Ok((
            memory,
            stack_pointer.ok_or("it leaves no room for a stack")?,
        ))
    }

    fn account(&self, program: &Program, outcome: Outcome) -> Run {
        let mut counts = Vec::new();
        let mut costs = BTreeMap::<_, FunctionCost>::new();
        for block in outcome
            .blocks
            .iter()
            .filter(|block| block.runs + block.cycles > 0)
        {
            let steps = &program.steps[block.steps.start as usize..block.steps.end as usize];
            let ran = steps
                .iter()
                .filter(|step| !step.bytes.is_empty() && block.runs > 0);
            counts.extend(ran.map(|step| (step.bytes.start, block.runs)));
            let cost = costs
                .entry(self.functions.at(block.bytes.start))
                .or_default();
            cost.instructions += block.runs * block.instructions;
            cost.cycles += block.cycles;
        }
        let mut functions =
            Vec::from_iter(costs.into_iter().map(|(function, cost)| FunctionCost {
                name: function.map_or("(no symbol)", |(_, name)| name).to_owned(),
                ..cost
            }));
        functions.sort_by_key(|each| std::cmp::Reverse(each.cycles));
        // Blocks overlap where control enters a run in its middle.
        counts.sort_unstable();
        let same = counts.chunk_by(|a, b| a.0 == b.0);
        let added = same.map(|each| (each[0].0, each.iter().map(|count| count.1).sum()));
        Run {
            exit: outcome.exit,
            instruction_misses: outcome.timer.instruction_cache.map(|cache| cache.misses),
            data_misses: outcome.timer.data_cache.map(|cache| cache.misses),
            functions,
            counts: Vec::from_iter(added),
        }
    }
}
