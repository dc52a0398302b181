//! States that a case can run from.

use super::evaluate::{Prediction, Subject};
use crate::dice::{Dice, register_value};
use crate::idioms::put_number;
use tdopt_asm::machine::{Isa, Reg, mask};

pub const WINDOW_BYTES: usize = 128;
/// The first access starts within so many bytes of the window's start.
const FIRST_ACCESS_WITHIN: usize = 64;
const ATTEMPTS_PER_STATE: usize = 40;

/// Which of the two instructions after a case ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trail {
    Both,
    Neither,
    OnlyFirst,
    OnlySecond,
}

#[derive(Clone)]
pub struct Snapshot {
    registers: Vec<u128>,
    pub window: [u8; WINDOW_BYTES],
    pub trail: Trail,
}

impl Snapshot {
    pub fn new(isa: &Isa) -> Snapshot {
        Snapshot {
            registers: vec![0; isa.registers.len()],
            window: [0; WINDOW_BYTES],
            trail: Trail::Neither,
        }
    }

    pub fn get(&self, reg: Reg) -> u128 {
        self.registers[reg.index()]
    }

    pub fn set(&mut self, reg: Reg, value: u128) {
        self.registers[reg.index()] = value;
    }
}

fn low_bits(width: u16) -> u128 {
    u128::MAX >> (128 - width.min(128))
}

impl Subject<'_> {
    /// The states of each pair agree only on what the case reads.
    pub fn pairs_of_states(
        &self,
        dice: &mut Dice,
        can_load: &dyn Fn(&Snapshot) -> bool,
    ) -> Vec<[Snapshot; 2]> {
        let count = self.terms.states_per_case;
        let attempts = (0..count * ATTEMPTS_PER_STATE).filter_map(|_| {
            let first = self.first_state(dice).filter(can_load)?;
            let second = (0..ATTEMPTS_PER_STATE)
                .map_while(|_| self.twin(&first, dice))
                .find(can_load)?;
            Some([first, second])
        });
        attempts.take(count).collect()
    }

    /// `None` if it could not be steered into the window and to its landing.
    fn first_state(&self, dice: &mut Dice) -> Option<Snapshot> {
        let (mut state, shared) = (self.any_state(dice), register_value(dice));
        for (reg, _) in self.inputs() {
            let mut half = || u128::from([register_value(dice), shared][dice.below(4) / 3]);
            self.put(&mut state, reg, half() << 64 | half());
        }
        let is_atomic = self.target.isa[self.case.opcode].has_side_effects;
        let alignment = |bytes: u16| match () {
            () if is_atomic => 16,
            () if self.terms.aligns_accesses => usize::from(bytes).next_power_of_two().min(16),
            () => 1,
        };
        if let Some((_, access)) = self.predict(&state)?.accesses.first() {
            // A pair may have to be aligned as a whole.
            let bytes = access
                .bytes
                .max(self.target.info(self.case.opcode).access_bytes);
            let offset = dice.below(FIRST_ACCESS_WITHIN) & !(alignment(bytes) - 1);
            let wanted = self.places.window + offset as u64;
            self.steer(&mut state, wanted, |prediction| {
                Some(prediction.accesses[0].0)
            });
        }
        let prediction = self.predict(&state)?;
        if prediction
            .destination
            .is_some_and(|found| found != self.case.landing)
        {
            self.aim(&mut state, &prediction)?;
        }
        let accesses = self.predict(&state)?.accesses;
        let is_aligned = |(address, access): &(u64, tdopt_asm::machine::Access)| {
            (*address as usize).is_multiple_of(alignment(access.bytes))
        };
        let is_inside = accesses
            .iter()
            .all(|each| self.within_window(each.0, each.1.bytes).is_some());
        (is_inside && accesses.first().is_none_or(is_aligned)).then_some(state)
    }

    /// Gives a register, or a word that is loaded, a pointer to the landing.
    fn aim(&self, state: &mut Snapshot, before: &Prediction) -> Option<()> {
        let (tag, pointer) = (
            self.places.code_tag,
            self.case.landing | self.places.code_tag,
        );
        // Semantics may or may not take the tag off.
        let lands = |state: &Snapshot| Some(self.predict(state)?.destination? | tag == pointer);
        for (address, access) in before.accesses.iter().filter(|each| !each.1.is_store) {
            let mut changed = state.clone();
            let range = self
                .within_window(*address, access.bytes)
                .filter(|range| range.len() <= 16)?;
            put_number(self.target.isa, &mut changed.window[range], pointer.into());
            if lands(&changed)? {
                *state = changed;
                return Some(());
            }
        }
        for (reg, _) in self.inputs() {
            let mut changed = state.clone();
            self.put(&mut changed, reg, pointer.into());
            if lands(&changed)? {
                *state = changed;
                return Some(());
            }
        }
        (tag == 0).then(|| self.steer(state, pointer, |prediction| prediction.destination));
        lands(state)?.then_some(())
    }

    fn twin(&self, first: &Snapshot, dice: &mut Dice) -> Option<Snapshot> {
        let mut second = self.any_state(dice);
        for (reg, width) in self.inputs() {
            let read = low_bits(width);
            second.set(reg, first.get(reg) & read | second.get(reg) & !read);
        }
        let is_unbounded = self.target.info(self.case.opcode).is_unbounded;
        for (address, access) in self.predict(first)?.accesses {
            let range = self.within_window(address, access.bytes)?;
            if !access.is_store || is_unbounded {
                second.window[range.clone()].copy_from_slice(&first.window[range]);
            }
        }
        Some(second)
    }

    fn any_state(&self, dice: &mut Dice) -> Snapshot {
        let mut state = Snapshot::new(self.target.isa);
        for reg in self.terms.observed.iter() {
            let value = u128::from(dice.bits()) << 64 | u128::from(dice.bits());
            self.put(&mut state, reg, value);
        }
        for word in state.window.chunks_mut(8) {
            word.copy_from_slice(&dice.bits().to_le_bytes());
        }
        state
    }

    /// Tries to make an address come out as `wanted`, by adding the difference to an input.
    fn steer(
        &self,
        state: &mut Snapshot,
        wanted: u64,
        address: impl Fn(&Prediction) -> Option<u64>,
    ) {
        let missing = |state: &Snapshot| {
            let found = address(&self.predict(state)?)?;
            Some(wanted.wrapping_sub(found) & mask(self.target.isa.address_width))
        };
        for (reg, _) in self.inputs() {
            let old = state.get(reg);
            self.put(
                state,
                reg,
                old.wrapping_add(missing(state).unwrap_or(0).into()),
            );
            if missing(state) != Some(0) {
                state.set(reg, old);
            }
        }
    }

    /// Sets a register to as much of `value` as it can hold.
    fn put(&self, state: &mut Snapshot, reg: Reg, value: u128) {
        let own = self.terms.masks.iter().find(|each| each.0 == reg);
        let held = low_bits(self.target.isa[reg].width) & own.map_or(u128::MAX, |each| each.1);
        if self.terms.observed.contains(reg) {
            state.set(reg, value & held);
        }
    }
}
