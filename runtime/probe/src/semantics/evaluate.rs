//! What the description says that a case does.

use super::states::{Snapshot, WINDOW_BYTES};
use super::{Case, Places, Terms};
use crate::idioms::{number_in, put_number};
use std::ops::Range;
use tdopt_asm::Operand;
use tdopt_asm::constant::Step;
use tdopt_asm::machine::{Access, Flow, Place, Reg, RegSet, State, Statement, Target};

pub(super) struct Subject<'a> {
    pub target: &'a Target,
    pub terms: &'a Terms,
    pub places: Places,
    pub case: &'a Case,
}

pub(super) struct Prediction {
    pub state: Snapshot,
    pub jumps: bool,
    /// Where it goes if it does.
    pub destination: Option<u64>,
    /// Each with its address.
    pub accesses: Vec<(u64, Access)>,
    /// Results that no statement gives.
    pub unknown_registers: RegSet,
    pub unknown_bytes: [bool; WINDOW_BYTES],
    pub outputs: RegSet,
    pub scratch: RegSet,
}

struct Evaluation<'a> {
    subject: &'a Subject<'a>,
    step: &'a Step,
    state: Snapshot,
}

/// What a relocation's value depends on.
struct Linking {
    symbol: u64,
    here: u64,
}

impl State for Linking {
    fn operand(&mut self, _: u8) -> Option<u64> {
        Some(self.symbol)
    }

    fn pc(&mut self) -> Option<u64> {
        Some(self.here)
    }
}

impl State for Evaluation<'_> {
    fn operand(&mut self, index: u8) -> Option<u64> {
        let Subject {
            target,
            case,
            places,
            ..
        } = self.subject;
        let reference = match self.step.1[usize::from(index)] {
            Operand::Imm(value) => return Some(value as u64),
            Operand::Symbol(reference) => reference,
            register => return self.register(register.reg()?),
        };
        let symbol = match target.info(self.step.0).flow {
            Flow::Next => places.window + reference.addend as u64,
            _ => case.landing,
        };
        let here = case.address;
        match reference.relocation {
            Some(id) => target.isa[id].value?.eval(&mut Linking { symbol, here }),
            None => Some(symbol),
        }
    }

    fn register(&mut self, reg: Reg) -> Option<u64> {
        let constant = self.subject.target.isa[reg].constant;
        Some(constant.unwrap_or(self.state.get(reg) as u64))
    }

    fn pc(&mut self) -> Option<u64> {
        Some(self.subject.case.address)
    }

    fn next_pc(&mut self) -> Option<u64> {
        Some(self.subject.case.end)
    }

    /// Zero outside the window, where no trial that is run reads.
    fn load(&mut self, address: u64, bytes: u8) -> Option<u64> {
        let range = self.subject.within_window(address, bytes.into());
        let bytes = &self.state.window[range.unwrap_or_default()];
        Some(number_in(self.subject.target.isa, bytes) as u64)
    }
}

/// The operands in `slots`, a bit for each, as registers.
fn registers(operands: &[Operand], slots: u8) -> RegSet {
    let chosen = (0..operands.len()).filter(|at| slots >> at & 1 != 0);
    chosen.filter_map(|at| operands[at].reg()).collect()
}

impl Subject<'_> {
    /// The part of the window that an access covers, if it lies inside. An unbounded one covers it all.
    pub fn within_window(&self, address: u64, bytes: u16) -> Option<Range<usize>> {
        let start = usize::try_from(address.checked_sub(self.places.window)?).ok()?;
        if bytes == Access::UNBOUNDED {
            return (start < WINDOW_BYTES).then_some(0..WINDOW_BYTES);
        }
        let end = start.checked_add(bytes.into())?;
        (end <= WINDOW_BYTES).then_some(start..end)
    }

    /// Each register that the case reads, with the number of bits.
    pub fn inputs(&self) -> Vec<(Reg, u16)> {
        let (target, mut inputs) = (self.target, Vec::new());
        for (opcode, operands) in &self.case.steps {
            let record = &target.isa[*opcode];
            let read = (0..operands.len()).filter(|&at| record.operands[at].read.is_some());
            inputs.extend(
                read.filter_map(|at| {
                    Some((operands[at].reg()?, target.operand_width(*opcode, at)))
                }),
            );
            let hidden = record.implicit_uses.iter();
            inputs.extend(hidden.map(|&(reg, _)| (reg, target.isa[reg].width)));
        }
        inputs
    }

    /// `None` if it needs a value that only a linker knows.
    pub fn predict(&self, before: &Snapshot) -> Option<Prediction> {
        let record = &self.target.isa[self.case.opcode];
        let mut prediction = Prediction {
            state: before.clone(),
            jumps: false,
            destination: None,
            accesses: Vec::new(),
            unknown_registers: RegSet::EMPTY,
            unknown_bytes: [false; WINDOW_BYTES],
            outputs: RegSet::EMPTY,
            scratch: registers(&self.case.operands, record.scratch_operands)
                | record.scratch_registers,
        };
        // A pop into the program counter is read as one into the link register, which really keeps its value.
        let (whole, link) = (
            self.target.info(self.case.opcode),
            self.target.isa.convention.return_address,
        );
        if whole.compound.is_some() && whole.implicit_uses.contains(link) {
            prediction.scratch.insert(link);
        }
        for step in &self.case.steps {
            self.perform(step, &mut prediction)?;
        }
        Some(prediction)
    }

    fn perform(&self, step: &Step, prediction: &mut Prediction) -> Option<()> {
        let (info, operands) = (self.target.info(step.0), &step.1);
        let (record, named) = (info.record, registers(operands, info.def_slots));
        let mut outputs = named | info.implicit_defs;
        if !record.has_semantics {
            outputs |= info.implicit_uses & RegSet::from_iter(self.terms.status_register);
        }
        prediction.outputs |= outputs;
        prediction.unknown_registers |= outputs;
        // A system register may hold anything, such as the time.
        if record.has_side_effects && record.accesses.is_empty() && !record.has_semantics {
            prediction.scratch |= named;
        }
        let state = prediction.state.clone();
        let before = &mut Evaluation {
            subject: self,
            step,
            state,
        };
        for &access in record.accesses {
            prediction
                .accesses
                .push((access.address.eval(before)?, access));
        }
        if let Some(destination) = info.destination {
            prediction.destination = Some(destination.eval(before)?);
        }
        for statement in record.statements {
            match *statement {
                Statement::Set { place, value } => {
                    let reg = match place {
                        Place::Operand(index) => operands[usize::from(index)].reg()?,
                        Place::Register(reg) => reg,
                    };
                    prediction.state.set(reg, value.eval(before)?.into());
                    prediction.unknown_registers.remove(reg);
                }
                Statement::Store { address, value } => {
                    let range = self.within_window(address.eval(before)?, (value.width / 8).into());
                    let bytes = &mut prediction.state.window[range.unwrap_or_default()];
                    put_number(self.target.isa, bytes, value.eval(before)?.into());
                }
                Statement::Writes { address, bytes } => {
                    let range = self.within_window(address.eval(before)?, bytes);
                    prediction.unknown_bytes[range.unwrap_or_default()].fill(true);
                }
                Statement::Branch { condition, .. } => {
                    prediction.jumps = condition.eval(before)? != 0
                }
                Statement::Jump { .. } | Statement::Call { .. } => prediction.jumps = true,
                Statement::Reads { .. } => {}
            }
        }
        Some(())
    }
}
