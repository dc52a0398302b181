//! The loops that show each number.

use super::body::Body;
use super::kit::{Class, Item, Kit, Loop, SPACING};
use super::laws::Law;
use super::timing::Knob;
use crate::idioms;
use std::collections::{BTreeMap, BTreeSet};
use tdopt_asm::constant::Step;
use tdopt_asm::machine::{Flow, Opcode, OperandKind, ReadId, Reg, WriteId, mask};

/// Each probe has its instructions so many times, at odd and even distances.
pub(super) const COPIES: usize = 2;
/// The length of a run of like instructions.
pub(super) const RUN: usize = 12;
/// A result that takes longer is waited for only once a round, to keep the loop short.
const LONG_WAIT: usize = 12;
const MOST_OPCODES: usize = 12;

pub(super) fn copies(fillers: usize) -> usize {
    if fillers > LONG_WAIT { 1 } else { COPIES }
}

impl Kit<'_> {
    pub fn flow(&self, class: &Class) -> Flow {
        self.target.info(class.opcodes[0]).flow
    }

    pub fn mnemonic(&self, opcode: Opcode) -> String {
        format!("`{}`", self.target.isa[opcode].syntax.mnemonic)
    }

    /// A loop with what `build` writes for each result, and some fillers after each.
    fn twice(
        &self,
        name: String,
        knobs: &[Knob],
        values: [u64; 2],
        build: impl Fn(&mut Body, Reg),
    ) -> Option<Loop> {
        let mut body = self.body();
        for (copy, result) in self.results.into_iter().enumerate() {
            build(&mut body, result);
            body.fill(SPACING + copy);
        }
        body.finish(name, knobs, values)
    }

    fn plain_values(&self) -> [u64; 2] {
        self.usual_values(self.classes[0].opcodes[0])
    }

    /// The empty loop, a run of independent additions, and a chain of them.
    pub fn basics(&self) -> Option<Vec<Loop>> {
        let (write, values) = (self.classes[0].write, self.plain_values());
        let name = self.mnemonic(self.classes[0].opcodes[0]);
        let going_round = Knob::Penalty {
            write: self.target.isa[self.loop_branch()].write,
            is_backward: true,
            is_taken: true,
        };
        let chain = |body: &mut Body, result| {
            (0..RUN).for_each(|_| body.step(idioms::sum(self.target, result, result, 1)))
        };
        let loops = [
            self.twice(
                "a loop with only fillers".to_owned(),
                &[going_round],
                values,
                |_, _| {},
            ),
            self.twice(
                format!("independent {name}"),
                &[Knob::Stall(write), Knob::Pipes(write)],
                values,
                |body, _| body.fill(RUN),
            ),
            self.twice(
                format!("a chain of {name}"),
                &[Knob::Wait(write)],
                values,
                chain,
            ),
        ];
        loops.into_iter().collect()
    }

    /// The register that an instruction writes with its class's latency.
    fn result_of(&self, step: &Step) -> Option<Reg> {
        let info = self.target.info(step.0);
        info.timed_writes(&step.1)
            .find(|each| each.1 == info.record.write)?
            .0
            .physical()
    }

    /// Adds an instruction that reads a register, whatever its bank.
    fn read(&self, body: &mut Body, reg: Option<Reg>) {
        let Some(reg) = reg else {
            return body.step(None);
        };
        if self.target.integers.contains(reg) {
            return body.consume(reg);
        }
        let opcodes = self
            .classes
            .iter()
            .flat_map(|class| &class.opcodes)
            .copied();
        let mut readers = opcodes.filter(|&opcode| {
            self.target.info(opcode).flow == Flow::Next
                && !self.target.info(opcode).accesses_memory()
        });
        body.step(readers.find_map(|opcode| {
            let (info, mut slots) = (
                self.target.info(opcode),
                self.target.isa[opcode].operands.iter().enumerate(),
            );
            let slot = slots.find(|(at, slot)| {
                slot.write.is_none() && self.target.allowed(opcode, *at).contains(reg)
            });
            (slot.is_some() || info.implicit_uses.contains(reg)).then_some(())?;
            self.instance(
                opcode,
                self.spare[0],
                1,
                &Vec::from_iter(slot.map(|slot| (slot.0, reg.into()))),
            )
        }));
    }

    pub fn latency(&self, class: &Class, opcode: Opcode, values: [u64; 2]) -> Option<Loop> {
        let name = format!("{}, and a use of its result", self.mnemonic(opcode));
        self.twice(name, &[Knob::Wait(class.write)], values, |body, result| {
            let step = self.instance(opcode, result, values[1] as i64, &[]);
            let written = step.as_ref().and_then(|step| self.result_of(step));
            body.step(step);
            self.read(body, written);
        })
    }

    /// Enough fillers follow it that only a stall can show.
    pub fn stall(&self, class: &Class, fillers: usize) -> Option<Loop> {
        let (opcode, write) = (class.opcodes[0], class.write);
        let knobs = [
            Knob::Lead(write),
            Knob::Stall(write),
            Knob::EndsGroup(write),
            Knob::BeginsGroup(write),
        ];
        let name = format!("{}, and independent instructions", self.mnemonic(opcode));
        self.twice(name, &knobs, self.usual_values(opcode), |body, result| {
            if result == self.results[0] || copies(fillers) > 1 {
                body.step(self.usual(opcode, result));
                body.fill(fillers);
            }
        })
    }

    pub fn overwrite(&self, class: &Class, reads: bool) -> Option<Loop> {
        let (opcode, then) = (class.opcodes[0], if reads { ", and a use" } else { "" });
        let name = format!(
            "{}, and a write of the same register{then}",
            self.mnemonic(opcode)
        );
        self.twice(
            name,
            &[Knob::Overwrite],
            self.usual_values(opcode),
            |body, result| {
                body.step(
                    self.usual(opcode, result)
                        .filter(|step| self.result_of(step) == Some(result)),
                );
                body.step(idioms::sum(self.target, result, self.second, 1));
                body.consume(if reads { result } else { self.second });
            },
        )
    }

    /// A run in which two classes take turns, or one follows itself.
    pub fn in_turn(&self, earlier: &Class, later: &Class) -> Option<Loop> {
        let (opcodes, write) = ([earlier.opcodes[0], later.opcodes[0]], later.write);
        let (name, knobs) = match earlier.write == write {
            true => (
                format!("independent {}", self.mnemonic(opcodes[0])),
                [Knob::Pipes(write), Knob::Hold(write)],
            ),
            false => (
                format!(
                    "{} and {} in turn",
                    self.mnemonic(opcodes[0]),
                    self.mnemonic(opcodes[1])
                ),
                [Knob::PipedWith(write), Knob::HeldWith(write)],
            ),
        };
        let results = [&self.results[..], &self.spare].concat();
        let values = self
            .usual_values(opcodes[0])
            .min(self.usual_values(opcodes[1]));
        self.twice(name, &knobs, values, |body, _| {
            for at in 0..RUN / COPIES {
                let (opcode, skip) = (opcodes[at % 2], body.new_label());
                let step =
                    self.instance(opcode, results[at % results.len()], values[1] as i64, &[]);
                // A load must not meet a store's bytes, and a branch is not taken.
                let step = self
                    .elsewhere(opcode, results[at % results.len()], at % 2)
                    .or(step);
                body.step(step.map(|step| Kit::leading_to(step, skip)));
                body.place(skip);
            }
        })
    }

    fn leading_to((opcode, mut operands): Step, label: tdopt_asm::BlockId) -> Step {
        for operand in operands
            .iter_mut()
            .filter(|operand| matches!(operand, tdopt_asm::Operand::Block(_)))
        {
            *operand = tdopt_asm::Operand::Block(label);
        }
        (opcode, operands)
    }

    /// An access to the first or the second half of the window.
    fn elsewhere(&self, opcode: Opcode, result: Reg, half: usize) -> Option<Step> {
        let info = self.target.info(opcode);
        (info.accesses_memory() && info.step.is_none()).then_some(())?;
        self.instance(
            opcode,
            result,
            (half * super::kit::WINDOW_BYTES / 2) as i64,
            &[],
        )
    }

    /// Direct jumps come first, since the others need them.
    pub fn transfers(&self) -> Vec<Loop> {
        let is_direct = |class: &Class| {
            let mut operands = self.target.isa[class.opcodes[0]].operands.iter();
            operands.any(|slot| matches!(slot.kind, OperandKind::Address(_)))
        };
        let mut jumps = Vec::from_iter(
            self.classes
                .iter()
                .filter(|class| matches!(self.flow(class), Flow::Jump | Flow::Call)),
        );
        jumps.sort_by_key(|class| !is_direct(class));
        let mut loops = Vec::from_iter(jumps.into_iter().filter_map(|class| {
            let (opcode, is_backward) = (class.opcodes[0], false);
            let knob = Knob::Penalty {
                write: class.write,
                is_backward,
                is_taken: true,
            };
            self.twice(
                self.mnemonic(opcode),
                &[knob],
                self.plain_values(),
                |body, result| {
                    body.perform(self.usual(opcode, result), |_| {});
                },
            )
        }));
        for class in &self.classes {
            let ways = [[false, false], [false, true], [true, false], [true, true]];
            let can_test = |opcode: &&Opcode| {
                self.test(**opcode, self.second, tdopt_asm::BlockId(0))
                    .is_some()
            };
            let branch = class.opcodes.iter().find(can_test);
            loops.extend(
                branch
                    .into_iter()
                    .flat_map(|&opcode| ways.map(|way| self.branch(opcode, way)))
                    .flatten(),
            );
        }
        loops
    }

    fn branch(&self, opcode: Opcode, [is_backward, is_taken]: [bool; 2]) -> Option<Loop> {
        (!is_backward || self.reaches_back(opcode)).then_some(())?;
        let knob = Knob::Penalty {
            write: self.target.isa[opcode].write,
            is_backward,
            is_taken,
        };
        let (direction, outcome) = (
            if is_backward { "backward" } else { "forward" },
            if is_taken { "taken" } else { "not taken" },
        );
        let name = format!("{} {direction}, {outcome}", self.mnemonic(opcode));
        self.twice(
            name,
            &[knob],
            [self.usual_first, is_taken.into()],
            |body, _| {
                let [label, start, end] = [(); 3].map(|()| body.new_label());
                if is_backward {
                    body.step(self.transfer(Flow::Jump, start));
                    body.place(label);
                    body.fill(1);
                    body.step(self.transfer(Flow::Jump, end));
                    body.place(start);
                    body.fill(SPACING);
                }
                body.steps(self.test(opcode, self.second, label));
                body.fill(1);
                body.place(if is_backward { end } else { label });
            },
        )
    }

    /// Each class's result, straight into each kind of input.
    pub fn forwarding(&self, producers: &[&Class]) -> Vec<Loop> {
        let reads = |opcode: Opcode| {
            let slots = self.target.isa[opcode].operands.iter().enumerate();
            let integers = slots
                .filter(move |(at, _)| self.target.allowed(opcode, *at).contains(self.results[0]));
            integers.filter_map(move |(at, slot)| Some((slot.read?, (opcode, at))))
        };
        // Latencies are those to the fillers' input.
        let mut seen = BTreeSet::from_iter(reads(self.classes[0].opcodes[0]).map(|each| each.0));
        let opcodes = self.classes.iter().flat_map(|class| &class.opcodes);
        let consumers = opcodes
            .flat_map(|&opcode| reads(opcode))
            .filter(|each| seen.insert(each.0));
        let pairs = consumers
            .flat_map(|consumer| producers.iter().map(move |&producer| (producer, consumer)));
        Vec::from_iter(pairs.filter_map(|(producer, (read, consumer))| {
            // An address has to come through unchanged, as it does when one is added or multiplies it.
            let mut ways = producer
                .opcodes
                .iter()
                .take(MOST_OPCODES)
                .flat_map(|&opcode| [3, 0, 1].map(|number| (opcode, number)));
            ways.find_map(|(opcode, number)| self.forwarded(opcode, number, read, consumer))
        }))
    }

    fn forwarded(
        &self,
        producer: Opcode,
        number: u64,
        read: ReadId,
        (consumer, slot): (Opcode, usize),
    ) -> Option<Loop> {
        let (target, info) = (self.target, self.target.info(producer));
        let knobs = [
            Knob::Advance(read, None),
            Knob::Advance(read, Some(info.record.write)),
        ];
        let (from, to) = (self.mnemonic(producer), self.mnemonic(consumer));
        let name = format!(
            "{from}, and its result as `${}` of {to}",
            target.isa[consumer].operands[slot].name
        );
        let source = self.usual(consumer, self.spare[0])?.1[slot]
            .reg()
            .filter(|&reg| reg == self.base)
            .unwrap_or(self.first);
        let input = info
            .record
            .operands
            .iter()
            .position(|slot| slot.read.is_some() && slot.write.is_none());
        let given = Vec::from_iter(
            input
                .filter(|_| !info.loads)
                .map(|slot| (slot, source.into())),
        );
        let own_number = self.usual_values(consumer)[1] as i64;
        self.twice(name, &knobs, [self.usual_first, number], |body, result| {
            body.perform(
                self.instance(
                    consumer,
                    self.spare[0],
                    own_number,
                    &[(slot, result.into())],
                ),
                |body| {
                    if info.loads {
                        body.step(idioms::access(target, true, source, self.base, 0));
                        body.fill(2 * SPACING);
                    }
                    let step = self.instance(
                        producer,
                        result,
                        if info.loads { 0 } else { number as i64 },
                        &given,
                    );
                    body.step(step.filter(|step| self.result_of(step) == Some(result)));
                },
            );
        })
    }

    pub fn replays(&self) -> impl Iterator<Item = Loop> {
        (0..5).filter_map(|distance| {
            let name = format!("a store, {distance} fillers, and a load of the same word");
            self.twice(
                name,
                &[Knob::ReplayPenalty, Knob::ReplayWindow],
                self.plain_values(),
                |body, result| {
                    body.step(idioms::access(self.target, true, self.first, self.base, 0));
                    body.fill(distance);
                    body.step(idioms::access(self.target, false, result, self.base, 0));
                },
            )
        })
    }

    pub fn straddle(&self) -> Option<Loop> {
        let (short, name) = (
            self.short_size?,
            "a jump to an instruction that lies in two words".to_owned(),
        );
        self.twice(name, &[Knob::Straddle], self.plain_values(), |body, _| {
            for gap in [
                short,
                self.target.isa.instruction_size.saturating_sub(short),
            ] {
                let label = body.new_label();
                body.step(self.transfer(Flow::Jump, label));
                body.push(Some(Item::Gap(gap.into())));
                body.place(label);
                body.fill(SPACING);
            }
        })
    }

    /// These set no number. They show where a class's instructions or inputs differ from those that did.
    pub fn rest(&self, laws: &BTreeMap<WriteId, Law>) -> Vec<Loop> {
        let mut loops = Vec::new();
        for class in &self.classes {
            for &opcode in class.opcodes.iter().skip(1).take(MOST_OPCODES) {
                let values = self.usual_values(opcode);
                let alone = || {
                    self.twice(self.mnemonic(opcode), &[], values, |body, result| {
                        body.perform(self.usual(opcode, result), |_| {})
                    })
                };
                let is_in_line = self.target.info(opcode).flow == Flow::Next;
                loops.extend(
                    is_in_line
                        .then(|| self.latency(class, opcode, values))
                        .flatten()
                        .or_else(alone),
                );
            }
            if laws.get(&class.write).is_some_and(|law| law.reads_register) {
                let (opcode, negative) =
                    (class.opcodes[0], !2 & mask(self.target.isa.address_width));
                let name = format!("{} on a negative second input", self.mnemonic(opcode));
                loops.extend(
                    self.latency(class, opcode, [self.usual_first, negative])
                        .map(|each| each.named(name)),
                );
            }
        }
        loops.iter_mut().for_each(|each| each.knobs.clear());
        loops
    }
}
