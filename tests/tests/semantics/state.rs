//! The bytes that pass to the harness and back: where to start, whether the case jumped, a window
//! of memory, and every register.

use std::fmt::Write;
use tdopt_asm::machine::{Access, Isa, Reg};

pub const STATE_ADDRESS: u64 = 0x40_0000;
pub const WINDOW_ADDRESS: u64 = STATE_ADDRESS + WINDOW_AT as u64;
pub const WINDOW_BYTES: usize = 128;

const JUMPED_AT: usize = 8;
const WINDOW_AT: usize = 64;
const REGISTERS_AT: usize = WINDOW_AT + WINDOW_BYTES;
const SLOT_BYTES: usize = 16;

#[derive(Clone)]
pub struct Snapshot {
    pub bytes: Vec<u8>,
}

pub fn size(isa: &Isa) -> usize {
    REGISTERS_AT + isa.registers.len() * SLOT_BYTES
}

/// The symbols that a harness and the cases use.
pub fn definitions(isa: &Isa) -> String {
    let (bytes, bits) = (size(isa), isa.address_width);
    let mut text = format!(
        ".data\nstate: .zero {bytes}\nwindow = state + {WINDOW_AT}\nstate_bytes = {bytes}\n\
         address_bits = {bits}\nat_entry = 0\nat_jumped = {JUMPED_AT}\n"
    );
    for (index, register) in isa.registers.iter().enumerate() {
        for name in register.names {
            writeln!(text, "at_{name} = {}", REGISTERS_AT + index * SLOT_BYTES).unwrap();
        }
    }
    text
}

impl Snapshot {
    pub fn starting_at(isa: &Isa, entry: u64) -> Snapshot {
        let mut bytes = vec![0; size(isa)];
        bytes[..8].copy_from_slice(&entry.to_le_bytes());
        Snapshot { bytes }
    }

    pub fn has_jumped(&self) -> bool {
        self.bytes[JUMPED_AT..][..8] != [0; 8]
    }

    pub fn get(&self, reg: Reg) -> u128 {
        let slot = &self.bytes[REGISTERS_AT + reg.index() * SLOT_BYTES..][..SLOT_BYTES];
        u128::from_le_bytes(slot.try_into().unwrap())
    }

    pub fn set(&mut self, reg: Reg, value: u128) {
        self.bytes[REGISTERS_AT + reg.index() * SLOT_BYTES..][..SLOT_BYTES]
            .copy_from_slice(&value.to_le_bytes());
    }

    pub fn window(&self) -> &[u8] {
        &self.bytes[WINDOW_AT..REGISTERS_AT]
    }

    pub fn window_mut(&mut self) -> &mut [u8] {
        &mut self.bytes[WINDOW_AT..REGISTERS_AT]
    }
}

/// The part of the window that an access covers, if it lies inside. An unbounded one covers it all.
pub fn within_window(address: u64, bytes: u16) -> Option<std::ops::Range<usize>> {
    let start = usize::try_from(address.checked_sub(WINDOW_ADDRESS)?).ok()?;
    if bytes == Access::UNBOUNDED {
        return (start < WINDOW_BYTES).then_some(0..WINDOW_BYTES);
    }
    let end = start.checked_add(bytes.into())?;
    (end <= WINDOW_BYTES).then_some(start..end)
}
