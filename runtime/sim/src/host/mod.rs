//! Serves what a program asks of its surroundings. It gets memory, a clock and three streams, and never
//! a file.

mod linux;
mod semihosting;

use crate::memory::{Memory, PAGE_BYTES, Refusal};
use crate::program::Request;
use crate::{Board, Stream, Streams};
use rustc_hash::FxHashMap;
use tdopt_asm::Operand;
use tdopt_asm::machine::{ControlAccess, Isa, Reg, mask};

pub(crate) use linux::push_arguments;

/// The most bytes that one read gives.
const LONGEST_READ: u64 = 1 << 16;

/// A clock shows a cycle as a nanosecond.
const CYCLES_PER_SECOND: u64 = 1_000_000_000;

#[derive(Clone, Copy, Default)]
pub(crate) struct Time {
    pub instructions: u64,
    pub cycles: u64,
}

enum Reply {
    Value(u64),
    Exit(u8),
}

pub(crate) struct Host<'a, 's> {
    pub board: &'a Board,
    isa: &'static Isa,
    streams: Streams<'s>,
    heap: linux::Heap,
    /// How much of the semihosting features' file has been read.
    features_read: usize,
    /// What each control register holds, less what it counts.
    controls: FxHashMap<u64, u64>,
}

impl<'a, 's> Host<'a, 's> {
    /// The heap lies above `image_end`.
    pub fn new(isa: &'static Isa, board: &'a Board, image_end: u64, streams: Streams<'s>) -> Self {
        Host {
            board,
            isa,
            streams,
            heap: linux::Heap::at(image_end.checked_next_multiple_of(PAGE_BYTES).unwrap_or(0)),
            features_read: 0,
            controls: FxHashMap::default(),
        }
    }

    pub fn print(&mut self, byte: u8) -> Result<(), String> {
        (self.streams.write)(Stream::Output, &[byte])
    }

    /// Gives the status if it was an exit.
    pub fn serve(
        &mut self,
        request: Request,
        operands: &[Operand],
        values: &mut [u64],
        memory: &mut Memory,
        time: Time,
    ) -> Result<Option<u8>, String> {
        let value = |reg: &Reg| values[reg.index()];
        let (reply, result) = match (request, &self.isa.system_call, &self.isa.semihosting) {
            (Request::SystemCall, Some(call), _) => {
                let arguments = std::array::from_fn(|at| call.arguments.get(at).map_or(0, value));
                let reply = self.system_call(call, value(&call.number), arguments, memory, time)?;
                (reply, Some(call.result))
            }
            (Request::Semihosting, _, Some(call)) => {
                let reply =
                    self.semihost(value(&call.number), value(&call.argument), memory, time)?;
                (reply, Some(call.result))
            }
            (Request::Control(access), ..) => {
                let [number, source] = [operands[1], operands[2]].map(|operand| {
                    let number = operand.imm().unwrap_or(0) as u64;
                    operand.reg().as_ref().map_or(number, value)
                });
                (
                    Reply::Value(self.control(access, number, source, time)),
                    operands[0].reg(),
                )
            }
            _ => unreachable!("a request that the description lacks"),
        };
        match (
            reply,
            result.filter(|&reg| self.isa[reg].constant.is_none()),
        ) {
            (Reply::Exit(status), _) => return Ok(Some(status)),
            (Reply::Value(value), Some(reg)) => {
                values[reg.index()] = value & mask(self.isa.address_width)
            }
            (Reply::Value(_), None) => {}
        }
        Ok(None)
    }

    /// Gives what the register held.
    fn control(&mut self, access: &ControlAccess, number: u64, source: u64, time: Time) -> u64 {
        let counter = self.isa.counters.iter().find(|each| each.number == number);
        let counted = counter.map_or(0, |counter| match counter.counts_cycles {
            true => time.cycles >> counter.shift,
            false => time.instructions >> counter.shift,
        });
        let held = self.controls.entry(number).or_default();
        let old = held.wrapping_add(counted);
        let new = access.value.eval(&mut &[old as i64, source as i64][..]);
        *held = new.unwrap_or(old).wrapping_sub(counted);
        old
    }

    fn word_bytes(&self) -> u8 {
        self.isa.address_width / 8
    }

    /// The words of a request's block of arguments.
    fn words<const N: usize>(&self, memory: &mut Memory, address: u64) -> Result<[u64; N], String> {
        let (size, mut words) = (self.word_bytes(), [0; N]);
        for (at, word) in (0..).zip(&mut words) {
            let loaded = memory.load(address.wrapping_add(at * u64::from(size)), size);
            *word = loaded.map_err(bad_argument(address))?;
        }
        Ok(words)
    }

    fn write(
        &mut self,
        memory: &mut Memory,
        file: u64,
        address: u64,
        count: u64,
    ) -> Result<(), String> {
        let stream = match file {
            1 => Stream::Output,
            2 => Stream::Error,
            _ => return Err(format!("a write to file {file}; only 1 and 2 are open")),
        };
        let bytes = memory.read(address, count).map_err(|why| {
            format!("bad address: a write of {count} bytes from {address:#x}, {why}")
        })?;
        (self.streams.write)(stream, bytes)
    }

    /// Up to `count` bytes of the input; none at its end.
    fn input(&mut self, count: u64) -> Result<Vec<u8>, String> {
        let mut bytes = vec![0; count.min(LONGEST_READ) as usize];
        let read = self.streams.input.read(&mut bytes);
        bytes.truncate(read.map_err(|error| format!("cannot read the input: {error}"))?);
        Ok(bytes)
    }
}

fn bad_argument(address: u64) -> impl Fn(Refusal) -> String {
    move |why| format!("bad address: a request to the host names {address:#x}, {why}")
}
