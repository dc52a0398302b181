//! Follows a loop by the semantics, to see that it is safe and to learn what the pipeline model needs.

use super::ROUNDS;
use super::kit::{Item, WINDOW_BYTES};
use super::timing::{Knob, Timing};
use crate::idioms::{number_in, put_number};
use tdopt_asm::Operand;
use tdopt_asm::constant::Step;
use tdopt_asm::machine::{Flow, Place, Reg, State, Statement, Target};
use tdopt_asm::pipeline::Pipeline;

/// The real addresses are not known. These are cut to an address's width from the top, and have so many bits
/// set that no instruction which spoils an address could seem to keep it.
const WINDOW: u64 = 0xa5c3_9640_d2b4_e1c0;
const CODE: u64 = 0xc6a9_4000_b3d5_8000;
const MOST_EVENTS: usize = 1 << 16;

/// One run of an instruction.
#[derive(Default)]
struct Event {
    item: usize,
    address: Option<u64>,
    /// The first two, as `ActualStall` has them.
    inputs: [u64; 2],
    is_taken: bool,
    is_backward: bool,
    /// It jumps to an instruction that lies in two fetched words.
    straddles: bool,
}

pub(super) struct Trace {
    items: Vec<Item>,
    events: Vec<Event>,
    /// For each round, how many events there are up to its end.
    ends: Vec<usize>,
}

#[derive(Clone)]
struct Machine {
    registers: Vec<Option<u64>>,
    window: [u8; WINDOW_BYTES],
    /// Whether the window is known.
    is_known: bool,
}

struct Evaluation<'a> {
    target: &'a Target,
    machine: &'a Machine,
    step: &'a Step,
    label: Option<u64>,
    bytes: [u64; 2],
}

impl State for Evaluation<'_> {
    fn operand(&mut self, index: u8) -> Option<u64> {
        match self.step.1[usize::from(index)] {
            Operand::Imm(value) => Some(value as u64),
            Operand::Block(_) => self.label,
            operand => self.register(operand.reg()?),
        }
    }

    fn register(&mut self, reg: Reg) -> Option<u64> {
        self.target.isa[reg]
            .constant
            .or(self.machine.registers[reg.index()])
    }

    fn pc(&mut self) -> Option<u64> {
        Some(self.bytes[0])
    }

    fn next_pc(&mut self) -> Option<u64> {
        Some(self.bytes[1])
    }

    fn load(&mut self, address: u64, bytes: u8) -> Option<u64> {
        let bytes = &self.machine.window[place(self.target, address, bytes.into())?];
        self.machine
            .is_known
            .then(|| number_in(self.target.isa, bytes) as u64)
    }
}

fn cut(target: &Target, address: u64) -> u64 {
    address >> (64 - target.isa.address_width) & !63
}

/// Where an aligned access lies in the window.
fn place(target: &Target, address: u64, bytes: usize) -> Option<std::ops::Range<usize>> {
    let start = usize::try_from(address.checked_sub(cut(target, WINDOW))?).ok()?;
    let is_safe = bytes > 0 && start % bytes.next_power_of_two().min(16) == 0;
    (is_safe && start.checked_add(bytes)? <= WINDOW_BYTES).then(|| start..start + bytes)
}

/// The distance of each item from the first, and then the end.
pub(super) fn offsets(target: &Target, items: &[Item]) -> Vec<u64> {
    let sizes = items.iter().map(|item| match item {
        Item::Step(step) => target.isa[step.0].size.into(),
        Item::Label(_) => 0,
        Item::Gap(bytes) => *bytes,
    });
    let ends = sizes.scan(0, |end, size| {
        *end += u64::from(size);
        Some(*end)
    });
    [0].into_iter().chain(ends).collect()
}

/// The item that is an instruction's label.
pub(super) fn label_of(items: &[Item], step: &Step) -> Option<usize> {
    let label = step
        .1
        .iter()
        .find(|operand| matches!(operand, Operand::Block(_)))?;
    items
        .iter()
        .position(|item| matches!(item, Item::Label(own) if Operand::Block(*own) == *label))
}

/// `None` if it might leave the code or the window, or does not end after its rounds.
pub(super) fn run(target: &Target, items: &[Item], counter: Reg) -> Option<Trace> {
    let offsets = Vec::from_iter(
        offsets(target, items)
            .into_iter()
            .map(|offset| cut(target, CODE) + offset),
    );
    let mut machine = Machine {
        registers: vec![None; target.isa.registers.len()],
        window: [0; WINDOW_BYTES],
        is_known: true,
    };
    machine.registers[target.stack_pointer().index()] = Some(cut(target, WINDOW));
    let (mut events, mut ends, mut at) = (Vec::new(), Vec::new(), 0);
    while let Some(item) = items.get(at).filter(|_| events.len() < MOST_EVENTS) {
        let step = match item {
            Item::Step(step) => step,
            Item::Label(_) => {
                at += 1;
                continue;
            }
            Item::Gap(_) => return None,
        };
        let before = machine.clone();
        let has_slot =
            target.isa.lowering.delay_slots.is_some() && target.info(step.0).flow != Flow::Next;
        let next = at + 1 + usize::from(has_slot);
        let (label, bytes) = (
            label_of(items, step).map(|item| offsets[item]),
            [offsets[at], offsets[next]],
        );
        let state = &mut Evaluation {
            target,
            machine: &before,
            step,
            label,
            bytes,
        };
        let (mut event, destination) = perform(state, &mut machine, at)?;
        let slot = has_slot.then(|| Event {
            item: at + 1,
            ..Event::default()
        });
        at = next;
        if let Some(destination) = destination.filter(|_| event.is_taken) {
            at = offsets.iter().position(|&offset| offset == destination)?;
            let word = u64::from(target.core.fetch_bytes);
            let end = offsets[at..].iter().find(|&&offset| offset > destination);
            event.straddles = end.is_some_and(|end| {
                destination % word > 0 && destination % word + end - destination > word
            });
        }
        events.extend([event].into_iter().chain(slot));
        ends.extend((next == items.len()).then_some(events.len()));
    }
    let is_whole = at == items.len() && ends.len() > ROUNDS[1] as usize;
    let keeps_stack =
        machine.registers[target.stack_pointer().index()] == Some(cut(target, WINDOW));
    (is_whole && keeps_stack && machine.registers[counter.index()] == Some(0)).then(|| Trace {
        items: items.to_vec(),
        events,
        ends,
    })
}

/// Gives the event, and where the instruction jumps if it does.
fn perform(
    state: &mut Evaluation,
    after: &mut Machine,
    item: usize,
) -> Option<(Event, Option<u64>)> {
    let (target, (opcode, operands)) = (state.target, state.step);
    let (info, mut first_address) = (target.info(*opcode), None);
    for access in info.record.accesses {
        let address = access.address.eval(state)?;
        place(target, address, access.bytes.into())?;
        first_address.get_or_insert(address);
    }
    for (var, _) in info.timed_writes(operands) {
        let reg = var.physical()?;
        (!target.isa.convention.reserved.contains(reg)).then_some(())?;
        after.registers[reg.index()] = None;
    }
    let mut is_taken = matches!(info.flow, Flow::Jump | Flow::Call);
    for statement in info.record.statements {
        match *statement {
            Statement::Set {
                place: Place::Register(reg),
                value,
            } => after.registers[reg.index()] = value.eval(state),
            Statement::Set {
                place: Place::Operand(slot),
                value,
            } => {
                after.registers[operands[usize::from(slot)].reg()?.index()] = value.eval(state);
            }
            Statement::Store { address, value } => {
                let range = place(target, address.eval(state)?, (value.width / 8).into())?;
                let value = value.eval(state);
                put_number(
                    target.isa,
                    &mut after.window[range],
                    value.unwrap_or(0).into(),
                );
                after.is_known &= value.is_some();
            }
            Statement::Writes { .. } => after.is_known = false,
            Statement::Branch { condition, .. } => is_taken = condition.eval(state)? != 0,
            _ => {}
        }
    }
    let destination = match info.destination {
        Some(destination) => Some(destination.eval(state)?),
        None => None,
    };
    let slots = (0..)
        .zip(info.record.operands)
        .filter(|(_, slot)| slot.read.is_some() || slot.write.is_none());
    let mut inputs = [0; 2];
    for (input, (slot, _)) in inputs.iter_mut().zip(slots) {
        *input = state.operand(slot).unwrap_or(0);
    }
    let is_backward = destination.is_some_and(|to| to <= state.bytes[0]);
    Some((
        Event {
            item,
            address: first_address,
            inputs,
            is_taken,
            is_backward,
            straddles: false,
        },
        destination,
    ))
}

impl Trace {
    /// The first two inputs of an instruction, when it first ran in the loop.
    pub fn inputs_of(&self, opcode: tdopt_asm::machine::Opcode) -> Option<[u64; 2]> {
        let mut events = self.events[self.ends[0]..].iter();
        let found = events
            .find(|event| matches!(&self.items[event.item], Item::Step(step) if step.0 == opcode));
        found.map(|event| event.inputs)
    }

    /// The mean cycles of the rounds after the first of `rounds`, up to the second.
    pub fn cycles(&self, target: &Target, timing: &Timing, rounds: [u32; 2]) -> f64 {
        let [first, last] = rounds.map(|round| self.ends[round as usize - 1]);
        let (mut pipeline, mut extra, mut start) = (Pipeline::new(target), 0, 0);
        let straddle = i64::from(timing.get(Knob::Straddle));
        for (count, event) in (1..).zip(&self.events[..last]) {
            if let Item::Step((opcode, operands)) = &self.items[event.item] {
                pipeline.issue_accessing(*opcode, operands, 0, event.address);
                let write = target.isa[*opcode].write;
                if target.info(*opcode).destination.is_some() {
                    let own = target.timing(write);
                    pipeline.lose(own.penalty(event.is_backward, event.is_taken).into());
                }
                extra += timing
                    .laws
                    .get(&write)
                    .map_or(0, |law| law.extra(event.inputs));
                extra += straddle * i64::from(event.straddles);
            }
            if count == first {
                start = pipeline.elapsed() as i64 + extra;
            }
        }
        (pipeline.elapsed() as i64 + extra - start) as f64 / f64::from(rounds[1] - rounds[0])
    }
}
