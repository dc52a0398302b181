//! The program's memory: its sections, and a stack far above them.

use std::ops::Range;

pub(super) const IMAGE_START: u64 = 0x1_0000;
pub(super) const MAX_IMAGE_BYTES: u64 = 256 << 20;

const STACK_BYTES: u64 = 8 << 20;
const STACK_START: u64 = 0x7000_0000;

/// The zeros above it read as an empty list of arguments.
pub(super) const INITIAL_STACK_POINTER: u64 = STACK_START + STACK_BYTES - 256;

/// Why an access is refused.
pub(super) type Refusal = &'static str;

pub(super) struct Memory {
    is_big_endian: bool,
    image: Vec<u8>,
    stack: Vec<u8>,
    writable_start: u64,
    /// The runs of instructions, in order. Their encodings are not known.
    code: Vec<Range<u64>>,
}

impl Memory {
    pub fn new(
        is_big_endian: bool,
        instructions: impl Iterator<Item = Range<u64>>,
        writable_start: u64,
        end: u64,
    ) -> Memory {
        let mut code: Vec<Range<u64>> = Vec::new();
        for bytes in instructions {
            match code.last_mut() {
                Some(run) if run.end == bytes.start => run.end = bytes.end,
                _ => code.push(bytes),
            }
        }
        // Routines that read whole words may read a little past the last object.
        let size = (end - IMAGE_START).next_multiple_of(16);
        Memory {
            is_big_endian,
            image: vec![0; size as usize],
            stack: vec![0; STACK_BYTES as usize],
            writable_start,
            code,
        }
    }

    pub fn initialize(&mut self, address: u64, bytes: impl Iterator<Item = u8>) {
        let place = &mut self.image[(address - IMAGE_START) as usize..];
        place
            .iter_mut()
            .zip(bytes)
            .for_each(|(place, byte)| *place = byte);
    }

    #[inline]
    pub fn bytes(&mut self, address: u64, count: u64) -> Result<&mut [u8], Refusal> {
        let (region, start) = if address >= STACK_START {
            (&mut self.stack, address - STACK_START)
        } else {
            if self.code.last().is_some_and(|last| address < last.end) {
                let next = &self.code[self.code.partition_point(|run| run.end <= address)];
                if next.start < address.saturating_add(count) {
                    return Err("which holds an instruction, whose encoding is not known");
                }
            }
            (&mut self.image, address.wrapping_sub(IMAGE_START))
        };
        let range =
            || Some(usize::try_from(start).ok()?..usize::try_from(start.checked_add(count)?).ok()?);
        range()
            .and_then(|range| region.get_mut(range))
            .ok_or("which is outside the program's sections and its stack")
    }

    #[inline]
    pub fn load(&mut self, address: u64, size: u8) -> Result<u64, Refusal> {
        let is_big_endian = self.is_big_endian;
        let bytes = self.bytes(address, size.into())?.iter();
        let append = |value: u64, &byte: &u8| value << 8 | u64::from(byte);
        Ok(if is_big_endian {
            bytes.fold(0, append)
        } else {
            bytes.rev().fold(0, append)
        })
    }

    #[inline]
    pub fn store(&mut self, address: u64, size: u8, value: u64) -> Result<(), Refusal> {
        if (IMAGE_START..self.writable_start).contains(&address) {
            return Err("which is read-only");
        }
        let value = if self.is_big_endian {
            value.swap_bytes() >> (64 - 8 * size)
        } else {
            value
        };
        let place = self.bytes(address, size.into())?;
        place.copy_from_slice(&value.to_le_bytes()[..place.len()]);
        Ok(())
    }
}
