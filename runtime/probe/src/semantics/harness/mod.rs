//! A rig that needs only the description, a C compiler and a way to run its programs.
//!
//! A program is linked twice with the same layout: first to learn its addresses, on which the states
//! depend, and then with the states.

mod flags;
mod stub;

use super::{Case, Places, Rig, Snapshot, Terms};
use crate::Toolchain;
use crate::assembler::{Assembler, Frame};
use crate::spelling;
use std::fmt::Write;
use stub::Stub;
use tdopt_asm::machine::{Features, Flow, Form, OperandKind, RegSet, Target};

/// The states in one program, unless the linker finds that too much.
const MOST_BYTES: usize = 2 << 20;
const STATES_PER_CASE: usize = 3;
/// A stub's start, its case, the end of that, and its landing.
const PLACES_PER_CASE: usize = 4;

pub struct Harness<'a> {
    target: &'a Target,
    features: Features,
    tools: &'a dyn Toolchain,
    frame: Frame,
    stub: Stub<'a>,
    terms: Terms,
    driver: Vec<u8>,
    cases_per_program: usize,
    /// The object with the cases that were linked last, and how many trials its program has room for.
    linked: (Vec<u8>, usize),
}

/// The numbers in each whole line that the driver printed.
fn lines(output: &str) -> impl Iterator<Item = Vec<u64>> {
    output.lines().filter_map(|line| {
        let words = line
            .rsplit_once('@')?
            .1
            .trim_end()
            .strip_suffix(';')?
            .split_whitespace();
        words
            .map(|word| u64::from_str_radix(word, 16).ok())
            .collect()
    })
}

impl<'a> Harness<'a> {
    pub fn new(
        target: &'a Target,
        features: Features,
        tools: &'a dyn Toolchain,
        frame: &Frame,
    ) -> Result<Harness<'a>, String> {
        let run = &|text: &str| tools.assemble(text);
        let assembler = Assembler {
            name: String::new(),
            frame: frame.clone(),
            run,
        };
        let stub = Stub::new(target, features, &assembler)?;
        let constants = (0..=u8::MAX)
            .map(tdopt_asm::machine::Reg)
            .take(target.isa.registers.len());
        let terms = Terms {
            observed: stub.observed(),
            usable: stub.observed() | (RegSet::from_iter(constants) - target.variable_registers),
            masks: stub.masks().collect(),
            status_register: None,
            contexts: vec![frame.before.clone()],
            text_operand: None,
            landing: "1f",
            aligns_accesses: true,
            cases_per_form: 2,
            states_per_case: STATES_PER_CASE,
        };
        Ok(Harness {
            target,
            features,
            tools,
            frame: frame.clone(),
            driver: tools.assemble(&tools.compile(include_str!("driver.c"), &["-O2"])?)?,
            cases_per_program: MOST_BYTES / (2 * STATES_PER_CASE * stub.state_bytes()),
            stub,
            terms,
            linked: Default::default(),
        })
    }

    fn code(&self, cases: &[Case]) -> String {
        let ([before, trail, after], mut text) = (&self.stub.parts, self.frame.before.clone());
        let pointer = format!(".{}byte", self.target.word_bytes());
        let (mut stubs, mut places) = (String::new(), String::new());
        for (at, case) in cases.iter().enumerate() {
            _ = write!(
                text,
                ".balign 4\n.type stub_{at}, %function\nstub_{at}:\nstart_{at}:\n{before}\
                 case_{at}: {}\nend_{at}:\n{trail}1:\nlanding_{at}:\n{after}",
                case.text
            );
            _ = writeln!(stubs, "{pointer} stub_{at}");
            _ = writeln!(
                places,
                "{pointer} start_{at}, case_{at}, end_{at}, landing_{at}"
            );
        }
        let (count, window_at) = (1 + PLACES_PER_CASE * cases.len(), self.stub.window_at);
        text += &self.frame.after;
        text + &data(&[
            (
                "state",
                format!(
                    ".space {window_at}\nwindow: .space {}\n",
                    super::WINDOW_BYTES
                ),
            ),
            ("stubs", stubs),
            ("places", format!("{pointer} window\n{places}")),
            ("place_count", format!(".4byte {count}\n")),
            (
                "state_bytes",
                format!(".4byte {}\n", self.stub.state_bytes()),
            ),
        ])
    }

    /// What the driver printed, and how it ended.
    fn run_linked(&self, trials: &[(usize, Vec<u8>)]) -> Result<(Vec<Vec<u64>>, String), String> {
        let (mut numbers, mut states) = (String::new(), String::new());
        for (number, bytes) in trials {
            _ = writeln!(numbers, ".4byte {number}");
            let digits = bytes.iter().flat_map(|byte| {
                [
                    b'\\',
                    b'0' + byte / 64,
                    b'0' + byte / 8 % 8,
                    b'0' + byte % 8,
                ]
            });
            _ = writeln!(
                states,
                ".ascii \"{}\"",
                String::from_iter(digits.map(char::from))
            );
        }
        let unused = self.linked.1 + 1 - trials.len();
        let text = data(&[
            ("trial_count", format!(".4byte {}\n", trials.len())),
            ("cases", format!("{numbers}.space {}\n", 4 * unused)),
            (
                "trials",
                format!("{states}.space {}\n", self.stub.state_bytes() * unused),
            ),
        ]);
        let object = self.tools.assemble(&text)?;
        let ran = self.tools.run(&[&self.driver, &self.linked.0, &object])?;
        Ok((
            lines(&ran.output).collect(),
            ran.failure
                .unwrap_or_else(|| "the program ended".to_owned()),
        ))
    }

    /// Gives the cases their addresses.
    fn place(&mut self, cases: &mut [Case]) -> Result<Places, String> {
        self.linked = (
            self.tools.assemble(&self.code(cases))?,
            2 * STATES_PER_CASE * cases.len(),
        );
        let (lines, ending) = self.run_linked(&[])?;
        let [pointer, window, addresses @ ..] = lines.first().map_or(&[][..], Vec::as_slice) else {
            return Err(ending);
        };
        (addresses.len() == PLACES_PER_CASE * cases.len())
            .then_some(())
            .ok_or(ending)?;
        for (case, own) in cases.iter_mut().zip(addresses.chunks(PLACES_PER_CASE)) {
            // A call comes back past its delay slot.
            let has_slot = self.target.isa.lowering.delay_slots.is_some()
                && self.target.info(case.opcode).flow == Flow::Call;
            let slot = u64::from(has_slot) * u64::from(self.target.isa.instruction_size);
            (case.address, case.end, case.landing) = (own[1], own[2] + slot, own[3]);
        }
        Ok(Places {
            window: *window,
            code_tag: pointer ^ addresses[0],
        })
    }
}

/// Global objects, whose names get a prefix.
fn data(objects: &[(&str, String)]) -> String {
    let each = objects.iter().map(|(name, content)| {
        format!(".data\n.balign 16\n.globl tdopt_{name}\ntdopt_{name}:\n{content}")
    });
    each.collect()
}

impl Rig for Harness<'_> {
    fn terms(&self) -> &Terms {
        &self.terms
    }

    fn wants(&self, form: Form) -> bool {
        let isa = self.target.isa;
        let (_, kinds, opcode) = spelling::shape(isa, form);
        let (info, record) = (self.target.info(opcode), &isa[opcode]);
        // The window is not near the code, and without semantics a symbol may have to be of another kind.
        let needs_other_data = |kind: &OperandKind| {
            matches!(*kind, OperandKind::Address(id) if isa[id].reach.is_some() || !record.has_semantics)
                && info.flow == Flow::Next
        };
        // It might wait, or change the mode of the processor.
        let is_unsafe =
            record.has_side_effects && record.accesses.is_empty() && !record.has_semantics;
        // The window holds no addresses of code.
        let loads = |opcode| self.target.info(opcode).loads;
        let steps_load = info.compound.is_some_and(|each| {
            each.list.is_some() || each.steps.iter().any(|step| loads(step.opcode))
        });
        let loads_destination =
            self.target.final_flow(opcode) != Flow::Next && (info.loads || steps_load);
        self.features.includes(record.requires)
            && !(record.is_opaque
                || record.stops
                || record.is_frozen
                || is_unsafe
                || info.is_unbounded)
            && !(info.is_routine()
                || spelling::needs_context(isa, opcode)
                || spelling::is_widened_call(self.target, opcode))
            && !loads_destination
            && !kinds
                .iter()
                .any(|kind| *kind == OperandKind::Text || needs_other_data(kind))
    }

    fn can_load(&self, state: &Snapshot) -> bool {
        self.stub.can_load(state)
    }

    fn link(&mut self, waiting: &mut Vec<Case>) -> Result<(Vec<Case>, Places), String> {
        let taken = Vec::from_iter(waiting.drain(..self.cases_per_program.min(waiting.len())));
        // Whether the assembler should take them is for another check to say.
        let pieces = Vec::from_iter(
            taken
                .iter()
                .map(|case| Some(format!("{}\n.space 8\n1:", case.text))),
        );
        let run = &|text: &str| self.tools.assemble(text);
        let assembled = Assembler {
            name: String::new(),
            frame: self.frame.clone(),
            run,
        }
        .each(&pieces)?;
        let accepted = taken
            .into_iter()
            .zip(assembled)
            .filter(|each| each.1.is_ok());
        let mut cases = Vec::from_iter(accepted.map(|each| each.0));
        let mut count = cases.len();
        // Ends because the count is halved.
        while count > 0 {
            match self.place(&mut cases[..count]) {
                Ok(places) => {
                    waiting.splice(..0, cases.drain(count..));
                    return Ok((cases, places));
                }
                Err(_) if count > 1 => count /= 2,
                // Only a linker can tell that a symbol does not suit an instruction.
                Err(_)
                    if cases[0]
                        .operands
                        .iter()
                        .any(|operand| operand.symbol().is_some()) =>
                {
                    let refused = cases[0].opcode;
                    waiting.splice(..0, cases.drain(1..));
                    waiting.retain(|case| {
                        case.opcode != refused
                            || case.operands.iter().all(|each| each.symbol().is_none())
                    });
                    break;
                }
                Err(messages) => return Err(messages),
            }
        }
        Ok((
            Vec::new(),
            Places {
                window: 0,
                code_tag: 0,
            },
        ))
    }

    fn run(&mut self, trials: &[(usize, &Snapshot)]) -> Result<(Vec<Snapshot>, String), String> {
        let trials = Vec::from_iter(
            trials
                .iter()
                .map(|(number, state)| (*number, self.stub.encode(state))),
        );
        let (lines, ending) = self.run_linked(&trials)?;
        let after =
            trials
                .into_iter()
                .zip(lines.iter().skip(1))
                .map(|((_, mut bytes), changes)| {
                    for &change in changes {
                        if let Some(byte) = bytes.get_mut((change >> 8) as usize) {
                            *byte = change as u8;
                        }
                    }
                    self.stub.decode(&bytes)
                });
        Ok((after.collect(), ending))
    }
}
