//! The semihosting protocol, by which a program asks a debugger for input and output.

use super::{CYCLES_PER_SECOND, Host, Reply, Time, bad_argument};
use crate::memory::Memory;

const OPEN: u64 = 0x01;
const CLOSE: u64 = 0x02;
const WRITE_CHARACTER: u64 = 0x03;
const WRITE_STRING: u64 = 0x04;
const WRITE: u64 = 0x05;
const READ: u64 = 0x06;
const READ_CHARACTER: u64 = 0x07;
const IS_ERROR: u64 = 0x08;
const IS_TERMINAL: u64 = 0x09;
const SEEK: u64 = 0x0a;
const LENGTH: u64 = 0x0c;
const TEMPORARY_NAME: u64 = 0x0d;
const REMOVE: u64 = 0x0e;
const RENAME: u64 = 0x0f;
const CLOCK: u64 = 0x10;
const TIME: u64 = 0x11;
const SYSTEM: u64 = 0x12;
const ERRNO: u64 = 0x13;
const COMMAND_LINE: u64 = 0x15;
const HEAP_INFO: u64 = 0x16;
const EXIT: u64 = 0x18;
const EXIT_EXTENDED: u64 = 0x20;
const ELAPSED: u64 = 0x30;
const TICK_FREQUENCY: u64 = 0x31;

/// The reason for an exit that the program meant.
const APPLICATION_EXIT: u64 = 0x2_0026;
const FAILED: u64 = u64::MAX;
const EACCES: u64 = 13;

/// Handles. Those of the output and of errors are 1 and 2.
const INPUT: u64 = 3;
const FEATURES: u64 = 4;

/// A mark, and bits that promise an exit with a status, and a stream for errors.
const FEATURE_BYTES: &[u8] = b"SHFB\x03";

impl Host<'_, '_> {
    pub(super) fn semihost(
        &mut self,
        number: u64,
        argument: u64,
        memory: &mut Memory,
        time: Time,
    ) -> Result<Reply, String> {
        let bad = bad_argument(argument);
        Ok(Reply::Value(match number {
            // With short addresses there is no block, and so no status.
            EXIT if self.word_bytes() < 8 => return Ok(exit([argument, 0])),
            EXIT | EXIT_EXTENDED => return self.words(memory, argument).map(exit),
            OPEN => self.open(memory, argument)?,
            WRITE_CHARACTER => self.write(memory, 1, argument, 1).map(|()| 0)?,
            WRITE_STRING => {
                let text = memory.rest(argument).map_err(bad)?.iter();
                let count = text.take_while(|&&byte| byte != 0).count() as u64;
                self.write(memory, 1, argument, count).map(|()| 0)?
            }
            WRITE => {
                let [file, address, count] = self.words(memory, argument)?;
                self.write(memory, file, address, count).map(|()| 0)?
            }
            READ => self.read(memory, argument)?,
            READ_CHARACTER => self.input(1)?.first().map_or(FAILED, |&byte| byte.into()),
            IS_ERROR => self.words::<1>(memory, argument)?[0] >> (self.isa.address_width - 1),
            IS_TERMINAL => u64::from(self.words(memory, argument)? != [FEATURES]),
            LENGTH if self.words(memory, argument)? == [FEATURES] => FEATURE_BYTES.len() as u64,
            SEEK => match self.words(memory, argument)? {
                [FEATURES, position] => {
                    self.features_read = position.min(FEATURE_BYTES.len() as u64) as usize;
                    0
                }
                _ => FAILED,
            },
            COMMAND_LINE => self.command_line(memory, argument)?,
            CLOCK => time.cycles / (CYCLES_PER_SECOND / 100),
            TIME => time.cycles / CYCLES_PER_SECOND,
            ELAPSED => memory
                .store(argument, 8, time.cycles)
                .map(|()| 0)
                .map_err(bad)?,
            TICK_FREQUENCY => CYCLES_PER_SECOND,
            ERRNO => EACCES,
            // A block that is left as zeros tells the C library to go by its own symbols.
            CLOSE | HEAP_INFO => 0,
            LENGTH | TEMPORARY_NAME | REMOVE | RENAME | SYSTEM => FAILED,
            _ => return Err(format!("semihosting call {number:#x} is not served")),
        }))
    }

    /// Only the two names that the protocol reserves can be opened.
    fn open(&mut self, memory: &mut Memory, block: u64) -> Result<u64, String> {
        let [name, mode, length] = self.words(memory, block)?;
        Ok(
            match (memory.read(name, length).map_err(bad_argument(name))?, mode) {
                (b":tt", 0..4) => INPUT,
                (b":tt", 4..8) => 1,
                (b":tt", 8..12) => 2,
                (b":semihosting-features", 0..2) => {
                    self.features_read = 0;
                    FEATURES
                }
                _ => FAILED,
            },
        )
    }

    /// Gives the number of bytes that were not read.
    fn read(&mut self, memory: &mut Memory, block: u64) -> Result<u64, String> {
        let [file, address, count] = self.words(memory, block)?;
        let bytes = match file {
            0 | INPUT => self.input(count)?,
            FEATURES => {
                let rest = &FEATURE_BYTES[self.features_read..];
                let read = &rest[..count.min(rest.len() as u64) as usize];
                self.features_read += read.len();
                read.to_vec()
            }
            _ => Vec::new(),
        };
        memory
            .write(address, &bytes)
            .map_err(bad_argument(address))?;
        Ok(count - bytes.len() as u64)
    }

    fn command_line(&mut self, memory: &mut Memory, block: u64) -> Result<u64, String> {
        let [address, room] = self.words(memory, block)?;
        let mut line = self.board.arguments.join(&b' ');
        let (length, size) = (line.len() as u64, self.word_bytes());
        if length >= room {
            return Ok(FAILED);
        }
        line.push(0);
        memory
            .write(address, &line)
            .map_err(bad_argument(address))?;
        memory
            .store(block + u64::from(size), size, length)
            .map_err(bad_argument(block))?;
        Ok(0)
    }
}

fn exit([reason, status]: [u64; 2]) -> Reply {
    Reply::Exit(if reason == APPLICATION_EXIT {
        status as u8
    } else {
        1
    })
}
