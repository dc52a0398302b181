//! Evaluates a case's statements, and holds the outcome against the emulator's.

use super::Subject;
use super::cases::Case;
use super::state::{Snapshot, WINDOW_ADDRESS, WINDOW_BYTES, within_window};
use tdopt_asm::Operand;
use tdopt_asm::machine::{Expr, Flow, Place, Reg, RegSet, State, Statement};

pub(super) struct Evaluation<'a> {
    subject: &'a Subject<'a>,
    case: &'a Case,
    state: &'a Snapshot,
}

impl<'a> Evaluation<'a> {
    pub fn new(subject: &'a Subject, case: &'a Case, state: &'a Snapshot) -> Self {
        Evaluation {
            subject,
            case,
            state,
        }
    }

    pub fn of(&mut self, value: Expr) -> u64 {
        value.eval(self).expect(&self.case.text)
    }
}

/// What a relocation's value depends on.
struct Linking {
    symbol: u64,
    pc: u64,
}

impl State for Linking {
    fn operand(&mut self, _: u8) -> Option<u64> {
        Some(self.symbol)
    }

    fn pc(&mut self) -> Option<u64> {
        Some(self.pc)
    }
}

impl State for Evaluation<'_> {
    fn operand(&mut self, index: u8) -> Option<u64> {
        let target = &self.subject.target;
        let reference = match self.case.operands[usize::from(index)] {
            Operand::Imm(value) => return Some(value as u64),
            Operand::Symbol(reference) => reference,
            register => return self.register(register.reg()?),
        };
        let symbol = match target.info(self.case.opcode).flow {
            Flow::Next => WINDOW_ADDRESS + reference.addend as u64,
            _ => self.case.landing(self.subject),
        };
        let pc = self.case.address;
        match reference.relocation {
            Some(id) => target.isa[id].value?.eval(&mut Linking { symbol, pc }),
            None => Some(symbol),
        }
    }

    fn register(&mut self, reg: Reg) -> Option<u64> {
        let constant = self.subject.target.isa[reg].constant;
        Some(constant.unwrap_or(self.state.get(reg) as u64))
    }

    fn pc(&mut self) -> Option<u64> {
        Some(self.case.address)
    }

    fn next_pc(&mut self) -> Option<u64> {
        Some(self.case.address + u64::from(self.subject.target.isa[self.case.opcode].size))
    }

    fn load(&mut self, address: u64, bytes: u8) -> Option<u64> {
        let bytes = &self.state.window()[within_window(address, bytes.into())?];
        let join = |value, &byte| value << 8 | u64::from(byte);
        Some(bytes.iter().rev().fold(0, join))
    }
}

struct Prediction {
    state: Snapshot,
    jumps: bool,
    /// Results that no statement gives.
    unknown_registers: RegSet,
    unknown_bytes: [bool; WINDOW_BYTES],
    scratch: RegSet,
}

fn predict(subject: &Subject, case: &Case, before: &Snapshot) -> Prediction {
    let info = subject.target.info(case.opcode);
    let record = info.record;
    let mut outputs = case.registers(info.def_slots) | info.implicit_defs;
    if !record.has_semantics {
        outputs |= info.implicit_uses & RegSet::of(subject.status_register);
    }
    let mut prediction = Prediction {
        state: before.clone(),
        jumps: false,
        unknown_registers: outputs,
        unknown_bytes: [false; WINDOW_BYTES],
        scratch: case.registers(record.scratch_operands) | record.scratch_registers,
    };
    // A system register may hold anything, such as the time.
    if record.has_side_effects && record.accesses.is_empty() && !record.has_semantics {
        prediction.scratch |= case.registers(info.def_slots);
    }
    let mut evaluation = Evaluation::new(subject, case, before);
    for statement in record.statements {
        match *statement {
            Statement::Set { place, value } => {
                let reg = match place {
                    Place::Operand(index) => case.operands[usize::from(index)].reg().unwrap(),
                    Place::Register(reg) => reg,
                };
                prediction.state.set(reg, evaluation.of(value).into());
                prediction.unknown_registers.remove(reg);
            }
            Statement::Store { address, value } => {
                let range = within_window(evaluation.of(address), (value.width / 8).into());
                let window = &mut prediction.state.window_mut()[range.unwrap()];
                window.copy_from_slice(&evaluation.of(value).to_le_bytes()[..window.len()]);
            }
            Statement::Writes { address, bytes } => {
                let range = within_window(evaluation.of(address), bytes);
                prediction.unknown_bytes[range.unwrap()].fill(true);
            }
            Statement::Branch { condition, .. } => prediction.jumps = evaluation.of(condition) != 0,
            Statement::Jump { .. } | Statement::Call { .. } => prediction.jumps = true,
            Statement::Reads { .. } => {}
        }
    }
    prediction
}

/// Checks both runs of a pair of states.
pub(super) fn trial(
    subject: &Subject,
    case: &Case,
    before: &[Snapshot; 2],
    after: &[Snapshot],
) -> Result<(), String> {
    for (run, twin) in [(0, 1), (1, 0)] {
        compare(subject, case, &before[run], &after[run], &after[twin]).map_err(|problem| {
            let inputs = case.inputs(subject).into_iter().map(|(reg, _)| {
                let name = subject.target.register_name(reg);
                format!(" {name}={:#x}", before[run].get(reg))
            });
            format!("{problem}; inputs:{}", String::from_iter(inputs))
        })?;
    }
    Ok(())
}

fn compare(
    subject: &Subject,
    case: &Case,
    before: &Snapshot,
    after: &Snapshot,
    twin: &Snapshot,
) -> Result<(), String> {
    let prediction = predict(subject, case, before);
    if prediction.jumps != after.has_jumped() {
        return Err(format!("whether it jumps is not {}", prediction.jumps));
    }
    let differ = |place: &dyn Fn() -> String, is_unknown, found: u128, twin, expected| {
        if is_unknown && found != twin {
            Err(format!("{} depends on an undeclared input", place()))
        } else if !is_unknown && found != expected {
            Err(format!("{} is {found:#x}, not {expected:#x}", place()))
        } else {
            Ok(())
        }
    };
    for reg in (subject.observed - prediction.scratch).iter() {
        differ(
            &|| subject.target.register_name(reg).to_owned(),
            prediction.unknown_registers.contains(reg),
            after.get(reg),
            twin.get(reg),
            prediction.state.get(reg),
        )?;
    }
    (0..WINDOW_BYTES).try_for_each(|at| {
        differ(
            &|| format!("the byte at {:#x}", WINDOW_ADDRESS + at as u64),
            prediction.unknown_bytes[at],
            after.window()[at].into(),
            twin.window()[at].into(),
            prediction.state.window()[at].into(),
        )
    })
}
