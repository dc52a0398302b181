//! The bytes that pass to the harness and back: where to start, whether the case jumped, a window
//! of memory, and every register.

use std::fmt::Write;
use tdopt_asm::machine::{Isa, Reg};
use tdopt_probe::semantics::{Snapshot, Trail, WINDOW_BYTES};

pub const STATE_ADDRESS: u64 = 0x40_0000;
pub const WINDOW_ADDRESS: u64 = STATE_ADDRESS + WINDOW_AT as u64;

const JUMPED_AT: usize = 8;
const WINDOW_AT: usize = 64;
const REGISTERS_AT: usize = WINDOW_AT + WINDOW_BYTES;
const SLOT_BYTES: usize = 16;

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

pub fn encode(isa: &Isa, entry: u64, state: &Snapshot) -> Vec<u8> {
    let mut bytes = entry.to_le_bytes().to_vec();
    bytes.resize(WINDOW_AT, 0);
    bytes.extend(state.window);
    bytes.extend((0..isa.registers.len()).flat_map(|reg| state.get(Reg(reg as u8)).to_le_bytes()));
    bytes
}

pub fn decode(isa: &Isa, bytes: &[u8]) -> Snapshot {
    let mut state = Snapshot::new(isa);
    let has_jumped = bytes[JUMPED_AT..][..8] != [0; 8];
    state.trail = if has_jumped {
        Trail::Neither
    } else {
        Trail::Both
    };
    state
        .window
        .copy_from_slice(&bytes[WINDOW_AT..REGISTERS_AT]);
    for (reg, slot) in (0..).zip(bytes[REGISTERS_AT..].chunks(SLOT_BYTES)) {
        state.set(Reg(reg), u128::from_le_bytes(slot.try_into().unwrap()));
    }
    state
}
