//! Makes up instructions, and states that they can run from.

use super::Subject;
use super::compare::Evaluation;
use super::random::{candidate, register_value};
use super::state::{Snapshot, WINDOW_ADDRESS, within_window};
use tdopt_asm as asm;
use tdopt_asm::Operand;
use tdopt_asm::machine::{Expr, Flow, Form, Opcode, OperandKind, Piece, Reg, RegSet, Syntax, mask};
use tdopt_tests::operands::Dice;

const CASES_WITH_SEMANTICS: usize = 16;
const CASES_PER_KEYWORD: usize = 6;
const OTHER_CASES: usize = 6;
const ATTEMPTS_PER_FORM: usize = 3000;

pub struct Case {
    pub text: String,
    /// What the reader made of the text.
    pub opcode: Opcode,
    pub operands: Vec<Operand>,
    pub address: u64,
}

pub(super) fn all(subject: &Subject, dice: &mut Dice) -> Vec<Case> {
    let isa = subject.target.isa;
    let mut cases = Vec::new();
    for &form in isa.mnemonics.iter().flat_map(|mnemonic| mnemonic.forms) {
        let own = |opcode: Opcode| isa[opcode].operands.iter().map(|slot| slot.kind).collect();
        let (opcode, syntax, kinds): (_, _, Vec<_>) = match form {
            Form::Instruction(opcode) => (opcode, isa[opcode].syntax, own(opcode)),
            Form::Encoding(opcode) => (opcode, isa[opcode].encoding.unwrap(), own(opcode)),
            Form::Alias(id) => {
                let alias = &isa[id];
                (alias.result.opcode, alias.syntax, alias.variables.to_vec())
            }
        };
        let record = &isa[opcode];
        // Where there is an encoding, assemblers may lack the mnemonic.
        let is_new = form == Form::Instruction(opcode) && record.is_encoded();
        let is_left_out = subject.leaves_out(syntax.mnemonic);
        if is_new || is_left_out || !subject.can_run(record) {
            continue;
        }
        let wanted = if record.has_semantics && form == Form::Instruction(opcode) {
            let words = kinds.iter().map(|kind| match *kind {
                OperandKind::Keyword(id) => isa[id].words.len(),
                _ => 0,
            });
            CASES_WITH_SEMANTICS + CASES_PER_KEYWORD * words.sum::<usize>()
        } else {
            OTHER_CASES
        };
        let attempts = (0..ATTEMPTS_PER_FORM).filter_map(|_| {
            let text = (subject.platform.make_legal)(write(subject, dice, opcode, syntax, &kinds)?);
            read(subject, dice.pick(&["", subject.platform.extensions]), text)
        });
        let count = cases.len();
        cases.extend(attempts.take(wanted));
        assert!(cases.len() > count, "nothing fits {syntax:?}");
    }
    cases
}

fn write(
    subject: &Subject,
    dice: &mut Dice,
    opcode: Opcode,
    syntax: Syntax,
    kinds: &[OperandKind],
) -> Option<String> {
    let isa = subject.target.isa;
    let info = subject.target.info(opcode);
    // Lists need consecutive registers. Elsewhere, the same one twice and the last are of interest.
    let start = dice.below(32);
    let stride = if syntax.pieces.iter().any(is_range) {
        1 + dice.below(3)
    } else {
        1
    };
    let mut place = start;
    let mut words = Vec::new();
    for &kind in kinds {
        let window = format!("window+{}", 16 * dice.below(4));
        words.push(match kind {
            OperandKind::Register(class) => {
                let members = isa[class].members;
                let chosen = match dice.below(8) {
                    _ if info.record.has_fixed_registers => place,
                    0 => start,
                    1 => dice.pick(&[0, members.len() - 1]),
                    _ => dice.below(members.len()),
                };
                place += stride;
                dice.pick(members[chosen % members.len()].1).to_owned()
            }
            OperandKind::Immediate(id) => {
                let relocations = isa[id].relocations.iter().map(|&id| &isa[id]);
                let mut known = relocations.filter(|it| it.value.is_some() && !it.names_partner);
                match known.next().filter(|_| dice.below(6) == 0) {
                    Some(relocation) if info.flow == Flow::Next => {
                        format!("{}{window}{}", relocation.prefix, relocation.suffix)
                    }
                    _ => (0..100)
                        .find_map(|_| isa[id].fit(candidate(dice, &isa[id])))?
                        .to_string(),
                }
            }
            OperandKind::Address(_) if info.flow == Flow::Next => window,
            OperandKind::Address(_) => "1b".to_owned(),
            OperandKind::Keyword(id) => dice.pick(isa[id].words).0.to_owned(),
            OperandKind::Text => subject.platform.text_operand.to_owned(),
        });
    }
    let pieces = syntax.pieces.iter().map(|piece| match *piece {
        Piece::Literal(text) => text,
        Piece::Operand(index) => &words[usize::from(index)],
    });
    Some(format!("{} {}", syntax.mnemonic, String::from_iter(pieces)))
}

fn is_range(piece: &Piece) -> bool {
    matches!(piece, Piece::Literal(text) if text.contains(" - "))
}

fn read(subject: &Subject, directive: &str, text: String) -> Option<Case> {
    let target = &subject.target;
    let lines = format!("{directive}\n1:\n{text}");
    let source = asm::read(target, lines.as_bytes()).unwrap();
    let (opcode, operands) = source.instruction(target, 2)?;
    let record = &target.isa[opcode];
    let is_repeated = |operand| operands.iter().filter(|&other| other == operand).count() > 1;
    let mut slots = record.operands.iter().zip(operands);
    let overlaps = slots.any(|(slot, operand)| slot.write.is_some() && is_repeated(operand));
    let is_valid = subject.can_run(record)
        && !(record.has_distinct_outputs && overlaps)
        && !operands.contains(&subject.harness_register.into());
    is_valid.then(|| Case {
        opcode,
        operands: operands.to_vec(),
        text,
        address: 0,
    })
}

impl Case {
    /// Where it goes if it jumps.
    pub(super) fn landing(&self, subject: &Subject) -> u64 {
        self.address - u64::from(subject.target.isa.instruction_size)
    }

    /// Each register that it reads, with the number of bits.
    pub(super) fn inputs(&self, subject: &Subject) -> Vec<(Reg, u16)> {
        let target = &subject.target;
        let record = &target.isa[self.opcode];
        let read = (0..self.operands.len()).filter(|&at| record.operands[at].read.is_some());
        let named = read.map(|at| {
            let reg = self.operands[at].reg().unwrap();
            (reg, target.operand_width(self.opcode, at))
        });
        let hidden = record.implicit_uses.iter();
        named
            .chain(hidden.map(|&(reg, _)| (reg, target.isa[reg].width)))
            .collect()
    }

    /// The operands in `slots`, a bit for each, as registers.
    pub(super) fn registers(&self, slots: u8) -> RegSet {
        let chosen = (0..self.operands.len()).filter(|at| slots >> at & 1 != 0);
        chosen.filter_map(|at| self.operands[at].reg()).collect()
    }

    /// Two states that agree only on what it reads, unless it cannot be steered into the window.
    pub(super) fn states(&self, subject: &Subject, dice: &mut Dice) -> Option<[Snapshot; 2]> {
        let info = subject.target.info(self.opcode);
        let inputs = self.inputs(subject);
        let mut first = self.any_state(subject, dice);
        let shared = register_value(dice);
        for &(reg, _) in &inputs {
            let mut half = || u128::from([register_value(dice), shared][dice.below(4) / 3]);
            subject.put(&mut first, reg, half() << 64 | half());
        }
        if let Some(access) = info.record.accesses.first() {
            // Atomic accesses must be aligned.
            let alignment = if info.record.has_side_effects { 16 } else { 1 };
            let offset = dice.below(48) / alignment * alignment;
            let wanted = WINDOW_ADDRESS + offset as u64;
            self.steer(subject, &mut first, access.address, wanted);
        }
        if let Some(destination) = info.destination {
            let landing = self.landing(subject);
            self.steer(subject, &mut first, destination, landing)
                .then_some(())?;
        }

        let mut second = self.any_state(subject, dice);
        for &(reg, width) in &inputs {
            let read = u128::MAX >> (128 - width);
            second.set(reg, first.get(reg) & read | second.get(reg) & !read);
        }
        for access in info.record.accesses {
            let address = Evaluation::new(subject, self, &first).of(access.address);
            let range = within_window(address, access.bytes)?;
            if !access.is_store || info.is_unbounded {
                second.window_mut()[range.clone()].copy_from_slice(&first.window()[range]);
            }
        }
        Some([first, second])
    }

    fn any_state(&self, subject: &Subject, dice: &mut Dice) -> Snapshot {
        let mut state = Snapshot::starting_at(subject.target.isa, self.address);
        for reg in subject.observed.iter() {
            let value = u128::from(dice.bits()) << 64 | u128::from(dice.bits());
            subject.put(&mut state, reg, value);
        }
        for word in state.window_mut().chunks_mut(8) {
            word.copy_from_slice(&dice.bits().to_le_bytes());
        }
        state
    }

    /// Tries to make `value` come out as `wanted`, by adding the difference to an input.
    fn steer(&self, subject: &Subject, state: &mut Snapshot, value: Expr, wanted: u64) -> bool {
        let missing = |state: &Snapshot| {
            wanted.wrapping_sub(Evaluation::new(subject, self, state).of(value)) & mask(value.width)
        };
        for (reg, _) in self.inputs(subject) {
            let old = state.get(reg);
            subject.put(state, reg, old.wrapping_add(missing(state).into()));
            if missing(state) != 0 {
                state.set(reg, old);
            }
        }
        missing(state) == 0
    }
}

impl Subject<'_> {
    /// Sets a register to as much of `value` as it can hold.
    pub fn put(&self, state: &mut Snapshot, reg: Reg, value: u128) {
        let held = if reg == self.status_register {
            self.platform.status_bits
        } else {
            u128::MAX >> (128 - self.target.isa[reg].width)
        };
        if self.observed.contains(reg) {
            state.set(reg, value & held);
        }
    }
}
