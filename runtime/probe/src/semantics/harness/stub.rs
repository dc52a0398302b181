//! The function around each case: it loads every register from a state, and afterwards stores them there.

use super::flags::Flags;
use crate::assembler::Assembler;
use crate::idioms::{self, number_in, put_number};
use crate::semantics::{Snapshot, Trail, WINDOW_BYTES};
use crate::spelling::print;
use std::ops::Range;
use tdopt_asm::constant::Step;
use tdopt_asm::machine::{Features, Flow, Reg, RegSet, Target};
use tdopt_asm::{BlockId, Symbols};

/// The case itself jumps to 1.
const SKIP: BlockId = BlockId(2);

// The first words of a state. The branches that read the flags have one each after these.
const CALLERS_STACK: usize = 0;
const TRAIL: usize = 1;
const FLAG_INPUTS: usize = 3;
const FLAG_BRANCHES: usize = 5;

/// A register's place in a state.
struct Slot {
    reg: Reg,
    bytes: Range<usize>,
    /// The copies to it and from it, if it is loaded and stored through another register.
    through: Option<[Step; 2]>,
}

pub(super) struct Stub<'t> {
    target: &'t Target,
    /// It points at the state, and no case names it.
    pointer: Reg,
    temporaries: [Reg; 2],
    slots: Vec<Slot>,
    flags: Option<Flags>,
    pub window_at: usize,
    /// The code before a case, the two instructions that leave its trail, and the code after its landing.
    pub parts: [String; 3],
}

impl<'t> Stub<'t> {
    pub fn new(
        target: &'t Target,
        features: Features,
        assembler: &Assembler,
    ) -> Result<Stub<'t>, String> {
        let convention = &target.isa.convention;
        let free = idioms::free_registers(target, features).into_iter();
        let free =
            Vec::from_iter(free.filter(|&reg| idioms::access(target, true, reg, reg, 0).is_some()));
        let mut kept = free
            .iter()
            .filter(|&&reg| convention.preserved.contains(reg));
        let pointer = kept.rfind(|&&reg| Some(reg) != convention.frame_pointer);
        let mut spare = free
            .iter()
            .filter(|&&reg| !convention.preserved.contains(reg));
        let (Some(&pointer), Some(&first), Some(&second)) = (pointer, spare.next(), spare.next())
        else {
            return Err("the integer bank needs a preserved register and two others".to_owned());
        };
        let mut stub = Stub {
            target,
            pointer,
            temporaries: [first, second],
            slots: Vec::new(),
            flags: Flags::find(target, features, [first, second], SKIP),
            window_at: 0,
            parts: Default::default(),
        };
        stub.lay_out(features, assembler)?;
        let argument = assembler.frame.first_argument.ok_or(
            "for `number + 1`, the compiler writes no described instruction that reads one of the convention's `Arguments`",
        )?;
        let parts = stub.code(features, argument).ok_or(
            "the description's banks cannot save and load its registers, or it has no jump through the return address",
        )?;
        Ok(Stub { parts, ..stub })
    }

    fn word(&self, index: usize) -> Range<usize> {
        let bytes = self.target.word_bytes() as usize;
        index * bytes..(index + 1) * bytes
    }

    fn line(&self, (opcode, operands): &Step) -> String {
        print(self.target, &Symbols::default(), *opcode, operands) + "\n"
    }

    /// Gives a slot to each register that the assembler lets it load.
    fn lay_out(&mut self, features: Features, assembler: &Assembler) -> Result<(), String> {
        let (target, temporary) = (self.target, self.temporaries[0]);
        let flags = self.flags.as_ref();
        let left_out = target.isa.convention.reserved
            | target.removed_by(features)
            | RegSet::of(self.pointer)
            | flags.map_or(RegSet::EMPTY, |flags| flags.registers);
        let mut ways = Vec::from_iter((target.variable_registers - left_out).iter().filter_map(
            |reg| {
                let direct = idioms::access(target, false, reg, self.pointer, 0);
                if let Some(load) =
                    direct.filter(|load| features.includes(target.isa[load.0].requires))
                {
                    return Some((
                        reg,
                        target.info(load.0).access_bytes.into(),
                        None,
                        self.line(&load),
                    ));
                }
                (target.isa[reg].width == u16::from(target.isa.address_width)).then_some(())?;
                let to = idioms::copy(target, features, reg, temporary)?;
                let from = idioms::copy(target, features, temporary, reg)?;
                let line = self.line(&to);
                Some((reg, self.word(0).len(), Some([to, from]), line))
            },
        ));
        // The narrow ones come first, as their offsets are the most limited.
        ways.sort_by_key(|way| way.1);
        let lines = Vec::from_iter(ways.iter().map(|way| Some(way.3.clone())));
        let mut end = self
            .word(FLAG_BRANCHES + flags.map_or(0, |flags| flags.branches.len()))
            .start;
        for ((reg, bytes, through, _), assembled) in ways.into_iter().zip(assembler.each(&lines)?) {
            if assembled.is_ok() && (1..=16).contains(&bytes) {
                let start = end.next_multiple_of(bytes);
                end = start + bytes;
                self.slots.push(Slot {
                    reg,
                    bytes: start..end,
                    through,
                });
            }
        }
        self.window_at = end.next_multiple_of(16);
        Ok(())
    }

    fn transfer(&self, is_store: bool, slot: &Slot, base: Reg, offset: usize) -> Option<String> {
        let reg = if slot.through.is_some() {
            self.temporaries[0]
        } else {
            slot.reg
        };
        let access = self.line(&idioms::access(self.target, is_store, reg, base, offset)?);
        Some(match (&slot.through, is_store) {
            (Some([_, from]), true) => self.line(from) + &access,
            (Some([to, _]), false) => access + &self.line(to),
            (None, _) => access,
        })
    }

    fn code(&self, features: Features, argument: Reg) -> Option<[String; 3]> {
        let (target, pointer) = (self.target, self.pointer);
        let (convention, stack) = (&target.isa.convention, target.stack_pointer());
        let own = Slot {
            reg: pointer,
            bytes: self.word(0),
            through: None,
        };
        let is_saved = |slot: &&Slot| {
            slot.reg != stack
                && (convention.preserved.contains(slot.reg)
                    || slot.reg == convention.return_address)
        };
        let saved = Vec::from_iter([&own].into_iter().chain(self.slots.iter().filter(is_saved)));
        let stride = saved.iter().map(|slot| slot.bytes.len()).max()?;
        let frame =
            (saved.len() * stride).next_multiple_of(convention.stack_alignment as usize) as i64;
        let in_frame = |is_store, range: Range<usize>| -> Option<String> {
            range
                .map(|at| self.transfer(is_store, saved[at], stack, at * stride))
                .collect()
        };
        let in_state = |is_store, is_direct: bool| -> Option<String> {
            let slots = self
                .slots
                .iter()
                .filter(|slot| slot.through.is_none() == is_direct);
            slots
                .map(|slot| self.transfer(is_store, slot, pointer, slot.bytes.start))
                .collect()
        };
        let at_word = |is_store, reg, index| {
            Some(self.line(&idioms::access(
                target,
                is_store,
                reg,
                pointer,
                self.word(index).start,
            )?))
        };
        let moved = |to, from| Some(self.line(&idioms::copy(target, features, to, from)?));
        let [first, second] = self.temporaries;
        // It follows each jump, in case there is a delay slot.
        let nothing = self.line(&idioms::instance(target, &target.isa.nop, &[])?);

        let (mut set_flags, mut read_flags) = (String::new(), String::new());
        if let Some(flags) = &self.flags {
            set_flags =
                at_word(false, first, FLAG_INPUTS)? + &at_word(false, second, FLAG_INPUTS + 1)?;
            set_flags += &self.line(&flags.setter);
            for (index, branch) in (FLAG_BRANCHES..).zip(&flags.branches) {
                read_flags += &[
                    self.line(branch),
                    nothing.clone(),
                    at_word(true, pointer, index)?,
                ]
                .concat();
                read_flags += &format!("{}:\n", SKIP.0);
            }
        }
        let before = [
            self.line(&idioms::sum(target, stack, stack, -frame)?),
            in_frame(true, 0..1)?,
            moved(pointer, argument)?,
            in_frame(true, 1..saved.len())?,
            moved(first, stack)?,
            at_word(true, first, CALLERS_STACK)?,
            in_state(false, false)?,
            set_flags,
            in_state(false, true)?,
        ];
        let back =
            idioms::transfer_through(target, features, Flow::Jump, convention.return_address)?;
        let after = [
            in_state(true, true)?,
            read_flags,
            in_state(true, false)?,
            at_word(false, first, CALLERS_STACK)?,
            moved(stack, first)?,
            in_frame(false, 0..saved.len())?,
            self.line(&idioms::sum(target, stack, stack, frame)?),
            self.line(&back),
            nothing,
        ];
        let trail = at_word(true, pointer, TRAIL)? + &at_word(true, pointer, TRAIL + 1)?;
        Some([before.concat(), trail, after.concat()])
    }

    pub fn observed(&self) -> RegSet {
        let flags = self.flags.iter().flat_map(|flags| flags.registers.iter());
        self.slots
            .iter()
            .map(|slot| slot.reg)
            .chain(flags)
            .collect()
    }

    /// The bits of each register that its slot holds.
    pub fn masks(&self) -> impl Iterator<Item = (Reg, u128)> {
        self.slots.iter().map(|slot| {
            // Some processors keep the stack pointer aligned.
            let is_stack = slot.reg == self.target.stack_pointer();
            let fixed = if is_stack {
                self.word(0).len() as u128 - 1
            } else {
                0
            };
            (slot.reg, u128::MAX >> (128 - 8 * slot.bytes.len()) & !fixed)
        })
    }

    pub fn state_bytes(&self) -> usize {
        self.window_at + WINDOW_BYTES
    }

    pub fn can_load(&self, state: &Snapshot) -> bool {
        self.flags
            .as_ref()
            .is_none_or(|flags| flags.inputs_for(state).is_some())
    }

    pub fn encode(&self, state: &Snapshot) -> Vec<u8> {
        let (isa, mut bytes) = (self.target.isa, vec![0; self.window_at]);
        let inputs = self
            .flags
            .as_ref()
            .and_then(|flags| flags.inputs_for(state));
        for (index, input) in (FLAG_INPUTS..).zip(inputs.unwrap_or_default()) {
            put_number(isa, &mut bytes[self.word(index)], input.into());
        }
        for slot in &self.slots {
            put_number(isa, &mut bytes[slot.bytes.clone()], state.get(slot.reg));
        }
        [&bytes[..], &state.window].concat()
    }

    pub fn decode(&self, bytes: &[u8]) -> Snapshot {
        let (isa, mut state) = (self.target.isa, Snapshot::new(self.target.isa));
        let is_marked = |index| number_in(isa, &bytes[self.word(index)]) != 0;
        for slot in &self.slots {
            state.set(slot.reg, number_in(isa, &bytes[slot.bytes.clone()]));
        }
        if let Some(flags) = &self.flags {
            let taken = (0..flags.branches.len()).map(|at| !is_marked(FLAG_BRANCHES + at));
            flags.deduce(&Vec::from_iter(taken), &mut state);
        }
        state.window.copy_from_slice(&bytes[self.window_at..]);
        state.trail = match (is_marked(TRAIL), is_marked(TRAIL + 1)) {
            (true, true) => Trail::Both,
            (true, false) => Trail::OnlyFirst,
            (false, true) => Trail::OnlySecond,
            (false, false) => Trail::Neither,
        };
        state
    }
}
