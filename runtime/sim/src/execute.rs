//! Runs a program block by block.

use crate::Exit;
use crate::block::Block;
use crate::elf::Fetcher;
use crate::host::{Host, Time};
use crate::memory::Memory;
use crate::operations::Operation;
use crate::program::{After, Program};
use crate::timing::{Timer, Way};
use rustc_hash::FxHashMap;
use tdopt_asm::machine::mask;

pub(crate) struct Start<'a, 's> {
    pub entry: u32,
    pub stack_pointer: u64,
    pub memory: Memory,
    pub host: Host<'a, 's>,
    /// Present for a linked program, whose steps are made as it runs.
    pub fetcher: Option<Fetcher>,
}

pub(crate) struct Outcome<'t> {
    pub exit: Exit,
    pub blocks: Vec<Block>,
    pub timer: Timer<'t>,
}

/// Why a program cannot go on.
pub(crate) struct Stop {
    pub step: u32,
    pub text: String,
}

/// Why the operations of a block were not all carried out.
enum Halt {
    Exit(u8),
    Fault(String),
}

struct Engine<'p, 't, 'a, 's> {
    program: &'p mut Program<'t>,
    memory: Memory,
    host: Host<'a, 's>,
    fetcher: Option<Fetcher>,
    timer: Timer<'t>,
    blocks: Vec<Block>,
    /// By their first steps.
    block_at: FxHashMap<u32, usize>,
    /// Those of the accesses of the current block.
    addresses: Vec<u64>,
    time: Time,
}

pub(crate) fn execute<'t>(
    program: &mut Program<'t>,
    start: Start,
    max_steps: u64,
) -> Result<Outcome<'t>, Stop> {
    let target = program.target;
    program.operations.values[target.stack_pointer().index()] = start.stack_pointer;
    let mut engine = Engine {
        program,
        memory: start.memory,
        timer: Timer::new(target, start.host.board, start.fetcher.is_some()),
        host: start.host,
        fetcher: start.fetcher,
        blocks: Vec::new(),
        block_at: FxHashMap::default(),
        addresses: Vec::new(),
        time: Time::default(),
    };
    let status = engine.run(start.entry, max_steps)?;
    let Time {
        instructions,
        cycles,
    } = engine.time;
    Ok(Outcome {
        exit: Exit {
            status,
            instructions,
            cycles,
        },
        blocks: engine.blocks,
        timer: engine.timer,
    })
}

impl Engine<'_, '_, '_, '_> {
    /// Gives the exit status. Ends because each block counts towards `max_steps`.
    fn run(&mut self, entry: u32, max_steps: u64) -> Result<u8, Stop> {
        let mut id = self.enter(entry)?;
        loop {
            if self.blocks[id].instructions > max_steps - self.time.instructions {
                id = self.within_limit(id, max_steps)?;
            }
            if let Err((operation, halt)) = self.perform(id) {
                return self.halt(id, operation, halt);
            }
            let (block, values) = (&self.blocks[id], &self.program.operations.values);
            id = match block.after {
                After::Transfer(transfer) => {
                    let destination = values[transfer.destination as usize];
                    let way = Way {
                        is_taken: values[transfer.condition as usize] != 0,
                        is_backward: destination <= block.last_address,
                    };
                    self.count(id, way);
                    match way.is_taken {
                        true => self.jump(id, destination)?,
                        false => self.fall(id)?,
                    }
                }
                After::Request(request) => {
                    let step = block.steps.end - 1;
                    self.count(id, Way::default());
                    let operands = &self.program.steps[step as usize].operands;
                    let values = &mut self.program.operations.values;
                    match self
                        .host
                        .serve(request, operands, values, &mut self.memory, self.time)
                    {
                        Ok(Some(status)) => return Ok(status),
                        Ok(None) => self.fall(id)?,
                        Err(text) => return Err(Stop { step, text }),
                    }
                }
                _ => {
                    self.count(id, Way::default());
                    self.fall(id)?
                }
            };
        }
    }

    /// Fails with the place of the operation among the block's own.
    #[inline]
    fn perform(&mut self, id: usize) -> Result<(), (usize, Halt)> {
        let address_mask = mask(self.program.target.isa.address_width);
        let operations = &self.program.operations.list[self.blocks[id].operations.clone()];
        let values = &mut self.program.operations.values[..];
        let sum = |values: &[u64], [base, offset]: [u32; 2]| {
            values[base as usize].wrapping_add(values[offset as usize]) & address_mask
        };
        self.addresses.clear();
        for (at, operation) in operations.iter().enumerate() {
            match *operation {
                Operation::Apply {
                    op,
                    width,
                    first_width,
                    to,
                    args: [a, b, c],
                } => {
                    let args = [values[a as usize], values[b as usize], values[c as usize]];
                    values[to as usize] = op.eval(width, first_width, args);
                }
                Operation::Copy { to, from } => values[to as usize] = values[from as usize],
                Operation::Load { to, address, size } => {
                    let address = sum(values, address);
                    self.addresses.push(address);
                    let loaded = self.memory.load(address, size);
                    values[to as usize] =
                        loaded.map_err(|why| (at, refused("load from", size, address, why)))?;
                }
                Operation::Store {
                    from,
                    address,
                    size,
                } => {
                    let (address, value) = (sum(values, address), values[from as usize]);
                    self.addresses.push(address);
                    if self.host.board.exit == Some(address) {
                        return Err((at, Halt::Exit(value as u8)));
                    } else if self.host.board.console == Some(address) {
                        self.host
                            .print(value as u8)
                            .map_err(|text| (at, Halt::Fault(text)))?;
                    } else {
                        let stored = self.memory.store(address, size, value);
                        stored.map_err(|why| (at, refused("store to", size, address, why)))?;
                    }
                }
            }
        }
        Ok(())
    }

    #[inline]
    fn count(&mut self, id: usize, way: Way) {
        let operations = &mut self.program.operations;
        let extra = std::mem::take(&mut operations.values[operations.extra_stall as usize]);
        let block = &mut self.blocks[id];
        let cycles = self
            .timer
            .run(self.program, (id, block), &self.addresses, way);
        let cycles = cycles.saturating_add_signed((extra as i32).into());
        block.runs += 1;
        block.cycles += cycles;
        self.time.cycles += cycles;
        self.time.instructions += block.instructions;
    }

    #[inline]
    fn fall(&mut self, id: usize) -> Result<usize, Stop> {
        self.forget_changed_code();
        if let Some(next) = self.blocks[id].next {
            return Ok(next);
        }
        let next = self.enter(self.blocks[id].steps.end)?;
        self.blocks[id].next = Some(next);
        Ok(next)
    }

    #[inline]
    fn jump(&mut self, id: usize, destination: u64) -> Result<usize, Stop> {
        self.forget_changed_code();
        let next = match self.blocks[id].jumped {
            Some((address, next)) if address == destination => next,
            _ => {
                let step = self.step_at(destination).ok_or_else(|| Stop {
                    step: self.blocks[id].steps.end - 1,
                    text: format!(
                        "bad address: a jump to {destination:#x}, where no instruction starts"
                    ),
                })?;
                let next = self.enter(step)?;
                self.blocks[id].jumped = Some((destination, next));
                next
            }
        };
        let lost = self.timer.straddle(self.program, &self.blocks[next]);
        self.blocks[next].cycles += lost;
        self.time.cycles += lost;
        Ok(next)
    }

    fn step_at(&mut self, address: u64) -> Option<u32> {
        let known = self.program.step_at.get(&address).copied();
        known.or_else(|| {
            self.fetcher
                .as_mut()?
                .fetch(self.program, &mut self.memory, address)
        })
    }

    /// The block that starts with this step.
    fn enter(&mut self, step: u32) -> Result<usize, Stop> {
        let stop = |text: &str| Stop {
            step,
            text: text.to_owned(),
        };
        let first = &self.program.steps[step as usize];
        match &first.after {
            After::Fault(text) => Err(stop(text)),
            After::Unread => match self.step_at(first.bytes.start) {
                Some(read) => self.enter(read),
                None => Err(stop("control runs off the end of the code")),
            },
            _ => Ok(*self.block_at.entry(step).or_insert_with(|| {
                self.blocks.push(Block::from(self.program, step));
                self.blocks.len() - 1
            })),
        }
    }

    /// After a store to an instruction that was decoded, all are decoded afresh.
    #[inline]
    fn forget_changed_code(&mut self) {
        if self.memory.take_code_change() {
            self.program.step_at.clear();
            for (_, id) in self.block_at.drain() {
                (self.blocks[id].next, self.blocks[id].jumped) = (None, None);
            }
        }
    }

    /// A new block of the steps of another that come before `end`.
    fn shortened(&mut self, id: usize, end: u32) -> usize {
        self.blocks
            .push(Block::of(self.program, self.blocks[id].steps.start..end));
        self.blocks.len() - 1
    }

    /// As much of a block as the limit leaves room for.
    fn within_limit(&mut self, id: usize, max_steps: u64) -> Result<usize, Stop> {
        let (steps, mut count) = (self.blocks[id].steps.clone(), self.time.instructions);
        let fitting = steps.clone().take_while(|&step| {
            count += u64::from(self.program.steps[step as usize].count);
            count <= max_steps
        });
        match fitting.last() {
            Some(last) => Ok(self.shortened(id, last + 1)),
            None => Err(Stop {
                step: steps.start,
                text: format!(
                    "the program is still running after the limit of {max_steps} instructions"
                ),
            }),
        }
    }

    fn halt(&mut self, id: usize, operation: usize, halt: Halt) -> Result<u8, Stop> {
        let step = self.blocks[id].step_of(self.program, operation);
        match halt {
            Halt::Fault(text) => Err(Stop { step, text }),
            Halt::Exit(status) => {
                let done = self.shortened(id, step + 1);
                self.count(done, Way::default());
                Ok(status)
            }
        }
    }
}

#[cold]
fn refused(access: &str, size: u8, address: u64, why: &str) -> Halt {
    Halt::Fault(format!(
        "bad address: a {size}-byte {access} {address:#x}, {why}"
    ))
}
