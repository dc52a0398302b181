//! Linux's system calls, and the stack with which it starts a program.

use super::{CYCLES_PER_SECOND, Host, Reply, Time, bad_argument};
use crate::memory::{Memory, PAGE_BYTES, Span};
use tdopt_asm::machine::{Isa, Service, SystemCall, sign_extend};

const EBADF: u64 = 9;
const ENOMEM: u64 = 12;
const EINVAL: u64 = 22;
const ENOSYS: u64 = 38;

const AT_PHDR: u64 = 3;
const AT_PHENT: u64 = 4;
const AT_PHNUM: u64 = 5;
const AT_PAGESZ: u64 = 6;
const AT_RANDOM: u64 = 25;

const PROT_EXEC: u64 = 4;
const MOST_VECTORS: u64 = 1024;

pub(super) struct Heap {
    start: u64,
    end: u64,
    /// Pages stay when the heap shrinks.
    mapped_end: u64,
}

impl Heap {
    pub fn at(start: u64) -> Heap {
        Heap {
            start,
            end: start,
            mapped_end: start,
        }
    }

    fn move_end(&mut self, memory: &mut Memory, end: u64) -> Option<()> {
        let needed = end
            .checked_next_multiple_of(PAGE_BYTES)
            .filter(|_| end >= self.start)?;
        if needed > self.mapped_end {
            memory.map(Span::data(self.mapped_end..needed))?;
            self.mapped_end = needed;
        }
        // C libraries count on new memory being zero.
        memory.initialize(end, (end..self.end).map(|_| 0));
        self.end = end;
        Some(())
    }
}

impl Host<'_, '_> {
    pub(super) fn system_call(
        &mut self,
        call: &SystemCall,
        number: u64,
        [first, second, third, _, fifth]: [u64; 5],
        memory: &mut Memory,
        time: Time,
    ) -> Result<Reply, String> {
        let service = call.services.iter().find(|each| each.0 == number);
        let service = service.ok_or_else(|| format!("system call {number} is not served"))?;
        Ok(Reply::Value(match service.1 {
            Service::Exit => return Ok(Reply::Exit(first as u8)),
            Service::Write => self.write(memory, first, second, third).map(|()| third)?,
            Service::WriteVector if third > MOST_VECTORS => EINVAL.wrapping_neg(),
            Service::WriteVector => (0..third).try_fold(0, |total, at| {
                let entry = second.wrapping_add(2 * at * u64::from(self.word_bytes()));
                let [address, count] = self.words(memory, entry)?;
                self.write(memory, first, address, count)
                    .map(|()| total + count)
            })?,
            Service::Read if first != 0 => EBADF.wrapping_neg(),
            Service::Read => {
                let bytes = self.input(third)?;
                memory.write(second, &bytes).map_err(bad_argument(second))?;
                bytes.len() as u64
            }
            Service::Break => {
                self.heap.move_end(memory, first);
                self.heap.end
            }
            // Memory that is not a file's has the descriptor -1.
            Service::Map if sign_extend(fifth, 32) > 0 => EBADF.wrapping_neg(),
            Service::Map if second == 0 => EINVAL.wrapping_neg(),
            Service::Map => {
                map(memory, second, third & PROT_EXEC != 0).unwrap_or(ENOMEM.wrapping_neg())
            }
            Service::Unmap => {
                let count = second.checked_next_multiple_of(PAGE_BYTES).unwrap_or(0);
                memory.unmap(first..first.wrapping_add(count));
                0
            }
            Service::Clock => {
                let parts = [
                    time.cycles / CYCLES_PER_SECOND,
                    time.cycles % CYCLES_PER_SECOND,
                ];
                for (offset, part) in [0, 8].into_iter().zip(parts) {
                    memory
                        .store(second.wrapping_add(offset), 8, part)
                        .map_err(bad_argument(second))?;
                }
                0
            }
            Service::Ignored => 0,
            Service::Refused => ENOSYS.wrapping_neg(),
        }))
    }
}

fn map(memory: &mut Memory, count: u64, is_executable: bool) -> Option<u64> {
    let bytes = memory.room_for(count)?;
    let start = bytes.start;
    memory.map(Span {
        bytes,
        is_writable: true,
        is_executable,
    })?;
    Some(start)
}

/// Puts the arguments, an empty environment and the auxiliary vector below `top`, and gives the stack
/// pointer. `headers` has the address, the size and the number of the program's headers.
pub(crate) fn push_arguments(
    isa: &Isa,
    memory: &mut Memory,
    mut top: u64,
    arguments: &[Vec<u8>],
    headers: [u64; 3],
) -> Option<u64> {
    // These stay zero, so that every run is the same.
    top -= 16;
    let auxiliary = [
        [AT_PHDR, headers[0]],
        [AT_PHENT, headers[1]],
        [AT_PHNUM, headers[2]],
        [AT_PAGESZ, PAGE_BYTES],
        [AT_RANDOM, top],
        [0, 0],
    ];
    let mut words = vec![arguments.len() as u64];
    for argument in arguments {
        top = top.checked_sub(argument.len() as u64 + 1)?;
        memory.write(top, argument).ok()?;
        words.push(top);
    }
    words.extend([0, 0].iter().chain(auxiliary.as_flattened()));
    let size = isa.address_width / 8;
    top = top.checked_sub(words.len() as u64 * u64::from(size))?;
    top -= top % u64::from(isa.convention.stack_alignment.max(16));
    let mut places = (top..).step_by(size.into()).zip(words);
    places
        .try_for_each(|(address, word)| memory.store(address, size, word))
        .ok()?;
    Some(top)
}
