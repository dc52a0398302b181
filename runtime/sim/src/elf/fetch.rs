//! Decodes the instructions of a linked program, as control first comes to them.

use crate::memory::Memory;
use crate::program::{After, Program, Request};
use rustc_hash::FxHashMap;
use std::ops::Range;
use tdopt_asm::encoding::{self, HERE};
use tdopt_asm::machine::{Flow, Opcode, Target, Template, mask};
use tdopt_asm::{Operand, Operands, SymbolRef, template};

/// Only a program that keeps rewriting its code comes to so many.
const MOST_STEPS: usize = 1 << 22;

#[derive(Default)]
pub(crate) struct Fetcher {
    /// By the address at which hardware loops end, their branches and their starts, the inner first.
    loop_ends: FxHashMap<u64, Vec<(Opcode, u64)>>,
}

impl Fetcher {
    /// Adds the steps from `address` up to one that may leave the run, and gives the first. `None` if no
    /// instruction can start there.
    pub fn fetch(
        &mut self,
        program: &mut Program,
        memory: &mut Memory,
        address: u64,
    ) -> Option<u32> {
        let shortest = program.target.isa.decoders.first()?.0;
        (memory.is_executable(address) && address.is_multiple_of(shortest.into())).then_some(())?;
        let (first, mut at) = (program.steps.len() as u32, address);
        program.start_at(address);
        let after = loop {
            match self.push_next(program, memory, at) {
                Err(text) => break After::Fault(text.into()),
                Ok((end, goes_on)) => {
                    at = end;
                    if !goes_on || program.step_at.contains_key(&at) || !memory.is_executable(at) {
                        break After::Unread;
                    }
                }
            }
        };
        memory.watch(address..at.max(address + u64::from(shortest)));
        program.mark(at, after);
        Some(first)
    }

    /// Gives the instruction's end, and whether what follows is sure to run next as it is now.
    fn push_next(
        &mut self,
        program: &mut Program,
        memory: &mut Memory,
        at: u64,
    ) -> Result<(u64, bool), String> {
        let target = program.target;
        if program.steps.len() > MOST_STEPS {
            return Err(format!(
                "more than the limit of {MOST_STEPS} instructions were decoded"
            ));
        }
        let (size, opcode, operands) =
            read(target, memory, at).ok_or_else(|| unknown(target, memory, at))?;
        let (end, record) = (at + u64::from(size), target.info(opcode).record);
        if let Some(request) = request(target, memory, at..end, opcode) {
            program.push_request(at..end, opcode, &operands, request);
        } else {
            let refuse = |reason| format!("cannot run `{}`: {reason}", record.syntax.mnemonic);
            let steps = template::steps(target, opcode, &operands);
            let mut steps = steps.ok_or_else(|| refuse("its operands do not fit its steps"))?;
            let last = steps.pop().unwrap_or((opcode, operands.clone()));
            steps
                .iter()
                .try_for_each(|step| push(program, at..at, step))
                .map_err(refuse)?;
            push(program, at..end, &last).map_err(refuse)?;
        }
        self.note_loop(target, at..end, opcode, &operands);
        for &(branch, start) in self.loop_ends.get(&end).into_iter().flatten() {
            let back = Operand::Symbol(SymbolRef {
                symbol: HERE,
                addend: start.wrapping_sub(end) as i32,
                relocation: None,
            });
            push(program, end..end, &(branch, Operands::from_slice(&[back])))?;
        }
        // After a fence, the program may count on code that it has just written.
        Ok((
            end,
            target.final_flow(opcode) == Flow::Next && !record.has_side_effects,
        ))
    }

    fn note_loop(
        &mut self,
        target: &Target,
        bytes: Range<u64>,
        opcode: Opcode,
        operands: &[Operand],
    ) {
        let described = target
            .isa
            .hardware_loops
            .iter()
            .find(|each| each.setup == opcode);
        if let Some((described, length)) =
            described.zip(operands.iter().find_map(|each| each.imm()))
        {
            let end = bytes
                .start
                .wrapping_add_signed(length * i64::from(target.isa.instruction_size));
            let ends = self.loop_ends.entry(end).or_default();
            ends.retain(|each| each.0 != described.end);
            ends.push((described.end, bytes.end));
            ends.sort_by_key(|each| std::cmp::Reverse(each.1));
        }
    }
}

fn push(
    program: &mut Program,
    bytes: Range<u64>,
    (opcode, operands): &(Opcode, Operands),
) -> Result<(), &'static str> {
    let target = program.target;
    let numbers = Vec::from_iter(operands.iter().map(|operand| match *operand {
        Operand::Symbol(label) => {
            bytes.start.wrapping_add_signed(label.addend.into()) & mask(target.isa.address_width)
        }
        other => other.imm().unwrap_or(0) as u64,
    }));
    let actual_stall = target.timing_of(*opcode).actual_stall.as_ref();
    program.push(bytes, *opcode, operands, &numbers, actual_stall)
}

/// The instruction at an address, after its size.
fn read(target: &Target, memory: &mut Memory, address: u64) -> Option<(u8, Opcode, Operands)> {
    target.isa.decoders.iter().find_map(|&(size, _)| {
        let word = memory.load(address, size).ok()?;
        let (opcode, operands) = encoding::decode(target, target.core.features, word, size)?;
        Some((size, opcode, operands))
    })
}

fn unknown(target: &Target, memory: &mut Memory, address: u64) -> String {
    let isa = target.isa;
    let mut word = |size| Some((size, memory.load(address, size).ok()?));
    // The formats tell how long an instruction is, whatever it does.
    let layouts = isa.formats.iter().map(|format| &format.layout);
    let fitting = layouts
        .filter_map(|layout| word(layout.size).filter(|each| layout.decode(isa, each.1).is_some()));
    match fitting.min().or_else(|| word(isa.instruction_size.min(8))) {
        Some((size, word)) => format!(
            "unknown instruction {word:#0width$x}: the description of `{}` has none with this encoding",
            target.core.name,
            width = 2 + 2 * usize::from(size)
        ),
        None => "control runs off the end of the code".to_owned(),
    }
}

/// What the instruction in these bytes asks of the host, unless that is nothing or a system call.
fn request(
    target: &Target,
    memory: &mut Memory,
    bytes: Range<u64>,
    opcode: Opcode,
) -> Option<Request> {
    let isa = target.isa;
    if let Some(access) = isa
        .control_accesses
        .iter()
        .find(|each| each.opcode == opcode)
    {
        return Some(Request::Control(access));
    }
    let call = isa
        .semihosting
        .as_ref()
        .filter(|call| call.trap == opcode)?;
    let mut stands = |marker: &Option<Template>, address| {
        marker.as_ref().is_none_or(|marker| {
            let found = read(target, memory, address);
            found.is_some_and(|(_, opcode, operands)| {
                template::recognize(marker, opcode, &operands).is_some()
            })
        })
    };
    let before = bytes.start.wrapping_sub(isa.instruction_size.into());
    (stands(&call.before, before) && stands(&call.after, bytes.end)).then_some(Request::Semihosting)
}
